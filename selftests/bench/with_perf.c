// SPDX-License-Identifier: GPL-2.0
/* perf_event at its best: one pinned group, toggled by its leader and read by rdpmc. */
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pmcpin/rdpmc.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "contender.h"

#define PAGE_BYTES 4096

static const uint64_t events[MAX_EVENTS] = {
	PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	PERF_COUNT_HW_BRANCH_MISSES,
	PERF_COUNT_HW_CACHE_MISSES,
	PERF_COUNT_HW_CACHE_REFERENCES,
};

static struct state {
	uint64_t values[MAX_EVENTS];
	uint64_t totals[MAX_EVENTS];
	const struct perf_event_mmap_page *pages[MAX_EVENTS];
	int fds[MAX_EVENTS];
	unsigned int nr_samples;
	struct sample samples[NR_RECENT];
	struct request request;
} the_state;

static int open_event(struct state *state, unsigned int i, uint64_t config)
{
	const struct request *request = &state->request;
	bool whole_cpu = request->scope == WHOLE_CPU;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = config,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.pinned = !i,
		.disabled = !i,
	};

	/* As perf record -j, but with a period that never ends. */
	if (!i && request->branches) {
		attr.sample_period = INT32_MAX;
		attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER;
		if (request->branches == CALL_STACK)
			attr.branch_sample_type |= PERF_SAMPLE_BRANCH_CALL_STACK;
		else
			attr.branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
	}
	state->fds[i] = syscall(SYS_perf_event_open, &attr, whole_cpu ? -1 : 0,
				whole_cpu ? sched_getcpu() : -1, i ? state->fds[0] : -1, 0);
	if (state->fds[i] < 0)
		return -1;
	if (request->scope != THREAD)
		return 0;
	state->pages[i] = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, state->fds[i], 0);
	return state->pages[i] == MAP_FAILED ? -1 : 0;
}

static void toggle(const struct state *state, unsigned long request)
{
	if (ioctl(state->fds[0], request, 0))
		err(1, "perf_event's ioctl");
}

/* Ends, as pmcpin_open() does, with the pages present. Returns how many do not count as asked. */
static int open_events(struct state *state)
{
	unsigned int nr = state->request.nr;
	int missing = 0;
	uint64_t count;

	for (unsigned int i = 0; i < nr; i++)
		if (open_event(state, i, events[(state->request.first + i) % nr]))
			return -1;
	toggle(state, PERF_EVENT_IOC_ENABLE);
	/* A pinned group that found no room reads as the end of a file. */
	if (state->request.scope != THREAD)
		return read(state->fds[0], &count, sizeof(count)) > 0 ? 0 : nr;
	for (unsigned int i = 0; i < nr; i++)
		missing += !state->pages[i]->cap_user_rdpmc || !state->pages[i]->index;
	return missing;
}

/*
 * The first event on a machine makes perf set up PEBS on every CPU, and wait for each.
 * Spare it that, as the NMI watchdog would. The file stays until the process ends.
 */
static void keep_reserved(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .config = events[0], .disabled = 1 };

	syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
}

static void *open_group(const struct request *request, struct cost *cost)
{
	int missing;

	keep_reserved();
	the_state.request = *request;
	missing = open_events(&the_state);
	if (missing && request->branches)
		no_figure(cost, "it cannot record those branches here");
	else if (missing < 0)
		no_figure(cost, "%s; perf needs a free PMU, and %s", strerror(errno),
			  request->scope == WHOLE_CPU ? "root for a whole CPU" :
							"perf_event_paranoid of 2 or less");
	else if (missing)
		no_figure(cost,
			  "perf offers no rdpmc; turn the NMI watchdog off, and sysfs rdpmc on");
	return missing ? NULL : &the_state;
}

static void close_group(void *data)
{
	struct state *state = data;

	for (unsigned int i = state->request.nr; i--;) {
		munmap((void *)state->pages[i], PAGE_BYTES);
		close(state->fds[i]);
	}
}

void perf_assignment(void *data, uint32_t *ecx)
{
	struct state *state = data;

	for (unsigned int i = 0; i < state->request.nr; i++)
		ecx[i] = state->pages[i]->index - 1;
}

/* As tight as it gets: the group is pinned, so no times and no test of the index; 48 bits. */
static __always_inline uint64_t read_event(const struct perf_event_mmap_page *page)
{
	const volatile uint32_t *lock = &page->lock;
	uint64_t count;
	uint32_t sequence;

	do {
		sequence = *lock;
		asm volatile("" : : : "memory");
		count = (int64_t)(pmcpin_rdpmc(page->index - 1) << 16) >> 16;
		count += page->offset;
		asm volatile("" : : : "memory");
	} while (*lock != sequence);
	return count;
}

static void read_one(void *data)
{
	struct state *state = data;

	state->values[0] = read_event(state->pages[0]);
}

static __always_inline void read_all_n(void *data, unsigned int nr)
{
	struct state *state = data;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < nr; i++)
		state->values[i] = read_event(state->pages[i]);
}

UNROLL(read_all)

static __always_inline void record_n(void *data, unsigned int nr)
{
	struct state *state = data;
	struct sample *sample = &state->samples[state->nr_samples++ % NR_RECENT];

#pragma GCC unroll 4
	for (unsigned int i = 0; i < nr; i++)
		sample->counts[i] = -read_event(state->pages[i]);
	sample->tsc[0] = __builtin_ia32_rdtsc();
	sample->tsc[1] = __builtin_ia32_rdtsc();
#pragma GCC unroll 4
	for (unsigned int i = 0; i < nr; i++)
		sample->counts[i] += read_event(state->pages[i]);
	sample->tag = (uintptr_t)data;
}

UNROLL(record)

static __always_inline void pause_resume_n(void *data, unsigned int nr)
{
	struct state *state = data;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < nr; i++)
		state->totals[i] += read_event(state->pages[i]);
#pragma GCC unroll 4
	for (unsigned int i = 0; i < nr; i++)
		state->totals[i] -= read_event(state->pages[i]);
}

UNROLL(pause_resume)

static void stop_start(void *state)
{
	toggle(state, PERF_EVENT_IOC_DISABLE);
	toggle(state, PERF_EVENT_IOC_ENABLE);
}

static void open_close(void *state)
{
	if (open_events(state))
		errx(1, "perf_event did not open again");
	close_group(state);
}

/* perf cannot change an event, only replace it. */
static void change(void *state)
{
	close_group(state);
	if (open_events(state))
		errx(1, "perf_event did not open again");
}

const struct contender with_perf = {
	.name = "perf_event",
	.open = open_group,
	.close = close_group,
	.operations = {
		[READ_ONE] = FOR_ANY(read_one),
		[SNAPSHOT] = UNROLLED(read_all),
		[CHECKED_READ] = UNROLLED(read_all),
		[RECORD_1 ... RECORD] = UNROLLED(record),
		[STOP_START] = FOR_ANY(stop_start),
		[PAUSE_RESUME] = UNROLLED(pause_resume),
		[OPEN_CLOSE] = FOR_ANY(open_close),
		[CHANGE] = FOR_ANY(change),
	},
};
