// SPDX-License-Identifier: GPL-2.0
/* pmcpin info and pmcpin check, on a node that can count. */
#include <cpuid.h>
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/json.h"
#include "lib/perf.h"
#include "lib/printed.h"
#include "lib/settings.h"

/* 12 steps on each CPU, of 20,000 turns each. */
#define INSTRUCTIONS (12 * (20000 * 4 + 9))
#define BRANCHES     (12 * (20000 + 2))

#define RUNS "counting.runs.*"

FIXTURE(node) {
	struct pmcpin_info info;
};

FIXTURE_SETUP(node)
{
	REQUIRE_DEVICE();
	REQUIRE(in_test_machine() || !shell("command -v pmcpin"), "needs pmcpin on the PATH");
	REQUIRE(in_test_machine() || !device_nr_sets(), "another program has a set");
	ASSERT_EQ(0, device_info(&self->info));
}

FIXTURE_TEARDOWN_PARENT(node)
{
	EXPECT_EQ(0, settings_restore());
}

/* A counter that another type of core lacks is not read by rdpmc. */
static int times_counted(unsigned int counter, const char *event, int count, bool bare)
{
	char exact[80] = "", read[16] = "null";

	if (bare)
		snprintf(read, sizeof(read), "%d", count);
	if (emulated())
		snprintf(exact, sizeof(exact), ",'tolerance':0,'rdpmc':%s,'total':%d", read, count);
	return json_count(printed, RUNS ".counts.*",
			  "{'counter':'pmc%u','event':'%s','expected':%d%s}", counter, event, count,
			  exact);
}

/* Returns how many counts check must have taken on one type, and adds up its migrations. */
static unsigned int check_type(struct __test_metadata *_metadata,
			       const struct pmcpin_core_info *core, unsigned int *migrations)
{
	uint32_t general = core->general & ~core->general_withheld;
	uint32_t fixed = core->fixed & ~core->fixed_withheld;
	struct pmcpin_core_info common;
	int cpus, sets;

	ASSERT_EQ(0, cpus_choose(core->type));
	cpus = nr_cpus();
	common = device_common_core();
	sets = general & ~common.general || fixed & ~common.fixed ? 2 : 1;
	for (unsigned int i = 0; i < cpus; i++)
		EXPECT_EQ(3 * sets, json_count(printed, RUNS ".cpu", "%d", cpu_number(i)));
	for (uint32_t left = general; left; left &= left - 1) {
		unsigned int n = __builtin_ctz(left);
		bool bare = common.general >> n & 1;

		EXPECT_LE(cpus, times_counted(n, "instructions", INSTRUCTIONS, bare));
		EXPECT_LE(cpus, times_counted(n, "branches", BRANCHES, bare));
	}
	*migrations += cpus > 1 ? 3 * sets * 2 * cpus : 0;
	return 3 * (cpus + (cpus > 1)) * (__builtin_popcount(general) + __builtin_popcount(fixed));
}

/* Unless it is noisy, the emulated CPU does so also where no variable says what it is. */
static bool names_the_emulator(void)
{
	unsigned int eax, name[3];

	__cpuid(0x40000000, eax, name[0], name[1], name[2]);
	return !memcmp(name, "TCG", 3);
}

TEST_F(node, check_counts_on_every_counter_of_every_cpu)
{
	unsigned int counts = 0, migrations = 0;

	/* As on a node with isolated CPUs, it starts with fewer than it may have. */
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, shell("pmcpin check --json"));
	EXPECT_TRUE(json_has(printed, "counting", "{'ok':true,'error':null,'exact':%s}",
			     names_the_emulator() ? "true" : "false"));

	/* Its sets may have shown that some counters are withheld. */
	ASSERT_EQ(0, device_info(&self->info));
	for (unsigned int i = 0; i < self->info.nr_core_types; i++)
		counts += check_type(_metadata, &self->info.cores[i], &migrations);
	EXPECT_EQ(counts, json_count(printed, RUNS ".counts.*.rdpmc", "*"));
	EXPECT_EQ(migrations, json_sum(printed, RUNS ".migrations"));
	EXPECT_LE(4 * (json_count(printed, RUNS, "*") - json_count(printed, RUNS ".cpu", "null")),
		  json_sum(printed, RUNS ".switches"));
	EXPECT_EQ(0, device_nr_sets());
}

TEST_F(node, check_prints_what_a_bug_report_needs)
{
	char release[128];

	ASSERT_EQ(0, setting_read("/proc/sys/kernel/osrelease", release, sizeof(release)));
	ASSERT_EQ(0, shell("pmcpin check -C %d", cpu_number(1)));
	EXPECT_TRUE(shows("family %u, model %u, stepping %u, microcode ", self->info.family,
			  self->info.model, self->info.stepping));
	EXPECT_TRUE(shows("Kernel: %s ", release));
	EXPECT_TRUE(shows("Module: %s, srcversion ", pmcpin_version()));
	EXPECT_TRUE(shows("Library: %s\n", pmcpin_version()));
	EXPECT_TRUE(shows("General: pmc0-") &&
		    shows(", %u bits wide\n", device_core().general_width));
	EXPECT_TRUE(shows("A known loop on CPU %d, ", cpu_number(1)));
	EXPECT_TRUE(shows("pmc1 instructions each CPU %d ", INSTRUCTIONS));
	EXPECT_TRUE(shows("Counting works: "));
}

