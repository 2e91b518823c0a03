// SPDX-License-Identifier: MIT
/* A comparison of two results of stat, as text and as JSON. */
#include <math.h>

#include "util/table.h"
#include "util/text.h"
#include "comparison.h"

const char *const verdict_names[] = {
	[WITHIN] = "within",
	[IMPROVED] = "improved",
	[REGRESSED] = "regressed",
	[NOT_COMPARABLE] = "not-comparable",
};

static uint64_t distance(const struct change *change)
{
	return change->new > change->old ? change->new - change->old : change->old - change->new;
}

static const char *verdict_of(const struct change *change)
{
	return change->unproven ? "unproven" : verdict_names[change->verdict];
}

/* Infinite for a rise from zero. */
static double per_cent(const struct change *change)
{
	double size = distance(change) ? 100 * (double)distance(change) / (double)change->old : 0;

	return change->new < change->old ? -size : size;
}

static double metric_per_cent(const struct metric_change *change)
{
	return change->new == change->old ? 0 : 100 * (change->new - change->old) / change->old;
}

static void add_metric_row(struct table *table, const struct metric_change *change)
{
	table_cell(table, "%s%s", change->name,
		   change->higher_is_better ? " (higher is better)" : "");
	table_cells(table, STRINGS(exact_real(change->old).text, exact_real(change->new).text));
	table_cell(table, "%+.7g", change->new - change->old);
	if (isfinite(metric_per_cent(change)))
		table_cell(table, "%+.3f%%", metric_per_cent(change));
	else
		table_cells(table, STRINGS(""));
	table_cell(table, "%.7g", change->allowed);
	table_cell(table, "%s", verdict_names[change->verdict]);
}

static void put_metric(struct json_object *object, const struct metric_change *change)
{
	put_text(object, "name", change->name);
	put_text(object, "better", change->higher_is_better ? "higher" : "lower");
	put_exact(object, "old", change->old);
	put_exact(object, "new", change->new);
	put_real(object, "percent", metric_per_cent(change), 6);
	put_exact(object, "allowed", change->allowed);
	put_text(object, "verdict", verdict_names[change->verdict]);
}

void print_changes(FILE *file, const struct comparison *comparison)
{
	struct table table = {};

	table_layout(&table, "%-*s %17s %17s %15s %10s %13s  %s");
	table_cells(&table, STRINGS("event", "old", "new", "change", "", "allowed", "verdict"));
	for (unsigned int i = 0; i < comparison->nr_changes; i++) {
		const struct change *change = &comparison->changes[i];

		table_cell(&table, change->unit ? "%s (%s)" : "%s", change->name, change->unit);
		table_number(&table, change->old);
		table_number(&table, change->new);
		table_cell(&table, "%c%s", change->new < change->old ? '-' : '+',
			   with_commas(distance(change)).text);
		if (isfinite(per_cent(change)))
			table_cell(&table, "%+.3f%%", per_cent(change));
		else
			table_cells(&table, STRINGS(""));
		table_cells(&table, STRINGS(with_commas(change->allowed).text, verdict_of(change)));
	}
	for (unsigned int i = 0; i < comparison->nr_metrics; i++)
		add_metric_row(&table, &comparison->metrics[i]);
	table_print(file, &table);
	for (unsigned int i = 0; i < comparison->notes.nr; i++)
		fprintf(file, "note: %s\n", comparison->notes.list[i].text);
}

void put_changes(struct json_object *document, const struct comparison *comparison)
{
	struct json_object *array;

	put_text(document, "verdict", verdict_names[comparison->verdict]);
	array = put_array(document, "counters");
	for (unsigned int i = 0; i < comparison->nr_changes; i++) {
		const struct change *change = &comparison->changes[i];
		struct json_object *object = put_object(array, NULL);

		put_text(object, "name", change->name);
		put_text(object, "unit", change->unit);
		put_number(object, "old", change->old);
		put_number(object, "new", change->new);
		put_real(object, "percent", per_cent(change), 6);
		put_number(object, "allowed", change->allowed);
		put_text(object, "verdict", verdict_of(change));
	}
	array = put_array(document, "metrics");
	for (unsigned int i = 0; i < comparison->nr_metrics; i++)
		put_metric(put_object(array, NULL), &comparison->metrics[i]);
	put_problems(document, "problems", &comparison->problems);
	put_problems(document, "notes", &comparison->notes);
}
