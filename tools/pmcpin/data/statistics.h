/* SPDX-License-Identifier: MIT */
/* Exact order statistics, with no copy of the column and without its empty cells; and groups. */
#ifndef STATISTICS_H
#define STATISTICS_H

#include "dataset.h"

/* The rows in @list or, if that is NULL, those from @first on. */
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
extern const uint32_t percentile_shares[NR_PERCENTILES];

/* From 1. */
static inline uint64_t rank_of(uint32_t count, uint32_t share)
{
	return ((uint64_t)count * share + MILLION - 1) / MILLION;
}

/* Percentiles are by nearest rank, so each was really measured. All is 0 without a count. */
struct summary {
	uint32_t count;
	uint64_t min, max, percentiles[NR_PERCENTILES];
};

struct samples {
	const struct column *column;
	struct rows rows;
	struct summary summary;
};

struct summary summarize_rows(const struct column *column, struct rows rows);

static inline struct summary summarize(const struct column *column)
{
	return summarize_rows(column, (struct rows){ .nr = column->nr });
}

/* Of an even number of values, it is the lower of the middle two. */
static inline uint64_t median_of(const struct column *column)
{
	return summarize(column).percentiles[P50];
}

/* Sort one number or more, which may be negative but not NAN, and return that median. */
double sort_reals(double *reals, size_t nr);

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

/* The same for @values that hold rising ranks, which it replaces. */
void select_ranks(const struct column *column, struct rows rows, const struct summary *summary,
		  unsigned int nr, uint64_t *values);

/* By falling value in @column. Equal rows go by @tie_break if that is set, or else by position. */
struct ranking {
	const struct column *column;
	int (*tie_break)(uint32_t a, uint32_t b, const void *data);
	const void *data;
};

/* The first @limit rows in that order. The caller frees the list. */
struct rows rank_rows(struct ranking ranking, struct rows rows, uint32_t limit);

static inline struct rows highest_rows(const struct column *column, struct rows rows,
				       uint32_t limit)
{
	return rank_rows((struct ranking){ .column = column }, rows, limit);
}

#define MAX_KEYS 4

/*
 * groups.c: a group-by that takes its input a row at a time, so that need not be stored. @table has
 * a row for each different key, in the order of their first appearance.
 */
struct groups {
	struct dataset table;
	unsigned int nr_keys, slot_bits;
	uint32_t *slots; /* a hash table of rows, counted from 1 */
};

void init_groups(struct groups *groups, unsigned int nr_keys);
void free_groups(struct groups *groups);

/* Add @weight to the size of the group that has these keys, and return its row. */
uint32_t add_to_group(struct groups *groups, const uint64_t *keys, uint64_t weight);

static inline struct column *size_column(const struct groups *groups)
{
	return groups->table.columns[0];
}

static inline struct column *key_column(const struct groups *groups, unsigned int key)
{
	return groups->table.columns[1 + key];
}

/* The rows that have one value in a column. */
struct group {
	const struct column *column; /* NULL for the rows that have no value */
	uint64_t key;
	struct rows rows;
};

/*
 * Split the rows by @column or, where that is empty, by @fallback, which may be NULL. Returns
 * the number of groups in *list, the largest first; or 0 if there are over @limit. *list starts
 * as NULL.
 */
uint32_t split_rows(const struct column *column, const struct column *fallback, uint32_t limit,
		    struct group **list);

#endif /* STATISTICS_H */
