// SPDX-License-Identifier: GPL-2.0
/* pmcpin report on traces that invite a wrong verdict. */
#include "report.h"
#include "rings.h"

#define JSON		REPORT "--json 2>errors "
#define TEXT(arguments) REPORT arguments " | tr -s '\\n ' ' '"

static void recurse(struct made_ring *ring, int depth, uint64_t tag)
{
	for (int i = 0; i < depth; i++) {
		begin(ring, "walk");
		work(ring, 100);
		pass(ring, "leaf", 9, tag);
	}
	while (depth--)
		end(ring, tag);
}

TEST_F(folder, recursion_is_judged_by_its_outermost_passes)
{
	for (int wrapped = 0; wrapped <= 1; wrapped++) {
		struct made_ring *ring = new_ring(1, 1);

		for (int i = 1; i <= 5000; i++) {
			if (wrapped)
				begin(ring, "msg");
			recurse(ring, i % 1000 ? 4 : 41, i);
			if (wrapped)
				end(ring, i);
		}
		/* To be killed in one is no mistake. */
		for (int i = 0; i < 3; i++)
			begin(ring, "walk");
		ring->header.ended = 0;
		write_ring(ring, SAVED, "1.ring");
		ASSERT_EQ(0, shell(JSON "."));
		EXPECT_TRUE(json_has(printed, "slow", "{'count':5,'regions':[{'name':'walk'}]}"));
		EXPECT_EQ(5, json_count(printed, "slow.samples.*", "{'extra':3700,'passes':41}"));
		EXPECT_TRUE(json_has(printed, "regions.*", "{'name':'walk','count':20185}"));
		EXPECT_TRUE(json_has(printed, "findings", "[{'cause':'unaudited'}]"));
	}
	ASSERT_EQ(0, shell(TEXT("--region leaf --slow-above 5 .")));
	EXPECT_TRUE(shows("no region did more than usual in 20,185 passes above the limit"));
	EXPECT_EQ(0, times_printed(" 0 more"));
}

/* Every @period messages, check returns without its END. Message 500 is slow. */
static void write_leaks(int nr, int period, bool in_session, bool exits)
{
	struct made_ring *ring = new_ring(1, 1);

	if (in_session)
		begin(ring, "session");
	for (int i = 1; i <= nr; i++) {
		begin(ring, "msg");
		pass(ring, "parse", i == 500 ? 9000 : 100, i);
		begin(ring, "check");
		work(ring, 100);
		if (i % period)
			end(ring, i);
		pass(ring, "send", 500, i);
		end(ring, i);
	}
	if (in_session)
		end(ring, 0);
	ring->header.ended = exits;
	write_ring(ring, SAVED, "1.ring");
}

TEST_F(folder, missing_end_is_named_and_blames_nobody)
{
	static const struct {
		int nr;
		bool in_session, exits;
	} cases[] = { { 5000, false, true }, { 5000, true, true }, { 5000, false, false },
		      { 1500, false, true }, { 1500, true, true }, { 2500, true, true } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		write_leaks(cases[i].nr, 1000, cases[i].in_session, cases[i].exits);
		ASSERT_EQ(0, shell(JSON "."));
		EXPECT_TRUE(json_has(printed, "findings.0", "{'cause':'missing-end'}"));
		EXPECT_TRUE(json_has(printed, "slow.samples", "[{'region':'parse','tag':500}]"));
		ASSERT_EQ(0, shell(TEXT(".")));
		EXPECT_TRUE(shows("END is missing in thread 1, likely in check, so msg nests in"));
		EXPECT_TRUE(shows("Unjudged: "));
	}
	write_leaks(900, 1000, true, true);
	ASSERT_EQ(0, shell(JSON "."));
	EXPECT_TRUE(json_has(printed, "findings", "[]"));
	write_leaks(5000, 1, false, true);
	ASSERT_EQ(0, shell(JSON "."));
	EXPECT_TRUE(json_has(printed, "findings", "[{'cause':'%s'},{'cause':'%s'}]", "missing-end",
			     "too-deep"));
	EXPECT_TRUE(json_has(printed, "slow", "{'count':0}"));
}

