// SPDX-License-Identifier: GPL-2.0
/* The description of the PMU, and what it tells user space. */

#include <linux/cache.h>
#include <linux/sched.h>
#include <asm/asm.h>

#include "pmu.h"

struct pmcpin_pmu pmcpin_pmu __ro_after_init;

/* By core type. A CPU adds itself when it first comes online. */
struct cpumask pmcpin_cpus_of_type[PMU_MAX_CORE_TYPES];

/* The core type of all of @cpus, or NULL if they are of several. */
const struct pmcpin_core_type *pmcpin_core_type_of(const struct cpumask *cpus)
{
	const struct pmcpin_core_type *core_type, *found = NULL;

	pmcpin_for_each_core_type(core_type) {
		if (!cpumask_intersects(cpus,
					&pmcpin_cpus_of_type[core_type - pmcpin_pmu.core_types]))
			continue;
		if (found)
			return NULL;
		found = core_type;
	}
	return found;
}

static u16 width_of(u64 counters)
{
	return counters ? pmcpin_pmu.registers[__ffs64(counters)].kept_width : 0;
}

/* Fills in what @info, which is zeroed, says about the hardware. */
void pmcpin_pmu_describe(struct pmcpin_info *info)
{
	const struct pmcpin_pmu *pmu = &pmcpin_pmu;
	const struct pmcpin_core_type *core_type = pmcpin_core_type_of(current->cpus_ptr);

	info->features = (pmu->global_msr ? PMCPIN_FEATURE_GLOBAL_CONTROL : 0) |
			 (pmu->narrow ? 0 : PMCPIN_FEATURE_FULL_WIDTH) |
			 (boot_cpu_has(X86_FEATURE_HYPERVISOR) ? PMCPIN_FEATURE_HYPERVISOR : 0);
	info->vendor = pmu->vendor;
	info->family = boot_cpu_data.x86;
	info->model = boot_cpu_data.x86_model;
	info->stepping = boot_cpu_data.x86_stepping;
	info->pmu_version = pmu->version;
	info->caller_type = core_type ? core_type->caps.type : 0;

	pmcpin_for_each_core_type(core_type)
		info->cores[info->nr_core_types++] = (struct pmcpin_core_info){
			.config_bits = core_type->caps.config_bits,
			.type = core_type->caps.type,
			.general = core_type->offered & PMU_GENERAL,
			.fixed = (core_type->offered & PMU_FIXED) >> PMU_FIRST_FIXED,
			.general_width = width_of(core_type->offered & PMU_GENERAL),
			.fixed_width = width_of(core_type->offered & PMU_FIXED),
			.features = core_type->caps.features | core_type->quirks,
		};
}

bool pmcpin_rdpmc_works(u32 ecx)
{
	bool works = false;

	asm volatile("1: rdpmc; movb $1, %0; 2:\n" _ASM_EXTABLE(1b, 2b)
		     : "+qm"(works)
		     : "c"(ecx)
		     : "rax", "rdx");
	return works;
}

void __init pmcpin_pmu_add(unsigned int index, u32 ecx, u32 msr, unsigned int width)
{
	unsigned int kept_width = pmcpin_pmu.narrow && index < PMU_MAX_GENERAL ? 32 : width;

	pmcpin_pmu.registers[index] = (struct pmcpin_register){
		.msr = msr,
		.ecx = ecx,
		.mask = GENMASK_ULL(width - 1, 0),
		.kept_mask = GENMASK_ULL(kept_width - 1, 0),
		/* Far enough from zero to show a clearing, yet positive when sign-extended. */
		.start = BIT_ULL(min(kept_width, 48U) - 2),
		.kept_width = kept_width,
	};
}
