// SPDX-License-Identifier: GPL-2.0
/*
 * The registers of Intel's architectural performance monitoring, versions 3 to 6.
 */
#include "qemu/osdep.h"
#include "model.h"
#include "msrs.h"

#define SELECT_PIN_CONTROL  BIT_ULL(19)
#define SELECT_ANY_THREAD   BIT_ULL(21)
#define SELECT_USER_DISABLE BIT_ULL(37)
#define SELECT_V6	    (SELECT_EQ | SELECT_UMASK2)

/* One counter's field of IA32_FIXED_CTR_CTRL. Bit 2 is AnyThread. */
#define FIXED_OS	   BIT(0)
#define FIXED_USR	   BIT(1)
#define FIXED_PMI	   BIT(3)
#define FIXED_USER_DISABLE BIT_ULL(33)
#define FIXED_FIELD_BITS   4

/* Flags of IA32_PERF_GLOBAL_STATUS. The model sets bits 58 and 62; software, any. */
#define STATUS_FROZEN		  (BIT_ULL(58) | BIT_ULL(59)) /* from version 4 */
#define STATUS_OVERFLOW_ELSEWHERE (BIT_ULL(61) | BIT_ULL(62))
#define STATUS_COND_CHANGED	  BIT_ULL(63)

#define INUSE_PMI		     BIT_ULL(63)
#define CAPABILITY_PEBS_TRAP	     BIT_ULL(6)
#define CAPABILITY_PEBS_REGISTERS    BIT_ULL(7)
#define CAPABILITY_PEBS_SHIFT	     8
#define CAPABILITY_FREEZE_IN_SMM     BIT_ULL(12)
#define CAPABILITY_FULL_WIDTH_WRITES BIT_ULL(13)
#define CAPABILITY_PEBS_BASELINE     BIT_ULL(14)
#define CAPABILITY_METRICS	     BIT_ULL(15)

#define MISC_ENABLE_PERFMON BIT_ULL(7)
#define MISC_ENABLE_NO_BTS  BIT_ULL(11)
#define MISC_ENABLE_NO_PEBS BIT_ULL(12)

#define RDPMC_TYPE_GENERAL 0x0000
#define RDPMC_TYPE_METRICS 0x2000
#define RDPMC_TYPE_FIXED   0x4000

/* General counters from here on have only the addresses of version 6. */
#define NR_LEGACY_COUNTERS 8

/* The counter that transactions use, unless they are forced to abort. */
#define TSX_COUNTER 3

/* Synthetic: what a transaction leaves in its selector. It is enabled, on no event. */
#define TSX_SELECT (0xff | SELECT_USR | SELECT_ENABLE)

/* The registers of one counter, in the order of their version 6 addresses. */
enum counter_register {
	COUNT,
	SELECT,
	RELOAD_ON,
	RELOAD,
	NR_COUNTER_REGISTERS,
};

static const uint32_t aux_msrs[PMU_NR_AUX] = {
	[PMU_OFFCORE_0] = INTEL_OFFCORE_RSP_0, [PMU_OFFCORE_1] = INTEL_OFFCORE_RSP_1,
	[PMU_LD_LAT] = INTEL_LD_LAT,	       [PMU_FRONTEND] = INTEL_FRONTEND,
	[PMU_SNOOP_0] = INTEL_SNOOP_RSP_0,     [PMU_SNOOP_1] = INTEL_SNOOP_RSP_1,
};

static void intel_reset(CPUX86State *env)
{
	env->msr_ia32_misc_enable |= MISC_ENABLE_PERFMON | MISC_ENABLE_NO_BTS;
	if (!pmu_of(env)->model->pebs_format)
		env->msr_ia32_misc_enable |= MISC_ENABLE_NO_PEBS;
}

static uint64_t capabilities(const struct pmu_model *model)
{
	static const uint8_t lbr_formats
		[] = { [LBR_FORMAT_4] = 4, [LBR_FORMAT_5] = 5, [LBR_ARCHITECTURAL] = 0x3f };

	return lbr_formats[model->lbr] | model->pebs_format << CAPABILITY_PEBS_SHIFT |
	       (model->pebs_format ? CAPABILITY_PEBS_TRAP | CAPABILITY_PEBS_REGISTERS : 0) |
	       (model->pebs_format >= PEBS_ADAPTIVE ? CAPABILITY_PEBS_BASELINE : 0) |
	       CAPABILITY_FREEZE_IN_SMM | (model->metrics ? CAPABILITY_METRICS : 0) |
	       (model->full_width_writes ? CAPABILITY_FULL_WIDTH_WRITES : 0);
}

