// SPDX-License-Identifier: GPL-2.0
/* Intel's model-specific LBR, from Sandy Bridge to Rocket Lake: a ring whose newest is at TOS. */

#include <linux/bitfield.h>

#include "lbr.h"

#define CAPABILITIES_FORMAT GENMASK_ULL(5, 0)

enum {
	FORMAT_FLAGS = 3,
	FORMAT_TSX_FLAGS,
	FORMAT_INFO,
	FORMAT_TIME,
	FORMAT_INFO_2
};

/* Without INFO registers, the addresses carry the details. */
#define FROM_MISPREDICTED BIT_ULL(63)
#define TO_CYCLES	  GENMASK_ULL(63, 48)
#define ADDRESS_SIGN	  47

#define DEBUG_OURS (DEBUGCTLMSR_LBR | DEBUGCTLMSR_FREEZE_LBRS_ON_PMI)

static bool excludes_pt;

/* CPUID gives neither the depth nor the addresses; see intel_pmu_init(). */
static bool detect(struct pmcpin_lbr_info *info)
{
	const struct pmcpin_uarch *uarch = pmcpin_pmu.core_types[0].caps.uarch;
	u32 format = uarch->lbr_depth ? pmcpin_intel_capabilities() & CAPABILITIES_FORMAT : 0;

	if (format < FORMAT_FLAGS || format > FORMAT_INFO_2)
		return false;
	excludes_pt = uarch->lbr_excludes_pt && boot_cpu_has(X86_FEATURE_INTEL_PT);
	*info = (struct pmcpin_lbr_info){
		.kind = PMCPIN_LBR_LEGACY,
		.depth = uarch->lbr_depth,
		.filters = LBR_FILTERS | (uarch->lbr_call_stack ? PMCPIN_BRANCHES_CALL_STACK : 0),
		.features =
			PMCPIN_LBR_PREDICTIONS | (format >= FORMAT_INFO ? PMCPIN_LBR_CYCLES : 0),
		.format = format,
		.tos_msr = MSR_LBR_TOS,
		.from_msr = MSR_LBR_NHM_FROM,
		.to_msr = MSR_LBR_NHM_TO,
		.info_msr = format == FORMAT_INFO || format == FORMAT_INFO_2 ? MSR_LBR_INFO_0 : 0,
		.msr_stride = 1,
	};
	return true;
}

/* The register of the entry that is @age behind @tos. The depth is a power of two. */
static u32 entry_msr(u32 first, u32 tos, unsigned int age)
{
	return first + ((tos - age) & (pmcpin_lbr.info.depth - 1));
}

/* Returns walk down the ring, so all of it has to be ours. User addresses suit every format. */
static void write_calls(u32 tos, const struct pmcpin_branch_stack *calls)
{
	for (unsigned int i = 0; i < pmcpin_lbr.info.depth; i++) {
		native_write_msr(entry_msr(MSR_LBR_NHM_FROM, tos, i),
				 i < calls->nr ? calls->entries[i].from : 0);
		if (i < calls->nr)
			native_write_msr(entry_msr(MSR_LBR_NHM_TO, tos, i), calls->entries[i].to);
	}
}

/* The lease does not keep Intel PT out, and that may suspend the stack; see x86_add_exclusive(). */
static bool is_tracing(void)
{
	return excludes_pt && native_read_msr(MSR_IA32_RTIT_CTL) & RTIT_CTL_TRACEEN;
}

static void start(struct pmcpin_lbr_state *state, const struct pmcpin_branch_stack *calls)
{
	u32 tos;

	state->found.debug = pmcpin_msr_modify(MSR_IA32_DEBUGCTLMSR, DEBUG_OURS, 0);
	state->found.filter = pmcpin_msr_modify(MSR_LBR_SELECT, U64_MAX, state->filter);
	state->traced = is_tracing();
	tos = native_read_msr(MSR_LBR_TOS);
	/* read() stops at this zero, which lasts until every other entry has been replaced. */
	if (!calls)
		native_write_msr(entry_msr(MSR_LBR_NHM_FROM, tos, 0), 0);
	else
		write_calls(tos, calls);
	pmcpin_lbr_unfreeze();
	native_write_msr(MSR_IA32_DEBUGCTLMSR,
			 (state->found.debug & ~DEBUG_OURS) | DEBUGCTLMSR_LBR);
}

static u64 stop(void)
{
	return pmcpin_msr_modify(MSR_IA32_DEBUGCTLMSR, DEBUG_OURS, 0);
}

static enum pmcpin_lbr_end check(const struct pmcpin_lbr_state *state, u64 debug)
{
	if (state->traced || is_tracing() || native_read_msr(MSR_LBR_SELECT) != state->filter)
		return LBR_REPROGRAMMED;
	return (debug & DEBUG_OURS) == DEBUGCTLMSR_LBR ? LBR_RAN : LBR_HALTED;
}

static void read(struct pmcpin_branch_stack *stack, unsigned int limit)
{
	const struct pmcpin_lbr_info *lbr = &pmcpin_lbr.info;
	u32 tos = native_read_msr(MSR_LBR_TOS);
	unsigned int i;

	for (i = 0; i < limit; i++) {
		struct pmcpin_branch *branch = &stack->entries[i];
		u32 entry = entry_msr(0, tos, i);
		u64 from = native_read_msr(MSR_LBR_NHM_FROM + entry), to, info;

		if (!from)
			break;
		to = native_read_msr(MSR_LBR_NHM_TO + entry);
		if (lbr->info_msr) {
			info = native_read_msr(MSR_LBR_INFO_0 + entry);
			*branch = (struct pmcpin_branch){
				.from = from,
				.to = to,
				.cycles = info & LBR_INFO_CYCLES,
				.flags = pmcpin_lbr_prediction(info & LBR_INFO_MISPRED),
			};
		} else {
			*branch = (struct pmcpin_branch){
				.from = sign_extend64(from, ADDRESS_SIGN),
				.to = sign_extend64(to, ADDRESS_SIGN),
				.cycles = lbr->format == FORMAT_TIME ? FIELD_GET(TO_CYCLES, to) : 0,
				.flags = pmcpin_lbr_prediction(from & FROM_MISPREDICTED),
			};
		}
	}
	stack->nr = i;
	stack->cut = i == limit;
}

static void give_back(const struct pmcpin_lbr_state *state)
{
	pmcpin_msr_modify(MSR_LBR_SELECT, U64_MAX, state->found.filter);
	if (state->found.debug & DEBUG_OURS)
		pmcpin_msr_modify(MSR_IA32_DEBUGCTLMSR, DEBUG_OURS, state->found.debug);
}

const struct pmcpin_lbr_ops pmcpin_lbr_legacy = {
	.detect = detect,
	.start = start,
	.stop = stop,
	.check = check,
	.read = read,
	.give_back = give_back,
	.setup_msr = MSR_LBR_SELECT,
	.enable_msr = MSR_IA32_DEBUGCTLMSR,
	.enable = DEBUGCTLMSR_LBR,
	.bits = &pmcpin_lbr_select_bits,
};
