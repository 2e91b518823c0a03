// SPDX-License-Identifier: MIT
/* A report as JSON, which docs/report.md defines. Members may be added, but never changed. */
#include <math.h>
#include <sys/param.h>

#include "formats.h"

/* @column may be NULL unless the value is @known. */
static void put_value(struct json_object *object, const char *key, const struct column *column,
		      bool known, uint64_t value)
{
	if (known && column->role == TEXT)
		put_text(object, key, column->texts[value]);
	else if (known && column->has_fractions)
		put_real(object, key, real_of(column, value), decimals_of(column, value));
	else
		put_optional(object, key, known, value);
}

void put_summary(struct json_object *object, const struct column *column,
		 const struct summary *summary)
{
	bool known = column && summary->count;

	put_number(object, "count", summary->count);
	put_value(object, "min", column, known, summary->min);
	for (int i = 0; i < NR_PERCENTILES; i++)
		put_value(object, percentile_names[i], column, known, summary->percentiles[i]);
	put_value(object, "max", column, known, summary->max);
}

static void put_columns(struct json_object *array, const struct analysis *analysis)
{
	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		unsigned int i = column->index;
		struct json_object *object;

		if (column->role == TEXT)
			continue;
		object = put_object(array, NULL);
		put_text(object, "name", column->name);
		put_summary(object, column, &analysis->of_all[i]);
		put_number(object, "missing", analysis->all.nr - analysis->of_all[i].count);
		if (column->role == MEASURE && analysis->knows_disturbances) {
			put_summary(put_object(object, "clean"), column, &analysis->of_clean[i]);
			put_summary(put_object(object, "disturbed"), column,
				    &analysis->of_disturbed[i]);
		}
	}
}

static void put_files(struct json_object *array, const struct dataset *dataset)
{
	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		const struct source *source = &dataset->sources[i];
		struct json_object *object = put_object(array, NULL);

		put_text(object, "path", source->path);
		put_number(object, "samples", source->nr);
		put_optional(object, "dropped", source->described, source->dropped);
		put_text(object, "keep", source->keep);
		put_text(object, "backend", source->recorded_by);
		put_text(object, "backend_reason", source->recorded_why);
		put_text(object, "host", source->machine.facts[HOST_NAME]);
		put_text(object, "cpu", source->machine.facts[CPU_NAME]);
	}
}

static void put_findings(struct json_object *array, const struct dataset *dataset)
{
	for (unsigned int i = 0; i < dataset->nr_findings; i++) {
		const struct finding *finding = &dataset->findings[i];
		struct json_object *object = put_object(array, NULL);

		put_text(object, "file", finding->source->path);
		put_text(object, "cause", finding->cause);
		put_number(object, "samples", finding->nr_samples);
		put_text(object, "text", finding->text);
	}
}

static void put_place(struct json_object *object, const struct place *place)
{
	put_text(object, "binary", place->binary ? place->binary->path : NULL);
	put_hex(object, "offset", place->offset);
	put_text(object, "function", place->function);
	put_text(object, "file", place->file);
	put_optional(object, "line", place->line, place->line);
}

static void put_end(struct json_object *object, uint64_t address, const struct place *place)
{
	put_hex(object, "address", address);
	put_place(object, place);
}

