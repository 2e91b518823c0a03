// SPDX-License-Identifier: MIT
/* From an event to what perf_event_open() takes, and from its refusals to sentences. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cpulist.h"
#include "device.h"
#include "cpuid.h"
#include "perf_attr.h"
#include "util/input.h"

/* perf's encodings of the fixed counters' events. */
static const uint16_t fixed_events[] = { 0xc0, 0x3c, 0x300, 0x400, 0x73, 0x19c, 0x2c2 };

/* Intel's architectural events, by their bit in CPUID leaf 0xa. */
static const uint16_t architectural[] = { 0x3c, 0xc0, 0x13c, 0x4f2e, 0x412e, 0xc4, 0xc5 };

bool pmcpin_perf_is_hybrid(void)
{
	return !access(PERF_PMUS "/cpu_core", F_OK);
}

/* One of the files that describe a core type's PMU, for free(); or NULL. */
static char *read_pmu_file(uint32_t type, const char *name)
{
	char path[96];
	size_t size;

	snprintf(path, sizeof(path), PERF_PMUS "/%s/%s", pmcpin_core_type_name(type) ?: "", name);
	return pmcpin_read_file(path, 4096, &size);
}

static uint32_t pmu_of(uint32_t type)
{
	char *text = type ? read_pmu_file(type, "type") : NULL;
	uint32_t pmu = text ? strtoul(text, NULL, 10) : type ? UINT32_MAX : PERF_TYPE_RAW;

	free(text);
	return pmu;
}

/* As the module takes it, a raw event of a hybrid is for the cores that the caller is kept to. */
uint32_t pmcpin_perf_type(const struct pmcpin_counter *counter)
{
	static const struct pmcpin_info hybrid = {
		.nr_core_types = 2,
		.cores = { { .type = PMCPIN_CPU_CORE }, { .type = PMCPIN_CPU_ATOM } },
	};
	struct cpus allowed = { 0 };

	if (PMCPIN_COUNT_TYPE(counter->flags) || !pmcpin_perf_is_hybrid())
		return PMCPIN_COUNT_TYPE(counter->flags);
	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	return pmcpin_type_of_cpus(&hybrid, &allowed) ?: PMCPIN_CPU_CORE;
}

static const char not_permitted[] =
	"perf_event is forbidden; set kernel.perf_event_paranoid to %d, or allow it in a container";
static const char no_pmu[] =
	"perf has no hardware counters here; run on bare metal, or give the guest a virtual PMU";
static const char leased[] =
	"the module has the PMU for another set, as under pmcpin stat; end that, or run without it";
static const char refused[] =
	"perf cannot count '%.*s' beside the events before it; count fewer, or use the module";
int pmcpin_perf_refuse(int err, const struct pmcpin_group *group, int index,
		       struct pmcpin_error *why)
{
	bool kernel = group->counters[index].flags & PMCPIN_COUNT_KERNEL;

	switch (err) {
	case EACCES:
	case EPERM:
		return pmcpin_fail(why, EACCES, PMCPIN_REASON_PERF, -1, not_permitted, 2 - kernel);
	case ENOENT:
	case ENODEV:
		return pmcpin_fail(why, ENODEV, PMCPIN_REASON_NO_PMU, -1, no_pmu);
	case EBUSY:
		return pmcpin_fail(why, EBUSY, PMCPIN_REASON_PERF, -1, leased);
	case EINVAL:
	case EOPNOTSUPP:
		return pmcpin_fail(why, EOPNOTSUPP, PMCPIN_REASON_PERF, index, refused, MAX_SHOWN,
				   pmcpin_group_name(group, index));
	default:
		return pmcpin_fail_system(why, err, "open a perf event");
	}
}

static const char held[] =
	"this thread may run on CPU %s, which the module holds; run: taskset -c %s COMMAND";
static const char all_held[] =
	"the module holds every CPU; use the module, or load it with fewer in cpus=";
static const char other_type[] =
	"the events are for %s, and this thread ran on another type; run: taskset -c %s COMMAND";

