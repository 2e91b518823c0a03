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
#define MODEL_ARROW_LAKE_H  0xc5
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

/* Sandy Bridge, Ivy Bridge and Haswell; see intel_ht_bug(). */
static const u8 sibling_bug_models[] = { 0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46 };

static const u8 broadwell_models[] = { 0x3d, 0x47, 0x4f, 0x56 };

/* Nehalem and Westmere; see intel_pmu_nhm_workaround(). */
static const u8 reset_bug_models[] = { 0x1a, 0x1e, 0x1f, 0x2e, 0x25, 0x2c, 0x2f };

/* Ice Lake, Tiger Lake and Rocket Lake have the first level of topdown only. */
static const u8 level_1_models[] = { 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7 };

/* On Alder Lake and Raptor Lake, leaf 0xA gives what both types of core have. */
static const u8 understating_models[] = { 0x97, 0x9a, 0xb7, 0xba, 0xbf };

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

static bool is_atom(void)
{
	return read_leaf(CPUID_CORE_TYPE, 0).eax >> 24 == CORE_TYPE_ATOM;
}

static u32 core_type(void)
{
	if (!(read_leaf(7, 0).edx & CPUID_7_EDX_HYBRID))
		return 0;
	if (!is_atom())
		return PMCPIN_CPU_CORE;
	if (boot_cpu_data.x86 == 6 && boot_cpu_data.x86_model == MODEL_ARROW_LAKE_H &&
	    read_leaf(CPUID_CORE_TYPE, 0).eax == CORE_ID_CRESTMONT)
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

static void probe_counters(struct pmcpin_shape *shape)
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
	} else if (shape->type == PMCPIN_CPU_CORE && pmcpin_model_is_one_of(understating_models) &&
		   general <= lowest(6) && fixed <= lowest(3)) {
		/* If firmware has turned the other cores off, the leaf is complete. */
		general = general << 2 | 3;
		fixed = fixed << 1 | 1;
	}

	shape->absent_events = basic.ebx & lowest(min_t(unsigned int, eax.split.mask_length,
							ARRAY_SIZE(architectural_events)));
	shape->general_width = eax.split.bit_width;
	shape->fixed_width = edx.split.bit_width_fixed;
	if (version() && is_usable_width(shape->general_width))
		shape->counters = version() >= 6 ? general : general & lowest(LEGACY_MAX_GENERAL);
	if (version() >= 2 && is_usable_width(shape->fixed_width))
		shape->counters |= fixed << PMU_FIRST_FIXED & PMU_FIXED;
	shape->config_bits = X86_RAW_EVENT_MASK |
			     (extended.ebx & EXTENDED_EBX_UMASK2 ? SELECT_UMASK2 : 0) |
			     (extended.ebx & EXTENDED_EBX_EQUAL ? SELECT_EQUAL : 0);
}

/* A hybrid's P-cores may deny having metrics (erratum RPL018), and KVM has none. */
static bool has_metrics(const struct pmcpin_shape *shape)
{
	u64 value;

	return shape->counters & BIT_ULL(PMU_SLOTS) &&
	       (pmcpin_intel_capabilities() & CAPABILITIES_METRICS ||
		shape->type == PMCPIN_CPU_CORE) &&
	       !rdmsrq_safe(MSR_PERF_METRICS, &value) && pmcpin_rdpmc_works(PMCPIN_METRICS);
}

static u32 v6_msr(unsigned int bit)
{
	return bit < PMU_FIRST_FIXED ? V6_GENERAL(bit) : V6_FIXED(bit - PMU_FIRST_FIXED);
}

static void probe_options(struct pmcpin_shape *shape)
{
	unsigned int bit;
	u64 value;

	for (unsigned int i = 0; i < PMU_NR_OPTIONS; i++)
		pmcpin_for_each_bit(bit, shape->counters)
			if (!rdmsrq_safe(v6_msr(bit) + PMU_FIRST_OPTION + i, &value))
				shape->options[i] |= BIT_ULL(bit);
}

static void probe_cpu(struct pmcpin_shape *shape)
{
	shape->type = core_type();
	probe_counters(shape);
	if (version() >= 6)
		probe_options(shape);

	if (has_metrics(shape)) {
		shape->counters |= BIT_ULL(PMU_METRICS);
		shape->features |= PMCPIN_CORE_TOPDOWN_1;
		if (!pmcpin_model_is_one_of(level_1_models))
			shape->features |= PMCPIN_CORE_TOPDOWN_2;
	}
	shape->aux_events = pmcpin_aux_events(is_atom());
	if (shape->aux_events)
		shape->features |= PMCPIN_CORE_AUX;
}

