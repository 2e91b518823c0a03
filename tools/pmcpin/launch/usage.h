/* SPDX-License-Identifier: MIT */
/* What a command used, from its exec on, and perf's software events that stand for it. */
#ifndef LAUNCH_USAGE_H
#define LAUNCH_USAGE_H

#include <pmcpin.h>
#include <stdbool.h>
#include <sys/types.h>

#include "util/problems.h"

enum {
	TIME_ELAPSED, /* times are in nanoseconds */
	TIME_USER,
	TIME_SYSTEM,
	MINOR_FAULTS,
	MAJOR_FAULTS,
	SWITCHES,
	MIGRATIONS,
	NR_FIGURES
};

#define NR_TIMES (TIME_SYSTEM + 1)

/* A software event is a sum of figures, and is given as a mask of them. */
#define FIGURE(n) (1U << (n))
#define OF_RUSAGE \
	(FIGURE(TIME_USER) | FIGURE(TIME_SYSTEM) | FIGURE(MINOR_FAULTS) | FIGURE(MAJOR_FAULTS))
#define OF_TALLIES (FIGURE(SWITCHES) | FIGURE(MIGRATIONS))

/* The figures of the event that the first @length bytes of @name stand for, or 0. */
unsigned int software_figures(const char *name, size_t length);

/* NULL for a plain count. */
static inline const char *unit_of(unsigned int figures)
{
	return figures & (FIGURE(NR_TIMES) - 1) ? "ns" : NULL;
}

/* Starts as zeros. */
struct usage {
	uint64_t of[NR_FIGURES];
	bool partial; /* the kernel has dropped some process's times and faults */
};

uint64_t sum_figures(const struct usage *usage, unsigned int figures);

/* Before the fork, and in the child just before its exec. */
void begin_usage(void);
void note_exec(void);

/* waitpid(-1, @status, WNOHANG) that adds to @usage. */
pid_t reap_child(struct usage *usage, int *status);

/* For a subreaper: reap what has ended, and tell whether the command has a process left. */
bool has_descendants(struct usage *usage);

/* Take away what the child used before its exec. */
void subtract_own_usage(struct usage *usage);

/* Complete @usage once the totals of the command's set have been read. */
void end_usage(struct usage *usage, const struct pmcpin_totals *totals);

/* Add each reason why these @figures are not the whole command's, though its counts are. */
void find_unaccounted(const struct usage *usage, const struct pmcpin_totals *totals,
		      unsigned int figures, bool perf, struct problems *problems);

#endif /* LAUNCH_USAGE_H */
