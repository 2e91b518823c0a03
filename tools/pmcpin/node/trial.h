/* SPDX-License-Identifier: MIT */
/* Counts a known loop on every counter of some CPUs, across switches and migrations. */
#ifndef TRIAL_H
#define TRIAL_H

#include <pmcpin.h>
#include <stdbool.h>

#include "util/cpus.h"

#define TRIAL_PASSES 3	  /* each general counter counts this many events, one per pass */
#define TRIAL_TOUR   (-1) /* in place of a CPU: the run that migrates through all of one type */

/* What tolerance() allows on silicon. */
#define TRIAL_TOLERANCE "0.1%, plus 1 for each entry to the kernel"

/**
 * struct trial_count - one counter in one run
 * @event: its name
 * @ecx: the counter
 * @right: both counts are as expected
 * @expected: what the loop does, or 0 for an event that counts time and need only advance
 * @tolerance: by how much a count may differ from @expected
 * @rdpmc: the count by bare reads
 * @total: the count by the module's totals
 */
struct trial_count {
	const char *event;
	uint32_t ecx;
	bool right;
	int64_t expected;
	int64_t tolerance;
	int64_t rdpmc;
	int64_t total;
};

/**
 * struct trial_run - the loop, once
 * @cpu: where, or %TRIAL_TOUR
 * @type: of the cores
 * @group: of the counters of that type, which count at once
 * @bare: the counters were read by rdpmc too; it would fault on one that another type lacks
 * @nr_counts: the entries of @counts in use
 * @tallies: what happened meanwhile
 * @counts: one for each counter
 */
struct trial_run {
	int cpu;
	uint32_t type;
	unsigned int group;
	bool bare;
	unsigned int nr_counts;
	struct pmcpin_tallies tallies;
	struct trial_count counts[PMCPIN_MAX_COUNTERS];
};

/**
 * struct trial - all runs, in memory that is shared with the process that makes them
 * @cpus: where to count
 * @exact: the PMU is emulated, so there is no tolerance
 * @met_withheld: it stopped at a counter that the module had not known to be in use
 * @cpu: where the latest run began
 * @error: why the trial stopped early, or empty
 * @nr_wrong: counts that are not right
 * @nr_counts: in all runs
 * @nr_runs: that were finished
 * @runs: by type, by &trial_run.group and by pass; in each pass the type's CPUs, and then
 *	the tour if there are several
 */
struct trial {
	struct cpus cpus;
	bool exact, met_withheld;
	int cpu;
	char error[320];
	unsigned int nr_wrong;
	unsigned int nr_counts;
	unsigned int nr_runs;
	struct trial_run runs[];
};

/* The result lasts until the program ends. */
const struct trial *run_trial(const struct cpus *cpus);

static inline bool trial_passed(const struct trial *trial)
{
	return !trial->error[0] && !trial->nr_wrong;
}

struct json_object;

void print_trial(const struct trial *trial);
void put_trial(struct json_object *object, const struct trial *trial);

#endif /* TRIAL_H */
