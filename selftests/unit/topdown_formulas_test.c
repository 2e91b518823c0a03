// SPDX-License-Identifier: GPL-2.0
/* stat --topdown on made-up counts, for the CPUs that the test machine lacks too. */
#include "../lib/printed.h"
#include "node/sysroot.h"
#include "stat/result.h"
#include "kselftest_harness.h"

#define MODELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct given {
	const char *event;
	uint64_t count;
};

static struct result result;
static struct topdown topdown;

/* One run with these counts, and 0 for any other event. */
static bool shares_on(const char *model, uint64_t metrics, const struct given *counts)
{
	static struct event_options options;
	struct pmcpin_cpu *cpu;

	if (pmcpin_cpu_new(&cpu, model, NULL))
		return false;
	result = (struct result){ .cpu = cpu, .repeats = 1 };
	options = (struct event_options){};
	plan_result(&result, &options, false, true);
	for (struct count *count = result.counts; count < result.counts + result.nr_all; count++) {
		const struct given *given = counts;

		while (given->event && strcmp(given->event, count->event->name) != 0)
			given++;
		append_value(count->runs, given->count);
		if (!strcmp(count->event->name, "slots"))
			count->ecx = PMCPIN_SLOTS;
	}
	if (result.metrics.event)
		append_value(result.metrics.runs, metrics);
	end_row(&result.runs);
	return topdown_of(&result, &topdown);
}

#define SHARES_ON(model, metrics, ...) \
	shares_on(model, metrics, (const struct given[]){ __VA_ARGS__, {} })

/* The method, and each share in per cent. */
static const char *outcome(void)
{
	int length = sprintf(printed, "%s", topdown.method);

	for (unsigned int i = 0; i < topdown.nr; i++)
		length += sprintf(printed + length, " %.1f", 100 * topdown.shares[i].value);
	return printed;
}

TEST(before_ice_lake_there_are_four_slots)
{
	char root[] = "/tmp/pmcpin-XXXXXX";

	ASSERT_NE(NULL, node_root = mkdtemp(root));
	ASSERT_EQ(0, shell("mkdir -p %1$s/cpu0/topology; cd %1$s; echo 0 | tee online %2$s",
			   node_path(SYS_CPU), "cpu0/topology/thread_siblings_list"));
	for (const char *const *model = MODELS("haswell", "haswellx", "broadwell", "broadwellde",
					       "broadwellx", "skylake", "skylakex", "cascadelakex");
	     *model; model++) {
		EXPECT_TRUE(SHARES_ON(*model, 0, { "cycles", 250 }, { "uops_issued.any", 450 },
				      { "uops_retired.retire_slots", 400 },
				      { "int_misc.recovery_cycles", 5 },
				      { "idq_uops_not_delivered.core", 200 }));
		EXPECT_STREQ("formula 40.0 7.0 20.0 33.0", outcome());
	}
	/* A hypervisor that filters events leaves them at 0, which would be all back end. */
	EXPECT_FALSE(SHARES_ON("skylake", 0, { "cycles", 250 }));
	EXPECT_STREQ("nothing would have retired", topdown.fault);
	EXPECT_EQ(0, shell("rm -r %s", root));
}

static bool on_zen(const char *model, uint64_t cycles, uint64_t dispatched)
{
	return SHARES_ON(model, 0, { "ls_not_halted_cyc", cycles }, { "ex_ret_ops", 720 },
			 { "de_src_op_disp.all", dispatched },
			 { "de_no_dispatch_per_slot.no_ops_from_frontend", 480 },
			 { "de_no_dispatch_per_slot.backend_stalls", 840 },
			 { "de_no_dispatch_per_slot.smt_contention", 240 });
}

TEST(zen_4_has_six_slots_and_later_ones_eight)
{
	EXPECT_TRUE(on_zen("amdzen4", 400, 840));
	EXPECT_STREQ("formula 30.0 5.0 20.0 35.0 10.0", outcome());
	for (const char *const *model = MODELS("amdzen5", "amdzen6"); *model; model++) {
		EXPECT_TRUE(on_zen(*model, 300, 840));
		EXPECT_STREQ("formula 30.0 5.0 20.0 35.0 10.0", outcome());
		EXPECT_EQ(2400, topdown.slots);
	}
}

