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
#define AUX_EVENTS(name, ...) \
	const struct pmcpin_aux_event pmcpin_aux_##name[] = { __VA_ARGS__, {} }

#define OFFCORE(code_0, valid_0, code_1, valid_1) \
	{ code_0, AUX_OFFCORE_0, valid_0 }, { code_1, AUX_OFFCORE_1, valid_1 }
#define OFF_MODULE(event, valid) \
	{ 0x100 | (event), AUX_OFF_MODULE_0, valid }, { 0x200 | (event), AUX_OFF_MODULE_1, valid },\
	{ 0x400 | (event), AUX_OFF_MODULE_2, valid }, { 0x800 | (event), AUX_OFF_MODULE_3, valid }
#define FRONTEND(code, valid) { code, AUX_FRONTEND, valid }
#define LATENCY		      { 0x01cd, AUX_LATENCY, 0xffff }
#define ATOM_LATENCY	      { 0x05d0, AUX_LATENCY, 0xffff }
#define SNOOP		      { 0x0127, AUX_SNOOP_0, U64_MAX }, { 0x0227, AUX_SNOOP_1, U64_MAX }

AUX_EVENTS(sandy_bridge, OFFCORE(0x01b7, 0x3f807f8fff, 0x01bb, 0x3f807f8fff), LATENCY);
AUX_EVENTS(haswell, OFFCORE(0x01b7, 0x3fffff8fff, 0x01bb, 0x3fffff8fff), LATENCY);
AUX_EVENTS(skylake, OFFCORE(0x01b7, 0x3fffff8fff, 0x01bb, 0x3fffff8fff), LATENCY,
	   FRONTEND(0x01c6, 0x7fff17));
AUX_EVENTS(sunny_cove, OFFCORE(0x01b7, 0x3fffffbfff, 0x01bb, 0x3fffffbfff), LATENCY,
	   FRONTEND(0x01c6, 0x7fff17));
AUX_EVENTS(golden_cove, OFFCORE(0x012a, 0x3fffffffff, 0x012b, 0x3fffffffff), LATENCY,
	   FRONTEND(0x01c6, 0x7fff1f), FRONTEND(0x40ad, 0x7), FRONTEND(0x04c2, 0x8));
AUX_EVENTS(redwood_cove, OFFCORE(0x012a, 0x3fffffffff, 0x012b, 0x3fffffffff), LATENCY,
	   FRONTEND(0x02c6, 0x9), FRONTEND(0x03c6, 0x7fff1f), FRONTEND(0x40ad, 0x7),
	   FRONTEND(0x04c2, 0x8));
AUX_EVENTS(lion_cove, OFFCORE(0x012a, 0xfffffffffff, 0x012b, 0xfffffffffff), LATENCY,
	   FRONTEND(0x02c6, 0x9), FRONTEND(0x03c6, 0x7fff1f), FRONTEND(0x40ad, 0xf),
	   FRONTEND(0x04c2, 0x8));
AUX_EVENTS(panther_cove, OFF_MODULE(0x2a, 0x40ffffff0000ffff), OFF_MODULE(0x4f, 0x40ffffff0000ffff),
	   OFF_MODULE(0xd6, 0x40ffffff0000ffff), LATENCY, FRONTEND(0x02c6, 0x9),
	   FRONTEND(0x03c6, 0x7fff1f), FRONTEND(0x40ad, 0xf), FRONTEND(0x04c2, 0x8));

AUX_EVENTS(knights_landing, OFFCORE(0x01b7, 0x799ffbb6e7, 0x02b7, 0x399ffbffe7));
AUX_EVENTS(silvermont, OFFCORE(0x01b7, 0x768005ffff, 0x02b7, 0x368005ffff));
AUX_EVENTS(goldmont, OFFCORE(0x01b7, 0x760005ffbf, 0x02b7, 0x360005ffbf));
AUX_EVENTS(tremont, OFFCORE(0x01b7, 0x800ff0ffffff9fff, 0x02b7, 0xff0ffffff9fff));
AUX_EVENTS(gracemont, OFFCORE(0x01b7, 0x8003f03fffffffff, 0x02b7, 0x3f03fffffffff), ATOM_LATENCY);
AUX_EVENTS(crestmont, OFFCORE(0x01b7, 0x800ff3ffffffffff, 0x02b7, 0xff3ffffffffff), ATOM_LATENCY,
	   SNOOP);
AUX_EVENTS(arctic_wolf, OFF_MODULE(0xb7, 0xc0ffffffffffffff), ATOM_LATENCY, SNOOP);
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
