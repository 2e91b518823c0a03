// SPDX-License-Identifier: GPL-2.0
/* pmcpin report on folders of rings. */
#include <fcntl.h>
#include <sys/file.h>

#include "report.h"
#include "rings.h"

#define JSON REPORT "--json 2>errors "

/* Messages 137, 537 and 937 do more in book. */
static uint64_t extra_of(int tag)
{
	return tag % 400 == 137 ? 5000 + tag : 0;
}

static void write_messages(int nr, uint64_t capacity)
{
	struct made_ring *ring = new_ring(1, 1);

	for (int i = 0; i < nr; i++)
		message(ring, i, extra_of(i));
	write_ring(ring, capacity, "1.ring");
}

static bool blames(const char *region, int nr)
{
	return json_has(printed, "slow", "{'count':%d,'regions':[{'name':'%s','count':%d}]}", nr,
			region, nr);
}

TEST_F(folder, regions_have_total_and_self_figures)
{
	struct made_ring *other = new_ring(1, 2);

	for (int i = 0; i < 100; i++)
		message(other, i, 0);
	write_ring(other, SAVED, "2.ring");
	write_messages(100, SAVED);
	ASSERT_EQ(0, shell(JSON "."));
	EXPECT_TRUE(json_has(printed, "regions",
			     "[{'name':'msg','count':200},{'name':'parse'},{'name':'book'}]"));
	EXPECT_TRUE(json_has(printed, "regions.0.columns.*",
			     "{'name':'instructions','p50':307,'max':307,'self':{'p50':7}}"));
	EXPECT_TRUE(json_has(printed, "regions.2.columns.*", "{'name':'tsc_ticks','min':400}"));
	EXPECT_TRUE(json_has(printed, "tree",
			     "[{'depth':0,'count':200},{'name':'parse','depth':1},{'depth':1}]"));
	EXPECT_TRUE(json_has(printed, "tree.0.columns.1", "{'total':61400,'self':1400}"));
	EXPECT_TRUE(json_has(printed, "", "{'findings':[],'open':[],'slow':{'count':0}}"));
	ASSERT_EQ(0, shell(REPORT "1.ring"));
	EXPECT_TRUE(shows("1.ring: 300 passes in 1 thread from lab"));
	EXPECT_TRUE(shows("Back end: module\nSubtracted for each marker: 80 tsc_ticks, 40 instr"));
	EXPECT_TRUE(shows("\nmsg 100 30.7 us 614 14 307 7 921 21\n"));
}

TEST_F(folder, slow_messages_name_their_region)
{
	write_messages(1000, SAVED);
	ASSERT_EQ(0, shell(JSON "."));
	EXPECT_TRUE(blames("book", 3));
	EXPECT_TRUE(json_has(printed, "slow.samples.0",
			     "{'tag':937,'extra':5937,'within':{'region':'msg','tag':937}}"));
	ASSERT_EQ(0, shell(REPORT "."));
	EXPECT_TRUE(shows("Slow: book did the extra work in 3 passes: 5,137 to 5,937 more instr"));
	EXPECT_TRUE(shows("Tags: 937,\n537, 137."));
	ASSERT_EQ(0,
		  shell(JSON "--region msg --slow-by cycles --slow-above 17000 -n 1 -b cycles ."));
	EXPECT_TRUE(blames("book", 2));
	EXPECT_TRUE(json_has(printed, "regions.0.worst", "[{'values':{'tag':937}}]"));
}

TEST_F(folder, hgrm_is_of_one_region)
{
	write_messages(1000, SAVED);
	ASSERT_EQ(0, shell(REPORT "--hgrm --region book -b instructions ."));
	EXPECT_TRUE(shows("\n200.000 0.500000000000 997 2.00\n"));
	EXPECT_TRUE(shows("#[Max = 6137.000, Total count = 1000]"));
}

TEST_F(folder, flat_stages_in_two_threads_are_judged_and_joined)
{
	struct made_ring *first = new_ring(1, 1), *second = new_ring(2, 2);

	for (int i = 0; i < 1000; i++) {
		begin(first, "a:b");
		work(first, 100);
		mark(first, MARK_NEXT, "book", i);
		work(first, 200 + extra_of(i));
		end(first, i);
		second->now.entry.tsc = first->now.entry.tsc + 1000;
		if (i % 100)
			pass(second, "send", 10, i);
	}
	pass(second, "send", 10, 5000);
	write_ring(first, SAVED, "1.ring");
	write_ring(second, 2048, "2.ring");
	ASSERT_EQ(0, shell(JSON "--span a:b:send --span send:book --span book:book ."));
	EXPECT_TRUE(blames("book", 3));
	EXPECT_TRUE(json_has(printed, "spans.0",
			     "{'count':990,'p50':%d,'unpaired_from':10,'unpaired_to':1}",
			     2 * (310 + 4 * MARKER_WORK) + 1000));
	EXPECT_TRUE(json_has(printed, "spans.0.worst.0", "{'tag':937,'to_thread':2}"));
	EXPECT_TRUE(json_has(printed, "spans.1", "{'count':0,'p50':null}"));
	EXPECT_TRUE(json_has(printed, "spans.2", "{'count':1000,'p50':480}"));
}

