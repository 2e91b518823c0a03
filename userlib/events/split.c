// SPDX-License-Identifier: MIT
/*
 * Sharing a long list out among runs. It is the matching of place.c with a seat
 * for each counter in each run, and a run is added only when an event cannot be
 * seated, which makes their number the least possible.
 *
 * The exception is events with an auxiliary register. Each keeps to the first run
 * that has a seat and no rival value for it, and that may cost a run. What
 * is no matching at all is left to groups.c.
 */
#include <errno.h>
#include <stdlib.h>

#include "events.h"

struct run {
	uint64_t taken;
	uint64_t visited;
	uint16_t holders[64];
};

struct split {
	const struct pmcpin_list *list;
	unsigned int *run_of;
	unsigned int nr_runs;
	uint64_t usable;   /* by events that are not pinned */
	uint64_t explored; /* counters whose seats in all runs are being visited */
	struct run runs[];
};

static uint64_t choices_of(const struct split *s, unsigned int index)
{
	const struct pmcpin_event *event = &s->list->entries[index].event;

	if (event->pin != PMCPIN_NO_ECX)
		return counter_mask(event->pin);
	return legal_counters(event) & s->usable;
}

static bool take(struct split *s, unsigned int run, unsigned int bit, unsigned int index)
{
	s->runs[run].taken |= 1ULL << bit;
	s->runs[run].holders[bit] = index;
	s->run_of[index] = run;
	return true;
}

/* Take a free seat, or else one whose holder can move. */
static bool seat(struct split *s, unsigned int index)
{
	uint64_t choices = choices_of(s, index) & ~s->explored;
	unsigned int first = 0, end = s->nr_runs;

	if (!choices)
		return false;
	if (s->list->entries[index].msr) {
		first = s->run_of[index];
		end = first + 1;
	} else {
		s->explored |= choices;
	}

	for (unsigned int i = first; i < end; i++)
		if (choices & ~s->runs[i].taken)
			return take(s, i, best_of(choices & ~s->runs[i].taken), index);
	for (unsigned int i = first; i < end; i++) {
		struct run *run = &s->runs[i];

		while (choices & ~run->visited) {
			unsigned int bit = best_of(choices & ~run->visited);

			run->visited |= 1ULL << bit;
			if (seat(s, run->holders[bit]))
				return take(s, i, bit, index);
		}
	}
	return false;
}

static bool has_rival(const struct split *s, const struct run *run, unsigned int index)
{
	const struct pmcpin_entry *entries = s->list->entries;

	for (uint64_t left = run->taken; left; left &= left - 1)
		if (aux_conflict(&entries[index], &entries[run->holders[__builtin_ctzll(left)]]))
			return true;
	return false;
}

static bool fits(struct split *s, unsigned int index)
{
	s->explored = 0;
	for (unsigned int i = 0; i < s->nr_runs; i++)
		s->runs[i].visited = 0;
	if (!s->list->entries[index].msr)
		return seat(s, index);

	for (unsigned int i = 0; i < s->nr_runs; i++) {
		s->run_of[index] = i;
		if (!has_rival(s, &s->runs[i], index) && seat(s, index))
			return true;
	}
	return false;
}

static bool is_matching(const struct pmcpin_list *list)
{
	for (unsigned int i = 0; i < list->nr; i++) {
		const struct pmcpin_event *event = &list->entries[i].event;

		if (event->traits & PMCPIN_EVENT_PAIR || event->pin == PMCPIN_METRICS ||
		    event->type != list->entries[0].event.type)
			return false;
	}
	return true;
}

int pmcpin_list_split(const struct pmcpin_list *list, unsigned int *runs, struct pmcpin_error *why)
{
	struct pmcpin_core_info core;
	struct split *s;
	int nr_runs;

	if (!list->nr)
		return pmcpin_fail_nr_counters(why);
	if (!is_matching(list) || has_unbacked(&list->cpu))
		return pmcpin_split_groups(list, runs, why);
	core = *pmcpin_core_of(&list->cpu.info, list->entries[0].event.type);
	pmcpin_restrict(&core, &list->cpu.info, list->flags);
	/* A set holds no more events than this. */
	if (__builtin_popcountll(present_counters(&core)) > PMCPIN_MAX_COUNTERS)
		return pmcpin_split_groups(list, runs, why);

	for (unsigned int i = 0; i < list->nr; i++) {
		uint32_t ecx;
		int err = pmcpin_list_place(list, &i, 1, &ecx, why);

		if (err)
			return err;
	}

	s = calloc(1, sizeof(*s) + list->nr * sizeof(*s->runs));
	if (!s)
		return pmcpin_fail_system(why, ENOMEM, "allocate room to split a list");
	s->list = list;
	s->run_of = runs;
	s->usable = present_counters(&core) & ~withheld_counters(&core);
	/* Those that cannot change their run choose first. */
	for (int with_register = 1; with_register >= 0; with_register--)
		for (unsigned int i = 0; i < list->nr; i++)
			while (!!list->entries[i].msr == with_register && !fits(s, i))
				s->nr_runs++;
	nr_runs = (int)s->nr_runs;
	free(s);
	return nr_runs;
}
