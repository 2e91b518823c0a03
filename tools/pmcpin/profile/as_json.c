// SPDX-License-Identifier: MIT
/* A profile as JSON, which docs/sampling.md defines. Members may be added, but never changed. */
#include "util/json.h"
#include "profile.h"

#define REPORT_VERSION 1

static void put_code(struct json_object *object, const struct place *place, bool is_line)
{
	put_text(object, "function", place->function);
	put_text(object, "binary", place->binary ? place->binary->path : NULL);
	put_text(object, "declared_file", place->origin.file);
	put_optional(object, "declared_line", place->origin.file, place->origin.line);
	if (place->origin.offset)
		put_hex(object, "symbol_offset", place->origin.offset);
	if (!is_line)
		return;
	put_text(object, "file", place->file);
	put_optional(object, "line", place->file, place->line);
	if (!place->file)
		put_hex(object, "offset", place->offset);
}

static void put_inlined(struct json_object *array, const struct hot_row *function)
{
	for (const struct hot_row *stack = function->next_stack; stack; stack = stack->next_stack) {
		const struct place *outer = stack->place->inlined_into;
		struct json_object *object, *into;

		if (!outer)
			continue;
		object = put_object(array, NULL);
		put_number(object, "samples", stack->samples);
		for (into = put_array(object, "into"); outer; outer = outer->inlined_into)
			put_code(put_object(into, NULL), outer, false);
	}
}

static void put_data(struct json_object *object, const struct sampled_event *event,
		     const struct hot_row *row, bool is_address)
{
	struct json_object *sources;

	put_optional(object, "latency_sum", row->nr_latencies, row->latency_sum);
	put_optional(object, "latency_max", row->nr_latencies, row->latency_max);
	sources = is_address ? put_array(object, "sources") : object;
	for (uint32_t left = row->sources; left; left &= left - 1)
		put_text(sources, is_address ? NULL : "source",
			 source_name(event->encoding, __builtin_ctz(left)).text);
	if (!is_address)
		return;
	put_number(object, "pid", row->pid);
	put_hex(object, "address", row->address);
	put_text(object, "mapping", row->binary ? row->binary->path : NULL);
	put_text(object, "variable", row->variable);
	put_optional(object, "offset", row->variable, row->in_variable);
}

static void put_rows(struct json_object *array, const struct sampled_event *event,
		     const struct hot_table *table)
{
	for (uint32_t i = 0; i < table->shown.nr; i++) {
		struct json_object *object = put_object(array, NULL);
		const struct hot_row *row = &table->rows[table->shown.list[i]];

		put_number(object, "samples", row->samples);
		put_real(object, "share", (double)row->samples / (double)event->samples, 6);
		if (row->place)
			put_code(object, row->place, table == &event->lines);
		else
			put_data(object, event, row, table == &event->data);
		if (table == &event->functions)
			put_inlined(put_array(object, "inlined"), row);
	}
}

static void put_event(struct json_object *object, const struct sampled_event *event)
{
	put_text(object, "name", event->name);
	put_text(object, "core_type", event->core_type);
	put_number(object, "period", event->period);
	put_number(object, "samples", event->samples);
	put_number(object, "lost", event->lost);
	put_optional(object, "total", event->has_total, event->total);
	put_bool(object, "approximate", event->approximate);
	put_number(object, "skidded", event->skidded);
	put_rows(put_array(object, "functions"), event, &event->functions);
	put_rows(put_array(object, "lines"), event, &event->lines);
	put_rows(put_array(object, "data"), event, &event->data);
	put_rows(put_array(object, "sources"), event, &event->sources);
}

void profile_as_json(FILE *file, const struct profile *profile)
{
	struct json_object *document = new_document(REPORT_VERSION), *array;

	put_text(document, "kind", "profile");
	put_bool(document, "complete", !profile->problems.nr);
	put_problems(document, "problems", &profile->problems);
	put_problems(document, "notes", &profile->notes);
	put_optional(document, "status", profile->end, number_member(profile->end, "status"));
	array = put_array(document, "events");
	for (unsigned int i = 0; i < profile->nr_events; i++)
		put_event(put_object(array, NULL), &profile->events[i]);
	if (json_object_object_add(document, "recording", json_object_get(profile->start)))
		must(NULL);
	print_document(file, document);
}
