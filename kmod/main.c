// SPDX-License-Identifier: GPL-2.0
/* pmcpin: performance counters as plain registers. This joins the parts, and starts them. */

#include <linux/module.h>

#include "harvest.h"
#include "held.h"
#include "lbr/branches.h"
#include "lease.h"
#include "main.h"
#include "page.h"
#include "pebs/pebs.h"
#include "set/pce.h"
#include "set/switch.h"
#include "set/task.h"
#include "whole.h"

static const struct pmcpin_hooks hooks[NR_FEATURES] = {
	[FEATURE_SLOW_LOAD].on[HOOK_LOAD] = pmcpin_slow_load,

	[FEATURE_TOPDOWN].on[HOOK_LOAD] = pmcpin_topdown_load,
	[FEATURE_TOPDOWN].on[HOOK_SAVE] = pmcpin_topdown_save,

	[FEATURE_PEBS].on[HOOK_START] = pmcpin_store_start,
	[FEATURE_PEBS].on[HOOK_STOP] = pmcpin_store_stop,
	[FEATURE_PEBS].on[HOOK_ENTER_GUEST] = pmcpin_store_enter_guest,

	[FEATURE_LONG_RUN].on[HOOK_SAVE] = pmcpin_publish_totals,

	[FEATURE_LBR].on[HOOK_SCHED_IN] = pmcpin_branches_sched_in,
	[FEATURE_LBR].on[HOOK_SCHED_OUT] = pmcpin_branches_sched_out,
	[FEATURE_LBR].on[HOOK_EXEC] = pmcpin_branches_exec,
	[FEATURE_LBR].on[HOOK_ENTER_GUEST] = pmcpin_branches_enter_guest,

	[FEATURE_CPU_OWNER].on[HOOK_LOAD] = pmcpin_whole_load_owner,
};

static int __init pmcpin_init(void)
{
	int err = pmcpin_pmu_init() ?: pmcpin_pce_init() ?: pmcpin_page_init();

	if (err)
		return err;
	pmcpin_held_init();
	err = pmcpin_hotplug_init();
	if (err)
		goto exit_page;
	pmcpin_lbr_init();
	err = pmcpin_lease_init();
	if (err)
		goto exit_hotplug;
	pmcpin_hooks_init(hooks);
	pmcpin_switch_init();
	pmcpin_return_init();
	err = pmcpin_tasks_init();
	if (err)
		goto exit_switch;
	err = pmcpin_pebs_init();
	if (err)
		goto exit_tasks;
	err = pmcpin_guests_init();
	if (err)
		goto exit_pebs;
	err = pmcpin_harvest_init();
	if (err)
		goto exit_guests;
	err = pmcpin_device_init();
	if (err)
		goto exit_harvest;
	return 0;

exit_harvest:
	pmcpin_harvest_exit();
exit_guests:
	pmcpin_guests_exit();
exit_pebs:
	pmcpin_pebs_exit();
exit_tasks:
	pmcpin_tasks_exit();
exit_switch:
	pmcpin_switch_exit();
	pmcpin_lease_exit();
exit_hotplug:
	pmcpin_hotplug_exit();
exit_page:
	pmcpin_page_exit();
	return err;
}

/* Open files pin the module, so every set has ended. */
static void __exit pmcpin_exit(void)
{
	pmcpin_device_exit();
	pmcpin_harvest_exit();
	pmcpin_guests_exit();
	pmcpin_pebs_exit();
	pmcpin_tasks_exit();
	pmcpin_return_exit();
	pmcpin_sets_exit();
	pmcpin_switch_exit();
	pmcpin_lease_exit();
	pmcpin_hotplug_exit();
	pmcpin_page_exit();
}

module_init(pmcpin_init);
module_exit(pmcpin_exit);

MODULE_DESCRIPTION("Pins events to performance counters, for a thread to read with rdpmc");
MODULE_LICENSE("GPL");
MODULE_VERSION(PMCPIN_VERSION);
