// SPDX-License-Identifier: GPL-2.0
/*
 * The events, and each core's encodings of them. The encodings and their
 * counters are those of Linux's constraint tables and perf's event lists.
 */
#include "qemu/osdep.h"
#include "model.h"

#define UMASK2(mask) ((uint64_t)(mask) << 40)

/* Fewer than 16 retire in every cycle. This is how Linux samples cycles before version 5. */
#define EVERY_CYCLE (SELECT_INVERT | 16 << 24)

/* A counter mask of 1: count the cycles in which the event occurs. */
#define IN_CYCLES (1 << 24)

static const struct pmu_event instructions = {
	.weight = { [PMU_INSN] = 1 },
};

static const struct pmu_event branches = {
	.weight = {
		[PMU_COND_TAKEN] = 1,
		[PMU_JUMP] = 1,
		[PMU_CALL] = 1,
		[PMU_RETURN] = 1,
		[PMU_COND_NOT_TAKEN] = 1,
		[PMU_FAR] = 1,
	},
};

static const struct pmu_event taken = {
	.weight = {
		[PMU_COND_TAKEN] = 1,
		[PMU_JUMP] = 1,
		[PMU_CALL] = 1,
		[PMU_RETURN] = 1,
		[PMU_FAR] = 1,
	},
};

static const struct pmu_event near_taken = {
	.weight = {
		[PMU_COND_TAKEN] = 1,
		[PMU_JUMP] = 1,
		[PMU_CALL] = 1,
		[PMU_RETURN] = 1,
	},
};

static const struct pmu_event calls = {
	.weight = { [PMU_CALL] = 1 },
};

static const struct pmu_event returns = {
	.weight = { [PMU_RETURN] = 1 },
};

static const struct pmu_event conditional = {
	.weight = { [PMU_COND_TAKEN] = 1, [PMU_COND_NOT_TAKEN] = 1 },
};

static const struct pmu_event conditional_taken = {
	.weight = { [PMU_COND_TAKEN] = 1 },
};

static const struct pmu_event not_taken = {
	.weight = { [PMU_COND_NOT_TAKEN] = 1 },
};

/* Synthetic: weighted so that no two of these and instructions ever agree. */
static const struct pmu_event cycles = {
	.weight = {
		[PMU_INSN] = 3,
		[PMU_COND_TAKEN] = 1,
		[PMU_JUMP] = 1,
		[PMU_CALL] = 1,
		[PMU_RETURN] = 1,
	},
	.stall = 1,
};

static const struct pmu_event reference_cycles = {
	.weight = { [PMU_INSN] = 2 },
	.stall = 1,
};

static const struct pmu_event pending_misses = {
	.weight = { [PMU_INSN] = 5 },
};

static const struct pmu_event memory = {
	.weight = { [PMU_INSN] = 7 },
};

static const struct pmu_event loads = {
	.weight = { [PMU_LOAD] = 1 },
};

static const struct pmu_event slow_loads = {
	.weight = { [PMU_SLOW_LOAD] = 1 },
};

static const struct pmu_event nothing;

/* More in one step than one of AMD's counters can add. */
static const struct pmu_event flops = {
	.weight = { [PMU_INSN] = 1, [PMU_COND_TAKEN] = 31 },
};

/* Topdown: the slots are the sum of the next four. */
static const struct pmu_event slots = {
	.weight = {
		[PMU_INSN] = 10,
		[PMU_COND_TAKEN] = 8,
		[PMU_COND_NOT_TAKEN] = 8,
		[PMU_JUMP] = 6,
		[PMU_CALL] = 18,
		[PMU_RETURN] = 18,
	},
	.stall = 4,
};

static const struct pmu_event retiring = {
	.weight = { [PMU_INSN] = 4 },
};

static const struct pmu_event bad_speculation = {
	.weight = { [PMU_INSN] = 1, [PMU_COND_TAKEN] = 2, [PMU_COND_NOT_TAKEN] = 8 },
};

static const struct pmu_event frontend_bound = {
	.weight = {
		[PMU_INSN] = 2,
		[PMU_COND_TAKEN] = 6,
		[PMU_JUMP] = 6,
		[PMU_CALL] = 6,
		[PMU_RETURN] = 6,
	},
};

static const struct pmu_event backend_bound = {
	.weight = { [PMU_INSN] = 3, [PMU_CALL] = 12, [PMU_RETURN] = 12 },
	.stall = 4,
};

