// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <err.h>
#include <errno.h>
#include <linux/pmcpin.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "cpus.h"
#include "machine.h"

#define CPUID_7_EDX_HYBRID (1U << 15)
#define CPUID_1A_CORE	   0x40

#define MAX_TRIES 6
#define PAUSE	  50000 /* microseconds: several ticks, and enough for whoever reads the log */

static cpu_set_t allowed;

/* Of the allowed CPUs, keep those that are online and of @type; zero is any. */
static int keep_type(unsigned int type)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		cpu_set_t one;

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (sched_setaffinity(0, sizeof(one), &one) || (type && cpu_type() != type))
			CPU_CLR(cpu, &allowed);
	}
	return cpu_unpin();
}

static __attribute__((constructor)) void find_cpus(void)
{
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "cannot find the CPUs to run on");
	/* An event that names no type of core is refused to a thread that may run on both. */
	if (!in_test_machine() && cpu_type() && (cpu_pin(0) || keep_type(cpu_type())))
		err(1, "cannot keep to one type of core");
}

unsigned int nr_cpus(void)
{
	return CPU_COUNT(&allowed);
}

int cpu_number(unsigned int index)
{
	index %= nr_cpus();
	for (int cpu = 0;; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && !index--)
			return cpu;
	}
}

cpu_set_t cpu_only(unsigned int index)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu_number(index), &set);
	return set;
}

cpu_set_t cpu_mask(unsigned int indices)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (; indices; indices &= indices - 1)
		CPU_SET(cpu_number(__builtin_ctz(indices)), &set);
	return set;
}

int cpu_pin(unsigned int index)
{
	cpu_set_t set = cpu_only(index);

	return sched_setaffinity(0, sizeof(set), &set) ? -errno : 0;
}

int cpu_unpin(void)
{
	return sched_setaffinity(0, sizeof(allowed), &allowed) ? -errno : 0;
}

unsigned int cpu_type(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !(edx & CPUID_7_EDX_HYBRID))
		return 0;
	__cpuid_count(0x1a, 0, eax, ebx, ecx, edx);
	return eax >> 24 == CPUID_1A_CORE ? PMCPIN_CPU_CORE : PMCPIN_CPU_ATOM;
}

unsigned int cpu_perfmon_version(void)
{
	unsigned int eax = 0, ebx, ecx, edx;

	__get_cpuid(0xa, &eax, &ebx, &ecx, &edx);
	return eax & 0xff;
}

int cpus_choose(unsigned int type)
{
	CPU_ZERO(&allowed);
	for (int cpu = 0; cpu < get_nprocs_conf(); cpu++)
		CPU_SET(cpu, &allowed);
	return keep_type(type);
}

int cpus_drop_first(void)
{
	CPU_CLR(cpu_number(0), &allowed);
	return cpu_unpin();
}

static unsigned long user_ticks(int cpu)
{
	FILE *file = fopen("/proc/stat", "re");
	unsigned long user, nice, ticks = 0;
	char line[256];
	int number;

	/* The first line is their sum. */
	for (bool first = true; file && fgets(line, sizeof(line), file); first = false) {
		if (!first && sscanf(line, "cpu%d %lu %lu", &number, &user, &nice) == 3 &&
		    number == cpu)
			ticks = user + nice;
	}
	if (file)
		fclose(file);
	return ticks;
}

bool cpu_is_idle(unsigned int index)
{
	for (int tries = 0; !in_test_machine() && tries < MAX_TRIES; tries++) {
		unsigned long before = user_ticks(cpu_number(index));

		usleep(PAUSE);
		if (user_ticks(cpu_number(index)) == before)
			return true;
	}
	return in_test_machine();
}

bool may_try_again(unsigned int tries)
{
	if (in_test_machine() || tries == MAX_TRIES)
		return false;
	fprintf(stderr, "# try %u failed, perhaps because another program ran there\n", tries);
	usleep(PAUSE);
	return true;
}

void cpu_hog(void)
{
	struct sched_param lowest = { .sched_priority = 1 };

	if (disruptive())
		sched_setscheduler(0, SCHED_FIFO, &lowest);
}
