/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the tests of cpus=. The module holds one CPU, and the watchdog is on. */
#ifndef SELFTESTS_HELD_H
#define SELFTESTS_HELD_H

#include "cpus.h"
#include "kselftest_harness.h"
#include "module.h"
#include "observer.h"
#include "perf.h"
#include "registers.h"
#include "settings.h"
#include "span.h"

/* Indices, as in cpus.h. The test starts on ours. */
enum {
	PERFS,
	OURS
};

FIXTURE(held) {
	struct span span;
};

FIXTURE_SETUP(held)
{
	REQUIRE(in_test_machine(), "needs the test machine");
	REQUIRE(!machine_is("haswell-smt"), "needs CPUs that can be held apart");
	ASSERT_EQ(2, nr_cpus());
	ASSERT_EQ(0, cpu_pin(OURS));
	ASSERT_EQ(0, module_unload());
	/* perf then means to zero each counter when a process with a mapped event comes. */
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	ASSERT_EQ(0, module_hold(1U << OURS));
	ASSERT_EQ(0, plan_all(&self->span.plan, 0));
}

FIXTURE_TEARDOWN_PARENT(held)
{
	EXPECT_TRUE(peers_dismiss(module_is_loaded() ? 0 : -ENOENT));
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

#endif
