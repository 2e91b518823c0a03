// SPDX-License-Identifier: MIT
/* What stat will count: the events, their groups, and the columns of the result. */
#include <string.h>

#include "launch/by_perf.h"
#include "node/core_types.h"
#include "node/probe.h"
#include "result.h"

/* What -d, -dd and -ddd add, as in perf. */
static void add_details(struct event_options *events, unsigned int detail)
{
	static const char *const levels[][7] = {
		{ "L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses" },
		{ "L1-icache-loads", "L1-icache-load-misses", "dTLB-loads", "dTLB-load-misses",
		  "iTLB-loads", "iTLB-load-misses" },
		{ "L1-dcache-prefetches", "L1-dcache-prefetch-misses" },
	};

	for (unsigned int i = 0; i < detail && i < ARRAY_SIZE(levels); i++) {
		for (const char *const *name = levels[i]; *name; name++)
			add_event_option(events, 'd', *name);
	}
}

/* Whether the module refuses one event, and not the set or the caller. */
static bool is_about_event(const struct pmcpin_error *why)
{
	switch (why->reason) {
	case PMCPIN_REASON_WITHHELD:
	case PMCPIN_REASON_CONFIG:
	case PMCPIN_REASON_EVENT:
	case PMCPIN_REASON_PRIVILEGE:
	case PMCPIN_REASON_LOCKDOWN:
	case PMCPIN_REASON_TSX:
	case PMCPIN_REASON_SIBLING:
	case PMCPIN_REASON_AUX_VALUE:
	case PMCPIN_REASON_AUX_UNKNOWN:
	case PMCPIN_REASON_NEEDS_PEBS:
	case PMCPIN_REASON_ABSENT:
	case PMCPIN_REASON_USER_ONLY:
		return why->index >= 0;
	default:
		return false;
	}
}

/* Leave out what only this node refuses. Any other refusal is left for the real set to report. */
static void try_group(struct result *result, struct event_options *events, unsigned int group)
{
	const uint64_t flags = PMCPIN_DETACHED | PMCPIN_STOPPED | PMCPIN_NO_RDPMC;
	const struct pmcpin_list *list = result->list;
	unsigned int subset[PMCPIN_MAX_EVENTS], nr;
	struct pmcpin_error why;
	struct pmcpin_set *set;

	while ((nr = select_run(list, result->groups, group, subset))) {
		int err = result->cpus ? pmcpin_open_list_cpus(&set, list, subset, nr,
							       cpus_format(result->cpus).text,
							       flags, &why) :
					 pmcpin_open_list(&set, list, subset, nr, flags, &why);

		pmcpin_close(set);
		if (!err || !is_about_event(&why))
			return;
		leave_out(events, list, result->groups, why.index, why.text);
	}
}

/* perf does not say which event of a group is at fault. */
static void try_each_with_perf(struct result *result, struct event_options *events)
{
	for (unsigned int i = 0; i < pmcpin_list_count(result->list); i++) {
		struct pmcpin_error why;
		const char *reason =
			result->groups[i] == LEFT_OUT ? NULL : perf_refusal(result->list, i, &why);

		if (reason)
			leave_out(events, result->list, result->groups, i, reason);
	}
}

static void split_events(struct result *result, struct event_options *events, uint32_t type)
{
	unsigned int nr = pmcpin_list_count(result->list);
	struct pmcpin_error why;
	int nr_groups;

	free(result->groups);
	result->groups = must(calloc(nr + 1, sizeof(*result->groups)));
	nr_groups = nr ? pmcpin_list_split(result->list, result->groups, &why) : 0;
	if (nr_groups < 0) {
		check_refusals(events, true);
		die("%s", why.text);
	}
	check_core_types(events, result->list, result->groups, type);
	if (result->perf)
		try_each_with_perf(result, events);
	for (int group = 0; group < nr_groups && !result->perf; group++)
		try_group(result, events, group);
	result->types = check_core_types(events, result->list, result->groups, type);
	result->nr_groups = renumber_runs(result->list, result->groups);
}

