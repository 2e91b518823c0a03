/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks of FEATURE_SLOW_LOAD and FEATURE_TOPDOWN. */
#ifndef PMCPIN_SLOW_LOAD_H
#define PMCPIN_SLOW_LOAD_H

#include "set/set.h"

void pmcpin_slow_load(struct pmcpin_context *context);
void pmcpin_topdown_load(struct pmcpin_context *context);
void pmcpin_topdown_save(struct pmcpin_context *context);

#endif /* PMCPIN_SLOW_LOAD_H */
