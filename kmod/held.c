// SPDX-License-Identifier: GPL-2.0
/* The parameter cpus=, which names the CPUs that are ours from load to unload. */

#include <linux/moduleparam.h>
#include <linux/sched/isolation.h>
#include <linux/topology.h>

#include "held.h"
#include "pmu/refusal.h"
#include "set/cpu.h"

bool pmcpin_holds_cpus __ro_after_init;

static void find_isolated(struct cpumask *cpus)
{
	unsigned int cpu;

	cpumask_clear(cpus);
	rcu_read_lock();
	for_each_possible_cpu(cpu)
		if (!housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) ||
		    !housekeeping_test_cpu(cpu, HK_TYPE_TIMER))
			cpumask_set_cpu(cpu, cpus);
	rcu_read_unlock();
}

static int set_cpus(const char *text, const struct kernel_param *parameter)
{
	struct cpumask *cpus = &pmcpin_held_cpus;

	pmcpin_holds_cpus = !sysfs_streq(text, "");
	if (!pmcpin_holds_cpus || sysfs_streq(text, "all")) {
		cpumask_copy(cpus, cpu_possible_mask);
	} else if (sysfs_streq(text, "isolated")) {
		find_isolated(cpus);
		if (cpumask_empty(cpus)) {
			pr_err("cpus=isolated names no CPU; boot with isolcpus= or nohz_full=, or give a list\n");
			return -EINVAL;
		}
	} else if (cpulist_parse(text, cpus) || !cpumask_subset(cpus, cpu_possible_mask)) {
		pr_err("cpus= is not a list of this machine's CPUs; give some of %*pbl, isolated or all\n",
		       cpumask_pr_args(cpu_possible_mask));
		return -EINVAL;
	}
	if (!cpumask_intersects(cpus, cpu_online_mask)) {
		pr_err("cpus= names no CPU that is online; give some of %*pbl\n",
		       cpumask_pr_args(cpu_online_mask));
		return -EINVAL;
	}
	return 0;
}

static int get_cpus(char *text, const struct kernel_param *parameter)
{
	return scnprintf(text, PAGE_SIZE, "%*pbl\n",
			 cpumask_pr_args(pmcpin_holds_cpus ? &pmcpin_held_cpus : cpu_none_mask));
}

static const struct kernel_param_ops cpus_ops = { .set = set_cpus, .get = get_cpus };

module_param_cb(cpus, &cpus_ops, NULL, 0444);
MODULE_PARM_DESC(cpus, "Hold these CPUs and leave the rest to perf (a list, isolated or all)");

void __init pmcpin_held_init(void)
{
	if (!pmcpin_holds_cpus)
		cpumask_copy(&pmcpin_held_cpus, cpu_possible_mask);
}

/* perf's events 0xd0 to 0xd3 on one thread of a core would add to our counters on the other. */
int pmcpin_held_check_core(unsigned int cpu, const struct pmcpin_core_type *core_type)
{
	const struct cpumask *core = topology_sibling_cpumask(cpu);

	if (!(core_type->quirks & PMCPIN_CORE_SIBLING) || cpumask_subset(core, &pmcpin_held_cpus) ||
	    !cpumask_intersects(core, &pmcpin_held_cpus))
		return 0;
	pr_err("CPUs %*pbl share a core and corrupt each other's counts; give cpus= all of them or none\n",
	       cpumask_pr_args(core));
	return -EINVAL;
}

/* Refuses with @reason unless each of @cpus that is online is held. */
int __pmcpin_held_check(const struct cpumask *cpus, struct pmcpin_request *request,
			enum pmcpin_reason reason)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, cpus, cpu_online_mask)
		if (!cpumask_test_cpu(cpu, &pmcpin_held_cpus))
			return pmcpin_refuse_at(request, reason, cpu);
	return 0;
}
