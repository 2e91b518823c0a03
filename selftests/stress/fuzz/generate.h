/* SPDX-License-Identifier: GPL-2.0 */
/* Generates a request, mostly a valid one, and lays it out in memory. */
#ifndef SELFTESTS_FUZZ_GENERATE_H
#define SELFTESTS_FUZZ_GENERATE_H

#include "call.h"

/* Per-thread sets and whole-CPU sets exclude each other, so the run has a phase for each. */
extern bool whole_cpu_phase;

struct arena *arena_create(void);

/* The caller has filled in @call->op and the members before it, and zeroed the rest. */
void call_generate(struct call *call, struct arena *arena);

#endif