/* Level 2: a part of each of those four, in the same order. */
static const struct pmu_event heavy_operations = {
	.weight = { [PMU_INSN] = 1, [PMU_CALL] = 2, [PMU_RETURN] = 2 },
};

static const struct pmu_event mispredicts = {
	.weight = { [PMU_COND_TAKEN] = 1, [PMU_COND_NOT_TAKEN] = 6 },
};

static const struct pmu_event fetch_latency = {
	.weight = {
		[PMU_INSN] = 1,
		[PMU_COND_TAKEN] = 5,
		[PMU_JUMP] = 5,
		[PMU_CALL] = 5,
		[PMU_RETURN] = 5,
	},
};

static const struct pmu_event memory_bound = {
	.weight = {
		[PMU_INSN] = 1,
		[PMU_COND_TAKEN] = 1,
		[PMU_CALL] = 8,
		[PMU_RETURN] = 8,
	},
	.stall = 4,
};

/* Of the fetch latency: slots that the metrics give the front end, though a flush emptied them. */
static const struct pmu_event dropped = {
	.weight = { [PMU_COND_TAKEN] = 2, [PMU_JUMP] = 2, [PMU_CALL] = 2, [PMU_RETURN] = 2 },
};

/* A branch that is not taken clears the pipeline, which then recovers for one cycle. */
static const struct pmu_event recoveries = {
	.weight = { [PMU_COND_NOT_TAKEN] = 1 },
};

/* Retiring and bad speculation, but for @lost slots in each cycle of recovery. */
#define ISSUED(lost) { [PMU_INSN] = 5, [PMU_COND_TAKEN] = 2, [PMU_COND_NOT_TAKEN] = 8 - (lost) }

static const struct pmu_event issued = { .weight = ISSUED(4) };
static const struct pmu_event dispatched = { .weight = ISSUED(0) };

/* The slots that an imaginary sibling thread wins. */
static const struct pmu_event contention = {
	.weight = { [PMU_INSN] = 1 },
};

/*
 * A core with no slots counter has a number of slots in each cycle: these have 5, 8 and 6. The back
 * end gets what retiring, bad speculation, the front end and, on Zen 4, contention leave of them.
 */
static const struct pmu_event gracemont_backend = {
	.weight = {
		[PMU_INSN] = 8,
		[PMU_COND_TAKEN] = -3,
		[PMU_COND_NOT_TAKEN] = -8,
		[PMU_JUMP] = -1,
		[PMU_CALL] = -1,
		[PMU_RETURN] = -1,
	},
	.stall = 5,
};

static const struct pmu_event skymont_backend = {
	.weight = {
		[PMU_INSN] = 17,
		[PMU_COND_NOT_TAKEN] = -8,
		[PMU_JUMP] = 2,
		[PMU_CALL] = 2,
		[PMU_RETURN] = 2,
	},
	.stall = 8,
};

static const struct pmu_event zen4_backend = {
	.weight = {
		[PMU_INSN] = 10,
		[PMU_COND_TAKEN] = -2,
		[PMU_COND_NOT_TAKEN] = -8,
	},
	.stall = 6,
};

const struct pmu_event *const pmu_fixed_events[] = {
	&instructions,	  &cycles,	   &reference_cycles, &slots,
	&bad_speculation, &frontend_bound, &retiring,
};

const struct pmu_event *const pmu_metric_events[PMU_NR_METRICS] = {
	&retiring,	   &bad_speculation, &frontend_bound, &backend_bound,
	&heavy_operations, &mispredicts,     &fetch_latency,  &memory_bound,
};

/* clang-format off */
const struct pmu_encoding pmu_architectural[] = {
	{ 0x003c, &cycles },
	{ 0x013c, &reference_cycles },
	{ 0x00c0, &instructions },
	{ 0x00c4, &branches },
	{},
};

/* Haswell's and Broadwell's too. */
const struct pmu_encoding pmu_skylake_common[] = {
	{ 0x010e, &issued },
	{ 0x019c, &frontend_bound },
	{ 0x02c2, &retiring },
	{ 0x01c4, &conditional },
	{ 0x04c4, &branches },
	{ 0x02c4, &calls },
	{ 0x08c4, &returns },
	{ 0x10c4, &not_taken },
	{ 0x20c4, &near_taken },
	{},
};

