// SPDX-License-Identifier: GPL-2.0
/* The recorder, the bench and the report on this very machine, whichever back end it has. */
#include "../lib/anywhere.h"
#include "report.h"

#define BUILD "\"${PMCPIN%%/bin/pmcpin}\""

TEST_F(folder, the_static_program_gets_the_right_samples)
{
	char backend[16];

	unsetenv("PMCPIN_BACKEND");
	ASSERT_EQ(0, shell(BUILD "/unit/anywhere a.csv"));
	ASSERT_EQ(0, shell("cat a.csv.json"));
	snprintf(backend, sizeof(backend), "%s", json_string(printed, "backend"));
	TH_LOG("the back end here is %s", backend);
	check_anywhere(_metadata, "$PMCPIN", backend, strcmp(backend, "module") ? "module: *" : "");
}

TEST_F(folder, a_report_of_time_alone_claims_nothing_else)
{
	ASSERT_EQ(0, shell("PMCPIN_BACKEND=none " BUILD "/bin/pmcpin-orderbook a.csv 2>&1"));
	EXPECT_TRUE(shows("the back end is none (PMCPIN_BACKEND asks for none)"));
	for (int html = 0; html < 2; html++) {
		ASSERT_EQ(0, shell(REPORT "%s a.csv", html ? "--html" : ""));
		EXPECT_TRUE(shows("Back end: none (PMCPIN_BACKEND asks for none)"));
		EXPECT_TRUE(shows("Disturbed: unknown, as kernel_entries is empty"));
		EXPECT_EQ(0, times_printed("clean") + times_printed("disturbed") +
				     times_printed("Note:"));
	}
}

TEST_F(folder, files_of_different_back_ends_are_noted)
{
	save("old.csv", "tsc_ticks,instructions,kernel_entries\n5,7,0\n");
	save("old.csv.json",
	     "{\"version\":1,\"samples\":1,\"events\":[{\"name\":\"instructions\",\"config\":\"0xc0\",\"user\":true}]}");
	save("new.csv", "tsc_ticks,instructions,kernel_entries\n6,,\n");
	save("new.csv.json",
	     "{\"version\":1,\"samples\":1,\"backend\":\"none\",\"backend_reason\":\"<b>\\u001b\",\"events\":[{\"name\":\"instructions\",\"config\":null,\"user\":true}]}");
	ASSERT_EQ(0, shell(REPORT "old.csv new.csv"));
	EXPECT_TRUE(shows("Back end of old.csv: module\nBack end of new.csv: none (<b>\\x1b)\n"));
	EXPECT_TRUE(shows("Note: old.csv and new.csv are from the back ends module and none"));
	EXPECT_TRUE(shows("Disturbed: unknown for 1 sample, and none among the rest."));
	EXPECT_EQ(0, times_printed("apart") + times_printed("no description"));
	ASSERT_EQ(0, shell(REPORT "--html new.csv"));
	EXPECT_TRUE(shows("Back end: none (&#60;b&#62;"));
}

TEST_HARNESS_MAIN
