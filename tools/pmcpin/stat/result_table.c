// SPDX-License-Identifier: MIT
/* A result for people to read. */
#include <math.h>
#include <string.h>

#include "node/core_types.h"
#include "result.h"
#include "util/table.h"

#define VALUE_COLUMN "%18s"

static void print_heading(FILE *file, const struct result *result)
{
	AUTO_FREE char *command = command_line(result->command);
	AUTO_FREE char *title = NULL;
	AUTO_FREE char *shown = NULL;

	if (result->label && *result->label)
		append(&title, "", "%s", result->label);
	if (result->cpus)
		append(&title, ": ", "All of CPU %s%s%s", cpus_format(result->cpus).text,
		       *command ? ", during " : "", command);
	else
		append(&title, ": ", "%s", command);
	shown = printable(title);
	fprintf(file, "\n%s\n", shown);
	if (result->perf)
		fprintf(file, "The back end is perf (%s).\n", result->perf);
	if (result->repeats > 1)
		fprintf(file, "Medians; spread is (max - min) / median.\n");
	if (result->nr_groups > 1)
		fprintf(file, "The events were counted in %u groups, each in runs of its own.\n",
			result->nr_groups);
	fputc('\n', file);
}

static void append_range(char **text, double median, double range, uint32_t nr)
{
	if (median || !range)
		append(text, "  ", "spread %6.2f%%", 100 * range / (fabs(median) ?: 1));
	else
		append(text, "  ", "spread %7s", "-");
	append(text, " ", "in %u run%s", nr, plural(nr));
}

static void append_spread(char **text, struct summary runs)
{
	append_range(text, (double)runs.percentiles[P50], (double)(runs.max - runs.min),
		     runs.count);
}

static void add_count(struct table *table, const struct result *result, const struct count *count,
		      int interval)
{
	struct ratio ratio = ratio_of(result, count, interval);
	struct summary runs = summarize(count->runs);
	const char *label = count->runs->name;
	AUTO_FREE char *remarks = NULL;
	bool spread = result->repeats > 1;

	if (interval != WHOLE_RUN) {
		table_cell(table, "%.3f s", in_seconds(value_at(result->interval_ends, interval)));
	} else if (!runs.count) {
		table_cells(table, STRINGS("<not counted>", label, ""));
		return;
	}
	append(&remarks, "", "%-*s", spread || ratio.unit || result->nr_groups > 1 ? 6 : 0,
	       count->figures	    ? unit_of(count->figures) ?: "" :
	       count->nr_events > 1 ? "sum" :
				      counter_of(count).text);
	if (result->nr_groups > 1)
		append(&remarks, "  ", "group %u", count->group + 1);
	if (spread)
		append_spread(&remarks, runs);
	if (ratio.unit)
		append(&remarks, "  ", "# %8.3f %s", ratio.value, ratio.unit);
	if (count->event->traits & PMCPIN_EVENT_UNCHECKED)
		append(&remarks, "  ", "(unchecked)");
	table_cells(table, STRINGS(with_commas(value_in(count, interval)).text, label, remarks));
}

static void add_derived(struct table *table, const struct result *result,
			const struct derived *derived, int interval)
{
	struct real_summary runs = summarize_derived(result, derived);
	double value = interval == WHOLE_RUN ? runs.median : derived_in_interval(derived, interval);
	AUTO_FREE char *remarks = format_text("%-6s", "metric");

	if (interval != WHOLE_RUN)
		table_cell(table, "%.3f s", in_seconds(value_at(result->interval_ends, interval)));
	if (result->nr_groups > 1)
		append(&remarks, "  ", "group %u", derived->group + 1);
	if (result->repeats > 1 && runs.count)
		append_range(&remarks, runs.median, runs.max - runs.min, runs.count);
	if (derived->metric->unit)
		append(&remarks, "  ", "%s", derived->metric->unit);
	table_cells(table, STRINGS(isnan(value) ? "<no value>" : rounded_real(value).text,
				   derived->name, remarks));
}

