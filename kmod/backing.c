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
#include "pmu/refusal.h"
#include "set/set.h"
#include "set/switch.h"

static bool has_counted; /* under the lease's mutex */

static struct pmcpin_limit limit_of(unsigned int cpu)
{
	const struct pmcpin_limit *limit = &per_cpu(pmcpin_cpu, cpu).limit;

	return (struct pmcpin_limit){ READ_ONCE(limit->counters), READ_ONCE(limit->nr),
				      READ_ONCE(limit->nr_unbacked) };
}

/* Tries this CPU's counters, and pauses any context that is using them. */
static void try_here(void *unused)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);
	struct pmcpin_context *context = cpu->resident ?: cpu->active;
	bool varies = READ_ONCE(pmcpin_backing.varies);

	if (!pmcpin_is_held(smp_processor_id()))
		return;
	if (!cpu->taken) {
		pmcpin_cpu_take(cpu);
		if (!varies)
			pmcpin_cpu_find_limit(cpu);
		pmcpin_cpu_give_back(cpu);
		return;
	}
	pmcpin_cpu_stop_left_on(cpu);
	if (context)
		pmcpin_switch_pause(context);
	pmcpin_cpu_check_controls(cpu);
	pmcpin_cpu_find_limit(cpu);
	/* The thread may have a grant, and no counters of its own to load. */
	pmcpin_core_prepare(&cpu->core, &pmcpin_no_program);
	if (context)
		pmcpin_switch_reload(context);
}

/* For the loading of the module, which may interrupt every CPU. */
void pmcpin_backing_try_all(void)
{
	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return;
	cpus_read_lock();
	on_each_cpu(try_here, NULL, true);
	cpus_read_unlock();
}

static void try_and_compare(void *limits)
{
	struct pmcpin_limit *before = limits, *after = before + 1;

	*before = limit_of(smp_processor_id());
	try_here(NULL);
	*after = limit_of(smp_processor_id());
}

/* Whether the PMU counts at all. The lease calls this for each set. */
bool pmcpin_backing_counts(void)
{
	struct pmcpin_limit limits[2] = {}, *before = &limits[0], *after = &limits[1];

	lockdep_assert_irqs_enabled();
	if (likely(has_counted &&
		   (!READ_ONCE(pmcpin_backing.varies) || !pmcpin_is_held(raw_smp_processor_id()))))
		return true;
	/* It prefers this CPU. While none is online, no set can count either. */
	if (smp_call_function_any(&pmcpin_held_cpus, try_and_compare, limits, true))
		return true;

	/* The host has let go of a counter here, and so probably elsewhere. */
	if (before->counters & ~after->counters || before->nr_unbacked > after->nr_unbacked)
		on_each_cpu_mask(&pmcpin_backing.limited, try_here, NULL, true);
	has_counted |= !pmcpin_limit_allows_none(after);
	return !pmcpin_limit_allows_none(after);
}

static bool admits(unsigned int cpu, const struct pmcpin_plan *plan)
{
	const struct pmcpin_core_type *core_type = per_cpu(pmcpin_cpu, cpu).core.type;
	const struct pmcpin_program *program = pmcpin_plan_find(plan, core_type);
	struct pmcpin_limit limit = limit_of(cpu);

	return !program || pmcpin_limit_admits(&limit, program->claims);
}

/* A thread may come to run anywhere. */
static bool all_admit(const struct pmcpin_events *events)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &pmcpin_backing.limited, events->cpus ?: cpu_possible_mask)
		if (!admits(cpu, &events->plan))
			return false;
	return true;
}

/* The host may have freed a counter, so try the CPUs that have a limit again before refusing. */
int __pmcpin_backing_admit(struct pmcpin_events *events, struct pmcpin_request *request)
{
	bool refused_here;

	lockdep_assert_irqs_enabled();
	/* The hypervisor hid its name, and the module was loaded before any trial could show it. */
	if (events->flags & PMCPIN_COUNT_SAMPLE)
		return pmcpin_refuse(request, PMCPIN_REASON_PEBS_GUEST);
	if (READ_ONCE(pmcpin_backing.ignores_merge))
		pmcpin_plan_unmerge(&events->plan);
	if (all_admit(events))
		return 0;

	local_irq_disable();
	try_here(NULL);
	refused_here = !admits(smp_processor_id(), &events->plan) &&
		       (!events->cpus || cpumask_test_cpu(smp_processor_id(), events->cpus));
	local_irq_enable();

	if (!refused_here)
		on_each_cpu_mask(&pmcpin_backing.limited, try_here, NULL, true);
	return all_admit(events) ? 0 : pmcpin_refuse(request, PMCPIN_REASON_UNBACKED);
}

/* Marks @set if the host has since taken a counter that it needs, on a CPU that it ran on. */
void pmcpin_backing_verify(struct pmcpin_set *set)
{
	lockdep_assert_held(&set->mutex);
	if (unlikely(READ_ONCE(pmcpin_backing.varies)) && set->pool && !set->dead)
		on_each_cpu_mask(to_cpumask(set->cpus), try_here, NULL, true);
}

/* Adds the worst that was last seen on any CPU of @core_type. */
void pmcpin_backing_describe(const struct pmcpin_core_type *core_type,
			     struct pmcpin_core_info *info)
{
	unsigned int cpu;

	for_each_cpu(cpu, &pmcpin_backing.limited) {
		struct pmcpin_limit limit = limit_of(cpu);

		if (per_cpu(pmcpin_cpu, cpu).core.type != core_type)
			continue;
		info->nr_unbacked = max(info->nr_unbacked, limit.nr_unbacked);
		info->fixed_displaced |= (limit.counters & PMU_FIXED) >> PMU_FIRST_FIXED;
	}
}

void __init pmcpin_backing_init(void)
{
	pmcpin_backing.varies = !hypervisor_is_type(X86_HYPER_NATIVE);
}
