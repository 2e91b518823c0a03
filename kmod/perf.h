/* SPDX-License-Identifier: GPL-2.0 */
/* The module's own perf events, which show what perf is doing or keep it off the counters. */
#ifndef PMCPIN_PERF_H
#define PMCPIN_PERF_H

#include <linux/cred.h>
#include <linux/perf_event.h>
#include <linux/sched/task.h>

/* For @cpu, or for the caller if that is -1. Returns an ERR_PTR() on failure. */
static inline struct perf_event *pmcpin_perf_create(struct perf_event_attr attr, int cpu,
						    perf_overflow_handler_t handler)
{
	/* find_get_context() asks for CAP_PERFMON, even for the kernel's own per-CPU events. */
	struct cred *kernels = prepare_kernel_cred(&init_task);
	const struct cred *callers;
	struct perf_event *event;

	if (!kernels)
		return ERR_PTR(-ENOMEM);
	attr.size = sizeof(attr);
	/* Else it would keep out guests with a mediated PMU. */
	attr.exclude_guest = true;
	callers = override_creds(kernels);
	event = perf_event_create_kernel_counter(&attr, cpu, cpu < 0 ? current : NULL, handler,
						 NULL);
	revert_creds(callers);
	put_cred(kernels);
	return event;
}

/* A generic hardware event that is disabled, and so takes no counter. */
static inline struct perf_event *pmcpin_perf_create_disabled(u64 config, int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
					.config = config,
					.disabled = true };

	return pmcpin_perf_create(attr, cpu, NULL);
}

#endif /* PMCPIN_PERF_H */
