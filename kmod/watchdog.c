// SPDX-License-Identifier: GPL-2.0
/*
 * A watchdog that is turned on beside a set gets no event. Linux never tries again, and
 * kernel.nmi_watchdog reads 1 all the same; see watchdog_hardlockup_enable(). Only perf's
 * list of a CPU's events tells, and a disabled event of ours leads to that list.
 */

#include <linux/cpu.h>
#include <linux/sched/isolation.h>

#include "perf.h"
#include "set/cpu.h"
#include "watchdog.h"

/* The owner of the kernel's own events is TASK_TOMBSTONE. */
static bool is_watchdog(const struct perf_event *event)
{
	return IS_ERR(READ_ONCE(event->owner)) && event->attr.pinned && event->attr.sample_period;
}

static const char paused[] = "paused";

/* A pinned event waits only behind a filter. */
static const char *state_of(const struct perf_event *watchdog)
{
	switch (READ_ONCE(watchdog->state)) {
	case PERF_EVENT_STATE_ERROR:
		return "stalled";
	case PERF_EVENT_STATE_INACTIVE:
		return pmcpin_is_held(watchdog->cpu) ? paused : "running";
	default:
		return "running";
	}
}

/* NULL if the CPU of @ours has no watchdog. */
static const char *state_beside(struct perf_event *ours)
{
	const struct perf_event *event;
	const char *state = NULL;

	mutex_lock(&ours->ctx->mutex);
	list_for_each_entry(event, &ours->ctx->event_list, event_entry)
		if (event->pmu == ours->pmu && is_watchdog(event))
			state = state_of(event);
	mutex_unlock(&ours->ctx->mutex);
	return state;
}

/* perf interrupts every CPU for its first event and after its last, so ours overlap. */
static const char *find_state(void)
{
	struct perf_event *ours, *previous = NULL;
	const char *state = NULL;
	unsigned int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		/* The others have no watchdog by default; see lockup_detector_init(). */
		if (!housekeeping_test_cpu(cpu, HK_TYPE_TIMER))
			continue;
		/* It is paused only if it runs nowhere. */
		if (state && (state != paused || pmcpin_is_held(cpu)))
			continue;
		ours = pmcpin_perf_create_disabled(PERF_COUNT_HW_CPU_CYCLES, cpu);
		/* But for a lack of memory, the watchdog would have been refused likewise. */
		if (IS_ERR(ours)) {
			state = PTR_ERR(ours) == -ENOMEM ? ERR_CAST(ours) : state;
			continue;
		}
		state = state_beside(ours) ?: state;
		if (previous)
			perf_event_release_kernel(previous);
		previous = ours;
	}
	if (previous)
		perf_event_release_kernel(previous);
	cpus_read_unlock();
	return state ?: "absent";
}

const char *pmcpin_watchdog_state(bool reserved)
{
	if (!IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR_PERF))
		return "counterless";
	return reserved ? "absent" : find_state();
}
