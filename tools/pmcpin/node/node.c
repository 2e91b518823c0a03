// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "node.h"
#include "util/words.h"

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
	FILE *file = node_open(path);
	char *line = NULL;
	size_t size;

	if (!file)
		return NULL;
	if (getline(&line, &size, file) < 0) {
		free(line);
		line = NULL;
	} else {
		line[strcspn(line, "\n")] = '\0';
	}
	fclose(file);
	return line;
}

long node_number(const char *path)
{
	char *line = node_line(path), *end = line;
	long number = line ? strtol(line, &end, 10) : 0;

	if (end == line || *end)
		number = NODE_NO_NUMBER;
	free(line);
	return number;
}

struct cpus node_cpus(const char *path)
{
	char *line = node_line(path);
	struct cpus cpus;

	cpus_parse(&cpus, line ?: "");
	free(line);
	return cpus;
}

char *node_field(const char *path, const char *key)
{
	FILE *file = node_open(path);
	char *line = NULL, *value = NULL;
	size_t size, length = strlen(key);

	if (!file)
		return NULL;
	while (!value && getline(&line, &size, file) >= 0) {
		const char *rest;

		if (strncmp(line, key, length) != 0)
			continue;
		rest = line + length + strspn(line + length, " \t");
		if (*rest++ != ':')
			continue;
		rest += strspn(rest, " \t");
		value = format_text("%.*s", (int)strcspn(rest, "\n"), rest);
	}
	free(line);
	fclose(file);
	return value;
}

static int is_number(const struct dirent *entry)
{
	return isdigit((unsigned char)entry->d_name[0]);
}

int node_each_number(const char *folder, void (*visit)(int number, void *data), void *data)
{
	AUTO_FREE char *path = node_path(folder);
	struct dirent **entries;
	int nr = scandir(path, &entries, is_number, versionsort);

	if (nr < 0)
		return -errno;
	for (int i = 0; i < nr; i++) {
		visit((int)strtol(entries[i]->d_name, NULL, 10), data);
		free(entries[i]);
	}
	free(entries);
	return 0;
}
