// SPDX-License-Identifier: MIT
/*
 * Events that have to be counted in one run: a metric's, those in braces, and topdown's. If the
 * library's split parts such a bundle, all are placed anew, each in the first group with room.
 * An event is shown for the first group that takes it, and is a guest in any other.
 */
#include <string.h>

#include "result.h"
#include "userlib/core/counters.h"
#include "userlib/events/split.h"

/* The fixed counters of instructions and cycles. */
#define RIDING 0x3

/* Indices of the list, with the copies for other types of core. If @nr is too high, none fits. */
struct bundle {
	unsigned int nr, members[PMCPIN_MAX_COUNTERS];
};

struct planner {
	struct result *result;
	const struct pmcpin_list *list;
	unsigned int homes[PMCPIN_MAX_EVENTS];
	struct bundle *groups;
	unsigned int nr_groups;
};

static bool has(const struct bundle *bundle, unsigned int index)
{
	for (unsigned int i = 0; i < bundle->nr && i < PMCPIN_MAX_COUNTERS; i++) {
		if (bundle->members[i] == index)
			return true;
	}
	return false;
}

static void include(const struct planner *planner, struct bundle *bundle, unsigned int index)
{
	const struct pmcpin_event *next;

	if (index == LEFT_OUT || planner->result->groups[index] == LEFT_OUT || has(bundle, index))
		return;
	do {
		if (bundle->nr++ < PMCPIN_MAX_COUNTERS)
			bundle->members[bundle->nr - 1] = index;
	} while ((next = pmcpin_list_event(planner->list, ++index)) && next->copy);
}

/* A register of shares goes nowhere without its slots. */
static void include_slots(const struct planner *planner, struct bundle *bundle, unsigned int index)
{
	const struct pmcpin_event *event = pmcpin_list_event(planner->list, index), *other;
	const unsigned int *groups = planner->result->groups;

	for (unsigned int i = 0;
	     event->pin == PMCPIN_METRICS && (other = pmcpin_list_event(planner->list, i)); i++) {
		if (groups[i] == groups[index] && other->fixed & 1U << counter_number(PMCPIN_SLOTS))
			include(planner, bundle, i - other->copy);
	}
}

static bool can_place(const struct planner *planner, const struct bundle *bundle, uint32_t *ecx,
		      struct pmcpin_error *why)
{
	/* The library refuses too long a subset without reading it. */
	return !pmcpin_list_place(planner->list, bundle->members, bundle->nr, ecx, why);
}

static bool try_to_join(const struct planner *planner, struct bundle *group,
			const struct bundle *bundle, uint32_t *ecx)
{
	struct bundle both = *group;

	for (unsigned int i = 0; i < bundle->nr; i++)
		include(planner, &both, bundle->members[i]);
	if (both.nr > group->nr &&
	    !(can_place(planner, &both, ecx, NULL) &&
	      pmcpin_list_is_backed(planner->list, both.members, both.nr, ecx)))
		return false;
	*group = both;
	return true;
}

/* The first group that has all of a bundle, or else the number of groups. */
static unsigned int find_group(const struct planner *planner, const struct bundle *bundle)
{
	unsigned int group = 0;

	for (unsigned int i = 0; group < planner->nr_groups && i < bundle->nr;) {
		if (!has(&planner->groups[group], bundle->members[i++])) {
			group++;
			i = 0;
		}
	}
	return group;
}

static void place(struct planner *planner, const struct bundle *bundle)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	unsigned int group = 0;

	if (!bundle->nr || find_group(planner, bundle) < planner->nr_groups)
		return;
	while (group < planner->nr_groups &&
	       !try_to_join(planner, &planner->groups[group], bundle, ecx))
		group++;
	if (group == planner->nr_groups)
		*APPEND(planner->groups, planner->nr_groups) = *bundle;
	for (unsigned int i = 0; i < bundle->nr; i++) {
		if (planner->homes[bundle->members[i]] == LEFT_OUT)
			planner->homes[bundle->members[i]] = group;
	}
}

/* Hidden metrics are topdown's. Those that correct the register go with that. */
static void finish_topdown(const struct planner *planner, struct bundle *bundle)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	struct pmcpin_error why;

	for (unsigned int i = pmcpin_list_count(planner->list); i--;) {
		if (pmcpin_list_event(planner->list, i)->pin == PMCPIN_METRICS) {
			include(planner, bundle, i);
			include_slots(planner, bundle, i);
			break;
		}
	}
	if (bundle->nr && !can_place(planner, bundle, ecx, &why))
		refuse_topdown_room(planner->result, why.text);
	if (!pmcpin_list_is_backed(planner->list, bundle->members, bundle->nr, ecx))
		refuse_topdown_room(planner->result, NULL);
}

/* With the metrics that are tied to it. */
static struct bundle bundle_of(const struct planner *planner, const struct metrics *metrics,
			       const struct metric *metric)
{
	struct bundle bundle = {};
	struct pmcpin_error why;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	const struct metric *each = metric;

	while (each > metrics->list && each->with_previous)
		each--;
	do {
		for (unsigned int i = 0; i < each->formula.nr_operands; i++)
			include(planner, &bundle, each->sources[i].index);
		each++;
	} while (each < metrics->list + metrics->nr && each->with_previous);
	if (metric->hidden)
		finish_topdown(planner, &bundle);
	if (bundle.nr && !can_place(planner, &bundle, ecx, &why))
		die("the events of the metric '%s' have to be counted in one run, but %s",
		    printable(metric->name), why.text);
	return bundle;
}

