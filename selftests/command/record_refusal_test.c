// SPDX-License-Identifier: GPL-2.0
/* pmcpin record, info and check say why they cannot sample, on any CPU. */
#include "lib/command.h"

TEST_F(command, the_reason_reaches_the_user)
{
	static const char *const words[] = {
		[PMCPIN_REASON_NONE] = "has a period that the CPU cannot keep",
		[PMCPIN_REASON_PEBS_OFF] = "load the module with pebs=1",
		[PMCPIN_REASON_PEBS_AMD] = "AMD has no PEBS; use IBS through perf",
		[PMCPIN_REASON_PEBS_KPTI] = "boot with nopti if all users are trusted",
		[PMCPIN_REASON_PEBS_FORMAT] = "architectural PEBS",
		[PMCPIN_REASON_PEBS_GUEST] = "this is a virtual machine",
		[PMCPIN_REASON_NO_PEBS] = "no PEBS with full-width counters",
	};
	struct pmcpin_info info;
	bool silent;

	ASSERT_EQ(0, pmcpin_info(&info, sizeof(info), NULL));
	ksft_print_msg("expecting: %s\n", words[info.pebs.reason]);
	EXPECT_EQ(125, shell("exec pmcpin record -c 5 touch ran 2>&1"));
	EXPECT_TRUE(shows("%s", words[info.pebs.reason]));
	EXPECT_EQ(1, times_printed("\n"));
	ASSERT_EQ(0, shell("exec ls -A"));
	EXPECT_STREQ("", printed);

	ASSERT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("%s", info.pebs.reason ? words[info.pebs.reason] : "Sampling: PEBS"));
	if (!info.pebs.reason)
		return;
	shell("pmcpin check -C %d | grep '^Nothing was sampled: '", cpu_number(0));
	silent = info.pebs.reason == PMCPIN_REASON_PEBS_OFF ||
		 info.pebs.reason == PMCPIN_REASON_PEBS_AMD;
	EXPECT_EQ(!silent, times_printed(words[info.pebs.reason]));
	shell("exec pmcpin check --json -C %d", cpu_number(0));
	EXPECT_TRUE(json_has(printed, "sampling", "{'ok':null,'runs':[]}"));
	EXPECT_NE(NULL,
		  strstr(json_string(printed, "sampling.not_sampled"), words[info.pebs.reason]));
}

TEST_HARNESS_MAIN
