// SPDX-License-Identifier: MIT
/* Opening a set from the names of events: parse them, place them, and hand them to the core. */
#include <errno.h>
#include <stdlib.h>

#include "optional.h"

#define CODE_CYCLES	  0x3c
#define CODE_INSTRUCTIONS 0xc0
#define FORMAT_ADAPTIVE	  4

/* What is asked of a set besides its events. */
struct options {
	uint64_t flags;
	const struct cpus *cpus;		/* if it counts whole CPUs */
	const struct pmcpin_sampling *sampling; /* if it samples */
};

/* If no counter would be left, the module will refuse the event with the reason. */
static void narrow_to(struct pmcpin_event *event, uint64_t counters)
{
	if (event->pin != PMCPIN_NO_ECX || !(legal_counters(event) & counters))
		return;
	event->general &= counters;
	event->fixed &= counters >> FIXED_SHIFT;
}

static const char no_sampling[] =
	"'%.*s' cannot be sampled on this CPU, as Intel says; give it a period of 0 to count it";

/*
 * Before Ice Lake, big cores sample only events of retirement. As perf does for cycles:p, take
 * the cycles in which fewer than 16 operations or instructions retire, which are all.
 */
static void make_cycles_precise(struct pmcpin_event *event, const struct pmcpin_info *info)
{
	const struct pmcpin_table *table = pmcpin_table_for(info);

	if (!table || event->config != CODE_CYCLES || event->pin == PMCPIN_FIXED(1))
		return;
	if (starts_with(table->name, "haswell") || starts_with(table->name, "broadwell"))
		event->config = 0x108001c2;
	else if (starts_with(table->name, "skylake") || starts_with(table->name, "cascadelake"))
		event->config = 0x108000c0;
	else
		return;
	event->fixed = 0;
}

static int prepare_sampling(struct pmcpin_set *set, struct pmcpin_entry *entries, unsigned int nr,
			    const struct pmcpin_info *info, const struct pmcpin_sampling *sampling,
			    struct pmcpin_error *why)
{
	if (sampling->nr_periods > nr)
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1,
				   "there are %u periods for %u events; give at most one for each",
				   sampling->nr_periods, nr);
	for (unsigned int i = 0; i < nr; i++)
		if (pmcpin_refuse_period(&entries[i], (int)i, why))
			return -EINVAL;
	if (info->pebs.reason) {
		struct pmcpin_request answer = { .reason = info->pebs.reason, .index = -1 };

		return pmcpin_refused(set->fd, -EOPNOTSUPP, &answer, NULL, why);
	}

	for (uint32_t i = 0; i < sampling->nr_periods; i++) {
		struct pmcpin_event *event = &entries[i].event;
		const struct pmcpin_core_info *core = pmcpin_core_of(info, event->type);

		if (!sampling->periods[i] || !core)
			continue;
		if (event->traits & PMCPIN_EVENT_NO_SAMPLING)
			return pmcpin_fail(why, EOPNOTSUPP, PMCPIN_REASON_NOT_PRECISE, (int)i,
					   no_sampling, MAX_SHOWN, event->name);
		if (entries[i].precise)
			make_cycles_precise(event, info);
		narrow_to(event, join_counters(core->general_sampling, core->fixed_sampling));
		/* Golden Cove cannot sample instructions on pmc0. */
		if ((event->config & SELECT_CODE) == CODE_INSTRUCTIONS &&
		    info->pebs.format >= FORMAT_ADAPTIVE)
			narrow_to(event, ~counter_mask(PMCPIN_PMC(0)));
	}
	return pmcpin_map_ring(set, sampling, why);
}

static void set_periods(struct pmcpin_group *group, const struct pmcpin_sampling *sampling)
{
	for (uint32_t i = 0; sampling && i < sampling->nr_periods; i++) {
		group->counters[i].preset = sampling->periods[i];
		if (sampling->periods[i])
			group->counters[i].flags |= PMCPIN_COUNT_SAMPLE;
	}
}

static void mark_withheld(struct pmcpin_info *info, const struct pmcpin_counter *counter)
{
	struct pmcpin_core_info *core = info->cores;

	while (core->type != PMCPIN_COUNT_TYPE(counter->flags))
		core++;
	core->general_withheld |= (uint32_t)counter_mask(counter->ecx);
	core->fixed_withheld |= counter_mask(counter->ecx) >> FIXED_SHIFT;
}

