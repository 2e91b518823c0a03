// SPDX-License-Identifier: GPL-2.0
/* What pmcpin report finds, in recordings whose truth is known. */
#include <json-c/json.h>
#include <sys/resource.h>

#include "report.h"

#define NR_MESSAGES 200000
#define FIRST_TAG   5000000

static uint64_t draw(void)
{
	return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random();
}

static int rising(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The first value with at least so many ten-thousandths of all at or before it. */
static uint64_t nearest_rank(const uint64_t *sorted, size_t nr, size_t share)
{
	size_t rank = 1;

	while (rank * 10000 < nr * share)
		rank++;
	return sorted[rank - 1];
}

static uint64_t draw_shape(int shape)
{
	uint64_t number = draw();

	switch (shape) {
	case 0:
		return number;
	case 1:
		return number >> random() % 64;
	case 2:
		return UINT64_MAX - number % 1000;
	default:
		return number % 3;
	}
}

/* Leave only what was printed from one text to another. */
static void narrow(const char *from, const char *to)
{
	char *start = strstr(printed, from), *end = start ? strstr(start, to) : NULL;
	size_t length = end ? end - start : 0;

	memmove(printed, start ?: printed, length);
	printed[length] = '\0';
}

TEST_F(folder, percentiles_are_exact)
{
	static const struct {
		const char *name;
		size_t share;
	} wanted[] = {
		{ "min", 0 },	   { "p50", 5000 },    { "p90", 9000 },	 { "p99", 9900 },
		{ "p99.9", 9990 }, { "p99.99", 9999 }, { "max", 10000 },
	};
	static const size_t sizes[] = { 1, 2, 10, 999, 1000, 1001, 10000, 10001, 150000 };
	static uint64_t values[150000];

	for (size_t i = 0; i < 4 * ARRAY_SIZE(sizes); i++) {
		FILE *file = create("a.csv");
		size_t nr = sizes[i / 4];

		fputs("x\n", file);
		for (size_t j = 0; j < nr; j++) {
			values[j] = draw_shape(i % 4);
			fprintf(file, "%" PRIu64 "\n", values[j]);
		}
		fclose(file);
		qsort(values, nr, sizeof(*values), rising);
		ASSERT_EQ(0, shell(REPORT "--json a.csv"));
		EXPECT_TRUE(json_has(printed, "",
				     "{'version':1,'columns':[{'name':'x','count':%zu}]}", nr));
		for (size_t j = 0; j < ARRAY_SIZE(wanted); j++)
			EXPECT_TRUE(json_has(printed, "columns.0", "{'%s':%" PRIu64 "}",
					     wanted[j].name,
					     nearest_rank(values, nr, wanted[j].share)));
	}
}

/* 20 are slow, 40 are interrupted, 4 are both, and the host holds up 58. */
static bool is_slow(int i)
{
	return i % 10000 == 77;
}

static bool is_interrupted(int i)
{
	return i % 5000 == 1234 || i % 50000 == 77;
}

static void save_book(int nr, const char *instructions_name)
{
	FILE *file = create("a.csv");

	fprintf(file, "thread,tag,tsc_start,tsc_ticks,\"%s\",\"a\",\"b\",\"c\",",
		instructions_name);
	fputs("kernel_entries,switches,migrations\n", file);
	for (int i = 0; i < nr; i++) {
		long count = (i % 4 ? 80 + random() % 40 : 150 + random() % 200) +
			     (is_slow(i) ? 2000 + random() % 4000 : 0);
		long ticks =
			2 * count + (is_interrupted(i) ? 30000 : 0) + (i % 3500 == 9 ? 50000 : 0);

		fprintf(file, "7,%d,%ld,%ld,%ld,%ld,3,0,%d,0,0\n", FIRST_TAG + i,
			(1L << 50) + 999L * i, ticks, count, random() % 50, is_interrupted(i));
	}
	fclose(file);
}

static bool names_the_slow(const char *before_tag)
{
	for (int i = 0; i < NR_MESSAGES; i++) {
		if (is_slow(i) && !shows("%s%d", before_tag, FIRST_TAG + i))
			return false;
	}
	return times_printed("slow+disturbed") == 4;
}

TEST_F(folder, slow_messages_are_told_from_interrupted_ones)
{
	save_book(NR_MESSAGES, "instructions");
	ASSERT_EQ(0, shell(REPORT "--json a.csv"));
	EXPECT_TRUE(json_has(printed, "", "{'clean':199956,'disturbed':44}"));
	EXPECT_TRUE(json_has(printed, "slow",
			     "{'column':'instructions','above':349,'count':20,'disturbed':4}"));
	EXPECT_TRUE(json_has(printed, "slow", "{'unjudged':0,'passed_over':0,'unexplained':58}"));
	for (int i = 0; i < NR_MESSAGES; i++) {
		if (is_slow(i))
			EXPECT_TRUE(json_has(printed, "slow.samples.*.values.tag", "%d",
					     FIRST_TAG + i));
	}
	EXPECT_EQ(20, json_count(printed, "slow.samples.*", "*"));
	EXPECT_EQ(4, json_count(printed, "slow.samples.*.kind", "'slow+disturbed'"));

	ASSERT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("Slow: 20 samples") && shows("Disturbed: another 40 samples"));
	EXPECT_EQ(0, times_printed("for each tag"));
	narrow("Slow samples", "Disturbed samples");
	EXPECT_TRUE(names_the_slow(" "));
	EXPECT_EQ(16, times_printed(" slow\n"));

	ASSERT_EQ(0, shell(REPORT "-n 100 -g tag a.csv"));
	EXPECT_TRUE(shows("Too many samples differ in tag"));
	narrow("Disturbed samples", "Percentiles");
	EXPECT_EQ(0, times_printed("slow"));
	EXPECT_EQ(40, times_printed("disturbed\n"));

	ASSERT_EQ(0, shell(REPORT "--html a.csv"));
	narrow("<h2>Slow samples", "</table>");
	EXPECT_TRUE(names_the_slow("<td>"));
	EXPECT_EQ(1 + 20, times_printed("<tr>"));

	ASSERT_EQ(0, shell(REPORT "--svg timeline a.csv"));
	narrow("instructions</text>", "</svg>");
	EXPECT_TRUE(names_the_slow("tag "));
	EXPECT_EQ(20, times_printed("tag "));
}

