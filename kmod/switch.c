// SPDX-License-Identifier: GPL-2.0
/*
 * The hot paths: a context switch, and a return to user mode.
 *
 * A thread that leaves a CPU stops its counters and reads them, and they stay
 * in the registers. What it takes to come back depends on what has happened:
 *
 *	nothing, and they still read the same	start them
 *	another set has run here		load() them
 *	anything else				check_and_load()
 */

#include <linux/smp.h>

#include "branches.h"
#include "cpu.h"
#include "pce.h"
#include "pebs/pebs.h"
#include "pmu/overflow.h"
#include "save.h"
#include "switch.h"
#include "trace.h"

static enum pmcpin_mode wanted_mode(const struct pmcpin_context *context)
{
	return READ_ONCE(context->set->running) && !context->before_exec ? context->running_mode :
									   PMCPIN_MODE_STOPPED;
}

static __always_inline bool unchanged(const struct pmcpin_context *context)
{
	const struct pmcpin_slot *slot = context->first, *end = context->end;

	do {
		if (unlikely(pmcpin_core_read(slot->ecx) != slot->raw))
			return false;
	} while (++slot != end);
	return true;
}

/* A load of its own, or the compiler shares one and the hot path gains an instruction. */
static __always_inline bool is_sampling(const struct pmcpin_context *context)
{
	return READ_ONCE(context->mode) == PMCPIN_MODE_SAMPLING;
}

static noinline void halt_sampling(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	u32 disturbed;

	if (!pmcpin_core_stop(&cpu->core, context->program))
		pmcpin_cpu_reprogrammed(cpu);
	disturbed = pmcpin_store_stop(context);
	if (disturbed)
		pmcpin_set_disturb(context->set, disturbed);
	pmcpin_save(context);
	pmcpin_note_stopped();
}

static noinline void start_sampling(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	pmcpin_note_running();
	pmcpin_store_start(context);
	if (!pmcpin_core_start(&cpu->core, context->program))
		pmcpin_cpu_reprogrammed(cpu);
}

static __always_inline void halt_counters(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	if (likely(context->mode == PMCPIN_MODE_COUNTING)) {
		if (unlikely(!pmcpin_core_stop(&cpu->core, context->program)))
			pmcpin_cpu_reprogrammed(cpu);
		pmcpin_save(context);
		pmcpin_note_stopped();
	} else if (is_sampling(context)) {
		halt_sampling(cpu, context);
	}
}

static __always_inline void start_counters(struct pmcpin_cpu *cpu, struct pmcpin_context *context,
					   const struct pmcpin_program *program)
{
	if (likely(context->mode == PMCPIN_MODE_COUNTING)) {
		pmcpin_note_running();
		if (unlikely(!pmcpin_core_start(&cpu->core, program)))
			pmcpin_cpu_reprogrammed(cpu);
	} else if (is_sampling(context)) {
		start_sampling(cpu, context);
	}
}

/* Makes sure that pmcpin_switch_sync() will reach this CPU. Returns false if the set has ended. */
static bool join(struct pmcpin_cpu *cpu, struct pmcpin_set *set)
{
	if (unlikely(!cpumask_test_cpu(smp_processor_id(), to_cpumask(set->cpus))) &&
	    !READ_ONCE(set->dead)) {
		/* What was done here before is not held against this set. */
		pmcpin_cpu_audit(cpu);
		cpumask_set_cpu(smp_processor_id(), to_cpumask(set->cpus));
		/* Pairs with pmcpin_switch_sync(): it sees our bit, or we see its change. */
		smp_mb__after_atomic();
	}
	return !READ_ONCE(set->dead);
}

static noinline void recover(struct pmcpin_cpu *cpu)
{
	pmcpin_cpu_reprogrammed(cpu);
	pmcpin_core_wipe(pmcpin_core_ours(&cpu->core));
}

