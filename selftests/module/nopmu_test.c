// SPDX-License-Identifier: GPL-2.0
/* On a machine without a PMU, the module and the library both say so. */
#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/module.h"
#include "lib/perf.h"
#include "lib/refusal.h"

FIXTURE(nopmu) {
};

FIXTURE_SETUP(nopmu)
{
	REQUIRE(perf_open(general_event(EVENT_INSTRUCTIONS)) == -ENOENT || machine_is("nopmu"),
		"needs a machine on which perf finds no PMU");
}

FIXTURE_TEARDOWN_PARENT(nopmu)
{
	EXPECT_EQ(0, module_restore());
}

TEST_F(nopmu, module_refuses_to_load_and_says_why)
{
	char line[256];

	REQUIRE_MODULE_FILE();
	EXPECT_EQ(-ENODEV, module_load_logged("", line, sizeof(line)));
	EXPECT_TRUE(gives_cause_and_cure(line, "no PMU", "virtual machine"));
	EXPECT_FALSE(module_is_loaded());
	EXPECT_EQ(-1, access(PMCPIN_DEVICE, F_OK));
}

TEST_F(nopmu, library_blames_the_machine_and_not_the_module)
{
	int files = nr_open_files();
	struct pmcpin_error why;
	struct pmcpin_info info;
	struct pmcpin_set *set;

	ASSERT_EQ(-ENODEV, pmcpin_open(&set, "instructions", 0, &why));
	EXPECT_EQ(PMCPIN_REASON_NO_PMU, why.reason);
	EXPECT_TRUE(gives_cause_and_cure(why.text, "no PMU", "virtual PMU"));
	EXPECT_EQ(NULL, set);
	EXPECT_EQ(0, pmcpin_can_rdpmc());

	ASSERT_EQ(-ENODEV, pmcpin_info(&info, sizeof(info), &why));
	EXPECT_EQ(PMCPIN_REASON_NO_PMU, why.reason);
	EXPECT_EQ(files, nr_open_files());
}

TEST_HARNESS_MAIN
