/* SPDX-License-Identifier: MIT */
/* Reading the file of one thread's markers, while it is written or afterwards. */
#ifndef RINGS_RING_H
#define RINGS_RING_H

#include "userlib/util/trace_format.h"
#include "util/cli.h"

/* In the folder of pmcpin trace: a link to where the program's rings are, until they are saved. */
#define LIVE_FOLDER "live"

struct ring {
	const char *folder;
	char *name;		     /* of its file */
	struct trace_header *header; /* a copy; read @ended and @disturbed below */
	size_t stride;
	uint64_t identity;			/* which its copies share, saved or not */
	const char *names[1 + TRACE_MAX_NAMES]; /* by number; the first is NULL */
	uint32_t nr_names;

	/* As of refresh_ring(). */
	bool alive;	    /* there may be more to come */
	bool ended;	    /* by an exit, and not by a signal, _exit() or an exec */
	bool unfinished;    /* its saving stopped early, so how the thread went on is unknown */
	uint32_t disturbed; /* the PMCPIN_DISTURBED_* that its set is known to have had at last */

	int fd;
	uint64_t head, next;
	uint64_t nr_written;  /* by the program, in all that was read */
	uint64_t failed_seal; /* of names that are damaged */
	uint64_t nr_cut;      /* known to be missing behind @head */
};

/* The names of the rings in a folder, in order, up to NULL. It gives NULL, with errno, for none. */
char **list_rings(const char *folder);
void free_list(char **names);

/* Returns NULL; or why the file is of no use, as "is cut off", and then leaves nothing to close. */
const char *open_ring(struct ring *ring, const char *folder, const char *name);
void close_ring(struct ring *ring);

/* Take note of what has been written since the ring was opened, or since the last call. */
void refresh_ring(struct ring *ring);

/* Whether its thread lives, and has passed no marker that is yet to be read. */
bool is_up_to_date(const struct ring *ring);

/*
 * The next entries, @ring->stride apart, or 0 if there are no more until a refresh. Each is whole,
 * of a known kind and with a known name, or else has become a MARK_LOST. They last, and may be
 * changed, until the next call for any ring.
 */
size_t read_ring(struct ring *ring, struct trace_entry **entries);

static inline struct trace_entry *next_entry(const struct ring *ring, struct trace_entry *entry)
{
	return (struct trace_entry *)((char *)entry + ring->stride);
}

/* missing.c: the counts by enum trace_missing. The second returns 0 or an errno. */
struct missing {
	uint64_t nr[NR_MISSING];
};

struct missing read_missing(const char *folder);
int write_missing(const char *folder, struct missing missing);

/* As flaw_name() and flaw_text(). */
const char *missing_name(enum trace_missing why);
char *missing_text(enum trace_missing why, uint64_t nr);

/* saved_ring.c: the copy that pmcpin trace makes. */
struct saved_ring {
	int fd;
	uint64_t nr_entries, names_seal;
	uint64_t nr_markers, nr_lost[NR_LOSSES];
};

/* These return 0 or an errno. The second saves all that read_ring() has. Close @saved->fd last. */
int begin_saving(struct saved_ring *saved, const struct ring *ring, const char *folder);
int save_entries(struct saved_ring *saved, struct ring *ring);

#endif /* RINGS_RING_H */
