// SPDX-License-Identifier: GPL-2.0
/* The hooks for auxiliary registers, narrow counters, AMD's pairs and topdown. */

#include "main.h"
#include "set/cpu.h"
#include "set/pce.h"
#include "set/set.h"

/* The slots that may still arrive after the counter has been stopped and read. */
#define SLOTS_SKID 64

/* A narrow write loses the upper bits. A recorder needs them for a sample of 2^32 or more. */
static void truncate_pmc(struct pmcpin_context *context, struct pmcpin_pmc *pmc)
{
	u64 kept = pmcpin_core_kept(pmc->counter, pmc->raw);
	u32 lost = ((pmc->raw - kept) & pmc->counter->mask) >> 32;
	struct pmcpin_page *page = context->set->page;

	pmc->raw = kept;
	if (!lost || context != context->set->shown)
		return;
	WRITE_ONCE(page->truncated_at, rdtsc_ordered());
	/* Pairs with restore_upper_bits() in the library's recorder. */
	smp_wmb();
	page->counters[pmc - context->pmcs].truncations += lost;
}

void pmcpin_slow_load(struct pmcpin_context *context)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);
	bool topdown = context->features & BIT(FEATURE_TOPDOWN);

	if (!pmcpin_core_prepare_slow(&cpu->core, context->program))
		pmcpin_cpu_recover(cpu);

	for (struct pmcpin_pmc *pmc = context->first; pmc != context->end; pmc++) {
		if (topdown && (pmc->ecx == PMCPIN_SLOTS || pmc->ecx == PMCPIN_METRICS))
			continue;
		truncate_pmc(context, pmc);
		pmcpin_core_write_slow(pmc->counter, pmc->raw);
	}
}

/*
 * Writing the metrics rounds what the CPU has gathered to 8 bits. So start afresh unless the
 * thread would notice, and leave alone what is still there. Else the page tells of the rounding.
 */
void pmcpin_topdown_load(struct pmcpin_context *context)
{
	struct pmcpin_set *set = context->set;
	const struct pmcpin_pmc *slots = &context->pmcs[set->plan.slots];
	const struct pmcpin_pmc *metrics = &context->pmcs[set->plan.metrics];

	if (set->flags & PMCPIN_NO_RDPMC)
		pmcpin_context_restart_topdown(context);
	if (metrics->raw) {
		u64 skid = __this_cpu_read(pmcpin_cpu.held) == context ? SLOTS_SKID : 0;

		if (pmcpin_core_read(slots->ecx) - slots->raw <= skid &&
		    pmcpin_core_read(metrics->ecx) == metrics->raw)
			return;
		pmcpin_set_add_drift(set, context, slots->raw & slots->counter->mask);
	}
	/* They are shares of what the slots hold by then; see icl_set_topdown_event_period(). */
	pmcpin_core_write(slots->counter, slots->raw);
	pmcpin_core_write(metrics->counter, metrics->raw);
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

void pmcpin_topdown_save(struct pmcpin_context *context)
{
	struct pmcpin_set *set = context->set;
	struct pmcpin_pmc *slots = &context->pmcs[set->plan.slots];
	struct pmcpin_pmc *metrics = &context->pmcs[set->plan.metrics];
	struct pmcpin_topdown *topdown = &context->topdown;
	u64 mask = slots->counter->mask, now = slots->raw & mask;

	if (slots_may_be_lost(set))
		pmcpin_set_disturb(set, PMCPIN_DISTURBED_COUNTER);

	/* The slots start from one, so unlike other counts they wrap when the register does. */
	if (unlikely(now > mask / 2)) {
		context->features |= BIT(FEATURE_LONG_RUN);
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
