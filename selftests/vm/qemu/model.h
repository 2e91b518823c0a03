/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a CPU's PMU is described, and what the parts of the model share.
 */
#ifndef PMU_MODEL_H
#define PMU_MODEL_H

#include "cpu.h"
#include "lbr.h"
#include "pebs.h"

#define PMU_COUNTER_WIDTH 48
#define PMU_COUNTER_MASK  ((1ULL << PMU_COUNTER_WIDTH) - 1)

/* Counters are numbered like the bits of the global control register. */
#define PMU_FIRST_FIXED	 32
#define PMU_MAX_COUNTERS 48

#define PMU_SLOTS	   (PMU_FIRST_FIXED + 3)
#define PMU_NR_METRICS	   8
#define PMU_ENABLE_METRICS BIT_ULL(48) /* in the global control */

/* The fields of an event select register that both vendors have. */
#define SELECT_EVENT  0xffffULL /* with the unit mask */
#define SELECT_UMASK  0xff00ULL
#define SELECT_USR    BIT_ULL(16)
#define SELECT_OS     BIT_ULL(17)
#define SELECT_EDGE   BIT_ULL(18)
#define SELECT_INT    BIT_ULL(20)
#define SELECT_ENABLE BIT_ULL(22)
#define SELECT_INVERT BIT_ULL(23)
#define SELECT_CMASK  0xff000000ULL

/* Intel's, from version 6. */
#define SELECT_EQ     BIT_ULL(36)
#define SELECT_UMASK2 (0xffULL << 40)

/* What is counted, and when. */
#define SELECT_CODE (SELECT_EVENT | SELECT_EDGE | SELECT_INVERT | SELECT_CMASK)
#define SELECT_MODE (SELECT_USR | SELECT_OS | SELECT_INT | SELECT_ENABLE)

/**
 * struct pmu_event - something that can be counted
 * @weight: what one retirement of each class adds to the count; a branch is also an
 *          instruction, and the sum of its two weights is never negative
 * @stall: what each cycle of stall adds; there are none without noise
 */
struct pmu_event {
	int16_t weight[PMU_NR_CLASSES];
	int16_t stall;
};

#define PMU_MAX_STALL 2 /* cycles for one instruction */

/* Intel's auxiliary registers. */
enum pmu_aux {
	PMU_NO_AUX,
	PMU_OFFCORE_0,
	PMU_OFFCORE_1,
	PMU_LD_LAT,
	PMU_FRONTEND,
	PMU_SNOOP_0,
	PMU_SNOOP_1,
	PMU_NR_AUX,
};

/**
 * struct pmu_encoding - an event as the general counters know it
 * @code: event number and unit mask, placed as in the select register
 * @event: what it counts; NULL ends a table
 * @counters: bit mask of the counters that can count it; zero for all
 * @aux: the register whose bytes, added up, multiply @event
 * @sampled: the loads that it counts instead while its counter samples
 * @any_umask: the unit mask makes no difference
 * @leaks: the count also goes to the sibling thread's counter of the same number
 */
struct pmu_encoding {
	uint64_t code;
	const struct pmu_event *event;
	uint32_t counters;
	enum pmu_aux aux;
	const struct pmu_event *sampled;
	bool any_umask;
	bool leaks;
};

/**
 * struct pmu_counter - a general or fixed counter, or the tally behind a metric
 * @select: the event select register; general counters only
 * @value: the count when it was last brought up to date
 * @mark: the event's running total at that moment
 * @event: what is counted while @enabled
 * @rings: bit mask of the rings in which @event is counted
 * @enabled: whether it runs, even if on an event that counts nothing
 * @interrupts: whether an overflow raises the PMI
 * @leaks: as in struct pmu_encoding
 * @leaked: what the sibling has added since; atomic
 * @reload_on: Intel's CFG_B: the counters whose overflow reloads this one
 * @reload: Intel's CFG_C: the low half of the value that it then takes
 * @extended: AMD: the next counter is set to Merge, and holds bits 63:48
 * @merged: AMD: it was so already when @select was written
 * @skid: with noise, what is yet to reach the counter since it was stopped
 * @skid.moved: it has counted something since it was started
 * @skid.events: how much
 * @skid.accesses: how many more accesses to the PMU come first
 * @skid.stopped_at: the total of user instructions at the stop
 */
struct pmu_counter {
	uint64_t select;
	uint64_t value;
	uint64_t mark;
	struct pmu_event event;
	unsigned int rings;
	bool enabled;
	bool interrupts;
	bool leaks;
	uint64_t leaked;
	uint64_t reload_on;
	uint32_t reload;
	bool extended;
	bool merged;
	struct {
		bool moved;
		uint8_t events;
		uint8_t accesses;
		uint64_t stopped_at;
	} skid;
};

