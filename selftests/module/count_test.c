// SPDX-License-Identifier: GPL-2.0
/* Every way of reading gives the known count on every counter, and perf agrees. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/workload.h"

#define TURNS 10000

static uint64_t checked_read(const struct pmcpin_set *set, unsigned int i)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];

	return pmcpin_read(set, values, ARRAY_SIZE(values)) ? 0 : values[i];
}

static uint64_t total(const struct pmcpin_set *set, unsigned int i)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];

	return pmcpin_totals(set, values, ARRAY_SIZE(values), NULL) ? 0 : values[i];
}

static uint64_t snapshot(const struct pmcpin_set *set, unsigned int i)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];

	pmcpin_rdpmc_array(pmcpin_ecx_array(set), values, pmcpin_count(set));
	return values[i];
}

/* One of these is set. */
struct reader {
	uint64_t (*bare64)(uint32_t ecx);
	uint32_t (*bare32)(uint32_t ecx);
	uint64_t (*by_index)(const struct pmcpin_set *set, unsigned int i);
};

FIXTURE(read) {
	struct plan plan;
	struct pmcpin_set *set;
};

FIXTURE_VARIANT(read) {
	struct reader how;
};

FIXTURE_VARIANT_ADD(read, bare64) { .how.bare64 = pmcpin_rdpmc };
FIXTURE_VARIANT_ADD(read, bare64_lfence) { .how.bare64 = pmcpin_rdpmc_lfence };
FIXTURE_VARIANT_ADD(read, bare64_serial) { .how.bare64 = pmcpin_rdpmc_serial };
FIXTURE_VARIANT_ADD(read, bare32) { .how.bare32 = pmcpin_rdpmc32 };
FIXTURE_VARIANT_ADD(read, bare32_lfence) { .how.bare32 = pmcpin_rdpmc32_lfence };
FIXTURE_VARIANT_ADD(read, bare32_serial) { .how.bare32 = pmcpin_rdpmc32_serial };
FIXTURE_VARIANT_ADD(read, snapshot) { .how.by_index = snapshot };
FIXTURE_VARIANT_ADD(read, checked) { .how.by_index = checked_read };
FIXTURE_VARIANT_ADD(read, totals) { .how.by_index = total };

FIXTURE_SETUP(read)
{
	REQUIRE_DEVICE();
}

FIXTURE_TEARDOWN(read)
{
	EXPECT_EQ(0, pmcpin_close(self->set));
}

static MEASURED uint64_t measure(const struct reader *how, const struct pmcpin_set *set,
				 unsigned int i, unsigned long turns)
{
	uint32_t ecx = pmcpin_ecx(set, i);
	uint64_t before;

	if (how->bare32) {
		before = how->bare32(ecx);
		workload(turns);
		return (uint32_t)(how->bare32(ecx) - before);
	}
	before = how->bare64 ? how->bare64(ecx) : how->by_index(set, i);
	workload(turns);
	return pmcpin_delta(set, i, before, how->bare64 ? how->bare64(ecx) : how->by_index(set, i));
}

/* All counters run at once, each with another event, and the events take turns on them. */
TEST_F(read, every_event_is_exact_on_every_counter)
{
	struct plan *plan = &self->plan;

	for (unsigned int first = 0; first < nr_general_events(); first++) {
		ASSERT_EQ(0, plan_all(plan, first));
		ASSERT_EQ(0, plan_open(plan, &self->set, 0));

		for (unsigned int i = 0; i < plan->nr; i++) {
			uint64_t overhead = measure(&variant->how, self->set, i, 0);
			uint64_t count = measure(&variant->how, self->set, i, TURNS) - overhead;

			EXPECT_TRUE(count_is_turns(plan->events[i], TURNS, count))
			TH_LOG("on counter %#x", plan->counters[i].ecx);
		}
		ASSERT_EQ(0, pmcpin_close(self->set));
		self->set = NULL;
	}
}

FIXTURE(count) {
	struct plan plan;
	struct pmcpin_set *set;
	uint64_t values[PMCPIN_MAX_COUNTERS];
};

