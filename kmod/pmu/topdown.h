/* SPDX-License-Identifier: GPL-2.0 */
/* Totals for the metrics register, whose bytes are shares of the slots and cannot be added. */
#ifndef PMCPIN_TOPDOWN_H
#define PMCPIN_TOPDOWN_H

#include <linux/types.h>

#define TOPDOWN_NR_SHARES 8

/*
 * The slots start with one that no share accounts for. Any more would dilute the
 * shares, and from zero we could not see that they were cleared.
 */
#define TOPDOWN_FIRST_SLOT 1

/**
 * struct pmcpin_topdown - a context's part of those totals
 * @slots: the register when it was last accounted for
 * @metrics: likewise
 * @weights: the slots that went to each share; may be read from anywhere
 */
struct pmcpin_topdown {
	u64 slots;
	u64 metrics;
	u64 weights[TOPDOWN_NR_SHARES];
};

void pmcpin_topdown_account(struct pmcpin_topdown *topdown, u64 slots, u64 metrics);
u64 pmcpin_topdown_shares(const u64 *weights, u64 slots);

#endif /* PMCPIN_TOPDOWN_H */
