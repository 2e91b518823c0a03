// SPDX-License-Identifier: MIT
/*
 * The events that have names, for all tables in one sorted array. Names are
 * offsets and not pointers, so that loading the library touches none of this.
 */
#include "names.h"

#define PASTE(a, b)  a##b
#define MEMBER(line) PASTE(line_, line)

static const struct names {
#define EVENT(name, ...) char MEMBER(__LINE__)[sizeof(name)];
#include "events.def"
} names = {
#define EVENT(name, ...) name,
#include "events.def"
};

static const struct pmcpin_row rows[] = {
#define EVENT(name, config, aux, movable, traits, tables) \
	{ config, aux, tables, offsetof(struct names, MEMBER(__LINE__)), movable, traits },
#include "events.def"
};

/* The PMCPIN_EVENT_* of whatever has a code and both unit masks, in some tables. */
static const struct restriction {
	uint64_t selector, traits, tables;
} restrictions[] = {
#define RESTRICTION(...) { __VA_ARGS__ },
#include "events.def"
};

uint32_t pmcpin_restrictions(const struct pmcpin_table *table, uint64_t config)
{
	config &= SELECT_CODE | SELECT_UMASK | SELECT_UMASK2;
	for (const struct restriction *r = restrictions; r < restrictions + LENGTH(restrictions);
	     r++)
		if (r->selector == config && r->tables & pmcpin_table_bit(table))
			return r->traits;
	return 0;
}

const char *pmcpin_row_name(const struct pmcpin_row *row)
{
	return (const char *)&names + row->name;
}

static bool is_exact(const char *typed, const char *name)
{
	for (; *name && (*typed == '_') == (*name == '_'); name++)
		typed++;
	return !*name;
}

const struct pmcpin_row *pmcpin_row_find(const struct pmcpin_table *table, const char *name)
{
	const struct pmcpin_row *found = NULL;
	size_t low = 0, high = LENGTH(rows);

	if (!table)
		return NULL;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_names(pmcpin_row_name(&rows[middle]), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	/* A few names differ from another only in where the dot is. */
	for (; low < LENGTH(rows) && !compare_names(pmcpin_row_name(&rows[low]), name); low++)
		if (rows[low].tables & pmcpin_table_bit(table) &&
		    (!found || is_exact(name, pmcpin_row_name(&rows[low]))))
			found = &rows[low];
	return found;
}

const struct pmcpin_row *pmcpin_row_next(const struct pmcpin_table *table,
					 const struct pmcpin_row *row)
{
	uint64_t bit = pmcpin_table_bit(table);

	for (row = row ? row + 1 : rows; bit && row < rows + LENGTH(rows); row++)
		if (row->tables & bit)
			return row;
	return NULL;
}
