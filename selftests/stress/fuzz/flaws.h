/* SPDX-License-Identifier: GPL-2.0 */
/* Works out what is wrong with the form of a request, as REASON()s. */
#ifndef SELFTESTS_FUZZ_FLAWS_H
#define SELFTESTS_FUZZ_FLAWS_H

#include "call.h"

uint64_t config_flaws(const struct pmcpin_config *config);

/* That of an event which names none. */
uint32_t implied_type(const struct call *call);

uint32_t type_of(const struct call *call, unsigned int i);

/* What keeps a thread from attaching to a whole-CPU set. */
uint64_t affinity_flaws(const struct caller *caller, const cpu_set_t *cpus);

uint64_t cpus_flaws(const struct call *call);
uint64_t counter_flaws(const struct call *call, unsigned int i);

/* What may be wrong with an event that the fuzzer does not know. It takes a table to tell. */
uint64_t counter_possible_flaws(const struct call *call, unsigned int i);

#endif
