// SPDX-License-Identifier: GPL-2.0
/* A gap in which a counter could have wrapped is marked, though nothing shows that it has. */
#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/settings.h"

#define TOO_LONG 730 /* seconds */

FIXTURE(gap) {
	struct plan plan;
};

FIXTURE_VARIANT(gap) {
	const char *harvest_seconds;
	uint32_t disturbed;
};

FIXTURE_VARIANT_ADD(gap, timer_off) { "0", PMCPIN_DISTURBED_GAP };
FIXTURE_VARIANT_ADD(gap, by_default) { "600", 0 };

FIXTURE_SETUP(gap)
{
	REQUIRE(getenv("PMCPIN_TEST_SLOW"), "takes 25 minutes; needs PMCPIN_TEST_SLOW=1");
	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN_PARENT(gap)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F_TIMEOUT(gap, idle_cpu_is_marked_unless_the_timer_runs, 2 * TOO_LONG)
{
	int fd;

	ASSERT_EQ(0, setting_change(HARVEST, variant->harvest_seconds));
	fd = detached_cpu_set(&self->plan, 0, 1);
	sleep(TOO_LONG);
	EXPECT_EQ(variant->disturbed, disturbance_of(fd));
}

TEST_HARNESS_MAIN
