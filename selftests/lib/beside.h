/* SPDX-License-Identifier: GPL-2.0 */
/* Finding known-loop and the programs of helpers/, which a real node does not have on its PATH. */
#ifndef SELFTESTS_BESIDE_H
#define SELFTESTS_BESIDE_H

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The instructions of known-loop. */
#define KNOWN_LOOP 20000004L

/* The path of @name in the test's own folder. It lasts until the next call. */
static inline const char *beside_test(const char *name)
{
	static char path[PATH_MAX];
	char *test = realpath("/proc/self/exe", NULL);

	snprintf(path, sizeof(path), "%s/%s", dirname(test), name);
	free(test);
	return path;
}

/* Have the shell look in the test's own folder too, where the examples are installed. */
static inline int search_beside_test(void)
{
	char *path;
	int error;

	if (asprintf(&path, "%s:%s", getenv("PATH") ?: "/usr/bin:/bin", beside_test("")) < 0)
		return -1;
	error = setenv("PATH", path, 1);
	free(path);
	return error;
}

#endif
