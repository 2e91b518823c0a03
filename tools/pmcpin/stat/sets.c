// SPDX-License-Identifier: MIT
/* Opening and reading the sets of one run of stat. */
#include <string.h>

#include "launch/events.h"
#include "node/holders.h"
#include "sets.h"
#include "util/words.h"

#define CPU_FLAGS (PMCPIN_STOPPED | PMCPIN_DETACHED | PMCPIN_NO_RDPMC)

static int open_set(struct sets *sets, const struct result *result, const struct launch *launch,
		    int cpu, struct pmcpin_error *why)
{
	AUTO_FREE char *cpus = NULL;
	struct one_set *one = &sets->all[sets->nr++];

	one->cpu = cpu;
	if (!result->cpus)
		return open_launch_set(&one->set, result->list, sets->subset, sets->nr_events,
				       launch, why);
	cpus = cpu == ALL_CPUS ? must(strdup(cpus_format(result->cpus).text)) :
				 format_text("%d", cpu);
	return pmcpin_open_list_cpus(&one->set, result->list, sets->subset, sets->nr_events, cpus,
				     CPU_FLAGS, why);
}

bool open_sets(struct sets *sets, const struct result *result, unsigned int group,
	       const struct launch *launch)
{
	unsigned int nr_types = __builtin_popcount(result->types);
	struct pmcpin_error why;
	int err = 0;

	*sets = (struct sets){};
	sets->nr_events = select_run(result->list, result->groups, group, sets->subset);
	sets->all =
		must(calloc(result->per_cpu ? cpus_count(result->cpus) : 1, sizeof(*sets->all)));
	/* A type for which this group has no event is counted in another. */
	if (nr_types == pmcpin_cpu_info(result->cpu)->nr_core_types)
		sets->ignored = PMCPIN_DISTURBED_CORE_TYPE;

	if (!result->per_cpu)
		err = open_set(sets, result, launch, ALL_CPUS, &why);
	for (int cpu = -1; result->per_cpu && !err && cpus_step(result->cpus, &cpu);)
		err = open_set(sets, result, launch, cpu, &why);
	if (err) {
		close_sets(sets);
		complain_of_refusal(&why);
	}
	return !err;
}

void close_sets(struct sets *sets)
{
	while (sets->nr)
		pmcpin_close(sets->all[--sets->nr].set);
	free(sets->all);
	sets->all = NULL;
}

void switch_sets(const struct sets *sets, int (*action)(struct pmcpin_set *set))
{
	for (unsigned int i = 0; i < sets->nr; i++) {
		int err = action(sets->all[i].set);

		if (err)
			die("cannot start or stop the counters: %s; see whether dmesg says why",
			    strerror(-err));
	}
}

bool read_sets(struct sets *sets)
{
	for (struct one_set *one = sets->all; one < sets->all + sets->nr; one++) {
		read_totals(one->set, &one->totals);
		sets->combined.disturbed |= one->totals.disturbed & ~sets->ignored;
	}
	sets->combined.lost = sets->all->totals.lost;
	sets->combined.nr_threads = sets->all->totals.nr_threads;
	return !sets->combined.disturbed;
}

/* Where the sets have an event of the list. */
static unsigned int place_of(const struct sets *sets, unsigned int index)
{
	unsigned int place = 0;

	while (sets->subset[place] != index)
		place++;
	return place;
}

uint64_t value_from(const struct sets *sets, const struct count *count)
{
	uint64_t sum = 0;

	for (const struct one_set *one = sets->all; one < sets->all + sets->nr; one++) {
		if (count->cpu != ALL_CPUS && count->cpu != one->cpu)
			continue;
		for (unsigned int n = 0; n < count->nr_events; n++)
			sum += one->totals.values[place_of(sets, count->index + n)];
	}
	return sum;
}

uint32_t ecx_from(const struct sets *sets, const struct count *count)
{
	const struct one_set *one = sets->all;

	while (count->cpu != ALL_CPUS && count->cpu != one->cpu)
		one++;
	return pmcpin_ecx(one->set, place_of(sets, count->index));
}
