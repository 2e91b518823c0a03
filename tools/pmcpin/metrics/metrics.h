/* SPDX-License-Identifier: MIT */
/* The metrics that -M asks for: named formulas, which are built in or the user's own. */
#ifndef METRICS_H
#define METRICS_H

#include <pmcpin.h>

#include "formula.h"

#define MAX_METRICS 256

#define METRIC_OPTION_HELP                                                                \
	"  -M, --metrics=METRICS  NAME or NAME=FORMULA, with commas between; the names\n" \
	"                         are in pmcpin list --metrics\n"

/**
 * struct metric - one metric
 * @name: as typed, with any modes, as in IPC:k
 * @text: its formula; for a built-in one, NULL until resolve_metrics()
 * @unit: such as "%", or NULL
 * @modes: of a built-in one, such as ":k"; or NULL
 * @builtin: it was given by its name alone
 * @closed: the names in its formula are all events, and no other metrics
 * @saved: it is from a trace's folder, and was not asked for
 * @hidden: pmcpin added it for its own use; it is not shown, and only sees other hidden ones
 * @with_previous: stat is to count it in the same runs as the metric before it
 * @formula: set by resolve_metrics()
 * @sources: set by read_events(), for each operand: a software event's figures, or else its
 *	place in the list, which may be %LEFT_OUT
 * @group: set by stat: the group of runs that has all its events
 */
struct metric {
	const char *name, *text, *unit, *modes;
	bool builtin, closed, saved, hidden, with_previous;
	struct formula formula;
	struct operand_source {
		unsigned int figures, index;
	} sources[MAX_OPERANDS];
	unsigned int group;
};

/* Starts as zeros. */
struct metrics {
	struct metric *list;
	unsigned int nr;
};

/* The texts are not copied. The result lasts until the next one is added. */
struct metric *add_metric(struct metrics *metrics, const char *name, const char *text);

/* Take the argument of -M, or die. */
void add_metric_option(struct metrics *metrics, const char *argument);

/* The tables of events that a built-in metric has to suit. None has only the generic events. */
struct tables {
	const char *names[PMCPIN_MAX_CORE_TYPES];
	unsigned int nr;
};

/* @type is a PMCPIN_CPU_*, %PMCPIN_EVERY_TYPE, or 0 for the CPU's default. */
struct tables tables_of(const struct pmcpin_cpu *cpu, uint32_t type);

/* Look up the built-in metrics, and parse each formula; or die. */
void resolve_metrics(struct metrics *metrics, const struct tables *tables);

/* Which way a resolved metric gets better. A user's own is taken for a cost, as a count is. */
bool is_better_higher(const char *name);
bool has_direction(const char *name);
bool has_no_direction(const struct metric *metric, const struct tables *tables);

/* Whether some CPU has a metric of that name, which may have modes. The second dies if so. */
bool is_builtin(const char *name);
void refuse_unasked_metric(const char *name);

/* saved.c: the file in a trace's folder. The path is for free(). Saving returns 0 or an errno. */
char *metrics_path(const char *folder);
int save_metrics(const struct metrics *metrics, const char *folder);

/* Add those of the file, if there is one; or die. */
void load_metrics(struct metrics *metrics, const char *folder);

/* builtin.c */
struct builtin {
	const char *name, *text, *unit;
	uint64_t tables; /* a bit for each that has it; 0 for any CPU */
};

/* The one after @previous, or the first for NULL, that all of @tables have alike; or NULL. */
const struct builtin *next_builtin(const struct tables *tables, const struct builtin *previous);

/* In any case. NULL if there is none. */
const struct builtin *find_builtin(const struct tables *tables, const char *name);
const struct builtin *find_any_builtin(const char *name);

/* Say why there is no such metric, and what may have been meant. */
__attribute__((noreturn)) void refuse_builtin(const struct tables *tables, const char *name);

#endif /* METRICS_H */
