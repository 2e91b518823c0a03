// SPDX-License-Identifier: GPL-2.0
/* pmcpin diff of recordings, logs and traces. Run it from the top of the tree. */
#include "report.h"
#include "rings.h"

#define DIFF "\"$PMCPIN\" diff "

struct example {
	const char *edit; /* a sed script for the new side's description */
	const char *arguments;
	int status;
	const char *output;
	const char *path; /* if it is set, @output is a pattern for the JSON there */
};

static void check_diffs(struct __test_metadata *_metadata, const struct example *examples,
			size_t nr)
{
	for (const struct example *example = examples; example < examples + nr; example++) {
		setenv("EDIT", example->edit, 1);
		EXPECT_EQ(example->status,
			  shell("sed \"$EDIT\" a.json >b.json; " DIFF "2>%s %s",
				example->path ? "/dev/null" : "&1", example->arguments))
		TH_LOG("%s %s", example->edit, example->arguments);
		EXPECT_TRUE(example->path ?
				    json_has(printed, example->path, "%s", example->output) :
				    shows("%s", example->output));
	}
}

#define NODE "\"node\":{\"cpu\":\"Xeon\",\"signature\":\"0x506e3\",\"tsc_hz\":2000000000}"
#define KEPT "\"samples\":20000,\"keep\":\"all\",\"dropped\":0,\"backend\":\"module\""

/*
 * 20,000 samples from two threads. One in 20 has the label "<cut>", and the others "add". In b,
 * cycles:k falls from 460 to 322 but for the 100 samples that take 3,000; the ticks of "<cut>" rise
 * by a tenth; and the raw event is higher in each thread's first 300 samples, which are disturbed.
 */
static void record_both(void)
{
	for (int is_new = 0; is_new < 2; is_new++) {
		FILE *file = create(is_new ? "b" : "a");

		fputs("thread,label,tsc_ticks,cycles:k,cpu/event=0x3c/,kernel_entries\n", file);
		for (int i = 0; i < 20000; i++) {
			bool cut = i % 20 == 7, cold = is_new && i % 10000 < 300;
			int cycles = i % 200 == 199 ? 3000 : 322;

			fprintf(file, "%d,%s,%d,%d,%d,%d\n", i / 10000, cut ? "<cut>" : "add",
				cut ? 100 + 10 * is_new : 200, is_new ? cycles : 460,
				cold ? 90 : 50, cold);
		}
		fclose(file);
	}
	save("a.json",
	     "{\"version\":1," KEPT "," NODE ",\"events\":[" EVENT("cycles:k", "0x3c") "]}\n");
}

TEST_F(folder, only_the_named_percentiles_decide)
{
	static const struct example examples[] = {
		{ "", "-t cycles:k:p50=5% a b", 0, "460 322 -138 -30.0% -138 to -138 23 improved" },
		{ "", "-t cycles:k:p99.9@add=5% a b", 1, "rose by at least 2,540, where" },
		{ "", "--pool -t CYCLES:K:p99.9=2540 a b", 0, "2,540 within" },
		{ "", "--pool -t cycles:k:p99.9=2539 -t cycles:k:p99.9=1% a b", 1,
		  "2,539 regressed" },
		{ "", "--pool -t cycles:k:p99.5=0 a b", 0,
		  "p99.5 460 322 -138 -30.0% -138 to +2,540" },
		{ "", "--pool -t cycles:k:p99.52=0 a b", 0, "0 unproven" },
		{ "", "-t cpu/event=0x3c/:p95=0 a b", 0, "0 of 3 percentiles regressed" },
		{ "", "-t cpu/event=0x3c/:p98=0 a b", 1, "each judged by its 96.67% interval" },
		{ "", "--pool -t tsc_ticks:p50=0 a b", 0, "0 of 1 percentile regressed." },
		{ "", "-t tsc_ticks:p50=9.9% a b", 1, "p50 of tsc_ticks in <cut> rose" },
		{ "", "-t p50=10% a b", 0, "10 within" },
		{ "", "-t p50=0 -t 'p50@<cut>=10' a b", 0, "10 within" },
		{ "", "-t p50=0 --label add a b", 0, "0 of 3 percentiles" },
		{ "", "-t 1% -t cycles:k:p50=0 a b", 0, "-t 1% decides nothing" },
		{ "", "a b", 1, "12 more are" },
		{ "", "a a", 0, "0 of 33 percentiles" },
		{ "", "-t 80% -t cycles:k=600% a b", 0, "The gate passes" },
		{ "", "-t 79% -t cycles:k=600% a b", 1, "The gate fails" },
		{ "", "-e cpu/event=0x3c/ --warm-up 300 a b", 0, "600 left out as warm-up" },
		{ "", "-e cpu/event=0x3c/ --warm-up 150 a b", 1, "300 left out as warm-up" },
		{ "", "-e cpu/event=0x3c/ --clean a b", 0, "600 left out as disturbed" },
		{ "", "-j --pool -t cycles:k:p99.9=5% a b", 1,
		  "{'old':460,'new':3000,'low':2540,'gated':true,'allowed':23,'verdict':'regressed'}",
		  "groups.0.columns.1.percentiles.3" },
		{ "", "-j a b", 1,
		  "{'name':'p99.99','low':null,'gated':false,'verdict':'too-thin'}",
		  "groups.0.columns.1.percentiles.4" },
		{ "", "--html -o page a b; grep -c '<polyline' page; grep '<cut' page", 1, "16\n" },
		{ "", "--html a b | grep -o '<h2>The label [^:]*'", 0, "&#60;cut&#62;" },
	};

	record_both();
	check_diffs(_metadata, examples, ARRAY_SIZE(examples));
}

