/* SPDX-License-Identifier: MIT */
/* Giving every run of a command the same bytes from a pipe or a socket. */
#ifndef REPLAY_H
#define REPLAY_H

#include <stdbool.h>
#include <sys/types.h>

#define REPLAY_MAX_MIB 256

/* Starts as zeros. */
struct replay {
	bool opened;
	int source; /* the pipe or socket */
	bool is_socket;
	int copy;     /* a file in memory, with all that has been read from the source */
	bool ended;   /* the source is at its end, so the copy is all that any run gets */
	pid_t feeder; /* during a run, the process that writes to the command's pipe */
	int stop;     /* during a run, the file whose closing ends the feeder */
};

/*
 * Put a new pipe in the place of @fd, which gives the bytes from their start. Replays that are
 * started together must be stopped in the reverse order. Returns false, and sets errno, for a
 * lack of files or processes.
 */
bool start_replay(struct replay *replay, int fd, bool is_socket);

/* Returns whether another run can get the same bytes as this one. */
bool stop_replay(struct replay *replay);

#endif /* REPLAY_H */
