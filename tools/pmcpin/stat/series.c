// SPDX-License-Identifier: MIT
/* The runs behind one result: every repeat runs the command once for each group of events. */
#include <string.h>

#include "launch/by_perf.h"
#include "launch/inputs.h"
#include "node/holders.h"
#include "util/signals.h"
#include "result.h"

#define CPU_FLAGS (PMCPIN_STOPPED | PMCPIN_DETACHED | PMCPIN_NO_RDPMC)
#define PERF_HINT "; or count without the module, with --backend perf"

struct one_set {
	struct pmcpin_set *set; /* under perf, software events need none */
	int cpu;		/* or ALL_CPUS */
	struct pmcpin_totals totals;
};

struct series {
	struct result *result;
	struct delivery *delivery;
	struct launch launch;
	unsigned int nr_runs;
	bool is_paired;	       /* with that of another command */
	struct inputs *inputs; /* none for a single run */

	/* The present run has one set, or one for each CPU, with these events of the list. */
	unsigned int subset[PMCPIN_MAX_EVENTS], nr_events;
	struct one_set *sets;
	unsigned int nr_sets;
	uint32_t disturbed; /* the PMCPIN_DISTURBED_* of any of the sets */
};

static int open_set(struct series *series, int cpu, struct pmcpin_error *why)
{
	struct one_set *one = APPEND(series->sets, series->nr_sets);
	const struct result *result = series->result;
	struct cpus cpus;

	*one = (struct one_set){ .cpu = cpu };
	if (!result->cpus)
		return open_launch_set(&one->set, result->list, series->subset, series->nr_events,
				       &series->launch, why);
	cpus = cpu == ALL_CPUS ? *result->cpus : cpus_only(cpu);
	return pmcpin_open_list_cpus(&one->set, result->list, series->subset, series->nr_events,
				     cpus_format(&cpus).text, CPU_FLAGS, why);
}

static void close_sets(struct series *series)
{
	while (series->nr_sets)
		pmcpin_close(series->sets[--series->nr_sets].set);
	free(series->sets);
	series->sets = NULL;
}

/*
 * Under perf, time on a type of core that has no event looks like time off the counters. So a group
 * borrows an event, which is not shown, for each type that only other groups are for.
 */
static void cover_types(struct series *series)
{
	const struct result *result = series->result;
	uint32_t missing = result->types;

	for (unsigned int i = 0; i < series->nr_events; i++)
		missing &= ~(1U << pmcpin_list_event(result->list, series->subset[i])->type);
	for (unsigned int i = 0; i < pmcpin_list_count(result->list); i++) {
		uint32_t type = 1U << pmcpin_list_event(result->list, i)->type;

		if (missing & type && result->groups[i] != LEFT_OUT) {
			series->subset[series->nr_events++] = i;
			missing &= ~type;
		}
	}
}

/* Whether the module is missing, forbidden or kept out, and perf could do the work. */
static bool perf_would_do(const struct result *result, const struct pmcpin_error *why)
{
	return !result->cpus && !result->metrics.event && perf_has_pmu() &&
	       (why->reason == PMCPIN_REASON_NO_MODULE ||
		why->reason == PMCPIN_REASON_NO_PERMISSION ||
		why->reason == PMCPIN_REASON_WATCHDOG || why->reason == PMCPIN_REASON_PMU_BUSY);
}

/* Sets of whole CPUs are stopped at first. After a refusal this complains, and leaves none. */
static bool open_sets(struct series *series, unsigned int group)
{
	const struct result *result = series->result;
	struct pmcpin_error why;
	int err;

	series->disturbed = 0;
	series->nr_events = select_group(result, group, series->subset);
	if (result->perf)
		cover_types(series);
	err = result->per_cpu ? 0 : open_set(series, ALL_CPUS, &why);
	for (int cpu = -1; result->per_cpu && !err && cpus_step(result->cpus, &cpu);)
		err = open_set(series, cpu, &why);
	if (err) {
		close_sets(series);
		complain_with_hint(&why, perf_would_do(result, &why) ? PERF_HINT : "");
	}
	return !err;
}

