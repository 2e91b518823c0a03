/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sorts decoded instructions into classes, and reports the watched ones. Included
 * by QEMU's decoder, because the functions that identify them are private to it.
 */
#ifndef PMU_CLASSIFY_H
#define PMU_CLASSIFY_H

/* Conditional branches are classed in gen_conditional_jump_labels(). */
static const struct pmu_special_insn {
	X86GenFunc gen;
	enum pmu_class kind;
	enum pmu_branch branch; /* none for INT, whose delivery is the branch */
	bool never_returns;	/* its helper leaves the block for good */
} pmu_special_insns[] = {
	{ gen_JMP, PMU_JUMP, PMU_BRANCH_DIRECT_JUMP },
	{ gen_JMP_m, PMU_JUMP, PMU_BRANCH_INDIRECT_JUMP },
	{ gen_CALL, PMU_CALL, PMU_BRANCH_DIRECT_CALL },
	{ gen_CALL_m, PMU_CALL, PMU_BRANCH_INDIRECT_CALL },
	{ gen_RET, PMU_RETURN, PMU_BRANCH_RETURN },
	{ gen_JMPF, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_JMPF_m, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_CALLF, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_CALLF_m, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_RETF, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_IRET, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_SYSCALL, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_SYSRET, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_SYSENTER, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_SYSEXIT, PMU_FAR, PMU_BRANCH_FAR },
	{ gen_INT, PMU_FAR, .never_returns = true },
	{ gen_INT1, PMU_FAR, .never_returns = true },
	{ gen_INT3, PMU_FAR, .never_returns = true },
	{ gen_HLT, PMU_INSN, .never_returns = true },
	{ gen_PAUSE, PMU_INSN, .never_returns = true },
};

/* A far branch is always reported: it may end in a ring that is being watched. */
static bool pmu_is_watched(const DisasContext *s, enum pmu_branch branch)
{
	return (s->flags & PMU_WATCH_ALL) || branch == PMU_BRANCH_FAR ||
	       (branch && (s->flags & PMU_WATCH_BRANCHES));
}

/* Where execution goes on. A direct branch goes @diff past the instruction's end. */
static TCGv pmu_next_ip(DisasContext *s, int diff)
{
	TCGv next;

	if (s->base.is_jmp == DISAS_JUMP || s->base.is_jmp == DISAS_EOB_ONLY ||
	    s->base.is_jmp == DISAS_EOB_RECHECK_TF)
		return cpu_eip;

	next = tcg_temp_new();
	tcg_gen_addi_tl(next, s->pmu_ip, cur_insn_len(s) + (target_long)diff);
	if (!CODE64(s))
		tcg_gen_ext32u_tl(next, next);
	return next;
}

/* The instruction completes here, on the path being translated. */
static void pmu_retire(DisasContext *s, int diff)
{
	struct pmu_insn insn = s->pmu_insn;

	if (s->pmu_class == PMU_NOTHING)
		return;

	pmu_emit_retire(CPL(s), s->pmu_class);
	if (s->pmu_class == PMU_COND_TAKEN)
		insn.branch = PMU_BRANCH_COND;
	if (!pmu_is_watched(s, insn.branch))
		return;

	/* A PEBS record holds the flags, and writing it can fault. */
	gen_update_cc_op(s);
	gen_helper_pmu_retired(tcg_env, tcg_constant_i32(insn.bits), s->pmu_ip,
			       pmu_next_ip(s, diff), insn.load ? s->A0 : tcg_constant_tl(0));
}

/* Note what the instruction is, before it is translated. */
static void pmu_classify(DisasContext *s, const X86DecodedInsn *decode)
{
	struct pmu_special_insn found = { .kind = PMU_INSN };
	X86GenFunc gen = decode->e.gen;

	for (size_t i = 0; i < ARRAY_SIZE(pmu_special_insns); i++) {
		if (pmu_special_insns[i].gen == gen)
			found = pmu_special_insns[i];
	}

	s->pmu_class = found.kind;
	s->pmu_insn.bits = 0;
	s->pmu_insn.ring = CPL(s) ? PMU_USER : PMU_KERNEL;
	s->pmu_insn.branch = found.branch;
	s->pmu_insn.load =
		gen == gen_MOV && decode->op[1].unit == X86_OP_INT && decode->op[1].has_ea;
	s->pmu_insn.empty_call = gen == gen_CALL && !decode->immediate;
	s->pmu_insn.wrong_path = gen == gen_JMP && s->override == R_FS;
	s->pmu_insn.erratum = gen == gen_JMP && s->override == R_GS;

	/* Any instruction may yet prove to be a conditional branch. */
	if (pmu_is_watched(s, found.branch ?: PMU_BRANCH_COND))
		s->pmu_ip = eip_cur_tl(s);
	if (found.never_returns)
		pmu_retire(s, 0);
	if (gen == gen_HLT)
		gen_helper_pmu_halt(tcg_env);
	if (decode->op[1].unit == X86_OP_CR && decode->op[1].n == 4)
		pmu_emit_cr4_read();
}

#endif /* PMU_CLASSIFY_H */