/* The open has a trial of the counters, except on a hybrid. */
static bool fits_with_perf(const struct result *result, const unsigned int *groups)
{
	unsigned int subset[PMCPIN_MAX_EVENTS], nr = select_run(result->list, groups, 0, subset);
	struct pmcpin_set *set;

	return result->perf && !pmcpin_cpu_info(result->cpu)->cores[0].type &&
	       !open_perf_set(&set, result->list, subset, nr, PMCPIN_DETACHED, NULL) &&
	       !pmcpin_close(set);
}

/* One group may do for what is left. Without @split it has to, so -d's events give way. */
static void join_groups(struct result *result, struct event_options *events, bool split)
{
	static const char no_room[] = "no counter is left for it; give a command, and no -I";
	static const char by_host[] =
		", since the hypervisor's host is using a counter, usually for its NMI watchdog";
	static const char by_perf[] =
		", since the NMI watchdog or another pinned event is using a counter";
	const char *cause = result->perf ? by_perf : by_host;
	bool limited = is_limited(pmcpin_cpu_info(result->cpu)->cores);
	const struct pmcpin_list *list = result->list;
	unsigned int nr = pmcpin_list_count(list), last = nr;
	unsigned int joined[PMCPIN_MAX_EVENTS], subset[PMCPIN_MAX_EVENTS];
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	struct pmcpin_error why;
	int err;

	for (unsigned int i = 0; i < nr; i++)
		joined[i] = result->groups[i] == LEFT_OUT ? LEFT_OUT : 0;
	while ((err = pmcpin_list_place(list, subset, select_run(list, joined, 0, subset), ecx,
					&why)) &&
	       !split && last > events->optional) {
		if (joined[--last] != LEFT_OUT)
			leave_out(events, list, joined, last, no_room);
	}
	if (!err && events->refusals.nr && (!limited || fits_with_perf(result, joined))) {
		memcpy(result->groups, joined, nr * sizeof(*joined));
		result->nr_groups = 1;
		result->nr_guests = 0;
		for (unsigned int i = 0; i < events->metrics.nr; i++)
			events->metrics.list[i].group = 0;
	} else if (!split && err) {
		die("%s, or add --split to use %u runs", why.text, result->nr_groups);
	} else if (!split) {
		die("%u events do not fit at once%s; count fewer, or add --split to use %u runs",
		    nr_given_events(list, nr), limited ? cause : "", result->nr_groups);
	}
}

/* Software events need a set, for the module to follow the threads. Its event is not shown. */
static void plan_hidden_event(struct result *result)
{
	struct event_options hidden = { .whole_cpus = result->cpus };

	add_event_option(&hidden, 'e', "instructions");
	pmcpin_list_free(result->list);
	result->list = read_events(&hidden, result->cpu, PMCPIN_EVERY_TYPE);
	split_events(result, &hidden, PMCPIN_EVERY_TYPE);
	check_refusals(&hidden, true);
}

static struct count with_columns(struct result *result, struct count count)
{
	AUTO_FREE char *name = format_text("%s", count.event->name);

	if (count.cpu != ALL_CPUS)
		append(&name, " ", "(CPU %d)", count.cpu);
	else if (count.part)
		append(&name, " ", "(%s)", type_name(type_of(&count)));
	count.runs = add_column(&result->runs, name, MEASURE);
	count.intervals = add_column(&result->intervals, name, MEASURE);
	return count;
}

static void add_count(struct result *result, struct count count)
{
	*APPEND(result->counts, result->nr_all) = with_columns(result, count);
}

/* @whole, or for a number below its nr_events, that type's part of it. */
static struct count part_of(const struct result *result, const struct count *whole, unsigned int n)
{
	struct count part = *whole;

	part.part = true;
	if (n < whole->nr_events) {
		part.index += n;
		part.event = pmcpin_list_event(result->list, part.index);
		part.nr_events = 1;
	}
	return part;
}

/* A CPU gets no part of an event that is for other types only. */
static void add_cpu(struct result *result, const struct count *whole, int cpu)
{
	struct cpus only = cpus_only(cpu);
	uint32_t type = common_type(pmcpin_cpu_info(result->cpu), &only);

	for (unsigned int n = 0; n <= whole->nr_events; n++) {
		struct count part = part_of(result, whole, n);

		part.cpu = cpu;
		if (type == (n < whole->nr_events ? part.event->type : PMCPIN_EVERY_TYPE))
			add_count(result, part);
	}
}

