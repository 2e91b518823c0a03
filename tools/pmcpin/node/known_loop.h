/* SPDX-License-Identifier: MIT */
/* Counts a known loop on every counter of some CPUs, across switches and migrations. */
#ifndef KNOWN_LOOP_H
#define KNOWN_LOOP_H

#include <pmcpin.h>
#include <stdbool.h>

#include "util/cpus.h"

#define LOOP_PASSES    3    /* each general counter counts this many events, one per pass */
#define LOOP_MIGRATING (-1) /* in place of a CPU: the run that visits all CPUs of a core type */

/* The tolerance on silicon, in words. */
#define LOOP_TOLERANCE "0.1%, plus 1 for each entry to the kernel"

/* One counter in one run. */
struct loop_count {
	const char *event;
	uint32_t ecx;
	int64_t expected; /* 0 for an event that counts time, and need only advance */
	int64_t tolerance;
	int64_t rdpmc, total; /* the count by rdpmc, and by the module's totals */
	bool right;	      /* both are within the tolerance */
};

/* One execution of the loop. */
struct loop_run {
	int cpu;	    /* or LOOP_MIGRATING */
	uint32_t type;	    /* of the cores */
	unsigned int group; /* of that type's counters, which count at once */
	bool by_rdpmc;	    /* false for counters that another core type lacks: rdpmc would fault */
	struct pmcpin_tallies tallies;
	unsigned int nr_counts;
	struct loop_count counts[PMCPIN_MAX_COUNTERS];
};

/* All runs, in memory that is shared with the child that makes them. */
struct loop_results {
	struct cpus cpus;
	bool exact;	   /* the PMU is emulated, so there is no tolerance */
	bool met_withheld; /* it stopped at a counter that the module had not known to be in use */
	int cpu;	   /* where the latest run began */
	char error[320];   /* empty if all runs were made and all counts are right */
	unsigned int nr_counts, nr_wrong;
	unsigned long long switches, migrations;
	/* By core type, group and pass. A pass has a run on each CPU, then the migrating one. */
	struct loop_run *end, runs[];
};

/* The results last until the program ends. */
const struct loop_results *count_known_loop(const struct cpus *cpus);

struct json_object;

void print_known_loop(const struct loop_results *results);
void put_known_loop(struct json_object *object, const struct loop_results *results);

#endif /* KNOWN_LOOP_H */
