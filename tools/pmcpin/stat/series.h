/* SPDX-License-Identifier: MIT */
/* Running the command of stat, and writing the result. */
#ifndef SERIES_H
#define SERIES_H

#include "util/output.h"
#include "result.h"

/* Where the result goes, and in which format. */
struct delivery {
	struct output output;
	bool json;
	const char *separator; /* for CSV, or NULL */
	/* Of the last save of unfinished JSON: when, how long it took, and its intervals. */
	uint64_t saved_at, saving_took;
	unsigned int nr_saved;
};

/* delivery.c. Both return false, after a complaint, if the write failed. */
bool deliver_result(struct delivery *delivery, const struct result *result);

/* Write the intervals so far, and drop them. JSON must come whole, so it keeps them. */
bool deliver_intervals(struct delivery *delivery, struct result *result);

/*
 * Fill in a planned result, stopping at the first problem. Intervals go to @delivery as they
 * end. Returns false if the command never started: then the reason has been printed, and only
 * the result's status is set.
 */
bool run_series(struct result *result, const struct launch *launch, struct delivery *delivery);

#endif /* SERIES_H */
