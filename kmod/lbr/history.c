// SPDX-License-Identifier: GPL-2.0
/*
 * The stack's entries carry no owner, and an idle state may erase them. So a thread
 * starts with an empty stack each time that it gets a CPU, and what it finds there
 * when it leaves is joined to its history in memory. Only a call stack is written
 * back, since later returns have to take their calls off it. With
 * PMCPIN_BRANCHES_NO_HISTORY, a thread that leaves reads nothing and forgets everything.
 *
 * Where the kernel is recorded, the way to a request would push everything else out
 * of the stack. It is then also read at each return to user mode, and a request
 * leaves out what the kernel has done since.
 */

#include <linux/kernel.h>
#include <linux/string.h>

#include "history.h"

static bool records_kernel(const struct pmcpin_history *history)
{
	return history->filter & PMCPIN_BRANCHES_KERNEL;
}

static bool is_call_stack(const struct pmcpin_history *history)
{
	return history->filter & PMCPIN_BRANCHES_CALL_STACK;
}

static struct pmcpin_branch_stack *newest(struct pmcpin_history *history)
{
	return records_kernel(history) ? &history->recent : &history->kept;
}

/* Architectural LBR gives all ones for an address in a mode that it does not record. */
static u32 mode_of(u64 address)
{
	if (address == U64_MAX)
		return 0;
	return (s64)address < 0 ? PMCPIN_BRANCHES_KERNEL : PMCPIN_BRANCHES_USER;
}

static void empty(struct pmcpin_branch_stack *stack)
{
	stack->nr = 0;
	stack->cut = false;
	stack->stale = false;
}

/* Some filters go by where a branch ends, and so show the kernel to user mode. */
static void filter_by_mode(struct pmcpin_branch_stack *stack, u32 filter)
{
	unsigned int nr = 0;

	/* The oldest may have been timed from another thread's branch. */
	if (stack->nr)
		stack->entries[stack->nr - 1].cycles = 0;

	for (unsigned int i = 0; i < stack->nr; i++) {
		const struct pmcpin_branch *branch = &stack->entries[i];

		if (mode_of(branch->from) & filter && mode_of(branch->to) & filter)
			stack->entries[nr++] = *branch;
		else if (nr)
			stack->entries[nr - 1].cycles = 0;
	}
	stack->nr = nr;
}

/* Moves the branches of @new to @old, which they follow. */
static void append(struct pmcpin_branch_stack *old, struct pmcpin_branch_stack *new)
{
	unsigned int nr = new->nr, kept = new->cut ? 0 : min(old->nr, pmcpin_lbr.info.depth - nr);

	if (nr) {
		memmove(old->entries + nr, old->entries, kept * sizeof(*old->entries));
		memcpy(old->entries, new->entries, nr * sizeof(*old->entries));
		if (old->stale && !new->cut)
			old->entries[nr - 1].flags |= PMCPIN_BRANCH_AFTER_GAP;
		old->cut |= new->cut || kept < old->nr;
		old->nr = nr + kept;
		old->stale = new->stale;
	} else {
		old->stale |= new->cut || new->stale;
	}
	empty(new);
}

/* After a gap, returns would take the wrong calls off. So stale and cut are never cleared. */
static void keep_calls(struct pmcpin_branch_stack *kept, const struct pmcpin_branch_stack *batch)
{
	kept->stale |= batch->stale;
	kept->cut |= batch->cut;
	kept->nr = batch->stale ? 0 : batch->nr;
	/* The other details are not written back. */
	for (unsigned int i = 0; i < kept->nr; i++)
		kept->entries[i] = (struct pmcpin_branch){ .from = batch->entries[i].from,
							   .to = batch->entries[i].to };
}

static void start(struct pmcpin_history *history)
{
	lockdep_assert_irqs_disabled();
	if (!history->loaded || history->recording || history->frozen || history->in_request)
		return;
	pmcpin_lbr.ops->start(&history->state, is_call_stack(history) ? &history->kept : NULL);
	history->recording = true;
}

/* Stops without reading the stack. */
static void discard(struct pmcpin_history *history)
{
	lockdep_assert_irqs_disabled();
	/* KVM reads DEBUGCTL before we hear of the entry, and writes it back after the exit. */
	if (history->recording || history->interrupted) {
		pmcpin_lbr.ops->stop();
		pmcpin_lbr.ops->give_back(&history->state);
	}
	history->recording = false;
	history->interrupted = false;
}

static void add_batch(struct pmcpin_history *history, struct pmcpin_branch_stack *stack)
{
	if (is_call_stack(history))
		keep_calls(stack, &history->batch);
	else
		append(stack, &history->batch);
}

static void stop(struct pmcpin_history *history)
{
	struct pmcpin_branch_stack *batch = &history->batch;
	enum pmcpin_lbr_end end;

	lockdep_assert_irqs_disabled();
	if (!history->recording) {
		discard(history);
		return;
	}
	end = pmcpin_lbr.ops->check(&history->state, pmcpin_lbr.ops->stop());
	history->recording = false;

	empty(batch);
	if (end != LBR_REPROGRAMMED)
		pmcpin_lbr.ops->read(batch, pmcpin_lbr.info.depth);
	pmcpin_lbr.ops->give_back(&history->state);
	batch->stale = end != LBR_RAN;
	filter_by_mode(batch, history->filter);
	add_batch(history, newest(history));
}

/*
 * Returns a copy of the history whose newest @limit are up to date, or NULL if that takes a
 * stop(). A stack for user mode stands still here, so it stays on and keeps its entries.
 */
