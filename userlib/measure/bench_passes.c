// SPDX-License-Identifier: MIT
/*
 * The passes of an optional bench. Under perf, the NMI watchdog and other users hold counters
 * that the CPU's description has as free, so only an open shows what fits.
 */
#include <string.h>

#include "common.h"

static bool counts(const struct pmcpin_list *list, const unsigned int *subset, size_t nr)
{
	struct pmcpin_set *set;
	bool result = !pmcpin_open_list(&set, list, subset, nr, PMCPIN_OPTIONAL, NULL) &&
		      strcmp(pmcpin_backend(set), "none") != 0;

	pmcpin_close(set);
	return result;
}

static bool lacks_room(const struct pmcpin_list *list, const unsigned int *subset, size_t nr)
{
	if (nr < 2 || counts(list, subset, nr))
		return false;
	while (nr && counts(list, &subset[nr - 1], 1))
		nr--;
	return !nr;
}

int pmcpin_bench_add_passes(const struct pmcpin_list *list, unsigned int *passes, int nr_passes)
{
	for (int pass = 0; pass < nr_passes; pass++) {
		unsigned int subset[PMCPIN_MAX_COUNTERS], nr = 0;

		for (unsigned int i = 0; i < pmcpin_list_count(list); i++)
			if (passes[i] == (unsigned int)pass)
				subset[nr++] = i;
		if (!lacks_room(list, subset, nr))
			continue;
		do
			passes[subset[--nr]] = nr_passes;
		while (nr > 1 && !counts(list, subset, nr));
		nr_passes++;
	}
	return nr_passes;
}
