/* SPDX-License-Identifier: MIT */
/* The processes that have a hand on the PMU, as far as /proc shows them. */
#ifndef HOLDERS_H
#define HOLDERS_H

#include <pmcpin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum holding {
	HOLDS_PMCPIN,
	HOLDS_PERF,
	HOLDS_MSR,
};

/**
 * struct holder - one open file of /dev/pmcpin, or all of a process's files of another kind
 * @holding: the kind
 * @pid: the process
 * @fd: the file, or -1 if only a mapping of it is left
 * @command: the process's name
 * @state: of the set, in the module's words; empty if unknown
 * @owner: the thread that attached, or 0
 * @nr_counters: the entries of @ecx and @config in use
 * @ecx: the set's counters
 * @config: their encodings
 */
struct holder {
	enum holding holding;
	int pid;
	int fd;
	char command[64];
	char state[16];
	int owner;
	unsigned int nr_counters;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	uint64_t config[PMCPIN_MAX_COUNTERS];
};

/**
 * struct holders - all that were found, by rising pid
 * @all: the caller frees it
 * @nr: its length
 * @hidden: there are processes whose files we may not see
 */
struct holders {
	struct holder *all;
	size_t nr;
	bool hidden;
};

struct holders find_holders(void);

#define MAX_NAMED 8 /* processes or interrupts in one sentence */

/* Such as "rr (20), perf (100)", which the caller frees; or NULL if there is none. */
char *name_holders(const struct holders *holders, enum holding holding);

/* Print a refusal. If others have the PMU, this names them. */
void complain_of_refusal(const struct pmcpin_error *why);

/* What to do about hidden processes. */
const char *how_to_see_all(void);

#endif /* HOLDERS_H */