/* If another PMU user has a counter that we chose, place the events anew. Consumes @group. */
static int configure(struct pmcpin_set *set, struct pmcpin_group *group,
		     struct pmcpin_entry *entries, const struct pmcpin_info *info,
		     const struct options *options, struct pmcpin_error *why)
{
	const struct pmcpin_sampling *sampling = options->sampling;
	int err = sampling ? prepare_sampling(set, entries, group->nr, info, sampling, why) : 0;
	struct pmcpin_info narrowed;

	while (!err) {
		int withheld = -1;

		err = pmcpin_group_place(group, entries, info, set->flags, why);
		if (err)
			break;
		set_periods(group, sampling);
		err = pmcpin_set_configure(set, group, options->cpus, &withheld, why);
		if (!err)
			return 0;
		if ((unsigned int)withheld >= group->nr ||
		    entries[withheld].event.pin != PMCPIN_NO_ECX)
			break;
		narrowed = *info;
		info = &narrowed;
		mark_withheld(&narrowed, &group->counters[withheld]);
		err = 0;
	}
	free(group);
	return err;
}

/* A malformed list is wrong on any machine, so it is reported in place of this machine's @err. */
static int prefer_syntax(const char *events, size_t length, int err, struct pmcpin_error *why)
{
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	struct pmcpin_group *group = NULL;
	struct pmcpin_error mistake;
	struct pmcpin_cpu cpu;
	int result;

	pmcpin_cpu_from_cpuid(&cpu, NULL);
	cpu.info.caller_type = cpu.info.cores[0].type;
	result = pmcpin_group_parse(&group, entries, &cpu, events, length, &mistake);
	free(group);
	if (!result || mistake.reason != PMCPIN_REASON_SYNTAX)
		return err;
	if (why)
		*why = mistake;
	return result;
}

static int configure_string(struct pmcpin_set *set, const char *events, size_t length,
			    const struct pmcpin_cpu *cpu, const struct options *options,
			    struct pmcpin_error *why)
{
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	struct pmcpin_group *group = NULL;
	int err = pmcpin_group_parse(&group, entries, cpu, events, length, why);

	return group ? configure(set, group, entries, &cpu->info, options, why) : err;
}

static int open_string(struct pmcpin_set **result, const char *events,
		       const struct options *options, struct pmcpin_error *why)
{
	int length = pmcpin_check_string(events, why), err;
	const struct pmcpin_cpu *cpu;
	struct pmcpin_cpu room;
	struct pmcpin_set *set;

	*result = NULL;
	if (length < 0)
		return length;
	err = pmcpin_set_new(&set, options->flags, &cpu, &room, why);
	if (err)
		return prefer_syntax(events, length, err, why);
	/* A hybrid's description is never the shared one. */
	if (options->cpus && is_hybrid(cpu))
		room.info.caller_type = pmcpin_type_of_cpus(&room.info, options->cpus);
	return pmcpin_set_finish(result, set,
				 configure_string(set, events, length, cpu, options, why));
}

static int configure_list(struct pmcpin_set *set, const struct pmcpin_list *list,
			  const unsigned int *subset, size_t n, const struct pmcpin_cpu *cpu,
			  const struct options *options, struct pmcpin_error *why)
{
	struct pmcpin_entry entries[PMCPIN_MAX_COUNTERS];
	int nr = pmcpin_list_select(list, subset, n, entries, why);
	struct pmcpin_group *group;

	if (nr < 0)
		return nr;
	/* The set outlives the list. */
	group = pmcpin_group_of(entries, nr);
	if (!group)
		return fail_no_memory(why);
	return configure(set, group, entries, &cpu->info, options, why);
}

static int open_list(struct pmcpin_set **result, const struct pmcpin_list *list,
		     const unsigned int *subset, size_t n, const struct options *options,
		     struct pmcpin_error *why)
{
	const struct pmcpin_cpu *cpu;
	struct pmcpin_cpu room;
	struct pmcpin_set *set;
	int err = pmcpin_set_new(&set, options->flags, &cpu, &room, why);

	*result = NULL;
	if (err)
		return err;
	err = pmcpin_list_check_cpu(list, cpu, why) ?:
		      configure_list(set, list, subset, n, cpu, options, why);
	return pmcpin_list_locate_error(list, subset, pmcpin_set_finish(result, set, err), why);
}

