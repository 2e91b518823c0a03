// SPDX-License-Identifier: GPL-2.0
/* This is both C and C++. */
#include "sample.h"

#ifndef WAY
#define WAY "unnamed"
#endif

static void plain(struct pmcpin_recorder *recorder, unsigned long turns)
{
	pmcpin_record_begin_branches(recorder);
	spin(turns);
	pmcpin_record_end_branches(recorder, turns);
}

static void fenced(struct pmcpin_recorder *recorder, unsigned long turns)
{
	pmcpin_record_begin_branches_lfence(recorder);
	spin(turns);
	pmcpin_record_end_branches_lfence(recorder, turns);
}

static __attribute__((constructor)) void announce(void)
{
	add_sampler(WAY, plain);
	add_sampler(WAY " with fences", fenced);
}
