// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/cpus.h"
#include "lib/module.h"
#include "rows.h"

#define PERF_HOOKS_LINGER_US 1500000

/* Long enough for the CPU to become idle, and short enough to fall between two ticks. */
#define NAP_US 300

static const char must_unload[] =
	"a baseline unloads the module; set PMCPIN_TEST_DISRUPTIVE=1 and PMCPIN_MODULE=its path";

/* Who counts, besides the process that measures. */
enum company {
	ALONE,
	IDLE_CPU,      /* nothing runs while it sleeps */
	IDLE_PARTNER,  /* it yields back, and counts nothing */
	SAME_PARTNER,  /* it counts the same events */
	OTHER_PARTNER, /* it has another event on every counter */
	BYSTANDERS,    /* neither of the pair counts; a sleeping third does */
};

/* In a name, # stands for the number of events. */
static const struct {
	const char *key, *name;
	enum company company;
	struct request request;
} rows[NR_ROWS] = {
	[READ_ONE] = { "read-1", "Read and store #", .request.nr = 1 },
	[SNAPSHOT] = { "read", "Read and store #" },
	[CHECKED_READ] = { "checked", "Checked read of #" },
	[RECORD_1] = { "record-1", "Record a sample of #", .request.nr = 1 },
	[RECORD_2] = { "record-2", "Record a sample of #", .request.nr = 2 },
	[RECORD_3] = { "record-3", "Record a sample of #", .request.nr = 3 },
	[RECORD] = { "record", "Record a sample of #" },
	[PERF_READ] = { "perf-checked", "Back end perf: checked read of #",
			.request.scope = THREAD_BY_PERF },
	[PERF_RECORD] = { "perf-record", "Back end perf: sample of #",
			  .request.scope = THREAD_BY_PERF },
	[REGION_OFF] = { "region-off", "Begin and end a region, off" },
	[REGION] = { "region", "Begin and end a region of #" },
	[SLEEP_WAKE] = { "sleep", "Sleep and wake", IDLE_CPU },
	[SWITCH_LAZY] = { "switch", "Switch pair, one measured", IDLE_PARTNER },
	[SWITCH_SAME] = { "same", "Switch pair, both, same events", SAME_PARTNER },
	[SWITCH_DIFFERENT] = { "other", "Switch pair, both, other events", OTHER_PARTNER },
	[STOP_START] = { "stop", "Stop and start" },
	[PAUSE_RESUME] = { "pause", "Pause and resume by subtraction" },
	[OPEN_CLOSE] = { "open", "Open and close" },
	[CHANGE] = { "change", "Change the events" },
	[SYSTEM_CALL] = { "syscall", "Added to a system call" },
	[SWITCH_UNRELATED] = { "unrelated", "Added to an unrelated switch pair", BYSTANDERS },
	[SLEEP_NO_RDPMC] = { "stat-sleep", "No rdpmc: sleep and wake", IDLE_CPU,
			     .request.scope = THREAD_NO_RDPMC },
	[SWITCH_NO_RDPMC] = { "stat-switch", "No rdpmc: switch pair", IDLE_PARTNER,
			      .request.scope = THREAD_NO_RDPMC },
	[SYSTEM_CALL_NO_RDPMC] = { "stat-syscall", "No rdpmc: added to a system call",
				   .request.scope = THREAD_NO_RDPMC },
	[SWITCH_WHOLE_CPU] = { "cpu", "Whole CPU: switch pair", IDLE_PARTNER,
			       .request.scope = WHOLE_CPU },
	[BRANCH_SNAPSHOT] = { "snapshot", "Snapshot of the branches",
			      .request.branches = ALL_BRANCHES },
	[NEWEST_4] = { "newest-4", "Snapshot of the newest 4", .request.branches = ALL_BRANCHES },
	[NEWEST_16] = { "newest-16", "Snapshot of the newest 16",
			.request.branches = ALL_BRANCHES },
	[SWITCH_BRANCHES] = { "branches", "Switch pair, recording branches", IDLE_PARTNER,
			      .request.branches = ALL_BRANCHES },
	[SWITCH_NO_HISTORY] = { "no-history", "Switch pair, branches, no history", IDLE_PARTNER,
				.request.branches = NO_HISTORY },
	[SWITCH_CALL_STACK] = { "stack", "Switch pair, recording the stack", IDLE_PARTNER,
				.request.branches = CALL_STACK },
};

