/* SPDX-License-Identifier: MIT */
/* What trace and watch share: finding a running program's rings, and staying out of its way. */
#ifndef LIVE_FOLLOW_H
#define LIVE_FOLLOW_H

#include "rings/ring.h"
#include "util/clock.h"
#include "util/cpus.h"

/* Starts as zeros, but for the first three members. */
struct finder {
	const char *folder;
	/* Is offered each ring until it returns true. */
	bool (*take)(void *data, const char *name);
	void *data;

	char **taken; /* in the order of list_rings() */
	size_t nr_taken, nr_waiting;
	uint64_t due;
};

/* Unless it is @forced, it looks so seldom that a large folder takes a tenth of the time. */
void find_rings(struct finder *finder, bool forced);

/* How long a ring of @capacity may go unread, in nanoseconds. A saved one has 0. */
uint64_t longest_sleep(uint64_t capacity);

/* Raise our limit of open files, and return how many rings may have. */
size_t files_for_rings(void);

/* Add the affinity of thread @tid, or with 0 ours, unless that has all ordinary CPUs. */
void add_pinned_cpus(struct cpus *pinned, uint32_t tid);

/* Move off those, and off the isolated and held CPUs, as far as our cpuset allows. */
void keep_off(const struct cpus *pinned);

/* Threads may be pinned at any time, so this is true ten times a second. */
bool is_time_to_move(void);

#endif /* LIVE_FOLLOW_H */
