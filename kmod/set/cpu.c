// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's registers are taken when a set first runs there, and given back with
 * the lease or when the CPU goes offline. Other CPUs are left in peace.
 */

#include <linux/cpu.h>
#include <linux/smp.h>

#include "cpu.h"
#include "set.h"

DEFINE_PER_CPU_ALIGNED(struct pmcpin_cpu, pmcpin_cpu);
struct pmcpin_backing pmcpin_backing __read_mostly;
struct cpumask pmcpin_held_cpus __ro_after_init;

/* Each CPU changes its own bit. They mirror pmcpin_cpu.taken and .withheld. */
static struct cpumask taken_cpus;
static struct cpumask withholding_cpus;

static void note_withheld(struct pmcpin_cpu *cpu, u64 counters)
{
	if (cpu->withheld == counters)
		return;
	WRITE_ONCE(cpu->withheld, counters);
	assign_bit(smp_processor_id(), cpumask_bits(&withholding_cpus), counters);
}

/* What somebody else was using on any CPU of @core_type when we last looked there. */
u64 pmcpin_cpus_withheld(const struct pmcpin_core_type *core_type)
{
	u64 claims = 0;
	unsigned int i;

	for_each_cpu(i, &withholding_cpus)
		if (per_cpu(pmcpin_cpu, i).core.type == core_type)
			claims |= READ_ONCE(per_cpu(pmcpin_cpu, i).withheld);
	return claims;
}

static void find_withheld(void *unused)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	/* A CPU that is offline could not clear what we would record here. */
	if (cpu->going_down || !pmcpin_is_held(smp_processor_id()))
		return;
	/* The other PMU user may have left. */
	if (cpu->withheld && !cpu->active && !cpu->resident)
		pmcpin_cpu_give_back(cpu);
	if (!cpu->taken)
		note_withheld(cpu, pmcpin_core_find_used(&cpu->core));
}

/*
 * Returns the claims of @program that are withheld. A tool may have let go of them
 * since, so before refusing on another CPU's account we interrupt it to look.
 */
u64 pmcpin_cpus_recheck(const struct pmcpin_program *program)
{
	u64 here;

	lockdep_assert_irqs_enabled();
	local_irq_disable();
	find_withheld(NULL);
	here = __this_cpu_read(pmcpin_cpu.withheld) & program->claims;
	if (unlikely(here) && __this_cpu_read(pmcpin_cpu.core.type) != program->core_type)
		here = 0;
	local_irq_enable();

	if (here || !(pmcpin_cpus_withheld(program->core_type) & program->claims))
		return here;
	on_each_cpu_mask(&withholding_cpus, find_withheld, NULL, true);
	return pmcpin_cpus_withheld(program->core_type) & program->claims;
}

void pmcpin_cpus_find_withheld(void)
{
	/* A CPU is in the online mask before it has a core type. */
	cpus_read_lock();
	on_each_cpu(find_withheld, NULL, true);
	cpus_read_unlock();
}

static void note_limit(struct pmcpin_cpu *cpu, struct pmcpin_limit limit)
{
	WRITE_ONCE(cpu->limit.counters, limit.counters);
	WRITE_ONCE(cpu->limit.nr, limit.nr);
	WRITE_ONCE(cpu->limit.nr_unbacked, limit.nr_unbacked);
	assign_bit(smp_processor_id(), cpumask_bits(&pmcpin_backing.limited), limit.counters);
}

/*
 * KVM offers no PMU on a hybrid, so a set has one program. If its owner is changing that, the
 * lock has us see the new one, or else mark the set before the owner clears the marks.
 */
static void mark_if_over_limit(struct pmcpin_set *set)
{
	const struct pmcpin_limit *limit = this_cpu_ptr(&pmcpin_cpu.limit);

	raw_spin_lock(&set->lock);
	if (!set->dead && !pmcpin_limit_admits(limit, READ_ONCE(set->plan.program.claims)))
		WRITE_ONCE(set->page->disturbed, set->page->disturbed | PMCPIN_DISTURBED_UNBACKED);
	raw_spin_unlock(&set->lock);
}

/* Finds out how many counters count here. They are stopped. */
void pmcpin_cpu_find_limit(struct pmcpin_cpu *cpu)
{
	WARN_ON_ONCE(!cpu->taken || cpu->left_on);
	/* A CPU that is offline could not clear what we would record here. */
	if (cpu->going_down)
		return;
	note_limit(cpu, pmcpin_trial_limit(&cpu->core));
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR) && !pmcpin_limit_allows_none(&cpu->limit) &&
	    !READ_ONCE(pmcpin_backing.ignores_merge) && pmcpin_trial_ignores_merge(&cpu->core))
		WRITE_ONCE(pmcpin_backing.ignores_merge, true);
	/* We cannot tell when the shortage began, and it may end before a set asks. */
	if (cpu->limit.counters)
		pmcpin_sets_visit_here(mark_if_over_limit);
	/* A hypervisor may hide its name. */
	if (cpu->limit.counters || READ_ONCE(pmcpin_backing.ignores_merge))
		WRITE_ONCE(pmcpin_backing.varies, true);
	pmcpin_cpu_invalidate(cpu);
}

