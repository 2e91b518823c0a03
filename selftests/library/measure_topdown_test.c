// SPDX-License-Identifier: GPL-2.0
/* The recorder and the bench subtract, which the topdown metrics do not allow. */
#include <pmcpin/measure.h>

#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/refusal.h"

TEST(the_metrics_are_refused)
{
	static const char events[] = "slots,topdown-metrics";
	struct pmcpin_recorder_options options = { sizeof(options), .capacity = 1 };
	struct pmcpin_recorder *recorder;
	struct pmcpin_bench *bench;
	struct pmcpin_error why;
	struct pmcpin_info info;
	struct pmcpin_set *set;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, device_info(&info));
	REQUIRE(info.nr_core_types == 1 && info.cores[0].features & PMCPIN_CORE_TOPDOWN_1,
		"needs the topdown metrics on every core");

	EXPECT_EQ(-EINVAL, pmcpin_bench_new(&bench, events, NULL, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "no delta", "leave them out"));
	ASSERT_EQ(0, pmcpin_open(&set, events, 0, NULL));
	EXPECT_EQ(-EINVAL, pmcpin_recorder_new(&recorder, set, &options, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "no delta", "leave them out"));
	EXPECT_EQ(1, why.index);
}

TEST_HARNESS_MAIN
