// SPDX-License-Identifier: MIT
/*
 * Splitting a long list into runs. This is the matching of place.c over every counter of every run.
 * A run is added only when an event cannot be assigned, so their number is the least possible.
 * An event with an auxiliary register stays in the first run that has a counter for it and no other
 * value in that register, which may cost a run.
 *
 * There is no such matching if events take two counters or all general ones, if a bundle of them
 * must share a run, or if a hypervisor backs too few counters. Each bundle then goes to the first
 * run that it fits in, those with the fewest choices first.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "events.h"
#include "split.h"

struct run {
	uint64_t taken;
	uint64_t visited;
	uint16_t assigned[64];
};

struct split {
	const struct pmcpin_list *list;
	unsigned int *run_of;
	unsigned int nr_runs;
	uint64_t usable;   /* by events that are not pinned */
	uint64_t explored; /* counters that are being visited in all runs */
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
	s->runs[run].assigned[bit] = index;
	s->run_of[index] = run;
	return true;
}

/* Take a free counter in some run, or else one whose event can move to another. */
static bool assign(struct split *s, unsigned int index)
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
			if (assign(s, run->assigned[bit]))
				return take(s, i, bit, index);
		}
	}
	return false;
}

static bool has_aux_conflict(const struct split *s, const struct run *run, unsigned int index)
{
	const struct pmcpin_entry *entries = s->list->entries;

	for (uint64_t left = run->taken; left; left &= left - 1)
		if (aux_conflict(&entries[index], &entries[run->assigned[__builtin_ctzll(left)]]))
			return true;
	return false;
}

static bool fits(struct split *s, unsigned int index)
{
	s->explored = 0;
	for (unsigned int i = 0; i < s->nr_runs; i++)
		s->runs[i].visited = 0;
	if (!s->list->entries[index].msr)
		return assign(s, index);

	for (unsigned int i = 0; i < s->nr_runs; i++) {
		s->run_of[index] = i;
		if (!has_aux_conflict(s, &s->runs[i], index) && assign(s, index))
			return true;
	}
	return false;
}

#define MAX_RANK (2 + 64)

struct members {
	unsigned int nr;
	unsigned int members[PMCPIN_MAX_COUNTERS];
};

struct first_fit {
	const struct pmcpin_list *list;
	unsigned int *leaders; /* the first event of each event's bundle */
	struct members *runs;
	unsigned int nr_runs;
};

/* KVM offers no PMU on a hybrid, and perf's watchdog is on every type, so the first will do. */
static bool has_unbacked(const struct pmcpin_cpu *cpu)
{
	const struct pmcpin_core_info *core = cpu->info.cores;

	return core->nr_unbacked || core->fixed_displaced;
}

static bool has_metrics(const struct first_fit *fit, unsigned int leader)
{
	for (unsigned int i = 0; i < fit->list->nr; i++)
		if (fit->leaders[i] == leader && fit->list->entries[i].event.pin == PMCPIN_METRICS)
			return true;
	return false;
}

/* Put a metrics register with the first slots event that suits it and has none yet. */
static void join_slots(struct first_fit *fit, unsigned int metrics)
{
	const struct pmcpin_entry *entries = fit->list->entries;
	unsigned int slots = 0, former = fit->leaders[metrics];

	while (slots < fit->list->nr &&
	       (!is_slots_of(&entries[slots].event, &entries[metrics].event) ||
		has_metrics(fit, fit->leaders[slots])))
		slots++;
	for (unsigned int i = 0; slots < fit->list->nr && i < fit->list->nr; i++)
		if (fit->leaders[i] == former)
			fit->leaders[i] = fit->leaders[slots];
}

static unsigned int rank_of(const struct pmcpin_event *event)
{
	if (event->pin != PMCPIN_NO_ECX)
		return 0;
	return event->traits & PMCPIN_EVENT_PAIR ? 1 :
						   2 + __builtin_popcountll(legal_counters(event));
}

/* Whether a hypervisor lets them all count at once. A pair takes two of the host's counters. */
static bool is_backed_on(const struct pmcpin_core_info *core, const struct pmcpin_list *list,
			 const unsigned int *members, unsigned int nr, const uint32_t *ecx)
{
	uint64_t shared = join_counters(core->general, core->fixed_displaced);
	int left = __builtin_popcount(core->general & ~core->general_withheld) -
		   (int)core->nr_unbacked;

	/* If no counter is backed, the module's refusal explains it better. */
	if (!has_unbacked(&list->cpu) || left <= 0)
		return true;
	for (unsigned int i = 0; i < nr; i++)
		if (counter_mask(ecx[i]) & shared &&
		    (!is_hybrid(&list->cpu) || list->entries[members[i]].event.type == core->type))
			left -= list->entries[members[i]].event.traits & PMCPIN_EVENT_PAIR ? 2 : 1;
	return left >= 0;
}