TEST_F(folder, a_count_with_the_kernel_in_it_judges_clean_samples_only)
{
	save_book(NR_MESSAGES / 2, "instructions:uk");
	ASSERT_EQ(0, shell(REPORT "--json a.csv"));
	EXPECT_TRUE(json_has(printed, "slow", "{'count':8,'disturbed':0}"));

	save_book(NR_MESSAGES / 2, "instructions");
	save("a.csv.json", "{\"version\":1,\"samples\":100000,\n"
			   "\"events\":[{\"name\":\"instructions\",\"kernel\":true}]}");
	ASSERT_EQ(0, shell(REPORT "--json a.csv"));
	EXPECT_TRUE(json_has(printed, "slow", "{'count':8,'disturbed':0}"));
}

TEST_F(folder, instructions_are_known_in_any_spelling)
{
	static const char *const names[] = { "cpu_core/instructions/", "INSTR_RETIRED_ANY:FIXC0" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		shell("{ echo tsc_ticks,%s; yes 5,100 | head -99; echo 5,900; } >a.csv 2>errors",
		      names[i]);
		EXPECT_EQ(0, shell(REPORT "-j a.csv"));
		EXPECT_TRUE(json_has(printed, "slow", "{'above':100,'count':1}"));
	}
}

TEST_F(folder, samples_that_time_cannot_judge_are_counted)
{
	shell("{ echo tsc_ticks,kernel_entries; yes 200,1 | head -99; } >a.csv 2>errors");
	EXPECT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("no clean sample stands out"));
	EXPECT_EQ(0, shell(REPORT "-j a.csv"));
	EXPECT_TRUE(json_has(printed, "slow.passed_over", "99"));
}

