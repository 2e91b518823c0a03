// SPDX-License-Identifier: GPL-2.0
/*
 * The return to user mode, where a grant is given and revoked.
 *
 * The notifier belongs to the CPU: __switch_to_xtra() hands its flag on from task to
 * task. So after a thread has left lazily, it is called before any other user code runs.
 */

#include <linux/stop_machine.h>

#include "cpu.h"
#include "switch.h"

/*
 * Before the kernel sets PCE, perf_clear_dirty_counters() zeroes the counters
 * that perf once used. It does so even if PCE is set already, as when text_poke()
 * switches the mm and back, so look before each return.
 */
static noinline void kernel_set_pce(struct pmcpin_cpu *cpu)
{
	pmcpin_switch_save(cpu->resident ?: cpu->active);
}

/*
 * Reading CR4 is a VM exit on AMD. This thread sees no count before the next save, which finds
 * a counter that was zeroed, unless it is too low for that: narrow, preset, wrapped or the slots.
 */
static noinline void return_without_grant(struct pmcpin_cpu *cpu)
{
	const struct pmcpin_context *counting = cpu->resident ?: cpu->active;
	unsigned long cr4;

	pmcpin_cpu_revoke(cpu);
	if ((pmcpin_pmu.narrow ||
	     counting->features & (BIT(FEATURE_TOPDOWN) | BIT(FEATURE_LONG_RUN))) &&
	    pmcpin_pce_state(&cr4) == PCE_KERNELS)
		kernel_set_pce(cpu);
}

static void return_to_user(struct user_return_notifier *notifier)
{
	struct pmcpin_cpu *cpu = container_of(notifier, struct pmcpin_cpu, on_return);
	struct pmcpin_context *context = cpu->active;
	unsigned long cr4;

	if (unlikely(!context))
		return pmcpin_cpu_settle(cpu);
	context->tallies->kernel_entries++;
	if (unlikely(!context->granted))
		return return_without_grant(cpu);

	switch (pmcpin_pce_state(&cr4)) {
	case PCE_OURS:
		break;
	case PCE_CLEAR:
		cpu->granting = true;
		pmcpin_pce_grant(cr4);
		break;
	case PCE_KERNELS:
		kernel_set_pce(cpu);
		break;
	}
}

void __init pmcpin_return_init(void)
{
	unsigned int i;

	for_each_possible_cpu(i)
		per_cpu(pmcpin_cpu, i).on_return.on_user_return = return_to_user;
}

static int settle(void *unused)
{
	pmcpin_cpu_settle(this_cpu_ptr(&pmcpin_cpu));
	return 0;
}

/* No thread has a context. A CPU that is offline settled on its way down. */
void pmcpin_return_exit(void)
{
	stop_machine(settle, NULL, cpu_online_mask);
}
