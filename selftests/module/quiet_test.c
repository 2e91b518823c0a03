// SPDX-License-Identifier: GPL-2.0
/* A set interrupts no CPU on which it has not run, and has only one slow timer. */
#include <stdio.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/tracepoint.h"
#include "lib/workload.h"

#define TRIES  200
#define ROUNDS 5

/* In a tracepoint's common_flags: it fired in a hard or a soft interrupt. */
#define IN_INTERRUPT "0x18"

FIXTURE(quiet) {
	struct plan plan;
};

FIXTURE_SETUP(quiet)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN(quiet)
{
}

static bool use_and_close(struct pmcpin_set *set, const struct plan *plan)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];

	return !pmcpin_stop(set) && !pmcpin_start(set) &&
	       !pmcpin_totals(set, counts, plan->nr, NULL) &&
	       !pmcpin_change_raw(set, plan->counters, 1, NULL) && !pmcpin_reset(set) &&
	       !pmcpin_close(set);
}

static bool run_set(const struct plan *plan)
{
	struct pmcpin_set *set;

	return !plan_open(plan, &set, 0) && use_and_close(set, plan);
}

/*
 * Counts the functions that this thread asks other CPUs to run. Two are left out: the scheduler's
 * wake-up, and the flush of our own address space, which goes wherever the test itself has been.
 */
static int count_our_cross_calls(void)
{
	char filter[192];

	snprintf(filter, sizeof(filter),
		 "common_pid == %d && !(common_flags & " IN_INTERRUPT ") && cpu != %d && %s",
		 gettid(), cpu_number(0),
		 "func.function != sched_ttwu_pending && func.function != flush_tlb_func");
	return tracepoint_count("csd/csd_queue_cpu", filter);
}

/*
 * /proc/interrupts cannot decide this: RCU and the scheduler interrupt an idle CPU in most tries.
 * The tracepoints tell whose each interrupt is, so a single one in all the tries fails the test.
 */
TEST_F(quiet, cpu_where_no_set_ran_is_not_interrupted)
{
	int calls, works, sent;
	struct pmcpin_set *set;
	uint64_t before[2];

	REQUIRE_TWO_CPUS();
	REQUIRE_TRACEPOINTS();
	REQUIRE(!access(TRACE_EVENTS "/csd", F_OK), "needs the csd tracepoints of Linux 6.5");
	/* There, taking and returning the lease interrupts every CPU. Further sets must not. */
	if (device_has(PMCPIN_FEATURE_STARVES_PERF))
		detached_set(&self->plan, 0, 0);

	ASSERT_EQ(0, cpu_pin(1));
	calls = tracepoint_count_ours("csd/csd_function_entry", "func");
	works = tracepoint_count_ours("workqueue/workqueue_execute_start", "function");
	ASSERT_EQ(0, cpu_pin(0));
	sent = count_our_cross_calls();
	ASSERT_TRUE(calls >= 0 && works >= 0 && sent >= 0);

	for (int i = 0; i < TRIES; i++)
		ASSERT_TRUE(run_set(&self->plan));
	EXPECT_EQ(0, perf_read(sent));
	EXPECT_EQ(0, perf_read(calls));
	EXPECT_EQ(0, perf_read(works));

	/* The same method does see the calls to a CPU on which the set has run. */
	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	ASSERT_EQ(0, cpu_pin(1));
	ASSERT_EQ(0, cpu_pin(0));
	before[0] = perf_read(sent);
	before[1] = perf_read(calls);
	ASSERT_TRUE(use_and_close(set, &self->plan));
	EXPECT_LT(before[0], perf_read(sent));
	EXPECT_LT(before[1], perf_read(calls));
}

/* The harvest's timer is armed once, and again whenever it has expired and its work has run. */
TEST_F(quiet, set_runs_no_timer_but_the_harvest)
{
	int timers, hrtimers, works, anyones;
	struct pmcpin_set *set;

	REQUIRE_TRACEPOINTS();
	timers = tracepoint_count_ours("timer/timer_start", "function");
	hrtimers = tracepoint_count_ours("timer/hrtimer_start", "function");
	works = tracepoint_count_ours("workqueue/workqueue_queue_work", "function");
	ASSERT_TRUE(timers >= 0 && hrtimers >= 0 && works >= 0);
	anyones = tracepoint_count("timer/hrtimer_start", "function >= 0xffffffff80000000");

	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	for (int i = 0; i < ROUNDS; i++) {
		workload(100000);
		usleep(10000);
		ASSERT_EQ(0, pmcpin_stop(set));
		ASSERT_EQ(0, pmcpin_start(set));
	}
	ASSERT_EQ(0, pmcpin_close(set));

	EXPECT_GE(1, perf_read(works));
	EXPECT_GE(1 + perf_read(works), perf_read(timers));
	EXPECT_EQ(0, perf_read(hrtimers));
	/* The same method does see our sleeps. */
	ASSERT_GE(anyones, 0);
	EXPECT_GE(perf_read(anyones), ROUNDS);
}

TEST_HARNESS_MAIN
