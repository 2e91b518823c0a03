// SPDX-License-Identifier: GPL-2.0
/* A tool writes the PMU's registers through /dev/cpu/N/msr, which ignores the lease. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS 10000

/* What happens between the write and the request for totals. */
enum sequel {
	NOTHING,
	SWITCH,
	OTHER_SET,
	MIGRATION,
	STOP_AND_START
};

static void open_preserved(struct __test_metadata *_metadata, struct span *span)
{
	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	REQUIRE_TWO_CPUS();
	REQUIRE_MSRS();
	ASSERT_TRUE(registers_preserve(0));
	ASSERT_TRUE(span_open(span, 0, 0));
}

static const struct counter_registers *first_counter(const struct span *span)
{
	return registers_of(span->plan.counters[0].ecx);
}

/* A fixed one, where there are any. */
static const struct counter_registers *last_counter(const struct span *span)
{
	return registers_of(span->plan.counters[span->plan.nr - 1].ecx);
}

/* The register that starts and stops a counter at each switch. */
static uint32_t gate(const struct counter_registers *counter)
{
	return registers()->global ?: counter->control;
}

static bool is_reported(const struct span *span)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];

	return pmcpin_totals(span->set, counts, ARRAY_SIZE(counts), NULL) == -EIO &&
	       pmcpin_read(span->set, counts, ARRAY_SIZE(counts)) == -EIO;
}

static void expect_reset_to_recover(struct __test_metadata *_metadata, struct span *span)
{
	ASSERT_EQ(0, pmcpin_reset(span->set));
	EXPECT_EQ(0, pmcpin_page(span->set)->disturbed);
	ASSERT_TRUE(span_call(span, BY_OWNER, (struct call){ SYS_sched_yield }));
	ASSERT_TRUE(span_is_exact(span));
}

FIXTURE(rewritten) {
	struct span span;
};

FIXTURE_VARIANT(rewritten) {
	enum sequel sequel;
};

FIXTURE_VARIANT_ADD(rewritten, just_now) { NOTHING };
FIXTURE_VARIANT_ADD(rewritten, before_a_switch) { SWITCH };
FIXTURE_VARIANT_ADD(rewritten, before_another_set) { OTHER_SET };
FIXTURE_VARIANT_ADD(rewritten, before_a_migration) { MIGRATION };
FIXTURE_VARIANT_ADD(rewritten, before_stop_and_start) { STOP_AND_START };

FIXTURE_SETUP(rewritten)
{
	open_preserved(_metadata, &self->span);
}

FIXTURE_TEARDOWN_PARENT(rewritten)
{
	EXPECT_EQ(0, settings_restore());
}

static bool play_sequel(enum sequel sequel, const struct span *span)
{
	switch (sequel) {
	case SWITCH:
		return bystander_does(0, action_work, NULL);
	case OTHER_SET:
		return bystander_does(0, action_other_set, NULL);
	case MIGRATION:
		return !cpu_pin(1);
	case STOP_AND_START:
		return !pmcpin_stop(span->set) && !pmcpin_start(span->set);
	default:
		return true;
	}
}

static void expect_reported_or_repaired(struct __test_metadata *_metadata, struct span *span,
					enum sequel sequel, uint32_t msr, uint64_t value)
{
	for (enum actor actor = BY_OWNER; actor < NR_ACTORS; actor++) {
		ASSERT_TRUE(span_change_msr(span, actor, msr, value));
		ASSERT_TRUE(play_sequel(sequel, span));
		EXPECT_TRUE(is_reported(span) || span_is_exact(span))
		TH_LOG("actor %d wrote %#llx to MSR %#x", actor, (long long)value, msr);
		ASSERT_EQ(0, cpu_pin(0));
		expect_reset_to_recover(_metadata, span);
	}
}

TEST_F(rewritten, counter_is_reported_or_repaired)
{
	struct span *span = &self->span;
	/* As a sampling tool would write it. */
	uint64_t near_overflow = span->plan.masks[span->plan.nr - 1] - INT32_MAX;

	expect_reported_or_repaired(_metadata, span, variant->sequel, first_counter(span)->count,
				    0);
	expect_reported_or_repaired(_metadata, span, variant->sequel, last_counter(span)->count,
				    near_overflow);
}

TEST_F(rewritten, selector_is_reported_or_repaired)
{
	struct span *span = &self->span;
	const struct counter_registers *first = first_counter(span), *last = last_counter(span);

	/* Branches in place of instructions, and then no event at all. */
	expect_reported_or_repaired(_metadata, span, variant->sequel, first->control,
				    first->running);
	expect_reported_or_repaired(_metadata, span, variant->sequel, last->control, 0);
}

TEST_F(rewritten, global_control_is_reported_or_repaired)
{
	struct span *span = &self->span;

	expect_reported_or_repaired(_metadata, span, variant->sequel, gate(first_counter(span)), 0);
}

