// SPDX-License-Identifier: GPL-2.0
/* Every failure is one line of its own, with a cause and a cure. */
#include "cpus.h"
#include "core/device.h"
#include "kselftest_harness.h"
#include "lists.h"

#define LAST_REASON PMCPIN_REASON_CPU_NOT_HELD

/* The module refuses the second of two events on pmc1. */
static struct pmcpin_error refused(uint32_t reason, uint64_t config, bool watchdog)
{
	struct pmcpin_group group = {
		.nr = 2,
		.raw = true,
		.counters = { { .ecx = 1 }, { .ecx = 1, .config = config } },
	};
	struct pmcpin_request request = { .reason = reason, .index = 1 };
	struct pmcpin_info cpu = skylake();
	struct pmcpin_refusal refusal = { EINVAL, &request, &group, cpu.cores, watchdog };
	struct pmcpin_error why = { 0 };

	pmcpin_fail_refused(&why, &refusal);
	return why;
}

TEST(each_reason_of_the_module_has_its_own_sentence)
{
	struct pmcpin_error whys[LAST_REASON + 1];

	for (int i = 0; i <= LAST_REASON; i++) {
		whys[i] = refused(i, 0xc0, false);
		EXPECT_EQ(i ?: PMCPIN_REASON_SYSTEM, whys[i].reason);
		EXPECT_EQ(NULL, strstr(whys[i].text, "refused with reason"));
		EXPECT_TRUE(is_sentence(&whys[i]))
		TH_LOG("%s", whys[i].text);
		for (int j = 0; j < i; j++)
			EXPECT_STRNE(whys[j].text, whys[i].text);
	}
}

TEST(the_longest_name_leaves_each_cure_whole)
{
	char text[200] = "cpu/event=0xc4,name=";
	struct pmcpin_info cpu = skylake();
	struct pmcpin_request request = { 0 };
	struct pmcpin_refusal refusal = { EINVAL, &request, NULL, cpu.cores, false };
	struct pmcpin_error why;

	strcpy((char *)memset(text + strlen(text), 'x', 100) + 100, "/");
	refusal.group = resolve(cpu, text).list;
	ASSERT_NE(NULL, refusal.group);
	for (; request.reason <= LAST_REASON; request.reason++) {
		pmcpin_fail_refused(&why, &refusal);
		EXPECT_TRUE(is_sentence(&why))
		TH_LOG("%s", why.text);
	}
}

TEST(a_newer_modules_reason_is_passed_on)
{
	struct pmcpin_error why = refused(999, 0, false);

	EXPECT_EQ(999, why.reason);
	EXPECT_NE(NULL, strstr(why.text, "refused with reason 999"));
}

TEST(the_watchdog_is_told_from_perf)
{
	struct pmcpin_error why = refused(PMCPIN_REASON_PMU_BUSY, 0, true);

	EXPECT_EQ(PMCPIN_REASON_WATCHDOG, why.reason);
	EXPECT_NE(NULL, strstr(why.text, "sysctl kernel.nmi_watchdog=0"));
	EXPECT_NE(NULL, strstr(why.text, "with cpus="));
	why = refused(PMCPIN_REASON_PMU_BUSY, 0, false);
	EXPECT_NE(NULL, strstr(why.text, "perf is using"));
}

TEST(a_whole_cpu_is_not_refused_for_kernel_mode)
{
	struct pmcpin_request request = { .reason = PMCPIN_REASON_PRIVILEGE,
					  .flags = PMCPIN_WHOLE_CPU };
	struct pmcpin_refusal refusal = { EACCES, &request, &(struct pmcpin_group){} };
	struct pmcpin_error why;

	EXPECT_EQ(-EACCES, pmcpin_fail_refused(&why, &refusal));
	EXPECT_EQ(&why.text[0], strstr(why.text, "counting a whole CPU needs CAP_PERFMON; "));
}

TEST(a_long_list_of_cpus_leaves_a_valid_taskset_command)
{
	struct pmcpin_request request = { .reason = PMCPIN_REASON_NOT_HELD, .index = 0 };
	struct pmcpin_refusal refusal = { EINVAL, &request };
	struct cpus odd = { 0 };
	struct pmcpin_error why;

	for (int cpu = 1001; cpu < PMCPIN_MAX_CPUS; cpu += 2)
		cpus_add(&odd, cpu);
	refusal.cpus = pmcpin_short_list(&odd);
	pmcpin_fail_refused(&why, &refusal);
	EXPECT_TRUE(is_sentence(&why));
	EXPECT_NE(NULL, strstr(why.text, "taskset -c 1001,1003,"));
	EXPECT_NE(NULL, strstr(why.text, ",1023 COMMAND"));
}