/* A fixed counter's control field, in the form of an event select register. */
static uint64_t fixed_select(const struct pmu *pmu, unsigned int number)
{
	uint64_t field = pmu->fixed_ctrl >> (number * FIXED_FIELD_BITS);

	return (field & FIXED_OS ? SELECT_OS | SELECT_ENABLE : 0) |
	       (field & FIXED_USR ? SELECT_USR | SELECT_ENABLE : 0) |
	       (field & FIXED_PMI ? SELECT_INT : 0) |
	       (field & FIXED_ADAPTIVE ? SELECT_ADAPTIVE : 0) |
	       (field & FIXED_USER_DISABLE ? SELECT_USER_DISABLE : 0);
}

static bool intel_rdpmc(struct pmu *pmu, uint32_t ecx, uint64_t *value)
{
	unsigned int number = ecx & 0xffff, index = number;
	uint64_t select;

	switch (ecx >> 16) {
	case RDPMC_TYPE_GENERAL:
		if (number >= PMU_FIRST_FIXED)
			return false;
		break;
	case RDPMC_TYPE_FIXED:
		index += PMU_FIRST_FIXED;
		break;
	case RDPMC_TYPE_METRICS:
		*value = pmu_read_metrics(pmu);
		return pmu->model->metrics && !number;
	default:
		return false;
	}
	if (!pmu_has_counter(pmu, index))
		return false;

	select = index == number ? pmu->counters[index].select : fixed_select(pmu, number);
	if ((select & SELECT_USER_DISABLE) && (pmu_env(pmu)->hflags & HF_CPL_MASK))
		*value = 0;
	else
		*value = pmu->counters[index].value;
	return true;
}

static unsigned int sum_of_bytes(uint64_t value)
{
	unsigned int sum = 0;

	for (; value; value >>= 8)
		sum += value & 0xff;
	return sum;
}

static void program_general(struct pmu *pmu, unsigned int index)
{
	uint64_t select = pmu->counters[index].select;
	uint64_t code = select & (SELECT_CODE | SELECT_V6);
	const struct pmu_encoding *encoding = pmu_find_encoding(pmu, index, code);
	const struct pmu_event *event = pmu_pebs_program(pmu, index, encoding, select);
	unsigned int times = 1;

	if (!event && encoding) {
		event = encoding->event;
		if (encoding->aux)
			times = sum_of_bytes(pmu->aux[encoding->aux]);
	}
	if (index == TSX_COUNTER && pmu->model->tsx_force_abort && !pmu->force_abort)
		times *= 2;
	if ((pmu->model->needs_os & BIT(index)) && !(select & SELECT_OS))
		times = 0;
	pmu->counters[index].leaks = encoding && encoding->leaks;
	pmu_program(pmu, index, event, times, select);
}

/* The microcode uses PMC3, and leaves other values in it and its selector each time. */
void pmu_intel_transaction(struct pmu *pmu)
{
	struct pmu_counter *counter = &pmu->counters[TSX_COUNTER];

	if (!pmu->model->tsx_force_abort || pmu->force_abort)
		return;

	pmu_catch_up(pmu);
	counter->select = TSX_SELECT | ((counter->select + 0x100) & SELECT_UMASK);
	pmu_write_counter(pmu, TSX_COUNTER, counter->select);
	program_general(pmu, TSX_COUNTER);
	pmu_set_deadlines(pmu);
}

static void program_counters(struct pmu *pmu)
{
	for (uint32_t bits = pmu->model->general; bits; bits &= bits - 1)
		program_general(pmu, ctz32(bits));
	for (uint32_t bits = pmu->model->fixed; bits; bits &= bits - 1) {
		unsigned int i = ctz32(bits);

		pmu_pebs_program(pmu, PMU_FIRST_FIXED + i, NULL, fixed_select(pmu, i));
		pmu_program(pmu, PMU_FIRST_FIXED + i, pmu_fixed_events[i], 1, fixed_select(pmu, i));
	}
	pmu_program_metrics(pmu);
}

static uint64_t valid_select(const struct pmu *pmu)
{
	return SELECT_CODE | SELECT_MODE | SELECT_PIN_CONTROL | SELECT_ANY_THREAD |
	       (pmu->model->version >= 6 ? SELECT_V6 : 0) |
	       (pmu->model->pebs_format >= PEBS_ADAPTIVE ? SELECT_ADAPTIVE : 0) |
	       (pmu->model->user_disable ? SELECT_USER_DISABLE : 0);
}

