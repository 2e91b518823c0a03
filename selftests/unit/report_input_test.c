// SPDX-License-Identifier: GPL-2.0
/* pmcpin report reads a file exactly, or says which line it cannot. */
#include "report.h"

#define TICKS "{'name':'tsc_ticks','count':3,'min':5,'p50':70,'p90':900}"

TEST_F(folder, a_spreadsheet_may_have_saved_it)
{
	static const char *const files[] = {
		"tag,tsc_ticks\n1,5\n2,900\n3,70\n",
		"tag;tsc_ticks\r\n1;5\r\n2;900\r\n3;70\r\n",
		"tag\ttsc_ticks\r1\t5\r2\t900\r3\t70\r",
		"\xef\xbb\xbftsc_ticks,tag\n5,1\n900,2\n70,3\n",
		"\"tag\",\"tsc_ticks\"\n\"1\",\"5\"\n\"2\",\"900\"\n\"3\",\"70\"\n",
		"\n;\ntag;tsc_ticks\n\n1;5\n;\n\"\";\"\"\n2;900\n3;70\n\n\n",
		"sep=;\ntag;tsc_ticks\n1;5\n2;900\n3;70\n",
		"tag , tsc_ticks\n 1 , 5\x20\n2, \"900\"\x20\n3,070\n",
		"tag,tsc_ticks,,\n1,5,,\n2,900,,\n3,70,,\n",
		"cpu/event=1,umask=2/;tsc_ticks\n1;5\n2;900\n3;70\n",
		"\"a;b\",tsc_ticks\n1,5\n2,900\n3,70\n",
		"tag,tsc_ticks\n1,5.0\n2,900.00\n3,70.0\n4,\n",
		"tsc_ticks\n5\n900\n70\n",
		"Monday\ntag,tsc_ticks\n1,5\n2,900\n3,70\n",
		"Monday,noon\ntag,tsc_ticks\n1,5\n2,900\n3,70\n",
		"Run 3, \"fast\" path;;\r\nRuns;3;\r\n;;\r\ntag;tsc_ticks;x\r\n1;5;\r\n2;900;\r\n3;70;\r\n",
		"# a, \"b\n\n#\ntag,tsc_ticks\n# 9,9\n1,5\n #2,8\n2,900\n3,70\n# the end",
		"# tsc_ticks,tag\n5.000000000000000000e+00,1\n9.000000000000000000e+02,2\n70,3\n",
		"#,tsc_ticks\n1,5\n2,900\n3,70\n",
		"label,tsc_ticks\n#1,5\n# warm, at last\n\"# 2\",900\n#,70\n",
		"label,tsc_ticks\na;b,5\n3;c,900\nd,70\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct report_case example = { files[i], "-j", 0, TICKS, "columns.*" };

		EXPECT_TRUE(report_is_as_in(&example));
		EXPECT_TRUE(json_has(printed, "notes", "[]"));
	}
	EXPECT_EQ(0, shell("cat a.csv | " REPORT "-j -"));
	EXPECT_TRUE(json_has(printed, "columns.*", TICKS));
}

