// SPDX-License-Identifier: GPL-2.0
/* pmcpin check, where the PMU is missing or does not count. */
#include "kselftest_harness.h"
#include "lib/module.h"
#include "lib/printed.h"
#include "lib/settings.h"

FIXTURE(unusable) {
};

FIXTURE_SETUP(unusable)
{
	REQUIRE(machine_is("nopmu") || machine_is("deadpmu") || machine_is("hollowpmu"),
		"needs the test machine's nopmu, deadpmu or hollowpmu");
	if (machine_is("deadpmu"))
		ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "0"));
	if (!machine_is("nopmu") && !module_is_loaded())
		ASSERT_EQ(0, module_load(""));
}

FIXTURE_TEARDOWN_PARENT(unusable)
{
	EXPECT_EQ(0, module_restore());
	EXPECT_EQ(0, settings_restore());
}

TEST_F(unusable, check_fails_with_the_cause)
{
	EXPECT_EQ(1, shell("pmcpin check"));
	EXPECT_TRUE(shows("advice hypervisor this is a guest"));
	EXPECT_TRUE(shows("Counting FAILED: %s",
			  machine_is("nopmu") ? "this machine has no PMU" :
						"the PMU advertises counters that do not count"));
}

TEST_HARNESS_MAIN
