// SPDX-License-Identifier: GPL-2.0
/* A generated request, and what is known of the machine and of the thread that makes it. */
#include "call.h"

const struct op_info ops[NR_OPS] = {
	{ "INFO", PMCPIN_IOC_INFO, sizeof(struct pmcpin_info), 0, PMCPIN_INFO_SIZE_VER0 },
	{ "CONFIGURE", PMCPIN_IOC_CONFIGURE, sizeof(struct pmcpin_config), SET_FLAGS },
	{ "ATTACH", PMCPIN_IOC_ATTACH, sizeof(struct pmcpin_request) },
	{ "CHANGE", PMCPIN_IOC_CHANGE, sizeof(struct pmcpin_config) },
	{ "TOTALS", PMCPIN_IOC_TOTALS, sizeof(struct pmcpin_totals), PMCPIN_TOTALS_OWN, 288 },
	{ "START", PMCPIN_IOC_START },
	{ "STOP", PMCPIN_IOC_STOP },
	{ "RESET", PMCPIN_IOC_RESET },
	{ "DESTROY", PMCPIN_IOC_DESTROY },
	{ "BRANCHES", PMCPIN_IOC_BRANCHES, sizeof(struct pmcpin_request), BRANCH_FLAGS },
	{ "SNAPSHOT", PMCPIN_IOC_SNAPSHOT, sizeof(struct pmcpin_branches),
	  PMCPIN_SNAPSHOT_NEWEST_MASK },
	{ "FREEZE", PMCPIN_IOC_FREEZE },
	{ "RESUME", PMCPIN_IOC_RESUME },
	{ "DRAIN", PMCPIN_IOC_DRAIN },
	{ "unknown" },
};

struct pmcpin_info machine;
cpu_set_t online;
uint32_t cpu_types[CPU_SETSIZE];
uint64_t predictable[PMCPIN_MAX_CORE_TYPES];

struct plan plans[PMCPIN_MAX_CORE_TYPES][2];

bool is_held(int cpu)
{
	return cpu || !(machine.features & PMCPIN_FEATURE_HOLDS_CPUS);
}

bool may_leave_held_cpus(const struct caller *caller)
{
	return !is_held(caller->cpu < 0 ? 0 : caller->cpu);
}

bool has_events(const struct call *call)
{
	return call->op == CONFIGURE || call->op == CHANGE;
}

bool only_reads(const struct call *call)
{
	return call->op == INFO || call->op == TOTALS;
}

bool has_answer(const struct call *call)
{
	return only_reads(call) || call->op == SNAPSHOT;
}

bool needs_recording(enum op op)
{
	return op >= SNAPSHOT && op <= RESUME;
}

uint32_t samplers_of(const struct call *call)
{
	uint32_t samplers = 0;

	for (unsigned int i = 0; i < call->config.nr_counters && i < PMCPIN_MAX_COUNTERS; i++)
		samplers |= call->counters[i].flags & PMCPIN_COUNT_SAMPLE ? 1U << i : 0;
	return has_events(call) ? samplers : 0;
}

bool is_whole(const struct call *call)
{
	return call->op == CONFIGURE && call->config.request.flags & PMCPIN_WHOLE_CPU;
}

bool attaches(const struct call *call)
{
	return call->op == ATTACH ||
	       (call->op == CONFIGURE && !(call->config.request.flags & PMCPIN_DETACHED));
}
