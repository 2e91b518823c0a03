// SPDX-License-Identifier: MIT
/* The column store. */
#include <json-c/linkhash.h>
#include <string.h>

#include "util/text.h"
#include "dataset.h"

#define FIRST_CAPACITY 8 /* one byte of the bitmap of empty cells */

struct column *find_column(const struct dataset *dataset, const char *name)
{
	struct column *found = NULL;

	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (!(found ? strcmp : strcasecmp)(column->name, name))
			found = column;
	}
	return found;
}

static void fill_with_empty_cells(struct column *column, uint32_t nr)
{
	while (column->nr < nr) {
		append_value(column, 0);
		set_empty(column, column->nr - 1);
	}
}

struct column *add_column(struct dataset *dataset, const char *name, enum role role)
{
	struct column *column = must(malloc(sizeof(*column)));

	*column = (struct column){ must(strdup(name)), role, dataset->nr_columns, .first = column };
	fill_with_empty_cells(column, dataset->nr);
	*APPEND(dataset->columns, dataset->nr_columns) = column;
	return column;
}

/* Capacity that is not used yet takes no memory, and realloc() moves large blocks by remapping. */
void grow_column(struct column *column)
{
	size_t from = column->capacity, to = 2 * from ?: FIRST_CAPACITY;

	column->capacity = to;
	column->low = must(reallocarray(column->low, to, sizeof(*column->low)));
	if (column->high)
		column->high = must(reallocarray(column->high, to, sizeof(*column->high)));
	if (column->empty) {
		column->empty = must(realloc(column->empty, to / 8));
		memset(column->empty + from / 8, 0, (to - from) / 8);
	}
}

void set_empty(struct column *column, uint32_t row)
{
	if (!column->empty)
		column->empty = must(calloc(column->capacity / 8, 1));
	column->empty[row / 8] |= 1U << row % 8;
	set_value(column, row, 0);
}

uint64_t text_value(struct column *column, const char *text)
{
	void *index;

	if (!column->text_indices)
		column->text_indices = must(lh_kchar_table_new(FIRST_CAPACITY, NULL));
	if (!lh_table_lookup_ex(column->text_indices, text, &index)) {
		char *copy = must(strdup(text));

		index = (void *)column->nr_texts;
		*APPEND(column->texts, column->nr_texts) = copy;
		if (lh_table_insert(column->text_indices, copy, index))
			must(NULL);
	}
	return (uintptr_t)index;
}

void end_row(struct dataset *dataset)
{
	if (dataset->nr++ == UINT32_MAX)
		die("there are more than %u samples; give fewer files", UINT32_MAX);
	for (unsigned int i = 0, nr = dataset->nr_columns; i < nr; i++) {
		if (dataset->columns[i]->nr < dataset->nr)
			fill_with_empty_cells(dataset->columns[i], dataset->nr);
	}
}

void drop_rows(struct dataset *dataset)
{
	dataset->nr = 0;
	for (struct column *column = NULL; next_column(dataset, &column);) {
		free(column->empty);
		column->empty = NULL;
		column->nr = 0;
	}
}

void free_dataset(struct dataset *dataset)
{
	drop_rows(dataset);
	while (dataset->nr_columns) {
		struct column *column = dataset->columns[--dataset->nr_columns];

		while (column->nr_texts)
			free(column->texts[--column->nr_texts]);
		if (column->text_indices)
			lh_table_free(column->text_indices);
		free(column->texts);
		free(column->name);
		free(column->low);
		free(column->high);
		free(column);
	}
	free(dataset->columns);
}

void add_sources(struct dataset *dataset, char **paths, unsigned int nr)
{
	dataset->sources = must(calloc(nr, sizeof(*dataset->sources)));
	dataset->nr_sources = nr;
	for (unsigned int i = 0; i < nr; i++) {
		dataset->sources[i].path = paths[i];
		dataset->sources[i].name =
			printable(strcmp(paths[i], "-") ? paths[i] : "standard input");
	}
}

static int against_source(const void *key, const void *element)
{
	const struct source *source = element;
	uint32_t row = *(const uint32_t *)key;

	return row < source->first ? -1 : row - source->first >= source->nr;
}

const struct source *source_of(const struct dataset *dataset, uint32_t row)
{
	return bsearch(&row, dataset->sources, dataset->nr_sources, sizeof(*dataset->sources),
		       against_source);
}

void add_note(struct dataset *dataset, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*APPEND(dataset->notes, dataset->nr_notes) = vformat_text(format, args);
	va_end(args);
}