/* Whether the thread is there just now is chance, so its affinity decides. */
int pmcpin_perf_check_cpus(struct pmcpin_error *why)
{
	struct cpus ours = pmcpin_read_cpus(PMCPIN_HELD_CPUS), allowed = { 0 }, rest;
	uint64_t any = 0;

	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	for (size_t i = 0; i < LENGTH(ours.words); i++) {
		allowed.words[i] &= ours.words[i];
		any |= allowed.words[i];
	}
	if (!any)
		return 0;
	rest = pmcpin_read_cpus("/sys/devices/system/cpu/online");
	for (size_t i = 0; i < LENGTH(ours.words); i++)
		rest.words[i] &= ~ours.words[i];
	return pmcpin_fail(why, EBUSY, PMCPIN_REASON_PERF, -1,
			   *pmcpin_short_list(&rest).text ? held : all_held,
			   pmcpin_short_list(&allowed).text, pmcpin_short_list(&rest).text);
}

int pmcpin_perf_fail_type(uint32_t type, struct pmcpin_error *why)
{
	char *list = read_pmu_file(type, "cpus");
	struct cpus cpus = { 0 };

	pmcpin_parse_cpus(list, &cpus, sizeof(cpus), NULL);
	free(list);
	return pmcpin_fail(why, EBUSY, PMCPIN_REASON_PERF, -1, other_type,
			   pmcpin_core_type_name(type), pmcpin_short_list(&cpus).text);
}

static bool has_fixed_event(uint32_t ecx)
{
	return is_fixed(ecx) && counter_number(ecx) < LENGTH(fixed_events);
}

uint64_t pmcpin_perf_config(const struct pmcpin_counter *counter)
{
	return has_fixed_event(counter->ecx) ? fixed_events[counter_number(counter->ecx)] :
					       counter->config;
}

static const char unknown_model[] =
	"perf does not know this CPU, and might miscount '%.*s'; use a newer kernel, or the module";

/* perf would drop the bits and the registers that it does not know, and count what is left. */
int pmcpin_perf_check(const struct pmcpin_group *group, int index, struct pmcpin_error *why)
{
	const uint64_t allowed = SELECT_CODE | SELECT_UMASK | SELECT_EDGE | SELECT_INV |
				 SELECT_CMASK | SELECT_CODE2 | SELECT_EQ | SELECT_UMASK2;
	const struct pmcpin_counter *counter = &group->counters[index];
	const char *name = pmcpin_group_name(group, index);
	uint64_t config = pmcpin_perf_config(counter);
	struct pmcpin_leaf perfmon = checked_cpuid(0xa, 0);
	unsigned int bit = 0;
	char *model;
	bool unknown;

	if (counter->config & ~(is_general(counter->ecx) ? allowed : 0))
		return pmcpin_fail_bits(why, index, name, counter->config, allowed);
	while (bit < LENGTH(architectural) && architectural[bit] != config)
		bit++;
	if (bit < LENGTH(architectural) && bit < perfmon.eax >> 24 && perfmon.ebx >> bit & 1)
		return pmcpin_fail_reason(why, EOPNOTSUPP, PMCPIN_REASON_ABSENT, index, name);
	if ((bit < LENGTH(architectural) || counter->ecx == PMCPIN_FIXED(2)) && !counter->aux)
		return 0;

	model = read_pmu_file(pmcpin_perf_type(counter), "caps/pmu_name");
	unknown = model && strstr(model, "generic_arch");
	free(model);
	return unknown ? pmcpin_fail(why, EOPNOTSUPP, PMCPIN_REASON_PERF, index, unknown_model,
				     MAX_SHOWN, name) :
			 0;
}

/* Returns false if perf has no such event. */
bool pmcpin_perf_encode(struct perf_event_attr *attr, const struct pmcpin_counter *counter)
{
	bool kernel = counter->flags & PMCPIN_COUNT_KERNEL;

	*attr = (struct perf_event_attr){
		.type = pmu_of(pmcpin_perf_type(counter)),
		.config = pmcpin_perf_config(counter),
		.config1 = counter->aux,
		.exclude_user = kernel && !(counter->flags & PMCPIN_COUNT_USER),
		.exclude_kernel = !kernel,
		.exclude_hv = 1,
	};
	return (is_general(counter->ecx) || has_fixed_event(counter->ecx)) &&
	       !(counter->flags & PMCPIN_COUNT_SAMPLE);
}
