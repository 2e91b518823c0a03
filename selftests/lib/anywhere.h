/* SPDX-License-Identifier: GPL-2.0 */
/* What helpers/anywhere.c must have left in a.csv. The unit tests use this too. */
#ifndef SELFTESTS_ANYWHERE_H
#define SELFTESTS_ANYWHERE_H

#include "json.h"
#include "kselftest_harness.h"
#include "printed.h"

/* @reason is a pattern of the shell's, and @pmcpin the command. */
static inline void check_anywhere(struct __test_metadata *_metadata, const char *pmcpin,
				  const char *backend, const char *reason)
{
	bool module = !strcmp(backend, "module"), none = !strcmp(backend, "none");

	ASSERT_EQ(0, shell("exec cat a.csv.json"));
	EXPECT_TRUE(json_has(printed, "", "{'version':1,'backend':'%s','samples':3,'uncounted':%d}",
			     backend, none ? 3 : 0));
	EXPECT_EQ(1, json_count_like(printed, "backend_reason", reason))
	TH_LOG("%s", printed);
	EXPECT_EQ(0, json_count(printed, "findings", "*"));
	EXPECT_EQ(module ? 0 : 2, json_count(printed, "events.*", "{'counter':null}"));
	EXPECT_EQ(none ? 2 : 0, json_count(printed, "events.*", "{'config':null}"));

	ASSERT_EQ(0, shell("exec %s report --json a.csv", pmcpin));
	EXPECT_TRUE(json_has(printed, "files.0", "{'backend':'%s'}", backend));
	EXPECT_EQ(1, json_count_like(printed, "files.0.backend_reason", reason));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'tsc_ticks','count':3}"));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'branches','count':%d}", none ? 0 : 3));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'switches','count':%d}", 3 * module));
	EXPECT_EQ(!module, json_count(printed, "", "{'clean':null,'disturbed':null}"));
	EXPECT_EQ(!module, json_count(printed, "slow", "{'disturbed':null}"));
	EXPECT_EQ(module ? 0 : 3, json_count(printed, "worst.*", "{'kind':'unknown'}"));

	ASSERT_EQ(0, shell("exec %s report --json a.csv.mixed 2>/dev/null", pmcpin));
	EXPECT_TRUE(json_has(printed, "files.0", "{'backend':'%s'}", none ? "none" : "mixed"));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'branches','count':%d}", none ? 0 : 3));
	EXPECT_TRUE(json_has(printed, "columns.*", "{'name':'switches','count':%d}", 3 * module));
	EXPECT_EQ(!none, json_count_like(printed, "notes.*", "*several back ends*"));
}

#endif
