/* SPDX-License-Identifier: MIT */
/* Metrics as further columns of a dataset that was loaded from files. */
#ifndef DATA_DERIVED_H
#define DATA_DERIVED_H

#include "dataset.h"
#include "metrics/metrics.h"

/*
 * Add a column for each metric, and in a trace its self too. Built-in metrics and the names of
 * events go by the CPU of the files. This dies, with the cure, if one lacks an event or is
 * negative. For a result of stat, the value is the median over its runs. @asked stays as it is, so
 * that it serves for another dataset.
 */
void add_metrics(struct dataset *dataset, const struct metrics *asked);

/* The same, with those that pmcpin trace saved at @path: all if @unasked, and else by name. */
void add_trace_metrics(struct dataset *dataset, const char *path, const struct metrics *asked,
		       bool unasked);

#endif /* DATA_DERIVED_H */
