/* SPDX-License-Identifier: GPL-2.0 */
/* Precise sampling. Only Intel's PEBS through the debug store is supported. */
#ifndef PMCPIN_PEBS_H
#define PMCPIN_PEBS_H

#include "pmu/program.h"

struct pmcpin_context;

#define PEBS_FORMAT_EXACT    3 /* from here on, a record names its counters */
#define PEBS_FORMAT_ADAPTIVE 4
#define PEBS_FORMAT_WIDE     5 /* the debug store has room for 32 general counters */

/* Shorter periods are unreliable; see hsw_limit_period(), and its like for later models. */
#define PEBS_MIN_PERIOD 128
#define PEBS_MULTIPLE	64 /* for one event on Broadwell */

/**
 * struct pmcpin_pebs - what this machine can sample; constant once the module has loaded
 * @info: as published
 * @least_distance: from its overflow, for a counter that is loaded to keep precise distribution
 * @baseline: any counter can, and a record has the groups that are asked for
 * @split_latency: the latency field has that of the instruction and that of the access
 */
struct pmcpin_pebs {
	struct pmcpin_pebs_info info;
	u32 least_distance;
	bool baseline;
	bool split_latency;
};

extern struct pmcpin_pebs pmcpin_pebs;

/* detect.c and pebs.c: what can be sampled */
int pmcpin_pebs_init(void);
void pmcpin_pebs_exit(void);
void pmcpin_pebs_describe(struct pmcpin_info *info);
int pmcpin_pebs_plan_build(struct pmcpin_events *events, u32 flags, struct pmcpin_request *request);

/* store.c */
int pmcpin_store_init(void);
void pmcpin_store_exit(void);

/* The hooks of FEATURE_PEBS. */
void pmcpin_store_start(struct pmcpin_context *context);
void pmcpin_store_stop(struct pmcpin_context *context);
void pmcpin_store_enter_guest(struct pmcpin_context *context);

#endif /* PMCPIN_PEBS_H */