static int open_source(const struct pmcpin_source *source, struct pmcpin_set **set, uint64_t flags,
		       struct pmcpin_error *why)
{
	const struct named_source *named = (const struct named_source *)source;
	struct options options = { .flags = flags };

	return named->list ? open_list(set, named->list, named->subset, named->n, &options, why) :
			     open_string(set, named->events, &options, why);
}

#define NAMED_SOURCE(...) \
	(&(&(struct named_source){ { open_source, pmcpin_describe_named }, __VA_ARGS__ })->source)

int pmcpin_open(struct pmcpin_set **set, const char *events, uint64_t flags,
		struct pmcpin_error *why)
{
	if (flags & PMCPIN_OPTIONAL)
		return pmcpin_open_optional(set, NAMED_SOURCE(.events = events), NULL, flags, why);
	return open_string(set, events, &(struct options){ .flags = flags }, why);
}

int pmcpin_open_list_by(struct pmcpin_set **set, const struct pmcpin_list *list,
			const unsigned int *subset, size_t n, const char *backend, uint64_t flags,
			struct pmcpin_error *why)
{
	return pmcpin_open_optional(set, NAMED_SOURCE(.list = list, .subset = subset, .n = n),
				    backend, flags, why);
}

int pmcpin_open_list(struct pmcpin_set **set, const struct pmcpin_list *list,
		     const unsigned int *subset, size_t n, uint64_t flags, struct pmcpin_error *why)
{
	if (flags & PMCPIN_OPTIONAL)
		return pmcpin_open_list_by(set, list, subset, n, NULL, flags, why);
	return open_list(set, list, subset, n, &(struct options){ .flags = flags }, why);
}

int pmcpin_open_sampling(struct pmcpin_set **set, const char *events,
			 const struct pmcpin_sampling *sampling, uint64_t flags,
			 struct pmcpin_error *why)
{
	struct pmcpin_sampling copy;
	struct options options = { .flags = flags, .sampling = &copy };

	*set = NULL;
	return pmcpin_sampling_copy(&copy, sampling, why) ?:
							    open_string(set, events, &options, why);
}

int pmcpin_open_list_sampling(struct pmcpin_set **set, const struct pmcpin_list *list,
			      const unsigned int *subset, size_t n,
			      const struct pmcpin_sampling *sampling, uint64_t flags,
			      struct pmcpin_error *why)
{
	struct pmcpin_sampling copy;
	struct options options = { .flags = flags, .sampling = &copy };

	*set = NULL;
	return pmcpin_sampling_copy(&copy, sampling, why) ?:
		       open_list(set, list, subset, n, &options, why);
}

int pmcpin_open_cpus(struct pmcpin_set **set, const char *events, const char *cpus, uint64_t flags,
		     struct pmcpin_error *why)
{
	struct cpus mask;
	struct options options = { .flags = flags | PMCPIN_WHOLE_CPU, .cpus = &mask };
	int nr = pmcpin_parse_cpus(cpus, &mask, sizeof(mask), why);

	*set = NULL;
	return nr < 0 ? nr : open_string(set, events, &options, why);
}

int pmcpin_open_list_cpus(struct pmcpin_set **set, const struct pmcpin_list *list,
			  const unsigned int *subset, size_t n, const char *cpus, uint64_t flags,
			  struct pmcpin_error *why)
{
	struct cpus mask;
	struct options options = { .flags = flags | PMCPIN_WHOLE_CPU, .cpus = &mask };
	int nr = pmcpin_parse_cpus(cpus, &mask, sizeof(mask), why);

	*set = NULL;
	return nr < 0 ? nr : open_list(set, list, subset, n, &options, why);
}

int pmcpin_change(struct pmcpin_set *set, const char *events, struct pmcpin_error *why)
{
	const struct pmcpin_cpu *cpu;
	struct pmcpin_cpu room;
	int length;

	if (is_fallback(set))
		return pmcpin_fallback_change(set, NAMED_SOURCE(.events = events), why);
	length = check_owner(set, why) ?: pmcpin_check_string(events, why);
	if (length < 0)
		return length;
	prepare_recorders(set, STEP_CHANGE);
	return pmcpin_cached_cpu(set->fd, &cpu, &room, why) ?:
		       configure_string(set, events, length, cpu, &(struct options){ 0 }, why);
}
