// SPDX-License-Identifier: GPL-2.0
/*
 * The context switch.
 *
 * A thread that leaves a CPU reads its counters, and they stay in the registers. Unless
 * the next thread is bound for user mode without a set, it leaves lazily: the grant stays,
 * and so do counters that stand still in the kernel, until pmcpin_cpu_settle().
 * What it takes to come back depends on what has happened:
 *
 *	nothing, and they still read the same	start them, if they were stopped
 *	another set has run here		load() them
 *	anything else				check_and_load()
 *
 * A context that counts and has no features is plain. Each entry point tests that once, and
 * has its own copy of the code for it.
 */

#include <linux/sched.h>
#include <linux/smp.h>

#include "cpu.h"
#include "save.h"
#include "switch.h"
#include "trace.h"

static enum pmcpin_mode wanted_mode(const struct pmcpin_context *context)
{
	bool counts = READ_ONCE(context->set->running) && !context->before_exec;

	return counts ? PMCPIN_MODE_COUNTING : PMCPIN_MODE_STOPPED;
}

static __always_inline bool unchanged(const struct pmcpin_context *context)
{
	const struct pmcpin_pmc *pmc = context->first, *end = context->end;

	do {
		if (unlikely(pmcpin_core_read(pmc->ecx) != pmc->raw))
			return false;
	} while (++pmc != end);
	return true;
}

static __always_inline void stop_counters(struct pmcpin_cpu *cpu, struct pmcpin_context *context,
					  bool plain)
{
	if (!plain && !pmcpin_is_counting(context))
		return;
	if (unlikely(!pmcpin_core_stop(&cpu->core, context->program)))
		pmcpin_cpu_reprogrammed(cpu);
	if (!plain)
		pmcpin_call_hooks(context, HOOK_STOP);
	pmcpin_save(context, plain);
	pmcpin_note_stopped();
}

static noinline void stop_any(struct pmcpin_context *context)
{
	stop_counters(this_cpu_ptr(&pmcpin_cpu), context, false);
}

static __always_inline void start_counters(struct pmcpin_cpu *cpu, struct pmcpin_context *context,
					   const struct pmcpin_program *program, bool plain)
{
	if (!plain && !pmcpin_is_counting(context))
		return;
	pmcpin_note_running();
	if (!plain)
		pmcpin_call_hooks(context, HOOK_START);
	if (unlikely(!pmcpin_core_start(&cpu->core, program)))
		pmcpin_cpu_reprogrammed(cpu);
}

/* Makes sure that pmcpin_switch_sync() will reach this CPU. Returns false if the set has ended. */
static bool join(struct pmcpin_cpu *cpu, struct pmcpin_set *set)
{
	if (unlikely(!cpumask_test_cpu(smp_processor_id(), to_cpumask(set->cpus))) &&
	    !READ_ONCE(set->dead)) {
		/* What was done here before is not held against this set. */
		pmcpin_cpu_check_controls(cpu);
		cpumask_set_cpu(smp_processor_id(), to_cpumask(set->cpus));
		/* Pairs with pmcpin_switch_sync(): it sees our bit, or we see its change. */
		smp_mb__after_atomic();
	}
	return !READ_ONCE(set->dead);
}

static __always_inline void write_counters(const struct pmcpin_context *context)
{
	const struct pmcpin_pmc *pmc = context->first, *end = context->end;

	do
		pmcpin_core_write(pmc->counter, pmc->raw);
	while (++pmc != end);
}

static __always_inline void write_registers(struct pmcpin_cpu *cpu, struct pmcpin_context *context,
					    bool plain)
{
	const struct pmcpin_program *program = context->program;

	pmcpin_cpu_stop_left_on(cpu);
	if (plain || !program->slow_load) {
		if (unlikely(!pmcpin_core_prepare(&cpu->core, program)))
			pmcpin_cpu_recover(cpu);
		write_counters(context);
	}
	if (!plain)
		pmcpin_call_hooks(context, HOOK_LOAD);
	cpu->held = context;
	start_counters(cpu, context, program, plain);
}

static noinline void load_any(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	write_registers(cpu, context, false);
}

