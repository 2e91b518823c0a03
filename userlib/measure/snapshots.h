/* SPDX-License-Identifier: MIT */
/* The snapshots of branches that a recorder attaches to its samples. */
#ifndef PMCPIN_MEASURE_SNAPSHOTS_H
#define PMCPIN_MEASURE_SNAPSHOTS_H

#include <pmcpin/recorder.h>
#include <stdbool.h>
#include <stdio.h>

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

/* All zeros for a recorder without branches. */
struct snapshots {
	/* The column @by with no branch: ((tsc[1] & tsc_mask) - the row's @word) & @mask. */
	uint64_t tsc_mask, mask;
	size_t word;
	uint64_t trigger; /* @above, or the highest number once no more could be kept */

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

/* branch_samples.c. The linker makes the bounds of its sections. */
extern const char begins_start[] __asm__("__start_pmcpin_begins");
extern const char begins_stop[] __asm__("__stop_pmcpin_begins");
extern const char ends_start[] __asm__("__start_pmcpin_ends");
extern const char ends_stop[] __asm__("__stop_pmcpin_ends");
void pmcpin_set_branch_functions(struct pmcpin_recorder *recorder);

/* snapshots.c */
/* @mappings has to be set first. */
int pmcpin_snapshots_allocate(struct snapshots *snapshots, uint64_t capacity,
			      struct pmcpin_error *why);
void pmcpin_snapshots_clear(struct snapshots *snapshots);
void pmcpin_snapshots_free(struct snapshots *snapshots);
/* With no room, it displaces one of a lower rank, if there is one. */
void pmcpin_snapshots_attach(struct snapshots *snapshots, struct pmcpin_raw_sample *raw,
			     uint64_t rank, const struct pmcpin_branches *branches);
/* After a sample has been kept or dropped. @branches is NULL if it has no snapshot. */
void pmcpin_snapshots_update(struct pmcpin_recorder *hot, struct pmcpin_raw_sample *raw,
			     const struct pmcpin_branches *branches);
/* Allocate room for the recorders' snapshots, and combine their thresholds and totals. */
int pmcpin_snapshots_merge(struct snapshots *merged, struct pmcpin_recorder *const *recorders,
			   size_t n, struct pmcpin_error *why);

/* mappings.c. The first leaves @lines NULL if there is no memory. */
struct mappings pmcpin_mappings(void);
void pmcpin_write_mappings(FILE *file, const struct mappings *before);

#endif /* PMCPIN_MEASURE_SNAPSHOTS_H */
