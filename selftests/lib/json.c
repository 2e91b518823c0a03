// SPDX-License-Identifier: GPL-2.0
/* Checking a JSON document by parsing it, with json-c. */
#include <err.h>
#include <fnmatch.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"

static const char *written(struct json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

/* Even when strict, json-c takes NaN, Infinity, single quotes and raw control characters. */
static bool has_extension(const char *text)
{
	bool in_string = false;

	for (; *text; text++) {
		if (in_string ? (unsigned char)*text < ' ' : !!strchr("'NI", *text))
			return true;
		if (*text == '"')
			in_string = !in_string;
		else if (*text == '\\' && text[1])
			text++;
	}
	return false;
}

/* Returns NULL if @text is invalid. Loops ask about one text many times, so the last is kept. */
static struct json_object *parse(const char *text)
{
	static struct json_object *document;
	static char *parsed;
	struct json_tokener *tokener;

	if (document && !strcmp(text, parsed))
		return document;
	json_object_put(document);
	free(parsed);
	parsed = strdup(text);
	tokener = json_tokener_new();
	if (!parsed || !tokener)
		err(1, "no memory for a JSON document");

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	document = has_extension(text) ? NULL : json_tokener_parse_ex(tokener, text, -1);
	json_tokener_free(tokener);
	if (!document)
		fprintf(stderr, "# this is not one JSON document: %.4096s\n", text);
	return document;
}

static void collect(struct json_object *value, const char *path, struct json_object *found)
{
	size_t length = strcspn(path, ".");
	const char *rest = path + length + !!path[length];
	char step[64], *end;

	snprintf(step, sizeof(step), "%.*s", (int)length, path);
	if (!*path) {
		json_object_array_add(found, json_object_get(value));
	} else if (json_object_is_type(value, json_type_array)) {
		size_t index = strtoul(step, &end, 10);

		for (size_t i = 0; i < json_object_array_length(value); i++) {
			if (!strcmp(step, "*") || (!*end && i == index))
				collect(json_object_array_get_idx(value, i), rest, found);
		}
	} else if (json_object_object_get_ex(value, step, &value)) {
		collect(value, rest, found);
	}
}

/* An array of the values at @path, which lasts until the next call. NULL if @text is invalid. */
static struct json_object *find(const char *text, const char *path)
{
	struct json_object *document = parse(text);
	static struct json_object *found;

	json_object_put(found);
	found = document ? json_object_new_array() : NULL;
	if (found)
		collect(document, path, found);
	return found;
}

static bool matches(struct json_object *value, struct json_object *pattern)
{
	struct json_object *member;
	struct lh_entry *entry;

	if (json_object_get_type(value) != json_object_get_type(pattern))
		return false;

	switch (json_object_get_type(pattern)) {
	case json_type_object:
		for (entry = json_object_get_object(pattern)->head; entry; entry = entry->next) {
			if (!json_object_object_get_ex(value, lh_entry_k(entry), &member) ||
			    !matches(member, lh_entry_v(entry)))
				return false;
		}
		return true;
	case json_type_array:
		for (size_t i = 0; i < json_object_array_length(pattern); i++) {
			if (!matches(json_object_array_get_idx(value, i),
				     json_object_array_get_idx(pattern, i)))
				return false;
		}
		return json_object_array_length(value) == json_object_array_length(pattern);
	default:
		return !strcmp(written(value), written(pattern));
	}
}

static int count_matches(struct json_object *found, const char *pattern)
{
	enum json_tokener_error error;
	struct json_object *wanted;
	int nr = 0;

	if (!strcmp(pattern, "*"))
		return (int)json_object_array_length(found);
	wanted = json_tokener_parse_verbose(pattern, &error);
	if (error != json_tokener_success)
		errx(1, "the test's pattern is not JSON: %s", pattern);
	for (size_t i = 0; i < json_object_array_length(found); i++)
		nr += matches(json_object_array_get_idx(found, i), wanted);
	json_object_put(wanted);
	return nr;
}

static void log_miss(struct json_object *found, const char *path, const char *wanted)
{
	if (found)
		fprintf(stderr, "# wanted at '%s': %s\n# among: %.4096s\n", path, wanted,
			written(found));
}

bool json_has(const char *text, const char *path, const char *pattern, ...)
{
	struct json_object *found = find(text, path);
	char wanted[4096];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(wanted, sizeof(wanted), pattern, arguments);
	va_end(arguments);
	if (found && count_matches(found, wanted))
		return true;
	log_miss(found, path, wanted);
	return false;
}

int json_count(const char *text, const char *path, const char *pattern, ...)
{
	struct json_object *found = find(text, path);
	char wanted[4096];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(wanted, sizeof(wanted), pattern, arguments);
	va_end(arguments);
	return found ? count_matches(found, wanted) : -1;
}

int json_count_like(const char *text, const char *path, const char *glob)
{
	struct json_object *found = find(text, path);
	int nr = 0;

	if (!found)
		return -1;
	for (size_t i = 0; i < json_object_array_length(found); i++) {
		struct json_object *value = json_object_array_get_idx(found, i);

		nr += json_object_is_type(value, json_type_string) &&
		      !fnmatch(glob, json_object_get_string(value), FNM_NOESCAPE);
	}
	return nr;
}

static struct json_object *element(struct json_object *found, size_t index, const char *path,
				   enum json_type type)
{
	struct json_object *value = found ? json_object_array_get_idx(found, index) : NULL;

	if (json_object_is_type(value, type))
		return value;
	log_miss(found, path, json_type_to_name(type));
	return NULL;
}

long json_sum(const char *text, const char *path)
{
	struct json_object *found = find(text, path);
	size_t index = 0;
	long sum = 0;

	do {
		struct json_object *value = element(found, index, path, json_type_int);

		if (!value)
			return -1;
		sum += json_object_get_int64(value);
	} while (++index < json_object_array_length(found));
	return sum;
}

long json_integer(const char *text, const char *path, ...)
{
	struct json_object *value;
	char steps[256];
	va_list arguments;

	va_start(arguments, path);
	vsnprintf(steps, sizeof(steps), path, arguments);
	va_end(arguments);
	value = element(find(text, steps), 0, steps, json_type_int);
	if (!value)
		return -1;
	/* Each accessor clamps to its own range, so a negative number is zero to the first. */
	return (long)json_object_get_uint64(value) ?: json_object_get_int64(value);
}

double json_real(const char *text, const char *path, ...)
{
	struct json_object *value;
	char steps[256];
	va_list arguments;

	va_start(arguments, path);
	vsnprintf(steps, sizeof(steps), path, arguments);
	va_end(arguments);
	value = element(find(text, steps), 0, steps, json_type_double);
	return value ? json_object_get_double(value) : -1;
}

const char *json_string(const char *text, const char *path, ...)
{
	char steps[256];
	va_list arguments;

	va_start(arguments, path);
	vsnprintf(steps, sizeof(steps), path, arguments);
	va_end(arguments);
	return json_object_get_string(element(find(text, steps), 0, steps, json_type_string)) ?: "";
}