TEST_F(folder, the_worst_are_rare_among_all_that_were_recorded)
{
	FILE *description = create("a.csv.json");

	fputs("{\"version\":1,\"keep\":\"worst\",\"samples\":100,\"dropped\":99900}", description);
	fclose(description);
	shell("{ echo instructions; yes 80 | head -91; seq 5000 5008; } >a.csv 2>errors");
	EXPECT_EQ(0, shell(REPORT "-j a.csv"));
	EXPECT_TRUE(json_has(printed, "slow", "{'above':80,'count':9}"));
}

TEST_F(folder, the_data_decide_how_many_are_slow)
{
	static const struct {
		const char *extra; /* a command that adds to 10,000 samples of 100 */
		const char *options, *found;
	} cases[] = {
		{ "true", "", "null,'count':0" },
		{ "echo 101; echo 120", "", "null,'count':0" },
		{ "seq 100 5 400", "", "null,'count':0" },
		{ "seq 100 400; echo 600", "", "null,'count':0" },
		{ "yes 900 | head -500", "", "null,'count':0" },
		{ "echo 130", "", "100,'count':1" },
		{ "seq 900 936", "", "100,'count':37" },
		{ "seq 2000 2018; echo 100000", "", "100,'count':20" },
		{ "yes 150 | head -50; seq 5000 5004", "", "150,'count':5" },
		{ "seq 100 5 400", "--slow-above 390", "390,'count':2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		shell("{ echo instructions; yes 100 | head -10000; %s; } >a.csv 2>errors",
		      cases[i].extra);
		EXPECT_EQ(0, shell(REPORT "-j %s a.csv", cases[i].options));
		EXPECT_TRUE(json_has(printed, "slow", "{'column':'instructions','above':%s}",
				     cases[i].found));
	}
}

#define SMALL                                                                              \
	"tag,label,tsc_ticks,x,kernel_entries\n1,add,10,4,0\n1,add,13,3,0\n2,add,10,9,0\n" \
	"3,,50,1,2\n3,,11,1,0\n"

