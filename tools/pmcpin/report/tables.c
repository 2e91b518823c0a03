// SPDX-License-Identifier: MIT
/* The tables of a report. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "formats.h"

/* JSON has the rest. */
#define MAX_SLOW_SHOWN	 100
#define MAX_GROUPS_SHOWN 40

#define BAR "########################################"

void add_summary_headings(struct table *table)
{
	table_headings(table, RIGHT, STRINGS("count", "min"));
	table_headings(table, RIGHT, (struct strings){ percentile_names, NR_PERCENTILES });
	table_heading(table, RIGHT, "max");
}

/* An id has no commas, so that it can be searched for. */
static void add_value(struct table *table, const struct column *column, uint64_t value)
{
	if (column->role == TEXT)
		table_cell(table, "%.255s", column->texts[value]);
	else
		table_cell(table, "%s", value_text(column, value, column->role != IDENTITY).text);
}

void add_summary(struct table *table, const struct column *column, struct summary summary,
		 double scale)
{
	uint64_t values[NR_PERCENTILES + 2] = { summary.min, [NR_PERCENTILES + 1] = summary.max };

	memcpy(values + 1, summary.percentiles, sizeof(summary.percentiles));
	table_number(table, summary.count);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		double scaled = round(real_of(column, values[i]) * scale);

		if (!summary.count || scaled >= 0x1p64)
			table_cell(table, "-");
		else if (scale)
			table_number(table, (uint64_t)scaled);
		else
			table_cell(table, "%s", value_text(column, values[i], true).text);
	}
}

/* A table has no room for what says little: the start, and what is the same or missing in all. */
static bool is_shown(const struct analysis *analysis, const struct column *column)
{
	const struct summary *summary = summary_of(analysis, column);

	if (column == analysis->by || column->role == TEXT)
		return true;
	if (is_self(&analysis->dataset, column))
		return false;
	if (column->role == MEASURE)
		return summary->count;
	return strcasecmp(column->name, "tsc_start") != 0 &&
	       (summary->min != summary->max || (column->role == DISTURBANCE && summary->max));
}

void print_samples(const struct printer *printer, const char *what, const struct column *by,
		   struct rows rows, uint32_t of)
{
	const struct analysis *analysis = printer->analysis;
	struct table table = {};
	char *title;

	if (!rows.nr)
		return;
	title = format_text("%s, by %s", what, by->name);
	if (rows.nr < of)
		append(&title, " ", "(%u of %s)", rows.nr, with_commas(of).text);
	if (has_lines(&analysis->dataset))
		table_heading(&table, RIGHT, "line");
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		if (is_shown(analysis, column))
			table_heading(&table, column->role == TEXT ? LEFT : RIGHT, "%s",
				      column->name);
	}
	table_heading(&table, LEFT, "kind");

	for (uint32_t i = 0; i < rows.nr; i++) {
		AUTO_FREE char *line = line_of(&analysis->dataset, row_at(rows, i));
		uint32_t row = row_at(rows, i);

		table_cells(&table, STRINGS(line));
		for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
			if (!is_shown(analysis, column))
				continue;
			if (has_value(column, row))
				add_value(&table, column, value_at(column, row));
			else
				table_cell(&table, "-");
		}
		table_cell(&table, "%s", kind_name(analysis, row));
	}
	print_section(printer, title, NULL, &table);
}

static void print_percentiles(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct table table = {};

	table_heading(&table, LEFT, "column");
	add_summary_headings(&table);
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		double scale = nanoseconds_per_unit(analysis, column);

		if (column->role == TEXT || (column->role == IDENTITY && column != analysis->by))
			continue;
		table_cell(&table, "%s", column->name);
		add_summary(&table, column, *summary_of(analysis, column), 0);
		if (scale) {
			table_cell(&table, "  in ns");
			add_summary(&table, column, *summary_of(analysis, column), scale);
		}
	}
	print_section(printer, format_text("Percentiles"), NULL, &table);
}

static void print_clean_and_disturbed(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct table table = {};

	if (!analysis->disturbed.nr || analysis->by->role != MEASURE)
		return;
	table_headings(&table, LEFT, STRINGS("column", "samples"));
	add_summary_headings(&table);
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		if (column->role != MEASURE)
			continue;
		table_cells(&table, STRINGS(column->name, "clean"));
		add_summary(&table, column, analysis->of_clean[column->index], 0);
		table_cells(&table, STRINGS("", "disturbed"));
		add_summary(&table, column, analysis->of_disturbed[column->index], 0);
	}
	print_section(printer, format_text("Clean against disturbed"), NULL, &table);
}

static void add_mean(struct table *table, const struct column *column, double mean)
{
	if (isnan(mean))
		table_cell(table, "-");
	else if (mean < 100 || mean >= 0x1p53)
		table_cell(table, "%.3g", mean < 0.001 * step_of(column) ? 0 : mean);
	else
		table_number(table, (uint64_t)round(mean));
}

static void add_contrast(struct table *table, const struct contrast *contrast)
{
	table_cell(table, "%s", contrast->column->name);
	for (int band = 0; band < NR_BANDS; band++)
		add_mean(table, contrast->column, contrast->means[band]);
	if (!contrast->sets_apart)
		table_cell(table, "%s", isnan(contrast->ratio) ? "unknown" : "no");
	else if (isinf(contrast->ratio))
		table_cell(table, "yes, from 0");
	else
		table_cell(table, "yes, %.1f times", contrast->ratio);
}

