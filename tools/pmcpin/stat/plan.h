/* SPDX-License-Identifier: MIT */
/* What stat will count: the events, their groups, and the rows of the result. */
#ifndef PLAN_H
#define PLAN_H

#include "launch/events.h"
#include "result.h"

/*
 * Fill in a result that has its CPU and, if it is of whole CPUs, those. The events are in one
 * group unless @split, and @topdown adds its own. Dies if they cannot be counted.
 */
void plan_result(struct result *result, struct event_options *events, bool split, bool topdown);

#endif /* PLAN_H */