/* In both, no pass of the region at fault is above its median. */
TEST_F(folder, rare_and_repeated_regions_are_blamed)
{
	for (int repeats = 0; repeats <= 1; repeats++) {
		struct made_ring *ring = new_ring(1, 1);

		for (int i = 0; i < 1000; i++) {
			begin(ring, "msg");
			work(ring, extra_of(i) ? 60 : 50);
			pass(ring, "large", 9000, 0);
			if (extra_of(i) && !repeats)
				pass(ring, "rehash", 5000, 0);
			for (int left = extra_of(i) && repeats ? 101 : 1; left--;)
				pass(ring, "probe", 50, 0);
			end(ring, i);
		}
		write_ring(ring, SAVED, "1.ring");
		ASSERT_EQ(0, shell(JSON "."));
		EXPECT_TRUE(blames(repeats ? "probe" : "rehash", 3));
		EXPECT_TRUE(json_has(printed, "slow.samples.*", "{'tag':537,'extra':5000}"));
	}
}

/* Each end comes @lag begins after its own. */
static void write_queue(int lag, uint64_t capacity)
{
	struct made_ring *first = new_ring(1, 1), *second = new_ring(1, 2);

	for (int i = 0; i < 200; i++) {
		first->now.entry.tsc += 10000;
		pass(first, "in", 10, 0);
		second->now.entry.tsc = first->now.entry.tsc;
		if (i >= lag)
			pass(second, "out", 10, 0);
	}
	write_ring(first, capacity, "1.ring");
	write_ring(second, capacity, "2.ring");
}

TEST_F(folder, repeated_tags_are_paired_only_if_the_order_is_clear)
{
	write_queue(0, SAVED);
	ASSERT_EQ(0, shell(JSON "--span in:out ."));
	EXPECT_TRUE(json_has(printed, "spans.0", "{'count':200,'max':280,'ambiguous':0}"));
	for (uint64_t capacity = SAVED; capacity <= 256; capacity += 256) {
		write_queue(1, capacity);
		ASSERT_EQ(0, shell(JSON "--span in:out ."));
		EXPECT_TRUE(json_has(printed, "spans.0", "{'count':0,'ambiguous':%d}",
				     capacity ? 256 : 399));
	}
}

/* The first run was killed with message 5 under way. The second has lost that tag's begin. */
TEST_F(folder, restarted_service_gets_no_span_across_its_runs)
{
	struct made_ring *old = new_ring(1, 1), *in = new_ring(2, 2), *out = new_ring(2, 3);

	pass(old, "in", 10, 5);
	for (int i = 0; i < 200; i++) {
		in->now.entry.tsc += 10000;
		pass(in, "in", 10, i);
		out->now.entry.tsc = in->now.entry.tsc;
		pass(out, "out", 10, i);
	}
	write_ring(old, SAVED, "1.ring");
	write_ring(in, 256, "2.ring");
	write_ring(out, 512, "3.ring");
	ASSERT_EQ(0, shell(JSON "--span in:out ."));
	EXPECT_TRUE(json_has(printed, "spans.0", "{'count':128,'max':280,'ambiguous':2}"));
}

TEST_F(folder, open_regions_are_named)
{
	for (int i = 1; i <= 3; i++) {
		struct made_ring *ring = new_ring(1, i);
		char name[16];

		for (int j = 0; i == 2 && j < 100; j++)
			message(ring, j, 0);
		begin(ring, "main");
		work(ring, 960);
		begin(ring, "stuck");
		ring->header.ended = i == 1;
		sprintf(name, "%d.ring", i);
		write_ring(ring, 256, name);
	}
	ASSERT_EQ(0, flock(open("3.ring", O_RDONLY), LOCK_EX));
	ASSERT_EQ(0, shell(JSON "."));
	EXPECT_TRUE(json_has(printed, "open.0.regions",
			     "[{'name':'main','tsc_ticks':2000},{'tsc_ticks':null}]"));
	EXPECT_TRUE(json_has(printed, "open",
			     "[{'state':'exited'},{'state':'killed'},{'state':'running'}]"));
	EXPECT_TRUE(json_has(printed, "findings.*", "{'cause':'unaudited','samples':2}"));
	EXPECT_TRUE(json_has(printed, "tree.*", "{'name':'book','depth':1,'rootless':true}"));
	EXPECT_EQ(0, json_count(printed, "tree.*", "{'name':'book','rootless':false}"));
	ASSERT_EQ(0, shell(REPORT ". | tr -d '\\n'"));
	EXPECT_TRUE(shows("was killed in stuck, within main (open for at least 1 us). Older"));
	EXPECT_TRUE(shows("keeps the latest entries, and 246 older ones made room"));
	ASSERT_EQ(0, shell(REPORT "1.ring && " REPORT "--html 1.ring"));
	EXPECT_EQ(2, times_printed("No pass has ended."));
}

