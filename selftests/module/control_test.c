// SPDX-License-Identifier: GPL-2.0
/* Start, stop, reset and change. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"

#define TURNS 10000

FIXTURE(control) {
	struct plan plan;
	struct pmcpin_set *set;
};

FIXTURE_SETUP(control)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN(control)
{
	EXPECT_EQ(0, pmcpin_close(self->set));
}

/* Whether the checked read and the totals both show about so many turns. */
static bool has_counted(const FIXTURE_DATA(control) * self, unsigned long turns)
{
	uint64_t values[PMCPIN_MAX_COUNTERS], totals[PMCPIN_MAX_COUNTERS];
	const struct plan *plan = &self->plan;
	bool right = true;

	if (pmcpin_read(self->set, values, plan->nr) ||
	    pmcpin_totals(self->set, totals, plan->nr, NULL))
		return false;
	for (unsigned int i = 0; i < plan->nr; i++) {
		right &= count_is_about_turns(plan->events[i], turns, values[i]);
		right &= count_is_about_turns(plan->events[i], turns, totals[i]);
	}
	return right;
}

static bool is_at_zero(const FIXTURE_DATA(control) * self)
{
	uint64_t values[PMCPIN_MAX_COUNTERS], totals[PMCPIN_MAX_COUNTERS], any = 0;

	if (pmcpin_read(self->set, values, self->plan.nr) ||
	    pmcpin_totals(self->set, totals, self->plan.nr, NULL))
		return false;
	for (unsigned int i = 0; i < self->plan.nr; i++)
		any |= values[i] | totals[i];
	return !any;
}

TEST_F(control, stopped_counts_stand_still_on_any_cpu)
{
	uint64_t first[PMCPIN_MAX_COUNTERS], later[PMCPIN_MAX_COUNTERS];

	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_stop(self->set));
	ASSERT_EQ(0, pmcpin_read(self->set, first, self->plan.nr));

	for (unsigned int cpu = 0; cpu < 3; cpu++) {
		ASSERT_EQ(0, cpu_pin(cpu % 2));
		workload(TURNS);
		EXPECT_FALSE(rdpmc_faults(self->plan.counters[0].ecx));
		ASSERT_EQ(0, pmcpin_read(self->set, later, self->plan.nr));
		for (unsigned int i = 0; i < self->plan.nr; i++)
			EXPECT_EQ(first[i], later[i]);
	}
	EXPECT_TRUE(has_counted(self, TURNS));
}

/* Runs twice as much while stopped, and starts again on @cpu. */
static MEASURED int run_in_two_spans(struct pmcpin_set *set, unsigned long turns, unsigned int cpu,
				     uint64_t *values)
{
	int error = cpu_pin(0) | pmcpin_reset(set) | pmcpin_start(set);

	workload(turns);
	error |= pmcpin_stop(set);
	workload(turns);
	error |= cpu_pin(cpu);
	workload(turns);
	error |= pmcpin_start(set);
	workload(turns);
	error |= pmcpin_stop(set);
	return error | pmcpin_read(set, values, PMCPIN_MAX_COUNTERS);
}

TEST_F(control, start_continues_exactly_where_stop_left_off)
{
	uint64_t overhead[PMCPIN_MAX_COUNTERS], values[PMCPIN_MAX_COUNTERS];

	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_STOPPED));
	ASSERT_EQ(0, run_in_two_spans(self->set, 0, 0, overhead));

	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		ASSERT_EQ(0, run_in_two_spans(self->set, TURNS, cpu, values));
		for (unsigned int i = 0; i < self->plan.nr; i++) {
			EXPECT_TRUE(count_is_turns(self->plan.events[i], 2 * TURNS,
						   values[i] - overhead[i]));
		}
	}
}

TEST_F(control, repeating_start_or_stop_changes_nothing)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	workload(TURNS);
	EXPECT_EQ(0, pmcpin_start(self->set));
	workload(TURNS);
	EXPECT_EQ(0, pmcpin_stop(self->set));
	workload(TURNS);
	EXPECT_EQ(0, pmcpin_stop(self->set));
	EXPECT_TRUE(has_counted(self, 2 * TURNS));
}

TEST_F(control, set_opened_stopped_counts_from_start)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_STOPPED));
	workload(TURNS);
	EXPECT_FALSE(rdpmc_faults(self->plan.counters[0].ecx));
	EXPECT_TRUE(is_at_zero(self));

	ASSERT_EQ(0, pmcpin_start(self->set));
	workload(TURNS);
	EXPECT_TRUE(has_counted(self, TURNS));
}

TEST_F(control, set_opened_detached_counts_from_attach)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_DETACHED));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_attach(self->set, NULL));
	workload(TURNS);
	EXPECT_TRUE(has_counted(self, TURNS));
}

TEST_F(control, reset_of_a_running_set_counts_from_zero)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	workload(TURNS);
	ASSERT_EQ(0, cpu_pin(1)); /* so that some of it is in the totals already */
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_reset(self->set));
	workload(TURNS);
	EXPECT_TRUE(has_counted(self, TURNS));
}

TEST_F(control, reset_of_a_stopped_set_leaves_it_stopped)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_stop(self->set));
	ASSERT_EQ(0, pmcpin_reset(self->set));
	workload(TURNS);
	EXPECT_TRUE(is_at_zero(self));

	ASSERT_EQ(0, pmcpin_start(self->set));
	workload(TURNS);
	EXPECT_TRUE(has_counted(self, TURNS));
}

TEST_F(control, change_counts_the_new_events_from_zero)
{
	struct plan *plan = &self->plan;

	ASSERT_EQ(0, plan_open(plan, &self->set, 0));
	workload(TURNS);

	/* The set shrinks and grows. */
	for (unsigned int first = 1; first <= 4; first++) {
		ASSERT_EQ(0, first % 2 ? plan_one(plan, first) : plan_all(plan, first));
		ASSERT_EQ(0, pmcpin_change_raw(self->set, plan->counters, plan->nr, NULL));
		workload(TURNS);
		EXPECT_TRUE(has_counted(self, TURNS));
		EXPECT_EQ(plan->nr, pmcpin_count(self->set));
		EXPECT_TRUE(plan_is_counting(plan));
	}
}

TEST_F(control, change_reaches_a_cpu_that_held_the_old_events)
{
	struct plan *plan = &self->plan;

	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, plan_open(plan, &self->set, 0));
	ASSERT_EQ(0, cpu_pin(1));
	ASSERT_EQ(0, plan_all(plan, 1));
	ASSERT_EQ(0, pmcpin_change_raw(self->set, plan->counters, plan->nr, NULL));
	ASSERT_EQ(0, cpu_pin(0));
	EXPECT_TRUE(plan_is_counting(plan));
}

TEST_F(control, change_of_a_stopped_set_leaves_it_stopped)
{
	struct plan *plan = &self->plan;

	ASSERT_EQ(0, plan_open(plan, &self->set, 0));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_stop(self->set));
	ASSERT_EQ(0, plan_one(plan, EVENT_BRANCHES));
	ASSERT_EQ(0, pmcpin_change(self->set, "branches", NULL));
	workload(TURNS);
	EXPECT_TRUE(is_at_zero(self));

	ASSERT_EQ(0, pmcpin_start(self->set));
	workload(TURNS);
	EXPECT_TRUE(has_counted(self, TURNS));
	EXPECT_STREQ("branches", pmcpin_name(self->set, 0));
}

TEST_HARNESS_MAIN
