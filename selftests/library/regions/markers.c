// SPDX-License-Identifier: GPL-2.0
/* Regions of known nops, as each compiler, language and level of optimisation builds them. */
#include "markers.h"

static void message(void)
{
	PMCPIN_BEGIN("message");
	NOPS(7);
	PMCPIN_BEGIN("parse");
	NOPS(100);
	PMCPIN_NEXT("book", 1);
	NOPS(200);
	PMCPIN_END(2);
	PMCPIN_BEGIN("empty");
	PMCPIN_END(3);
	PMCPIN_END(4);
}

static __attribute__((constructor)) void add(void)
{
	add_way(message);
}
