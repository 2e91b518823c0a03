// SPDX-License-Identifier: MIT
/*
 * Every later release must read what result_json.c writes today. Members that
 * are unknown are ignored, and one of the wrong type is damage.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"
#include "util/json_in.h"
#include "stat/result.h"
#include "saved.h"
#include "util/text.h"

#define UNKNOWN "unknown"

static const struct fact {
	const char *name, *parent, *key;
	enum json_type type;
	bool must_agree;
} facts[] = {
	{ "CPU vendor", "cpu", "vendor", json_type_string, true },
	{ "CPU family", "cpu", "family", json_type_int, true },
	{ "CPU model", "cpu", "model", json_type_int, true },
	{ "CPU name", "cpu", "name", json_type_string, true },
	{ "type of core", NULL, "core_types", json_type_string, true },
	{ "list of whole CPUs", NULL, "cpus", json_type_string, true },
	{ "exit status", NULL, "exit_status", json_type_int, true },
	{ "CPU stepping", "cpu", "stepping", json_type_int, false },
	{ "microcode", "cpu", "microcode", json_type_string, false },
	{ "hypervisor", NULL, "hypervisor", json_type_boolean, false },
	{ "kernel", NULL, "kernel", json_type_string, false },
	{ "host", NULL, "host", json_type_string, false },
	{ "command", NULL, "command", json_type_array, false },
};

_Static_assert(ARRAY_SIZE(facts) == NR_FACTS, "NR_FACTS is out of date");

/* An object in a file, and how to say where it is. */
struct place {
	const char *path;
	struct json_object *object;
	char where[40];
};

static __attribute__((noreturn)) void damaged(const struct place *place, const char *key,
					      const char *fault)
{
	die("%s: \"%s\"%s %s; write the file with: pmcpin stat --json -o FILE", place->path, key,
	    place->where, fault);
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
static struct json_object *member(const struct place *place, const char *key, enum json_type type)
{
	static const char *const faults[] = {
		[json_type_boolean] = "is not true or false",
		[json_type_int] = "is not a whole number from 0 that fits 64 bits",
		[json_type_object] = "is not an object",
		[json_type_array] = "is not an array",
		[json_type_string] = "is not a string",
	};
	struct json_object *value = json_object_object_get(place->object, key);

	if (value && !(type == json_type_int ? is_count(value) : json_object_is_type(value, type)))
		damaged(place, key, faults[type]);
	return value;
}

static struct json_object *required(const struct place *place, const char *key, enum json_type type)
{
	struct json_object *value = member(place, key, type);

	if (!value)
		damaged(place, key, "is missing");
	return value;
}

static char *text_of(struct json_object *value)
{
	int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	if (!value)
		return printable(UNKNOWN);
	if (is_count(value))
		return format_text("%" PRIu64, json_object_get_uint64(value));
	if (json_object_is_type(value, json_type_string))
		return printable(json_object_get_string(value));
	return printable(must((void *)json_object_to_json_string_ext(value, style)));
}

static struct short_text hex_member(const struct place *place, const char *key)
{
	const char *text = json_object_get_string(member(place, key, json_type_string));
	struct short_text result = { UNKNOWN };
	uint64_t number;
	char *end;

	if (!text)
		return result;
	errno = 0;
	number = strtoull(text, &end, 16);
	if (strncasecmp(text, "0x", 2) != 0 || *end || errno)
		damaged(place, key, "is not a number such as \"0xc0\"");
	sprintf(result.text, "0x%" PRIx64, number);
	return result;
}

static const char *mode_member(const struct place *place, const char *key)
{
	return json_object_get_string(member(place, key, json_type_boolean)) ?: UNKNOWN;
}

static void read_count(struct saved_count *count, const struct place *place)
{
	struct json_object *value = member(place, "value", json_type_int);

	count->name = text_of(required(place, "name", json_type_string));
	if (!json_object_object_get_ex(place->object, "value", NULL))
		damaged(place, "value", "is missing");
	count->counted = value;
	count->value = json_object_get_uint64(value);
	count->encoding =
		format_text("config %s, aux %s, user %s, kernel %s",
			    hex_member(place, "config").text, hex_member(place, "aux").text,
			    mode_member(place, "user"), mode_member(place, "kernel"));
}

static void read_counts(struct saved *saved, const struct place *top)
{
	struct json_object *array = required(top, "counters", json_type_array);

	saved->nr_counts = json_object_array_length(array);
	if (!saved->nr_counts || saved->nr_counts > PMCPIN_MAX_EVENTS)
		damaged(top, "counters", saved->nr_counts ? "is too long" : "is empty");
	saved->counts = must(calloc(saved->nr_counts, sizeof(*saved->counts)));
	for (size_t i = 0; i < saved->nr_counts; i++) {
		struct place place = { top->path, json_object_array_get_idx(array, i), "" };

		sprintf(place.where, " of counter %zu", i + 1);
		read_count(&saved->counts[i], &place);
	}
}

static void read_facts(struct saved *saved, const struct place *top)
{
	for (size_t i = 0; i < NR_FACTS; i++) {
		const struct fact *fact = &facts[i];
		struct place place = *top;

		if (fact->parent) {
			place.object = member(top, fact->parent, json_type_object);
			sprintf(place.where, " of \"%s\"", fact->parent);
		}
		saved->facts[i] = (struct saved_fact){
			.name = fact->name,
			.text = text_of(member(&place, fact->key, fact->type)),
			.must_agree = fact->must_agree,
		};
	}
}

static char *find_flaw(const struct place *top)
{
	struct json_object *complete = member(top, "complete", json_type_boolean);
	struct json_object *problems = member(top, "problems", json_type_array);
	struct json_object *signal = member(top, "signal", json_type_int);

	if (problems && json_object_array_length(problems)) {
		struct place first = { top->path, json_object_array_get_idx(problems, 0),
				       " of problem 1" };
		char *text = text_of(required(&first, "text", json_type_string));
		char *flaw = format_text("%s is incomplete: %s", top->path, text);

		free(text);
		return flaw;
	}
	if (complete && !json_object_get_boolean(complete))
		return format_text("%s is incomplete; measure again", top->path);
	if (signal)
		return format_text("the command of %s was killed by signal %d; measure again",
				   top->path, json_object_get_int(signal));
	return NULL;
}

void read_saved(struct saved *saved, const char *path)
{
	struct place top = {};
	uint64_t version;

	*saved = (struct saved){ .path = printable(strcmp(path, "-") ? path : "standard input") };
	top.path = saved->path;
	top.object = read_document(path, saved->path);
	version = json_object_get_uint64(required(&top, "version", json_type_int));
	if (version == RESULT_VERSION) {
		read_counts(saved, &top);
		read_facts(saved, &top);
		saved->status = json_object_get_uint64(member(&top, "exit_status", json_type_int));
		saved->flaw = find_flaw(&top);
	} else {
		saved->flaw = format_text("%s has the unknown format version %" PRIu64 "; %s",
					  saved->path, version,
					  "compare it with the pmcpin that wrote it");
	}
	json_object_put(top.object);
}