#define DROPPED(keep) "s/\"all\",\"dropped\":0/\"" keep "\",\"dropped\":5/"

TEST_F(folder, nothing_doubtful_opens_the_gate)
{
	static const struct example examples[] = {
		{ "", "-t cycles:p50=5% a b", 2, "'cycles:p50' names no column" },
		{ "", "-e cycles a b", 2, "'cycles' names no column" },
		{ "", "-t label:p50=5% a b", 2, "no numbers under 'label'" },
		{ "", "-t p50@ad=5% a b", 2, "neither side has the label 'ad'" },
		{ "", "--label ad a b", 2, "neither side has the label 'ad'" },
		{ "", "-t p100=5% a b", 2, "a percentile is from" },
		{ "", "-t p50=-5% a b", 2, "a tolerance looks like" },
		{ "", "-t p50=nan a b", 2, "a tolerance looks like" },
		{ "", "--pool -t tsc_ticks:p99.95=0 a b", 0, "p99.95" },
		{ "", "--pool -t tsc_ticks:p99.951=0 a b", 2,
		  "too thin, with 20,000 samples in a" },
		{ "", "-t tsc_ticks:p99.9=5% a b", 2, "for the label '<cut>' is too thin" },
		{ "", "--pool --warm-up 9991 a b", 2, "p50 of 'tsc_ticks' is too thin" },
		{ "", "--warm-up 10000 a b", 2, "no samples to compare" },
		{ "", "-t p50=10% a renamed", 2, "renamed has no label 'add'" },
		{ "", "-t 'p50@<cut>=10%' a renamed", 0,
		  "a has no label 'new', so that is left out" },
		{ "", "--clean a unknown", 2, "unknown does not say which samples are clean" },
		{ "", "-t p50=10% a narrow", 2, "narrow has no numbers under 'cycles:k'" },
		{ "", "-t tsc_ticks:p50=10% a narrow", 0, "narrow has no description" },
		{ "s/0x3c/0x13c/", "-t p50=10% a b", 2, "is encoded as" },
		{ "s/0x3c/0x13c/", "-t tsc_ticks:p50=10% a b", 0, "so that is left out" },
		{ "s/0x3c/0x13c/", "a b | grep -c 'is encoded as'", 0, "1\n" },
		{ "s/Xeon/Atom/", "-t p50=10% a b", 2, "the CPU is Xeon in a, but Atom in b" },
		{ "s/506e3/506f3/", "-t p50=10% a b", 2, "the CPU signature" },
		{ "s/506e3/506e4/", "-t p50=10% a b", 0, "Note: the CPU signature" },
		{ "s/:2000000/:2100000/", "-t p50=10% a b", 2, "but at 2.100 GHz in b" },
		{ "s/module/perf/", "-t tsc_ticks:p50=10% a b", 2, "the back end is module" },
		{ DROPPED("worst"), "--partial -t p50=10% a b", 2, "its percentiles are biased" },
		{ DROPPED("all"), "-t p50=10% a b", 2, "dropped 5 samples" },
		{ DROPPED("latest"), "--partial -t p50=10% a b", 0, "dropped 5 samples" },
		{ "s/:20000,/:30000,/", "-t p50=10% a b", 2,
		  "other samples than it was saved with" },
		{ "s/^{/&\"findings\":[{\"cause\":\"reset\"}],/", "-j a b", 2,
		  "{'verdict':'not-comparable','problems':[{'code':'partial'}]}", "" },
		{ "", "a a.json", 2, "a is a recording or a log, but a.json is JSON" },
		{ "", ". a", 2, ". is a trace, but a is" },
		{ "", "--clean a.json a.json", 2, "--clean applies to recordings" },
		{ "", "-o b.json a b", 2, "would replace b.json" },
		{ "", "a a >/dev/full", 2, "cannot write" },
	};

	record_both();
	ASSERT_EQ(0, shell("sed s/add/new/ b >renamed; sed 's/,[01]$/,/' b >unknown; "
			   "cut -d, -f1-3 b >narrow"));
	check_diffs(_metadata, examples, ARRAY_SIZE(examples));
}