TEST(a_forbidden_bit_is_named)
{
	struct pmcpin_error why = refused(PMCPIN_REASON_CONFIG, 0x2001c2, false);

	EXPECT_EQ(1, why.index);
	EXPECT_NE(NULL, strstr(why.text, "bit 21 (ANY"));
	EXPECT_NE(NULL, strstr(why.text, "use 0x1c2 "));
	why = refused(PMCPIN_REASON_CONFIG, 1ULL << 63, false);
	EXPECT_NE(NULL, strstr(why.text, "bit 63;"));
}

TEST(a_failed_open_has_its_cause)
{
	static const struct {
		int err;
		bool has_pmu, loaded;
		int result, reason;
		const char *words;
	} opens[] = {
		{ ENOENT, false, false, -ENODEV, PMCPIN_REASON_NO_PMU, "no PMU" },
		{ ENOENT, true, false, -ENOENT, PMCPIN_REASON_NO_MODULE, "modprobe pmcpin" },
		{ ENODEV, true, false, -ENOENT, PMCPIN_REASON_NO_MODULE, "modprobe pmcpin" },
		{ ENOENT, true, true, -ENOENT, PMCPIN_REASON_NO_MODULE, "container" },
		{ EACCES, true, true, -EACCES, PMCPIN_REASON_NO_PERMISSION, "group pmcpin" },
		{ EMFILE, true, true, -EMFILE, PMCPIN_REASON_SYSTEM, "close some files" },
	};
	struct pmcpin_error why;

	for (size_t i = 0; i < ARRAY_SIZE(opens); i++) {
		EXPECT_EQ(opens[i].result,
			  pmcpin_fail_open(&why, opens[i].err, opens[i].has_pmu, opens[i].loaded));
		EXPECT_EQ(opens[i].reason, why.reason);
		EXPECT_TRUE(is_sentence(&why));
		EXPECT_NE(NULL, strstr(why.text, opens[i].words));
	}
}

TEST(doubtful_totals_are_errors)
{
	struct pmcpin_totals totals = { 0 };
	static const char *const causes[] = { "wrote to",	 "wrote to",	 "firmware",
					      "type of core",	 "left the CPU", "virtual machine",
					      "harvest_seconds", "host of this", "left to perf",
					      "whole-CPU set",	 "wrote to" };
	struct pmcpin_error why;

	EXPECT_EQ(0, pmcpin_check_totals(&why, &totals));
	totals.lost = 3;
	EXPECT_EQ(-EOVERFLOW, pmcpin_check_totals(&why, &totals));
	EXPECT_TRUE(is_sentence(&why));
	for (size_t bit = 0; bit < ARRAY_SIZE(causes); bit++) {
		totals.disturbed = 1U << bit;
		EXPECT_EQ(-EIO, pmcpin_check_totals(&why, &totals));
		EXPECT_TRUE(is_sentence(&why));
		EXPECT_NE(NULL, strstr(why.text, causes[bit]));
	}
	totals.disturbed = PMCPIN_DISTURBED_CORE_TYPE | PMCPIN_DISTURBED_COUNTER;
	pmcpin_check_totals(&why, &totals);
	EXPECT_NE(NULL, strstr(why.text, "wrote to"));
}

TEST(long_or_unprintable_input_leaves_the_cure_on_one_line)
{
	char text[1000] = "a\033\377";
	struct outcome o;

	memset(text + 3, 'x', sizeof(text) - 4);
	o = resolve(skylake(), text);
	EXPECT_EQ(PMCPIN_REASON_UNKNOWN_EVENT, o.why.reason);
	EXPECT_TRUE(is_sentence(&o.why));
	text[10] = '\n';
	o = resolve(skylake(), text);
	EXPECT_EQ(PMCPIN_REASON_SYNTAX, o.why.reason);
	EXPECT_TRUE(is_sentence(&o.why));
}

TEST(masks_are_put_as_ranges)
{
	struct pmcpin_words words = pmcpin_counter_names(0x778000000dULL);

	EXPECT_STREQ("pmc0, pmc2-pmc3, pmc31, fixed0-fixed2, fixed4-fixed6", words.text);
}

TEST(ordinals_are_right_in_a_long_list)
{
	struct pmcpin_words eleventh = pmcpin_ordinal(110), first = pmcpin_ordinal(120);

	EXPECT_STREQ("111th", eleventh.text);
	EXPECT_STREQ("121st", first.text);
}

TEST_HARNESS_MAIN
