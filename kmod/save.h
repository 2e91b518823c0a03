/* SPDX-License-Identifier: GPL-2.0 */
/* Adding this CPU's counters to a context's totals. Call everything with interrupts off. */
#ifndef PMCPIN_SAVE_H
#define PMCPIN_SAVE_H

#include <linux/jiffies.h>

#include "harvest.h"
#include "pmu/core.h"
#include "set.h"

u64 pmcpin_check_large_delta(struct pmcpin_context *context, const struct pmcpin_slot *slot,
			     u64 step);
void pmcpin_save_extras(struct pmcpin_context *context);

/* A context has at least one slot. The caller then notes whether the counters run on. */
static __always_inline void pmcpin_save(struct pmcpin_context *context)
{
	struct pmcpin_slot *slot = context->first;

	if (unlikely(jiffies - __this_cpu_read(pmcpin_unsaved_since) > pmcpin_max_unsaved))
		pmcpin_set_disturb(context->set, PMCPIN_DISTURBED_GAP);

	do {
		u64 delta = pmcpin_core_read(slot->ecx) - slot->raw;

		slot->raw += delta;
		if (unlikely(delta > S32_MAX))
			delta = pmcpin_check_large_delta(context, slot, delta);
		WRITE_ONCE(slot->total, slot->total + delta);
	} while (++slot != context->end);

	if (unlikely(context->extras))
		pmcpin_save_extras(context);
}

static __always_inline void pmcpin_note_running(void)
{
	__this_cpu_write(pmcpin_unsaved_since, jiffies);
}

static __always_inline void pmcpin_note_stopped(void)
{
	__this_cpu_write(pmcpin_unsaved_since, 0);
}

#endif /* PMCPIN_SAVE_H */
