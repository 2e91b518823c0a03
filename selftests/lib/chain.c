// SPDX-License-Identifier: GPL-2.0
/* Works out what a CPU records of the chain. Predictions and cycles are those of the model. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "chain.h"

#define PREDICTIONS (PMCPIN_BRANCH_PREDICTED | PMCPIN_BRANCH_MISPREDICTED)

enum link_kind {
	STOP,
	JUMP,
	FORWARD,
	BACKWARD,
	INDIRECT_JUMP,
	CALL,
	INDIRECT_CALL,
	RETURN,
	NR_KINDS
};

#define FIRST_OF_ROUND 2

/* Besides PMCPIN_BRANCHES_ANY. */
static const uint32_t filters[NR_KINDS] = {
	[FORWARD] = PMCPIN_BRANCHES_CONDITIONAL,
	[BACKWARD] = PMCPIN_BRANCHES_CONDITIONAL,
	[INDIRECT_JUMP] = PMCPIN_BRANCHES_INDIRECT,
	[CALL] = PMCPIN_BRANCHES_CALLS | PMCPIN_BRANCHES_CALL_STACK,
	[INDIRECT_CALL] =
		PMCPIN_BRANCHES_CALLS | PMCPIN_BRANCHES_CALL_STACK | PMCPIN_BRANCHES_INDIRECT,
	[RETURN] = PMCPIN_BRANCHES_RETURNS,
};

struct walk {
	const struct chain *chain;
	struct pmcpin_branches branches;
	uint32_t cycles; /* since the last entry */
	bool timed, missing, gap;
};

void chain_init(struct chain *chain, int fd, uint32_t filter, unsigned long rounds)
{
	*chain = (struct chain){
		.rounds = rounds,
		.fd = fd,
		.filter = filter,
		.request = { .size = sizeof(chain->request), .flags = filter },
		.lbr = device_lbr(),
	};
	for (int stop = 0; stop < NR_CHAIN_STOPS; stop++) {
		chain->calls[stop][0] = chain_nothing();
		chain->calls[stop][1] = chain_nothing();
	}
	chain->calls[CHAIN_BEGIN][1] = chain_request(chain, PMCPIN_IOC_BRANCHES, &chain->request);
	chain->calls[CHAIN_END][0] = chain_snapshot(chain, &chain->seen);
}

struct chain_call chain_sleep(void)
{
	static const struct timespec pause = { .tv_nsec = 2000000 };

	return (struct chain_call){ SYS_nanosleep, { (long)&pause } };
}

uintptr_t chain_address(enum chain_stop stop)
{
	const struct chain_link *link = chain_links;

	while (link->kind != STOP || stop--)
		link++;
	return (uintptr_t)chain_run + link->from;
}

static bool is_call_stack(const struct chain *chain)
{
	return chain->filter & PMCPIN_BRANCHES_CALL_STACK;
}

static void push(struct walk *walk, const struct chain_link *link)
{
	bool mispredicted = link->kind == FORWARD || link->kind == INDIRECT_JUMP;
	struct pmcpin_branches *branches = &walk->branches;
	struct pmcpin_branch *newest = branches->entries;
	const struct chain *chain = walk->chain;

	branches->nr += branches->nr < chain->lbr.depth;
	memmove(newest + 1, newest, (branches->nr - 1) * sizeof(*newest));
	*newest = (struct pmcpin_branch){
		.from = (uintptr_t)chain_run + link->from,
		.to = (uintptr_t)chain_run + link->to,
	};
	if (is_call_stack(chain))
		return;

	if (chain->lbr.features & PMCPIN_LBR_PREDICTIONS)
		newest->flags = mispredicted ? PMCPIN_BRANCH_MISPREDICTED : PMCPIN_BRANCH_PREDICTED;
	if (chain->lbr.features & PMCPIN_LBR_CYCLES && walk->timed)
		newest->cycles = walk->cycles;
	if (walk->gap)
		newest->flags |= PMCPIN_BRANCH_AFTER_GAP;
	*walk = (struct walk){ chain, *branches, .timed = true };
}

static void take(struct walk *walk, const struct chain_link *link)
{
	struct pmcpin_branches *branches = &walk->branches;

	walk->cycles += 3 * link->instructions + 1;
	if (walk->missing)
		return;
	if (walk->chain->filter & (filters[link->kind] | PMCPIN_BRANCHES_ANY))
		push(walk, link);
	else if (is_call_stack(walk->chain) && link->kind == RETURN && branches->nr)
		memmove(branches->entries, branches->entries + 1,
			--branches->nr * sizeof(*branches->entries));
}

