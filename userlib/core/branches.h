/* SPDX-License-Identifier: MIT */
#ifndef PMCPIN_PRIVATE_BRANCHES_H
#define PMCPIN_PRIVATE_BRANCHES_H

#include <pmcpin.h>

/* A branch's prediction, as perf writes it. */
static inline char pmcpin_prediction_of(const struct pmcpin_branch *branch)
{
	if (branch->flags & PMCPIN_BRANCH_MISPREDICTED)
		return 'M';
	return branch->flags & PMCPIN_BRANCH_PREDICTED ? 'P' : '-';
}

#endif /* PMCPIN_PRIVATE_BRANCHES_H */
