/* SPDX-License-Identifier: MIT */
/* The types of core of a hybrid CPU. Any other CPU has the one type 0. */
#ifndef CORE_TYPES_H
#define CORE_TYPES_H

#include <pmcpin.h>

#include "util/cpus.h"

/* Such as "cpu_core"; NULL for type 0. */
const char *type_name(uint32_t type);

/* The online CPUs of a type, as perf's sysfs has them; none if it does not say. */
struct cpus cpus_of_type(uint32_t type);

/* The type that all of @cpus have, or %PMCPIN_EVERY_TYPE. */
uint32_t common_type(const struct pmcpin_info *info, const struct cpus *cpus);

/* The type that the caller is confined to, or %PMCPIN_EVERY_TYPE. */
static inline uint32_t allowed_type(const struct pmcpin_info *info)
{
	return info->caller_type ?: PMCPIN_EVERY_TYPE;
}

/* How many levels a type's metrics register has, or 0. */
unsigned int topdown_level(const struct pmcpin_info *info, uint32_t type);

#endif /* CORE_TYPES_H */
