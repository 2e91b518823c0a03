// SPDX-License-Identifier: MIT
/* The tables of a trace's report. JSON has what they leave out. */
#include <inttypes.h>
#include <sys/param.h>

#include "util/text.h"
#include "formats.h"
#include "regions.h"

#define MAX_CAUSES_SHOWN  20 /* of each culprit */
#define MAX_CAUSES_IN_ALL 100
#define MAX_NODES_SHOWN	  100
#define MAX_REGIONS_SHOWN 40

#define NAME "%.60s"

struct short_text duration_of(const struct trace *trace, double ticks)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double time = ticks * 1e9 / (double)(trace->dataset->tsc_hz ?: 1);
	struct short_text result;
	size_t unit = 0;

	for (; time >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		time /= 1000;
	if (trace->dataset->tsc_hz)
		snprintf(result.text, sizeof(result.text), time < 999.5 ? "%.3g %s" : "%.0f %s",
			 time, units[unit]);
	else
		snprintf(result.text, sizeof(result.text), "%.3g ticks", ticks);
	return result;
}

static void add_cause(struct table *table, const struct trace_report *report,
		      const struct cause *cause)
{
	const struct trace *trace = &report->trace;
	uint64_t tag = value_at(trace->tag, cause->outermost);

	table_cell(table, "%" PRIu64, cause->tag);
	if (cause->nr_passes > 1)
		table_cell(table, NAME ", %s times", region_at(trace, cause->row),
			   with_commas(cause->nr_passes).text);
	else
		table_cell(table, NAME, region_at(trace, cause->row));
	table_cell(table, "%s", cause->column->name);
	table_number(table, cause->self);
	table_number(table, cause->usual);
	table_cell(table, "%s",
		   duration_of(trace, (double)value_at(trace->ticks, cause->pass)).text);
	if (cause->outermost == cause->row)
		table_cell(table, "%s", "");
	else if (tag == cause->tag)
		table_cell(table, NAME, region_at(trace, cause->outermost));
	else
		table_cell(table, NAME ", tag %" PRIu64, region_at(trace, cause->outermost), tag);
	table_cell(table, "%" PRIu64, value_at(trace->thread, cause->row));
	table_cell(table, "%s", report->whole.flags[cause->pass] & DISTURBED ? "disturbed" : "");
}

static void print_causes(const struct printer *printer, const struct trace_report *report)
{
	struct table table = {};
	uint32_t nr = 0;
	char *title;

	if (!report->nr_causes)
		return;
	table_heading(&table, RIGHT, "tag");
	table_headings(&table, LEFT, STRINGS("region", "column"));
	table_headings(&table, RIGHT, STRINGS("self", "usual", "took"));
	table_heading(&table, LEFT, "within");
	table_heading(&table, RIGHT, "thread");
	table_heading(&table, LEFT, "%s", "");
	for (uint32_t i = 0; i < report->nr_culprits; i++) {
		const struct culprit *culprit = &report->culprits[i];

		for (uint32_t j = 0;
		     j < MIN(culprit->nr, MAX_CAUSES_SHOWN) && nr < MAX_CAUSES_IN_ALL; j++, nr++)
			add_cause(&table, report, &culprit->causes[j]);
	}
	title = format_text("Slow passes, by the region that did the extra work");
	if (nr < report->nr_causes)
		append(&title, " ", "(%u of %s)", nr, with_commas(report->nr_causes).text);
	print_section(printer, title, NULL, &table);
}

static void add_mean_of(struct table *table, const struct sum *sum)
{
	if (!sum->count)
		table_cell(table, "-");
	else if (sum->value % sum->count && sum->value / sum->count < 100)
		table_cell(table, "%.2f", (double)sum->value / sum->count);
	else
		table_number(table, (sum->value + sum->count / 2) / sum->count);
}

static bool is_in_tree(const struct trace_report *report, const struct column *column)
{
	return column->self && !column->derived && summary_of(&report->whole, column)->count;
}

static void add_node(struct table *table, const struct trace_report *report,
		     const struct node *node)
{
	const struct trace *trace = &report->trace;
	const struct sum *ticks = &node->sums[trace->ticks->index];

	table_cell(table, "%*s" NAME, 2 * (int)(node->depth + node->rootless), "",
		   region_name(trace, region_of_path(trace, node->path)));
	table_number(table, passes_of_path(trace, node->path));
	table_cell(table, "%s", ticks->count ? duration_of(trace, (double)ticks->value).text : "-");
	for (struct column *column = NULL; next_column(trace->dataset, &column);) {
		if (!is_in_tree(report, column))
			continue;
		add_mean_of(table, &node->sums[column->index]);
		add_mean_of(table, &node->sums[column->self->index]);
	}
}

static void fill_row(struct table *table)
{
	while (table->nr_cells % table->nr_columns)
		table_cell(table, "%s", "");
}

