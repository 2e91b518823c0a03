// SPDX-License-Identifier: GPL-2.0
/* Finds which LBR the CPUs have, and tries it. */

#include <linux/moduleparam.h>
#include <linux/smp.h>

#include "lbr.h"

/* An address that every implementation and format holds as it is. */
#define PROBE_ADDRESS 0x5a5a5a5a5aULL

static bool wanted;
module_param_named(lbr, wanted, bool, 0444);
MODULE_PARM_DESC(lbr, "Allow recording branches, which has not been verified on silicon");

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
	const struct pmcpin_lbr_ops *ops = pmcpin_lbr.ops;
	bool whole = true;
	u64 value, control;

	if (rdmsrq_safe(ops->setup_msr, &value) || rdmsrq_safe(ops->enable_msr, &control) ||
	    (info->tos_msr && rdmsrq_safe(info->tos_msr, &value)))
		return false;

	for (u32 i = 0; whole && i < info->depth * info->msr_stride; i += info->msr_stride) {
		u32 from = info->from_msr + i, to = info->to_msr + i;

		whole = !info->info_msr || !rdmsrq_safe(info->info_msr + i, &value);
		/* It is perf's for now, so only look. */
		if (control & ops->enable)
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

	if (!pmcpin_lbr.ops->detect(&info) || memcmp(&info, &pmcpin_lbr.info, sizeof(info)) ||
	    !works(&info))
		WRITE_ONCE(*(bool *)missing, true);
}

static bool __init find_ops(void)
{
	static const struct pmcpin_lbr_ops *const all_ops[] __initconst = {
		&pmcpin_lbr_architectural,
		&pmcpin_lbr_legacy,
		&pmcpin_lbr_amd,
	};
	bool missing = false;

	for (unsigned int i = 0; i < ARRAY_SIZE(all_ops); i++) {
		if (all_ops[i]->detect(&pmcpin_lbr.info)) {
			pmcpin_lbr.ops = all_ops[i];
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
	else if (!find_ops())
		pmcpin_lbr = (struct pmcpin_lbr){ .info.reason = PMCPIN_REASON_NO_LBR };
}
