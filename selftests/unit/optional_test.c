// SPDX-License-Identifier: GPL-2.0
/* Sets with PMCPIN_OPTIONAL on the build host, whose PMU is real if it has one. */
#include <errno.h>
#include <pmcpin.h>
#include <stdlib.h>

#include "kselftest_harness.h"

#define TURNS 10000000

/* As in lib/events.h: a count on silicon may be off by 1% and this many more. */
#define SILICON_SLACK 500

static int open_optional(const char *events, uint64_t flags, struct pmcpin_error *why)
{
	struct pmcpin_set *set;

	return pmcpin_open(&set, events, flags | PMCPIN_OPTIONAL, why) ?: pmcpin_close(set);
}

TEST(events_of_any_cpu_open_and_keep_their_names)
{
	static const char *const lists[][2] = {
		{ "cycles,no_such_event:k", "no_such_event:k" },
		{ "cpu_core/r3c/,cpu_atom/cycles/u", "cpu_atom/cycles/u" },
		{ "cycles,cpu/event=0xb7,umask=1,offcore_rsp=0x10001,name=far/", "far" },
		{ "cycles,cpu/event=0x1d0,umask=3/", "cpu/event=0x1d0,umask=3/" },
		{ "cycles,cpu/event=0xc4,umask=0x100/", "cpu/event=0xc4,umask=0x100/" },
		{ "slots,topdown-metrics", "topdown-metrics" },
		{ "{task-clock,MEM_LOAD_RETIRED:L1_HIT}:u", "MEM_LOAD_RETIRED:L1_HIT:u" },
		{ "cycles@pmc30, branches@pmc30", "branches" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct pmcpin_error why;
		struct pmcpin_set *set;

		ASSERT_EQ(0, pmcpin_open(&set, lists[i][0], PMCPIN_OPTIONAL, &why))
		TH_LOG("%s", why.text);
		EXPECT_EQ(2, pmcpin_count(set));
		EXPECT_STREQ(lists[i][1], pmcpin_name(set, 1));
		EXPECT_EQ(0, pmcpin_close(set));
	}
}

TEST(malformed_list_fails)
{
	static const char *const lists[] = { "a,,b", "cycles:zz", "cycles@x", "{cycles",
					     "cpu/event=/" };
	struct pmcpin_error why;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		EXPECT_EQ(-EINVAL, open_optional(lists[i], 0, &why)) TH_LOG("%s", lists[i]);
		EXPECT_EQ(PMCPIN_REASON_SYNTAX, why.reason);
	}
	EXPECT_EQ(-EINVAL, open_optional(" ", 0, NULL));
	EXPECT_EQ(-EINVAL, open_optional(NULL, 0, NULL));
}

TEST(what_the_module_would_refuse_or_alone_can_do_fails_everywhere)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	EXPECT_EQ(-EINVAL, open_optional("cycles", 1 << 20, NULL));
	EXPECT_EQ(-EINVAL, open_optional("cycles", PMCPIN_START_ON_EXEC, NULL));
	EXPECT_EQ(-EINVAL, open_optional("cycles", PMCPIN_INHERIT_UP_TO(1 << 20), NULL));
	EXPECT_EQ(-EINVAL, pmcpin_open_cpus(&set, "cycles", "0", PMCPIN_OPTIONAL, &why));
	EXPECT_NE(NULL, strstr(why.text, "leave out PMCPIN_OPTIONAL"));
}

TEST(environment_forces_a_back_end_or_is_refused)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	setenv("PMCPIN_BACKEND", "none", true);
	ASSERT_EQ(0, pmcpin_open(&set, "cycles", PMCPIN_OPTIONAL, NULL));
	EXPECT_STREQ("none", pmcpin_backend(set));
	EXPECT_STREQ("PMCPIN_BACKEND asks for none", pmcpin_backend_reason(set));

	setenv("PMCPIN_BACKEND", "pref", true);
	EXPECT_EQ(-EINVAL, open_optional("cycles", 0, &why));
	EXPECT_NE(NULL, strstr(why.text, "'pref'; set it to module, perf or none"));
	setenv("PMCPIN_BACKEND", "", true);
	EXPECT_EQ(0, open_optional("cycles", 0, NULL));
}

TEST(perf_counts_a_known_loop_on_this_hosts_own_pmu)
{
	uint64_t before[2], after[2];
	unsigned long turns = TURNS;
	struct pmcpin_error why;
	struct pmcpin_set *set;

	setenv("PMCPIN_BACKEND", "perf", true);
	if (pmcpin_open(&set, "instructions,branches", PMCPIN_OPTIONAL, &why))
		SKIP(return, "%s", why.text);
	ASSERT_EQ(0, pmcpin_read(set, before, 2));
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
	ASSERT_EQ(0, pmcpin_read(set, after, 2));

	for (int i = 0; i < 2; i++) {
		long long expected = (2 - i) * TURNS, seen = after[i] - before[i];

		EXPECT_GE(expected / 100 + SILICON_SLACK, llabs(seen - expected));
		ksft_print_msg("note: through perf, this host's PMU counts %lld %s for %lld\n",
			       seen, pmcpin_name(set, i), expected);
	}
}

TEST_HARNESS_MAIN
