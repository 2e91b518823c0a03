// SPDX-License-Identifier: MIT
/* Opens short-lived sets, and moves among the CPUs, to learn what no file tells. */
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "probe.h"
#include "util/cli.h"

/* Locked instructions that retired by SpecLockMap. */
#define SPECULATIVE_LOCKS "r825"
#define NR_LOCKS	  1000

struct cpus get_affinity(void)
{
	struct cpus cpus = { 0 };

	if (sched_getaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus))
		die("cannot get the CPU affinity (%s); run this outside the sandbox",
		    strerror(errno));
	return cpus;
}

bool move_to(struct cpus cpus)
{
	return !sched_setaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus);
}

/* Isolated CPUs are in nobody's affinity until asked for. The kernel applies the cpuset. */
struct cpus probe_allowed_cpus(void)
{
	struct cpus before = get_affinity(), all;

	memset(&all, 0xff, sizeof(all));
	move_to(all);
	all = get_affinity();
	move_to(before);
	return all;
}

static bool is_guest(struct pmcpin_info *info)
{
	return !pmcpin_info(info, sizeof(*info), NULL) &&
	       info->features & PMCPIN_FEATURE_HYPERVISOR;
}

/* The module tests the counters at each open. A refusal is left for the real set to report. */
static void open_and_close(const struct cpus *whole)
{
	struct pmcpin_set *set;

	if (cpus_count(whole))
		pmcpin_open_cpus(&set, "cycles", cpus_format(whole).text, PMCPIN_DETACHED, NULL);
	else
		pmcpin_open(&set, "cycles", PMCPIN_DETACHED, NULL);
	pmcpin_close(set);
}

void probe_limit(const struct cpus *whole, bool split)
{
	struct pmcpin_info info;

	if (is_guest(&info) && (split || is_limited(info.cores)))
		open_and_close(whole);
}

void probe_limit_on(const struct cpus *cpus)
{
	struct cpus before = get_affinity();
	struct pmcpin_info info;

	if (!is_guest(&info))
		return;
	for (int cpu = -1; cpus_step(cpus, &cpu) && move_to(cpus_only(cpu));)
		open_and_close(&(struct cpus){ 0 });
	move_to(before);
}

static bool count_locks(int cpu, struct cpus *found)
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
	struct cpus before = get_affinity();
	bool counted = true;

	*found = (struct cpus){ 0 };
	for (int cpu = -1; counted && cpus_step(cpus, &cpu);)
		counted = move_to(cpus_only(cpu)) && count_locks(cpu, found);
	move_to(before);
	return counted;
}