/* A narrow write loses the upper bits. A recorder needs them for a sample of 2^32 or more. */
static void truncate_slot(struct pmcpin_context *context, struct pmcpin_slot *slot)
{
	u64 kept = pmcpin_core_kept(slot->counter, slot->raw);
	u32 lost = ((slot->raw - kept) & slot->counter->mask) >> 32;
	struct pmcpin_page *page = context->set->page;

	slot->raw = kept;
	if (!lost || context != context->set->shown)
		return;
	WRITE_ONCE(page->truncated_at, rdtsc_ordered());
	/* Pairs with restore_upper_bits() in the library's recorder. */
	smp_wmb();
	page->counters[slot - context->slots].truncations += lost;
}

/*
 * Writing the metrics rounds what the CPU has gathered to 8 bits. So start afresh unless the
 * thread would notice, and leave alone what is still there. Else the page tells of the rounding.
 */
static void write_topdown(struct pmcpin_context *context)
{
	struct pmcpin_set *set = context->set;
	const struct pmcpin_slot *slots = &context->slots[set->plan.slots];
	const struct pmcpin_slot *metrics = &context->slots[set->plan.metrics];

	if (set->flags & PMCPIN_NO_RDPMC)
		pmcpin_context_restart_topdown(context);
	if (metrics->raw) {
		if (pmcpin_core_read(slots->ecx) == slots->raw &&
		    pmcpin_core_read(metrics->ecx) == metrics->raw)
			return;
		pmcpin_set_add_drift(set, context, slots->raw & slots->counter->mask);
	}
	/* They are shares of what the slots hold by then; see icl_set_topdown_event_period(). */
	pmcpin_core_write(slots->counter, slots->raw);
	pmcpin_core_write(metrics->counter, metrics->raw);
}

static noinline void write_special(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	bool topdown = context->program->counters & BIT_ULL(PMU_METRICS);

	if (!pmcpin_core_prepare_special(&cpu->core, context->program))
		recover(cpu);

	for (struct pmcpin_slot *slot = context->first; slot != context->end; slot++) {
		if (topdown && (slot->ecx == PMCPIN_SLOTS || slot->ecx == PMCPIN_METRICS))
			continue;
		truncate_slot(context, slot);
		pmcpin_core_write_special(slot->counter, slot->raw);
	}
	if (topdown)
		write_topdown(context);
}

static noinline void load(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	const struct pmcpin_program *program = context->program;
	struct pmcpin_slot *slot = context->first, *end = context->end;

	trace_pmcpin_load(context);
	if (unlikely(program->special)) {
		write_special(cpu, context);
	} else {
		if (unlikely(!pmcpin_core_prepare(&cpu->core, program)))
			recover(cpu);
		do
			pmcpin_core_write(slot->counter, slot->raw);
		while (++slot != end);
	}

	cpu->held = context;
	start_counters(cpu, context, program);
}

/* The context cannot count here. A thread keeps its grant, so the counters must still be wiped. */
static noinline void stand_aside(struct pmcpin_cpu *cpu, struct pmcpin_context *context, u32 why)
{
	if (wanted_mode(context) != PMCPIN_MODE_STOPPED)
		pmcpin_set_disturb(context->set, why);
	context->mode = PMCPIN_MODE_STOPPED;

	if (!cpu->taken)
		pmcpin_cpu_take(cpu);
	cpu->held = NULL;
	if (!pmcpin_core_prepare(&cpu->core, &pmcpin_no_program))
		recover(cpu);
}

/* Looks for a counter that perf has cleared. */
static noinline void save_if_counting(struct pmcpin_context *context)
{
	if (context && context->mode == PMCPIN_MODE_COUNTING) {
		pmcpin_save(context);
		pmcpin_note_running();
	} else if (context && is_sampling(context)) {
		halt_sampling(this_cpu_ptr(&pmcpin_cpu), context);
		start_sampling(this_cpu_ptr(&pmcpin_cpu), context);
	}
}