static void pass(struct walk *walk, enum chain_stop stop)
{
	bool forgets = walk->chain->forgets >> stop & 1;

	walk->timed = false;
	walk->missing = walk->chain->missed >> stop & 1;
	if (!walk->missing && !forgets && !(walk->chain->gaps >> stop & 1))
		return;
	walk->gap = true;
	if (forgets || is_call_stack(walk->chain))
		walk->branches.nr = 0;
}

struct pmcpin_branches chain_expect(const struct chain *chain, enum chain_stop stop)
{
	struct walk walk = { chain, { .filter = chain->filter | PMCPIN_BRANCHES_USER } };
	struct pmcpin_branches *branches = &walk.branches;
	const struct chain_link *link = chain_links;
	unsigned long rounds = chain->rounds;
	enum chain_stop next = CHAIN_BEGIN;

	while (link->kind != STOP || next != stop || rounds > 1) {
		if (link->kind == BACKWARD && rounds > 1) {
			take(&walk, link);
			link = &chain_links[FIRST_OF_ROUND];
			next = CHAIN_DEEP;
			rounds--;
			continue;
		}
		if (link->kind == STOP)
			pass(&walk, next++);
		else if (link->kind != BACKWARD)
			take(&walk, link);
		link++;
	}

	if (walk.gap && is_call_stack(chain) && branches->nr)
		branches->entries[branches->nr - 1].flags |= PMCPIN_BRANCH_AFTER_GAP;
	else if (walk.gap)
		branches->flags |= PMCPIN_SNAPSHOT_GAP;
	return *branches;
}

static void log_branches(const char *name, const struct pmcpin_branches *branches)
{
	fprintf(stderr, "# %s, filter %#x, flags %#x; from/to/flags/cycles:", name,
		branches->filter, branches->flags);
	for (unsigned int i = 0; i < branches->nr && i < PMCPIN_MAX_BRANCHES; i++) {
		const struct pmcpin_branch *branch = &branches->entries[i];

		fprintf(stderr, " %llx/%llx/%x/%u", branch->from - (uintptr_t)chain_run,
			branch->to - (uintptr_t)chain_run, branch->flags, branch->cycles);
	}
	fputc('\n', stderr);
}

static bool mismatch(const struct pmcpin_branches *expected, const struct pmcpin_branches *seen)
{
	log_branches("expected", expected);
	log_branches("seen", seen);
	return false;
}

static bool is_like(const struct chain *chain, const struct pmcpin_branch *expected,
		    const struct pmcpin_branch *seen)
{
	uint32_t differences = seen->flags ^ expected->flags;

	/* Silicon predicts as it likes. */
	if (!emulated() && (differences & PREDICTIONS) == PREDICTIONS)
		differences &= ~PREDICTIONS;
	return seen->from == expected->from && seen->to == expected->to && !differences &&
	       (!seen->cycles || chain->lbr.features & PMCPIN_LBR_CYCLES);
}

bool chain_shows(const struct chain *chain, const struct pmcpin_branches *expected,
		 const struct pmcpin_branches *seen)
{
	bool same = seen->nr == expected->nr && seen->filter == expected->filter &&
		    seen->flags == expected->flags;

	for (unsigned int i = 0; same && i < seen->nr; i++)
		same = is_like(chain, &expected->entries[i], &seen->entries[i]);
	return same || mismatch(expected, seen);
}

bool chain_shows_as_of(const struct chain *chain, enum chain_stop stop,
		       const struct pmcpin_branches *seen)
{
	struct pmcpin_branches expected = chain_expect(chain, stop);

	return chain_shows(chain, &expected, seen);
}

bool chain_is_exact(const struct chain *chain)
{
	if (chain->calls[CHAIN_BEGIN][1].result < 0 || chain->calls[CHAIN_END][0].result) {
		fprintf(stderr, "# the chain began with %ld, and ended with %ld\n",
			chain->calls[CHAIN_BEGIN][1].result, chain->calls[CHAIN_END][0].result);
		return false;
	}
	return chain_shows_as_of(chain, CHAIN_END, &chain->seen);
}

bool chain_is_timed(const struct chain *chain)
{
	struct pmcpin_branches expected = chain_expect(chain, CHAIN_END);
	const struct pmcpin_branches *seen = &chain->seen;
	bool has_cycles = chain->lbr.features & PMCPIN_LBR_CYCLES;

	for (unsigned int i = 0; i < seen->nr; i++) {
		uint32_t cycles = seen->entries[i].cycles, exact = expected.entries[i].cycles;

		if (i == seen->nr - 1 || !has_cycles ? cycles : exact ? cycles != exact : !cycles)
			return mismatch(&expected, seen);
	}
	return true;
}