const struct pmu_encoding pmu_haswell[] = {
	{ 0x030d | IN_CYCLES, &recoveries },
	{ 0x01c0, &instructions, .counters = 0x2 },
	{ 0x01c0 | EVERY_CYCLE, &cycles, .counters = 0x2 },
	{ 0x01c2 | EVERY_CYCLE, &cycles },
	{ 0x0148, &pending_misses, .counters = 0x4 },
	{ 0x01cd, &nothing, .aux = PMU_LD_LAT, .sampled = &slow_loads },
	{ 0x81d0, &memory, .sampled = &loads, .leaks = true },
	{ 0x00d0, &memory, .any_umask = true, .leaks = true },
	{ 0x00d1, &memory, .any_umask = true, .leaks = true },
	{ 0x00d2, &memory, .any_umask = true, .leaks = true },
	{ 0x00d3, &memory, .any_umask = true, .leaks = true },
	{ 0x01b7, &instructions, .aux = PMU_OFFCORE_0 },
	{ 0x01bb, &instructions, .aux = PMU_OFFCORE_1 },
	{},
};

/* With SMT off, so the counters are Intel's CounterHTOff. */
const struct pmu_encoding pmu_broadwell[] = {
	{ 0x030d | IN_CYCLES, &recoveries },
	{ 0x01c0, &instructions, .counters = 0x2 },
	{ 0x01c0 | EVERY_CYCLE, &cycles, .counters = 0x2 },
	{ 0x01c2 | EVERY_CYCLE, &cycles, .counters = 0xf },
	{ 0x0148, &pending_misses, .counters = 0x4 },
	{ 0x01cd, &nothing, .aux = PMU_LD_LAT, .sampled = &slow_loads, .counters = 0xf },
	{ 0x81d0, &memory, .sampled = &loads, .counters = 0xf },
	{ 0x00d0, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d1, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d2, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d3, &memory, .any_umask = true, .counters = 0xf },
	{ 0x01b7, &instructions, .aux = PMU_OFFCORE_0, .counters = 0xf },
	{ 0x01bb, &instructions, .aux = PMU_OFFCORE_1, .counters = 0xf },
	{},
};

const struct pmu_encoding pmu_skylake[] = {
	{ 0x010d, &recoveries },
	{ 0x010d | IN_CYCLES, &recoveries },
	{ 0x01c0, &instructions, .counters = 0x2 },
	{ 0x01c0 | EVERY_CYCLE, &cycles, .counters = 0x2 },
	{ 0x00c0 | EVERY_CYCLE, &cycles },
	{ 0x0148, &pending_misses },
	{ 0x01cd, &nothing, .aux = PMU_LD_LAT, .sampled = &slow_loads },
	{ 0x81d0, &memory, .sampled = &loads },
	{ 0x00d0, &memory, .any_umask = true },
	{ 0x00d1, &memory, .any_umask = true },
	{ 0x00d2, &memory, .any_umask = true },
	{ 0x00d3, &memory, .any_umask = true },
	{ 0x01b7, &instructions, .aux = PMU_OFFCORE_0 },
	{ 0x01bb, &instructions, .aux = PMU_OFFCORE_1 },
	{ 0x01c6, &instructions, .aux = PMU_FRONTEND },
	{},
};

const struct pmu_encoding pmu_golden_cove[] = {
	{ 0x01c4, &conditional_taken },
	{ 0x11c4, &conditional },
	{ 0x02c4, &calls },
	{ 0x08c4, &returns },
	{ 0x10c4, &not_taken },
	{ 0x20c4, &near_taken },
	{ 0x01a4, &slots },
	{ 0x04a4, &bad_speculation, .counters = 0x1 },
	{ 0x10ad, &dropped },
	{ 0x01ad | IN_CYCLES | SELECT_EDGE, &recoveries },
	{ 0x0148, &pending_misses, .counters = 0xf },
	{ 0x81d0, &memory, .sampled = &loads, .counters = 0xf },
	{ 0x00d0, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d1, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d2, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d3, &memory, .any_umask = true, .counters = 0xf },
	{ 0x012a, &instructions, .aux = PMU_OFFCORE_0, .counters = 0xf },
	{ 0x012b, &instructions, .aux = PMU_OFFCORE_1, .counters = 0xf },
	{ 0x01cd, &instructions, .aux = PMU_LD_LAT, .sampled = &slow_loads, .counters = 0xfe },
	{ 0x01c6, &instructions, .aux = PMU_FRONTEND },
	{},
};

const struct pmu_encoding pmu_lion_cove_branches[] = {
	{ 0x01c4 | UMASK2(1), &conditional_taken },
	{ 0x11c4 | UMASK2(1), &conditional },
	{ 0x02c4, &calls },
	{ 0x08c4, &returns },
	{ 0x10c4, &not_taken },
	{ 0x20c4, &near_taken },
	{},
};

