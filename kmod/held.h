/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing the CPUs on which sets may count. set/cpu.h has the mask. */
#ifndef PMCPIN_HELD_H
#define PMCPIN_HELD_H

#include "pmu/pmu.h"

/* Whether cpus= was given. */
extern bool pmcpin_holds_cpus;

void pmcpin_held_init(void);
int pmcpin_held_check_core(unsigned int cpu, const struct pmcpin_core_type *core_type);
int __pmcpin_held_check(const struct cpumask *cpus, struct pmcpin_request *request,
			enum pmcpin_reason reason);

static inline int pmcpin_held_check(const struct cpumask *cpus, struct pmcpin_request *request,
				    enum pmcpin_reason reason)
{
	return pmcpin_holds_cpus ? __pmcpin_held_check(cpus, request, reason) : 0;
}

#endif /* PMCPIN_HELD_H */
