/* SPDX-License-Identifier: MIT */
/* The processes that hold a set, a perf event or an MSR device, as far as /proc shows them. */
#ifndef HOLDERS_H
#define HOLDERS_H

#include <pmcpin.h>
#include <stdbool.h>

enum resource {
	HOLDS_SET,
	HOLDS_PERF,
	HOLDS_MSR,
	NR_RESOURCES
};

/* One open file of /dev/pmcpin, or all of a process's files of another resource. */
struct holder {
	int pid;
	int fd; /* -1 if only a mapping of the file is left */
	char command[64];
	/* The rest describes a set. */
	char state[16]; /* as fdinfo has it, or "mapped" or "unknown" */
	int owner;	/* the thread that attached, or 0 */
	unsigned int nr_counters;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	uint64_t config[PMCPIN_MAX_COUNTERS];
};

struct holders {
	struct holder *of[NR_RESOURCES]; /* by rising pid */
	size_t nr[NR_RESOURCES];
	bool hidden; /* there are processes whose files we may not see */
};

struct holders find_holders(void);
void free_holders(struct holders *holders);

#define MAX_NAMED 8 /* processes or interrupts in one sentence */

/* Such as "rr (20), perf (100)", which the caller frees; or NULL if there is none. */
char *name_holders(const struct holders *holders, enum resource resource);

/* Print why a set was refused. If other PMU users are the cause, this names them. */
void complain_with_hint(const struct pmcpin_error *why, const char *hint);

static inline void complain_of_refusal(const struct pmcpin_error *why)
{
	complain_with_hint(why, "");
}

/* What to do about hidden processes. */
const char *how_to_see_all(void);

#endif /* HOLDERS_H */
