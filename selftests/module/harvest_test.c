// SPDX-License-Identifier: GPL-2.0
/* A thread that never leaves its CPU keeps its wraps, or is told. CPU 1 is isolated. */
#include <pmcpin/recorder.h>
#include <sys/stat.h>

#include "lib/bystander.h"
#include "lib/command.h"
#include "lib/eventually.h"
#include "lib/nops.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/tracepoint.h"

#define ISOLATED 1
#define RANGE	 (1ULL << 48)
#define STEP	 (RANGE / 2 - RANGE / 256)

/* The model's fastest event, on lunarlake's E-cores, and what it counts for an instruction. */
#define FAST	  "cpu_atom/event=0xb7,umask=1,offcore_rsp=0x800ff3ffffffffff/"
#define FAST_RATE (0x80 + 0x0f + 0xf3 + 5 * 0xff)

static void isolate(struct __test_metadata *_metadata, const char *seconds)
{
	char cpus[16] = "";

	setting_read("/sys/devices/system/cpu/isolated", cpus, sizeof(cpus));
	REQUIRE(machine_is("lunarlake") && !strcmp(cpus, "1"),
		"needs the emulated lunarlake with isolcpus=1");
	ASSERT_EQ(0, cpus_choose(0));
	ASSERT_EQ(0, cpu_pin(ISOLATED));
	ASSERT_TRUE(registers_preserve(ISOLATED));
	ASSERT_EQ(0, setting_change(HARVEST, seconds));
}

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void spin(double seconds)
{
	for (double end = seconds_now() + seconds; seconds_now() < end;)
		many_nops(1000);
}

/* On pmc0. Writes stand in for hours of counting; unlike those, they set no overflow status. */
static bool advance_counter(uint64_t events)
{
	uint32_t msr = registers_of(PMCPIN_PMC(0))->count;

	return !msr_change(ISOLATED, msr, (register_value(ISOLATED, msr) + events) % RANGE);
}

/* This event counts nothing, so that only those writes show. */
static struct pmcpin_set *open_still(struct __test_metadata *_metadata)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open(&set, "cache-misses@pmc0,instructions@pmc1", 0, &why))
	TH_LOG("%s", why.text);
	return set;
}

/* Its 170 billion instructions take 700 seconds by the clock of a guest with --icount. */
TEST_F_TIMEOUT(command, stat_of_a_busy_loop_keeps_its_wrap, 1400)
{
	long turns = (RANGE + RANGE / 64) / FAST_RATE / NOPS_PER_TURN, instructions;

	isolate(_metadata, "5");
	ASSERT_EQ(0, shell(JSON "-e " FAST " many-nops %ld", turns));
	instructions = first_count();
	EXPECT_LT(turns * NOPS_PER_TURN, instructions);
	EXPECT_EQ(instructions * FAST_RATE, json_integer(printed, "counters.1.value"));
}

TEST_F(command, totals_reads_and_recordings_outlast_wraps)
{
	struct pmcpin_recorder_options options = { .size = sizeof(options), .capacity = 8 };
	struct pmcpin_recorder *recorder;
	struct pmcpin_sample sample;
	struct pmcpin_set *set;
	uint64_t values[2];

	isolate(_metadata, "1");
	set = open_still(_metadata);
	ASSERT_EQ(0, pmcpin_recorder_new(&recorder, set, &options, NULL));
	for (unsigned int steps = 1; steps <= 4; steps++) {
		pmcpin_record_begin(recorder);
		ASSERT_TRUE(advance_counter(STEP));
		pmcpin_record_end(recorder, steps);
		spin(1.5);
		EXPECT_EQ(0, pmcpin_read(set, values, 2));
		EXPECT_EQ(steps * STEP, values[0]);
	}
	EXPECT_EQ(0, pmcpin_totals(set, values, 2, NULL));
	EXPECT_EQ(4 * STEP, values[0]);
	for (unsigned int i = 0; i < 4; i++) {
		ASSERT_EQ(0, pmcpin_recorder_get(recorder, i, &sample));
		EXPECT_EQ(STEP, sample.counts[0]);
	}

	ASSERT_EQ(0, pmcpin_stop(set));
	EXPECT_EQ(0, pmcpin_read(set, values, 2));
	EXPECT_EQ(4 * STEP, values[0]);
	ASSERT_EQ(0, pmcpin_reset(set));
	EXPECT_EQ(0, pmcpin_read(set, values, 2));
	EXPECT_EQ(0, values[0]);
}

