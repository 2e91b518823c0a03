// SPDX-License-Identifier: GPL-2.0
/* AMD's core counters: four, or six with PERFCTR_CORE, or as many as PerfMonV2 says. */

#include <asm/perf_event.h>

#include "program.h"

#define CPUID_PERFMON_EAX_V2	   BIT(0)
#define CPUID_PERFMON_EBX_COUNTERS GENMASK(3, 0)

#define COUNTER_WIDTH 48

/* As in a selector, where the top four bits of the number are apart. */
#define EVENT_MERGE		0xf000000ffULL
#define EVENT_FIRST_NORTHBRIDGE 0xe0

static bool has_core_counters(void)
{
	return boot_cpu_has(X86_FEATURE_PERFCTR_CORE);
}

static bool has_v2(void)
{
	return has_core_counters() && boot_cpu_data.extended_cpuid_level >= CPUID_PERFMON &&
	       cpuid_eax(CPUID_PERFMON) & CPUID_PERFMON_EAX_V2;
}

static void probe_cpu(struct pmcpin_caps *caps)
{
	unsigned int nr = has_core_counters() ? AMD64_NUM_COUNTERS_CORE : AMD64_NUM_COUNTERS;

	if (has_v2())
		nr = cpuid_ebx(CPUID_PERFMON) & CPUID_PERFMON_EBX_COUNTERS;
	caps->counters = BIT_ULL(nr) - 1;
	caps->config_bits = AMD64_RAW_EVENT_MASK;
	caps->general_width = COUNTER_WIDTH;
	caps->uarch = pmcpin_unknown_model.core;
	if (boot_cpu_data.x86 >= 0x17)
		caps->features = PMCPIN_CORE_PAIRS;
}

static int __init describe(void)
{
	struct pmcpin_pmu *pmu = &pmcpin_pmu;
	bool *needs_check = pmu->core_types[0].needs_check;
	bool core = has_core_counters();

	pmu->vendor = PMCPIN_VENDOR_AMD;
	pmu->version = 1;
	if (has_v2()) {
		pmu->version = 2;
		pmu->global_msr = MSR_AMD64_PERF_CNTR_GLOBAL_CTL;
		pmu->status_msr = MSR_AMD64_PERF_CNTR_GLOBAL_STATUS;
		pmu->ack_msr = MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR;
	}

	for (unsigned int i = 0; i < pmu->nr_controls; i++) {
		u32 msr = core ? MSR_F15H_PERF_CTR + 2 * i : MSR_K7_PERFCTR0 + i;

		pmu->control_msr[i] = core ? MSR_F15H_PERF_CTL + 2 * i : MSR_K7_EVNTSEL0 + i;
		pmu->lease[i].control = pmu->control_msr[i];
		pmu->lease[i].counter = msr;
		pmcpin_pmu_add(i, PMCPIN_PMC(i), msr, COUNTER_WIDTH);
		if (i % 2 == 0)
			pmcpin_pmu_add(PMU_PAIR(i), PMCPIN_PMC(i), msr, 64);
	}

	needs_check[EVENT_RETIRED_FLOPS] = true;
	memset(&needs_check[EVENT_FIRST_NORTHBRIDGE], true, U8_MAX + 1 - EVENT_FIRST_NORTHBRIDGE);
	return 0;
}

static enum pmcpin_reason check_event(struct pmcpin_program *program,
				      const struct pmcpin_counter *counter)
{
	u64 event = counter->config & AMD64_EVENTSEL_EVENT;

	if (counter->aux)
		return PMCPIN_REASON_AUX_VALUE;
	/* Before Zen these are the northbridge's, which cores share; see amd_is_nb_event(). */
	if (!(program->core_type->caps.features & PMCPIN_CORE_PAIRS))
		return (u8)event >= EVENT_FIRST_NORTHBRIDGE ? PMCPIN_REASON_EVENT :
							      PMCPIN_REASON_NONE;
	if (event == EVENT_MERGE)
		return PMCPIN_REASON_EVENT;
	/* It can add more in a cycle than one counter takes; see amd_is_pair_event_code(). */
	if (event == EVENT_RETIRED_FLOPS)
		return pmcpin_program_add_pair(program, counter->ecx,
					       EVENT_MERGE | ARCH_PERFMON_EVENTSEL_ENABLE);
	return PMCPIN_REASON_NONE;
}

const struct pmcpin_vendor pmcpin_amd __refconst = {
	.probe_cpu = probe_cpu,
	.describe = describe,
	.check_event = check_event,
};
