/* SPDX-License-Identifier: GPL-2.0 */
/* Opening an optional set, and checking its counts by the checked read. */
#ifndef SELFTESTS_BACKEND_H
#define SELFTESTS_BACKEND_H

#include <pmcpin.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/refusal.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define TURNS	10000
#define EVENTS	"instructions,branches"
#define INHERIT (PMCPIN_INHERIT | PMCPIN_KEEP_ON_EXEC) /* as any kernel's perf can */
#define SLOW	120				       /* seconds */

static inline struct pmcpin_set *open_as(struct __test_metadata *_metadata, const char *backend,
					 const char *events, uint64_t flags)
{
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open(&set, events, flags | PMCPIN_OPTIONAL, &why))
	TH_LOG("%s", why.text);
	ASSERT_STREQ(backend, pmcpin_backend(set)) TH_LOG("%s", pmcpin_backend_reason(set));
	EXPECT_EQ(0, why.reason);
	return set;
}

static MEASURED int measure(struct pmcpin_set *set, unsigned long rounds, unsigned long turns,
			    const struct hook *hook, uint64_t counts[2])
{
	uint64_t before[2];
	int err = pmcpin_read(set, before, 2);

	workload_hooked(rounds, turns, hook);
	err |= pmcpin_read(set, counts, 2);
	counts[0] -= before[0];
	counts[1] -= before[1];
	return err;
}

/* A switch within a read has it try again, so the least of some runs is exact. */
static inline bool counts_exactly(struct pmcpin_set *set, const struct hook *hook)
{
	uint64_t least[2][2] = { { UINT64_MAX, UINT64_MAX }, { UINT64_MAX, UINT64_MAX } };

	for (int run = 0; run < 6; run++) {
		uint64_t counts[2], *best = least[run % 2];

		if (measure(set, run % 2 * 4, TURNS, hook, counts))
			return false;
		if (counts[0] < best[0])
			memcpy(best, counts, sizeof(counts));
	}
	for (int i = 0; i < 2; i++)
		if (!count_is(general_event(i), hooked_count(general_event(i), 4, TURNS),
			      least[1][i] - least[0][i]))
			return false;
	return true;
}

static inline bool is_counting(struct pmcpin_set *set)
{
	const struct hook yield = hook_yield(&yield);

	return counts_exactly(set, &yield);
}

static inline bool has_counted(struct pmcpin_set *set, unsigned long turns)
{
	uint64_t totals[2];

	return !pmcpin_totals(set, totals, 2, NULL) &&
	       count_is_about_turns(general_event(EVENT_INSTRUCTIONS), turns, totals[0]);
}

#endif
