// SPDX-License-Identifier: GPL-2.0
/* Suspend to RAM, which clears the PMU, under a set. Only the test machine is sure to be woken. */
#include <fcntl.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/span.h"

#define SLOW 120 /* seconds */

FIXTURE(suspend) {
	struct span span;
};

FIXTURE_VARIANT(suspend) {
	enum actor actor;
	bool stopped;
};

FIXTURE_VARIANT_ADD(suspend, by_owner) { BY_OWNER };
FIXTURE_VARIANT_ADD(suspend, by_another) { WHILE_RUNNING };
FIXTURE_VARIANT_ADD(suspend, by_owner_while_stopped) { BY_OWNER, true };

FIXTURE_SETUP(suspend)
{
	int fd;

	REQUIRE(in_test_machine() && disruptive(), "suspends only the test machine");
	fd = open("/sys/power/mem_sleep", O_WRONLY | O_CLOEXEC);
	ASSERT_EQ(4, write(fd, "deep", 4));
	close(fd);
}

FIXTURE_TEARDOWN(suspend)
{
}

/* The owner is on the boot CPU, the only one that does not go offline. */
TEST_F_TIMEOUT(suspend, counts_stay_exact_and_the_grant_stays_private, SLOW)
{
	struct span *span = &self->span;

	ASSERT_TRUE(span_open(span, 0, 0));
	ASSERT_TRUE(bystander_does(1, action_other_set, NULL));
	if (variant->stopped)
		ASSERT_TRUE(span_stop(span));

	ASSERT_TRUE(span_write(span, variant->actor, "/sys/power/state", 0, "mem", 3));
	EXPECT_TRUE(span_is_exact(span));

	/* A CPU that wakes takes its CR4 from the boot CPU. */
	EXPECT_TRUE(bystanders_fault(0));
	EXPECT_TRUE(bystanders_fault(1));
	EXPECT_TRUE(bystander_does(1, action_other_set, NULL));

	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_TRUE(perf_is_counting());
}

TEST_HARNESS_MAIN
