// SPDX-License-Identifier: MIT
/* A result for people to read. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "node/core_types.h"
#include "result.h"
#include "util/text.h"
#include "util/words.h"
#include "userlib/core/counters.h"

#define VALUE_WIDTH 18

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
	if (result->repeats > 1)
		fprintf(file, "Medians; spread is (max - min) / median.\n");
	if (result->nr_groups > 1)
		fprintf(file, "The events were counted in %u groups, each in runs of its own.\n",
			result->nr_groups);
	fputc('\n', file);
}

static void print_spread(FILE *file, const struct samples *samples)
{
	struct summary summary = summarize(samples);
	double range = (double)(summary.max - summary.min);

	if (summary.median || summary.max == summary.min)
		fprintf(file, "  spread %6.2f%%", 100 * range / (double)(summary.median ?: 1));
	else
		fprintf(file, "  spread %7s", "-");
	fprintf(file, " in %u run%s", samples->nr, plural(samples->nr));
}

static void print_count(FILE *file, const struct result *result, const struct count *count,
			int interval, int name_width)
{
	struct ratio ratio = ratio_of(result, count, interval);
	AUTO_FREE char *label = count_label(count);
	AUTO_FREE char *name = printable(label);
	bool spread = result->repeats > 1;

	if (interval == WHOLE_RUN && !count->samples.nr) {
		fprintf(file, "%*s  %s\n", VALUE_WIDTH, "<not counted>", name);
		return;
	}
	fprintf(file, "%*s  %-*s  %-*s", VALUE_WIDTH, with_commas(value_in(count, interval)).text,
		name_width, name, spread || ratio.unit || result->nr_groups > 1 ? 6 : 0,
		count->nr_events > 1 ? "sum" : pmcpin_counter_name(count->ecx).text);
	if (result->nr_groups > 1)
		fprintf(file, "  group %u", count->group + 1);
	if (spread)
		print_spread(file, &count->samples);
	if (ratio.unit)
		fprintf(file, "  # %8.3f %s", ratio.value, ratio.unit);
	fprintf(file, "%s\n", count->event->traits & PMCPIN_EVENT_UNCHECKED ? "  (unchecked)" : "");
}

static void print_counts(FILE *file, const struct result *result, int interval)
{
	size_t name_width = 0;

	for (unsigned int i = 0; i < result->nr_counts; i++) {
		AUTO_FREE char *label = count_label(&result->counts[i]);

		if (strlen(label) > name_width)
			name_width = strlen(label);
	}
	for (unsigned int i = 0; i < result->nr_counts; i++) {
		if (interval != WHOLE_RUN)
			fprintf(file, "%10.3f s",
				in_seconds(result->interval_ends.values[interval]));
		print_count(file, result, &result->counts[i], interval, (int)name_width);
	}
}

static void print_share(FILE *file, const struct pmcpin_topdown *topdown, unsigned int share)
{
	fprintf(file, "%*.1f%%  %s%s\n", VALUE_WIDTH - 1, 100 * topdown->shares[share],
		share < PMCPIN_HEAVY_OPERATIONS ? "" : "  ", pmcpin_share_name(share));
}

static void print_topdown(FILE *file, const struct result *result)
{
	const char *type = type_name(type_of(&result->metrics));
	struct pmcpin_topdown topdown;
	double error = 0;

	if (!topdown_of(result, &topdown)) {
		fprintf(file, "%*s  topdown\n\n", VALUE_WIDTH, "<not counted>");
		return;
	}
	for (unsigned int share = 0; share < topdown.nr_shares; share++)
		error = fmax(error, topdown.errors[share]);
	fprintf(file, "Shares of the slots%s%s, each within %.1f points:\n",
		type ? ", for only the part that ran on " : "", type ?: "", 100 * error);
	for (unsigned int share = 0; share < PMCPIN_HEAVY_OPERATIONS; share++) {
		print_share(file, &topdown, share);
		if (topdown.nr_shares > PMCPIN_HEAVY_OPERATIONS) {
			print_share(file, &topdown, PMCPIN_HEAVY_OPERATIONS + 2 * share);
			print_share(file, &topdown, PMCPIN_LIGHT_OPERATIONS + 2 * share);
		}
	}
	fputc('\n', file);
}

static void print_times(FILE *file, const struct result *result)
{
	for (int i = 0; i < (*result->command ? NR_TIMES : TIME_ELAPSED + 1); i++) {
		const struct samples *samples = &result->nanoseconds[i];

		fprintf(file, "%*.6f  seconds %s", VALUE_WIDTH,
			in_seconds(summarize(samples).median), time_names[i]);
		if (i == TIME_ELAPSED && samples->nr > 1)
			print_spread(file, samples);
		fputc('\n', file);
	}
}

void print_table_intervals(FILE *file, const struct result *result)
{
	for (unsigned int i = 0; i < result->interval_ends.nr; i++)
		print_counts(file, result, (int)i);
}

void print_table(FILE *file, const struct result *result)
{
	print_table_intervals(file, result);
	print_heading(file, result);
	print_counts(file, result, WHOLE_RUN);
	fputc('\n', file);
	if (result->metrics.event)
		print_topdown(file, result);
	print_times(file, result);
	fputc('\n', file);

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
