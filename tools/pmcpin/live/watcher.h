/* SPDX-License-Identifier: MIT */
/* Following a folder's threads, and summing up their passes by region. */
#ifndef LIVE_WATCHER_H
#define LIVE_WATCHER_H

#include "follow.h"
#include "histogram.h"
#include "rings/passes.h"

#define TIME_COLUMN "ns"

enum period {
	IN_INTERVAL,
	IN_TOTAL,
	NR_PERIODS
};

struct watched_region {
	char *name;
	uint64_t count[NR_PERIODS];
	struct log_histogram (*columns)[NR_PERIODS];
	size_t nr_columns; /* it may lack the watcher's last ones */
};

/* A region that has not ended. */
struct open_region {
	const struct trace_header *thread;
	const char *name;
	double seconds; /* at least */
};

/* Starts as zeros. */
struct watcher {
	struct finder finder;
	struct watched_thread **threads;
	size_t nr_threads, most_threads;
	uint32_t *pids; /* of finished threads, whose processes may start others */
	size_t nr_pids;
	uint64_t since;	   /* the TSC at our start */
	uint64_t interval; /* in nanoseconds; the caller sets it */
	uint64_t polled;   /* and before the rings were last read */
	bool traced;	   /* pmcpin trace is saving the rings */
	bool of_trace;	   /* or it once was */
	bool started;	   /* a thread has run while we watched */

	char **columns; /* the time, and then the events */
	size_t nr_columns;
	struct watched_region **regions;
	size_t nr_regions;
	uint64_t flaws[NR_PERIODS][NR_FLAWS];
	uint64_t nr_unread; /* rings */
	char *why_unread;   /* for the first of them */
	bool dropped_counts;
	uint64_t nr_killed; /* threads, while we watched */
	char *killed_in;    /* the region of the last that was in one */
	bool over;
};

/* Pass over what @folder already has. It need not exist yet. */
void begin_watching(struct watcher *watcher, const char *folder);

/* Take in what is new. Returns the nanoseconds until the next call, or 0 if the program is over. */
uint64_t poll_threads(struct watcher *watcher);

void begin_interval(struct watcher *watcher);

/*
 * Those that have been open for over @seconds, each thread's innermost first. Threads that have
 * passed no marker for so long come first. The caller frees *list.
 */
size_t find_open_regions(const struct watcher *watcher, double seconds, struct open_region **list);

/* watcher_output.c. @seconds has the length of each period. */
void print_watched_json(const struct watcher *watcher, const double *seconds);
void print_watched_tables(const struct watcher *watcher, const double *seconds, size_t column);

#endif /* LIVE_WATCHER_H */
