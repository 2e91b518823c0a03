/* SPDX-License-Identifier: MIT */
/* The result of stat: how it is planned, measured, and written in its three formats. */
#ifndef RESULT_H
#define RESULT_H

#include "data/statistics.h"
#include "launch/launch.h"
#include "util/clock.h"
#include "util/cpus.h"
#include "util/output.h"
#include "util/problems.h"
#include "util/text.h"

#define DEFAULT_EVENTS "instructions,cycles,branches,branch-misses"

#define ALL_CPUS (-1)

/**
 * struct count - one line of a result: an event, or after it a part of that event
 * @event: the first of the list's events that it sums
 * @index: that event's place in the list
 * @nr_events: how many it sums; an event of a hybrid is in the list once for each type of core
 * @figures: what a software event sums instead; its @event has only a name and modes
 * @cpu: the one CPU that it is for, or %ALL_CPUS
 * @part: it is one type's or one CPU's share of the event before it
 * @generic: perf's name for what it counts, if ratios need one; else NULL
 * @group: the events of a group are counted in the same runs
 * @ecx: the counter of @event; %PMCPIN_NO_ECX until its group has run, and under perf
 * @runs: its column of &result.runs, which is empty in the runs of other groups; it has the
 *        event's name, with "(cpu_core)" or "(CPU 3)" for a part
 * @intervals: its column of &result.intervals
 * @in_intervals: the sum over all intervals, printed ones too
 */
struct count {
	const struct pmcpin_event *event;
	unsigned int index, nr_events, figures;
	int cpu;
	bool part;
	const char *generic;
	unsigned int group;
	uint32_t ecx;
	struct column *runs, *intervals;
	uint64_t in_intervals;
};

/* Its type of core; 0 for a sum over types, and unless the CPU is hybrid. */
static inline uint32_t type_of(const struct count *count)
{
	return count->nr_events == 1 ? count->event->type : 0;
}

/**
 * struct derived - one line of a result's metrics: a metric, or after it a part of that metric
 * @metric: what it is
 * @name: the metric's, with "(cpu_core)" or "(CPU 3)" for a part
 * @part: as for a count
 * @cpu: likewise
 * @type: the type of core that it is the part of, or 0
 * @group: that of all @operands
 * @operands: a count for each of the formula's, or NULL if that was left out
 */
struct derived {
	const struct metric *metric;
	char *name;
	bool part;
	int cpu;
	uint32_t type;
	unsigned int group;
	const struct count *operands[MAX_OPERANDS];
};

/* In place of the index of an interval. */
#define WHOLE_RUN (-1)

struct ratio {
	double value;
	const char *unit; /* NULL if there is no ratio */
};

extern const char *const time_names[NR_TIMES];

struct result {
	char *const *command; /* has no word if whole CPUs are counted until a signal */
	const char *label;    /* or NULL */
	const char *perf;     /* why perf counts, or NULL if the module does */
	time_t date;
	const struct pmcpin_cpu *cpu;
	struct pmcpin_list *list;
	const struct cpus *cpus;     /* the whole CPUs that are counted, or NULL */
	const struct cpus *affinity; /* that we gave the command, or NULL */
	bool per_cpu;
	bool parted_braces;	 /* some have more events than fit in one run */
	unsigned int detail;	 /* how often -d was given */
	unsigned int figures;	 /* of all the software events */
	struct refusals skipped; /* the events that were left out */
	uint32_t types;		 /* bit n is set if an event is for the type of core n */
	unsigned int repeats, nr_groups;
	unsigned int *groups; /* of the list's events, or LEFT_OUT */
	int status, signal;   /* of the last run */
	/* The events of the list that are also counted in a group that is not theirs. */
	struct guest {
		unsigned int index, group;
	} *guests;
	/* Only the first nr_counts are shown. The others are guests, for metrics and ratios. */
	struct count *counts;
	struct derived *derived;
	unsigned int nr_guests, nr_counts, nr_all, nr_derived;
	struct count metrics;	  /* topdown's register, which is no count; it may have no event */
	struct dataset runs;	  /* a row for each run of the command */
	struct dataset intervals; /* a row for each interval that has not been printed yet */
	struct column *times[NR_TIMES]; /* of @runs, in nanoseconds */
	struct column *interval_ends;	/* of @intervals, in nanoseconds from the start */
	bool begun;			/* some intervals have been printed */
	struct problems problems;	/* the result is complete if there are none */
	/* With --vs: the other command's result; and their comparison, if both are complete. */
	struct result *other;
	const struct comparison *comparison;
};

