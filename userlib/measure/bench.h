/* SPDX-License-Identifier: MIT */
/* What a bench holds. bench_new.c plans its passes, and bench.c runs them. */
#ifndef PMCPIN_MEASURE_BENCH_H
#define PMCPIN_MEASURE_BENCH_H

#include <pmcpin/bench.h>

#include "common.h"
#include "recorder.h"
#include "thunks.h"

/* The runs of one turn in the present pass. */
struct series {
	uint64_t *values; /* by column, the TSC first, then by run */
	uint32_t kept, discarded;
	uint64_t entries; /* into the kernel, by each run that is kept */
};

struct pmcpin_bench {
	struct vectors vectors; /* the thunk finds it here */

	struct pmcpin_bench_options options;
	struct moment created;
	struct pmcpin_list *list;
	/* In its place, after add_string(): the events of each pass, and the name of each event. */
	char *strings[PMCPIN_MAX_EVENTS], *names[PMCPIN_MAX_EVENTS];
	unsigned int nr_events, nr_passes;
	unsigned int passes[PMCPIN_MAX_EVENTS]; /* by event */
	struct pmcpin_bench_result *results;
	int status;
	struct pmcpin_error why;
	const char *backend;
	char reason[3 * sizeof(((struct pmcpin_error *)0)->text)];

	/* The present pass. */
	unsigned int pass, nr;
	unsigned int subset[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;
	uint64_t rounds;
	uint64_t entries, switches; /* the tallies before the last turn */
	struct series empty, code;
	/* By event: the last read, and the sum of the differences of all reads. */
	uint64_t last[PMCPIN_MAX_COUNTERS], sums[PMCPIN_MAX_COUNTERS];
};

static inline int fail_unmeasured(struct pmcpin_bench *bench)
{
	return pmcpin_fail(&bench->why, EINVAL, PMCPIN_REASON_ORDER, -1, "%s; %s",
			   "the bench has finished no measurement",
			   "run one, and do not jump out of its code");
}

#endif /* PMCPIN_MEASURE_BENCH_H */
