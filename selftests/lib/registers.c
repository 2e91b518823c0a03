// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <inttypes.h>
#include <linux/pmcpin.h>
#include <stdio.h>

#include "cpus.h"
#include "device.h"
#include "perf.h"
#include "registers.h"
#include "settings.h"
#include "workload.h"

#define INTEL_PMC0	    0xc1
#define INTEL_EVTSEL0	    0x186
#define INTEL_FIXED_CTR0    0x309
#define INTEL_FIXED_CTRL    0x38d
#define INTEL_GLOBAL_STATUS 0x38e
#define INTEL_GLOBAL_CTRL   0x38f
#define INTEL_V6_PMC0	    0x1900
#define INTEL_V6_FIXED0	    0x1980
#define AMD_GLOBAL_STATUS   0xc0000300
#define AMD_GLOBAL_CTL	    0xc0000301
#define AMD_CTL0	    0xc0010200
#define AMD_CTR0	    0xc0010201

#define SELECT_USER   (1ULL << 16)
#define SELECT_ENABLE (1ULL << 22)

#define MAX_LEGACY_GENERAL 8
#define TURNS		   10000

static struct pmu_registers pmu;

static void add_general(unsigned int n, uint32_t count, uint32_t control)
{
	pmu.nr_general++;
	pmu.counters[pmu.nr++] = (struct counter_registers){
		.ecx = PMCPIN_PMC(n),
		.count = count,
		.control = control,
		.field = UINT64_MAX,
		.enable = SELECT_ENABLE,
		.running = general_event(EVENT_BRANCHES)->config | SELECT_USER | SELECT_ENABLE,
		.global = 1ULL << n,
	};
}

static void add_fixed(unsigned int n, uint32_t count)
{
	pmu.counters[pmu.nr++] = (struct counter_registers){
		.ecx = PMCPIN_FIXED(n),
		.count = count,
		.control = INTEL_FIXED_CTRL,
		.field = 0xfULL << 4 * n,
		.enable = 0x3ULL << 4 * n,
		.running = 0x2ULL << 4 * n,
		.global = 1ULL << (32 + n),
	};
}

/* Returns the version. */
static unsigned int enumerate_intel(uint32_t *general, uint32_t *fixed)
{
	unsigned int eax, ebx, ecx, edx, version;

	__cpuid(0xa, eax, ebx, ecx, edx);
	version = eax & 0xff;
	*general = (1U << (eax >> 8 & 0xff)) - 1;
	*fixed = version < 2 ? 0 : ((1U << (edx & 0x1f)) - 1) | (version < 5 ? 0 : ecx);

	if (__get_cpuid_count(0x23, 0, &eax, &ebx, &ecx, &edx) && eax & 2) {
		__cpuid_count(0x23, 1, *general, *fixed, ecx, edx);
	} else if (cpu_type() == PMCPIN_CPU_CORE && *general < 0xff) {
		/* Alder Lake lists only what both types of core have. */
		*general = *general << 2 | 3;
		*fixed = *fixed << 1 | 1;
	}
	return version;
}

static void find_intel(void)
{
	uint32_t general, fixed;
	unsigned int version = enumerate_intel(&general, &fixed);

	for (unsigned int n = 0; n < (version < 6 ? MAX_LEGACY_GENERAL : 32); n++) {
		if (!(general >> n & 1))
			continue;
		if (version < 6)
			add_general(n, INTEL_PMC0 + n, INTEL_EVTSEL0 + n);
		else
			add_general(n, INTEL_V6_PMC0 + 4 * n, INTEL_V6_PMC0 + 4 * n + 1);
	}
	if (version < 2)
		return;
	for (unsigned int n = 0; fixed_event(n); n++) {
		if (fixed >> n & 1)
			add_fixed(n, version < 6 ? INTEL_FIXED_CTR0 + n : INTEL_V6_FIXED0 + 4 * n);
	}
	pmu.global = INTEL_GLOBAL_CTRL;
	pmu.status = INTEL_GLOBAL_STATUS;
}

