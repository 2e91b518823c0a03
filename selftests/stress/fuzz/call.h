/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up request, and what is known of the machine and of the thread that makes it. */
#ifndef SELFTESTS_FUZZ_CALL_H
#define SELFTESTS_FUZZ_CALL_H

#include <string.h>

#include "lib/device.h"
#include "lib/plan.h"
#include "lib/sampler.h"
#include "lib/seeded.h"

#define PAGE	    4096UL
#define CANARY	    0xa5
#define REASON(why) (1ULL << PMCPIN_REASON_##why)

#define COUNTER_FLAGS (PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL | PMCPIN_COUNT_PRESET)
#define SET_FLAGS     (2 * PMCPIN_WHOLE_CPU - 1)
#define THREAD_FLAGS  (PMCPIN_INHERIT | PMCPIN_KEEP_ON_EXEC | PMCPIN_START_ON_EXEC)
#define BRANCH_MODES  (PMCPIN_BRANCHES_USER | PMCPIN_BRANCHES_KERNEL)
#define BRANCH_FLAGS  ((2 * PMCPIN_BRANCHES_CALL_STACK - 1) | BRANCH_MODES)

/* In the order of their numbers. */
enum kind {
	INFO,
	CONFIGURE,
	ATTACH,
	CHANGE,
	TOTALS,
	START,
	STOP,
	RESET,
	DESTROY,
	BRANCHES,
	SNAPSHOT,
	FREEZE,
	RESUME,
	DRAIN,
	UNKNOWN,
	NR_KINDS
};

static const struct {
	const char *name;
	uint32_t command, size, flags;
	uint32_t first_size; /* if it has grown since */
} kinds[NR_KINDS] = {
	{ "INFO", PMCPIN_IOC_INFO, sizeof(struct pmcpin_info), 0, PMCPIN_INFO_SIZE_VER0 },
	{ "CONFIGURE", PMCPIN_IOC_CONFIGURE, sizeof(struct pmcpin_config), SET_FLAGS },
	{ "ATTACH", PMCPIN_IOC_ATTACH, sizeof(struct pmcpin_request) },
	{ "CHANGE", PMCPIN_IOC_CHANGE, sizeof(struct pmcpin_config) },
	{ "TOTALS", PMCPIN_IOC_TOTALS, sizeof(struct pmcpin_totals), PMCPIN_TOTALS_OWN },
	{ "START", PMCPIN_IOC_START },
	{ "STOP", PMCPIN_IOC_STOP },
	{ "RESET", PMCPIN_IOC_RESET },
	{ "DESTROY", PMCPIN_IOC_DESTROY },
	{ "BRANCHES", PMCPIN_IOC_BRANCHES, sizeof(struct pmcpin_request), BRANCH_FLAGS },
	{ "SNAPSHOT", PMCPIN_IOC_SNAPSHOT, sizeof(struct pmcpin_branches) },
	{ "FREEZE", PMCPIN_IOC_FREEZE },
	{ "RESUME", PMCPIN_IOC_RESUME },
	{ "DRAIN", PMCPIN_IOC_DRAIN },
	{ "unknown" },
};

/* Where one thread lays out its requests. */
struct arena {
	char counters[(PMCPIN_MAX_COUNTERS + 1) * PAGE];
	char cpus[2 * PAGE];
	char argument[2 * PAGE];
	char hole[PAGE];
	char read_only[PAGE];
};

/* What the form of a request is judged by, of the thread that makes it. */
struct caller {
	int cpu;       /* the one that it is confined to, or -1 */
	uint32_t type; /* likewise, or zero */
	bool privileged;
};

struct call {
	struct caller caller;
	uint32_t set_flags; /* for CHANGE, those of the set if the caller owns it */
	enum kind kind;
	uint32_t command;
	void *argument;
	struct pmcpin_config config; /* as sent; other requests use only its header */
	struct pmcpin_counter counters[PMCPIN_MAX_COUNTERS];
	const struct event *events[PMCPIN_MAX_COUNTERS]; /* NULL where the count is unknown */
	cpu_set_t cpus;
	bool bad_pointer;
	uint64_t flaws; /* REASON()s that the request as a whole deserves */
	uint64_t counter_flaws[PMCPIN_MAX_COUNTERS];
};

static struct pmcpin_info machine;
static struct plan plans[PMCPIN_MAX_CORE_TYPES]
			[2]; /* as machine.cores[]: common counters, and all */
static cpu_set_t online;
static uint32_t cpu_types[CPU_SETSIZE];
static uint64_t predictable[PMCPIN_MAX_CORE_TYPES]; /* SAMPLED_BRANCHES, by type */

static bool has_events(const struct call *call)
{
	return call->kind == CONFIGURE || call->kind == CHANGE;
}

static bool only_reads(const struct call *call)
{
	return call->kind == INFO || call->kind == TOTALS;
}

static bool has_answer(const struct call *call)
{
	return only_reads(call) || call->kind == SNAPSHOT;
}

static bool needs_recording(enum kind kind)
{
	return kind >= SNAPSHOT && kind <= RESUME;
}

/* A bit for each counter that is to sample. */
static uint32_t samplers_of(const struct call *call)
{
	uint32_t samplers = 0;

	for (unsigned int i = 0; i < call->config.nr_counters && i < PMCPIN_MAX_COUNTERS; i++)
		samplers |= call->counters[i].flags & PMCPIN_COUNT_SAMPLE ? 1U << i : 0;
	return has_events(call) ? samplers : 0;
}

static bool is_whole(const struct call *call)
{
	return call->kind == CONFIGURE && call->config.request.flags & PMCPIN_WHOLE_CPU;
}

static bool attaches(const struct call *call)
{
	return call->kind == ATTACH ||
	       (call->kind == CONFIGURE && !(call->config.request.flags & PMCPIN_DETACHED));
}

#endif