TEST_F(folder, a_tolerance_that_decides_nothing_or_is_misspelled_gets_its_cure)
{
	static const struct example examples[] = {
		{ "", "-t tsc_ticks:p50=10% -t cycles:k=5% a b", 2, "give it a percentile too" },
		{ "", "-e tsc_ticks -t tsc_ticks:p50=500% -t 'p50@<cut>=5%' a b", 2,
		  "-t p50@<cut>=5% decides nothing" },
		{ "", "-t tsc_ticks:99.9=5% a b", 2, "as in tsc_ticks:p99.9=5%" },
		{ "", "-t cycles:k:max=5% a b", 2, "as in cycles:k:p99.9=5%" },
		{ "", "-t tsc_ticks:p99,9=5% a b", 2, "has no percentile after its column" },
		{ "", "-t p50=5%,p99=5% a b", 2, "give each its own -t" },
		{ "", "-t p50=5,p99=5 a b", 2, "give each its own -t" },
		{ "", "-t IPC:p1=5% a b", 2, "add -M IPC" },
		{ "", "-t p50=1e-07 a a", 0, "The gate passes" },
		{ "", "-t tsc_ticks:p99.9=5% a b", 2, "together with --pool" },
		{ "", "--pool -t cycles:k:p99.52=0 a b", 0, "record more to settle that" },
		{ "", "-j --pool -t cycles:k:p99.52=0 a b", 0, "{'unproven':1}", "" },
		{ "", "--strict --pool -t cycles:k:p99.52=0 a b", 2, "is unproven; record more" },
		{ "", "--strict a a", 0, "The gate passes" },
		{ "", "--html -o page a b", 1, "The gate fails" },
	};

	record_both();
	check_diffs(_metadata, examples, ARRAY_SIZE(examples));
}

/* 3,000 rows, of awk's expressions of i. */
static int make_log(const char *name, const char *header, const char *row)
{
	static const char awk[] = "BEGIN { print \"%s\"; for (i = 0; i < 3000; i++) print %s }";
	char program[200];

	snprintf(program, sizeof(program), awk, header, row);
	return shell("awk -v OFS=, '%s' >%s", program, name);
}

