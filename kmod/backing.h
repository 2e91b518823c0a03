/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps each set within the counters that a hypervisor really backs. */
#ifndef PMCPIN_BACKING_H
#define PMCPIN_BACKING_H

#include "set/cpu.h"

struct pmcpin_set;

/* With perf locked out. */
void pmcpin_backing_try_all(void);
bool pmcpin_backing_counts(void);
int __pmcpin_backing_admit(struct pmcpin_events *events, struct pmcpin_request *request);

/* Refuses @events if they would not all count, and else fits them to the hypervisor. */
static inline int pmcpin_backing_admit(struct pmcpin_events *events, struct pmcpin_request *request)
{
	return unlikely(pmcpin_backing.varies) ? __pmcpin_backing_admit(events, request) : 0;
}

void pmcpin_backing_verify(struct pmcpin_set *set);
void pmcpin_backing_describe(const struct pmcpin_core_type *core_type,
			     struct pmcpin_core_info *info);
void pmcpin_backing_init(void);

#endif /* PMCPIN_BACKING_H */
