// SPDX-License-Identifier: GPL-2.0
/* The back end that an optional set gets on a machine where the module is of no use. */
#include <pmcpin.h>
#include <stdlib.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/events.h"
#include "lib/workload.h"

#define TURNS 1000000

TEST(counters_that_are_missing_or_stand_still_give_no_counts)
{
	/* In the crowded guest, this many lose one. */
	const char *events =
		machine_is("crowded") ? "cycles,branches,branches,branches,branches" : "branches";
	struct pmcpin_set *set;

	REQUIRE(machine_is("nopmu") || machine_is("deadpmu") || machine_is("crowded"),
		"needs a PMU that does not count");
	ASSERT_EQ(0, pmcpin_open(&set, events, PMCPIN_OPTIONAL, NULL));
	EXPECT_STREQ("none", pmcpin_backend(set));
	EXPECT_NE(NULL, strstr(pmcpin_backend_reason(set), "bare metal"))
	TH_LOG("%s", pmcpin_backend_reason(set));
}

TEST(thread_that_roams_a_hybrid_is_counted_on_each_type_of_core)
{
	struct pmcpin_set *set, *big, *raw;
	uint64_t count;

	REQUIRE(machine_is("alderlake"), "needs the test machine's alderlake");
	ASSERT_EQ(0, cpus_choose(0));
	ASSERT_EQ(0, pmcpin_open(&set, "instructions", PMCPIN_OPTIONAL, NULL));
	ASSERT_STREQ("perf", pmcpin_backend(set));
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_open(&big, "instructions", PMCPIN_OPTIONAL, NULL));

	ASSERT_EQ(0, pmcpin_reset(set));
	for (unsigned int cpu = 0; cpu < 4; cpu++) {
		ASSERT_EQ(0, cpu_pin(cpu));
		ASSERT_EQ(0, pmcpin_stop(set) ?: pmcpin_start(set));
		workload(TURNS);
		ASSERT_EQ(0, pmcpin_read(set, &count, 1));
		count /= general_event(EVENT_INSTRUCTIONS)->per_turn;
		EXPECT_EQ(cpu + 1, count / TURNS);
		EXPECT_GT(TURNS / 50, count % TURNS);
	}
	ASSERT_EQ(0, pmcpin_open_raw(&raw, &(struct pmcpin_counter){ .config = 0xc0 }, 1,
				     PMCPIN_OPTIONAL, NULL));
	EXPECT_STREQ("perf", pmcpin_backend(raw)) TH_LOG("on a small core");
	/* One that was confined has events for that type alone. */
	EXPECT_EQ(-EIO, pmcpin_read(big, &count, 1));
	EXPECT_EQ(PMCPIN_DISTURBED_CORE_TYPE | PMCPIN_DISTURBED_OFF_PMU,
		  pmcpin_page(big)->disturbed);
}

TEST(event_for_the_other_type_of_core_is_refused_with_its_cpus)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	REQUIRE(machine_is("alderlake"), "needs the test machine's alderlake");
	setenv("PMCPIN_BACKEND", "perf", true);
	ASSERT_EQ(0, cpus_choose(0));
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_EQ(-EBUSY, pmcpin_open(&set, "cpu_core/instructions/", PMCPIN_OPTIONAL, &why));
	EXPECT_NE(NULL, strstr(why.text, "another type; run: taskset -c 0"))
	TH_LOG("%s", why.text);
}

static const char *backend_of(const char *events)
{
	struct pmcpin_set *set;

	setenv("PMCPIN_BACKEND", "perf", true);
	return pmcpin_open(&set, events, PMCPIN_OPTIONAL, NULL) ? "refused" : pmcpin_backend(set);
}

TEST(event_that_perf_would_miscount_is_refused)
{
	REQUIRE(machine_is("skylake-tfa") || machine_is("perfmon6"),
		"needs an absent event, or a model that perf does not know");
	EXPECT_STREQ("perf", backend_of("branches"));
	EXPECT_STREQ("refused", backend_of(machine_is("perfmon6") ? "r02c4" : "cache-references"));
}

TEST_HARNESS_MAIN
