/* SPDX-License-Identifier: MIT */
/* A folder of rings as a dataset. It has a source for each ring, and a row for each pass. */
#ifndef DATA_TRACE_H
#define DATA_TRACE_H

#include "statistics.h"

/* For a path: around it is nothing, or what missing entries hide. And a name without room. */
#define NO_PATH	     UINT32_MAX
#define UNKNOWN_PATH (UINT32_MAX - 1)
#define NO_REGION    UINT32_MAX

enum thread_state {
	THREAD_EXITED,
	THREAD_KILLED, /* or it called _exit() or exec */
	THREAD_RUNNING,
	THREAD_UNKNOWN, /* its ring was not saved to the end */
};

static inline const char *state_name(enum thread_state state)
{
	static const char *const names[] = { "exited", "killed", "running", "unknown" };

	return names[state];
}

struct open_pass {
	uint32_t region;
	uint64_t tsc_start;
};

struct thread {
	char *name;
	uint32_t pid, tid;
	enum thread_state state;
	bool rootless;		/* entries are missing, so more may be open around @open */
	uint64_t whole_from;	/* the TSC from which none is missing; 0 unless @rootless */
	uint64_t last_tsc;	/* the latest at which @open is known to have been open */
	struct open_pass *open; /* outermost first */
	uint32_t nr_open;
	uint64_t spoiled_from; /* the TSC from which ENDs may have met the wrong BEGINs; or 0 */
};

/* What was subtracted for each marker. The threads measure it for themselves. */
struct marker_cost {
	bool known;
	uint64_t least, most;
};

/*
 * A thread's rows are in the order of their ends. @ticks and the events are totals, less the
 * markers' cost, and each has a column->self. @start and @end are as the TSC was read.
 */
struct trace {
	struct dataset *dataset;
	struct source folder; /* for what concerns all rings */
	struct column *region, *process, *thread, *tag, *depth, *start, *end, *ticks;
	struct column *kernel_entries, *switches;

	struct rows *passes;	/* by region, which is an index of @region->texts; may be empty */
	struct thread *threads; /* by source */
	struct groups paths;	/* the nestings of regions, each sized by its passes that ended */
	struct column path;	/* each row's */
	struct marker_cost costs[MAX_COLUMNS];
};

static inline uint32_t nr_regions(const struct trace *trace)
{
	return trace->region->nr_texts;
}

static inline const char *region_name(const struct trace *trace, uint32_t region)
{
	return region == NO_REGION ? "(unnamed)" : trace->region->texts[region];
}

/* It is lower than @path, unless it is NO_PATH or UNKNOWN_PATH. */
static inline uint32_t outer_path(const struct trace *trace, uint32_t path)
{
	return value_at(key_column(&trace->paths, 0), path);
}

static inline uint32_t region_of_path(const struct trace *trace, uint32_t path)
{
	return value_at(key_column(&trace->paths, 1), path);
}

static inline uint64_t passes_of_path(const struct trace *trace, uint32_t path)
{
	return value_at(size_column(&trace->paths), path);
}

/* Whether it is a folder, or is named as a ring. */
bool is_trace(const char *path);

/*
 * Both start as zeros. What gave no figure becomes a finding. This dies if no ring can be read;
 * yet there may be no row.
 */
void load_trace(struct trace *trace, struct dataset *dataset, const char *path);

/* missing_ends.c, for that: set each thread's @spoiled_from, and add the findings. */
void find_missing_ends(struct trace *trace);

/* NO_REGION if there is none. The second dies then, with the names that @option could take. */
uint32_t find_region(const struct trace *trace, const char *name);
uint32_t chosen_region(const struct trace *trace, const char *option, const char *name);

#endif /* DATA_TRACE_H */
