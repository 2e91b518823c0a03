/* SPDX-License-Identifier: MIT */
/* Counting a command through perf, and finding out what only the module would have told. */
#ifndef BY_PERF_H
#define BY_PERF_H

#include "usage.h"

/* Whether Linux has found a PMU. */
bool perf_has_pmu(void);

/* Whether we may count in kernel mode. Dies if we may not use perf at all. */
bool perf_allows_kernel(void);

/* As CPUID has it, less the counters that pinned events hold, such as the NMI watchdog. */
struct pmcpin_cpu *describe_cpu_for_perf(void);

/* As pmcpin_open_list(), but without events there is no set, and no failure. */
int open_perf_set(struct pmcpin_set **set, const struct pmcpin_list *list,
		  const unsigned int *subset, size_t nr, uint64_t flags, struct pmcpin_error *why);

/* Why perf will not count this event even alone, or NULL. The text may be in @why. */
const char *perf_refusal(const struct pmcpin_list *list, unsigned int index,
			 struct pmcpin_error *why);

/* Count @child from its exec, also in @set unless that is NULL. It complains of a failure. */
bool attach_perf(struct pmcpin_set *set, pid_t child);

/* In place of end_usage(). It fills in what @totals lacks, but for the threads that are left. */
void end_perf_usage(struct usage *usage, struct pmcpin_totals *totals);

/* Add the reason for &pmcpin_totals.lost. */
void add_perf_loss(struct problems *problems);

#endif /* BY_PERF_H */
