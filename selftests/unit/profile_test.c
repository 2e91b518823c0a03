// SPDX-License-Identifier: GPL-2.0
/* pmcpin report on a file that the first pmcpin record wrote, and on what can befall one. */
#include "profile/format.h"
#include "profile/profile.h"
#include "report.h"
#include "subcommands.h"

#define SECONDS 120
/* Its programs are not to be found. */
#define PROFILE REPORT "--symfs /nowhere "

/* Where its chunks end, and how many samples of the first event it has had by then. */
static const struct {
	size_t end, samples;
} chunks[] = {
	{ 619, 0 }, { 727, 0 }, { 827, 0 }, { 922, 0 }, { 1198, 2 }, { 1650, 5 }, { 1758, 5 }
};

enum {
	START,
	SAMPLES = 4,
};

static unsigned char bytes[4096];
static size_t size;

static __attribute__((constructor)) void load_sample(void)
{
	FILE *file = fopen("selftests/unit/data/profile-v1.data", "r");

	if (!file)
		abort();
	size = fread(bytes, 1, sizeof(bytes), file);
	fclose(file);
}

static void save_bytes(size_t length)
{
	FILE *file = create("a.data");

	fwrite(bytes, 1, length, file);
	fclose(file);
}

/* Without the cost of an exec. The report and the errors become the output. */
static int report_on(size_t length)
{
	int ends[2], status;
	FILE *output;

	save_bytes(length);
	if (pipe(ends))
		abort();
	if (!fork()) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		optind = 0;
		_exit(report_main(3, (char *[]){ "report", "--symfs=/nowhere", "a.data", NULL }));
	}
	close(ends[1]);
	output = fdopen(ends[0], "r");
	printed[fread(printed, 1, sizeof(printed) - 1, output)] = '\0';
	fclose(output);
	return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Whether the report has just the chunks that end by @whole, and warns. */
static bool stops_before(size_t whole, int status)
{
	size_t last = 0;

	if (whole < chunks[START].end)
		return status == 2 && times_printed("\n") == 1;
	while (chunks[last + 1].end <= whole)
		last++;
	return !status && shows("Warning: a.data is ") && !times_printed(" counted") &&
	       shows("GT_32: %zu samples,", chunks[last].samples);
}

static struct chunk_header *chunk_after(size_t n)
{
	return (void *)(bytes + chunks[n].end);
}

static void seal(struct chunk_header *header)
{
	header->checksum = chunk_checksum(header, header + 1);
}

TEST_F(folder, version_1_opens)
{
	save_bytes(size);
	ASSERT_EQ(0, shell(PROFILE "a.data"));
	EXPECT_TRUE(shows("a.data: samples of hot-spots load\n"));
	EXPECT_TRUE(shows("GT_32: 5 samples, one in 20,011 events; 0 lost; 110,816 counted\n"));
	EXPECT_TRUE(shows("3 60.00%% +0x4750 (unknown) hot-spots\n2 40.00%% +0x4740 "));
	EXPECT_TRUE(shows("2 40.00%% 400 200.0 200 RAM 179 0x562f66bd83c0 hot-spots\n"
			  "3 60.00%% 150 50.0 50 L3 179 0x562f66bd8380 hot-spots\n"));
	EXPECT_TRUE(shows("3 75.00%% (unknown) hot-spots -\n1 25.00%% (unknown) ld-linux"));
	EXPECT_TRUE(shows("Note: cannot read /nowhere/usr/bin/hot-spots"));
	EXPECT_EQ(0, times_printed("Warning"));

	ASSERT_EQ(0, shell("cat a.data | " PROFILE "--json -n 1 -"));
	EXPECT_TRUE(json_has(printed, "", "{'version':1,'kind':'profile','complete':true}"));
	EXPECT_TRUE(json_has(printed, "events.*",
			     "{'period':30011,'samples':4,'lost':0,'total':136005}"));
	EXPECT_TRUE(json_has(printed, "events.*.data",
			     "[{'samples':2,'share':0.400000,'latency_sum':400}]"));
	EXPECT_EQ(1, json_count(printed, "events.*.data.*.address", "*"));
}

