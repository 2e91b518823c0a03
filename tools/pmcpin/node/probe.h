/* SPDX-License-Identifier: MIT */
/* What only a set can find out. Each of these takes the lease for a moment. */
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

/* How many of the general and the displaced counters count at once. */
static inline unsigned int nr_backed(const struct pmcpin_core_info *core)
{
	int nr = __builtin_popcount(core->general & ~core->general_withheld);

	return nr > (int)core->nr_unbacked ? nr - core->nr_unbacked : 0;
}

/*
 * In a guest, brings that limit up to date before a list is shared out by it. @whole has the
 * CPUs of a whole-CPU set, or none. Without @split, only a limit that is known is looked at.
 */
void probe_limit(const struct cpus *whole, bool split);

/* The same for a thread on each of @cpus. */
void probe_limit_on(const struct cpus *cpus);

/* Finds those of @cpus on which a Zen speculates past locks. False if it cannot count there. */
bool probe_lock_speculation(const struct cpus *cpus, struct cpus *found);

#endif /* PROBE_H */