/* For over a second on end. Even an isolated CPU has a kworker now and then. */
static void spin_unsaved(const struct pmcpin_set *set)
{
	uint64_t switches;

	do {
		switches = pmcpin_page(set)->tallies.switches;
		spin(1.1);
	} while (switches != pmcpin_page(set)->tallies.switches);
}

static bool is_gap(struct pmcpin_set *set)
{
	struct pmcpin_error why = { 0 };
	uint64_t values[2];

	return pmcpin_totals(set, values, 2, &why) == -EIO &&
	       pmcpin_page(set)->disturbed == PMCPIN_DISTURBED_GAP &&
	       gives_cause_and_cure(why.text, "wrap", "harvest_seconds");
}

/* As after a whole turn of pmc0: its overflow status is set, and it is a little further on. */
static bool wrap_counter(void)
{
	uint32_t msr = registers_of(PMCPIN_PMC(0))->count;
	uint64_t former = register_value(ISOLATED, msr);

	return !msr_change(ISOLATED, msr, RANGE - 1) &&
	       !msr_change(ISOLATED, msr, former + STEP / 2);
}

TEST_F(command, without_the_timer_a_gap_has_its_own_mark)
{
	struct pmcpin_set *set;
	uint64_t values[2];

	isolate(_metadata, "0");
	ASSERT_EQ(0, pmcpin_open(&set, "instructions@pmc0", 0, NULL));
	spin_unsaved(set);
	EXPECT_EQ(0, pmcpin_totals(set, values, 2, NULL));

	spin_unsaved(set);
	ASSERT_TRUE(advance_counter(RANGE / 2 + RANGE / 8));
	EXPECT_TRUE(is_gap(set));

	ASSERT_EQ(0, pmcpin_reset(set));
	spin_unsaved(set);
	ASSERT_TRUE(wrap_counter());
	EXPECT_TRUE(is_gap(set));
}

static bool overflow_while_stopped(void)
{
	const struct counter_registers *pmc0 = registers_of(PMCPIN_PMC(0));
	uint64_t stopped = register_value(ISOLATED, pmc0->control);
	uint64_t global = register_value(ISOLATED, registers()->global);

	return !msr_change(ISOLATED, pmc0->count, RANGE - 1) &&
	       !msr_change(ISOLATED, pmc0->control, pmc0->running) &&
	       !msr_change(ISOLATED, registers()->global, global | pmc0->global) &&
	       action_work(NULL) && !msr_change(ISOLATED, registers()->global, global) &&
	       !msr_change(ISOLATED, pmc0->control, stopped) &&
	       register_value(ISOLATED, registers()->status) & 1;
}

/* Firmware or KVM may start stopped counters. */
TEST_F(command, overflow_of_a_stopped_counter_is_no_gap)
{
	struct pmcpin_set *set;

	isolate(_metadata, "0");
	ASSERT_EQ(0, pmcpin_open(&set, "instructions@pmc0", PMCPIN_STOPPED, NULL));
	ASSERT_TRUE(overflow_while_stopped());
	ASSERT_EQ(0, pmcpin_start(set));
	spin_unsaved(set);
	ASSERT_TRUE(advance_counter(1ULL << 32));
	EXPECT_EQ(0, disturbance_of(pmcpin_fd(set)));
}

TEST_F(command, low_preset_has_its_totals_published_from_the_start)
{
	struct pmcpin_counter low = { PMCPIN_PMC(0), PMCPIN_COUNT_PRESET, 0x412e };
	struct pmcpin_set *set;

	isolate(_metadata, "600");
	ASSERT_EQ(0, pmcpin_open_raw(&set, &low, 1, 0, NULL));
	usleep(1000);
	EXPECT_EQ(1, pmcpin_page(set)->long_run);
}

TEST_F(command, stat_names_a_gap)
{
	isolate(_metadata, "0");
	if (!fork()) {
		bool begun = EVENTUALLY(!access("begun", F_OK));

		_exit(!begun || sleep(2) || !advance_counter(RANGE / 2 + RANGE / 8) ||
		      mkdir("done", 0700));
	}
	EXPECT_EQ(125, shell("pmcpin stat -C 1 -e instructions@pmc0 --json -o - -- sh -c '%s'",
			     ">begun; until test -d done; do sleep 0.1; done"));
	EXPECT_TRUE(json_has(printed, "problems", "[{'code':'gap'}]"));
	EXPECT_NE(NULL, strstr(json_string(printed, "problems.0.text"), "harvest_seconds"));
	EXPECT_EQ(NULL, strstr(json_string(printed, "problems.0.text"), "perf or a tool"));
}

