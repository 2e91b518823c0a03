// SPDX-License-Identifier: GPL-2.0
/* What pmcpin report makes of several files, of descriptions, and of other tools' columns. */
#include <sys/resource.h>

#include "report.h"

#define NODE(cpu, signature, hz) \
	"\"node\":{\"cpu\":\"" cpu "\",\"signature\":\"" #signature "\",\"tsc_hz\":" #hz "}"
#define EVENT(counter, config, rest) \
	"{\"name\":\"x\",\"counter\":\"" #counter "\",\"config\":\"" #config "\"," rest "}"
#define DESCRIBED(node, events) "{\"version\":1,\"samples\":1," node ",\"events\":[" events "]}"

#define USER	"\"user\":true,\"kernel\":false"
#define SKYLAKE NODE("Skylake", 0x506e3, 2000000000)
#define PLAIN	EVENT(pmc0, 0xc0, USER)

static int report_beside(const char *description)
{
	save("a.csv", "tsc_ticks,x\n5,10\n");
	save("a.csv.json", DESCRIBED(SKYLAKE, PLAIN));
	save("b.csv", "tsc_ticks,x\n6,9000\n");
	save("b.csv.json", description);
	return shell(REPORT "-j a.csv b.csv 2>/dev/null");
}

TEST_F(folder, columns_that_count_different_things_are_not_pooled)
{
	static const char *const others[] = {
		DESCRIBED(SKYLAKE, EVENT(pmc0, 0xc4, USER)),
		DESCRIBED(SKYLAKE, EVENT(fixed1, 0x0, USER)),
		DESCRIBED(SKYLAKE, EVENT(pmc0, 0xc0, USER ",\"aux\":\"0x10001\"")),
		DESCRIBED(SKYLAKE, EVENT(pmc0, 0xc0, "\"user\":true,\"kernel\":true")),
		DESCRIBED(SKYLAKE, EVENT(pmc0, 0xc0, USER ",\"type\":\"cpu_atom\"")),
		DESCRIBED(NODE("Zen", 0x506e3, 2000000000), PLAIN),
		DESCRIBED(NODE("Skylake", 0x806f8, 2000000000), PLAIN),
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		ASSERT_EQ(0, report_beside(others[i]));
		EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'tsc_ticks','count':2}"));
		EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'x','count':1,'min':10}"));
		EXPECT_TRUE(json_has(printed, "columns.*",
				     "{'name':'x (b.csv)','count':1,'min':9000}"));
		EXPECT_TRUE(shows("'x' is (config 0xc0, user, Skylake, signature 0x506e0) in a"));
		EXPECT_EQ(0, times_printed("has no column"));
	}

	ASSERT_EQ(0, shell("cp b.csv c.csv; cp b.csv.json c.csv.json; " REPORT "-b x ?.csv"));
	EXPECT_TRUE(shows("\nx (b.csv) 2 9,000 ") && shows("\nc.csv, in 'x (b.csv)' 1 9,000 "));
	EXPECT_TRUE(shows("The files define it"));

	ASSERT_EQ(0, shell(REPORT "-j -b x a.csv c.csv 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "files", "[%s,%s]", "{'column':'x','count':1,'p50':10}",
			     "{'column':'x (c.csv)','count':1,'p99.9':9000}"));

	ASSERT_EQ(0, shell("sed -i 1s/x/X/ b.csv; " REPORT "a.csv b.csv"));
	EXPECT_TRUE(shows("\nx (b.csv) 1 9,000 "));

	ASSERT_EQ(0, report_beside(DESCRIBED(NODE("Skylake", 0x506e3, 3000000000), PLAIN)));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'%s','count':1,'min':6}",
			     "tsc_ticks (b.csv)"));
}

TEST_F(folder, the_counter_and_the_stepping_do_not_part_columns)
{
	ASSERT_EQ(0, report_beside(DESCRIBED(NODE("Skylake", 0x506e4, 2000100000),
					     EVENT(fixed0, 0x0, USER))));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'x','count':2}"));
	EXPECT_TRUE(json_has(printed, "notes", "[]"));

	ASSERT_EQ(0, shell("rm b.csv.json; " REPORT "a.csv b.csv"));
	EXPECT_TRUE(shows("\nx 2 10 ") && shows("b.csv has no description"));
}

TEST_F(folder, an_event_that_is_recorded_twice_has_its_own_modes)
{
	save("a.csv", "instructions,instructions #2,kernel_entries\n5,6,1\n");
	save("a.csv.json", "{\"version\":1,\"samples\":1,\"events\":[{\"name\":\"instructions\"},\n"
			   "{\"name\":\"instructions\",\"kernel\":true}]}");
	ASSERT_EQ(0, shell(REPORT "-j a.csv"));
	EXPECT_TRUE(json_has(printed, "slow", "{'column':'instructions','passed_over':0}"));
}

