/* SPDX-License-Identifier: MIT */
/* The private part of a recorder, behind the part that the inline functions use. */
#ifndef PMCPIN_MEASURE_RECORDER_H
#define PMCPIN_MEASURE_RECORDER_H

#include <pmcpin/recorder.h>
#include <stdatomic.h>
#include <stdio.h>

#include "common.h"
#include "thunks.h"

#define BY_TICKS PMCPIN_MAX_COUNTERS

struct recorded_event {
	char *name;
	struct pmcpin_assignment assignment;
};

struct label {
	uint64_t tag;
	char *text; /* NULL in a free bucket */
};

/* Why a sample has no counts. The last three are the other findings of a description. */
enum cause {
	CAUSE_NONE,
	CAUSE_STOPPED,
	CAUSE_RESET,
	CAUSE_CHANGED,
	CAUSE_OVERWRITTEN,
	CAUSE_UNBACKED,
	CAUSE_CORE_TYPE,
	CAUSE_DISTURBED,
	CAUSE_OUT_OF_RANGE,
	CAUSE_OFF_PMU,
	CAUSE_INHERITED,
	CAUSE_NO_COUNTERS, /* no finding: the back end says it */
	CAUSE_OTHER_SET,   /* these two are dropped */
	CAUSE_UNPAIRED,
	CAUSE_UNCHECKED,
	NR_CAUSES
};

/* How many samples each cause concerns. */
struct findings {
	uint64_t samples[NR_CAUSES];
};

struct ranked {
	uint64_t key;
	char *row;
};

/* One moment on both clocks. */
struct moment {
	uint64_t tsc, nanoseconds;
};

/* A recorder's link to its set. The mutex of audit.c protects it. */
struct audit {
	struct pmcpin_set *set; /* NULL once it is closed, and after a merge */
	struct recorder *next;	/* of that set */
	/* Kept or dropped, at the time of the last audit. It may be read without the lock. */
	atomic_ullong nr_samples __attribute__((aligned(8)));
	uint64_t tsc;		/* of that audit */
	uint32_t found, resets; /* what it found, and after how many resets */
};

/* The process's executable mappings at one time. */
struct mappings {
	char *lines; /* a line for each, with the members of its JSON object */
	uint64_t loads, unloads;
};

/* Which sample a snapshot is of. A row has its index, which is stale unless the two agree. */
struct snapshot_header {
	uint64_t tsc_start;
	uint64_t rank; /* the lowest is evicted; if free, the next free index plus 1 */
	union {
		const struct pmcpin_raw_sample *row; /* before any merge; NULL if it is free */
		uint64_t padding;
	};
};

/* The most that the end of a sample takes on its way to a snapshot. */
#define BRANCHES_OF_END 2

/* All zeros for a recorder without branches. */
struct snapshots {
	/* The column @by with no branch: ((tsc[1] & tsc_mask) - the row's @word) & @mask. */
	uint64_t tsc_mask, mask;
	size_t word;
	uint64_t trigger; /* @above, or the highest number once no more could be kept */

	uint32_t flags; /* of the request */
	uint32_t limit; /* of the entries that are kept */

	uint64_t above;
	const struct pmcpin_set *set; /* NULL after a merge */
	unsigned int by; /* an event or BY_TICKS; above that if a merge had several thresholds */
	uint32_t capacity, nr_used;
	uint32_t first_free;		 /* plus 1, among those used */
	uint64_t refused;		 /* by the module */
	uint64_t missed;		 /* by the recorders that were merged */
	struct snapshot_header *headers; /* begins one mapping, which also holds @branches */
	struct pmcpin_branches *branches;
	struct mappings mappings; /* before the first sample */
	struct pmcpin_branches newest;
};

/*
 * It begins one mapping, which also holds the heap and the rows. Once a sample has ended,
 * its condition is @good plus its enum cause, and perhaps PMCPIN_DISTURBED_GAP.
 */
