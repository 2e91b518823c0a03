// SPDX-License-Identifier: GPL-2.0
/* A set's memory, its pool of contexts, its totals and what its page shows. */

#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "pebs/pebs.h"
#include "set.h"

/* Configured sets, until they are freed. The lock nests outside pmcpin_set.lock. */
static LIST_HEAD(sets);
static DEFINE_RAW_SPINLOCK(sets_lock);

static LLIST_HEAD(graveyard);

static struct pmcpin_context *context_at(const struct pmcpin_set *set, unsigned int i)
{
	return (void *)set->pool + i * set->stride;
}

struct pmcpin_set *pmcpin_set_create(void)
{
	struct pmcpin_set *set = kzalloc(sizeof(*set) + cpumask_size(), GFP_KERNEL_ACCOUNT);

	if (!set)
		return NULL;

	BUILD_BUG_ON(sizeof(*set->page) > PAGE_SIZE);
	set->page = (void *)get_zeroed_page(GFP_MAPPED_PAGE);
	if (!set->page) {
		kfree(set);
		return NULL;
	}
	set->page->state = PMCPIN_STATE_EMPTY;
	raw_spin_lock_init(&set->lock);
	mutex_init(&set->mutex);
	refcount_set(&set->refs, 1);
	INIT_LIST_HEAD(&set->node);
	return set;
}

static void free_set(struct pmcpin_set *set)
{
	raw_spin_lock_irq(&sets_lock);
	list_del(&set->node);
	raw_spin_unlock_irq(&sets_lock);

	mutex_destroy(&set->mutex);
	pmcpin_plan_free(&set->plan);
	if (set->pool)
		kfree(set->pool->history);
	kvfree(set->pool);
	free_page((unsigned long)set->page);
	kfree(set);
}

static void bury(struct work_struct *work)
{
	struct pmcpin_set *set, *next;

	llist_for_each_entry_safe(set, next, llist_del_all(&graveyard), grave)
		free_set(set);
}

static DECLARE_WORK(burial, bury);

/* Drops the file's reference. */
void pmcpin_set_put(struct pmcpin_set *set)
{
	if (refcount_dec_and_test(&set->refs))
		free_set(set);
}

/* Waits until the sets that lost their last context have been freed. */
void pmcpin_sets_exit(void)
{
	flush_work(&burial);
}

/* The caller frees the former plan. The owner's context is stale until it is rewound. */
void pmcpin_set_assign(struct pmcpin_set *set, const struct pmcpin_events *events)
{
	struct pmcpin_page *page = set->page;

	set->plan = events->plan;
	set->extras = 0;
	for (unsigned int i = 0; i < events->nr; i++) {
		const struct pmcpin_counter *counter = &events->counters[i];
		const struct pmcpin_register *reg =
			&pmcpin_pmu.registers[events->plan.registers[i]];
		struct pmcpin_assignment *published = &page->counters[i];

		published->ecx = counter->ecx;
		published->flags = counter->flags;
		published->config = counter->config;
		published->aux = counter->aux;
		published->width = reg->kept_width;
		published->mask = reg->kept_mask;
		published->base = reg->start;
		if (unlikely(counter->flags & PMCPIN_COUNT_PRESET)) {
			published->base = counter->preset & reg->kept_mask;
			/* Its count would wrap before a save has seen the register do so. */
			if (published->base < reg->start)
				set->extras = CONTEXT_LONG_RUN;
		}
	}
	if (unlikely(events->plan.topdown)) {
		set->extras |= CONTEXT_TOPDOWN;
		page->counters[events->plan.slots].base = TOPDOWN_FIRST_SLOT;
		page->counters[events->plan.metrics].base = 0;
	}
	for (unsigned int i = events->nr; i < page->nr_counters; i++)
		page->counters[i] = (struct pmcpin_assignment){};
	WRITE_ONCE(page->nr_counters, events->nr);
}

