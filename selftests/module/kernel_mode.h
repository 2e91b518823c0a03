/* SPDX-License-Identifier: GPL-2.0 */
/* What privilege_test and lockdown_test ask about counting kernel mode, or whole CPUs. */
#ifndef SELFTESTS_KERNEL_MODE_H
#define SELFTESTS_KERNEL_MODE_H

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"

#define CALLS 100

/* Only the second event asks for it. */
#define KERNEL_EVENTS "branches,instructions:k"

struct kernel_refusal {
	int error, reason;
	const char *cause;
};

/* A system call takes the kernel dozens of instructions at least. */
static inline void expect_kernel_counted(struct __test_metadata *_metadata, struct pmcpin_set *set)
{
	uint32_t ecx = pmcpin_ecx(set, 1);
	uint64_t before = raw_rdpmc(ecx);

	for (int i = 0; i < CALLS; i++)
		getppid();
	EXPECT_LT(30 * CALLS, pmcpin_delta(set, 1, before, raw_rdpmc(ecx)));
}

static inline void expect_kernel_allowed(struct __test_metadata *_metadata)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open(&set, KERNEL_EVENTS, PMCPIN_DETACHED, NULL));
	ASSERT_EQ(0, pmcpin_attach(set, NULL));
	expect_kernel_counted(_metadata, set);
	ASSERT_EQ(0, pmcpin_change(set, "branches,branches", NULL));
	ASSERT_EQ(0, pmcpin_change(set, KERNEL_EVENTS, NULL));
	expect_kernel_counted(_metadata, set);
	ASSERT_EQ(0, pmcpin_close(set));
}

static inline bool is_refusal(const struct kernel_refusal *refusal, const struct pmcpin_error *why)
{
	return gives_cause_and_cure(why->text, refusal->cause, "user mode only") &&
	       why->reason == refusal->reason && why->index == 1;
}

/* @ready is a detached set of KERNEL_EVENTS, from when they were allowed. */
static inline void expect_kernel_refused(struct __test_metadata *_metadata,
					 const struct kernel_refusal *refusal,
					 struct pmcpin_set *ready)
{
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;
	struct plan plan;

	EXPECT_EQ(refusal->error, pmcpin_open(&set, KERNEL_EVENTS, PMCPIN_DETACHED, &why));
	EXPECT_TRUE(is_refusal(refusal, &why));
	EXPECT_EQ(refusal->error, pmcpin_open(&set, "branches,branches:uk", PMCPIN_DETACHED, &why));
	EXPECT_TRUE(is_refusal(refusal, &why));

	ASSERT_EQ(refusal->error, pmcpin_attach(ready, &why));
	EXPECT_TRUE(is_refusal(refusal, &why));
	EXPECT_EQ(PMCPIN_STATE_READY, pmcpin_page(ready)->state);

	ASSERT_EQ(0, plan_all(&plan, 0));
	ASSERT_EQ(0, plan_open(&plan, &set, 0));
	EXPECT_EQ(refusal->error, pmcpin_change(set, KERNEL_EVENTS, &why));
	EXPECT_TRUE(is_refusal(refusal, &why));
	EXPECT_TRUE(plan_is_counting(&plan));
	ASSERT_EQ(0, pmcpin_close(set));
}

/* The error in making a whole-CPU set, in user mode only. It is closed at once. */
static inline int try_whole_cpu(struct pmcpin_error *why)
{
	struct pmcpin_set *set;
	char cpu[16];

	snprintf(cpu, sizeof(cpu), "%d", cpu_number(0));
	return pmcpin_open_cpus(&set, "branches", cpu, PMCPIN_DETACHED, why) ?: pmcpin_close(set);
}

static inline void expect_whole_cpu_refused(struct __test_metadata *_metadata,
					    const struct kernel_refusal *refusal)
{
	struct pmcpin_error why = { 0 };

	EXPECT_EQ(refusal->error, try_whole_cpu(&why));
	EXPECT_EQ(refusal->reason, why.reason);
	EXPECT_TRUE(gives_cause_and_cure(why.text, refusal->cause, ""));
}

#endif /* SELFTESTS_KERNEL_MODE_H */
