// SPDX-License-Identifier: GPL-2.0
/*
 * The requests about branches. They come only from the owner, which alone changes
 * its history, so they need no lock. The set's lease keeps perf off the stack.
 */

#include <linux/bitfield.h>
#include <linux/slab.h>

#include "branches.h"
#include "history.h"
#include "pmu/refusal.h"
#include "set/cpu.h"
#include "set/task.h"

void pmcpin_branches_sched_in(struct pmcpin_context *context)
{
	if (pmcpin_is_held(smp_processor_id()))
		pmcpin_history_load(context->history);
	else
		pmcpin_history_miss(context->history);
}

void pmcpin_branches_sched_out(struct pmcpin_context *context)
{
	pmcpin_history_unload(context->history);
}

void pmcpin_branches_exec(struct pmcpin_context *context)
{
	pmcpin_history_forget(context->history);
}

/* The guest's branches would pass for the thread's. */
void pmcpin_branches_enter_guest(struct pmcpin_context *context)
{
	pmcpin_history_interrupt(context->history);
}

static int check_filter(u32 filter, struct pmcpin_request *request)
{
	u32 missing = filter & ~pmcpin_lbr.info.filters;

	/* The kernel's calls do not pair with its returns across a switch. */
	if (filter & PMCPIN_BRANCHES_CALL_STACK &&
	    filter != (PMCPIN_BRANCHES_CALL_STACK | PMCPIN_BRANCHES_USER))
		return pmcpin_refuse(request, PMCPIN_REASON_MALFORMED);
	if (pmcpin_lbr.info.reason)
		return pmcpin_refuse(request, pmcpin_lbr.info.reason);
	if (missing)
		return pmcpin_refuse_at(request, PMCPIN_REASON_BRANCH_FILTER, __ffs(missing));
	return filter & PMCPIN_BRANCHES_KERNEL ? pmcpin_check_privilege(request, -1) : 0;
}

static void replace_history(struct pmcpin_context *owner, struct pmcpin_history *history)
{
	struct pmcpin_history *former = owner->history;

	local_irq_disable();
	if (former)
		pmcpin_history_unload(former);
	owner->history = history;
	WRITE_ONCE(owner->set->page->frozen, false);
	owner->features &= ~BIT(FEATURE_LBR);
	if (history)
		owner->features |= BIT(FEATURE_LBR);
	if (history && owner->mode != PMCPIN_MODE_INERT)
		pmcpin_branches_sched_in(owner);
	local_irq_enable();
	kfree(former);
}

int pmcpin_branches_record(struct pmcpin_set *set, struct pmcpin_request *request)
{
	struct pmcpin_context *owner = pmcpin_owned(set);
	struct pmcpin_history *history = NULL;
	u32 filter = request->flags;
	int err;

	if (!owner)
		return pmcpin_refuse(request, PMCPIN_REASON_NOT_OWNER);
	if (filter) {
		if (!(filter & ~(LBR_MODES | PMCPIN_BRANCHES_NO_HISTORY)))
			filter |= PMCPIN_BRANCHES_ANY;
		if (!(filter & PMCPIN_BRANCHES_KERNEL))
			filter |= PMCPIN_BRANCHES_USER;
		err = check_filter(filter & ~PMCPIN_BRANCHES_NO_HISTORY, request);
		if (err)
			return err;
		history = kzalloc(sizeof(*history), GFP_KERNEL_ACCOUNT);
		if (!history)
			return -ENOMEM;
		pmcpin_history_init(history, filter);
	}
	replace_history(owner, history);
	return 0;
}

int pmcpin_branches_snapshot(struct pmcpin_set *set, struct pmcpin_branches *branches)
{
	u32 newest = FIELD_GET(PMCPIN_SNAPSHOT_NEWEST_MASK, branches->request.flags);
	struct pmcpin_context *owner = pmcpin_owned(set);

	if (!owner)
		return pmcpin_refuse(&branches->request, PMCPIN_REASON_NOT_OWNER);
	if (!owner->history)
		return pmcpin_refuse(&branches->request, PMCPIN_REASON_NO_BRANCHES);

	local_irq_disable();
	pmcpin_history_snapshot(owner->history, branches, newest ? newest - 1 : HISTORY_NO_LIMIT);
	local_irq_enable();

	/* Only now, since the check would push branches out. A refusal copies nothing. */
	if (branches->filter & PMCPIN_BRANCHES_KERNEL)
		return pmcpin_check_privilege(&branches->request, -1);
	return 0;
}

int pmcpin_branches_freeze(struct pmcpin_set *set, bool frozen)
{
	struct pmcpin_context *owner = pmcpin_owned(set);

	if (!owner)
		return -EPERM;
	if (!owner->history)
		return -EINVAL;

	local_irq_disable();
	pmcpin_history_freeze(owner->history, frozen);
	WRITE_ONCE(set->page->frozen, frozen);
	local_irq_enable();
	return 0;
}
