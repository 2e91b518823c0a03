/* SPDX-License-Identifier: MIT */
/* Masks of CPUs. */
#ifndef PMCPIN_CPULIST_H
#define PMCPIN_CPULIST_H

#include "events/events.h"

#pragma GCC visibility push(hidden)

struct pmcpin_cpumask {
	uint8_t bytes[PMCPIN_MAX_CPUS / 8];
};

/*
 * The one type of a hybrid's cores that a mask has, by perf's lists; 0 if it has several.
 * Where those list none of its CPUs, this is the first type, which the module will check.
 */
uint32_t pmcpin_type_of_cpus(const struct pmcpin_info *info, const struct pmcpin_cpumask *cpus);

#pragma GCC visibility pop

#endif /* PMCPIN_CPULIST_H */
