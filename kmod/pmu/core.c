// SPDX-License-Identifier: GPL-2.0
/* Takes over one CPU's PMU registers, programs them and gives them back as found. */

#include <asm/perf_event.h>

#include "core.h"

static bool is_fixed_control(unsigned int control)
{
	return control >= PMU_MAX_GENERAL || !(pmcpin_pmu.counters & BIT_ULL(control));
}

/* The bits of @control that belong to the foreign counters. */
static u64 foreign_bits(const struct pmcpin_core *core, unsigned int control)
{
	unsigned int bit;
	u64 bits = 0;

	if (likely(!core->foreign))
		return 0;
	if (!is_fixed_control(control))
		return core->foreign & BIT_ULL(control) ? U64_MAX : 0;
	pmcpin_for_each_bit(bit, core->foreign & PMU_FIXED)
		bits |= pmcpin_fixed_field(bit, FIXED_ALL);
	return bits;
}

/* What is in use while @control holds @value. */
static u64 claimed_by(const struct pmcpin_caps *caps, unsigned int control, u64 value)
{
	const struct pmcpin_aux_event *event;
	unsigned int bit;
	u64 claims = 0;

	if (is_fixed_control(control)) {
		pmcpin_for_each_bit(bit, caps->counters & PMU_FIXED)
			if (value & pmcpin_fixed_field(bit, FIXED_USER | FIXED_KERNEL))
				claims |= BIT_ULL(bit);
		if (claims & BIT_ULL(PMU_SLOTS))
			claims |= caps->counters & BIT_ULL(PMU_METRICS);
	} else if (value & ARCH_PERFMON_EVENTSEL_ENABLE) {
		event = pmcpin_aux_find(caps, value);
		claims = BIT_ULL(control) | (event ? BIT_ULL(PMU_FIRST_AUX + event->aux) : 0);
	}
	return claims;
}

/* Reads the controls. Returns what is in use: with perf locked out, by another PMU user. */
u64 pmcpin_core_find_used(struct pmcpin_core *core)
{
	u64 claims = 0;
	unsigned int i;

	lockdep_assert_irqs_disabled();
	pmcpin_for_each_bit(i, core->type->controls) {
		core->control[i] = native_read_msr(pmcpin_pmu.control_msr[i]);
		if (core->control[i])
			claims |= claimed_by(&core->type->caps, i, core->control[i]);
	}
	return claims;
}

static bool read_back_aux(struct pmcpin_core *core, u64 registers)
{
	bool intact = true;
	unsigned int i;

	pmcpin_for_each_bit(i, registers) {
		u64 value = native_read_msr(pmcpin_aux_msrs[i]);

		intact &= value == core->aux[i];
		core->aux[i] = value;
	}
	return intact;
}

/* Refreshes our copy of the controls. Returns false if somebody has changed them. */
bool pmcpin_core_read_back(struct pmcpin_core *core)
{
	bool intact = read_back_aux(core, core->aux_taken);
	unsigned int i;

	pmcpin_for_each_bit(i, core->type->controls) {
		u64 value = native_read_msr(pmcpin_pmu.control_msr[i]);
		u64 theirs = foreign_bits(core, i);

		intact &= !((value ^ core->control[i]) & ~theirs);
		core->foreign_control[i] = value & theirs;
		core->control[i] = value;
	}
	return intact;
}

/*
 * perf leaves automatic reload and PEBS set up in these, and either would act on
 * an overflow. It also caches them, so they have to be put back.
 */
static void swap_options(struct pmcpin_core *core, bool taking)
{
	unsigned int bit;

	for (unsigned int i = 0; i < PMU_NR_OPTIONS; i++) {
		u64 *found = core->found.option[i];

		pmcpin_for_each_bit(bit, core->type->caps.options[i] & ~core->foreign) {
			if (taking)
				found[bit] = native_read_msr(pmcpin_option_msr(bit, i));
			if (found[bit])
				native_write_msr(pmcpin_option_msr(bit, i),
						 taking ? 0 : found[bit]);
		}
	}
}

void pmcpin_core_take(struct pmcpin_core *core)
{
	unsigned int i;

	core->foreign = pmcpin_core_find_used(core);
	pmcpin_for_each_bit(i, core->type->controls) {
		core->foreign_control[i] = core->control[i] & foreign_bits(core, i);
		core->found.control[i] = core->control[i] ^ core->foreign_control[i];
	}
	swap_options(core, true);

	core->aux_taken = 0;
	core->used = 0;
	pmcpin_for_each_bit(i, pmcpin_core_ours(core)) {
		core->found.count[i] = native_read_msr(pmcpin_pmu.registers[i].msr);
		if (core->found.count[i])
			core->used |= BIT_ULL(i);
	}

	if (pmcpin_pmu.global_msr) {
		core->found.global = native_read_msr(pmcpin_pmu.global_msr);
		core->found.status = native_read_msr(pmcpin_pmu.status_msr);
		pmcpin_core_stop(core, &pmcpin_no_program);
	}
}

