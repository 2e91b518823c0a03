/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checking a JSON document by parsing it. The unit tests use this too. A 32-bit test has no
 * json-c, and runs helpers/json-has.c instead.
 *
 * @text must be one valid document and nothing else. If it is not, every check fails.
 *
 * A path has the names of members and the indices of elements, with dots between them:
 * "counters.0.value". A step of "*" takes every element of an array, and "" is the document.
 *
 * A pattern is JSON whose strings may be in single quotes: "{'name':'cycles','min':0}".
 * An object matches if it has at least the pattern's members, an array if it has as many
 * elements and each matches, and a number if it is written alike. "*" alone matches any value.
 */
#ifndef SELFTESTS_JSON_H
#define SELFTESTS_JSON_H

#include <stdbool.h>

/* Whether a value at @path matches. If none does, it logs what is there. */
__attribute__((format(printf, 3, 4))) bool json_has(const char *text, const char *path,
						    const char *pattern, ...);

/* How many values at @path match, or -1 if @text is invalid. */
__attribute__((format(printf, 3, 4))) int json_count(const char *text, const char *path,
						     const char *pattern, ...);

/* How many strings at @path match the shell's pattern @glob, or -1 if @text is invalid. */
int json_count_like(const char *text, const char *path, const char *glob);

/* The sum of the values at @path, or -1 if there is none or one is not an integer. */
long json_sum(const char *text, const char *path);

/*
 * The first value at @path. If there is none, or it has another type, these log that and
 * return -1 or "". An integer keeps all 64 bits. A string lasts until another text is checked.
 */
__attribute__((format(printf, 2, 3))) long json_integer(const char *text, const char *path, ...);
__attribute__((format(printf, 2, 3))) double json_real(const char *text, const char *path, ...);
__attribute__((format(printf, 2, 3))) const char *json_string(const char *text, const char *path,
							      ...);

#endif
