// SPDX-License-Identifier: GPL-2.0
/* Counters that firmware left running, played here by writes to their MSRs. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS 10000
#define SLOW  120 /* seconds, for loading the module */

enum {
	HERE,
	THERE
};

FIXTURE(firmware) {
	struct plan all;
	unsigned int index; /* of firmware's counter in @all */
	const struct counter_registers *counter;
	struct span span;
};

FIXTURE_VARIANT(firmware) {
	bool last; /* on Intel, a fixed counter that shares its control with ours */
};

FIXTURE_VARIANT_ADD(firmware, first_counter) { false };
FIXTURE_VARIANT_ADD(firmware, last_counter) { true };

FIXTURE_SETUP(firmware)
{
	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	REQUIRE_TWO_CPUS();
	REQUIRE_MSRS();
	ASSERT_EQ(0, cpu_pin(HERE));
	ASSERT_EQ(0, plan_all(&self->all, 0));
	self->index = variant->last ? self->all.nr - 1 : 0;
	self->counter = registers_of(self->all.counters[self->index].ecx);
}

/* Once it has stopped, asking for the counter is enough to have it offered again. */
FIXTURE_TEARDOWN_PARENT(firmware)
{
	struct pmcpin_set *set;
	struct plan offered;

	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
	EXPECT_EQ(0, plan_open(&self->all, &set, PMCPIN_DETACHED));
	EXPECT_EQ(0, pmcpin_close(set));
	EXPECT_EQ(0, plan_all(&offered, 0));
	EXPECT_EQ(self->all.nr, offered.nr);
}

static bool start_counter(const struct counter_registers *counter, unsigned int cpu)
{
	uint32_t global = registers()->global;

	return register_update(cpu, counter->count, UINT64_MAX, 0) &&
	       register_update(cpu, counter->control, counter->field, counter->running) &&
	       (!global || register_update(cpu, global, counter->global, counter->global));
}

/* It has kept its event, has never been set back, and counts a thread that has no set. */
static void expect_left_running(struct __test_metadata *_metadata,
				const struct counter_registers *counter, unsigned int cpu)
{
	static uint64_t last;
	uint64_t before = register_value(cpu, counter->count);

	EXPECT_EQ(counter->running, register_value(cpu, counter->control) & counter->field);
	EXPECT_LE(last, before);
	ASSERT_TRUE(bystander_does(cpu, action_work, NULL));
	last = register_value(cpu, counter->count);
	EXPECT_LE(before + TURNS, last);
}

static void expect_withheld(struct __test_metadata *_metadata, FIXTURE_DATA(firmware) * self)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;
	struct plan offered;

	ASSERT_EQ(-EBUSY, pmcpin_open_raw(&set, self->all.counters, self->all.nr, 0, &why));
	EXPECT_EQ(PMCPIN_REASON_WITHHELD, why.reason);
	EXPECT_EQ(self->index, why.index);
	EXPECT_TRUE(gives_cause_and_cure(why.text, "firmware", "another counter"));
	ASSERT_EQ(0, plan_all(&offered, 0));
	EXPECT_EQ(self->all.nr - 1, offered.nr);
}

/* A set on all the other counters comes to firmware's CPU, and goes. */
static void expect_to_share(struct __test_metadata *_metadata, FIXTURE_DATA(firmware) * self,
			    unsigned int cpu)
{
	struct span *span = &self->span;

	expect_left_running(_metadata, self->counter, cpu);
	ASSERT_TRUE(span_open(span, cpu, 0));
	ASSERT_TRUE(span_action(span, WHILE_ASLEEP, action_other_set, NULL));
	EXPECT_TRUE(span_is_exact(span));
	expect_left_running(_metadata, self->counter, cpu);
	ASSERT_EQ(0, pmcpin_close(span->set));
	expect_left_running(_metadata, self->counter, cpu);
}

TEST_F_TIMEOUT(firmware, started_before_load_is_withheld_on_every_cpu, SLOW)
{
	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, module_unload());
	ASSERT_TRUE(start_counter(self->counter, THERE));
	expect_left_running(_metadata, self->counter, THERE);
	ASSERT_EQ(0, module_load(""));
	expect_withheld(_metadata, self);

	/* The first lease tries every counter that it may use. */
	expect_to_share(_metadata, self, THERE);
}

TEST_F(firmware, started_after_load_is_withheld)
{
	ASSERT_TRUE(start_counter(self->counter, HERE));
	expect_withheld(_metadata, self);
	expect_to_share(_metadata, self, HERE);
}

TEST_F(firmware, library_places_events_around_it)
{
	struct pmcpin_set *set;

	ASSERT_TRUE(start_counter(self->counter, HERE));
	ASSERT_EQ(0, pmcpin_open(&set, "branches,instructions", 0, NULL));
	EXPECT_NE(self->counter->ecx, pmcpin_ecx(set, 0));
	EXPECT_NE(self->counter->ecx, pmcpin_ecx(set, 1));
	expect_left_running(_metadata, self->counter, HERE);
}

TEST_F(firmware, met_on_another_cpu_is_reported)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];
	struct span *span = &self->span;

	/* There the first set looks at every CPU, and would be refused. */
	if (device_has(PMCPIN_FEATURE_STARVES_PERF))
		detached_set(&self->all, 0, 0);
	ASSERT_TRUE(start_counter(self->counter, THERE));
	expect_left_running(_metadata, self->counter, THERE);
	ASSERT_TRUE(span_open(span, HERE, 0));
	ASSERT_EQ(self->all.nr, span->plan.nr);

	ASSERT_EQ(0, cpu_pin(THERE));
	EXPECT_FALSE(rdpmc_faults(self->counter->ecx));
	EXPECT_EQ(PMCPIN_DISTURBED_WITHHELD, pmcpin_page(span->set)->disturbed);
	EXPECT_EQ(-EIO, pmcpin_read(span->set, counts, ARRAY_SIZE(counts)));
	ASSERT_EQ(0, pmcpin_reset(span->set));
	EXPECT_EQ(-EIO, pmcpin_read(span->set, counts, ARRAY_SIZE(counts)));
	expect_left_running(_metadata, self->counter, THERE);

	ASSERT_EQ(0, cpu_pin(HERE));
	ASSERT_EQ(0, pmcpin_reset(span->set));
	ASSERT_TRUE(span_action(span, WHILE_ASLEEP, action_work, NULL));
	EXPECT_TRUE(span_is_exact(span));

	ASSERT_EQ(0, pmcpin_close(span->set));
	expect_left_running(_metadata, self->counter, THERE);
	expect_withheld(_metadata, self);
}

TEST_HARNESS_MAIN
