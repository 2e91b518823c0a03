// SPDX-License-Identifier: GPL-2.0
/* A set's memory, its events, its pool of contexts and its marks. */

#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "set.h"

/* Configured sets, until they are freed. The lock nests outside pmcpin_set.lock. */
static LIST_HEAD(sets);
static DEFINE_RAW_SPINLOCK(sets_lock);

/* The last context may go where nothing can be freed. */
static LLIST_HEAD(sets_to_free);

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
	lockdep_assert_irqs_enabled();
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

static void deferred_free(struct work_struct *work)
{
	struct pmcpin_set *set, *next;

	llist_for_each_entry_safe(set, next, llist_del_all(&sets_to_free), free_node)
		free_set(set);
}

static DECLARE_WORK(free_work, deferred_free);

/* Drops the file's reference. */
void pmcpin_set_put(struct pmcpin_set *set)
{
	if (refcount_dec_and_test(&set->refs))
		free_set(set);
}

/* Waits until the sets that lost their last context have been freed. */
void pmcpin_sets_exit(void)
{
	flush_work(&free_work);
}

/* For a counter that samples, or has a preset. */
static noinline void assign_base(struct pmcpin_set *set, const struct pmcpin_events *events,
				 unsigned int i)
{
	struct pmcpin_assignment *published = &set->page->counters[i];
	u64 preset = events->counters[i].preset, usual = published->base;

	if (published->flags & PMCPIN_COUNT_SAMPLE) {
		published->period = preset;
		published->base = ((events->recorded_late >> i & 1) - preset) & published->mask;
		return;
	}
	published->base = preset & published->mask;
	/* Its count would wrap before a save has seen the register do so. */
	if (published->base < usual)
		set->features = BIT(FEATURE_LONG_RUN);
}

/* The caller frees the former plan. The owner's context is stale until it is reset. */
void pmcpin_set_assign(struct pmcpin_set *set, const struct pmcpin_events *events)
{
	struct pmcpin_page *page = set->page;

	lockdep_assert_held(&set->mutex);
	set->plan = events->plan;
	set->features = 0;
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
		if (unlikely(counter->flags & (PMCPIN_COUNT_PRESET | PMCPIN_COUNT_SAMPLE)))
			assign_base(set, events, i);
	}
	if (unlikely(events->plan.topdown)) {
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
	unsigned int nr_pmcs = events->nr;

	/* The events may change. */
	if (!(flags & (PMCPIN_INHERIT | PMCPIN_WHOLE_CPU)))
		nr_pmcs = max_t(unsigned int, nr_pmcs, hweight64(pmcpin_pmu.counters));

	set->stride = L1_CACHE_ALIGN(struct_size(set->pool, pmcs, nr_pmcs));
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

	context->pmcs[plan->slots].raw = TOPDOWN_FIRST_SLOT;
	context->pmcs[plan->metrics].raw = 0;
	context->topdown.slots = TOPDOWN_FIRST_SLOT;
	context->topdown.metrics = 0;
}

