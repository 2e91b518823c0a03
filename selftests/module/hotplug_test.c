// SPDX-License-Identifier: GPL-2.0
/* CPUs go offline and come back under a set, running or stopped. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"

#define SLOW 120 /* seconds: stopping every CPU takes long on a busy host */

/* The CPU that stays, and the one that goes. */
enum {
	STAYS,
	GOES
};

FIXTURE(hotplug) {
	struct span span;
	char online[64];
};

FIXTURE_VARIANT(hotplug) {
	unsigned int cpu; /* of the owner */
	enum actor actor;
	bool stopped;
};

FIXTURE_VARIANT_ADD(hotplug, own_cpu_by_owner) { GOES, BY_OWNER };
FIXTURE_VARIANT_ADD(hotplug, own_cpu_by_another) { GOES, WHILE_RUNNING };
FIXTURE_VARIANT_ADD(hotplug, own_cpu_while_stopped) { GOES, BY_OWNER, true };
FIXTURE_VARIANT_ADD(hotplug, other_cpu_by_owner) { STAYS, BY_OWNER };
FIXTURE_VARIANT_ADD(hotplug, other_cpu_while_stopped) { STAYS, WHILE_ASLEEP, true };

FIXTURE_SETUP(hotplug)
{
	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	REQUIRE_RDPMC_CLOSED();
	REQUIRE_TWO_CPUS();
	REQUIRE_MSRS();
	snprintf(self->online, sizeof(self->online), "/sys/devices/system/cpu/cpu%d/online",
		 cpu_number(GOES));
	REQUIRE(in_test_machine() || !access(self->online, W_OK), "needs CPU hotplug");
}

FIXTURE_TEARDOWN_PARENT(hotplug)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F_TIMEOUT(hotplug, counts_stay_exact_and_the_cpu_is_given_back, SLOW)
{
	cpu_set_t back = cpu_only(GOES);
	struct call go_back = { SYS_sched_setaffinity, { 0, sizeof(back), (long)&back } };
	const struct counter_registers *first;
	struct span *span = &self->span;
	struct snapshot found;

	ASSERT_TRUE(registers_save(STAYS, &found));
	ASSERT_TRUE(span_open(span, GOES, 0));
	first = registers_of(span->plan.counters[0].ecx);
	span->cpu = variant->cpu;
	ASSERT_EQ(0, cpu_pin(span->cpu));
	if (variant->stopped)
		ASSERT_TRUE(span_stop(span));

	ASSERT_TRUE(span_change(span, variant->actor, self->online, "0"));
	EXPECT_TRUE(span_is_exact(span));

	span->cpu = STAYS;
	ASSERT_EQ(0, cpu_pin(STAYS));
	ASSERT_TRUE(span_change(span, BY_OWNER, self->online, "1"));
	EXPECT_TRUE(span_is_exact(span));
	/* Hotplug keeps the registers, so a selector that we had left would show. */
	EXPECT_EQ(0, register_value(GOES, first->control) & first->enable);

	ASSERT_TRUE(span_call(span, BY_OWNER, go_back));
	EXPECT_TRUE(span_is_exact(span));
	EXPECT_TRUE(bystanders_fault(GOES));

	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_TRUE(registers_match(STAYS, &found));
	EXPECT_TRUE(perf_is_counting());
}

TEST_HARNESS_MAIN
