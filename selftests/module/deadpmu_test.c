// SPDX-License-Identifier: GPL-2.0
/* Virtual PMUs that never count: some whose registers work, and a hollow one where rdpmc faults. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"

FIXTURE(deadpmu) {
};

FIXTURE_SETUP(deadpmu)
{
	REQUIRE(machine_is("deadpmu") || machine_is("deadfixed") || machine_is("hollowpmu"),
		"needs the test machine's deadpmu, deadfixed or hollowpmu");
	ASSERT_EQ(0, cpu_pin(0));
	if (!machine_is("hollowpmu"))
		ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "0"));
	if (!module_is_loaded())
		ASSERT_EQ(0, module_load(""));
}

FIXTURE_TEARDOWN_PARENT(deadpmu)
{
	EXPECT_EQ(0, module_restore());
	EXPECT_EQ(0, settings_restore());
}

TEST_F(deadpmu, every_set_is_refused_with_the_cause)
{
	static const char *const lists[] = { "branches@pmc0", "instructions", "cycles" };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct pmcpin_error why;
		struct pmcpin_set *set;

		ASSERT_EQ(-ENODEV, pmcpin_open(&set, lists[i], 0, &why));
		EXPECT_EQ(PMCPIN_REASON_PMU_DEAD, why.reason);
		EXPECT_TRUE(gives_cause_and_cure(why.text, "do not count", "virtual PMU"));
	}
}

TEST_F(deadpmu, refusal_leaves_nothing_behind)
{
	struct pmcpin_set *set;
	struct snapshot found;
	int fd;

	/* A counter that holds something must not pass for one that has moved. */
	for (unsigned int i = 0; i < registers()->nr; i++)
		ASSERT_TRUE(register_update(0, registers()->counters[i].count, UINT64_MAX, 1 + i));
	ASSERT_TRUE(registers_save(0, &found));

	ASSERT_EQ(-ENODEV, pmcpin_open(&set, "branches", 0, NULL));
	EXPECT_TRUE(registers_match(0, &found));
	EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
	EXPECT_EQ(0, device_nr_sets());

	/* perf has its reservation back, unless it has rejected this PMU too. */
	fd = perf_open(general_event(EVENT_BRANCHES));
	EXPECT_EQ(machine_is("hollowpmu") ? -ENOENT : 0, fd < 0 ? fd : 0);
	close(fd);
}

TEST_HARNESS_MAIN