static void find_amd(void)
{
	unsigned int eax, ebx, ecx, edx, nr = 6;

	if (__get_cpuid(0x80000022, &eax, &ebx, &ecx, &edx) && eax & 1) {
		nr = ebx & 0xf;
		pmu.global = AMD_GLOBAL_CTL;
		pmu.status = AMD_GLOBAL_STATUS;
	}
	for (unsigned int n = 0; n < nr; n++)
		add_general(n, AMD_CTR0 + 2 * n, AMD_CTL0 + 2 * n);
}

const struct pmu_registers *registers(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (pmu.nr)
		return &pmu;
	__cpuid(0, eax, ebx, ecx, edx);
	if (ebx == signature_INTEL_ebx)
		find_intel();
	else
		find_amd();
	return &pmu;
}

const struct counter_registers *registers_of(uint32_t ecx)
{
	for (unsigned int i = 0; i < registers()->nr; i++) {
		if (pmu.counters[i].ecx == ecx)
			return &pmu.counters[i];
	}
	return NULL;
}

/* Every address in turn, the read-only status last, and then zero. */
static uint32_t address(unsigned int i)
{
	if (i < 2 * registers()->nr)
		return i % 2 ? pmu.counters[i / 2].control : pmu.counters[i / 2].count;
	i -= 2 * pmu.nr;
	if (i > 1)
		return 0;
	return i ? pmu.status : pmu.global;
}

uint64_t register_value(unsigned int cpu, uint32_t msr)
{
	uint64_t value;

	return msr_read(cpu_number(cpu), msr, &value) ? UINT64_MAX : value;
}

bool register_update(unsigned int cpu, uint32_t msr, uint64_t mask, uint64_t value)
{
	uint64_t found;

	return !msr_read(cpu_number(cpu), msr, &found) &&
	       !msr_change(cpu_number(cpu), msr, (found & ~mask) | value);
}

bool registers_preserve(unsigned int cpu)
{
	for (unsigned int i = 0; address(i) && address(i) != pmu.status; i++) {
		if (!register_update(cpu, address(i), 0, 0))
			return false;
	}
	return true;
}

bool registers_save(unsigned int cpu, struct snapshot *snapshot)
{
	for (unsigned int i = 0; address(i); i++) {
		if (msr_read(cpu_number(cpu), address(i), &snapshot->values[i]))
			return false;
	}
	return pmu.nr;
}

bool registers_match(unsigned int cpu, const struct snapshot *snapshot)
{
	bool match = true;

	for (unsigned int i = 0; address(i); i++) {
		uint64_t value = register_value(cpu, address(i));

		if (value == snapshot->values[i])
			continue;
		fprintf(stderr, "# MSR %#x of CPU %d was %#" PRIx64 ", and is %#" PRIx64 "\n",
			address(i), cpu_number(cpu), snapshot->values[i], value);
		match = false;
	}
	return match;
}

bool registers_user_only_bug(void)
{
	return __builtin_cpu_is("broadwell") && registers()->nr_general > 4;
}

long registers_fill_by_perf(void *argument)
{
	unsigned int nr_general = registers()->nr_general, nr_fixed = pmu.nr - nr_general;
	struct perf_events *events = argument;

	/* An older perf stops at the first hole of a model that it does not know. */
	while (pmu.counters[nr_general - 1].ecx >= nr_general)
		nr_general--;
	/* perf puts the event of a fixed counter there. Slots and the like are left out. */
	events->nr = nr_general + (nr_fixed < 3 ? nr_fixed : 3);
	for (unsigned int i = 0; i < events->nr; i++)
		events->fds[i] = perf_open(i < nr_general ? general_event(EVENT_BRANCHES) :
							    fixed_event(i - nr_general));
	return 0;
}

bool registers_use_by_perf(void)
{
	struct perf_events events;
	bool counted = true;

	registers_fill_by_perf(&events);
	workload(TURNS);
	for (unsigned int i = 0; i < events.nr; i++) {
		uint64_t count = perf_read(events.fds[i]);

		/* perf does not know that some count nothing. */
		counted &= (count >= TURNS || registers_user_only_bug()) && count != UINT64_MAX;
		close(events.fds[i]);
	}
	return counted;
}
