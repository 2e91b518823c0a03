// SPDX-License-Identifier: MIT
/*
 * Switches and migrations are the module's tallies. Times and faults, and under perf without
 * privilege the switches, are the rusage of the processes that we reap, and of those they reaped.
 */
#include <glob.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node/sysroot.h"
#include "usage.h"
#include "util/cli.h"
#include "util/clock.h"

#define CHILDREN "/proc/thread-self/children"

/* Of /proc/PID/stat. */
#define FIELD_PARENT  4
#define FIELD_FLAGS   9
#define FIELD_THREADS 20
#define PF_EXITING    4

static const struct {
	const char *name;
	unsigned int figures;
} software_events[] = {
	{ "task-clock", FIGURE(TIME_USER) | FIGURE(TIME_SYSTEM) },
	{ "cpu-clock", FIGURE(TIME_USER) | FIGURE(TIME_SYSTEM) },
	{ "duration_time", FIGURE(TIME_ELAPSED) },
	{ "user_time", FIGURE(TIME_USER) },
	{ "system_time", FIGURE(TIME_SYSTEM) },
	{ "page-faults", FIGURE(MINOR_FAULTS) | FIGURE(MAJOR_FAULTS) },
	{ "faults", FIGURE(MINOR_FAULTS) | FIGURE(MAJOR_FAULTS) },
	{ "minor-faults", FIGURE(MINOR_FAULTS) },
	{ "major-faults", FIGURE(MAJOR_FAULTS) },
	{ "context-switches", FIGURE(SWITCHES) },
	{ "cs", FIGURE(SWITCHES) },
	{ "cpu-migrations", FIGURE(MIGRATIONS) },
	{ "migrations", FIGURE(MIGRATIONS) },
};

/* Our children that are not the command's: feeders of pipes, and those from before our exec. */
static char *other_children;
/* What the child used while it was still pmcpin. It is shared with the child. */
static struct rusage *before_exec;

unsigned int software_figures(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(software_events); i++) {
		if (strlen(software_events[i].name) == length &&
		    !strncasecmp(software_events[i].name, name, length))
			return software_events[i].figures;
	}
	return 0;
}

uint64_t sum_figures(const struct usage *usage, unsigned int figures)
{
	uint64_t sum = 0;

	for (int i = 0; i < NR_FIGURES; i++)
		sum += figures & FIGURE(i) ? usage->of[i] : 0;
	return sum;
}

static unsigned long stat_field(const char *line, int number)
{
	const char *field = line ? strrchr(line, ')') : NULL;

	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoul(field, NULL, 10) : 0;
}

/* With a space before and after each. A kernel without CONFIG_PROC_CHILDREN has no list. */
static char *list_children(void)
{
	AUTO_FREE char *list = node_line(CHILDREN);
	glob_t all;

	if (!node_has(CHILDREN) && !glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &all)) {
		for (size_t i = 0; i < all.gl_pathc; i++) {
			AUTO_FREE char *line = node_line(all.gl_pathv[i]);

			if (stat_field(line, FIELD_PARENT) == (unsigned long)getpid())
				append(&list, " ", "%ld", strtol(line, NULL, 10));
		}
		globfree(&all);
	}
	return format_text(" %s ", list ?: "");
}

static bool is_the_commands(pid_t pid)
{
	AUTO_FREE char *word = format_text(" %d ", pid);

	return !strstr(other_children, word);
}

