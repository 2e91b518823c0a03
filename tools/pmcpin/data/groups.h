/* SPDX-License-Identifier: MIT */
/* The one group-by. It takes its input a row at a time, so that need not be stored. */
#ifndef GROUPS_H
#define GROUPS_H

#include "statistics.h"

#define MAX_KEYS 4

/* @table has a row for each different key, in the order of their first appearance. */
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

#endif /* GROUPS_H */
