/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which counters record the very event that overflows them, and not the next. Intel calls
 * that PDIR, reduced skid or PDist. The counters are those that Linux gives to precise_ip 3,
 * and PMC1 from Lion Cove on; the events are those of PDISTCounter in Intel's event files.
 *
 * The unit tests compile this outside the kernel, for the models that cannot be booted.
 */
#ifndef PMCPIN_PEBS_DISTRIBUTION_H
#define PMCPIN_PEBS_DISTRIBUTION_H

#include "pmu/models.h"

/* PDist does not work for a counter that was loaded closer to its overflow. */
#define PDIST_LEAST_DISTANCE 256

#define PDIST_FIXED_0 0x100000000ULL

/* For a core that has PEBS records of format 2 or later. */
static inline enum pdist_generation pdist_generation(const struct pmcpin_uarch *uarch,
						     unsigned int format)
{
	if (uarch->pdist)
		return uarch->pdist;
	return format >= 4 ? PDIST_TWO_COUNTERS : uarch->atom ? PDIST_NONE : PDIST_HASWELL;
}

static inline bool pdist_has_event(enum pdist_generation generation, bool atom, u16 event)
{
	switch (event & 0xff) {
	case 0xc0:
	case 0xc4 ... 0xc6:
	case 0xd0 ... 0xd4:
	case 0xe4:
		return true;
	case 0x03:
	case 0x13:
	case 0x72:
	case 0xc2:
	case 0xc7 ... 0xc8:
		return atom;
	case 0xe0 ... 0xe1:
		return atom && generation == PDIST_TWO_COUNTERS;
	case 0xc9:
		return atom || event == 0x04c9; /* RTM_RETIRED.ABORTED */
	default:
		return !atom && event == 0x02cd; /* MEM_TRANS_RETIRED.STORE_SAMPLE */
	}
}

/* The counters, as in the global control, that have it for a selector or for their fixed event. */
static inline u64 pdist_counters(enum pdist_generation generation, bool atom, u64 config)
{
	/* Edge, invert, the counter mask and equal. */
	const u64 modifiers = 1ULL << 18 | 1ULL << 23 | 0xffULL << 24 | 1ULL << 36;
	bool offcore = atom ? (u8)config == 0xb7 : (u8)config == 0x2a || (u8)config == 0x2b;
	bool listed = pdist_has_event(generation, atom, config);

	switch (config & modifiers ? PDIST_NONE : generation) {
	case PDIST_HASWELL:
		return config == 0x01c0 ? 0x2 : 0; /* INST_RETIRED.PREC_DIST */
	case PDIST_ICE_LAKE:
		return PDIST_FIXED_0;
	case PDIST_GOLDMONT:
		return listed;
	case PDIST_TREMONT:
	case PDIST_ONE_COUNTER:
		return PDIST_FIXED_0 | (listed || offcore);
	case PDIST_TWO_COUNTERS:
		return PDIST_FIXED_0 | (listed ? 0x3 : offcore);
	default:
		return 0;
	}
}

#endif /* PMCPIN_PEBS_DISTRIBUTION_H */
