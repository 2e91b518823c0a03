// SPDX-License-Identifier: GPL-2.0
/*
 * How an Intel core describes its PMU.
 */
#include "qemu/osdep.h"
#include "model.h"

#define LEAF_FEATURES	    0x7
#define HAS_TSX_FORCE_ABORT BIT(13) /* subleaf 0, EDX */
#define IS_HYBRID	    BIT(15) /* subleaf 0, EDX */
#define HAS_ARCH_LBR	    BIT(19) /* subleaf 0, EDX */
#define HAS_PERFMON_EXT	    BIT(8)  /* subleaf 1, EAX */

#define LEAF_PERFMON		0xa
#define NR_ARCHITECTURAL_EVENTS 7 /* without the slots */
#define ANY_THREAD_DEPRECATED	BIT(15)

#define LEAF_CORE_TYPE 0x1a

#define LEAF_LBR	 0x1c
#define LBR_DEPTHS	 0xb /* 8, 16 and 32 */
#define LBR_LOST_IN_IDLE BIT(30)
#define LBR_FILTERS	 0x7 /* ring, kind of branch, call stack */
#define LBR_INFO_FIELDS	 0x7 /* mispredicted, cycles, type */

#define LEAF_PERFMON_EXT 0x23
#define SUBLEAF_COUNTERS 1
#define SUBLEAF_RELOAD	 2
#define HAS_UMASK2	 BIT(0)
#define HAS_EQ		 BIT(1)
#define HAS_USER_DISABLE BIT(2)

/* Private. TCG has no RTM, so this stands for a transaction. */
#define LEAF_TRANSACTION 0x4fff0100

/* On a hybrid CPU this leaf gives only the counters that both types of core have. */
static void perfmon_leaf(target_ulong *regs, const struct pmu_model *model)
{
	const struct pmu_model *other = pmu_find_model(model->other_type ?: model->name);
	uint32_t general = model->general & other->general;
	uint32_t fixed = model->fixed & other->fixed;
	uint32_t events = NR_ARCHITECTURAL_EVENTS + (model->metrics && other->metrics);

	regs[R_EAX] = model->version | cto32(general) << 8 | PMU_COUNTER_WIDTH << 16 | events << 24;
	regs[R_EBX] = model->absent;
	regs[R_ECX] = 0;
	regs[R_EDX] = cto32(fixed) | PMU_COUNTER_WIDTH << 5;
	if (model->version >= 5) {
		regs[R_ECX] = fixed;
		regs[R_EDX] |= ANY_THREAD_DEPRECATED;
	}
}

/* QEMU has answered with zeros. */
static void extended_leaf(target_ulong *regs, const struct pmu_model *model, uint32_t subleaf)
{
	switch (subleaf) {
	case 0:
		regs[R_EAX] = BIT(0) | BIT(SUBLEAF_COUNTERS) | model->auto_reload << SUBLEAF_RELOAD;
		regs[R_EBX] = HAS_UMASK2 | HAS_EQ | (model->user_disable ? HAS_USER_DISABLE : 0);
		break;
	case SUBLEAF_COUNTERS:
		regs[R_EAX] = model->general;
		regs[R_EBX] = model->fixed;
		break;
	case SUBLEAF_RELOAD:
		if (!model->auto_reload)
			break;
		/* The counters that can be reloaded, then those that can cause it. */
		regs[R_EAX] = model->general;
		regs[R_EBX] = model->fixed;
		regs[R_ECX] = model->general;
		regs[R_EDX] = model->fixed;
		break;
	}
}

void pmu_intel_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf)
{
	const struct pmu_model *model = pmu_of(env)->model;
	target_ulong *regs = env->regs;

	switch (leaf) {
	case 1:
		regs[R_ECX] |= CPUID_EXT_PDCM;
		if (model->pebs_format) {
			regs[R_ECX] |= CPUID_EXT_DTES64;
			regs[R_EDX] |= CPUID_DTS;
		}
		break;
	case LEAF_FEATURES:
		if (subleaf == 0) {
			regs[R_EAX] = MAX(regs[R_EAX], model->version >= 6);
			regs[R_EDX] |= (model->tsx_force_abort ? HAS_TSX_FORCE_ABORT : 0) |
				       (model->other_type ? IS_HYBRID : 0) |
				       (model->lbr == LBR_ARCHITECTURAL ? HAS_ARCH_LBR : 0);
		}
		if (subleaf == 1 && model->version >= 6)
			regs[R_EAX] |= HAS_PERFMON_EXT;
		break;
	case LEAF_PERFMON:
		perfmon_leaf(regs, model);
		break;
	case LEAF_CORE_TYPE:
		if (model->other_type)
			regs[R_EAX] = model->core_type;
		break;
	case LEAF_LBR:
		if (model->lbr == LBR_ARCHITECTURAL) {
			regs[R_EAX] = LBR_DEPTHS | LBR_LOST_IN_IDLE;
			regs[R_EBX] = LBR_FILTERS;
			regs[R_ECX] = LBR_INFO_FIELDS;
		}
		break;
	case LEAF_PERFMON_EXT:
		if (model->version >= 6)
			extended_leaf(regs, model, subleaf);
		break;
	case LEAF_TRANSACTION:
		pmu_intel_transaction(pmu_of(env));
		break;
	}
}