struct recorder {
	union {
		struct pmcpin_recorder hot;
		struct pmcpin_recorder_head head;
		struct pmcpin_recorder_calling calling;
	};
	struct vectors vectors;	  /* for the thunk, which finds it here */
	unsigned int nr_events;	  /* since hot.nr_events may be PMCPIN_BY_THUNK */
	enum cause lack;	  /* why the back end gives no sample counts */
	unsigned int keep;	  /* an enum pmcpin_keep */
	unsigned int kept;	  /* a bit for each way in which its samples were kept */
	unsigned int worst_by;	  /* an event, or BY_TICKS */
	uint32_t good;		  /* the condition of a sample whose counts are right */
	uint32_t changes, resets; /* the page's, as far as they are accounted for */
	bool checks_each;	  /* with a @lack, or if restoring cuts a counter to 32 bits */
	uint64_t progress[PMCPIN_MAX_COUNTERS]; /* see progress_of(); at the last check */
	uint64_t longest;			/* in ticks: no counter can wrap in less */
	size_t capacity;
	char *rows;	     /* one more than the capacity, for the sample under way */
	struct ranked *heap; /* the worst so far, with the least of them first */
	size_t nr_ranked;
	uint64_t wraps;		 /* times that PMCPIN_KEEP_LATEST has gone round the rows */
	uint64_t dropped;	 /* by the other ways to keep samples */
	struct findings rowless; /* the findings that no row shows */
	/* The samples of other threads, which may come at any time. */
	atomic_ullong foreign __attribute__((aligned(8)));
	struct audit audit;
	size_t bytes;
	struct moment created;
	const char *backend;  /* as pmcpin_backend() gives it, or "mixed" after a merge */
	char *reason;	      /* NULL for none */
	struct label *labels; /* a hash table */
	size_t nr_labels, nr_buckets;
	struct recorded_event events[PMCPIN_MAX_COUNTERS];
	struct snapshots snapshots;
};

static inline const struct recorder *recorder_of(const struct pmcpin_recorder *hot)
{
	return (const struct recorder *)hot;
}

/* After a merge, each row says for itself whether it has tallies. */
static inline bool lacks_module(const struct recorder *recorder)
{
	return recorder->hot.nr_events == PMCPIN_BY_THUNK;
}

/* Else its events are only names. */
static inline bool has_encodings(const struct recorder *recorder)
{
	return strcmp(recorder->backend, "none") != 0;
}

static inline char *row_at(const struct recorder *recorder, size_t index)
{
	return recorder->rows + index * recorder->hot.stride;
}

static inline bool keeps_worst(unsigned int keep)
{
	return keep == PMCPIN_KEEP_WORST || keep == PMCPIN_KEEP_WORST_CLEAN;
}

static inline uint64_t ticks_of(const struct pmcpin_raw_sample *raw)
{
	return raw->tsc[1] - raw->tsc[0];
}

static inline uint64_t count_of(const struct recorder *recorder,
				const struct pmcpin_raw_sample *raw, unsigned int event)
{
	const uint64_t *counts = (const void *)(raw + 1);

	return -counts[event] & recorder->events[event].assignment.mask;
}

static inline enum cause cause_of(const struct recorder *recorder,
				  const struct pmcpin_raw_sample *raw)
{
	uint32_t cause = (raw->condition - recorder->good) & ~PMCPIN_DISTURBED_GAP;

	/* pmcpin_find_cause() has seen only the samples that a kernel entry hit. */
	if (!cause && !raw->kernel_entries && ticks_of(raw) > recorder->longest)
		return CAUSE_OUT_OF_RANGE;
	/* With the inline code of 0.1.0, another thread may have written to the row since. */
	return cause < CAUSE_OTHER_SET ? cause : CAUSE_OTHER_SET;
}

/* What a row has in an event or BY_TICKS; 0 if it has no counts. */
static inline uint64_t value_of(const struct recorder *recorder,
				const struct pmcpin_raw_sample *raw, unsigned int column)
{
	if (column == BY_TICKS)
		return ticks_of(raw);
	return cause_of(recorder, raw) ? 0 : count_of(recorder, raw, column);
}

static inline enum cause late_cause(uint32_t disturbed)
{
	return disturbed & PMCPIN_DISTURBED_UNBACKED ? CAUSE_UNBACKED : CAUSE_OVERWRITTEN;
}

static inline void set_cause(const struct recorder *recorder, struct pmcpin_raw_sample *raw,
			     enum cause cause)
{
	raw->condition = recorder->good + cause;
}

/* From here on, each file uses only those before it. */

/* memory.c: @head bytes and @nr @things of @each, all paged in; or NULL, which means ENOMEM. */
void *pmcpin_map_populated(size_t head, uint64_t nr, size_t each, const char *things,
			   struct pmcpin_error *why);
/* How many bytes the machine and the cgroups have left. */
uint64_t pmcpin_memory_left(void);

