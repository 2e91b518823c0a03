// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "table.h"
#include "text.h"

void table_layout(struct table *table, const char *layout)
{
	for (const char *at; (at = strchr(layout, '%')); layout = strchr(at, 's') + 1) {
		bool left = at[1] == '-';

		*APPEND(table->columns, table->nr_columns) = (struct table_column){
			.alignment = left ? LEFT : RIGHT,
			.gap = (int)(at - layout),
			.width = (int)strtol(at + 1 + left, NULL, 10),
			.fitted = at[1 + left] == '*',
		};
	}
}

static __attribute__((format(printf, 2, 0))) void add_cell(struct table *table, const char *format,
							   va_list args)
{
	AUTO_FREE char *text = vformat_text(format, args);

	*APPEND(table->cells, table->nr_cells) = printable(text);
}

void table_heading(struct table *table, enum alignment alignment, const char *format, ...)
{
	va_list args;

	table_layout(table, alignment == LEFT ? "  %-*s" : "  %*s");
	va_start(args, format);
	add_cell(table, format, args);
	va_end(args);
}

void table_cell(struct table *table, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_cell(table, format, args);
	va_end(args);
}

void table_number(struct table *table, uint64_t number)
{
	table_cell(table, "%s", with_commas(number).text);
}

void table_headings(struct table *table, enum alignment alignment, struct strings headings)
{
	for (size_t i = 0; i < headings.nr; i++) {
		if (headings.texts[i])
			table_heading(table, alignment, "%s", headings.texts[i]);
	}
}

void table_cells(struct table *table, struct strings cells)
{
	for (size_t i = 0; i < cells.nr; i++) {
		if (cells.texts[i])
			table_cell(table, "%s", cells.texts[i]);
	}
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

void table_print(FILE *file, struct table *table)
{
	int spaces = 0; /* printed only once some text follows them */

	for (size_t i = 0; i < table->nr_cells; i++) {
		struct table_column *column = &table->columns[i % table->nr_columns];

		if (column->fitted)
			column->width = MAX(column->width, width_of(table->cells[i]));
	}
	for (size_t i = 0; i < table->nr_cells; i++) {
		const struct table_column *column = &table->columns[i % table->nr_columns];
		int padding = MAX(column->width - width_of(table->cells[i]), 0);

		spaces += column->gap + (column->alignment == RIGHT ? padding : 0);
		if (*table->cells[i]) {
			fprintf(file, "%*s%s", spaces, "", table->cells[i]);
			spaces = 0;
		}
		spaces += column->alignment == LEFT ? padding : 0;
		if ((i + 1) % table->nr_columns == 0) {
			fputc('\n', file);
			spaces = 0;
		}
	}
	table_free(table);
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->nr_cells; i++)
		free(table->cells[i]);
	free(table->cells);
	free(table->columns);
	*table = (struct table){};
}
