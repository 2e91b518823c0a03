/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to count that are compared. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include <stdint.h>

#include "meter.h"

/*
 * Branches, branch misses, cache misses and cache references, in user mode.
 * Each needs a general counter, which is the dearer kind to switch.
 */
#define MAX_EVENTS 4

enum row {
	READ_ONE,
	SNAPSHOT,
	CHECKED_READ,
	RECORD_1,
	RECORD_2,
	RECORD_3,
	RECORD,
	PERF_READ,
	PERF_RECORD,
	REGION_OFF,
	REGION,
	SLEEP_WAKE,
	SWITCH_LAZY,
	SWITCH_SAME,
	SWITCH_DIFFERENT,
	STOP_START,
	PAUSE_RESUME,
	OPEN_CLOSE,
	CHANGE,
	SYSTEM_CALL,
	SWITCH_UNRELATED,
	SLEEP_NO_RDPMC,
	SWITCH_NO_RDPMC,
	SYSTEM_CALL_NO_RDPMC,
	SWITCH_WHOLE_CPU,
	BRANCH_SNAPSHOT,
	NEWEST_4,
	NEWEST_16,
	SWITCH_BRANCHES,
	SWITCH_NO_HISTORY,
	SWITCH_CALL_STACK,
	NR_ROWS
};

enum scope {
	THREAD,
	THREAD_NO_RDPMC,
	THREAD_BY_PERF, /* only for pmcpin, which then takes that back end */
	WHOLE_CPU,	/* the caller's, and nobody is to use rdpmc */
};

/* What is recorded in user mode, besides the counts. */
enum branches {
	NO_BRANCHES,
	ALL_BRANCHES,
	NO_HISTORY, /* all, but only since the last switch, as perf always does */
	CALL_STACK,
};

/* The first @nr events, rotated by @first. */
struct request {
	unsigned int nr, first;
	enum scope scope;
	enum branches branches;
};

/**
 * struct contender - a way to count; each figure is taken in a process of its own
 * @name: for the table
 * @open: starts counting; NULL and a reason on failure
 * @close: undoes that
 * @prepare_to_record: what recording a sample needs besides @open, or NULL
 * @measure_region: measures an empty named region of @nr events, or with 0 one that is turned off;
 *	it may write to @folder. NULL if there is no such thing.
 * @reads_only: it has no figures but those of @operations
 * @operations: by row and by the number of events less one, given what @open returned; they
 *	exit the process if they fail
 */
struct contender {
	const char *name;
	void *(*open)(const struct request *request, struct cost *cost);
	void (*close)(void *state);
	operation prepare_to_record;
	void (*measure_region)(struct cost *cost, unsigned int nr, const char *folder);
	bool reads_only;
	operation operations[NR_ROWS][MAX_EVENTS];
};

/* A program knows how many events it has, so each number gets a copy of op_n(). */
#define UNROLL(op)                      \
	static void op##_1(void *state) \
	{                               \
		op##_n(state, 1);       \
	}                               \
	static void op##_2(void *state) \
	{                               \
		op##_n(state, 2);       \
	}                               \
	static void op##_3(void *state) \
	{                               \
		op##_n(state, 3);       \
	}                               \
	static void op##_4(void *state) \
	{                               \
		op##_n(state, 4);       \
	}
#define UNROLLED(op) { op##_1, op##_2, op##_3, op##_4 }
#define FOR_ANY(op)  { [0 ... MAX_EVENTS - 1] = op }

/* The others record these in a small ring. They cannot tell which ones the kernel hit. */
#define NR_RECENT 8

struct sample {
	uint64_t tag, tsc[2], counts[MAX_EVENTS];
};

extern const struct contender with_pmcpin, with_perf, with_papi;

/* Our bare reads, of counters that perf opened. */
extern const struct contender without_module;

/* The ECX of each event that with_perf has opened. */
void perf_assignment(void *state, uint32_t *ecx);

#endif
