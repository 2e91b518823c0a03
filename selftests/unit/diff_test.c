// SPDX-License-Identifier: GPL-2.0
/*
 * pmcpin diff. Run it from the top of the tree. The sample is a file that users
 * have saved, so it must never be edited: a new format gets a new sample.
 */
#include "../lib/json.h"
#include "../lib/printed.h"
#include "kselftest_harness.h"

#define SAMPLE "selftests/unit/data/stat-v1.json"

/* The sample has 20,000,004 instructions. */
#define INSTRUCTIONS(value) "s/:20000004,/:" #value ",/"

struct example {
	const char *edit; /* a sed script, which makes the new file from the sample */
	const char *options;
	int status;
	const char *output;
	const char *path; /* if it is set, @output is a pattern for the JSON there */
};

static void check(struct __test_metadata *_metadata, const struct example *examples, size_t nr)
{
	for (const struct example *example = examples; example < examples + nr; example++) {
		setenv("EDIT", example->edit, 1);
		EXPECT_EQ(example->status,
			  shell("sed \"$EDIT\" " SAMPLE " | build/bin/pmcpin diff %s " SAMPLE
				" - 2>%s",
				example->options, example->path ? "/dev/null" : "&1"));
		EXPECT_TRUE(example->path ?
				    json_has(printed, example->path, "%s", example->output) :
				    shows("%s", example->output));
	}
}

TEST(a_version_1_file_opens)
{
	ASSERT_EQ(0, shell("build/bin/pmcpin diff " SAMPLE " " SAMPLE));
	EXPECT_TRUE(shows("\ninstructions 20,000,004 20,000,004 +0 +0.000%% 0 within\n"));
	EXPECT_EQ(4, times_printed("within\n"));
}

