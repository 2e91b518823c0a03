/* SPDX-License-Identifier: MIT */
/* The two ways to learn what a command maps. */
#ifndef PROFILE_FOLLOW_H
#define PROFILE_FOLLOW_H

#include <sys/types.h>

#include "address_spaces.h"

/* follow_perf.c: perf's side-band records, which never stop the command. It starts as zeros. */
struct sideband {
	struct perf_event_mmap_page **buffers;
	int nr;
	bool overrun; /* records were lost, so no mapping is known from then on */
};

/*
 * Watch the children that we fork from now on. Returns 0 or a negative errno: ENOBUFS if we may
 * lock too little memory, and ETIME if perf's clock is not ours.
 */
int start_sideband(struct sideband *sideband, struct spaces *spaces);

/* Apply all records up to now to @spaces. */
void read_sideband(struct sideband *sideband, struct spaces *spaces);

/* follow_ptrace.c: needs no privilege, but stops each thread at each system call. */
struct tracer {
	struct spaces *spaces;
	void (*collect)(void *data); /* deals with all samples so far, and settles the spaces */
	void *data;
};

/* Trace a child that has yet to exec. Returns 0 or a negative errno. */
int start_tracing(pid_t child);

/* Deal with what waitpid() has said of a thread, and let it go on. */
void handle_tracee(const struct tracer *tracer, pid_t tid, int status);

#endif /* PROFILE_FOLLOW_H */