/* Neither the counters that were left on nor this plain context's move in the kernel. */
static __always_inline void overwrite(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	const struct pmcpin_program *program = context->program;

	if (unlikely(!pmcpin_core_select(&cpu->core, program->control)))
		pmcpin_cpu_recover(cpu);
	pmcpin_core_zero_others(&cpu->core, program->counters);
	write_counters(context);
	cpu->held = context;
	if (cpu->left_on == program->counters)
		pmcpin_note_running();
	else
		start_counters(cpu, context, program, true);
	cpu->left_on = 0;
}

/* A host that is short of counters drops one for good, if two sets' are on for a moment. */
static __always_inline bool may_overwrite(const struct pmcpin_cpu *cpu,
					  const struct pmcpin_program *program)
{
	return cpu->left_on && program->stays_on &&
	       (cpu->left_on == program->counters || !READ_ONCE(pmcpin_backing.varies));
}

static noinline void load(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	trace_pmcpin_load(context);
	if (!pmcpin_is_plain(context))
		load_any(cpu, context);
	else if (may_overwrite(cpu, context->program))
		overwrite(cpu, context);
	else
		write_registers(cpu, context, true);
}

/* PMCPIN_DISTURBED_* if this CPU's registers are perf's or a whole-CPU set's; else zero. */
static u32 why_not_ours(const struct pmcpin_cpu *cpu, const struct pmcpin_context *context)
{
	if (unlikely(!pmcpin_is_held(smp_processor_id())))
		return PMCPIN_DISTURBED_NOT_HELD;
	return unlikely(cpu->resident && cpu->resident != context) ? PMCPIN_DISTURBED_CPU_SET : 0;
}

/* Marks the set with @why, unless the context is stopped anyway. */
void pmcpin_switch_cannot_count(struct pmcpin_context *context, u32 why)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	if (wanted_mode(context) != PMCPIN_MODE_STOPPED)
		pmcpin_set_disturb(context->set, why);
	context->mode = PMCPIN_MODE_STOPPED;
	if (why_not_ours(cpu, context))
		return;

	/* A thread keeps its grant, so it must not find another's counts here. */
	if (!cpu->taken)
		pmcpin_cpu_take(cpu);
	cpu->held = NULL;
	if (!pmcpin_core_prepare(&cpu->core, &pmcpin_no_program))
		pmcpin_cpu_recover(cpu);
}

/* Adds up the counters and leaves them running. That also finds one that perf has cleared. */
void pmcpin_switch_save(struct pmcpin_context *context)
{
	if (!context || !pmcpin_is_counting(context))
		return;
	/* A counter that samples can be added up only while it stands. */
	if (context->features & BIT(FEATURE_PEBS)) {
		stop_any(context);
		start_counters(this_cpu_ptr(&pmcpin_cpu), context, context->program, false);
	} else {
		pmcpin_save(context, !context->features);
		pmcpin_note_running();
	}
}

/* The context's program is for another core type. Returns whether it has one to load now. */
static noinline bool change_program(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	const struct pmcpin_program *program =
		pmcpin_plan_find(&context->set->plan, cpu->core.type);

	if (program)
		pmcpin_context_use(context, program);
	else
		pmcpin_switch_cannot_count(context, PMCPIN_DISTURBED_CORE_TYPE);
	return program;
}

static noinline void check_and_load(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	lockdep_assert_irqs_disabled();
	context->epoch = 0;
	pmcpin_cpu_stop_left_on(cpu);
	if (unlikely(!join(cpu, context->set))) {
		context->mode = PMCPIN_MODE_INERT;
		context->granted = false;
		return;
	}

	if (unlikely(context->cpu != smp_processor_id())) {
		if (context->cpu >= 0) {
			context->tallies->migrations++;
			/* A tool may have had this CPU since the set was last here. */
			pmcpin_cpu_check_controls(cpu);
		}
		context->cpu = smp_processor_id();
	}

	if (unlikely(context->features & BIT(FEATURE_CPU_OWNER))) {
		pmcpin_call_hooks(context, HOOK_LOAD);
		return;
	}
	if (why_not_ours(cpu, context)) {
		pmcpin_switch_cannot_count(context, why_not_ours(cpu, context));
		return;
	}
	if (unlikely(context->program->core_type != cpu->core.type) &&
	    !change_program(cpu, context))
		return;
	if (unlikely(!cpu->taken))
		pmcpin_cpu_take(cpu);
	if (unlikely(context->program->claims & cpu->core.foreign)) {
		pmcpin_switch_cannot_count(context, PMCPIN_DISTURBED_WITHHELD);
		return;
	}
	if (unlikely(!pmcpin_limit_admits(&cpu->limit, context->program->claims))) {
		pmcpin_switch_cannot_count(context, PMCPIN_DISTURBED_UNBACKED);
		return;
	}
	context->epoch = cpu->epoch;
	context->mode = wanted_mode(context);
	load(cpu, context);
}

