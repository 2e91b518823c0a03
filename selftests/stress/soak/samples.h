/* SPDX-License-Identifier: GPL-2.0 */
/* Precise samples. In every phase they are those predicted, unless the set says it is disturbed. */
#ifndef SELFTESTS_SOAK_SAMPLES_H
#define SELFTESTS_SOAK_SAMPLES_H

#include "soak.h"

extern struct pmcpin_pebs_info pebs;

bool can_predict_samples(void);
void sampled(void);

#endif
