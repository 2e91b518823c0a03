// SPDX-License-Identifier: GPL-2.0
/* AMD's LbrExtV2, from Zen 4. Entry 0 is the newest, and some entries are not branches taken. */

#include <linux/bitfield.h>

#include "lbr.h"

#define PERFMON_EAX_LBR	  BIT(1)
#define PERFMON_EBX_DEPTH GENMASK(9, 4)

#define SELECT_MSR  0xc000010e
#define DEBUG_MSR   0xc000010f
#define FROM_MSR(i) (0xc0010300 + 2 * (i))
#define TO_MSR(i)   (FROM_MSR(i) + 1)

#define DEBUG_ENABLE	  BIT_ULL(6)
#define FROM_MISPREDICTED BIT_ULL(63)
#define TO_VALID	  BIT_ULL(63)
#define TO_SPECULATIVE	  BIT_ULL(62) /* alone, it is a wrong path */
#define TO_ERRONEOUS	  BIT_ULL(61) /* erratum 1452 */

static bool detect(struct pmcpin_lbr_info *info)
{
	u32 depth;

	if (pmcpin_pmu.vendor != PMCPIN_VENDOR_AMD || pmcpin_pmu.version < 2 ||
	    !(cpuid_eax(CPUID_PERFMON) & PERFMON_EAX_LBR))
		return false;
	depth = FIELD_GET(PERFMON_EBX_DEPTH, cpuid_ebx(CPUID_PERFMON));
	*info = (struct pmcpin_lbr_info){
		.kind = PMCPIN_LBR_AMD_V2,
		.depth = min_t(u32, depth, PMCPIN_MAX_BRANCHES),
		.filters = LBR_FILTERS,
		.features = PMCPIN_LBR_PREDICTIONS,
		.from_msr = FROM_MSR(0),
		.to_msr = TO_MSR(0),
		.msr_stride = FROM_MSR(1) - FROM_MSR(0),
	};
	return depth;
}

static void start(struct pmcpin_lbr_state *state, const struct pmcpin_branch_stack *calls)
{
	state->found.debug = pmcpin_msr_modify(DEBUG_MSR, DEBUG_ENABLE, 0);
	state->found.filter = pmcpin_msr_modify(SELECT_MSR, U64_MAX, state->filter);
	for (unsigned int i = 0; i < pmcpin_lbr.info.depth; i++) {
		native_write_msr(FROM_MSR(i), 0);
		native_write_msr(TO_MSR(i), 0);
	}
	pmcpin_lbr_unfreeze();
	native_write_msr(DEBUG_MSR, state->found.debug | DEBUG_ENABLE);
}

static u64 stop(void)
{
	return pmcpin_msr_modify(DEBUG_MSR, DEBUG_ENABLE, 0);
}

static enum pmcpin_lbr_end check(const struct pmcpin_lbr_state *state, u64 config)
{
	if (native_read_msr(SELECT_MSR) != state->filter)
		return LBR_REPROGRAMMED;
	return config & DEBUG_ENABLE ? LBR_RAN : LBR_HALTED;
}

static void read(struct pmcpin_branch_stack *stack, unsigned int limit)
{
	unsigned int sign = boot_cpu_data.x86_virt_bits - 1;

	stack->nr = 0;
	for (unsigned int i = 0; i < pmcpin_lbr.info.depth && stack->nr < limit; i++) {
		u64 to = native_read_msr(TO_MSR(i)), from;

		stack->cut = to & (TO_VALID | TO_SPECULATIVE | TO_ERRONEOUS);
		if (!(to & TO_VALID) || to & TO_ERRONEOUS)
			continue;
		from = native_read_msr(FROM_MSR(i));
		stack->entries[stack->nr++] = (struct pmcpin_branch){
			.from = sign_extend64(from, sign),
			.to = sign_extend64(to, sign),
			.flags = pmcpin_lbr_prediction(from & FROM_MISPREDICTED),
		};
	}
}

static void give_back(const struct pmcpin_lbr_state *state)
{
	pmcpin_msr_modify(SELECT_MSR, U64_MAX, state->found.filter);
	if (state->found.debug & DEBUG_ENABLE)
		pmcpin_msr_modify(DEBUG_MSR, DEBUG_ENABLE, DEBUG_ENABLE);
}

const struct pmcpin_lbr_ops pmcpin_lbr_amd = {
	.detect = detect,
	.start = start,
	.stop = stop,
	.check = check,
	.read = read,
	.give_back = give_back,
	.setup_msr = SELECT_MSR,
	.enable_msr = DEBUG_MSR,
	.enable = DEBUG_ENABLE,
	.bits = &pmcpin_lbr_select_bits,
};
