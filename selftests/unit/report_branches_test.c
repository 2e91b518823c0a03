// SPDX-License-Identifier: GPL-2.0
/* The saved form of branches, and what a report makes of it. Run it from the top of the tree. */
#include "measure/recorder.h"
#include "report.h"

#define SAMPLE "\"$DATA\"/branches-v1.csv"
#define COPY   "cp " SAMPLE " a.csv && cp " SAMPLE ".json a.csv.json && "
#define SLOW   REPORT "--slow-above 1000 "

#define BOOK_RANGE "\"start\": \"0x1000\", \"end\": \"0x2000\", \"offset\": \"0x3000\", "
#define BOOK_FILE  "\"build_id\": \"abcd\", \"path\": \"/no/book\"\n"

#define P   PMCPIN_BRANCH_PREDICTED
#define M   PMCPIN_BRANCH_MISPREDICTED
#define GAP PMCPIN_BRANCH_AFTER_GAP

/* Released programs have these compiled in. */
_Static_assert(sizeof(struct pmcpin_raw_sample) == 48, "a row");
_Static_assert(sizeof(struct pmcpin_recorder_options) == 24, "the options");
_Static_assert(offsetof(struct pmcpin_recorder, ecx) == 44, "a recorder");

static __attribute__((constructor)) void find_data(void)
{
	setenv("DATA", realpath("selftests/unit/data", NULL), 1);
}

/* The first three are slow, and alone have the branch from 0x1030. All have that from 0x1010. */
static const struct pmcpin_branches snapshots[] = {
	{ .nr = 4,
	  .entries = { { 0x1010, 0x1020, 3, P },
		       { 0x1050, 0x1060 },
		       { 0x1050, 0x1060 },
		       { 0x1030, 0x1040, 65535, M } } },
	{ .nr = 3,
	  .flags = PMCPIN_SNAPSHOT_FROZEN,
	  .entries = { { 0x1010, 0x1020 }, { 0x1050, 0x1060 }, { 0x1030, 0x1040 } } },
	{ .nr = 4,
	  .entries = { { 0x1010, 0x1020 },
		       { 0x1050, 0x1060 },
		       { 0x1030, 0x1040 },
		       { 0xffffffff81000000, 0x9000 } } },
	{ .nr = 2, .entries = { { 0x1010, 0x1020, 0, GAP }, { 0x1030, 0x1040 } } },
	{ .nr = 1, .flags = PMCPIN_SNAPSHOT_GAP, .entries = { { 0x1030, 0x1040 } } },
	{ .nr = 0 },
};

static struct pmcpin_recorder *make_up_with(uint32_t filter, uint32_t request)
{
	struct recorded_event event = { "instructions", { PMCPIN_FIXED(0), PMCPIN_COUNT_USER } };
	struct recorder source = {
		.snapshots = { .capacity = 1, .nr_used = 6, .above = 99, .missed = 1 }
	};
	struct pmcpin_recorder *hot = &source.hot;
	struct recorder *made = pmcpin_recorder_create(&event, 1, PMCPIN_KEEP_ALL, 8, NULL);

	source.snapshots.mappings = pmcpin_mappings();
	source.snapshots.mappings.lines = BOOK_RANGE BOOK_FILE;
	pmcpin_snapshots_merge(&made->snapshots, &hot, 1, NULL);
	for (unsigned int i = 0; i < 8; i++) {
		struct pmcpin_sample sample = { .tag = i,
						.tsc_start = (1ULL << 60) + 1000ULL * i + 1,
						.tsc_ticks = 500 - i / 2,
						.thread = 4321,
						.counted = 1,
						.counts = { i < 3 ? 5000 - i : 106 - i } };
		struct pmcpin_raw_sample *raw = made->hot.next;
		struct pmcpin_branches branches;

		pmcpin_recorder_append(made, &sample);
		if (i >= ARRAY_SIZE(snapshots))
			continue;
		branches = snapshots[i];
		branches.filter = PMCPIN_BRANCHES_ANY | PMCPIN_BRANCHES_USER | filter;
		branches.request.flags = request;
		pmcpin_snapshots_attach(&made->snapshots, raw, 0, &branches);
	}
	return &made->hot;
}

