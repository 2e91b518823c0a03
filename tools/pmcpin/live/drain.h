/* SPDX-License-Identifier: MIT */
/* The folders of pmcpin trace, and saving the rings from one in the other. */
#ifndef LIVE_DRAIN_H
#define LIVE_DRAIN_H

#include "follow.h"
#include "util/problems.h"

/* Starts as zeros, but for the first member. */
struct drain {
	const char *folder;
	char *private, *live, *link; /* on tmpfs; the rings' folder in that; the link to it */
	bool made_folder;
	int lock;
	struct cpus command_cpus;

	struct finder finder;
	struct drained {
		struct ring ring;
		struct saved_ring saved;
	} *threads;
	size_t nr_open, most_open;
	bool failed; /* so the rings are left where they are */

	uint64_t nr_threads, nr_markers, nr_lost[NR_LOSSES];
	uint64_t nr_missing;	 /* threads that got no ring */
	uint64_t nr_uncounted;	 /* threads with time alone */
	uint64_t least_capacity; /* of the rings that lost entries */
	bool lacked_files;
	struct problems problems;
};

/* Die unless @path is an empty folder, or is missing. */
void check_folder(const char *path);

/* Make the folders, or die and leave nothing. */
void begin_drain(struct drain *drain);

/* Save what is new. Returns whether there was anything. */
bool drain_rings(struct drain *drain);

/* Save the rest, and remove the live folder. Unless the command has @started, remove all. */
void end_drain(struct drain *drain, bool started);

#endif /* LIVE_DRAIN_H */
