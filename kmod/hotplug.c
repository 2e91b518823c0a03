// SPDX-License-Identifier: GPL-2.0
/* Tells the parts, in order, that a CPU comes, goes or sleeps. The callbacks run on that CPU. */

#include <linux/cpuhotplug.h>
#include <linux/printk.h>

#include "held.h"
#include "main.h"
#include "set/cpu.h"
#include "set/switch.h"
#include "whole.h"

static enum cpuhp_state hotplug_state;

/* No user thread has run here yet. */
static int cpu_came_up(unsigned int cpu)
{
	const struct pmcpin_core_type *core_type = pmcpin_core_type_identify();

	/* A thread that came here might read a counter that it lacks. */
	if (!core_type) {
		pr_err("CPU %u has a PMU unlike any that was online at load; unload the module, bring it online, and load it again\n",
		       cpu);
		return -EOPNOTSUPP;
	}
	if (pmcpin_held_check_core(cpu, core_type))
		return -EINVAL;
	pmcpin_cpu_up(core_type);
	pmcpin_whole_cpu_up();
	return 0;
}

static int cpu_goes_down(unsigned int cpu)
{
	pmcpin_whole_cpu_down();
	pmcpin_cpu_down();
	return 0;
}

/* The other CPUs are offline by now. The thread that suspends may itself be in a set. */
static int suspend(SYSCORE_ARGS)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	if (cpu->resident)
		pmcpin_switch_pause(cpu->resident);
	if (cpu->active) {
		pmcpin_call_hooks(cpu->active, HOOK_SCHED_OUT);
		pmcpin_switch_pause(cpu->active);
	}
	/* Else save_processor_state() would keep our bits. */
	pmcpin_cpu_revoke(cpu);
	pmcpin_cpu_give_back(cpu);
	return 0;
}

static void resume(SYSCORE_ARGS)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	if (cpu->resident)
		pmcpin_switch_reload(cpu->resident);
	if (cpu->active) {
		pmcpin_switch_reload(cpu->active);
		pmcpin_call_sched_in_hooks(cpu->active);
	}
}

DEFINE_SYSCORE(syscore, suspend, resume);

int __init pmcpin_hotplug_init(void)
{
	int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "x86/pmcpin:online", cpu_came_up,
				      cpu_goes_down);

	if (state < 0)
		return state;
	hotplug_state = state;
	register_syscore(&syscore);
	return 0;
}

void pmcpin_hotplug_exit(void)
{
	unregister_syscore(&syscore);
	cpuhp_remove_state_nocalls(hotplug_state);
}
