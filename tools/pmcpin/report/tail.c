// SPDX-License-Identifier: MIT
/* Which counters set the tail apart from the median. Disturbed samples have their cause already. */
#include <math.h>

#include "analysis.h"

/* A counter sets a tail apart if its mean there is higher by this factor, and so many steps. */
#define MIN_RATIO 1.5
#define MIN_RISE  0.5

/* A farther tail with fewer samples is shown, but decides nothing. */
#define MIN_SAMPLES 5

/* The tails overlap, so a sample's bands are a set of bits. */
#define NR_SETS (1U << NR_BANDS)

/* Returns the set for each clean sample. */
static uint8_t *find_bands(const struct analysis *analysis)
{
	static const uint32_t quartiles[] = { MILLION / 4, 3 * MILLION / 4 };
	const struct summary *summary = &analysis->of_clean[analysis->by->index];
	uint8_t *sets = must(calloc((size_t)analysis->clean.nr + 1, 1));
	uint64_t middle[ARRAY_SIZE(quartiles)], starts[NR_BANDS];

	find_quantiles(analysis->by, analysis->clean, summary, quartiles, ARRAY_SIZE(quartiles),
		       middle);
	for (int band = FIRST_TAIL; band < NR_BANDS; band++) {
		uint64_t edge = summary->percentiles[P99 + band - FIRST_TAIL];

		/* Where nothing is beyond the percentile, the samples at it are the tail. */
		starts[band] = edge + (edge < summary->max);
	}
	for (uint32_t i = 0; i < analysis->clean.nr; i++) {
		uint32_t row = row_at(analysis->clean, i);
		uint64_t value = value_at(analysis->by, row);

		if (!has_value(analysis->by, row))
			continue;
		sets[i] = (value - middle[0] <= middle[1] - middle[0]) << MIDDLE;
		for (int band = FIRST_TAIL; band < NR_BANDS && value >= starts[band]; band++)
			sets[i] |= 1U << band;
	}
	return sets;
}

static void find_means(const struct analysis *analysis, const uint8_t *sets,
		       const struct column *column, double *means, uint32_t *sizes)
{
	double sums[NR_SETS] = {};
	uint32_t counts[NR_SETS] = {};

	for (uint32_t i = 0; i < analysis->clean.nr; i++) {
		uint32_t row = row_at(analysis->clean, i);

		sums[sets[i]] += real_of(column, value_at(column, row));
		counts[sets[i]] += has_value(column, row);
	}
	for (int band = 0; band < NR_BANDS; band++) {
		double sum = 0;

		for (unsigned int set = 0; set < NR_SETS; set++) {
			sum += set >> band & 1 ? sums[set] : 0;
			sizes[band] += set >> band & 1 ? counts[set] : 0;
		}
		means[band] = sizes[band] ? sum / sizes[band] : NAN;
	}
}

static struct contrast contrast_column(const struct analysis *analysis, const uint8_t *sets,
				       const struct column *column)
{
	struct contrast contrast = { .column = column };
	uint32_t sizes[NR_BANDS] = {};
	double highest;

	find_means(analysis, sets, column, contrast.means, sizes);
	highest = contrast.means[FIRST_TAIL];
	for (int band = FIRST_TAIL + 1; band < NR_BANDS && sizes[band] >= MIN_SAMPLES; band++)
		highest = fmax(highest, contrast.means[band]);
	contrast.ratio = highest == contrast.means[MIDDLE] ? 1 : highest / contrast.means[MIDDLE];
	contrast.sets_apart = contrast.ratio >= MIN_RATIO &&
			      highest - contrast.means[MIDDLE] >= MIN_RISE * step_of(column);
	return contrast;
}

static int stronger_first(const void *left, const void *right)
{
	const struct contrast *a = left, *b = right;
	double first = fmax(a->ratio, 0), second = fmax(b->ratio, 0);

	if (a->sets_apart != b->sets_apart)
		return b->sets_apart - a->sets_apart;
	if (first != second)
		return first > second ? -1 : 1;
	return compare_numbers(a->column->index, b->column->index);
}

void contrast_tail(struct analysis *analysis)
{
	const struct summary *summary = &analysis->of_clean[analysis->by->index];
	struct tail *tail = &analysis->tail;
	double means[NR_BANDS];
	uint8_t *sets;

	if (summary->max == summary->percentiles[P50])
		return;
	sets = find_bands(analysis);
	find_means(analysis, sets, analysis->by, means, tail->sizes);
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		if (column->role == MEASURE && column != analysis->by &&
		    summary_of(analysis, column)->count)
			*APPEND(tail->contrasts, tail->nr) =
				contrast_column(analysis, sets, column);
	}
	free(sets);
	if (tail->nr)
		qsort(tail->contrasts, tail->nr, sizeof(*tail->contrasts), stronger_first);
}