TEST_F_TIMEOUT(folder, a_cut_at_any_byte_loses_only_what_is_not_whole, SECONDS)
{
	ASSERT_EQ(chunks[ARRAY_SIZE(chunks) - 1].end, size);
	for (size_t length = 0; length < size; length++) {
		ASSERT_TRUE(stops_before(length, report_on(length)))
		TH_LOG("after %zu bytes: %s", length, printed);
		ASSERT_TRUE(!length || shows(" is cut off "));
	}
	EXPECT_EQ(0, report_on(size + 1));
	EXPECT_TRUE(shows("goes on after its end"));
}

TEST_F_TIMEOUT(folder, nothing_is_taken_from_a_damaged_chunk, SECONDS)
{
	for (size_t at = sizeof(struct file_header); at < size; at += 3) {
		bytes[at] ^= 1 << at % 8;
		ASSERT_TRUE(stops_before(at, report_on(size)))
		TH_LOG("at byte %zu: %s", at, printed);
		bytes[at] ^= 1 << at % 8;
	}
	save_bytes(size - 1);
	ASSERT_EQ(0, shell(PROFILE "--json a.data 2>errors"));
	EXPECT_TRUE(json_has(printed, "", "{'complete':false,'problems':[{'code':'cut-off'}]}"));
	ASSERT_EQ(0, shell("cat errors"));
	EXPECT_TRUE(shows("pmcpin: warning: a.data is cut off after 1,650 bytes"));
}

TEST_F(folder, a_good_checksum_does_not_excuse_nonsense)
{
	struct chunk_header *header = chunk_after(SAMPLES);
	struct saved_sample *last = (struct saved_sample *)(header + 1) + 4, saved;

	memcpy(&saved, last, sizeof(saved));
	for (int i = 0; i < 3; i++) {
		struct saved_sample bad = saved;

		bad.record.index = i == 0 ? 3 : 0;
		bad.code_object = i == 1 ? 3 : 0;
		bad.data_object = i == 2 ? 3 : 0;
		memcpy(last, &bad, sizeof(bad));
		seal(header);
		EXPECT_TRUE(stops_before(chunks[SAMPLES].end, report_on(size)));
	}

	/* A chunk of a later type is skipped, but the end knows how many samples there were. */
	header->type = CHUNK_END + 1;
	seal(header);
	EXPECT_EQ(0, report_on(size));
	EXPECT_TRUE(shows("damaged after 1,650 bytes") && shows("GT_32: 2 samples,"));
}

TEST(groups_keep_their_rows_as_they_grow)
{
	const uint32_t nr = 5000;
	struct groups groups;

	init_groups(&groups, 2);
	for (uint64_t i = 0; i < 3 * nr; i++) {
		uint64_t row = i % nr, keys[] = { row % 7, row / 7 << 32 };

		ASSERT_EQ(row, add_to_group(&groups, keys, 1ULL << 31));
	}
	EXPECT_EQ(nr, groups.table.nr);
	EXPECT_EQ(3ULL << 31, value_at(size_column(&groups), nr - 1));
	free_groups(&groups);
}

TEST_F(folder, a_newer_version_is_refused)
{
	bytes[offsetof(struct file_header, version)]++;
	EXPECT_EQ(2, report_on(size));
	EXPECT_TRUE(shows("version 2 of the format, and this pmcpin reads up to 1; upgrade it\n"));
}

TEST_F(folder, what_is_for_csv_is_refused)
{
	static const char *const options[] = { "by x",	       "group x",      "slow-by x",
					       "slow-above 1", "svg timeline", "hgrm",
					       "brstack" };

	save_bytes(size);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		EXPECT_EQ(2, shell(PROFILE "--%s a.data 2>&1", options[i]));
		EXPECT_TRUE(shows("--%.*s does not apply to a file of pmcpin record",
				  (int)strcspn(options[i], " "), options[i]));
	}
	save("b.csv", "tsc_ticks\n1\n");
	EXPECT_EQ(2, shell(PROFILE "b.csv a.data 2>&1"));
	EXPECT_TRUE(shows("give it alone"));
}

