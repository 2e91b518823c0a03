// SPDX-License-Identifier: MIT
/* The steps of a report, and the sorting of samples into clean and disturbed ones. */
#include <sys/param.h>

#include "metrics/metrics.h"
#include "util/text.h"
#include "analysis.h"

#define MAX_GROUPS 4096

/* The column that an option names. If there is none, this dies with a list of the columns. */
static const struct column *chosen_column(const struct analysis *analysis, const char *option,
					  const char *name, bool may_be_text)
{
	const struct column *found = find_column(&analysis->dataset, name);
	char *names = NULL;

	/* A header that is a comment has lost its "# ". */
	if (!found && !strncmp(name, "# ", 2))
		found = find_column(&analysis->dataset, name + 2);
	if (found && (may_be_text || summary_of(analysis, found)->count))
		return found;
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		if (may_be_text || summary_of(analysis, column)->count)
			append(&names, ", ", "%s", column->name);
	}
	for (unsigned int i = 0; found && i < analysis->dataset.nr_sources; i++) {
		const struct source *source = &analysis->dataset.sources[i];

		if (source->described && !strcmp(source->recorded_by, "none"))
			die("'%s' is empty, as the back end of %s is none; give %s one of: %s",
			    printable(name), source->name, option, printable(names ?: "(none)"));
	}
	if (!found)
		refuse_unasked_metric(name);
	die("there is no column '%s'%s; give %s one of: %s", printable(name),
	    found ? " with numbers" : "", option, printable(names ?: "(none)"));
}

const char *kind_name(const struct analysis *analysis, uint32_t row)
{
	unsigned int flags = analysis->flags[row];

	if (flags & SLOW)
		return flags & DISTURBED ? "slow+disturbed" : "slow";
	if (flags & DISTURBED)
		return "disturbed";
	return flags & MAYBE_DISTURBED || !analysis->knows_disturbances ? "unknown" : "clean";
}

static void separate_disturbed(struct analysis *analysis)
{
	struct dataset *dataset = &analysis->dataset;
	uint32_t unknown;

	analysis->flags = must(calloc(dataset->nr, 1));
	analysis->clean = analysis->all;
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		if (column->role != DISTURBANCE)
			continue;
		for (uint32_t row = 0; row < analysis->all.nr; row++) {
			analysis->knows_disturbances |= has_value(column, row);
			if (value_at(column, row))
				analysis->flags[row] = DISTURBED;
			else if (!has_value(column, row) && !analysis->flags[row])
				analysis->flags[row] = MAYBE_DISTURBED;
		}
	}
	if (!analysis->knows_disturbances)
		return;

	analysis->clean = flagged_rows(analysis, DISTURBED | MAYBE_DISTURBED, 0);
	analysis->disturbed = flagged_rows(analysis, DISTURBED, DISTURBED);
	unknown = dataset->nr - analysis->clean.nr - analysis->disturbed.nr;
	if (unknown)
		add_note(dataset, "an empty cell makes %s sample%s neither clean nor disturbed",
			 with_commas(unknown).text, plural(unknown));
	if (!find_column(dataset, "kernel_entries"))
		add_note(dataset, "without the column 'kernel_entries', interrupts do not show");
}

static void find_groups(struct analysis *analysis, const char *name)
{
	bool is_trace = find_column(&analysis->dataset, SELF_PREFIX "tsc_ticks");
	const struct column *label = find_column(&analysis->dataset, is_trace ? "region" : "label");
	const struct column *tag = find_column(&analysis->dataset, "tag");
	const struct column *column = name  ? chosen_column(analysis, "--group", name, true) :
				      label ?:
					      tag;
	/* A group for each sample shows nothing, unless the groups have names. */
	uint32_t limit = MIN(MAX_GROUPS, analysis->all.nr - 1);

	analysis->grouped_by = column;
	if (!name && label && tag)
		analysis->nr_groups = split_rows(label, tag, limit, &analysis->groups);
	if (column && !analysis->nr_groups)
		analysis->nr_groups =
			split_rows(column, NULL, column->role == TEXT ? MAX_GROUPS : limit,
				   &analysis->groups);
	/* Such tags are identifiers, and nobody asked for groups. */
	if (!name && !label && !analysis->nr_groups)
		analysis->grouped_by = NULL;
}

static void summarize_clean(struct analysis *analysis, const struct column *column)
{
	analysis->of_clean[column->index] = analysis->clean.nr < analysis->all.nr ?
						    summarize_rows(column, analysis->clean) :
						    *summary_of(analysis, column);
}

void analyze(struct analysis *analysis, const struct choices *choices)
{
	analysis->all.nr = analysis->dataset.nr;
	separate_disturbed(analysis);
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		if (column->role != TEXT)
			analysis->of_all[column->index] = summarize(column);
	}

	analysis->by = choices->by ? chosen_column(analysis, "--by", choices->by, false) :
				     guess_column(analysis);
	if (choices->slow_by)
		analysis->slow.column =
			chosen_column(analysis, "--slow-by", choices->slow_by, false);
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		unsigned int i = column->index;

		if (column->role != MEASURE && column != analysis->by &&
		    column != analysis->slow.column)
			continue;
		summarize_clean(analysis, column);
		analysis->of_disturbed[i] = summarize_rows(column, analysis->disturbed);
	}
	find_slow(analysis, choices);
	if (analysis->by) {
		struct rows disturbed = flagged_rows(analysis, DISTURBED | SLOW, DISTURBED);

		analysis->worst = highest_rows(analysis->by, analysis->all, choices->nr_worst);
		analysis->worst_disturbed =
			highest_rows(analysis->by, disturbed, choices->nr_worst);
		free(disturbed.list);
		contrast_tail(analysis);
	}
	find_groups(analysis, choices->group);
}

void analyze_parts(struct analysis *whole, struct analysis *parts, uint32_t nr,
		   const struct choices *choices)
{
	whole->all.nr = whole->dataset.nr;
	separate_disturbed(whole);
	for (struct analysis *part = parts; part < parts + nr; part++) {
		part->dataset = whole->dataset;
		part->flags = whole->flags;
		for (struct column *column = NULL; next_column(&whole->dataset, &column);) {
			struct summary *summary = &part->of_all[column->index];

			if (column->role != MEASURE && column->role != DISTURBANCE)
				continue;
			*summary = summarize_rows(column, part->all);
			whole->of_all[column->index].count += summary->count;
			part->knows_disturbances |= column->role == DISTURBANCE && summary->count;
		}
		part->clean = part->all;
		if (part->knows_disturbances) {
			part->clean = flagged_rows(part, DISTURBED | MAYBE_DISTURBED, 0);
			part->disturbed = flagged_rows(part, DISTURBED, DISTURBED);
		}
	}
	if (choices->by)
		whole->by = chosen_column(whole, "--by", choices->by, false);
	if (choices->slow_by)
		whole->slow.column = chosen_column(whole, "--slow-by", choices->slow_by, false);
	if (whole->slow.column && whole->slow.column->derived)
		die("a region's extra work is a sum, which a metric lacks; give --slow-by a count");
}

void judge_part(struct analysis *part, const struct analysis *whole, const struct choices *choices)
{
	part->by = whole->by;
	part->slow.column = whole->slow.column ?: default_slow_column(part);
	if (part->slow.column && part->slow.column->derived)
		part->slow.column = find_column(&part->dataset, "tsc_ticks");
	summarize_clean(part, part->by);
	if (part->slow.column && part->slow.column != part->by)
		summarize_clean(part, part->slow.column);
	find_slow(part, choices);
	part->worst = highest_rows(part->by, part->all, choices->nr_worst);
}
