// SPDX-License-Identifier: GPL-2.0
/* With cpus=, the debug store is ours on the held CPUs and perf's on the others. */
#include "lib/bystander.h"
#include "lib/held.h"
#include "lib/sampler.h"

#define PEBS_ENABLE 0x3f1
#define DS_AREA	    0x600

#define RECORDS 2600

/* As perf record -a -e EVENT:upp asks for it. */
static struct perf_event_mmap_page *sample_precisely(unsigned int cpu)
{
	struct perf_event_attr attr =
		perf_attr(&(struct event){ .config = sampled_config(SAMPLED_BRANCHES) });

	attr.precise_ip = 2;
	attr.sample_period = 1009;
	attr.sample_type = PERF_SAMPLE_IP;
	attr.wakeup_events = 1; /* else they wait in the store */
	return perf_map_ring(perf_open_cpu(&attr, cpu_number(cpu)));
}

static bool is_precise(const struct perf_event_mmap_page *ring)
{
	const struct perf_event_header *sample = perf_first_sample(ring);

	return sample && sample->misc & PERF_RECORD_MISC_EXACT_IP;
}

TEST_F(held, samples_are_exact_beside_perfs)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct perf_event_mmap_page *rings[2];
	uint64_t entries;

	REQUIRE_PEBS();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(RECORDS)));
	for (unsigned int cpu = 0; cpu < 2; cpu++)
		rings[cpu] = sample_precisely(cpu);
	REQUIRE(rings[PERFS] || device_pebs().format < 6, "needs a perf that knows format 6");
	ASSERT_TRUE(rings[PERFS] && rings[OURS]);

	EXPECT_TRUE(bystander_does(PERFS, action_work, NULL) && is_precise(rings[PERFS]));
	/* With perf's events mapped, the module saves the counters at each return to user mode. */
	entries = pmcpin_page(sampler.set)->tallies.kernel_entries;
	EXPECT_TRUE(sampler_run(&sampler, turns_for(4 * RECORDS), NULL, 0));
	sampler.pauses += pmcpin_page(sampler.set)->tallies.kernel_entries - entries;
	EXPECT_TRUE(sampler_is_exact(&sampler));
	EXPECT_EQ(NULL, perf_first_sample(rings[OURS]));

	ASSERT_EQ(0, pmcpin_close(sampler.set));
	ASSERT_EQ(0, module_unload());
	EXPECT_TRUE(action_work(NULL) && is_precise(rings[OURS]));
}

/* Without the watchdog, perf would free its debug stores with this event, and clear DS_AREA. */
TEST_F(held, samples_outlast_perfs_last_event)
{
	struct sampler sampler = { { { .period = PERIOD } } };

	REQUIRE_PEBS();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_EQ(0, pmcpin_start(sampler.set));
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "0"));
	EXPECT_TRUE(bystander_does(PERFS, action_perf_counts, NULL));
	ASSERT_EQ(0, pmcpin_stop(sampler.set));
	ASSERT_TRUE(sampler_reset(&sampler));
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(RECORDS)));
}

TEST_F(held, stray_thread_is_marked_and_leaves_the_store_alone)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	const uint64_t area = register_value(PERFS, DS_AREA);

	REQUIRE_PEBS();
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_EQ(0, pmcpin_start(sampler.set));
	ASSERT_EQ(0, cpu_pin(PERFS));
	run_turns(turns_for(RECORDS));
	EXPECT_EQ(PMCPIN_DISTURBED_NOT_HELD, pmcpin_page(sampler.set)->disturbed);
	EXPECT_EQ(area, register_value(PERFS, DS_AREA));
	EXPECT_EQ(0, register_value(PERFS, PEBS_ENABLE));

	ASSERT_EQ(0, cpu_pin(OURS));
	ASSERT_EQ(0, pmcpin_stop(sampler.set));
	ASSERT_TRUE(sampler_reset(&sampler));
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(RECORDS)));
}

TEST_HARNESS_MAIN
