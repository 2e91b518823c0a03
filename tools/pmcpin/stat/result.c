// SPDX-License-Identifier: MIT
/* The figures that all formats of a result share: medians, and ratios such as IPC. */
#include <string.h>

#include "result.h"
#include "userlib/core/counters.h"

const char *const time_names[NR_TIMES] = { "elapsed", "user", "system" };

struct short_text counter_of(const struct count *count)
{
	struct short_text name = {};

	if (count->figures || count->ecx != PMCPIN_NO_ECX)
		snprintf(name.text, sizeof(name.text), "%.31s",
			 count->figures ? SOFTWARE : pmcpin_counter_name(count->ecx).text);
	return name;
}

uint64_t value_in(const struct count *count, int interval)
{
	return interval == WHOLE_RUN ? median_of(count->runs) :
				       value_at(count->intervals, interval);
}

/* The first rule that applies is used. One without an event applies to any. */
static const struct rule {
	const char *event, *base;
	double scale;
	const char *unit;
} rules[] = {
	{ "instructions", "cycles", 1, "IPC" },
	{ "cycles", "ref-cycles", 1, "per reference cycle" },
	{ "cycles", "instructions", 1, "CPI" },
	{ "branch-misses", "branches", 100, "% of branches" },
	{ "cache-misses", "cache-references", 100, "% of cache references" },
	{ "stalled-cycles-frontend", "cycles", 100, "% of cycles" },
	{ "stalled-cycles-backend", "cycles", 100, "% of cycles" },
	{ NULL, "instructions", 1000, "per 1000 instructions" },
};

/* @generic has one event, once for each type of core that has it. */
static bool is_among(const struct pmcpin_event *event, const struct pmcpin_list *generic)
{
	for (unsigned int i = 0; i < pmcpin_list_count(generic); i++) {
		const struct pmcpin_event *other = pmcpin_list_event(generic, i);

		if (other->type == event->type)
			return (event->config == other->config && event->aux == other->aux) ||
			       (event->fixed & other->fixed);
	}
	return false;
}

static void recognize(struct result *result, const char *generic)
{
	struct pmcpin_list *list;

	if (!generic ||
	    pmcpin_list_new_for(&list, result->cpu, PMCPIN_EVERY_TYPE, PMCPIN_NO_RDPMC, NULL))
		return;
	/* If this CPU lacks the event, the list stays empty. */
	pmcpin_list_add(list, generic, NULL);
	for (unsigned int i = 0; i < result->nr_all; i++) {
		struct count *count = &result->counts[i];
		bool alike = !count->figures;

		for (unsigned int n = 0; n < count->nr_events; n++)
			alike &= is_among(pmcpin_list_event(result->list, count->index + n), list);
		if (alike)
			count->generic = generic;
	}
	pmcpin_list_free(list);
}

void recognize_events(struct result *result)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		recognize(result, rules[i].event);
		recognize(result, rules[i].base);
	}
}

static bool is(const struct count *count, const char *generic)
{
	return count->generic && !strcmp(count->generic, generic);
}

static bool counted_together(const struct count *a, const struct count *b)
{
	return a->group == b->group && a->event->flags == b->event->flags &&
	       type_of(a) == type_of(b) && a->cpu == b->cpu;
}

/* The count to divide by, or NULL. */
static const struct count *base_for(const struct result *result, const struct count *count,
				    const struct rule *rule)
{
	if (rule->event ? !is(count, rule->event) : is(count, rule->base))
		return NULL;
	for (unsigned int i = 0; i < result->nr_all; i++) {
		const struct count *base = &result->counts[i];

		if (counted_together(base, count) && is(base, rule->base))
			return base;
	}
	return NULL;
}

struct ratio ratio_of(const struct result *result, const struct count *count, int interval)
{
	double value = (double)value_in(count, interval);

	if (count->figures || (interval == WHOLE_RUN && !summarize(count->runs).count))
		return (struct ratio){};
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		const struct count *base = base_for(result, count, rule);
		uint64_t divisor = base ? value_in(base, interval) : 0;

		if (divisor)
			return (struct ratio){ rule->scale * value / (double)divisor, rule->unit };
	}
	return (struct ratio){};
}