static void print_tree(const struct printer *printer, const struct trace_report *report)
{
	struct tree tree = grow_tree(&report->trace, MAX_NODES_SHOWN);
	char *text = format_text("Means for a pass; self is without the regions inside it.");
	struct table table = {};

	table_heading(&table, LEFT, "region");
	table_headings(&table, RIGHT, STRINGS("passes", "in all"));
	for (struct column *column = NULL; next_column(report->trace.dataset, &column);) {
		if (is_in_tree(report, column))
			table_headings(&table, RIGHT, STRINGS(column->name, "self"));
	}
	for (uint32_t i = 0; i < tree.nr; i++) {
		if (tree.nodes[i].rootless && (!i || !tree.nodes[i - 1].rootless)) {
			table_cell(&table, "(outer unknown)");
			fill_row(&table);
		}
		add_node(&table, report, &tree.nodes[i]);
	}
	if (tree.nr_omitted)
		append(&text, " ", "%s path%s too deep or too brief to be shown.",
		       with_commas(tree.nr_omitted).text, tree.nr_omitted == 1 ? " is" : "s are");
	print_section(printer, format_text("Regions"), text, &table);
	free_tree(&tree);
}

static void print_percentiles(const struct printer *printer, const struct trace_report *report,
			      const struct column *column)
{
	const struct trace *trace = &report->trace;
	double scale = nanoseconds_per_unit(&report->whole, column);
	char *title = format_text("Percentiles of %s", scale ? "time, in ns" : column->name);
	struct table table = {};
	uint32_t nr = 0;

	table_heading(&table, LEFT, "region");
	add_summary_headings(&table);
	for (uint32_t i = 0; i < nr_regions(trace); i++) {
		const struct summary *summary = summary_of(&report->regions[i], column);

		if (!summary->count || (nr++ >= MAX_REGIONS_SHOWN && i != report->featured))
			continue;
		table_cell(&table, NAME, region_name(trace, i));
		add_summary(&table, column, *summary, scale);
	}
	if (nr > MAX_REGIONS_SHOWN)
		append(&title, " ", "(the first %d of %s regions)", MAX_REGIONS_SHOWN,
		       with_commas(nr).text);
	print_section(printer, title, NULL, &table);
}

static void print_span(const struct printer *printer, const struct trace *trace,
		       const struct span *span)
{
	const char *from = region_name(trace, span->from), *to = region_name(trace, span->to);
	double scale = nanoseconds_per_unit(printer->analysis, trace->ticks);
	char *text = format_text("%s pair%s by tag, with the markers' cost. No partner: %s of " NAME
				 " and %s of " NAME ".",
				 with_commas(span->ticks.nr).text, plural(span->ticks.nr),
				 with_commas(span->nr_lone_from).text, from,
				 with_commas(span->nr_lone_to).text, to);
	struct table table = {};

	if (span->nr_ambiguous)
		append(&text, " ", "Ambiguous, as a tag repeats or entries are missing: %s; %s.",
		       with_commas(span->nr_ambiguous).text, "make the tags unique");
	if (span->nr_ambiguous && span->ticks.nr)
		append(&text, " ", "The percentiles are of a %sperhaps biased part.",
		       span->nr_ambiguous / 2 > span->ticks.nr ? "small, " : "");
	table_heading(&table, LEFT, "latency");
	add_summary_headings(&table);
	table_cell(&table, "tsc_ticks");
	add_summary(&table, &span->ticks, span->summary, 0);
	if (scale) {
		table_cell(&table, "  in ns");
		add_summary(&table, &span->ticks, span->summary, scale);
	}
	print_section(printer,
		      format_text("From the begin of " NAME " to the end of " NAME, from, to), text,
		      &table);
	if (!span->worst.nr)
		return;
	table_headings(&table, RIGHT,
		       STRINGS("tag", "tsc_ticks", "took", "from thread", "to thread"));
	for (uint32_t i = 0; i < span->worst.nr; i++) {
		const struct pair *pair = &span->pairs[span->worst.list[i]];
		uint64_t ticks = value_at(&span->ticks, span->worst.list[i]);

		table_cell(&table, "%" PRIu64, value_at(trace->tag, pair->from));
		table_number(&table, ticks);
		table_cell(&table, "%s", duration_of(trace, (double)ticks).text);
		table_cell(&table, "%" PRIu64, value_at(trace->thread, pair->from));
		table_cell(&table, "%" PRIu64, value_at(trace->thread, pair->to));
	}
	print_section(printer, format_text("Worst tags from " NAME " to " NAME, from, to), NULL,
		      &table);
}

static void print_featured(const struct printer *outer, const struct trace_report *report)
{
	const struct analysis *region = &report->regions[report->featured];
	const struct printer printer = { outer->file, region, outer->html };
	const char *name = region_name(&report->trace, report->featured);
	char *title;

	if (!summary_of(region, region->by)->count)
		return;
	title = format_text("Worst passes of " NAME, name);
	print_samples(&printer, title, region->by, region->worst, 0);
	free(title);
	if (printer.html) {
		print_section(&printer, format_text("Passes of " NAME, name),
			      format_text("--region chooses another."), NULL);
		draw_timeline(printer.file, region);
		draw_percentiles(printer.file, region);
		draw_histograms(printer.file, region);
	} else if (report->chosen != NO_REGION) {
		print_histogram(&printer);
	}
}

void print_trace_tables(const struct printer *printer, const struct trace_report *report)
{
	print_causes(printer, report);
	if (report->whole.all.nr)
		print_tree(printer, report);
	for (unsigned int i = 0; i < report->nr_spans; i++)
		print_span(printer, &report->trace, &report->spans[i]);
	for (struct column *column = NULL; next_column(report->trace.dataset, &column);) {
		if (column->self && summary_of(&report->whole, column)->count)
			print_percentiles(printer, report, column);
	}
	if (report->featured != NO_REGION)
		print_featured(printer, report);
}
