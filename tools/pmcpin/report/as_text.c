// SPDX-License-Identifier: MIT
/* A report as text. */
#include <math.h>
#include <string.h>

#include "util/text.h"
#include "formats.h"
#include "histogram.h"
#include "sections.h"

#define BAR "########################################"

static void print_histogram(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct table table = {};
	struct histogram histogram;

	fill_histogram(&histogram, analysis, analysis->by, NR_TEXT_BINS);
	table_headings(&table, RIGHT, STRINGS("from", "to", "count", "disturbed", "slow"));
	table_heading(&table, LEFT, "count, on a log scale");
	for (const struct bin *bin = histogram.bins; bin < histogram.bins + histogram.nr; bin++) {
		double share = log1p(bin->total) / log1p(histogram.highest);

		table_number(&table, bin->from);
		table_number(&table, bin->to);
		table_number(&table, bin->total);
		for (int i = DISTURBED_SERIES; i < NR_SERIES; i++)
			table_cell(&table, "%s",
				   bin->counts[i] ? with_commas(bin->counts[i]).text : "");
		table_cell(&table, "%.*s", (int)ceil(share * (double)strlen(BAR)), BAR);
	}
	print_section(printer, format_text("Histogram of %s", analysis->by->name), NULL, &table);
}

void report_as_text(FILE *file, const struct analysis *analysis)
{
	const struct printer printer = { file, analysis, .html = false };

	print_sources(&printer);
	print_notes(&printer);
	fputc('\n', file);
	print_findings(&printer);
	print_slow(&printer);
	print_branches(&printer);
	print_worst_disturbed(&printer);
	print_percentiles(&printer);
	print_clean_and_disturbed(&printer);
	if (analysis->by)
		print_histogram(&printer);
	print_worst(&printer);
	print_tail(&printer);
	print_groups(&printer);
	print_files(&printer);
}