/* Counters have moved without their thread: firmware or a guest ran them, or somebody wrote. */
static noinline void repair(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	pmcpin_cpu_check_controls(cpu);
	pmcpin_cpu_stop(cpu);
	cpu->core.used = cpu->core.type->caps.counters;
	pmcpin_core_take_overflows(&cpu->core, pmcpin_core_ours(&cpu->core));
	load(cpu, context);
}

static __always_inline void restore(struct pmcpin_cpu *cpu, struct pmcpin_context *context,
				    bool plain)
{
	if (unlikely(context->epoch != cpu->epoch)) {
		check_and_load(cpu, context);
	} else if (unlikely(cpu->held != context)) {
		load(cpu, context);
	} else if (unlikely(!unchanged(context))) {
		repair(cpu, context);
	} else if (cpu->left_on) {
		cpu->left_on = 0;
		pmcpin_note_running();
	} else {
		start_counters(cpu, context, context->program, plain);
	}
}

/* Skips an inert context, for which sync_cpu() may already have called HOOK_SCHED_OUT. */
void pmcpin_call_sched_in_hooks(struct pmcpin_context *context)
{
	if (context->mode != PMCPIN_MODE_INERT)
		pmcpin_call_hooks(context, HOOK_SCHED_IN);
}

static __always_inline void enter(struct pmcpin_cpu *cpu, struct pmcpin_context *context,
				  bool plain)
{
	cpu->active = context;
	if (!cpu->notifying) {
		cpu->notifying = true;
		user_return_notifier_register(&cpu->on_return);
	}
	restore(cpu, context, plain);
	if (!plain)
		pmcpin_call_sched_in_hooks(context);
}

static __always_inline void leave_counters_on(struct pmcpin_cpu *cpu,
					      struct pmcpin_context *context, bool plain)
{
	u64 counters = context->program->counters;
	u32 msr = pmcpin_pmu.global_msr;

	cpu->left_on = counters;
	if (likely(msr) && unlikely(!pmcpin_core_enables(&cpu->core, msr, counters)))
		pmcpin_cpu_reprogrammed(cpu);
	pmcpin_save(context, plain);
	pmcpin_note_stopped();
}

static __always_inline void leave(struct pmcpin_cpu *cpu, struct pmcpin_context *context,
				  bool lazily, bool plain)
{
	lockdep_assert_irqs_disabled();
	if (!plain)
		pmcpin_call_hooks(context, HOOK_SCHED_OUT);
	if (lazily && likely(context->program->stays_on) && (plain || pmcpin_is_counting(context)))
		leave_counters_on(cpu, context, plain);
	else
		stop_counters(cpu, context, plain);
	cpu->active = NULL;
	if (lazily)
		return;
	pmcpin_cpu_stop_notifying(cpu);
	if (unlikely(cpu->going_down))
		pmcpin_cpu_give_back(cpu);
}

noinline void pmcpin_switch_attach(struct pmcpin_context *context)
{
	enter(this_cpu_ptr(&pmcpin_cpu), context, false);
}

static noinline void leave_any(struct pmcpin_context *context, bool lazily)
{
	leave(this_cpu_ptr(&pmcpin_cpu), context, lazily, false);
}

void pmcpin_switch_detach(struct pmcpin_context *context)
{
	pmcpin_cpu_check_controls(this_cpu_ptr(&pmcpin_cpu));
	leave_any(context, false);
}

static void sched_in(struct preempt_notifier *notifier, int id)
{
	struct pmcpin_context *context = container_of(notifier, struct pmcpin_context, notifier);
	unsigned long flags;

	local_irq_save(flags);
	if (pmcpin_is_plain(context))
		enter(this_cpu_ptr(&pmcpin_cpu), context, true);
	else
		pmcpin_switch_attach(context);
	local_irq_restore(flags);
}

