/* SPDX-License-Identifier: GPL-2.0 */
/* Intel's events that count by what is in a second register, such as the offcore-response MSR. */
#ifndef PMCPIN_PMU_AUXILIARY_H
#define PMCPIN_PMU_AUXILIARY_H

#include <linux/types.h>

enum pmcpin_aux {
	AUX_OFFCORE_0,
	AUX_OFFCORE_1,
	AUX_LATENCY,
	AUX_FRONTEND,
	AUX_SNOOP_0,
	AUX_SNOOP_1,
	AUX_OFF_MODULE_0,
	AUX_OFF_MODULE_1,
	AUX_OFF_MODULE_2,
	AUX_OFF_MODULE_3,
	PMU_NR_AUX
};

/**
 * struct pmcpin_aux_event - one row of a model's table, which ends with zeros
 * @code: the event number and the unit mask, as in a selector
 * @aux: its register
 * @valid: the bits that the register may have for it
 */
struct pmcpin_aux_event {
	u16 code;
	enum pmcpin_aux aux;
	u64 valid;
};

extern const u32 pmcpin_aux_msrs[PMU_NR_AUX];
extern const struct pmcpin_aux_event pmcpin_aux_sandy_bridge[], pmcpin_aux_haswell[],
	pmcpin_aux_skylake[], pmcpin_aux_sunny_cove[], pmcpin_aux_golden_cove[],
	pmcpin_aux_redwood_cove[], pmcpin_aux_lion_cove[], pmcpin_aux_panther_cove[],
	pmcpin_aux_knights_landing[], pmcpin_aux_silvermont[], pmcpin_aux_goldmont[],
	pmcpin_aux_tremont[], pmcpin_aux_gracemont[], pmcpin_aux_crestmont[],
	pmcpin_aux_arctic_wolf[];

const struct pmcpin_aux_event *pmcpin_aux_match(const struct pmcpin_aux_event *event, u16 code,
						u16 mask);

#endif /* PMCPIN_PMU_AUXILIARY_H */
