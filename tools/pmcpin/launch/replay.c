// SPDX-License-Identifier: MIT
/*
 * Replays a pipe or a socket to each run. Nothing tells for certain whether a command has read a
 * pipe that it inherits, and reading it to its end beforehand would hang where it stays open, as
 * under ssh. So the command gets a pipe of ours, which a feeder process fills as the bytes come.
 * No byte is consumed from the source until the command has shown that it reads.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "replay.h"

/* The bits of the feeder's exit status. */
enum {
	ENDED = 1, /* the source is at its end */
	LOST = 2,  /* the copy lacks some of what was read */
};

struct feeder {
	const struct replay *replay;
	int sink, stop, scratch[2];
	off_t copied;
	int status;
	char buffer[1 << 16];
};

/* The feeder ends only here, so never between reading bytes and copying them. */
static void await(const struct feeder *feeder, int fd, short events)
{
	struct pollfd files[] = { { feeder->stop, POLLIN, 0 }, { fd, events, 0 } };

	while (poll(files, 2, -1) < 0)
		;
	if (files[0].revents)
		_exit(feeder->status);
}

/* Others share the source, so it cannot be made O_NONBLOCK. */
static ssize_t try_to_read(struct feeder *feeder, size_t size, bool peek)
{
	int source = feeder->replay->source;
	ssize_t got;

	if (feeder->replay->is_socket)
		return recv(source, feeder->buffer, size, MSG_DONTWAIT | (peek ? MSG_PEEK : 0));
	got = peek ? tee(source, feeder->scratch[1], size, SPLICE_F_NONBLOCK) :
		     splice(source, NULL, feeder->scratch[1], NULL, size, SPLICE_F_NONBLOCK);
	for (ssize_t at = 0, part; at < got; at += part) {
		part = read(feeder->scratch[0], feeder->buffer + at, got - at);
		if (part <= 0)
			_exit(LOST);
	}
	return got;
}

/* Returns how many bytes are in the buffer; 0 once the source has ended or failed. */
static size_t read_source(struct feeder *feeder, size_t size, bool peek)
{
	ssize_t got = 0;

	while (!(feeder->status & ENDED) && (got = try_to_read(feeder, size, peek)) < 0 &&
	       errno == EAGAIN)
		await(feeder, feeder->replay->source, POLLIN);
	if (got <= 0)
		feeder->status |= ENDED;
	return MAX(got, 0);
}

static void write_sink(const struct feeder *feeder, size_t from, size_t to)
{
	while (from < to) {
		ssize_t written;

		await(feeder, feeder->sink, POLLOUT);
		written = write(feeder->sink, feeder->buffer + from, to - from);
		from += MAX(written, 0);
	}
}

/*
 * Show the command the first bytes, without consuming them, and wait until it has read them: a pipe
 * of one page has room again only when it is empty. Returns how many they were.
 */
static size_t await_first_read(struct feeder *feeder)
{
	int page = getpagesize(), capacity = fcntl(feeder->sink, F_GETPIPE_SZ);
	size_t size = read_source(feeder, page, true);

	fcntl(feeder->sink, F_SETPIPE_SZ, page);
	write_sink(feeder, 0, size);
	await(feeder, feeder->sink, POLLOUT);
	fcntl(feeder->sink, F_SETPIPE_SZ, capacity);
	return size;
}

static void add_to_copy(struct feeder *feeder, size_t size)
{
	if (feeder->copied + size > (size_t)REPLAY_MAX_MIB << 20 ||
	    pwrite(feeder->replay->copy, feeder->buffer, size, feeder->copied) != (ssize_t)size)
		feeder->status |= LOST;
	feeder->copied += (off_t)size;
}

static __attribute__((noreturn)) void feed(const struct replay *replay, int sink, int stop)
{
	struct feeder feeder = { replay, sink, stop, .status = replay->ended ? ENDED : 0 };
	const size_t room = sizeof(feeder.buffer);
	size_t size, given;
	ssize_t got;

	if (pipe(feeder.scratch) || fcntl(sink, F_SETFL, O_NONBLOCK))
		_exit(LOST);
	for (; (got = pread(replay->copy, feeder.buffer, room, feeder.copied)) > 0;
	     feeder.copied += got)
		write_sink(&feeder, 0, got);

	given = feeder.copied ? 0 : await_first_read(&feeder);
	while ((size = read_source(&feeder, room, false))) {
		size_t skipped = MIN(given, size);

		add_to_copy(&feeder, size);
		write_sink(&feeder, skipped, size);
		given -= skipped;
	}
	close(sink);
	/* If it ended before the command, its CPU time would be added to the command's. */
	for (;;)
		await(&feeder, -1, 0);
}

bool start_replay(struct replay *replay, int fd, bool is_socket)
{
	int data[2], stop[2];
	pid_t feeder;

	if (!replay->opened)
		*replay = (struct replay){
			.opened = true,
			.source = fcntl(fd, F_DUPFD_CLOEXEC, 0),
			.is_socket = is_socket,
			.copy = memfd_create("pmcpin-input", MFD_CLOEXEC),
		};
	if (replay->source < 0 || replay->copy < 0 || pipe2(data, O_CLOEXEC) ||
	    pipe2(stop, O_CLOEXEC) || dup2(data[0], fd) < 0)
		return false;
	close(data[0]);
	feeder = fork();
	if (feeder < 0)
		return false;
	if (!feeder) {
		close(stop[1]);
		feed(replay, data[1], stop[0]);
	}
	close(data[1]);
	close(stop[0]);
	replay->feeder = feeder;
	replay->stop = stop[1];
	return true;
}

bool stop_replay(struct replay *replay)
{
	pid_t feeder = replay->feeder;
	int status;

	if (!feeder)
		return true;
	replay->feeder = 0;
	close(replay->stop);
	if (waitpid(feeder, &status, 0) < 0 || !WIFEXITED(status))
		return false;
	replay->ended = WEXITSTATUS(status) & ENDED;
	return !(WEXITSTATUS(status) & LOST);
}
