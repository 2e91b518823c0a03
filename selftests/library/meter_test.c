// SPDX-License-Identifier: GPL-2.0
/* pmcpin_meter_check() knows when a meter's totals may be wrong. count_test.c has the totals. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/events.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define EVENTS "instructions@pmc0,branches@pmc1"
#define TURNS  1000

FIXTURE(meter) {
	struct pmcpin_set *set;
	struct pmcpin_meter meter;
	struct pmcpin_error why;
};

FIXTURE_SETUP(meter)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN_PARENT(meter)
{
	EXPECT_EQ(0, settings_restore());
}

/* What a new meter's check gives after a span around the statement. */
#define CHECK_AFTER(...)                                                 \
	({                                                               \
		pmcpin_meter_init(&self->meter, self->set);              \
		pmcpin_meter_resume(&self->meter, 2);                    \
		__VA_ARGS__;                                             \
		pmcpin_meter_pause(&self->meter, 2);                     \
		pmcpin_meter_check(&self->meter, self->set, &self->why); \
	})

TEST_F(meter, a_reset_a_change_and_another_set_are_told)
{
	const struct event *branches = general_event(EVENT_BRANCHES);

	ASSERT_EQ(0, pmcpin_open(&self->set, EVENTS, 0, NULL));
	EXPECT_EQ(-ESTALE,
		  CHECK_AFTER(pmcpin_close(self->set), pmcpin_open(&self->set, EVENTS, 0, NULL)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "for another", "pmcpin_meter_init()"));
	EXPECT_EQ(-ESTALE, CHECK_AFTER(pmcpin_reset(self->set)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "was reset", "pmcpin_meter_init()"));
	EXPECT_EQ(-ESTALE, CHECK_AFTER(pmcpin_change(self->set, "branches@pmc0,r00c0@pmc1", NULL)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "changed", "pmcpin_meter_init()"));
	EXPECT_EQ(PMCPIN_REASON_STALE, self->why.reason);

	EXPECT_EQ(0, CHECK_AFTER(workload(TURNS)));
	EXPECT_TRUE(count_is_about_turns(branches, TURNS, self->meter.totals[0]));
}

TEST_F(meter, a_set_that_was_never_started_is_told)
{
	ASSERT_EQ(0, pmcpin_open(&self->set, EVENTS, PMCPIN_STOPPED, NULL));
	EXPECT_EQ(-ESTALE, CHECK_AFTER(workload(TURNS)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "never counted", "pmcpin_meter_init()"));
	ASSERT_EQ(0, pmcpin_start(self->set));
	ASSERT_EQ(0, CHECK_AFTER(workload(TURNS)) ?: pmcpin_stop(self->set));
	EXPECT_EQ(0, pmcpin_meter_check(&self->meter, self->set, NULL));
}

TEST_F(meter, a_pause_without_a_resume_is_told)
{
	ASSERT_EQ(0, pmcpin_open(&self->set, EVENTS, 0, NULL));
	pmcpin_meter_init(&self->meter, self->set);
	pmcpin_meter_pause(&self->meter, 2);
	ASSERT_EQ(-ESTALE, pmcpin_meter_check(&self->meter, self->set, &self->why));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "had no resume", "measure again"));
}

TEST_F(meter, a_rewritten_selector_is_told)
{
	REQUIRE_DISRUPTIVE();
	REQUIRE_MSRS();
	ASSERT_TRUE(registers_preserve(0));
	ASSERT_EQ(0, pmcpin_open(&self->set, EVENTS, 0, NULL));
	EXPECT_EQ(-EIO,
		  CHECK_AFTER(register_update(0, registers_of(PMCPIN_PMC(0))->control, 0xff, 1)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "a tool", "stop it"));
}

TEST_HARNESS_MAIN
