/* SPDX-License-Identifier: MIT */
/* Delivering a result in the form that was asked for. */
#ifndef DELIVERY_H
#define DELIVERY_H

#include "util/output.h"
#include "result.h"

struct delivery {
	struct output output;
	bool json;
	const char *separator; /* for CSV, or NULL */
	/* Of the last save of unfinished JSON: when, how long it took, and its intervals. */
	uint64_t saved_at, saving_took;
	unsigned int nr_saved;
};

/* Both return false, after a complaint, if the write failed. */
bool deliver_result(struct delivery *delivery, const struct result *result);

/* Write the intervals so far, and drop them. JSON must come whole, so it keeps them. */
bool deliver_intervals(struct delivery *delivery, struct result *result);

#endif /* DELIVERY_H */