TEST_F(folder, copies_of_a_ring_count_once)
{
	static const char *const names[] = { "a.ring", "b.ring", "c.ring", "exec.ring" };

	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		struct made_ring *ring = new_ring(1, 1);

		ring->header.created = i == 3;
		for (int j = 0; j < (i == 1 ? 20 : 10); j++)
			message(ring, j, 0);
		write_ring(ring, i == 2 ? 256 : SAVED, names[i]);
	}
	ASSERT_EQ(0, shell(JSON "."));
	EXPECT_TRUE(json_has(printed, "regions.0", "{'name':'msg','count':30}"));
	EXPECT_EQ(2, json_count(printed, "findings.*", "{'cause':'copy'}"));
	EXPECT_TRUE(shows("a.ring is the same ring as b.ring"));
}

TEST_F(folder, instances_pair_their_own_tags_and_peers_each_others)
{
	for (int peers = 0; peers <= 1; peers++) {
		struct made_ring *one = new_ring(1, 1), *two = new_ring(2, 2);

		two->now.entry.tsc += 100;
		for (int i = 0; i < 100; i++) {
			pass(one, "in", 10, i);
			work(one, 1000);
			pass(one, "out", 10, i);
			pass(two, peers ? "out" : "in", 10, i);
			work(two, 100);
			pass(two, peers ? "in" : "out", 10, i);
			work(two, 900);
		}
		write_ring(one, SAVED, "1.ring");
		write_ring(two, SAVED, "2.ring");
		ASSERT_EQ(0, shell(JSON "--span in:out ."));
		EXPECT_TRUE(json_has(printed, "spans.0", "{'count':200,'min':%d,'max':%d}",
				     peers ? 200 : 480, peers ? 1800 : 2280));
	}
}

TEST_F(folder, few_pairs_are_called_a_biased_part)
{
	struct made_ring *ring = new_ring(1, 1);

	for (int i = 1; i <= 5000; i++) {
		pass(ring, "in", 10, i % 16);
		if (i % 7)
			pass(ring, "out", 10, i % 16);
	}
	write_ring(ring, SAVED, "1.ring");
	ASSERT_EQ(0, shell(TEXT("--span in:out .")));
	EXPECT_TRUE(shows("make the tags unique. The percentiles are of a small, perhaps biased"));
}

TEST_F(folder, time_alone_has_noise_and_cold_starts)
{
	struct made_ring *ring = new_ring(1, 1);

	ring->header.nr_counts = 0;
	strcpy(ring->header.description, DESCRIPTION("none", ""));
	for (int i = 0; i < 1000; i++) {
		pass(ring, "noisy", i % 200 == 7 ? 3 * MARKER_WORK : 0, i);
		pass(ring, "steps", i % 4 ? 0 : MARKER_WORK, i);
		pass(ring, "cold", i ? 0 : 90000, i);
		pass(ring, "once", i == 5 ? 8000 : 0, i);
		pass(ring, "book", i % 200 == 9 ? 2000 : 0, i);
		pass(ring, "a b", i % 4 ? 100 : 2000, i);
	}
	write_ring(ring, SAVED, "1.ring");
	ASSERT_EQ(0, shell(REPORT ". | grep -E '^Slow(:| only)' | sed 's/ more.*//'"));
	EXPECT_STREQ("Slow: book stands out in 5 passes: 4,000\n"
		     "Slow: once stands out in 1 pass: 16,000\n"
		     "Slow only in a thread's first pass: cold.\n",
		     printed);
	ASSERT_EQ(0, shell(TEXT("--region steps .")));
	EXPECT_TRUE(shows("no pass stands out"));
	ASSERT_EQ(0, shell(TEXT("--region 'a b' .")));
	EXPECT_TRUE(shows("add --region 'a b' --slow-above 200 "));
}

TEST_HARNESS_MAIN
