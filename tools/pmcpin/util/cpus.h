/* SPDX-License-Identifier: MIT */
/* Sets of CPUs, and the "0-3,8" form that the kernel and taskset give them. */
#ifndef CPUS_H
#define CPUS_H

#include "userlib/core/cpulist.h"

static inline struct cpus cpus_only(int cpu)
{
	struct cpus only = { 0 };

	cpus_add(&only, cpu);
	return only;
}

/* The first CPU above @cpu, or -1. */
int cpus_next(const struct cpus *cpus, int cpu);

/* Move *cpu on to that one, if there is one. Start a loop with -1. */
static inline bool cpus_step(const struct cpus *cpus, int *cpu)
{
	*cpu = cpus_next(cpus, *cpu);
	return *cpu >= 0;
}

unsigned int cpus_count(const struct cpus *cpus);

struct cpus cpus_both(const struct cpus *a, const struct cpus *b);
struct cpus cpus_either(const struct cpus *a, const struct cpus *b);
struct cpus cpus_without(const struct cpus *a, const struct cpus *b);

/* Whether @part has a CPU, and none outside @whole. */
bool cpus_cover(const struct cpus *whole, const struct cpus *part);

/* The set is empty if @text is NULL or not a list. */
struct cpus cpus_parse(const char *text);

/* The argument of --cpus, or a usage error. */
struct cpus parse_cpus_option(const char *text);

struct cpu_list {
	char text[PMCPIN_MAX_CPUS * sizeof("8191")];
};

/* Such as "0-3,8", or "none". */
struct cpu_list cpus_format(const struct cpus *cpus);

#endif /* CPUS_H */
