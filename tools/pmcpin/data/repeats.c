// SPDX-License-Identifier: MIT
/* What the single runs of two results say of a verdict, which goes by their medians alone. */
#include <math.h>

#include "util/text.h"
#include "comparison.h"
#include "confidence.h"

#define MIN_EXACT_RUNS 3 /* that all have one count, which then needs no test */
#define SPREAD_FACTOR  2

/* In rising order. */
struct runs {
	wide_real *values;
	size_t nr;
};

static int rising(const void *left, const void *right)
{
	const wide_real *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* A file that was edited may have samples that are not its value's. */
static struct runs runs_of(const struct column *column)
{
	bool has_runs = column->runs && median_of(column->runs) == median_of(column);
	const struct column *from = has_runs && column->runs->nr ? column->runs : column;
	struct runs runs = { .values = must(calloc(from->nr, sizeof(wide_real))) };

	for (uint32_t row = 0; row < from->nr; row++) {
		if (has_value(from, row))
			runs.values[runs.nr++] = number_of_value(from, value_at(from, row));
	}
	qsort(runs.values, runs.nr, sizeof(*runs.values), rising);
	return runs;
}

static wide_real range_of(struct runs runs)
{
	return runs.values[runs.nr - 1] - runs.values[0];
}

static bool is_higher(struct runs a, wide_real shift, struct runs b)
{
	return tends_higher(a.values, a.nr, shift, b.values, b.nr);
}

static bool supports(struct runs old, struct runs new, enum verdict verdict, wide_real allowed)
{
	if (verdict == WITHIN)
		return new.values[new.nr - 1] - old.values[0] <= allowed ||
		       is_higher(old, -allowed, new);
	if (old.nr >= MIN_EXACT_RUNS && new.nr >= MIN_EXACT_RUNS && !range_of(old) &&
	    !range_of(new))
		return true;
	return verdict == REGRESSED ? is_higher(new, allowed, old) : is_higher(old, allowed, new);
}

/* In place. The median's own distance says nothing, and is left out. */
static struct runs distances_from_median(struct runs runs)
{
	wide_real median = runs.values[(runs.nr - 1) / 2];

	for (size_t i = 0; i < runs.nr; i++)
		runs.values[i] = fabsl(runs.values[i] - median);
	qsort(runs.values, runs.nr, sizeof(*runs.values), rising);
	return (struct runs){ runs.values + 1, runs.nr - 1 };
}

static void note_spread(struct problems *notes, const char *name, struct runs old, struct runs new)
{
	wide_real was = range_of(old), is = range_of(new);

	old = distances_from_median(old);
	new = distances_from_median(new);
	if (is > SPREAD_FACTOR * was ? is_higher(new, 0, old) :
				       was > SPREAD_FACTOR * is && is_higher(old, 0, new))
		add_problem(notes, "spread", NULL,
			    "the spread of '%s' has changed: max - min was %s, and is %s", name,
			    with_commas((uint64_t)was).text, with_commas((uint64_t)is).text);
}

bool check_repeats(struct problems *notes, const struct column *was, const struct column *is,
		   enum verdict verdict, double allowed)
{
	struct runs old = runs_of(was), new = runs_of(is);
	bool supported = supports(old, new, verdict, allowed);
	/* Then no order of the runs would pass the test. */
	bool too_few = !is_higher(new, -INFINITY, old);

	if (!supported)
		add_problem(notes, too_few ? "too-few" : "overlap",
			    too_few ? "repeat each at least 4 times, with stat -r" : NULL,
			    "the %zu and %zu runs of '%s' %s to support the verdict '%s'", old.nr,
			    new.nr, was->name, too_few ? "are too few" : "overlap too much",
			    verdict_names[verdict]);
	note_spread(notes, was->name, old, new);
	free(old.values);
	free(new.values);
	return supported;
}
