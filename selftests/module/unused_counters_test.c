// SPDX-License-Identifier: GPL-2.0
/* CR4.PCE opens every counter, so those outside a thread's set must hold nothing. */
#include <pthread.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/registers.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS 10000

FIXTURE(secrecy) {
	struct plan all;
	struct span span; /* of the first counter alone */
};

FIXTURE_VARIANT(secrecy) {
	uint64_t flags;
};

FIXTURE_VARIANT_ADD(secrecy, running) { 0 };
FIXTURE_VARIANT_ADD(secrecy, stopped) { PMCPIN_STOPPED };

FIXTURE_SETUP(secrecy)
{
	REQUIRE_DEVICE();
	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, plan_all(&self->all, 0));
	ASSERT_EQ(0, plan_one(&self->span.plan, EVENT_INSTRUCTIONS));
}

FIXTURE_TEARDOWN(secrecy)
{
}

static void expect_blank(struct __test_metadata *_metadata, FIXTURE_DATA(secrecy) * self)
{
	const volatile struct pmcpin_page *page = pmcpin_page(self->span.set);

	/* A selector that was left on would count this. */
	workload(TURNS);
	for (unsigned int i = 1; i < self->all.nr; i++)
		EXPECT_EQ(0, raw_rdpmc(self->all.counters[i].ecx));

	if (page->state == PMCPIN_STATE_RUNNING) {
		EXPECT_TRUE(plan_is_counting(&self->span.plan));
		return;
	}
	/* The ABI leaves this read unspecified, but it may not be somebody else's count. */
	EXPECT_EQ(page->counters[0].stopped, raw_rdpmc(page->counters[0].ecx));
}

TEST_F(secrecy, perfs_counts_are_wiped_on_each_cpu)
{
	REQUIRE_PERF();
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		ASSERT_EQ(0, cpu_pin(cpu));
		ASSERT_TRUE(registers_use_by_perf());
	}
	ASSERT_TRUE(span_open_plan(&self->span, 0, variant->flags));
	expect_blank(_metadata, self);
	ASSERT_EQ(0, cpu_pin(1));
	expect_blank(_metadata, self);
}

TEST_F(secrecy, counts_of_a_closed_set_are_wiped_on_each_cpu)
{
	ASSERT_TRUE(span_open_plan(&self->span, 0, variant->flags));
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		ASSERT_TRUE(bystander_does(cpu, action_other_set, NULL));
		ASSERT_EQ(0, cpu_pin(cpu));
		expect_blank(_metadata, self);
	}
}

static pthread_barrier_t turn;

static void *count_in_turns(void *plan)
{
	struct pmcpin_set *set;
	bool counting = !plan_open(plan, &set, 0);

	for (int i = 0; i < 3; i++) {
		counting = counting && plan_is_counting(plan);
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
	}
	return counting ? plan : NULL;
}

TEST_F(secrecy, counts_of_a_thread_that_shares_the_cpu_are_wiped)
{
	pthread_t other;
	void *counted;

	ASSERT_TRUE(span_open_plan(&self->span, 0, variant->flags));
	ASSERT_EQ(0, pthread_barrier_init(&turn, NULL, 2));
	ASSERT_EQ(0, pthread_create(&other, NULL, count_in_turns, &self->all));
	for (int i = 0; i < 3; i++) {
		pthread_barrier_wait(&turn);
		expect_blank(_metadata, self);
		pthread_barrier_wait(&turn);
	}
	ASSERT_EQ(0, pthread_join(other, &counted));
	EXPECT_NE(NULL, counted);
}

TEST_HARNESS_MAIN
