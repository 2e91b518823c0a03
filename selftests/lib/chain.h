/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A known chain of branches, with stops at which it makes system calls without branching.
 *
 *	BEGIN, call
 *	each round: jump, conditional jump, indirect call, call,
 *		DEEP, return, indirect jump,
 *		MIDDLE, return, and a conditional jump back if there is another round
 *	indirect call, END
 */
#ifndef SELFTESTS_CHAIN_H
#define SELFTESTS_CHAIN_H

#include <sched.h>
#include <sys/syscall.h>

#include "device.h"

enum chain_stop {
	CHAIN_BEGIN,
	CHAIN_DEEP,
	CHAIN_MIDDLE,
	CHAIN_END,
	NR_CHAIN_STOPS
};

struct chain_call {
	long number;
	long args[3];
	long result;
};

/* A stop, or a branch that is taken. Addresses are from chain_run(). */
struct chain_link {
	uint32_t kind, from, to;
	uint32_t instructions; /* since the link before */
};

extern const struct chain_link chain_links[];

/* It points into itself, so do not copy it. */
struct chain {
	unsigned long rounds; /* at least 1; the assembly knows this field and the next */
	struct chain_call calls[NR_CHAIN_STOPS][2];
	int fd;
	uint32_t filter;
	unsigned int gaps;    /* a bit for each stop at which a gap is expected */
	unsigned int missed;  /* likewise, for a gap that lasts until the next stop */
	unsigned int forgets; /* likewise, for a gap with nothing before it */
	struct pmcpin_request request;
	struct pmcpin_branches seen;
	struct pmcpin_lbr_info lbr;
};

/* BEGIN's second call records anew, and END's first fills in @seen. The others do nothing. */
void chain_init(struct chain *chain, int fd, uint32_t filter, unsigned long rounds);
void chain_run(struct chain *chain);

/* Where the instructions of a stop begin. */
uintptr_t chain_address(enum chain_stop stop);

/* A snapshot at that stop of the last round. Cycles are zero where the kernel adds some. */
struct pmcpin_branches chain_expect(const struct chain *chain, enum chain_stop stop);

/* These log a mismatch. Interrupts and switches change cycles, so only the last checks those. */
bool chain_shows(const struct chain *chain, const struct pmcpin_branches *expected,
		 const struct pmcpin_branches *seen);
bool chain_shows_as_of(const struct chain *chain, enum chain_stop stop,
		       const struct pmcpin_branches *seen);
bool chain_is_exact(const struct chain *chain); /* @seen, as of END */
bool chain_is_timed(const struct chain *chain);

static inline struct chain_call chain_nothing(void)
{
	return (struct chain_call){ SYS_getppid };
}

static inline struct chain_call chain_request(const struct chain *chain, unsigned int request,
					      void *argument)
{
	return (struct chain_call){ SYS_ioctl, { chain->fd, (long)request, (long)argument } };
}

static inline struct chain_call chain_snapshot(const struct chain *chain,
					       struct pmcpin_branches *branches)
{
	*branches = (struct pmcpin_branches){ .request.size = sizeof(*branches) };
	return chain_request(chain, PMCPIN_IOC_SNAPSHOT, branches);
}

static inline struct chain_call chain_newest(const struct chain *chain,
					     struct pmcpin_branches *branches, unsigned int n)
{
	struct chain_call call = chain_snapshot(chain, branches);

	branches->request.flags = PMCPIN_SNAPSHOT_NEWEST(n);
	return call;
}

static inline struct chain_call chain_write(int fd, const void *bytes, size_t size)
{
	return (struct chain_call){ SYS_write, { fd, (long)bytes, (long)size } };
}

static inline struct chain_call chain_move(const cpu_set_t *to)
{
	return (struct chain_call){ SYS_sched_setaffinity, { 0, sizeof(*to), (long)to } };
}

/* Long enough for the CPU to go idle. */
struct chain_call chain_sleep(void);

#endif
