// SPDX-License-Identifier: GPL-2.0
/* What only real KVM shows: its pairs, and a host that takes counters and gives them back. */
#include <pmcpin/recorder.h>
#include <sys/ioctl.h>

#include "backing.h"

/* Has the host's watchdog run on these of its CPUs. */
static int host_watchdog(const char *cpus)
{
	return shell("on-host 'cd /proc/sys/kernel; echo %s >watchdog_cpumask'", cpus);
}

FIXTURE(kvm_host) {
	struct plan all;
};

FIXTURE_SETUP(kvm_host)
{
	REQUIRE(is_nested(), "needs run --nested");
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->all, 0));
}

FIXTURE_TEARDOWN_PARENT(kvm_host)
{
	if (is_nested())
		EXPECT_EQ(0, host_watchdog("0-1"));
}

/* The host's perf makes the pair, of two counters. A guest's Merge would take a third. */
TEST_F_TIMEOUT(kvm_host, pair_takes_two, SLOW)
{
	struct plan plan = { 0 };
	struct pmcpin_set *set;

	plan_add_general(&plan, 0, general_event(2), 0);
	plan_add_general(&plan, 2, &flops_event, 0);
	plan_add_general(&plan, 4, &flops_event, 0);
	EXPECT_TRUE(works(&plan));

	/* KVM's counter wraps at 48 bits. */
	ASSERT_EQ(0, plan_open(&plan, &set, 0));
	EXPECT_EQ(48, pmcpin_page(set)->counters[1].width);
	ASSERT_EQ(0, pmcpin_close(set));

	plan_add_general(&plan, 1, general_event(1), 0);
	EXPECT_TRUE(is_refused(&plan));
	EXPECT_EQ(0, shell("exec pmcpin stat --split -e r03,r03,rc0,rd1 true 2>&1"));
}

TEST_F_TIMEOUT(kvm_host, limit_follows_the_hosts_watchdog, SLOW)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_error why;
	struct pmcpin_set *set;

	ASSERT_TRUE(is_refused(&self->all));
	ASSERT_EQ(0, host_watchdog(""));
	EXPECT_TRUE(works(&self->all));
	EXPECT_EQ(0, device_core().nr_unbacked);

	/* It comes back under a set. */
	ASSERT_EQ(0, plan_open(&self->all, &set, 0));
	ASSERT_EQ(0, host_watchdog("0-1"));
	EXPECT_EQ(-EIO, pmcpin_totals(set, values, self->all.nr, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "host of this virtual machine", "fewer events"));
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_TRUE(is_refused(&self->all));
}

TEST_F_TIMEOUT(kvm_host, shortage_that_another_set_saw_is_not_forgotten, SLOW)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;

	ASSERT_EQ(0, host_watchdog(""));
	ASSERT_EQ(0, plan_open(&self->all, &set, 0));
	ASSERT_EQ(0, cpu_pin(1));
	ASSERT_EQ(0, host_watchdog("0-1"));
	ASSERT_EQ(0, shell("exec taskset 1 pmcpin stat -e rc0 true 2>&1"));
	ASSERT_EQ(0, host_watchdog(""));
	EXPECT_EQ(-EIO, pmcpin_totals(set, values, self->all.nr, NULL));
}

TEST_F_TIMEOUT(kvm_host, reset_and_destroy_look_at_the_host_again, SLOW)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;

	ASSERT_EQ(0, host_watchdog(""));
	ASSERT_EQ(0, plan_open(&self->all, &set, 0));
	ASSERT_EQ(0, host_watchdog("0-1"));
	ASSERT_EQ(-EIO, pmcpin_totals(set, values, self->all.nr, NULL));
	ASSERT_EQ(0, host_watchdog(""));
	EXPECT_TRUE(totals_count(set, &self->all));

	ASSERT_EQ(0, host_watchdog("0-1"));
	ASSERT_EQ(0, ioctl(pmcpin_fd(set), PMCPIN_IOC_DESTROY, 0));
	EXPECT_EQ(PMCPIN_DISTURBED_UNBACKED, pmcpin_page(set)->disturbed);
}

TEST_F_TIMEOUT(kvm_host, recorder_keeps_no_count_from_a_shortage, SLOW)
{
	struct pmcpin_recorder_options options = { sizeof(options), .capacity = 2 };
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
	struct pmcpin_set *set;

	ASSERT_EQ(0, host_watchdog(""));
	ASSERT_EQ(0, plan_open(&self->all, &set, 0));
	ASSERT_EQ(0, pmcpin_recorder_new(&recorder, set, &options, NULL));
	ASSERT_EQ(0, host_watchdog("0-1"));
	pmcpin_record_begin(recorder);
	workload(TURNS);
	pmcpin_record_end(recorder, 0);
	ASSERT_EQ(-EIO, pmcpin_recorder_check(recorder, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "no counts, since the host", "fewer events"));
}

/* No request is needed to tell a thread that it has reached a CPU with too few. */
TEST_F_TIMEOUT(kvm_host, cpu_that_has_fewer_marks_the_set, SLOW)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, host_watchdog(""));
	ASSERT_EQ(0, plan_open(&self->all, &set, 0));
	ASSERT_EQ(0, host_watchdog("0-1"));
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_EQ(PMCPIN_DISTURBED_UNBACKED, pmcpin_page(set)->disturbed);
}

static int open_instructions(struct pmcpin_error *why)
{
	struct pmcpin_set *set;

	return pmcpin_open(&set, "instructions", 0, why) ?: pmcpin_close(set);
}

/* KVM still adds what it emulates to a counter of instructions. */
TEST_F_TIMEOUT(kvm_host, pmu_that_the_host_has_taken_whole_is_refused, SLOW)
{
	struct pmcpin_error why = { 0 };

	ASSERT_EQ(0, open_instructions(NULL));
	/* perf has opened its events when it starts the command. */
	ASSERT_EQ(0, shell("on-host 'mkfifo /tmp/held /tmp/go; %s %s & %s'",
			   "perf stat -o /dev/null -a -e r76:D,r76:D,r76:D,r76:D,r76:D",
			   "sh -c \"echo >/tmp/held; cat /tmp/go\"",
			   "echo $! >/tmp/pid; cat /tmp/held"));
	EXPECT_EQ(-ENODEV, open_instructions(&why));
	EXPECT_EQ(PMCPIN_REASON_PMU_DEAD, why.reason);
	EXPECT_TRUE(gives_cause_and_cure(why.text, "do not count", "host"));

	ASSERT_EQ(0, shell("on-host 'echo >/tmp/go; %s; rm /tmp/held /tmp/go'",
			   "while [ -e /proc/$(cat /tmp/pid)/fd/0 ]; do sleep 0.1; done"));
	EXPECT_EQ(0, open_instructions(NULL));
}

TEST_HARNESS_MAIN
