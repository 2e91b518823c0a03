// SPDX-License-Identifier: GPL-2.0
/* A set leaves the rest of the machine in peace: no interrupt elsewhere, and one slow timer. */
#include <stdio.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/tracepoint.h"
#include "lib/workload.h"

/* Other programs interrupt CPUs too, so one quiet attempt is the proof. */
#define ATTEMPTS 200
#define ROUNDS	 5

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

/* What /proc/interrupts has for the CPU with this index, but for its own timer. */
static long nr_irqs(unsigned int index)
{
	FILE *file = fopen("/proc/interrupts", "r");
	char *line = NULL, *word, name[16];
	int column = 0;
	long sum = 0;
	size_t size;

	if (!file || getline(&line, &size, file) < 0)
		abort();
	snprintf(name, sizeof(name), "CPU%d", cpu_number(index));
	for (word = strtok(line, "\n "); strcmp(word, name); word = strtok(NULL, "\n "))
		column++;

	while (getline(&line, &size, file) > 0) {
		if (!strcmp(strtok(line, " "), "LOC:"))
			continue;
		for (int i = 0; i <= column; i++)
			word = strtok(NULL, " ");
		sum += word ? atol(word) : 0;
	}
	free(line);
	fclose(file);
	return sum;
}

/* Opens, uses and closes a set on CPU 0. It visits CPU 1 in between if @visit. */
static bool live(const struct plan *plan, bool visit, long *interrupted)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;
	long before = nr_irqs(1);

	if (plan_open(plan, &set, 0))
		return false;
	if (visit) {
		cpu_pin(1);
		cpu_pin(0);
		before = nr_irqs(1);
	}
	if (pmcpin_stop(set) || pmcpin_start(set) || pmcpin_totals(set, counts, plan->nr, NULL) ||
	    pmcpin_change_raw(set, plan->counters, 1, NULL) || pmcpin_reset(set) ||
	    pmcpin_close(set))
		return false;
	*interrupted = nr_irqs(1) - before;
	return true;
}

TEST_F(quiet, cpu_where_no_set_ran_is_not_interrupted)
{
	long interrupted = -1;

	REQUIRE_TWO_CPUS();
	/* There, taking and returning the lease interrupts every CPU. Further sets must not. */
	if (device_has(PMCPIN_FEATURE_STARVES_PERF))
		detached_set(&self->plan, 0, 0);
	for (int i = 0; interrupted && i < ATTEMPTS; i++)
		ASSERT_TRUE(live(&self->plan, false, &interrupted));
	EXPECT_EQ(0, interrupted);

	/* The same method does see the interrupts that a visit earns. */
	ASSERT_TRUE(live(&self->plan, true, &interrupted));
	EXPECT_GT(interrupted, 0);
}

/* That one is armed once, and again whenever it has expired and its work has run. */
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
