// SPDX-License-Identifier: MIT
/* What the back ends perf and none make of named events. The CPU is as CPUID describes it. */
#include <errno.h>

#include "optional.h"

/* perf chooses the counters, but the events have to fit by the same rules. */
static int place(struct pmcpin_group *group, struct pmcpin_entry *entries,
		 const struct pmcpin_cpu *cpu, struct pmcpin_error *why)
{
	for (unsigned int i = 0; i < group->nr; i++) {
		if (pmcpin_needs_sampling(cpu, &entries[i]))
			return pmcpin_fail_reason(why, EOPNOTSUPP, PMCPIN_REASON_NEEDS_PEBS, (int)i,
						  entries[i].event.name);
		if (entries[i].event.pin != PMCPIN_METRICS)
			entries[i].event.pin = PMCPIN_NO_ECX;
	}
	return pmcpin_group_place(group, entries, &cpu->info, PMCPIN_NO_RDPMC, why);
}

/* A thread that may run on any of a hybrid's cores is counted on each. */
static int encode_string(const char *events, size_t length, struct pmcpin_groups *groups,
			 struct pmcpin_error *why)
{
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	struct pmcpin_cpu cpu;
	int err = pmcpin_cpu_from_cpuid(&cpu, why);
	unsigned int nr_types = cpu.info.caller_type ? 1 : cpu.info.nr_core_types;

	for (unsigned int i = 0; !err && i < nr_types; i++) {
		if (nr_types > 1)
			cpu.info.caller_type = cpu.info.cores[i].type;
		err = pmcpin_group_parse(&groups->of[i], entries, &cpu, events, length, why);
		if (groups->of[i])
			err = place(groups->of[i], entries, &cpu, why);
	}
	return err;
}

/* Some terms are bad syntax only for the other vendor, so one of these has to take the list. */
static int name_string(const char *events, size_t length, struct pmcpin_group **group,
		       struct pmcpin_error *why)
{
	static const char *const models[] = { "zen4", "lunarlake", "sapphirerapids" };
	struct pmcpin_error failure;
	int err = -1;

	for (size_t i = 0; err && i < LENGTH(models); i++) {
		struct pmcpin_cpu *cpu;

		err = pmcpin_cpu_new(&cpu, models[i], &failure);
		if (cpu)
			err = pmcpin_group_parse_leniently(group, cpu, events, length, &failure);
		pmcpin_cpu_free(cpu);
	}
	if (err && why)
		*why = failure;
	return err;
}

static int describe_list(const struct named_source *named, struct pmcpin_group **group,
			 bool counted, struct pmcpin_error *why)
{
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	int nr = pmcpin_list_select(named->list, named->subset, named->n, entries, why), err;
	struct pmcpin_cpu cpu;

	if (nr < 0)
		return nr;
	*group = pmcpin_group_of(entries, nr);
	if (!*group)
		return fail_no_memory(why);
	pmcpin_group_name_only(*group, entries);
	if (!counted)
		return 0;
	err = pmcpin_cpu_from_cpuid(&cpu, why) ?: pmcpin_list_check_cpu(named->list, &cpu, why);
	return pmcpin_list_locate_error(named->list, named->subset,
					err ?: place(*group, entries, &cpu, why), why);
}

int pmcpin_describe_named(const struct pmcpin_source *source, struct pmcpin_groups *groups,
			  bool counted, struct pmcpin_error *why)
{
	const struct named_source *named = (const struct named_source *)source;
	int length;

	if (named->list)
		return describe_list(named, groups->of, counted, why);
	length = pmcpin_check_string(named->events, why);
	if (length < 0)
		return length;
	return counted ? encode_string(named->events, length, groups, why) :
			 name_string(named->events, length, groups->of, why);
}