TEST_F(folder, what_saving_found_is_in_every_form)
{
	static const char *const forms[] = {
		"", "--json", "--html", "--svg timeline", "--svg percentiles", "--svg histograms",
	};

	save("a.csv", "tsc_ticks,instructions,kernel_entries\n5,100,0\n6,,\n");
	save("a.csv.json", "{\"version\":1,\"samples\":2,\"dropped\":7,\n"
			   "\"findings\":[{\"cause\":\"later\",\n"
			   "\"samples\":1,\"text\":\"1 sample has no counts <b>\\u001b; mend\"}]}");
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		ASSERT_EQ(0, shell(REPORT "%s a.csv 2>/dev/null", forms[i]));
		EXPECT_TRUE(shows("a.csv: 1 sample has no counts ") && shows("dropped 7 samples"));
		EXPECT_EQ(0, times_printed("\033") + (i > 1) * times_printed("counts <b>"));
	}
	ASSERT_EQ(0, shell(REPORT "--json a.csv 2>errors"));
	EXPECT_TRUE(json_has(printed, "findings.0", "{'file':'a.csv','cause':'later'}"));
	EXPECT_EQ(1, json_integer(printed, "findings.0.samples"));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'instructions','count':1,'min':100}"));
	EXPECT_TRUE(json_has(printed, "clean", "1"));
	EXPECT_EQ(0, shell("grep 'a.csv: 1 sample has no counts' errors"));
}

/* For awk: of 1,000 samples, 3 are slow. */
#define LATENCY "($1 % 300 ? 100 + $1 * 7 % 20 : 5000)"
#define ID	"$1 * 7919 % 1009"
#define ODD_ID	"($1 == 9 ? 99999 : " ID ")"

TEST_F(folder, a_sequence_number_or_a_timestamp_is_not_judged)
{
	static const struct {
		const char *header, *cells, *order, *judged;
	} cases[] = {
		{ "seq,latency_ns", "$1, " LATENCY, "cat", "latency_ns" },
		{ "a,b", "$1, " LATENCY, "cat", "b" },
		{ "a,b", "$1, " LATENCY, "sort -t, -k2n", "b" },
		{ "a,b", ID ", " LATENCY, "cat", "b" },
		{ "time_ns,b", "1000000 + $1 * 50, " LATENCY, "tac", "b" },
		{ "orderId,b", ODD_ID ", " LATENCY, "cat", "b" },
		{ "bytes,Time (us)", ODD_ID ", " LATENCY, "cat", "Time (us)" },
		{ "size,rtt", ODD_ID ", " LATENCY, "cat", "rtt" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, shell("{ echo '%s'; seq 1000 | awk -v OFS=, '{ print %s }' | %s; } %s",
				   cases[i].header, cases[i].cells, cases[i].order,
				   "| " REPORT "-j - 2>/dev/null"));
		EXPECT_TRUE(json_has(printed, "slow", "{'column':'%s','above':119,'count':3}",
				     cases[i].judged));
		EXPECT_STREQ(cases[i].judged, json_string(printed, "by"));
	}

	/* With nothing slow, too; and a mere guess is called one. */
	ASSERT_EQ(0, shell("seq 99 | awk 'BEGIN { print \"a,b,c\" } %s' | " REPORT "-",
			   "{ print $1 \",\" $1 % 2 \",\" $1 % 3 }"));
	EXPECT_TRUE(shows("Histogram of b") && shows("samples are ranked by 'b'"));
	ASSERT_EQ(0, shell("seq 1000 | awk 'BEGIN { print \"delay,total_ns\" } %s' | " REPORT "-",
			   "{ print 5 \",\" " LATENCY " }"));
	EXPECT_TRUE(shows("ranked by 'delay', but some stand out in 'total_ns'"));
}

TEST_F(folder, a_long_path_that_is_not_rare_is_named)
{
	shell("{ echo instructions; seq 100 1099; seq 9000 9049; } >a.csv");
	ASSERT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("sets 50 samples apart; --slow-above 1099"));
	ASSERT_EQ(0, shell(REPORT "-j a.csv"));
	EXPECT_TRUE(json_has(printed, "slow", "{'frequent':50,'frequent_above':1099}"));
	ASSERT_EQ(0, shell("{ echo instructions; seq 100 9000; } | " REPORT "-j -"));
	EXPECT_TRUE(json_has(printed, "slow", "{'frequent':0,'frequent_above':null}"));
}

static long cpu_seconds(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec;
}

TEST_F_TIMEOUT(folder, many_files_are_cheap, 120)
{
	for (int i = 0; i < 5000; i++) {
		char name[32];

		sprintf(name, "%d.csv", i);
		save(name, i == 4321 ? "tsc_ticks,x\n900,1\n" : "tsc_ticks,x\n5,1\n");
		save(strcat(name, ".json"), DESCRIBED(SKYLAKE, PLAIN));
	}
	ASSERT_EQ(0, shell(REPORT "*.csv"));
	EXPECT_TRUE(shows("5000 files: 5,000 samples") && shows("\n4321.csv:2 900 1 slow\n"));
	EXPECT_GT(2, cpu_seconds());
	EXPECT_EQ(2, shell("ln 7.csv link; " REPORT "*.csv link 2>&1"));
	EXPECT_TRUE(shows("is given twice"));
}

TEST_F(folder, json_has_the_percentiles_of_each_file)
{
	ASSERT_EQ(0,
		  shell("(echo tsc_ticks; seq 100) >a.csv; (echo tsc_ticks; seq 201 210) >b.csv"));
	save("c.csv", "other\n1\n");
	ASSERT_EQ(0, shell(REPORT "-j ?.csv 2>/dev/null"));
	EXPECT_TRUE(json_has(printed, "files", "[%s,%s,%s]",
			     "{'column':'tsc_ticks','count':100,'p50':50,'p99':99,'max':100}",
			     "{'count':10,'min':201,'p50':205,'p90':209,'max':210}",
			     "{'samples':1,'count':0,'p50':null}"));
}

TEST_HARNESS_MAIN
