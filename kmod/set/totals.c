// SPDX-License-Identifier: GPL-2.0
/* Adds up what a set's contexts have saved, and shows counts on its page. */

#include "set.h"

static void add_context(const struct pmcpin_set *set, const struct pmcpin_context *context,
			struct pmcpin_sums *sums)
{
	for (unsigned int i = 0; i < set->page->nr_counters; i++)
		sums->values[i] += READ_ONCE(context->pmcs[i].total);
	for (unsigned int i = 0; set->plan.topdown && i < TOPDOWN_NR_SHARES; i++)
		sums->weights[i] += READ_ONCE(context->topdown.weights[i]);
}

static void add_all_but_owner(const struct pmcpin_set *set, struct pmcpin_sums *sums)
{
	for (unsigned int i = 1, nr = READ_ONCE(set->nr_touched); i < nr; i++)
		add_context(set, pmcpin_context_at(set, i), sums);
}

/* Leaves what the inheritors have saved so far out of later totals. */
void pmcpin_set_rebase(struct pmcpin_set *set)
{
	lockdep_assert_held(&set->mutex);
	set->at_reset = (struct pmcpin_sums){};
	add_all_but_owner(set, &set->at_reset);
	set->carried_slots = 0;
	if (!set->plan.topdown || set->flags & PMCPIN_NO_RDPMC)
		return;

	for (unsigned int i = 1, nr = READ_ONCE(set->nr_touched); i < nr; i++) {
		const struct pmcpin_context *context = pmcpin_context_at(set, i);

		if (!hlist_unhashed_lockless(&context->notifier.link))
			set->carried_slots += READ_ONCE(context->topdown.slots);
	}
}

/* Stores what has been saved, by @all contexts or by the one that the page shows. */
void pmcpin_set_sum(struct pmcpin_set *set, bool all, u64 *values)
{
	const struct pmcpin_plan *plan = &set->plan;
	struct pmcpin_sums sums = {};

	lockdep_assert_held(&set->mutex);
	add_context(set, all ? set->pool : set->shown, &sums);
	if (all) {
		/* They were rounded at the reset, and are again now. */
		if (set->carried_slots) {
			local_irq_disable();
			pmcpin_set_add_drift(set, NULL, 2 * set->carried_slots);
			local_irq_enable();
		}
		add_all_but_owner(set, &sums);
		for (unsigned int i = 0; i < set->page->nr_counters; i++)
			sums.values[i] -= set->at_reset.values[i];
		for (unsigned int i = 0; i < TOPDOWN_NR_SHARES; i++)
			sums.weights[i] -= set->at_reset.weights[i];
	}
	if (plan->topdown)
		sums.values[plan->metrics] =
			pmcpin_topdown_shares(sums.weights, sums.values[plan->slots]);
	memcpy(values, sums.values, sizeof(sums.values));
}

static void add_tallies(struct pmcpin_tallies *sum, const struct pmcpin_tallies *more, int sign)
{
	sum->kernel_entries += sign * READ_ONCE(more->kernel_entries);
	sum->switches += sign * READ_ONCE(more->switches);
	sum->migrations += sign * READ_ONCE(more->migrations);
}

/* Adds to @sum. A context keeps the tallies of its earlier threads. */
void pmcpin_set_sum_tallies(const struct pmcpin_set *set, struct pmcpin_tallies *sum)
{
	/* In this order, an exec in between cannot make the sum negative. */
	add_tallies(sum, &set->at_exec, -1);
	add_tallies(sum, &set->page->tallies, 1);
	for (unsigned int i = 1, nr = READ_ONCE(set->nr_touched); i < nr; i++)
		add_tallies(sum, &pmcpin_context_at(set, i)->unpublished, 1);
}

/* The hook of FEATURE_LONG_RUN. Another CPU may call it while @context is stopped. */
void pmcpin_publish_totals(struct pmcpin_context *context)
{
	struct pmcpin_page *page = context->set->page;

	if (context != context->set->shown)
		return;
	for (size_t i = 0, nr = page->nr_counters; i < nr; i++)
		if (page->counters[i].width > 32)
			WRITE_ONCE(page->counters[i].saved, context->pmcs[i].total);
	WRITE_ONCE(page->long_run, 1);
}

/* The owner calls this after anything that may have changed the mode. */
void pmcpin_set_publish(struct pmcpin_set *set)
{
	const struct pmcpin_context *shown = set->shown;
	struct pmcpin_page *page = set->page;

	if (pmcpin_is_counting(shown)) {
		WRITE_ONCE(page->state, PMCPIN_STATE_RUNNING);
		return;
	}
	for (size_t i = 0, nr = page->nr_counters; i < nr; i++)
		page->counters[i].stopped = shown->pmcs[i].raw;
	if (unlikely(shown->features & BIT(FEATURE_LONG_RUN)))
		pmcpin_publish_totals(set->shown);
	WRITE_ONCE(page->state, PMCPIN_STATE_STOPPED);
}