static void __init describe_counter(struct pmcpin_pmu *pmu, unsigned int bit)
{
	const struct pmcpin_shape *shape = &pmu->kinds[0].shape;
	unsigned int n = bit - PMU_FIRST_FIXED;
	u32 msr;

	if (bit == PMU_METRICS) {
		pmcpin_pmu_add(bit, PMCPIN_METRICS, MSR_PERF_METRICS, 64);
	} else if (bit >= PMU_FIRST_FIXED) {
		msr = pmu->aliased ? v6_msr(bit) : MSR_CORE_PERF_FIXED_CTR0 + n;
		pmcpin_pmu_add(bit, PMCPIN_FIXED(n), msr, shape->fixed_width);
		pmu->control_msr[pmu->nr_controls - 1] = MSR_CORE_PERF_FIXED_CTR_CTRL;
	} else {
		pmu->lease[bit].control = MSR_ARCH_PERFMON_EVENTSEL0 + bit;
		pmu->lease[bit].counter = MSR_ARCH_PERFMON_PERFCTR0 + bit;
		msr = pmu->narrow ? pmu->lease[bit].counter : MSR_IA32_PMC0 + bit;
		pmcpin_pmu_add(bit, PMCPIN_PMC(bit), pmu->aliased ? v6_msr(bit) : msr,
			       shape->general_width);
		pmu->control_msr[bit] = pmu->aliased ? v6_msr(bit) + 1 : pmu->lease[bit].control;
	}
}

/* On Broadwell, those count nothing with USR set and OS clear; see LIKWID's issues 59 and 517. */
static bool has_user_only_bug(const struct pmcpin_kind *kind)
{
	return kind->offered & BIT_ULL(FIRST_BORROWED_COUNTER) &&
	       pmcpin_model_is_one_of(broadwell_models);
}

/* Microcode and SMT can change later, so these are no part of what identifies a CPU. */
static void __init add_quirks(struct pmcpin_kind *kind)
{
	u32 features = read_leaf(7, 0).edx;
	unsigned int i;

	/*
	 * A transaction may use PMC3; see intel_tfa_commit_scheduling(). Its selector is then
	 * the microcode's too (Intel's paper 604224), so we neither watch nor restore that.
	 */
	if (features & CPUID_7_EDX_FORCE_ABORT && !(features & CPUID_7_EDX_ALWAYS_ABORT) &&
	    kind->offered & TSX_COUNTER) {
		kind->offered &= ~TSX_COUNTER;
		kind->controls &= ~TSX_COUNTER;
		kind->quirks |= PMCPIN_CORE_TSX;
	}
	if (pmcpin_model_is_one_of(sibling_bug_models) && cpu_smt_possible())
		kind->quirks |= PMCPIN_CORE_SIBLING;

	for (unsigned int event = 0; event <= U8_MAX; event++)
		kind->special[event] =
			!event || has_user_only_bug(kind) ||
			pmcpin_aux_on_any_model(event, U8_MAX) ||
			(event >= FIRST_SIBLING_EVENT && event <= LAST_SIBLING_EVENT);
	pmcpin_for_each_bit(i, kind->shape.absent_events)
		kind->special[(u8)architectural_events[i]] = true;
}

static int __init describe(void)
{
	struct pmcpin_pmu *pmu = &pmcpin_pmu;
	struct pmcpin_kind *kind;
	unsigned int bit;

	if (pmcpin_model_is_one_of(reset_bug_models)) {
		pr_err("Nehalem and Westmere miscount without a workaround that is not implemented; use perf on this node\n");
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
	pmcpin_for_each_kind(kind)
		add_quirks(kind);
	return 0;
}

static enum pmcpin_reason add_special(struct pmcpin_program *program,
				      const struct pmcpin_counter *counter)
{
	const struct pmcpin_aux_event *known = program->kind->shape.aux_events;
	u16 code = counter->config;
	u8 number = code;
	const struct pmcpin_aux_event *event = pmcpin_aux_find(known, code);
	unsigned int i;

	pmcpin_for_each_bit(i, program->kind->shape.absent_events)
		if (code == architectural_events[i])
			return PMCPIN_REASON_ABSENT;
	/* With a unit mask, event 0 is perf's name for a fixed counter. */
	if (code && !number)
		return PMCPIN_REASON_EVENT;
	if (program->kind->quirks & PMCPIN_CORE_SIBLING && number >= FIRST_SIBLING_EVENT &&
	    number <= LAST_SIBLING_EVENT)
		return PMCPIN_REASON_SIBLING;
	if (counter->ecx >= FIRST_BORROWED_COUNTER && !(counter->flags & PMCPIN_COUNT_KERNEL) &&
	    has_user_only_bug(program->kind))
		return PMCPIN_REASON_USER_ONLY;
	/* It might count by whatever was left in some register. */
	if (!known && (counter->aux || pmcpin_aux_on_any_model(code, U16_MAX)))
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
	.add_special = add_special,
};
