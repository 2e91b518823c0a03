// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's registers are taken when a set first runs there, and given back with
 * the lease or when the CPU goes offline. Other CPUs are left in peace.
 */

#include <linux/cpu.h>
#include <linux/smp.h>

#include "backing.h"
#include "cpu.h"
#include "set.h"

DEFINE_PER_CPU_ALIGNED(struct pmcpin_cpu, pmcpin_cpu);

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

/* What somebody else was using on any CPU of @kind when we last looked there. */
u64 pmcpin_cpus_withheld(const struct pmcpin_kind *kind)
{
	u64 claims = 0;
	unsigned int i;

	for_each_cpu(i, &withholding_cpus)
		if (per_cpu(pmcpin_cpu, i).core.kind == kind)
			claims |= READ_ONCE(per_cpu(pmcpin_cpu, i).withheld);
	return claims;
}

static void survey(void *unused)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	/* Once it is offline, nobody could take back what we found. */
	if (cpu->going_down)
		return;
	/* The stranger may have left. */
	if (cpu->withheld && !cpu->active && !cpu->resident)
		pmcpin_cpu_give_back(cpu);
	if (!cpu->taken)
		note_withheld(cpu, pmcpin_core_survey(&cpu->core));
}

/*
 * Returns the claims of @program that are withheld. A tool may have let go of them
 * since, so before refusing on another CPU's account we interrupt it to look.
 */
u64 pmcpin_cpus_recheck(const struct pmcpin_program *program)
{
	u64 here;

	local_irq_disable();
	survey(NULL);
	here = __this_cpu_read(pmcpin_cpu.withheld) & program->claims;
	if (unlikely(here) && __this_cpu_read(pmcpin_cpu.core.kind) != program->kind)
		here = 0;
	local_irq_enable();

	if (here || !(pmcpin_cpus_withheld(program->kind) & program->claims))
		return here;
	on_each_cpu_mask(&withholding_cpus, survey, NULL, true);
	return pmcpin_cpus_withheld(program->kind) & program->claims;
}

void pmcpin_cpus_survey(void)
{
	/* A CPU is in the online mask before it has a kind. */
	cpus_read_lock();
	on_each_cpu(survey, NULL, true);
	cpus_read_unlock();
}

void pmcpin_cpu_take(struct pmcpin_cpu *cpu)
{
	pmcpin_core_take(&cpu->core);
	note_withheld(cpu, cpu->core.foreign);
	cpu->taken = true;
	cpumask_set_cpu(smp_processor_id(), &taken_cpus);
	if (unlikely(pmcpin_backing_varies))
		pmcpin_backing_try(cpu);
}

static void mark_reprogrammed(struct pmcpin_set *set)
{
	pmcpin_set_disturb(set, PMCPIN_DISTURBED_SELECTOR);
}

/* Somebody has written our controls, and so perhaps any counter: the next load wipes all. */
void pmcpin_cpu_reprogrammed(struct pmcpin_cpu *cpu)
{
	pmcpin_cpu_invalidate(cpu);
	cpu->core.used = cpu->core.kind->shape.counters;
	/* We cannot tell when. */
	pmcpin_sets_visit_here(mark_reprogrammed);
}

/* Looks for writes through /dev/cpu/N/msr. */
void pmcpin_cpu_audit(struct pmcpin_cpu *cpu)
{
	if (cpu->taken && !pmcpin_core_read_back(&cpu->core))
		pmcpin_cpu_reprogrammed(cpu);
}

/* Nothing of ours may be counting. */
void pmcpin_cpu_give_back(struct pmcpin_cpu *cpu)
{
	if (!cpu->taken)
		return;
	pmcpin_cpu_audit(cpu);
	pmcpin_core_give_back(&cpu->core);
	pmcpin_cpu_invalidate(cpu);
	cpu->taken = false;
	/* Whoever finds the bit clear may let perf in. */
	clear_bit_unlock(smp_processor_id(), cpumask_bits(&taken_cpus));
}

static void give_back(void *unused)
{
	pmcpin_cpu_give_back(this_cpu_ptr(&pmcpin_cpu));
}

/* No set may be alive. */
void pmcpin_cpus_give_back(void)
{
	on_each_cpu_mask(&taken_cpus, give_back, NULL, true);
}

static void share(void *blocked)
{
	pmcpin_core_share(this_cpu_ptr(&pmcpin_cpu.core), *(bool *)blocked);
}

/* See pmcpin_core_share(). @cpu is online, and has not been taken. */
void pmcpin_cpu_share(unsigned int cpu, bool blocked)
{
	smp_call_function_single(cpu, share, &blocked, true);
}

void pmcpin_cpu_up(const struct pmcpin_kind *kind)
{
	this_cpu_write(pmcpin_cpu.core.kind, kind);
	this_cpu_write(pmcpin_cpu.going_down, false);
}

/* Threads can still run here afterwards, and a module gets no later call on this CPU. */
void pmcpin_cpu_down(void)
{
	struct pmcpin_cpu *cpu;

	local_irq_disable();
	cpu = this_cpu_ptr(&pmcpin_cpu);
	cpu->going_down = true;
	pmcpin_cpu_give_back(cpu);
	note_withheld(cpu, 0);
	pmcpin_backing_forget(cpu);
	local_irq_enable();
}