TEST_F(folder, unlike_and_unreadable_rings_are_kept_apart)
{
	static const char *const descriptions[] = {
		DESCRIPTION("module", EVENT("instructions", "0xc1") "," EVENT("tag", "0x3c")),
		DESCRIPTION("none", EVENT("instructions", "")),
		"{\"version\":1,\"events\":[5,null],\"node\":{\"tsc_hz\":5}}",
		"[",
	};

	write_messages(10, SAVED);
	for (int i = 0; i < ARRAY_SIZE(descriptions); i++) {
		struct made_ring *ring = new_ring(1, i + 2);
		char name[16];

		strcpy(ring->header.description, descriptions[i]);
		ring->header.nr_counts = i == 1 ? 0 : NR_COUNTS;
		ring->header.flags = i == 1 ? TRACE_ON_DISK : TRACE_HAS_TALLIES;
		message(ring, 0, 1);
		end(ring, 0);
		sprintf(name, "%d.ring", i + 2);
		write_ring(ring, SAVED, name);
	}
	ASSERT_EQ(0, shell("touch 6.ring && " JSON "."));
	EXPECT_TRUE(json_has(printed, "regions.2.columns.*", "{'name':'tsc_ticks','count':12}"));
	EXPECT_TRUE(json_has(printed, "regions.2.columns.*",
			     "{'name':'instructions','count':10,'max':200,'missing':2}"));
	EXPECT_TRUE(json_has(printed, "regions.2.columns.*",
			     "{'name':'instructions (2.ring)','count':1,'max':201}"));
	EXPECT_TRUE(json_has(printed, "regions.2.columns.*", "{'name':'tag #2','max':603}"));
	EXPECT_TRUE(json_has(printed, "regions.2.columns.*", "{'name':'switches','count':11}"));
	EXPECT_EQ(3, json_count(printed, "findings.*", "{'cause':'unreadable'}"));
	EXPECT_TRUE(json_has(printed, "findings.*", "{'cause':'unpaired','samples':2}"));
	EXPECT_TRUE(json_has(printed, "findings.*", "{'cause':'on-disk','samples':1}"));
}

TEST_F(folder, deep_and_wide_trees_are_bounded)
{
	struct made_ring *ring = new_ring(1, 1);
	char name[16];

	for (int i = 0; i < 1000; i++) {
		sprintf(name, "r%d", i);
		pass(ring, name, i, 0);
	}
	for (int i = 0; i < 2000; i++)
		begin(ring, "deep");
	work(ring, 100000);
	for (int i = 0; i < 2000; i++)
		end(ring, 0);
	write_ring(ring, SAVED, "1.ring");
	ASSERT_EQ(0, shell(REPORT "."));
	EXPECT_GT(300, times_printed("\n"));
	EXPECT_TRUE(shows("2,900 paths are too deep or too brief"));
	EXPECT_TRUE(shows("\nr999 1 999 ns"));
}

TEST_F(folder, exports_have_every_pass)
{
	write_messages(2, SAVED);
	ASSERT_EQ(0, shell(REPORT "--csv -o a.csv . && cat a.csv"));
	EXPECT_EQ(7, times_printed("\n"));
	EXPECT_TRUE(shows("region,process,thread,tag,depth,tsc_start,tsc_end,kernel_entries,"));
	EXPECT_TRUE(shows("\nmsg,1,1,1,0,%llu,%llu,0,0,614,14,307,7,921,21\n", (1ULL << 40) + 1094,
			  (1ULL << 40) + 2028));
	ASSERT_EQ(0, shell(JSON "a.csv"));
	EXPECT_TRUE(json_has(printed, "groups.*", "{'key':'book','samples':2,'p50':400}"));
	EXPECT_TRUE(json_has(printed, "notes", "[]"));
	ASSERT_EQ(0, shell(REPORT "--perfetto ."));
	EXPECT_EQ(6, json_count(printed, "traceEvents.*", "{'ph':'X','pid':1,'tid':1}"));
	EXPECT_TRUE(json_has(printed, "traceEvents.*",
			     "{'ts':0.507,'dur':0.467,'args':{'tag':1,'cycles':921}}"));
	EXPECT_TRUE(json_has(printed, "traceEvents.0", "{'ph':'M','args':{'name':'worker'}}"));

	write_messages(1000, SAVED);
	EXPECT_EQ(2, shell("trap '' XFSZ; ulimit -f 8; " REPORT "--csv -o a.csv . 2>&1"));
	ASSERT_EQ(0, shell("ls; wc -l <a.csv"));
	EXPECT_STREQ("1.ring\na.csv\nerrors\n7\n", printed);
}