void pmcpin_core_give_back(struct pmcpin_core *core)
{
	u64 ours = pmcpin_core_ours(core), overflows, theirs;
	unsigned int i;

	pmcpin_core_select(core, core->found.control);
	swap_options(core, false);
	pmcpin_for_each_bit(i, core->aux_taken)
		native_write_msr(pmcpin_aux_msrs[i], core->found.aux[i]);
	pmcpin_for_each_bit(i, ours)
		if (core->used & BIT_ULL(i) || core->found.count[i])
			pmcpin_core_write(&pmcpin_pmu.registers[i], core->found.count[i]);
	if (!pmcpin_pmu.global_msr)
		return;

	/* amd_pmu_v2_handle_irq() warns of overflows that it did not cause. */
	overflows = native_read_msr(pmcpin_pmu.status_msr) & ours & ~core->found.status;
	if (overflows)
		native_write_msr(pmcpin_pmu.ack_msr, overflows);
	theirs = native_read_msr(pmcpin_pmu.global_msr) & core->foreign;
	native_write_msr(pmcpin_pmu.global_msr, (core->found.global & ~core->foreign) | theirs);
}

/* Writes those controls that differ, but stops at one in use that is not as we left it. */
static __always_inline bool write_controls(struct pmcpin_core *core, const u64 *control)
{
	size_t i = 0, nr = pmcpin_pmu.nr_controls;

	do {
		u64 old = core->control[i], new = control[i];
		u32 msr;

		if (old == new)
			continue;
		msr = pmcpin_pmu.control_msr[i];
		if (old && unlikely(native_read_msr(msr) != old))
			return false;
		core->control[i] = new;
		native_write_msr(msr, new);
	} while (++i < nr);
	return true;
}

static noinline bool select_beside_others(struct pmcpin_core *core, const u64 *control)
{
	bool intact = pmcpin_core_read_back(core);

	for (unsigned int i = 0; i < pmcpin_pmu.nr_controls; i++) {
		u64 new = control[i] | core->foreign_control[i];

		if (core->control[i] != new)
			native_write_msr(pmcpin_pmu.control_msr[i], new);
		core->control[i] = new;
	}
	return intact;
}

/*
 * Sets our bits of the controls. Returns false if somebody had changed one that
 * we overwrite: afterwards, no pmcpin_core_read_back() could tell.
 */
bool pmcpin_core_select(struct pmcpin_core *core, const u64 *control)
{
	lockdep_assert_irqs_disabled();
	if (likely(!core->foreign && write_controls(core, control)))
		return true;
	return select_beside_others(core, control);
}

/* A register that cannot be written, which pmcpin_core_try_aux() may miss, is not intact. */
static bool write_aux(struct pmcpin_core *core, unsigned int i, u64 value)
{
	bool intact = true;

	if (!(core->aux_taken & BIT(i))) {
		if (rdmsrq_safe(pmcpin_aux_msrs[i], &core->aux[i]))
			return false;
		core->found.aux[i] = core->aux[i];
		core->aux_taken |= BIT(i);
	} else if (core->aux[i] != value) {
		intact = read_back_aux(core, BIT(i));
	}
	if (core->aux[i] != value && wrmsrq_safe(pmcpin_aux_msrs[i], value))
		return false;
	core->aux[i] = value;
	return intact;
}

/* pmcpin_core_prepare() for any program. */
bool pmcpin_core_prepare_slow(struct pmcpin_core *core, const struct pmcpin_program *program)
{
	bool intact = true;
	unsigned int i;

	/* The odd counter of a pair is enabled first; see __x86_pmu_enable_event(). */
	if (program->pairs)
		intact = pmcpin_core_select(core, program->rest);
	intact &= pmcpin_core_prepare(core, program);
	pmcpin_for_each_bit(i, program->claims >> PMU_FIRST_AUX)
		intact &= write_aux(core, i, program->aux[i]);

	/* If somebody else sets the global control, the metrics follow the slots unasked. */
	if (program->counters & BIT_ULL(PMU_SLOTS))
		core->used |= core->type->caps.counters & BIT_ULL(PMU_METRICS);
	return intact;
}

/* pmcpin_core_write() for any counter. The odd one of a pair takes the upper bits. */
void pmcpin_core_write_slow(const struct pmcpin_register *counter, u64 value)
{
	const struct pmcpin_register *even;

	if (counter < &pmcpin_pmu.registers[PMU_PAIR(0)]) {
		pmcpin_core_write(counter, value);
		return;
	}
	even = &pmcpin_pmu.registers[counter->ecx];
	pmcpin_core_write(even, value);
	pmcpin_core_write(even + 1, value >> even->kept_width);
}

void pmcpin_core_zero(u64 counters)
{
	unsigned int bit;

	pmcpin_for_each_bit(bit, counters)
		native_write_msr(pmcpin_pmu.registers[bit].msr, 0);
}

/* Returns the claims of @program on auxiliary registers that do not hold its values. */
u64 pmcpin_core_try_aux(const struct pmcpin_program *program)
{
	u64 refused = 0, old, new;
	unsigned int i;

	lockdep_assert_irqs_disabled();
	pmcpin_for_each_bit(i, program->claims >> PMU_FIRST_AUX) {
		u32 msr = pmcpin_aux_msrs[i];

		if (!rdmsrq_safe(msr, &old) && !wrmsrq_safe(msr, program->aux[i])) {
			new = native_read_msr(msr);
			native_write_msr(msr, old);
			if (new == program->aux[i])
				continue;
		}
		refused |= BIT_ULL(PMU_FIRST_AUX + i);
	}
	return refused;
}
