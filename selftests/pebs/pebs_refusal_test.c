// SPDX-License-Identifier: GPL-2.0
/* What the module says of precise sampling, and its refusals, on a CPU with PEBS or without. */
#include "kselftest_harness.h"
#include "lib/core_table.h"
#include "lib/module.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/sampler.h"

#define BRANCHES 0x00c4

#define CAPABILITIES 0x345

static const struct wording {
	int error;
	const char *cause, *cure;
} wordings[] = {
	[PMCPIN_REASON_PEBS_OFF] = { -EOPNOTSUPP, "sampling is off", "pebs=1" },
	[PMCPIN_REASON_PEBS_AMD] = { -EOPNOTSUPP, "AMD has no PEBS", "IBS through perf" },
	[PMCPIN_REASON_NO_PEBS] = { -EOPNOTSUPP, "no PEBS", "perf" },
	[PMCPIN_REASON_PEBS_FORMAT] = { -EOPNOTSUPP, "format", "perf" },
	[PMCPIN_REASON_PEBS_KPTI] = { -EOPNOTSUPP, "KPTI", "nopti" },
	[PMCPIN_REASON_PEBS_GUEST] = { -EOPNOTSUPP, "virtual machine", "bare metal" },
	[PMCPIN_REASON_SAMPLE_MODE] = { -EINVAL, "user mode", "leave out :k" },
	[PMCPIN_REASON_PERIOD] = { -EINVAL, "period", "from 128 to 2147483647" },
	[PMCPIN_REASON_CANNOT_SAMPLE] = { -EINVAL, "cannot sample", "@counter" },
	[PMCPIN_REASON_NOT_PRECISE] = { -EOPNOTSUPP, "not a precise event", "retirement" },
	[PMCPIN_REASON_ONE_SAMPLER] = { -EOPNOTSUPP, "second event", "one at a time" },
};

static struct pmcpin_pebs_info modelled_pebs(void)
{
	unsigned int version = cpu_perfmon_version();
	uint32_t format = version < 5 ? version - 1 : version == 5 ? 4 : 6;

	if (!version)
		return (struct pmcpin_pebs_info){ PMCPIN_REASON_PEBS_AMD };
	if (machine_is("crowded"))
		return (struct pmcpin_pebs_info){ PMCPIN_REASON_PEBS_GUEST };
	if (machine_is("perfmon6") || machine_is("narrow"))
		return (struct pmcpin_pebs_info){ PMCPIN_REASON_NO_PEBS, version < 5 ? format : 0 };
	if (version < 5 && system("grep -qw nopti /proc/cmdline"))
		return (struct pmcpin_pebs_info){ PMCPIN_REASON_PEBS_KPTI, format };
	return (struct pmcpin_pebs_info){ 0, format, 128, format > 2 ? PMCPIN_MAX_COUNTERS : 1 };
}

/* What the register says, on a CPU that can sample. */
static struct pmcpin_pebs_info real_pebs(struct __test_metadata *_metadata)
{
	uint32_t format = register_value(0, CAPABILITIES) >> 8 & 0xf;

	REQUIRE_PEBS();
	REQUIRE_MSRS();
	return (struct pmcpin_pebs_info){ 0, format, 128, format > 2 ? PMCPIN_MAX_COUNTERS : 1 };
}

FIXTURE(machine) {
	struct pmcpin_pebs_info pebs;
};

FIXTURE_SETUP(machine)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
	self->pebs = device_pebs();
}

FIXTURE_TEARDOWN_PARENT(machine)
{
	EXPECT_EQ(0, module_restore());
}

TEST_F(machine, info_describes_the_cpu)
{
	struct pmcpin_core_info core = device_core();
	struct pmcpin_pebs_info expected;
	bool adaptive;

	expected = emulated() ? modelled_pebs() : real_pebs(_metadata);
	adaptive = !expected.reason && expected.format >= 4;
	EXPECT_EQ(expected.reason, self->pebs.reason);
	EXPECT_EQ(0, memcmp(&expected, &self->pebs, sizeof(expected)))
	TH_LOG("the module has format %u, for %u", self->pebs.format, expected.format);
	EXPECT_EQ(expected.reason ? 0 :
				    core.general & (adaptive	   ? ~0 :
						    core_is(ATOMS) ? 0x1 :
								     0xf),
		  core.general_sampling);
	EXPECT_EQ(adaptive ? 7 : 0, core.fixed_sampling);
}