/**
 * struct pmu_noise - the noisy mode
 * @on: the model's name came with a seed
 * @random: the generator's state
 * @stalls: the cycles that each ring has lost since reset
 * @stalled_at: each ring's total of instructions when that was last added to
 * @pmi_at: unless zero, a PMI arrives once both rings' instructions add up to this
 */
struct pmu_noise {
	bool on;
	uint64_t random;
	uint64_t stalls[PMU_NR_RINGS];
	uint64_t stalled_at[PMU_NR_RINGS];
	uint64_t pmi_at;
};

/**
 * struct pmu - the PMU of one vCPU
 * @model: the hardware that is being modelled
 * @counters: indexed as described at PMU_FIRST_FIXED
 * @metrics: the slots behind each byte of IA32_PERF_METRICS, times 255
 * @global_ctrl: enables; stays at its reset value if there is no such MSR
 * @global_status: overflows that software has not acknowledged
 * @fixed_ctrl: IA32_FIXED_CTR_CTRL
 * @aux: the auxiliary registers
 * @force_abort: bit 0 of TSX_FORCE_ABORT
 * @debugctl: DEBUGCTL
 * @ls_cfg: AMD's load-store configuration
 * @lbr: the branch stack
 * @pebs: precise sampling
 * @noise: see there
 * @cr4_reads: a tally, kept by translated code
 *
 * Only the vCPU's own thread uses this, except for &pmu_counter.leaked, and for
 * a reset, during which that thread is stopped.
 */
struct pmu {
	const struct pmu_model *model;
	struct pmu_counter counters[PMU_MAX_COUNTERS];
	struct pmu_counter metrics[PMU_NR_METRICS];
	uint64_t global_ctrl;
	uint64_t global_status;
	uint64_t fixed_ctrl;
	uint64_t aux[PMU_NR_AUX];
	bool force_abort;
	uint64_t debugctl;
	uint64_t ls_cfg;
	struct pmu_lbr lbr;
	struct pmu_pebs pebs;
	struct pmu_noise noise;
	uint32_t cr4_reads;
};

_Static_assert(sizeof(struct pmu) <= sizeof_field(struct pmu_state, room), "enlarge the room");

/**
 * struct pmu_vendor - one vendor's programming interface
 * @reset: optional; set what differs from zero after a reset
 * @cpuid: amend the answer to @leaf, which is in the guest's registers
 * @rdpmc: false raises #GP
 * @read_msr: false raises #GP
 * @write_msr: false raises #GP, and nothing has changed
 * @smm: optional; the CPU enters or leaves system management mode
 * @pmi_masks_lvt: whether delivering a PMI masks the APIC's LVTPC entry
 *
 * The counters are up to date when the last four operations are called.
 */
struct pmu_vendor {
	void (*reset)(CPUX86State *env);
	void (*cpuid)(CPUX86State *env, uint32_t leaf, uint32_t subleaf);
	bool (*rdpmc)(struct pmu *pmu, uint32_t ecx, uint64_t *value);
	bool (*read_msr)(struct pmu *pmu, uint32_t msr, uint64_t *value);
	bool (*write_msr)(struct pmu *pmu, uint32_t msr, uint64_t value);
	void (*smm)(struct pmu *pmu, bool inside);
	bool pmi_masks_lvt;
};

/**
 * struct pmu_model - the PMU of one kind of CPU
 * @name: the value of the CPU's pmu-model property
 * @vendor: its registers, or NULL if there is no PMU
 * @version: Intel's architectural perfmon version; on AMD, 2 for PerfMonV2
 * @general: bit mask of the general counters
 * @fixed: bit mask of the fixed counters
 * @encodings: the events of the general counters; the first match counts
 * @aux_bits: the valid bits of each auxiliary register; zero if it is absent
 * @absent: EBX of CPUID leaf 0xa; the architectural events that it names are not in @encodings
 * @core_type: on a hybrid CPU, EAX of CPUID leaf 0x1a
 * @other_type: on a hybrid CPU, the name of the other type of core; odd vCPUs are that
 * @lbr: its kind of branch stack
 * @pebs_format: as in IA32_PERF_CAPABILITIES; zero if there is no PEBS
 * @pebs_avoids_pmc0: that counter cannot sample instructions
 * @distribution: which samples are of the very event that overflows the counter
 * @lion_cove_sources: data sources have that core's numbers
 * @metrics: whether IA32_PERF_METRICS exists
 * @tsx_force_abort: whether that MSR exists, and PMC3 depends on it
 * @needs_os: bit mask of the general counters that count nothing with USR alone
 * @user_disable: whether a counter can be hidden from RDPMC outside ring 0
 * @auto_reload: whether each counter has CFG_B and CFG_C
 * @full_width_writes: whether Intel's IA32_A_PMCx aliases exist
 * @dead: the registers hold what is written to them, but nothing counts
 * @dead_fixed: the same for the fixed counters alone
 * @hollow: there is no PMU, yet its registers read as zero and ignore writes
 * @crowded: a hypervisor backs the counters with perf events, and its watchdog has fixed 1
 */
