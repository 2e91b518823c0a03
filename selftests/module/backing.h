/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests of a guest whose host uses some of the counters. */
#ifndef SELFTESTS_BACKING_H
#define SELFTESTS_BACKING_H

#include <pmcpin.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/printed.h"
#include "lib/refusal.h"
#include "lib/workload.h"

#define TURNS 20000
#define SLOW  300 /* seconds */

static inline bool is_nested(void)
{
	return getenv("PMCPIN_TEST_HOST");
}

/* Unlike the tolerance for silicon, this also holds cycles to their formula. */
static inline bool totals_count(struct pmcpin_set *set, const struct plan *plan)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_error why = { 0 };
	bool right = !pmcpin_reset(set);

	workload(TURNS);
	right &= !pmcpin_stop(set) && pmcpin_totals(set, values, plan->nr, &why) >= 0;
	if (*why.text)
		fprintf(stderr, "# %s\n", why.text);
	for (unsigned int i = 0; right && i < plan->nr; i++) {
		uint64_t expected = TURNS * plan->events[i]->per_turn;

		right = values[i] >= expected && values[i] < expected + expected / 100;
		if (!right)
			fprintf(stderr, "# %s: %llu for %llu\n", plan->events[i]->name,
				(unsigned long long)values[i], (unsigned long long)expected);
	}
	return !pmcpin_start(set) && right;
}

static inline bool works(const struct plan *plan)
{
	struct pmcpin_set *set;
	bool right;

	if (plan_open(plan, &set, 0))
		return false;
	right = plan_is_counting(plan) && totals_count(set, plan);
	return !pmcpin_close(set) && right;
}

static inline bool is_refused(const struct plan *plan)
{
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;

	if (pmcpin_open_raw(&set, plan->counters, plan->nr, 0, &why) == -ENOSPC)
		return why.reason == PMCPIN_REASON_UNBACKED &&
		       gives_cause_and_cure(why.text, "host is using", "kernel.nmi_watchdog=0");
	if (set)
		pmcpin_close(set);
	return false;
}

#endif