FIXTURE_SETUP(count)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN(count)
{
	EXPECT_EQ(0, pmcpin_close(self->set));
}

TEST_F(count, every_counter_equals_perf)
{
	const struct reader bare = { .bare64 = pmcpin_rdpmc_lfence };
	struct plan *plan = &self->plan;

	REQUIRE_PERF();
	for (unsigned int first = 0; first < nr_general_events(); first++) {
		ASSERT_EQ(0, plan_all(plan, first));
		for (unsigned int i = 0; i < plan->nr; i++) {
			int fd = perf_open(plan->events[i]);

			ASSERT_LE(0, fd);
			self->values[i] = perf_measure(fd, TURNS);
			close(fd);
			ASSERT_LT(0, self->values[i]);
		}

		ASSERT_EQ(0, plan_open(plan, &self->set, 0));
		for (unsigned int i = 0; i < plan->nr; i++) {
			uint64_t overhead = measure(&bare, self->set, i, 0);
			uint64_t count = measure(&bare, self->set, i, TURNS) - overhead;

			EXPECT_TRUE(count_is(plan->events[i], self->values[i], count))
			TH_LOG("on counter %#x", plan->counters[i].ecx);
		}
		ASSERT_EQ(0, pmcpin_close(self->set));
		self->set = NULL;
	}
}

TEST_F(count, each_counter_works_alone)
{
	for (unsigned int i = 0; i < self->plan.nr; i++) {
		struct plan one = {
			.nr = 1,
			.counters = { self->plan.counters[i] },
			.events = { self->plan.events[i] },
			.masks = { self->plan.masks[i] },
		};

		ASSERT_EQ(0, plan_open(&one, &self->set, 0));
		EXPECT_TRUE(plan_is_counting(&one));
		ASSERT_EQ(0, pmcpin_close(self->set));
		self->set = NULL;
	}
}

TEST_F(count, counts_start_from_zero_at_open)
{
	uint64_t totals[PMCPIN_MAX_COUNTERS];

	workload(TURNS);
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_read(self->set, self->values, self->plan.nr));
	ASSERT_EQ(0, pmcpin_totals(self->set, totals, self->plan.nr, NULL));

	for (unsigned int i = 0; i < self->plan.nr; i++) {
		EXPECT_TRUE(count_is_about_turns(self->plan.events[i], TURNS, self->values[i]));
		EXPECT_TRUE(count_is_about_turns(self->plan.events[i], TURNS, totals[i]));
	}
}

TEST_F(count, values_follow_the_order_of_the_list)
{
	const struct plan *plan = &self->plan;
	struct pmcpin_counter reversed[PMCPIN_MAX_COUNTERS];
	unsigned int last = plan->nr - 1;
	uint64_t totals[PMCPIN_MAX_COUNTERS];

	for (unsigned int i = 0; i <= last; i++)
		reversed[i] = plan->counters[last - i];
	ASSERT_EQ(0, pmcpin_open_raw(&self->set, reversed, plan->nr, 0, NULL));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_read(self->set, self->values, plan->nr));
	ASSERT_EQ(0, pmcpin_totals(self->set, totals, plan->nr, NULL));

	for (unsigned int i = 0; i <= last; i++) {
		EXPECT_EQ(reversed[i].ecx, pmcpin_ecx(self->set, i));
		EXPECT_TRUE(count_is_about_turns(plan->events[last - i], TURNS, self->values[i]));
		EXPECT_TRUE(count_is_about_turns(plan->events[last - i], TURNS, totals[i]));
	}
	EXPECT_EQ(PMCPIN_NO_ECX, pmcpin_ecx(self->set, plan->nr));
}

TEST_F(count, short_array_is_left_alone)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	workload(TURNS);
	EXPECT_EQ(-ENOSPC, pmcpin_read(self->set, self->values, self->plan.nr - 1));
	EXPECT_EQ(-ENOSPC, pmcpin_totals(self->set, self->values, self->plan.nr - 1, NULL));
	for (unsigned int i = 0; i < self->plan.nr; i++)
		EXPECT_EQ(0, self->values[i]);
}