/* For the owner of a whole-CPU set, whose own context has no counters. */
static void watch(struct pmcpin_cpu *cpu, struct pmcpin_context *owner)
{
	owner->mode = PMCPIN_MODE_STOPPED;
	if (owner->set->shown->cpu == smp_processor_id() && !cpu->going_down)
		save_if_counting(cpu->resident);
	else if (!cpu->resident)
		stand_aside(cpu, owner, PMCPIN_DISTURBED_ELSEWHERE);
	else if (wanted_mode(owner) != PMCPIN_MODE_STOPPED)
		pmcpin_set_disturb(owner->set, PMCPIN_DISTURBED_ELSEWHERE);
}

/* The context's program is not for this kind of core. Returns whether it has one to load now. */
static noinline bool change_program(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	const struct pmcpin_program *program;

	if (context->program == &pmcpin_no_program) {
		watch(cpu, context);
		return false;
	}
	program = pmcpin_plan_find(&context->set->plan, cpu->core.kind);
	if (program)
		pmcpin_context_use(context, program);
	else
		stand_aside(cpu, context, PMCPIN_DISTURBED_CORE_TYPE);
	return program;
}

static noinline void check_and_load(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	context->epoch = 0;
	if (unlikely(!join(cpu, context->set))) {
		context->mode = PMCPIN_MODE_INERT;
		context->granted = false;
		return;
	}

	if (unlikely(context->cpu != smp_processor_id())) {
		if (context->cpu >= 0) {
			context->tallies->migrations++;
			/* A tool may have had this CPU since the set was last here. */
			pmcpin_cpu_audit(cpu);
		}
		context->cpu = smp_processor_id();
	}

	if (unlikely(context->program->kind != cpu->core.kind) && !change_program(cpu, context))
		return;
	if (unlikely(!cpu->taken))
		pmcpin_cpu_take(cpu);
	if (unlikely(context->program->claims & cpu->core.foreign)) {
		stand_aside(cpu, context, PMCPIN_DISTURBED_WITHHELD);
		return;
	}
	if (unlikely(!pmcpin_limit_admits(&cpu->limit, context->program->claims))) {
		stand_aside(cpu, context, PMCPIN_DISTURBED_UNBACKED);
		return;
	}
	context->epoch = cpu->epoch;
	context->mode = wanted_mode(context);
	load(cpu, context);
}

/* Stopped counters have moved: firmware or KVM started them, or perf or a tool wrote them. */
static noinline void repair(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	pmcpin_cpu_audit(cpu);
	pmcpin_core_stop(&cpu->core, &pmcpin_no_program);
	cpu->core.used = cpu->core.kind->shape.counters;
	pmcpin_core_take_overflows(&cpu->core, pmcpin_core_ours(&cpu->core));
	load(cpu, context);
}

static __always_inline void restore(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	if (unlikely(context->epoch != cpu->epoch))
		check_and_load(cpu, context);
	else if (unlikely(cpu->held != context))
		load(cpu, context);
	else if (unlikely(!unchanged(context)))
		repair(cpu, context);
	else
		start_counters(cpu, context, context->program);
}

static __always_inline void enter(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	cpu->active = context;
	user_return_notifier_register(&cpu->on_return);
	restore(cpu, context);
}

static __always_inline void leave(struct pmcpin_cpu *cpu, struct pmcpin_context *context)
{
	halt_counters(cpu, context);
	pmcpin_pce_revoke();
	user_return_notifier_unregister(&cpu->on_return);
	cpu->active = NULL;
	if (unlikely(cpu->going_down))
		pmcpin_cpu_give_back(cpu);
}

void pmcpin_switch_in(struct preempt_notifier *notifier, int id)
{
	unsigned long flags;

	local_irq_save(flags);
	enter(this_cpu_ptr(&pmcpin_cpu), container_of(notifier, struct pmcpin_context, notifier));
	local_irq_restore(flags);
}