/* Braces with more than fits are only a way to write modes, and make no bundle. */
static struct bundle *find_bundles(const struct planner *planner, const struct metrics *metrics,
				   unsigned int *nr)
{
	unsigned int nr_events = pmcpin_list_count(planner->list);
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	struct bundle *bundles = NULL;

	for (unsigned int i = 0; i < nr_events;) {
		unsigned int braces = pmcpin_list_braces(planner->list, i);
		struct bundle bundle = {};

		do {
			include(planner, &bundle, i);
			include_slots(planner, &bundle, i++);
		} while (i < nr_events && braces && pmcpin_list_braces(planner->list, i) == braces);
		if (braces && bundle.nr && can_place(planner, &bundle, ecx, NULL))
			*APPEND(bundles, (*nr)) = bundle;
		else if (braces && bundle.nr)
			planner->result->parted_braces = true;
	}
	for (unsigned int i = 0; i < metrics->nr; i++)
		*APPEND(bundles, (*nr)) = bundle_of(planner, metrics, &metrics->list[i]);
	return bundles;
}

static unsigned int nr_choices(const struct pmcpin_event *event)
{
	if (event->pin != PMCPIN_NO_ECX)
		return event->pin != PMCPIN_METRICS;
	return __builtin_popcount(event->general) + __builtin_popcount(event->fixed);
}

static void place_anew(struct planner *planner, const struct bundle *bundles, unsigned int nr)
{
	unsigned int nr_events = pmcpin_list_count(planner->list);

	free(planner->groups);
	planner->groups = NULL;
	planner->nr_groups = 0;
	for (unsigned int i = 0; i < nr_events; i++)
		planner->homes[i] = LEFT_OUT;
	for (unsigned int i = 0; i < nr; i++)
		place(planner, &bundles[i]);
	for (unsigned int choices = 0; choices <= 2 * FIXED_SHIFT; choices++) {
		for (unsigned int i = 0; i < nr_events; i++) {
			const struct pmcpin_event *event = pmcpin_list_event(planner->list, i);
			struct bundle bundle = {};

			if (event->copy || nr_choices(event) != choices)
				continue;
			include(planner, &bundle, i);
			include_slots(planner, &bundle, i);
			place(planner, &bundle);
		}
	}
	memcpy(planner->result->groups, planner->homes, nr_events * sizeof(*planner->homes));
	planner->result->nr_groups = planner->nr_groups;
}

/* Instructions and cycles take their fixed counters where those are free, for the ratios. */
static void add_riders(const struct planner *planner, struct bundle *group)
{
	const struct pmcpin_event *event;
	uint32_t taken = 0;

	for (unsigned int i = 0; i < group->nr; i++)
		taken |= pmcpin_list_event(planner->list, group->members[i])->fixed;
	for (unsigned int i = 0; (event = pmcpin_list_event(planner->list, i)); i++) {
		struct bundle rider = {}, both = *group;
		uint32_t ecx[PMCPIN_MAX_COUNTERS] = {};

		if (event->copy || !(event->fixed & RIDING & ~taken))
			continue;
		include(planner, &rider, i);
		if (rider.nr && try_to_join(planner, &both, &rider, ecx) &&
		    is_fixed(ecx[group->nr])) {
			*group = both;
			taken |= event->fixed;
		}
	}
}

void keep_bundles(struct result *result, struct metrics *metrics)
{
	struct planner planner = { .result = result, .list = result->list };
	struct bundle *bundles;
	unsigned int nr = 0;
	bool parted = false;

	for (unsigned int i = 0; i < result->nr_groups; i++) {
		struct bundle *group = APPEND(planner.groups, planner.nr_groups);

		group->nr = select_run(result->list, result->groups, i, group->members);
	}
	bundles = find_bundles(&planner, metrics, &nr);
	for (unsigned int i = 0; i < nr; i++)
		parted |= find_group(&planner, &bundles[i]) == planner.nr_groups;
	if (parted)
		place_anew(&planner, bundles, nr);
	for (unsigned int i = 0; i < metrics->nr; i++)
		metrics->list[i].group = find_group(&planner, &bundles[nr - metrics->nr + i]);
	for (unsigned int i = 0; i < planner.nr_groups; i++) {
		struct bundle *group = &planner.groups[i];

		add_riders(&planner, group);
		for (unsigned int *each = group->members; each < group->members + group->nr;
		     each++) {
			if (result->groups[*each] != i)
				*APPEND(result->guests, result->nr_guests) =
					(struct guest){ *each, i };
		}
	}
	free(bundles);
	free(planner.groups);
}

unsigned int select_group(const struct result *result, unsigned int group, unsigned int *subset)
{
	unsigned int groups[PMCPIN_MAX_EVENTS];

	memcpy(groups, result->groups, pmcpin_list_count(result->list) * sizeof(*groups));
	for (unsigned int i = 0; i < result->nr_guests; i++) {
		if (result->guests[i].group == group)
			groups[result->guests[i].index] = group;
	}
	return select_run(result->list, groups, group, subset);
}