unsigned int nr_events = MAX_EVENTS;

static struct request request_of(enum row row)
{
	struct request request = rows[row].request;

	request.nr = request.nr ?: nr_events;
	return request;
}

const char *row_name(enum row row)
{
	static char name[64];
	char *number;

	snprintf(name, sizeof(name), "%s", rows[row].name);
	number = strchr(name, '#');
	if (number)
		*number = '0' + request_of(row).nr;
	return name;
}

static enum row find_row(const char *key)
{
	char keys[NR_ROWS * 16], *end = keys;

	for (enum row row = 0; row < NR_ROWS; row++) {
		if (!strcmp(key, rows[row].key))
			return row;
		end += sprintf(end, " %s", rows[row].key);
	}
	errx(2, "there is no row '%s'; give none for all, or any of:%s", key, keys);
}

bool row_is_chosen(enum row row, char *const *keys)
{
	bool chosen = !*keys;

	while (*keys)
		chosen |= find_row(*keys++) == row;
	return chosen;
}

static void yield(void *unused)
{
	syscall(SYS_sched_yield);
}

static void branch_and_yield(void *unused)
{
	fill_branch_stack(NULL);
	yield(NULL);
}

static void nap(void *unused)
{
	syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = NAP_US * 1000 }, NULL);
}

static void system_call(void *unused)
{
	syscall(SYS_getppid);
}

static pid_t fork_tethered(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

static void dismiss(pid_t pid)
{
	if (pid && !kill(pid, SIGKILL))
		waitpid(pid, NULL, 0);
}

/* Starts a process that counts unless @contender is NULL, and then yields or sleeps for good. */
static pid_t start_other(const struct contender *contender, unsigned int first, bool yields,
			 struct cost *cost)
{
	struct request request = { nr_events, first };
	pid_t pid = fork_tethered();

	if (!pid) {
		if (contender)
			contender->open(&request, cost);
		while (yields)
			yield(NULL);
		pause();
	}
	/* It has our priority and our CPU, but may sleep while it opens. */
	usleep(50000);
	return pid;
}

static long nr_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nivcsw + usage.ru_nvcsw;
}

static void measure_switch(const struct contender *contender, enum row row, struct cost *cost)
{
	enum company company = rows[row].company;
	struct sched_param priority = { .sched_priority = 1 };
	bool partner_counts = company == SAME_PARTNER || company == OTHER_PARTNER;
	struct request request = request_of(row);
	pid_t sleeper = 0, partner = 0;
	long before;

	if (sched_setscheduler(0, SCHED_FIFO, &priority)) {
		no_figure(cost, "a switch needs SCHED_FIFO; run as root");
		return;
	}
	if (company == BYSTANDERS)
		sleeper = start_other(contender, 0, false, cost);
	if (company != IDLE_CPU)
		partner = start_other(partner_counts ? contender : NULL, company == OTHER_PARTNER,
				      true, cost);
	if (contender && company != BYSTANDERS)
		contender->open(&request, cost);

	before = nr_switches();
	if (!cost->why_not[0] && company == IDLE_CPU)
		measure_sleep(cost, nap);
	else if (!cost->why_not[0])
		measure(cost, request.branches ? branch_and_yield : yield, NULL);
	if (cost->valid && nr_switches() - before < 20)
		no_figure(cost, "the process kept its CPU; report this");
	dismiss(partner);
	dismiss(sleeper);
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	return remove(path);
}

