// SPDX-License-Identifier: GPL-2.0
/* Lists of CPUs, and the sets that are opened on them. */
#include <sched.h>

#include "module.h"

TEST(a_list_becomes_a_mask)
{
	cpu_set_t mask;

	memset(&mask, 0xff, sizeof(mask));
	ASSERT_EQ(7, pmcpin_parse_cpus(" 2, 4 - 7,5,1023,00\n", &mask, sizeof(mask), &why));
	EXPECT_EQ(7, CPU_COUNT(&mask));
	EXPECT_EQ(0xf5, *(uint8_t *)&mask);
	EXPECT_TRUE(CPU_ISSET(1023, &mask));
	ASSERT_EQ(1, pmcpin_parse_cpus("3", &mask, sizeof(mask), &why));
	EXPECT_EQ(1, CPU_COUNT(&mask));
	EXPECT_EQ(-ENOSPC, pmcpin_parse_cpus("1024", &mask, sizeof(mask), &why));
}

TEST(a_bad_list_is_explained_and_changes_nothing)
{
	static const char *const lists[][2] = {
		{ NULL, "empty" },
		{ " ", "empty" },
		{ "1,", "lacks a number" },
		{ "-1", "lacks a number" },
		{ "all", "lacks a number" },
		{ "1-", "no end" },
		{ "3-1", "backwards" },
		{ "8192", "no CPU has" },
		{ "0-4294967297", "no CPU has" },
		{ "1 2", "stray" },
		{ "0x3", "stray" },
		{ "0-7:2", "stray" },
	};
	uint8_t mask = 0x55;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		EXPECT_EQ(-EINVAL, pmcpin_parse_cpus(lists[i][0], &mask, 1, &why));
		EXPECT_EQ(PMCPIN_REASON_CPU_LIST, why.reason);
		EXPECT_TRUE(is_sentence(&why) && strstr(why.text, lists[i][1]))
		TH_LOG("%s", why.text);
		EXPECT_EQ(0x55, mask);
		EXPECT_EQ(-EINVAL, pmcpin_open_cpus(&set, "cycles", lists[i][0], 0, NULL));
	}
}

TEST(the_module_is_given_the_mask)
{
	uint64_t value;

	ASSERT_EQ(0, pmcpin_open_cpus(&set, "cycles", "2,4-7", PMCPIN_DETACHED, &why));
	EXPECT_EQ(PMCPIN_WHOLE_CPU | PMCPIN_DETACHED, module.last.request.flags);
	EXPECT_EQ(0xf4, module.cpus);
	EXPECT_EQ(-EPERM, pmcpin_read(set, &value, 1));
}

TEST(a_refused_cpu_is_not_taken_for_an_event)
{
	static const uint32_t reasons[] = { PMCPIN_REASON_CPU_BUSY, PMCPIN_REASON_THREAD_SETS,
					    PMCPIN_REASON_CPU_SETS, PMCPIN_REASON_NOT_HELD,
					    PMCPIN_REASON_CPU_NOT_HELD };
	const unsigned int second = 1;
	struct pmcpin_list *list = new_list(NULL, false);

	ASSERT_EQ(0, pmcpin_list_add(list, "cycles,branches", &why));
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		module.refusal = (struct pmcpin_request){ .reason = reasons[i], .index = 0 };
		EXPECT_GT(0, pmcpin_open_list_cpus(&set, list, &second, 1, "0", 0, &why));
		EXPECT_EQ(0x1, module.cpus);
		EXPECT_EQ(0, why.index);
	}
	module.refusal = (struct pmcpin_request){ .reason = PMCPIN_REASON_NO_CPU, .index = 900 };
	EXPECT_GT(0, pmcpin_open_cpus(&set, "cycles", "900", 0, &why));
	EXPECT_EQ(900, why.index);
	EXPECT_NE(NULL, strstr(why.text, "CPU 900 is not online"));
}

TEST(events_are_for_the_type_of_the_cpus_and_not_the_callers)
{
	module.info = alderlake(PMCPIN_CPU_CORE);
	ASSERT_EQ(0, pmcpin_open_cpus(&set, "cycles", "2,3", PMCPIN_DETACHED, &why));
	EXPECT_EQ(PMCPIN_CPU_ATOM, PMCPIN_COUNT_TYPE(module.counters[0].flags));
	EXPECT_EQ(-EINVAL, pmcpin_open_cpus(&set, "cycles", "3-4", PMCPIN_DETACHED, &why));
	EXPECT_EQ(PMCPIN_REASON_WHICH_CORE_TYPE, why.reason);
}

TEST_HARNESS_MAIN