void begin_usage(void)
{
	if (!before_exec)
		before_exec = mmap(NULL, sizeof(*before_exec), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (before_exec == MAP_FAILED)
		must(NULL);
	*before_exec = (struct rusage){};
	free(other_children);
	other_children = list_children();
}

void note_exec(void)
{
	/* The first call takes the faults that the call itself causes. */
	getrusage(RUSAGE_SELF, before_exec);
	getrusage(RUSAGE_SELF, before_exec);
}

static void add_rusage(struct usage *usage, const struct rusage *more)
{
	usage->of[TIME_USER] +=
		more->ru_utime.tv_sec * NS_PER_SECOND + more->ru_utime.tv_usec * 1000ULL;
	usage->of[TIME_SYSTEM] +=
		more->ru_stime.tv_sec * NS_PER_SECOND + more->ru_stime.tv_usec * 1000ULL;
	usage->of[MINOR_FAULTS] += more->ru_minflt;
	usage->of[MAJOR_FAULTS] += more->ru_majflt;
	usage->of[SWITCHES] += more->ru_nvcsw + more->ru_nivcsw;
}

pid_t reap_child(struct usage *usage, int *status)
{
	struct rusage rusage;
	pid_t pid = wait4(-1, status, WNOHANG, &rusage);

	if (pid > 0 && !WIFSTOPPED(*status) && is_the_commands(pid))
		add_rusage(usage, &rusage);
	return pid;
}

/*
 * A thread leaves its set some time before it can be reaped. Returns false if there is none, and
 * then says whether the command has children @left. Unless @all_ended, a child's other threads may
 * run on for ever.
 */
static bool await_exiting_child(bool all_ended, bool *left)
{
	AUTO_FREE char *children = list_children();
	char *next = children;
	siginfo_t info;

	*left = false;
	for (pid_t pid; (pid = (pid_t)strtol(next, &next, 10));) {
		AUTO_FREE char *line = NULL;

		if (!is_the_commands(pid))
			continue;
		*left = true;
		line = node_line(PATH("/proc/%d/stat", pid));
		if (stat_field(line, FIELD_FLAGS) & PF_EXITING &&
		    (all_ended || stat_field(line, FIELD_THREADS) == 1))
			return !waitid(P_PID, pid, &info, WEXITED | WNOWAIT);
	}
	return false;
}

/* Returns whether the command has children left. */
static bool reap_ended(struct usage *usage, bool all_ended)
{
	bool left;
	int status;

	while (reap_child(usage, &status) > 0 || await_exiting_child(all_ended, &left))
		;
	return left;
}

bool has_descendants(struct usage *usage)
{
	return reap_ended(usage, false);
}

void subtract_own_usage(struct usage *usage)
{
	struct usage ours = {};

	add_rusage(&ours, before_exec);
	for (int i = 0; i < NR_FIGURES; i++)
		usage->of[i] -= MIN(usage->of[i], ours.of[i]);
}

void end_usage(struct usage *usage, const struct pmcpin_totals *totals)
{
	if (!totals->nr_threads && !totals->lost)
		reap_ended(usage, true);
	/* The module saw every thread. Linux drops a process whose parent ignores SIGCHLD. */
	usage->partial = usage->of[MINOR_FAULTS] + usage->of[MAJOR_FAULTS] < totals->faults;
	subtract_own_usage(usage);
	usage->of[SWITCHES] = totals->tallies.switches;
	usage->of[MIGRATIONS] = totals->tallies.migrations;
}

void find_unaccounted(const struct usage *usage, const struct pmcpin_totals *totals,
		      unsigned int figures, bool perf, struct problems *problems)
{
	if (totals->nr_threads || totals->lost)
		return;
	if (figures & (OF_RUSAGE | (perf ? FIGURE(SWITCHES) : 0)) && usage->partial)
		add_problem(problems, "unaccounted", "make it wait for them, or use perf stat",
			    "a process ignored SIGCHLD, so its children's usage is lost");
	if (perf)
		return;
	if (figures & OF_TALLIES && totals->io_threads)
		add_problem(problems, "unaccounted", "add an event with :k, so that they inherit",
			    "the switches and migrations of io_uring's threads are missing");
	/* Any command has at least returned from its exec. */
	if (figures & OF_TALLIES && !totals->tallies.kernel_entries)
		add_problem(problems, "unaccounted", "load the module of this release",
			    "the module is too old to sum up switches and migrations");
}
