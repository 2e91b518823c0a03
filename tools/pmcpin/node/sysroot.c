// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "sysroot.h"
#include "userlib/util/input.h"
#include "util/cli.h"

const char *node_root = "";

struct path path_of(const char *format, ...)
{
	va_list arguments;
	struct path path;

	va_start(arguments, format);
	vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	return path;
}

char *node_path(const char *path)
{
	return format_text("%s%s", node_root, path);
}

bool node_has(const char *path)
{
	AUTO_FREE char *whole = node_path(path);

	return !access(whole, F_OK);
}

FILE *node_open(const char *path)
{
	AUTO_FREE char *whole = node_path(path);

	return fopen(whole, "re");
}

char *node_line(const char *path)
{
	LINES(lines, node_open(path));
	const char *line = pmcpin_lines_next(&lines);

	return line ? must(strdup(line)) : NULL;
}

long node_number(const char *path)
{
	AUTO_FREE char *line = node_line(path);
	char *end = line;
	long number = line ? strtol(line, &end, 10) : 0;

	return end == line || *end ? NODE_NO_NUMBER : number;
}

struct cpus node_cpus(const char *path)
{
	AUTO_FREE char *line = node_line(path);

	return cpus_parse(line);
}

char *node_field(const char *path, const char *key)
{
	LINES(lines, node_open(path));
	size_t length = strlen(key);

	for (const char *line; (line = pmcpin_lines_next(&lines));) {
		if (strncmp(line, key, length) != 0)
			continue;
		line += length + strspn(line + length, " \t");
		if (*line++ == ':')
			return must(strdup(line + strspn(line, " \t")));
	}
	return NULL;
}

static int is_number(const struct dirent *entry)
{
	return isdigit((unsigned char)entry->d_name[0]);
}

int *node_numbers(const char *folder)
{
	AUTO_FREE char *path = node_path(folder);
	struct dirent **entries;
	int nr = scandir(path, &entries, is_number, versionsort), *numbers;

	if (nr < 0)
		return NULL;
	numbers = must(calloc(nr + 1, sizeof(*numbers)));
	for (numbers[nr] = -1; nr--; free(entries[nr]))
		numbers[nr] = (int)strtol(entries[nr]->d_name, NULL, 10);
	free(entries);
	return numbers;
}
