// SPDX-License-Identifier: MIT
/*
 * The loader of stat's JSON. Every later release must read what stat/result_json.c writes today.
 * Members that are unknown are ignored, and one of the wrong type is damage.
 */
#include <errno.h>
#include <inttypes.h>
#include <pmcpin.h>
#include <string.h>

#include "util/json.h"
#include "util/text.h"
#include "dataset.h"

#define UNKNOWN "unknown"

/* An object in a file, and how to say where it is. */
struct location {
	const char *path;
	struct json_object *object;
	char where[40];
};

static __attribute__((noreturn)) void damaged(const struct location *location, const char *key,
					      const char *fault)
{
	die("%s: \"%s\"%s %s; write the file with: pmcpin stat --json -o FILE", location->path, key,
	    location->where, fault);
}

/* Some tools rewrite 20000000 as 2e7. json-c turns what is too large into UINT64_MAX. */
static bool is_count(struct json_object *value)
{
	double real = json_object_get_double(value);

	if (json_object_is_type(value, json_type_double))
		return real >= 0 && real < 0x1p53 && real == (double)(uint64_t)real;
	return json_object_is_type(value, json_type_int) && real >= 0 &&
	       json_object_get_uint64(value) != UINT64_MAX;
}

/* NULL if it is absent or null. */
static struct json_object *member(const struct location *location, const char *key,
				  enum json_type type)
{
	static const char *const faults[] = {
		[json_type_boolean] = "is not true or false",
		[json_type_int] = "is not a whole number from 0 that fits 64 bits",
		[json_type_object] = "is not an object",
		[json_type_array] = "is not an array",
		[json_type_string] = "is not a string",
	};
	struct json_object *value = json_object_object_get(location->object, key);

	if (value && !(type == json_type_int ? is_count(value) : json_object_is_type(value, type)))
		damaged(location, key, faults[type]);
	return value;
}

static struct json_object *required(const struct location *location, const char *key,
				    enum json_type type)
{
	struct json_object *value = member(location, key, type);

	if (!value)
		damaged(location, key, "is missing");
	return value;
}

/* NULL if @value is. */
static char *text_of(struct json_object *value)
{
	int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	if (!value)
		return NULL;
	if (is_count(value))
		return format_text("%" PRIu64, json_object_get_uint64(value));
	if (json_object_is_type(value, json_type_string))
		return printable(json_object_get_string(value));
	return printable(must((void *)json_object_to_json_string_ext(value, style)));
}

static struct short_text hex_member(const struct location *location, const char *key)
{
	const char *text = json_object_get_string(member(location, key, json_type_string));
	struct short_text result = { UNKNOWN };
	uint64_t number;
	char *end;

	if (!text)
		return result;
	errno = 0;
	number = strtoull(text, &end, 16);
	if (strncasecmp(text, "0x", 2) != 0 || *end || errno)
		damaged(location, key, "is not a number such as \"0xc0\"");
	sprintf(result.text, "0x%" PRIx64, number);
	return result;
}

static const char *mode_member(const struct location *location, const char *key)
{
	return json_object_get_string(member(location, key, json_type_boolean)) ?: UNKNOWN;
}

/* They give only notes, so any that are damaged are as good as none. */
static struct column *read_runs(struct json_object *samples)
{
	struct column *runs;

	for (size_t i = 0; i < length_of(samples); i++) {
		if (!is_count(json_object_array_get_idx(samples, i)))
			return NULL;
	}
	runs = must(calloc(1, sizeof(*runs)));
	for (size_t i = 0; i < length_of(samples); i++)
		append_value(runs, json_object_get_uint64(json_object_array_get_idx(samples, i)));
	return runs;
}

static void read_counter(struct dataset *dataset, const struct location *location)
{
	AUTO_FREE char *name = text_of(required(location, "name", json_type_string));
	struct json_object *value = member(location, "value", json_type_int);
	struct column *column = add_column(dataset, name, MEASURE);

	if (!json_object_object_get_ex(location->object, "value", NULL))
		damaged(location, "value", "is missing");
	if (value)
		append_value(column, json_object_get_uint64(value));
	column->runs = read_runs(typed_member(location->object, "samples", json_type_array));
	column->encoding =
		format_text("config %s, aux %s, user %s, kernel %s",
			    hex_member(location, "config").text, hex_member(location, "aux").text,
			    mode_member(location, "user"), mode_member(location, "kernel"));
	column->counted = counted_by(location->object);
	column->unit = text_of(member(location, "unit", json_type_string));
	if (column->unit)
		append(&column->encoding, ", ", "unit %s", column->unit);
}

