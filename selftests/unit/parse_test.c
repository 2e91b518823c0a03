// SPDX-License-Identifier: GPL-2.0
/* Lists of events: their syntax, and what the names mean on each CPU. */
#include "cpus.h"
#include "kselftest_harness.h"

#define BOTH_MODES (PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL)

TEST(modifiers_and_pins_reach_the_counters)
{
	struct outcome o = resolve(skylake(), "branches@pmc3,r1d1:k@pmc0,cycles:uk@fixed1,rc5:u");
	const struct pmcpin_counter expected[] = {
		{ .ecx = 3, .flags = PMCPIN_COUNT_USER, .config = 0xc4 },
		{ .ecx = 0, .flags = PMCPIN_COUNT_KERNEL, .config = 0x1d1 },
		{ .ecx = PMCPIN_FIXED(1), .flags = BOTH_MODES },
		{ .ecx = 1, .flags = PMCPIN_COUNT_USER, .config = 0xc5 },
	};

	ASSERT_EQ(0, o.err);
	ASSERT_EQ(4, o.list->nr);
	EXPECT_EQ(0, memcmp(expected, o.list->counters, sizeof(expected)));
}

TEST(case_and_spaces_do_not_matter)
{
	struct outcome o = resolve(skylake(), " \tBranch-MISSES : Ku @ PMC2 ,\r\n R0X1Ad1\n");

	ASSERT_EQ(0, o.err);
	ASSERT_EQ(2, o.list->nr);
	EXPECT_STREQ("Branch-MISSES:Ku", o.entries[0].event.name);
	EXPECT_EQ(0xc5, o.list->counters[0].config);
	EXPECT_EQ(BOTH_MODES, o.list->counters[0].flags);
	EXPECT_EQ(2, o.list->counters[0].ecx);
	EXPECT_EQ(0x1ad1, o.list->counters[1].config);
}

TEST(each_mistake_has_its_reason_and_index)
{
	static const struct {
		const char *text;
		int reason, index;
	} mistakes[] = {
		{ NULL, PMCPIN_REASON_NR_COUNTERS, -1 },
		{ " ", PMCPIN_REASON_NR_COUNTERS, -1 },
		{ "cycles,", PMCPIN_REASON_SYNTAX, 1 },
		{ "cycles,,branches", PMCPIN_REASON_SYNTAX, 1 },
		{ "@pmc0", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles:", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles:z", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles:uu", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles@", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles@0", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles@pmc", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles@pmc-1", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles@pmc1x", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles@pmc4294967296", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles@pmc0:u", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles branches", PMCPIN_REASON_SYNTAX, 0 },
		{ "cycles,cycle", PMCPIN_REASON_UNKNOWN_EVENT, 1 },
		{ "cyclesx", PMCPIN_REASON_UNKNOWN_EVENT, 0 },
		{ "r", PMCPIN_REASON_UNKNOWN_EVENT, 0 },
		{ "r0x", PMCPIN_REASON_UNKNOWN_EVENT, 0 },
		{ "r12g", PMCPIN_REASON_UNKNOWN_EVENT, 0 },
		{ "r100000000000000c0", PMCPIN_REASON_UNKNOWN_EVENT, 0 },
		{ "stalled-cycles-backend", PMCPIN_REASON_NO_EVENT, 0 },
		{ "r400", PMCPIN_REASON_NO_EVENT, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		struct outcome o = resolve(skylake(), mistakes[i].text);

		EXPECT_GT(0, o.err);
		EXPECT_EQ(mistakes[i].index, o.why.index);
		EXPECT_EQ(mistakes[i].reason, o.why.reason)
		TH_LOG("%s: %s", mistakes[i].text ?: "NULL", o.why.text);
	}
}

TEST(a_list_may_have_64_kib_and_no_more)
{
	static char text[PMCPIN_MAX_LIST + 2];

	snprintf(text, sizeof(text), "%*s", PMCPIN_MAX_LIST, "cycles");
	EXPECT_EQ(0, resolve(skylake(), text).err);
	snprintf(text, sizeof(text), "%*s", PMCPIN_MAX_LIST + 1, "cycles");
	EXPECT_EQ(-E2BIG, resolve(skylake(), text).err);
}

TEST(a_list_may_have_32_events_and_no_more)
{
	struct pmcpin_info cpu = skylake();
	char text[256] = "r1";

	cpu.cores[0].general = ~0U;
	for (int i = 1; i < PMCPIN_MAX_COUNTERS; i++)
		strcat(text, ",r1");
	EXPECT_EQ(0, resolve(cpu, text).err);
	EXPECT_EQ(PMCPIN_REASON_NR_COUNTERS, resolve(cpu, strcat(text, ",cycles")).why.reason);
}

TEST(generic_names_mean_what_they_do_in_linux)
{
	const struct {
		struct pmcpin_info cpu;
		const char *name;
		uint64_t config; /* 0: there is none */
	} meanings[] = {
		{ skylake(), "cpu-cycles", 0x3c },
		{ skylake(), "branch-instructions", 0xc4 },
		{ skylake(), "cache-references", 0x4f2e },
		{ skylake(), "cache-misses", 0x412e },
		{ skylake(), "bus-cycles", 0x13c },
		{ skylake(), "stalled-cycles-frontend", 0 },
		{ intel(0x2c), "idle-cycles-backend", 0x1803fb1 },
		{ intel(0x2d), "stalled-cycles-backend", 0x18001b1 },
		{ intel(0x3e), "idle-cycles-frontend", 0x180010e },
		{ intel(0x3e), "stalled-cycles-backend", 0 },
		{ amd(0x15, 0x02), "cache-misses", 0x77e },
		{ amd(0x17, 0x01), "stalled-cycles-frontend", 0x287 },
		{ amd(0x17, 0x31), "stalled-cycles-frontend", 0xa9 },
		{ amd(0x17, 0x31), "cycles", 0x76 },
		{ amd(0x17, 0x31), "branches", 0xc2 },
		{ amd(0x17, 0x31), "bus-cycles", 0 },
		{ amd(0x19, 0x21), "ref-cycles", 0 },
		{ amd(0x19, 0x11), "ref-cycles", 0x100000120 },
		{ amd(0x19, 0x61), "ref-cycles", 0x100000120 },
		{ amd(0x1a, 0x02), "ref-cycles", 0x100000120 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		struct outcome o = resolve(meanings[i].cpu, meanings[i].name);

		EXPECT_EQ(meanings[i].config ? 0 : -EOPNOTSUPP, o.err);
		EXPECT_EQ(meanings[i].config, o.err ? 0 : o.entries[0].event.config)
		TH_LOG("row %zu, %s", i, meanings[i].name);
	}
}

TEST(what_the_module_refuses_on_a_cpu_without_a_table_is_refused)
{
	EXPECT_EQ(PMCPIN_REASON_EVENT, resolve(amd(0x10, 0x02), "r7e0").why.reason);
	EXPECT_EQ(0, resolve(amd(0x10, 0x02), "r7df").err);
	EXPECT_EQ(-EINVAL, resolve(intel(0x3a), "ref-cycles/config1=1/").err);
}

TEST_HARNESS_MAIN
