// SPDX-License-Identifier: GPL-2.0
/* The kernel's own say in rdpmc: 0 for nobody, 1 for who maps a perf event, 2 for everybody. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/rdpmc.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define SCHEDSTATS "/proc/sys/kernel/sched_schedstats"
#define TURNS	   1000000
#define SLOW	   120 /* seconds: each change patches the kernel's text */

/* Starting from 1, this makes every change from one mode to another. */
static const char *const tour[] = { "2", "0", "1", "0", "2", "1" };

static void require_modes(struct __test_metadata *_metadata)
{
	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	REQUIRE_TWO_CPUS();
	REQUIRE(in_test_machine() || !access(SYSFS_RDPMC, W_OK), "needs %s", SYSFS_RDPMC);
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, "1"));
	ASSERT_EQ(0, cpu_pin(0));
}

static bool bystanders_obey(const char *mode, unsigned int cpu)
{
	return *mode == '2' ? bystanders_can_read(cpu) : bystanders_fault(cpu);
}

static bool perf_leaves_no_mark(void)
{
	/* It zeroes a counter once only, so this spends what earlier users have left. */
	return !setting_change(SYSFS_RDPMC, "2") && !setting_change(SYSFS_RDPMC, "1");
}

FIXTURE(mode) {
	struct span span;
};

FIXTURE_SETUP(mode)
{
	require_modes(_metadata);
	ASSERT_TRUE(perf_leaves_no_mark());
}

FIXTURE_TEARDOWN_PARENT(mode)
{
	EXPECT_EQ(0, settings_restore());
}

static void take_tour(struct __test_metadata *_metadata, struct span *span, enum actor actor)
{
	ASSERT_TRUE(span_open(span, 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(tour); i++) {
		ASSERT_TRUE(span_change(span, actor, SYSFS_RDPMC, tour[i]));
		EXPECT_TRUE(bystanders_obey(tour[i], 0)) TH_LOG("in mode %s", tour[i]);
		EXPECT_TRUE(span_is_exact(span)) TH_LOG("in mode %s", tour[i]);
	}
}

TEST_F_TIMEOUT(mode, changed_by_the_owner, SLOW)
{
	take_tour(_metadata, &self->span, BY_OWNER);
}

TEST_F_TIMEOUT(mode, changed_under_a_running_owner, SLOW)
{
	take_tour(_metadata, &self->span, WHILE_RUNNING);
}

TEST_F_TIMEOUT(mode, changed_under_a_sleeping_owner, SLOW)
{
	take_tour(_metadata, &self->span, WHILE_ASLEEP);
}

TEST_F_TIMEOUT(mode, closing_leaves_the_owner_what_the_kernel_gives, SLOW)
{
	static const char *const modes[] = { "0", "1", "2" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		ASSERT_EQ(0, setting_change(SYSFS_RDPMC, modes[i]));
		ASSERT_TRUE(span_open(&self->span, 0, 0));
		EXPECT_TRUE(plan_is_counting(&self->span.plan));
		ASSERT_EQ(0, pmcpin_close(self->span.set));
		EXPECT_EQ(*modes[i] != '2', rdpmc_faults(PMCPIN_PMC(0)));
		EXPECT_TRUE(bystanders_obey(modes[i], 0));
	}
}

/* Shared with a process that has nothing to do with the set. */
struct reader {
	atomic_int step;  /* of the tour, or -1 while the mode changes */
	atomic_int seen;  /* the last step in which it has tried rdpmc */
	atomic_int wrong; /* tries that did not go as the mode says */
};

static void keep_reading(struct reader *reader)
{
	for (;;) {
		int step = reader->step;
		bool faults = rdpmc_faults(PMCPIN_PMC(0));

		if (step >= 0 && step == reader->step) {
			reader->wrong += faults == (*tour[step] == '2');
			reader->seen = step;
		}
		sched_yield();
	}
}

static bool lead_tour(void *argument)
{
	struct reader *reader = argument;

	for (int i = 0; i < ARRAY_SIZE(tour); i++) {
		reader->step = -1;
		if (setting_change(SYSFS_RDPMC, tour[i]))
			return false;
		reader->step = i;
		while (reader->seen != i)
			sched_yield();
	}
	return true;
}

/* The reader shares the owner's CPU, so each of its turns follows a revocation. */
TEST_F_TIMEOUT(mode, unrelated_process_keeps_what_the_kernel_gave, SLOW)
{
	struct reader *reader = mmap(NULL, sizeof(*reader), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	ASSERT_NE(MAP_FAILED, reader);
	reader->step = -1;
	reader->seen = -1;
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		keep_reading(reader);
	}
	ASSERT_LT(0, child);

	ASSERT_TRUE(span_open(&self->span, 0, 0));
	EXPECT_TRUE(span_action(&self->span, WHILE_RUNNING, lead_tour, reader));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	EXPECT_EQ(0, reader->wrong);
	EXPECT_TRUE(span_is_exact(&self->span));
}

/*
 * From Linux 5.14 on, perf_clear_dirty_counters() zeroes the counters that perf has used, as
 * soon as the kernel lets an address space use rdpmc. On older ones the counts stay exact.
 */
FIXTURE(zeroed) {
	struct span span;
};

FIXTURE_SETUP(zeroed)
{
	require_modes(_metadata);
}

FIXTURE_TEARDOWN_PARENT(zeroed)
{
	EXPECT_EQ(0, settings_restore());
}

/* In mode 2, any other process that ran after perf would spend the zeroing. */
static void open_after_perf(struct __test_metadata *_metadata, struct span *span, const char *mode)
{
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, mode));
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_TRUE(span_open(span, 0, PMCPIN_KEEP_ON_EXEC));
}

