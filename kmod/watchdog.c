// SPDX-License-Identifier: GPL-2.0
/*
 * A watchdog that is turned on beside a set gets no event. Linux never tries again, and
 * kernel.nmi_watchdog reads 1 all the same; see watchdog_hardlockup_enable(). Only perf's
 * list of a CPU's events tells, and a disabled event of ours leads to that list.
 */

#include <linux/cpu.h>
#include <linux/cred.h>
#include <linux/perf_event.h>
#include <linux/sched/isolation.h>
#include <linux/sched/task.h>

#include "watchdog.h"

/* The owner of the kernel's own events is TASK_TOMBSTONE. */
static bool is_watchdog(const struct perf_event *event)
{
	return IS_ERR(READ_ONCE(event->owner)) && event->attr.pinned && event->attr.sample_period;
}

/* NULL if @cpu has no watchdog. */
static const char *state_on(unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = true,
	};
	struct perf_event *ours = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	const struct perf_event *event;
	const char *state = NULL;

	/* The watchdog would have been refused likewise. */
	if (IS_ERR(ours))
		return PTR_ERR(ours) == -ENOMEM ? ERR_CAST(ours) : NULL;

	mutex_lock(&ours->ctx->mutex);
	list_for_each_entry(event, &ours->ctx->event_list, event_entry)
		if (event->pmu == ours->pmu && is_watchdog(event))
			state = READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR ? "stalled" :
										    "running";
	mutex_unlock(&ours->ctx->mutex);
	perf_event_release_kernel(ours);
	return state;
}

const char *pmcpin_watchdog_state(bool leased)
{
	const struct cred *callers;
	const char *state = NULL;
	struct cred *kernels;
	unsigned int cpu;

	if (!IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR_PERF))
		return "counterless";
	if (leased)
		return "absent";
	kernels = prepare_kernel_cred(&init_task);
	if (!kernels)
		return ERR_PTR(-ENOMEM);

	/* find_get_context() asks for CAP_PERFMON, even for the kernel's own per-CPU events. */
	callers = override_creds(kernels);
	cpus_read_lock();
	/* The others have no watchdog by default; see lockup_detector_init(). */
	for_each_online_cpu(cpu)
		if (!state && housekeeping_test_cpu(cpu, HK_TYPE_TIMER))
			state = state_on(cpu);
	cpus_read_unlock();
	revert_creds(callers);
	put_cred(kernels);
	return state ?: "absent";
}
