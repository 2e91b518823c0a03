// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural performance monitoring, from CPUID leaves 0xA and 0x23, and its quirks. */

#include <linux/cpu.h>
#include <linux/printk.h>
#include <asm/perf_event.h>

#include "program.h"

#define CPUID_7_EDX_ALWAYS_ABORT BIT(11)
#define CPUID_7_EDX_FORCE_ABORT	 BIT(13)
#define CPUID_7_EDX_HYBRID	 BIT(15)
#define CPUID_7_1_EAX_EXTENDED	 BIT(8)

#define CPUID_CORE_TYPE	    0x1a
#define CORE_TYPE_ATOM	    0x20
#define CORE_ID_CRESTMONT   0x20000002
#define CPUID_EXTENDED	    0x23
#define EXTENDED_EAX_MASKS  BIT(1)
#define EXTENDED_EBX_UMASK2 BIT(0)
#define EXTENDED_EBX_EQUAL  BIT(1)

#define CAPABILITIES_FULL_WIDTH BIT_ULL(13)
#define CAPABILITIES_METRICS	BIT_ULL(15)

#define SELECT_EQUAL  BIT_ULL(36)
#define SELECT_UMASK2 GENMASK_ULL(47, 40)

#define LEGACY_MAX_GENERAL 10
#define V6_GENERAL(n)	   (0x1900 + 4 * (n))
#define V6_FIXED(n)	   (0x1980 + 4 * (n))

#define EVENT_ATOM_LATENCY  0x05d0
#define FIRST_SIBLING_EVENT 0xd0
#define LAST_SIBLING_EVENT  0xd3

#define TSX_COUNTER BIT_ULL(3)

/* With SMT off, a core has the counters of both its threads. */
#define FIRST_BORROWED_COUNTER 4

/* Leaf 0xA has a bit for each of these that is absent. Later bits do not rule an encoding out. */
static const u16 architectural_events[] = {
	0x003c, 0x00c0, 0x013c, 0x4f2e, 0x412e, 0x00c4, 0x00c5
};

struct leaf {
	u32 eax, ebx, ecx, edx;
};

/* Beyond its last leaf, the CPU would repeat that one. */
static struct leaf read_leaf(int number, u32 subleaf)
{
	struct leaf leaf = {};

