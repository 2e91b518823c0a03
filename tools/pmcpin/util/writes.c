// SPDX-License-Identifier: MIT
/* Writing to a pipe, a socket or a terminal that may stall. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "clock.h"
#include "signals.h"
#include "writes.h"

#define ALARM_US   10000
#define POLL_MS	   100
#define TIMEOUT_NS NS_PER_SECOND

/* For the output, and for standard error. After one timeout, neither is waited for again. */
static bool abandoned[2];

static void wake(int signal __attribute__((unused)))
{
}

/*
 * O_NONBLOCK would also change the file for the command, and the room that poll() reports may be
 * gone or too small. So an alarm ends the write. It repeats, in case it comes too early.
 */
static ssize_t write_with_alarm(int fd, const char *bytes, size_t size)
{
	struct itimerval timer = { { 0, ALARM_US }, { 0, ALARM_US } }, found_timer;
	struct sigaction action = { .sa_handler = wake }, found_action;
	sigset_t mask, found_mask;
	ssize_t written;
	int err;

	sigemptyset(&mask);
	sigaddset(&mask, SIGALRM);
	sigaction(SIGALRM, &action, &found_action);
	sigprocmask(SIG_UNBLOCK, &mask, &found_mask);
	setitimer(ITIMER_REAL, &timer, &found_timer);
	written = write(fd, bytes, size);
	err = errno;
	setitimer(ITIMER_REAL, &found_timer, NULL);
	sigprocmask(SIG_SETMASK, &found_mask, NULL);
	sigaction(SIGALRM, &found_action, NULL);
	errno = err;
	return written;
}

int write_some(int fd, const char *bytes, size_t *size)
{
	struct stat file;
	bool regular = !fstat(fd, &file) && S_ISREG(file.st_mode);

	while (*size) {
		ssize_t written =
			(regular ? write(fd, bytes, *size) : write_with_alarm(fd, bytes, *size));

		if (written < 0)
			return errno == EINTR || errno == EAGAIN ? 0 : errno;
		bytes += written;
		*size -= written;
	}
	return 0;
}

int write_all(int fd, const char *bytes, size_t size)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };
	bool *given_up = &abandoned[fd == STDERR_FILENO];
	uint64_t progress = monotonic_ns();
	size_t left = size, before = size;
	int err;

	while (!(err = write_some(fd, bytes + size - left, &left)) && left) {
		if (left < before)
			progress = monotonic_ns();
		before = left;
		if (interruption() && (*given_up || monotonic_ns() - progress >= TIMEOUT_NS))
			break;
		poll(&room, 1, POLL_MS);
	}
	*given_up |= !err && left;
	return err ?: (left ? EINTR : 0);
}

bool write_was_abandoned(void)
{
	return abandoned[0] || abandoned[1];
}
