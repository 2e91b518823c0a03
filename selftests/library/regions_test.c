// SPDX-License-Identifier: GPL-2.0
/* Markers count exactly, on each back end, and never give a count that is wrong. */
#include "lib/command.h"
#include "lib/perf.h"
#include "lib/registers.h"

#define TRACED "exec env PMCPIN_TRACE=rings PMCPIN_EVENTS=instructions,branches "

#define REQUIRE_EXACT() REQUIRE(emulated(), "needs the emulated PMU, whose counts are exact")

static bool read_rings(void)
{
	return !shell("pmcpin report --json rings 2>/dev/null && rm -r rings");
}

/* A member of a column of a region; or -1. */
static long figure(const char *region, const char *column, const char *member)
{
	for (int i = 0; i < json_count(printed, "regions.*", "*"); i++) {
		if (strcmp(json_string(printed, "regions.%d.name", i), region) != 0)
			continue;
		for (int j = 0; j < 2 + PMCPIN_MAX_COUNTERS; j++)
			if (!strcmp(json_string(printed, "regions.%d.columns.%d.name", i, j),
				    column))
				return json_integer(printed, "regions.%d.columns.%d.%s", i, j,
						    member);
	}
	return -1;
}

static bool is_within(const char *region, const char *column, long least, long most)
{
	long min = figure(region, column, "min"), max = figure(region, column, "max");

	if (min < least || max > most)
		fprintf(stderr, "# %s of %s: from %ld to %ld\n", column, region, min, max);
	return min >= least && max <= most;
}

/* Without optimisation, clang loads an address for each marker, which is the program's work. */
TEST_F(command, regions_of_known_nops_are_exact_with_any_compiler)
{
	static const char *const backends[] = { "module", "perf" };

	REQUIRE_EXACT();
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		long passes;

		ASSERT_EQ(0, shell(TRACED "PMCPIN_BACKEND=%s marked nops", backends[i]));
		passes = atol(printed);
		ASSERT_TRUE(read_rings());
		EXPECT_TRUE(json_has(printed, "regions.*", "{'name':'book','count':%ld}", passes));
		EXPECT_EQ(100, figure("parse", "instructions", "p50"));
		EXPECT_EQ(200, figure("book", "instructions", "p50"));
		EXPECT_EQ(0, figure("empty", "instructions", "p50"));
		EXPECT_EQ(307, figure("message", "instructions", "p50"));
		EXPECT_EQ(0, figure("message", "branches", "p50"));
		EXPECT_TRUE(is_within("message", "instructions", 307, 307 + 6));
		EXPECT_TRUE(is_within("message", "branches", 0, 0));
	}
}

TEST_F(command, regions_of_a_32_bit_program_are_within_three_for_each_marker)
{
	REQUIRE_EXACT();
	REQUIRE(!shell("command -v marked32"), "needs marked32");
	ASSERT_EQ(0, shell(TRACED "marked32 nops"));
	ASSERT_TRUE(read_rings());
	EXPECT_TRUE(is_within("parse", "instructions", 97, 103));
	EXPECT_TRUE(is_within("message", "instructions", 307 - 18, 307 + 18));
	EXPECT_TRUE(is_within("parse", "branches", 0, 3));
}

TEST_F(command, regions_are_exact_with_any_number_of_events)
{
	char list[512] = "instructions";

	REQUIRE_EXACT();
	for (int nr = __builtin_popcount(device_core().general); nr--; strcat(list, ",branches")) {
		ASSERT_EQ(0, shell(TRACED "PMCPIN_EVENTS=%s marked turns 5", list));
		ASSERT_TRUE(read_rings());
		EXPECT_TRUE(is_within("work", "instructions", 50, 50)) TH_LOG("%s", list);
	}
}

TEST_F(command, regions_are_exact_across_sleeps_and_migrations_and_show_them)
{
	REQUIRE_EXACT();
	ASSERT_EQ(0, shell(TRACED "marked moves"));
	ASSERT_TRUE(read_rings());
	EXPECT_TRUE(is_within("moved", "instructions", 10, 200));
	EXPECT_EQ(figure("moved", "instructions", "min"), figure("moved", "instructions", "p50"));
	REQUIRE_WIDE();
	EXPECT_TRUE(is_within("moved", "switches", 1, 100));
	EXPECT_TRUE(is_within("moved", "kernel_entries", 2, 1000));
}

