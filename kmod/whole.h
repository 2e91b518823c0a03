/* SPDX-License-Identifier: GPL-2.0 */
/* Sets that count whole CPUs. */
#ifndef PMCPIN_WHOLE_H
#define PMCPIN_WHOLE_H

#include "set/set.h"

int pmcpin_whole_check(const struct pmcpin_events *events, struct pmcpin_request *request);
int pmcpin_whole_owner_cpu(const struct cpumask *cpus, struct pmcpin_request *request);
void pmcpin_whole_begin(struct pmcpin_set *set, const struct cpumask *cpus);
void pmcpin_whole_show(struct pmcpin_set *set, unsigned int cpu);
void pmcpin_whole_reset(struct pmcpin_set *set);
void pmcpin_whole_end(struct pmcpin_set *set);
void pmcpin_whole_load_owner(struct pmcpin_context *owner);

/* For the hotplug callbacks. */
void pmcpin_whole_cpu_up(void);
void pmcpin_whole_cpu_down(void);

#endif /* PMCPIN_WHOLE_H */