static void print_counts(FILE *file, const struct result *result, int interval)
{
	struct table table = {};

	if (interval != WHOLE_RUN)
		table_layout(&table, "%12s");
	table_layout(&table, VALUE_COLUMN "  %-*s  %s");
	for (unsigned int i = 0; i < result->nr_counts; i++)
		add_count(&table, result, &result->counts[i], interval);
	for (unsigned int i = 0; i < result->nr_derived; i++) {
		if (!result->derived[i].metric->hidden)
			add_derived(&table, result, &result->derived[i], interval);
	}
	table_print(file, &table);
}

static void add_share(struct table *table, const struct share *share, const char *indent)
{
	table_cell(table, "%.1f%%", 100 * share->value);
	table_cell(table, "%s%s", indent, share->name);
}

/* Print the title of the shares, and add them to @table. */
static void add_shares(FILE *file, struct table *table, const struct result *result)
{
	struct topdown topdown;
	const struct share *shares = topdown.shares;
	double error = 0;
	bool level_2;

	if (!topdown_of(result, &topdown)) {
		table_cells(table,
			    STRINGS(*topdown.fault ? "<no value>" : "<not counted>", "topdown"));
		return;
	}
	for (unsigned int i = 0; i < topdown.nr; i++)
		error = fmax(error, shares[i].error);
	fputs("Shares of the slots", file);
	if (type_of(topdown.base))
		fprintf(file, ", for only the part that ran on %s",
			type_name(type_of(topdown.base)));
	if (error)
		fprintf(file, ", each within %.1f points:\n", 100 * error);
	else
		fputs(", by formula:\n", file);
	level_2 = topdown.nr == PMCPIN_NR_SHARES;
	for (unsigned int i = 0; i < (level_2 ? PMCPIN_HEAVY_OPERATIONS : topdown.nr); i++) {
		add_share(table, &shares[i], "");
		if (level_2) {
			add_share(table, &shares[PMCPIN_HEAVY_OPERATIONS + 2 * i], "  ");
			add_share(table, &shares[PMCPIN_LIGHT_OPERATIONS + 2 * i], "  ");
		}
	}
}

static void add_times(struct table *table, const struct result *result)
{
	for (int i = 0; i < (*result->command ? NR_TIMES : TIME_ELAPSED + 1); i++) {
		AUTO_FREE char *label = format_text("seconds %s", time_names[i]);
		struct summary runs = summarize(result->times[i]);

		if (i == TIME_ELAPSED && runs.count > 1)
			append_spread(&label, runs);
		table_cell(table, "%.6f", in_seconds(runs.percentiles[P50]));
		table_cell(table, "%s", label);
	}
}

void print_table_intervals(FILE *file, const struct result *result)
{
	/* The totals may never come. */
	if (!result->begun && result->intervals.nr)
		print_skipped(file, &result->skipped);
	for (unsigned int i = 0; i < result->intervals.nr; i++)
		print_counts(file, result, (int)i);
}

void print_table(FILE *file, const struct result *result)
{
	struct table table = {};

	print_table_intervals(file, result);
	print_heading(file, result);
	print_counts(file, result, WHOLE_RUN);
	fputc('\n', file);
	table_layout(&table, VALUE_COLUMN "  %s");
	if (has_topdown(result)) {
		add_shares(file, &table, result);
		table_cells(&table, STRINGS("", ""));
	}
	add_times(&table, result);
	table_print(file, &table);
	fputc('\n', file);

	print_skipped(file, &result->skipped);
	if (result->parted_braces)
		fputs("Some braces have more events than fit in one run, so they were split.\n",
		      file);
	if (result->signal)
		fprintf(file, "The command was killed by signal %d (%s).\n", result->signal,
			strsignal(result->signal));
	else if (result->status)
		fprintf(file, "The command exited with status %d.\n", result->status);
	for (unsigned int i = 0; i < result->problems.nr; i++) {
		const char *text = result->problems.list[i].text;

		/* The cure goes to standard error, with the exit status. */
		fprintf(file, "INCOMPLETE: %.*s.\n", (int)strcspn(text, ";"), text);
	}
}