static void add_event(struct result *result, const struct count *whole)
{
	if (whole->event->pin == PMCPIN_METRICS) {
		if (result->metrics.event)
			usage_error("topdown is asked for twice");
		result->metrics = with_columns(result, *whole);
		return;
	}

	add_count(result, *whole);
	for (unsigned int n = 0; whole->nr_events > 1 && n < whole->nr_events; n++)
		add_count(result, part_of(result, whole, n));
	for (int cpu = -1; result->per_cpu && cpus_step(result->cpus, &cpu);)
		add_cpu(result, whole, cpu);
}

static void add_hardware(struct result *result, const struct event_options *events, unsigned int i,
			 unsigned int group)
{
	const struct pmcpin_event *copy;
	struct count whole = {
		.event = pmcpin_list_event(result->list, i),
		.index = i,
		.nr_events = 1,
		.cpu = ALL_CPUS,
		.group = group,
		.ecx = PMCPIN_NO_ECX,
	};

	if (whole.event->copy || whole.group == LEFT_OUT)
		return;
	if (events->all_user && whole.event->flags & PMCPIN_COUNT_KERNEL)
		die("'%s' counts kernel mode; remove its k, or --all-user",
		    printable(whole.event->name));
	while ((copy = pmcpin_list_event(result->list, i + whole.nr_events)) && copy->copy)
		whole.nr_events++;
	add_event(result, &whole);
}

static void add_software(struct result *result, const struct software_event *software,
			 unsigned int group)
{
	const struct count count = {
		.event = &software->event,
		.figures = software->figures,
		.cpu = ALL_CPUS,
		.group = group,
		.ecx = PMCPIN_NO_ECX,
	};

	add_count(result, count);
	result->figures |= software->figures;
}

/* Software events are shown for the runs of the first group. */
static void plan_counts(struct result *result, const struct event_options *events)
{
	unsigned int next = 0;

	for (unsigned int i = 0; i < events->nr_software; i++) {
		for (; result->nr_groups && next < events->software[i].place; next++)
			add_hardware(result, events, next, result->groups[next]);
		add_software(result, &events->software[i], 0);
	}
	for (; result->nr_groups && next < pmcpin_list_count(result->list); next++)
		add_hardware(result, events, next, result->groups[next]);
	result->nr_counts = result->nr_all;
	for (unsigned int i = 0; i < result->nr_guests; i++)
		add_hardware(result, events, result->guests[i].index, result->guests[i].group);
	for (unsigned int group = 1; events->metrics.nr && group < result->nr_groups; group++) {
		for (unsigned int i = 0; i < events->nr_software; i++)
			add_software(result, &events->software[i], group);
	}
}

void plan_result(struct result *result, struct event_options *events, bool split, bool topdown)
{
	const struct pmcpin_info *info = pmcpin_cpu_info(result->cpu);
	uint32_t type = result->cpus ? common_type(info, result->cpus) : allowed_type(info);

	if (topdown)
		add_topdown(result, events, type);
	add_details(events, result->detail);
	events->for_stat = true;
	events->with_metrics = true;
	events->whole_cpus = result->cpus;
	result->list = read_events(events, result->cpu, type);
	split_events(result, events, type);
	check_refusals(events, result->nr_groups || events->nr_software);
	if (!result->nr_groups && !events->nr_software && events->metrics.nr)
		die("the metrics use no event; name one in a formula, or with -e");
	if (result->nr_groups > 1)
		keep_bundles(result, &events->metrics);
	if (result->nr_groups > 1)
		join_groups(result, events, split);
	result->skipped = events->refusals;
	plan_counts(result, events);
	if (!result->nr_groups && result->perf)
		result->nr_groups = 1;
	if (!result->nr_groups)
		plan_hidden_event(result);
	for (int i = 0; i < NR_TIMES; i++)
		result->times[i] = add_column(&result->runs, time_names[i], MEASURE);
	result->interval_ends = add_column(&result->intervals, "end", IDENTITY);
	recognize_events(result);
	plan_derived(result, &events->metrics);
}
