// SPDX-License-Identifier: GPL-2.0
/* Which events can be sampled, on which counters, and with what in their records. */

#include <linux/bitfield.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>
#include <asm/perf_event.h>

#include "backing.h"
#include "distribution.h"
#include "pebs.h"
#include "refusal.h"

#define CAPABILITIES_FORMAT   GENMASK_ULL(11, 8)
#define CAPABILITIES_BASELINE BIT_ULL(14)

#define FIRST_FORMAT 2
#define LAST_FORMAT  6

#define EVENT_OPERATIONS	   0xc2
#define EVENT_LATENCY		   0xcd
#define EVENT_FIRST_MEMORY	   0xd0
#define EVENT_LAST_MEMORY	   0xd4
#define EVENT_PRECISE_INSTRUCTIONS 0x01c0
#define EVENT_LOADS_HELPER	   0x8203

#define SELECT_ADAPTIVE BIT_ULL(34)

/* Instructions, cycles and reference cycles. */
#define SAMPLING_FIXED GENMASK_ULL(PMU_FIRST_FIXED + 2, PMU_FIRST_FIXED)

static const u8 haswell_models[] = { 0x3c, 0x3f, 0x45, 0x46 };
static const u8 broadwell_models[] = { 0x3d, 0x47, 0x4f, 0x56 };

/* Those that are not hybrids, from Silvermont on. */
static const u8 atom_models[] = { 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x75, 0x57, 0x85, 0x5c,
				  0x5f, 0x7a, 0x86, 0x96, 0x9c, 0xbe, 0xaf, 0xb6, 0xdd };

/* Ice Lake to Rocket Lake, and Tremont: adaptive, but with a single latency. */
static const u8 one_latency_models[] = {
	0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0x86, 0x96, 0x9c
};

/* Golden Cove gives a load's source rightly only beside a helper; see PMU_FL_MEM_LOADS_AUX. */
static const u8 helper_models[] = { 0x8f, 0xcf, 0x97, 0x9a, 0xb7, 0xba, 0xbf };

static bool wanted;
module_param_named(pebs, wanted, bool, 0444);
MODULE_PARM_DESC(pebs, "Allow precise sampling, which has not been verified on silicon");

struct pmcpin_pebs pmcpin_pebs __ro_after_init;

bool pmcpin_pebs_is_atom(const struct pmcpin_kind *kind)
{
	return kind->shape.type ? kind->shape.type != PMCPIN_CPU_CORE :
				  pmcpin_model_is_one_of(atom_models);
}

static u64 able_counters(const struct pmcpin_kind *kind)
{
	if (pmcpin_pebs.info.reason)
		return 0;
	if (!pmcpin_pebs.baseline)
		return kind->offered & (pmcpin_pebs_is_atom(kind) ? BIT(0) : GENMASK(3, 0));
	if (pmcpin_pebs.info.format < PEBS_FORMAT_WIDE)
		return kind->offered & (GENMASK(7, 0) | SAMPLING_FIXED);
	return kind->offered & (PMU_GENERAL | SAMPLING_FIXED);
}

/* Adds to what pmcpin_pmu_describe() has filled in. */
void pmcpin_pebs_describe(struct pmcpin_info *info)
{
	info->pebs = pmcpin_pebs.info;
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		u64 able = able_counters(&pmcpin_pmu.kinds[i]);

		info->cores[i].general_sampling = able & PMU_GENERAL;
		info->cores[i].fixed_sampling = able >> PMU_FIRST_FIXED;
	}
}

/* Errata BDM11 and BDM55: the value that this event is reloaded with must be round. */
static bool needs_multiple(const struct pmcpin_counter *counter)
{
	return (u16)counter->config == EVENT_PRECISE_INSTRUCTIONS &&
	       pmcpin_model_is_one_of(broadwell_models);
}

/* Those and erratum HSW11: nor may it be above -128. */
static bool needs_long_period(const struct pmcpin_counter *counter)
{
	return needs_multiple(counter) || ((u16)counter->config == EVENT_PRECISE_INSTRUCTIONS &&
					   pmcpin_model_is_one_of(haswell_models));
}

