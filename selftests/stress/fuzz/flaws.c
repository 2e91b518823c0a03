// SPDX-License-Identifier: GPL-2.0
/* Works out what is wrong with the form of a request, as REASON()s. */
#include "flaws.h"

#define AMD_EVENT 0xf000000ffULL
#define AMD_FLOPS 3

uint64_t config_flaws(const struct pmcpin_config *config)
{
	uint32_t flags = config->request.flags;
	uint64_t flaws = 0;

	if (config->counter_size < sizeof(struct pmcpin_counter) || config->counter_size > PAGE ||
	    (config->max_inheritors && !(flags & PMCPIN_INHERIT)))
		flaws |= REASON(MALFORMED);
	if (flags & PMCPIN_WHOLE_CPU ? flags & THREAD_FLAGS || config->cpus_size > PAGE :
				       config->cpus_size || config->cpus)
		flaws |= REASON(MALFORMED);
	if (flags & PMCPIN_START_ON_EXEC &&
	    (flags & (PMCPIN_STOPPED | PMCPIN_KEEP_ON_EXEC)) != PMCPIN_KEEP_ON_EXEC)
		flaws |= REASON(MALFORMED);
	if (config->max_inheritors > PMCPIN_MAX_INHERITORS)
		flaws |= REASON(NR_INHERITORS);
	if (!config->nr_counters || config->nr_counters > PMCPIN_MAX_COUNTERS)
		flaws |= REASON(NR_COUNTERS);
	return flaws;
}

/* A bit for the type of each CPU. */
static uint32_t types_of(const cpu_set_t *cpus)
{
	uint32_t types = 0;

	for (int cpu = 0, left = CPU_COUNT(cpus); left; cpu++) {
		if (CPU_ISSET(cpu, cpus)) {
			types |= 1U << cpu_types[cpu];
			left--;
		}
	}
	return types;
}

uint32_t implied_type(const struct call *call)
{
	uint32_t types;

	if (!is_whole(call))
		return call->caller.type;
	types = types_of(&call->cpus);
	return __builtin_popcount(types) == 1 ? __builtin_ctz(types) : 0;
}

uint32_t type_of(const struct call *call, unsigned int i)
{
	return PMCPIN_COUNT_TYPE(call->counters[i].flags) ?: implied_type(call);
}

static const struct pmcpin_core_info *core_of(uint32_t type)
{
	for (unsigned int i = 0; i < machine.nr_core_types; i++) {
		if (machine.cores[i].type == type)
			return &machine.cores[i];
	}
	return NULL;
}

uint64_t affinity_flaws(const struct caller *caller, const cpu_set_t *cpus)
{
	return caller->cpu >= 0 && CPU_ISSET(caller->cpu, cpus) ? 0 : REASON(NOT_CONFINED);
}

uint64_t cpus_flaws(const struct call *call)
{
	uint64_t flaws = attaches(call) ? affinity_flaws(&call->caller, &call->cpus) : 0;
	uint32_t unserved = types_of(&call->cpus);
	cpu_set_t present;

	CPU_AND(&present, &call->cpus, &online);
	if (!CPU_COUNT(&present) || !CPU_EQUAL(&present, &call->cpus))
		flaws |= REASON(NO_CPU);
	if (CPU_ISSET(0, &call->cpus) && !is_held(0))
		flaws |= REASON(CPU_NOT_HELD);
	for (unsigned int i = 0; i < call->config.nr_counters; i++)
		unserved &= ~(1U << type_of(call, i));
	return flaws | (unserved ? REASON(CPU_TYPE) : 0) |
	       (call->caller.privileged ? 0 : REASON(PRIVILEGE));
}

static bool has_counter(const struct pmcpin_core_info *core, uint32_t ecx)
{
	uint32_t n = ecx & ~PMCPIN_FIXED(0);

	if (ecx == PMCPIN_METRICS)
		return core->features & PMCPIN_CORE_TOPDOWN_1;
	return n < 32 && (n == ecx ? core->general : core->fixed) >> n & 1;
}

static bool is_pair(const struct pmcpin_core_info *core, const struct pmcpin_counter *counter)
{
	return core->features & PMCPIN_CORE_PAIRS && (counter->config & AMD_EVENT) == AMD_FLOPS;
}

/* Those of the counter @i that depend on the others. */
static uint64_t combination_flaws(const struct call *call, unsigned int i,
				  const struct pmcpin_core_info *core)
{
	const struct pmcpin_counter *counter = &call->counters[i];
	bool may_mix = call->op == CONFIGURE && call->set_flags & PMCPIN_NO_RDPMC;
	bool new_type = i && type_of(call, i - 1) != core->type;
	uint64_t flaws = new_type && !may_mix ? REASON(CORE_TYPES) : 0;
	bool has_slots = false;

	for (unsigned int j = 0; j < call->config.nr_counters; j++) {
		const struct pmcpin_counter *other = &call->counters[j];

		if (type_of(call, j) != core->type)
			continue;
		has_slots |= other->ecx == PMCPIN_SLOTS && !(other->flags & PMCPIN_COUNT_PRESET);
		if (j >= i)
			continue;
		flaws |= new_type ? REASON(CORE_TYPES) : 0;
		flaws |= other->ecx == counter->ecx ? REASON(COUNTER_TWICE) : 0;
		if (other->ecx / 2 == counter->ecx / 2 &&
		    (is_pair(core, counter) || is_pair(core, other)))
			flaws |= REASON(PAIR);
	}
	if (counter->ecx == PMCPIN_METRICS && (!has_slots || counter->flags & PMCPIN_COUNT_PRESET))
		flaws |= REASON(TOPDOWN);
	return flaws;
}

