// SPDX-License-Identifier: GPL-2.0
/*
 * Recording branches: the filters, each kind's entries, and what stops it.
 */
#include "qemu/osdep.h"
#include "model.h"

#define MISPREDICTED BIT_ULL(63) /* in INFO if there is one, else in FROM */

#define FROM_TSX_FLAGS (BIT_ULL(62) | BIT_ULL(61))

#define INFO_CYCLES	  0xffff
#define INFO_TYPE_SHIFT	  56
#define INFO_CYCLES_VALID BIT_ULL(60)

#define TO_VALID       BIT_ULL(63)
#define TO_SPECULATIVE BIT_ULL(62)
#define TO_ERRATUM     BIT_ULL(61)

#define SELECT_CALL_STACK BIT_ULL(9)
#define CTL_CALL_STACK	  BIT_ULL(3)

/* Bit numbers: one that is set suppresses in LBR_SELECT, and enables in LBR_CTL. */
struct filter_bit {
	uint8_t select, ctl;
};

static const struct filter_bit ring_bits[PMU_NR_RINGS] = {
	[PMU_KERNEL] = { 0, 1 },
	[PMU_USER] = { 1, 2 },
};

static const struct {
	struct filter_bit bit;
	uint8_t type; /* in the architectural INFO */
} branches[PMU_NR_BRANCHES] = {
	[PMU_BRANCH_COND] = { { 2, 16 }, 0 },	     [PMU_BRANCH_INDIRECT_JUMP] = { { 6, 18 }, 1 },
	[PMU_BRANCH_DIRECT_JUMP] = { { 7, 17 }, 2 }, [PMU_BRANCH_INDIRECT_CALL] = { { 4, 20 }, 3 },
	[PMU_BRANCH_DIRECT_CALL] = { { 3, 19 }, 4 }, [PMU_BRANCH_RETURN] = { { 5, 21 }, 5 },
	[PMU_BRANCH_FAR] = { { 8, 22 }, 8 },
};

static bool is_architectural(const struct pmu *pmu)
{
	return pmu->model->lbr == LBR_ARCHITECTURAL;
}

static bool passes(const struct pmu *pmu, struct filter_bit bit)
{
	if (is_architectural(pmu))
		return pmu->lbr.filter & BIT_ULL(bit.ctl);
	return !(pmu->lbr.filter & BIT_ULL(bit.select));
}

void pmu_lbr_reset(struct pmu *pmu)
{
	enum lbr_kind kind = pmu->model->lbr;

	pmu->lbr.depth = kind == LBR_FORMAT_4 || kind == LBR_AMD_V2 ? 16 : LBR_MAX_DEPTH;
}

void pmu_lbr_clear(struct pmu *pmu)
{
	memset(pmu->lbr.entries, 0, sizeof(pmu->lbr.entries));
	pmu->lbr.top = 0;
}

bool pmu_lbr_enabled(const struct pmu *pmu)
{
	switch (pmu->model->lbr) {
	case LBR_NONE:
		return false;
	case LBR_ARCHITECTURAL:
		return pmu->lbr.filter & LBR_CTL_ENABLE;
	case LBR_AMD_V2:
		return pmu->lbr.amd_config & AMD_LBR_ENABLE;
	default:
		return pmu->debugctl & DEBUGCTL_LBR;
	}
}

/* Whether branches that end in @ring are recorded, unless the stack is frozen. */
bool pmu_lbr_watches(const struct pmu *pmu, enum pmu_ring ring)
{
	return pmu_lbr_enabled(pmu) && passes(pmu, ring_bits[ring]);
}

void pmu_lbr_start_clock(struct pmu *pmu)
{
	pmu->lbr.clock = pmu_cycles(pmu);
	pmu->lbr.timed = false;
}

static void push(struct pmu_lbr *lbr, uint64_t from, uint64_t to, uint64_t info)
{
	uint64_t *entry;

	lbr->top = (lbr->top + 1) % lbr->depth;
	entry = lbr_entry(lbr, 0);
	entry[LBR_FROM] = from;
	entry[LBR_TO] = to;
	entry[LBR_INFO] = info;
}

static void pop(struct pmu_lbr *lbr)
{
	memset(lbr_entry(lbr, 0), 0, sizeof(lbr->entries[0]));
	lbr->top = (lbr->top - 1) % lbr->depth;
}