struct pmu_model {
	const char *name;
	const struct pmu_vendor *vendor;
	unsigned int version;
	uint32_t general;
	uint16_t fixed;
	const struct pmu_encoding *encodings[3];
	uint64_t aux_bits[PMU_NR_AUX];
	uint32_t absent;
	uint32_t core_type;
	const char *other_type;
	enum lbr_kind lbr;
	unsigned int pebs_format;
	bool pebs_avoids_pmc0;
	const struct pebs_distribution *distribution;
	bool lion_cove_sources;
	bool metrics;
	bool tsx_force_abort;
	uint32_t needs_os;
	bool user_disable;
	bool auto_reload;
	bool full_width_writes;
	bool dead;
	bool dead_fixed;
	bool hollow;
	bool crowded;
};

static inline struct pmu *pmu_of(CPUX86State *env)
{
	return (struct pmu *)env->pmu.room;
}

static inline CPUX86State *pmu_env(const struct pmu *pmu)
{
	return (CPUX86State *)((uintptr_t)pmu - offsetof(CPUX86State, pmu.room));
}

/* The counters that exist, as bits of the global control register. */
static inline uint64_t pmu_counter_bits(const struct pmu *pmu)
{
	uint64_t fixed = pmu->model->fixed;

	return pmu->model->general | fixed << PMU_FIRST_FIXED;
}

static inline bool pmu_has_counter(const struct pmu *pmu, unsigned int index)
{
	return index < PMU_MAX_COUNTERS && (pmu_counter_bits(pmu) & BIT_ULL(index));
}

static inline bool pmu_is_canonical(uint64_t address)
{
	return address == sextract64(address, 0, 48);
}

/* models.c */
const struct pmu_model *pmu_find_model(const char *name);

/* events.c */
extern const struct pmu_event *const pmu_fixed_events[];
extern const struct pmu_event *const pmu_metric_events[PMU_NR_METRICS];
extern const struct pmu_encoding pmu_architectural[], pmu_zen[], pmu_zen4[];
extern const struct pmu_encoding pmu_haswell[], pmu_broadwell[];
extern const struct pmu_encoding pmu_skylake[], pmu_skylake_common[];
extern const struct pmu_encoding pmu_golden_cove[], pmu_lion_cove[], pmu_lion_cove_branches[];
extern const struct pmu_encoding pmu_gracemont[], pmu_skymont[], pmu_atom[], pmu_future[];
uint64_t pmu_cycles(const struct pmu *pmu);
const struct pmu_encoding *pmu_find_encoding(const struct pmu *pmu, unsigned int index,
					     uint64_t code);

/* topdown.c */
void pmu_program_metrics(struct pmu *pmu);
void pmu_catch_up_metrics(struct pmu *pmu);
uint64_t pmu_read_metrics(const struct pmu *pmu);
void pmu_write_metrics(struct pmu *pmu, uint64_t value);

/* noise.c */
void pmu_noise_stall(struct pmu *pmu);
void pmu_noise_interrupted(struct pmu *pmu);
void pmu_noise_stopped(struct pmu *pmu, struct pmu_counter *counter);
unsigned int pmu_noise_skid(struct pmu *pmu, struct pmu_counter *counter);
void pmu_noise_delay_pmi(struct pmu *pmu);
uint64_t pmu_noise_pmi_distance(const struct pmu *pmu);

/* intel.c */
void pmu_intel_transaction(struct pmu *pmu);

/* intel_cpuid.c */
void pmu_intel_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf);

/* counters.c */
uint64_t pmu_total(const struct pmu *pmu, const struct pmu_event *event, unsigned int rings);
uint64_t pmu_advance(const struct pmu *pmu, struct pmu_counter *counter);
void pmu_program(struct pmu *pmu, unsigned int index, const struct pmu_event *event,
		 unsigned int times, uint64_t select);
bool pmu_write_counter(struct pmu *pmu, unsigned int index, uint64_t value);
void pmu_deliver_pmi(struct pmu *pmu);
void pmu_raise_pmi(struct pmu *pmu);
void pmu_catch_up(struct pmu *pmu);
void pmu_set_deadlines(struct pmu *pmu);

extern const struct pmu_vendor pmu_intel;
extern const struct pmu_vendor pmu_amd;

#endif /* PMU_MODEL_H */