static enum pdist_generation generation_of(const struct pmcpin_kind *kind)
{
	/* No later family is among the models that it knows. */
	return pdist_generation(boot_cpu_data.x86 == 6 ? boot_cpu_data.x86_model : 0,
				pmcpin_pebs_is_atom(kind), pmcpin_pebs.info.format);
}

/* Without precise distribution, the last event of a period is the one after the overflow. */
static u64 events_to_overflow(const struct pmcpin_kind *kind, unsigned int bit,
			      const struct pmcpin_counter *counter)
{
	u64 able = pdist_counters(generation_of(kind), pmcpin_pebs_is_atom(kind), counter->config);
	bool distributed = able & BIT_ULL(bit) && counter->preset >= pmcpin_pebs.least_distance;

	return distributed ? counter->preset : counter->preset - 1;
}

static bool errata_allow(const struct pmcpin_counter *counter, u64 distance)
{
	return !(needs_long_period(counter) && distance < PEBS_MIN_PERIOD) &&
	       !(needs_multiple(counter) && distance % PEBS_MULTIPLE);
}

/* Before Ice Lake, a big core samples events of retirement; modified, only as perf's cycles:p. */
static bool is_precise(u64 config)
{
	u8 number = config;

	return number >= EVENT_INSTRUCTIONS &&
	       number <= (config > U16_MAX ? EVENT_OPERATIONS : EVENT_LAST_MEMORY);
}

/* What is wrong with sampling these events wherever they are placed. */
int pmcpin_pebs_check(const struct pmcpin_events *events, u32 flags, struct pmcpin_request *request)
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