static uint64_t cycles_since_last(struct pmu *pmu)
{
	uint64_t last = pmu->lbr.clock;

	if (pmu->noise.on)
		pmu_noise_stall(pmu);
	pmu->lbr.clock = pmu_cycles(pmu);
	return MIN(pmu->lbr.clock - last, INFO_CYCLES);
}

static void push_architectural(struct pmu *pmu, struct pmu_insn insn, uint64_t from, uint64_t to,
			       uint64_t mispredicted)
{
	uint64_t info = mispredicted | (uint64_t)branches[insn.branch].type << INFO_TYPE_SHIFT;
	uint64_t cycles = cycles_since_last(pmu);

	if (pmu->lbr.timed)
		info |= INFO_CYCLES_VALID | cycles;
	pmu->lbr.timed = true;
	push(&pmu->lbr, passes(pmu, ring_bits[insn.ring]) ? from : UINT64_MAX, to, info);
}

/* A stray entry leads from the jump to itself. */
static void push_amd(struct pmu_lbr *lbr, struct pmu_insn insn, uint64_t from, uint64_t to,
		     uint64_t mispredicted)
{
	uint64_t flags = TO_VALID | TO_SPECULATIVE | TO_ERRATUM;
	bool speculative = insn.branch == PMU_BRANCH_COND && !mispredicted;

	from &= ~MISPREDICTED;
	if (insn.wrong_path)
		push(lbr, from, (from & ~flags) | TO_SPECULATIVE, 0);
	if (insn.erratum)
		push(lbr, from, (from & ~flags) | TO_VALID | TO_ERRATUM, 0);
	push(lbr, from | mispredicted,
	     (to & ~flags) | TO_VALID | (speculative ? TO_SPECULATIVE : 0), 0);
}

static bool is_mispredicted(enum pmu_branch branch, uint64_t from, uint64_t to)
{
	return branch == PMU_BRANCH_INDIRECT_JUMP || (branch == PMU_BRANCH_COND && to > from);
}

/* A branch has been taken, and the CPU is now in the ring of its target. */
void pmu_lbr_record(struct pmu *pmu, struct pmu_insn insn, uint64_t from, uint64_t to)
{
	uint64_t mispredicted = is_mispredicted(insn.branch, from, to) ? MISPREDICTED : 0;
	uint32_t hflags = pmu_env(pmu)->hflags;
	struct pmu_lbr *lbr = &pmu->lbr;

	if (!pmu_lbr_watches(pmu, hflags & HF_CPL_MASK ? PMU_USER : PMU_KERNEL) ||
	    !passes(pmu, branches[insn.branch].bit) || (pmu->global_status & STATUS_LBR_FROZEN) ||
	    (hflags & HF_SMM_MASK))
		return;

	if (lbr->filter & (is_architectural(pmu) ? CTL_CALL_STACK : SELECT_CALL_STACK)) {
		if (insn.branch == PMU_BRANCH_RETURN)
			pop(lbr);
		if (insn.branch == PMU_BRANCH_RETURN || insn.empty_call)
			return;
	}

	switch (pmu->model->lbr) {
	case LBR_FORMAT_4:
		push(lbr, (from & ~(MISPREDICTED | FROM_TSX_FLAGS)) | mispredicted, to, 0);
		break;
	case LBR_FORMAT_5:
		push(lbr, from, to, mispredicted | cycles_since_last(pmu));
		break;
	case LBR_ARCHITECTURAL:
		push_architectural(pmu, insn, from, to, mispredicted);
		break;
	default:
		push_amd(lbr, insn, from, to, mispredicted);
	}
}

/* A PMI is being raised. */
void pmu_lbr_freeze(struct pmu *pmu)
{
	if (!pmu->model->lbr || !(pmu->debugctl & DEBUGCTL_FREEZE_LBR))
		return;

	if (pmu->model->vendor == &pmu_intel && pmu->model->version < 4)
		pmu->debugctl &= ~DEBUGCTL_LBR;
	else
		pmu->global_status |= STATUS_LBR_FROZEN;
}

void pmu_lbr_debug_exception(struct pmu *pmu)
{
	pmu->debugctl &= ~(DEBUGCTL_LBR | DEBUGCTL_BTF);
	if (is_architectural(pmu))
		pmu->lbr.filter &= ~LBR_CTL_ENABLE;
}
