// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's core performance counters, with and without PerfMonV2.
 */
#include "qemu/osdep.h"
#include "hooks.h"
#include "model.h"
#include "msrs.h"

#define SELECT_EVENT_HIGH (0xfULL << 32)
#define SELECT_GUEST_ONLY BIT_ULL(40)
#define SELECT_HOST_ONLY  BIT_ULL(41)
#define SELECT_SIDE	  (SELECT_GUEST_ONLY | SELECT_HOST_ONLY)
#define SELECT_VALID	  (SELECT_CODE | SELECT_MODE | SELECT_EVENT_HIGH | SELECT_SIDE)

#define SELECT_MERGE (SELECT_EVENT_HIGH | SELECT_ENABLE | 0xff)

/* The most that a counter can add in one step, unless it is merged with the next. */
#define MAX_INCREMENT 15

#define EVENT_SPECULATIVE_LOCKS 0x0825
#define LS_CFG_NO_SPECLOCKMAP	BIT_ULL(54)

#define LEAF_FEATURES 0x80000001
#define LEAF_PERFMON  0x80000022
#define PERFMON_V2    BIT(0)
#define LBR_V2	      BIT(1)
#define LBR_FREEZE    BIT(2)

static bool has_global_registers(const struct pmu *pmu)
{
	return pmu->model->version >= 2;
}

static void amd_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf)
{
	if (leaf == LEAF_FEATURES)
		env->regs[R_ECX] |= CPUID_EXT3_PERFCORE;

	if (leaf == LEAF_PERFMON && has_global_registers(pmu_of(env))) {
		env->regs[R_EAX] = PERFMON_V2 | LBR_V2 | LBR_FREEZE;
		env->regs[R_EBX] = cto32(pmu_of(env)->model->general) | pmu_of(env)->lbr.depth << 4;
		env->regs[R_ECX] = 0;
		env->regs[R_EDX] = 0;
	}
}

static uint64_t read_counter(const struct pmu *pmu, unsigned int index)
{
	const struct pmu_counter *counter = &pmu->counters[index];

	return counter->value | (counter->extended ? counter[1].value << PMU_COUNTER_WIDTH : 0);
}

static bool amd_rdpmc(struct pmu *pmu, uint32_t ecx, uint64_t *value)
{
	if (!pmu_has_counter(pmu, ecx))
		return false;
	*value = read_counter(pmu, ecx);
	return true;
}

/* There is a host only while SVM is on. Both bits are as neither; see amd_core_hw_config(). */
static bool counts_this_side(struct pmu *pmu, uint64_t select)
{
	bool in_guest = pmu_env(pmu)->hflags & HF_GUEST_MASK;

	switch (select & SELECT_SIDE) {
	case SELECT_GUEST_ONLY:
		return in_guest;
	case SELECT_HOST_ONLY:
		return !in_guest && (pmu_env(pmu)->efer & MSR_EFER_SVME);
	default:
		return true;
	}
}

static void limit_increment(struct pmu_event *event)
{
	int16_t *weight = event->weight;

	weight[PMU_INSN] = MIN(weight[PMU_INSN], MAX_INCREMENT);
	for (int kind = PMU_INSN + 1; kind < PMU_NR_CLASSES; kind++)
		weight[kind] = MIN(weight[kind], MAX_INCREMENT - weight[PMU_INSN]);
}

static void program_counters(struct pmu *pmu)
{
	for (uint32_t bits = pmu->model->general; bits; bits &= bits - 1) {
		unsigned int i = ctz32(bits);
		uint64_t select = pmu->counters[i].select;
		uint64_t code = select & (SELECT_CODE | SELECT_EVENT_HIGH);
		const struct pmu_encoding *encoding = pmu_find_encoding(pmu, i, code);
		struct pmu_event event = encoding ? *encoding->event : (struct pmu_event){};

		/* Synthetic: the model has no class for locks, so every instruction is one. */
		if (code == EVENT_SPECULATIVE_LOCKS)
			event.weight[PMU_INSN] = !(pmu->ls_cfg & LS_CFG_NO_SPECLOCKMAP);
		if (!pmu->counters[i].merged || !(pmu->global_ctrl & BIT_ULL(i + 1)))
			limit_increment(&event);
		if (!counts_this_side(pmu, select))
			select &= ~SELECT_ENABLE;
		pmu_program(pmu, i, &event, 1, select);
	}
}