unsigned int pmcpin_list_braces(const struct pmcpin_list *list, unsigned int index)
{
	return list->entries[index].braces;
}

bool pmcpin_list_is_backed(const struct pmcpin_list *list, const unsigned int *members,
			   unsigned int nr, const uint32_t *ecx)
{
	for (unsigned int i = 0; i < list->cpu.info.nr_core_types; i++)
		if (!is_backed_on(&list->cpu.info.cores[i], list, members, nr, ecx))
			return false;
	return true;
}

static int try_run(const struct first_fit *fit, struct members *run, const struct members *bundle,
		   struct pmcpin_error *why)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	int err;

	if (run->nr + bundle->nr > PMCPIN_MAX_COUNTERS)
		return -ENOSPC;
	memcpy(run->members + run->nr, bundle->members, bundle->nr * sizeof(*bundle->members));
	err = pmcpin_list_place(fit->list, run->members, run->nr + bundle->nr, ecx, why);
	if (!err && run->nr &&
	    !pmcpin_list_is_backed(fit->list, run->members, run->nr + bundle->nr, ecx))
		err = -ENOSPC;
	run->nr += err ? 0 : bundle->nr;
	return err;
}

static int fit_bundle(struct first_fit *fit, unsigned int leader, struct pmcpin_error *why)
{
	struct members bundle = { 0 };

	for (unsigned int i = 0; i < fit->list->nr; i++)
		if (fit->leaders[i] == leader)
			bundle.members[bundle.nr++] = i;
	for (unsigned int i = 0; i < fit->nr_runs; i++)
		if (!try_run(fit, &fit->runs[i], &bundle, NULL))
			return 0;
	return try_run(fit, &fit->runs[fit->nr_runs++], &bundle, why);
}

static int fit_all(struct first_fit *fit, unsigned int *runs, struct pmcpin_error *why)
{
	const struct pmcpin_list *list = fit->list;
	int err = 0;

	for (unsigned int i = 0; i < list->nr; i++)
		fit->leaders[i] = i - list->entries[i].event.copy;
	for (unsigned int i = 0; i < list->nr; i++)
		if (list->entries[i].event.pin == PMCPIN_METRICS && fit->leaders[i] == i)
			join_slots(fit, i);

	for (unsigned int rank = 0; rank <= MAX_RANK; rank++)
		for (unsigned int i = 0; !err && i < list->nr; i++)
			if (fit->leaders[i] == i && rank_of(&list->entries[i].event) == rank)
				err = fit_bundle(fit, i, why);
	for (unsigned int run = 0; !err && run < fit->nr_runs; run++)
		for (unsigned int i = 0; i < fit->runs[run].nr; i++)
			runs[fit->runs[run].members[i]] = run;
	return err ?: (int)fit->nr_runs;
}

static int split_first_fit(const struct pmcpin_list *list, unsigned int *runs,
			   struct pmcpin_error *why)
{
	struct first_fit fit = {
		.list = list,
		.leaders = calloc(list->nr, sizeof(*fit.leaders)),
		.runs = calloc(list->nr, sizeof(*fit.runs)),
	};
	int result = fit.leaders && fit.runs ?
			     fit_all(&fit, runs, why) :
			     pmcpin_fail_system(why, ENOMEM, "allocate room to split a list");

	free(fit.leaders);
	free(fit.runs);
	return result;
}

static bool is_matching(const struct pmcpin_list *list)
{
	for (unsigned int i = 0; i < list->nr; i++) {
		const struct pmcpin_event *event = &list->entries[i].event;

		if (event->traits & (PMCPIN_EVENT_PAIR | PMCPIN_EVENT_ALONE) ||
		    event->pin == PMCPIN_METRICS || event->type != list->entries[0].event.type)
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
		return split_first_fit(list, runs, why);
	core = *pmcpin_core_of(&list->cpu.info, list->entries[0].event.type);
	pmcpin_restrict_counters(&core, &list->cpu.info, list->flags);
	/* A set holds no more events than this. */
	if (__builtin_popcountll(present_counters(&core)) > PMCPIN_MAX_COUNTERS)
		return split_first_fit(list, runs, why);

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
	/* Events with an auxiliary register cannot change their run, so they choose first. */
	for (int with_register = 1; with_register >= 0; with_register--)
		for (unsigned int i = 0; i < list->nr; i++)
			while (!!list->entries[i].msr == with_register && !fits(s, i))
				s->nr_runs++;
	nr_runs = (int)s->nr_runs;
	free(s);
	return nr_runs;
}