static void put_snapshot(struct json_object *object, const struct snapshot *snapshot)
{
	const struct pmcpin_branches *branches = &snapshot->branches;
	struct json_object *array;

	put_text(object, "filter", snapshot->filter);
	put_optional(object, "newest", snapshot->limited, snapshot->branches.nr);
	put_bool(object, "frozen", branches->flags & PMCPIN_SNAPSHOT_FROZEN);
	put_bool(object, "gap", branches->flags & PMCPIN_SNAPSHOT_GAP);
	array = put_array(object, "entries");
	for (unsigned int i = 0; i < branches->nr; i++) {
		const struct pmcpin_branch *branch = &branches->entries[i];
		struct json_object *entry = put_object(array, NULL);

		put_end(put_object(entry, "from"), branch->from, snapshot->from[i]);
		put_end(put_object(entry, "to"), branch->to, snapshot->to[i]);
		if (branch->flags & (PMCPIN_BRANCH_PREDICTED | PMCPIN_BRANCH_MISPREDICTED))
			put_bool(entry, "mispredicted", branch->flags & PMCPIN_BRANCH_MISPREDICTED);
		else
			put_text(entry, "mispredicted", NULL);
		put_optional(entry, "cycles", branch->cycles, branch->cycles);
		put_bool(entry, "after_gap", branch->flags & PMCPIN_BRANCH_AFTER_GAP);
	}
}

void put_sample(struct json_object *object, const struct analysis *analysis, uint32_t row)
{
	const struct dataset *dataset = &analysis->dataset;
	const struct snapshot *snapshot = snapshot_of(&dataset->snapshots, row);
	struct json_object *values;

	put_text(object, "file", source_of(dataset, row)->path);
	if (has_lines(dataset))
		put_number(object, "line", value_at(&dataset->lines, row));
	put_text(object, "kind", kind_name(analysis, row));
	values = put_object(object, "values");
	for (struct column *column = NULL; next_column(dataset, &column);)
		put_value(values, column->name, column, has_value(column, row),
			  value_at(column, row));
	if (snapshot)
		put_snapshot(put_object(object, "branches"), snapshot);
}

void put_samples(struct json_object *array, const struct analysis *analysis, struct rows rows)
{
	for (uint32_t i = 0; i < rows.nr; i++)
		put_sample(put_object(array, NULL), analysis, row_at(rows, i));
}

static void put_branches(struct json_object *object, const struct analysis *analysis)
{
	const struct branches *branches = &analysis->branches;
	struct json_object *array;

	put_number(object, "snapshots", analysis->dataset.snapshots.nr);
	put_number(object, "slow", branches->nr_slow);
	put_number(object, "missed", analysis->dataset.snapshots.missed);
	array = put_array(object, "common");
	for (unsigned int i = 0; i < branches->nr_common; i++) {
		struct json_object *entry = put_object(array, NULL);

		put_place(put_object(entry, "from"), branches->common[i].from);
		put_place(put_object(entry, "to"), branches->common[i].to);
		put_number(entry, "slow", branches->common[i].nr_slow);
		put_number(entry, "others", branches->common[i].nr_other);
	}
	put_samples(put_array(object, "samples"), analysis, branches->shown);
}

static void put_name(struct json_object *object, const char *key, const struct column *column)
{
	put_text(object, key, column ? column->name : NULL);
}

void put_slow(struct json_object *object, const struct analysis *analysis)
{
	const struct slow *slow = &analysis->slow;

	put_name(object, "column", slow->column);
	put_value(object, "above", slow->column, slow->rows.nr, slow->above);
	put_number(object, "count", slow->rows.nr);
	put_optional(object, "disturbed", analysis->knows_disturbances, slow->nr_disturbed);
	put_number(object, "unjudged", slow->nr_unjudged);
	put_number(object, "passed_over", slow->nr_passed_over);
	put_number(object, "unexplained", slow->nr_unexplained);
	put_number(object, "frequent", slow->nr_frequent);
	put_value(object, "frequent_above", slow->column, slow->nr_frequent, slow->frequent_above);
}

static void put_groups(struct json_object *array, const struct analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->nr_groups; i++) {
		const struct group *group = &analysis->groups[i];
		struct json_object *object = put_object(array, NULL);
		struct summary summary = analysis->by ? summarize_rows(analysis->by, group->rows) :
							(struct summary){};

		put_name(object, "column", group->column ?: analysis->grouped_by);
		put_value(object, "key", group->column, group->column, group->key);
		put_number(object, "samples", group->rows.nr);
		put_optional(object, "disturbed", analysis->knows_disturbances,
			     count_flagged(analysis, group->rows, DISTURBED));
		put_number(object, "slow", count_flagged(analysis, group->rows, SLOW));
		put_summary(object, analysis->by, &summary);
	}
}

