/* SPDX-License-Identifier: GPL-2.0 */
/* What CPUID does not say about Intel's CPUs. The unit tests compile this outside the kernel. */
#ifndef PMCPIN_PMU_MODELS_H
#define PMCPIN_PMU_MODELS_H

#include "auxiliary.h"

/* Which counters have precise distribution; see pebs/distribution.h. */
enum pdist_generation {
	PDIST_NONE,
	PDIST_HASWELL,
	PDIST_ICE_LAKE,
	PDIST_GOLDMONT,
	PDIST_TREMONT,
	PDIST_ONE_COUNTER, /* from here on, PDIST_LEAST_DISTANCE applies */
	PDIST_TWO_COUNTERS,
};

/**
 * struct pmcpin_uarch - a microarchitecture, as far as its PMU differs from the architecture's
 * @aux_events: those that count by an auxiliary register; NULL if they are unknown
 * @pdist: zero if it follows from the format of the PEBS records
 * @lbr_depth: of the model-specific LBR, if there is one
 * @lbr_call_stack: that LBR has a call stack mode
 * @lbr_excludes_pt: that LBR stops while Intel PT traces
 * @atom: an E-core, or a Xeon Phi
 * @reset_bug: counters must be reset by a special sequence; see intel_pmu_nhm_workaround()
 * @ht_bug: memory events also count on the sibling hyperthread; see intel_ht_bug()
 * @user_only_bug: PMC4 to 7 count nothing with USR set and OS clear; LIKWID's issues 59 and 517
 * @long_period: errata HSW11 and BDM11: INST_RETIRED.PREC_DIST is not to be loaded above -128
 * @round_period: erratum BDM55: that event is to be loaded with a multiple of 64
 * @topdown_level_1: the metrics register has no second level
 * @single_latency: adaptive PEBS records have one latency, and no field for the access's
 * @mem_loads_aux: a load's source is right only beside a helper event; see PMU_FL_MEM_LOADS_AUX
 * @cpuid_omits_counters: in a hybrid, leaf 0xA gives only what both core types have
 */
struct pmcpin_uarch {
	const struct pmcpin_aux_event *aux_events;
	enum pdist_generation pdist;
	u8 lbr_depth;
	bool lbr_call_stack, lbr_excludes_pt;
	bool atom;
	bool reset_bug, ht_bug, user_only_bug, long_period, round_period;
	bool topdown_level_1, single_latency, mem_loads_aux, cpuid_omits_counters;
};

/**
 * struct pmcpin_model - one model of CPU
 * @family: as in CPUID
 * @number: likewise
 * @name: for messages
 * @core: its cores, or a hybrid's P-cores
 * @atom: a hybrid's E-cores
 * @low_power: its Crestmont cores are a third core type
 */
struct pmcpin_model {
	u8 family, number;
	const char *name;
	const struct pmcpin_uarch *core, *atom;
	bool low_power;
};

extern const struct pmcpin_model pmcpin_unknown_model;

/* @atom is what CPUID says of one CPU. */
static inline const struct pmcpin_uarch *pmcpin_model_uarch(const struct pmcpin_model *model,
							    bool atom)
{
	return atom && model->atom ? model->atom : model->core;
}

const struct pmcpin_model *pmcpin_model_find(unsigned int family, unsigned int number);
bool pmcpin_aux_on_any_model(u16 code, u16 mask);

#endif /* PMCPIN_PMU_MODELS_H */
