/* SPDX-License-Identifier: MIT */
/* From a thread's entries to its passes: nesting, self and total figures, and the markers' cost. */
#ifndef RINGS_PASSES_H
#define RINGS_PASSES_H

#include "ring.h"

#define MAX_DEPTH 4096

/* The ticks come first, and then the ring's counts. */
#define MAX_FIGURES (1 + PMCPIN_MAX_COUNTERS)

/* One pass through a region. The members from @tag on are set when it has ended. */
struct pass {
	uint32_t name; /* its number; 0 if there was no room, and @ended is not called */
	uint32_t depth;
	uint64_t tsc_start;
	uint64_t user; /* the caller's */

	uint64_t tag, tsc_end;
	bool counted;			   /* else only the ticks are known */
	uint32_t kernel_entries, switches; /* with TRACE_HAS_TALLIES */
	/* Less the least that the markers cost. @self is without the passes inside it. */
	uint64_t total[MAX_FIGURES], self[MAX_FIGURES];

	uint64_t nr_spoiled;
};

/* What never became a figure. The first rows are the enum trace_loss, and count entries. */
enum flaw {
	FLAW_OUT_OF_ORDER = NR_LOSSES, /* entries whose time or tallies run backward */
	FLAW_IN_PAUSE,		       /* a signal handler's markers amid the library's work */
	FLAW_UNPAIRED,		       /* ends with no begin */
	FLAW_PARTIAL,  /* passes with an end or a begin among missing entries, or in the parent */
	FLAW_TOO_DEEP, /* passes that were open at MAX_DEPTH */
	FLAW_UNNAMED,
	/* These count passes that have only their ticks. */
	FLAW_DISTURBED, /* see @ring->disturbed */
	FLAW_OUT_OF_RANGE,
	NR_FLAWS
};

/* Set the first four members, and zero the rest. */
struct walk {
	struct ring *ring;
	/* @pass is the innermost of @open. @begun may be NULL. */
	void (*begun)(struct walk *walk, struct pass *pass);
	void (*ended)(struct walk *walk, struct pass *pass);
	void *user;

	struct pass *open; /* outermost first */
	uint32_t depth;
	bool rootless; /* some entries are missing, so there may be regions around @open */
	uint64_t flaws[NR_FLAWS];
	uint64_t nr_gaps;	      /* how often entries were missing */
	uint64_t first_tsc, last_tsc; /* of the entries so far, or 0 */

	size_t room;
	struct trace_entry *last, *held;
	bool has_last, has_held, held_is_suspect, torn;
	uint32_t pauses;
	uint64_t nr_too_deep; /* passes around @open that were left out, and have yet to end */
	uint64_t nr_spoiled;  /* steps between entries that gave no counts */
	enum flaw why_spoiled;
	uint64_t clock[MAX_FIGURES]; /* the sum of all steps, less the markers' cost */
	uint64_t step[MAX_FIGURES], cost[MAX_FIGURES];
};

/* Go through all that read_ring() has. It may be called again after a refresh. */
void walk_ring(struct walk *walk);
void end_walk(struct walk *walk);

/* A name for programs, such as "overwritten"; and a sentence, which the caller frees. */
const char *flaw_name(unsigned int flaw);
char *flaw_text(unsigned int flaw, uint64_t nr);

#endif /* RINGS_PASSES_H */
