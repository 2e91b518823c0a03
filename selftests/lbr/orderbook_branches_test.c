// SPDX-License-Identifier: GPL-2.0
/* The command on a CPU with a branch stack: info, the order book's slow path, and perf's form. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/json.h"
#include "lib/printed.h"

/* The Makefile finds these in the example. */
#ifndef CALL_LINE
#define CALL_LINE     0
#define RECENTRE_LINE 0
#endif

#define TARGET "recentre (orderbook.c:"

FIXTURE(command) {
	struct pmcpin_lbr_info lbr;
	char folder[32];
};

FIXTURE_SETUP(command)
{
	struct pmcpin_info info;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, device_info(&info));
	REQUIRE(in_test_machine() || (!info.lbr.reason && !shell("command -v pmcpin-orderbook")),
		"needs a branch stack, lbr=1, and pmcpin-orderbook on the PATH");
	self->lbr = info.lbr;
	ASSERT_NE(NULL, mkdtemp(strcpy(self->folder, "/tmp/pmcpin-XXXXXX")));
	ASSERT_EQ(0, chdir(self->folder));
}

FIXTURE_TEARDOWN(command)
{
	if (*self->folder)
		EXPECT_EQ(0, shell("exec rm -r %s", self->folder));
}

TEST_F(command, info_describes_the_stack)
{
	static const char *const cases[][2] = {
		{ "haswell", "Branches: legacy LBR, 16 deep, format 4\n" },
		{ "haswell",
		  "Details: predictions\nMSRs: TOS 0x1c9, FROM 0x680, TO 0x6c0, stride 1\n" },
		{ "skylake",
		  "Filters: any, cond, call, return, indirect, stack, u, k, no-history\n" },
		{ "skylake", "MSRs: TOS 0x1c9, FROM 0x680, TO 0x6c0, INFO 0xdc0, stride 1\n" },
		{ "sapphirerapids", "Branches: architectural LBR, 32 deep\n" },
		{ "zen4", "amd-v2 LBR, 16 deep\nFilters: " },
		{ "zen4", "Filters: any, cond, call, return, indirect, u, k, no-history\n" },
	};

	ASSERT_EQ(0, shell("exec pmcpin info"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (machine_is(cases[i][0]))
			EXPECT_TRUE(shows("%s", cases[i][1]));
	}
	ASSERT_EQ(0, shell("exec pmcpin info --json"));
	EXPECT_TRUE(json_has(printed, "pmu.branches",
			     "{'unavailable':null,'depth':%u,'from_msr':'%#x'}", self->lbr.depth,
			     self->lbr.from_msr));
}

TEST_F_TIMEOUT(command, the_report_names_the_branch_into_the_slow_path, 120)
{
	int line;

	ASSERT_EQ(0, shell("exec pmcpin-orderbook book.csv"));
	ASSERT_EQ(0, shell("exec pmcpin report book.csv"));
	EXPECT_TRUE(shows("Branches: 9 snapshots, 9 of slow samples. 9 of those took the branch"));
	ASSERT_TRUE(shows("of 9 slow\nadd (orderbook.c:%d) " TARGET, CALL_LINE));
	/* Its brace, or one of the two statements that the compiler may begin with. */
	line = atoi(strstr(strstr(printed, "of 9 slow\n"), TARGET) + strlen(TARGET));
	EXPECT_LT(RECENTRE_LINE, line);
	EXPECT_GE(RECENTRE_LINE + 4, line);
	EXPECT_EQ(9, times_printed("Last branches of line"));
}

/* Each entry becomes an x, which leaves the spaces. */
#define SHAPE \
	" | head -n 1 | sed -E 's,0x[0-9a-f]+/0x[0-9a-f]+/[MP-]/-/-/[0-9]+/[A-Z_]*,x,g; s/ /_/g'"

TEST_F_TIMEOUT(command, branches_are_written_as_perf_writes_them, 60)
{
	static const struct pmcpin_branch two[] = { { 1, 2, 3, PMCPIN_BRANCH_PREDICTED },
						    { 4, 5 } };
	char ours[PMCPIN_BRSTACK_SIZE];

	REQUIRE_EMULATED();
	ASSERT_LT(0, pmcpin_branches_format(ours, sizeof(ours), two, 2));
	ASSERT_EQ(0, shell("echo '%s'" SHAPE, ours));
	EXPECT_STREQ("_x__x_\n", printed);
	ASSERT_EQ(0,
		  shell("perf record -qBNo p -e instructions:u -c 100003 -j any,u known-loop && %s",
			"perf script -i p -F brstack" SHAPE));
	EXPECT_TRUE(!strncmp("_x__x_", printed, 6) && shows("_x_\n"))
	TH_LOG("%s", printed);
}

TEST_HARNESS_MAIN
