// SPDX-License-Identifier: GPL-2.0
/* Branch filters from their names, and branches as text. */
#include <errno.h>

#include "kselftest_harness.h"
#include "lists.h"

#define ANY    PMCPIN_BRANCHES_ANY
#define USER   PMCPIN_BRANCHES_USER
#define KERNEL PMCPIN_BRANCHES_KERNEL

#define NO_HISTORY PMCPIN_BRANCHES_NO_HISTORY

TEST(names_become_a_filter)
{
	static const struct {
		const char *names;
		uint32_t filter;
	} cases[] = {
		{ "any", ANY },
		{ "cond", PMCPIN_BRANCHES_CONDITIONAL },
		{ "call,return", PMCPIN_BRANCHES_CALLS | PMCPIN_BRANCHES_RETURNS },
		{ " Indirect\t, K ", PMCPIN_BRANCHES_INDIRECT | KERNEL },
		{ "stack,u,stack", PMCPIN_BRANCHES_CALL_STACK | USER },
		{ "u", ANY | USER },
		{ "k,u", ANY | USER | KERNEL },
		{ "no-history", ANY | NO_HISTORY },
		{ "call,no-history", PMCPIN_BRANCHES_CALLS | NO_HISTORY },
	};
	uint32_t filter;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		filter = UINT32_MAX;
		EXPECT_EQ(0, pmcpin_branches_parse(cases[i].names, &filter, NULL));
		EXPECT_EQ(cases[i].filter, filter);
	}
}

TEST(a_bad_name_is_quoted_and_changes_nothing)
{
	static const char *const cases[][2] = {
		{ "", "''" },
		{ "any,", "''" },
		{ ",any", "''" },
		{ "an", "'an'" },
		{ "call,calls", "'calls'" },
		{ "any u", "'any u'" },
		{ "a\nb", "'a" },
		{ NULL, "''" },
	};
	struct pmcpin_error why;
	uint32_t filter = 0x55;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EINVAL, pmcpin_branches_parse(cases[i][0], &filter, &why));
		EXPECT_EQ(PMCPIN_REASON_SYNTAX, why.reason);
		EXPECT_TRUE(is_sentence(&why) && strstr(why.text, cases[i][1]))
		TH_LOG("%s", why.text);
		EXPECT_EQ(0x55, filter);
	}
}

TEST(a_long_name_leaves_room_for_the_cure)
{
	char names[1000] = "";
	struct pmcpin_error why;
	uint32_t filter;

	memset(names, 'x', sizeof(names) - 1);
	EXPECT_EQ(-EINVAL, pmcpin_branches_parse(names, &filter, &why));
	EXPECT_NE(NULL, strstr(why.text, "stack, u and k, or add no-history"));
}

TEST(every_flag_has_the_name_that_it_is_parsed_from)
{
	uint32_t named = 0, filter;

	for (uint32_t flag = 1; flag; flag <<= 1) {
		const char *name = pmcpin_branches_name(flag);

		if (!name)
			continue;
		named |= flag;
		ASSERT_EQ(0, pmcpin_branches_parse(name, &filter, NULL));
		EXPECT_EQ(flag & (USER | KERNEL | NO_HISTORY) ? flag | ANY : flag, filter);
	}
	EXPECT_EQ(0x73f, named);
	EXPECT_EQ(NULL, pmcpin_branches_name(0));
	EXPECT_EQ(NULL, pmcpin_branches_name(ANY | USER));
}

static const struct pmcpin_branch three[] = {
	{ 0x401000, 0x401abc, 12, PMCPIN_BRANCH_PREDICTED },
	{ 0xffffffff81000000, 0x10, 65535, PMCPIN_BRANCH_MISPREDICTED | PMCPIN_BRANCH_AFTER_GAP },
	{ 0x1, 0x2, 0, 0 },
};

static const char three_as_text[] =
	" 0x401000/0x401abc/P/-/-/12/  0xffffffff81000000/0x10/M/-/-/65535/  0x1/0x2/-/-/-/0/ ";

TEST(branches_are_written_as_perf_does)
{
	char text[sizeof(three_as_text)];

	EXPECT_EQ(sizeof(text) - 1, pmcpin_branches_format(text, sizeof(text), three, 3));
	EXPECT_STREQ(three_as_text, text);
	EXPECT_EQ(0, pmcpin_branches_format(text, 1, NULL, 0));
	EXPECT_STREQ("", text);
}

TEST(a_short_buffer_is_refused_and_not_overrun)
{
	char text[sizeof(three_as_text)];

	EXPECT_EQ(-ENOSPC, pmcpin_branches_format(NULL, 0, three, 3));
	for (size_t size = 1; size < sizeof(text); size++) {
		memset(text, '#', sizeof(text));
		ASSERT_EQ(-ENOSPC, pmcpin_branches_format(text, size, three, 3));
		ASSERT_NE(NULL, memchr(text, '\0', size));
		ASSERT_EQ('#', text[size]);
	}
}

TEST(the_longest_snapshot_fits_the_published_size)
{
	struct pmcpin_branch entries[PMCPIN_MAX_BRANCHES];
	char text[PMCPIN_BRSTACK_SIZE];

	memset(entries, 0xff, sizeof(entries));
	EXPECT_LT(0, pmcpin_branches_format(text, sizeof(text), entries, ARRAY_SIZE(entries)));
}

TEST_HARNESS_MAIN
