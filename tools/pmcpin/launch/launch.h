/* SPDX-License-Identifier: MIT */
/*
 * Runs a command in a set, with all its threads and children. A subcommand takes the steps in
 * this order: next_launch_option(), confine_command(), open_launch_set(), hold_signals(),
 * launch_command(), read_totals(), find_problems() and conclude().
 */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <sys/types.h>

#include "events.h"
#include "usage.h"
#include "util/clock.h"
#include "util/cpus.h"
#include "util/problems.h"

#define WAIT_HELP "      --wait             also wait for what COMMAND leaves running\n"
#define INHERITORS_HELP \
	"      --inheritors=N     allow N threads and children at once (default 1024)\n"

/**
 * struct launch - what to run, and how
 * @command: if it has no word, a signal is awaited instead
 * @events: from -e and -f
 * @cpus: the command's affinity; with none, it inherits ours
 * @inheritors: how many threads and children the command may have at once; 0 for the default
 * @wait: for descendants that outlive the command
 * @account: its times and faults are counted, so adopt its orphans, whose own would be lost
 * @rdpmc: the command may use rdpmc, and inherits the set's file
 * @perf: count through perf, and not the module
 * @sampling: the periods, or NULL if the set only counts
 * @interval: in nanoseconds, or 0
 * @tick: called after each interval with the time since the start, until it returns false;
 *	without a command, that ends the wait too
 * @forked: if it is set, the child waits until it has been called
 * @changed: if it is set, it gets all that waitpid() says, also of threads that we trace
 * @data: for those three
 */
struct launch {
	char **command;
	struct event_options events;
	struct cpus cpus;
	unsigned int inheritors;
	bool wait, account, rdpmc, perf;
	const struct pmcpin_sampling *sampling;
	uint64_t interval;
	bool (*tick)(void *data, uint64_t elapsed);
	void (*forked)(void *data, pid_t child);
	void (*changed)(void *data, pid_t pid, int status);
	void *data;
};

struct outcome {
	bool started; /* if not, the reason has been printed, and only status is set */
	int status;   /* as a shell reports it */
	int signal;   /* that killed the command, or 0 */
	bool running; /* under perf, whose totals do not say: it has left a process behind */
	struct usage usage;
};

/* As next_option(), but it puts -e, -f, --wait, --inheritors and the command into @launch. */
bool next_launch_option(int argc, char **argv, const char *help, struct launch *launch);

/* As pmcpin_open_list(), for a set that will count the command from its exec. */
int open_launch_set(struct pmcpin_set **set, const struct pmcpin_list *list,
		    const unsigned int *subset, size_t nr, const struct launch *launch,
		    struct pmcpin_error *why);

/* Run the command to its end, in @set unless that is NULL. */
void launch_command(const struct launch *launch, struct pmcpin_set *set, struct outcome *outcome);

/* Dies only if the totals cannot be read. find_problems() tells whether they are right. */
void read_totals(const struct pmcpin_set *set, struct pmcpin_totals *totals);

/* Add each reason why the totals are not the command's whole, true counts. */
void find_problems(const struct launch *launch, const struct pmcpin_totals *totals,
		   struct problems *problems);

/* Print the problems, and return our exit status. After Ctrl-C this may not return. */
int conclude(int status, const struct problems *problems);

#endif /* LAUNCH_H */
