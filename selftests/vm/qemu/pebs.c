// SPDX-License-Identifier: GPL-2.0
/*
 * PEBS: which counters sample, its registers, and the writing of the buffer.
 *
 * While a counter samples in a ring, that ring's blocks report each instruction
 * as it completes, so a deadline is met exactly.
 */
#include "qemu/osdep.h"
#include "exec/cpu_ldst.h"
#include "model.h"
#include "msrs.h"

/* Offsets in the debug store. */
#define DS_BASE	     0x20
#define DS_INDEX     0x28
#define DS_MAXIMUM   0x30
#define DS_THRESHOLD 0x38
#define DS_RELOADS   0x40

#define STATUS_BUFFER BIT_ULL(62)

/* Before the adaptive formats: the counters that sample, and their load latency enables. */
#define EARLY_COUNTERS	     0xfULL
#define ENABLE_LATENCY_SHIFT 32

#define EVENT_INSTRUCTIONS 0xc0

static bool is_adaptive(const struct pmu *pmu)
{
	return pmu->model->pebs_format >= PEBS_ADAPTIVE;
}

static bool can_sample(const struct pmu *pmu, unsigned int index, uint64_t select)
{
	uint8_t event = select;

	if (index >= PMU_FIRST_FIXED)
		return is_adaptive(pmu);
	if (is_adaptive(pmu))
		return index || event != EVENT_INSTRUCTIONS || !pmu->model->pebs_avoids_pmc0;
	/* Only events that are counted at retirement. */
	return event >= EVENT_INSTRUCTIONS;
}

/*
 * Note whether counter @index samples. @encoding is NULL for a fixed counter and
 * for an unknown event. Returns what it counts in place of its usual event, if anything.
 */
const struct pmu_event *pmu_pebs_program(struct pmu *pmu, unsigned int index,
					 const struct pmu_encoding *encoding, uint64_t select)
{
	struct pmu_pebs *pebs = &pmu->pebs;
	bool sampling = (pebs->enable & BIT_ULL(index)) && can_sample(pmu, index, select);
	bool latency = encoding && encoding->aux == PMU_LD_LAT;
	const struct pmu_event *loads;

	if (latency && !is_adaptive(pmu))
		sampling &= extract64(pebs->enable, ENABLE_LATENCY_SHIFT + index, 1);
	loads = sampling && encoding ? encoding->sampled : NULL;

	pebs->sampling = deposit64(pebs->sampling, index, 1, sampling);
	pebs->adaptive = deposit64(pebs->adaptive, index, 1, !!(select & SELECT_ADAPTIVE));
	pebs->addresses = deposit64(pebs->addresses, index, 1, !!loads);
	pebs->latencies = deposit64(pebs->latencies, index, 1, loads && latency);
	pebs->distributed =
		deposit64(pebs->distributed, index, 1, pmu_pebs_distributes(pmu, index, select));
	pebs->skidding = deposit64(pebs->skidding, index, 1, pmu_pebs_skids(index, select));
	return loads;
}

/* Counter @index has been written, or reloaded. */
void pmu_pebs_loaded(struct pmu *pmu, unsigned int index)
{
	const struct pebs_distribution *core = pmu->model->distribution;
	uint64_t distance = PMU_COUNTER_MASK + 1 - pmu->counters[index].value;
	bool misloaded =
		core && (distance < core->least || (core->multiple && distance % core->multiple));

	pmu->pebs.misloaded = deposit64(pmu->pebs.misloaded, index, 1, misloaded);
	pmu->pebs.armed &= ~BIT_ULL(index);
	pmu->pebs.due &= ~BIT_ULL(index);
}

void pmu_pebs_overflowed(struct pmu *pmu, uint64_t counters)
{
	struct pmu_pebs *pebs = &pmu->pebs;

	counters &= pebs->sampling;
	pebs->armed |= counters;
	pebs->due |= counters & pebs->distributed & ~pebs->misloaded;
}

/* The global control plays no part, because leaving SMM changes it. */
bool pmu_pebs_watches(const struct pmu *pmu, enum pmu_ring ring)
{
	for (uint64_t bits = pmu->pebs.sampling; bits; bits &= bits - 1) {
		if (pmu->counters[ctz64(bits)].rings & BIT(ring))
			return true;
	}
	return false;
}

/* These are supervisor accesses through the current page tables, and may raise #PF. */
static uint64_t load(CPUX86State *env, uint64_t address)
{
	return cpu_ldq_le_mmuidx_ra(env, address, cpu_mmu_index_kernel(env), 0);
}

static void store(CPUX86State *env, uint64_t address, uint64_t value)
{
	cpu_stq_le_mmuidx_ra(env, address, value, cpu_mmu_index_kernel(env), 0);
}

