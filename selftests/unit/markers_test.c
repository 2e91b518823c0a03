// SPDX-License-Identifier: GPL-2.0
/* The library's side of regions, where that needs no counter. Run it from the top of the tree. */
#include <stdlib.h>

#include "../lib/json.h"
#include "../lib/printed.h"
#include "kselftest_harness.h"

#define MARKED	 "build/unit/marked "
#define INCLUDES " -Iuapi -Iuserlib/include "
#define SECONDS	 120

FIXTURE(markers) {
	char path[32];
};

FIXTURE_SETUP(markers)
{
	char rings[48];

	ASSERT_NE(NULL, mkdtemp(strcpy(self->path, "/dev/shm/pmcpin-XXXXXX")));
	snprintf(rings, sizeof(rings), "%s/rings", self->path);
	setenv("T", self->path, 1);
	setenv("PMCPIN_TRACE", rings, 1);
	setenv("PMCPIN_ENTRIES", "1000", 1);
}

FIXTURE_TEARDOWN(markers)
{
	EXPECT_EQ(0, shell("rm -r %s", self->path));
}

static bool has_passes(const char *name, long count)
{
	return !shell("exec build/bin/pmcpin report --json $T/rings 2>/dev/null") &&
	       json_has(printed, "regions.*", "{'name':'%s','count':%ld}", name, count);
}

static long nr_rings(void)
{
	return shell("ls $T/rings | grep -c 'ring$'") > 1 ? -1 : atol(printed);
}

TEST_F(markers, are_off_without_the_variable)
{
	EXPECT_EQ(0, shell("cd $T; PMCPIN_TRACE= $OLDPWD/" MARKED "family 2>&1 && ls"));
	EXPECT_STREQ("", printed);
}

TEST_F(markers, follow_forks_execs_and_threads)
{
	ASSERT_EQ(0, shell(MARKED "family"));
	EXPECT_TRUE(has_passes("work", 6) && has_passes("forking", 1));
	EXPECT_EQ(0, json_count(printed, "findings.*", "{'cause':'unpaired'}"));
}

TEST_F(markers, keep_the_registers_and_errno_across_the_set_up)
{
	EXPECT_EQ(0, shell(MARKED "registers"));
	EXPECT_TRUE(has_passes("work", 1));
}

TEST_F(markers, make_no_system_call_and_no_page_fault_once_prepared)
{
	EXPECT_EQ(0, shell(MARKED "quiet 5000"));
	EXPECT_TRUE(has_passes("parse", 1));
}

TEST_F(markers, that_cannot_be_recorded_are_said_once_and_harm_nothing)
{
	EXPECT_EQ(0, shell("PMCPIN_TRACE=$T/no/such " MARKED "threads 3 2>&1"));
	EXPECT_TRUE(shows("No such file or directory; name a writable folder"));
	EXPECT_EQ(1, times_printed("\n"));
	EXPECT_EQ(0, shell("PMCPIN_ENTRIES=1k " MARKED "turns 3 2>&1"));
	EXPECT_TRUE(shows("PMCPIN_ENTRIES is no number"));
	EXPECT_EQ(0, shell("ulimit -f 8; " MARKED "turns 3 2>&1"));
	EXPECT_TRUE(shows("No space left"));
	EXPECT_EQ(0, nr_rings());
	EXPECT_EQ(2, shell("build/bin/pmcpin report $T/rings 2>&1"));
	EXPECT_TRUE(shows("1 thread is missing, as there was no room for a ring; lower"));
}

TEST_F(markers, keep_the_time_when_the_events_are_malformed)
{
	ASSERT_EQ(0, shell("PMCPIN_EVENTS=cycles,, " MARKED "turns 3"));
	EXPECT_TRUE(has_passes("work", 3) && shows("stray comma"));
}

TEST_F(markers, beyond_the_limit_on_names_are_reported)
{
	ASSERT_EQ(0, shell("PMCPIN_ENTRIES=10000 " MARKED "names 1030"));
	EXPECT_TRUE(has_passes("7", 1));
	EXPECT_EQ(1023, json_count(printed, "regions.*", "*"));
	EXPECT_TRUE(shows("7 passes are left out"));
}

TEST_F(markers, of_a_late_destructor_leave_no_ring_mapped)
{
	EXPECT_EQ(0, shell(MARKED "destructors 5"));
	EXPECT_EQ(5, nr_rings());
	EXPECT_TRUE(has_passes("work", 10));
}

TEST_F_TIMEOUT(markers, of_finished_threads_take_bounded_room_and_spare_a_crash, SECONDS)
{
	ASSERT_EQ(0, shell(MARKED "quiet 1 && cp $T/rings/*.ring $T/rings/1-1-1.ring.kept"));
	ASSERT_EQ(0, shell("umask 0; PMCPIN_ENTRIES=65536 " MARKED "threads 300"));
	EXPECT_EQ(257, nr_rings());
	EXPECT_TRUE(has_passes("parse", 1));
	EXPECT_TRUE(json_has(printed, "findings.*", "{'cause':'deleted','samples':%d}", 301 - 257));
	EXPECT_EQ(0, shell("test -e $T/rings/1-1-1.ring.kept"));
	ASSERT_EQ(0, shell("du -sm $T/rings"));
	EXPECT_GT(20, atol(printed));
	ASSERT_EQ(0, shell("find $T/rings -perm /022"));
	EXPECT_STREQ("", printed);
}

TEST_F_TIMEOUT(markers, that_are_disabled_need_no_library_and_evaluate_their_tags, SECONDS)
{
	static const char *const ways[] = { "-DPMCPIN_DISABLE", "-xnone build/lib/libpmcpin.a" };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		ASSERT_EQ(0, shell("g++ -Wall -Wextra -Wold-style-cast -Werror" INCLUDES
				   "selftests/unit/data/scopes.cc %s -o build/unit/scopes",
				   ways[i]));
		EXPECT_EQ(0, shell("PMCPIN_TRACE= build/unit/scopes && build/unit/scopes"));
		EXPECT_EQ(i, shell("test -e $T/rings") == 0);
	}
	EXPECT_TRUE(has_passes("thrown", 3) && has_passes("outer", 1));
}

TEST_F_TIMEOUT(markers, ask_for_a_string_literal, SECONDS)
{
	static const char job[] =
		"echo 'void f(char *name) { PMCPIN_BEGIN(%s); }' | gcc -x%s" INCLUDES
		"-include pmcpin/regions.h -fsyntax-only - 2>&1";

	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(1, shell(job, i % 2 ? "name" : "__func__", i / 2 ? "c++" : "c"));
		EXPECT_TRUE(shows(i == 2 ? "a string literal" : "must be a string literal"));
	}
}

TEST_F_TIMEOUT(markers, in_a_plugin_with_its_own_library_keep_their_names, SECONDS)
{
	const char *source = "gcc" INCLUDES "selftests/unit/data/two_copies.c";

	ASSERT_EQ(0, shell("%s -DPLUGIN -shared -fPIC build/lib/libpmcpin.a -o %s", source,
			   "build/unit/copy.so"));
	ASSERT_EQ(0, shell("%s -Lbuild/lib -lpmcpin -ldl -o build/unit/two_copies", source));
	ASSERT_EQ(0, shell("LD_LIBRARY_PATH=build/lib build/unit/two_copies build/unit/copy.so"));
	EXPECT_TRUE(has_passes("program", 3) && has_passes("plugin", 1));
}

TEST_HARNESS_MAIN
