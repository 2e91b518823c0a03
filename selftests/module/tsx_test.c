// SPDX-License-Identifier: GPL-2.0
/* Where transactions use PMC3, sets do without it, and transactions go on working. */
#include <cpuid.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"

#define TSX_FORCE_ABORT 0x10f
#define PERFEVTSEL0	0x186
#define PERFEVTSEL3	0x189

FIXTURE(tsx) {
};

FIXTURE_SETUP(tsx)
{
	REQUIRE_DEVICE();
	REQUIRE(machine_is("skylake-tfa") || device_core().features & PMCPIN_CORE_TSX,
		"needs a CPU with TSX_FORCE_ABORT");
}

FIXTURE_TEARDOWN_PARENT(tsx)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F(tsx, pmc3_is_refused_with_its_cause)
{
	const struct pmcpin_counter counter = { PMCPIN_PMC(3), .config = 0xc0 };

	EXPECT_TRUE(events_are_refused(&counter, 1, 0, -EOPNOTSUPP, PMCPIN_REASON_TSX, 0));
	EXPECT_TRUE(list_is_refused("branches@pmc3", PMCPIN_REASON_TSX));
}

/* The test machine's CPU with this quirk also lacks an event. */
TEST_F(tsx, event_that_cpuid_calls_absent_is_refused)
{
	const struct pmcpin_counter counter = { PMCPIN_PMC(0), .config = 0x4f2e };

	REQUIRE_EMULATED();
	EXPECT_TRUE(events_are_refused(&counter, 1, 0, -EOPNOTSUPP, PMCPIN_REASON_ABSENT, 0));
	EXPECT_TRUE(list_is_refused("cache-references", PMCPIN_REASON_ABSENT));
}

TEST_F(tsx, other_counters_count_and_no_transaction_is_aborted)
{
	struct pmcpin_set *set;
	struct plan plan;
	uint64_t found;

	REQUIRE_MSRS();
	found = register_value(0, TSX_FORCE_ABORT);
	ASSERT_NE(UINT64_MAX, found);
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&plan, 0));
	ASSERT_EQ(0, plan_open(&plan, &set, 0));
	EXPECT_TRUE(plan_is_counting(&plan));
	EXPECT_EQ(found, register_value(0, TSX_FORCE_ABORT));
}

/* See docs/pmu-model.md. */
static void run_transaction(void)
{
	uint32_t eax, ebx, ecx, edx;

	__cpuid(0x4fff0100, eax, ebx, ecx, edx);
}

TEST_F(tsx, transactions_disturb_no_set_and_keep_their_selector)
{
	struct pmcpin_set *set;
	uint64_t count, theirs;
	struct plan plan;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_TRUE(register_update(0, PERFEVTSEL3, UINT64_MAX, 0));
	ASSERT_EQ(0, plan_one(&plan, EVENT_BRANCHES) ?: plan_open(&plan, &set, 0));
	for (int i = 0; i < 4; i++) {
		run_transaction();
		EXPECT_EQ(0, pmcpin_totals(set, &count, 1, NULL));
		ASSERT_EQ(0, cpu_pin(1) ?: cpu_pin(0));
		EXPECT_TRUE(plan_is_counting(&plan));
	}
	EXPECT_EQ(0, pmcpin_page(set)->disturbed);

	theirs = register_value(0, PERFEVTSEL3);
	ASSERT_NE(0, theirs);
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_EQ(theirs, register_value(0, PERFEVTSEL3));
}

TEST_F(tsx, write_to_another_selector_is_still_reported)
{
	struct pmcpin_set *set;
	struct plan plan;
	uint64_t count;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, cpu_pin(0));
	/* So that this is what the teardown restores. */
	ASSERT_TRUE(register_update(0, PERFEVTSEL0, UINT64_MAX, 0));
	ASSERT_EQ(0, plan_one(&plan, EVENT_BRANCHES) ?: plan_open(&plan, &set, 0));
	ASSERT_TRUE(register_update(0, PERFEVTSEL0, 0xff00, 0x0100));
	EXPECT_EQ(-EIO, pmcpin_totals(set, &count, 1, NULL));
}

TEST_HARNESS_MAIN
