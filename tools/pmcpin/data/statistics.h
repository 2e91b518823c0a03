/* SPDX-License-Identifier: MIT */
/* Exact order statistics of a column, with no copy of it. Empty cells take no part. */
#ifndef REPORT_STATISTICS_H
#define REPORT_STATISTICS_H

#include "samples.h"

/* Those in @list or, if that is NULL, those from @first on. */
struct rows {
	uint32_t *list;
	uint32_t first, nr;
};

static inline uint32_t row_at(struct rows rows, uint32_t i)
{
	return rows.list ? rows.list[i] : rows.first + i;
}

/* Shares of the samples are given in millionths. */
#define MILLION 1000000

enum {
	P50,
	P90,
	P99,
	P99_9,
	P99_99,
	NR_PERCENTILES
};

extern const char *const percentile_names[NR_PERCENTILES];

/* All is 0 without a count. */
struct summary {
	uint32_t count;
	uint64_t min, max, percentiles[NR_PERCENTILES];
};

struct summary summarize_rows(const struct column *column, struct rows rows);

/**
 * find_quantiles() - for each share, the least value that at least so many samples do not exceed
 * @column: a column of numbers
 * @rows: which samples
 * @summary: theirs
 * @shares: in rising order
 * @nr: how many
 * @values: receives one for each share
 */
void find_quantiles(const struct column *column, struct rows rows, const struct summary *summary,
		    const uint32_t *shares, unsigned int nr, uint64_t *values);

/* The @limit highest, in falling order and the earlier of equals first. Free the list. */
struct rows highest_rows(const struct column *column, struct rows rows, uint32_t limit);

#endif /* REPORT_STATISTICS_H */
