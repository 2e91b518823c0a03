/* SPDX-License-Identifier: GPL-2.0 */
/* From a user's events to the values of registers. Nothing here touches hardware. */
#ifndef PMCPIN_PMU_PROGRAM_H
#define PMCPIN_PMU_PROGRAM_H

#include "pmu.h"

#define PMCPIN_COUNT_TYPES PMCPIN_COUNT_ON(0xf)

/**
 * struct pmcpin_pebs_counters - the counters of a program that sample
 * @counters: all of them
 * @enable: the value of IA32_PEBS_ENABLE
 * @long_period: those that an erratum forbids loading with a value near zero
 * @addressed: those whose records have a data address
 * @timed: those of them with a latency
 * @sourced: those of them with a data source
 */
struct pmcpin_pebs_counters {
	u64 counters;
	u64 enable;
	u64 long_period;
	u64 addressed;
	u64 timed;
	u64 sourced;
};

/**
 * struct pmcpin_program - what a set asks of one core type
 * @counters: the counters that it uses
 * @claims: those and its auxiliary registers
 * @core_type: the type that it is for
 * @next: the program for another core type, allocated; or NULL
 * @pairs: the even counters that are merged with the next
 * @slow_load: loading it takes more than writing the controls and each counter
 * @stays_on: it counts nothing in the kernel, and needs no more to stop than its enables cleared
 * @first: the index of its first event in the set
 * @nr: the number of its events
 * @control: the value of each control while it counts
 * @rest: the same while it is stopped by its controls
 * @aux: the value of each auxiliary register in @claims
 * @sampling: see there
 */
struct pmcpin_program {
	u64 counters;
	u64 claims;
	const struct pmcpin_core_type *core_type;
	struct pmcpin_program *next;
	u32 pairs;
	bool slow_load;
	bool stays_on;
	u8 first;
	u8 nr;
	u64 control[PMU_MAX_CONTROLS];
	u64 rest[PMU_MAX_CONTROLS];
	u64 aux[PMU_NR_AUX];
	struct pmcpin_pebs_counters sampling;
};

/**
 * struct pmcpin_plan - what a set asks of the machine
 * @program: the first of its programs
 * @registers: by event, its index in &pmcpin_pmu.registers
 * @topdown: one of the events is the metrics
 * @slots: with @topdown, the index of the slots
 * @metrics: and that of the metrics
 */
struct pmcpin_plan {
	struct pmcpin_program program;
	u8 registers[PMCPIN_MAX_COUNTERS];
	bool topdown;
	u8 slots;
	u8 metrics;
};

/**
 * struct pmcpin_events - a list of events that the PMU can count together
 * @plan: the same, for the hardware
 * @nr: the entries of @counters in use
 * @flags: those of any counter
 * @recorded_late: a bit for each event of which PEBS records the one after the overflow
 * @cpus: those of a whole-CPU set, else NULL
 * @counters: as the user gave them, with the flags that are implied
 */
struct pmcpin_events {
	struct pmcpin_plan plan;
	unsigned int nr;
	u32 flags;
	u32 recorded_late;
	const struct cpumask *cpus;
	struct pmcpin_counter counters[PMCPIN_MAX_COUNTERS];
};

/* It has no core type and no counters. */
extern const struct pmcpin_program pmcpin_no_program;

int pmcpin_plan_build(struct pmcpin_events *events, u32 flags, struct pmcpin_request *request);
void pmcpin_plan_unmerge(struct pmcpin_plan *plan);
void pmcpin_programs_free(struct pmcpin_program *program);
void pmcpin_plan_free(struct pmcpin_plan *plan);
const struct pmcpin_program *pmcpin_plan_find(const struct pmcpin_plan *plan,
					      const struct pmcpin_core_type *core_type);
unsigned int pmcpin_program_find_event(const struct pmcpin_program *program,
				       const struct pmcpin_events *events, u64 claims);

/* For &pmcpin_vendor.check_event. */
enum pmcpin_reason pmcpin_program_add_aux(struct pmcpin_program *program, enum pmcpin_aux aux,
					  u64 value);
enum pmcpin_reason pmcpin_program_add_pair(struct pmcpin_program *program, unsigned int bit,
					   u64 merge);

#endif /* PMCPIN_PMU_PROGRAM_H */