/* On success, the set has taken over what the plan of @events has allocated. */
int pmcpin_set_configure(struct pmcpin_set *set, const struct pmcpin_config *config,
			 struct pmcpin_events *events)
{
	u32 flags =
		config->request.flags | (events->flags & PMCPIN_COUNT_SAMPLE ? PMCPIN_SAMPLES : 0);
	unsigned int nr_cpus = events->cpus ? cpumask_weight(events->cpus) : 0;
	unsigned int nr_slots = events->nr;

	/* The events may change. */
	if (!(flags & (PMCPIN_INHERIT | PMCPIN_WHOLE_CPU)))
		nr_slots = max_t(unsigned int, nr_slots, hweight64(pmcpin_pmu.counters));

	set->stride = L1_CACHE_ALIGN(struct_size(set->pool, slots, nr_slots));
	set->nr_contexts = 1 + config->max_inheritors + nr_cpus;
	set->pool = kvcalloc(set->nr_contexts, set->stride, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!set->pool)
		return -ENOMEM;

	set->shown = set->pool;
	set->nr_touched = nr_cpus ? set->nr_contexts : 0;
	set->nr_threads = nr_cpus;
	set->flags = flags;
	set->page->flags = flags;
	set->running = !(flags & PMCPIN_STOPPED);
	pmcpin_set_assign(set, events);
	if (flags & PMCPIN_SAMPLES)
		pmcpin_pebs_assign(set->page, events);
	events->plan.program.next = NULL;
	/* Whoever maps the page and sees the state may rely on the events. */
	smp_store_release(&set->page->state, PMCPIN_STATE_READY);

	raw_spin_lock_irq(&sets_lock);
	list_add(&set->node, &sets);
	raw_spin_unlock_irq(&sets_lock);
	return 0;
}

/* Goes on from the first values of the slots and the metrics. The totals stay. */
void pmcpin_context_restart_topdown(struct pmcpin_context *context)
{
	const struct pmcpin_plan *plan = &context->set->plan;

	context->slots[plan->slots].raw = TOPDOWN_FIRST_SLOT;
	context->slots[plan->metrics].raw = 0;
	context->topdown.slots = TOPDOWN_FIRST_SLOT;
	context->topdown.metrics = 0;
}

static __always_inline void init_slots(struct pmcpin_context *context, bool rewind)
{
	const struct pmcpin_plan *plan = &context->set->plan;
	const struct pmcpin_page *page = context->set->page;
	size_t nr = page->nr_counters;

	pmcpin_context_use(context, &plan->program);
	for (size_t i = 0; i < nr; i++) {
		context->slots[i].raw = page->counters[i].base;
		context->slots[i].ecx = page->counters[i].ecx;
		context->slots[i].delay = 0;
		context->slots[i].counter = &pmcpin_pmu.registers[plan->registers[i]];
		if (rewind)
			context->slots[i].total = 0;
	}

	context->extras = context->set->extras;
	if (unlikely(plan->topdown)) {
		if (rewind)
			context->topdown = (struct pmcpin_topdown){};
		pmcpin_context_restart_topdown(context);
	}
}

static void init_context(struct pmcpin_context *context, struct pmcpin_set *set)
{
	context->set = set;
	context->epoch = 0;
	context->cpu = -1;
	context->tallies = pmcpin_is_owner(context) ? &set->page->tallies : &context->unpublished;
	init_slots(context, false);
}

/* Prepares the context for one of a whole-CPU set's CPUs, which are counted from zero. */
struct pmcpin_context *pmcpin_context_for_cpu(struct pmcpin_set *set, unsigned int index)
{
	struct pmcpin_context *context = context_at(set, 1 + index);

	init_context(context, set);
	return context;
}

/* Begins its counts anew. It is paused, and has to be reloaded. */
void pmcpin_context_rewind(struct pmcpin_context *context)
{
	init_slots(context, true);
}

/* For a paused owner without inheritors, who then reloads. */
void pmcpin_set_forget_cpus(struct pmcpin_set *set)
{
	bitmap_zero(set->cpus, nr_cpu_ids);
}