/* @action is pmcpin_start() or pmcpin_stop(). */
static void switch_sets(const struct series *series, int (*action)(struct pmcpin_set *set))
{
	for (unsigned int i = 0; i < series->nr_sets; i++) {
		int err = action(series->sets[i].set);

		if (err)
			die("cannot start or stop the counters: %s; see whether dmesg says why",
			    strerror(-err));
	}
}

/* Returns whether the values are undisturbed. */
static bool read_sets(struct series *series)
{
	unsigned int nr_types = __builtin_popcount(series->result->types);

	for (struct one_set *one = series->sets; one < series->sets + series->nr_sets; one++) {
		if (one->set)
			read_totals(one->set, &one->totals);
		/* A type of core for which this group has no event is counted in another. */
		if (!series->result->perf &&
		    nr_types == pmcpin_cpu_info(series->result->cpu)->nr_core_types)
			one->totals.disturbed &= ~PMCPIN_DISTURBED_CORE_TYPE;
		series->disturbed |= one->totals.disturbed;
	}
	return !series->disturbed;
}

/* Where the sets have an event of the list. */
static unsigned int index_in_set(const struct series *series, unsigned int index)
{
	unsigned int i = 0;

	while (series->subset[i] != index)
		i++;
	return i;
}

static uint64_t total_of(const struct series *series, const struct count *count,
			 const struct usage *usage)
{
	uint64_t sum = sum_figures(usage, count->figures);

	for (const struct one_set *one = series->sets; one < series->sets + series->nr_sets;
	     one++) {
		if (count->cpu != ALL_CPUS && count->cpu != one->cpu)
			continue;
		for (unsigned int n = 0; n < count->nr_events; n++)
			sum += one->totals.values[index_in_set(series, count->index + n)];
	}
	return sum;
}

static uint32_t ecx_of(const struct series *series, const struct count *count)
{
	const struct one_set *one = series->sets;

	while (count->cpu != ALL_CPUS && count->cpu != one->cpu)
		one++;
	return pmcpin_ecx(one->set, index_in_set(series, count->index));
}

