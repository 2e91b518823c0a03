// SPDX-License-Identifier: MIT
/*
 * A result as JSON. docs/command.md defines the format. Within a version, members
 * may be added, but none may go or change its meaning.
 */
#include "node/core_types.h"
#include "node/identity.h"
#include "util/json.h"
#include "result.h"

static void put_values(struct json_object *object, const char *key, const struct column *column)
{
	struct json_object *array = put_array(object, key);

	for (uint32_t row = 0; row < column->nr; row++) {
		if (has_value(column, row))
			put_number(array, NULL, value_at(column, row));
	}
}

static void put_runs(struct json_object *object, const struct column *column)
{
	struct summary summary = summarize(column);

	put_optional(object, "value", summary.count, summary.percentiles[P50]);
	put_optional(object, "min", summary.count, summary.min);
	put_optional(object, "max", summary.count, summary.max);
	put_values(object, "samples", column);
}

static void put_count(struct json_object *object, const struct result *result,
		      const struct count *count)
{
	const struct pmcpin_event *event = count->event;
	struct ratio ratio = ratio_of(result, count, WHOLE_RUN);
	struct short_text counter = counter_of(count);

	put_text(object, "name", event->name);
	put_text(object, "counter", *counter.text ? counter.text : NULL);
	put_runs(object, count->runs);
	put_text(object, "unit", unit_of(count->figures));
	put_hex(object, "config", event->config);
	put_hex(object, "aux", event->aux);
	put_bool(object, "user", event->flags & PMCPIN_COUNT_USER);
	put_bool(object, "kernel", event->flags & PMCPIN_COUNT_KERNEL);
	put_bool(object, "unchecked", event->traits & PMCPIN_EVENT_UNCHECKED);
	put_number(object, "group", count->group + 1);
	if (ratio.unit) {
		struct json_object *member = put_object(object, "ratio");

		put_real(member, "value", ratio.value, 6);
		put_text(member, "unit", ratio.unit);
	} else {
		put_text(object, "ratio", NULL);
	}
	put_text(object, "type", type_name(type_of(count)));
	put_optional(object, "cpu", count->cpu != ALL_CPUS, count->cpu);
	put_values(object, "intervals", count->intervals);
}

static void put_counts(struct json_object *counters, const struct result *result)
{
	struct json_object *parts = NULL;

	for (unsigned int i = 0; i < result->nr_counts; i++) {
		const struct count *count = &result->counts[i];
		struct json_object *object = put_object(count->part ? parts : counters, NULL);

		put_count(object, result, count);
		if (!count->part)
			parts = put_array(object, "parts");
	}
}

static void put_derived(struct json_object *object, const struct result *result,
			const struct derived *derived)
{
	struct real_summary summary = summarize_derived(result, derived);
	struct json_object *array;

	put_text(object, "name", derived->metric->name);
	put_exact(object, "value", summary.median);
	put_exact(object, "min", summary.min);
	put_exact(object, "max", summary.max);
	array = put_array(object, "samples");
	for (uint32_t run = derived->group; run < result->runs.nr; run += result->nr_groups)
		put_exact(array, NULL, derived_in_run(derived, run));
	put_text(object, "unit", derived->metric->unit);
	put_text(object, "formula", derived->metric->text);
	put_number(object, "group", derived->group + 1);
	put_text(object, "type", type_name(derived->type));
	put_optional(object, "cpu", derived->cpu != ALL_CPUS, derived->cpu);
	array = put_array(object, "intervals");
	for (uint32_t interval = 0; interval < result->intervals.nr; interval++)
		put_exact(array, NULL, derived_in_interval(derived, interval));
}

static void put_metrics(struct json_object *metrics, const struct result *result)
{
	struct json_object *parts = NULL;

	for (unsigned int i = 0; i < result->nr_derived; i++) {
		const struct derived *derived = &result->derived[i];
		struct json_object *object;

		if (derived->metric->hidden)
			continue;
		object = put_object(derived->part ? parts : metrics, NULL);
		put_derived(object, result, derived);
		if (!derived->part)
			parts = put_array(object, "parts");
	}
}

static void put_topdown(struct json_object *document, const struct result *result)
{
	struct json_object *object, *shares, *errors, *formulas;
	struct topdown topdown;

	if (!topdown_of(result, &topdown)) {
		put_text(document, "topdown", NULL);
		return;
	}
	object = put_object(document, "topdown");
	put_number(object, "level", topdown.nr == PMCPIN_NR_SHARES ? 2 : 1);
	put_text(object, "type", type_name(type_of(topdown.base)));
	put_number(object, "slots", topdown.slots);
	shares = put_object(object, "shares");
	errors = put_object(object, "errors");
	for (struct share *share = topdown.shares; share < topdown.shares + topdown.nr; share++) {
		put_real(shares, share->name, share->value, 6);
		put_real(errors, share->name, share->error, 6);
	}
	put_text(object, "method", topdown.method);
	formulas = put_object(object, "formulas");
	for (unsigned int i = 0; i < result->nr_derived; i++) {
		const struct derived *derived = &result->derived[i];

		if (derived->metric->hidden && !derived->part)
			put_text(formulas, derived->name, derived->metric->text);
	}
}

/* Where the counting was. */
static void put_scope(struct json_object *document, const struct result *result)
{
	AUTO_FREE char *types = NULL;

	for (uint32_t type = 1; result->types >> type; type++) {
		if (result->types >> type & 1)
			append(&types, ",", "%s", type_name(type));
	}
	put_text(document, "cpus", result->cpus ? cpus_format(result->cpus).text : NULL);
	put_text(document, "affinity",
		 result->affinity ? cpus_format(result->affinity).text : NULL);
	put_text(document, "core_types", types);
}

struct json_object *result_document(const struct result *result)
{
	struct json_object *document = new_document(RESULT_VERSION);
	struct json_object *counters = put_array(document, "counters");
	struct json_object *times = put_object(document, "nanoseconds");

	put_counts(counters, result);
	put_metrics(put_array(document, "metrics"), result);
	put_skipped(document, &result->skipped);
	for (int i = 0; i < NR_TIMES; i++)
		put_runs(put_object(times, time_names[i]), result->times[i]);
	put_values(document, "interval_ends", result->interval_ends);
	put_topdown(document, result);
	put_bool(document, "complete", !result->problems.nr);
	put_problems(document, "problems", &result->problems);
	put_command(document, result->command, result->date);
	put_number(document, "exit_status", result->status);
	put_optional(document, "signal", result->signal, result->signal);
	put_number(document, "repeats", result->repeats);
	put_text(document, "label", result->label);
	put_text(document, "backend", result->perf ? "perf" : "module");
	put_text(document, "backend_reason", result->perf ?: "");
	put_scope(document, result);
	put_origin(document, result->cpu);
	return document;
}

void print_json(FILE *file, const struct result *result)
{
	print_document(file, result_document(result));
}
