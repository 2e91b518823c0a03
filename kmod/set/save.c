// SPDX-License-Identifier: GPL-2.0
/* What a save seldom has to do: tell a long run from another PMU user's write, and call hooks. */

#include "cpu.h"
#include "save.h"

/* No event adds more in a second: it is 64 a cycle at over 8 GHz. */
#define MAX_RATE BIT_ULL(39)

DEFINE_PER_CPU(unsigned long, pmcpin_unsaved_since);
unsigned long pmcpin_max_unsaved __ro_after_init;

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
	/* Zero without an overflow means a clearing, unless a small step wrapped a wide counter. */
	if (!now && !overflowed && (delta > S32_MAX || pmcpin_pmu.narrow))
		return PMCPIN_DISTURBED_COUNTER;
	/* It was cleared in the upper half of its range, and has counted on from there. */
	if (!overflowed && now <= most && delta > most)
		return PMCPIN_DISTURBED_COUNTER;
	return 0;
}

/* The count behind a @step that is large or backward: a long run, a wrap, or somebody's write. */
static u64 check_large_delta(struct pmcpin_context *context, const struct pmcpin_pmc *pmc, u64 step)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);
	u64 mask = pmc->counter->mask, delta = step & mask;
	u32 disturbed;

	if (pmc->ecx == PMCPIN_METRICS)
		return 0;

	disturbed = disturbance_of(pmc->counter, pmc->raw & mask, delta);
	if (disturbed) {
		pmcpin_set_disturb(context->set, disturbed);
		pmcpin_cpu_invalidate(cpu);
		pmcpin_cpu_check_controls(cpu);
	}
	if (disturbed == PMCPIN_DISTURBED_COUNTER)
		return 0;

	/* Without a preset, the register wraps a quarter of its range before the count does. */
	if ((pmc->raw & mask) < delta || pmc->total + delta > mask / 2)
		context->features |= BIT(FEATURE_LONG_RUN);
	return delta;
}

/* pmcpin_save() for any context and any step, from @pmc on. */
void pmcpin_save_slowly(struct pmcpin_context *context, struct pmcpin_pmc *pmc)
{
	do {
		u64 delta = pmcpin_core_read(pmc->ecx) - pmc->raw;

		pmc->raw += delta;
		if (unlikely(delta > S32_MAX))
			delta = check_large_delta(context, pmc, delta);
		WRITE_ONCE(pmc->total, pmc->total + delta);
	} while (++pmc != context->end);
	pmcpin_call_hooks(context, HOOK_SAVE);
}
