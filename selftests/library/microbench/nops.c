// SPDX-License-Identifier: GPL-2.0
/* This is both C and C++. */
#include "nops.h"

#ifndef WAY
#define WAY "unnamed"
#endif

static void as_block(struct pmcpin_bench *bench)
{
	PMCPIN_BENCH(bench, TWENTY_NOPS());
}

static void nops(void *unused)
{
	TWENTY_NOPS();
}

static void as_function(struct pmcpin_bench *bench)
{
	pmcpin_bench_function(bench, nops, NULL, NULL);
}

static __attribute__((constructor)) void announce(void)
{
	struct way way = { WAY, as_block, as_function };

	add_way(way);
}