static void measure_region(const struct contender *contender, enum row row, struct cost *cost)
{
	char folder[] = "/dev/shm/pmcpin-bench-XXXXXX";

	if (!contender->measure_region) {
		no_figure(cost, "it has no such operation");
	} else if (!mkdtemp(folder)) {
		no_figure(cost, "a region needs a folder in /dev/shm; mount a tmpfs there");
	} else {
		contender->measure_region(cost, row == REGION ? nr_events : 0, folder);
		nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
	}
}

static void measure_alone(const struct contender *contender, enum row row, struct cost *cost)
{
	bool calls = row == SYSTEM_CALL || row == SYSTEM_CALL_NO_RDPMC;
	operation op = calls ? system_call : do_nothing;
	struct request request = request_of(row);
	void *state = NULL;

	if (request.branches)
		op = fill_branch_stack;
	if (contender) {
		/* The back end's rows are two others, in another scope. */
		if (request.scope == THREAD_BY_PERF) {
			row = row == PERF_READ ? CHECKED_READ : RECORD;
			if (contender != &with_pmcpin)
				request.scope = THREAD;
		}
		state = contender->open(&request, cost);
		if (!state)
			return;
		if (!calls)
			op = contender->operations[row][request.nr - 1];
		if (!op) {
			no_figure(cost, "it has no such operation");
			return;
		}
		if (row >= RECORD_1 && row <= RECORD && contender->prepare_to_record)
			contender->prepare_to_record(state);
		if (row == OPEN_CLOSE)
			contender->close(state);
	}
	measure(cost, op, state);
}

/* With a NULL @contender, measures the same scene with no counters. */
static struct cost run_scene(const struct contender *contender, enum row row)
{
	struct cost *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct cost cost;
	int status;
	pid_t pid;

	if (shared == MAP_FAILED)
		err(1, "mmap");
	pid = fork_tethered();
	if (!pid) {
		if (cpu_pin(nr_cpus() - 1))
			no_figure(shared, "cannot stay on one CPU");
		else if (contender && (row == REGION || row == REGION_OFF))
			measure_region(contender, row, shared);
		else if (rows[row].company == ALONE)
			measure_alone(contender, row, shared);
		else
			measure_switch(contender, row, shared);
		_exit(0);
	}
	if (waitpid(pid, &status, 0) < 0 || status)
		no_figure(shared, "the measurement failed");
	cost = *shared;
	munmap(shared, sizeof(*shared));
	return cost;
}

/* Merely loading the module adds to every switch, so that row's baseline is without it. */
static struct cost measure_unloaded(enum row row)
{
	struct cost cost = {};

	if (!getenv("PMCPIN_MODULE") || module_unload()) {
		no_figure(&cost, "%s", must_unload);
		return cost;
	}
	cost = run_scene(NULL, row);
	if (module_restore())
		errx(1, "cannot load the module again; see dmesg");
	return cost;
}

void fit_events(const struct contender *contender)
{
	if (run_scene(contender, SNAPSHOT).valid)
		return;
	nr_events--;
	if (!run_scene(contender, SNAPSHOT).valid)
		nr_events++;
}

struct cost measure_row(const struct contender *contender, enum row row)
{
	static struct cost baselines[NR_ROWS];
	static bool perf_may_linger = true;
	struct cost baseline, cost = {};

	if (contender == &without_module && rows[row].request.scope == THREAD_BY_PERF)
		contender = &with_pmcpin;
	if (contender->reads_only && !contender->operations[row][0]) {
		no_figure(&cost, "needs the module");
		return cost;
	}
	/* Per-CPU events put no hooks in the scheduler, so they must not pay for any. */
	if (perf_may_linger && rows[row].company != ALONE &&
	    (!baselines[row].valid || row == SWITCH_WHOLE_CPU)) {
		usleep(PERF_HOOKS_LINGER_US);
		perf_may_linger = false;
	}
	if (!baselines[row].valid)
		baselines[row] = run_scene(NULL, row);
	baseline = baselines[row];
	if (contender == &with_pmcpin && row == SWITCH_UNRELATED)
		baseline = measure_unloaded(row);
	perf_may_linger |= contender != &with_pmcpin;
	cost = run_scene(contender, row);
	subtract(&cost, &baseline);
	return cost;
}
