/* SPDX-License-Identifier: MIT */
/* What the recorder and the bench share: checking what a caller asks for, and sorting. */
#ifndef PMCPIN_MEASURE_COMMON_H
#define PMCPIN_MEASURE_COMMON_H

#include <pmcpin/events.h>
#include <stdlib.h>

#include "core/error.h"

#define RECORDER_OPTIONS_SIZE_VER0 SIZE_UP_TO(pmcpin_recorder_options, worst_by)
#define BRANCH_OPTIONS_SIZE_VER0   SIZE_UP_TO(pmcpin_branch_options, by)
#define BENCH_OPTIONS_SIZE_VER0	   SIZE_UP_TO(pmcpin_bench_options, warm_up)

#define pmcpin_fail_option(why, ...) \
	pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1, __VA_ARGS__)

static inline int fail_metrics(struct pmcpin_error *why, unsigned int index)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_TOPDOWN, (int)index,
			   "the topdown metrics are shares, and have no delta; leave them out");
}

/* copy_struct_in() for the recorder's and the bench's options. */
static inline int copy_options(void *ours, size_t size, const void *theirs, size_t first_size,
			       struct pmcpin_error *why)
{
	static const char bad_size[] =
		"the options give their size as %u; set .size to sizeof(options)";
	static const char too_new[] =
		"an option is too new for this library; leave it zero, or upgrade libpmcpin";
	int err = copy_struct_in(ours, size, theirs, first_size);

	if (err == -E2BIG)
		return pmcpin_fail_option(why, too_new);
	return err ? pmcpin_fail_option(why, bad_size, theirs ? *(const uint32_t *)theirs : 0) : 0;
}

/* Split the passes that perf has no room for. Returns their new number. */
int pmcpin_bench_add_passes(const struct pmcpin_list *list, unsigned int *passes, int nr_passes);

/* For qsort(), of uint64_t or of structures that begin with one. */
static inline int compare_u64(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

#endif /* PMCPIN_MEASURE_COMMON_H */
