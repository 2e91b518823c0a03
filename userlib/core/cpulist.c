// SPDX-License-Identifier: MIT
/* Lists of CPUs such as "2,4-7", from the user and from sysfs. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpulist.h"
#include "error.h"
#include "util/cgroup.h"
#include "util/input.h"

static const char write_so[] = "write numbers and ranges with commas between, as in 2,4-7";

static int bad_list(struct pmcpin_error *why, const char *list, const char *fault, const char *cure)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_CPU_LIST, -1,
			   "the list of CPUs '%.*s' %s; %s", MAX_SHOWN, list, fault, cure);
}

/* Consume a number and the spaces around it. A huge one reads as some number over the limit. */
static bool read_number(const char **text, unsigned int *number)
{
	const char *c = *text + strspn(*text, SPACES), *first = c;

	for (*number = 0; *c >= '0' && *c <= '9'; c++)
		if (*number < PMCPIN_MAX_CPUS)
			*number = *number * 10 + (*c - '0');
	*text = c + strspn(c, SPACES);
	return c != first;
}

static bool accept(const char **text, char separator)
{
	if (**text != separator)
		return false;
	++*text;
	return true;
}

int pmcpin_parse_cpus(const char *cpus, void *mask, size_t size, struct pmcpin_error *why)
{
	struct cpus found = { 0 };
	unsigned int first, last, highest = 0;
	const char *text = cpus;
	int nr = 0;

	if (!cpus || !cpus[strspn(cpus, SPACES)])
		return bad_list(why, "", "is empty", write_so);
	do {
		if (!read_number(&text, &first))
			return bad_list(why, cpus, "lacks a number", write_so);
		last = first;
		if (accept(&text, '-') && !read_number(&text, &last))
			return bad_list(why, cpus, "has a range with no end", write_so);
		if (first >= PMCPIN_MAX_CPUS || last >= PMCPIN_MAX_CPUS)
			return bad_list(why, cpus, "has a number that no CPU has",
					"choose from /sys/devices/system/cpu/online");
		if (last < first)
			return bad_list(why, cpus, "has a range that runs backwards",
					"put the lower number first");
		for (unsigned int cpu = first; cpu <= last; cpu++) {
			nr += !cpus_has(&found, (int)cpu);
			cpus_add(&found, (int)cpu);
		}
		highest = last > highest ? last : highest;
	} while (accept(&text, ','));
	if (*text)
		return bad_list(why, cpus, "has stray text", write_so);
	if (highest / 8 >= size)
		return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_SHORT_ARRAY, -1,
				   "a mask of %zu bytes cannot hold CPU %u; pass one of %zu", size,
				   highest, sizeof(found));
	memset(mask, 0, size);
	memcpy(mask, &found, highest / 8 + 1);
	return nr;
}

struct cpus pmcpin_read_cpus(const char *path)
{
	struct cpus cpus = { 0 };
	size_t size;
	char *list = pmcpin_read_file(path, PMCPIN_MAX_CPUS * sizeof("8191"), &size);

	pmcpin_parse_cpus(list, &cpus, sizeof(cpus), NULL);
	free(list);
	return cpus;
}

struct pmcpin_words pmcpin_short_list(const struct cpus *cpus)
{
	struct pmcpin_words words = { "" };

	pmcpin_append_ranges(words.text, sizeof(words.text), cpus->words, PMCPIN_MAX_CPUS, "", ",");
	if (strlen(words.text) == sizeof(words.text) - 1)
		*strrchr(words.text, ',') = '\0';
	return words;
}

static bool intersect(const struct cpus *a, const struct cpus *b)
{
	for (size_t i = 0; i < LENGTH(a->words); i++)
		if (a->words[i] & b->words[i])
			return true;
	return false;
}

/* An empty @limit is none. */
static void narrow(struct cpus *cpus, struct cpus limit)
{
	if (intersect(&limit, &limit))
		for (size_t i = 0; i < LENGTH(cpus->words); i++)
			cpus->words[i] &= limit.words[i];
}

struct cpus pmcpin_held_cpus(void)
{
	struct cpus cpus = pmcpin_read_cpus("/sys/devices/system/cpu/online");

	narrow(&cpus, pmcpin_read_cpus(PMCPIN_HELD_CPUS));
	return cpus;
}

/* A group without the controller has the CPUs of its nearest ancestor with it. */
static void read_cpuset(const char *folder, const char *name __attribute__((unused)), void *cpus)
{
	char *path;

	if (intersect(cpus, cpus) || asprintf(&path, "%s/cpuset.cpus.effective", folder) < 0)
		return;
	*(struct cpus *)cpus = pmcpin_read_cpus(path);
	free(path);
}

/* Empty if cgroup v2 does not say. Trying sched_setaffinity() would change the caller. */
static struct cpus cgroup_cpus(void)
{
	struct cpus cpus = { 0 };

	pmcpin_walk_cgroups("", read_cpuset, &cpus);
	return cpus;
}

bool pmcpin_cpuset_has(struct cpus cpus)
{
	narrow(&cpus, cgroup_cpus());
	return intersect(&cpus, &cpus);
}

struct cpus pmcpin_cpus_for_thread(void)
{
	struct cpus cpus = pmcpin_held_cpus(), other = pmcpin_read_cpus(PMCPIN_COUNTED_CPUS);

	for (size_t i = 0; i < LENGTH(cpus.words); i++)
		cpus.words[i] &= ~other.words[i];
	if (sched_getaffinity(0, sizeof(other), (cpu_set_t *)&other) || !intersect(&cpus, &other))
		other = cgroup_cpus();
	narrow(&cpus, other);
	return cpus;
}

static bool has_type(const struct cpus *cpus, uint32_t type)
{
	struct cpus theirs;
	char path[64];

	snprintf(path, sizeof(path), PERF_PMUS "/%s/cpus", pmcpin_core_type_name(type) ?: "cpu");
	theirs = pmcpin_read_cpus(path);
	return intersect(&theirs, cpus);
}

uint32_t pmcpin_type_of_cpus(const struct pmcpin_info *info, const struct cpus *cpus)
{
	uint32_t type = 0;

	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		if (!has_type(cpus, info->cores[i].type))
			continue;
		if (type)
			return 0;
		type = info->cores[i].type;
	}
	return type ?: info->cores[0].type;
}
