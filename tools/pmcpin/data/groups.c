// SPDX-License-Identifier: MIT
/* Grouping by a hash table with linear probing, which is at most half full. */
#include "statistics.h"

#define FIRST_SLOT_BITS 6
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

/* The slot of the group that has these keys, or else the free one where it belongs. */
static inline uint32_t *find_slot(const struct groups *groups, const uint64_t *keys)
{
	uint64_t hash = 0;

	for (unsigned int i = 0; i < groups->nr_keys; i++)
		hash = (hash ^ hash >> 32 ^ keys[i]) * GOLDEN_RATIO_64;
	for (;; hash += 1ULL << (64 - groups->slot_bits)) {
		uint32_t *slot = &groups->slots[hash >> (64 - groups->slot_bits)];
		unsigned int i = 0;

		while (*slot && i < groups->nr_keys &&
		       value_at(key_column(groups, i), *slot - 1) == keys[i])
			i++;
		if (!*slot || i == groups->nr_keys)
			return slot;
	}
}

static void rehash(struct groups *groups, unsigned int slot_bits)
{
	uint64_t keys[MAX_KEYS] = {};

	free(groups->slots);
	groups->slots = must(calloc(1ULL << slot_bits, sizeof(*groups->slots)));
	groups->slot_bits = slot_bits;
	for (uint32_t row = 0; row < groups->table.nr; row++) {
		for (unsigned int i = 0; i < groups->nr_keys; i++)
			keys[i] = value_at(key_column(groups, i), row);
		*find_slot(groups, keys) = row + 1;
	}
}

void init_groups(struct groups *groups, unsigned int nr_keys)
{
	*groups = (struct groups){ .nr_keys = nr_keys };
	for (unsigned int i = 0; i < 1 + nr_keys; i++)
		add_column(&groups->table, "", i ? IDENTITY : MEASURE);
	rehash(groups, FIRST_SLOT_BITS);
}

void free_groups(struct groups *groups)
{
	free_dataset(&groups->table);
	free(groups->slots);
}

uint32_t add_to_group(struct groups *groups, const uint64_t *keys, uint64_t weight)
{
	struct dataset *table = &groups->table;
	uint32_t *slot = find_slot(groups, keys), row = *slot - 1;

	if (!*slot) {
		row = table->nr;
		append_value(size_column(groups), 0);
		for (unsigned int i = 0; i < groups->nr_keys; i++)
			append_value(key_column(groups, i), keys[i]);
		end_row(table);
		*slot = row + 1;
		if (table->nr >> (groups->slot_bits - 1))
			rehash(groups, groups->slot_bits + 1);
	}
	set_value(size_column(groups), row, value_at(size_column(groups), row) + weight);
	return row;
}

static int larger_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return compare_numbers(b->rows.nr, a->rows.nr) ?: compare_numbers(a->key, b->key);
}

uint32_t split_rows(const struct column *column, const struct column *fallback, uint32_t limit,
		    struct group **list)
{
	struct groups groups;
	uint32_t nr = 0;

	init_groups(&groups, 2);
	for (uint32_t row = 0; row < column->nr && nr <= limit; row++) {
		const struct column *from = has_value(column, row) || !fallback ? column : fallback;
		bool known = has_value(from, row);
		uint64_t keys[MAX_KEYS] = { known ? 1 + from->index : 0, value_at(from, row) };
		uint32_t i = add_to_group(&groups, keys, 1);

		if (i == nr)
			*APPEND(*list, nr) = (struct group){ known ? from : NULL, keys[1], {} };
		*APPEND((*list)[i].rows.list, (*list)[i].rows.nr) = row;
	}
	free_groups(&groups);
	if (nr > limit) {
		while (nr)
			free((*list)[--nr].rows.list);
	}
	if (nr)
		qsort(*list, nr, sizeof(**list), larger_first);
	return nr;
}