static uint64_t valid_fixed_ctrl(const struct pmu *pmu)
{
	uint64_t field = 0xf | (pmu->model->user_disable ? FIXED_USER_DISABLE : 0) |
			 (pmu->model->pebs_format >= PEBS_ADAPTIVE ? FIXED_ADAPTIVE : 0);
	uint64_t valid = 0;

	for (uint32_t bits = pmu->model->fixed; bits; bits &= bits - 1)
		valid |= field << (ctz32(bits) * FIXED_FIELD_BITS);
	return valid;
}

static uint64_t valid_global_ctrl(const struct pmu *pmu)
{
	return pmu_counter_bits(pmu) | (pmu->model->metrics ? PMU_ENABLE_METRICS : 0);
}

static uint64_t valid_status(const struct pmu *pmu)
{
	return valid_global_ctrl(pmu) | STATUS_OVERFLOW_ELSEWHERE |
	       (pmu->model->version >= 4 ? STATUS_FROZEN : 0);
}

static uint64_t global_inuse(const struct pmu *pmu)
{
	uint64_t inuse = 0;

	for (uint64_t bits = pmu_counter_bits(pmu); bits; bits &= bits - 1) {
		unsigned int i = ctz64(bits);
		const struct pmu_counter *counter = &pmu->counters[i];

		if (i < PMU_FIRST_FIXED ? counter->select & 0xff : counter->rings)
			inuse |= BIT_ULL(i);
		if (counter->interrupts)
			inuse |= INUSE_PMI;
	}
	return inuse;
}

/* The counter to which @msr belongs, or -1, and which of its registers it is. */
static int counter_register(const struct pmu *pmu, uint32_t msr, enum counter_register *which)
{
	const struct pmu_model *model = pmu->model;
	int index, limit = NR_LEGACY_COUNTERS;

	*which = COUNT;
	switch (msr) {
	case INTEL_PMC0 ... INTEL_PMC_LAST:
		index = msr - INTEL_PMC0;
		break;
	case INTEL_A_PMC0 ... INTEL_A_PMC_LAST:
		if (!model->full_width_writes)
			return -1;
		index = msr - INTEL_A_PMC0;
		break;
	case INTEL_EVTSEL0 ... INTEL_EVTSEL_LAST:
		index = msr - INTEL_EVTSEL0;
		*which = SELECT;
		break;
	case INTEL_FIXED_CTR0 ... INTEL_FIXED_CTR_LAST:
		index = PMU_FIRST_FIXED + msr - INTEL_FIXED_CTR0;
		limit = PMU_MAX_COUNTERS;
		break;
	case INTEL_V6_FIRST ... INTEL_V6_LAST:
		index = (msr - INTEL_V6_FIRST) / NR_COUNTER_REGISTERS;
		*which = msr % NR_COUNTER_REGISTERS;
		if (model->version < 6 || (*which >= RELOAD_ON && !model->auto_reload))
			return -1;
		limit = *which == SELECT ? PMU_FIRST_FIXED : PMU_MAX_COUNTERS;
		break;
	default:
		return -1;
	}
	return index < limit && pmu_has_counter(pmu, index) ? index : -1;
}

static uint64_t read_counter_register(const struct pmu_counter *counter,
				      enum counter_register which)
{
	switch (which) {
	case COUNT:
		return counter->value;
	case SELECT:
		return counter->select;
	case RELOAD_ON:
		return counter->reload_on;
	default:
		return counter->reload;
	}
}

static bool write_counter_register(struct pmu *pmu, unsigned int index, enum counter_register which,
				   uint64_t value)
{
	struct pmu_counter *counter = &pmu->counters[index];

	switch (which) {
	case COUNT:
		return pmu_write_counter(pmu, index, value);
	case SELECT:
		if (value & ~valid_select(pmu))
			return false;
		counter->select = value;
		program_general(pmu, index);
		return true;
	case RELOAD_ON:
		if (value & ~pmu_counter_bits(pmu))
			return false;
		counter->reload_on = value;
		return true;
	default:
		if (value > UINT32_MAX)
			return false;
		counter->reload = value;
		return true;
	}
}

/* PMU_NO_AUX unless @msr is an auxiliary register that this core has. */
static enum pmu_aux aux_register(const struct pmu *pmu, uint32_t msr)
{
	for (int aux = 0; aux < PMU_NR_AUX; aux++) {
		if (aux_msrs[aux] == msr && pmu->model->aux_bits[aux])
			return aux;
	}
	return PMU_NO_AUX;
}

