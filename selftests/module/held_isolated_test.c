// SPDX-License-Identifier: GPL-2.0
/* perf's timers stay off a nohz_full CPU that is ours. It needs --icount, and CPU 1 isolated. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/nops.h"
#include "lib/settings.h"
#include "lib/tally.h"

#define ISOLATED 1
#define WINDOW	 400000 /* turns: 0.4 s, or a hundred of perf's rotations */
#define TRIES	 10
#define SLOW	 600 /* seconds */

#define READY "/tmp/held_isolated_test.ready"

/* More than any CPU has counters, so that perf has to rotate them. */
#define FOUR   "branches,branches,branches,branches"
#define EVENTS FOUR "," FOUR "," FOUR

FIXTURE(isolated) {
};

FIXTURE_SETUP(isolated)
{
	char cpus[16] = "";

	setting_read("/sys/devices/system/cpu/nohz_full", cpus, sizeof(cpus));
	REQUIRE(in_test_machine() && !strcmp(cpus, "1"), "needs the test machine with nohz_full=1");
	ASSERT_EQ(0, cpus_choose(0));
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
}

FIXTURE_TEARDOWN_PARENT(isolated)
{
	unlink(READY);
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

/* Even an isolated CPU has a kworker now and then. */
static uint32_t fewest_interrupts(void)
{
	uint32_t fewest = UINT32_MAX;

	for (int i = 0; fewest && i < TRIES; i++) {
		struct tally start = tally_now();
		uint32_t seen;

		many_nops(WINDOW);
		seen = tally_since(&start).interrupts;
		fewest = seen < fewest ? seen : fewest;
	}
	return fewest;
}

static void expect_quiet_until_the_unload(struct __test_metadata *_metadata)
{
	struct pmcpin_set *set;
	FILE *perf;

	perf = popen("perf stat -a -o /dev/null -e " EVENTS " sh -c '>" READY "; read x || :'",
		     "we");
	ASSERT_NE(NULL, perf);
	while (access(READY, F_OK))
		usleep(10000);

	ASSERT_EQ(0, cpu_pin(ISOLATED));
	ASSERT_EQ(0, pmcpin_open(&set, "instructions", 0, NULL));
	EXPECT_EQ(0, fewest_interrupts());
	ASSERT_EQ(0, pmcpin_close(set));

	/* The same method does see perf's timer. */
	ASSERT_EQ(0, module_unload());
	EXPECT_LT(10, fewest_interrupts());
	EXPECT_EQ(0, pclose(perf));
}

TEST_F_TIMEOUT(isolated, held_cpu_takes_no_interrupt_from_perf_stat, SLOW)
{
	char cpus[16];

	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, module_load("cpus=isolated"));
	ASSERT_EQ(0, setting_read(PMCPIN_HELD_CPUS, cpus, sizeof(cpus)));
	EXPECT_STREQ("1", cpus);
	expect_quiet_until_the_unload(_metadata);
}

TEST_F_TIMEOUT(isolated, nor_does_any_beside_a_set_on_perfmon_v6, SLOW)
{
	REQUIRE(cpu_perfmon_version() >= 6, "needs perfmon v6");
	expect_quiet_until_the_unload(_metadata);
}

TEST_HARNESS_MAIN
