// SPDX-License-Identifier: GPL-2.0
/* The tests' own checks of JSON fail when they should. */
#include "../lib/json.h"
#include "kselftest_harness.h"

static const char document[] =
	"{\"a\": [{\"n\": 1, \"s\": \"it's\\\"\"}, {\"n\": 2, \"s\": null}],\n"
	" \"b\": {\"r\": 0.50, \"list\": [3, 4]}}\n";

TEST(only_one_valid_document_is_taken)
{
	static const char *const invalid[] = {
		"",
		"{\"a\":1",
		"{\"a\":1} x",
		"{\"a\":1}{}",
		"{\"a\":1,}",
		"{'a':1}",
		"{\"a\":NaN}",
		"{\"a\":-Infinity}",
		"{\"a\":TRUE}",
		"{\"a\":\"\n\"}",
		"{\"a\":\"\xff\"}",
		"{\"a\":1/**/}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		EXPECT_EQ(-1, json_count(invalid[i], "", "*"));
	EXPECT_EQ(1, json_count(document, "", "*"));
}

TEST(a_pattern_matches_only_at_its_path)
{
	EXPECT_TRUE(json_has(document, "", "{'b':{'list':[3,4]},'a':[{},{'n':%d}]}", 2));
	EXPECT_TRUE(json_has(document, "a.*", "{'n':2,'s':null}"));
	EXPECT_FALSE(json_has(document, "a.0", "{'n':2}"));
	EXPECT_FALSE(json_has(document, "a.*", "{'n':1,'s':null}"));
	EXPECT_FALSE(json_has(document, "b", "{'missing':null}"));
	EXPECT_FALSE(json_has(document, "b.missing", "null"));
	EXPECT_FALSE(json_has(document, "b.list", "[3]"));
	EXPECT_FALSE(json_has(document, "b.list.0", "'3'"));
	EXPECT_FALSE(json_has(document, "b.r", "0.5"));
	EXPECT_EQ(2, json_count(document, "a.*.s", "*"));
	EXPECT_EQ(1, json_count(document, "a.*.s", "null"));
	EXPECT_EQ(1, json_count_like(document, "a.*.s", "it*"));
	EXPECT_EQ(0, json_count_like(document, "a.*.s", "it"));
}

TEST(a_value_must_have_its_type)
{
	EXPECT_EQ(4, json_integer(document, "b.list.%d", 1));
	EXPECT_EQ(-1, json_integer(document, "b.list.2"));
	EXPECT_EQ(-1, json_integer(document, "b.r"));
	EXPECT_TRUE(json_real(document, "b.r") == 0.5);
	EXPECT_STREQ("it's\"", json_string(document, "a.0.s"));
	EXPECT_STREQ("", json_string(document, "a.0.n"));
	EXPECT_EQ(3, json_sum(document, "a.*.n"));
	EXPECT_EQ(-1, json_sum(document, "a.*.s"));
}

TEST_HARNESS_MAIN
