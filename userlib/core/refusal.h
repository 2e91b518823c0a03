/* SPDX-License-Identifier: MIT */
/* The sentences for what the module refuses. */
#ifndef PMCPIN_CORE_REFUSAL_H
#define PMCPIN_CORE_REFUSAL_H

#include "counters.h"

#pragma GCC visibility push(hidden)

/* "cause; cure" for an &enum pmcpin_reason that is not about one event or one CPU. */
const char *pmcpin_refusal_sentence(uint32_t reason);

#pragma GCC visibility pop

#endif /* PMCPIN_CORE_REFUSAL_H */
