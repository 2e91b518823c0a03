// SPDX-License-Identifier: MIT
/* Reading a file of JSON. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "json_in.h"
#include "text.h"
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

struct json_object *read_document(const char *path, const char *name)
{
	size_t size, skip;
	char *text = pmcpin_read_file(path, (MAX_MIB << 20) - 1, &size);
	struct json_object *document;

	if (!text && errno == EFBIG)
		die("%s has %d MiB or more, so it is no result; " CURE, name, MAX_MIB);
	if (!text && errno == ENOMEM)
		must(NULL);
	if (!text)
		die("cannot read %s: %s; check the path", name, strerror(errno));
	skip = bom_length(text, name);
	if (skip + strspn(text + skip, " \t\r\n") == size)
		die("%s is empty; " CURE, name);
	document = parse(text + skip, size - skip, name);
	free(text);
	return document;
}
