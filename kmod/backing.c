// SPDX-License-Identifier: GPL-2.0
/*
 * On bare metal one trial shows that the PMU counts. In a guest, what counts depends on the
 * host, differs between virtual CPUs and changes. So there a CPU is tried whenever a set is
 * made on it, when it is taken, and when a set that ran on it is added up or destroyed.
 */

#include <linux/cpu.h>
#include <linux/smp.h>
#include <asm/hypervisor.h>

#include "backing.h"
#include "refusal.h"
#include "set.h"
#include "switch.h"

bool pmcpin_backing_varies __read_mostly;

/* Each CPU changes its own bit, which says that it has a pmcpin_cpu.limit. */
static struct cpumask limited_cpus;

/* These only ever become true. */
static bool has_counted, merge_is_ignored;

static void note_limit(struct pmcpin_cpu *cpu, struct pmcpin_limit limit)
{
	WRITE_ONCE(cpu->limit.counters, limit.counters);
	WRITE_ONCE(cpu->limit.nr, limit.nr);
	WRITE_ONCE(cpu->limit.nr_unbacked, limit.nr_unbacked);
	assign_bit(smp_processor_id(), cpumask_bits(&limited_cpus), limit.counters);
}

static struct pmcpin_limit limit_of(unsigned int cpu)
{
	const struct pmcpin_limit *limit = &per_cpu(pmcpin_cpu, cpu).limit;

	return (struct pmcpin_limit){ READ_ONCE(limit->counters), READ_ONCE(limit->nr),
				      READ_ONCE(limit->nr_unbacked) };
}

static bool is_dead(const struct pmcpin_limit *limit)
{
	return limit->counters && !limit->nr;
}

/* KVM offers no PMU on a hybrid, so a set has one program. Its owner may be changing that. */
static void mark_if_over_limit(struct pmcpin_set *set)
{
	const struct pmcpin_limit *limit = this_cpu_ptr(&pmcpin_cpu.limit);

	if (!READ_ONCE(set->dead) &&
	    !pmcpin_limit_admits(limit, READ_ONCE(set->plan.program.claims)))
		pmcpin_set_disturb(set, PMCPIN_DISTURBED_UNBACKED);
}

void pmcpin_backing_try(struct pmcpin_cpu *cpu)
{
	/* Once it is offline, nobody could take back what we found. */
	if (cpu->going_down)
		return;
	note_limit(cpu, pmcpin_trial_limit(&cpu->core));
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR) && !is_dead(&cpu->limit) &&
	    !READ_ONCE(merge_is_ignored) && pmcpin_trial_ignores_merge(&cpu->core))
		WRITE_ONCE(merge_is_ignored, true);
	/* We cannot tell when the shortage began, and it may end before a set asks. */
	if (cpu->limit.counters)
		pmcpin_sets_visit_here(mark_if_over_limit);
	/* A hypervisor may hide its name. */
	if (cpu->limit.counters || READ_ONCE(merge_is_ignored))
		WRITE_ONCE(pmcpin_backing_varies, true);
	pmcpin_cpu_invalidate(cpu);
}

void pmcpin_backing_forget(struct pmcpin_cpu *cpu)
{
	note_limit(cpu, (struct pmcpin_limit){});
}

/* Whatever counts here waits meanwhile. */
static void try_here(void *unused)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);
	struct pmcpin_context *context = cpu->resident ?: cpu->active;
	bool varies = READ_ONCE(pmcpin_backing_varies);

	if (!cpu->taken) {
		pmcpin_cpu_take(cpu);
		if (!varies)
			pmcpin_backing_try(cpu);
		pmcpin_cpu_give_back(cpu);
		return;
	}
	if (context)
		pmcpin_switch_pause(context);
	pmcpin_cpu_audit(cpu);
	pmcpin_backing_try(cpu);
	/* The thread may have a grant, and no counters of its own to load. */
	pmcpin_core_prepare(&cpu->core, &pmcpin_no_program);
	if (context)
		pmcpin_switch_reload(context);
}

/* For the loading of the module, which may interrupt every CPU. */
void pmcpin_backing_survey(void)
{
	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return;
	cpus_read_lock();
	on_each_cpu(try_here, NULL, true);
	cpus_read_unlock();
}

/* Whether the PMU counts at all. The lease calls this for each set. */
bool pmcpin_backing_counts(void)
{
	struct pmcpin_limit before, after;

	if (likely(has_counted && !READ_ONCE(pmcpin_backing_varies)))
		return true;

	local_irq_disable();
	before = limit_of(smp_processor_id());
	try_here(NULL);
	after = limit_of(smp_processor_id());
	local_irq_enable();

	/* The host has let go of a counter here, and so probably elsewhere. */
	if (before.counters & ~after.counters || before.nr_unbacked > after.nr_unbacked)
		on_each_cpu_mask(&limited_cpus, try_here, NULL, true);
	has_counted |= !is_dead(&after);
	return !is_dead(&after);
}

static bool admits(unsigned int cpu, const struct pmcpin_plan *plan)
{
	const struct pmcpin_kind *kind = per_cpu(pmcpin_cpu, cpu).core.kind;
	const struct pmcpin_program *program = pmcpin_plan_find(plan, kind);
	struct pmcpin_limit limit = limit_of(cpu);

	return !program || pmcpin_limit_admits(&limit, program->claims);
}

/* A thread may come to run anywhere. */
static bool all_admit(const struct pmcpin_events *events)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &limited_cpus, events->cpus ?: cpu_possible_mask)
		if (!admits(cpu, &events->plan))
			return false;
	return true;
}

/* The host may have let go since, so before refusing on another CPU's account we look there. */
int __pmcpin_backing_admit(struct pmcpin_events *events, struct pmcpin_request *request)
{
	bool refused_here;

	if (READ_ONCE(merge_is_ignored))
		pmcpin_plan_unmerge(&events->plan);
	if (all_admit(events))
		return 0;

	local_irq_disable();
	try_here(NULL);
	refused_here = !admits(smp_processor_id(), &events->plan) &&
		       (!events->cpus || cpumask_test_cpu(smp_processor_id(), events->cpus));
	local_irq_enable();

	if (!refused_here)
		on_each_cpu_mask(&limited_cpus, try_here, NULL, true);
	return all_admit(events) ? 0 : pmcpin_refuse(request, PMCPIN_REASON_UNBACKED);
}

/* Marks @set if the host has since taken a counter that it needs, on a CPU that it ran on. */
void pmcpin_backing_verify(struct pmcpin_set *set)
{
	if (likely(!READ_ONCE(pmcpin_backing_varies)))
		return;
	mutex_lock(&set->mutex);
	if (set->pool && !set->dead)
		on_each_cpu_mask(to_cpumask(set->cpus), try_here, NULL, true);
	mutex_unlock(&set->mutex);
}

/* Adds the worst that was last seen on any CPU of @kind. */
void pmcpin_backing_describe(const struct pmcpin_kind *kind, struct pmcpin_core_info *info)
{
	unsigned int cpu;

	for_each_cpu(cpu, &limited_cpus) {
		struct pmcpin_limit limit = limit_of(cpu);

		if (per_cpu(pmcpin_cpu, cpu).core.kind != kind)
			continue;
		info->nr_unbacked = max(info->nr_unbacked, limit.nr_unbacked);
		info->fixed_displaced |= (limit.counters & PMU_FIXED) >> PMU_FIRST_FIXED;
	}
}

void __init pmcpin_backing_init(void)
{
	pmcpin_backing_varies = !hypervisor_is_type(X86_HYPER_NATIVE);
}