/* Many of the switches come in the middle of a read, which perf then has to repeat. */
TEST_F(command, regions_are_exact_when_threads_share_a_cpu)
{
	REQUIRE_EXACT();
	ASSERT_EQ(0, shell(TRACED "PMCPIN_BACKEND=perf PMCPIN_ENTRIES=200000 taskset 1 sh -c '%s'",
			   "marked turns 100000 & marked turns 100000; wait"));
	ASSERT_TRUE(read_rings());
	EXPECT_TRUE(is_within("work", "instructions", 50, 50));
	EXPECT_TRUE(is_within("work", "branches", 0, 0));
}

TEST_F(command, children_and_threads_count_in_sets_of_their_own)
{
	REQUIRE_EXACT();
	ASSERT_EQ(0, shell(TRACED "marked family"));
	ASSERT_TRUE(read_rings());
	EXPECT_EQ(6, figure("work", "instructions", "count"));
	EXPECT_TRUE(is_within("work", "instructions", 50, 50));
	EXPECT_TRUE(EVENTUALLY(device_nr_sets() == 0));
}

TEST_F(command, a_forked_child_keeps_the_files_that_it_opens)
{
	EXPECT_EQ(0, shell(TRACED "marked daemon"));
	EXPECT_EQ(0, shell(TRACED "PMCPIN_BACKEND=perf marked daemon"));
	ASSERT_TRUE(read_rings());
	EXPECT_TRUE(json_has(printed, "regions.*", "{'name':'work','count':4}"));
}

/* The loop may write thousands of entries between two signals, and the ring has to hold many. */
TEST_F(command, a_signal_handlers_regions_are_exact_or_left_out)
{
	REQUIRE_EXACT();
	ASSERT_EQ(0, shell(TRACED "PMCPIN_ENTRIES=65536 marked signals 100"));
	ASSERT_TRUE(read_rings());
	EXPECT_TRUE(is_within("work", "instructions", 50, 50));
	EXPECT_EQ(0, figure("interrupted", "instructions", "p50"));
}

TEST_F(command, markers_with_counters_make_no_system_call_and_no_page_fault)
{
	REQUIRE_WIDE();
	EXPECT_EQ(0, shell(TRACED "PMCPIN_TRACE=/dev/shm/$$ PMCPIN_ENTRIES=256 sh -c '%s'",
			   "marked quiet 1000 && mv $PMCPIN_TRACE rings"));
	ASSERT_TRUE(read_rings());
	EXPECT_LT(0, figure("parse", "instructions", "min"));
}

TEST_F(command, a_thread_with_its_own_set_keeps_it_and_gets_the_time)
{
	REQUIRE_RESERVATION();
	ASSERT_EQ(0, shell(TRACED "marked own"));
	ASSERT_TRUE(read_rings());
	EXPECT_EQ(1, figure("work", "tsc_ticks", "count"));
	EXPECT_GE(0, figure("work", "instructions", "count"));
}

/* Only the audit at the exit can notice it, and cannot tell when it was. */
TEST_F(command, a_tools_write_to_a_selector_takes_every_count)
{
	FILE *program;

	REQUIRE_DISRUPTIVE();
	ASSERT_TRUE(registers_preserve(0));
	program = popen(TRACED "PMCPIN_EVENTS=branches@pmc0 taskset 1 marked waits 5 >out", "w");
	ASSERT_TRUE(EVENTUALLY(!shell("grep -q waiting out 2>/dev/null")));
	ASSERT_TRUE(register_update(0, registers_of(PMCPIN_PMC(0))->control, 0xff, 0x3c));
	ASSERT_EQ(0, pclose(program));
	ASSERT_TRUE(read_rings());
	EXPECT_EQ(5, figure("work", "tsc_ticks", "count"));
	/* Without a global control, each switch writes the selector, which undoes the tool's. */
	if (!registers()->global && figure("work", "branches", "count") == 5) {
		EXPECT_TRUE(is_within("work", "branches", 0, 0));
		return;
	}
	EXPECT_GE(0, figure("work", "branches", "count"));
	EXPECT_TRUE(json_has(printed, "findings.*", "{'cause':'disturbed'}"));
}

TEST_F(command, a_set_uid_program_ignores_the_variables)
{
	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, shell("cp $(command -v marked) copy && chmod 777 . && chown 1234 copy"));
	ASSERT_EQ(0, shell("chmod u+s copy && " TRACED "./copy turns 1"));
	EXPECT_NE(0, access("rings", F_OK));
	ASSERT_EQ(0, shell("chmod u-s copy && " TRACED "./copy turns 1"));
	EXPECT_EQ(0, access("rings", F_OK));
}

TEST_HARNESS_MAIN