/*
 * plan.c: fill in a result that has its CPU and, if it is of whole CPUs, those. The events are in
 * one group unless @split, and @topdown adds its own. Dies if they cannot be counted.
 */
void plan_result(struct result *result, struct event_options *events, bool split, bool topdown);

/* bundles.c, for plan.c: regroup a split list, add its guests, and set each metric's group. */
void keep_bundles(struct result *result, struct metrics *metrics);

/* select_run(), with the group's guests. */
unsigned int select_group(const struct result *result, unsigned int group, unsigned int *subset);

/* derived.c, for plan.c once all counts are there. */
void plan_derived(struct result *result, const struct metrics *metrics);

/* By &derived.name, among the metrics that are @hidden or among the others; or NULL. */
const struct derived *find_derived(const struct result *result, const char *name, bool hidden);

/* In a row of &result.runs or &result.intervals. NAN stands for a missing value. */
double derived_in_run(const struct derived *derived, uint32_t run);
double derived_in_interval(const struct derived *derived, uint32_t interval);

/* Of the runs in which it has a value. */
struct real_summary {
	uint32_t count;
	double min, median, max;
};

struct real_summary summarize_derived(const struct result *result, const struct derived *derived);

/* Such as "pmc0" or "software"; empty until its group has run, and under perf. */
struct short_text counter_of(const struct count *count);

/* The count in an interval, or for %WHOLE_RUN the median. */
uint64_t value_in(const struct count *count, int interval);

/* Set each count's generic name, however its event was spelled. */
void recognize_events(struct result *result);

/* A count against that of another event of the same group, modes, type of core and CPUs. */
struct ratio ratio_of(const struct result *result, const struct count *count, int interval);

/**
 * struct topdown - where the slots went
 * @method: "metrics", "corrected-metrics" or "formula"
 * @base: the count of slots or cycles, which tells the group, the type of core and the runs
 * @slots: those that the shares are of
 * @nr: %PMCPIN_NR_SHARES at level 2
 * @shares: by &enum pmcpin_share; at level 1, a fifth is what a sibling thread took
 * @fault: why the shares are impossible, or empty
 */
struct topdown {
	const char *method;
	const struct count *base;
	uint64_t slots;
	unsigned int nr;
	struct share {
		const char *name;
		double value, error;
	} shares[PMCPIN_NR_SHARES];
	char fault[64];
};

/* topdown.c: add its events and formulas for a type of core, and the default events; or die. */
void add_topdown(const struct result *result, struct event_options *events, uint32_t type);

/* Say why those do not fit in one run. @reason is NULL if they can be placed. */
__attribute__((noreturn)) void refuse_topdown_room(const struct result *result, const char *reason);

bool has_topdown(const struct result *result);

/* The shares in the run that had the median of slots. Returns false if there are none. */
bool topdown_of(const struct result *result, struct topdown *topdown);

/* Add a problem if there should be some. */
void check_topdown(struct result *result);

/* These print the intervals, and then the totals. */
void print_table(FILE *file, const struct result *result);
void print_csv(FILE *file, const struct result *result, const char *separator);
void print_json(FILE *file, const struct result *result);

/* What print_json() writes. */
struct json_object *result_document(const struct result *result);

/* versus.c. The words of @text and a NULL, by a shell's rules for quotes; or die. */
char **split_command(const char *text);

/* Give a planned result its @other; and after the series, its @comparison or else a problem. */
void plan_other(struct result *result, char **command);
void compare_commands(struct result *result);

/* Both results and their comparison. */
void print_versus(FILE *file, const struct result *result, bool json);

/* The intervals alone, while the counting goes on. */
void print_table_intervals(FILE *file, const struct result *result);
void print_csv_intervals(FILE *file, const struct result *result, const char *separator);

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
 * series.c: fill in a planned result, stopping at the first problem. Intervals go to @delivery as
 * they end. Returns false if the command never started: then the reason has been printed, and only
 * the result's status is set.
 */
bool run_series(struct result *result, const struct launch *launch, struct delivery *delivery);

#endif /* RESULT_H */
