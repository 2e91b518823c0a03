// SPDX-License-Identifier: MIT
/* docs/sampling.md lists the members. Within a version, they are only added to. */
#include "util/json_in.h"
#include "util/json_out.h"
#include "util/words.h"
#include "profile.h"

#define REPORT_VERSION 1

static struct json_object *put_row(struct json_object *array, const struct sampled_event *event,
				   uint64_t samples)
{
	struct json_object *object = put_object(array, NULL);

	put_number(object, "samples", samples);
	put_real(object, "share", (double)samples / (double)event->samples, 6);
	return object;
}

static void put_origin_of(struct json_object *object, const struct origin *origin)
{
	put_text(object, "declared_file", origin->file);
	put_optional(object, "declared_line", origin->file, origin->line);
	if (origin->offset)
		put_hex(object, "symbol_offset", origin->offset);
}

static void put_spots(struct json_object *array, const struct profile *profile,
		      const struct sampled_event *event, const struct tally *spots)
{
	for (size_t i = 0; i < rows_shown(profile, spots); i++) {
		const struct spot *spot = spots->all[i];
		const struct place *place = spot->place;
		struct json_object *object = put_row(array, event, spot->samples);

		put_text(object, "function", place->function);
		put_text(object, "binary", place->binary ? place->binary->path : NULL);
		put_origin_of(object, &place->origin);
		if (spots != &event->lines)
			continue;
		put_text(object, "file", place->file);
		put_optional(object, "line", place->file, place->line);
		if (!place->file)
			put_hex(object, "offset", place->offset);
	}
}

static void put_latency(struct json_object *object, const struct latency *latency)
{
	put_optional(object, "latency_sum", latency->samples, latency->sum);
	put_optional(object, "latency_max", latency->samples, latency->max);
}

static void put_source(struct json_object *parent, const char *key,
		       const struct sampled_event *event, unsigned int code)
{
	AUTO_FREE char *name = source_name(event->encoding, code);

	put_text(parent, key, name);
}

static void put_datum(struct json_object *array, const struct sampled_event *event,
		      const struct datum *datum)
{
	struct json_object *object = put_row(array, event, datum->samples), *sources;

	put_latency(object, &datum->latency);
	sources = put_array(object, "sources");
	for (uint32_t left = datum->sources; left; left &= left - 1)
		put_source(sources, NULL, event, __builtin_ctz(left));
	put_number(object, "pid", datum->pid);
	put_hex(object, "address", datum->address);
	put_text(object, "mapping", datum->binary ? datum->binary->path : NULL);
	put_text(object, "variable", datum->variable);
	put_optional(object, "offset", datum->variable, datum->in_variable);
}

static void put_event(struct json_object *object, const struct profile *profile,
		      const struct sampled_event *event)
{
	struct json_object *array;

	put_text(object, "name", event->name);
	put_text(object, "core_type", event->core_type);
	put_number(object, "period", event->period);
	put_number(object, "samples", event->samples);
	put_number(object, "lost", event->lost);
	put_optional(object, "total", event->has_total, event->total);
	put_bool(object, "approximate", event->approximate);
	put_number(object, "skidded", event->skidded);
	put_spots(put_array(object, "functions"), profile, event, &event->functions);
	put_spots(put_array(object, "lines"), profile, event, &event->lines);
	array = put_array(object, "data");
	for (size_t i = 0; i < rows_shown(profile, &event->data); i++)
		put_datum(array, event, event->data.all[i]);
	array = put_array(object, "sources");
	for (unsigned int code = 0; code < NR_SOURCES; code++) {
		const struct latency *latency = &event->by_source[code];
		struct json_object *row;

		if (!latency->samples)
			continue;
		row = put_row(array, event, latency->samples);
		put_latency(row, latency);
		put_source(row, "source", event, code);
	}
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
		put_event(put_object(array, NULL), profile, &profile->events[i]);
	if (json_object_object_add(document, "recording", json_object_get(profile->start)))
		must(NULL);
	print_document(file, document);
}