/* Needs the lease. */
void pmcpin_cpu_take(struct pmcpin_cpu *cpu)
{
	WARN_ON_ONCE(cpu->taken || !pmcpin_is_held(smp_processor_id()));
	pmcpin_core_take(&cpu->core);
	note_withheld(cpu, cpu->core.foreign);
	cpu->taken = true;
	cpumask_set_cpu(smp_processor_id(), &taken_cpus);
	if (unlikely(pmcpin_backing.varies))
		pmcpin_cpu_find_limit(cpu);
}

static void mark_reprogrammed(struct pmcpin_set *set)
{
	pmcpin_set_disturb(set, PMCPIN_DISTURBED_SELECTOR);
}

/* Somebody has written our controls, and so perhaps any counter: the next load zeroes all. */
void pmcpin_cpu_reprogrammed(struct pmcpin_cpu *cpu)
{
	pmcpin_cpu_invalidate(cpu);
	cpu->core.used = cpu->core.type->caps.counters;
	/* We cannot tell when. */
	pmcpin_sets_visit_here(mark_reprogrammed);
}

/* pmcpin_cpu_reprogrammed() during a load, which has to zero the counters now. */
void pmcpin_cpu_recover(struct pmcpin_cpu *cpu)
{
	pmcpin_cpu_reprogrammed(cpu);
	pmcpin_core_zero(pmcpin_core_ours(&cpu->core));
}

/* Looks for writes through /dev/cpu/N/msr. */
void pmcpin_cpu_check_controls(struct pmcpin_cpu *cpu)
{
	lockdep_assert_irqs_disabled();
	if (cpu->taken && !pmcpin_core_read_back(&cpu->core))
		pmcpin_cpu_reprogrammed(cpu);
}

/* For counters whose thread has added them up, and has checked the global control. */
void pmcpin_cpu_stop(struct pmcpin_cpu *cpu)
{
	WARN_ON_ONCE(!cpu->taken);
	cpu->left_on = 0;
	if (!pmcpin_core_stop(&cpu->core, &pmcpin_no_program))
		pmcpin_cpu_reprogrammed(cpu);
}

/*
 * Does what the last thread to leave has put off, unless another has taken its place. Not for
 * an interrupt: VirtualBox, unlike KVM, would reload the CR4 that its thread found on coming in.
 */
void pmcpin_cpu_settle(struct pmcpin_cpu *cpu)
{
	lockdep_assert_irqs_disabled();
	if (cpu->active || !cpu->notifying)
		return;
	pmcpin_cpu_stop_left_on(cpu);
	pmcpin_cpu_stop_notifying(cpu);
}

void pmcpin_cpu_give_back(struct pmcpin_cpu *cpu)
{
	lockdep_assert_irqs_disabled();
	if (!cpu->taken)
		return;
	pmcpin_cpu_stop_left_on(cpu);
	WARN_ON_ONCE(cpu->resident && pmcpin_is_counting(cpu->resident));
	WARN_ON_ONCE(cpu->active && pmcpin_is_counting(cpu->active));
	pmcpin_cpu_check_controls(cpu);
	pmcpin_core_give_back(&cpu->core);
	pmcpin_cpu_invalidate(cpu);
	cpu->taken = false;
	/* With release ordering: once the bit is clear, the lease may return the PMU to perf. */
	clear_bit_unlock(smp_processor_id(), cpumask_bits(&taken_cpus));
}

static void give_back(void *unused)
{
	pmcpin_cpu_give_back(this_cpu_ptr(&pmcpin_cpu));
}

/* No set may be alive. */
void pmcpin_cpus_give_back(void)
{
	lockdep_assert_irqs_enabled();
	on_each_cpu_mask(&taken_cpus, give_back, NULL, true);
}

void pmcpin_cpu_up(const struct pmcpin_core_type *core_type)
{
	this_cpu_write(pmcpin_cpu.core.type, core_type);
	this_cpu_write(pmcpin_cpu.going_down, false);
}

/* Threads can still run here afterwards, and a module gets no later call on this CPU. */
void pmcpin_cpu_down(void)
{
	struct pmcpin_cpu *cpu;

	lockdep_assert_irqs_enabled();
	local_irq_disable();
	cpu = this_cpu_ptr(&pmcpin_cpu);
	cpu->going_down = true;
	pmcpin_cpu_settle(cpu);
	pmcpin_cpu_give_back(cpu);
	note_withheld(cpu, 0);
	note_limit(cpu, (struct pmcpin_limit){});
	local_irq_enable();
}
