// SPDX-License-Identifier: MIT
/* Whether a meter's set is still as it was when the meter was made. */
#include <errno.h>
#include <string.h>

#include "set.h"

/*
 * Programs allocate meters, so the structure cannot grow. The set's identity is kept in the last
 * two entries of starts[], since no core has enough counters to use them.
 */
#define SPARE (PMCPIN_MAX_COUNTERS - 1)

static uint64_t stamp_of(const struct pmcpin_set *set)
{
	return (uint64_t)set->page->changes << 32 | set->page->resets;
}

void pmcpin_meter_init(struct pmcpin_meter *meter, const struct pmcpin_set *set)
{
	memset(meter, 0, sizeof(*meter));
	memcpy(meter->ecx, set->ecx, set->group->nr * sizeof(*set->ecx));
	for (unsigned int i = 0; i < set->group->nr; i++)
		meter->masks[i] = subtracts(set, i) ? set->masks[i] : 0;
	meter->starts[SPARE] = stamp_of(set);
	meter->starts[SPARE - 1] = set->serial;
}

static int fail_stale(struct pmcpin_error *why, const char *cause)
{
	return pmcpin_fail(why, ESTALE, PMCPIN_REASON_STALE, -1,
			   "%s; call pmcpin_meter_init() after that, and measure again", cause);
}

int pmcpin_meter_check(const struct pmcpin_meter *meter, const struct pmcpin_set *set,
		       struct pmcpin_error *why)
{
	struct pmcpin_totals totals;
	bool counted = false, exceeds = false;
	uint64_t moved;
	int err;

	if (!set || meter->starts[SPARE - 1] != set->serial)
		return fail_stale(why,
				  "the meter was made before this set was opened, or for another");
	if (is_fallback(set))
		return pmcpin_fail_backend(set, "a meter", why);
	if (set->page->state == PMCPIN_STATE_FORKED)
		return pmcpin_fail(why, EPERM, PMCPIN_REASON_NOT_OWNER, -1,
				   "a forked child cannot see the set; check in the parent");
	moved = meter->starts[SPARE] ^ stamp_of(set);
	if (moved >> 32)
		return fail_stale(why, "the set's events were changed after the meter was made");
	if (moved)
		return fail_stale(why, "the set was reset after the meter was made");

	err = pmcpin_query_totals(set, 0, &totals);
	if (err)
		return pmcpin_refused(set->fd, err, &totals.request, NULL, why);
	for (unsigned int i = 0; i < totals.nr_counters; i++) {
		counted |= totals.values[i] != 0;
		exceeds |= meter->totals[i] > totals.values[i];
	}
	if (set->page->state == PMCPIN_STATE_STOPPED && !counted)
		return fail_stale(why, "the set is stopped and has never counted, so start it");
	if (!totals.disturbed && exceeds)
		return fail_stale(why,
				  "the meter's total exceeds the set's, so a pause had no resume");
	/* A meter has its own thread's spans, and needs none of the module's sums. */
	totals.disturbed &= ~PMCPIN_DISTURBED_GAP;
	totals.lost = 0;
	return pmcpin_check_totals(why, &totals);
}
