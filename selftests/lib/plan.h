/* SPDX-License-Identifier: GPL-2.0 */
/* Known events placed on the counters of this machine, and a check that they count. */
#ifndef SELFTESTS_PLAN_H
#define SELFTESTS_PLAN_H

#include <pmcpin.h>

#include "events.h"

struct plan {
	unsigned int nr;
	unsigned int nr_general; /* these come first */
	struct pmcpin_counter counters[PMCPIN_MAX_COUNTERS];
	const struct event *events[PMCPIN_MAX_COUNTERS];
	uint64_t masks[PMCPIN_MAX_COUNTERS]; /* for a difference of two reads */
};

/*
 * Fill every counter that INFO offers on all types of core; the i-th general one gets
 * general_event(@first_event + i). These return 0 or a negative errno.
 */
int plan_all(struct plan *plan, unsigned int first_event);

/* Only the first general counter. */
int plan_one(struct plan *plan, unsigned int event);

/* Also those that only the caller's type of core has, which need PMCPIN_NO_RDPMC. */
int plan_whole_core(struct plan *plan, unsigned int first_event);

void plan_add(struct plan *plan, struct pmcpin_counter counter, const struct event *event,
	      unsigned int width);

/* Add @event on a general counter. It must outlive the plan. */
void plan_add_general(struct plan *plan, unsigned int n, const struct event *event, uint64_t aux);

/* Have each event name a type of core, in place of taking the caller's. */
void plan_name_type(struct plan *plan, unsigned int type);

/* Run what the plan's events count. They all have the same work. */
void plan_work(const struct plan *plan, unsigned long turns);

/* Whether bare reads by this thread count a workload on each counter. Faults without a grant. */
bool plan_is_counting(const struct plan *plan);

/* Whether the totals of the set in @fd are about those of @turns; see cpu_count_is_about(). */
bool plan_has_counted(const struct plan *plan, int fd, unsigned long turns);

/* Open a plan through the library, and log the error if there is one. */
int plan_open(const struct plan *plan, struct pmcpin_set **set, uint64_t flags);

/* The difference of two bare reads of @ecx around workload(@turns). */
uint64_t count_turns(uint32_t ecx, unsigned long turns);

#endif