TEST(a_little_skew_is_allowed_and_no_more)
{
	EXPECT_TRUE(on_zen("amdzen4", 400, 700));
	EXPECT_STREQ("formula 30.0 0.0 20.0 35.0 10.0", outcome());
	EXPECT_FALSE(on_zen("amdzen4", 400, 600));
	EXPECT_STREQ("bad_speculation would be -5.0%", topdown.fault);
	EXPECT_FALSE(on_zen("amdzen5", 400, 840));
	EXPECT_STREQ("they would add up to 75.0%", topdown.fault);
	EXPECT_FALSE(on_zen("amdzen4", 0, 840));
}

TEST(each_efficient_core_has_its_width)
{
	static const struct given widths[] = {
		{ "alderlake-atom", 5 }, { "alderlaken", 5 },	{ "meteorlake-atom", 6 },
		{ "grandridge", 6 },	 { "sierraforest", 6 }, { "lunarlake-atom", 8 },
		{ "arrowlake-atom", 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		EXPECT_TRUE(SHARES_ON(widths[i].event, 0, { "cycles", 1200 / widths[i].count },
				      { "topdown_retiring.all", 480 },
				      { "topdown_retiring.all_p", 480 },
				      { "topdown_bad_speculation.all_p", 120 },
				      { "topdown_fe_bound.all", 240 },
				      { "topdown_fe_bound.all_p", 240 },
				      { "topdown_be_bound.all", 360 },
				      { "topdown_be_bound.all_p", 360 }));
		EXPECT_STREQ("formula 40.0 10.0 20.0 30.0", outcome());
	}
}

/* Level 1 is 40, 20, 20 and 20% of 255, and the parts of those are 20, 0, 20 and 0%. */
#define METRICS 0x0033003333333366

static bool corrected(const char *model, uint64_t metrics, uint64_t dropped, uint64_t clears)
{
	return SHARES_ON(model, metrics, { "slots", 1000 }, { "int_misc.uop_dropping", dropped },
			 { "int_misc.clears_count", clears });
}

TEST(the_register_is_corrected_where_perf_does)
{
	static const char level_2[] =
		"corrected-metrics 40.0 23.0 17.0 20.0 20.0 20.0 0.0 23.0 17.0 0.0 0.0 20.0";
	const char *const *model;

	for (model = MODELS("icelake", "icelakex", "rocketlake", "tigerlake"); *model; model++) {
		EXPECT_TRUE(corrected(*model, METRICS, 30, 10));
		EXPECT_STREQ("corrected-metrics 40.0 18.0 17.0 25.0", outcome());
	}
	for (model = MODELS("sapphirerapids", "emeraldrapids", "graniterapids", "alderlake",
			    "meteorlake");
	     *model; model++) {
		EXPECT_TRUE(corrected(*model, METRICS, 30, 10));
		EXPECT_STREQ(level_2, outcome());
	}
	for (model = MODELS("lunarlake", "arrowlake", "pantherlake"); *model; model++) {
		EXPECT_TRUE(corrected(*model, METRICS, 30, 10));
		EXPECT_STREQ("metrics 40.0 20.0 20.0 20.0 20.0 20.0 0.0 20.0 20.0 0.0 0.0 20.0",
			     outcome());
	}
	/* As in perf, level 1 is first scaled to add up, and bad speculation stops at 0. */
	EXPECT_TRUE(corrected("icelake", 0x3f3f3f3f, 0, 56));
	EXPECT_STREQ("corrected-metrics 25.0 0.0 25.0 53.0", outcome());
	EXPECT_FALSE(corrected("icelake", METRICS, 300, 0));
	EXPECT_STREQ("frontend_bound would be -10.0%", topdown.fault);
}

TEST_HARNESS_MAIN
