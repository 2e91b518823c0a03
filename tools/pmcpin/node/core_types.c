// SPDX-License-Identifier: MIT
#include "core_types.h"
#include "sysroot.h"

const char *type_name(uint32_t type)
{
	if (!type)
		return NULL;
	return pmcpin_core_type_name(type) ?: "unknown";
}

struct cpus cpus_of_type(uint32_t type)
{
	return node_cpus(PATH(SYS_PMUS "/%s/cpus", type_name(type) ?: "cpu"));
}

uint32_t common_type(const struct pmcpin_info *info, const struct cpus *cpus)
{
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		struct cpus of_type = cpus_of_type(info->cores[i].type);
		struct cpus others = cpus_without(cpus, &of_type);

		if (!cpus_count(&others))
			return info->cores[i].type;
	}
	return PMCPIN_EVERY_TYPE;
}

unsigned int topdown_level(const struct pmcpin_info *info, uint32_t type)
{
	const struct pmcpin_core_info *core = pmcpin_core_of(info, type);

	if (!core || !(core->features & PMCPIN_CORE_TOPDOWN_1))
		return 0;
	return core->features & PMCPIN_CORE_TOPDOWN_2 ? 2 : 1;
}
