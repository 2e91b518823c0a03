/* SPDX-License-Identifier: GPL-2.0 */
/* Finding out what really counts on this CPU. */
#ifndef PMCPIN_PMU_TRIAL_H
#define PMCPIN_PMU_TRIAL_H

#include "core.h"

/**
 * struct pmcpin_limit - what a hypervisor lets count at once; all zero if there is no limit
 * @counters: those that compete for the host's
 * @nr: how many of those count at once; zero if the PMU is unusable
 * @nr_unbacked: by how many that falls short of the general counters that were tried
 */
struct pmcpin_limit {
	u64 counters;
	unsigned int nr;
	unsigned int nr_unbacked;
};

static inline bool pmcpin_limit_allows_none(const struct pmcpin_limit *limit)
{
	return limit->counters && !limit->nr;
}

static inline bool pmcpin_limit_admits(const struct pmcpin_limit *limit, u64 claims)
{
	return likely(!limit->counters) || hweight64(claims & limit->counters) <= limit->nr;
}

/* @core is taken and stopped. Both overwrite its counters. */
struct pmcpin_limit pmcpin_trial_limit(struct pmcpin_core *core);
bool pmcpin_trial_ignores_merge(struct pmcpin_core *core);

#endif /* PMCPIN_PMU_TRIAL_H */
