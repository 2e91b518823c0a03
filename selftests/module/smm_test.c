// SPDX-License-Identifier: GPL-2.0
/* On its way back from firmware, a CPU sets every bit of the global control. */
#include <sys/io.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/eventually.h"
#include "lib/observer.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS 10000

/* A write to this port raises an SMI on the boot CPU. */
#define APM_CONTROL 0xb2

#define DEBUGCTL      0x1d9
#define FREEZE_IN_SMM (1ULL << 14)

/* Whether the last counter, which no set here uses, is let run. */
static bool spare_is_open(void)
{
	const struct pmu_registers *pmu = registers();

	return register_value(0, pmu->global) & pmu->counters[pmu->nr - 1].global;
}

/* It succeeds only if it sees the SMI's effect, which a set that runs meanwhile would undo. */
static bool action_smi(void *unused)
{
	if (ioperm(APM_CONTROL, 1, 1))
		return false;
	return EVENTUALLY((outb(0, APM_CONTROL), workload(TURNS), spare_is_open())) &&
	       action_work(NULL);
}

FIXTURE(smm) {
	struct span span;
};

FIXTURE_SETUP(smm)
{
	REQUIRE_EMULATED();
	REQUIRE(cpu_perfmon_version(), "needs an Intel CPU");
	ASSERT_EQ(0, cpu_number(0));
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_TRUE(register_update(0, DEBUGCTL, FREEZE_IN_SMM, FREEZE_IN_SMM));
	ASSERT_TRUE(register_update(0, registers()->global, UINT64_MAX, 0));
	ASSERT_EQ(0, plan_all(&self->span.plan, 0));
	self->span.plan.nr--;
}

FIXTURE_TEARDOWN_PARENT(smm)
{
	EXPECT_EQ(FREEZE_IN_SMM, register_value(0, DEBUGCTL) & FREEZE_IN_SMM);
	EXPECT_EQ(0, settings_restore());
}

TEST_F(smm, switched_out_set_gains_nothing)
{
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, action_smi, NULL));
	EXPECT_TRUE(span_is_exact(&self->span));
}

TEST_F(smm, running_set_is_not_disturbed)
{
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	ASSERT_TRUE(action_smi(NULL));
	EXPECT_TRUE(plan_is_counting(&self->span.plan));
	EXPECT_TRUE(span_survives_competitors(&self->span, action_work, NULL));
}

TEST_F(smm, stopped_set_gains_nothing)
{
	struct span *span = &self->span;

	ASSERT_TRUE(span_open_plan(span, 0, PMCPIN_STOPPED));
	ASSERT_TRUE(action_smi(NULL));
	ASSERT_EQ(0, pmcpin_start(span->set));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_stop(span->set));
	ASSERT_TRUE(action_smi(NULL));
	EXPECT_TRUE(plan_has_counted(&span->plan, pmcpin_fd(span->set), TURNS));
}

TEST_F(smm, whole_cpu_gains_nothing_while_stopped_and_runs_on_undisturbed)
{
	const struct plan *plan = &self->span.plan;
	int fd = detached_cpu_set(plan, PMCPIN_STOPPED, 1U << 0);

	ASSERT_TRUE(action_smi(NULL));
	EXPECT_TRUE(plan_has_counted(plan, fd, 0));
	ASSERT_TRUE(action_smi(NULL));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_START, NULL));
	workload(TURNS);
	EXPECT_TRUE(plan_has_counted(plan, fd, TURNS));

	ASSERT_TRUE(action_smi(NULL));
	EXPECT_EQ(0, disturbance_of(fd));
}

TEST_HARNESS_MAIN