static void read_counters(struct dataset *dataset, const struct location *top)
{
	struct json_object *array = required(top, "counters", json_type_array);
	size_t nr = json_object_array_length(array);

	if (!nr || nr > PMCPIN_MAX_EVENTS)
		damaged(top, "counters", nr ? "is too long" : "is empty");
	for (size_t i = 0; i < nr; i++) {
		struct location location = { top->path, json_object_array_get_idx(array, i), "" };

		sprintf(location.where, " of counter %zu", i + 1);
		read_counter(dataset, &location);
	}
	nr = length_of(member(top, "skipped", json_type_array));
	if (nr)
		*APPEND(dataset->notes, dataset->nr_notes) =
			format_text("%s left out %zu event%s, which it lists under \"skipped\"",
				    top->path, nr, plural(nr));
	end_row(dataset);
	dataset->sources->nr = dataset->nr;
}

/* A gate must not pass on a damaged file, so this is stricter than read_machine(). */
static void read_source(struct source *source, const struct location *top)
{
	for (const struct fact_member *each = result_shape; each->key; each++) {
		struct location location = *top;

		if (each->parent) {
			location.object = member(top, each->parent, json_type_object);
			sprintf(location.where, " of \"%s\"", each->parent);
		}
		source->machine.facts[each->fact] =
			text_of(member(&location, each->key, each->type));
	}
	source->core_types = text_of(member(top, "core_types", json_type_string));
	source->cpus = text_of(member(top, "cpus", json_type_string));
	source->status = text_of(member(top, "exit_status", json_type_int));
	source->command = text_of(member(top, "command", json_type_array));
	source->backend = text_of(member(top, "backend", json_type_string)) ?: printable("module");
}

static char *why_unusable(const struct location *top)
{
	struct json_object *complete = member(top, "complete", json_type_boolean);
	struct json_object *problems = member(top, "problems", json_type_array);
	struct json_object *signal = member(top, "signal", json_type_int);

	if (length_of(problems)) {
		struct location first = { top->path, json_object_array_get_idx(problems, 0),
					  " of problem 1" };
		AUTO_FREE char *text = text_of(required(&first, "text", json_type_string));

		return format_text("%s is incomplete: %s", top->path, text);
	}
	if (complete && !json_object_get_boolean(complete))
		return format_text("%s is incomplete; measure again", top->path);
	if (signal)
		return format_text("the command of %s was killed by signal %d; measure again",
				   top->path, json_object_get_int(signal));
	return NULL;
}

void take_result(struct dataset *dataset, struct json_object *document)
{
	struct source *source = dataset->sources;
	struct location top = { source->name, document, "" };
	uint64_t version = json_object_get_uint64(required(&top, "version", json_type_int));

	if (version == RESULT_VERSION) {
		read_counters(dataset, &top);
		read_source(source, &top);
		source->unusable = why_unusable(&top);
	} else {
		source->unusable = format_text("%s has the unknown format version %" PRIu64
					       "; compare it with the pmcpin that wrote it",
					       source->name, version);
	}
	source->result = top.object;
}

void add_elapsed(struct dataset *dataset)
{
	struct source *source = dataset->sources;
	struct json_object *times = typed_member(source->result, "nanoseconds", json_type_object);
	struct location location = { source->name, typed_member(times, "elapsed", json_type_object),
				     " of \"elapsed\"" };
	struct column *column;

	if (!location.object || !dataset->nr || find_column(dataset, ELAPSED))
		return;
	/* A cell of the row that is there. */
	dataset->nr--;
	column = add_column(dataset, ELAPSED, MEASURE);
	column->runs = read_runs(typed_member(location.object, "samples", json_type_array));
	column->unit = format_text("ns");
	column->encoding = format_text("unit ns");
	append_value(column, json_object_get_uint64(required(&location, "value", json_type_int)));
	end_row(dataset);
}

void load_both_results(struct dataset *old, struct dataset *new, char *path)
{
	struct json_object *document, *other;

	add_sources(old, &path, 1);
	document = read_document(path, old->sources->name);
	take_result(old, document);
	other = typed_member(document, "vs", json_type_object);
	if (new && !other)
		usage_error("diff takes two files, or one result of stat --vs");
	if (new) {
		add_sources(new, &path, 1);
		append(&new->sources->name, " ", "(--vs)");
		take_result(new, other);
	}
}

void load_result(struct dataset *dataset, char *path)
{
	load_both_results(dataset, NULL, path);
}
