/* SPDX-License-Identifier: GPL-2.0 */
/* Running the command, and reading the counts that it printed. */
#ifndef SELFTESTS_COUNTS_H
#define SELFTESTS_COUNTS_H

#include <stdbool.h>
#include <sys/types.h>

/* Make a file's text the output, without the cost of a process. */
bool show_file(const char *path);

/* Start a shell command whose file 9 is a pipe that is full, and that nobody reads. */
pid_t start_stalled(const char *command);

/* Send a signal, and return the status as wait() gives it; or kill it and return -1. */
int status_after(pid_t pid, int signal);

/* The number after the first @text in the output, or -1. */
long number_after(const char *text);

/* The count of the first event in the JSON that was printed, or -1. */
long first_count(void);

/* Whether a count that was printed is @expected, by the rule of count_is(). */
bool counts(long expected, long seen);

/* Whether the JSON that was printed has a problem with this code. */
bool has_problem(const char *code);

/*
 * Whether a count is that of known-loop so many times, and of the shells around it. Outside the
 * test machine other programs may add to it, so there it has no upper limit.
 */
bool about_loops(double count, long loops);

/* The same, with the upper limit everywhere. */
bool about_loops_alone(double count, long loops);

enum column {
	CSV_VALUE = 0,
	CSV_RATIO = 7,
	CSV_TIME = 15,
};

/* A number from the CSV's row for @event, after @skip such rows; or -1. No text has a comma. */
double csv_cell(const char *event, unsigned int skip, enum column column);

long csv_value(const char *event);

#endif