TEST(a_rise_beyond_the_tolerance_is_a_regression)
{
	static const struct example examples[] = {
		{ INSTRUCTIONS(20000005), "", 1, "+1 +0.000% 0 regressed" },
		{ INSTRUCTIONS(10000002), "", 0, "-10,000,002 -50.000% 0 improved" },
		{ INSTRUCTIONS(20000104), "-t 100", 0, "100 within" },
		{ INSTRUCTIONS(20000105), "-t 100", 1, "100 regressed" },
		{ INSTRUCTIONS(25000005), "-t 25%", 0, "5,000,001 within" },
		{ INSTRUCTIONS(25000006), "-t 25%", 1, "5,000,001 regressed" },
		{ INSTRUCTIONS(20000104), "-t .001% -t 5", 0, " 200 within" },
		{ INSTRUCTIONS(20000304), "-t .001% -t 300", 0, " 300 within" },
		{ INSTRUCTIONS(20000104), "-t INSTRUCTIONS=5 -t 1%", 1, " 5 regressed" },
		{ INSTRUCTIONS(20000104), "-t cycles=1%", 1, " 0 regressed" },
		{ INSTRUCTIONS(20000104), "-e cycles", 0, "verdict\ncycles" },
		{ INSTRUCTIONS(18446744073709551614), "-t 99%", 1, "18,446,744,073,709,551,614" },
		{ "s/\"value\":0,/\"value\":1,/", "-t 99%", 1, "branch-misses 0 1 +1 0 regressed" },
		{ INSTRUCTIONS(30000006), "--json", 1, "{'version':1,'verdict':'regressed'}", "" },
		{ INSTRUCTIONS(30000006), "-j", 1, "{'new':30000006,'percent':50.000000}",
		  "counters.0" },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

TEST(unlike_results_are_not_comparable)
{
	static const struct example examples[] = {
		{ "s/\"complete\":true/\"complete\":false/", "", 2,
		  "standard input is incomplete" },
		{ "s/\"problems\":\\[/&{\"text\":\"why\"}/", "", 2, "is incomplete: why" },
		{ "s/\"signal\":null/\"signal\":9/", "", 2, "killed by signal 9" },
		{ "s/\"exit_status\":0/\"exit_status\":1/", "", 2, "exit status is 0 in" },
		{ "s/\"model\":/&1/", "", 2, "the CPU model is" },
		{ "s/\"intel\"/\"amd\"/", "", 2, "the CPU vendor is intel" },
		{ "s/\"version\":1,/&\"cpus\":\"0-3\",/", "", 2, "but 0-3 in standard input" },
		{ "s/\"0xc0\"/\"0x1c0\"/", "", 2, "(config 0x1c0," },
		{ "s/\"kernel\":false/\"kernel\":true/", "", 2, "kernel true) in standard input" },
		{ "s/\"cycles\"/\"other\"/", "", 2, "standard input has no count of 'cycles'" },
		{ "s/\"cycles\"/\"other\"/", "", 2, "v1.json has no count of 'other'" },
		{ "s/\"cycles\"/\"instructions\"/", "", 2, "json has no count of 'instructions'" },
		{ INSTRUCTIONS(null), "", 2, "no count of 'instructions'" },
		{ "s/\"version\":1/\"version\":2/", "", 2, "unknown format version 2" },
		{ "s/\"model\":/&1/", "-j", 2, "{'verdict':'not-comparable','counters':[]}", "" },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

#define FAILED "sed 's/\"exit_status\":0/\"exit_status\":1/;%s' " SAMPLE

/* The second one fails sooner. */
static int diff_of_failures(const char *options)
{
	return shell(FAILED " | { " FAILED " | build/bin/pmcpin diff /dev/fd/3 - 2>&1 %s; } 3<&0",
		     "", INSTRUCTIONS(1000), options);
}

TEST(two_runs_that_failed_do_not_pass)
{
	EXPECT_EQ(2, diff_of_failures(""));
	EXPECT_TRUE(shows("not comparable: the command exited with status 1 in both"));
	EXPECT_EQ(0, times_printed("improved"));
	EXPECT_EQ(2, diff_of_failures("--json --status 3 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "",
			     "{'verdict':'not-comparable','problems':[{'code':'status'}]}"));

	EXPECT_EQ(0, diff_of_failures("--status 1"));
	EXPECT_TRUE(shows("improved") && shows("note: the command exited with status 1 in both"));
}

TEST(harmless_differences_are_accepted)
{
	static const struct example examples[] = {
		{ "1s/^/\\xef\\xbb\\xbf/; s/$/\\r/", "", 0, "within" },
		{ "s/\"version\":1,/&\"later\":{},\"cpus\":null,/", "", 0, "within" },
		{ "s/\"0xc0\"/\"0x00C0\"/; s/\"cycles\"/\"CYCLES\"/", "", 0, "within" },
		{ INSTRUCTIONS(2.0000004e7), "", 0, "20,000,004 20,000,004" },
		{ "s/\"cycles\"/\"other\"/", "-e instructions", 0, "within" },
		{ "s/\"kernel\":\"/&\\\\u001b/", "", 0, "but \\x1b6.12" },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

#define BACKEND(value) "s/\"version\":1,/&\"backend\":" value ",/"

TEST(another_back_end_is_noted_and_an_older_file_is_the_modules)
{
	static const struct example examples[] = {
		{ BACKEND("\"perf\""), "", 0,
		  "note: the back end is module in " SAMPLE ", but perf" },
		{ BACKEND("\"perf\""), "-j", 0, "[{'code':'differs'}]", "notes" },
		{ BACKEND("\"module\""), "-j", 0, "[]", "notes" },
		{ BACKEND("1"), "", 2, "\"backend\" is not a string" },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
}

TEST(a_damaged_file_is_named)
{
	static const struct example examples[] = {
		{ "d", "", 2, "standard input is empty" },
		{ "20q", "", 2, "standard input is cut short" },
		{ "3s/:/;/", "", 2, "standard input:3: this is not valid JSON" },
		{ "$s/$/{}/", "", 2, "not valid JSON" },
		{ "$s/$/\\x00x/", "", 2, "not valid JSON" },
		{ "1s/^/\\xff\\xfe/", "", 2, "UTF-16" },
		{ "1s/^/[/; $s/$/]/", "", 2, "does not hold a JSON object" },
		{ "/\"version\"/d", "", 2, "standard input: \"version\" is missing" },
		{ "s/\"counters\":\\[/&7,/", "", 2, "\"name\" of counter 1 is missing" },
		{ "s/\"counters\":/&[],\"x\":/", "", 2, "\"counters\" is empty" },
		{ "/\"value\":20000004/d", "", 2, "\"value\" of counter 1 is missing" },
		{ INSTRUCTIONS(-1), "", 2, "\"value\" of counter 1 is not a whole number" },
		{ INSTRUCTIONS(1.5), "", 2, "not a whole number" },
		{ INSTRUCTIONS("1"), "", 2, "not a whole number" },
		{ INSTRUCTIONS(99999999999999999999), "", 2, "not a whole number" },
		{ "s/\"0xc0\"/\"0x\"/", "", 2, "\"config\" of counter 1" },
		{ "s/\"complete\":true/\"complete\":\"no\"/", "", 2, "not true or false" },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
	EXPECT_EQ(2, shell("build/bin/pmcpin diff " SAMPLE " no-such.json 2>&1"));
	EXPECT_TRUE(shows("cannot read no-such.json"));
	EXPECT_EQ(2, shell("build/bin/pmcpin diff /dev/zero " SAMPLE " 2>&1"));
	EXPECT_TRUE(shows("/dev/zero has 64 MiB or more"));
}

TEST(a_mistake_never_opens_the_gate)
{
	static const struct example examples[] = {
		{ "", "-e cycels", 2, "neither result has the event 'cycels'" },
		{ "", "-t cycels=1", 2, "neither result has the event 'cycels'" },
		{ "", "-t 0.5", 2, "a tolerance looks like" },
		{ "", "-t 1,5%", 2, "a tolerance looks like" },
		{ "", "-t -1", 2, "a tolerance looks like" },
		{ "", "-t %", 2, "a tolerance looks like" },
		{ "", "-t =1", 2, "a tolerance looks like" },
		{ "", "-t 18446744073709551616", 2, "a tolerance looks like" },
		{ "", "third.json", 2, "two files, not 3" },
		{ "", ">/dev/full", 2, "" },
	};

	check(_metadata, examples, ARRAY_SIZE(examples));
	EXPECT_EQ(2, shell("build/bin/pmcpin diff " SAMPLE " 2>&1"));
	EXPECT_TRUE(shows("two files, or one result of stat --vs"));
}

#define RESULT(median, runs)                                                                    \
	"{\"version\":1,\"counters\":[{\"name\":\"n\",\"value\":" #median ",\"samples\":[" runs \
	"]}]}"
#define STEADY RESULT(100, "98,99,100,101,102")

TEST(the_repeats_add_notes_and_change_no_verdict)
{
	static const struct {
		const char *old, *new, *options;
		int status;
		const char *notes;
	} cases[] = {
		{ STEADY, RESULT(110, "108,109,110,111,112"), "", 1, "[]" },
		{ STEADY, RESULT(110, "108,109,110,111,112"), "-t 9", 1, "[{'code':'overlap'}]" },
		{ STEADY, RESULT(110, "108,109,110,111,112"), "-t 11", 0, "[{'code':'overlap'}]" },
		{ STEADY, RESULT(110, "108,109,110,111,112"), "-t 13", 0, "[]" },
		{ STEADY, RESULT(99, "97,98,99,100,101"), "", 0, "[{'code':'overlap'}]" },
		{ STEADY, RESULT(90, "88,89,90,91,92"), "", 0, "[]" },
		{ STEADY, RESULT(200, "200"), "", 1, "[{'code':'too-few'}]" },
		{ STEADY, RESULT(100, "80,90,100,110,120"), "-t 50", 0, "[{'code':'spread'}]" },
		{ STEADY, RESULT(100, "98,99,100,101,140"), "-t 50", 0, "[]" },
		{ RESULT(5, "5,5,5"), RESULT(6, "6,6,6"), "", 1, "[]" },
		{ RESULT(5, "4,5,5"), RESULT(6, "6,6,6"), "", 1, "[{'code':'too-few'}]" },
		{ RESULT(5, "5"), RESULT(5, "null"), "", 0, "[]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].status,
			  shell("echo '%s' | { echo '%s' | %s -j %s /dev/fd/3 -; } 3<&0",
				cases[i].old, cases[i].new, "build/bin/pmcpin diff",
				cases[i].options));
		EXPECT_TRUE(json_has(printed, "notes", "%s", cases[i].notes));
	}
}

#define TIMED(ns)                                                    \
	"\"version\":1,\"counters\":[{\"name\":\"n\",\"value\":1}]," \
	"\"nanoseconds\":{\"elapsed\":{\"value\":" #ns "}}"

TEST(the_time_of_two_commands_is_gated_if_it_is_named)
{
	static const char both[] =
		"echo '{" TIMED(100) ",\"vs\":{" TIMED(200) "}}' | build/bin/pmcpin diff %s -";

	EXPECT_EQ(0, shell(both, "-t 1%"));
	EXPECT_TRUE(shows("not gated; to gate it, add -t duration_time="));
	EXPECT_EQ(1, shell(both, "-t duration_time=5%"));
	EXPECT_TRUE(shows("duration_time (ns) 100 200 +100 +100.000%% 5 regressed"));
	EXPECT_EQ(1, shell(both, "-e duration_time"));
	EXPECT_EQ(1, shell(both, "-e n -t duration_time=5%"));
	EXPECT_EQ(0, shell(both, "-t duration_time=100%"));
}

TEST_HARNESS_MAIN
