// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>
#include <linux/math64.h>

#include "topdown.h"

static u64 weight(u64 slots, u64 metrics, unsigned int share)
{
	return DIV_ROUND_CLOSEST_ULL(slots * (u8)(metrics >> 8 * share), U8_MAX);
}

void pmcpin_topdown_account(struct pmcpin_topdown *topdown, u64 slots, u64 metrics)
{
	for (unsigned int i = 0; i < TOPDOWN_NR_SHARES; i++)
		WRITE_ONCE(topdown->weights[i],
			   topdown->weights[i] + weight(slots, metrics, i) -
				   weight(topdown->slots, topdown->metrics, i));
	topdown->slots = slots;
	topdown->metrics = metrics;
}

/* What the metrics register would hold had one thread run all of @slots. */
u64 pmcpin_topdown_shares(const u64 *weights, u64 slots)
{
	u64 metrics = 0;

	for (unsigned int i = 0; slots && i < TOPDOWN_NR_SHARES; i++) {
		/* Rounding can take a small share backward after a reset. */
		u64 part = (s64)weights[i] > 0 ? min(weights[i], slots) : 0;

		metrics |= (mul_u64_u64_div_u64(part, 2 * U8_MAX, slots) + 1) / 2 << 8 * i;
	}
	return metrics;
}
