/* SPDX-License-Identifier: GPL-2.0 */
/* A set, and the context that it has in each of its threads. Nothing here touches hardware. */
#ifndef PMCPIN_SET_H
#define PMCPIN_SET_H

#include <linux/cpumask.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/preempt.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>

#include "hooks.h"
#include "pmu/program.h"
#include "pmu/topdown.h"

/**
 * struct pmcpin_pmc - one counter of one thread
 * @raw: the register when it was last read or written
 * @total: the count up to @raw, added to those of the context's earlier threads
 * @counter: the register
 * @ecx: a copy of its ECX
 * @delay: if it samples, the events by which its samples are late; less than a period
 */
struct pmcpin_pmc {
	u64 raw;
	u64 total;
	const struct pmcpin_register *counter;
	u32 ecx;
	u32 delay;
};

enum pmcpin_mode {
	PMCPIN_MODE_INERT, /* the set has ended: no counters and no grant */
	PMCPIN_MODE_STOPPED,
	PMCPIN_MODE_COUNTING,
};

/* The features that come and go with a context's program. */
#define PROGRAM_FEATURES (BIT(FEATURE_SLOW_LOAD) | BIT(FEATURE_TOPDOWN) | BIT(FEATURE_PEBS))

/**
 * struct pmcpin_context - a thread's part of a set, or a CPU's part of a whole-CPU set
 * @notifier: on the thread's list while the context is in use
 * @set: holds a reference while a thread has the context
 * @program: that for the core type where it last ran
 * @epoch: of the CPU where it was last checked and loaded, or zero
 * @mode: &enum pmcpin_mode as of that check, or of the thread's last request
 * @features: a bit for each &enum pmcpin_feature; zero in a plain set
 * @before_exec: counting begins at the next exec
 * @granted: the thread may use rdpmc
 * @tallies: the page's for the owner, else @unpublished
 * @first: the first counter of @program
 * @end: just past its last
 * @cpu: where it last ran, or -1
 * @execs: see &pmcpin_pebs_record.execs
 * @unpublished: spares the switch a test for the owner
 * @next_free: under &pmcpin_set.lock
 * @history: with %FEATURE_LBR
 * @topdown: with %FEATURE_TOPDOWN
 * @pmcs: in the order of the events
 *
 * Only the CPU that runs the thread, or where it is resident, writes a context,
 * with interrupts off.
 * &pmcpin_pmc.total may be read from anywhere.
 */
struct pmcpin_context {
	struct preempt_notifier notifier;
	struct pmcpin_set *set;
	const struct pmcpin_program *program;
	u64 epoch;
	u8 mode;
	u8 features;
	bool before_exec;
	bool granted;
	struct pmcpin_tallies *tallies;
	struct pmcpin_pmc *first;
	struct pmcpin_pmc *end;
	int cpu;
	u32 execs;
	struct pmcpin_tallies unpublished;
	struct pmcpin_context *next_free;
	struct pmcpin_history *history;
	struct pmcpin_topdown topdown;
	struct pmcpin_pmc pmcs[];
};

/**
 * struct pmcpin_sums - what some contexts have saved
 * @values: by event
 * @weights: see &pmcpin_topdown.weights
 */
struct pmcpin_sums {
	u64 values[PMCPIN_MAX_COUNTERS];
	u64 weights[TOPDOWN_NR_SHARES];
};

/**
 * struct pmcpin_set - what one open file holds
 * @plan: see below
 * @page: read-only to user space, so it is our own record of the state and the events too
 * @rb: from the ring's first mapping until the file is released
 * @flags: as on the page
 * @features: those that each context begins with; written with @plan
 * @running: the set has been started; written by the owner, or with @whole under @mutex
 * @dead: the set has ended; written once, under @lock
 * @drained: and its last records are in the ring
 * @pool: the contexts; the first is the owner's, the thread that attached
 * @shown: the context whose counts the page describes: the owner's, or that of its CPU
 * @whole: the CPUs of a whole-CPU set that has not ended; under @mutex
 * @stride: bytes from one context to the next
 * @nr_contexts: in @pool
 * @lock: protects the next four, and @page's disturbed, lost and drift; taken in the scheduler
 * @owner: the thread that attached, until it leaves
 * @nr_touched: contexts that have ever been in use
 * @nr_threads: contexts in use now
 * @free: the rest of those touched
 * @mutex: serialises all requests but a per-thread set's start and stop
 * @at_reset: what the inheritors had counted by the last reset; under @mutex
 * @carried_slots: the topdown slots that their registers kept through it; under @mutex
 * @at_exec: the owner's tallies at the exec that started it; only the owner writes them
 * @faults: see &pmcpin_totals.faults; each thread adds its own before it leaves
 * @io_threads: see &pmcpin_totals.io_threads
 * @refs: the file, and each context in use
 * @node: on the list of configured sets
 * @free_node: on the list of sets to free
 * @cpus: where it has run; each CPU sets its own bit
 *
 * Once a thread has attached, @plan and the page's events change only in a
 * set without inheritors, by the owner, under @mutex and with interrupts off.
 */