/*
 * The library refuses to sample all of @events for @reason, or accepts if that is zero. A
 * machine that cannot sample at all says that instead, which on a node is a skip if @reason was
 * to be shown. Nothing is left either way.
 */
static void expect_answer(struct __test_metadata *_metadata, const char *events, uint32_t period,
			  int reason)
{
	const uint32_t periods[] = { period, period };
	struct pmcpin_sampling sampling = { sizeof(sampling),
					    .nr_periods = strchr(events, ',') ? 2 : 1,
					    .periods = periods };
	int nr_files = nr_open_files(), nr_sets = device_nr_sets();
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;

	REQUIRE(in_test_machine() || !reason || !device_pebs().reason, "needs PEBS, and pebs=1");
	reason = device_pebs().reason ?: reason;
	EXPECT_EQ(wordings[reason].error, pmcpin_open_sampling(&set, events, &sampling, 0, &why));
	EXPECT_EQ(reason, why.reason) TH_LOG("%s: %s", events, why.text);
	if (reason)
		EXPECT_TRUE(gives_cause_and_cure(why.text, wordings[reason].cause,
						 wordings[reason].cure));
	pmcpin_close(set);
	EXPECT_EQ(nr_files, nr_open_files());
	EXPECT_EQ(nr_sets, device_nr_sets());
	EXPECT_EQ(0, nr_device_mappings());
}

TEST_F(machine, samples_or_says_why_not)
{
	expect_answer(_metadata, "branches", PERIOD, 0);
}

/* It can then make no trial, which is all that shows a hypervisor that hides its name. */
TEST_F(machine, answer_is_the_same_if_perf_had_the_counters_at_load)
{
	struct perf_event_attr attr = { PERF_TYPE_HARDWARE, sizeof(attr), .exclude_kernel = 1 };
	int fd;

	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, module_unload());
	fd = perf_open_attr(&attr);
	ASSERT_LE(0, fd);
	ASSERT_EQ(0, module_load(module_parameters()));
	close(fd);
	expect_answer(_metadata, "branches", PERIOD, self->pebs.reason);
}

TEST_F(machine, without_the_parameter_the_refusal_names_it)
{
	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, module_load(""));
	EXPECT_EQ(cpu_perfmon_version() ? PMCPIN_REASON_PEBS_OFF : PMCPIN_REASON_PEBS_AMD,
		  device_pebs().reason);
	expect_answer(_metadata, "branches", PERIOD, 0);
}

TEST_F(machine, period_out_of_range_is_refused)
{
	expect_answer(_metadata, "branches", 127, PMCPIN_REASON_PERIOD);
	expect_answer(_metadata, "branches", PMCPIN_MAX_PERIOD + 1U, PMCPIN_REASON_PERIOD);
	if (core_is(BROADWELLS))
		expect_answer(_metadata, "r1c0", 129, PMCPIN_REASON_PERIOD);
	/* With a modifier it has no precise distribution, and is loaded one short of its period. */
	if (core_is(HASWELLS BROADWELLS)) {
		expect_answer(_metadata, "r108001c0", 128, PMCPIN_REASON_PERIOD);
		expect_answer(_metadata, "r108001c0", 129, 0);
		expect_answer(_metadata, "r108001c0", 192,
			      core_is(BROADWELLS) ? PMCPIN_REASON_PERIOD : 0);
	}
}

TEST_F(machine, counter_that_cannot_sample_is_refused_or_avoided)
{
	bool golden_cove = cpu_perfmon_version() == 5 && !core_is(ICE_LAKES ATOMS);

	REQUIRE_PEBS();
	expect_answer(_metadata, "instructions@pmc0", PERIOD,
		      golden_cove ? PMCPIN_REASON_CANNOT_SAMPLE : 0);
	if (cpu_perfmon_version())
		expect_answer(_metadata, "instructions@fixed0", PERIOD,
			      self->pebs.format < 4 ? PMCPIN_REASON_CANNOT_SAMPLE : 0);
	expect_answer(_metadata, "instructions", PERIOD, 0);
	expect_answer(_metadata, "rc0", PERIOD, 0);
}

