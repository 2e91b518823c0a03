// SPDX-License-Identifier: MIT
/*
 * Runs a command in a set. The set is opened detached. The forked child attaches to it, and
 * counting starts at the child's exec, so none of our own instructions are counted. perf's files
 * have to be ours, so under perf we attach the child while it waits.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "by_perf.h"
#include "execs.h"
#include "launch.h"
#include "node/probe.h"
#include "node/sharing.h"
#include "util/signals.h"
#include "util/text.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND	127
#define EXIT_SIGNAL(n)	(128 + (n))

struct change {
	pid_t pid;
	int status;
};

bool next_launch_option(int argc, char **argv, const char *help, struct launch *launch)
{
	while (next_option(argc, argv, help)) {
		if (option_is("event") || option_is("file"))
			add_event_option(&launch->events, option_is("file") ? 'f' : 'e', optarg);
		else if (option_is("metrics"))
			add_metric_option(&launch->events.metrics, optarg);
		else if (option_is("wait"))
			launch->wait = true;
		else if (option_is("inheritors"))
			launch->inheritors = parse_number(optarg, 1, PMCPIN_MAX_INHERITORS);
		else
			return true;
	}
	launch->command = argv + optind;
	return false;
}

int open_launch_set(struct pmcpin_set **set, const struct pmcpin_list *list,
		    const unsigned int *subset, size_t nr, const struct launch *launch,
		    struct pmcpin_error *why)
{
	uint64_t flags = PMCPIN_DETACHED | PMCPIN_KEEP_ON_EXEC | PMCPIN_START_ON_EXEC |
			 PMCPIN_INHERIT_UP_TO(launch->inheritors ?: PMCPIN_DEFAULT_INHERITORS) |
			 (launch->rdpmc ? 0 : PMCPIN_NO_RDPMC);

	if (launch->perf)
		return open_perf_set(set, list, subset, nr, flags, why);
	if (launch->sampling)
		return pmcpin_open_list_sampling(set, list, subset, nr, launch->sampling, flags,
						 why);
	return pmcpin_open_list(set, list, subset, nr, flags, why);
}

/* In the child. It returns only after a failure, with the exit status. */
static int become_command(const struct launch *launch, struct pmcpin_set *set)
{
	struct pmcpin_error why;
	int err;

	if (cpus_count(&launch->cpus) && !move_to(launch->cpus)) {
		complain("cannot move to CPU %s (%s); see that it is online and in your cpuset",
			 cpus_format(&launch->cpus).text, strerror(errno));
		return EXIT_UNMEASURED;
	}
	if (set && pmcpin_attach(set, &why) < 0) {
		complain("%s", why.text);
		return EXIT_UNMEASURED;
	}
	if (set && !launch->rdpmc)
		fcntl(pmcpin_fd(set), F_SETFD, FD_CLOEXEC);
	restore_signals();
	/* A folder cannot be executed, but the attempt takes execvp()'s own page faults. */
	if (launch->account)
		execvp(".", launch->command);
	note_exec();
	execvp(launch->command[0], launch->command);

	err = errno;
	complain("cannot run '%s': %s; %s", printable(launch->command[0]), strerror(err),
		 err == ENOENT ? "check its name and PATH" : "name a program that you may execute");
	return err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* A traced command needs us in order to act on Ctrl-Z, so we stop only while it is stopped. */
static void follow_job_control(pid_t child, pid_t tid, int status)
{
	if (tid == child && !WIFSTOPPED(status)) {
		forget_stops();
		hold_stops(false);
	} else if (WIFSTOPPED(status) && !syscall(SYS_tgkill, child, tid, 0)) {
		hold_stops(status >> 16 != PTRACE_EVENT_STOP || WSTOPSIG(status) == SIGTRAP);
	}
}

/* Reap all that have ended, adopted orphans too. Tells whether @child was one of them. */
static bool reap(const struct launch *launch, pid_t child, struct outcome *outcome)
{
	struct change *changes = NULL, next;
	bool found = false;
	size_t nr = 0;

	/* waitpid() scans in a fixed order, so a tracee resumed at once could starve the rest. */
	while ((next.pid = reap_child(&outcome->usage, &next.status)) > 0)
		*APPEND(changes, nr) = next;
	for (size_t i = 0; i < nr; i++) {
		int status = changes[i].status;
		pid_t pid = changes[i].pid;

		if (launch->changed) {
			follow_job_control(child, pid, status);
			launch->changed(launch->data, pid, status);
		}
		if (pid != child || WIFSTOPPED(status))
			continue;
		found = true;
		outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		outcome->status =
			outcome->signal ? EXIT_SIGNAL(outcome->signal) : WEXITSTATUS(status);
	}
	free(changes);
	return found;
}

void read_totals(const struct pmcpin_set *set, struct pmcpin_totals *totals)
{
	struct pmcpin_error why;

	if (pmcpin_totals_raw(set, totals, sizeof(*totals), &why) && !totals->disturbed &&
	    !totals->lost)
		die("%s", why.text);
}

static bool is_running(const struct launch *launch, const struct pmcpin_set *set,
		       struct outcome *outcome)
{
	struct pmcpin_totals totals;

	if (launch->perf || !set)
		return has_descendants(&outcome->usage);
	read_totals(set, &totals);
	return totals.nr_threads;
}

/* We are the descendants' subreaper, so the end of the last one wakes us. */
static void await_descendants(const struct launch *launch, const struct pmcpin_set *set,
			      uint64_t start, struct outcome *outcome)
{
	bool running = is_running(launch, set, outcome);

	if (running && !interruption() && isatty(STDERR_FILENO))
		complain("waiting for what the command left running; Ctrl-C gives up");
	while (running && !interruption()) {
		if (launch->perf)
			read_execs_until_signal();
		await_signal(0, launch->interval ?: FOREVER);
		reap(launch, 0, outcome);
		if (launch->interval)
			launch->tick(launch->data, monotonic_ns() - start);
		running = is_running(launch, set, outcome);
	}
}

/* A successful exec closes the pipe while it is still empty. */
static bool has_started(int failure_pipe)
{
	struct pollfd end = { .fd = failure_pipe, .events = POLLIN };

	return poll(&end, 1, 0) > 0 && end.revents == POLLHUP;
}

/*
 * Wait for @child to end or, if it is 0, for a signal. Ticks are due at multiples of the
 * interval, so that a late one does not delay the next. None comes for a command that does not
 * start, since a tick may replace the output file.
 */
static void await_end(const struct launch *launch, pid_t child, int failure_pipe, uint64_t start,
		      struct outcome *outcome)
{
	uint64_t due = launch->interval ?: FOREVER;

	while (child ? !reap(launch, child, outcome) : !interruption()) {
		uint64_t elapsed = monotonic_ns() - start;

		if (launch->interval && elapsed >= due) {
			due = elapsed - elapsed % launch->interval + launch->interval;
			if ((!child || has_started(failure_pipe)) &&
			    !launch->tick(launch->data, elapsed))
				due = FOREVER;
			if (due == FOREVER && !child)
				return;
			elapsed = monotonic_ns() - start;
		}
		if (launch->perf)
			read_execs_until_signal();
		/* Even if the next tick is due already, signals must be passed on. */
		await_signal(child, due == FOREVER ? FOREVER : due - MIN(due, elapsed));
	}
}

/* The child writes to *failure_pipe if it does not get as far as the command. */
static pid_t start_child(const struct launch *launch, struct pmcpin_set *set, int *failure_pipe)
{
	bool gated = launch->forked || launch->perf;
	int ends[2], gate[2];
	pid_t child;
	char byte;

	if (pipe2(ends, O_CLOEXEC) || (gated && pipe2(gate, O_CLOEXEC))) {
		complain("cannot make a pipe: %s; raise ulimit -n", strerror(errno));
		return -1;
	}
	child = fork();
	if (!child) {
		int status = EXIT_UNMEASURED;

		if (!gated || (!close(gate[1]) && read(gate[0], &byte, 1) == 0))
			status = become_command(launch, launch->perf ? NULL : set);
		_exit(write(ends[1], "", 1) == 1 ? status : EXIT_UNMEASURED);
	}
	if (child < 0) {
		complain("cannot fork: %s; end some processes, or raise ulimit -u",
			 strerror(errno));
		close(ends[0]);
	}
	if (gated) {
		if (child > 0 && launch->forked)
			launch->forked(launch->data, child);
		/* A byte turns the child back. */
		if (child > 0 && launch->perf && !attach_perf(set, child) &&
		    write(gate[1], "", 1) != 1)
			kill(child, SIGKILL);
		close(gate[0]);
		close(gate[1]);
	}
	close(ends[1]);
	*failure_pipe = ends[0];
	return child;
}

static void run_child(const struct launch *launch, struct pmcpin_set *set, uint64_t start,
		      struct outcome *outcome)
{
	int failure_pipe;
	pid_t child;
	char byte;

	if (launch->wait || launch->account || launch->perf)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	child = start_child(launch, set, &failure_pipe);
	if (child < 0)
		return;
	await_end(launch, child, failure_pipe, start, outcome);
	outcome->started = read(failure_pipe, &byte, 1) == 0;
	close(failure_pipe);
	if (launch->wait)
		await_descendants(launch, set, start, outcome);
	outcome->running = launch->perf && has_descendants(&outcome->usage);
}

void launch_command(const struct launch *launch, struct pmcpin_set *set, struct outcome *outcome)
{
	uint64_t start;

	if (launch->perf)
		watch_execs();
	begin_usage();
	start = monotonic_ns();
	if (*launch->command) {
		*outcome = (struct outcome){ .status = EXIT_UNMEASURED };
		run_child(launch, set, start, outcome);
	} else {
		*outcome = (struct outcome){ .started = true };
		await_end(launch, 0, -1, start, outcome);
	}
	outcome->usage.of[TIME_ELAPSED] = monotonic_ns() - start;
}

/* perf tells neither why its events were off the PMU, nor how many threads it has. */
static void find_perf_problems(const struct launch *launch, const struct pmcpin_totals *totals,
			       struct problems *problems)
{
	static const char other_type[] =
		"the command ran on a type of core that no event is for, or lost perf's counters";
	static const char one_type[] =
		"keep it on one type with taskset, count on every type, or end perf's other users";
	const char *cure = cpus_count(&launch->cpus) ?
				   "keep the command off the held CPUs, or end perf's other users" :
				   "end perf's other users, the command too, or count fewer events";

	if (totals->disturbed & PMCPIN_DISTURBED_CORE_TYPE)
		add_problem(problems, "core-type", one_type, other_type);
	else if (totals->disturbed)
		add_problem(problems, "disturbed", cure,
			    "perf had the events off the counters for a part of the run");
	if (totals->lost)
		add_perf_loss(problems);
	if (totals->nr_threads)
		add_problem(problems, "running", launch->wait ? "let it end" : "add --wait",
			    "the command left a process running");
}

/* Linux moves a thread whose CPUs have all gone offline. */
static void add_not_held(const struct launch *launch, struct problems *problems)
{
	struct sharing sharing = find_sharing();
	struct cpus gone = cpus_both(&launch->cpus, &sharing.offline);

	if (cpus_count(&gone))
		add_problem(problems, "not-held", "keep it online, and measure again",
			    "CPU %s went offline, and the command ran on one that is left to perf",
			    cpus_format(&gone).text);
	else
		add_problem(problems, "not-held", NULL,
			    "the command ran on perf's CPU %s; keep it on the held CPU %s",
			    cpus_format(&sharing.perfs).text, cpus_format(&sharing.held).text);
}

void find_problems(const struct launch *launch, const struct pmcpin_totals *totals,
		   struct problems *problems)
{
	if (launch->perf)
		return find_perf_problems(launch, totals, problems);
	if (totals->disturbed & PMCPIN_DISTURBED_NOT_HELD)
		add_not_held(launch, problems);
	find_disturbances(totals->disturbed, problems);
	if (totals->lost)
		add_problem(problems, "lost",
			    "raise --inheritors, or run no set-uid or unreadable program",
			    "%u of the command's threads had no counters", totals->lost);
	if (totals->nr_threads)
		add_problem(problems, "running", launch->wait ? "let them end" : "add --wait",
			    "the command left %u of its threads running", totals->nr_threads);
}

int conclude(int status, const struct problems *problems)
{
	int interrupted;

	for (unsigned int i = 0; i < problems->nr; i++)
		complain("%s", problems->list[i].text);
	/* Only now, since the signal may come while a complaint waits for its reader. */
	interrupted = interruption();
	if (problems->nr || (status == EXIT_UNMEASURED && write_was_abandoned()))
		status = interrupted ? EXIT_SIGNAL(interrupted) : EXIT_UNMEASURED;

	/* A shell abandons its loop or script only if its child died of the Ctrl-C. */
	if (interrupted == SIGINT && status == EXIT_SIGNAL(SIGINT))
		raise_held(SIGINT);
	return status;
}
