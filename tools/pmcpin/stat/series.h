/* SPDX-License-Identifier: MIT */
/* The runs behind one result: every repeat runs the command once for each group of events. */
#ifndef SERIES_H
#define SERIES_H

#include "launch/launch.h"
#include "delivery.h"

/*
 * Fill in a planned result, stopping at the first problem. Intervals go to @delivery as they
 * end. Returns false if the command never started: then the reason has been printed, and only
 * the result's status is set.
 */
bool run_series(struct result *result, const struct launch *launch, struct delivery *delivery);

#endif /* SERIES_H */
