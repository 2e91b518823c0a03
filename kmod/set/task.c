// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's life in a set: attach, fork, exec and exit.
 *
 * The scheduler walks a thread's notifiers without a lock, so only the thread
 * itself may edit them. When a set ends under a thread, its context therefore
 * stays, inert, until that thread exits, execs or attaches anew, or we unload.
 */

#include <linux/binfmts.h>
#include <linux/cred.h>
#include <linux/stop_machine.h>
#include <linux/tracepoint.h>

#include "cpu.h"
#include "switch.h"
#include "task.h"
#include "trace.h"

/* @task is current, or has never run. */
static void link_context(struct pmcpin_context *context, struct task_struct *task)
{
	lockdep_assert_irqs_disabled();
	trace_pmcpin_attach(context->set, task);
	preempt_notifier_init(&context->notifier, &pmcpin_switch_ops);
	hlist_add_head(&context->notifier.link, &task->preempt_notifiers);
}

static void unlink_context(struct pmcpin_context *context)
{
	hlist_del_init(&context->notifier.link);
	pmcpin_context_release(context);
}

static void detach(struct pmcpin_context *context)
{
	pmcpin_switch_detach(context);
	if (context->set->flags & PMCPIN_INHERIT)
		atomic64_add(current->min_flt + current->maj_flt, &context->set->faults);
	trace_pmcpin_detach(context->set, current);
	unlink_context(context);
}

static void detach_if_attached(void)
{
	unsigned long flags;

	local_irq_save(flags);
	if (pmcpin_current_context())
		detach(pmcpin_current_context());
	local_irq_restore(flags);
}

/* Whether the caller is in a set that has not ended. Only the caller can make that true. */
bool pmcpin_task_is_busy(void)
{
	struct pmcpin_context *context = pmcpin_current_context();

	return context && !READ_ONCE(context->set->dead);
}

/* Makes the caller, which is not busy, the owner of @set, which is ready. */
void pmcpin_task_attach(struct pmcpin_set *set)
{
	struct pmcpin_context *context;

	lockdep_assert_held(&set->mutex);
	detach_if_attached();

	local_irq_disable();
	context = pmcpin_context_claim(set);
	context->before_exec = set->flags & PMCPIN_START_ON_EXEC;
	link_context(context, current);
	pmcpin_switch_attach(context);
	pmcpin_set_publish(set);
	local_irq_enable();
}

/* Takes the caller out of @set, if it is in it. */
void pmcpin_task_detach(struct pmcpin_set *set)
{
	struct pmcpin_context *context = pmcpin_current_context();

	if (context && context->set == set)
		detach_if_attached();
}

/*
 * The probes run as the task in question, perhaps with preemption on. They look
 * for its context with interrupts off, which also keeps unlink_all() away.
 */

/* io_uring's threads never reach user mode, so they need a context only if the kernel counts. */
static bool inherits(struct pmcpin_set *set, const struct task_struct *child)
{
	if (!(set->flags & PMCPIN_INHERIT))
		return false;
	for (unsigned int i = 0; i < set->page->nr_counters; i++)
		if (!(child->flags & PF_IO_WORKER) ||
		    set->page->counters[i].flags & PMCPIN_COUNT_KERNEL)
			return true;
	atomic64_inc(&set->io_threads);
	return false;
}

/* Unlike sched_process_fork, this also sees the threads that io_uring and vhost make. */
static void probe_fork(void *data, TASK_NEWTASK_ARGS)
{
	struct pmcpin_context *context, *inherited;
	unsigned long flags;

	local_irq_save(flags);
	context = pmcpin_current_context();
	if (context && inherits(context->set, child)) {
		inherited = pmcpin_context_claim(context->set);
		if (inherited) {
			inherited->before_exec = context->before_exec;
			inherited->execs = context->execs;
			link_context(inherited, child);
		} else {
			pmcpin_set_note_uncounted(context->set);
		}
	}
	local_irq_restore(flags);
}

/* Set-uid, or made non-dumpable by begin_new_exec(): what it does is not the user's to see. */
static bool is_secure_exec(const struct linux_binprm *bprm)
{
	return bprm->secureexec || bprm->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP ||
	       !uid_eq(current_euid(), current_uid()) || !gid_eq(current_egid(), current_gid());
}

static void exec_context(struct pmcpin_context *context, const struct linux_binprm *bprm)
{
	struct pmcpin_set *set = context->set;

	if (!(set->flags & PMCPIN_KEEP_ON_EXEC) || READ_ONCE(set->dead)) {
		detach(context);
	} else if (is_secure_exec(bprm)) {
		pmcpin_set_note_uncounted(set);
		detach(context);
	} else {
		/* The switch to the new mm may have let perf zero a counter. */
		pmcpin_switch_pause(context);
		if (context->before_exec && pmcpin_is_owner(context))
			set->at_exec = *context->tallies;
		context->before_exec = false;
		context->execs++;
		pmcpin_call_hooks(context, HOOK_EXEC);
		pmcpin_switch_resume(context);
		if (pmcpin_is_owner(context))
			pmcpin_set_publish(set);
	}
}

static void probe_exec(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	unsigned long flags;

	local_irq_save(flags);
	if (pmcpin_current_context())
		exec_context(pmcpin_current_context(), bprm);
	local_irq_restore(flags);
}

static void probe_exit(void *data, SCHED_PROCESS_EXIT_ARGS)
{
	detach_if_attached();
}

/* These tracepoints are not exported, but may be found by name. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "task_newtask", probe_fork },
	{ "sched_process_exec", probe_exec },
	{ "sched_process_exit", probe_exit },
};

static void __init match_probe(struct tracepoint *tracepoint, void *data)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++)
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
}

static void unregister_probes(unsigned int nr)
{
	while (nr--)
		tracepoint_probe_unregister(probes[nr].tracepoint, probes[nr].function, NULL);
	tracepoint_synchronize_unregister();
}

int __init pmcpin_tasks_init(void)
{
	for_each_kernel_tracepoint(match_probe, NULL);

	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++) {
		struct probe *probe = &probes[i];
		int err = -ENOENT;

		if (probe->tracepoint)
			err = tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
		if (err) {
			pr_err("cannot probe the tracepoint %s: error %d\n", probe->name, err);
			unregister_probes(i);
			return err;
		}
	}
	return 0;
}

/* Every thread that has a context is switched out, and not in the middle of its list. */
static int unlink_all(void *unused)
{
	pmcpin_sets_visit_contexts(unlink_context);
	return 0;
}

/* Every set has ended. Until its context is unlinked, a thread must not exit unseen. */
void pmcpin_tasks_exit(void)
{
	/* Without CONFIG_SMP, stop_machine() does not switch the caller out. */
	detach_if_attached();
	stop_machine(unlink_all, NULL, NULL);
	unregister_probes(ARRAY_SIZE(probes));
}
