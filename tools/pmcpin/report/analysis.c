// SPDX-License-Identifier: MIT
#include <string.h>

#include "util/text.h"
#include "util/words.h"
#include "analysis.h"

const struct column *chosen_column(const struct analysis *analysis, const char *option,
				   const char *name, bool may_be_text)
{
	const struct column *found = find_column(&analysis->samples, name);
	char *names = NULL;

	if (found && (may_be_text || summary_of(analysis, found)->count))
		return found;
	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		if (may_be_text || summary_of(analysis, column)->count)
			append(&names, ", ", "%s", column->name);
	}
	die("there is no column '%s'%s; give %s one of: %s", printable(name),
	    found ? " with numbers" : "", option, printable(names ?: "(none)"));
}

struct rows rows_of_kind(const struct analysis *analysis, unsigned int mask, unsigned int kind)
{
	struct rows rows = { .list = must(calloc(analysis->all.nr, sizeof(uint32_t))) };

	for (uint32_t row = 0; row < analysis->all.nr; row++) {
		if ((analysis->kinds[row] & mask) == kind)
			rows.list[rows.nr++] = row;
	}
	return rows;
}

const char *kind_name(const struct analysis *analysis, uint32_t row)
{
	unsigned int kind = analysis->kinds[row];

	if (kind & SLOW)
		return kind & DISTURBED ? "slow+disturbed" : "slow";
	if (kind & DISTURBED)
		return "disturbed";
	return kind & UNTALLIED || !analysis->has_tallies ? "unknown" : "clean";
}

static void apply_tally(struct analysis *analysis, const struct column *column)
{
	analysis->has_tallies = true;
	for (uint32_t row = 0; row < analysis->all.nr; row++) {
		if (value_at(column, row))
			analysis->kinds[row] = DISTURBED;
		else if (!has_value(column, row) && !analysis->kinds[row])
			analysis->kinds[row] = UNTALLIED;
	}
}

static void separate_disturbed(struct analysis *analysis)
{
	struct samples *samples = &analysis->samples;
	uint32_t untallied;

	analysis->kinds = must(calloc(samples->nr, 1));
	analysis->clean = analysis->all;
	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		if (column->role == TALLY)
			apply_tally(analysis, column);
	}
	if (!analysis->has_tallies)
		return;

	analysis->clean = rows_of_kind(analysis, DISTURBED | UNTALLIED, 0);
	analysis->disturbed = rows_of_kind(analysis, DISTURBED, DISTURBED);
	untallied = samples->nr - analysis->clean.nr - analysis->disturbed.nr;
	if (untallied)
		add_note(samples, "an empty tally makes %s sample%s neither clean nor disturbed",
			 with_commas(untallied).text, plural(untallied));
	if (!find_column(samples, "kernel_entries"))
		add_note(samples, "without the column 'kernel_entries', interrupts do not show");
}

static void summarize_apart(struct analysis *analysis, const struct column *column)
{
	size_t i = index_of(analysis, column);

	analysis->of_clean[i] = analysis->of_all[i];
	if (analysis->clean.nr < analysis->all.nr)
		analysis->of_clean[i] = summarize_rows(column, analysis->clean);
	analysis->of_disturbed[i] = summarize_rows(column, analysis->disturbed);
}

void analyze(struct analysis *analysis, const struct choices *choices)
{
	analysis->all.nr = analysis->samples.nr;
	separate_disturbed(analysis);
	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		if (column->role != TEXT)
			analysis->of_all[index_of(analysis, column)] =
				summarize_rows(column, analysis->all);
	}

	analysis->by = choices->by ? chosen_column(analysis, "--by", choices->by, false) :
				     guess_column(analysis);
	if (choices->slow_by)
		analysis->slow.column =
			chosen_column(analysis, "--slow-by", choices->slow_by, false);
	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		if (column->role == MEASURE || column == analysis->by ||
		    column == analysis->slow.column)
			summarize_apart(analysis, column);
	}
	find_slow(analysis, choices);
	find_groups(analysis, choices->group);
	if (analysis->by) {
		struct rows interrupted = rows_of_kind(analysis, DISTURBED | SLOW, DISTURBED);

		analysis->worst = highest_rows(analysis->by, analysis->all, choices->nr_worst);
		analysis->interrupted = highest_rows(analysis->by, interrupted, choices->nr_worst);
		free(interrupted.list);
		contrast_tail(analysis);
	}
}
