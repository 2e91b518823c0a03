// SPDX-License-Identifier: MIT
/* The runs behind one result: every repeat runs the command once for each group of events. */
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "launch/inputs.h"
#include "series.h"
#include "sets.h"
#include "util/signals.h"

struct series {
	struct result *result;
	struct delivery *delivery;
	struct launch launch;
	struct sets sets; /* of the present run */
	unsigned int nr_runs;
	struct inputs inputs; /* none for a single run */
};

/* Add a problem if this run is no fair sample, or if no other should follow. */
static void check_run(const struct series *series, unsigned int run, const struct outcome *outcome)
{
	struct problems *problems = &series->result->problems;
	int first_status = series->result->status;

	if (series->result->cpus)
		find_disturbances(series->sets.combined.disturbed, problems);
	else
		find_problems(&series->launch, &series->sets.combined, problems);
	if (series->nr_runs == 1)
		return;
	if (interruption())
		add_problem(problems, "interrupted", "let all of them finish",
			    "a signal came during run %u of %u", run + 1, series->nr_runs);
	else if (outcome->signal)
		add_problem(problems, "status", "make it finish",
			    "the command was killed in run %u of %u (%s)", run + 1, series->nr_runs,
			    strsignal(outcome->signal));
	else if (run && outcome->status != first_status)
		add_problem(problems, "status", "make every run do the same work",
			    "the command exited with %d at first, but with %d in run %u",
			    first_status, outcome->status, run + 1);
}

/* What a run with a problem counted is kept only where there is nothing better. */
static void keep(const struct result *result, struct column *column, uint64_t value)
{
	if (!result->problems.nr || !summarize(column).count)
		append_value(column, value);
}

static void record_run(struct result *result, unsigned int group, const struct sets *sets,
		       const struct outcome *outcome)
{
	result->status = outcome->status;
	result->signal = outcome->signal;
	for (int i = 0; i < NR_TIMES; i++)
		keep(result, result->times[i], outcome->nanoseconds[i]);
	for (unsigned int i = 0; i <= result->nr_counts && !sets->combined.disturbed; i++) {
		struct count *count = i < result->nr_counts ? &result->counts[i] : &result->metrics;

		if (count->event && count->group == group)
			keep(result, count->runs, value_from(sets, count));
	}
	end_row(&result->runs);
}

/* The counters run on, so the intervals add up to the total. There is only one group. */
static void record_interval(struct result *result, const struct sets *sets, uint64_t elapsed)
{
	append_value(result->interval_ends, elapsed);
	for (unsigned int i = 0; i < result->nr_counts; i++) {
		struct count *count = &result->counts[i];
		uint64_t total = value_from(sets, count);

		append_value(count->intervals, total - count->in_intervals);
		count->in_intervals = total;
	}
	end_row(&result->intervals);
}

/* While a reader stalls, no interval ends: the next one covers those that it missed. */
static bool tick(void *data, uint64_t elapsed)
{
	struct series *series = data;
	struct output *output = &series->delivery->output;
	bool written = !output->backlog_size || write_part(output, "", 0);

	if (written && !output->backlog_size) {
		if (!read_sets(&series->sets))
			return false;
		record_interval(series->result, &series->sets, elapsed);
		written = deliver_intervals(series->delivery, series->result);
	}
	if (!written)
		add_problem(&series->result->problems, "output", "send the intervals elsewhere",
			    "an interval could not be written");
	return written;
}

static void count_command(struct series *series, unsigned int group, struct outcome *outcome)
{
	struct result *result = series->result;
	struct sets *sets = &series->sets;

	for (unsigned int i = 0; i < result->nr_counts; i++) {
		if (result->counts[i].group == group)
			result->counts[i].ecx = ecx_from(sets, &result->counts[i]);
	}
	if (result->cpus) {
		switch_sets(sets, pmcpin_start);
		launch_command(&series->launch, NULL, outcome);
		switch_sets(sets, pmcpin_stop);
	} else {
		launch_command(&series->launch, sets->all->set, outcome);
	}
	if (read_sets(sets) && series->launch.interval)
		record_interval(result, sets, outcome->nanoseconds[TIME_ELAPSED]);
}

/* Returns whether the command started. */
static bool run_once(struct series *series, unsigned int run)
{
	struct outcome outcome = { .status = EXIT_UNMEASURED };
	struct result *result = series->result;
	unsigned int group = run % result->nr_groups;

	/* In this order, so that no feeder of a pipe inherits a set. */
	if (rewind_inputs(&series->inputs, &result->problems) &&
	    open_sets(&series->sets, result, group, &series->launch) && !interruption())
		count_command(series, group, &outcome);
	check_inputs(&series->inputs, &result->problems);
	if (outcome.started) {
		check_run(series, run, &outcome);
		record_run(result, group, &series->sets, &outcome);
	} else if (interruption()) {
		add_problem(&result->problems, "interrupted", "let all of them finish",
			    "a signal came before run %u of %u", run + 1, series->nr_runs);
	} else if (run) {
		add_problem(&result->problems, "start", "remove the cause, and measure again",
			    "run %u of %u could not start", run + 1, series->nr_runs);
	} else {
		result->status = outcome.status;
	}
	close_sets(&series->sets);
	return outcome.started;
}

static void check_topdown(struct result *result)
{
	struct pmcpin_topdown topdown;

	if (result->metrics.event && !result->problems.nr && !topdown_of(result, &topdown))
		add_problem(&result->problems, "topdown",
			    type_of(&result->metrics) ? "keep the work on cpu_core with taskset" :
							"count more work",
			    "too few slots were counted for topdown");
}

bool run_series(struct result *result, const struct launch *launch, struct delivery *delivery)
{
	struct series series = {
		.result = result,
		.delivery = delivery,
		.launch = *launch,
		.nr_runs = result->repeats * result->nr_groups,
	};

	series.launch.tick = tick;
	series.launch.data = &series;

	/* Learn of a refusal before any time is spent. */
	for (unsigned int group = 1; group < result->nr_groups; group++) {
		if (!open_sets(&series.sets, result, group, launch)) {
			result->status = EXIT_UNMEASURED;
			return false;
		}
		close_sets(&series.sets);
	}

	if (series.nr_runs > 1)
		find_inputs(&series.inputs);
	if (!run_once(&series, 0))
		return false;
	for (unsigned int run = 1; run < series.nr_runs && !result->problems.nr; run++)
		run_once(&series, run);
	check_topdown(result);
	return true;
}