static enum pmcpin_reason add_counter(struct pmcpin_program *program, unsigned int bit,
				      const struct pmcpin_counter *counter)
{
	const struct pmcpin_aux_event *event =
		pmcpin_aux_find(program->kind->shape.aux_events, counter->config);
	struct pmcpin_samplers *sampling = &program->sampling;
	bool atom = pmcpin_pebs_is_atom(program->kind);
	bool timed_loads = event && event->aux == AUX_LATENCY;
	u8 number = counter->config;

	if (!(able_counters(program->kind) & BIT_ULL(bit)))
		return PMCPIN_REASON_CANNOT_SAMPLE;
	/* See intel_glc_pebs_event_constraints. */
	if (!bit && number == EVENT_INSTRUCTIONS && pmcpin_pebs.split_latency && !atom &&
	    pmcpin_pmu.version == 5)
		return PMCPIN_REASON_CANNOT_SAMPLE;
	if (!pmcpin_pebs.baseline && !atom && !is_precise(counter->config))
		return PMCPIN_REASON_NOT_PRECISE;
	if (hweight64(sampling->counters) == pmcpin_pebs.info.max_counters)
		return PMCPIN_REASON_ONE_SAMPLER;
	if (!errata_allow(counter, events_to_overflow(program->kind, bit, counter)))
		return PMCPIN_REASON_PERIOD;

	sampling->counters |= BIT_ULL(bit);
	sampling->enable |= BIT_ULL(bit);
	if (needs_long_period(counter))
		sampling->cautious |= BIT_ULL(bit);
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

static int plan_program(struct pmcpin_program *program, const struct pmcpin_events *events,
			struct pmcpin_request *request)
{
	bool sourced = !pmcpin_model_is_one_of(helper_models) || pmcpin_pebs_is_atom(program->kind);

	for (unsigned int i = program->first; i < program->first + program->nr; i++) {
		const struct pmcpin_counter *counter = &events->counters[i];
		enum pmcpin_reason reason;

		sourced |= (u16)counter->config == EVENT_LOADS_HELPER;
		if (!(counter->flags & PMCPIN_COUNT_SAMPLE))
			continue;
		reason = add_counter(program, events->plan.registers[i], counter);
		if (reason)
			return pmcpin_refuse_at(request, reason, i);
	}
	program->sampling.sourced = sourced ? program->sampling.timed : 0;
	return 0;
}

/* Adds sampling to a plan that has been built. */
int pmcpin_pebs_plan(struct pmcpin_events *events, struct pmcpin_request *request)
{
	struct pmcpin_program *program;
	int err = 0;

	for (program = &events->plan.program; program && !err; program = program->next)
		err = plan_program(program, events, request);
	return err;
}

/* Adds to what pmcpin_set_assign() has published. */
void pmcpin_pebs_assign(struct pmcpin_page *page, const struct pmcpin_events *events)
{
	const struct pmcpin_program *program = &events->plan.program;

	for (unsigned int i = 0; i < events->nr; i++) {
		const struct pmcpin_counter *counter = &events->counters[i];
		struct pmcpin_assignment *published = &page->counters[i];

		if (i == program->first + program->nr)
			program = program->next;
		if (!(counter->flags & PMCPIN_COUNT_SAMPLE))
			continue;
		published->period = counter->preset;
		published->base =
			-events_to_overflow(program->kind, events->plan.registers[i], counter) &
			published->mask;
	}
}

/* All CPUs have to agree, and a hypervisor may advertise registers that it lacks. */
static void __init probe_cpu(void *missing)
{
	u64 capabilities = pmcpin_intel_capabilities(), value;

	if (FIELD_GET(CAPABILITIES_FORMAT, capabilities) != pmcpin_pebs.info.format ||
	    rdmsrq_safe(MSR_IA32_DS_AREA, &value) || rdmsrq_safe(MSR_IA32_PEBS_ENABLE, &value) ||
	    (pmcpin_pebs.baseline &&
	     (!(capabilities & CAPABILITIES_BASELINE) || rdmsrq_safe(MSR_PEBS_DATA_CFG, &value))))
		WRITE_ONCE(*(bool *)missing, true);
}

static enum pmcpin_reason __init detect(struct pmcpin_pebs *pebs)
{
	bool missing = false;
	u64 capabilities;
	u32 format;

	if (pmcpin_pmu.vendor != PMCPIN_VENDOR_INTEL)
		return PMCPIN_REASON_PEBS_AMD;
	if (!wanted)
		return PMCPIN_REASON_PEBS_OFF;
	/* KVM silently turns PEBS off for the counters in host_cross_mapped_mask. */
	if (pmcpin_backing_varies)
		return PMCPIN_REASON_PEBS_GUEST;

	capabilities = pmcpin_intel_capabilities();
	format = FIELD_GET(CAPABILITIES_FORMAT, capabilities);
	pebs->info.format = format;
	if (format > LAST_FORMAT)
		return PMCPIN_REASON_PEBS_FORMAT;
	/* A counter is switched in at full width, and reloaded so. */
	if (!boot_cpu_has(X86_FEATURE_PEBS) || !boot_cpu_has(X86_FEATURE_DTES64) ||
	    !pmcpin_pmu.global_msr || pmcpin_pmu.narrow)
		return PMCPIN_REASON_NO_PEBS;
	if (format < FIRST_FORMAT)
		return PMCPIN_REASON_PEBS_FORMAT;
	/* The CPU writes through the user's page tables, and a module cannot add to those. */
	if (boot_cpu_has(X86_FEATURE_PTI))
		return PMCPIN_REASON_PEBS_KPTI;

	pebs->baseline = format >= PEBS_FORMAT_ADAPTIVE && capabilities & CAPABILITIES_BASELINE;
	pebs->split_latency = pebs->baseline && !pmcpin_model_is_one_of(one_latency_models);
	on_each_cpu(probe_cpu, &missing, true);
	if (missing)
		return PMCPIN_REASON_NO_PEBS;

	pebs->least_distance =
		generation_of(pmcpin_pmu.kinds) >= PDIST_ONE_COUNTER ? PDIST_LEAST_DISTANCE : 1;
	pebs->info.min_period = PEBS_MIN_PERIOD;
	pebs->info.max_counters = format >= PEBS_FORMAT_EXACT ? PMCPIN_MAX_COUNTERS : 1;
	return PMCPIN_REASON_NONE;
}

int __init pmcpin_pebs_init(void)
{
	pmcpin_pebs.info.reason = detect(&pmcpin_pebs);
	return pmcpin_pebs.info.reason ? 0 : pmcpin_store_init();
}

void pmcpin_pebs_exit(void)
{
	if (!pmcpin_pebs.info.reason)
		pmcpin_store_exit();
}
