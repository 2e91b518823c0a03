// SPDX-License-Identifier: MIT
/* What stat will count: the events, their groups, and the columns of the result. */
#include "node/core_types.h"
#include "node/probe.h"
#include "util/text.h"
#include "result.h"

#define HYBRID_TOPDOWN_EVENTS "cpu_core/slots/,cpu_core/topdown-metrics/"

/* @type is where the counting is to be. */
static const char *topdown_events(uint32_t type)
{
	struct pmcpin_error why;
	struct pmcpin_info info;

	/* Only the module knows for sure. */
	if (pmcpin_info(&info, sizeof(info), &why))
		die("%s", why.text);
	if (topdown_level(&info, 0) || topdown_level(&info, type))
		return PMCPIN_TOPDOWN_EVENTS;
	if (!topdown_level(&info, PMCPIN_CPU_CORE))
		die("this CPU offers no topdown metrics, which need %s; leave out --topdown",
		    "an Intel performance core from Ice Lake on");
	if (type != PMCPIN_EVERY_TYPE)
		die("%s has no topdown metrics; use CPUs of cpu_core, which pmcpin info lists",
		    type_name(type));
	return HYBRID_TOPDOWN_EVENTS;
}

static void plan_groups(struct result *result, bool split)
{
	static const char by_host[] =
		", since the hypervisor's host is using a counter, usually for its NMI watchdog";
	bool limited = is_limited(pmcpin_cpu_info(result->cpu)->cores);
	unsigned int nr = pmcpin_list_count(result->list);
	struct pmcpin_error why;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	int nr_groups;

	result->groups = must(calloc(nr, sizeof(*result->groups)));
	nr_groups = pmcpin_list_split(result->list, result->groups, &why);
	if (nr_groups < 0)
		die("%s", why.text);
	if (nr_groups > 1 && !split && pmcpin_list_place(result->list, NULL, 0, ecx, &why))
		die("%s, or add --split to use %d runs", why.text, nr_groups);
	if (nr_groups > 1 && !split)
		die("%u events do not fit at once%s; count fewer, or add --split to use %d runs",
		    nr_given_events(result->list, nr), limited ? by_host : "", nr_groups);
	result->nr_groups = nr_groups;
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
	*APPEND(result->counts, result->nr_counts) = with_columns(result, count);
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

static void plan_counts(struct result *result)
{
	const struct pmcpin_list *list = result->list;
	unsigned int nr = pmcpin_list_count(list);

	for (unsigned int i = 0; i < nr;) {
		struct count whole = {
			.event = pmcpin_list_event(list, i),
			.index = i,
			.cpu = ALL_CPUS,
			.group = result->groups[i],
			.ecx = PMCPIN_NO_ECX,
		};

		do
			i++;
		while (i < nr && pmcpin_list_event(list, i)->copy);
		whole.nr_events = i - whole.index;
		add_event(result, &whole);
	}
}

void plan_result(struct result *result, struct event_options *events, bool split, bool topdown)
{
	const struct pmcpin_info *info = pmcpin_cpu_info(result->cpu);
	uint32_t type = result->cpus ? common_type(info, result->cpus) : allowed_type(info);

	if (topdown)
		add_event_option(events, 'e', topdown_events(type));
	result->list = read_events(events, result->cpu, type);
	plan_groups(result, split);
	result->types = check_core_types(result->list, type, result->cpus);
	plan_counts(result);
	for (int i = 0; i < NR_TIMES; i++)
		result->times[i] = add_column(&result->runs, time_names[i], MEASURE);
	result->interval_ends = add_column(&result->intervals, "end", IDENTITY);
	recognize_events(result);
}
