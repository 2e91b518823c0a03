/* SPDX-License-Identifier: MIT */
/* Running a command in a set, with all its threads and children. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <pmcpin.h>
#include <stdbool.h>
#include <sys/types.h>

#include "util/clock.h"
#include "util/problems.h"

#define INHERITORS_HELP \
	"      --inheritors=N     allow N threads and children at once (default 1024)\n"

/**
 * struct launch - what to run, and how
 * @command: if it has no word, a signal is awaited instead
 * @inheritors: how many threads and children it may have at once
 * @wait: for descendants that outlive the command
 * @pass_fd: the command gets the set's file
 * @interval: in nanoseconds, or 0
 * @tick: called after each interval with the time since the start, until it returns false;
 *	without a command, that ends the wait too
 * @forked: if it is set, the child waits until it has been called
 * @changed: if it is set, it gets all that waitpid() says, also of threads that we trace
 * @data: for those three
 */
struct launch {
	char **command;
	unsigned int inheritors;
	bool wait, pass_fd;
	uint64_t interval;
	bool (*tick)(void *data, uint64_t elapsed);
	void (*forked)(void *data, pid_t child);
	void (*changed)(void *data, pid_t pid, int status);
	void *data;
};

enum {
	TIME_ELAPSED,
	TIME_USER,
	TIME_SYSTEM,
	NR_TIMES
};

struct outcome {
	bool started; /* if not, the reason has been printed, and only status is set */
	int status;   /* as a shell reports it */
	int signal;   /* that killed the command, or 0 */
	uint64_t nanoseconds[NR_TIMES];
};

/* The argument of --inheritors, or a usage error. */
unsigned int parse_inheritors(const char *text);

/* The flags with which to open the set. */
uint64_t launch_flags(const struct launch *launch);

/* Run the command to its end, in a new set unless that is NULL. hold_signals() comes first. */
void launch_command(const struct launch *launch, struct pmcpin_set *set, struct outcome *outcome);

/* Dies only if there are none. What is wrong with them is for the calls below. */
void read_totals(const struct pmcpin_set *set, struct pmcpin_totals *totals);

/* Add each reason why the totals are not the command's whole, true counts. */
void find_problems(const struct launch *launch, const struct pmcpin_totals *totals,
		   struct problems *problems);

/* Print the problems, and return our exit status. After Ctrl-C this may not return. */
int conclude(int status, const struct problems *problems);

#endif /* LAUNCH_H */
