// SPDX-License-Identifier: GPL-2.0
/* Which events can be sampled, on which counters, and with what in their records. */

#include "distribution.h"
#include "pebs.h"
#include "pmu/refusal.h"

#define EVENT_OPERATIONS	   0xc2
#define EVENT_LATENCY		   0xcd
#define EVENT_FIRST_MEMORY	   0xd0
#define EVENT_LAST_MEMORY	   0xd4
#define EVENT_PRECISE_INSTRUCTIONS 0x01c0
#define EVENT_LOADS_HELPER	   0x8203

#define SELECT_ADAPTIVE BIT_ULL(34)

/* Instructions, cycles and reference cycles. */
#define SAMPLING_FIXED GENMASK_ULL(PMU_FIRST_FIXED + 2, PMU_FIRST_FIXED)

struct pmcpin_pebs pmcpin_pebs __ro_after_init;

static u64 able_counters(const struct pmcpin_core_type *core_type)
{
	if (pmcpin_pebs.info.reason)
		return 0;
	if (!pmcpin_pebs.baseline)
		return core_type->offered & (core_type->caps.uarch->atom ? BIT(0) : GENMASK(3, 0));
	if (pmcpin_pebs.info.format < PEBS_FORMAT_WIDE)
		return core_type->offered & (GENMASK(7, 0) | SAMPLING_FIXED);
	return core_type->offered & (PMU_GENERAL | SAMPLING_FIXED);
}

/* Adds to what pmcpin_pmu_describe() has filled in. */
void pmcpin_pebs_describe(struct pmcpin_info *info)
{
	info->pebs = pmcpin_pebs.info;
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		u64 able = able_counters(&pmcpin_pmu.core_types[i]);

		info->cores[i].general_sampling = able & PMU_GENERAL;
		info->cores[i].fixed_sampling = able >> PMU_FIRST_FIXED;
	}
}

static bool needs_long_period(const struct pmcpin_uarch *uarch,
			      const struct pmcpin_counter *counter)
{
	return uarch->long_period && (u16)counter->config == EVENT_PRECISE_INSTRUCTIONS;
}

/* Without precise distribution, the last event of a period is the one after the overflow. */
static bool records_next_event(const struct pmcpin_uarch *uarch, unsigned int bit,
			       const struct pmcpin_counter *counter)
{
	u64 able = pdist_counters(pdist_generation(uarch, pmcpin_pebs.info.format), uarch->atom,
				  counter->config);

	return !(able & BIT_ULL(bit)) || counter->preset < pmcpin_pebs.least_distance;
}

/* @distance is from the value that the counter is loaded with to its overflow. */
static bool errata_allow(const struct pmcpin_uarch *uarch, const struct pmcpin_counter *counter,
			 u64 distance)
{
	return !needs_long_period(uarch, counter) ||
	       (distance >= PEBS_MIN_PERIOD && !(uarch->round_period && distance % PEBS_MULTIPLE));
}

/* Before Ice Lake, a big core samples events of retirement; modified, only as perf's cycles:p. */
static bool is_precise(u64 config)
{
	u8 number = config;

	return number >= EVENT_INSTRUCTIONS &&
	       number <= (config > U16_MAX ? EVENT_OPERATIONS : EVENT_LAST_MEMORY);
}

/* What is wrong with sampling these events wherever they are placed. */
static int check_events(const struct pmcpin_events *events, u32 flags,
			struct pmcpin_request *request)
{
	for (unsigned int i = 0; i < events->nr; i++) {
		const struct pmcpin_counter *counter = &events->counters[i];

		if (!(counter->flags & PMCPIN_COUNT_SAMPLE))
			continue;
		if (counter->flags & PMCPIN_COUNT_PRESET)
			return pmcpin_refuse_at(request, PMCPIN_REASON_MALFORMED, i);
		if (pmcpin_pebs.info.reason)
			return pmcpin_refuse_at(request, pmcpin_pebs.info.reason, i);
		/* So no record arises inside the NMI, or in another task. */
		if (counter->flags & PMCPIN_COUNT_KERNEL || flags & PMCPIN_WHOLE_CPU)
			return pmcpin_refuse_at(request, PMCPIN_REASON_SAMPLE_MODE, i);
		if (counter->preset < PEBS_MIN_PERIOD || counter->preset > PMCPIN_MAX_PERIOD)
			return pmcpin_refuse_at(request, PMCPIN_REASON_PERIOD, i);
	}
	return 0;
}

