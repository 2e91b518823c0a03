/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What hooks.patch makes QEMU call.
 */
#ifndef PMU_HOOKS_H
#define PMU_HOOKS_H

#include "cpu.h"

/* For pmu_emit_retire(): no instruction completes on this path. */
#define PMU_NOTHING PMU_NR_CLASSES

enum pmu_access {
	PMU_ACCESS_DONE,
	PMU_ACCESS_FAULT,   /* raise #GP */
	PMU_ACCESS_FOREIGN, /* not a PMU register: QEMU handles it */
};

/* The kinds of taken branch that the LBR filters tell apart. */
enum pmu_branch {
	PMU_NO_BRANCH,
	PMU_BRANCH_COND,
	PMU_BRANCH_INDIRECT_JUMP,
	PMU_BRANCH_DIRECT_JUMP,
	PMU_BRANCH_INDIRECT_CALL,
	PMU_BRANCH_DIRECT_CALL,
	PMU_BRANCH_RETURN,
	PMU_BRANCH_FAR,
	PMU_NR_BRANCHES,
};

/**
 * struct pmu_insn - what a block tells helper_pmu_retired() of an instruction
 * @ring: the enum pmu_ring in which it began
 * @branch: an enum pmu_branch
 * @load: it is a move from memory
 * @empty_call: it calls the next instruction
 * @wrong_path: it is a direct jump with the FS prefix
 * @erratum: it is a direct jump with the GS prefix
 * @bits: all of these, as the helper's argument
 */
struct pmu_insn {
	union {
		struct {
			uint32_t ring : 1;
			uint32_t branch : 3;
			uint32_t load : 1;
			uint32_t empty_call : 1;
			uint32_t wrong_path : 1;
			uint32_t erratum : 1;
		};
		uint32_t bits;
	};
};

/* At run time, in hooks.c. */
void pmu_reset(X86CPU *cpu);
void pmu_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf);
bool pmu_rdpmc(CPUX86State *env);
enum pmu_access pmu_rdmsr(CPUX86State *env);
enum pmu_access pmu_wrmsr(CPUX86State *env, uint64_t value);
void pmu_smm(CPUX86State *env, bool inside);
void pmu_interrupted(CPUX86State *env, uint64_t from, int from_cpl, bool debug_exception);

/* In amd.c: after VMRUN, #VMEXIT or a write to EFER. */
void pmu_svm_changed(CPUX86State *env);

/* At translation time, in emit.c. */
void pmu_emit_init(void);
void pmu_emit_block_start(int cpl);
void pmu_emit_retire(int cpl, enum pmu_class kind);
void pmu_emit_cr4_read(void);

#endif /* PMU_HOOKS_H */
