/* SPDX-License-Identifier: MIT */
/* The sets that count one group in one run: a single one, or one for each CPU. */
#ifndef SETS_H
#define SETS_H

#include "launch/launch.h"
#include "result.h"

/**
 * struct sets - all of them have the same events
 * @subset: those, as indices of the list
 * @nr_events: their number
 * @all: each set, with its CPU or %ALL_CPUS, and what read_sets() last found
 * @nr: their number
 * @ignored: the PMCPIN_DISTURBED_* that do not make the result wrong
 * @combined: the disturbances and the lost threads of all the sets; it has no values
 */
struct sets {
	unsigned int subset[PMCPIN_MAX_EVENTS], nr_events;
	struct one_set {
		struct pmcpin_set *set;
		int cpu;
		struct pmcpin_totals totals;
	} *all;
	unsigned int nr;
	uint32_t ignored;
	struct pmcpin_totals combined;
};

/* Sets of whole CPUs are stopped at first. After a refusal this complains, and leaves none. */
bool open_sets(struct sets *sets, const struct result *result, unsigned int group,
	       const struct launch *launch);
void close_sets(struct sets *sets);

/* @action is pmcpin_start() or pmcpin_stop(). */
void switch_sets(const struct sets *sets, int (*action)(struct pmcpin_set *set));

/* Returns whether the values are undisturbed. */
bool read_sets(struct sets *sets);

/* For a count of the sets' group. */
uint64_t value_from(const struct sets *sets, const struct count *count);
uint32_t ecx_from(const struct sets *sets, const struct count *count);

#endif /* SETS_H */
