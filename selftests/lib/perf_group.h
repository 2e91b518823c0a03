/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf as a referee: it counts user mode with the raw events @configs, which end with 0, as one
 * group on the caller's type of core. No set may exist. These return 0 or a negative errno;
 * -ENODATA if the group did not run.
 */
#ifndef SELFTESTS_PERF_GROUP_H
#define SELFTESTS_PERF_GROUP_H

#include <stdint.h>

/* Two runs on silicon agree so well: in slots, as a fraction, and in a topdown share. */
#define SLOTS_TOLERANCE 0.2  /* a sibling thread takes half of the slots while it runs */
#define SHARE_TOLERANCE 0.05 /* for code whose pace a chain of dependencies sets */

/* A node is too busy to judge unless two of so many runs in a row agree within half of that. */
#define REFEREE_RUNS 10

int perf_count_call(const uint64_t *configs, void (*work)(unsigned long turns), unsigned long turns,
		    double *counts);

/* From its exec on. @argument may be NULL. */
int perf_count_program(const uint64_t *configs, const char *program, const char *argument,
		       double *counts);

#endif
