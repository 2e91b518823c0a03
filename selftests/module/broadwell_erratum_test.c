// SPDX-License-Identifier: GPL-2.0
/* With SMT off, Broadwell's PMC4 to 7 count nothing in user mode alone. No event gets that zero. */
#include "lib/command.h"
#include "lib/plan.h"
#include "lib/refusal.h"
#include "lib/workload.h"

#define FOUR "branches,r1c4,r20c4,rc0@pmc3"

#define REQUIRE_BROADWELL() REQUIRE(machine_is("broadwell"), "needs an emulated broadwell")

TEST_F(command, module_refuses_user_mode_alone_on_the_upper_counters)
{
	REQUIRE_BROADWELL();
	for (unsigned int n = 4; n < 8; n++) {
		struct pmcpin_counter counter = { PMCPIN_PMC(n), .config = 0xc4 };

		for (counter.flags = 0; counter.flags <= PMCPIN_COUNT_USER; counter.flags++)
			EXPECT_TRUE(events_are_refused(&counter, 1, 0, -EOPNOTSUPP,
						       PMCPIN_REASON_USER_ONLY, 0));
	}
	EXPECT_TRUE(list_is_refused("branches@pmc4", PMCPIN_REASON_USER_ONLY));
}

TEST_F(command, fifth_event_of_user_mode_is_refused_with_the_cause)
{
	REQUIRE_BROADWELL();
	EXPECT_EQ(125, shell("exec pmcpin stat -e " FOUR ",r10c4 true 2>&1"));
	EXPECT_TRUE(shows("Broadwell") && shows("user mode alone"));
}

TEST_F(command, events_with_kernel_mode_move_to_the_upper_counters)
{
	uint64_t counts[8];
	struct pmcpin_set *set;

	REQUIRE_BROADWELL();
	ASSERT_EQ(0, pmcpin_open(&set, "{branches,r1c4,r20c4}:uk,branches:k," FOUR, 0, NULL));
	workload(10000);
	getppid();
	ASSERT_EQ(0, pmcpin_read(set, counts, ARRAY_SIZE(counts)));
	for (unsigned int i = 0; i < ARRAY_SIZE(counts); i++) {
		EXPECT_EQ(i < 4, pmcpin_ecx(set, i) >= PMCPIN_PMC(4));
		EXPECT_LE(i == 3 ? 1 : 10000, counts[i]);
	}
}

TEST_F(command, split_runs_keep_to_the_lower_counters)
{
	REQUIRE_BROADWELL();
	ASSERT_EQ(0, shell("exec pmcpin stat --split --csv -o - -e %s known-loop",
			   "branches,r1c4,r20c4,r1c0,r4c4"));
	EXPECT_EQ(KNOWN_LOOP, csv_value("r1c0"));
	EXPECT_EQ(csv_value("branches"), csv_value("r4c4"));
	EXPECT_LE(KNOWN_LOOP / 2 - 2, csv_value("r4c4"));
}

TEST_HARNESS_MAIN
