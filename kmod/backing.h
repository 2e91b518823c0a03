/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps each set within the counters that a hypervisor really backs. */
#ifndef PMCPIN_BACKING_H
#define PMCPIN_BACKING_H

#include "cpu.h"

struct pmcpin_set;

/* The host may take counters, or give them back, at any time. It is never cleared. */
extern bool pmcpin_backing_varies;

/* For this CPU, which is taken and stopped, with interrupts off. */
void pmcpin_backing_try(struct pmcpin_cpu *cpu);
void pmcpin_backing_forget(struct pmcpin_cpu *cpu);

/* With interrupts on, and perf locked out. */
void pmcpin_backing_survey(void);
bool pmcpin_backing_counts(void);
int __pmcpin_backing_admit(struct pmcpin_events *events, struct pmcpin_request *request);

/* Refuses @events if they would not all count, and else fits them to the hypervisor. */
static inline int pmcpin_backing_admit(struct pmcpin_events *events, struct pmcpin_request *request)
{
	return unlikely(pmcpin_backing_varies) ? __pmcpin_backing_admit(events, request) : 0;
}

void pmcpin_backing_verify(struct pmcpin_set *set);
void pmcpin_backing_describe(const struct pmcpin_kind *kind, struct pmcpin_core_info *info);
void pmcpin_backing_init(void);

#endif /* PMCPIN_BACKING_H */
