// SPDX-License-Identifier: GPL-2.0
/* Kernel mode and whole CPUs take CAP_PERFMON, from whoever configures, attaches or changes. */
#include "kernel_mode.h"
#include "lib/bystander.h"
#include "lib/capability.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/tally.h"
#include "lib/workload.h"

#define TURNS 1000
#define TRIES 1000

static const struct kernel_refusal unprivileged = { -EACCES, PMCPIN_REASON_PRIVILEGE,
						    "CAP_PERFMON" };

FIXTURE(privilege) {
	struct pmcpin_set *ready;
};

FIXTURE_SETUP(privilege)
{
	REQUIRE_DEVICE();
	REQUIRE(in_test_machine() || !use_capabilities(1ULL << CAP_PERFMON), "needs CAP_PERFMON");
	ASSERT_EQ(0, pmcpin_open(&self->ready, KERNEL_EVENTS, PMCPIN_DETACHED, NULL));
}

FIXTURE_TEARDOWN(privilege)
{
}

TEST_F(privilege, cap_perfmon_alone_is_enough)
{
	ASSERT_EQ(0, use_capabilities(1ULL << CAP_PERFMON));
	expect_kernel_allowed(_metadata);
}

/* On perfmon v6 the lease makes per-CPU perf events, which the caller itself could not. */
TEST_F(privilege, first_set_in_user_mode_needs_none)
{
	ASSERT_EQ(0, pmcpin_close(self->ready));
	ASSERT_EQ(0, use_capabilities(0));
	EXPECT_TRUE(action_other_set(NULL));
}

TEST_F(privilege, configure_attach_and_change_each_need_it)
{
	ASSERT_EQ(0, use_capabilities(0));
	expect_kernel_refused(_metadata, &unprivileged, self->ready);

	ASSERT_EQ(0, use_capabilities(1ULL << CAP_PERFMON));
	ASSERT_EQ(0, pmcpin_attach(self->ready, NULL));
	expect_kernel_counted(_metadata, self->ready);
}

TEST_F(privilege, whole_cpus_need_it_to_configure_and_to_attach)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;
	char cpu[16];

	ASSERT_EQ(0, pmcpin_close(self->ready));
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, use_capabilities(0));
	expect_whole_cpu_refused(_metadata, &unprivileged);

	ASSERT_EQ(0, use_capabilities(1ULL << CAP_PERFMON));
	snprintf(cpu, sizeof(cpu), "%d", cpu_number(0));
	ASSERT_EQ(0, pmcpin_open_cpus(&set, "branches", cpu, PMCPIN_DETACHED, NULL));
	ASSERT_EQ(0, use_capabilities(0));
	EXPECT_EQ(-EACCES, pmcpin_attach(set, &why));
	EXPECT_EQ(PMCPIN_REASON_PRIVILEGE, why.reason);
	EXPECT_FALSE(pmcpin_can_rdpmc());

	ASSERT_EQ(0, use_capabilities(1ULL << CAP_PERFMON));
	EXPECT_EQ(0, pmcpin_attach(set, NULL));
}

TEST_F(privilege, capabilities_in_a_user_namespace_are_not_enough)
{
	int error = unshare(CLONE_NEWUSER);

	REQUIRE(in_test_machine() || !error, "needs user namespaces");
	ASSERT_EQ(0, error);
	expect_kernel_refused(_metadata, &unprivileged, self->ready);
}

TEST_F(privilege, kernel_count_is_exact)
{
	uint32_t ecx = pmcpin_ecx(self->ready, 1);
	struct tally tally = { .interrupts = 1 };
	uint64_t count;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_attach(self->ready, NULL));
	/* The first try may take page faults, and sleep in them. */
	for (int i = 0; i < TRIES && (i < 2 || tally.interrupts); i++) {
		struct tally start = tally_now();
		uint64_t before = raw_rdpmc(ecx);

		getppid();
		workload(TURNS);
		count = pmcpin_delta(self->ready, 1, before, raw_rdpmc(ecx));
		tally = tally_since(&start);
	}
	ASSERT_EQ(0, tally.interrupts);
	EXPECT_LT(0, count);
	EXPECT_EQ(tally.kernel, count);
}

TEST_HARNESS_MAIN
