/* SPDX-License-Identifier: GPL-2.0 */
/* A generated request, and what is known of the machine and of the thread that makes it. */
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
#define BRANCH_FLAGS \
	((2 * PMCPIN_BRANCHES_CALL_STACK - 1) | BRANCH_MODES | PMCPIN_BRANCHES_NO_HISTORY)

/* In the order of their numbers. */
enum op {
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
	NR_OPS
};

struct op_info {
	const char *name;
	uint32_t command, size, flags;
	uint32_t first_size; /* if it has grown since */
};

extern const struct op_info ops[NR_OPS];

/* Where one thread lays out its requests. */
struct arena {
	char counters[(PMCPIN_MAX_COUNTERS + 1) * PAGE];
	char cpus[2 * PAGE];
	char argument[2 * PAGE];
	char hole[PAGE];
	char read_only[PAGE];
};

/* The properties of the calling thread that decide whether a request is valid. */
struct caller {
	int cpu;       /* the one that it is confined to, or -1 */
	uint32_t type; /* likewise, or zero */
	bool privileged;
};

struct call {
	struct caller caller;
	uint32_t set_flags; /* for CHANGE, those of the set if the caller owns it */
	enum op op;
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

extern struct pmcpin_info machine;
extern cpu_set_t online;
extern uint32_t cpu_types[CPU_SETSIZE];
extern uint64_t predictable[PMCPIN_MAX_CORE_TYPES]; /* SAMPLED_BRANCHES, by type */

/* For each of machine.cores[]: a plan on the counters that all types have, and one on all. */
extern struct plan plans[PMCPIN_MAX_CORE_TYPES][2];

/* With cpus=, the fuzzer leaves CPU 0 to perf. */
bool is_held(int cpu);
bool may_leave_held_cpus(const struct caller *caller);

bool has_events(const struct call *call);
bool only_reads(const struct call *call);
bool has_answer(const struct call *call);
bool needs_recording(enum op op);

/* A bit for each counter that is to sample. */
uint32_t samplers_of(const struct call *call);

bool is_whole(const struct call *call);
bool attaches(const struct call *call);

#endif
