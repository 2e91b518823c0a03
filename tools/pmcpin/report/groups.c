// SPDX-License-Identifier: MIT
/* The samples by label or tag, or by any other column. */
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "analysis.h"

#define SLOT_BITS 14
#define NR_SLOTS  (1U << SLOT_BITS)

_Static_assert(NR_SLOTS > 2 * MAX_GROUPS && MAX_GROUPS < UINT16_MAX, "the slots do not suit");

struct sorter {
	struct groups *groups;
	const struct column *fallback; /* gives the key where the groups' own column is empty */
	uint16_t slots[NR_SLOTS];      /* a hash table of places in the list, from 1 */
};

/* Adds the group if it is new. NULL if there would be too many. */
static struct group *group_of(struct sorter *sorter, uint32_t row)
{
	struct groups *groups = sorter->groups;
	const struct column *column = groups->column;
	uint64_t key, slot;

	if (!has_value(column, row))
		column = sorter->fallback && has_value(sorter->fallback, row) ? sorter->fallback :
										NULL;
	key = column ? value_at(column, row) : 0;

	slot = key * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
	for (; sorter->slots[slot]; slot = (slot + 1) % NR_SLOTS) {
		struct group *group = &groups->list[sorter->slots[slot] - 1];

		if (group->key == key && group->column == column)
			return group;
	}
	if (groups->nr == MAX_GROUPS)
		return NULL;
	groups->list[groups->nr] = (struct group){ .column = column, .key = key };
	sorter->slots[slot] = ++groups->nr;
	return &groups->list[groups->nr - 1];
}

/* Returns whether the groups are of any use. */
static bool count_members(const struct analysis *analysis, struct sorter *sorter)
{
	memset(sorter->slots, 0, sizeof(sorter->slots));
	sorter->groups->nr = 0;
	for (uint32_t row = 0; row < analysis->all.nr; row++) {
		struct group *group = group_of(sorter, row);

		if (!group)
			return false;
		group->nr++;
		group->nr_disturbed += !!(analysis->kinds[row] & DISTURBED);
		group->nr_slow += !!(analysis->kinds[row] & SLOW);
	}
	return sorter->groups->nr < analysis->all.nr || sorter->groups->column->role == TEXT;
}

static void summarize_groups(const struct analysis *analysis, struct sorter *sorter)
{
	const struct groups *groups = sorter->groups;
	uint32_t *rows = must(calloc(analysis->all.nr, sizeof(*rows)));
	uint32_t ends[MAX_GROUPS] = {};

	for (unsigned int i = 1; i < groups->nr; i++)
		ends[i] = ends[i - 1] + groups->list[i - 1].nr;
	for (uint32_t row = 0; row < analysis->all.nr; row++)
		rows[ends[group_of(sorter, row) - groups->list]++] = row;
	for (unsigned int i = 0; i < groups->nr; i++) {
		struct group *group = &groups->list[i];
		struct rows members = { .list = rows + ends[i] - group->nr, .nr = group->nr };

		group->summary = summarize_rows(analysis->by, members);
	}
	free(rows);
}

static int larger_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->nr != b->nr)
		return a->nr > b->nr ? -1 : 1;
	return (a->key > b->key) - (a->key < b->key);
}

void find_groups(struct analysis *analysis, const char *name)
{
	const struct column *label = find_column(&analysis->samples, "label");
	const struct column *tag = find_column(&analysis->samples, "tag");
	struct groups *groups = &analysis->groups;
	struct sorter sorter = { .groups = groups, .fallback = !name && label ? tag : NULL };
	bool useful;

	groups->column = name ? chosen_column(analysis, "--group", name, true) : label ?: tag;
	if (!groups->column)
		return;
	groups->list = must(calloc(MAX_GROUPS, sizeof(*groups->list)));
	useful = count_members(analysis, &sorter);
	if (sorter.fallback && (!useful || groups->nr == analysis->all.nr)) {
		sorter.fallback = NULL;
		useful = count_members(analysis, &sorter);
	}
	if (!useful)
		groups->nr = 0;
	else if (analysis->by)
		summarize_groups(analysis, &sorter);
	qsort(groups->list, groups->nr, sizeof(*groups->list), larger_first);
}
