// SPDX-License-Identifier: MIT
/* Holding and relaying signals, and writes that a held signal can still end. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "cli.h"
#include "clock.h"
#include "signals.h"

#define ALARM_US   10000
#define POLL_MS	   100
#define TIMEOUT_NS NS_PER_SECOND

static const int relayed[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
static const int stops[] = { SIGTSTP, SIGTTIN, SIGTTOU };

/* We need our children's statuses, and a failed write to be an error like any other. */
static struct {
	int signal;
	sighandler_t ours, found;
} dispositions[] = {
	{ .signal = SIGCHLD, .ours = SIG_DFL },
	{ .signal = SIGPIPE, .ours = SIG_IGN },
	{ .signal = SIGXFSZ, .ours = SIG_IGN },
};

static sigset_t held, found_mask;
static int last_interruption;

/* For the output, and for standard error. After one timeout, neither is waited for again. */
static bool abandoned[2];

static sigset_t only(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	return set;
}

void hold_signals(void)
{
	held = only(SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(relayed); i++) {
		struct sigaction action;

		/* Blocking would undo nohup: a blocked signal is queued even if it is ignored. */
		if (!sigaction(relayed[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&held, relayed[i]);
	}
	sigprocmask(SIG_BLOCK, &held, &found_mask);
	for (size_t i = 0; i < ARRAY_SIZE(dispositions); i++)
		dispositions[i].found = signal(dispositions[i].signal, dispositions[i].ours);
}

void hold_even_if_ignored(int signal)
{
	sigaddset(&held, signal);
	sigprocmask(SIG_BLOCK, &held, NULL);
}

void hold_stops(bool hold)
{
	static bool holding;
	sigset_t set;

	if (hold == holding)
		return;
	holding = hold;
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
		if (!sigismember(&found_mask, stops[i]))
			sigaddset(&set, stops[i]);
	}
	sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

void forget_stops(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		signal(stops[i], signal(stops[i], SIG_IGN));
}

/* A blocked SIGCONT still continues us. */
bool was_continued(void)
{
	sigset_t set = only(SIGCONT);

	sigprocmask(SIG_BLOCK, &set, NULL);
	return sigtimedwait(&set, NULL, &(struct timespec){}) == SIGCONT;
}

void restore_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(dispositions); i++)
		signal(dispositions[i].signal, dispositions[i].found);
	sigprocmask(SIG_SETMASK, &found_mask, NULL);
}

static void note_interruption(int number)
{
	if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2)
		last_interruption = number;
}

/* A key reaches the terminal's whole foreground group, and so does the child's own "kill 0". */
static bool child_has_it(const siginfo_t *info, pid_t child)
{
	if (info->si_code == SI_KERNEL)
		return info->si_signo == SIGINT || info->si_signo == SIGQUIT;
	return info->si_pid == child;
}

void await_signal(pid_t child, uint64_t nanoseconds)
{
	struct timespec limit = { (time_t)(nanoseconds / NS_PER_SECOND),
				  (long)(nanoseconds % NS_PER_SECOND) };
	siginfo_t info;

	if (sigtimedwait(&held, &info, nanoseconds == FOREVER ? NULL : &limit) < 0)
		return;
	note_interruption(info.si_signo);
	if (child && info.si_signo != SIGCHLD && !child_has_it(&info, child))
		kill(child, info.si_signo);
}

bool await_input(int fd)
{
	struct pollfd files[] = { { .fd = fd, .events = POLLIN },
				  { .fd = signalfd(-1, &held, SFD_CLOEXEC), .events = POLLIN } };
	bool readable = files[1].fd >= 0 && poll(files, 2, -1) > 0 && !files[1].revents;

	close(files[1].fd);
	return readable;
}

int interruption(void)
{
	sigset_t pending;

	/* SIGCHLD stays pending, for await_signal(). */
	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(relayed); i++) {
		if (sigismember(&held, relayed[i]) && sigismember(&pending, relayed[i]))
			note_interruption(relayed[i]);
	}
	return last_interruption;
}

void raise_held(int signal)
{
	sigset_t set = only(signal);

	raise(signal);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void wake(int signal __attribute__((unused)))
{
}

/*
 * O_NONBLOCK would also change the file for the command, and the room that poll() reports may be
 * gone or too small. So an alarm ends the write. It repeats, in case it comes too early.
 */
static ssize_t write_with_alarm(int fd, const char *bytes, size_t size)
{
	struct itimerval timer = { { 0, ALARM_US }, { 0, ALARM_US } }, old_timer;
	struct sigaction action = { .sa_handler = wake }, old_action;
	sigset_t mask = only(SIGALRM), old_mask;
	ssize_t written;
	int err;

	sigaction(SIGALRM, &action, &old_action);
	sigprocmask(SIG_UNBLOCK, &mask, &old_mask);
	setitimer(ITIMER_REAL, &timer, &old_timer);
	written = write(fd, bytes, size);
	err = errno;
	setitimer(ITIMER_REAL, &old_timer, NULL);
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	sigaction(SIGALRM, &old_action, NULL);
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