TEST_F(machine, older_formats_refuse_an_imprecise_event_and_a_second_sampler)
{
	int imprecise = self->pebs.format < 4 ? PMCPIN_REASON_NOT_PRECISE : 0;

	REQUIRE_PEBS();
	REQUIRE(!core_is(EARLY_ATOMS), "an early Atom samples any event, on one counter");
	expect_answer(_metadata, "cycles", PERIOD, imprecise);
	expect_answer(_metadata, "cycles:pp", PERIOD, 0);
	expect_answer(_metadata, "r10000c4", PERIOD, imprecise);
	expect_answer(_metadata, "branches,instructions", PERIOD,
		      self->pebs.format < 3 ? PMCPIN_REASON_ONE_SAMPLER : 0);
}

static const struct pmcpin_counter sampled = { PMCPIN_PMC(0), PMCPIN_COUNT_SAMPLE, BRANCHES,
					       .preset = PERIOD };

TEST_F(machine, kernel_mode_and_whole_cpus_are_refused)
{
	int reason = self->pebs.reason ?: PMCPIN_REASON_SAMPLE_MODE;
	const cpu_set_t first = cpu_only(0);

	expect_answer(_metadata, "branches:k", PERIOD, reason);
	expect_answer(_metadata, "branches:uk", PERIOD, reason);
	EXPECT_TRUE(config_is_refused(device_cpus_config(&sampled, 1, 0, &first),
				      wordings[reason].error, reason, 0));
}

TEST_F(machine, set_without_a_ring_is_refused)
{
	int reason = self->pebs.reason;

	EXPECT_TRUE(reason ?
			    events_are_refused(&sampled, 1, 0, -EOPNOTSUPP, reason, 0) :
			    events_are_refused(&sampled, 1, 0, -EINVAL, PMCPIN_REASON_NO_RING, -1));
}

TEST_F(machine, change_to_or_from_sampling_is_refused)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct pmcpin_error why;
	struct pmcpin_set *set;
	struct plan plan;

	ASSERT_EQ(0, plan_one(&plan, EVENT_BRANCHES) ?: plan_open(&plan, &set, 0));
	EXPECT_GT(0, pmcpin_change_raw(set, &sampled, 1, &why));
	EXPECT_EQ(self->pebs.reason ?: PMCPIN_REASON_ORDER, why.reason);
	EXPECT_EQ(-EINVAL, pmcpin_drain(set));
	EXPECT_EQ(NULL, pmcpin_ring(set));
	EXPECT_TRUE(plan_is_counting(&plan));
	ASSERT_EQ(0, pmcpin_close(set));
	if (self->pebs.reason || !sampled_config(SAMPLED_BRANCHES))
		return;

	ASSERT_TRUE(sampler_open(&sampler, 0));
	EXPECT_GT(0, pmcpin_change(sampler.set, "branches", &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "samples", "open a new one"));
	EXPECT_TRUE(sampler_samples(&sampler, 1000));
	ASSERT_EQ(0, pmcpin_close(sampler.set));
}

TEST_F(machine, library_refuses_a_malformed_sampling)
{
	static const uint32_t periods[] = { PERIOD, 0 };
	static const struct {
		struct pmcpin_sampling sampling;
		const char *cause, *cure;
	} cases[] = {
		{ { 0, 0, 0, 1, periods }, "no size", "sizeof" },
		{ { sizeof(cases->sampling), 0, 0, 1, NULL }, "no event has a period", "give one" },
		{ { sizeof(cases->sampling), 0, 0, 1, periods + 1 }, "no event", "pmcpin_open()" },
		{ { sizeof(cases->sampling), 0, 0, 2, periods }, "2 periods for 1", "at most one" },
		{ { sizeof(cases->sampling), 32, 0, 1, periods }, "32 records", "from 64" },
		{ { sizeof(cases->sampling), 100, 0, 1, periods }, "100 records", "power of two" },
		{ { sizeof(cases->sampling), 1 << 25, 0, 1, periods }, "records", "16777216" },
		{ { sizeof(cases[0]), 0, 0, 1, periods }, "unknown", "newer library" },
	};
	struct pmcpin_error why;
	struct pmcpin_set *set;

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(-EINVAL,
			  pmcpin_open_sampling(&set, "branches", &cases[i].sampling, 0, &why));
		EXPECT_TRUE(gives_cause_and_cure(why.text, cases[i].cause, cases[i].cure));
	}
}

TEST_HARNESS_MAIN
