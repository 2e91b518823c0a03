/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Intel's precise event-based sampling, through the debug store.
 */
#ifndef PMU_PEBS_H
#define PMU_PEBS_H

#include "hooks.h"

/* From this format on, records are made of groups and every counter can sample. */
#define PEBS_ADAPTIVE 4

#define SELECT_ADAPTIVE BIT_ULL(34)
#define FIXED_ADAPTIVE	BIT_ULL(32) /* from a counter's field of the fixed control */

/* The groups in PEBS_DATA_CFG. The last two are format 6's. */
#define PEBS_MEMORY   BIT_ULL(0)
#define PEBS_GPRS     BIT_ULL(1)
#define PEBS_XMMS     BIT_ULL(2)
#define PEBS_LBRS     BIT_ULL(3)
#define PEBS_COUNTERS BIT_ULL(4)
#define PEBS_METRICS  BIT_ULL(5)

/* Its fields: the number of LBR entries less one, and the counters to include. */
#define PEBS_LBRS_SHIFT	   24
#define PEBS_GENERAL_SHIFT 32
#define PEBS_FIXED_SHIFT   48

#define PEBS_MAX_WORDS 256

/**
 * struct pebs_distribution - a core's precise distribution: PDIR, reduced skid or PDist
 * @least: it works only after the counter was loaded at least this far from its overflow
 * @multiple: unless zero, that distance must also be a multiple of this
 * @fixed_0: fixed counter 0 has it
 * @events: event numbers from @first to @last have it on @counters; with a @umask, only that one
 */
struct pebs_distribution {
	unsigned int least;
	unsigned int multiple;
	bool fixed_0;
	struct {
		uint8_t first, last, counters, umask;
	} events[8];
};

/**
 * struct pmu_pebs - one vCPU's sampling state
 * @enable: IA32_PEBS_ENABLE
 * @data_config: MSR_PEBS_DATA_CFG
 * @ds_area: IA32_DS_AREA
 * @sampling: the counters that are enabled in @enable, on an event that can sample
 * @adaptive: those that ask for the groups in @data_config
 * @addresses: those whose event is a load
 * @latencies: those whose event is a load above the latency threshold
 * @distributed: those whose event has precise distribution there
 * @skidding: those whose event is no instruction's in particular
 * @misloaded: the counters whose last write or reload does not suit precise distribution
 * @armed: those that have overflowed; clearing the status or @enable leaves them so
 * @due: those of @armed whose event has occurred again, or that do not wait for it
 */
struct pmu_pebs {
	uint64_t enable;
	uint64_t data_config;
	uint64_t ds_area;
	uint64_t sampling;
	uint64_t adaptive;
	uint64_t addresses;
	uint64_t latencies;
	uint64_t distributed;
	uint64_t skidding;
	uint64_t misloaded;
	uint64_t armed;
	uint64_t due;
};

/**
 * struct pebs_sample - what a record is about
 * @counters: those that fired
 * @ip: the instruction that has just completed
 * @next_ip: the one that follows it
 * @address: the linear address that it loaded from, if it is a load
 */
struct pebs_sample {
	uint64_t counters;
	uint64_t ip;
	uint64_t next_ip;
	uint64_t address;
};

struct pmu;
struct pmu_encoding;
struct pmu_event;

/* pebs.c */
const struct pmu_event *pmu_pebs_program(struct pmu *pmu, unsigned int index,
					 const struct pmu_encoding *encoding, uint64_t select);
void pmu_pebs_loaded(struct pmu *pmu, unsigned int index);
void pmu_pebs_overflowed(struct pmu *pmu, uint64_t counters);
bool pmu_pebs_watches(const struct pmu *pmu, enum pmu_ring ring);
void pmu_pebs_retired(struct pmu *pmu, struct pmu_insn insn, struct pebs_sample sample);
bool pmu_pebs_read_msr(const struct pmu *pmu, uint32_t msr, uint64_t *value);
bool pmu_pebs_write_msr(struct pmu *pmu, uint32_t msr, uint64_t value);

/* pebs_events.c */
extern const struct pebs_distribution pebs_haswell, pebs_broadwell, pebs_skylake;
extern const struct pebs_distribution pebs_golden_cove, pebs_lion_cove;
extern const struct pebs_distribution pebs_gracemont, pebs_skymont;
bool pmu_pebs_distributes(const struct pmu *pmu, unsigned int index, uint64_t select);
bool pmu_pebs_skids(unsigned int index, uint64_t select);

/* pebs_record.c */
unsigned int pmu_load_latency(uint64_t address);
size_t pmu_pebs_record(struct pmu *pmu, const struct pebs_sample *sample, uint64_t *record);

#endif /* PMU_PEBS_H */
