// SPDX-License-Identifier: MIT
/* The tables of a report. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/text.h"
#include "util/words.h"
#include "sections.h"

/* JSON has the rest. */
#define MAX_SLOW_SHOWN	 100
#define MAX_GROUPS_SHOWN 40

static void add_summary_headings(struct section *section)
{
	add_figure(section, "count");
	add_figure(section, "min");
	for (int i = 0; i < NR_PERCENTILES; i++)
		add_figure(section, "%s", percentile_names[i]);
	add_figure(section, "max");
	end_headings(section);
}

/* Multiplied by @scale, unless that is 0. */
static void add_summary(struct section *section, const struct summary *summary, double scale)
{
	uint64_t values[NR_PERCENTILES + 2] = { summary->min, [NR_PERCENTILES + 1] = summary->max };

	memcpy(values + 1, summary->percentiles, sizeof(summary->percentiles));
	add_number(section, summary->count);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		double scaled = round((double)values[i] * scale);

		if (!summary->count || scaled >= 0x1p64)
			add_figure(section, "-");
		else
			add_number(section, scale ? (uint64_t)scaled : values[i]);
	}
}

/* A table has no room for what says little: the start, and what is the same in every sample. */
static bool is_shown(const struct analysis *analysis, const struct column *column)
{
	const struct summary *summary = summary_of(analysis, column);

	if (column == analysis->by || column->role == MEASURE || column->role == TEXT)
		return true;
	return strcasecmp(column->name, "tsc_start") != 0 &&
	       (summary->min != summary->max || (column->role == TALLY && summary->max));
}

static void print_samples(const struct printer *printer, char *title, struct rows rows, uint32_t of)
{
	const struct analysis *analysis = printer->analysis;
	const struct samples *samples = &analysis->samples;
	struct section section = { .title = title };

	if (rows.nr < of)
		append(&section.title, " ", "(%u of %s)", rows.nr, with_commas(of).text);
	add_figure(&section, "line");
	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		if (is_shown(analysis, column))
			(column->role == TEXT ? add_words : add_figure)(&section, "%s",
									column->name);
	}
	add_words(&section, "kind");
	end_headings(&section);

	for (uint32_t i = 0; i < rows.nr; i++) {
		uint32_t row = row_at(rows, i);
		bool several = samples->nr_sources > 1;

		add_figure(&section, "%s%s%" PRIu64, several ? source_of(samples, row)->name : "",
			   several ? ":" : "", value_at(&samples->lines, row));
		for (const struct column *column = analysis->samples.columns; column->name;
		     column++) {
			if (!is_shown(analysis, column))
				continue;
			if (has_value(column, row))
				add_value(&section, column, value_at(column, row));
			else
				(column->role == TEXT ? add_words : add_figure)(&section, "-");
		}
		add_words(&section, "%s", kind_name(analysis, row));
	}
	emit(printer, &section);
}

void print_slow(const struct printer *printer)
{
	const struct slow *slow = &printer->analysis->slow;
	struct rows shown = slow->rows;

	if (shown.nr > MAX_SLOW_SHOWN)
		shown.nr = MAX_SLOW_SHOWN;
	if (shown.nr)
		print_samples(printer, format_text("Slow samples, by %s", slow->column->name),
			      shown, slow->rows.nr);
}

void print_interrupted(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;

	if (analysis->interrupted.nr)
		print_samples(printer, format_text("Disturbed samples, by %s", analysis->by->name),
			      analysis->interrupted,
			      analysis->disturbed.nr - analysis->slow.nr_disturbed);
}

void print_worst(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;

	if (analysis->worst.nr)
		print_samples(printer,
			      format_text("Worst samples of any kind, by %s", analysis->by->name),
			      analysis->worst, 0);
}

void print_percentiles(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct section section = {};

	if (!analysis->by)
		return;
	section.title = format_text("Percentiles");
	add_words(&section, "column");
	add_summary_headings(&section);
	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		double scale = nanoseconds_per_unit(analysis, column);

		if (column->role == TEXT || (column->role == IDENTITY && column != analysis->by))
			continue;
		add_words(&section, "%s", column->name);
		add_summary(&section, summary_of(analysis, column), 0);
		if (scale) {
			add_words(&section, "  in ns");
			add_summary(&section, summary_of(analysis, column), scale);
		}
	}
	emit(printer, &section);
}

void print_clean_and_disturbed(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	struct section section = {};

	if (!analysis->disturbed.nr || !analysis->by || analysis->by->role != MEASURE)
		return;
	section.title = format_text("Clean against disturbed");
	add_words(&section, "column");
	add_words(&section, "samples");
	add_summary_headings(&section);
	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		if (column->role != MEASURE)
			continue;
		add_words(&section, "%s", column->name);
		add_words(&section, "clean");
		add_summary(&section, clean_summary_of(analysis, column), 0);
		add_words(&section, "%s", "");
		add_words(&section, "disturbed");
		add_summary(&section, &analysis->of_disturbed[index_of(analysis, column)], 0);
	}
	emit(printer, &section);
}

