// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural LBR, from CPUID leaf 0x1C. Entry 0 is the newest. */

#include "lbr.h"

#define CPUID_LBR 0x1c

#define EAX_DEPTHS     GENMASK(PMCPIN_MAX_BRANCHES / 8 - 1, 0) /* bit n: 8 * (n + 1) */
#define EBX_MODES      BIT(0)
#define EBX_TYPES      BIT(1)
#define EBX_CALL_STACK BIT(2)
#define ECX_MISPREDICT BIT(0)
#define ECX_CYCLES     BIT(1)

static const struct pmcpin_lbr_bits control_bits = {
	.kernel = 1,
	.user = 2,
	.call_stack = 3,
	.conditional = 16,
	.jump = 17,
	.indirect_jump = 18,
	.call = 19,
	.indirect_call = 20,
	.ret = 21,
	.far = 22,
};

static bool detect(struct pmcpin_lbr_info *info)
{
	u32 eax, ebx, ecx, edx;

	if (!boot_cpu_has(X86_FEATURE_ARCH_LBR) || boot_cpu_data.cpuid_level < CPUID_LBR)
		return false;
	cpuid_count(CPUID_LBR, 0, &eax, &ebx, &ecx, &edx);
	if (!(eax & EAX_DEPTHS) || !(ebx & EBX_MODES) || !(ebx & EBX_TYPES))
		return false;
	/* Entries beyond the present depth fault, but perf has set the greatest at boot. */
	*info = (struct pmcpin_lbr_info){
		.kind = PMCPIN_LBR_ARCHITECTURAL,
		.depth = 8 * fls(eax & EAX_DEPTHS),
		.filters = LBR_FILTERS | (ebx & EBX_CALL_STACK ? PMCPIN_BRANCHES_CALL_STACK : 0),
		.features = (ecx & ECX_MISPREDICT ? PMCPIN_LBR_PREDICTIONS : 0) |
			    (ecx & ECX_CYCLES ? PMCPIN_LBR_CYCLES : 0),
		.from_msr = MSR_ARCH_LBR_FROM_0,
		.to_msr = MSR_ARCH_LBR_TO_0,
		.info_msr = MSR_ARCH_LBR_INFO_0,
		.msr_stride = 1,
	};
	return true;
}

static void start(struct pmcpin_lbr_state *state, const struct pmcpin_branch_stack *calls)
{
	state->found.filter = pmcpin_msr_modify(MSR_ARCH_LBR_CTL, ARCH_LBR_CTL_LBREN, 0);
	/* perf leaves this set, and a PMI for samples would act on it. */
	state->found.debug =
		pmcpin_msr_modify(MSR_IA32_DEBUGCTLMSR, DEBUGCTLMSR_FREEZE_LBRS_ON_PMI, 0);
	state->found.depth = native_read_msr(MSR_ARCH_LBR_DEPTH);

	/* This empties the stack. */
	native_write_msr(MSR_ARCH_LBR_DEPTH, pmcpin_lbr.info.depth);
	for (unsigned int i = 0; calls && i < calls->nr; i++) {
		native_write_msr(MSR_ARCH_LBR_FROM_0 + i, calls->entries[i].from);
		native_write_msr(MSR_ARCH_LBR_TO_0 + i, calls->entries[i].to);
	}
	pmcpin_lbr_unfreeze();
	native_write_msr(MSR_ARCH_LBR_CTL, state->filter | ARCH_LBR_CTL_LBREN);
}

static u64 stop(void)
{
	return pmcpin_msr_modify(MSR_ARCH_LBR_CTL, U64_MAX, 0);
}

static enum pmcpin_lbr_end check(const struct pmcpin_lbr_state *state, u64 control)
{
	if (control == (state->filter | ARCH_LBR_CTL_LBREN))
		return LBR_RAN;
	return control == state->filter ? LBR_HALTED : LBR_REPROGRAMMED;
}

static void read(struct pmcpin_branch_stack *stack, unsigned int limit)
{
	const struct pmcpin_lbr_info *lbr = &pmcpin_lbr.info;
	unsigned int i;

	for (i = 0; i < limit; i++) {
		struct pmcpin_branch *branch = &stack->entries[i];
		u64 from = native_read_msr(MSR_ARCH_LBR_FROM_0 + i), info;

		if (!from)
			break;
		*branch = (struct pmcpin_branch){
			.from = from,
			.to = native_read_msr(MSR_ARCH_LBR_TO_0 + i),
		};
		info = native_read_msr(MSR_ARCH_LBR_INFO_0 + i);
		if (lbr->features & PMCPIN_LBR_CYCLES && info & LBR_INFO_CYC_CNT_VALID)
			branch->cycles = info & LBR_INFO_CYCLES;
		if (lbr->features & PMCPIN_LBR_PREDICTIONS)
			branch->flags = pmcpin_lbr_prediction(info & LBR_INFO_MISPRED);
	}
	stack->nr = i;
	stack->cut = i == limit;
}

static void give_back(const struct pmcpin_lbr_state *state)
{
	if (state->found.depth != pmcpin_lbr.info.depth)
		native_write_msr(MSR_ARCH_LBR_DEPTH, state->found.depth);
	if (state->found.debug & DEBUGCTLMSR_FREEZE_LBRS_ON_PMI)
		pmcpin_msr_modify(MSR_IA32_DEBUGCTLMSR, DEBUGCTLMSR_FREEZE_LBRS_ON_PMI,
				  state->found.debug);
	if (state->found.filter)
		native_write_msr(MSR_ARCH_LBR_CTL, state->found.filter);
}

const struct pmcpin_lbr_ops pmcpin_lbr_architectural = {
	.detect = detect,
	.start = start,
	.stop = stop,
	.check = check,
	.read = read,
	.give_back = give_back,
	.setup_msr = MSR_ARCH_LBR_DEPTH,
	.enable_msr = MSR_ARCH_LBR_CTL,
	.enable = ARCH_LBR_CTL_LBREN,
	.bits = &control_bits,
};
