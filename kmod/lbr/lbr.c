// SPDX-License-Identifier: GPL-2.0
/* Finds the kind of branch stack and tries it, and has what the kinds share. */

#include <linux/moduleparam.h>
#include <linux/smp.h>

#include "lbr.h"
#include "pmu/pmu.h"

#define STATUS_LBR_FROZEN BIT_ULL(58)

/* An address that every kind and format holds as it is. */
#define PROBE_ADDRESS 0x5a5a5a5a5aULL

static bool wanted;
module_param_named(lbr, wanted, bool, 0444);
MODULE_PARM_DESC(lbr, "Allow recording branches, which has not been verified on silicon");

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
	const struct pmcpin_lbr_bits *bit = pmcpin_lbr.kind->bits;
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
void pmcpin_lbr_thaw(void)
{
	if ((pmcpin_pmu.vendor == PMCPIN_VENDOR_AMD || pmcpin_pmu.version >= 4) &&
	    native_read_msr(pmcpin_pmu.status_msr) & STATUS_LBR_FROZEN)
		native_write_msr(pmcpin_pmu.ack_msr, STATUS_LBR_FROZEN);
}

static bool __init holds(u32 msr, u64 value)
{
	u64 read;

	return !wrmsrq_safe(msr, value) && !rdmsrq_safe(msr, &read) && read == value;
}

/*
 * A hypervisor may advertise a stack that it lacks. What was in it cannot always be
 * written back, so it is left empty, as after a deep idle state.
 */
static bool __init works(const struct pmcpin_lbr_info *info)
{
	int enabled = pmcpin_lbr.kind->is_enabled();
	bool whole = true;
	u64 value;

	if (enabled < 0 || (info->tos_msr && rdmsrq_safe(info->tos_msr, &value)))
		return false;

	for (u32 i = 0; whole && i < info->depth * info->msr_stride; i += info->msr_stride) {
		u32 from = info->from_msr + i, to = info->to_msr + i;

		whole = !info->info_msr || !rdmsrq_safe(info->info_msr + i, &value);
		/* It is perf's for now, so only look. */
		if (enabled)
			whole &= !rdmsrq_safe(from, &value) && !rdmsrq_safe(to, &value);
		else
			whole &= holds(from, PROBE_ADDRESS) && holds(from, 0) &&
				 holds(to, PROBE_ADDRESS) && holds(to, 0);
	}
	return whole;
}

/* A thread may run anywhere, so all CPUs have to agree. */
static void __init probe_cpu(void *missing)
{
	struct pmcpin_lbr_info info = {};

	if (!pmcpin_lbr.kind->detect(&info) || memcmp(&info, &pmcpin_lbr.info, sizeof(info)) ||
	    !works(&info))
		WRITE_ONCE(*(bool *)missing, true);
}

static bool __init find_kind(void)
{
	static const struct pmcpin_lbr_kind *const kinds[] __initconst = {
		&pmcpin_lbr_architectural,
		&pmcpin_lbr_legacy,
		&pmcpin_lbr_amd,
	};
	bool missing = false;

	for (unsigned int i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i]->detect(&pmcpin_lbr.info)) {
			pmcpin_lbr.kind = kinds[i];
			on_each_cpu(probe_cpu, &missing, true);
			return !missing;
		}
	}
	return false;
}

void __init pmcpin_lbr_init(void)
{
	if (!wanted)
		pmcpin_lbr.info.reason = PMCPIN_REASON_LBR_OFF;
	else if (!find_kind())
		pmcpin_lbr = (struct pmcpin_lbr){ .info.reason = PMCPIN_REASON_NO_LBR };
}