struct pmcpin_set {
	struct pmcpin_plan plan;
	struct pmcpin_page *page;
	struct pmcpin_rb *rb;
	u32 flags;
	u8 features;
	bool running;
	bool dead;
	bool drained;
	struct pmcpin_context *pool;
	struct pmcpin_context *shown;
	const struct cpumask *whole;
	size_t stride;
	unsigned int nr_contexts;

	raw_spinlock_t lock;
	struct task_struct *owner;
	unsigned int nr_touched;
	unsigned int nr_threads;
	struct pmcpin_context *free;

	struct mutex mutex; /* see above */
	struct pmcpin_sums at_reset;
	u64 carried_slots;
	struct pmcpin_tallies at_exec;
	atomic64_t faults;
	atomic64_t io_threads;
	refcount_t refs;
	struct list_head node;
	struct llist_node free_node;
	unsigned long cpus[];
};

static inline struct pmcpin_context *pmcpin_context_at(const struct pmcpin_set *set, unsigned int i)
{
	return (void *)set->pool + i * set->stride;
}

static inline bool pmcpin_is_owner(const struct pmcpin_context *context)
{
	return context == context->set->pool;
}

static inline bool pmcpin_is_counting(const struct pmcpin_context *context)
{
	return context->mode == PMCPIN_MODE_COUNTING;
}

/* The two fields are neighbours, so this is one comparison. */
static __always_inline bool pmcpin_is_plain(const struct pmcpin_context *context)
{
	return likely(context->mode == PMCPIN_MODE_COUNTING && context->features == 0);
}

static __always_inline void pmcpin_call_hooks(struct pmcpin_context *context, enum pmcpin_hook hook)
{
	if (context->features & pmcpin_features_with[hook])
		__pmcpin_call_hooks(context, hook);
}

static inline void pmcpin_context_use(struct pmcpin_context *context,
				      const struct pmcpin_program *program)
{
	context->program = program;
	context->first = context->pmcs + program->first;
	context->end = context->first + program->nr;
	context->features &= ~PROGRAM_FEATURES;
	if (unlikely(program->slow_load))
		context->features |=
			BIT(FEATURE_SLOW_LOAD) |
			(program->counters & BIT_ULL(PMU_METRICS) ? BIT(FEATURE_TOPDOWN) : 0);
	if (unlikely(program->sampling.counters))
		context->features |= BIT(FEATURE_PEBS);
}

struct pmcpin_set *pmcpin_set_create(void);
void pmcpin_set_put(struct pmcpin_set *set);
int pmcpin_set_configure(struct pmcpin_set *set, const struct pmcpin_config *config,
			 struct pmcpin_events *events);
void pmcpin_set_assign(struct pmcpin_set *set, const struct pmcpin_events *events);
void pmcpin_set_clear_disturbed(struct pmcpin_set *set);
void pmcpin_set_forget_cpus(struct pmcpin_set *set);
bool pmcpin_set_end(struct pmcpin_set *set);
bool pmcpin_set_has_owner(struct pmcpin_set *set);
unsigned int pmcpin_set_nr_threads(struct pmcpin_set *set);
void pmcpin_set_disturb(struct pmcpin_set *set, u32 why);
void pmcpin_set_add_drift(struct pmcpin_set *set, const struct pmcpin_context *context, u64 slots);
void pmcpin_set_note_uncounted(struct pmcpin_set *set);

struct pmcpin_context *pmcpin_context_claim(struct pmcpin_set *set);
struct pmcpin_context *pmcpin_context_for_cpu(struct pmcpin_set *set, unsigned int index);
void pmcpin_context_reset(struct pmcpin_context *context);
void pmcpin_context_restart_topdown(struct pmcpin_context *context);
void pmcpin_context_release(struct pmcpin_context *context);

void pmcpin_sets_visit_here(void (*visit)(struct pmcpin_set *set));
unsigned int pmcpin_sets_find_threads(const struct cpumask *cpus);
void pmcpin_sets_visit_contexts(void (*visit)(struct pmcpin_context *context));
void pmcpin_sets_exit(void);

/* totals.c */
void pmcpin_set_rebase(struct pmcpin_set *set);
void pmcpin_set_sum(struct pmcpin_set *set, bool all, u64 *values);
void pmcpin_set_sum_tallies(const struct pmcpin_set *set, struct pmcpin_tallies *sum);
void pmcpin_set_publish(struct pmcpin_set *set);
void pmcpin_publish_totals(struct pmcpin_context *context);

#endif /* PMCPIN_SET_H */
