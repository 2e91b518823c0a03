/* SPDX-License-Identifier: GPL-2.0 */
/* An owner's branches: its requests, and what they add to its switches. */
#ifndef PMCPIN_BRANCHES_H
#define PMCPIN_BRANCHES_H

#include "lbr.h"
#include "set/set.h"

/* The arguments are well formed; each returns 0 or an errno. */
int pmcpin_branches_record(struct pmcpin_set *set, struct pmcpin_request *request);
int pmcpin_branches_snapshot(struct pmcpin_set *set, struct pmcpin_branches *branches);
int pmcpin_branches_freeze(struct pmcpin_set *set, bool frozen);

/* The hooks of FEATURE_LBR. */
void pmcpin_branches_sched_in(struct pmcpin_context *context);
void pmcpin_branches_sched_out(struct pmcpin_context *context);
void pmcpin_branches_exec(struct pmcpin_context *context);
void pmcpin_branches_enter_guest(struct pmcpin_context *context);

#endif /* PMCPIN_BRANCHES_H */