TEST_F(node, check_names_who_has_a_perf_event_unless_that_pauses)
{
	REQUIRE_PERF();
	ASSERT_LE(0, perf_open(general_event(EVENT_BRANCHES)));
	if (device_has(PMCPIN_FEATURE_STARVES_PERF)) {
		EXPECT_EQ(0, shell("pmcpin check -C %d", cpu_number(0)));
		EXPECT_TRUE(shows("\nok perf perf's hardware events pause"));
		return;
	}
	EXPECT_EQ(1, shell("pmcpin check"));
	EXPECT_TRUE(shows("\nadvice perf "));
	EXPECT_TRUE(shows("node_test (%d)", getpid()));
	EXPECT_TRUE(shows("Counting FAILED: perf is using the counters"));
	EXPECT_EQ(125, shell("exec pmcpin stat -e instructions true 2>&1"));
	EXPECT_TRUE(shows("perf events are held by node_test (%d); ", getpid()));
}

TEST_F(node, check_leaves_the_watchdog_on_and_fails_unless_that_pauses)
{
	bool holds = !device_has(PMCPIN_FEATURE_STARVES_PERF);
	char setting[8];

	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	EXPECT_EQ(holds, shell("pmcpin check"));
	EXPECT_EQ(holds, times_printed("fix: sysctl kernel.nmi_watchdog=0\n"));
	EXPECT_EQ(holds, times_printed("Counting FAILED: the NMI watchdog"));
	ASSERT_EQ(0, setting_read(NMI_WATCHDOG, setting, sizeof(setting)));
	EXPECT_STREQ("1", setting);
}

TEST_F(node, info_shows_what_sets_a_cpu_apart)
{
	static const char *const cases[][2] = {
		{ "skylake", "General: pmc0-pmc3, 48 bits wide\nFixed: fixed0-fixed2, 48 bits" },
		{ "narrow", "General: pmc0-pmc3, 32 bits wide\n" },
		{ "zen2", "Fixed: none\nWithheld: none\nTraits: pairs\n" },
		{ "zen2", "Branches: this CPU has no branch stack that the module knows" },
		{ "zen4", "PMU: AMD PerfMonV2\n" },
		{ "haswell", "Traits: aux\n" },
		{ "haswell-smt", "Traits: aux, sibling-erratum\n" },
		{ "skylake-tfa", "General: pmc0-pmc2, " },
		{ "skylake-tfa", "Traits: aux, tsx-takes-pmc3\n" },
		{ "sapphirerapids", "Traits: topdown-1, topdown-2, aux\n" },
		{ "alderlake", "General: pmc0-pmc5, " },
		{ "lunarlake", "Fixed: fixed0-fixed2,fixed4-fixed6, " },
		{ "perfmon6", "starves-perf\nGeneral: pmc0-pmc4,pmc6-pmc9, " },
	};

	REQUIRE_EMULATED();
	ASSERT_EQ(0, shell("exec pmcpin info"));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (machine_is(cases[i][0]))
			EXPECT_TRUE(shows("%s", cases[i][1]));
	}
}

TEST_F(node, info_tells_a_set_from_an_open_file)
{
	struct pmcpin_set *set, *waiting;
	int idle = device_open(), pid = getpid();

	ASSERT_LE(0, idle);
	ASSERT_EQ(0, pmcpin_open(&set, "r3c@pmc1,rc0@pmc0", 0, NULL));
	ASSERT_EQ(0, pmcpin_open(&waiting, "rc0@pmc2", PMCPIN_DETACHED, NULL));
	ASSERT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("Lease: held for 2 sets"));
	EXPECT_TRUE(shows("%d node_test %d empty - -\n", pid, idle));
	EXPECT_TRUE(shows("%d node_test %d running %d pmc1=0x3c pmc0=0xc0\n", pid, pmcpin_fd(set),
			  pid));
	EXPECT_TRUE(shows("%d node_test %d ready - pmc2=0xc0\n", pid, pmcpin_fd(waiting)));
	EXPECT_EQ(0, times_printed(" mapped "));
}

TEST_F(node, info_finds_a_set_that_only_a_mapping_keeps)
{
	const struct pmcpin_counter counter = { .ecx = PMCPIN_PMC(0), .config = 0xc0 };
	int fd = device_open();

	ASSERT_EQ(0, device_configure(fd, &counter, 1, 0));
	ASSERT_NE(NULL, device_map(fd));
	close(fd);
	ASSERT_EQ(0, shell("exec pmcpin info --json"));
	EXPECT_TRUE(json_has(printed, "lease", "{'held':true,'sets':1,'cpu_sets':0}"));
	EXPECT_TRUE(json_has(printed, "holders.*",
			     "{'pid':%d,'command':'node_test','fd':null,'state':'mapped'}",
			     getpid()));
	EXPECT_EQ(self->info.cores->general_width,
		  json_integer(printed, "pmu.cores.0.general_width"));
}

TEST_F(node, info_says_what_a_user_may_not_see)
{
	REQUIRE(in_test_machine(), "needs a device that only root may open");
	ASSERT_EQ(0, shell("pmcpin info"));
	EXPECT_TRUE(shows("Lease: free\nHolders: none\n"));
	EXPECT_EQ(0, times_printed("hidden"));

	ASSERT_EQ(0, setuid(NOBODY));
	EXPECT_EQ(1, shell("pmcpin info 2>&1"));
	EXPECT_TRUE(shows("Holders: none seen\nSome processes are hidden from you"));
	EXPECT_TRUE(shows("pmcpin: no permission to open " PMCPIN_DEVICE));
}

TEST_HARNESS_MAIN
