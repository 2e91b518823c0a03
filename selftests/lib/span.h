/* SPDX-License-Identifier: GPL-2.0 */
/* A set on every counter, and what it counts in a span during which something is done to it. */
#ifndef SELFTESTS_SPAN_H
#define SELFTESTS_SPAN_H

#include <sys/syscall.h>

#include "plan.h"

/* The work of a span, unless another thread acts while the owner runs. */
#define SPAN_TURNS 4000

/* Who does the action. */
enum actor {
	BY_OWNER,
	WHILE_RUNNING, /* a thread on the next CPU, while the owner spins and reads */
	WHILE_ASLEEP,  /* a thread on the owner's CPU, while the owner waits for it */
	NR_ACTORS
};

struct call {
	long number;
	long args[6];
};

struct span {
	struct plan plan;
	struct pmcpin_set *set;
	unsigned int cpu; /* an index, as in cpus.h */
	bool stopped;
	uint64_t seen[PMCPIN_MAX_COUNTERS];
	uint64_t expected[PMCPIN_MAX_COUNTERS];
	uint64_t at_stop[PMCPIN_MAX_COUNTERS];
};

/* The functions that return bool log why they failed. */

/* Pin the caller to @cpu and open the set. span_open_plan() takes @span->plan as it is. */
bool span_open(struct span *span, unsigned int cpu, uint64_t flags);
bool span_open_plan(struct span *span, unsigned int cpu, uint64_t flags);

/* Stop the set. From then on, being exact means that its counts stay as they are. */
bool span_stop(struct span *span);

/* Measure a span with an action in the middle, which must succeed. */
bool span_call(struct span *span, enum actor actor, struct call call);
bool span_action(struct span *span, enum actor not_owner, bool (*action)(void *), void *argument);

/* The action is a write of @size bytes to a file. */
bool span_write(struct span *span, enum actor actor, const char *path, uint32_t offset,
		const void *bytes, size_t size);

/* It changes a setting, which settings_restore() puts back. */
bool span_change(struct span *span, enum actor actor, const char *path, const char *text);

/* It changes an MSR of the owner's CPU. Call registers_preserve() before opening the set. */
bool span_change_msr(struct span *span, enum actor actor, uint32_t msr, uint64_t value);

/* The last span was counted exactly, the set is undisturbed, and it still counts. */
bool span_is_exact(struct span *span);

/* All stays exact while the owner goes to the next CPU and back, with @competitor run on each. */
bool span_survives_competitors(struct span *span, bool (*competitor)(void *), void *argument);

/* Do some work, and become helpers/kept-set. The set needs PMCPIN_KEEP_ON_EXEC. */
void span_exec(struct span *span, bool may_be_disturbed);

#endif
