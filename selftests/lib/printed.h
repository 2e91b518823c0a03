/* SPDX-License-Identifier: GPL-2.0 */
/* Running a shell command, and looking at what it printed. The unit tests use this too. */
#ifndef SELFTESTS_PRINTED_H
#define SELFTESTS_PRINTED_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

/* The latest command's standard output, with single spaces in place of runs of them. */
extern char printed[1 << 22];

/* Returns the exit status, or -1. */
__attribute__((format(printf, 1, 2))) int shell(const char *format, ...);

unsigned int times_printed(const char *text);

/* Whether the output has this text. If not, it logs the start of the output. */
__attribute__((format(printf, 1, 2))) bool shows(const char *format, ...);

#endif