TEST_F(folder, folded_stacks_are_of_one_event_and_keep_unknown_code)
{
	static const char *const refused[][2] = {
		{ "--folded a.data", "several events; give --event one of: MEM_TRANS" },
		{ "--folded -e r8203 a.data", "'r8203' was not sampled" },
		{ "-e instructions a.data", "--event chooses the samples for --folded" },
		{ "--folded --html a.data", "give only one of" },
		{ "--folded b.csv", "--folded applies only to a file of pmcpin record" },
	};

	save_bytes(size);
	save("b.csv", "tsc_ticks\n1\n");
	ASSERT_EQ(0, shell(PROFILE "--folded -n 1 -e BRANCHES a.data 2>errors"));
	EXPECT_STREQ("hot-spots;[unknown] 3\nld-linux-x86-64.so.2;[unknown] 1\n", printed);
	ASSERT_EQ(0, shell("cat errors"));
	EXPECT_TRUE(shows("note: cannot read /nowhere/usr/bin/hot-spots"));
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_EQ(2, shell(PROFILE "%s 2>&1", refused[i][0]));
		EXPECT_TRUE(shows("%s", refused[i][1]));
	}
}

TEST(folded_stacks_part_core_types_and_add_no_periods_up)
{
	static struct profile profile = {
		.nr_events = 4,
		.events = { { "cycles", "cpu_core", 0 },
			    { "cycles", "cpu_core", 1009 },
			    { "cycles", "cpu_atom", 1009 },
			    { "cycles", "cpu_atom", 2003 } },
	};
	FILE *file = fmemopen(printed, sizeof(printed), "w");

	for (unsigned int i = 0; i < profile.nr_events; i++) {
		init_event(&profile.events[i]);
		for (unsigned int n = 0; n < i; n++)
			count_sample(&profile.events[i], &(struct pmcpin_pebs_record){},
				     locate_in(&profile.symbolizer, NULL, n), NULL, 0);
		rank_event(&profile, &profile.events[i]);
	}
	profile_as_folded(file, &profile, NULL);
	fclose(file);
	EXPECT_STREQ("cpu_core;[unknown];[unknown] 1\ncpu_atom;[unknown];[unknown] 2\n", printed);
}

TEST_F(folder, the_page_has_the_tables_and_the_warnings)
{
	save_bytes(size - 1);
	ASSERT_EQ(0, shell(PROFILE "--html a.data 2>/dev/null"));
	EXPECT_TRUE(shows("<aside>\n<p>Warning: a.data is cut off"));
	EXPECT_TRUE(shows("<b>5</b><small>samples of MEM_TRANS"));
	EXPECT_TRUE(shows("<td>3</td><td>60.00%%</td><td class='words'>+0x4750</td>"));
	EXPECT_TRUE(shows("</body>\n</html>\n"));
}

TEST_F(folder, record_refuses_bad_options_before_it_touches_anything)
{
	static const char *const cases[][2] = {
		{ "", "no command was given" },
		{ "-c 0 true", "nothing would be sampled" },
		{ "-c 1009, true", "--period takes a number" },
		{ "-e branches -c 1009,1013 true", "2 periods for 1 event;" },
		{ "--follow gdb true", "--follow takes perf, ptrace or none" },
		{ "-o - true", "give -o a file of its own" },
		{ "-o none/a true", "cannot write to 'none/a'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(125, shell("\"$PMCPIN\" record %s 2>&1", cases[i][0]));
		EXPECT_TRUE(shows("%s", cases[i][1]));
	}
	ASSERT_EQ(0, shell("ls -A"));
	EXPECT_STREQ("", printed);
}

TEST_HARNESS_MAIN
