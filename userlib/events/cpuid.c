// SPDX-License-Identifier: MIT
/* Describing this machine's CPU without the module. */
#include <cpuid.h>
#include <errno.h>
#include <sched.h>

#include "core/cpulist.h"
#include "core/error.h"
#include "table.h"

#define CPUID_HYBRID	   (1U << 15) /* leaf 7, EDX */
#define CPUID_PERFMON_EXT  (1U << 8)  /* leaf 7, subleaf 1, EAX */
#define CPUID_COUNTER_MAPS (1U << 1)  /* leaf 0x23, EAX */
#define CPUID_UMASK2	   (1U << 0)  /* leaf 0x23, EBX */
#define CPUID_EQ	   (1U << 1)  /* leaf 0x23, EBX */
#define CPUID_PERFMON_V2   (1U << 0)  /* leaf 0x80000022, EAX */

static uint32_t low_bits(unsigned int n)
{
	return n < 32 ? (1U << n) - 1 : ~0U;
}

static void extend_intel_counters(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid)
{
	struct pmcpin_leaf features = cpuid(0x23, 0), maps = cpuid(0x23, 1);
	struct pmcpin_core_info *core = cpu->info.cores;

	if (features.eax & CPUID_COUNTER_MAPS && maps.eax)
		pmcpin_set_counters(cpu, maps.eax, maps.ebx);
	core->config_bits &= ~(SELECT_UMASK2 | SELECT_EQ);
	core->config_bits |= features.ebx & CPUID_UMASK2 ? SELECT_UMASK2 : 0;
	core->config_bits |= features.ebx & CPUID_EQ ? SELECT_EQ : 0;
}

static void intel_counters(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid)
{
	struct pmcpin_leaf leaf = cpuid(0xa, 0);
	bool hybrid = cpuid(7, 0).edx & CPUID_HYBRID;
	unsigned int version = leaf.eax & 0xff;

	/* A hybrid's leaf 0xa has what all types share, and 0x23 whichever this thread is on. */
	cpu->info.pmu_version = version;
	if (hybrid && cpu->table) {
		pmcpin_set_model(cpu);
		return;
	}
	if (!version)
		return;
	pmcpin_set_counters(cpu, low_bits(leaf.eax >> 8 & 0xff),
			    (version >= 2 ? low_bits(leaf.edx & 0x1f) : 0) |
				    (version >= 5 ? leaf.ecx : 0));
	if (!hybrid && cpuid(7, 1).eax & CPUID_PERFMON_EXT)
		extend_intel_counters(cpu, cpuid);
}

static void amd_counters(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid)
{
	struct pmcpin_leaf leaf = cpuid(0x80000022, 0);
	bool v2 = leaf.eax & CPUID_PERFMON_V2;

	cpu->info.pmu_version = v2 ? 2 : 1;
	if (cpuid(0x80000001, 0).ecx & CPUID_PERFCTR_CORE)
		pmcpin_set_counters(cpu, low_bits(v2 ? leaf.ebx & 0xf : 6), 0);
	else if (!cpu->table)
		pmcpin_set_counters(cpu, low_bits(4), 0);
}

int pmcpin_cpu_from_leaves(struct pmcpin_cpu *cpu, pmcpin_cpuid *cpuid, struct pmcpin_error *why)
{
	struct pmcpin_info *info = &cpu->info;
	struct pmcpin_leaf leaf = cpuid(1, 0);
	unsigned int family = leaf.eax >> 8 & 0xf, vendor = cpuid(0, 0).ebx;

	*cpu = (struct pmcpin_cpu){ 0 };
	if (vendor == signature_INTEL_ebx)
		info->vendor = PMCPIN_VENDOR_INTEL;
	else if (vendor == signature_AMD_ebx || vendor == CPUID_HYGON)
		info->vendor = PMCPIN_VENDOR_AMD;
	info->family = family == 0xf ? family + (leaf.eax >> 20 & 0xff) : family;
	info->model = (leaf.eax >> 4 & 0xf) | (family >= 6 ? leaf.eax >> 12 & 0xf0 : 0);
	info->stepping = leaf.eax & 0xf;
	info->features = leaf.ecx & CPUID_HYPERVISOR ? PMCPIN_FEATURE_HYPERVISOR : 0;
	cpu->table = pmcpin_table_for(info);

	if (info->vendor == PMCPIN_VENDOR_INTEL)
		intel_counters(cpu, cpuid);
	else if (info->vendor == PMCPIN_VENDOR_AMD)
		amd_counters(cpu, cpuid);

	/* A guest without a PMU can still say what its host's events are. */
	if (!info->cores[0].general && cpu->table)
		pmcpin_set_counters(cpu, cpu->table->general, cpu->table->fixed);
	if (info->cores[0].general)
		return 0;
	pmcpin_set_counters(cpu, 1, 0);
	return pmcpin_fail(why, ENODEV, PMCPIN_REASON_NO_PMU, -1,
			   "this CPU has no PMU and no table of events; name a model");
}

static struct pmcpin_leaf this_cpuid(uint32_t number, uint32_t subleaf)
{
	struct pmcpin_leaf leaf = { 0 };

	__get_cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

int pmcpin_cpu_from_cpuid(struct pmcpin_cpu *cpu, struct pmcpin_error *why)
{
	int err = pmcpin_cpu_from_leaves(cpu, this_cpuid, why);
	cpu_set_t allowed[PMCPIN_MAX_CPUS / CPU_SETSIZE];

	if (is_hybrid(cpu) && !sched_getaffinity(0, sizeof(allowed), allowed))
		cpu->info.caller_type = pmcpin_type_of_cpus(&cpu->info, (void *)allowed);
	return err;
}
