/* SPDX-License-Identifier: GPL-2.0 */
/* The PMU registers of the CPU that we run on. */
#ifndef PMCPIN_PMU_CORE_H
#define PMCPIN_PMU_CORE_H

#include "program.h"

/**
 * struct pmcpin_core - one CPU's registers; only that CPU writes this
 * @type: constant once the CPU has been online
 * @idle: the global control while nothing of ours counts
 * @foreign: counters and auxiliary registers that were in use when we came; we leave them alone
 * @used: counters that may hold a value other than zero
 * @control: each control, as last written or read
 * @foreign_control: the bits of it that belong to @foreign
 * @aux_taken: the auxiliary registers that a set has used
 * @aux: each of those, as last written or read
 * @found: what to restore
 *
 * From @idle on, all is valid only while we have the registers.
 */
struct pmcpin_core {
	const struct pmcpin_core_type *type;
	u64 idle;
	u64 foreign;
	u64 used;
	u64 control[PMU_MAX_CONTROLS];
	u64 foreign_control[PMU_MAX_CONTROLS];
	u64 aux_taken;
	u64 aux[PMU_NR_AUX];
	struct {
		u64 global;
		u64 status;
		u64 control[PMU_MAX_CONTROLS];
		u64 count[PMU_NR_BITS];
		u64 option[PMU_NR_OPTIONS][PMU_NR_BITS];
		u64 aux[PMU_NR_AUX];
	} found;
};

u64 pmcpin_core_find_used(struct pmcpin_core *core);
void pmcpin_core_take(struct pmcpin_core *core);
void pmcpin_core_give_back(struct pmcpin_core *core);
bool pmcpin_core_read_back(struct pmcpin_core *core);
bool pmcpin_core_select(struct pmcpin_core *core, const u64 *control);
bool pmcpin_core_prepare_slow(struct pmcpin_core *core, const struct pmcpin_program *program);
void pmcpin_core_write_slow(const struct pmcpin_register *counter, u64 value);
void pmcpin_core_zero(u64 counters);
u64 pmcpin_core_try_aux(const struct pmcpin_program *program);

static inline u64 pmcpin_core_ours(const struct pmcpin_core *core)
{
	return core->type->caps.counters & ~core->foreign;
}

static __always_inline u64 pmcpin_core_read(u32 ecx)
{
	unsigned long low, high;

	asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(ecx));
	return high << 32 | low;
}

/* Not for a pair. */
static __always_inline void pmcpin_core_write(const struct pmcpin_register *counter, u64 value)
{
	native_write_msr(counter->msr, value & counter->mask);
}

/* What a counter reads after @value was written to it. */
static inline u64 pmcpin_core_kept(const struct pmcpin_register *counter, u64 value)
{
	return sign_extend64(value, counter->kept_width - 1) & counter->mask;
}

/* CR4.PCE opens every counter, not just the thread's own. */
static __always_inline void pmcpin_core_zero_others(struct pmcpin_core *core, u64 counters)
{
	if (core->used != counters) {
		pmcpin_core_zero(core->used & ~counters & ~core->foreign);
		core->used = counters;
	}
}

/*
 * With the counters stopped, writes the controls of a plain @program and zeroes the counters
 * that it does not use. Returns as pmcpin_core_select() does.
 */
static __always_inline bool pmcpin_core_prepare(struct pmcpin_core *core,
						const struct pmcpin_program *program)
{
	bool intact =
		pmcpin_core_select(core, pmcpin_pmu.global_msr ? program->control : program->rest);

	pmcpin_core_zero_others(core, program->counters);
	return intact;
}

/* Returns as pmcpin_core_select() does. */
static __always_inline bool pmcpin_core_start(struct pmcpin_core *core,
					      const struct pmcpin_program *program)
{
	if (unlikely(!pmcpin_pmu.global_msr))
		return pmcpin_core_select(core, program->control);
	native_write_msr(pmcpin_pmu.global_msr, core->idle | program->counters);
	return true;
}

/* Whether the global control, at @msr, still has @counters on. */
static __always_inline bool pmcpin_core_enables(struct pmcpin_core *core, u32 msr, u64 counters)
{
	u64 enabled = __rdmsr(msr);

	core->idle = enabled & core->foreign;
	return (enabled & counters) == counters;
}

/* Returns false if somebody had already stopped a counter of @program, or changed its selector. */
static __always_inline bool pmcpin_core_stop(struct pmcpin_core *core,
					     const struct pmcpin_program *program)
{
	u32 msr = pmcpin_pmu.global_msr;
	bool intact;

	if (unlikely(!msr))
		return pmcpin_core_select(core, program->rest);
	intact = pmcpin_core_enables(core, msr, program->counters);
	native_write_msr(msr, core->idle);
	return intact;
}

/*
 * Returns those of @counters that have overflowed since the last call. Zero proves nothing:
 * Zen 1 to 3 keep no status, and perf's NMI handler may have cleared it.
 */
static inline u64 pmcpin_core_take_overflows(const struct pmcpin_core *core, u64 counters)
{
	if (!pmcpin_pmu.global_msr)
		return 0;
	counters &= native_read_msr(pmcpin_pmu.status_msr) & ~core->found.status;
	if (counters)
		native_write_msr(pmcpin_pmu.ack_msr, counters);
	return counters;
}

#endif /* PMCPIN_PMU_CORE_H */