TEST_F(folder, damage_is_named_by_its_line)
{
	static const struct report_case cases[] = {
		{ "a,b\n1,2\n\n3", "", 2,
		  "a.csv: line 4: there is 1 cell, but the header in line 1" },
		{ "a,b\r\n1,2\r\n3,4,5\r\n", "", 2, "line 3: there are 3 cells" },
		{ "a,b\n1,2\n3,4x\n", "", 2, "line 3: '4x' under 'b' is not a number" },
		{ "a,b\n1,x\n3,4\n5,6\n", "", 2, "line 2: 'x' under 'b' is not a number" },
		{ "label,b\n\"x\ny\",1\nz,?\n", "", 2, "line 4: '?' under 'b'" },
		{ "b,label\n1,x\n2,\"cut", "", 2, "line 3: a quote is not closed" },
		{ "b,label\n1,\"x\n2,\"y\"\n", "", 2, "line 2: a quote is out of place" },
		{ "a\n1\n-2\n", "", 2, "line 3: '-2' under 'a' is negative" },
		{ "a\n18446744073709551616\n", "", 2,
		  "line 2: '18446744073709551616' under 'a' does" },
		{ "a\n1\n\033[2J\n", "", 2, "line 3: '\\x1b[2J' under" },
		{ "a\n12\n3", "", 0, "Note: a.csv: line 3 has no line end" },
		{ "a\n12\n3", "-j", 0, "pmcpin: note: a.csv: line 3 has no line end" },
		{ "tag,tsc_ticks\n1,2\ntag,tsc_ticks\n", "", 2, "line 3: this is a header row" },
		{ "Monday,noon\nseq,ns\n1,2\n", "", 2, "line 2: this is a header row" },
		{ "x,2\ny,4\n", "", 2, "line 1: 2 is no name for a column" },
		{ "a,a\n1,2\n", "", 2, "line 1: two columns are called 'a'" },
		{ "a|b\n1|2\n", "", 2, "has no column of numbers" },
		{ "\n\n", "", 2, "a.csv is empty" },
		{ "a,b\n", "", 2, "has a header but no samples" },
		{ "\xff\xfe", "", 2, "is in UTF-16" },
		{ "{\n\"version\": 1\n}\n", "", 2, "a.csv is JSON" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
	EXPECT_EQ(2, shell("printf 'a\\n1\\n2\\0003\\n' | " REPORT "- 2>&1"));
	EXPECT_TRUE(shows("standard input: line 3: there is a zero byte"));
	EXPECT_EQ(2, shell("printf 'label\\nx\\n%%0999999d\\n' 1 | " REPORT "- 2>&1"));
	EXPECT_TRUE(shows("line 3: the line has over 64 KiB"));
	EXPECT_EQ(2, shell("{ echo a; seq 200000; echo x; } | sed 's/$/\\r/' | " REPORT "- 2>&1"));
	EXPECT_TRUE(shows("line 200002: 'x'"));
}

TEST_F(folder, rounded_and_grouped_numbers_are_not_misread)
{
	static const struct report_case cases[] = {
		{ "a\n1.23457E+15\n", "", 2, "line 2: '1.23457E+15' under 'a' has an exponent" },
		{ "tag;b\n1,23457E+15;1\n", "", 2, "under 'tag' has an exponent" },
		{ "a\n\"1,234\"\n", "", 2, "line 2: '1,234' under 'a' is grouped" },
		{ "a\n1,234\n", "", 2, "line 2: there are 2 cells" },
		{ "a\n1.000\n", "", 2, "'1.000' under 'a' is grouped" },
		{ "a\n1 234\n", "", 2, "'1 234' under 'a' is grouped" },
		{ "a\n1\u202f234\n", "", 2, "under 'a' is grouped" },
		{ "a\n9007199254740992.0\n", "", 2, "or a point, so digits may be lost" },
		{ "tsc_start,b\n7,1\n1.2E+15,2\n", "", 0, "line 3 has a rounded 'tsc_start'" },
		{ "tsc_start,b\n7,1\n1.2E+15,2\n", "-j", 0,
		  "{'name':'tsc_start','count':0,'min':null}", "columns.*" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
	EXPECT_EQ(0, shell("{ echo a; seq -f 12345678901234%%g0 10 30; } | " REPORT "-"));
	EXPECT_TRUE(shows("under 'a' end in 0"));
	EXPECT_EQ(0, shell("{ echo a; seq -f 12345678901234%%g 10 30; } | " REPORT "-"));
	EXPECT_EQ(0, times_printed("Note"));
}

TEST_F(folder, an_empty_cell_is_not_zero)
{
	static const struct report_case cases[] = {
		{ "a,b\n1,\n2,8\n3,\n", "-j", 0, "{'name':'b','count':1,'min':8,'p50':8}",
		  "columns.*" },
		{ "a,b\n1,\n2,8\n3,\n", "-j", 0, "{'max':8,'missing':2}", "columns.*" },
		{ "a,b\n1,\n", "-j", 0, "{'a':1,'b':null}", "worst.*.values" },
		{ "a,b\n1,\n", "", 0, "\nb 0 - - - - - - -\n" },
		{ "a,kernel_entries\n1,\n2,0\n3,1\n", "-j", 0, "{'clean':1,'disturbed':1}", "" },
		{ "a,instructions\n1,\n2,5\n", "-j", 0, "1", "slow.unjudged" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
}

TEST_F(folder, any_columns_will_do)
{
	static const char *const kept[] = {
		"1", "2", "3", "4", "5", "6", "7", "2,3", "3,7", "4,6"
	};
	static const struct report_case cases[] = {
		{ "apples,note\n3,ripe\n4,7\n5,sour\n", "-j", 0, "{'apples':5,'note':'sour'}",
		  "worst.*.values" },
		{ "apples,note\n3,ripe\n", "", 0, "line 2 has text under 'note'" },
		{ "label\nx\ny\nx\n", "", 0, "label count\nx 2\ny 1\n" },
		{ "\xb5s\n1\n", "-j", 0, "{'\\\\xb5s':1}", "worst.*.values" },
		{ "Tsc Ticks,Kernel Entries\n5,0\n6,1\n", "-j", 0, "{'clean':1,'disturbed':1}",
		  "" },
		{ ",a\n0,5\n", "", 0, "column 1 has no name" },
		{ "a,switches\n1,0\n", "", 0, "without the column 'kernel_entries'" },
		{ "a\n1\n", "-j", 0, "{'clean':null,'disturbed':null}", "" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
	save("all.csv", "thread,tag,label,tsc_start,tsc_ticks,\"instructions\",kernel_entries\n"
			"7,1,\"x\",100,5,20,0\n7,2,,200,9,,1\n7,1,\"x\",300,6,21,0\n");
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		ASSERT_EQ(0, shell("cut -d, -f%s all.csv >a.csv", kept[i]));
		EXPECT_EQ(0,
			  shell("exec 2>&1; for o in -n1 -j --html; do %s $o a.csv || exit; done",
				REPORT));
		EXPECT_EQ(0, times_printed("nan") + times_printed("inf"));
	}
}

TEST_F(folder, files_are_joined_by_the_names_of_their_columns)
{
	save("a.csv", "tsc_ticks,x\n5,1\n70,2\n");
	save("b.csv", "y;tsc_ticks\n\n3;900\n");
	ASSERT_EQ(0, shell(REPORT "-j a.csv b.csv 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "columns.*", TICKS));
	EXPECT_TRUE(json_has(printed, "worst.0", "{'file':'b.csv','line':3}"));
	EXPECT_TRUE(json_has(printed, "worst.*.values", "{'tsc_ticks':900,'x':null,'y':3}"));
	EXPECT_TRUE(json_has(printed, "worst.*.values", "{'tsc_ticks':70,'x':2,'y':null}"));
	ASSERT_EQ(0, shell(REPORT "a.csv b.csv"));
	EXPECT_TRUE(shows("b.csv has no column 'x'"));
	EXPECT_TRUE(shows("\na.csv 2 5 5 70 70 70 70 70\nb.csv 1 900 "));
}

#define DESCRIPTION(hz, rest) \
	"{\"version\":1,\"node\":{\"host\":\"h\",\"tsc_hz\":" #hz "}," rest "}"

TEST_F(folder, the_description_gives_times_and_shows_what_is_missing)
{
	save("a.csv", "tsc_ticks\n10\n3000\n");
	save("a.csv.json", DESCRIPTION(2000000000, "\"samples\":2"));
	ASSERT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("\nin ns 2 5 5 1,500 "));
	EXPECT_EQ(0, times_printed("Note"));

	save("b.csv", "tsc_ticks\n10\n");
	save("b.csv.json",
	     DESCRIPTION(3000000000, "\"samples\":4,\"keep\":\"worst\",\"dropped\":9"));
	ASSERT_EQ(0, shell(REPORT "a.csv b.csv"));
	EXPECT_TRUE(shows("b.csv has 1 sample, but was saved with 4, so it was edited or cut"));
	EXPECT_TRUE(shows("(keeping 'worst') dropped 9 samples"));
	EXPECT_TRUE(shows("the TSCs of a.csv and b.csv differ in rate"));
	EXPECT_EQ(0, times_printed("in ns"));

	save("a.csv.json", "{\"version\":1,\"sam");
	ASSERT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("a.csv.json is no description"));
}

TEST_F(folder, labels_stay_text)
{
	save("a.csv", "label,\"<i>\033\"\n\"'=1+1\",3\n\"\033[2J\xc2\x9b\xff\",2\n"
		      "\"</td><script>&\"\"\",1\n'tis,0\n");
	ASSERT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("\n2 =1+1 3 unknown\n3 \\x1b[2J\\xc2\\x9b\\xff 2 "));
	EXPECT_TRUE(shows("\n5 'tis 0 "));
	EXPECT_EQ(0, times_printed("\033"));
	ASSERT_EQ(0, shell(REPORT "-j a.csv"));
	EXPECT_TRUE(json_has(printed, "worst.*.values.label", "'\\u001b[2J\xc2\x9b\\\\xff'"));
	ASSERT_EQ(0, shell(REPORT "--html a.csv"));
	EXPECT_TRUE(shows(">&#60;/td&#62;&#60;script&#62;&#38;&#34;</td>"));
	EXPECT_EQ(0, times_printed("<script") + times_printed("<i>") + times_printed("\033"));
}

TEST_F(folder, a_mistake_is_explained_and_loses_nothing)
{
	static const struct report_case cases[] = {
		{ "a,b\n1,2\n", "--by c", 2, "there is no column 'c'; give --by one of: a, b" },
		{ "a,label\n1,x\n", "--slow-by label", 2, "no column 'label' with numbers" },
		{ "a\n1\n", "--json --html", 2, "give only one of" },
		{ "a\n1\n", "--svg pie", 2, "--svg takes timeline" },
		{ "label\nx\n", "--svg timeline", 2, "no numbers to draw" },
		{ "a\n1\n", "./a.csv", 2, "a.csv is given twice" },
		{ "a\n1\n", "--html page.html", 2, "use -o for a file to write" },
		{ "a\n1\n", "-o ./a.csv", 2, "would replace ./a.csv" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
	EXPECT_EQ(0, shell("echo old >out; echo x >>a.csv; ! " REPORT "-o out a.csv 2>errors"));
	EXPECT_EQ(0, shell("cat a.csv out"));
	EXPECT_STREQ("a\n1\nx\nold\n", printed);
}

TEST_HARNESS_MAIN