static bool intel_read_msr(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	const struct pmu_model *model = pmu->model;
	enum counter_register which;
	int index = counter_register(pmu, msr, &which);
	enum pmu_aux aux;

	if (index >= 0) {
		*value = read_counter_register(&pmu->counters[index], which);
		return true;
	}

	switch (msr) {
	case INTEL_TSX_FORCE_ABORT:
		*value = pmu->force_abort;
		return model->tsx_force_abort;
	case INTEL_PEBS_ENABLE ... INTEL_PEBS_DATA_CFG:
	case INTEL_DS_AREA:
		return pmu_pebs_read_msr(pmu, msr, value);
	case INTEL_PERF_METRICS:
		*value = pmu_read_metrics(pmu);
		return model->metrics;
	case INTEL_PERF_CAPABILITIES:
		*value = capabilities(model);
		return true;
	case INTEL_FIXED_CTR_CTRL:
		*value = pmu->fixed_ctrl;
		return true;
	case INTEL_GLOBAL_STATUS:
		*value = pmu->global_status;
		return true;
	case INTEL_GLOBAL_CTRL:
		*value = pmu->global_ctrl;
		return true;
	case INTEL_GLOBAL_STATUS_RESET:
		*value = 0;
		return true;
	case INTEL_GLOBAL_STATUS_SET:
		*value = 0;
		return pmu->model->version >= 4;
	case INTEL_GLOBAL_INUSE:
		*value = global_inuse(pmu);
		return pmu->model->version >= 4;
	default:
		aux = aux_register(pmu, msr);
		*value = pmu->aux[aux];
		return aux != PMU_NO_AUX;
	}
}

static bool intel_write_msr(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	enum counter_register which;
	int index = counter_register(pmu, msr, &which);
	enum pmu_aux aux;

	if (index >= 0) {
		/* The legacy addresses take EAX alone, and extend its sign. */
		if (msr <= INTEL_PMC_LAST)
			value = sextract64(value, 0, 32) & PMU_COUNTER_MASK;
		return write_counter_register(pmu, index, which, value);
	}

	switch (msr) {
	case INTEL_TSX_FORCE_ABORT:
		if (!pmu->model->tsx_force_abort || value > 1)
			return false;
		pmu->force_abort = value;
		break;
	case INTEL_PEBS_ENABLE ... INTEL_PEBS_DATA_CFG:
	case INTEL_DS_AREA:
		if (!pmu_pebs_write_msr(pmu, msr, value))
			return false;
		break;
	case INTEL_PERF_METRICS:
		if (!pmu->model->metrics)
			return false;
		pmu_write_metrics(pmu, value);
		break;
	case INTEL_FIXED_CTR_CTRL:
		if (value & ~valid_fixed_ctrl(pmu))
			return false;
		pmu->fixed_ctrl = value;
		break;
	case INTEL_GLOBAL_CTRL:
		if (value & ~valid_global_ctrl(pmu))
			return false;
		pmu->global_ctrl = value;
		break;
	case INTEL_GLOBAL_STATUS_RESET:
		if (value & ~(valid_status(pmu) | STATUS_COND_CHANGED))
			return false;
		pmu->global_status &= ~value;
		break;
	case INTEL_GLOBAL_STATUS_SET:
		if (pmu->model->version < 4 || (value & ~valid_status(pmu)))
			return false;
		pmu->global_status |= value;
		break;
	default:
		aux = aux_register(pmu, msr);
		if (aux == PMU_NO_AUX || (value & ~pmu->model->aux_bits[aux]))
			return false;
		pmu->aux[aux] = value;
	}
	program_counters(pmu);
	return true;
}

/* Leaving SMM does not restore the enables: it sets them all. */
static void intel_smm(struct pmu *pmu, bool inside)
{
	if (!(pmu->debugctl & DEBUGCTL_FREEZE_IN_SMM))
		return;

	pmu->global_ctrl = inside ? 0 : valid_global_ctrl(pmu);
	program_counters(pmu);
}

const struct pmu_vendor pmu_intel = {
	.reset = intel_reset,
	.cpuid = pmu_intel_cpuid,
	.rdpmc = intel_rdpmc,
	.read_msr = intel_read_msr,
	.write_msr = intel_write_msr,
	.smm = intel_smm,
	.pmi_masks_lvt = true,
};
