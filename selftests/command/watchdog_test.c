// SPDX-License-Identifier: GPL-2.0
/* A watchdog that is turned on beside a set stays dead, though its sysctl reads 1. */
#include <pmcpin.h>
#include <sys/stat.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/json.h"
#include "lib/perf.h"
#include "lib/printed.h"
#include "lib/settings.h"

#define STATE "/sys/class/misc/pmcpin/watchdog"
#define DEAD  "the NMI watchdog is dead"
#define HOLDS "the NMI watchdog is on, and holds the counters"

FIXTURE(watchdog) {
	struct pmcpin_set *set;
	bool pauses; /* as on perfmon v6, where it does not die */
};

FIXTURE_SETUP(watchdog)
{
	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	REQUIRE(in_test_machine() || !shell("command -v pmcpin"), "needs pmcpin on the PATH");
	REQUIRE(in_test_machine() || !device_nr_sets(), "another program has a set");
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_open(&self->set, "branches", PMCPIN_DETACHED, NULL));
	self->pauses = device_has(PMCPIN_FEATURE_STARVES_PERF);
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
}

FIXTURE_TEARDOWN_PARENT(watchdog)
{
	EXPECT_EQ(0, settings_restore());
}

static int refusal(void)
{
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;

	return pmcpin_open(&set, "branches", 0, &why) ? why.reason : pmcpin_close(set);
}

static void expect_pause(struct __test_metadata *_metadata, struct pmcpin_set *set)
{
	char state[16];

	EXPECT_EQ(0, shell("exec pmcpin check -C %d", cpu_number(0)));
	EXPECT_TRUE(shows("ok watchdog the NMI watchdog is on, and pauses"));
	EXPECT_EQ(0, setting_read(STATE, state, sizeof(state)));
	EXPECT_STREQ("paused", state);
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_EQ(0, setting_read(STATE, state, sizeof(state)));
	EXPECT_STREQ("running", state);
	EXPECT_EQ(0, shell("exec pmcpin info --json"));
	EXPECT_TRUE(json_has(printed, "watchdog", "null"));
	EXPECT_EQ(0, refusal());
}

TEST_F(watchdog, check_and_info_say_that_it_pauses_or_how_to_revive_it)
{
	if (self->pauses) {
		expect_pause(_metadata, self->set);
		return;
	}
	EXPECT_EQ(0, shell("exec pmcpin check -C %d", cpu_number(0)));
	EXPECT_TRUE(shows("advice watchdog " DEAD));
	EXPECT_TRUE(shows("fix: sysctl kernel.nmi_watchdog=0; to revive it, close every set and"));
	EXPECT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("Watchdog: " DEAD));

	ASSERT_EQ(0, pmcpin_close(self->set));
	EXPECT_EQ(0, shell("exec pmcpin check -C %d", cpu_number(0)));
	EXPECT_TRUE(shows("advice watchdog " DEAD));
	EXPECT_EQ(0, times_printed("blocks pmcpin"));
	EXPECT_TRUE(shows("fix: sysctl kernel.nmi_watchdog=0; to revive it, set it to 1 after"));

	/* The cure works. */
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "0"));
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	EXPECT_EQ(0, shell("exec pmcpin info --json"));
	EXPECT_EQ(0, strncmp(HOLDS, json_string(printed, "watchdog.found"), strlen(HOLDS)));
	EXPECT_EQ(PMCPIN_REASON_WATCHDOG, refusal());
}

TEST_F(watchdog, dead_one_is_not_blamed_for_perf)
{
	REQUIRE_PERF();
	ASSERT_EQ(0, pmcpin_close(self->set));
	EXPECT_EQ(0, refusal());

	/* The second is pinned and samples, as the watchdog does. */
	for (int i = 0; i < 2; i++) {
		struct perf_event_attr attr = perf_attr(general_event(EVENT_BRANCHES));

		attr.sample_period = i * 1000000000ULL;
		ASSERT_LE(0, perf_open_cpu(&attr, cpu_number(0)));
		EXPECT_EQ(self->pauses ? 0 : PMCPIN_REASON_PMU_BUSY, refusal());
	}
	EXPECT_EQ(0, shell("exec pmcpin info"));
	EXPECT_EQ(!self->pauses, times_printed("Watchdog: " DEAD));
}

/* Each read can interrupt every CPU. */
TEST_F(watchdog, others_may_not_ask_for_its_state)
{
	struct stat file;

	ASSERT_EQ(0, stat(STATE, &file));
	EXPECT_EQ(0440, file.st_mode & ALLPERMS);
}

TEST_HARNESS_MAIN
