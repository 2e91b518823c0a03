// SPDX-License-Identifier: MIT
#include <sched.h>

#include "probe.h"
#include "util/words.h"

/* Locked instructions that retired by SpecLockMap. */
#define SPECULATIVE_LOCKS "r825"
#define NR_LOCKS	  1000

static bool move_to(const struct cpus *cpus)
{
	return !sched_setaffinity(0, sizeof(*cpus), (const cpu_set_t *)cpus);
}

/* Returns false if @visit does, or a CPU is out of reach. */
static bool on_each(const struct cpus *cpus, bool (*visit)(int cpu, void *data), void *data)
{
	struct cpus before = { 0 };
	bool done = !sched_getaffinity(0, sizeof(before), (cpu_set_t *)&before);

	for (int cpu = -1; done && cpus_step(cpus, &cpu);) {
		struct cpus only = cpus_only(cpu);

		done = move_to(&only) && visit(cpu, data);
	}
	move_to(&before);
	return done;
}

static bool ask_guest(struct pmcpin_info *info)
{
	return !pmcpin_info(info, sizeof(*info), NULL) &&
	       info->features & PMCPIN_FEATURE_HYPERVISOR;
}

/* The module tries the counters at each open. Whoever counts next will report a refusal. */
static void open_and_close(const char *whole)
{
	struct pmcpin_set *set;

	if (!(whole ? pmcpin_open_cpus(&set, "cycles", whole, PMCPIN_DETACHED, NULL) :
		      pmcpin_open(&set, "cycles", PMCPIN_DETACHED, NULL)))
		pmcpin_close(set);
}

void probe_limit(const struct cpus *whole, bool split)
{
	AUTO_FREE char *list = cpus_count(whole) ? cpus_format(whole) : NULL;
	struct pmcpin_info info;

	if (ask_guest(&info) && (split || is_limited(info.cores)))
		open_and_close(list);
}

static bool try_counters(int cpu __attribute__((unused)), void *data __attribute__((unused)))
{
	open_and_close(NULL);
	return true;
}

void probe_limit_on(const struct cpus *cpus)
{
	struct pmcpin_info info;

	if (ask_guest(&info))
		on_each(cpus, try_counters, NULL);
}

static bool count_locks(int cpu, void *found)
{
	struct pmcpin_set *set;
	uint64_t count = 0;
	int word = 0, err;

	if (pmcpin_open(&set, SPECULATIVE_LOCKS, PMCPIN_NO_RDPMC, NULL))
		return false;
	for (int i = 0; i < NR_LOCKS; i++)
		__asm__ __volatile__("lock incl %0" : "+m"(word) : : "cc");
	err = pmcpin_totals(set, &count, 1, NULL);
	pmcpin_close(set);
	if (count)
		cpus_add(found, cpu);
	return err >= 0;
}

bool probe_lock_speculation(const struct cpus *cpus, struct cpus *found)
{
	*found = (struct cpus){ 0 };
	return on_each(cpus, count_locks, found);
}