static uint64_t sampling_flaws(const struct call *call, unsigned int i,
			       const struct pmcpin_core_info *core)
{
	const struct pmcpin_counter *counter = &call->counters[i];
	uint64_t flaws = counter->flags & PMCPIN_COUNT_PRESET ? REASON(MALFORMED) : 0;
	struct pmcpin_core_info able = { 0 };

	if (machine.pebs.reason)
		return flaws | 1ULL << machine.pebs.reason;
	if (counter->flags & PMCPIN_COUNT_KERNEL || call->set_flags & PMCPIN_WHOLE_CPU)
		flaws |= REASON(SAMPLE_MODE);
	if (counter->preset < machine.pebs.min_period || counter->preset > PMCPIN_MAX_PERIOD)
		flaws |= REASON(PERIOD);
	if (__builtin_popcount(samplers_of(call) & ((1U << i) - 1)) >= machine.pebs.max_counters)
		flaws |= REASON(ONE_SAMPLER);
	if (!core)
		return flaws;
	able.general = core->general_sampling;
	able.fixed = core->fixed_sampling;
	return flaws | (has_counter(&able, counter->ecx) ? 0 : REASON(CANNOT_SAMPLE));
}

/* It depends on the model where instructions can be sampled, and what an older format can. */
static uint64_t sampling_possible_flaws(const struct call *call, unsigned int i)
{
	const struct pmcpin_counter *counter = &call->counters[i];
	uint64_t flaws = (uint16_t)counter->config == 0x01c0 ? REASON(PERIOD) : 0;

	if (!(counter->flags & PMCPIN_COUNT_SAMPLE))
		return 0;
	/* A thread other than the owner does not know whether the set is for whole CPUs. */
	if (call->op == CHANGE && !call->set_flags)
		flaws |= REASON(SAMPLE_MODE);
	if (machine.pebs.format < 4 && counter->config != predictable[0])
		flaws |= REASON(NOT_PRECISE);
	if (machine.pebs.format >= 4 && !counter->ecx && (uint8_t)counter->config == 0xc0)
		flaws |= REASON(CANNOT_SAMPLE);
	return flaws;
}

uint64_t counter_flaws(const struct call *call, unsigned int i)
{
	const struct pmcpin_counter *counter = &call->counters[i];
	const struct pmcpin_core_info *core = core_of(type_of(call, i));
	bool general = counter->ecx < PMCPIN_METRICS;
	uint64_t flaws = 0;

	if (counter->flags & ~(COUNTER_FLAGS | PMCPIN_COUNT_SAMPLE | PMCPIN_COUNT_ON(0xf)) ||
	    (counter->preset && !(counter->flags & (PMCPIN_COUNT_PRESET | PMCPIN_COUNT_SAMPLE))))
		flaws |= REASON(MALFORMED);
	if (counter->flags & PMCPIN_COUNT_SAMPLE)
		flaws |= sampling_flaws(call, i, core);
	if (!core)
		return flaws | (type_of(call, i) ? REASON(NO_CORE_TYPE) : REASON(WHICH_CORE_TYPE));

	if (!has_counter(core, counter->ecx))
		flaws |= counter->ecx == 3 && core->features & PMCPIN_CORE_TSX ? REASON(TSX) :
										 REASON(NO_COUNTER);
	for (unsigned int n = 0; n < machine.nr_core_types; n++) {
		if (!(call->set_flags & PMCPIN_NO_RDPMC) && &machine.cores[n] != core &&
		    !has_counter(&machine.cores[n], counter->ecx))
			flaws |= REASON(WOULD_FAULT);
	}
	if (counter->ecx < 32 && core->general_withheld >> counter->ecx & 1)
		flaws |= REASON(WITHHELD);
	if (counter->ecx - PMCPIN_FIXED(0) < 32 && core->fixed_withheld >> (counter->ecx & 31) & 1)
		flaws |= REASON(WITHHELD);
	if (counter->config & ~(general ? core->config_bits : 0))
		flaws |= REASON(CONFIG);
	if (counter->aux && (!general || machine.vendor == PMCPIN_VENDOR_AMD))
		flaws |= REASON(AUX_VALUE);
	else if (counter->aux && !(core->features & PMCPIN_CORE_AUX))
		flaws |= REASON(AUX_UNKNOWN);
	if (is_pair(core, counter) && counter->ecx % 2)
		flaws |= REASON(PAIR);
	if (core->features & PMCPIN_CORE_SIBLING && (counter->config & 0xfc) == 0xd0)
		flaws |= REASON(SIBLING);
	return flaws | combination_flaws(call, i, core);
}

uint64_t counter_possible_flaws(const struct call *call, unsigned int i)
{
	if (call->events[i])
		return 0;
	if (call->counters[i].ecx == PMCPIN_METRICS)
		return REASON(TOPDOWN);
	return REASON(EVENT) | REASON(AUX_VALUE) | REASON(AUX_SHARED) | REASON(AUX_UNKNOWN) |
	       REASON(NEEDS_PEBS) | sampling_possible_flaws(call, i);
}