static struct pmcpin_recorder *make_up(void)
{
	return make_up_with(0, 0);
}

TEST_F(folder, snapshots_that_reached_the_limit_say_so)
{
	struct pmcpin_recorder *recorder =
		make_up_with(0, PMCPIN_SNAPSHOT_NEWEST(4 + BRANCHES_OF_END));

	ASSERT_EQ(0, pmcpin_recorder_save(recorder, "a.csv", NULL));
	ASSERT_EQ(0, shell("cat a.csv.json"));
	EXPECT_TRUE(json_has(printed, "branches.snapshots.2", "{'tag':2,'newest':4}"));
	ASSERT_EQ(0, shell(SLOW "a.csv"));
	EXPECT_TRUE(shows("limited 2 snapshots; raise it"));
	EXPECT_EQ(2, times_printed("kept only the last 4"));
	ASSERT_EQ(0, shell(SLOW "--json a.csv 2>errors"));
	EXPECT_TRUE(json_has(printed, "branches.samples.*.branches", "{'newest':4}"));
	EXPECT_TRUE(json_has(printed, "branches.samples.*.branches", "{'newest':null}"));
}

TEST_F(folder, only_a_gap_at_the_bottom_is_put_down_to_no_history)
{
	ASSERT_EQ(0,
		  pmcpin_recorder_save(make_up_with(PMCPIN_BRANCHES_NO_HISTORY, 0), "a.csv", NULL));
	ASSERT_EQ(0, shell("sed -i 's/M 65535\"/&, \"gap\"/' a.csv.json && " SLOW "a.csv"));
	EXPECT_EQ(1, times_printed("They end at a gap"));
	EXPECT_TRUE(shows("a switch forgets") && shows("to keep them"));
	EXPECT_EQ(2, times_printed("may be older than the sample"));
}

TEST_F(folder, the_files_are_those_of_version_1)
{
	/* Without what depends on the node and its back end, and this program's own mappings. */
	const char *lasting =
		"sed -E '/\"(pmcpin|saved|node|backend.*)\"/d; /\"path\"/{/no.book/!d}'";

	ASSERT_EQ(0, pmcpin_recorder_save(make_up(), "a.csv", NULL));
	EXPECT_EQ(0, shell("diff a.csv " SAMPLE " >&2"));
	EXPECT_EQ(0, shell("%s a.csv.json >seen && %s " SAMPLE ".json | diff - seen >&2", lasting,
			   lasting));
	EXPECT_EQ(0, shell("python3 -m json.tool a.csv.json"));
}

TEST_F(folder, the_report_finds_the_way_into_the_slow_samples)
{
	ASSERT_EQ(0, shell(SLOW SAMPLE));
	EXPECT_TRUE(shows("6 snapshots, 3 of slow samples. 3 of those took the branch from book"));
	EXPECT_TRUE(shows("from to of 3 slow of 3 others\nbook+0x3030 book+0x3040 3 0\n"
			  "book+0x3050 book+0x3060 3 0\nbook+0x3010 book+0x3020 3 1\n\n"));
	EXPECT_TRUE(shows("line 2 (tag 0, slow), newest first, filter any,u\n"
			  "from to cycles predicted\nbook+0x3010 book+0x3020 3 yes\n"));
	EXPECT_TRUE(shows("book+0x3030 book+0x3040 65,535 MISSED\n"));
	EXPECT_TRUE(shows("0xffffffff81000000 (kernel) 0x9000 - -\n"));
	EXPECT_TRUE(shows("book+0x3020 - -\n(gap)\nbook+0x3030") && shows("predicted\n(gap)\n"));
	EXPECT_EQ(2, times_printed("may be older than the sample"));
	EXPECT_EQ(1, times_printed("froze"));
	EXPECT_TRUE(shows("None was recorded") && shows("no snapshot of 1 sample above"));

	ASSERT_EQ(0, shell(SLOW "--worst 2 --html " SAMPLE " 2>errors"));
	EXPECT_EQ(2, times_printed("<h2>Last branches"));
	EXPECT_TRUE(shows("<td class='words'>MISSED</td>"));

	ASSERT_EQ(0, shell(SLOW "--json " SAMPLE " 2>errors"));
	EXPECT_TRUE(json_has(printed, "branches", "{'snapshots':6,'slow':3,'missed':1}"));
	EXPECT_TRUE(json_has(printed, "branches.common.0.from",
			     "{'binary':'/no/book','offset':'0x3030'}"));
	EXPECT_TRUE(json_has(printed, "branches.samples.*.branches.entries.*",
			     "{'mispredicted':true,'cycles':65535,'after_gap':false}"));
	EXPECT_TRUE(json_has(printed, "branches.samples.*.branches.entries.*",
			     "{'mispredicted':null,'cycles':null,'after_gap':true}"));
}

