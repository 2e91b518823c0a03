// SPDX-License-Identifier: GPL-2.0
/* Finds whether the CPUs can sample, and in which format. */

#include <linux/bitfield.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>

#include "distribution.h"
#include "pebs.h"
#include "set/cpu.h"

#define CAPABILITIES_FORMAT   GENMASK_ULL(11, 8)
#define CAPABILITIES_BASELINE BIT_ULL(14)

#define FIRST_FORMAT 2
#define LAST_FORMAT  6

static bool wanted;
module_param_named(pebs, wanted, bool, 0444);
MODULE_PARM_DESC(pebs, "Allow precise sampling, which has not been verified on silicon");

/* All CPUs have to agree, and a hypervisor may advertise registers that it lacks. */
static void __init probe_cpu(void *missing)
{
	u64 capabilities = pmcpin_intel_capabilities(), value;

	if (FIELD_GET(CAPABILITIES_FORMAT, capabilities) != pmcpin_pebs.info.format ||
	    rdmsrq_safe(MSR_IA32_DS_AREA, &value) || rdmsrq_safe(MSR_IA32_PEBS_ENABLE, &value) ||
	    (pmcpin_pebs.baseline &&
	     (!(capabilities & CAPABILITIES_BASELINE) || rdmsrq_safe(MSR_PEBS_DATA_CFG, &value))))
		WRITE_ONCE(*(bool *)missing, true);
}

static enum pmcpin_reason __init detect(struct pmcpin_pebs *pebs)
{
	const struct pmcpin_uarch *uarch = pmcpin_pmu.core_types[0].caps.uarch;
	bool missing = false;
	u64 capabilities;
	u32 format;

	if (pmcpin_pmu.vendor != PMCPIN_VENDOR_INTEL)
		return PMCPIN_REASON_PEBS_AMD;
	if (!wanted)
		return PMCPIN_REASON_PEBS_OFF;
	/* KVM silently turns PEBS off for the counters in host_cross_mapped_mask. */
	if (pmcpin_backing.varies)
		return PMCPIN_REASON_PEBS_GUEST;

	capabilities = pmcpin_intel_capabilities();
	format = FIELD_GET(CAPABILITIES_FORMAT, capabilities);
	pebs->info.format = format;
	if (format > LAST_FORMAT)
		return PMCPIN_REASON_PEBS_FORMAT;
	/* A counter is switched in at full width, and reloaded so. */
	if (!boot_cpu_has(X86_FEATURE_PEBS) || !boot_cpu_has(X86_FEATURE_DTES64) ||
	    !pmcpin_pmu.global_msr || pmcpin_pmu.narrow)
		return PMCPIN_REASON_NO_PEBS;
	if (format < FIRST_FORMAT)
		return PMCPIN_REASON_PEBS_FORMAT;
	/* The CPU writes through the user's page tables, and a module cannot add to those. */
	if (boot_cpu_has(X86_FEATURE_PTI))
		return PMCPIN_REASON_PEBS_KPTI;

	pebs->baseline = format >= PEBS_FORMAT_ADAPTIVE && capabilities & CAPABILITIES_BASELINE;
	pebs->split_latency = pebs->baseline && !uarch->single_latency;
	on_each_cpu(probe_cpu, &missing, true);
	if (missing)
		return PMCPIN_REASON_NO_PEBS;

	pebs->least_distance =
		pdist_generation(uarch, format) >= PDIST_ONE_COUNTER ? PDIST_LEAST_DISTANCE : 1;
	pebs->info.min_period = PEBS_MIN_PERIOD;
	pebs->info.max_counters = format >= PEBS_FORMAT_EXACT ? PMCPIN_MAX_COUNTERS : 1;
	return PMCPIN_REASON_NONE;
}

int __init pmcpin_pebs_init(void)
{
	pmcpin_pebs.info.reason = detect(&pmcpin_pebs);
	return pmcpin_pebs.info.reason ? 0 : pmcpin_store_init();
}

void pmcpin_pebs_exit(void)
{
	if (!pmcpin_pebs.info.reason)
		pmcpin_store_exit();
}