static void add_context(const struct pmcpin_set *set, const struct pmcpin_context *context,
			struct pmcpin_sums *sums)
{
	for (unsigned int i = 0; i < set->page->nr_counters; i++)
		sums->values[i] += READ_ONCE(context->slots[i].total);
	for (unsigned int i = 0; set->plan.topdown && i < TOPDOWN_NR_SHARES; i++)
		sums->weights[i] += READ_ONCE(context->topdown.weights[i]);
}

static void add_all_but_owner(const struct pmcpin_set *set, struct pmcpin_sums *sums)
{
	for (unsigned int i = 1, nr = READ_ONCE(set->nr_touched); i < nr; i++)
		add_context(set, context_at(set, i), sums);
}

/* Leaves what the inheritors have saved so far out of later totals. */
void pmcpin_set_rebase(struct pmcpin_set *set)
{
	set->at_reset = (struct pmcpin_sums){};
	add_all_but_owner(set, &set->at_reset);
	set->carried_slots = 0;
	if (!set->plan.topdown || set->flags & PMCPIN_NO_RDPMC)
		return;

	for (unsigned int i = 1, nr = READ_ONCE(set->nr_touched); i < nr; i++) {
		const struct pmcpin_context *context = context_at(set, i);

		if (!hlist_unhashed_lockless(&context->notifier.link))
			set->carried_slots += READ_ONCE(context->topdown.slots);
	}
}

