// SPDX-License-Identifier: GPL-2.0
/* Some of Haswell's events count on one counter alone, and silently give zero on the others. */
#include "kselftest_harness.h"
#include "lib/machine.h"
#include "lib/plan.h"
#include "lib/refusal.h"

FIXTURE(placement) {
};

FIXTURE_VARIANT(placement) {
	const char *pending, *precise; /* for PMC2 and for PMC1 */
};

FIXTURE_VARIANT_ADD(placement, by_name) { "l1d_pend_miss.pending", "inst_retired.prec_dist" };
FIXTURE_VARIANT_ADD(placement, by_encoding) { "r148", "r1c0" };

FIXTURE_SETUP(placement)
{
	REQUIRE(machine_is("haswell") || machine_is("haswell-smt"), "needs an emulated haswell");
}

FIXTURE_TEARDOWN(placement)
{
}

TEST_F(placement, events_get_their_counters_even_when_listed_last)
{
	const struct event pending = instructions_times("pending misses", 0x148, 5);
	const struct event *events[] = { general_event(EVENT_BRANCHES),
					 general_event(EVENT_BRANCHES), &pending,
					 general_event(EVENT_INSTRUCTIONS) };
	struct plan plan = { 0 };
	struct pmcpin_error why;
	struct pmcpin_set *set;
	char list[96];

	snprintf(list, sizeof(list), "branches,branches,%s,%s", variant->pending, variant->precise);
	ASSERT_EQ(0, pmcpin_open(&set, list, 0, &why)) TH_LOG("%s", why.text);
	for (unsigned int i = 0; i < ARRAY_SIZE(events); i++)
		plan_add_general(&plan, pmcpin_ecx(set, i), events[i], 0);
	EXPECT_TRUE(plan_is_counting(&plan));
}

TEST_F(placement, any_other_counter_is_refused)
{
	char list[96];

	snprintf(list, sizeof(list), "%s@pmc0", variant->pending);
	EXPECT_TRUE(list_is_refused(list, PMCPIN_REASON_WRONG_COUNTER));
	snprintf(list, sizeof(list), "branches@pmc2,%s", variant->pending);
	EXPECT_TRUE(list_is_refused(list, PMCPIN_REASON_NO_ROOM));
}

TEST_HARNESS_MAIN