/* A guess, which only saves work: a kernel thread runs no user code, and a set may take over. */
static __always_inline bool may_spare_settling(const struct task_struct *next)
{
	return !next->mm || !hlist_empty(&next->preempt_notifiers);
}

/* The scheduler has turned interrupts off, and holds its run queue's lock. */
static void sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct pmcpin_context *context = container_of(notifier, struct pmcpin_context, notifier);
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	context->tallies->switches++;
	if (!may_spare_settling(next) || unlikely(cpu->going_down)) {
		if (pmcpin_is_plain(context))
			leave(cpu, context, false, true);
		else
			leave_any(context, false);
		return;
	}

	/* If the flag were still ours, the switch would take its slow path to do this. */
	propagate_user_return_notify(current, next);
	if (pmcpin_is_plain(context) && likely(context->program->stays_on))
		leave(cpu, context, true, true);
	else
		leave_any(context, true);
}

struct preempt_ops pmcpin_switch_ops __ro_after_init = {
	.sched_in = sched_in,
	.sched_out = sched_out,
};

/* Stops the counters and saves them. The set may then be changed. */
void pmcpin_switch_pause(struct pmcpin_context *context)
{
	lockdep_assert_irqs_disabled();
	if (pmcpin_is_plain(context))
		stop_counters(this_cpu_ptr(&pmcpin_cpu), context, true);
	else
		stop_any(context);
	if (pmcpin_is_counting(context))
		context->mode = PMCPIN_MODE_STOPPED;
}

/* After a pause in which the events and the counts have stayed as they were. */
void pmcpin_switch_resume(struct pmcpin_context *context)
{
	lockdep_assert_irqs_disabled();
	context->mode = wanted_mode(context);
	if (pmcpin_is_plain(context))
		restore(this_cpu_ptr(&pmcpin_cpu), context, true);
	else
		restore(this_cpu_ptr(&pmcpin_cpu), context, false);
}

/* After any other. */
void pmcpin_switch_reload(struct pmcpin_context *context)
{
	check_and_load(this_cpu_ptr(&pmcpin_cpu), context);
}

static bool refresh(struct pmcpin_cpu *cpu, struct pmcpin_context *context, struct pmcpin_set *set)
{
	if (!context || context->set != set)
		return false;
	stop_any(context);
	check_and_load(cpu, context);
	return true;
}

static void sync_cpu(void *set)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	pmcpin_cpu_stop_left_on(cpu);
	pmcpin_cpu_check_controls(cpu);
	pmcpin_cpu_invalidate(cpu);
	refresh(cpu, cpu->resident, set);
	if (refresh(cpu, cpu->active, set) && cpu->active->mode == PMCPIN_MODE_INERT)
		pmcpin_call_hooks(cpu->active, HOOK_SCHED_OUT);
}

/*
 * On return, each context of @set has saved its counts so far, and obeys the
 * set's running and dead before it next counts. The CPUs have had their controls checked.
 */
void pmcpin_switch_sync(struct pmcpin_set *set)
{
	might_sleep();
	/* Pairs with join(). */
	smp_mb();
	on_each_cpu_mask(to_cpumask(set->cpus), sync_cpu, set, true);
}

static void harvest_cpu(void *unused)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);
	struct pmcpin_context *context = cpu->resident ?: cpu->active;

	if (!context || !pmcpin_is_counting(context))
		return;
	/* Loading them anew is what keeps the topdown slots from wrapping. */
	if (context->features & BIT(FEATURE_TOPDOWN)) {
		stop_any(context);
		load(cpu, context);
	} else {
		pmcpin_switch_save(context);
	}
}

/* Adds up whatever counts on @cpu. */
void pmcpin_switch_harvest(unsigned int cpu)
{
	might_sleep();
	smp_call_function_single(cpu, harvest_cpu, NULL, true);
}

void __init pmcpin_switch_init(void)
{
	unsigned int i;

	for_each_possible_cpu(i)
		per_cpu(pmcpin_cpu, i).epoch = i + 1;
	preempt_notifier_inc();
}

void pmcpin_switch_exit(void)
{
	preempt_notifier_dec();
}
