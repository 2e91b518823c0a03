/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event, as the reference for counts and as another user of the PMU. */
#ifndef SELFTESTS_PERF_H
#define SELFTESTS_PERF_H

#include <linux/perf_event.h>

#include "device.h"
#include "events.h"
#include "machine.h"
#include "peer.h"

/* These return a file that counts the calling thread, or a negative errno. */
int perf_open_attr(struct perf_event_attr *attr);
int perf_open(const struct event *event); /* pinned, in user mode, on this type of core */

/* The attributes of perf_open(). */
struct perf_event_attr perf_attr(const struct event *event);

/* Read a file of sysfs about this type of core, such as "caps/pmu_name". Whether it exists. */
bool perf_describes(const char *file, char *text, size_t size);

/* This one counts every thread on a CPU. @cpu is the kernel's number. */
int perf_open_cpu(struct perf_event_attr *attr, int cpu);

/* UINT64_MAX if the event has no count. */
uint64_t perf_read(int fd);

/* What @fd counts for workload(@turns), less the cost of reading it. */
uint64_t perf_measure(int fd, unsigned long turns);

/* Whether that is what @event should count. */
bool perf_counts_work(int fd, const struct event *event);

/*
 * Have perf find what @event counts in a turn of its work, with @aux in its auxiliary register.
 * Whether that is a whole number of events, again and again. No set may exist.
 */
bool perf_calibrate(struct event *event, uint64_t aux);

/* Whether perf can open a hardware event now, and counts a workload with it. */
bool perf_is_counting(void);

/* Whether a new event is refused or, with PMCPIN_FEATURE_STARVES_PERF, opens and never runs. */
bool perf_is_kept_off(void);

/* Actions, as in bystander.h. The first is perf_is_counting(). */
bool action_perf_counts(void *unused);

/* Every sort of event opens for the caller and for the CPU with this index, waits, and goes. */
bool action_starved_events(void *cpu);

/* The ring of @fd, or NULL. It is not overwritten. */
struct perf_event_mmap_page *perf_map_ring(int fd);
void perf_unmap_ring(struct perf_event_mmap_page *ring);

/* NULL if there is none. */
const struct perf_event_header *perf_first_sample(const struct perf_event_mmap_page *ring);

struct perf_events {
	unsigned int nr;
	int fds[PMCPIN_MAX_COUNTERS];
};

/* How many of @task's events count while it works; or -1 if one is in perf's error state. */
int perf_nr_advancing(const struct perf_events *events, struct peer *task);

/* On a real node, perf_event_paranoid may keep the user from perf. */
bool perf_is_forbidden(void);

#define REQUIRE_RESERVATION() \
	REQUIRE(!device_has(PMCPIN_FEATURE_STARVES_PERF), "on perfmon v6 no event keeps sets out")

#define REQUIRE_SAME_COUNTERS_AS_PERF() \
	REQUIRE(!(device_core().features & PMCPIN_CORE_TSX), "here perf has PMC3, and we do not")

#define REQUIRE_PERF() \
	REQUIRE(!perf_is_forbidden() || in_test_machine(), "needs permission to use perf_event")

#endif