TEST_F(folder, brstack_has_a_line_for_each_snapshot)
{
	ASSERT_EQ(0, shell(REPORT "--brstack " SAMPLE " 2>errors | tr ' ' _"));
	EXPECT_EQ(6, times_printed("\n"));
	EXPECT_TRUE(shows("_0x1010/0x1020/P/-/-/3/__0x1050/0x1060/-/-/-/0/__"));
	EXPECT_TRUE(shows("_0x1030/0x1040/M/-/-/65535/_\n"));
	EXPECT_EQ(2, shell(REPORT "--brstack \"$DATA\"/samples-v1.csv 2>&1"));
	EXPECT_TRUE(shows("there are no branches"));
}

TEST_F(folder, snapshots_find_their_lines_or_are_left_out)
{
	static const char *const cases[][2] = {
		{ "sort -r", "line 9 (tag 0, slow)" },
		{ "cut -d, -f2,4-", "line 2 (tag 0, slow)" },
		{ "cut -d, -f3-", "line 2 (tag 0, slow)" },
		{ "sed -E 's/[0-9]{19}/1.15292E+18/'", "line 2 (tag 0, slow)" },
		{ "sed 2d", "no one line fits 1 snapshot," },
		{ "sed 2p", "no one line fits 1 snapshot," },
		{ "sed s/^4321/7/", "no one line fits 6 snapshots," },
		{ "cut -d, -f1,4-", "no one line fits 6 snapshots," },
		{ "cut -d, -f1-3,5-", "no one line fits 6 snapshots," },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, shell(COPY "LC_ALL=C %s " SAMPLE " >a.csv && " SLOW "a.csv",
				   cases[i][0]));
		EXPECT_TRUE(shows("%s", cases[i][1]));
	}
	ASSERT_EQ(0, shell(COPY SLOW "a.csv " SAMPLE));
	EXPECT_TRUE(shows("12 snapshots, 6 of slow samples. 6 of those"));
}

TEST_F(folder, damaged_branches_are_ignored_with_a_note)
{
	static const char *const edits[] = {
		"s/^    \"version\": 1/\"version\": 2/",
		"s/\"snapshots\": \\[/&7,/",
		"s/\"mappings\"/\"m\"/",
		"s/\"0x3000\"/\"3000\"/",
		"s/\"abcd\"/null/",
		"s/ M 65535/ X 65535/",
		"s/ M 65535/ M 65535x/",
		"s/ M 65535/ M 4294967296/",
		"s/ M 65535/ /",
		"s/ 0x1040 M 65535//",
		"s/0x9000/0x10000000000000000/",
		"s/\"gap\"/null/",
		"s/\"tag\": 5,//",
		"s/\"0x1030 0x1040 M 65535\"/&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&,&/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(edits); i++) {
		ASSERT_EQ(0, shell(COPY "sed -i '%s' a.csv.json && " SLOW "a.csv", edits[i]));
		EXPECT_TRUE(shows("are damaged or of a later version") && shows("Slow: 3 samples"))
		TH_LOG("%s", edits[i]);
		EXPECT_EQ(0, times_printed("Last branches"));
	}
	for (int cut = 3; cut < 1500; cut += 211) {
		ASSERT_EQ(0, shell(COPY "truncate -s -%d a.csv.json && " SLOW "a.csv", cut));
		EXPECT_TRUE(shows("is no description") && shows("Slow: 3 samples"));
	}
}

TEST_HARNESS_MAIN
