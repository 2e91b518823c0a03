/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture of the tests of whole-CPU sets. */
#ifndef SELFTESTS_WHOLE_CPU_H
#define SELFTESTS_WHOLE_CPU_H

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS 10000

/* The test stays on one CPU. On the other, hardly any program runs but the worker. */
enum {
	HERE,
	THERE
};

#define ON(cpu) (1U << (cpu))

FIXTURE(whole_cpu) {
	struct plan plan;
	struct peer *worker;
};

FIXTURE_SETUP(whole_cpu)
{
	REQUIRE_DEVICE();
	REQUIRE_TWO_CPUS();
	REQUIRE_IDLE_CPU(THERE);
	ASSERT_EQ(0, cpu_pin(HERE));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	self->worker = peer_new(NULL, PEER_THREAD);
	ASSERT_EQ(0, peer_pin(self->worker, THERE));
}

FIXTURE_TEARDOWN_PARENT(whole_cpu)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_TRUE(peers_dismiss(0));
}

#endif /* SELFTESTS_WHOLE_CPU_H */