static void print_tail(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct tail *tail = &analysis->tail;
	struct table table = {};
	char *text;

	if (!tail->nr)
		return;
	table_heading(&table, LEFT, "column");
	table_heading(&table, RIGHT, "p25-p75");
	for (int i = P99; i < NR_PERCENTILES; i++)
		table_heading(&table, RIGHT, ">%s", percentile_names[i]);
	table_heading(&table, LEFT, "sets it apart");
	for (unsigned int i = 0; i < tail->nr; i++)
		add_contrast(&table, &tail->contrasts[i]);
	table_cell(&table, "(samples)");
	for (int band = 0; band < NR_BANDS; band++)
		table_number(&table, tail->sizes[band]);
	table_cell(&table, "%s", "");
	text = format_text("Means of the %ssamples around the median, and beyond each percentile.",
			   analysis->knows_disturbances ? "clean " : "");
	print_section(printer, format_text("What sets the tail of %s apart", analysis->by->name),
		      text, &table);
}

static void add_group(struct table *table, const struct analysis *analysis,
		      const struct group *group)
{
	if (!group->column)
		table_cell(table, "(none)");
	else if (group->column->role == TEXT)
		add_value(table, group->column, group->key);
	else
		table_cell(table, "%s%s", group->column == analysis->grouped_by ? "" : "tag ",
			   value_text(group->column, group->key, false).text);
	if (analysis->slow.rows.nr)
		table_number(table, count_flagged(analysis, group->rows, SLOW));
	if (analysis->disturbed.nr)
		table_number(table, count_flagged(analysis, group->rows, DISTURBED));
	if (analysis->by)
		add_summary(table, analysis->by, summarize_rows(analysis->by, group->rows), 0);
	else
		table_number(table, group->rows.nr);
}

static void print_groups(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct column *column = analysis->grouped_by;
	struct table table = {};
	char *title;

	if (!column)
		return;
	title = format_text("%s for each %s", analysis->by ? analysis->by->name : "Samples",
			    column->name);
	if (!analysis->nr_groups) {
		print_section(printer, title,
			      format_text("Too many samples differ in %s; --group another column.",
					  column->name),
			      NULL);
		return;
	}
	if (analysis->nr_groups > MAX_GROUPS_SHOWN)
		append(&title, " ", "(the largest %d of %u)", MAX_GROUPS_SHOWN,
		       analysis->nr_groups);
	table_heading(&table, LEFT, "%s", column->name);
	table_headings(&table, RIGHT,
		       STRINGS(analysis->slow.rows.nr ? "slow" : NULL,
			       analysis->disturbed.nr ? "disturbed" : NULL));
	if (analysis->by)
		add_summary_headings(&table);
	else
		table_heading(&table, RIGHT, "count");
	for (uint32_t i = 0; i < analysis->nr_groups && i < MAX_GROUPS_SHOWN; i++)
		add_group(&table, analysis, &analysis->groups[i]);
	print_section(printer, title, NULL, &table);
}

static void print_files(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct dataset *dataset = &analysis->dataset;
	struct table table = {};

	if (dataset->nr_sources < 2 || !analysis->by)
		return;
	table_heading(&table, LEFT, "file");
	add_summary_headings(&table);
	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		const struct source *source = &dataset->sources[i];
		const struct column *column;
		struct summary summary = summarize_file(analysis, source, &column);

		if (column == analysis->by)
			table_cell(&table, "%s", source->name);
		else
			table_cell(&table, "%s, in '%s'", source->name, column->name);
		add_summary(&table, column, summary, 0);
	}
	print_section(printer, format_text("%s for each file", analysis->by->name), NULL, &table);
}

void print_histogram(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct column *by = analysis->by;
	struct table table = {};
	enum series first = analysis->knows_disturbances ? DISTURBED_SERIES : SLOW_SERIES;
	struct histogram histogram;

	fill_histogram(&histogram, analysis, analysis->by, NR_TEXT_BINS);
	table_headings(&table, RIGHT,
		       STRINGS("from", "to", "count",
			       first == DISTURBED_SERIES ? "disturbed" : NULL, "slow"));
	table_heading(&table, LEFT, "count, on a log scale");
	for (const struct bin *bin = histogram.bins; bin < histogram.bins + histogram.nr; bin++) {
		double share = log1p(bin->total) / log1p(histogram.highest);

		table_cell(&table, "%s", value_text(by, bin->from, true).text);
		/* The last double before a round number has a long row of nines. */
		if (by->has_fractions && !by->on_steps && bin + 1 < histogram.bins + histogram.nr)
			table_cell(&table, "< %s", value_text(by, bin[1].from, true).text);
		else
			table_cell(&table, "%s", value_text(by, bin->to, true).text);
		table_number(&table, bin->total);
		for (enum series i = first; i < NR_SERIES; i++)
			table_cell(&table, "%s",
				   bin->counts[i] ? with_commas(bin->counts[i]).text : "");
		table_cell(&table, "%.*s", (int)ceil(share * (double)strlen(BAR)), BAR);
	}
	print_section(printer, format_text("Histogram of %s", analysis->by->name), NULL, &table);
}

/* A table that has nothing to say is left out. */
void print_tables(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct slow *slow = &analysis->slow;
	struct rows slowest = { slow->rows.list, .nr = MIN(slow->rows.nr, MAX_SLOW_SHOWN) };

	print_samples(printer, "Slow samples", slow->column, slowest, slow->rows.nr);
	print_branches(printer);
	if (analysis->by) {
		print_samples(printer, "Disturbed samples", analysis->by, analysis->worst_disturbed,
			      analysis->disturbed.nr - slow->nr_disturbed);
		print_percentiles(printer);
		if (printer->html)
			draw_percentiles(printer->file, analysis);
		print_clean_and_disturbed(printer);
		if (!printer->html)
			print_histogram(printer);
		print_samples(printer, "Worst samples of any kind", analysis->by, analysis->worst,
			      0);
		print_tail(printer);
	}
	print_groups(printer);
	print_files(printer);
}
