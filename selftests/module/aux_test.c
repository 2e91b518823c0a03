// SPDX-License-Identifier: GPL-2.0
/* Events that count by an auxiliary register: offcore response, front end and load latency. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"

#define TURNS	 10000
#define MAX_USES 5

#define OFFCORE_0 0x1a6
#define OFFCORE_1 0x1a7
#define LATENCY	  0x3f6
#define FRONTEND  0x3f7
#define SNOOP_0	  0x1328
#define SNOOP_1	  0x1329

#define LOAD_LATENCY 0x01cd
#define ATOM_LATENCY 0x05d0

/* Each of a core's registers, an event that goes by it, and a counter that can count that. */
struct use {
	uint32_t msr;
	uint16_t config;
	unsigned int pmc;
};

static const struct use haswell[MAX_USES] = { { OFFCORE_0, 0x01b7, 0 }, { OFFCORE_1, 0x01bb, 1 } };

static const struct use skylake[MAX_USES] = {
	{ OFFCORE_0, 0x01b7, 0 },
	{ OFFCORE_1, 0x01bb, 1 },
	{ FRONTEND, 0x01c6, 2 },
};

static const struct use golden_cove[MAX_USES] = {
	{ OFFCORE_0, 0x012a, 0 },
	{ OFFCORE_1, 0x012b, 1 },
	{ LATENCY, LOAD_LATENCY, 2 },
	{ FRONTEND, 0x01c6, 3 },
};

static const struct use lion_cove[MAX_USES] = {
	{ OFFCORE_0, 0x012a, 0 },
	{ OFFCORE_1, 0x012b, 1 },
	{ LATENCY, LOAD_LATENCY, 2 },
	{ FRONTEND, 0x03c6, 3 },
};

static const struct use gracemont[MAX_USES] = {
	{ OFFCORE_0, 0x01b7, 0 },
	{ OFFCORE_1, 0x02b7, 2 },
};

static const struct use skymont[MAX_USES] = {
	{ OFFCORE_0, 0x01b7, 0 },
	{ OFFCORE_1, 0x02b7, 2 },
	{ SNOOP_0, 0x0127, 3 },
	{ SNOOP_1, 0x0227, 4 },
};

static const struct use *uses_here(void)
{
	bool atom = cpu_type() == PMCPIN_CPU_ATOM;

	switch (cpu_perfmon_version()) {
	case 3:
		return haswell;
	case 4:
		return skylake;
	case 5:
		return atom ? gracemont : golden_cove;
	default:
		return atom ? skymont : lion_cove;
	}
}

/* Two plans that use every register, with different values. */
FIXTURE(aux) {
	const struct use *uses;
	struct event events[2][MAX_USES];
	struct span span;
	struct plan competitor;
};

FIXTURE_SETUP(aux)
{
	REQUIRE_EMULATED();
	REQUIRE(device_core().features & PMCPIN_CORE_AUX, "needs auxiliary registers");
	ASSERT_EQ(0, cpu_pin(0));
	self->uses = uses_here();
	for (unsigned int i = 0; i < MAX_USES && self->uses[i].msr; i++) {
		for (unsigned int competitor = 0; competitor < 2; competitor++) {
			uint64_t value = 3 + (i + 2 * competitor) % 5; /* valid in each register */

			self->events[competitor][i] = aux_event(self->uses[i].config, value);
			plan_add_general(competitor ? &self->competitor : &self->span.plan,
					 self->uses[i].pmc, &self->events[competitor][i], value);
		}
	}
}

FIXTURE_TEARDOWN_PARENT(aux)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F(aux, each_thread_counts_by_its_own_values)
{
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	for (unsigned int i = 0; i < self->span.plan.nr; i++)
		EXPECT_EQ(self->span.plan.counters[i].aux,
			  pmcpin_page(self->span.set)->counters[i].aux);
	EXPECT_TRUE(span_survives_competitors(&self->span, action_plan, &self->competitor));
	EXPECT_TRUE(span_survives_competitors(&self->span, action_other_set, NULL));
}

