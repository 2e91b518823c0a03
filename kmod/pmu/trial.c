// SPDX-License-Identifier: GPL-2.0
/*
 * KVM backs each counter of a guest with a pinned perf event, which fails in silence when
 * the host has no counter left. Which one fails varies, so the limit is a number and not
 * a mask. Other hypervisors offer registers that never move, or that rdpmc faults on.
 */

#include <asm/perf_event.h>

#include "trial.h"

/* The fixed counters of instructions, cycles and reference cycles. */
#define ALWAYS_MOVING GENMASK_ULL(PMU_FIRST_FIXED + 2, PMU_FIRST_FIXED)

#define INTEL_CYCLES   0x3c
#define INTEL_BRANCHES 0xc4
#define AMD_CYCLES     0x76

/*
 * KVM adds each instruction that it emulates, an rdpmc too, to a counter of instructions
 * that is dead; see kvm_pmu_trigger_event(). So a counter has to move by more than those.
 */
#define TURNS	  4096
#define MIN_COUNT 100

static u32 read_low(unsigned int bit)
{
	return pmcpin_core_read(pmcpin_pmu.registers[bit].ecx);
}

/*
 * Runs @counters together, the general ones on @event. Returns those that count once all have
 * started: without a global control, the last may displace one that has counted until then.
 */
static u64 moving(struct pmcpin_core *core, u64 counters, u64 event)
{
	struct pmcpin_program program = { .counters = counters };
	u32 before[PMU_NR_BITS];
	unsigned int bit;

	pmcpin_for_each_bit(bit, counters & PMU_FIXED)
		program.control[pmcpin_pmu.nr_controls - 1] |=
			pmcpin_fixed_field(bit, FIXED_KERNEL);
	pmcpin_for_each_bit(bit, counters & PMU_GENERAL)
		program.control[bit] =
			event | ARCH_PERFMON_EVENTSEL_OS | ARCH_PERFMON_EVENTSEL_ENABLE;
	pmcpin_core_prepare(core, &program);
	pmcpin_core_start(core, &program);

	pmcpin_for_each_bit(bit, counters)
		before[bit] = read_low(bit);
	for (unsigned int i = 0; i < TURNS; i++)
		OPTIMIZER_HIDE_VAR(i);
	pmcpin_for_each_bit(bit, program.counters)
		if (read_low(bit) - before[bit] < MIN_COUNT)
			counters &= ~BIT_ULL(bit);

	pmcpin_core_stop(core, &program);
	return counters;
}

static bool each_moves_alone(struct pmcpin_core *core, u64 counters, u64 event)
{
	unsigned int bit;

	pmcpin_for_each_bit(bit, counters)
		if (!moving(core, BIT_ULL(bit), event))
			return false;
	return true;
}

static bool can_read_all(const struct pmcpin_core *core)
{
	unsigned int bit;

	pmcpin_for_each_bit(bit, core->type->caps.counters)
		if (!pmcpin_rdpmc_works(pmcpin_pmu.registers[bit].ecx))
			return false;
	return true;
}

struct pmcpin_limit pmcpin_trial_limit(struct pmcpin_core *core)
{
	const u64 ours = core->type->offered & ~core->foreign;
	const u64 general = ours & PMU_GENERAL, fixed = ours & ALWAYS_MOVING;
	const struct pmcpin_limit dead = { .counters = ours, .nr_unbacked = hweight64(general) };
	const bool intel = pmcpin_pmu.vendor == PMCPIN_VENDOR_INTEL;
	u64 event = intel ? INTEL_CYCLES : AMD_CYCLES, backed;
	struct pmcpin_limit limit = { .counters = general };
	unsigned int bit;

	if (!can_read_all(core))
		return dead;
	backed = moving(core, general | fixed, event);
	if (backed == (general | fixed))
		return (struct pmcpin_limit){};

	/* Cycles may have had the host's fixed counter, which is of no use to other events. */
	if (intel) {
		event = INTEL_BRANCHES;
		backed = moving(core, general, event);
	}
	if (!backed || !each_moves_alone(core, (general & ~backed) | fixed, event))
		return dead;
	limit.nr = hweight64(backed);
	limit.nr_unbacked = hweight64(general) - limit.nr;

	/* If the host uses a fixed counter itself, the guest's gets a general one. */
	pmcpin_for_each_bit(bit, fixed)
		if (hweight64(moving(core, backed | BIT_ULL(bit), event)) <= limit.nr)
			limit.counters |= BIT_ULL(bit);
	return limit;
}

/* KVM gives Merge a counter of the host's, and leaves the pair apart. */
bool pmcpin_trial_ignores_merge(struct pmcpin_core *core)
{
	const u64 ours = core->type->offered & ~core->foreign;
	const u64 evens = ours & (ours >> 1) & 0x55555555;
	struct pmcpin_program program = { .core_type = core->type };
	struct pmcpin_counter flops = { .config = EVENT_RETIRED_FLOPS };
	u64 value;

	if (!(core->type->caps.features & PMCPIN_CORE_PAIRS) || !evens)
		return false;
	flops.ecx = __ffs64(evens);
	program.counters = BIT_ULL(flops.ecx);
	program.control[flops.ecx] =
		flops.config | ARCH_PERFMON_EVENTSEL_OS | ARCH_PERFMON_EVENTSEL_ENABLE;
	pmcpin_pmu.operations->check_event(&program, &flops);

	pmcpin_core_prepare_slow(core, &program);
	pmcpin_core_write_slow(&pmcpin_pmu.registers[PMU_PAIR(flops.ecx)],
			       BIT_ULL(core->type->caps.general_width));
	pmcpin_core_start(core, &program);
	value = pmcpin_core_read(flops.ecx);
	pmcpin_core_stop(core, &program);
	return !(value >> core->type->caps.general_width);
}
