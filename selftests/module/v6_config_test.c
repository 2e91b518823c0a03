// SPDX-License-Identifier: GPL-2.0
/* What perf leaves in perfmon v6's further settings would spoil a count. It is put back later. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS 10000

/* From a counter's own address: whose overflow reloads it, and with what. */
#define CFG_B 2
#define CFG_C 3

#define SELECT_USER_DISABLE (1ULL << 37)
#define FIXED_USER_DISABLE  33 /* places above a counter's lowest bit */
#define RELOAD		    12345

FIXTURE(v6_config) {
	struct span span;
};

FIXTURE_SETUP(v6_config)
{
	REQUIRE(machine_is("perfmon6"), "needs the emulated perfmon6");
	ASSERT_EQ(0, plan_all(&self->span.plan, 0));
}

FIXTURE_TEARDOWN_PARENT(v6_config)
{
	EXPECT_EQ(0, settings_restore());
}

TEST_F(v6_config, automatic_reload_does_not_happen_at_a_wrap)
{
	const struct pmu_registers *pmu = registers();
	struct plan *plan = &self->span.plan;

	for (unsigned int i = 0; i < plan->nr; i++) {
		const struct counter_registers *counter = &pmu->counters[i];
		uint32_t msr = counter->count;

		ASSERT_TRUE(register_update(0, msr + CFG_B, UINT64_MAX, counter->global));
		ASSERT_TRUE(register_update(0, msr + CFG_C, UINT64_MAX, RELOAD + i));
		plan->counters[i].flags = PMCPIN_COUNT_PRESET;
		plan->counters[i].preset = plan->masks[i] - TURNS / 2 * plan->events[i]->per_turn;
	}
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	workload(TURNS);
	EXPECT_TRUE(plan_has_counted(plan, pmcpin_fd(self->span.set), TURNS));
	ASSERT_EQ(0, pmcpin_close(self->span.set));

	for (unsigned int i = 0; i < plan->nr; i++) {
		const struct counter_registers *counter = &pmu->counters[i];

		EXPECT_EQ(counter->global, register_value(0, counter->count + CFG_B));
		EXPECT_EQ(RELOAD + i, register_value(0, counter->count + CFG_C));
	}
}

/* With that bit, rdpmc gives zero in user mode. */
TEST_F(v6_config, user_disable_does_not_blank_a_read)
{
	const struct pmu_registers *pmu = registers();
	struct snapshot found;

	for (unsigned int i = 0; i < pmu->nr; i++) {
		const struct counter_registers *counter = &pmu->counters[i];
		uint64_t bit = i < pmu->nr_general ?
				       SELECT_USER_DISABLE :
				       (counter->field & -counter->field) << FIXED_USER_DISABLE;

		ASSERT_TRUE(register_update(0, counter->control, bit, bit));
	}
	ASSERT_TRUE(registers_save(0, &found));
	ASSERT_TRUE(span_open_plan(&self->span, 0, 0));
	EXPECT_TRUE(span_survives_competitors(&self->span, action_other_set, NULL));
	ASSERT_EQ(0, pmcpin_close(self->span.set));
	EXPECT_TRUE(registers_match(0, &found));
}

TEST_HARNESS_MAIN
