// SPDX-License-Identifier: GPL-2.0
/*
 * From Intel's perfmon version 6, perf reserves addresses that the kernel does not
 * track, and so excludes nobody. A blocker is a pinned, exclusive event on one
 * CPU: while it is active, group_can_go_on() admits no other hardware event there.
 */

#include <linux/cpu.h>

#include "blocker.h"
#include "perf.h"
#include "set/cpu.h"

/* The event that stands for a guest's LBR. It occupies no counter. */
#define VIRTUAL_LBR 0x1b00

/* The lease changes these under cpus_read_lock(), which keeps the hotplug callback out. */
static DEFINE_PER_CPU(struct perf_event *, blockers);
static bool blocking;

static struct perf_event *create(unsigned int cpu, u32 type)
{
	struct perf_event_attr attr = {
		.type = type,
		.config = VIRTUAL_LBR,
		.pinned = true,
		.exclusive = true,
	};

	return pmcpin_perf_create(attr, cpu);
}

/* On a hybrid only the P-cores have the raw type. A generic event finds the others' number. */
static struct perf_event *create_for_other_type(unsigned int cpu)
{
	struct perf_event *generic = pmcpin_perf_create_disabled(PERF_COUNT_HW_INSTRUCTIONS, cpu);
	u32 type;

	if (IS_ERR(generic))
		return generic;
	type = generic->pmu->type;
	perf_event_release_kernel(generic);
	return create(cpu, type);
}

static bool is_active(const struct perf_event *event)
{
	return event && READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE;
}

static void unblock(unsigned int cpu)
{
	struct perf_event *event = per_cpu(blockers, cpu);

	per_cpu(blockers, cpu) = NULL;
	if (event)
		perf_event_release_kernel(event);
}

static int block(unsigned int cpu)
{
	struct perf_event *event = create(cpu, PERF_TYPE_RAW);

	if (PTR_ERR_OR_ZERO(event) == -ENOENT)
		event = create_for_other_type(cpu);
	if (IS_ERR(event))
		return PTR_ERR(event);
	per_cpu(blockers, cpu) = event;

	/* An older pinned event would evict ours on being enabled. */
	if (!is_active(event) || READ_ONCE(perf_pmu_context(event)->nr_events) != 1) {
		unblock(cpu);
		return -EBUSY;
	}
	pmcpin_cpu_share(cpu, true);
	return 0;
}

static void unblock_all(void)
{
	unsigned int cpu;

	blocking = false;
	for_each_possible_cpu(cpu)
		unblock(cpu);
}

/* Returns -EBUSY if perf has a hardware event on some CPU. */
int pmcpin_blockers_place(void)
{
	unsigned int cpu;
	int err = 0;

	cpus_read_lock();
	blocking = true;
	for_each_online_cpu(cpu) {
		err = block(cpu);
		if (err) {
			unblock_all();
			break;
		}
	}
	cpus_read_unlock();
	return err;
}

void pmcpin_blockers_remove(void)
{
	cpus_read_lock();
	unblock_all();
	cpus_read_unlock();
}

/*
 * perf drops a CPU's events when it goes offline, but not if that was called off.
 * The watchdog comes back before we do; then every counter here is withheld.
 */
void pmcpin_blocker_cpu_up(unsigned int cpu)
{
	if (!blocking || is_active(per_cpu(blockers, cpu)))
		return;
	unblock(cpu);
	if (block(cpu))
		pmcpin_cpu_share(cpu, false);
}
