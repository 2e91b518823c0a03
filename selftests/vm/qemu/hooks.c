// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's ways into the model: reset, CPUID, RDPMC, RDMSR, WRMSR, SMM,
 * interrupts, and the calls from translated code.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "hooks.h"
#include "model.h"
#include "msrs.h"

#define LEAF_TALLY_EXECUTION  0x4fff0000
#define LEAF_TALLY_PRIVILEGED 0x4fff0001
#define LEAF_TALLY_CR4_READS  0x4fff0002

/* QEMU's unknown MSRs read as zero. These fault on a CPU that lacks them. */
static bool is_pmu_msr(const struct pmu *pmu, uint32_t msr)
{
	if (pmu->model->hollow)
		return false;

	switch (msr) {
	case INTEL_TSX_FORCE_ABORT:
	case INTEL_OFFCORE_RSP_0 ... INTEL_OFFCORE_RSP_1:
	case INTEL_LD_LAT ... INTEL_FRONTEND:
	case INTEL_SNOOP_RSP_0 ... INTEL_SNOOP_RSP_1:
	case INTEL_PMC0 ... INTEL_PMC_LAST:
	case INTEL_EVTSEL0 ... INTEL_EVTSEL_LAST:
	case INTEL_FIXED_CTR0 ... INTEL_FIXED_CTR_LAST:
	case INTEL_PERF_METRICS:
	case INTEL_PERF_CAPABILITIES:
	case INTEL_FIXED_CTR_CTRL ... INTEL_GLOBAL_INUSE:
	case INTEL_PEBS_ENABLE ... INTEL_PEBS_DATA_CFG:
	case INTEL_A_PMC0 ... INTEL_A_PMC_LAST:
	case INTEL_DS_AREA:
	case INTEL_V6_FIRST ... INTEL_V6_LAST:
	case AMD_GLOBAL_STATUS ... AMD_GLOBAL_STATUS_SET:
	case AMD_LEGACY_CTL0 ... AMD_LEGACY_CTR_LAST:
	case AMD_CORE_FIRST ... AMD_CORE_LAST:
		return true;
	case AMD_LS_CFG:
		return pmu->model->vendor == &pmu_amd;
	default:
		return false;
	}
}

static void set_edx_eax(CPUX86State *env, uint64_t value)
{
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
}

/*
 * The property pmu-model is NAME, or NAME:SEED for the noisy mode.
 *
 * QEMU has zeroed the state. If the reset is an INIT, which leaves a real PMU
 * alone, QEMU puts the old state back afterwards.
 */
void pmu_reset(X86CPU *cpu)
{
	g_autofree char *name = g_strdup(cpu->pmu_model ?: "none");
	char *seed = strchr(name, ':');
	struct pmu *pmu = pmu_of(&cpu->env);

	if (seed) {
		*seed++ = '\0';
		pmu->noise.on = true;
		pmu->noise.random = (uint64_t)g_str_hash(seed) << 16 | CPU(cpu)->cpu_index;
	}
	pmu->model = pmu_find_model(name);
	if (!pmu->model) {
		error_report("there is no PMU model named '%s'", name);
		exit(EXIT_FAILURE);
	}
	if (pmu->model->other_type && CPU(cpu)->cpu_index % 2)
		pmu->model = pmu_find_model(pmu->model->other_type);

	/* Software that predates the global control must still be able to count. */
	pmu->global_ctrl = pmu->model->general;
	pmu_set_deadlines(pmu);
	pmu_lbr_reset(pmu);
	if (pmu->model->vendor && pmu->model->vendor->reset)
		pmu->model->vendor->reset(&cpu->env);
}

/* Amend QEMU's answer to @leaf, which is already in the guest's registers. */
void pmu_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf)
{
	const struct pmu *pmu = pmu_of(env);

	switch (leaf) {
	case LEAF_TALLY_EXECUTION:
		env->regs[R_EAX] = (uint32_t)env->pmu.retired[PMU_USER][PMU_INSN];
		env->regs[R_EBX] = (uint32_t)env->pmu.retired[PMU_KERNEL][PMU_INSN];
		env->regs[R_ECX] = env->pmu.tally.rdpmcs;
		env->regs[R_EDX] = env->pmu.tally.interrupts;
		break;
	case LEAF_TALLY_PRIVILEGED:
		env->regs[R_EAX] = env->pmu.tally.rdmsrs;
		env->regs[R_EBX] = env->pmu.tally.wrmsrs;
		env->regs[R_ECX] = env->pmu.tally.cr4_writes;
		env->regs[R_EDX] = env->pmu.tally.pmis;
		break;
	case LEAF_TALLY_CR4_READS:
		env->regs[R_EAX] = pmu->cr4_reads;
		env->regs[R_EBX] = 0;
		env->regs[R_ECX] = 0;
		env->regs[R_EDX] = 0;
		break;
	default:
		if (pmu->model->vendor)
			pmu->model->vendor->cpuid(env, leaf, subleaf);
	}
}

/* QEMU has checked CR4.PCE. Returns false if ECX names no counter. */
bool pmu_rdpmc(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);
	const struct pmu_vendor *vendor = pmu->model->vendor;
	uint64_t value;

	pmu_catch_up(pmu);
	if (!vendor || !vendor->rdpmc(pmu, env->regs[R_ECX], &value))
		return false;

	env->pmu.tally.rdpmcs++;
	set_edx_eax(env, value);
	return true;
}

