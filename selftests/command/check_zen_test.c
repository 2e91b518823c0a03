// SPDX-License-Identifier: GPL-2.0
/* pmcpin check says what makes a Zen's counts of retired events inexact. */
#include "kselftest_harness.h"
#include "lib/printed.h"
#include "lib/registers.h"
#include "lib/settings.h"

#define LS_CFG	       0xc0011020
#define NO_SPECLOCKMAP (1ULL << 54)

FIXTURE(zen) {
};

FIXTURE_SETUP(zen)
{
	REQUIRE(machine_is("zen2") || machine_is("zen4"), "needs the test machine's zen2 or zen4");
}

FIXTURE_TEARDOWN_PARENT(zen)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F(zen, check_finds_lock_speculation_on_each_cpu_and_the_erratum)
{
	ASSERT_TRUE(register_update(0, LS_CFG, NO_SPECLOCKMAP, NO_SPECLOCKMAP));
	ASSERT_EQ(0, shell("exec pmcpin check -C 0-1"));
	EXPECT_TRUE(shows("advice speclockmap lock speculation (SpecLockMap) is on for CPU 1,"));
	EXPECT_TRUE(shows("wrmsr -a %#x $(($(rdmsr -c %#x) | 1 << 54))\n", LS_CFG, LS_CFG));
	EXPECT_TRUE(shows(machine_is("zen2") ? "advice erratum by erratum 1292" : "ok erratum "));

	ASSERT_EQ(0, shell("exec pmcpin check -C 0"));
	EXPECT_TRUE(shows("ok speclockmap "));
}

TEST_HARNESS_MAIN
