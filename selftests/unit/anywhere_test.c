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
	EXPECT_EQ(2, shell(REPORT "--by instructions a.csv 2>&1"));
	EXPECT_TRUE(shows("'instructions' is empty, as the back end of a.csv is none; give --by"));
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

#define DESCRIBED(samples, rest)                                                     \
	"{\"version\":1,\"node\":{\"tsc_hz\":2000000000},\"samples\":" #samples rest \
	",\"events\":[{\"name\":\"instructions\",\"config\":\"0xc0\",\"user\":true}]}"

TEST_F(folder, the_cost_of_perf_is_no_slow_path)
{
	ASSERT_EQ(0, shell("echo tsc_ticks,instructions,kernel_entries | tee a.csv >b.csv; "
			   "yes 50,100,0 | head -996 >>a.csv; yes 900,400, | head -7 >>b.csv; "
			   "echo 70,200,0 >>a.csv; (cat a.csv; sed 1d b.csv) >c.csv"));
	save("a.csv.json", DESCRIBED(997, ""));
	save("b.csv.json", DESCRIBED(7, ",\"backend\":\"perf\""));
	save("c.csv.json", DESCRIBED(1004, ",\"backend\":\"mixed\""));
	ASSERT_EQ(0, shell(REPORT "-j a.csv b.csv 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "slow", "{'count':1,'above':100,'unjudged':7}"));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'%s','min':900}", "tsc_ticks (b.csv)"));
	EXPECT_TRUE(shows("'instructions' of the back end perf is apart, as 'instructions (b.c"));
	ASSERT_EQ(0, shell(REPORT "-j c.csv 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "slow", "{'count':1,'above':100,'unjudged':7}"));

	/* A file that names no back end is the module's. */
	save("b.csv.json", DESCRIBED(7, ",\"backend\":\"module\""));
	ASSERT_EQ(0, shell(REPORT "-j a.csv b.csv 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "slow", "{'count':8,'unjudged':0}"));
}

TEST_HARNESS_MAIN