/* The scheduler has turned interrupts off, and holds its run queue's lock. */
void pmcpin_switch_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct pmcpin_context *context = container_of(notifier, struct pmcpin_context, notifier);

	context->tallies->switches++;
	leave(this_cpu_ptr(&pmcpin_cpu), context);
}

struct preempt_ops pmcpin_switch_ops __ro_after_init = {
	.sched_in = pmcpin_switch_in,
	.sched_out = pmcpin_switch_out,
};

/*
 * Before the kernel sets PCE, perf_clear_dirty_counters() zeroes the counters
 * that perf once used. It does so even if PCE is set already, as when text_poke()
 * switches the mm and back, so look before each return.
 */
static noinline void kernel_set_pce(struct pmcpin_cpu *cpu)
{
	save_if_counting(cpu->resident ?: cpu->active);
}

static void return_to_user(struct user_return_notifier *notifier)
{
	struct pmcpin_cpu *cpu = container_of(notifier, struct pmcpin_cpu, on_return);
	unsigned long cr4;

	cpu->active->tallies->kernel_entries++;

	switch (pmcpin_pce_state(&cr4)) {
	case PCE_OURS:
		break;
	case PCE_CLEAR:
		if (likely(cpu->active->granted))
			pmcpin_pce_grant(cr4);
		break;
	case PCE_KERNELS:
		kernel_set_pce(cpu);
		break;
	}
}

void pmcpin_switch_attach(struct pmcpin_context *context)
{
	enter(this_cpu_ptr(&pmcpin_cpu), context);
}

void pmcpin_switch_detach(struct pmcpin_context *context)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	pmcpin_branches_unload(context);
	pmcpin_cpu_audit(cpu);
	leave(cpu, context);
}

/* Stops the counters and saves them. The set may then be changed. */
void pmcpin_switch_pause(struct pmcpin_context *context)
{
	halt_counters(this_cpu_ptr(&pmcpin_cpu), context);
	if (pmcpin_is_counting(context))
		context->mode = PMCPIN_MODE_STOPPED;
}

/* After a pause in which the events and the slots have stayed as they were. */
void pmcpin_switch_resume(struct pmcpin_context *context)
{
	context->mode = wanted_mode(context);
	restore(this_cpu_ptr(&pmcpin_cpu), context);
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
	halt_counters(cpu, context);
	check_and_load(cpu, context);
	return true;
}

static void sync_cpu(void *set)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	pmcpin_cpu_audit(cpu);
	pmcpin_cpu_invalidate(cpu);
	refresh(cpu, cpu->resident, set);
	if (!refresh(cpu, cpu->active, set))
		return;
	if (!cpu->active->granted)
		pmcpin_pce_revoke();
	if (cpu->active->mode == PMCPIN_MODE_INERT)
		pmcpin_branches_unload(cpu->active);
}

/*
 * On return, each context of @set has saved its counts so far, and obeys the
 * set's running and dead before it next counts. The CPUs have been audited.
 */
void pmcpin_switch_sync(struct pmcpin_set *set)
{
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
	/* Loading them anew is what keeps the slots from wrapping. */
	if (context->extras & CONTEXT_TOPDOWN) {
		halt_counters(cpu, context);
		load(cpu, context);
	} else {
		save_if_counting(context);
	}
}

/* Adds up whatever counts on @cpu. */
void pmcpin_switch_harvest(unsigned int cpu)
{
	smp_call_function_single(cpu, harvest_cpu, NULL, true);
}

void __init pmcpin_switch_init(void)
{
	unsigned int i;

	for_each_possible_cpu(i) {
		per_cpu(pmcpin_cpu, i).on_return.on_user_return = return_to_user;
		per_cpu(pmcpin_cpu, i).epoch = i + 1;
	}
	preempt_notifier_inc();
}

void pmcpin_switch_exit(void)
{
	preempt_notifier_dec();
}