/* The write that starts the set. */
struct opening {
	uint32_t gate;
	uint64_t value;
};

FIXTURE(tool) {
	struct span span;
	struct opening opening;
};

FIXTURE_SETUP(tool)
{
	open_preserved(_metadata, &self->span);
	self->opening.gate = gate(first_counter(&self->span));
	self->opening.value = register_value(0, self->opening.gate);
}

FIXTURE_TEARDOWN_PARENT(tool)
{
	EXPECT_EQ(0, settings_restore());
}

static bool open_gate_and_work(void *argument)
{
	const struct opening *opening = argument;

	return !msr_change(cpu_number(0), opening->gate, opening->value) && action_work(NULL);
}

/* Firmware and KVM do this to a global control. Without one it takes a selector, which is told. */
static void expect_nothing_added(struct __test_metadata *_metadata, struct span *span)
{
	EXPECT_TRUE((!registers()->global && is_reported(span)) || span_is_exact(span));
}

TEST_F(tool, starting_a_switched_out_set_adds_nothing)
{
	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, open_gate_and_work, &self->opening));
	expect_nothing_added(_metadata, &self->span);
}

TEST_F(tool, starting_a_stopped_set_adds_nothing)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];
	struct span *span = &self->span;

	ASSERT_TRUE(span_stop(span));
	ASSERT_TRUE(open_gate_and_work(&self->opening));

	/* No request for totals comes first, because that would reload the registers. */
	ASSERT_EQ(0, pmcpin_start(span->set));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_stop(span->set));
	if (pmcpin_read(span->set, counts, ARRAY_SIZE(counts))) {
		EXPECT_EQ(0, registers()->global);
		return;
	}
	for (unsigned int i = 0; i < span->plan.nr; i++)
		EXPECT_TRUE(count_is_about_turns(span->plan.events[i], TURNS,
						 counts[i] - span->at_stop[i]));
}

TEST_F(tool, starting_a_stopped_set_adds_nothing_to_its_totals)
{
	ASSERT_TRUE(span_stop(&self->span));
	ASSERT_TRUE(open_gate_and_work(&self->opening));
	expect_nothing_added(_metadata, &self->span);
}

TEST_F(tool, disturbance_lasts_until_a_reset)
{
	struct span *span = &self->span;

	ASSERT_TRUE(span_change_msr(span, BY_OWNER, first_counter(span)->count, 0));
	EXPECT_TRUE(is_reported(span));
	EXPECT_EQ(PMCPIN_DISTURBED_COUNTER, pmcpin_page(span->set)->disturbed);
	for (enum sequel sequel = SWITCH; sequel <= STOP_AND_START; sequel++) {
		ASSERT_TRUE(play_sequel(sequel, span));
		EXPECT_TRUE(is_reported(span));
	}
	expect_reset_to_recover(_metadata, span);
}

TEST_F(tool, reset_repairs_a_selector_that_nobody_has_noticed)
{
	const struct counter_registers *first = first_counter(&self->span);

	ASSERT_TRUE(span_change_msr(&self->span, BY_OWNER, first->control, first->running));
	expect_reset_to_recover(_metadata, &self->span);
}

/* The selector that the tool cleared is one that the change keeps. */
TEST_F(tool, change_repairs_what_it_forgives)
{
	struct span *span = &self->span;

	ASSERT_TRUE(span_change_msr(span, BY_OWNER, first_counter(span)->control, 0));
	/* This one finds the counter dead, and says so. A stop notices the write. */
	span_change_msr(span, BY_OWNER, registers()->global ?: first_counter(span)->count, 0);
	ASSERT_EQ(0, pmcpin_stop(span->set));
	ASSERT_NE(0, pmcpin_page(span->set)->disturbed);

	ASSERT_EQ(0, pmcpin_change_raw(span->set, span->plan.counters, span->plan.nr, NULL));
	ASSERT_EQ(0, pmcpin_start(span->set));
	EXPECT_EQ(0, pmcpin_page(span->set)->disturbed);
	EXPECT_TRUE(plan_is_counting(&span->plan));
}

static bool count_with_wrong_selector(void *argument)
{
	struct span *span = argument;

	return span_open(span, 0, 0) &&
	       span_change_msr(span, BY_OWNER, first_counter(span)->control,
			       first_counter(span)->running);
}

TEST_F(tool, selector_is_reported_after_the_owner_has_exited)
{
	uint64_t counts[PMCPIN_MAX_COUNTERS];

	ASSERT_EQ(0, pmcpin_close(self->span.set));
	ASSERT_TRUE(bystander_does(0, count_with_wrong_selector, &self->span));
	EXPECT_EQ(-EIO, pmcpin_totals(self->span.set, counts, ARRAY_SIZE(counts), NULL));
	EXPECT_EQ(PMCPIN_DISTURBED_SELECTOR, pmcpin_page(self->span.set)->disturbed);
}

TEST_HARNESS_MAIN
