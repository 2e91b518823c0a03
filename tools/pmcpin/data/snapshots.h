/* SPDX-License-Identifier: MIT */
/* The snapshots of the last branch records (LBR) that were saved with the samples. */
#ifndef SNAPSHOTS_H
#define SNAPSHOTS_H

#include <pmcpin/branches.h>

#include "symbols/symbolizer.h"

struct json_object;
struct dataset;
struct source;

/* What tells its sample from the others. */
enum {
	KEY_TICKS,
	KEY_START,
	KEY_TAG,
	KEY_THREAD,
	NR_KEYS
};

struct snapshot {
	uint32_t row;
	unsigned int nr_matches; /* rows that have its keys */
	uint64_t keys[NR_KEYS];
	const struct address_space *space;
	const char *filter;
	struct pmcpin_branches branches;
	/* By entry, once find_branches() has run. */
	const struct place *from[PMCPIN_MAX_BRANCHES], *to[PMCPIN_MAX_BRANCHES];
};

struct snapshots {
	bool recorded;	       /* some file was saved with branches */
	struct snapshot *list; /* in the order of their rows */
	size_t nr;
	uint64_t missed;
	struct symbolizer symbolizer;
};

/* Take in the member "branches" of a file's description, or else leave a note. */
void read_snapshots(struct dataset *dataset, const struct source *source,
		    struct json_object *branches);

/* NULL if it has none. */
const struct snapshot *snapshot_of(const struct snapshots *snapshots, uint32_t row);

#endif /* SNAPSHOTS_H */
