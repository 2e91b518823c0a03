// SPDX-License-Identifier: MIT
/* The built-in metrics. Each has a row for each formula that it has on some CPUs. */
#include <string.h>

#include "metrics.h"
#include "userlib/events/nearest.h"
#include "util/text.h"

static const char *const table_names[] = {
#define TABLE(name) name,
#define METRIC(...)
#include "builtin.def"
#undef TABLE
#undef METRIC
	NULL
};

static const struct builtin builtins[] = {
#define TABLE(...)
#define METRIC(name, text, unit, tables) { name, text, sizeof(unit) > 1 ? (unit) : NULL, tables },
#include "builtin.def"
	{}
};

static uint64_t bit_of(const char *table)
{
	for (unsigned int i = 0; table && table_names[i]; i++) {
		if (!strcmp(table_names[i], table))
			return 1ULL << i;
	}
	return 0;
}

const struct builtin *next_builtin(const struct tables *tables, const struct builtin *previous)
{
	bool known = tables->nr;
	uint64_t mask = 0;

	for (unsigned int i = 0; i < tables->nr; i++) {
		known &= !!bit_of(tables->names[i]);
		mask |= bit_of(tables->names[i]);
	}
	for (const struct builtin *row = previous ? previous + 1 : builtins; row->name; row++) {
		if (!row->tables || (known && (row->tables & mask) == mask))
			return row;
	}
	return NULL;
}

const struct builtin *find_builtin(const struct tables *tables, const char *name)
{
	const struct builtin *row = NULL;

	while ((row = next_builtin(tables, row)) && strcasecmp(row->name, name) != 0)
		;
	return row;
}

const struct builtin *find_any_builtin(const char *name)
{
	for (const struct builtin *row = builtins; row->name; row++) {
		if (!strcasecmp(row->name, name))
			return row;
	}
	return NULL;
}

void refuse_builtin(const struct tables *tables, const char *name)
{
	struct pmcpin_nearest nearest = { .typed = name };
	const struct builtin *row = NULL;
	const char *shown = printable(name);

	for (unsigned int i = 0; i < tables->nr; i++) {
		if (find_builtin(&(struct tables){ { tables->names[i] }, 1 }, name))
			die("not every type of core has the same metric '%s'; %s", shown,
			    "keep to one type, with taskset or --cpus");
	}
	if (!strncasecmp(name, "topdown", strlen("topdown")) ||
	    !strncasecmp(name, "pipelinel", strlen("pipelinel")) ||
	    !strncasecmp(name, "tmal", strlen("tmal")))
		die("there is no metric '%s'; use pmcpin stat --topdown", shown);
	if (find_any_builtin(name))
		die("the metric '%s' is not built in for %s; %s", shown,
		    tables->names[0] ?: "a CPU without a table",
		    "see pmcpin list --metrics and stat --topdown, or write NAME=FORMULA");
	while ((row = next_builtin(tables, row)))
		pmcpin_try_spelling(&nearest, row->name);
	if (*nearest.name)
		die("there is no metric '%s'; did you mean '%s'?", shown, nearest.name);
	die("there is no metric '%s'; see pmcpin list --metrics, or write NAME=FORMULA", shown);
}
