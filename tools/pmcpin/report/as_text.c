// SPDX-License-Identifier: MIT
/* For a terminal, to which no byte of a label may be a command. */
#include <math.h>
#include <string.h>

#include "util/text.h"
#include "util/words.h"
#include "forms.h"
#include "histogram.h"
#include "sections.h"

#define LINE_WIDTH 100
#define BAR	   "########################################"

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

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

static void print_cells(FILE *file, const struct section *section)
{
	int *widths = must(calloc(section->width, sizeof(*widths))), owed = 0;

	for (size_t i = 0; i < section->nr_cells; i++) {
		AUTO_FREE char *text = printable(section->cells[i].text);

		if (width_of(text) > widths[i % section->width])
			widths[i % section->width] = width_of(text);
	}
	/* Spaces are owed until something follows them, so that no line ends in any. */
	for (size_t i = 0; i < section->nr_cells; i++) {
		AUTO_FREE char *text = printable(section->cells[i].text);
		int padding = widths[i % section->width] - width_of(text);
		int before = section->cells[i].is_number ? padding : 0;

		owed += 2 + before;
		if (*text) {
			fprintf(file, "%*s%s", owed, "", text);
			owed = 0;
		}
		owed += padding - before;
		if ((i + 1) % section->width == 0) {
			fputc('\n', file);
			owed = 0;
		}
	}
	free(widths);
}

void print_text_section(FILE *file, const struct section *section)
{
	if (section->title) {
		fputc('\n', file);
		print_wrapped(file, section->title);
	}
	if (section->text)
		print_wrapped(file, section->text);
	if (section->width)
		print_cells(file, section);
}

static void print_histogram(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct section section = {};
	struct histogram histogram;

	fill_histogram(&histogram, analysis, analysis->by, NR_TEXT_BINS);
	section.title = format_text("Histogram of %s", analysis->by->name);
	add_figure(&section, "from");
	add_figure(&section, "to");
	add_figure(&section, "count");
	add_figure(&section, "disturbed");
	add_figure(&section, "slow");
	add_words(&section, "count, on a log scale");
	end_headings(&section);
	for (const struct bin *bin = histogram.bins; bin < histogram.bins + histogram.nr; bin++) {
		double share = log1p(bin->total) / log1p(histogram.highest);

		add_number(&section, bin->from);
		add_number(&section, bin->to);
		add_number(&section, bin->total);
		for (int i = DISTURBED_SERIES; i < NR_SERIES; i++)
			add_figure(&section, "%s",
				   bin->counts[i] ? with_commas(bin->counts[i]).text : "");
		add_words(&section, "%.*s", (int)ceil(share * (double)strlen(BAR)), BAR);
	}
	emit(printer, &section);
}

void report_as_text(FILE *file, const struct analysis *analysis)
{
	const struct printer printer = { file, analysis, print_text_section };

	print_sources(&printer);
	print_notes(&printer);
	fputc('\n', file);
	print_findings(&printer);
	print_slow(&printer);
	print_branches(&printer);
	print_interrupted(&printer);
	print_percentiles(&printer);
	print_clean_and_disturbed(&printer);
	if (analysis->by)
		print_histogram(&printer);
	print_worst(&printer);
	print_tail(&printer);
	print_groups(&printer);
	print_files(&printer);
}
