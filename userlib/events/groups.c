// SPDX-License-Identifier: MIT
/*
 * Sharing out a list that is no plain matching, because some events take two
 * counters or must be in one run, or a hypervisor backs too few. Each group goes
 * to the first run that it can be placed in, those with the least choice first.
 */
#include <errno.h>
#include <stdlib.h>

#include "events.h"

#define MAX_RANK (2 + 64)

struct run {
	unsigned int nr;
	unsigned int members[PMCPIN_MAX_COUNTERS];
};

struct groups {
	const struct pmcpin_list *list;
	unsigned int *leaders; /* of each event; itself, if it is alone or leads */
	struct run *runs;
	unsigned int nr_runs;
};

static bool has_metrics(const struct groups *g, unsigned int leader)
{
	for (unsigned int i = 0; i < g->list->nr; i++)
		if (g->leaders[i] == leader && g->list->entries[i].event.pin == PMCPIN_METRICS)
			return true;
	return false;
}

/* Put a metrics register with the first slots that suit it and have none yet. */
static void join_slots(struct groups *g, unsigned int metrics)
{
	const struct pmcpin_entry *entries = g->list->entries;
	unsigned int slots = 0, former = g->leaders[metrics];

	while (slots < g->list->nr &&
	       (!is_slots_of(&entries[slots].event, &entries[metrics].event) ||
		has_metrics(g, g->leaders[slots])))
		slots++;
	for (unsigned int i = 0; slots < g->list->nr && i < g->list->nr; i++)
		if (g->leaders[i] == former)
			g->leaders[i] = g->leaders[slots];
}

static unsigned int rank_of(const struct pmcpin_event *event)
{
	if (event->pin != PMCPIN_NO_ECX)
		return 0;
	return event->traits & PMCPIN_EVENT_PAIR ? 1 :
						   2 + __builtin_popcountll(legal_counters(event));
}

/* Whether a hypervisor lets them all count at once. Its host too needs two for a pair. */
static bool is_backed(const struct pmcpin_list *list, const unsigned int *members, unsigned int nr,
		      const uint32_t *ecx)
{
	const struct pmcpin_core_info *core = list->cpu.info.cores;
	uint64_t rivals = (uint64_t)core->fixed_displaced << FIXED_SHIFT | core->general;
	int left = __builtin_popcount(core->general & ~core->general_withheld) -
		   (int)core->nr_unbacked;

	/* With none at all, the module has the better sentence. */
	if (!has_unbacked(&list->cpu) || left <= 0)
		return true;
	for (unsigned int i = 0; i < nr; i++)
		if (counter_mask(ecx[i]) & rivals)
			left -= list->entries[members[i]].event.traits & PMCPIN_EVENT_PAIR ? 2 : 1;
	return left >= 0;
}

static int try_run(const struct groups *g, struct run *run, const struct run *group,
		   struct pmcpin_error *why)
{
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	int err;

	if (run->nr + group->nr > PMCPIN_MAX_COUNTERS)
		return -ENOSPC;
	for (unsigned int i = 0; i < group->nr; i++)
		run->members[run->nr + i] = group->members[i];
	err = pmcpin_list_place(g->list, run->members, run->nr + group->nr, ecx, why);
	if (!err && run->nr && !is_backed(g->list, run->members, run->nr + group->nr, ecx))
		err = -ENOSPC;
	run->nr += err ? 0 : group->nr;
	return err;
}

static int seat_group(struct groups *g, unsigned int leader, struct pmcpin_error *why)
{
	struct run group = { 0 };

	for (unsigned int i = 0; i < g->list->nr; i++)
		if (g->leaders[i] == leader)
			group.members[group.nr++] = i;
	for (unsigned int i = 0; i < g->nr_runs; i++)
		if (!try_run(g, &g->runs[i], &group, NULL))
			return 0;
	return try_run(g, &g->runs[g->nr_runs++], &group, why);
}

static int split(struct groups *g, unsigned int *runs, struct pmcpin_error *why)
{
	const struct pmcpin_list *list = g->list;
	int err = 0;

	for (unsigned int i = 0; i < list->nr; i++)
		g->leaders[i] = i - list->entries[i].event.copy;
	for (unsigned int i = 0; i < list->nr; i++)
		if (list->entries[i].event.pin == PMCPIN_METRICS && g->leaders[i] == i)
			join_slots(g, i);

	for (unsigned int rank = 0; rank <= MAX_RANK; rank++)
		for (unsigned int i = 0; !err && i < list->nr; i++)
			if (g->leaders[i] == i && rank_of(&list->entries[i].event) == rank)
				err = seat_group(g, i, why);
	for (unsigned int run = 0; !err && run < g->nr_runs; run++)
		for (unsigned int i = 0; i < g->runs[run].nr; i++)
			runs[g->runs[run].members[i]] = run;
	return err ?: (int)g->nr_runs;
}

int pmcpin_split_groups(const struct pmcpin_list *list, unsigned int *runs,
			struct pmcpin_error *why)
{
	struct groups g = {
		.list = list,
		.leaders = calloc(list->nr, sizeof(*g.leaders)),
		.runs = calloc(list->nr, sizeof(*g.runs)),
	};
	int result = g.leaders && g.runs ?
			     split(&g, runs, why) :
			     pmcpin_fail_system(why, ENOMEM, "allocate room to split a list");

	free(g.leaders);
	free(g.runs);
	return result;
}
