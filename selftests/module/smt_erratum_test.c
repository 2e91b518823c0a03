// SPDX-License-Identifier: GPL-2.0
/* Haswell's memory events also count on the sibling hyperthread, so they need SMT to be off. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/module.h"
#include "lib/plan.h"
#include "lib/refusal.h"
#include "lib/machine.h"

#define BY_NAME "mem_load_uops_retired.l1_hit"

FIXTURE(sibling) {
	bool smt;
};

FIXTURE_SETUP(sibling)
{
	self->smt = machine_is("haswell-smt");
	REQUIRE(self->smt || machine_is("haswell"), "needs an emulated haswell");
}

FIXTURE_TEARDOWN_PARENT(sibling)
{
	EXPECT_EQ(0, module_restore());
}

TEST_F(sibling, memory_events_are_refused_with_smt_and_count_without)
{
	for (uint64_t code = 0xd0; code <= 0xd3; code++) {
		struct event event = instructions_times("a memory event", 0x100 | code, 7);
		struct plan plan = { 0 };

		plan_add_general(&plan, 0, general_event(EVENT_BRANCHES), 0);
		plan_add_general(&plan, 1, &event, 0);
		EXPECT_TRUE(self->smt ? events_are_refused(plan.counters, 2, 0, -EOPNOTSUPP,
							   PMCPIN_REASON_SIBLING, 1) :
					action_plan(&plan));
	}
	if (self->smt)
		EXPECT_TRUE(list_is_refused(BY_NAME, PMCPIN_REASON_SIBLING));
}

TEST_F(sibling, neighbouring_codes_are_allowed)
{
	const struct pmcpin_counter counters[] = { { PMCPIN_PMC(0), .config = 0x1cf },
						   { PMCPIN_PMC(1), .config = 0x1d4 } };
	struct pmcpin_set *set;

	EXPECT_EQ(0, pmcpin_open_raw(&set, counters, ARRAY_SIZE(counters), 0, NULL));
}

/* perf could count such an event on the sibling. */
TEST_F(sibling, cpus_has_to_name_whole_cores)
{
	char line[256];

	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(self->smt ? -EINVAL : 0, module_load_logged("cpus=1", line, sizeof(line)));
	if (self->smt) {
		EXPECT_TRUE(gives_cause_and_cure(line, "CPUs 0-1 share a core", "all of them"));
		ASSERT_EQ(0, module_load("cpus=0-1"));
	}
	EXPECT_TRUE(bystander_does(1, action_other_set, NULL));
}

TEST_HARNESS_MAIN
