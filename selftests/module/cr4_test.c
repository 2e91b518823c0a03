// SPDX-License-Identifier: GPL-2.0
/*
 * The grant while the kernel recomputes or reloads CR4. Each of these defeats a simpler
 * scheme; sysfs_rdpmc_test and hotplug_test have the rest of them.
 */
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/tally.h"

#define SCHEDSTATS "/proc/sys/kernel/sched_schedstats"
#define MAX_FREES  40
#define FLUSHES	   3
#define STORES	   20
#define SLOW	   120 /* seconds */

FIXTURE(cr4) {
	struct span span;
};

FIXTURE_SETUP(cr4)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_TRUE(span_open(&self->span, 0, PMCPIN_KEEP_ON_EXEC));
}

FIXTURE_TEARDOWN_PARENT(cr4)
{
	EXPECT_EQ(0, settings_restore());
}

static void expect_grant_to_owner_alone(struct __test_metadata *_metadata, struct span *span)
{
	EXPECT_TRUE(span_is_exact(span));
	EXPECT_TRUE(bystanders_fault(span->cpu));
}

TEST_F(cr4, siblings_and_children_gain_nothing)
{
	REQUIRE_TWO_CPUS();
	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, action_work, NULL));
	expect_grant_to_owner_alone(_metadata, &self->span);
	EXPECT_TRUE(bystanders_fault(1));
}

/*
 * CR4.DE, which marks the grant as ours, is meant for the debug registers. If it did not read back,
 * the grant would pass for the kernel's and stay on for the next thread.
 */
TEST_F(cr4, marker_reads_back_and_leaves_watchpoints_alone)
{
	static volatile long watched;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = (uintptr_t)&watched,
		.bp_len = sizeof(watched),
		.exclude_kernel = 1,
	};
	unsigned int revoked = 0;
	int fd;

	REQUIRE_PERF();
	fd = perf_open_attr(&attr);
	REQUIRE(fd >= 0 || in_test_machine(), "needs a debug register: %s", strerror(-fd));
	for (int i = 0; i < STORES; i++) {
		watched = i;
		EXPECT_FALSE(rdpmc_faults(PMCPIN_PMC(0)));
		revoked += bystanders_fault(0);
	}
	note_figure("with CR4.DE, a watchpoint saw %ld of %d stores, and %u of %d grants ended",
		    perf_read(fd), STORES, revoked, STORES);
	EXPECT_EQ(STORES, perf_read(fd));
	EXPECT_EQ(STORES, revoked);
	EXPECT_TRUE(plan_is_counting(&self->span.plan));
}

/* Patching the kernel's text goes through an address space of its own. */
TEST_F_TIMEOUT(cr4, grant_survives_a_static_key, SLOW)
{
	REQUIRE_DISRUPTIVE();
	REQUIRE(in_test_machine() || !access(SCHEDSTATS, W_OK), "needs " SCHEDSTATS);

	ASSERT_EQ(0, setting_change(SCHEDSTATS, "0"));
	ASSERT_TRUE(span_change(&self->span, BY_OWNER, SCHEDSTATS, "1"));
	expect_grant_to_owner_alone(_metadata, &self->span);
	ASSERT_TRUE(span_change(&self->span, WHILE_RUNNING, SCHEDSTATS, "0"));
	expect_grant_to_owner_alone(_metadata, &self->span);
}

TEST_F(cr4, grant_and_counts_survive_exec)
{
	cpu_hog();
	span_exec(&self->span, false);
}

TEST_F(cr4, grant_survives_pr_set_tsc)
{
	struct call forbid = { SYS_prctl, { PR_SET_TSC, PR_TSC_SIGSEGV } };
	struct call allow = { SYS_prctl, { PR_SET_TSC, PR_TSC_ENABLE } };

	ASSERT_TRUE(span_call(&self->span, BY_OWNER, forbid));
	expect_grant_to_owner_alone(_metadata, &self->span);
	ASSERT_TRUE(span_call(&self->span, BY_OWNER, allow));
	expect_grant_to_owner_alone(_metadata, &self->span);

	/* Now the kernel reloads CR4 in the middle of each switch. */
	ASSERT_TRUE(span_call(&self->span, WHILE_ASLEEP, forbid));
	expect_grant_to_owner_alone(_metadata, &self->span);
}

/* No hardware event can exist beside a set. perf_test maps one before and after. */
TEST_F(cr4, grant_survives_a_mapped_perf_event)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 };
	long size = getpagesize();
	struct call map = { SYS_mmap, { 0, size, PROT_READ, MAP_SHARED | MAP_FIXED } };
	struct call unmap = { SYS_munmap, { 0, size } };

	REQUIRE_PERF();
	map.args[0] = (long)mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	map.args[4] = perf_open_attr(&attr);
	unmap.args[0] = map.args[0];

	ASSERT_TRUE(span_call(&self->span, BY_OWNER, map));
	expect_grant_to_owner_alone(_metadata, &self->span);
	ASSERT_TRUE(span_call(&self->span, BY_OWNER, unmap));
	expect_grant_to_owner_alone(_metadata, &self->span);
}

/* Once enough has been freed from vmalloc space, the kernel flushes the TLB of every CPU. */
static bool free_a_large_pool(void *plan)
{
	const struct pmcpin_counter *counters = ((struct plan *)plan)->counters;
	struct pmcpin_set *set;

	if (pmcpin_open_raw(&set, counters, 1,
			    PMCPIN_DETACHED | PMCPIN_INHERIT_UP_TO(PMCPIN_MAX_INHERITORS), NULL) ||
	    pmcpin_close(set))
		return false;
	/* A worker on this CPU does the flush. If it misses its turn, the test tries again. */
	usleep(10000);
	return true;
}

/* Without INVPCID, which the emulator lacks, a global flush writes CR4 twice from the shadow. */
TEST_F_TIMEOUT(cr4, grant_survives_a_global_tlb_flush, SLOW)
{
	struct span *span = &self->span;
	int flushes = 0;

	REQUIRE_EMULATED();
	REQUIRE_TWO_CPUS();
	for (int i = 0; i < MAX_FREES && flushes < FLUSHES; i++) {
		struct tally start = tally_now();

		ASSERT_TRUE(span_action(span, WHILE_RUNNING, free_a_large_pool, &span->plan));
		/*
		 * The other thread starts on this CPU, which takes two writes, or now and then
		 * four. A flush and the new grant add three, and KASAN flushes twice.
		 */
		flushes += tally_since(&start).cr4_writes >= 5;
		ASSERT_TRUE(span_is_exact(span));
	}
	EXPECT_EQ(FLUSHES, flushes);
	EXPECT_TRUE(bystanders_fault(0));
}

TEST_HARNESS_MAIN
