// SPDX-License-Identifier: GPL-2.0
/* One static binary gives the right samples on each back end. It checks them itself. */
#include "lib/anywhere.h"
#include "lib/beside.h"
#include "lib/device.h"
#include "lib/module.h"

FIXTURE(anywhere) {
	char folder[32];
};

FIXTURE_VARIANT(anywhere) {
	const char *program;
};

FIXTURE_VARIANT_ADD(anywhere, 64) { "anywhere" };
FIXTURE_VARIANT_ADD(anywhere, 32) { "anywhere32" };

FIXTURE_SETUP(anywhere)
{
	ASSERT_EQ(0, search_beside_test());
	REQUIRE(in_test_machine() || !shell("command -v pmcpin && command -v %s", variant->program),
		"needs pmcpin on the PATH, and %s", variant->program);
	ASSERT_NE(NULL, mkdtemp(strcpy(self->folder, "/tmp/pmcpin-XXXXXX")));
	ASSERT_EQ(0, chdir(self->folder));
}

FIXTURE_TEARDOWN_PARENT(anywhere)
{
	EXPECT_EQ(0, module_restore());
	if (*self->folder)
		EXPECT_EQ(0, shell("exec rm -r %s", self->folder));
}

#define REQUIRE_PMU()                                         \
	do {                                                  \
		REQUIRE(!machine_is("nopmu"), "needs a PMU"); \
		REQUIRE_DEVICE();                             \
	} while (0)

#define RUN(prefix, argument) \
	ASSERT_EQ(0, shell("exec " prefix " %s a.csv " argument, variant->program))

TEST_F(anywhere, with_the_module)
{
	REQUIRE_PMU();
	RUN("", "");
	EXPECT_TRUE(shows("Of 101 undisturbed runs"));
	check_anywhere(_metadata, "pmcpin", "module", "");
}

TEST_F(anywhere, through_perf_with_the_module_unloaded)
{
	REQUIRE_PMU();
	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, module_unload());
	RUN("", "crowd");
	EXPECT_TRUE(shows("The back end is perf (module: "));
	EXPECT_EQ(0, times_printed("undisturbed"));
	check_anywhere(_metadata, "pmcpin", "perf", "module: *not loaded*");
}

TEST_F(anywhere, under_pmcpin_stat)
{
	REQUIRE_PMU();
	RUN("pmcpin stat -e instructions --json -o stat.json --", "");
	check_anywhere(_metadata, "pmcpin", "none", "module: *perf: *");
	ASSERT_EQ(0, shell("exec cat stat.json"));
	EXPECT_LT(1000000, json_integer(printed, "counters.0.value"));
}

TEST_F(anywhere, under_perf_stat)
{
	REQUIRE_PMU();
	REQUIRE(in_test_machine(), "needs the test machine's perf");
	REQUIRE(!device_has(PMCPIN_FEATURE_STARVES_PERF), "here the module comes before perf stat");
	RUN("perf stat -e branches:u -x, -o stat.csv --", "");
	check_anywhere(_metadata, "pmcpin", "perf", "module: *perf*");
	ASSERT_EQ(0, shell("exec grep branches stat.csv"));
	EXPECT_LT(100000, atol(printed));
}

TEST_F(anywhere, without_a_pmu)
{
	REQUIRE(machine_is("nopmu"), "needs the test machine without a PMU");
	RUN("", "");
	EXPECT_TRUE(shows("- - - - 1 - instructions\n"));
	check_anywhere(_metadata, "pmcpin", "none", "module: *no PMU*perf: *");
}

TEST_HARNESS_MAIN
