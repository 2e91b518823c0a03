/* SPDX-License-Identifier: MIT */
/* Sets of CPUs. pmcpin_parse_cpus() reads "0-3,8", and pmcpin_append_ranges() writes it. */
#ifndef PMCPIN_CORE_CPULIST_H
#define PMCPIN_CORE_CPULIST_H

#include "counters.h"

#define PERF_PMUS "/sys/bus/event_source/devices"

/* Laid out as sched_setaffinity() takes it. */
struct cpus {
	uint64_t words[PMCPIN_MAX_CPUS / 64];
};

static inline bool cpus_has(const struct cpus *cpus, int cpu)
{
	return cpus->words[cpu / 64] >> cpu % 64 & 1;
}

static inline void cpus_add(struct cpus *cpus, int cpu)
{
	cpus->words[cpu / 64] |= 1ULL << cpu % 64;
}

/* The list in a file. There is no CPU in the result if that is missing, or has no list. */
struct cpus pmcpin_read_cpus(const char *path);

/* For a sentence. A list that is too long loses its last ranges, and stays valid. */
struct pmcpin_words pmcpin_short_list(const struct cpus *cpus);

/* The online CPUs on which sets count. */
struct cpus pmcpin_held_cpus(void);

/* Whether the calling thread's cpuset has one of @cpus, as far as is known. */
bool pmcpin_cpuset_has(struct cpus cpus);

/* Those on which the calling thread could be counted: within its affinity, or else its cpuset. */
struct cpus pmcpin_cpus_for_thread(void);

/*
 * The core type that all these CPUs of a hybrid have, by perf's lists in sysfs, or 0 if they have
 * several. If those lists have none of them, it is the first type, which the module will check.
 */
uint32_t pmcpin_type_of_cpus(const struct pmcpin_info *info, const struct cpus *cpus);

#endif /* PMCPIN_CORE_CPULIST_H */
