/* SPDX-License-Identifier: MIT */
/*
 * Where a region's pipeline slots went, on Intel's performance cores from Ice
 * Lake on. Include <pmcpin.h> for it.
 *
 *	pmcpin_open(&set, PMCPIN_TOPDOWN_EVENTS, 0, &why);
 *	before = pmcpin_topdown_read();
 *	work();
 *	after = pmcpin_topdown_read();
 *	pmcpin_topdown_decode(&result, &before, &after, pmcpin_topdown_level(set), &why);
 *
 * The CPU keeps each share as an 8-bit fraction of all the slots since the last
 * reset. So a region is known only as well as it is long beside what came before
 * it: call pmcpin_reset() ahead of a short one. Each migration, or switch to another
 * set, rounds the shares once more and widens the errors, except with PMCPIN_NO_RDPMC.
 */
#ifndef PMCPIN_TOPDOWN_H
#define PMCPIN_TOPDOWN_H

#include <linux/pmcpin.h>
#include <pmcpin/rdpmc.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The events on PMCPIN_SLOTS and PMCPIN_METRICS. A set may have others beside them. */
#define PMCPIN_TOPDOWN_EVENTS "slots,topdown-metrics"

struct pmcpin_error;
struct pmcpin_set;

/**
 * struct pmcpin_topdown_sample - the two registers at one moment
 * @slots: the slots since the last reset
 * @metrics: the metrics register
 *
 * The values that pmcpin_read() and pmcpin_totals() give for the two events are one too.
 */
struct pmcpin_topdown_sample {
	uint64_t slots;
	uint64_t metrics;
};

/**
 * enum pmcpin_share - the parts into which slots are divided
 * @PMCPIN_RETIRING: level 1: operations that retired
 * @PMCPIN_BAD_SPECULATION: level 1: operations that were thrown away, and the recovery
 * @PMCPIN_FRONTEND_BOUND: level 1: the front end delivered nothing
 * @PMCPIN_BACKEND_BOUND: level 1: the back end could take nothing
 * @PMCPIN_HEAVY_OPERATIONS: of retiring: instructions of several operations
 * @PMCPIN_LIGHT_OPERATIONS: the rest of retiring
 * @PMCPIN_BRANCH_MISPREDICTS: of bad speculation: after a mispredicted branch
 * @PMCPIN_MACHINE_CLEARS: the rest of bad speculation
 * @PMCPIN_FETCH_LATENCY: of the front end: cycles in which nothing came
 * @PMCPIN_FETCH_BANDWIDTH: the rest of the front end
 * @PMCPIN_MEMORY_BOUND: of the back end: waiting for loads and stores
 * @PMCPIN_CORE_BOUND: the rest of the back end
 * @PMCPIN_NR_SHARES: their number
 *
 * Share n of level 1 is made of shares 4 + 2n and 5 + 2n.
 */
enum pmcpin_share {
	PMCPIN_RETIRING,
	PMCPIN_BAD_SPECULATION,
	PMCPIN_FRONTEND_BOUND,
	PMCPIN_BACKEND_BOUND,
	PMCPIN_HEAVY_OPERATIONS,
	PMCPIN_LIGHT_OPERATIONS,
	PMCPIN_BRANCH_MISPREDICTS,
	PMCPIN_MACHINE_CLEARS,
	PMCPIN_FETCH_LATENCY,
	PMCPIN_FETCH_BANDWIDTH,
	PMCPIN_MEMORY_BOUND,
	PMCPIN_CORE_BOUND,
	PMCPIN_NR_SHARES,
};

/**
 * struct pmcpin_topdown - a region, decoded
 * @slots: the slots of the region
 * @nr_shares: 4 for level 1, or %PMCPIN_NR_SHARES for level 2; further entries are 0
 * @shares: by &enum pmcpin_share, each a fraction of @slots from 0 to 1
 * @errors: how far each may be from the truth, either way, because the CPU keeps 8 bits
 */
struct pmcpin_topdown {
	uint64_t slots;
	uint64_t nr_shares;
	double shares[PMCPIN_NR_SHARES];
	double errors[PMCPIN_NR_SHARES];
};

/**
 * pmcpin_topdown_read() - read both registers with rdpmc, in a set that has them
 *
 * Like a bare read, it raises SIGSEGV without a grant. The owner makes no system call
 * until a counter of its set has run for hours since the reset.
 *
 * Return: a sample for pmcpin_topdown_decode().
 */
struct pmcpin_topdown_sample pmcpin_topdown_read(void);

/**
 * pmcpin_topdown_level() - how much a set's metrics register tells
 * @set: the set
 *
 * Return: 1 or 2; or 0 if the set has no metrics register.
 */
unsigned int pmcpin_topdown_level(const struct pmcpin_set *set);

/**
 * pmcpin_topdown_decode() - work out the shares of the region between two samples
 * @result: receives them
 * @before: the sample at its start; or NULL for all that was counted since the last reset
 * @after: the sample at its end, with no reset since @before
 * @level: 1, or 2 if pmcpin_topdown_level() allows
 * @why: the error
 *
 * Return: 0; -EINVAL for another level; or -ERANGE if the samples mean nothing: the region is
 * empty, so short or so often switched that the error would reach one half, a reset lies in it, or
 * the set was disturbed.
 */
int pmcpin_topdown_decode(struct pmcpin_topdown *result, const struct pmcpin_topdown_sample *before,
			  const struct pmcpin_topdown_sample *after, unsigned int level,
			  struct pmcpin_error *why);

/**
 * pmcpin_share_name() - what a share is called
 * @share: an &enum pmcpin_share
 *
 * Return: a name such as "retiring" or "frontend_bound", or NULL for a bad @share.
 */
const char *pmcpin_share_name(unsigned int share);

#ifdef __cplusplus
}
#endif

#endif /* PMCPIN_TOPDOWN_H */
