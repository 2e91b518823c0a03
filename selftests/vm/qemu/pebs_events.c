// SPDX-License-Identifier: GPL-2.0
/*
 * When an event's record is made: at the overflow, at the next event, or at the next opportunity.
 *
 * The big cores' counters are the PDISTCounter of Intel's event files. The E-cores' are those
 * that Linux gives to precise_ip 3, with the events that Intel's files call precise.
 */
#include "qemu/osdep.h"
#include "model.h"

#define EVENT_FIRST_RETIRED 0xc0

/* Intel's manual, "PDist: Precise Distribution". */
#define PDIST .least = 256, .fixed_0 = true

/* INST_RETIRED.PREC_DIST. The limits are errata HSW11, BDM11 and BDM55. */
#define PDIR .events = { { 0xc0, 0xc0, 0x2, .umask = 0x01 } }

const struct pebs_distribution pebs_haswell = { PDIR, .least = 100 };
const struct pebs_distribution pebs_broadwell = { PDIR, .least = 100, .multiple = 64 };
const struct pebs_distribution pebs_skylake = { PDIR };

const struct pebs_distribution pebs_golden_cove = {
	PDIST,
	.events = { { 0x2a, 0x2b, 0x1 },
		    { 0xc4, 0xc6, 0x1 },
		    { 0xc9, 0xc9, 0x1, .umask = 0x04 },
		    { 0xcd, 0xcd, 0x1, .umask = 0x02 },
		    { 0xd0, 0xd4, 0x1 } },
};

const struct pebs_distribution pebs_lion_cove = {
	PDIST,
	.events = { { 0x2a, 0x2b, 0x1 },
		    { 0xc0, 0xc0, 0x3 },
		    { 0xc4, 0xc6, 0x3 },
		    { 0xcd, 0xcd, 0x3, .umask = 0x02 },
		    { 0xd0, 0xd4, 0x3 },
		    { 0xe4, 0xe4, 0x3 } },
};

const struct pebs_distribution pebs_gracemont = {
	PDIST,
	.events = { { 0xb7, 0xb7, 0x1 },
		    { 0xc0, 0xc0, 0x1 },
		    { 0xc2, 0xc2, 0x1 },
		    { 0xc4, 0xc5, 0x1 },
		    { 0xd0, 0xd2, 0x1 } },
};

const struct pebs_distribution pebs_skymont = {
	PDIST,
	.events = { { 0xb7, 0xb7, 0x1 },
		    { 0xc0, 0xc0, 0x3 },
		    { 0xc2, 0xc2, 0x3 },
		    { 0xc4, 0xc9, 0x3 },
		    { 0xd0, 0xd1, 0x3 },
		    { 0xd3, 0xd3, 0x3 } },
};

/* Whether counter @index has precise distribution for @select. Any modifier turns it off. */
bool pmu_pebs_distributes(const struct pmu *pmu, unsigned int index, uint64_t select)
{
	const struct pebs_distribution *core = pmu->model->distribution;
	uint8_t number = select, umask = select >> 8;

	if (!core || (select & (SELECT_EDGE | SELECT_INVERT | SELECT_CMASK | SELECT_EQ)))
		return false;
	if (index >= PMU_FIRST_FIXED)
		return index == PMU_FIRST_FIXED && core->fixed_0;

	for (size_t i = 0; i < ARRAY_SIZE(core->events); i++) {
		if (number >= core->events[i].first && number <= core->events[i].last &&
		    (core->events[i].counters & BIT(index)) &&
		    (!core->events[i].umask || core->events[i].umask == umask))
			return true;
	}
	return false;
}

/* Whether the event is not a precise one, as cycles are not. */
bool pmu_pebs_skids(unsigned int index, uint64_t select)
{
	if (index >= PMU_FIRST_FIXED)
		return index != PMU_FIRST_FIXED;
	return (uint8_t)select < EVENT_FIRST_RETIRED;
}