/* Stores what has been saved, by @all contexts or by the one that the page shows. */
void pmcpin_set_sum(struct pmcpin_set *set, bool all, u64 *values)
{
	const struct pmcpin_plan *plan = &set->plan;
	struct pmcpin_sums sums = {};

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

/* On the CPU of the context that the page shows, or while that is stopped. */
void pmcpin_set_publish_totals(struct pmcpin_set *set)
{
	struct pmcpin_page *page = set->page;

	for (size_t i = 0, nr = page->nr_counters; i < nr; i++)
		if (page->counters[i].width > 32)
			WRITE_ONCE(page->counters[i].saved, set->shown->slots[i].total);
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
		page->counters[i].stopped = shown->slots[i].raw;
	if (unlikely(shown->extras & CONTEXT_LONG_RUN))
		pmcpin_set_publish_totals(set);
	WRITE_ONCE(page->state, PMCPIN_STATE_STOPPED);
}

/* Returns whether any context is still in use. No more can follow. */
bool pmcpin_set_end(struct pmcpin_set *set)
{
	bool attached;

	raw_spin_lock_irq(&set->lock);
	WRITE_ONCE(set->dead, true);
	WRITE_ONCE(set->page->state, PMCPIN_STATE_DESTROYED);
	attached = set->nr_threads;
	raw_spin_unlock_irq(&set->lock);
	return attached;
}

/*
 * Whether the owner may still use the set. exit_mm() wakes pthread_join(), on
 * some kernels before the exit probe has run, so an exiting owner does not count.
 */
bool pmcpin_set_has_owner(struct pmcpin_set *set)
{
	bool has;

	raw_spin_lock_irq(&set->lock);
	has = !set->dead && set->owner && !(READ_ONCE(set->owner->flags) & PF_EXITING);
	raw_spin_unlock_irq(&set->lock);
	return has;
}

/* The threads that may yet add to the totals. Those that have left have added all. */
unsigned int pmcpin_set_nr_threads(struct pmcpin_set *set)
{
	unsigned int nr;

	raw_spin_lock_irq(&set->lock);
	nr = set->dead ? 0 : set->nr_threads;
	raw_spin_unlock_irq(&set->lock);
	return nr;
}

/* From here on, call everything with interrupts off. */

void pmcpin_set_disturb(struct pmcpin_set *set, u32 why)
{
	raw_spin_lock(&set->lock);
	WRITE_ONCE(set->page->disturbed, set->page->disturbed | why);
	raw_spin_unlock(&set->lock);
}

/* The counts begin anew, so what disturbed them no longer matters. */
void pmcpin_set_absolve(struct pmcpin_set *set)
{
	raw_spin_lock(&set->lock);
	WRITE_ONCE(set->page->disturbed, 0);
	WRITE_ONCE(set->page->long_run, 0);
	WRITE_ONCE(set->page->drift, 0);
	WRITE_ONCE(set->page->total_drift, 0);
	raw_spin_unlock(&set->lock);
}

static void add_saturating(__u64 *sum, u64 more)
{
	WRITE_ONCE(*sum, *sum + min(more, U64_MAX - *sum));
}

/* The shares of @context, or only of the totals, may be off by a further 255th of @slots. */
void pmcpin_set_add_drift(struct pmcpin_set *set, const struct pmcpin_context *context, u64 slots)
{
	raw_spin_lock(&set->lock);
	add_saturating(&set->page->total_drift, slots);
	/* Until a thread attaches, it is not known which whole CPU the page will show. */
	if (context == set->shown || (set->flags & PMCPIN_WHOLE_CPU && !set->owner))
		add_saturating(&set->page->drift, slots);
	raw_spin_unlock(&set->lock);
}

/* Notes a thread that should be counted and is not. */
void pmcpin_set_lose(struct pmcpin_set *set)
{
	raw_spin_lock(&set->lock);
	if (!set->dead && set->page->lost < U32_MAX)
		WRITE_ONCE(set->page->lost, set->page->lost + 1);
	raw_spin_unlock(&set->lock);
}

static struct pmcpin_context *take_from_pool(struct pmcpin_set *set)
{
	struct pmcpin_context *context = set->free;

	if (set->flags & PMCPIN_WHOLE_CPU) {
		context = set->pool;
	} else if (context) {
		set->free = context->next_free;
	} else if (set->nr_touched < set->nr_contexts) {
		context = context_at(set, set->nr_touched);
		WRITE_ONCE(set->nr_touched, set->nr_touched + 1);
	}
	return context;
}

/* The first call gives the owner's. Returns NULL if the pool is empty or the set has ended. */
struct pmcpin_context *pmcpin_context_claim(struct pmcpin_set *set)
{
	struct pmcpin_context *context;

	raw_spin_lock(&set->lock);
	context = set->dead ? NULL : take_from_pool(set);
	if (context)
		set->nr_threads++;
	if (context == set->pool)
		set->owner = current;
	raw_spin_unlock(&set->lock);
	if (!context)
		return NULL;

	refcount_inc(&set->refs);
	init_context(context, set);
	context->granted = !(set->flags & PMCPIN_NO_RDPMC);
	if (set->flags & PMCPIN_WHOLE_CPU)
		pmcpin_context_use(context, &pmcpin_no_program);
	return context;
}

void pmcpin_context_release(struct pmcpin_context *context)
{
	struct pmcpin_set *set = context->set;

	raw_spin_lock(&set->lock);
	set->nr_threads--;
	if (!pmcpin_is_owner(context)) {
		context->next_free = set->free;
		set->free = context;
	} else {
		set->owner = NULL;
		if (!set->dead)
			WRITE_ONCE(set->page->state, PMCPIN_STATE_LEFT);
	}
	raw_spin_unlock(&set->lock);

	if (refcount_dec_and_test(&set->refs)) {
		llist_add(&set->grave, &graveyard);
		schedule_work(&burial);
	}
}

/* Calls @visit for each set that has run on this CPU. */
void pmcpin_sets_visit_here(void (*visit)(struct pmcpin_set *set))
{
	struct pmcpin_set *set;

	raw_spin_lock(&sets_lock);
	list_for_each_entry(set, &sets, node)
		if (cpumask_test_cpu(smp_processor_id(), to_cpumask(set->cpus)))
			visit(set);
	raw_spin_unlock(&sets_lock);
}

/* Calls @visit for each context in use. Only for stop_machine(), which stands in for the locks. */
void pmcpin_sets_visit_contexts(void (*visit)(struct pmcpin_context *context))
{
	struct pmcpin_set *set;

	list_for_each_entry(set, &sets, node)
		for (unsigned int i = 0; i < set->nr_touched; i++)
			if (!hlist_unhashed(&context_at(set, i)->notifier.link))
				visit(context_at(set, i));
}
