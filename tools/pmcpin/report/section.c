// SPDX-License-Identifier: MIT
/* A section of a report, as HTML or for a terminal, to which no byte of it may be a command. */
#include <inttypes.h>
#include <string.h>

#include "util/text.h"
#include "plot.h"
#include "formats.h"

#define LINE_WIDTH 100

static void print_wrapped(FILE *file, const char *raw)
{
	AUTO_FREE char *text = printable(raw);
	const char *rest = text, *space;

	while (strlen(rest) > LINE_WIDTH && (space = memrchr(rest, ' ', LINE_WIDTH))) {
		fprintf(file, "%.*s\n  ", (int)(space - rest), rest);
		rest = space + 1;
	}
	fprintf(file, "%s\n", rest);
}

static void put_element(FILE *file, const char *name, const char *attributes, const char *text)
{
	fprintf(file, "<%s%s>", name, attributes);
	put_markup(file, text);
	fprintf(file, "</%s>", name);
}

static void put_html_table(FILE *file, struct table *table)
{
	size_t width = table->nr_columns;

	fputs("<div><table>\n", file);
	for (size_t i = 0; i < table->nr_cells; i++) {
		bool is_number = table->columns[i % width].alignment == RIGHT && *table->cells[i];

		if (i % width == 0)
			fputs("<tr>", file);
		put_element(file, i < width ? "th" : "td", is_number ? "" : " class='words'",
			    table->cells[i]);
		if ((i + 1) % width == 0)
			fputs("</tr>\n", file);
	}
	fputs("</table></div>\n", file);
	table_free(table);
}

void print_section(const struct printer *printer, char *title, char *text, struct table *table)
{
	FILE *file = printer->file;

	if (printer->html) {
		if (title)
			put_element(file, "h2", "", title);
		if (text)
			put_element(file, "p", "", text);
		fputc('\n', file);
	} else {
		if (title) {
			fputc('\n', file);
			print_wrapped(file, title);
		}
		if (text)
			print_wrapped(file, text);
	}
	if (table && table->nr_cells)
		(printer->html ? put_html_table : table_print)(file, table);
	free(title);
	free(text);
}

void say(const struct printer *printer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_section(printer, NULL, vformat_text(format, args), NULL);
	va_end(args);
}

char *line_of(const struct dataset *dataset, uint32_t row)
{
	char *text = NULL;

	if (!has_lines(dataset))
		return NULL;
	if (dataset->nr_sources > 1)
		text = format_text("%s", source_of(dataset, row)->name);
	append(&text, ":", "%" PRIu64, value_at(&dataset->lines, row));
	return text;
}

struct summary summarize_file(const struct analysis *analysis, const struct source *source,
			      const struct column **column)
{
	struct rows rows = { .first = source->first, .nr = source->nr };

	for (*column = analysis->by ? analysis->by->first : NULL; *column;
	     *column = (*column)->next) {
		struct summary summary = summarize_rows(*column, rows);

		if (summary.count)
			return summary;
	}
	*column = analysis->by;
	return (struct summary){};
}

double nanoseconds_per_unit(const struct analysis *analysis, const struct column *column)
{
	uint64_t hz = analysis->dataset.tsc_hz;

	return hz && !strcasecmp(column->name, "tsc_ticks") ? 1e9 / (double)hz : 0;
}