TEST_F(folder, names_stay_text)
{
	static const char name[] = "=<i>\"\x1b,\xff";
	struct made_ring *ring = new_ring(1, 1);

	strcpy(ring->header.thread_name, name);
	for (int i = 0; i < 1000; i++)
		pass(ring, name, 100 + extra_of(i), UINT64_MAX - i);
	begin(ring, name);
	write_ring(ring, SAVED, "1.ring");
	ASSERT_EQ(0, shell(REPORT ". && " REPORT "--csv ."));
	EXPECT_EQ(0, times_printed("\x1b") + times_printed("\xff"));
	EXPECT_EQ(1000, times_printed("\n\"'=<i>\"\"\\x1b,\\xff\",1,1,"));
	ASSERT_EQ(0, shell(REPORT "--html ."));
	EXPECT_EQ(0, times_printed("<i>") + times_printed("\x1b"));
	EXPECT_EQ(3, times_printed("<svg"));
	ASSERT_EQ(0, shell(REPORT "--perfetto ."));
	EXPECT_STREQ("=<i>\"\x1b,\\xff", json_string(printed, "traceEvents.2.name"));
	EXPECT_STREQ("18446744073709551615", json_string(printed, "traceEvents.2.args.tag"));
	EXPECT_EQ(1, json_count(printed, "traceEvents.*", "{'ph':'B'}"));
	ASSERT_EQ(0, shell(JSON "."));
	EXPECT_STREQ("=<i>\"\x1b,\\xff", json_string(printed, "regions.0.name"));
}

TEST_F(folder, mistakes_get_their_cure)
{
	static const char *const cases[][2] = {
		{ "empty", "empty has no rings; run a program" },
		{ "bad", "no ring in bad can be read, as 1.ring is cut off" },
		{ "2.ring", "cannot read 2.ring" },
		{ "gone", "cannot read gone: No such file or directory; check the path" },
		{ ". bad", "cannot be merged" },
		{ "--span msg .", "--span takes two regions" },
		{ "--span msg:boook .",
		  "no region 'boook'; give each side of --span one of: msg," },
		{ "--span mgs:book .", "no region 'mgs'" },
		{ "--region x .", "no region 'x'; give --region one of: msg, parse, book" },
		{ "--by x .", "no column 'x'" },
		{ "--svg timeline .", "--svg does not apply to a trace" },
		{ "--hgrm .", "give --region" },
		{ "--hgrm --region msg --span msg:book .", "and no --span" },
		{ "--folded .", "--folded applies only to a file of pmcpin record" },
		{ "--csv --json .", "--json does not go with --csv" },
		{ "--csv --perfetto .", "only one of --csv and --perfetto" },
		{ "--csv a.csv", "--csv applies only to a folder of rings" },
		{ "-o 1.ring .", "would replace a ring" },
	};

	write_messages(1, SAVED);
	ASSERT_EQ(0, shell("mkdir empty bad && touch bad/1.ring a.csv"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(2, shell(REPORT "%s 2>&1", cases[i][0]));
		EXPECT_TRUE(shows("%s", cases[i][1]));
		EXPECT_EQ(1, times_printed("\n"));
	}
}

/* A program's own ring and a saved one. Never write them again. */
TEST_F(folder, version_1_stays_readable)
{
	for (int saved = 0; saved <= 1; saved++) {
		ASSERT_EQ(0, shell("gzip -dc %s-%s-v1.ring.gz >1.ring",
				   "\"${PMCPIN%/build/*}\"/selftests/unit/data/regions",
				   saved ? "saved" : "live"));
		ASSERT_EQ(0, shell(JSON "."));
		EXPECT_TRUE(json_has(printed, "regions.*", "{'name':'msg','count':3}"));
		EXPECT_TRUE(json_has(printed, "regions.*.columns.*", "{'name':'instructions',%s}",
				     "'min':307,'max':309,'self':{'max':7}"));
		EXPECT_TRUE(json_has(printed, "regions.0.columns.*",
				     "{'name':'instructions','min':924}"));
		EXPECT_TRUE(json_has(printed, "", "{'findings':[],'tsc_hz':2000000000}"));
	}
}

TEST_HARNESS_MAIN
