// SPDX-License-Identifier: GPL-2.0
/* What a save seldom has to do: tell a long run from another PMU user's write, and the extras. */

#include "cpu.h"
#include "pce.h"
#include "pmu/overflow.h"
#include "save.h"

/* No event adds more in a second: it is 64 a cycle at over 8 GHz. */
#define MAX_RATE BIT_ULL(39)

/* Returns PMCPIN_DISTURBED_* for a counter that has moved by @delta, and now reads @now. */
static u32 disturbance_of(const struct pmcpin_register *counter, u64 now, u64 delta)
{
	unsigned long seconds = (jiffies - __this_cpu_read(pmcpin_unsaved_since)) / HZ;
	unsigned int bit = counter - pmcpin_pmu.registers;
	/* A pair has 64 bits. */
	bool overflowed = bit < PMU_NR_BITS &&
			  pmcpin_core_take_overflows(this_cpu_ptr(&pmcpin_cpu.core), BIT_ULL(bit));
	u64 most = (seconds + 1) * MAX_RATE;
	bool passed_zero = now < delta;

	/* It has gone round and past its former value, or far enough that it may have. */
	if (seconds &&
	    (delta > counter->mask / 2 ? overflowed || !passed_zero : overflowed && !passed_zero))
		return PMCPIN_DISTURBED_GAP;
	if (delta > counter->mask / 2)
		return seconds > pmcpin_max_unsaved / HZ ? PMCPIN_DISTURBED_GAP :
							   PMCPIN_DISTURBED_COUNTER;
	/* Zero is where a wrap may land, but only a wide counter is seldom near one. */
	if (!now && !overflowed && (delta > S32_MAX || pmcpin_pmu.narrow))
		return PMCPIN_DISTURBED_COUNTER;
	/* It was cleared in the upper half of its range, and has counted on from there. */
	if (!overflowed && now <= most && delta > most)
		return PMCPIN_DISTURBED_COUNTER;
	return 0;
}

/* The count behind a @step that is large or backward: a long run, a wrap, or somebody's write. */
u64 pmcpin_check_large_delta(struct pmcpin_context *context, const struct pmcpin_slot *slot,
			     u64 step)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);
	u64 mask = slot->counter->mask, delta = step & mask;
	u32 disturbed;

	if (slot->ecx == PMCPIN_METRICS)
		return 0;

	disturbed = disturbance_of(slot->counter, slot->raw & mask, delta);
	if (disturbed) {
		pmcpin_set_disturb(context->set, disturbed);
		pmcpin_cpu_invalidate(cpu);
		pmcpin_cpu_audit(cpu);
	}
	if (disturbed == PMCPIN_DISTURBED_COUNTER)
		return 0;

	/* Without a preset, the register wraps a quarter of its range before the count does. */
	if ((slot->raw & mask) < delta || slot->total + delta > mask / 2)
		context->extras |= CONTEXT_LONG_RUN;
	return delta;
}

/*
 * Where the kernel has set PCE, perf may have cleared the slots. They start too low
 * for that to show, unless they count only the user mode that we have yet to return to.
 */
static bool slots_may_be_lost(const struct pmcpin_set *set)
{
	unsigned long cr4;

	return (set->flags & PMCPIN_WHOLE_CPU ||
		set->page->counters[set->plan.slots].flags & PMCPIN_COUNT_KERNEL) &&
	       pmcpin_pce_state(&cr4) == PCE_KERNELS;
}

static void save_topdown(struct pmcpin_context *context)
{
	struct pmcpin_set *set = context->set;
	struct pmcpin_slot *slots = &context->slots[set->plan.slots];
	struct pmcpin_slot *metrics = &context->slots[set->plan.metrics];
	struct pmcpin_topdown *topdown = &context->topdown;
	u64 mask = slots->counter->mask, now = slots->raw & mask;

	if (slots_may_be_lost(set))
		pmcpin_set_disturb(set, PMCPIN_DISTURBED_COUNTER);

	/* The slots start from one, so unlike other counts they wrap when the register does. */
	if (unlikely(now > mask / 2)) {
		context->extras |= CONTEXT_LONG_RUN;
		/* Have the next switch load them, which starts them afresh. */
		if (set->flags & PMCPIN_NO_RDPMC)
			context->epoch = 0;
	}
	/*
	 * A wrap leaves the register without meaning. Go on with the former shares, which
	 * may be wrong about all the slots since.
	 */
	if (unlikely(now < topdown->slots)) {
		pmcpin_set_add_drift(set, context, U8_MAX * ((now - topdown->slots) & mask));
		metrics->raw = topdown->metrics;
		pmcpin_core_write(metrics->counter, metrics->raw);
		pmcpin_topdown_account(topdown, mask, metrics->raw);
		topdown->slots = 0;
	}
	pmcpin_topdown_account(topdown, now, metrics->raw);
}

void pmcpin_save_extras(struct pmcpin_context *context)
{
	if (context->extras & CONTEXT_TOPDOWN)
		save_topdown(context);
	if (context->extras & CONTEXT_LONG_RUN && context == context->set->shown)
		pmcpin_set_publish_totals(context->set);
}