TEST_F(folder, no_regression_hides_in_another_tools_file)
{
	static const char *const logs[][3] = {
		{ "fast", "IPC,rate", "2, 100" },
		{ "dips", "IPC,rate", "i % 50 ? 2 : 0.2, i % 50 ? 100 : 10" },
		{ "perf", "tma_ms,lat", "2, 100" },
		{ "whole", "region,kind,lat", "i % 5 ? \"a\" : \"b\", i % 5, i % 5 ? 900 : 100" },
		{ "part", "region,kind,lat", "i % 5 ? \"a\" : \"b\", i % 5, i % 5 ? 900 : 300" },
		{ "full", "lat,n", "364, 5" },
		{ "gaps", "lat,n", "i % 3 ? 364 : \"\", 5" },
		{ "unit", "lat,n", "\"9250ns\", 5" },
		{ "point", "lat,n", "4.384, 5" },
		{ "early", "seq,timestamp,cpu_time", "i, 1700000000 + i, 5 + i % 2" },
		{ "late", "seq,timestamp,cpu_time", "i + 9000, 1800000000 + i, 5 + i % 2" },
		{ "slow", "seq,timestamp,cpu_time", "i, 1700000000 + i, 50 + i % 2" },
	};
	static const struct example examples[] = {
		{ "", "-t 10% fast dips", 1, "p1 of IPC fell" },
		{ "", "-e IPC dips fast", 0, "IPC (higher is better) p0.01" },
		{ "", "-t IPC:p99=10% fast dips", 2, "good tail; gate IPC:p1\n" },
		{ "", "-t p99=10% fast dips", 2, "good tail; gate IPC:p1\n" },
		{ "", "-t p99=10% -t IPC:p10=0 fast dips", 0, "0 of 2 percentiles" },
		{ "", "-e rate fast dips", 0, "The gate passes" },
		{ "", "-e rate --higher rate fast dips", 1, "p1 of rate fell" },
		{ "", "--higher rat fast dips", 2, "'rat' names no column" },
		{ "", "perf perf", 2, "name it with --higher or --lower" },
		{ "", "-e lat perf perf", 0, "The gate passes" },
		{ "", "-t lat:p50=5% whole part", 1, "p50 of lat in b rose" },
		{ "", "-g kind -t p50=5% whole part", 1, "The kind 0: 600 old" },
		{ "", "--pool -t lat:p50=5% whole part", 0, "The gate passes" },
		{ "", "-g type whole part", 2, "whole has no column 'type'" },
		{ "", "-t lat:p90=5% full gaps", 2, "'lat' has 1,000 empty cells in gaps" },
		{ "", "-t lat:p50=5% full gaps", 0, "no value of 'lat' in 1,000 of 3,000" },
		{ "", "--partial full gaps", 0, "no value of 'lat' in 1,000 of 3,000" },
		{ "", "unit unit", 2, "'9250ns' under 'lat' in unit has a unit; save bare" },
		{ "", "-e n unit unit", 0, "The gate passes" },
		{ "", "full point", 2, "give --decimal=." },
		{ "", "--decimal . full point", 0, "improved" },
		{ "", "early late", 0, "'timestamp' seems to be an id or a timestamp" },
		{ "", "-e seq early late", 1, "p50 of seq rose" },
		{ "", "early slow", 1, "p50 of cpu_time rose" },
	};

	ASSERT_EQ(0, shell("touch a.json"));
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++)
		ASSERT_EQ(0, make_log(logs[i][0], logs[i][1], logs[i][2]));
	check_diffs(_metadata, examples, ARRAY_SIZE(examples));
}

TEST_F(folder, logs_with_fractions_come_through_pipes)
{
	static const char both[] =
		"yes 1 | head -30 | { yes 1.1 | head -30 | " DIFF "%s /dev/fd/3 -; } 3<&0";

	EXPECT_EQ(0, shell(both, "-t value:p50=0.1"));
	EXPECT_TRUE(shows("value p50 1 1.1 +0.100 +10.0%%"));
	EXPECT_EQ(0, shell(both, "-t 10%"));
	EXPECT_EQ(1, shell(both, "-t 0.099"));
}

/* In the new one, book does more from the 51st message on, and parse in the first 30. */
static void trace(const char *path, bool is_new, uint64_t capacity)
{
	struct made_ring *ring = new_ring(1, 1);

	for (int i = 0; i < 200; i++) {
		begin(ring, "msg");
		pass(ring, "parse", is_new && i < 30 ? 500 : 100, i);
		pass(ring, "book", is_new && i >= 50 ? 300 : 200, i);
		end(ring, i);
	}
	write_ring(ring, capacity, path);
}

TEST_F(folder, traces_are_compared_by_region)
{
	static const struct example examples[] = {
		{ "", "-t instructions:p50=5% old new", 1, "p50 of instructions in book rose" },
		{ "", "-t instructions:p50@parse=5% old new", 0, "The region parse: 200 old" },
		{ "", "-t self_instructions:p50@msg=0 old new", 0, "self_instructions p50 0 0" },
		{ "", "--region parse -t p95=0 old new", 1, "p95 of cycles in parse rose" },
		{ "", "--region parse --warm-up 30 old new", 0, "90 left out as warm-up" },
		{ "", "--region prase old new", 2, "neither side has the region 'prase'" },
		{ "", "old flight", 2, "a flight recorder keeps the latest" },
		{ "", "--partial old flight", 0, "The gate passes" },
		{ "", "-t p50@book=5% old.csv new.csv", 1, "The region book" },
	};

	ASSERT_EQ(0, shell("mkdir old new flight; touch a.json"));
	trace("old/1" TRACE_SUFFIX, false, SAVED);
	trace("new/1" TRACE_SUFFIX, true, SAVED);
	trace("flight/1" TRACE_SUFFIX, false, 512);
	ASSERT_EQ(0, shell(REPORT "--csv old >old.csv && " REPORT "--csv new >new.csv"));
	check_diffs(_metadata, examples, ARRAY_SIZE(examples));
}

TEST_HARNESS_MAIN
