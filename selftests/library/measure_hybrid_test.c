// SPDX-License-Identifier: GPL-2.0
/* The recorder and the bench on a hybrid, whose first two CPUs are of different types. */
#include <pmcpin/measure.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/refusal.h"
#include "microbench/nops.h"

FIXTURE(hybrid) {
	struct pmcpin_error why;
};

FIXTURE_SETUP(hybrid)
{
	struct pmcpin_info info;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, device_info(&info));
	REQUIRE(info.nr_core_types > 1, "needs a hybrid CPU");
	ASSERT_EQ(0, cpus_choose(0));
}

FIXTURE_TEARDOWN(hybrid)
{
}

TEST_F(hybrid, a_bench_is_for_the_type_that_the_thread_is_confined_to)
{
	struct pmcpin_bench *bench;

	EXPECT_EQ(-EINVAL, pmcpin_bench_new(&bench, "instructions", NULL, &self->why));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "type", ""));

	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		ASSERT_EQ(0, cpu_pin(cpu));
		ASSERT_EQ(0, pmcpin_bench_new(&bench,
					      "r00c0,r00c0,r00c0,r00c0,r00c0,r00c0,r00c0,r00c0",
					      NULL, NULL));
		PMCPIN_BENCH(bench, TWENTY_NOPS());
		ASSERT_EQ(0, pmcpin_bench_status(bench, NULL));
		for (unsigned int i = 0; i < 8; i++)
			EXPECT_EQ(20, pmcpin_bench_get(bench, i)->median);

		ASSERT_EQ(0, cpu_pin(cpu + 1));
		PMCPIN_BENCH(bench, TWENTY_NOPS());
		EXPECT_EQ(-EIO, pmcpin_bench_status(bench, &self->why));
		EXPECT_TRUE(gives_cause_and_cure(self->why.text, "type", ""));
		pmcpin_bench_free(bench);
	}
}

TEST_F(hybrid, samples_have_no_counts_on_the_other_type_and_types_do_not_merge)
{
	struct pmcpin_recorder_options options = { sizeof(options), .capacity = 2 };
	struct pmcpin_recorder *recorders[2], *merged;

	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		struct pmcpin_sample sample;
		struct pmcpin_set *set;

		ASSERT_EQ(0, cpu_pin(cpu));
		ASSERT_EQ(0, pmcpin_open(&set, "instructions", 0, NULL));
		ASSERT_EQ(0, pmcpin_recorder_new(&recorders[cpu], set, &options, NULL));
		for (unsigned int away = 0; away < 2; away++) {
			ASSERT_EQ(0, cpu_pin(cpu + away));
			pmcpin_record_begin(recorders[cpu]);
			pmcpin_record_end(recorders[cpu], 0);
			ASSERT_EQ(0, pmcpin_recorder_get(recorders[cpu], away, &sample));
			EXPECT_EQ(!away, sample.counted);
			EXPECT_EQ(!away, sample.counts[0] > 0);
		}
		ASSERT_EQ(0, pmcpin_close(set));
	}
	EXPECT_EQ(-EINVAL, pmcpin_recorder_merge(&merged, recorders, 2, NULL));
}

TEST_HARNESS_MAIN
