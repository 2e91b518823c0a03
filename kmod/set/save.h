/* SPDX-License-Identifier: GPL-2.0 */
/* Adding this CPU's counters to a context's totals. */
#ifndef PMCPIN_SAVE_H
#define PMCPIN_SAVE_H

#include <linux/jiffies.h>
#include <linux/percpu.h>

#include "pmu/core.h"
#include "set.h"

/* The jiffies at which this CPU's counters were last started or saved; zero while they stand. */
DECLARE_PER_CPU(unsigned long, pmcpin_unsaved_since);

/* More jiffies than this without a save could hide a wrap. */
extern unsigned long pmcpin_max_unsaved;

void pmcpin_save_slowly(struct pmcpin_context *context, struct pmcpin_pmc *pmc);

/* As local_add(): one instruction, whose store another CPU sees whole. */
static __always_inline void pmcpin_add_once(u64 *sum, u64 more)
{
	asm("addq %1, %0" : "+m"(*sum) : "r"(more));
}

/* A context has at least one counter. The caller then notes whether they run on. */
static __always_inline void pmcpin_save(struct pmcpin_context *context, bool plain)
{
	struct pmcpin_pmc *pmc = context->first;

	lockdep_assert_irqs_disabled();
	if (unlikely(jiffies - __this_cpu_read(pmcpin_unsaved_since) > pmcpin_max_unsaved))
		pmcpin_set_disturb(context->set, PMCPIN_DISTURBED_GAP);

	if (!plain)
		return pmcpin_save_slowly(context, pmc);
	do {
		u64 delta = pmcpin_core_read(pmc->ecx) - pmc->raw;

		if (unlikely(delta > S32_MAX))
			return pmcpin_save_slowly(context, pmc);
		pmcpin_add_once(&pmc->raw, delta);
		pmcpin_add_once(&pmc->total, delta);
	} while (++pmc != context->end);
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
