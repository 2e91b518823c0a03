// SPDX-License-Identifier: MIT
/* A result as CSV. The count and the event are in the columns where perf has them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "node/core_types.h"
#include "result.h"
#include "userlib/util/csv.h"
#include "userlib/core/counters.h"

static const char *const columns[] = {
	"value", "counter",  "event",	    "min",   "max",	"runs", "group", "ratio",
	"unit",	 "complete", "exit_status", "label", "command", "type", "cpu",	 "time",
};

/* The usual separators are quoted too, for a reader that guesses the wrong one. */
static void print_text(FILE *file, const char *text, const char *separator)
{
	char *valid = valid_utf8(text);
	bool formula =
		csv_starts_formula(valid) || csv_starts_formula(valid + strspn(valid, " \t\r\n"));
	bool quoted = formula || strpbrk(valid, "\",;\t\r\n") || strpbrk(valid, separator);

	fputs(separator, file);
	if (quoted)
		csv_print_quoted(file, formula, valid, "");
	else
		fputs(valid, file);
	free(valid);
}

static void print_number(FILE *file, bool known, uint64_t number, const char *separator)
{
	fputs(separator, file);
	if (known)
		fprintf(file, "%" PRIu64, number);
}

/* From the column "group" on. */
static void finish_row(FILE *file, const struct result *result, const struct count *count,
		       int interval, struct ratio ratio, const char *separator)
{
	AUTO_FREE char *command = command_line(result->command);
	const char *complete = result->problems.nr ? "false" : "true";

	print_number(file, true, count->group + 1, separator);
	fputs(separator, file);
	if (ratio.unit && !isnan(ratio.value))
		fprintf(file, "%.6f", ratio.value);
	print_text(file, ratio.unit ?: unit_of(count->figures) ?: "", separator);
	print_text(file, interval == WHOLE_RUN ? complete : "", separator);
	print_number(file, interval == WHOLE_RUN, result->status, separator);
	print_text(file, result->label ?: "", separator);
	print_text(file, command, separator);
	print_text(file, type_name(type_of(count)) ?: "", separator);
	print_number(file, count->cpu != ALL_CPUS, count->cpu, separator);
	fputs(separator, file);
	if (interval != WHOLE_RUN)
		fprintf(file, "%.6f", in_seconds(value_at(result->interval_ends, interval)));
	fputc('\n', file);
}

static void print_count(FILE *file, const struct result *result, const struct count *count,
			int interval, const char *separator)
{
	struct summary summary = summarize(count->runs);
	bool total = interval == WHOLE_RUN, counted = total && summary.count;

	print_number(file, counted || !total, value_in(count, interval), "");
	print_text(file, result->perf && !count->figures ? "perf" : counter_of(count).text,
		   separator);
	/* A part has a name of its own, lest a reader take it for the whole. */
	print_text(file, count->runs->name, separator);
	print_number(file, counted, summary.min, separator);
	print_number(file, counted, summary.max, separator);
	print_number(file, total, summary.count, separator);
	finish_row(file, result, count, interval, ratio_of(result, count, interval), separator);
}

static void print_real(FILE *file, double real, const char *separator)
{
	fprintf(file, "%s%s", separator, isnan(real) ? "" : exact_real(real).text);
}

static void print_metrics(FILE *file, const struct result *result, int interval,
			  const char *separator)
{
	for (unsigned int i = 0; i < result->nr_derived; i++) {
		const struct derived *derived = &result->derived[i];
		const struct pmcpin_event event = { .type = derived->type };
		const struct count place = { .event = &event,
					     .nr_events = 1,
					     .cpu = derived->cpu,
					     .group = derived->group };
		struct real_summary runs = { 0, NAN, NAN, NAN };

		if (derived->metric->hidden)
			continue;
		if (interval == WHOLE_RUN)
			runs = summarize_derived(result, derived);
		else
			runs.median = derived_in_interval(derived, interval);
		print_real(file, runs.median, "");
		print_text(file, "formula", separator);
		print_text(file, derived->name, separator);
		print_real(file, runs.min, separator);
		print_real(file, runs.max, separator);
		print_number(file, interval == WHOLE_RUN, runs.count, separator);
		finish_row(file, result, &place, interval,
			   (struct ratio){ NAN, derived->metric->unit }, separator);
	}
}

/* A share is no count, so it has only a ratio. */
static void print_topdown(FILE *file, const struct result *result, const char *separator)
{
	struct topdown topdown;

	if (!topdown_of(result, &topdown))
		return;
	for (unsigned int share = 0; share < topdown.nr; share++) {
		struct ratio ratio = { 100 * topdown.shares[share].value, "% of slots" };

		print_text(file, pmcpin_counter_name(PMCPIN_METRICS).text, separator);
		print_text(file, topdown.shares[share].name, separator);
		fprintf(file, "%s%s", separator, separator);
		print_number(file, true, summarize(topdown.base->runs).count, separator);
		finish_row(file, result, topdown.base, WHOLE_RUN, ratio, separator);
	}
}

static void print_skipped_rows(FILE *file, const struct result *result, const char *separator)
{
	for (unsigned int i = 0; i < result->skipped.nr; i++) {
		const struct refusal *event = &result->skipped.list[i];
		/* Under "counter", "event" and "unit". */
		const char *cells[ARRAY_SIZE(columns)] = { "", "skipped",
							   event->name, [8] = event->text };

		for (size_t column = 1; column < ARRAY_SIZE(columns); column++)
			print_text(file, cells[column] ?: "", separator);
		fputc('\n', file);
	}
}

void print_csv_intervals(FILE *file, const struct result *result, const char *separator)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns) && !result->begun; i++)
		fprintf(file, "%s%s", columns[i], i + 1 < ARRAY_SIZE(columns) ? separator : "\n");
	/* The totals may never come. */
	if (!result->begun && result->intervals.nr)
		print_skipped_rows(file, result, separator);
	for (unsigned int interval = 0; interval < result->intervals.nr; interval++) {
		for (unsigned int i = 0; i < result->nr_counts; i++)
			print_count(file, result, &result->counts[i], (int)interval, separator);
		print_metrics(file, result, (int)interval, separator);
	}
}

void print_csv(FILE *file, const struct result *result, const char *separator)
{
	print_csv_intervals(file, result, separator);
	for (unsigned int i = 0; i < result->nr_counts; i++)
		print_count(file, result, &result->counts[i], WHOLE_RUN, separator);
	print_metrics(file, result, WHOLE_RUN, separator);
	print_topdown(file, result, separator);
	if (!result->begun && !result->intervals.nr)
		print_skipped_rows(file, result, separator);
}
