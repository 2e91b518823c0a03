// SPDX-License-Identifier: MIT
/* The one quantile routine, and the ranking of rows. */
#include <sys/param.h>

#include "statistics.h"

#define MIN_BUCKET_BITS 8
#define MAX_BUCKET_BITS 16
#define SIEVE_SIZE	4096

const char *const percentile_names[] = { "p50", "p90", "p99", "p99.9", "p99.99" };
const uint32_t percentile_shares[] = { 500000, 900000, 990000, 999000, 999900 };

/*
 * A radix selection. Each wanted value is known to lie in a window, and to have
 * a certain rank there. A pass counts the values in each window's buckets, and
 * the bucket that holds the rank is the next window. Windows are equally wide
 * and aligned, so two are either the same or apart.
 */
struct selection {
	uint64_t min;
	uint64_t *starts; /* of the windows, above @min */
	uint32_t *counts; /* of their buckets */
	unsigned int nr_windows;
	unsigned int window_bits, bucket_bits; /* the logarithms of their widths */
};

static unsigned int bits_of(uint64_t number)
{
	return number ? 64 - __builtin_clzll(number) : 0;
}

static uint32_t *buckets_of(const struct selection *selection, size_t window)
{
	return selection->counts + (window << (selection->window_bits - selection->bucket_bits));
}

/* These take copies, so that the compiler knows that counting changes none of them. */

static void count_all(struct column column, struct rows rows, struct selection selection)
{
	for (uint32_t i = 0; i < rows.nr; i++) {
		uint32_t row = row_at(rows, i);

		if (has_value(&column, row))
			selection.counts[(value_at(&column, row) - selection.min) >>
					 selection.bucket_bits]++;
	}
}

static void count_in_windows(struct column column, struct rows rows, struct selection selection)
{
	unsigned int shift = selection.window_bits;
	bool sieve[SIEVE_SIZE] = {};

	/* Most values are in no window. The sieve spares them the search. */
	for (unsigned int i = 0; i < selection.nr_windows; i++)
		sieve[(selection.starts[i] >> shift) % SIEVE_SIZE] = true;

	for (uint32_t i = 0; i < rows.nr; i++) {
		uint32_t row = row_at(rows, i);
		uint64_t value = value_at(&column, row) - selection.min;
		size_t window = 0;

		if (!sieve[(value >> shift) % SIEVE_SIZE] || !has_value(&column, row))
			continue;
		while (window + 1 < selection.nr_windows && value >= selection.starts[window + 1])
			window++;
		value -= selection.starts[window];
		if (!(value >> shift))
			buckets_of(&selection, window)[value >> selection.bucket_bits]++;
	}
}

void select_ranks(const struct column *column, struct rows rows, const struct summary *summary,
		  unsigned int nr, uint64_t *values)
{
	/* More samples are worth more buckets, which save passes. */
	unsigned int step =
		MIN(MAX(bits_of(summary->count >> 8), MIN_BUCKET_BITS), MAX_BUCKET_BITS);
	unsigned int bits = bits_of(summary->max - summary->min);
	uint64_t *starts = must(calloc(nr, sizeof(*starts)));
	uint64_t *ranks = must(calloc(nr, sizeof(*ranks)));

	for (unsigned int i = 0; i < nr; i++) {
		ranks[i] = values[i];
		values[i] = 0;
	}
	for (bool first = true; bits; first = false) {
		struct selection selection = { summary->min, starts, .window_bits = bits };

		bits = bits > step ? bits - step : 0;
		selection.bucket_bits = bits;
		selection.counts = must(calloc((size_t)nr << step, sizeof(uint32_t)));
		for (unsigned int i = 0; i < nr; i++) {
			if (!i || values[i] != values[i - 1])
				starts[selection.nr_windows++] = values[i];
		}
		(first ? count_all : count_in_windows)(*column, rows, selection);
		for (unsigned int i = 0, window = 0; i < nr; i++) {
			const uint32_t *counts;
			uint64_t bucket = 0;

			window += starts[window] != values[i];
			counts = buckets_of(&selection, window);
			while (ranks[i] > counts[bucket])
				ranks[i] -= counts[bucket++];
			values[i] += bucket << bits;
		}
		free(selection.counts);
	}
	for (unsigned int i = 0; i < nr; i++)
		values[i] += summary->min;
	free(ranks);
	free(starts);
}

void find_quantiles(const struct column *column, struct rows rows, const struct summary *summary,
		    const uint32_t *shares, unsigned int nr, uint64_t *values)
{
	for (unsigned int i = 0; i < nr; i++)
		values[i] = rank_of(summary->count, shares[i]);
	select_ranks(column, rows, summary, nr, values);
}

struct summary summarize_rows(const struct column *column, struct rows rows)
{
	struct summary summary = { .min = UINT64_MAX };

	for (uint32_t i = 0; i < rows.nr; i++) {
		uint32_t row = row_at(rows, i);
		uint64_t value = value_at(column, row);

		if (!has_value(column, row))
			continue;
		summary.count++;
		summary.min = value < summary.min ? value : summary.min;
		summary.max = value > summary.max ? value : summary.max;
	}
	if (!summary.count)
		return (struct summary){};
	find_quantiles(column, rows, &summary, percentile_shares, NR_PERCENTILES,
		       summary.percentiles);
	return summary;
}

static int by_rank(const void *left, const void *right, void *data)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct ranking *ranking = data;
	int order = compare_numbers(value_at(ranking->column, b), value_at(ranking->column, a));

	return order			  ?:
		       ranking->tie_break ? ranking->tie_break(a, b, ranking->data) :
					    compare_numbers(a, b);
}

static void keep_first(struct ranking *ranking, struct rows *rows, uint32_t limit)
{
	qsort_r(rows->list, rows->nr, sizeof(*rows->list), by_rank, ranking);
	rows->nr = MIN(rows->nr, limit);
}

/* Once @limit candidates have been sorted, a row must come before the last of them. */
struct rows rank_rows(struct ranking ranking, struct rows rows, uint32_t limit)
{
	size_t capacity = 2 * (size_t)MIN(limit, rows.nr) + 1;
	struct rows first = { .list = must(calloc(capacity, sizeof(uint32_t))) };
	const struct column *column = ranking.column;
	const uint32_t *last = NULL;
	uint64_t lowest = 0;

	for (uint32_t i = 0; limit && i < rows.nr; i++) {
		uint32_t row = row_at(rows, i);

		if (!has_value(column, row) || value_at(column, row) < lowest ||
		    (last && by_rank(&row, last, &ranking) > 0))
			continue;
		first.list[first.nr++] = row;
		if (first.nr == capacity) {
			keep_first(&ranking, &first, limit);
			last = &first.list[limit - 1];
			lowest = value_at(column, *last);
		}
	}
	keep_first(&ranking, &first, limit);
	return first;
}

static int compare_reals(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double sort_reals(double *reals, size_t nr)
{
	qsort(reals, nr, sizeof(*reals), compare_reals);
	return reals[(nr - 1) / 2];
}