static void put_tail(struct json_object *array, const struct tail *tail)
{
	for (unsigned int i = 0; i < tail->nr; i++) {
		const struct contrast *contrast = &tail->contrasts[i];
		struct json_object *object = put_object(array, NULL);
		int decimals = 3 - (int)lround(log10(step_of(contrast->column)));

		put_name(object, "name", contrast->column);
		put_bool(object, "sets_apart", contrast->sets_apart);
		put_real(object, "ratio", contrast->ratio, 3);
		put_real(object, "middle", contrast->means[MIDDLE], decimals);
		for (int band = FIRST_TAIL; band < NR_BANDS; band++)
			put_real(object, percentile_names[P99 + band - FIRST_TAIL],
				 contrast->means[band], decimals);
	}
}

static void put_histogram(struct json_object *array, const struct analysis *analysis)
{
	struct histogram histogram = {};

	if (analysis->by)
		fill_histogram(&histogram, analysis, analysis->by, NR_TEXT_BINS);
	for (const struct bin *bin = histogram.bins; bin < histogram.bins + histogram.nr; bin++) {
		struct json_object *object = put_object(array, NULL);

		put_value(object, "from", analysis->by, true, bin->from);
		put_value(object, "to", analysis->by, true, bin->to);
		put_number(object, "count", bin->total);
	}
}

void put_overview(struct json_object *document, const struct analysis *analysis)
{
	const struct dataset *dataset = &analysis->dataset;
	struct json_object *notes;

	put_number(document, "samples", dataset->nr);
	put_optional(document, "clean", analysis->knows_disturbances, analysis->clean.nr);
	put_optional(document, "disturbed", analysis->knows_disturbances, analysis->disturbed.nr);
	put_optional(document, "tsc_hz", dataset->tsc_hz, dataset->tsc_hz);
	put_files(put_array(document, "files"), dataset);
	put_findings(put_array(document, "findings"), dataset);
	notes = put_array(document, "notes");
	for (unsigned int i = 0; i < dataset->nr_notes; i++)
		put_text(notes, NULL, dataset->notes[i]);
}

static void add_to_files(struct json_object *array, const struct analysis *analysis)
{
	for (unsigned int i = 0; i < analysis->dataset.nr_sources; i++) {
		struct json_object *object = json_object_array_get_idx(array, i);
		const struct column *column;
		struct summary summary =
			summarize_file(analysis, &analysis->dataset.sources[i], &column);

		put_name(object, "column", column);
		put_summary(object, column, &summary);
	}
}

void report_as_json(FILE *file, const struct analysis *analysis)
{
	struct json_object *document = new_document(REPORT_VERSION), *slow;
	struct rows listed = { analysis->slow.rows.list,
			       .nr = MIN(analysis->slow.rows.nr, MAX_SLOW_LISTED) };
	const struct dataset *dataset = &analysis->dataset;

	put_columns(put_array(document, "columns"), analysis);
	put_overview(document, analysis);
	add_to_files(typed_member(document, "files", json_type_array), analysis);
	slow = put_object(document, "slow");
	put_slow(slow, analysis);
	put_samples(put_array(slow, "samples"), analysis, listed);
	put_name(document, "by", analysis->by);
	put_samples(put_array(document, "worst"), analysis, analysis->worst);
	put_samples(put_array(document, "worst_disturbed"), analysis, analysis->worst_disturbed);
	put_groups(put_array(document, "groups"), analysis);
	put_tail(put_array(document, "tail"), &analysis->tail);
	put_histogram(put_array(document, "histogram"), analysis);
	if (dataset->snapshots.recorded)
		put_branches(put_object(document, "branches"), analysis);
	print_document(file, document);
}
