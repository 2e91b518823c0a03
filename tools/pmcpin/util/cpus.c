// SPDX-License-Identifier: MIT
#include <sched.h>
#include "cli.h"
#include "cpus.h"

#define NR_WORDS (PMCPIN_MAX_CPUS / 64)

int cpus_next(const struct cpus *cpus, int cpu)
{
	while (++cpu < PMCPIN_MAX_CPUS)
		if (cpus_has(cpus, cpu))
			return cpu;
	return -1;
}

unsigned int cpus_count(const struct cpus *cpus)
{
	return CPU_COUNT_S(sizeof(*cpus), (const cpu_set_t *)cpus);
}

struct cpus cpus_both(const struct cpus *a, const struct cpus *b)
{
	struct cpus result = *a;

	for (int i = 0; i < NR_WORDS; i++)
		result.words[i] &= b->words[i];
	return result;
}

struct cpus cpus_either(const struct cpus *a, const struct cpus *b)
{
	struct cpus result = *a;

	for (int i = 0; i < NR_WORDS; i++)
		result.words[i] |= b->words[i];
	return result;
}

struct cpus cpus_without(const struct cpus *a, const struct cpus *b)
{
	struct cpus result = *a;

	for (int i = 0; i < NR_WORDS; i++)
		result.words[i] &= ~b->words[i];
	return result;
}

bool cpus_cover(const struct cpus *whole, const struct cpus *part)
{
	struct cpus rest = cpus_without(part, whole);

	return cpus_count(part) && !cpus_count(&rest);
}

struct cpus cpus_parse(const char *text)
{
	struct cpus cpus = { 0 };

	pmcpin_parse_cpus(text, &cpus, sizeof(cpus), NULL);
	return cpus;
}

struct cpus parse_cpus_option(const char *text)
{
	struct cpus cpus = cpus_parse(text);

	if (!cpus_count(&cpus))
		usage_error("--cpus takes a list such as 0-3,8, not '%s'", text);
	return cpus;
}

struct cpu_list cpus_format(const struct cpus *cpus)
{
	struct cpu_list list = { "none" };

	if (cpus_count(cpus))
		list.text[0] = '\0';
	pmcpin_append_ranges(list.text, sizeof(list.text), cpus->words, PMCPIN_MAX_CPUS, "", ",");
	return list;
}
