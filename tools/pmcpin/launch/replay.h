/* SPDX-License-Identifier: MIT */
/* Giving every run of a command the same bytes from a pipe or a socket. */
#ifndef REPLAY_H
#define REPLAY_H

#include <stdbool.h>
#include <sys/types.h>

#define REPLAY_MAX_MIB 256

/**
 * struct replay - one pipe or socket, and what has been taken from it
 * @source: the pipe or socket
 * @is_socket: which of them
 * @copy: a file in memory, with all that has been taken
 * @ended: the source has ended, so @copy is all that any run gets
 * @feeder: during a run, the process that writes to the command's pipe
 * @stop: during a run, the file whose closing ends @feeder
 */
struct replay {
	int source;
	bool is_socket;
	int copy;
	bool ended;
	pid_t feeder;
	int stop;
};

/* These return false, and set errno, for a lack of files or processes. */
bool open_replay(struct replay *replay, int fd, bool is_socket);

/*
 * Put a new pipe in the place of @fd, which gives the bytes from their start. Replays that are
 * started together must be stopped in the reverse order.
 */
bool start_replay(struct replay *replay, int fd);

/* Returns whether another run can get the same bytes as this one. */
bool stop_replay(struct replay *replay);

#endif /* REPLAY_H */
