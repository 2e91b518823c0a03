/* SPDX-License-Identifier: GPL-2.0 */
/* Events, and what they count in user mode for the code of workload.h. */
#ifndef SELFTESTS_EVENTS_H
#define SELFTESTS_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

/* On silicon, where interrupts add to counts, one may be off by 1% and this many more. */
#define SILICON_SLACK 500

/* What other programs may add to a whole CPU's count: a second or so, yet less than a wrap. */
#define OTHER_PROGRAMS 4000000000ULL

struct event {
	const char *name;
	uint64_t config; /* as perf takes it; a fixed counter's pmcpin_counter.config is 0 */
	unsigned int per_turn;
	unsigned int per_round; /* of workload_hooked(), besides its turns */
	bool timed;		/* on silicon, all that is known is that it advances */
	unsigned int percent;	/* on silicon, how much more than 1% it may be off */
	/* In place of workload(), which on silicon gives some events nothing to count. */
	void (*work)(unsigned long turns);
};

/* Indices for general_event() that mean the same on every CPU. */
enum {
	EVENT_INSTRUCTIONS,
	EVENT_BRANCHES,
};

/* The events for general counters on this core. @index wraps; no two events count the same. */
unsigned int nr_general_events(void);
const struct event *general_event(unsigned int index);

/* What PMCPIN_FIXED(@n) counts. */
const struct event *fixed_event(unsigned int n);

/* The model's synthetic events. One with an auxiliary register goes by the sum of its bytes. */
struct event instructions_times(const char *name, uint64_t config, unsigned int times);
struct event aux_event(uint64_t config, uint64_t aux);

/* AMD's event 3, with the unit mask that every Zen has. It counts less unless it is merged. */
extern const struct event flops_event;

/* Exact on the emulated PMU, else within the tolerance. These log a mismatch. */
bool count_is(const struct event *event, uint64_t expected, uint64_t seen);
bool count_is_turns(const struct event *event, uint64_t turns, uint64_t seen);

/* For a count that also covers a few calls of compiled code around the workload. */
bool count_is_about(const struct event *event, uint64_t expected, uint64_t seen);
bool count_is_about_turns(const struct event *event, uint64_t turns, uint64_t seen);

/* The same for a whole CPU. Outside the test machine, OTHER_PROGRAMS may come on top. */
bool cpu_count_is_about(const struct event *event, uint64_t expected, uint64_t seen);

/* Log a figure that a report from silicon should have. It becomes a "# note: " there. */
__attribute__((format(printf, 1, 2))) void note_figure(const char *format, ...);

static inline uint64_t hooked_count(const struct event *event, uint64_t rounds, uint64_t turns)
{
	return rounds * (event->per_round + turns * event->per_turn);
}

#endif