/* Add a problem if this run is no fair sample, or if no other should follow. */
static void check_run(const struct series *series, unsigned int run, const struct outcome *outcome)
{
	struct problems *problems = &series->result->problems;
	int first_status = series->result->status;

	if (series->result->cpus)
		find_disturbances(series->disturbed, problems);
	else
		find_problems(&series->launch, &series->sets->totals, problems);
	if (!series->result->cpus)
		find_unaccounted(&outcome->usage, &series->sets->totals, series->result->figures,
				 series->launch.perf, problems);
	if (series->nr_runs == 1 && !series->is_paired)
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

static void record_run(const struct series *series, unsigned int group,
		       const struct outcome *outcome)
{
	struct result *result = series->result;

	result->status = outcome->status;
	result->signal = outcome->signal;
	for (int i = 0; i < NR_TIMES; i++)
		keep(result, result->times[i], outcome->usage.of[i]);
	for (unsigned int i = 0; i <= result->nr_all && !series->disturbed; i++) {
		struct count *count = i < result->nr_all ? &result->counts[i] : &result->metrics;

		if (count->event && count->group == group)
			keep(result, count->runs, total_of(series, count, &outcome->usage));
	}
	end_row(&result->runs);
}

/* The counters run on, so the intervals add up to the total. There is only one group. */
static void record_interval(const struct series *series, uint64_t elapsed)
{
	const struct usage usage = { .of[TIME_ELAPSED] = elapsed };
	struct result *result = series->result;

	append_value(result->interval_ends, elapsed);
	for (unsigned int i = 0; i < result->nr_all; i++) {
		struct count *count = &result->counts[i];
		uint64_t total = total_of(series, count, &usage);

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
		if (!read_sets(series))
			return false;
		record_interval(series, elapsed);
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

	for (unsigned int i = 0; i < result->nr_all; i++) {
		if (result->counts[i].group == group && !result->counts[i].figures)
			result->counts[i].ecx = ecx_of(series, &result->counts[i]);
	}
	if (result->cpus) {
		switch_sets(series, pmcpin_start);
		launch_command(&series->launch, NULL, outcome);
		switch_sets(series, pmcpin_stop);
	} else {
		launch_command(&series->launch, series->sets->set, outcome);
	}
	if (read_sets(series) && series->launch.interval)
		record_interval(series, outcome->usage.of[TIME_ELAPSED]);
	if (!result->perf)
		return end_usage(&outcome->usage, &series->sets->totals);
	series->sets->totals.nr_threads = outcome->running;
	end_perf_usage(&outcome->usage, &series->sets->totals);
	/* What perf has of a command that it dropped may be all zeros. */
	if (series->sets->totals.lost)
		series->disturbed |= PMCPIN_DISTURBED_OFF_PMU;
}

/* Returns whether the command started. */
static bool run_once(struct series *series, unsigned int run)
{
	struct outcome outcome = { .status = EXIT_UNMEASURED };
	struct result *result = series->result;
	unsigned int group = run % result->nr_groups;

	/* In this order, so that no feeder of a pipe inherits a set. */
	if (rewind_inputs(series->inputs, &result->problems) && open_sets(series, group) &&
	    !interruption())
		count_command(series, group, &outcome);
	check_inputs(series->inputs, &result->problems);
	if (outcome.started) {
		check_run(series, run, &outcome);
		record_run(series, group, &outcome);
	} else if (interruption()) {
		add_problem(&result->problems, "interrupted", "let all of them finish",
			    "a signal came before run %u of %u", run + 1, series->nr_runs);
	} else if (run) {
		add_problem(&result->problems, "start", "remove the cause, and measure again",
			    "run %u of %u could not start", run + 1, series->nr_runs);
	} else {
		result->status = outcome.status;
	}
	close_sets(series);
	return outcome.started;
}

/* A problem of either command ends both series, so both results have it. */
static void share_problems(struct result *result)
{
	struct problems *own = &result->problems, *other = &result->other->problems;
	unsigned int nr_own = own->nr;

	for (unsigned int i = 0; i < other->nr; i++)
		add_problem(own, other->list[i].code, NULL, "for --vs, %s", other->list[i].text);
	for (unsigned int i = 0; i < nr_own; i++)
		add_problem(other, own->list[i].code, NULL, "%s", own->list[i].text);
}

/* The Thue-Morse order, AB BA BA AB, favours neither under a drift or with a warm cache. */
static bool run_pairs(struct series *series)
{
	struct series other = *series, *both[] = { series, &other };
	struct result *result = series->result;

	other.result = result->other;
	other.launch.command = (char **)other.result->command;
	other.launch.data = &other;
	for (unsigned int i = 0; i < 2 * series->nr_runs; i++) {
		unsigned int run = i / 2;
		struct series *next = both[(i + __builtin_parity(run / result->nr_groups)) % 2];

		if (result->problems.nr || other.result->problems.nr)
			break;
		if (!run_once(next, run) && !run) {
			result->status = next->result->status;
			share_problems(result);
			return false;
		}
	}
	if (!other.result->problems.nr)
		check_topdown(result);
	if (!result->problems.nr)
		check_topdown(other.result);
	share_problems(result);
	return true;
}

bool run_series(struct result *result, const struct launch *launch, struct delivery *delivery)
{
	static struct inputs inputs;
	struct series series = {
		.result = result,
		.delivery = delivery,
		.launch = *launch,
		.nr_runs = result->repeats * result->nr_groups,
		.is_paired = result->other,
		.inputs = &inputs,
	};

	series.launch.tick = tick;
	series.launch.data = &series;
	series.launch.account = result->figures & OF_RUSAGE;

	/* Learn of a refusal before any time is spent. */
	for (unsigned int group = 1; group < result->nr_groups; group++) {
		if (!open_sets(&series, group)) {
			result->status = EXIT_UNMEASURED;
			return false;
		}
		close_sets(&series);
	}

	if (series.nr_runs > 1 || series.is_paired)
		find_inputs(&inputs);
	if (series.is_paired)
		return run_pairs(&series);
	if (!run_once(&series, 0))
		return false;
	for (unsigned int run = 1; run < series.nr_runs && !result->problems.nr; run++)
		run_once(&series, run);
	check_topdown(result);
	return true;
}
