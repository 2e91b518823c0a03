// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "statistics.h"

#define MIN_BUCKET_BITS 8
#define MAX_BUCKET_BITS 16
#define SIEVE_SIZE	4096

const char *const percentile_names[] = { "p50", "p90", "p99", "p99.9", "p99.99" };
static const uint32_t percentile_shares[] = { 500000, 900000, 990000, 999000, 999900 };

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

/* More samples are worth more buckets, which save passes. */
static unsigned int bits_per_pass(uint32_t count)
{
	unsigned int bits = bits_of(count >> 8);

	return bits < MIN_BUCKET_BITS ? MIN_BUCKET_BITS :
	       bits > MAX_BUCKET_BITS ? MAX_BUCKET_BITS :
					bits;
}

void find_quantiles(const struct column *column, struct rows rows, const struct summary *summary,
		    const uint32_t *shares, unsigned int nr, uint64_t *values)
{
	unsigned int step = bits_per_pass(summary->count),
		     bits = bits_of(summary->max - summary->min);
	uint64_t *starts = must(calloc(nr, sizeof(*starts)));
	uint64_t *ranks = must(calloc(nr, sizeof(*ranks)));

	for (unsigned int i = 0; i < nr; i++) {
		ranks[i] = ((uint64_t)summary->count * shares[i] + MILLION - 1) / MILLION;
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

static int higher_first(const void *left, const void *right, void *column)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	if (value_at(column, a) != value_at(column, b))
		return value_at(column, a) > value_at(column, b) ? -1 : 1;
	return (a > b) - (a < b);
}

static void keep_highest(const struct column *column, struct rows *rows, uint32_t limit)
{
	qsort_r(rows->list, rows->nr, sizeof(*rows->list), higher_first, (void *)column);
	if (rows->nr > limit)
		rows->nr = limit;
}

struct rows highest_rows(const struct column *column, struct rows rows, uint32_t limit)
{
	size_t room = 2 * (size_t)(limit < rows.nr ? limit : rows.nr) + 1;
	struct rows highest = { .list = must(calloc(room, sizeof(uint32_t))) };
	uint64_t bar = 0;
	bool full = false;

	for (uint32_t i = 0; limit && i < rows.nr; i++) {
		uint32_t row = row_at(rows, i);

		if (!has_value(column, row) || (full && value_at(column, row) <= bar))
			continue;
		highest.list[highest.nr++] = row;
		if (highest.nr == room) {
			keep_highest(column, &highest, limit);
			bar = value_at(column, highest.list[limit - 1]);
			full = true;
		}
	}
	keep_highest(column, &highest, limit);
	return highest;
}
