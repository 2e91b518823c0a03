// SPDX-License-Identifier: GPL-2.0
/* pmcpin report reads other programs' logs and their fractions, and names perf's own files. */
#include "report.h"

#define COLUMN(csv, options, pattern) { csv, "-j " options, 0, pattern, "columns.*" }

TEST_F(folder, a_log_needs_no_header)
{
	static const struct report_case cases[] = {
		COLUMN("900\n5\n70\n", "", "{'name':'value','count':3,'p50':70,'max':900}"),
		COLUMN("18446744073709551615\n", "", "{'min':18446744073709551615}"),
		COLUMN("# run, 3\n\n# ns\n 9.5\n#7\n5\n", "",
		       "{'name':'value','count':2,'max':9.5}"),
		COLUMN("nan\n2.5\n", "", "{'count':1,'missing':1}"),
		COLUMN("1;2,5\n2;3\n", "", "{'name':'column2','count':2,'min':2.5}"),
		COLUMN("1.5,7\n2.5,8\n", "", "{'name':'column2','count':2,'min':7}"),
		COLUMN("12,5\n1,234\n7\n", "--decimal=,", "{'min':1.234,'p50':7.000,'max':12.500}"),
		{ "# x\r\n\r\n5\r\n#\r\n9\r\n", "-j", 0, "5", "worst.0.line" },
		{ "-3\n4\n", "", 2, "line 1: '-3' under 'value' is negative" },
		{ "12ms\n4\n", "", 2, "line 1: '12ms' under 'value' is not a number" },
		{ "9000 # cold\n6\n7\n", "", 2, "line 1: '9000 # cold' under 'value' is not a" },
		{ "9000 cycles\n6\n7\n", "", 2, "line 1: '9000 cycles' under 'value' is not a" },
		{ "My run\n1.5msec\n6\n", "", 2, "line 2: '1.5msec' under 'value' is not a" },
		COLUMN("1000 runs\n4k_pages\n6\n", "", "{'name':'4k_pages','count':1}"),
		COLUMN("64 bytes,128 bytes\n6,7\n", "", "{'name':'64 bytes','count':1}"),
		{ "inf\n4\n", "", 2, "line 1: 'inf' under 'value' is not a number" },
		{ "#DIV/0!\n4\n", "", 2, "line 1: '#DIV/0!' under 'value' is not a number" },
		{ "1,234\n2,345\n", "", 2, "line 1: '1,234' may be one number or two" },
		{ "# Monday, hot\n12,5\n", "", 2, "line 2: '12,5' may be one number or two" },
		{ "1,234,567\n", "", 2, "may be one number or two" },
		{ "999\n1,234\n", "", 2, "line 2: there are 2 cells, but the sample in line 1" },
		{ "0,1,2\n5,6,7\n", "", 2, "may be a sample or the columns' numbers" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
}

TEST_F(folder, no_sample_is_taken_for_a_title_or_a_comment)
{
	static const struct report_case cases[] = {
		COLUMN("Monday,\nseq,ns\n1,2\n", "", "{'name':'ns','count':1}"),
		COLUMN("Run 3, Monday\nseq,ns\n1,2\n", "", "{'name':'ns','count':1}"),
		COLUMN("2026-01-05\n\nns\n2\n", "", "{'name':'ns','count':1}"),
		COLUMN("op,ns\nadd,\nsub,2\n", "", "{'name':'ns','count':1,'missing':1}"),
		COLUMN("# a,b\n1,2\n", "--by '# a'", "{'name':'a','count':1}"),
		{ "My run\nns\n2\n", "", 0,
		  "line 1 is taken as a title, and line 2 as the header" },
		{ "ns\nlost\n2\n3\n", "", 2, "line 2: 'lost' under 'ns' is not a number" },
		{ "in ns\ntimeout\n2\n3\n", "", 2, "line 2: 'timeout' under 'in ns' is not a" },
		{ "5\nns\n2\n", "", 2, "line 2: 'ns' under 'value' is not a number" },
		{ "add,1\nsub,x\nmul,3\n", "", 2, "line 1: 1 is no name for a column" },
		{ "a,b\n1,2\nx,y,z\n3,4,5\n", "", 2, "line 3: there are 3 cells" },
		{ "a,b\n1,2\n#N/A,3\n", "", 2, "line 3: '#N/A' under 'a' is not a number" },
		{ "op,ns\nadd,1\n# sub,2\n", "", 2, "line 3: this may be a comment or a sample" },
		{ "op,ms\na,0.1\nb,0.2\nTotal,0.3\n", "", 2, "line 4: this is the total" },
		{ "op,ms\na,1\nb,2\nSum,3\n", "", 2, "line 4: this is the total" },
		COLUMN("op,ms\na,1\nb,2\nresume,3\n", "", "{'count':3}"),
		COLUMN("op,ms\na,0.1\nb,0.2\nTotal,0.4\n", "", "{'count':3}"),
		{ "# only\n# comments\n", "", 2, "a.csv is empty" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
	EXPECT_EQ(0, shell("{ seq -f '# %%g' 99999; echo 7; } | " REPORT "-j -"));
	EXPECT_TRUE(json_has(printed, "worst.0", "{'line':100000,'values':{'value':7}}"));
	EXPECT_EQ(2, shell("printf '1\\n#%%0999999d\\n' 1 | " REPORT "- 2>&1"));
	EXPECT_TRUE(shows("line 2: the line has over 64 KiB"));
}

TEST_F(folder, fractions_keep_their_digits)
{
	static const struct report_case cases[] = {
		{ "3\n.5\n1234.25\n", "", 0, "\nvalue 3 0.50 3.00 1,234.25 " },
		{ "1.25e-6\n2E-06\n", "", 0, "\nvalue 2 0.00000125 0.00000125 0.00000200 " },
		{ "1.230000000000000071e+01\n", "", 0, "\nvalue 1 12.3 " },
		{ "0.30000000000000004\n1.2345678901234568e-05\n98765.4\n", "", 0,
		  "\nvalue 3 0.000012345678901234568 0.30000000000000004 98,765.4 " },
		{ "1.5e-40\n-0.0\n", "", 0, "\nvalue 2 0 0 1.5e-40 " },
		{ "1.230000000000000071e+01\n0.30000000000000004\n", "-j", 0, "[]", "notes" },
		COLUMN("0.30000000000000004\n0.3\n", "", "{'min':0.3,'max':0.30000000000000004}"),
		COLUMN("1.23457e+06\n0.5\n", "", "{'max':1234570.0}"),
		{ "1.23457e+06\n", "", 0, "line 1 has an exponent for whole digits under 'value'" },
		{ "1700000000.123456789\n", "", 0, "line 1 has more digits than a double holds" },
		{ "a,b\n0.5,1\n0.5,2\n1.25,3\n", "-g a -b b", 0, "\n0.50 2 1 1 2 " },
		{ "a,b\n0.5,1\n0.5,2\n", "-j -g a -b b", 0, "{'key':0.5,'max':2}", "groups.0" },
		{ "12.5\n12.6\n", "--slow-above 12.55", 0, "of 12.6 or more" },
		{ "12.5\n12.6\n", "-j --slow-above 12.55", 0, "{'above':12.55,'count':1}", "slow" },
		{ "12.5\n11.5\n", "-j --slow-above 12", 0, "1", "slow.count" },
		{ "12\n13\n", "-j --slow-above 1.29e1", 0, "1", "slow.count" },
		{ "12\n", "--slow-above 1,200", 2, "--slow-above takes a number such as" },
		{ "9007199254740993\n0.5\n", "", 2, "line 2: '0.5' under 'value' puts fractions" },
		{ "0.5\n9007199254740993\n", "", 2, "beside numbers from 2^53 on" },
		{ "tag,a\n1.5,1\n", "", 2, "'1.5' under 'tag' is grouped or has a fraction" },
		{ "tsc_ticks\n1.23E+05\n", "", 2, "so digits may be lost" },
		{ "1e-999\n", "", 2, "does not fit" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
	save("a.csv", "ms\n3\n");
	save("b.csv", "ms;x\n2,5;1\n");
	save("c.csv", "ms\n0.125\n7\n");
	ASSERT_EQ(0, shell(REPORT "a.csv b.csv c.csv"));
	EXPECT_TRUE(shows("\nms 4 0.125 2.500 7.000 "));
	EXPECT_TRUE(shows("\na.csv 1 3.000 "));
}

TEST_F(folder, thousands_are_not_taken_for_a_fraction)
{
	static const struct report_case cases[] = {
		COLUMN("a;b\n1,234;1\n0,5;2\n", "", "{'name':'a','max':1.234}"),
		COLUMN("a;b\n1,234;1\n", "--decimal=,", "{'name':'a','max':1.234}"),
		COLUMN("a,b\n\"2,5\",1\n", "", "{'name':'a','max':2.5}"),
		COLUMN("987\n1.234\n", "--decimal=.", "{'min':1.234}"),
		COLUMN("a,b\r\n12.345,1\r\n", "", "{'name':'a','max':12.345}"),
		{ "12.345\n1.200\n", "", 0, "12.345 and the like under 'value' are fractions" },
		{ "a;b\n1,234;0,5\n", "", 2, "line 2: '1,234' under 'a' is grouped or has a frac" },
		{ "a;b\n1.234;1\n", "", 2, "give --decimal=. for a fraction" },
		{ "987\n1.234\n", "", 2, "line 2: '1.234' under 'value' is grouped or has" },
		{ "a\r\n1.234\r\n", "", 2, "'1.234' under 'a' is grouped" },
		{ "tsc_ticks\n1.234\n", "", 2, "'1.234' under 'tsc_ticks' is grouped" },
		{ "a;b\n1.234;1\n0,5;2\n", "", 2, "'1.234' under 'a' is grouped" },
		{ "a;b\n1.234;1\n", "--decimal=,", 2, "'1.234' under 'a' is grouped" },
		{ "a;b\n1.234,5;1\n", "", 2, "'1.234,5' under 'a' is grouped" },
		{ "latency, us\n12,5\n13,25\n", "--decimal=,", 2, "line 1: commas separate" },
		{ "id,latency,us\n1,12,5\n", "--decimal=,", 2, "line 1: commas separate" },
		COLUMN("\"latency, us\"\n12,5\n13,25\n", "--decimal=,",
		       "{'min':12.50,'max':13.25}"),
		COLUMN("a,b\n3,1\n\"1,234\",1\n", "--decimal=,", "{'name':'a','min':1.234}"),
		{ "1\n", "--decimal=x", 2, "--decimal takes . or ," },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
}

/* The same samples in seconds, with few digits and with all of a double's. */
TEST_F(folder, the_unit_does_not_change_the_findings)
{
	static const char *const formats[] = { "%.9f", "%.17g" };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		FILE *file = create("a.csv");

		fputs("time,wait\n", file);
		for (int row = 1; row <= 1000; row++) {
			fprintf(file, formats[i], (row % 200 ? 100 + row % 50 : 5000 + row) / 1e9);
			fprintf(file, ",%s\n", row % 200 ? "0.0001" : "0.0004");
		}
		fclose(file);
		ASSERT_EQ(0, shell(REPORT "-j a.csv"));
		EXPECT_TRUE(json_has(printed, "slow", "{'column':'time','count':5}"));
		EXPECT_TRUE(json_has(printed, "tail.0",
				     "{'sets_apart':true,'middle':0.0001000,'p99':0.0004000}"));
		EXPECT_TRUE(json_has(printed, "histogram.19", "{'count':5}"));
		ASSERT_EQ(0, shell(REPORT "--html a.csv"));
		EXPECT_TRUE(shows(">1e-06</text>"));
		EXPECT_TRUE(shows("<title>0.0001 to 0.0001: 995</title>"));
		EXPECT_TRUE(shows("<b>0.000000125"));
		EXPECT_EQ(0, times_printed("nan") + times_printed("inf"));
	}
	save("a.csv", "0.30000000000000004\n0.7\n");
	ASSERT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("\n0.30000000000000004 < 0.3201 1 "));
	save("a.csv", "0.1\n0.3\n0.3\n");
	ASSERT_EQ(0, shell(REPORT "-j a.csv"));
	EXPECT_TRUE(json_has(printed, "histogram.1", "{'from':0.2,'to':0.2,'count':0}"));
	EXPECT_TRUE(json_has(printed, "histogram.2", "{'from':0.3,'to':0.3,'count':2}"));
}

TEST_F(folder, the_files_of_perf_and_of_stat_are_named)
{
	static const char *const files[][2] = {
		{ "PERFILE2h", "a perf.data file" },
		{ "PERFILE2\x10", "a perf.data file" },
		{ "hi\n\n Performance counter stats for 'a':\n\n 1,234 cycles\n", "perf stat," },
		{ "#  time  counts unit events\n     1.000112302     74      faults\n",
		  "perf stat," },
		{ "# started on Monday\n\n74,,cycles:u,2021204,100.00,,\n", "perf stat -x" },
		{ "1,99;msec;task-clock;5,07%;1991170;100,00;0,077;CPUs\n", "perf stat -x" },
		{ "     1.000138531,CPU0,<not counted>,,cycles,0,100.00,,\n", "perf stat -x" },
		{ "{\"counter-value\" : \"74.000000\", \"event\" : \"cycles\"}\n", "perf stat -j" },
		{ "#\n# Total Lost Samples: 0\n#\n", "perf report" },
		{ "    20.34%  sh  libc.so.6  [.] main\n", "perf report" },
		{ "   sh  9961 [001]  5124.043981:     250000 cycles:  4005d0 main\n",
		  "perf script" },
		{ "value,counter,event,min,max,runs\n7,pmc0,rc4,7,7,1\n", "pmcpin stat -x" },
		{ "value;counter;event;min;max;runs\n7;pmc0;rc4;7;7;1\n", "pmcpin stat -x" },
		{ "\ntrue\n\n  1,234  rc4  pmc0\n\n  0.1  seconds user\n", "table of pmcpin stat" },
		{ "\nAll of CPU 2-3\n\n  1,234  rc4  pmc0\n", "table of pmcpin stat" },
		{ "     0.100 s       1,234  rc4  pmc0\n", "table of pmcpin stat" },
	};
	static const struct report_case ours[] = {
		COLUMN("n,u,e,t,share\n74,,cycles,20,100.00\n", "", "{'name':'n','max':74}"),
		COLUMN("# started on Monday\n74\n", "", "{'max':74}"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct report_case example = { files[i][0], "", 2, files[i][1] };

		EXPECT_TRUE(report_is_as_in(&example));
		EXPECT_EQ(2, shell("cat a.csv | \"$PMCPIN\" diff - a.csv 2>&1"));
		EXPECT_TRUE(shows("%s", files[i][1]));
	}
	check(_metadata, ours, ARRAY_SIZE(ours));
	EXPECT_EQ(2, shell("echo PERFILE2 >a; truncate -s 65M a; \"$PMCPIN\" diff a a 2>&1"));
	EXPECT_TRUE(shows("a is a perf.data file of perf record"));
}

TEST_F(folder, hgrm_has_the_levels_of_hdrhistogram_and_exact_values)
{
	static const struct report_case cases[] = {
		{ "a,b\n1,7\n2,\n3,9\n4,7\n", "--hgrm -b b", 0,
		  "\n7.000 0.600000000000 2 2.50\n7.000 0.650000000000 2 2.86\n"
		  "9.000 0.700000000000 3 3.33\n9.000 1.000000000000 3\n#[Mean = 7.667," },
		{ "a\n18446744073709551615\n", "--hgrm", 0,
		  "\n18446744073709551615.000 0.000000000000 1 1.00\n" },
		{ "a\n0.000125\n0.000375\n", "--hgrm", 0,
		  "\n0.000375 1.000000000000 2\n#[Mean = 0.000250000," },
		{ "label,tsc_ticks\nx,\n", "--hgrm", 2, "no values for --hgrm" },
	};

	check(_metadata, cases, ARRAY_SIZE(cases));
	ASSERT_EQ(0, shell("seq 1000 | sort -R | " REPORT "--hgrm - 2>/dev/null"));
	EXPECT_TRUE(shows("Value Percentile TotalCount 1/(1-Percentile)\n\n"
			  "1.000 0.000000000000 1 1.00\n100.000 0.100000000000 100 1.11\n"));
	EXPECT_TRUE(shows("\n888.000 0.887500000000 888 8.89\n900.000 0.900000000000 900 10.00\n"));
	EXPECT_TRUE(shows("\n999.000 0.998828125000 999 853.33\n"
			  "1000.000 0.999023437500 1000 1024.00\n1000.000 1.000000000000 1000\n"
			  "#[Mean = 500.500, StdDeviation = 288.675]\n"
			  "#[Max = 1000.000, Total count = 1000]\n"
			  "#[Buckets = 1000, SubBuckets = 1]\n"));
}

/* A card lets its words break anywhere, so its number has to opt out. */
TEST_F(folder, a_number_in_a_card_stays_on_one_line)
{
	save("a.csv", "tsc_ticks\n57517009\n");
	ASSERT_EQ(0, shell(REPORT "--html a.csv | grep -e '^li b {' -e '^<li'"));
	EXPECT_TRUE(shows("white-space: nowrap }") && shows("<b>57,517,009</b>"));
}

TEST_HARNESS_MAIN