void pmu_svm_changed(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);
	uint64_t selects = 0;

	for (uint32_t bits = pmu->model->general; bits; bits &= bits - 1)
		selects |= pmu->counters[ctz32(bits)].select;
	if (pmu->model->vendor != &pmu_amd || !(selects & SELECT_SIDE))
		return;

	pmu_catch_up(pmu);
	program_counters(pmu);
	pmu_set_deadlines(pmu);
}

/* The counter to which @msr belongs, or -1. The legacy four are aliases. */
static int counter_register(const struct pmu *pmu, uint32_t msr, bool *is_count)
{
	int index;

	switch (msr) {
	case AMD_LEGACY_CTL0 ... AMD_LEGACY_CTL_LAST:
		index = msr - AMD_LEGACY_CTL0;
		*is_count = false;
		break;
	case AMD_LEGACY_CTR0 ... AMD_LEGACY_CTR_LAST:
		index = msr - AMD_LEGACY_CTR0;
		*is_count = true;
		break;
	case AMD_CORE_FIRST ... AMD_CORE_LAST:
		index = (msr - AMD_CORE_FIRST) / 2;
		*is_count = msr & 1;
		break;
	default:
		return -1;
	}
	return pmu_has_counter(pmu, index) ? index : -1;
}

static bool read_global(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	switch (msr) {
	case AMD_GLOBAL_STATUS:
		*value = pmu->global_status;
		return true;
	case AMD_GLOBAL_CTL:
		*value = pmu->global_ctrl;
		return true;
	case AMD_GLOBAL_STATUS_CLR:
	case AMD_GLOBAL_STATUS_SET:
		*value = 0;
		return true;
	default:
		return false;
	}
}

static bool write_global(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	uint64_t counters = pmu_counter_bits(pmu);

	switch (msr) {
	case AMD_GLOBAL_CTL:
		if (value & ~counters)
			return false;
		pmu->global_ctrl = value;
		program_counters(pmu);
		return true;
	case AMD_GLOBAL_STATUS_CLR:
		/* Takes any bit: amd_pmu_v2_handle_irq() writes all ones. */
		pmu->global_status &= ~value;
		return true;
	case AMD_GLOBAL_STATUS_SET:
		if (value & ~(counters | STATUS_LBR_FROZEN))
			return false;
		pmu->global_status |= value;
		return true;
	default:
		return false;
	}
}

/* A pair is merged only if Merge comes first. */
static void write_select(struct pmu *pmu, unsigned int index, uint64_t value)
{
	struct pmu_counter *even = &pmu->counters[index & ~1];

	pmu->counters[index].select = value;
	even->extended = (even[1].select & (SELECT_MERGE | SELECT_CODE)) == SELECT_MERGE;
	even->merged = even->extended && (even->merged || index % 2 == 0);
}

static bool amd_read_msr(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	bool is_count;
	int index = counter_register(pmu, msr, &is_count);

	if (msr == AMD_LS_CFG) {
		*value = pmu->ls_cfg;
		return true;
	}
	if (index < 0)
		return has_global_registers(pmu) && read_global(pmu, msr, value);

	if (is_count)
		*value = read_counter(pmu, index);
	else
		*value = pmu->counters[index].select;
	return true;
}

static bool amd_write_msr(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	bool is_count;
	int index = counter_register(pmu, msr, &is_count);

	if (msr == AMD_LS_CFG) {
		pmu->ls_cfg = value;
		program_counters(pmu);
		return true;
	}
	if (index < 0)
		return has_global_registers(pmu) && write_global(pmu, msr, value);
	/* Unlike Intel's, a counter ignores the bits above its width. */
	if (is_count)
		return pmu_write_counter(pmu, index, value & PMU_COUNTER_MASK);
	if (value & ~SELECT_VALID)
		return false;

	write_select(pmu, index, value);
	program_counters(pmu);
	return true;
}

const struct pmu_vendor pmu_amd = {
	.cpuid = amd_cpuid,
	.rdpmc = amd_rdpmc,
	.read_msr = amd_read_msr,
	.write_msr = amd_write_msr,
};