/* mappings.c. The first leaves @lines NULL if there is no memory. */
struct mappings pmcpin_mappings(void);
void pmcpin_write_mappings(FILE *file, const struct mappings *before);

/* causes.c. The first takes note of the page as it is. The second is for a sample just ended. */
void pmcpin_watch_page(struct recorder *recorder, const volatile struct pmcpin_page *page);
enum cause pmcpin_find_cause(struct recorder *recorder, struct pmcpin_raw_sample *raw);
void pmcpin_expect_reset(struct recorder *recorder);

/*
 * keep.c. Keeps or drops a sample that has ended, and opens the next row. Returns false for
 * CAUSE_OTHER_SET and CAUSE_UNPAIRED.
 */
bool pmcpin_finish_sample(struct recorder *recorder, struct pmcpin_raw_sample *raw);
/* The same for the inline end, which has moved on by one row. */
void pmcpin_recorder_at_limit(struct pmcpin_recorder *hot);
/* For an index below the count. */
struct pmcpin_raw_sample *pmcpin_recorder_row(const struct recorder *recorder, size_t index);
/* Puts the worst in order again, after some have lost their counts. */
void pmcpin_recorder_rerank(struct recorder *recorder);

/* audit.c. pmcpin_audit() comes before any use of the counts; it does nothing if none is new. */
void pmcpin_audit_join(struct recorder *recorder, const struct pmcpin_set *set);
void pmcpin_audit_leave(struct recorder *recorder);
void pmcpin_audit(const struct recorder *recorder);

/* snapshots.c. Set @mappings before allocating. */
int pmcpin_snapshots_allocate(struct snapshots *snapshots, uint64_t capacity,
			      struct pmcpin_error *why);
void pmcpin_snapshots_free(struct snapshots *snapshots);
/* With no room, it displaces one of a lower rank, if there is one. */
void pmcpin_snapshots_attach(struct snapshots *snapshots, struct pmcpin_raw_sample *raw,
			     uint64_t rank, const struct pmcpin_branches *branches);
/* After a sample has been kept or dropped. @branches is NULL if it has no snapshot. */
void pmcpin_snapshots_update(struct recorder *recorder, struct pmcpin_raw_sample *raw,
			     const struct pmcpin_branches *branches);
/* Allocate room for the recorders' snapshots, and combine their thresholds and totals. */
int pmcpin_snapshots_merge(struct snapshots *merged, struct pmcpin_recorder *const *recorders,
			   size_t n, struct pmcpin_error *why);

/* branch_samples.c. The linker makes the bounds of its sections, and would export them. */
#pragma GCC visibility push(hidden)
extern const char begins_start[] __asm__("__start_pmcpin_begins");
extern const char begins_stop[] __asm__("__stop_pmcpin_begins");
extern const char ends_start[] __asm__("__start_pmcpin_ends");
extern const char ends_stop[] __asm__("__stop_pmcpin_ends");
#pragma GCC visibility pop
void pmcpin_set_branch_functions(struct pmcpin_recorder *recorder);

/* backends.c. The first keeps an earlier reason. The second is for a recorder being made. */
int pmcpin_note_backend(struct recorder *recorder, const char *backend, const char *reason,
			struct pmcpin_error *why);
int pmcpin_adapt_to_backend(struct recorder *recorder, const struct pmcpin_set *set,
			    struct pmcpin_error *why);

/* recorder.c. An empty recorder with a copy of the events; or NULL, which means ENOMEM. */
struct recorder *pmcpin_recorder_create(const struct recorded_event *events, unsigned int nr,
					unsigned int keep, uint64_t capacity,
					struct pmcpin_error *why);
/* For a recorder that keeps all samples, has room, and has no set. */
void pmcpin_recorder_append(struct recorder *recorder, const struct pmcpin_sample *sample);
struct moment pmcpin_now(void);

/* labels.c */
const char *pmcpin_recorder_find_label(const struct recorder *recorder, uint64_t tag);

struct described_set {
	const char *backend, *reason;
	const struct recorded_event *events;
	unsigned int nr_events;
	struct moment since; /* for the TSC's rate */
};

/*
 * description.c. They leave a failure in the stream. The first two leave their object open: after
 * the node and the back end, with a comma; and after the events.
 */
void pmcpin_describe_origin(FILE *file, int version, const struct described_set *set);
void pmcpin_begin_description(FILE *file, const struct described_set *set);
void pmcpin_write_description(FILE *file, const struct recorder *recorder);

#endif /* PMCPIN_MEASURE_RECORDER_H */
