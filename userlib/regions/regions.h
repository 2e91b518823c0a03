/* SPDX-License-Identifier: MIT */
/* A thread that records its markers. */
#ifndef PMCPIN_REGIONS_REGIONS_H
#define PMCPIN_REGIONS_REGIONS_H

#include <limits.h>
#include <pmcpin/regions.h>
#include <sys/mman.h>

#include "core/set.h"
#include "layout.h"
#include "measure/recorder.h"
#include "util/trace_format.h"

#ifndef MADV_POPULATE_READ /* Linux 5.14 */
#define MADV_POPULATE_READ  22
#define MADV_POPULATE_WRITE 23
#endif

/* What the marker reads. A fork wipes it, so the child sets itself up anew. */
struct hot {
	uint32_t known; /* the marker takes the sites below this, and calls C for the others */
	uint32_t off;	/* those return at once */
	uint64_t mask, stride;
	const void *read;
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	struct writer *writer;
};

/* Only its thread changes it, apart from @next, which the mutex of threads.c protects. */
struct writer {
	struct hot *hot;
	struct trace_header *ring;
	size_t ring_size;
	int fd;			/* of the ring, if its lock needs that; else -1 */
	struct pmcpin_set *set; /* or NULL */
	bool by_assembly;
	volatile bool learning;
	uint32_t nr_names;				   /* in the ring */
	uint64_t retries, retry_cost[PMCPIN_MAX_COUNTERS]; /* of reads under perf */
	struct writer *next;
	char path[PATH_MAX];
};

#pragma GCC visibility push(hidden)

/* From here on, each file uses only those before it. */

/* names.c. Both are lock-free. The first gives a site its name's number, for the whole process. */
void pmcpin_number_site(struct pmcpin_site *site);
void pmcpin_copy_names(struct writer *writer);
/* Pages in what they will touch: their table, and the sites of the object at @address, if any. */
void pmcpin_prefault_names(const void *address);

/* missing.c. The first is for a program's start, when it can still open what pmcpin trace made. */
void pmcpin_hold_missing(const char *folder);
void pmcpin_count_missing(const char *folder, enum trace_missing why, uint64_t nr);

/* ring_file.c. Map a new ring behind @hot, with a temporary name. It may have less capacity. */
int pmcpin_ring_create(struct writer *writer, const char *folder, uint64_t capacity,
		       uint32_t nr_counts, struct pmcpin_error *why);
int pmcpin_ring_publish(struct writer *writer, struct pmcpin_error *why);
/* Only a ring that was published stays, without the entries that it never had. */
void pmcpin_ring_close(struct writer *writer, bool published);

/* entries.c. This is the marker for a thread that has a writer. It may leave the entry to that. */
extern __thread struct hot *pmcpin_hot __attribute__((tls_model("initial-exec")));
void pmcpin_write_slowly(struct writer *writer, struct pmcpin_site *site, uint64_t tag);
/* Makes the thread's marker write to its new ring, and measures what that costs. */
void pmcpin_start_writing(struct writer *writer);

/* threads.c */
extern struct vectors pmcpin_vectors;
void pmcpin_mark_slowly(struct pmcpin_site *site, uint64_t tag);

/* marker_x86.S */
extern const char pmcpin_marker_code[];
extern const void *const pmcpin_ways_in[MOST_COUNTS + 1];

#pragma GCC visibility pop

#endif /* PMCPIN_REGIONS_REGIONS_H */
