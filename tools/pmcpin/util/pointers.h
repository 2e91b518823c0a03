/* SPDX-License-Identifier: MIT */
/* Tables whose keys are addresses. A table starts as NULL. */
#ifndef POINTERS_H
#define POINTERS_H

#include <json-c/linkhash.h>

#include "cli.h"

static inline void *find_by_pointer(struct lh_table *table, const void *key)
{
	void *value;

	return table && lh_table_lookup_ex(table, key, &value) ? value : NULL;
}

/* Returns @value. */
static inline void *add_by_pointer(struct lh_table **table, const void *key, void *value)
{
	*table = *table ?: must(lh_kptr_table_new(JSON_OBJECT_DEF_HASH_ENTRIES, NULL));
	return must(lh_table_insert(*table, key, value) ? NULL : value);
}

#endif /* POINTERS_H */
