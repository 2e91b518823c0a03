/* SPDX-License-Identifier: MIT */
/* Two recordings or two traces, percentile by percentile. */
#ifndef DIFF_TAILS_H
#define DIFF_TAILS_H

#include "data/comparison.h"
#include "data/confidence.h"
#include "data/derived.h"
#include "data/trace.h"
#include "util/text.h"

enum {
	OLD,
	NEW,
	NR_SIDES
};

struct side {
	const char *name;
	struct dataset dataset;
	struct trace trace;
	const struct column *split;		       /* of the regions or the labels, or NULL */
	struct rows kept, *by_text;		       /* the second by the values of @split */
	uint32_t nr_warm_up, nr_disturbed, nr_unknown; /* that were left out */
};

/* One -t. What it does not name is NULL or 0. */
struct rule {
	const char *text, *column, *group;
	uint32_t share;
	bool relative, used;
	wide_real amount; /* if relative, in per cent */
};

struct shift {
	uint32_t share;
	bool thin;
	bool gated;		      /* it decides, unless it is thin */
	bool required;		      /* it is trouble if it is thin */
	wide_real absolute, per_cent; /* its tolerances */
	uint64_t values[NR_SIDES];
	wide_real change, low, high; /* with the 95% interval */
	wide_real least;	     /* the change that the gate's wider interval supports */
	wide_real allowed;
	enum verdict verdict;
	bool unproven; /* the rise is beyond the tolerance, but the interval is not */
};

/* One column of one region or label. */
struct pairing {
	const char *group; /* NULL for all samples of a recording */
	struct samples sides[NR_SIDES];
	struct shift *shifts;
	unsigned int nr_shifts;
};

struct tails {
	/* What is asked. */
	bool of_traces, clean, partial, pool, strict;
	const char *group_by;
	char decimal_mark;
	uint32_t warm_up;
	struct metrics metrics;
	char **tolerances;
	const char **columns, **groups; /* those to compare; all if there is none */
	unsigned int nr_tolerances, nr_columns, nr_groups;

	struct side sides[NR_SIDES];
	const char *group_word; /* "region", "label" or the column of --group */
	bool nested;		/* they are a trace's regions */
	struct rule *rules;	/* one for each tolerance */
	bool names_percentiles; /* some rule does */
	struct pairing *pairings;
	size_t nr_pairings, nr_gated, nr_unproven;
	enum verdict verdict;
	struct problems problems, notes;
};

/* sides.c: load both, choose their rows, and add what makes all their columns incomparable. */
void load_sides(struct tails *tails, char **paths);

/* NULL, or why the columns of this name cannot be compared. The caller frees it. */
char *why_unlike(const struct tails *tails, const char *name);

/* Whether the side knows that region or label; and if so, its *rows. */
bool find_group(const struct side *side, const char *name, struct rows *rows);

/* rules.c. The first two die of a mistake, or of a name that neither side has. */
void read_rules(struct tails *tails);
void check_column(const struct tails *tails, const char *name);
const struct column *either_column(const struct tails *tails, const char *name);
bool names_column(const struct tails *tails, const char *name);
bool names_group(const struct tails *tails, const char *name);

/* Set the tolerances of a shift that has its share, and whether it is gated and required. */
void apply_rules(const struct tails *tails, const char *group, const char *column,
		 struct shift *shift);

/* Once all shifts have theirs: a rule that decides nothing is a mistake. */
void check_rules_used(struct tails *tails);

/* gate.c: fill in the rest. */
void compare_tails(struct tails *tails);

/* "p99.9" */
static inline struct short_text percentile_name(uint32_t share)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "p%g", share / (MILLION / 100.0));
	return name;
}

/* output.c. Each takes a struct tails. */
void tails_as_text(FILE *file, const void *data);
void verdict_as_text(FILE *file, const void *data);
void tails_as_html(FILE *file, const void *data);
void tails_as_json(FILE *file, const void *data);

#endif /* DIFF_TAILS_H */
