// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "util/text.h"
#include "sections.h"

static void add_cell(struct section *section, char *text, bool is_number)
{
	size_t nr = section->nr_cells++;

	if (!(nr & (nr - 1)))
		section->cells =
			must(reallocarray(section->cells, 2 * nr + 1, sizeof(struct cell)));
	section->cells[nr].text = text;
	section->cells[nr].is_number = is_number;
}

void add_words(struct section *section, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_cell(section, vformat_text(format, args), false);
	va_end(args);
}

void add_figure(struct section *section, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_cell(section, vformat_text(format, args), true);
	va_end(args);
}

void add_number(struct section *section, uint64_t number)
{
	add_figure(section, "%s", with_commas(number).text);
}

void add_value(struct section *section, const struct column *column, uint64_t value)
{
	/* An id has no commas, so that it can be searched for. */
	if (column->role == TEXT)
		add_words(section, "%.255s", column->texts[value]);
	else if (column->role == IDENTITY)
		add_figure(section, "%" PRIu64, value);
	else
		add_number(section, value);
}

void emit(const struct printer *printer, struct section *section)
{
	printer->print(printer->file, section);
	for (size_t i = 0; i < section->nr_cells; i++)
		free(section->cells[i].text);
	free(section->cells);
	free(section->title);
	free(section->text);
}

double nanoseconds_per_unit(const struct analysis *analysis, const struct column *column)
{
	uint64_t hz = analysis->samples.tsc_hz;

	return hz && !strcasecmp(column->name, "tsc_ticks") ? 1e9 / (double)hz : 0;
}
