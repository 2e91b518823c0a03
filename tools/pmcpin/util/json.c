// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "json.h"
#include "perf_output.h"
#include "text.h"
#include "userlib/core/counters.h"
#include "userlib/util/input.h"

#define MAX_MIB 64
#define CURE	"write it with: pmcpin stat --json -o FILE"

static size_t line_at(const char *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return line;
}

static struct json_object *parse(const char *text, size_t size, const char *name)
{
	struct json_tokener *tokener = must(json_tokener_new());
	struct json_object *document;
	enum json_tokener_error err;
	size_t end;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	document = json_tokener_parse_ex(tokener, text, (int)size + 1);
	err = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (err && end >= size)
		die("%s is cut short; " CURE, name);
	if (err || end < size)
		die("%s:%zu: this is not valid JSON (%s); " CURE, name, line_at(text, end),
		    json_tokener_error_desc(err ?: json_tokener_error_parse_unexpected));
	if (!json_object_is_type(document, json_type_object))
		die("%s does not hold a JSON object; " CURE, name);
	return document;
}

static void refuse_large_file(const char *path, const char *name)
{
	struct stat status;
	char start[BUFSIZ] = "";
	FILE *file = NULL;

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		file = fopen(path, "re");
	if (file && fread(start, 1, sizeof(start) - 1, file))
		refuse_perf_output(start, name);
	die("%s has %d MiB or more, so it is no result; " CURE, name, MAX_MIB);
}

struct json_object *read_document(const char *path, const char *name)
{
	AUTO_FREE char *text = NULL;
	size_t size, skip;

	text = pmcpin_read_file(path, (MAX_MIB << 20) - 1, &size);
	if (!text && errno == EFBIG)
		refuse_large_file(path, name);
	if (!text && errno == ENOMEM)
		must(NULL);
	if (!text)
		die("cannot read %s: %s; check the path", name, strerror(errno));
	skip = bom_length(text, name);
	refuse_perf_output(text + skip, name);
	if (skip + strspn(text + skip, " \t\r\n") == size)
		die("%s is empty; " CURE, name);
	return parse(text + skip, size - skip, name);
}

static struct json_object *put(struct json_object *parent, const char *key,
			       struct json_object *value)
{
	if (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value))
		must(NULL);
	return value;
}

struct json_object *new_document(int version)
{
	struct json_object *document = must(json_object_new_object());

	put_number(document, "version", version);
	return document;
}

struct json_object *put_object(struct json_object *parent, const char *key)
{
	return put(parent, key, must(json_object_new_object()));
}

struct json_object *put_array(struct json_object *parent, const char *key)
{
	return put(parent, key, must(json_object_new_array()));
}

void put_text(struct json_object *parent, const char *key, const char *text)
{
	AUTO_FREE char *valid = text ? valid_utf8(text) : NULL;

	put(parent, key, valid ? must(json_object_new_string(valid)) : NULL);
}

void put_number(struct json_object *parent, const char *key, uint64_t number)
{
	put(parent, key, must(json_object_new_uint64(number)));
}

void put_optional(struct json_object *parent, const char *key, bool known, uint64_t number)
{
	put(parent, key, known ? must(json_object_new_uint64(number)) : NULL);
}

void put_bool(struct json_object *parent, const char *key, bool value)
{
	put(parent, key, must(json_object_new_boolean(value)));
}

void put_hex(struct json_object *parent, const char *key, uint64_t number)
{
	AUTO_FREE char *text = format_text("0x%" PRIx64, number);

	put_text(parent, key, text);
}

void put_real(struct json_object *parent, const char *key, double number, int decimals)
{
	AUTO_FREE char *text = format_text("%.*f", decimals, number);

	put(parent, key, isfinite(number) ? must(json_object_new_double_s(number, text)) : NULL);
}

void put_exact(struct json_object *parent, const char *key, double number)
{
	struct short_text text = exact_real(number);

	put(parent, key,
	    isfinite(number) ? must(json_object_new_double_s(number, text.text)) : NULL);
}

void put_counters(struct json_object *parent, const char *key, uint32_t general, uint32_t fixed)
{
	struct json_object *array = put_array(parent, key);

	for (uint64_t mask = join_counters(general, fixed); mask; mask &= mask - 1)
		put_text(array, NULL, pmcpin_counter_name(counter_at(__builtin_ctzll(mask))).text);
}

void print_document(FILE *file, struct json_object *document)
{
	int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = must((void *)json_object_to_json_string_ext(document, style));

	fprintf(file, "%s\n", text);
	json_object_put(document);
}