/* The checked read comes first: it has to know without the help of a request. */
static void expect_reported_or_exact(struct __test_metadata *_metadata, struct span *span)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];

	if (pmcpin_read(span->set, counts, ARRAY_SIZE(counts)) != -EIO) {
		EXPECT_TRUE(span_is_exact(span));
		return;
	}
	EXPECT_EQ(PMCPIN_DISTURBED_COUNTER, pmcpin_page(span->set)->disturbed);
	EXPECT_EQ(-EIO, pmcpin_totals(span->set, counts, ARRAY_SIZE(counts), NULL));
	ASSERT_EQ(0, pmcpin_reset(span->set));
	ASSERT_TRUE(span_action(span, WHILE_ASLEEP, action_work, NULL));
	EXPECT_TRUE(span_is_exact(span));
}

TEST_F_TIMEOUT(zeroed, by_the_owners_change_of_mode_is_reported, SLOW)
{
	open_after_perf(_metadata, &self->span, "1");
	ASSERT_TRUE(span_change(&self->span, BY_OWNER, SYSFS_RDPMC, "2"));
	expect_reported_or_exact(_metadata, &self->span);
}

TEST_F_TIMEOUT(zeroed, under_a_running_owner_is_reported, SLOW)
{
	open_after_perf(_metadata, &self->span, "1");
	ASSERT_TRUE(span_change(&self->span, WHILE_RUNNING, SYSFS_RDPMC, "2"));
	expect_reported_or_exact(_metadata, &self->span);
}

TEST_F_TIMEOUT(zeroed, across_a_switch_is_repaired, SLOW)
{
	open_after_perf(_metadata, &self->span, "1");
	ASSERT_TRUE(span_change(&self->span, WHILE_ASLEEP, SYSFS_RDPMC, "2"));
	EXPECT_TRUE(span_is_exact(&self->span));
}

TEST_F_TIMEOUT(zeroed, under_a_stopped_set_is_repaired, SLOW)
{
	open_after_perf(_metadata, &self->span, "1");
	ASSERT_TRUE(span_stop(&self->span));
	ASSERT_TRUE(span_change(&self->span, BY_OWNER, SYSFS_RDPMC, "2"));
	EXPECT_TRUE(span_is_exact(&self->span));
}

/* The one with a low preset regains its value before anything saves it. */
TEST_F_TIMEOUT(zeroed, under_a_set_without_rdpmc_is_reported, SLOW)
{
	struct plan *plan = &self->span.plan;

	ASSERT_EQ(0, setting_change(SCHEDSTATS, "0"));
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, "2"));
	cpu_hog();
	for (int low = 0; low < 2; low++) {
		struct pmcpin_set *set;
		uint64_t total;

		ASSERT_EQ(0, plan_one(plan, EVENT_INSTRUCTIONS));
		plan->counters[0].flags = low ? PMCPIN_COUNT_PRESET : 0;
		plan->counters[0].preset = low ? TURNS : 0;
		ASSERT_TRUE(registers_use_by_perf());
		ASSERT_EQ(0, plan_open(plan, &set, PMCPIN_NO_RDPMC));
		ASSERT_EQ(0, setting_change(SCHEDSTATS, low ? "0" : "1"));
		workload(TURNS);
		if (pmcpin_totals(set, &total, 1, NULL) != -EIO)
			EXPECT_LE(TURNS * plan->events[0]->per_turn, total);
		ASSERT_EQ(0, pmcpin_close(set));
	}
}

TEST_F_TIMEOUT(zeroed, across_exec_is_reported, SLOW)
{
	cpu_hog();
	open_after_perf(_metadata, &self->span, "2");
	span_exec(&self->span, true);
}

/* Patching text switches the address space and back, with no sign in CR4. */
TEST_F_TIMEOUT(zeroed, by_a_static_key_is_reported, SLOW)
{
	REQUIRE(in_test_machine() || !access(SCHEDSTATS, W_OK), "needs " SCHEDSTATS);
	ASSERT_EQ(0, setting_change(SCHEDSTATS, "0"));
	cpu_hog();
	open_after_perf(_metadata, &self->span, "2");
	ASSERT_TRUE(span_change(&self->span, BY_OWNER, SCHEDSTATS, "1"));
	expect_reported_or_exact(_metadata, &self->span);
}

TEST_HARNESS_MAIN
