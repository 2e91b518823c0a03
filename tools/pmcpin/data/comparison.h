/* SPDX-License-Identifier: MIT */
/* Two datasets, column by column, and how far a value may move between them. */
#ifndef COMPARISON_H
#define COMPARISON_H

#include "util/problems.h"
#include "statistics.h"

#define DIFF_VERSION 1 /* of its JSON */

struct tolerance {
	const char *event; /* NULL for the default */
	bool relative, fractional;
	uint64_t amount; /* a count; or if @relative, millionths of a per cent */
	double real;	 /* in place of that, if @fractional */
};

/* [EVENT=]N, METRIC=N.N or [EVENT=]N.N%, or a usage error. This cuts @text after the event. */
struct tolerance parse_tolerance(char *text);

/* The first dies of two tolerances with a comma between them. */
void refuse_joined_tolerances(const char *text);
__attribute__((noreturn)) void refuse_undirected(const struct column *metric);

/* From best to worst. */
enum verdict {
	WITHIN,
	IMPROVED,
	REGRESSED,
	NOT_COMPARABLE
};

extern const char *const verdict_names[];

struct change {
	const char *name, *unit; /* a plain count has no unit */
	uint64_t old, new, allowed;
	enum verdict verdict;
	bool unproven; /* with @needs_support, in place of a verdict that has none */
};

struct metric_change {
	const char *name;
	double old, new, allowed;
	bool higher_is_better;
	enum verdict verdict;
};

struct comparison {
	/* What is asked. */
	struct dataset old, new;
	struct tolerance *tolerances;
	const char **chosen; /* the events to compare; all of them if there is none */
	uint64_t status;     /* an exit status that is no failure, beside 0 */
	unsigned int nr_tolerances, nr_chosen;
	bool needs_support; /* a rise or a fall counts only if the repeats support it */

	/* What compare() finds. There are no changes if there are problems. */
	enum verdict verdict;
	struct problems problems, notes;
	struct change *changes;
	struct metric_change *metrics;
	unsigned int nr_changes, nr_metrics;
};

void compare(struct comparison *comparison);

/* repeats.c: add notes on the runs behind two medians. Returns whether they support @verdict. */
bool check_repeats(struct problems *notes, const struct column *was, const struct column *is,
		   enum verdict verdict, double allowed);

/* changes.c: the table and the notes; and the members of diff's JSON. */
void print_changes(FILE *file, const struct comparison *comparison);
void put_changes(struct json_object *document, const struct comparison *comparison);

#endif /* COMPARISON_H */
