/* SPDX-License-Identifier: MIT */
/* Delivering a result in the form that was asked for. */
#ifndef DELIVERY_H
#define DELIVERY_H

#include "output.h"
#include "result.h"

struct delivery {
	struct output output;
	bool json;
	const char *separator; /* for CSV, or NULL */
};

/* Both return false, after a complaint, if the write failed. */
bool deliver_result(const struct delivery *delivery, const struct result *result);

/* Write the intervals so far and drop them, unless the form or the file must come whole. */
bool deliver_intervals(const struct delivery *delivery, struct result *result);

#endif /* DELIVERY_H */
