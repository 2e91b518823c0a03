// SPDX-License-Identifier: GPL-2.0
/* What the implementations of the LBR share: its filters, and freezing. */

#include "lbr.h"

#define STATUS_LBR_FROZEN BIT_ULL(58)

struct pmcpin_lbr pmcpin_lbr __ro_after_init;

/* LBR_SELECT, on both vendors. AMD has no call stack. */
const struct pmcpin_lbr_bits pmcpin_lbr_select_bits = {
	.kernel = 0,
	.user = 1,
	.conditional = 2,
	.call = 3,
	.indirect_call = 4,
	.ret = 5,
	.indirect_jump = 6,
	.jump = 7,
	.far = 8,
	.call_stack = 9,
	.inverted = GENMASK(8, 0),
};

/* The filter register for PMCPIN_BRANCHES_* that the CPU supports. */
u64 pmcpin_lbr_encode(u32 filter)
{
	const struct pmcpin_lbr_bits *bit = pmcpin_lbr.ops->bits;
	const u32 all = PMCPIN_BRANCHES_ANY, calls = all | PMCPIN_BRANCHES_CALL_STACK;
	u64 value = 0;

	if (filter & PMCPIN_BRANCHES_USER)
		value |= BIT(bit->user);
	if (filter & PMCPIN_BRANCHES_KERNEL)
		value |= BIT(bit->kernel);
	if (filter & all)
		value |= BIT(bit->jump);
	/* In user mode alone, each would name the kernel, and be dropped. */
	if (filter & all && filter & PMCPIN_BRANCHES_KERNEL)
		value |= BIT(bit->far);
	if (filter & (all | PMCPIN_BRANCHES_CONDITIONAL))
		value |= BIT(bit->conditional);
	if (filter & (all | PMCPIN_BRANCHES_INDIRECT))
		value |= BIT(bit->indirect_jump) | BIT(bit->indirect_call);
	if (filter & (calls | PMCPIN_BRANCHES_CALLS))
		value |= BIT(bit->call) | BIT(bit->indirect_call);
	if (filter & (calls | PMCPIN_BRANCHES_RETURNS))
		value |= BIT(bit->ret);
	if (filter & PMCPIN_BRANCHES_CALL_STACK)
		value |= BIT(bit->call_stack);
	return value ^ bit->inverted;
}

/* On AMD, and from Intel's version 4, a PMI may have frozen the stack and left it enabled. */
void pmcpin_lbr_unfreeze(void)
{
	if ((pmcpin_pmu.vendor == PMCPIN_VENDOR_AMD || pmcpin_pmu.version >= 4) &&
	    native_read_msr(pmcpin_pmu.status_msr) & STATUS_LBR_FROZEN)
		native_write_msr(pmcpin_pmu.ack_msr, STATUS_LBR_FROZEN);
}