TEST_F(aux, change_of_the_values_alone_takes_effect)
{
	ASSERT_TRUE(span_open_plan(&self->span, 1, 0));
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_change_raw(self->span.set, self->competitor.counters,
				       self->competitor.nr, NULL));
	EXPECT_TRUE(plan_is_counting(&self->competitor));
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_TRUE(plan_is_counting(&self->competitor));
}

TEST_F_TIMEOUT(aux, values_come_back_after_suspend, 120)
{
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	/* The thread that suspends is moved to the boot CPU, which is a P-core. */
	if (cpu_type() == PMCPIN_CPU_ATOM)
		ASSERT_EQ(0, pmcpin_stop(self->span.set));
	ASSERT_EQ(0, suspend_machine());
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_start(self->span.set));
	EXPECT_TRUE(span_survives_competitors(&self->span, action_work, NULL));
}

TEST_F(aux, whole_cpu_counts_by_them)
{
	struct peer *worker = peer_new(NULL, PEER_THREAD);
	int fd;

	ASSERT_EQ(0, peer_pin(worker, 1));
	fd = detached_cpu_set(&self->competitor, 0, 1U << 1);
	EXPECT_TRUE(work_is_counted(fd, &self->competitor, worker));
}

TEST_F(aux, registers_are_put_back_as_found)
{
	for (unsigned int i = 0; i < self->competitor.nr; i++)
		ASSERT_EQ(0, msr_change(cpu_number(0), self->uses[i].msr, i % 2 ? 0 : 0x10));
	ASSERT_TRUE(action_plan(&self->competitor));
	for (unsigned int i = 0; i < self->competitor.nr; i++)
		EXPECT_EQ(i % 2 ? 0 : 0x10, register_value(0, self->uses[i].msr));
}

TEST_F(aux, named_event_counts_as_perf_does)
{
	struct perf_event_attr attr = perf_attr(self->competitor.events[0]);
	struct plan *plan = &self->competitor;
	struct pmcpin_error why;
	struct pmcpin_set *set;
	char list[96];
	int fd;

	attr.config1 = plan->counters[0].aux;
	fd = perf_open_attr(&attr);
	EXPECT_TRUE(count_is_turns(plan->events[0], TURNS, perf_measure(fd, TURNS)));
	close(fd);

	snprintf(list, sizeof(list), "%s/config=%#llx,offcore_rsp=%#llx/@pmc0",
		 pmcpin_core_type_name(cpu_type()), attr.config, attr.config1);
	ASSERT_EQ(0, pmcpin_open(&set, list, 0, &why)) TH_LOG("%s", why.text);
	plan->nr = 1;
	EXPECT_TRUE(plan_is_counting(plan));
}

TEST_F(aux, write_by_a_tool_is_reported_and_repaired)
{
	struct span *span = &self->span;

	for (unsigned int i = 0; i < span->plan.nr; i++)
		ASSERT_TRUE(register_update(0, self->uses[i].msr, 0, 0));
	ASSERT_TRUE(span_open_plan(span, 0, 0));

	/* The second time round, another set overwrites the evidence. */
	for (unsigned int i = 0; i < 2 * span->plan.nr; i++) {
		ASSERT_EQ(0, msr_change(cpu_number(0), self->uses[i / 2].msr, 1));
		if (i % 2)
			ASSERT_TRUE(bystander_does(0, action_plan, &self->competitor));
		EXPECT_EQ(PMCPIN_DISTURBED_SELECTOR, disturbance_of(pmcpin_fd(span->set)));
		ASSERT_EQ(0, pmcpin_reset(span->set));
		EXPECT_TRUE(plan_is_counting(&span->plan));
	}
}

/* On the last general counter, which the plans leave free. */
static bool start_other_user(const struct use *use, unsigned int cpu)
{
	const struct counter_registers *last = &registers()->counters[registers()->nr_general - 1];

	return register_update(cpu, use->msr, UINT64_MAX, 1) &&
	       register_update(cpu, last->control, UINT64_MAX,
			       (last->running & ~0xffffULL) | use->config);
}