enum pmu_access pmu_rdmsr(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);
	const struct pmu_vendor *vendor = pmu->model->vendor;
	uint32_t msr = env->regs[R_ECX];
	bool lbr = pmu_is_lbr_msr(pmu, msr);
	uint64_t value;

	env->pmu.tally.rdmsrs++;
	if (!lbr && !is_pmu_msr(pmu, msr))
		return PMU_ACCESS_FOREIGN;

	pmu_catch_up(pmu);
	if (!vendor || !(lbr ? pmu_lbr_read_msr : vendor->read_msr)(pmu, msr, &value))
		return PMU_ACCESS_FAULT;
	set_edx_eax(env, value);
	return PMU_ACCESS_DONE;
}

/* Choose the blocks that report what LBR and PEBS need. */
static void set_watches(struct pmu *pmu)
{
	for (int ring = 0; ring < PMU_NR_RINGS; ring++)
		pmu_env(pmu)->pmu.watch[ring] = pmu_pebs_watches(pmu, ring) ? PMU_WATCH_ALL :
						pmu_lbr_watches(pmu, ring)  ? PMU_WATCH_BRANCHES :
									      0;
}

/*
 * As under KVM, where the host's watchdog has fixed 1: the guest's competes for the general
 * counters. If there is one too many, any of them may be the one that stands still.
 */
static void crowd_out(struct pmu *pmu)
{
	uint64_t rivals = pmu->model->general | BIT_ULL(PMU_FIRST_FIXED + 1);

	for (uint64_t bits = rivals; bits; bits &= bits - 1) {
		if (!pmu->counters[ctz64(bits)].enabled)
			return;
	}
	for (unsigned int i = pmu_cycles(pmu) % ctpop64(rivals); i; i--)
		rivals &= rivals - 1;
	pmu->counters[ctz64(rivals)].enabled = false;
}

enum pmu_access pmu_wrmsr(CPUX86State *env, uint64_t value)
{
	struct pmu *pmu = pmu_of(env);
	const struct pmu_vendor *vendor = pmu->model->vendor;
	uint32_t msr = env->regs[R_ECX];
	bool lbr = pmu_is_lbr_msr(pmu, msr);

	env->pmu.tally.wrmsrs++;
	if (!lbr && !is_pmu_msr(pmu, msr))
		return PMU_ACCESS_FOREIGN;

	pmu_catch_up(pmu);
	if (!vendor || !(lbr ? pmu_lbr_write_msr : vendor->write_msr)(pmu, msr, value))
		return PMU_ACCESS_FAULT;
	if (pmu->model->crowded)
		crowd_out(pmu);
	/* For the skid of a counter that this has stopped. */
	if (pmu->noise.on)
		pmu_catch_up(pmu);
	set_watches(pmu);
	pmu_set_deadlines(pmu);
	return PMU_ACCESS_DONE;
}

void pmu_smm(CPUX86State *env, bool inside)
{
	struct pmu *pmu = pmu_of(env);
	const struct pmu_vendor *vendor = pmu->model->vendor;

	if (!vendor || !vendor->smm)
		return;

	pmu_catch_up(pmu);
	vendor->smm(pmu, inside);
	pmu_set_deadlines(pmu);
}

/* An interrupt or exception has been delivered. */
void pmu_interrupted(CPUX86State *env, uint64_t from, int from_cpl, bool debug_exception)
{
	struct pmu_insn insn = { .ring = from_cpl ? PMU_USER : PMU_KERNEL,
				 .branch = PMU_BRANCH_FAR };

	if (debug_exception)
		pmu_lbr_debug_exception(pmu_of(env));
	pmu_lbr_record(pmu_of(env), insn, from, env->eip);
	/* An INT has been counted already. Only an exception has an index. */
	if (pmu_of(env)->noise.on && from_cpl &&
	    !(env_cpu(env)->exception_index >= 0 && env->exception_is_int))
		pmu_noise_interrupted(pmu_of(env));
}

/* Every halt stands for a deep C-state. */
void helper_pmu_halt(CPUX86State *env)
{
	if (pmu_of(env)->model->vendor == &pmu_intel)
		pmu_lbr_clear(pmu_of(env));
}

/* Called after a watched instruction has been counted. @bits are a struct pmu_insn. */
void helper_pmu_retired(CPUX86State *env, uint32_t bits, target_ulong ip, target_ulong next_ip,
			target_ulong address)
{
	struct pebs_sample sample = { .ip = ip, .next_ip = next_ip, .address = address };
	struct pmu_insn insn = { .bits = bits };

	if (insn.branch)
		pmu_lbr_record(pmu_of(env), insn, ip, next_ip);
	if (env->pmu.watch[insn.ring] & PMU_WATCH_ALL)
		pmu_pebs_retired(pmu_of(env), insn, sample);
}

/* Called from the start of a block once its ring's deadline has passed. */
void helper_pmu_deadline(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);

	pmu_catch_up(pmu);
	if (pmu->noise.pmi_at && !pmu_noise_pmi_distance(pmu)) {
		pmu->noise.pmi_at = 0;
		pmu_deliver_pmi(pmu);
	}
	pmu_set_deadlines(pmu);
}
