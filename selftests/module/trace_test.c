// SPDX-License-Identifier: GPL-2.0
/* What tracing shows of the module. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/tally.h"
#include "lib/tracepoint.h"

#define TRIES 200

FIXTURE(trace) {
	struct plan plan, other;
	struct pmcpin_set *set;
};

FIXTURE_SETUP(trace)
{
	REQUIRE_DEVICE();
	REQUIRE_TRACEPOINTS();
	REQUIRE(in_test_machine() || !device_nr_sets(), "another program has a set");
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	ASSERT_EQ(0, plan_all(&self->other, 1));
}

FIXTURE_TEARDOWN(trace)
{
}

enum step {
	OPEN,
	STOP,
	START,
	CHANGE,
	RESET,
	TOTALS,
	SWITCH,
	CLOSE,
	NR_STEPS
};

static bool take_step(FIXTURE_DATA(trace) * self, enum step step)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];

	switch (step) {
	case OPEN:
		return !plan_open(&self->plan, &self->set, 0);
	case STOP:
		return !pmcpin_stop(self->set);
	case START:
		return !pmcpin_start(self->set);
	case CHANGE:
		return !pmcpin_change_raw(self->set, self->other.counters, 1, NULL);
	case RESET:
		return !pmcpin_reset(self->set);
	case TOTALS:
		return !pmcpin_totals(self->set, counts, ARRAY_SIZE(counts), NULL);
	case SWITCH:
		return bystander_does(0, action_work, NULL);
	default:
		return !pmcpin_close(self->set);
	}
}

/*
 * The tally's span encloses the tracepoint's, so they agree only if no write went unseen.
 * The kernel hides a few of its own, in interrupts for one, so a step gets several tries.
 */
TEST_F(trace, every_msr_write_is_traced)
{
	unsigned int unproven = (1U << NR_STEPS) - 1;
	int fd;

	REQUIRE_EMULATED();
	fd = tracepoint_count("msr/write_msr", NULL);
	ASSERT_LE(0, fd);
	for (int i = 0; i < TRIES * NR_STEPS && (unproven || i % NR_STEPS); i++) {
		enum step step = i % NR_STEPS;
		struct tally start = tally_now();
		uint64_t before = perf_read(fd), traced;

		ASSERT_TRUE(take_step(self, step));
		traced = perf_read(fd) - before;
		if (traced == tally_since(&start).wrmsrs)
			unproven &= ~(1U << step);
		ASSERT_LT(0, traced) TH_LOG("in step %d", step);
	}
	EXPECT_EQ(0, unproven);
}

TEST_F(trace, lease_fires_for_the_first_set_and_the_last)
{
	int taken = tracepoint_count("pmcpin/pmcpin_lease", "held == 1");
	int returned = tracepoint_count("pmcpin/pmcpin_lease", "held == 0");

	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_DETACHED));
	EXPECT_EQ(1, perf_read(taken));
	ASSERT_TRUE(action_other_set(NULL));
	EXPECT_EQ(0, perf_read(returned));
	ASSERT_EQ(0, pmcpin_close(self->set));
	EXPECT_EQ(1, perf_read(taken));
	EXPECT_EQ(1, perf_read(returned));
}

TEST_F(trace, attach_and_detach_fire_for_each_thread)
{
	int attached = tracepoint_count("pmcpin/pmcpin_attach", NULL);
	int detached = tracepoint_count("pmcpin/pmcpin_detach", NULL), owner;
	char filter[32];
	pid_t child;

	snprintf(filter, sizeof(filter), "pid == %d", getpid());
	owner = tracepoint_count("pmcpin/pmcpin_attach", filter);

	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_DETACHED | PMCPIN_INHERIT));
	EXPECT_EQ(0, perf_read(attached));
	ASSERT_EQ(0, pmcpin_attach(self->set, NULL));
	EXPECT_EQ(1, perf_read(attached));

	child = fork();
	if (!child)
		_exit(0);
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	EXPECT_EQ(2, perf_read(attached));
	EXPECT_EQ(1, perf_read(owner));
	EXPECT_EQ(1, perf_read(detached));

	ASSERT_EQ(0, pmcpin_close(self->set));
	EXPECT_EQ(2, perf_read(detached));
}

TEST_F(trace, load_fires_unless_the_restore_is_lazy)
{
	uint64_t before;
	char filter[32];
	int loads;

	ASSERT_EQ(0, plan_one(&self->plan, 0));
	snprintf(filter, sizeof(filter), "counters == %u", 1U << self->plan.counters[0].ecx);
	loads = tracepoint_count("pmcpin/pmcpin_load", filter);

	ASSERT_TRUE(take_step(self, OPEN));
	EXPECT_EQ(1, perf_read(loads));
	ASSERT_TRUE(take_step(self, SWITCH) && take_step(self, STOP) && take_step(self, START));
	before = perf_read(loads);
	/* On silicon a counter that skids past its stop is loaded anew. */
	if (emulated())
		EXPECT_EQ(1, before);

	/* The two may preempt each other any number of times. */
	ASSERT_TRUE(bystander_does(0, action_other_set, NULL));
	EXPECT_LT(before, perf_read(loads));
}

TEST_HARNESS_MAIN