TEST_F(aux, register_of_another_users_counter_is_withheld)
{
	struct plan *plan = &self->span.plan, second = { 0 };

	ASSERT_TRUE(start_other_user(&self->uses[0], 0));
	EXPECT_TRUE(events_are_refused(plan->counters, 2, 0, -EBUSY, PMCPIN_REASON_WITHHELD, 0));
	plan_add_general(&second, 0, plan->events[1], plan->counters[1].aux);
	EXPECT_TRUE(action_plan(&second));
	EXPECT_EQ(1, register_value(0, self->uses[0].msr));

	ASSERT_EQ(0, settings_restore());
	EXPECT_TRUE(action_plan(plan));
}

TEST_F(aux, other_users_register_met_on_another_cpu_is_reported)
{
	struct span *span = &self->span;

	/* There the first set looks at every CPU, and would be refused. */
	if (device_has(PMCPIN_FEATURE_STARVES_PERF))
		detached_set(&self->competitor, 0, 0);
	ASSERT_TRUE(start_other_user(&self->uses[0], 1));
	ASSERT_TRUE(span_open_plan(span, 0, 0));
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_EQ(PMCPIN_DISTURBED_WITHHELD, pmcpin_page(span->set)->disturbed);
	EXPECT_EQ(1, register_value(1, self->uses[0].msr));
	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_EQ(1, register_value(1, self->uses[0].msr));

	ASSERT_EQ(0, settings_restore());
	EXPECT_TRUE(action_plan(&span->plan));
}

static bool value_is_refused(struct pmcpin_counter counter, uint64_t value)
{
	counter.aux = value;
	return events_are_refused(&counter, 1, 0, -EINVAL, PMCPIN_REASON_AUX_VALUE, 0);
}

/* The register itself is the reference. A write that faulted in the module would fail the boot. */
TEST_F(aux, values_that_a_register_does_not_take_are_refused)
{
	for (unsigned int i = 0; i < self->competitor.nr; i++) {
		const struct pmcpin_counter *counter = &self->competitor.counters[i];

		EXPECT_TRUE(value_is_refused(*counter, 0));
		for (int bit = 0; bit < 64; bit++) {
			uint64_t value = counter->aux | 1ULL << bit;

			if (msr_change(cpu_number(0), self->uses[i].msr, value))
				EXPECT_TRUE(value_is_refused(*counter, value))
			TH_LOG("bit %d", bit);
		}
	}
}

TEST_F(aux, value_for_any_other_event_is_refused)
{
	struct plan plain;

	ASSERT_EQ(0, plan_all(&plain, 0));
	EXPECT_TRUE(value_is_refused(plain.counters[0], 1));
	EXPECT_TRUE(value_is_refused(plain.counters[plain.nr - 1], 1));
}

TEST_F(aux, events_share_a_register_only_with_one_value)
{
	struct plan *plan = &self->competitor;

	plan->nr = 1;
	plan_add_general(plan, 1, plan->events[0], plan->counters[0].aux);
	EXPECT_TRUE(action_plan(plan));
	plan->counters[1].aux++;
	EXPECT_TRUE(events_are_refused(plan->counters, 2, 0, -EINVAL, PMCPIN_REASON_AUX_SHARED, 1));
}

TEST_F(aux, load_latency_needs_pebs_on_atoms_and_before_version_5)
{
	const bool atom = cpu_type() == PMCPIN_CPU_ATOM;
	const struct pmcpin_counter latency = { PMCPIN_PMC(atom ? 1 : 3),
						.config = atom ? ATOM_LATENCY : LOAD_LATENCY,
						.aux = 4 };

	for (unsigned int i = 0; i < self->competitor.nr; i++) {
		if (self->uses[i].msr == LATENCY) {
			EXPECT_TRUE(action_plan(&self->competitor));
			return;
		}
	}
	EXPECT_TRUE(events_are_refused(&latency, 1, 0, -EOPNOTSUPP, PMCPIN_REASON_NEEDS_PEBS, 0));
}

TEST_HARNESS_MAIN
