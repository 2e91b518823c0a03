// SPDX-License-Identifier: GPL-2.0
/*
 * Saves a.csv with made-up branches between real addresses, and prints the lines of those.
 * With an argument, it unloads the plugin and loads that in its place.
 */
#include <dlfcn.h>

#include "measure/recorder.h"

#ifndef __PIC__
#define LABEL_ADDRESS "mov $1f, %k0; 1: nop"
#else
#define LABEL_ADDRESS "lea 1f(%%rip), %0; 1: nop"
#endif
#define HERE(to)                                        \
	({                                              \
		asm volatile(LABEL_ADDRESS : "=r"(to)); \
		printf("%d\n", __LINE__);               \
	})

static inline __attribute__((always_inline)) void inlined(struct pmcpin_branch *branch)
{
	HERE(branch->from);
}

int main(int argc, char **argv)
{
	struct pmcpin_branches branches = { .nr = 2, .filter = PMCPIN_BRANCHES_ANY };
	struct recorded_event event = { "instructions" };
	struct pmcpin_sample sample = { .tsc_start = 1, .counted = 1 };
	struct recorder *source = pmcpin_recorder_create(&event, 1, 0, 1, NULL);
	struct recorder *made = pmcpin_recorder_create(&event, 1, 0, 1, NULL);
	struct pmcpin_recorder *hot = &source->hot;
	void *plugin;

	source->snapshots.capacity = 1;
	source->snapshots.mappings = pmcpin_mappings();
	pmcpin_snapshots_merge(&made->snapshots, &hot, 1, NULL);

	plugin = dlopen("./plugin.so", RTLD_NOW);
	inlined(&branches.entries[0]);
	HERE(branches.entries[0].to);
	branches.entries[1].from = (uintptr_t)dlsym(plugin, "plugin");
	branches.entries[1].to = (uintptr_t)dlsym(RTLD_DEFAULT, "qsort_r");
	if (argc > 1 && (dlclose(plugin) || !dlopen(argv[1], RTLD_NOW)))
		return 1;

	pmcpin_recorder_append(made, &sample);
	pmcpin_snapshots_attach(&made->snapshots, (void *)made->rows, 0, &branches);
	return pmcpin_recorder_save(&made->hot, "a.csv", NULL) < 0;
}
