/* SPDX-License-Identifier: GPL-2.0 */
/* Which core the caller is on, by the name of the library's table of events for it. */
#ifndef SELFTESTS_CORE_TABLE_H
#define SELFTESTS_CORE_TABLE_H

#include <pmcpin.h>
#include <stdio.h>
#include <string.h>

#include "cpus.h"

#define HASWELLS     " haswell haswellx "
#define BROADWELLS   " broadwell broadwellde broadwellx "
#define SKYLAKES     " skylake skylakex cascadelakex "
#define ICE_LAKES    " icelake icelakex rocketlake tigerlake "
#define GOLDEN_COVES " sapphirerapids emeraldrapids graniterapids alderlake meteorlake "
#define EARLY_ATOMS  " goldmont goldmontplus elkhartlake snowridgex "
#define GRACEMONTS   " alderlake-atom alderlaken "
#define CRESTMONTS   " meteorlake-atom grandridge sierraforest "
#define SKYMONTS     " lunarlake-atom arrowlake-atom "
#define ATOMS	     EARLY_ATOMS " " GRACEMONTS " " CRESTMONTS " " SKYMONTS

/* Each name in @tables stands between spaces. */
static inline bool core_is(const char *tables)
{
	struct pmcpin_cpu *cpu;
	char word[64];

	if (pmcpin_cpu_new(&cpu, NULL, NULL))
		return false;
	snprintf(word, sizeof(word), " %s ", pmcpin_cpu_table_of(cpu, cpu_type()) ?: "unknown");
	pmcpin_cpu_free(cpu);
	return strstr(tables, word);
}

#endif