TEST_F(count, named_events_count_where_they_are_pinned)
{
	struct plan *plan = &self->plan;
	struct pmcpin_error why;
	char list[128];

	ASSERT_LE(3, plan->nr_general);
	plan->nr = 3;
	plan->events[0] = general_event(EVENT_BRANCHES);
	plan->events[1] = general_event(nr_general_events() - 1);
	plan->events[2] = general_event(EVENT_INSTRUCTIONS);
	snprintf(list, sizeof(list), "instructions@pmc%u,branches:u@pmc%u,r%lx@pmc%u",
		 plan->counters[2].ecx, plan->counters[0].ecx, plan->events[1]->config,
		 plan->counters[1].ecx);

	ASSERT_EQ(0, pmcpin_open(&self->set, list, 0, &why)) TH_LOG("%s", why.text);
	EXPECT_EQ(3, pmcpin_count(self->set));
	EXPECT_TRUE(plan_is_counting(plan));
}

TEST_F(count, unpinned_events_count_where_they_are_published)
{
	struct plan *plan = &self->plan;
	struct pmcpin_error why;

	ASSERT_EQ(0, pmcpin_open(&self->set, "instructions,branches,cycles", 0, &why))
	TH_LOG("%s", why.text);

	plan->nr = 3;
	for (unsigned int i = 0; i < plan->nr; i++) {
		plan->counters[i].ecx = pmcpin_ecx(self->set, i);
		plan->events[i] = general_event(i);
		plan->masks[i] = pmcpin_delta(self->set, i, 1, 0);
	}
	EXPECT_TRUE(plan_is_counting(plan));
}

static MEASURED void run_spans(struct pmcpin_meter *meter, const struct pmcpin_set *set,
			       unsigned long turns)
{
	unsigned int n = pmcpin_count(set);

	pmcpin_meter_init(meter, set);
	for (int span = 0; span < 3; span++) {
		pmcpin_meter_resume(meter, n);
		workload(turns);
		pmcpin_meter_pause(meter, n);
		workload(2 * turns);
	}
}

TEST_F(count, meter_leaves_out_what_ran_while_paused)
{
	struct pmcpin_meter overhead, meter;

	/* The counters also wrap, within the first span. */
	for (unsigned int i = 0; i < self->plan.nr; i++) {
		self->plan.counters[i].flags = PMCPIN_COUNT_PRESET;
		self->plan.counters[i].preset =
			self->plan.masks[i] - TURNS / 2 * self->plan.events[i]->per_turn;
	}
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	run_spans(&overhead, self->set, 0);
	run_spans(&meter, self->set, TURNS);

	for (unsigned int i = 0; i < self->plan.nr; i++) {
		EXPECT_TRUE(count_is_about(self->plan.events[i], 0, overhead.totals[i]));
		EXPECT_TRUE(count_is_turns(self->plan.events[i], 3 * TURNS,
					   meter.totals[i] - overhead.totals[i]));
	}
}

/* The total of a start and a stop, or 0 if it is refused. */
static MEASURED uint64_t start_and_stop(struct plan *plan, uint64_t preset)
{
	struct pmcpin_set *set;
	uint64_t count;

	plan->counters[0].flags = PMCPIN_COUNT_PRESET;
	plan->counters[0].preset = preset;
	if (plan_open(plan, &set, PMCPIN_STOPPED) || pmcpin_start(set) || pmcpin_stop(set))
		return 0;
	count = total(set, 0);
	return pmcpin_close(set) ? 0 : count;
}

TEST(wrap_that_lands_on_zero_is_no_disturbance)
{
	struct plan plan;
	uint64_t count;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_one(&plan, EVENT_INSTRUCTIONS));
	count = start_and_stop(&plan, 1);
	ASSERT_GT(count, 0);
	EXPECT_TRUE(count_is(plan.events[0], count, start_and_stop(&plan, -count)));
}

TEST_HARNESS_MAIN
