// SPDX-License-Identifier: GPL-2.0
/*
 * The code that the model adds to translated blocks.
 *
 * An instruction is counted after its last operation, so one that faults is
 * not counted and nothing is ever undone. This code does not depend on how the
 * PMU is programmed, so blocks stay valid, and chained, when that changes.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "tcg/tcg-op.h"
#include "exec/helper-proto.h"
#include "exec/helper-gen.h"
#include "hooks.h"
#include "model.h"

/* As TCG globals, the totals stay in host registers within a block. */
static TCGv_i64 retired[PMU_NR_RINGS][PMU_NR_CLASSES];

static enum pmu_ring ring_of(int cpl)
{
	return cpl ? PMU_USER : PMU_KERNEL;
}

static TCGv_i64 new_total(enum pmu_ring ring, enum pmu_class kind)
{
	size_t offset = offsetof(CPUX86State, pmu.retired[ring][kind]);
	char *name = g_strdup_printf("retired_%d_%d", ring, kind);

	return tcg_global_mem_new_i64(tcg_env, offset, name);
}

void pmu_emit_init(void)
{
	for (int ring = 0; ring < PMU_NR_RINGS; ring++) {
		for (int kind = 0; kind < PMU_NR_CLASSES; kind++)
			retired[ring][kind] = new_total(ring, kind);
	}
}

/* Repeat the block's own entry check, which came before the PMI was raised. */
static void emit_exit_if_interrupted(void)
{
	TCGv_i32 request = tcg_temp_new_i32();

	tcg_gen_ld_i32(request, tcg_env,
		       offsetof(X86CPU, parent_obj.neg.icount_decr.u32) - offsetof(X86CPU, env));
	tcg_gen_brcondi_i32(TCG_COND_LT, request, 0, tcg_ctx->exitreq_label);
}

void pmu_emit_block_start(int cpl)
{
	enum pmu_ring ring = ring_of(cpl);
	TCGLabel *in_time;
	TCGv_i64 deadline;

	/* This block may not be interrupted; the next one will check. */
	if (!tcg_ctx->exitreq_label)
		return;

	in_time = gen_new_label();
	deadline = tcg_temp_new_i64();
	tcg_gen_ld_i64(deadline, tcg_env, offsetof(CPUX86State, pmu.deadline[ring]));
	tcg_gen_brcond_i64(TCG_COND_LTU, retired[ring][PMU_INSN], deadline, in_time);
	gen_helper_pmu_deadline(tcg_env);
	emit_exit_if_interrupted();
	gen_set_label(in_time);
}

/* Count one instruction of @kind, in the ring in which it began. */
void pmu_emit_retire(int cpl, enum pmu_class kind)
{
	TCGv_i64 *totals = retired[ring_of(cpl)];

	if (kind == PMU_NOTHING)
		return;

	tcg_gen_addi_i64(totals[PMU_INSN], totals[PMU_INSN], 1);
	if (kind != PMU_INSN)
		tcg_gen_addi_i64(totals[kind], totals[kind], 1);
}

void pmu_emit_cr4_read(void)
{
	size_t offset = offsetof(CPUX86State, pmu.room) + offsetof(struct pmu, cr4_reads);
	TCGv_i32 reads = tcg_temp_new_i32();

	tcg_gen_ld_i32(reads, tcg_env, offset);
	tcg_gen_addi_i32(reads, reads, 1);
	tcg_gen_st_i32(reads, tcg_env, offset);
}
