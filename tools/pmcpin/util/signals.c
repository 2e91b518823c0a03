// SPDX-License-Identifier: MIT
/* Outliving a command, while it gets the signals that it would get without us. */
#include <signal.h>

#include "cli.h"
#include "clock.h"
#include "signals.h"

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

void hold_signals(void)
{
	sigemptyset(&held);
	sigaddset(&held, SIGCHLD);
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
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, SIGCONT);
	sigprocmask(SIG_BLOCK, &only, NULL);
	return sigtimedwait(&only, NULL, &(struct timespec){}) == SIGCONT;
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
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
}
