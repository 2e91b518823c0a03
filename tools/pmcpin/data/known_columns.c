// SPDX-License-Identifier: MIT
#include "known_columns.h"

static const struct known_column known_columns[] = {
	{ "thread", IDENTITY },	     { "tag", IDENTITY },
	{ "label", TEXT },	     { "tsc_start", IDENTITY },
	{ "tsc_ticks", MEASURE },    { "kernel_entries", DISTURBANCE },
	{ "switches", DISTURBANCE }, { "migrations", DISTURBANCE },
};

/* Other tools may mean something else by these, so only a trace's CSV has them. */
static const struct known_column trace_columns[] = {
	{ "region", TEXT },
	{ "process", IDENTITY },
	{ "depth", IDENTITY },
	{ "tsc_end", IDENTITY },
};

static const struct known_column *recognize_name(char *name)
{
	char *space = strchr(name, ' ');

	if (space)
		*space = '_';
	for (size_t i = 0; i < ARRAY_SIZE(known_columns); i++) {
		if (!strcasecmp(name, known_columns[i].name))
			return &known_columns[i];
	}
	if (space)
		*space = ' ';
	return NULL;
}

static const struct known_column *recognize_in_trace(const struct csv *csv, const char *name)
{
	bool is_trace = false;

	for (unsigned int i = 0; i < csv->nr_cells; i++)
		is_trace |= !strcmp(csv->cells[i], SELF_PREFIX "tsc_ticks");
	for (size_t i = 0; is_trace && i < ARRAY_SIZE(trace_columns); i++) {
		if (!strcmp(name, trace_columns[i].name))
			return &trace_columns[i];
	}
	return NULL;
}

const struct known_column *recognize_column(const struct csv *header, char *name)
{
	return recognize_name(name) ?: recognize_in_trace(header, name);
}
