// SPDX-License-Identifier: MIT
#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "samples.h"

#define FIRST_ROOM 1024

struct column *find_column(const struct samples *samples, const char *name)
{
	const struct column *found = NULL;

	for (unsigned int i = 0; i < samples->nr_columns; i++) {
		const struct column *column = &samples->columns[i];

		if (!(found ? strcmp : strcasecmp)(column->name, name))
			found = column;
	}
	return (struct column *)found;
}

struct column *add_column(struct samples *samples, const char *name, enum role role)
{
	struct column *column = &samples->columns[samples->nr_columns];

	if (samples->nr_columns++ == CSV_MAX_CELLS)
		die("the files have more than %d columns; keep fewer", CSV_MAX_CELLS);
	*column = (struct column){
		.name = must(strdup(name)),
		.role = role,
		.first = column,
		.low = must(calloc(samples->room + 1, sizeof(*column->low))),
	};
	for (uint32_t row = 0; row < samples->nr; row++)
		set_absent(samples, column, row);
	return column;
}

/* Room that is not used yet takes no memory, and realloc() moves large blocks without copying. */
static void grow(struct column *column, size_t from, size_t to)
{
	column->low = must(reallocarray(column->low, to, sizeof(*column->low)));
	if (column->high)
		column->high = must(reallocarray(column->high, to, sizeof(*column->high)));
	if (column->absent) {
		column->absent = must(realloc(column->absent, to / 8));
		memset(column->absent + from / 8, 0, (to - from) / 8);
	}
}

uint32_t add_row(struct samples *samples, uint64_t line)
{
	if (samples->nr == UINT32_MAX)
		die("there are more than %u samples; give fewer files", UINT32_MAX);
	if (samples->nr == samples->room) {
		size_t room = 2 * samples->room ?: FIRST_ROOM;

		for (unsigned int i = 0; i < samples->nr_columns; i++)
			grow(&samples->columns[i], samples->room, room);
		grow(&samples->lines, samples->room, room);
		samples->room = room;
	}
	set_number(samples, &samples->lines, samples->nr, line);
	return samples->nr++;
}

void widen_column(const struct samples *samples, struct column *column)
{
	column->high = must(calloc(samples->room, sizeof(*column->high)));
}

void set_text(const struct samples *samples, struct column *column, uint32_t row, const char *text)
{
	void *index;

	if (!column->text_indices)
		column->text_indices = must(lh_kchar_table_new(FIRST_ROOM, NULL));
	if (!lh_table_lookup_ex(column->text_indices, text, &index)) {
		size_t nr = column->nr_texts++;

		if (!(nr & (nr - 1)))
			column->texts =
				must(reallocarray(column->texts, 2 * nr + 1, sizeof(char *)));
		column->texts[nr] = must(strdup(text));
		index = (void *)nr;
		if (lh_table_insert(column->text_indices, column->texts[nr], index))
			must(NULL);
	}
	set_number(samples, column, row, (uintptr_t)index);
}

void set_absent(const struct samples *samples, struct column *column, uint32_t row)
{
	if (!column->absent)
		column->absent = must(calloc(samples->room / 8, 1));
	column->absent[row / 8] |= 1U << row % 8;
	set_number(samples, column, row, 0);
}

static int against_source(const void *key, const void *element)
{
	const struct source *source = element;
	uint32_t row = *(const uint32_t *)key;

	return row < source->first ? -1 : row - source->first >= source->nr;
}

const struct source *source_of(const struct samples *samples, uint32_t row)
{
	return bsearch(&row, samples->sources, samples->nr_sources, sizeof(*samples->sources),
		       against_source);
}

void add_note(struct samples *samples, const char *format, ...)
{
	va_list args;

	samples->notes = must(reallocarray(samples->notes, samples->nr_notes + 1, sizeof(char *)));
	va_start(args, format);
	samples->notes[samples->nr_notes++] = vformat_text(format, args);
	va_end(args);
}