	if (number <= boot_cpu_data.cpuid_level)
		cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

static unsigned int version(void)
{
	return read_leaf(0xa, 0).eax & 0xff;
}

/* IA32_PERF_CAPABILITIES of this CPU, or zero. */
u64 pmcpin_intel_capabilities(void)
{
	u64 value;

	if (!boot_cpu_has(X86_FEATURE_PDCM) || rdmsrq_safe(MSR_IA32_PERF_CAPABILITIES, &value))
		return 0;
	return value;
}

static const struct pmcpin_model *model(void)
{
	return pmcpin_model_find(boot_cpu_data.x86, boot_cpu_data.x86_model);
}

static bool is_atom(void)
{
	return read_leaf(CPUID_CORE_TYPE, 0).eax >> 24 == CORE_TYPE_ATOM;
}

static u32 read_core_type(void)
{
	if (!(read_leaf(7, 0).edx & CPUID_7_EDX_HYBRID))
		return 0;
	if (!is_atom())
		return PMCPIN_CPU_CORE;
	if (model()->low_power && read_leaf(CPUID_CORE_TYPE, 0).eax == CORE_ID_CRESTMONT)
		return PMCPIN_CPU_LOWPOWER;
	return PMCPIN_CPU_ATOM;
}

static u64 lowest(unsigned int nr)
{
	return BIT_ULL(min(nr, 32U)) - 1;
}

static bool is_usable_width(unsigned int width)
{
	return width >= 32 && width <= 64;
}

static void probe_counters(struct pmcpin_caps *caps)
{
	struct leaf basic = read_leaf(0xa, 0), extended = {};
	union cpuid10_eax eax = { .full = basic.eax };
	union cpuid10_edx edx = { .full = basic.edx };
	u64 general = lowest(eax.split.num_counters);
	u64 fixed = lowest(edx.split.num_counters_fixed) | (version() >= 5 ? basic.ecx : 0);

	if (read_leaf(7, 0).eax >= 1 && read_leaf(7, 1).eax & CPUID_7_1_EAX_EXTENDED)
		extended = read_leaf(CPUID_EXTENDED, 0);
	if (extended.eax & EXTENDED_EAX_MASKS) {
		general = read_leaf(CPUID_EXTENDED, 1).eax;
		fixed = read_leaf(CPUID_EXTENDED, 1).ebx;
	} else if (caps->type == PMCPIN_CPU_CORE && caps->uarch->cpuid_omits_counters &&
		   general <= lowest(6) && fixed <= lowest(3)) {
		/* If firmware has turned the other cores off, the leaf is complete. */
		general = general << 2 | 3;
		fixed = fixed << 1 | 1;
	}

	caps->absent_events = basic.ebx & lowest(min_t(unsigned int, eax.split.mask_length,
						       ARRAY_SIZE(architectural_events)));
	caps->general_width = eax.split.bit_width;
	caps->fixed_width = edx.split.bit_width_fixed;
	if (version() && is_usable_width(caps->general_width))
		caps->counters = version() >= 6 ? general : general & lowest(LEGACY_MAX_GENERAL);
	if (version() >= 2 && is_usable_width(caps->fixed_width))
		caps->counters |= fixed << PMU_FIRST_FIXED & PMU_FIXED;
	caps->config_bits = X86_RAW_EVENT_MASK |
			    (extended.ebx & EXTENDED_EBX_UMASK2 ? SELECT_UMASK2 : 0) |
			    (extended.ebx & EXTENDED_EBX_EQUAL ? SELECT_EQUAL : 0);
}

/* A hybrid's P-cores may deny having metrics (erratum RPL018), and KVM has none. */
static bool has_metrics(const struct pmcpin_caps *caps)
{
	u64 value;

	return caps->counters & BIT_ULL(PMU_SLOTS) &&
	       (pmcpin_intel_capabilities() & CAPABILITIES_METRICS ||
		caps->type == PMCPIN_CPU_CORE) &&
	       !rdmsrq_safe(MSR_PERF_METRICS, &value) && pmcpin_rdpmc_works(PMCPIN_METRICS);
}

static u32 v6_msr(unsigned int bit)
{
	return bit < PMU_FIRST_FIXED ? V6_GENERAL(bit) : V6_FIXED(bit - PMU_FIRST_FIXED);
}

static void probe_options(struct pmcpin_caps *caps)
{
	unsigned int bit;
	u64 value;

	for (unsigned int i = 0; i < PMU_NR_OPTIONS; i++)
		pmcpin_for_each_bit(bit, caps->counters)
			if (!rdmsrq_safe(v6_msr(bit) + PMU_FIRST_OPTION + i, &value))
				caps->options[i] |= BIT_ULL(bit);
}

static void probe_cpu(struct pmcpin_caps *caps)
{
	caps->type = read_core_type();
	caps->uarch = pmcpin_model_uarch(model(), is_atom());
	probe_counters(caps);
	if (version() >= 6)
		probe_options(caps);

	if (has_metrics(caps)) {
		caps->counters |= BIT_ULL(PMU_METRICS);
		caps->features |= PMCPIN_CORE_TOPDOWN_1;
		if (!caps->uarch->topdown_level_1)
			caps->features |= PMCPIN_CORE_TOPDOWN_2;
	}
	if (caps->uarch->aux_events)
		caps->features |= PMCPIN_CORE_AUX;
}

static void __init describe_counter(struct pmcpin_pmu *pmu, unsigned int bit)
{
	const struct pmcpin_caps *caps = &pmu->core_types[0].caps;
	unsigned int n = bit - PMU_FIRST_FIXED;
	u32 msr;

	if (bit == PMU_METRICS) {
		pmcpin_pmu_add(bit, PMCPIN_METRICS, MSR_PERF_METRICS, 64);
	} else if (bit >= PMU_FIRST_FIXED) {
		msr = pmu->aliased ? v6_msr(bit) : MSR_CORE_PERF_FIXED_CTR0 + n;
		pmcpin_pmu_add(bit, PMCPIN_FIXED(n), msr, caps->fixed_width);
		pmu->control_msr[pmu->nr_controls - 1] = MSR_CORE_PERF_FIXED_CTR_CTRL;
	} else {
		pmu->lease[bit].control = MSR_ARCH_PERFMON_EVENTSEL0 + bit;
		pmu->lease[bit].counter = MSR_ARCH_PERFMON_PERFCTR0 + bit;
		msr = pmu->narrow ? pmu->lease[bit].counter : MSR_IA32_PMC0 + bit;
		pmcpin_pmu_add(bit, PMCPIN_PMC(bit), pmu->aliased ? v6_msr(bit) : msr,
			       caps->general_width);
		pmu->control_msr[bit] = pmu->aliased ? v6_msr(bit) + 1 : pmu->lease[bit].control;
	}
}

static bool has_user_only_bug(const struct pmcpin_core_type *core_type)
{
	return core_type->offered & BIT_ULL(FIRST_BORROWED_COUNTER) &&
	       core_type->caps.uarch->user_only_bug;
}

/* Microcode and SMT can change later, so these are no part of what identifies a CPU. */
static void __init add_quirks(struct pmcpin_core_type *core_type)
{
	u32 features = read_leaf(7, 0).edx;
	unsigned int i;

	/*
	 * A transaction may use PMC3; see intel_tfa_commit_scheduling(). Its selector is then
	 * the microcode's too (Intel's paper 604224), so we neither watch nor restore that.
	 */
	if (features & CPUID_7_EDX_FORCE_ABORT && !(features & CPUID_7_EDX_ALWAYS_ABORT) &&
	    core_type->offered & TSX_COUNTER) {
		core_type->offered &= ~TSX_COUNTER;
		core_type->controls &= ~TSX_COUNTER;
		core_type->quirks |= PMCPIN_CORE_TSX;
	}
	if (core_type->caps.uarch->ht_bug && cpu_smt_possible())
		core_type->quirks |= PMCPIN_CORE_SIBLING;

	for (unsigned int event = 0; event <= U8_MAX; event++)
		core_type->needs_check[event] =
			!event || has_user_only_bug(core_type) ||
			pmcpin_aux_on_any_model(event, U8_MAX) ||
			(event >= FIRST_SIBLING_EVENT && event <= LAST_SIBLING_EVENT);
	pmcpin_for_each_bit(i, core_type->caps.absent_events)
		core_type->needs_check[(u8)architectural_events[i]] = true;
}

static int __init describe(void)
{
	struct pmcpin_pmu *pmu = &pmcpin_pmu;
	struct pmcpin_core_type *core_type;
	unsigned int bit;

	if (model()->core->reset_bug) {
		pr_err("%s miscounts without a workaround that is not implemented; use perf on this node\n",
		       model()->name);
		return -EOPNOTSUPP;
	}

	pmu->vendor = PMCPIN_VENDOR_INTEL;
	pmu->version = version();
	pmu->aliased = pmu->version >= 6;
	pmu->narrow = !pmu->aliased && !(pmcpin_intel_capabilities() & CAPABILITIES_FULL_WIDTH);
	if (pmu->version >= 2) {
		pmu->global_msr = MSR_CORE_PERF_GLOBAL_CTRL;
		pmu->status_msr = MSR_CORE_PERF_GLOBAL_STATUS;
		pmu->ack_msr = MSR_CORE_PERF_GLOBAL_OVF_CTRL;
	}
	pmcpin_for_each_bit(bit, pmu->counters)
		describe_counter(pmu, bit);
	pmcpin_for_each_core_type(core_type)
		add_quirks(core_type);
	return 0;
}

static enum pmcpin_reason check_event(struct pmcpin_program *program,
				      const struct pmcpin_counter *counter)
{
	const struct pmcpin_caps *caps = &program->core_type->caps;
	u16 code = counter->config;
	u8 number = code;
	const struct pmcpin_aux_event *event = pmcpin_aux_find(caps, code);
	unsigned int i;

	pmcpin_for_each_bit(i, caps->absent_events)
		if (code == architectural_events[i])
			return PMCPIN_REASON_ABSENT;
	/* With a unit mask, event 0 is perf's name for a fixed counter. */
	if (code && !number)
		return PMCPIN_REASON_EVENT;
	if (program->core_type->quirks & PMCPIN_CORE_SIBLING && number >= FIRST_SIBLING_EVENT &&
	    number <= LAST_SIBLING_EVENT)
		return PMCPIN_REASON_SIBLING;
	if (counter->ecx >= FIRST_BORROWED_COUNTER && !(counter->flags & PMCPIN_COUNT_KERNEL) &&
	    has_user_only_bug(program->core_type))
		return PMCPIN_REASON_USER_ONLY;
	/* It might count by whatever was left in some register. */
	if (!caps->uarch->aux_events && (counter->aux || pmcpin_aux_on_any_model(code, U16_MAX)))
		return PMCPIN_REASON_AUX_UNKNOWN;
	if (!event)
		return counter->aux ? PMCPIN_REASON_AUX_VALUE : PMCPIN_REASON_NONE;

	/* Atoms, and other cores before Ice Lake, time loads only while PEBS samples them. */
	if (event->aux == AUX_LATENCY && !(counter->flags & PMCPIN_COUNT_SAMPLE) &&
	    (pmcpin_pmu.version < 5 || code == EVENT_ATOM_LATENCY))
		return PMCPIN_REASON_NEEDS_PEBS;
	if (!counter->aux || counter->aux & ~event->valid)
		return PMCPIN_REASON_AUX_VALUE;
	return pmcpin_program_add_aux(program, event->aux, counter->aux);
}

const struct pmcpin_vendor pmcpin_intel __refconst = {
	.probe_cpu = probe_cpu,
	.describe = describe,
	.check_event = check_event,
};
