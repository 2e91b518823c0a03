/* SPDX-License-Identifier: MIT */
/*
 * A thread's markers in a file, PID-TID-TSC.ring: the header, the names and the entries.
 *
 * The program writes a ring. It claims entry number n by advancing the head, fills place
 * n % capacity, and stores the seal last. It never looks at a reader.
 *
 * pmcpin trace copies a ring into a saved file, whose capacity is 0. Its entries follow each
 * other to its end, a MARK_LOST stands for those that it lacks, and each seal is a checksum.
 *
 * Whoever writes a file holds flock(LOCK_EX) on it, which no crash leaves behind.
 */
#ifndef PMCPIN_UTIL_TRACE_FORMAT_H
#define PMCPIN_UTIL_TRACE_FORMAT_H

#include <linux/pmcpin.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TRACE_MAGIC   "PMCPINRG"
#define TRACE_VERSION 1
#define TRACE_SUFFIX  ".ring"

#define TRACE_MIN_CAPACITY (1U << 8)
#define TRACE_MAX_CAPACITY (1U << 26)
#define TRACE_MAX_NAMES	   1023
#define TRACE_NAMES_SIZE   32768

/* An entry's site is its kind, plus the number of the name that begins times MARK_KINDS. */
enum mark_kind {
	MARK_END = 1,
	MARK_BEGIN,
	MARK_NEXT,   /* both of those */
	MARK_PAUSE,  /* what follows, up to a MARK_RESUME, is the library's own work */
	MARK_RESUME, /* it belongs to the next marker */
	MARK_LOST,   /* @tag entries are missing, for the enum trace_loss in @switches */
};

#define MARK_KINDS 8

enum trace_loss {
	LOSS_OVERWRITTEN,
	LOSS_TORN, /* the thread ended inside a marker */
	LOSS_DAMAGED,
	NR_LOSSES
};

/* The counters are read after @earlier_entries, and the other tallies and the TSC after them. */
struct trace_entry {
	__aligned_u64 tsc, tag;
	uint32_t site;
	uint32_t disturbed; /* as on the set's page */
	uint32_t earlier_entries, kernel_entries, switches;
	uint32_t seal; /* its number plus 1; if saved, trace_hash() of the entry with that */
	__aligned_u64 counts[];
};

#define TRACE_HAS_TALLIES (1U << 0)
#define TRACE_FORKED	  (1U << 1) /* regions may have begun in the parent */
#define TRACE_ON_DISK	  (1U << 2) /* not on tmpfs, so writeback causes page faults */

struct trace_header {
	char magic[8];
	uint32_t version;
	uint32_t check; /* trace_header_hash() */

	uint32_t flags;
	uint32_t nr_counts; /* in an entry: one for each event, or none */
	uint32_t pid, tid;
	__aligned_u64 capacity; /* a power of two, or 0 */
	char thread_name[16];
	__aligned_u64 masks[PMCPIN_MAX_COUNTERS];
	/*
	 * The least that a marker adds; and that a pause adds besides what lies between its two
	 * entries. The first is in ticks, and the others are by event.
	 */
	__aligned_u64 marker_cost[1 + PMCPIN_MAX_COUNTERS], pause_cost[1 + PMCPIN_MAX_COUNTERS];
	char description[15408]; /* JSON, as the start of the recorder's */
	__aligned_u64 created;	 /* the TSC, as in the file's first name */

	/* The rest changes. */
	__aligned_u64 head; /* the number of entries so far; it has its cache line */
	uint32_t unused[14];
	__aligned_u64 names_seal; /* the bytes of @names in use, plus their trace_hash() << 32 */
	uint32_t ended;		  /* 1 once the thread or the process has exited, with an audit */
	uint32_t disturbed;	  /* what that found */
	uint32_t disturbed_copy;  /* if saved, so that no one damaged byte can clear it */
	uint32_t unfinished;	  /* if saved: 1 until all is, up to the writer's end */
	uint32_t reserved[10];
	/* From number 1 on, each padded with NULs to 4 bytes. Number 0 is a name without room. */
	char names[TRACE_NAMES_SIZE];
};

/* Beside the rings, this file has a 64-bit count for each reason why a thread's ring is not. */
#define TRACE_MISSING "missing"

enum trace_missing {
	MISSING_NO_ROOM, /* the file is empty if even it had none */
	MISSING_DENIED,
	MISSING_FAILED,
	MISSING_DELETED, /* to make room; the others never had one */
	NR_MISSING
};

#define TRACE_CURE_NO_ROOM "lower --entries or PMCPIN_ENTRIES, or enlarge /dev/shm"
#define TRACE_CURE_DENIED \
	"call PMCPIN_PREPARE() before changing user, or set PMCPIN_TRACE to that user's folder"

static inline size_t trace_stride(uint32_t nr_counts)
{
	return sizeof(struct trace_entry) + nr_counts * sizeof(uint64_t);
}

/* With its padding. */
static inline size_t trace_name_size(const char *name)
{
	return (strlen(name) + 4) & ~(size_t)3;
}

/* Of whole 32-bit words. Each step is a bijection, so any change to one word shows. */
static inline uint32_t trace_hash(const void *bytes, size_t size)
{
	uint32_t hash = 1, word;

	for (size_t at = 0; at < size; at += sizeof(word)) {
		memcpy(&word, (const char *)bytes + at, sizeof(word));
		hash = ((hash << 13 | hash >> 19) ^ word) * 0x9e3779b1U;
	}
	return hash;
}

static inline uint32_t trace_header_hash(const struct trace_header *header)
{
	size_t from = offsetof(struct trace_header, flags);

	return trace_hash((const char *)header + from, offsetof(struct trace_header, head) - from);
}

#endif /* PMCPIN_UTIL_TRACE_FORMAT_H */