static __always_inline void init_pmcs(struct pmcpin_context *context, bool reset)
{
	const struct pmcpin_plan *plan = &context->set->plan;
	const struct pmcpin_page *page = context->set->page;
	size_t nr = page->nr_counters;

	context->features = context->set->features | (context->features & BIT(FEATURE_LBR));
	pmcpin_context_use(context, &plan->program);
	for (size_t i = 0; i < nr; i++) {
		context->pmcs[i].raw = page->counters[i].base;
		context->pmcs[i].ecx = page->counters[i].ecx;
		context->pmcs[i].delay = 0;
		context->pmcs[i].counter = &pmcpin_pmu.registers[plan->registers[i]];
		if (reset)
			context->pmcs[i].total = 0;
	}

	if (unlikely(plan->topdown)) {
		if (reset)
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
	init_pmcs(context, false);
}

/* Prepares the context for one of a whole-CPU set's CPUs, which are counted from zero. */
struct pmcpin_context *pmcpin_context_for_cpu(struct pmcpin_set *set, unsigned int index)
{
	struct pmcpin_context *context = pmcpin_context_at(set, 1 + index);

	init_context(context, set);
	return context;
}

/* Begins its counts anew. It then has to be reloaded. */
void pmcpin_context_reset(struct pmcpin_context *context)
{
	WARN_ON_ONCE(pmcpin_is_counting(context));
	init_pmcs(context, true);
}

/* For a paused owner, who then reloads. */
void pmcpin_set_forget_cpus(struct pmcpin_set *set)
{
	WARN_ON_ONCE(set->flags & PMCPIN_INHERIT);
	bitmap_zero(set->cpus, nr_cpu_ids);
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

/* The scheduler's callbacks and interrupt handlers take this lock too. */
static void lock_set(struct pmcpin_set *set) __acquires(&set->lock)
{
	lockdep_assert_irqs_disabled();
	raw_spin_lock(&set->lock);
}

void pmcpin_set_disturb(struct pmcpin_set *set, u32 why)
{
	lock_set(set);
	WRITE_ONCE(set->page->disturbed, set->page->disturbed | why);
	raw_spin_unlock(&set->lock);
}

/* The counts begin anew, so what disturbed them no longer matters. */
void pmcpin_set_clear_disturbed(struct pmcpin_set *set)
{
	lock_set(set);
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
	lock_set(set);
	add_saturating(&set->page->total_drift, slots);
	/* Until a thread attaches, it is not known which whole CPU the page will show. */
	if (context == set->shown || (set->flags & PMCPIN_WHOLE_CPU && !set->owner))
		add_saturating(&set->page->drift, slots);
	raw_spin_unlock(&set->lock);
}

/* Notes a thread that should be counted and is not. */
void pmcpin_set_note_uncounted(struct pmcpin_set *set)
{
	lock_set(set);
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
		context = pmcpin_context_at(set, set->nr_touched);
		WRITE_ONCE(set->nr_touched, set->nr_touched + 1);
	}
	return context;
}

/* The first call gives the owner's. Returns NULL if the pool is empty or the set has ended. */
struct pmcpin_context *pmcpin_context_claim(struct pmcpin_set *set)
{
	struct pmcpin_context *context;

	lock_set(set);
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
	if (set->flags & PMCPIN_WHOLE_CPU) {
		pmcpin_context_use(context, &pmcpin_no_program);
		context->features = BIT(FEATURE_CPU_OWNER);
	}
	return context;
}

void pmcpin_context_release(struct pmcpin_context *context)
{
	struct pmcpin_set *set = context->set;

	lock_set(set);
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
		llist_add(&set->free_node, &sets_to_free);
		schedule_work(&free_work);
	}
}

/* Calls @visit for each set that has run on this CPU. */
void pmcpin_sets_visit_here(void (*visit)(struct pmcpin_set *set))
{
	struct pmcpin_set *set;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&sets_lock);
	list_for_each_entry(set, &sets, node)
		if (cpumask_test_cpu(smp_processor_id(), to_cpumask(set->cpus)))
			visit(set);
	raw_spin_unlock(&sets_lock);
}

/* One of @cpus where the owner may run; or, since inheritors are many, where any has run. */
static unsigned int find_threads(struct pmcpin_set *set, const struct cpumask *cpus)
{
	unsigned int cpu = nr_cpu_ids;

	lock_set(set);
	if (!set->dead && set->owner && !(READ_ONCE(set->owner->flags) & PF_EXITING))
		cpu = cpumask_any_and(cpus, &set->owner->cpus_mask);
	if (!set->dead && cpu >= nr_cpu_ids && set->nr_threads > !!set->owner)
		cpu = cpumask_any_and(cpus, to_cpumask(set->cpus));
	raw_spin_unlock(&set->lock);
	return cpu;
}

/* One of @cpus that a per-thread set uses, or at least nr_cpu_ids. */
unsigned int pmcpin_sets_find_threads(const struct cpumask *cpus)
{
	unsigned int cpu = nr_cpu_ids;
	struct pmcpin_set *set;

	raw_spin_lock_irq(&sets_lock);
	list_for_each_entry(set, &sets, node)
		if (cpu >= nr_cpu_ids && !(set->flags & PMCPIN_WHOLE_CPU))
			cpu = find_threads(set, cpus);
	raw_spin_unlock_irq(&sets_lock);
	return cpu;
}

/* Calls @visit for each context in use. Only for stop_machine(), which stands in for the locks. */
void pmcpin_sets_visit_contexts(void (*visit)(struct pmcpin_context *context))
{
	struct pmcpin_set *set;

	list_for_each_entry(set, &sets, node)
		for (unsigned int i = 0; i < set->nr_touched; i++)
			if (!hlist_unhashed(&pmcpin_context_at(set, i)->notifier.link))
				visit(pmcpin_context_at(set, i));
}