TEST_F(command, clearing_is_seen_in_the_upper_half_too)
{
	struct pmcpin_set *set;

	isolate(_metadata, "600");
	ASSERT_EQ(0, pmcpin_open(&set, "instructions@pmc0", 0, NULL));
	ASSERT_TRUE(advance_counter(STEP));
	ASSERT_EQ(0, disturbance_of(pmcpin_fd(set)));
	ASSERT_EQ(0, msr_change(ISOLATED, registers_of(PMCPIN_PMC(0))->count, 0));
	EXPECT_EQ(PMCPIN_DISTURBED_COUNTER, disturbance_of(pmcpin_fd(set)));
}

/* What the module runs on one CPU. */
struct activity {
	int timers, works, calls;
};

static struct activity watch(struct __test_metadata *_metadata, unsigned int cpu)
{
	struct activity activity;

	ASSERT_EQ(0, cpu_pin(cpu));
	activity.timers = tracepoint_count_ours("timer/timer_expire_entry", "function");
	activity.works = tracepoint_count_ours("workqueue/workqueue_execute_start", "function");
	activity.calls = tracepoint_count_ours("csd/csd_function_entry", "func");
	ASSERT_TRUE(activity.timers >= 0 && activity.works >= 0 && activity.calls >= 0);
	return activity;
}

TEST_F(command, isolated_cpu_is_interrupted_only_while_its_counters_go_unsaved)
{
	struct activity there, elsewhere;
	struct pmcpin_set *set;
	uint64_t calls, works;

	isolate(_metadata, "1");
	elsewhere = watch(_metadata, 0);
	ASSERT_EQ(0, cpu_pin(ISOLATED));
	set = open_still(_metadata);
	there = watch(_metadata, ISOLATED);
	for (int i = 0; i < 20; i++) {
		spin(0.1);
		usleep(1000);
	}
	ASSERT_EQ(0, pmcpin_stop(set));
	spin(2.2);
	EXPECT_EQ(0, perf_read(there.calls));

	ASSERT_EQ(0, pmcpin_start(set));
	spin(2.9);
	calls = perf_read(there.calls);
	EXPECT_LE(1, calls);
	EXPECT_GE(3, calls);

	/* The same for a whole CPU, whose counters no switch saves. */
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_EQ(0, perf_read(there.works));
	ASSERT_EQ(0, pmcpin_open_cpus(&set, "instructions", "1", PMCPIN_DETACHED, NULL));
	/* On perfmon v6, the open has perf flush its dirty counters there. */
	works = perf_read(there.works);
	EXPECT_GE(cpu_perfmon_version() >= 6, works);
	calls = perf_read(there.calls);
	sleep(2);
	EXPECT_LT(calls, perf_read(there.calls));

	EXPECT_EQ(0, perf_read(there.timers));
	EXPECT_EQ(works, perf_read(there.works));
	EXPECT_LT(0, perf_read(elsewhere.timers));
	EXPECT_LT(0, perf_read(elsewhere.works));
}

TEST_F(command, harvest_seconds_takes_effect_at_once)
{
	struct activity there;
	char text[16];

	isolate(_metadata, "600");
	open_still(_metadata);
	/* The timer may still be running for an earlier test. */
	spin(1.2);
	there = watch(_metadata, ISOLATED);
	EXPECT_EQ(-EINVAL, setting_change(HARVEST, "601"));
	EXPECT_EQ(-EINVAL, setting_change(HARVEST, "-1"));
	ASSERT_EQ(0, setting_read(HARVEST, text, sizeof(text)));
	EXPECT_STREQ("600", text);

	ASSERT_EQ(0, setting_change(HARVEST, "1"));
	spin(2);
	EXPECT_LT(0, perf_read(there.calls));

	ASSERT_EQ(0, setting_change(HARVEST, "0"));
	spin(0.1);
	there = watch(_metadata, ISOLATED);
	spin(2);
	EXPECT_EQ(0, perf_read(there.calls));
}

TEST_HARNESS_MAIN
