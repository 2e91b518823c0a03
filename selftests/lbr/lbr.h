/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of branch recording share. */
#ifndef SELFTESTS_LBR_H
#define SELFTESTS_LBR_H

#include <pmcpin.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "lib/chain.h"
#include "lib/cpus.h"
#include "lib/refusal.h"

#define ANY	   PMCPIN_BRANCHES_ANY
#define CALL_STACK PMCPIN_BRANCHES_CALL_STACK
#define NO_HISTORY PMCPIN_BRANCHES_NO_HISTORY

#define TRIES	 200
#define OVERFLOW 17 /* rounds that overfill the deepest stack under any filter */

#define REQUIRE_LBR()                                                                           \
	do {                                                                                    \
		REQUIRE_DEVICE();                                                               \
		REQUIRE(emulated() || !device_lbr().reason, "needs a branch stack, and lbr=1"); \
		ASSERT_EQ(0, device_lbr().reason);                                              \
	} while (0)

#define DEBUGCTL 0x1d9

/* From the vendors' manuals. */
struct lbr_controls {
	uint32_t filter, enable, other; /* addresses */
	uint64_t enable_bit;
	uint64_t conditional; /* the filter for those alone in user mode, while it records */
	uint64_t far, kernel; /* the bits of the filter that these change */
};

static inline struct lbr_controls lbr_controls(void)
{
	switch (device_lbr().kind) {
	case PMCPIN_LBR_LEGACY:
		return (struct lbr_controls){ 0x1c8, DEBUGCTL, DEBUGCTL, 1, 0x1f9, 1 << 8, 1 };
	case PMCPIN_LBR_ARCHITECTURAL:
		return (struct lbr_controls){ 0x14ce, 0x14ce, 0x14cf, 1, 0x10005, 1 << 22, 2 };
	default:
		return (struct lbr_controls){ 0xc000010e, 0xc000010f, DEBUGCTL, 1 << 6,
					      0x1f9,	  1 << 8,     1 };
	}
}

/* Pins the caller to the first CPU, and gives it a set. */
static inline struct pmcpin_set *lbr_open(struct __test_metadata *_metadata)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_open(&set, "branches", 0, NULL));
	return set;
}

/* Whether the library refuses @filter so, and says why. */
static inline bool filter_is_refused(struct pmcpin_set *set, uint32_t filter, int error, int reason,
				     const char *cause, const char *cure)
{
	struct pmcpin_error why = { 0 };

	return pmcpin_branches_record(set, filter, &why) == error && why.reason == reason &&
	       gives_cause_and_cure(why.text, cause, cure);
}

/* From 1 up, every combination of the five types, and then the call stack if there is one. */
static inline bool is_filter(uint32_t filter, const struct pmcpin_lbr_info *info)
{
	return filter <= CALL_STACK && filter & info->filters;
}

/* The filters that are kept in different ways: a call stack is written back, the others are not. */
static inline uint32_t next_way(uint32_t filter)
{
	return filter == ANY ? device_lbr().filters & CALL_STACK : 0;
}

static inline uint64_t nr_switches(const struct pmcpin_set *set)
{
	return pmcpin_page(set)->tallies.switches;
}

/* Runs the chain until it once has the CPU to itself. */
static inline bool run_without_switch(struct chain *chain, const struct pmcpin_set *set)
{
	for (int i = 0; i < TRIES; i++) {
		uint64_t before = nr_switches(set);

		chain_run(chain);
		if (nr_switches(set) == before)
			return true;
	}
	return false;
}

/* Runs the chain until its one switch is in the first call of @stop, which becomes a sleep. */
static inline bool run_with_switch_at(struct chain *chain, const struct pmcpin_set *set,
				      enum chain_stop stop)
{
	chain->calls[stop][0] = chain_sleep();
	chain->forgets = 1 << stop;
	for (int i = 0; i < TRIES; i++) {
		uint64_t before = nr_switches(set);
		struct rusage start, end;

		getrusage(RUSAGE_THREAD, &start);
		chain_run(chain);
		getrusage(RUSAGE_THREAD, &end);
		if (nr_switches(set) == before + 1 && end.ru_nvcsw == start.ru_nvcsw + 1)
			return true;
	}
	return false;
}

#endif
