// SPDX-License-Identifier: MIT
/* Building and printing JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli.h"
#include "json_out.h"
#include "text.h"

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
	char *valid = text ? valid_utf8(text) : NULL;

	put(parent, key, valid ? must(json_object_new_string(valid)) : NULL);
	free(valid);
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
	char *text = format_text("0x%" PRIx64, number);

	put_text(parent, key, text);
	free(text);
}

void put_real(struct json_object *parent, const char *key, double number, int decimals)
{
	char *text = format_text("%.*f", decimals, number);

	put(parent, key, isfinite(number) ? must(json_object_new_double_s(number, text)) : NULL);
	free(text);
}

void print_document(FILE *file, struct json_object *document)
{
	int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = must((void *)json_object_to_json_string_ext(document, style));

	fprintf(file, "%s\n", text);
	json_object_put(document);
}
