/* SPDX-License-Identifier: MIT */
/* Reads /proc, /sys and /dev, of this machine or of a copy. Nothing here writes. */
#ifndef SYSROOT_H
#define SYSROOT_H

#include <limits.h>
#include <stdio.h>

#include "util/cpus.h"

#define SYS_CPU	     "/sys/devices/system/cpu"
#define SYS_SIBLINGS SYS_CPU "/cpu%d/topology/thread_siblings_list"
#define SYS_PMUS     "/sys/bus/event_source/devices"

/* Goes before every path: empty, or the folder that holds the copy. */
extern const char *node_root;

struct path {
	char text[128];
};

__attribute__((format(printf, 1, 2))) struct path path_of(const char *format, ...);

/* A path with numbers in it, which lasts until the end of the statement. */
#define PATH(...) (path_of(__VA_ARGS__).text)

/* The path under the root. The caller frees it. */
char *node_path(const char *path);
bool node_has(const char *path);
FILE *node_open(const char *path);

/* A file's first line, which the caller frees; or NULL. */
char *node_line(const char *path);

/* A file's number, or NODE_NO_NUMBER. */
#define NODE_NO_NUMBER LONG_MIN
long node_number(const char *path);

/* A file's list of CPUs, which is empty if the file is missing or has none. */
struct cpus node_cpus(const char *path);

/* What follows the first "@key:" at the start of a line, which the caller frees; or NULL. */
char *node_field(const char *path, const char *key);

/*
 * The entries of a folder that are named by a number, in rising order and ending with -1. The
 * caller frees the array. If the folder cannot be read, it is NULL and errno is set.
 */
int *node_numbers(const char *folder);

#endif /* SYSROOT_H */