const struct pmu_encoding pmu_lion_cove[] = {
	{ 0x01a4, &slots },
	{ 0x04a4, &bad_speculation, .counters = 0x1 },
	{ 0x10ad, &dropped },
	{ 0x01ad | IN_CYCLES | SELECT_EDGE, &recoveries },
	{ 0x0148, &pending_misses, .counters = 0x4 },
	{ 0x87d0, &memory },
	{ 0x81d0, &memory, .sampled = &loads, .counters = 0xf },
	{ 0x00d0, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d1, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d2, &memory, .any_umask = true, .counters = 0xf },
	{ 0x00d3, &memory, .any_umask = true, .counters = 0xf },
	{ 0x012a, &instructions, .aux = PMU_OFFCORE_0 },
	{ 0x012b, &instructions, .aux = PMU_OFFCORE_1 },
	{ 0x01cd, &instructions, .aux = PMU_LD_LAT, .sampled = &slow_loads, .counters = 0x3fc },
	{ 0x03c6, &instructions, .aux = PMU_FRONTEND },
	{},
};

/* What Gracemont and Skymont share. */
const struct pmu_encoding pmu_atom[] = {
	{ 0x7ec4, &conditional },
	{ 0xfec4, &conditional_taken },
	{ 0xf9c4, &calls },
	{ 0xf7c4, &returns },
	{ 0xc0c4, &near_taken },
	{ 0x80c4, &taken },
	{ 0x0073, &bad_speculation },
	{ 0x0071, &frontend_bound },
	{ 0x81d0, &memory, .sampled = &loads },
	{ 0x01b7, &instructions, .aux = PMU_OFFCORE_0 },
	{ 0x02b7, &instructions, .aux = PMU_OFFCORE_1 },
	{ 0x05d0, &instructions, .aux = PMU_LD_LAT, .sampled = &slow_loads, .counters = 0x3 },
	{},
};

const struct pmu_encoding pmu_gracemont[] = {
	{ 0x0074, &gracemont_backend },
	{ 0x00c2, &retiring },
	{},
};

const struct pmu_encoding pmu_skymont[] = {
	{ 0x7fc4, &not_taken },
	{ 0x019c, &frontend_bound },
	{ 0x0074, &skymont_backend },
	{ 0x02a4, &skymont_backend },
	{ 0x02c2, &retiring },
	{ 0x0127, &instructions, .aux = PMU_SNOOP_0 },
	{ 0x0227, &instructions, .aux = PMU_SNOOP_1 },
	{},
};

/* A core that nobody knows has only the architectural topdown events. */
const struct pmu_encoding pmu_future[] = {
	{ 0x0073, &bad_speculation },
	{ 0x019c, &frontend_bound },
	{ 0x02a4, &backend_bound },
	{ 0x02c2, &retiring },
	{},
};

const struct pmu_encoding pmu_zen[] = {
	{ 0x03, &flops, .any_umask = true },
	{ 0x76, &cycles },
	{ 0xc0, &instructions },
	{ 0xc2, &branches },
	{ 0xc4, &taken },
	{ 0xc8, &returns },
	{ 0xd1, &conditional },
	{},
};

/* Bits 35:32 extend the event's number. */
const struct pmu_encoding pmu_zen4[] = {
	{ 0x0000000c1, &retiring },
	{ 0x0000007aa, &dispatched },
	{ 0x1000001a0, &frontend_bound },
	{ 0x100001ea0, &zen4_backend },
	{ 0x1000060a0, &contention },
	{},
};

/* clang-format on */

/* Since reset, in both rings. */
uint64_t pmu_cycles(const struct pmu *pmu)
{
	return pmu_total(pmu, &cycles, BIT(PMU_KERNEL) | BIT(PMU_USER));
}

/*
 * Returns NULL if general counter @index cannot count @code, or if that is not
 * modelled, as are most with an edge, invert, equal or counter mask field.
 */
const struct pmu_encoding *pmu_find_encoding(const struct pmu *pmu, unsigned int index,
					     uint64_t code)
{
	const struct pmu_model *model = pmu->model;

	for (size_t i = 0; i < ARRAY_SIZE(model->encodings); i++) {
		for (const struct pmu_encoding *e = model->encodings[i]; e && e->event; e++) {
			if (e->code == (e->any_umask ? code & ~SELECT_UMASK : code))
				return !e->counters || (e->counters & BIT(index)) ? e : NULL;
		}
	}
	return NULL;
}
