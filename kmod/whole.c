// SPDX-License-Identifier: GPL-2.0
/*
 * A whole-CPU set has a context for each of its CPUs. That is resident there: it
 * is loaded as a thread's would be, and no switch touches it. The owner's own
 * context has no counters, and only carries the grant.
 */

#include <linux/cpu.h>
#include <linux/sched.h>

#include "held.h"
#include "pmu/refusal.h"
#include "set/cpu.h"
#include "set/switch.h"
#include "whole.h"

/* What is resident whenever the CPU is online. A set writes its own under cpus_read_lock(). */
static DEFINE_PER_CPU(struct pmcpin_context *, assigned);

int pmcpin_whole_check(const struct pmcpin_events *events, struct pmcpin_request *request)
{
	int err = pmcpin_held_check(events->cpus, request, PMCPIN_REASON_CPU_NOT_HELD);
	unsigned int cpu;

	if (err)
		return err;
	for_each_cpu(cpu, events->cpus)
		if (!pmcpin_plan_find(&events->plan, per_cpu(pmcpin_cpu, cpu).core.type))
			return pmcpin_refuse_at(request, PMCPIN_REASON_CPU_TYPE, cpu);
	return 0;
}

/* The one of @cpus that the caller is confined to, or a negative errno. */
int pmcpin_whole_owner_cpu(const struct cpumask *cpus, struct pmcpin_request *request)
{
	int cpu = get_cpu();
	bool confined = current->nr_cpus_allowed == 1 && cpumask_test_cpu(cpu, cpus);

	put_cpu();
	return confined ? cpu : pmcpin_refuse(request, PMCPIN_REASON_NOT_CONFINED);
}

/* The hook of FEATURE_CPU_OWNER. On its CPU, a save finds a counter that perf has cleared. */
void pmcpin_whole_load_owner(struct pmcpin_context *owner)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	owner->mode = PMCPIN_MODE_STOPPED;
	if (owner->set->shown->cpu == smp_processor_id() && !cpu->going_down)
		pmcpin_switch_save(cpu->resident);
	else
		pmcpin_switch_cannot_count(owner, PMCPIN_DISTURBED_ELSEWHERE);
}

static void load_resident(void *unused)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);
	struct pmcpin_context *context = __this_cpu_read(assigned), *stray = cpu->active;

	if (!context)
		return;
	if (stray && stray->features & BIT(FEATURE_CPU_OWNER))
		stray = NULL;
	if (stray)
		pmcpin_switch_pause(stray);
	cpu->resident = context;
	pmcpin_cpu_invalidate(cpu);
	pmcpin_switch_reload(context);
	if (stray && stray->mode != PMCPIN_MODE_INERT)
		pmcpin_switch_reload(stray);
}

static void unload_resident(void *unused)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	if (!cpu->resident)
		return;
	pmcpin_switch_pause(cpu->resident);
	pmcpin_cpu_check_controls(cpu);
	cpu->resident = NULL;
}

void pmcpin_whole_cpu_up(void)
{
	local_irq_disable();
	load_resident(NULL);
	local_irq_enable();
}

void pmcpin_whole_cpu_down(void)
{
	local_irq_disable();
	unload_resident(NULL);
	local_irq_enable();
}

/* @set has just been configured for @cpus. It takes over that allocation. */
void pmcpin_whole_begin(struct pmcpin_set *set, const struct cpumask *cpus)
{
	unsigned int cpu, index = 0;

	lockdep_assert_held(&set->mutex);
	set->whole = cpus;

	cpus_read_lock();
	for_each_cpu(cpu, cpus)
		per_cpu(assigned, cpu) = pmcpin_context_for_cpu(set, index++);
	on_each_cpu_mask(cpus, load_resident, NULL, true);
	cpus_read_unlock();
}

/* Before the caller attaches: the page is to describe the counts of @cpu. */
void pmcpin_whole_show(struct pmcpin_set *set, unsigned int cpu)
{
	lockdep_assert_held(&set->mutex);
	set->shown = per_cpu(assigned, cpu);
}

void pmcpin_whole_reset(struct pmcpin_set *set)
{
	const struct cpumask *cpus = set->whole;
	unsigned int cpu;

	lockdep_assert_held(&set->mutex);
	cpus_read_lock();
	on_each_cpu_mask(cpus, unload_resident, NULL, true);
	for_each_cpu(cpu, cpus)
		pmcpin_context_reset(per_cpu(assigned, cpu));
	local_irq_disable();
	pmcpin_set_clear_disturbed(set);
	local_irq_enable();
	on_each_cpu_mask(cpus, load_resident, NULL, true);
	cpus_read_unlock();
}

/* The caller then puts the lease, and frees @set->whole. */
void pmcpin_whole_end(struct pmcpin_set *set)
{
	const struct cpumask *cpus = set->whole;
	unsigned int cpu;

	WARN_ON_ONCE(!set->dead);
	cpus_read_lock();
	on_each_cpu_mask(cpus, unload_resident, NULL, true);
	for_each_cpu(cpu, cpus)
		per_cpu(assigned, cpu) = NULL;
	cpus_read_unlock();
}