static void add_mean(struct section *section, double mean)
{
	if (isnan(mean))
		add_figure(section, "-");
	else if (mean < 100 || mean >= 0x1p53)
		add_figure(section, "%.3g", mean < 0.001 ? 0 : mean);
	else
		add_number(section, (uint64_t)round(mean));
}

static void add_contrast(struct section *section, const struct contrast *contrast)
{
	add_words(section, "%s", contrast->column->name);
	for (int band = 0; band < NR_BANDS; band++)
		add_mean(section, contrast->means[band]);
	if (!contrast->sets_apart)
		add_words(section, "%s", isnan(contrast->ratio) ? "unknown" : "no");
	else if (isinf(contrast->ratio))
		add_words(section, "yes, from 0");
	else
		add_words(section, "yes, %.1f times", contrast->ratio);
}

void print_tail(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct tail *tail = &analysis->tail;
	struct section section = {};

	if (!tail->nr)
		return;
	section.title = format_text("What sets the tail of %s apart", analysis->by->name);
	section.text =
		format_text("Means of the %ssamples around the median, and beyond each percentile.",
			    analysis->has_tallies ? "clean " : "");
	add_words(&section, "column");
	add_figure(&section, "p25-p75");
	for (int i = P99; i < NR_PERCENTILES; i++)
		add_figure(&section, ">%s", percentile_names[i]);
	add_words(&section, "sets it apart");
	end_headings(&section);
	for (unsigned int i = 0; i < tail->nr; i++)
		add_contrast(&section, &tail->contrasts[i]);
	add_words(&section, "(samples)");
	for (int band = 0; band < NR_BANDS; band++)
		add_number(&section, tail->sizes[band]);
	add_words(&section, "%s", "");
	emit(printer, &section);
}

static void add_group(struct section *section, const struct analysis *analysis,
		      const struct group *group)
{
	if (!group->column)
		add_words(section, "(none)");
	else if (group->column->role == TEXT)
		add_value(section, group->column, group->key);
	else
		add_words(section, "%s%" PRIu64,
			  group->column == analysis->groups.column ? "" : "tag ", group->key);
	if (analysis->slow.rows.nr)
		add_number(section, group->nr_slow);
	if (analysis->disturbed.nr)
		add_number(section, group->nr_disturbed);
	if (analysis->by)
		add_summary(section, &group->summary, 0);
	else
		add_number(section, group->nr);
}

void print_groups(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct groups *groups = &analysis->groups;
	struct section section = {};

	if (!groups->column)
		return;
	section.title = format_text("%s for each %s", analysis->by ? analysis->by->name : "Samples",
				    groups->column->name);
	if (!groups->nr) {
		append(&section.text, "", "Too many samples differ in %s; try --group.",
		       groups->column->name);
		emit(printer, &section);
		return;
	}
	if (groups->nr > MAX_GROUPS_SHOWN)
		append(&section.title, " ", "(the largest %d of %u)", MAX_GROUPS_SHOWN, groups->nr);
	add_words(&section, "%s", groups->column->name);
	if (analysis->slow.rows.nr)
		add_figure(&section, "slow");
	if (analysis->disturbed.nr)
		add_figure(&section, "disturbed");
	if (analysis->by)
		add_summary_headings(&section);
	else
		add_figure(&section, "count");
	end_headings(&section);
	for (unsigned int i = 0; i < groups->nr && i < MAX_GROUPS_SHOWN; i++)
		add_group(&section, analysis, &groups->list[i]);
	emit(printer, &section);
}

void print_files(const struct printer *printer)
{
	const struct analysis *analysis = printer->analysis;
	const struct samples *samples = &analysis->samples;
	struct section section = {};

	if (samples->nr_sources < 2 || !analysis->by)
		return;
	section.title = format_text("%s for each file", analysis->by->name);
	add_words(&section, "file");
	add_summary_headings(&section);
	for (unsigned int i = 0; i < samples->nr_sources; i++) {
		const struct source *source = &samples->sources[i];
		struct rows rows = { .first = source->first, .nr = source->nr };
		const struct column *column = analysis->by->first;
		struct summary summary = summarize_rows(column, rows);

		while (!summary.count && column->next) {
			column = column->next;
			summary = summarize_rows(column, rows);
		}
		if (column == analysis->by || !summary.count)
			add_words(&section, "%s", source->name);
		else
			add_words(&section, "%s, in '%s'", source->name, column->name);
		add_summary(&section, &summary, 0);
	}
	emit(printer, &section);
}