static const struct pmcpin_branch_stack *peek(struct pmcpin_history *history, unsigned int limit)
{
	struct pmcpin_branch_stack *batch = &history->batch, *copy = &history->recent;
	const struct pmcpin_lbr_ops *ops = pmcpin_lbr.ops;
	unsigned int nr;

	if (limit == HISTORY_NO_LIMIT || !history->recording || records_kernel(history) ||
	    ops->check(&history->state, native_read_msr(ops->enable_msr)) != LBR_RAN)
		return NULL;

	/* One more shows whether the last has a gap before it, and whether its cycles hold. */
	empty(batch);
	ops->read(batch, min(limit + 1, pmcpin_lbr.info.depth));
	nr = batch->nr;
	filter_by_mode(batch, history->filter);
	if (batch->nr != nr)
		return NULL;

	history->kept.cut |= is_call_stack(history) && nr == pmcpin_lbr.info.depth;
	*copy = history->kept;
	add_batch(history, copy);
	return copy;
}

static void return_to_user(struct user_return_notifier *notifier)
{
	struct pmcpin_history *history = container_of(notifier, struct pmcpin_history, on_return);

	stop(history);
	append(&history->kept, &history->recent);
	history->in_request = false;
	start(history);
}

/* Brings @kept up to the system call of a request. start() goes on after it. */
static void stop_for_request(struct pmcpin_history *history)
{
	struct pmcpin_branch_stack *recent = &history->recent;
	unsigned int own = 0;

	stop(history);
	if (!records_kernel(history))
		return;
	history->in_request = true;

	while (own < recent->nr && mode_of(recent->entries[own].to) == PMCPIN_BRANCHES_KERNEL)
		recent->stale |= recent->entries[own++].flags & PMCPIN_BRANCH_AFTER_GAP;
	recent->nr -= own;
	memmove(recent->entries, recent->entries + own, recent->nr * sizeof(*recent->entries));
	/* Without user mode, nothing that was pushed out would have been shown. */
	recent->cut &= !!(history->filter & PMCPIN_BRANCHES_USER);
	append(&history->kept, recent);
}

/* For zeroed memory, in a request. */
void pmcpin_history_init(struct pmcpin_history *history, u32 filter)
{
	history->filter = filter;
	history->in_request = records_kernel(history);
	history->on_return.on_user_return = return_to_user;
	history->state.filter = pmcpin_lbr_encode(filter);
}

void pmcpin_history_load(struct pmcpin_history *history)
{
	if (WARN_ON_ONCE(history->loaded))
		return;
	history->loaded = true;
	if (records_kernel(history))
		user_return_notifier_register(&history->on_return);
	start(history);
}

static void forget(struct pmcpin_history *history)
{
	discard(history);
	empty(&history->kept);
	empty(&history->recent);
}

/* It need not be loaded. */
void pmcpin_history_unload(struct pmcpin_history *history)
{
	if (history->filter & PMCPIN_BRANCHES_NO_HISTORY && !history->frozen) {
		forget(history);
		history->kept.stale = true;
	} else {
		stop(history);
	}
	if (history->loaded && records_kernel(history))
		user_return_notifier_unregister(&history->on_return);
	history->loaded = false;
}

void pmcpin_history_forget(struct pmcpin_history *history)
{
	forget(history);
	start(history);
}

static void mark_gap(struct pmcpin_history *history, struct pmcpin_branch_stack *stack)
{
	stack->stale = true;
	if (is_call_stack(history))
		stack->nr = 0;
}

/* In place of pmcpin_history_load(), on a CPU whose stack is perf's. */
void pmcpin_history_miss(struct pmcpin_history *history)
{
	if (!history->frozen)
		mark_gap(history, newest(history));
}

/*
 * Leaves a gap until the thread next gets a CPU or makes a request; or, if the kernel is
 * recorded, returns to user mode.
 */
void pmcpin_history_interrupt(struct pmcpin_history *history)
{
	if (!history->recording)
		return;
	stop(history);
	mark_gap(history, newest(history));
	history->interrupted = true;
}

void pmcpin_history_freeze(struct pmcpin_history *history, bool frozen)
{
	stop_for_request(history);
	if (history->frozen && !frozen)
		mark_gap(history, &history->kept);
	history->frozen = frozen;
	start(history);
}

/* @branches is zeroed. With a @limit, it gets the beginning of what it would get without. */
void pmcpin_history_snapshot(struct pmcpin_history *history, struct pmcpin_branches *branches,
			     unsigned int limit)
{
	const struct pmcpin_branch_stack *kept = peek(history, limit);
	bool gap;

	if (!kept) {
		stop_for_request(history);
		kept = &history->kept;
	}
	branches->nr = min(kept->nr, limit);
	branches->filter = history->filter;
	branches->flags = history->frozen ? PMCPIN_SNAPSHOT_FROZEN : 0;
	memcpy(branches->entries, kept->entries, branches->nr * sizeof(*kept->entries));

	/* What was pushed out of a call stack is missed once the calls above it have returned. */
	gap = kept->stale ||
	      (is_call_stack(history) && kept->cut && kept->nr < pmcpin_lbr.info.depth);
	if (gap && (!is_call_stack(history) || !kept->nr))
		branches->flags |= PMCPIN_SNAPSHOT_GAP;
	else if (gap && kept->nr <= limit)
		branches->entries[kept->nr - 1].flags |= PMCPIN_BRANCH_AFTER_GAP;
	start(history);
}
