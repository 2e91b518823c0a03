/* SPDX-License-Identifier: MIT */
/* What only opening a set can show. Each probe takes the PMU from perf for a moment. */
#ifndef PROBE_H
#define PROBE_H

#include <pmcpin.h>
#include <stdbool.h>

#include "util/cpus.h"

/* Whether a hypervisor lets fewer counters count at once than it offers. */
static inline bool is_limited(const struct pmcpin_core_info *core)
{
	return core->nr_unbacked || core->fixed_displaced;
}

/* How many count at once, of the general counters and the fixed ones that the host displaces. */
static inline unsigned int nr_backed(const struct pmcpin_core_info *core)
{
	int nr = __builtin_popcount(core->general & ~core->general_withheld);

	return nr > (int)core->nr_unbacked ? nr - core->nr_unbacked : 0;
}

/*
 * In a guest, have the module measure that limit again before a list is split by it. @whole has
 * the CPUs of a whole-CPU set, or none. Without @split, only a known limit is measured again.
 */
void probe_limit(const struct cpus *whole, bool split);

/* The same for a thread on each of @cpus. */
void probe_limit_on(const struct cpus *cpus);

/* Finds those of @cpus on which a Zen speculates past locks. False if it cannot count there. */
bool probe_lock_speculation(const struct cpus *cpus, struct cpus *found);

/* Our own affinity. */
struct cpus get_affinity(void);
bool move_to(struct cpus cpus);

/* The online CPUs that our cpuset allows, whatever our affinity is. */
struct cpus probe_allowed_cpus(void);

#endif /* PROBE_H */
