// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "json_in.h"

#define MAX_MIB	 64
#define MAX_SIZE ((size_t)MAX_MIB << 20)
#define UTF8_BOM "\xef\xbb\xbf"
#define CURE	 "write it with: pmcpin stat --json -o FILE"

/* The text ends with a NUL, which *size does not count. */
static char *read_whole(const char *path, const char *name, size_t *size)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	size_t room = BUFSIZ;
	char *text = NULL;

	*size = 0;
	do {
		room *= 2;
		text = must(realloc(text, room + 1));
		if (file)
			*size += fread(text + *size, 1, room - *size, file);
		if (!file || ferror(file))
			die("cannot read %s: %s; check the path", name, strerror(errno));
		if (*size >= MAX_SIZE)
			die("%s has %d MiB or more, so it is no result; " CURE, name, MAX_MIB);
	} while (!feof(file));
	fclose(file);
	text[*size] = '\0';
	return text;
}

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
	size_t size;
	char *text = read_whole(path, name, &size);
	size_t skip = strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM);
	struct json_object *document;

	if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2))
		die("%s is in UTF-16; convert it with: iconv -f UTF-16 -t UTF-8", name);
	if (skip + strspn(text + skip, " \t\r\n") == size)
		die("%s is empty; " CURE, name);
	document = parse(text + skip, size - skip, name);
	free(text);
	return document;
}