static enum pmcpin_reason add_counter(struct pmcpin_program *program, struct pmcpin_events *events,
				      unsigned int index)
{
	const struct pmcpin_counter *counter = &events->counters[index];
	const struct pmcpin_caps *caps = &program->core_type->caps;
	const struct pmcpin_aux_event *event = pmcpin_aux_find(caps, counter->config);
	unsigned int bit = events->plan.registers[index];
	struct pmcpin_pebs_counters *sampling = &program->sampling;
	bool atom = caps->uarch->atom, late = records_next_event(caps->uarch, bit, counter);
	bool timed_loads = event && event->aux == AUX_LATENCY;
	u8 number = counter->config;

	if (!(able_counters(program->core_type) & BIT_ULL(bit)))
		return PMCPIN_REASON_CANNOT_SAMPLE;
	/* See intel_glc_pebs_event_constraints. */
	if (!bit && number == EVENT_INSTRUCTIONS && pmcpin_pebs.split_latency && !atom &&
	    pmcpin_pmu.version == 5)
		return PMCPIN_REASON_CANNOT_SAMPLE;
	if (!pmcpin_pebs.baseline && !atom && !is_precise(counter->config))
		return PMCPIN_REASON_NOT_PRECISE;
	if (hweight64(sampling->counters) == pmcpin_pebs.info.max_counters)
		return PMCPIN_REASON_ONE_SAMPLER;
	if (!errata_allow(caps->uarch, counter, counter->preset - late))
		return PMCPIN_REASON_PERIOD;

	events->recorded_late |= (u32)late << index;
	sampling->counters |= BIT_ULL(bit);
	sampling->enable |= BIT_ULL(bit);
	if (needs_long_period(caps->uarch, counter))
		sampling->long_period |= BIT_ULL(bit);
	if (timed_loads && pmcpin_pmu.version < 5)
		sampling->enable |= BIT_ULL(32 + bit);

	if (pmcpin_pebs.info.format >= PEBS_FORMAT_ADAPTIVE && !pmcpin_pebs.baseline)
		return PMCPIN_REASON_NONE;
	if (timed_loads)
		sampling->timed |= BIT_ULL(bit);
	if (timed_loads || (!atom && number == EVENT_LATENCY) ||
	    (number >= EVENT_FIRST_MEMORY && number <= EVENT_LAST_MEMORY)) {
		sampling->addressed |= BIT_ULL(bit);
		if (pmcpin_pebs.baseline)
			program->control[bit] |= SELECT_ADAPTIVE;
	}
	return PMCPIN_REASON_NONE;
}

static int plan_program(struct pmcpin_program *program, struct pmcpin_events *events,
			struct pmcpin_request *request)
{
	bool sourced = !program->core_type->caps.uarch->mem_loads_aux;

	for (unsigned int i = program->first; i < program->first + program->nr; i++) {
		const struct pmcpin_counter *counter = &events->counters[i];
		enum pmcpin_reason reason;

		sourced |= (u16)counter->config == EVENT_LOADS_HELPER;
		if (!(counter->flags & PMCPIN_COUNT_SAMPLE))
			continue;
		reason = add_counter(program, events, i);
		if (reason)
			return pmcpin_refuse_at(request, reason, i);
	}
	program->sampling.sourced = sourced ? program->sampling.timed : 0;
	return 0;
}

/* pmcpin_plan_build(), for events of which some sample. */
int pmcpin_pebs_plan_build(struct pmcpin_events *events, u32 flags, struct pmcpin_request *request)
{
	struct pmcpin_program *program = &events->plan.program;
	int err = check_events(events, flags, request) ?: pmcpin_plan_build(events, flags, request);

	if (err)
		return err;
	BUILD_BUG_ON(BITS_PER_TYPE(events->recorded_late) < PMCPIN_MAX_COUNTERS);
	events->recorded_late = 0;
	for (; program && !err; program = program->next)
		err = plan_program(program, events, request);
	if (err)
		pmcpin_plan_free(&events->plan);
	return err;
}
