// SPDX-License-Identifier: GPL-2.0
/*
 * Which of Intel's events has which auxiliary register. CPUID does not say, so
 * these are the numbers that perf's driver uses; see intel_pmu_init(). The library
 * has its own list, from the event tables, and cpu_models_test compares the two.
 */

#include <linux/kernel.h>

#include "auxiliary.h"

const u32 pmcpin_aux_msrs[PMU_NR_AUX] = {
	[AUX_OFFCORE_0] = 0x1a6,    [AUX_OFFCORE_1] = 0x1a7,	[AUX_LATENCY] = 0x3f6,
	[AUX_FRONTEND] = 0x3f7,	    [AUX_SNOOP_0] = 0x1328,	[AUX_SNOOP_1] = 0x1329,
	[AUX_OFF_MODULE_0] = 0x3e0, [AUX_OFF_MODULE_1] = 0x3e1, [AUX_OFF_MODULE_2] = 0x3e2,
	[AUX_OFF_MODULE_3] = 0x3e3,
};

/* clang-format off */
const struct pmcpin_aux_event pmcpin_aux_sandy_bridge[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x3f807f8fff },
	{ 0x01bb, AUX_OFFCORE_1, 0x3f807f8fff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_haswell[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x3fffff8fff },
	{ 0x01bb, AUX_OFFCORE_1, 0x3fffff8fff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_skylake[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x3fffff8fff },
	{ 0x01bb, AUX_OFFCORE_1, 0x3fffff8fff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{ 0x01c6, AUX_FRONTEND, 0x7fff17 },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_sunny_cove[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x3fffffbfff },
	{ 0x01bb, AUX_OFFCORE_1, 0x3fffffbfff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{ 0x01c6, AUX_FRONTEND, 0x7fff17 },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_golden_cove[] = {
	{ 0x012a, AUX_OFFCORE_0, 0x3fffffffff },
	{ 0x012b, AUX_OFFCORE_1, 0x3fffffffff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{ 0x01c6, AUX_FRONTEND, 0x7fff1f },
	{ 0x40ad, AUX_FRONTEND, 0x7 },
	{ 0x04c2, AUX_FRONTEND, 0x8 },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_redwood_cove[] = {
	{ 0x012a, AUX_OFFCORE_0, 0x3fffffffff },
	{ 0x012b, AUX_OFFCORE_1, 0x3fffffffff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{ 0x02c6, AUX_FRONTEND, 0x9 },
	{ 0x03c6, AUX_FRONTEND, 0x7fff1f },
	{ 0x40ad, AUX_FRONTEND, 0x7 },
	{ 0x04c2, AUX_FRONTEND, 0x8 },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_lion_cove[] = {
	{ 0x012a, AUX_OFFCORE_0, 0xfffffffffff },
	{ 0x012b, AUX_OFFCORE_1, 0xfffffffffff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{ 0x02c6, AUX_FRONTEND, 0x9 },
	{ 0x03c6, AUX_FRONTEND, 0x7fff1f },
	{ 0x40ad, AUX_FRONTEND, 0xf },
	{ 0x04c2, AUX_FRONTEND, 0x8 },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_panther_cove[] = {
	{ 0x012a, AUX_OFF_MODULE_0, 0x40ffffff0000ffff },
	{ 0x022a, AUX_OFF_MODULE_1, 0x40ffffff0000ffff },
	{ 0x042a, AUX_OFF_MODULE_2, 0x40ffffff0000ffff },
	{ 0x082a, AUX_OFF_MODULE_3, 0x40ffffff0000ffff },
	{ 0x014f, AUX_OFF_MODULE_0, 0x40ffffff0000ffff },
	{ 0x024f, AUX_OFF_MODULE_1, 0x40ffffff0000ffff },
	{ 0x044f, AUX_OFF_MODULE_2, 0x40ffffff0000ffff },
	{ 0x084f, AUX_OFF_MODULE_3, 0x40ffffff0000ffff },
	{ 0x01d6, AUX_OFF_MODULE_0, 0x40ffffff0000ffff },
	{ 0x02d6, AUX_OFF_MODULE_1, 0x40ffffff0000ffff },
	{ 0x04d6, AUX_OFF_MODULE_2, 0x40ffffff0000ffff },
	{ 0x08d6, AUX_OFF_MODULE_3, 0x40ffffff0000ffff },
	{ 0x01cd, AUX_LATENCY, 0xffff },
	{ 0x02c6, AUX_FRONTEND, 0x9 },
	{ 0x03c6, AUX_FRONTEND, 0x7fff1f },
	{ 0x40ad, AUX_FRONTEND, 0xf },
	{ 0x04c2, AUX_FRONTEND, 0x8 },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_knights_landing[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x799ffbb6e7 },
	{ 0x02b7, AUX_OFFCORE_1, 0x399ffbffe7 },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_silvermont[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x768005ffff },
	{ 0x02b7, AUX_OFFCORE_1, 0x368005ffff },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_goldmont[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x760005ffbf },
	{ 0x02b7, AUX_OFFCORE_1, 0x360005ffbf },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_tremont[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x800ff0ffffff9fff },
	{ 0x02b7, AUX_OFFCORE_1, 0xff0ffffff9fff },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_gracemont[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x8003f03fffffffff },
	{ 0x02b7, AUX_OFFCORE_1, 0x3f03fffffffff },
	{ 0x05d0, AUX_LATENCY, 0xffff },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_crestmont[] = {
	{ 0x01b7, AUX_OFFCORE_0, 0x800ff3ffffffffff },
	{ 0x02b7, AUX_OFFCORE_1, 0xff3ffffffffff },
	{ 0x05d0, AUX_LATENCY, 0xffff },
	{ 0x0127, AUX_SNOOP_0, U64_MAX },
	{ 0x0227, AUX_SNOOP_1, U64_MAX },
	{}
};

const struct pmcpin_aux_event pmcpin_aux_arctic_wolf[] = {
	{ 0x01b7, AUX_OFF_MODULE_0, 0xc0ffffffffffffff },
	{ 0x02b7, AUX_OFF_MODULE_1, 0xc0ffffffffffffff },
	{ 0x04b7, AUX_OFF_MODULE_2, 0xc0ffffffffffffff },
	{ 0x08b7, AUX_OFF_MODULE_3, 0xc0ffffffffffffff },
	{ 0x05d0, AUX_LATENCY, 0xffff },
	{ 0x0127, AUX_SNOOP_0, U64_MAX },
	{ 0x0227, AUX_SNOOP_1, U64_MAX },
	{}
};

/* clang-format on */

/* The first row of @event's table that agrees with @code in the bits of @mask, or NULL. */
const struct pmcpin_aux_event *pmcpin_aux_match(const struct pmcpin_aux_event *event, u16 code,
						u16 mask)
{
	for (; event && event->code; event++)
		if (!((event->code ^ code) & mask))
			return event;
	return NULL;
}