static void reload(struct pmu *pmu, unsigned int index)
{
	unsigned int slot = index;

	if (index >= PMU_FIRST_FIXED && pmu->model->pebs_format < 5)
		slot = index - PMU_FIRST_FIXED + 8;
	pmu->counters[index].value =
		load(pmu_env(pmu), pmu->pebs.ds_area + DS_RELOADS + 8 * slot) & PMU_COUNTER_MASK;
	pmu_pebs_loaded(pmu, index);
}

static void write_record(struct pmu *pmu, const struct pebs_sample *sample)
{
	CPUX86State *env = pmu_env(pmu);
	uint64_t record[PEBS_MAX_WORDS], ds = pmu->pebs.ds_area;
	size_t words = pmu_pebs_record(pmu, sample, record);
	uint64_t index = load(env, ds + DS_INDEX), end = index + 8 * words;

	if (index < load(env, ds + DS_BASE) || end > load(env, ds + DS_MAXIMUM)) {
		pmu->global_status |= STATUS_BUFFER;
		return;
	}

	for (size_t i = 0; i < words; i++)
		store(env, index + 8 * i, record[i]);
	store(env, ds + DS_INDEX, end);

	pmu->global_status &= ~sample->counters;
	for (uint64_t bits = sample->counters; bits; bits &= bits - 1)
		reload(pmu, ctz64(bits));

	if (end >= load(env, ds + DS_THRESHOLD)) {
		pmu->global_status |= STATUS_BUFFER;
		pmu_raise_pmi(pmu);
	}
}

/* This is the last instruction in user mode, so the next opportunity is the kernel's first. */
static bool has_entered_kernel(const CPUX86State *env, struct pmu_insn insn)
{
	return insn.ring == PMU_USER && !(env->hflags & HF_CPL_MASK);
}

static void fire(struct pmu *pmu, struct pebs_sample sample, uint64_t counters)
{
	CPUX86State *env = pmu_env(pmu);
	target_ulong eip = env->eip;

	sample.counters = counters & pmu->pebs.sampling;
	if (!sample.counters)
		return;

	pmu->pebs.armed &= ~sample.counters;
	pmu->pebs.due = 0;
	/* A fault follows the instruction. Otherwise the block needs its EIP back. */
	env->eip = sample.next_ip;
	write_record(pmu, &sample);
	env->eip = eip;
}

/* An instruction has completed in a ring where a counter samples. */
void pmu_pebs_retired(struct pmu *pmu, struct pmu_insn insn, struct pebs_sample sample)
{
	CPUX86State *env = pmu_env(pmu);
	uint64_t *retired = env->pmu.retired[insn.ring];

	if (insn.load) {
		retired[PMU_LOAD]++;
		retired[PMU_SLOW_LOAD] += pmu_load_latency(sample.address) > pmu->aux[PMU_LD_LAT];
	}
	if (retired[PMU_INSN] < env->pmu.deadline[insn.ring])
		return;

	pmu_catch_up(pmu);
	fire(pmu, sample, pmu->pebs.due);
	if (has_entered_kernel(env, insn)) {
		sample.ip = sample.next_ip;
		fire(pmu, sample, pmu->pebs.armed & pmu->pebs.skidding);
	}
	pmu_set_deadlines(pmu);
}

static uint64_t valid_enable(const struct pmu *pmu)
{
	if (is_adaptive(pmu))
		return pmu_counter_bits(pmu);
	return EARLY_COUNTERS | EARLY_COUNTERS << ENABLE_LATENCY_SHIFT;
}

static uint64_t valid_data_config(const struct pmu *pmu)
{
	const struct pmu_model *model = pmu->model;
	uint64_t valid = PEBS_MEMORY | PEBS_GPRS | PEBS_XMMS | PEBS_LBRS;

	valid |= (LBR_MAX_DEPTH - 1ULL) << PEBS_LBRS_SHIFT;
	if (model->pebs_format < 6)
		return valid;
	return valid | PEBS_COUNTERS | (model->metrics ? PEBS_METRICS : 0) |
	       (uint64_t)model->general << PEBS_GENERAL_SHIFT |
	       (uint64_t)model->fixed << PEBS_FIXED_SHIFT;
}

/* These two return false to raise #GP. */
bool pmu_pebs_read_msr(const struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	if (msr == INTEL_PEBS_DATA_CFG) {
		*value = pmu->pebs.data_config;
		return is_adaptive(pmu);
	}
	*value = msr == INTEL_DS_AREA ? pmu->pebs.ds_area : pmu->pebs.enable;
	return pmu->model->pebs_format;
}

bool pmu_pebs_write_msr(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	if (!pmu->model->pebs_format)
		return false;

	switch (msr) {
	case INTEL_DS_AREA:
		if (!pmu_is_canonical(value))
			return false;
		pmu->pebs.ds_area = value;
		return true;
	case INTEL_PEBS_DATA_CFG:
		if (!is_adaptive(pmu) || (value & ~valid_data_config(pmu)))
			return false;
		pmu->pebs.data_config = value;
		return true;
	default:
		if (value & ~valid_enable(pmu))
			return false;
		pmu->pebs.enable = value;
		return true;
	}
}