TEST_F(folder, the_tables_are_right)
{
	static const struct report_case cases[] = {
		{ SMALL, "-n 2", 0, "kind\n5 3 - 50 1 2 disturbed\n3 1 add 13 3 0 clean\n\n" },
		{ SMALL, "-n 1 --by x", 0, "kind\n4 2 add 10 9 0 clean\n\n" },
		{ SMALL, "", 0, "\ntsc_ticks clean 4 10 10 13 13 13 13 13\ndisturbed 1 50 50 " },
		{ SMALL, "", 0, "\nadd 0 3 10 10 13 13 13 13 13\ntag 3 1 2 11 11 50 " },
		{ SMALL, "-g tag", 0,
		  "\n1 0 2 10 10 13 13 13 13 13\n3 1 2 11 11 50 50 50 50 50\n2 0 1 " },
		{ SMALL, "-g label", 0, "\n(none) 1 2 11 " },
		{ SMALL, "-j", 0, "{'key':'add','samples':3,'disturbed':0,'slow':0,'count':3}",
		  "groups.0" },
		{ SMALL, "", 0,
		  "\n10 12 3 ########################################\n13 15 1 ####" },
		{ SMALL, "", 0, "\n46 48 0\n49 50 1 1 ####" },
		{ "tag,x\n4,1\n5,2\n4,3\n", "", 0, "\n4 2 1 1 3 3 3 3 3\n5 1 2 " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_TRUE(report_is_as_in(&cases[i]));
}

TEST_F(folder, a_histogram_has_every_sample_in_its_bin)
{
	static uint64_t values[5000];

	for (int shape = 0; shape < 4; shape++) {
		FILE *file = create("a.csv");
		struct json_object *document, *bins;
		uint64_t total = 0;

		fputs("x\n", file);
		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			values[i] = draw_shape(shape);
			fprintf(file, "%" PRIu64 "\n", values[i]);
		}
		fclose(file);
		ASSERT_EQ(0, shell(REPORT "--json a.csv"));
		document = json_tokener_parse(printed);
		ASSERT_TRUE(json_object_object_get_ex(document, "histogram", &bins));
		for (size_t n = 0; n < json_object_array_length(bins); n++) {
			struct json_object *bin = json_object_array_get_idx(bins, n);
			uint64_t from = json_object_get_uint64(json_object_object_get(bin, "from"));
			uint64_t to = json_object_get_uint64(json_object_object_get(bin, "to"));
			uint64_t count =
				json_object_get_uint64(json_object_object_get(bin, "count"));

			total += count;
			for (size_t i = 0; i < ARRAY_SIZE(values); i++)
				count -= values[i] >= from && values[i] <= to;
			EXPECT_EQ(0, count);
		}
		EXPECT_EQ(ARRAY_SIZE(values), total);
		json_object_put(document);
	}
}

TEST_F(folder, the_counter_behind_the_tail_is_named)
{
	FILE *file = create("a.csv");

	/* The last column is high only where an interrupt explains the time. */
	fputs("tsc_ticks,kernel_entries,instructions,misses,refills\n", file);
	for (int i = 0; i < 10000; i++) {
		bool missed = i % 100 == 3, hit = i % 100 == 4;

		fprintf(file, "%d,%d,50,%d,%d\n",
			missed ? 900 :
			hit    ? 5000 :
				 100 + i % 7,
			hit, missed ? 12 : 2, hit ? 99 : 1);
	}
	fclose(file);
	ASSERT_EQ(0, shell(REPORT "--json a.csv"));
	EXPECT_TRUE(json_has(printed, "tail.0", "{'name':'misses','sets_apart':true}"));
	EXPECT_TRUE(json_has(printed, "tail.0", "{'ratio':6.000,'middle':2.000,'p99':12.000}"));
	EXPECT_EQ(2, json_count(printed, "tail.*.sets_apart", "false"));
	ASSERT_EQ(0, shell(REPORT "a.csv"));
	EXPECT_TRUE(shows("\nmisses 2 12 12 12 yes, 6.0 times\ninstructions 50 50 50 50 no\n"));
}

TEST_F(folder, the_page_has_its_charts_and_needs_nothing_else)
{
	save("a.csv", "tsc_start,tsc_ticks,kernel_entries\n100,10,0\n150,60,1\n300,10,0\n");
	ASSERT_EQ(0, shell(REPORT "--html -o a.html a.csv && cat a.html"));
	EXPECT_TRUE(shows("aria-label='Timeline'") && shows("aria-label='Percentile curves'") &&
		    shows("aria-label='Histograms'"));
	EXPECT_EQ(0, times_printed("src=") + times_printed("href") + times_printed("url("));
	/* The clean ones are low, at both ends; the other is high, a quarter of the way across. */
	EXPECT_TRUE(shows("d='M0 176h0M860 176h0'") && shows("d='M216 8h0'"));
	EXPECT_TRUE(shows("<title>10 to 10: 2</title>") && shows("<title>60 to 60: 1 disturbed<"));
	EXPECT_EQ(2, times_printed("<polyline"));
}

/* A tenth of ten million samples, with a tenth of their time and memory. */
TEST_F_TIMEOUT(folder, a_long_recording_is_cheap, 120)
{
	const long nr = 1000000, cells = 11;
	struct rusage usage;

	save_book(nr, "instructions");
	ASSERT_EQ(0, shell(REPORT "--html a.csv"));
	EXPECT_TRUE(shows("<b>1,000,000</b>"));
	EXPECT_GT(300000, strlen(printed));
	getrusage(RUSAGE_CHILDREN, &usage);
	EXPECT_GT(2 * 8 * cells * nr, usage.ru_maxrss * 1024);
#ifdef __OPTIMIZE__
	EXPECT_EQ(0, usage.ru_utime.tv_sec);
#endif
}

TEST_HARNESS_MAIN
