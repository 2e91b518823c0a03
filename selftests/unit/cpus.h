/* SPDX-License-Identifier: GPL-2.0 */
/* CPUs as the module would describe them, and the library's steps on one. */
#ifndef UNIT_CPUS_H
#define UNIT_CPUS_H

#include <stdlib.h>

#include "events/names.h"

static inline struct pmcpin_info intel(uint32_t model)
{
	return (struct pmcpin_info){
		.vendor = PMCPIN_VENDOR_INTEL,
		.family = 6,
		.model = model,
		.cores = { { .config_bits = 0xff84ffff, .general = 0xf, .fixed = 0x7 } },
	};
}

static inline struct pmcpin_info skylake(void)
{
	return intel(0x55);
}

static inline struct pmcpin_info alderlake(uint32_t caller_type)
{
	struct pmcpin_info info = intel(0x97);

	info.nr_core_types = 2;
	info.caller_type = caller_type;
	info.cores[1] = info.cores[0];
	info.cores[0].type = PMCPIN_CPU_CORE;
	info.cores[0].general = 0xff;
	info.cores[0].fixed = 0xf;
	info.cores[0].features = PMCPIN_CORE_TOPDOWN_1 | PMCPIN_CORE_TOPDOWN_2;
	info.cores[1].type = PMCPIN_CPU_ATOM;
	info.cores[1].general = 0x3f;
	return info;
}

static inline struct pmcpin_info amd(uint32_t family, uint32_t model)
{
	return (struct pmcpin_info){
		.vendor = PMCPIN_VENDOR_AMD,
		.family = family,
		.model = model,
		.cores = { { .config_bits = 0xfff84ffff,
			     .general = 0x3f,
			     .features = family >= 0x17 ? PMCPIN_CORE_PAIRS : 0 } },
	};
}

struct outcome {
	int err;
	struct pmcpin_error why;
	struct pmcpin_group *list;
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
};

/* The list stays valid until the next call. */
static inline struct outcome resolve(struct pmcpin_info info, const char *text)
{
	struct pmcpin_cpu cpu = { info, pmcpin_table_for(&info) };
	static struct outcome last;
	int length;

	free(last.list);
	last = (struct outcome){ 0 };
	length = pmcpin_check_string(text, &last.why);
	last.err = length < 0 ? length :
				pmcpin_group_parse(&last.list, last.entries, &cpu, text, length,
						   &last.why);
	if (!last.err)
		last.err = pmcpin_group_place(last.list, last.entries, &info, 0, &last.why);
	return last;
}

#endif
