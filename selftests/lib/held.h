/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the tests of cpus=. The module holds one CPU, and the watchdog is on. */
#ifndef SELFTESTS_HELD_H
#define SELFTESTS_HELD_H

#include "cpus.h"
#include "kselftest_harness.h"
#include "module.h"
#include "observer.h"
#include "perf.h"
#include "rdpmc.h"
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
	REQUIRE_DEVICE();
	REQUIRE_MODULE_FILE();
	REQUIRE_MSRS();
	REQUIRE_RDPMC_CLOSED();
	REQUIRE_CPUS_APART();
	ASSERT_EQ(0, cpu_pin(OURS));
	ASSERT_EQ(0, module_unload());
	/* perf then means to zero each counter when a process with a mapped event comes. */
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_TRUE(watchdog_change("1"));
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
