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

static struct perf_event *create_on(unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = true,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
}

/* NULL if the CPU of @ours has no watchdog. */
static const char *state_beside(struct perf_event *ours)
{
	const struct perf_event *event;
	const char *state = NULL;

	mutex_lock(&ours->ctx->mutex);
	list_for_each_entry(event, &ours->ctx->event_list, event_entry)
		if (event->pmu == ours->pmu && is_watchdog(event))
			state = READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR ? "stalled" :
										    "running";
	mutex_unlock(&ours->ctx->mutex);
	return state;
}

/* perf interrupts every CPU for its first event and after its last, so ours overlap. */
static const char *find_state(void)
{
	struct perf_event *ours, *previous = NULL;
	const char *state = NULL;
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		/* The others have no watchdog by default; see lockup_detector_init(). */
		if (state || !housekeeping_test_cpu(cpu, HK_TYPE_TIMER))
			continue;
		ours = create_on(cpu);
		/* But for a lack of memory, the watchdog would have been refused likewise. */
		if (IS_ERR(ours)) {
			state = PTR_ERR(ours) == -ENOMEM ? ERR_CAST(ours) : NULL;
			continue;
		}
		state = state_beside(ours);
		if (previous)
			perf_event_release_kernel(previous);
		previous = ours;
	}
	if (previous)
		perf_event_release_kernel(previous);
	return state ?: "absent";
}

const char *pmcpin_watchdog_state(bool leased)
{
	const struct cred *callers;
	struct cred *kernels;
	const char *state;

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
	state = find_state();
	cpus_read_unlock();
	revert_creds(callers);
	put_cred(kernels);
	return state;
}
