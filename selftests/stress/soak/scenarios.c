// SPDX-License-Identifier: GPL-2.0
/* Each scenario makes a set, puts it through something and checks its counts. */
#include <kselftest.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "branches.h"
#include "lib/beside.h"
#include "lib/perf.h"
#include "observer.h"
#include "plans.h"
#include "samples.h"
#include "scenarios.h"
#include "script.h"

#define MAX_FORKS 2

static char known_loop[PATH_MAX];

static __thread struct pmcpin_set *interrupted_set;
static __thread volatile int handler_error;

static struct pmcpin_set *open_set(const struct plan *plan, uint64_t flags)
{
	struct pmcpin_set *set;

	CHECK(!plan_open(plan, &set, flags), "%s", phase->name);
	pass_to_observer(pmcpin_fd(set));
	return set;
}

static void close_set(struct pmcpin_set *set)
{
	int error = pmcpin_close(set);

	CHECK(!error, "%s: error %d", phase->name, error);
}

static void check_count(const struct plan *plan, unsigned int i, uint64_t expected, uint64_t seen)
{
	CHECK(count_is(plan->events[i], expected, seen), "%s: counter %#x", phase->name,
	      plan->counters[i].ecx);
}

/* Returns whether the set was undisturbed. */
static bool check_totals(const struct plan *plan, const struct script *script, unsigned int threads)
{
	struct pmcpin_totals totals;

	if (!undisturbed(script->fd, &totals))
		return false;
	CHECK(totals.nr_threads == threads, "%s: %u threads", phase->name, totals.nr_threads);
	for (unsigned int i = 0; i < plan->nr; i++)
		check_count(plan, i, script_count(script, plan->events[i]), totals.values[i]);
	did(DID_EXACT_TOTALS);
	return true;
}

static void check_perf_is_refused(void)
{
	if (sharing())
		return;
	CHECK(perf_is_kept_off(), "%s", phase->name);
	did(DID_PERF_REFUSED);
}

/* Start, stop, reset and change, with a checked read and totals after each session. */
static void controlled(void)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;
	struct script script;
	bool granted = !one_in(4);
	struct plan plan;
	int error;

	random_plan(&plan);
	set = open_set(&plan, PMCPIN_STOPPED | (granted ? 0 : PMCPIN_NO_RDPMC));
	if (!granted) {
		check_bystander();
		did(DID_NO_RDPMC);
	}
	script_init(&script, pmcpin_fd(set));
	check_perf_is_refused();
	perhaps_record(script.fd);

	for (int session = 0; session < 4; session++) {
		script.nr = 0;
		add_session(&script);
		script_run(&script);

		error = pmcpin_read(set, values, plan.nr);
		if (check_totals(&plan, &script, 1)) {
			CHECK(!error, "%s: the read gave %d", phase->name, error);
			for (unsigned int i = 0; i < plan.nr; i++)
				check_count(&plan, i, script_count(&script, plan.events[i]),
					    values[i]);
			did(DID_EXACT_READ);
		} else {
			error = pmcpin_read(set, values, plan.nr);
			CHECK(error == -EIO, "%s: a disturbed read gave %d", phase->name, error);
		}

		if (session % 2) {
			random_plan(&plan);
			CHECK(!pmcpin_change_raw(set, plan.counters, plan.nr, NULL), "%s",
			      phase->name);
			script_init(&script, pmcpin_fd(set));
			did(DID_CHANGE);
		}
	}
	close_set(set);
}

static MEASURED void read_around(const struct plan *plan, const struct script *script,
				 unsigned long rounds, unsigned long turns, uint64_t *counts)
{
	for (unsigned int i = 0; i < plan->nr; i++)
		counts[i] = raw_rdpmc(plan->counters[i].ecx);
	workload_hooked(rounds, turns, script->hooks);
	for (unsigned int i = 0; i < plan->nr; i++)
		counts[i] = raw_rdpmc(plan->counters[i].ecx) - counts[i];
}

/* Runs the script, and again with @rounds rounds of no turns; all other code cancels out. */
static void check_bare_reads(const struct plan *plan, const struct script *script,
			     unsigned long rounds)
{
	uint64_t full[PMCPIN_MAX_COUNTERS], empty[PMCPIN_MAX_COUNTERS];
	struct pmcpin_totals totals;

	read_around(plan, script, script->nr, script->turns, full);
	read_around(plan, script, rounds, 0, empty);
	if (!undisturbed(script->fd, &totals))
		return;
	CHECK(!handler_error, "%s: a handler's read gave %d", phase->name, handler_error);
	for (unsigned int i = 0; i < plan->nr; i++)
		check_count(plan, i,
			    hooked_count(plan->events[i], script->nr, script->turns) -
				    hooked_count(plan->events[i], rounds, 0),
			    (full[i] - empty[i]) & plan->masks[i]);
	did(DID_EXACT_BARE);
}

static void on_signal(int number)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];

	handler_error |= pmcpin_read(interrupted_set, values, PMCPIN_MAX_COUNTERS);
}

static void signalled(void)
{
	struct script script;
	struct plan plan;

	random_plan(&plan);
	interrupted_set = open_set(&plan, 0);
	script_init(&script, pmcpin_fd(interrupted_set));
	for (int i = 0; i < 4; i++) {
		add_detours(&script, 3);
		add_signal(&script, SIGUSR1);
	}
	check_bare_reads(&plan, &script, script.nr);
	handler_error = 0;
	close_set(interrupted_set);
}

struct reader {
	const struct plan *plan;
	struct script script;
};

static void *read_bare(void *argument)
{
	struct reader *reader = argument;

	check_bare_reads(reader->plan, &reader->script, 0);
	return NULL;
}

static void *stand_by(void *unused)
{
	check_bystander();
	return NULL;
}

/* The owner reads beside a thread that it made: an inheritor, or else a bystander. */
static void threaded(bool inherit)
{
	struct reader readers[2];
	struct pmcpin_set *set;
	struct plan plan;
	pthread_t thread;

	random_plan(&plan);
	set = open_set(&plan, inherit ? PMCPIN_INHERIT_UP_TO(1) : 0);
	for (int i = 0; i < 2; i++) {
		readers[i].plan = &plan;
		script_init(&readers[i].script, pmcpin_fd(set));
		if (!i || inherit)
			add_detours(&readers[i].script, 24);
	}
	CHECK(!pthread_create(&thread, NULL, inherit ? read_bare : stand_by, &readers[1]),
	      "cannot start a thread");
	read_bare(&readers[0]);
	pthread_join(thread, NULL);
	close_set(set);
}

static void with_inheritor(void)
{
	threaded(true);
	did(DID_THREAD);
}

static void with_bystander(void)
{
	threaded(false);
}

/* A stopped set for a child to attach to. */
static struct pmcpin_set *open_for_child(const struct plan *plan, struct script *script,
					 uint64_t flags)
{
	struct pmcpin_set *set = open_set(plan, flags | PMCPIN_STOPPED | PMCPIN_DETACHED);

	script_init(script, pmcpin_fd(set));
	return set;
}

/* The child attaches, calls @first and runs the script. It leads a process group. */
static pid_t launch(const struct script *script, void (*first)(void))
{
	pid_t child = fork();

	CHECK(child >= 0, "fork: %m");
	if (child) {
		setpgid(child, child);
		return child;
	}
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	CHECK(!device_attach(script->fd), "%s", phase->name);
	perhaps_record(script->fd);
	if (first)
		first();
	workload_hooked(ULONG_MAX, script->turns, script->hooks);
	abort();
}

/* This process is a subreaper, so orphans come back to it. */
static void reap(pid_t leader)
{
	int status;

	while (waitpid(-leader, &status, 0) > 0)
		CHECK(!status, "%s: a child's status is %#x", phase->name, status);
	CHECK(errno == ECHILD, "waitpid: %m");
}

static void family(void)
{
	struct pmcpin_set *set;
	struct script script;
	struct plan plan;

	random_plan(&plan);
	set = open_for_child(&plan, &script, PMCPIN_INHERIT_UP_TO((1 << MAX_FORKS) - 1));
	add_start(&script);
	/* A fork() that the freezer restarts adds an instruction. */
	for (int n = phase->freezes ? 0 : 1 + random_below(MAX_FORKS); n; n--) {
		add_detours(&script, 3);
		add_fork(&script);
	}
	add_detours(&script, 6);
	add_exit(&script);

	reap(launch(&script, NULL));
	check_totals(&plan, &script, 0);
	close_set(set);
}

static void executing(bool keep)
{
	static const char *const arguments[] = { known_loop, NULL };
	struct plan plan = all_counters;
	struct pmcpin_totals totals;
	struct pmcpin_set *set;
	struct script script;

	plan.nr = 1;
	place_event(&plan, 0, general_event(EVENT_INSTRUCTIONS));
	set = open_for_child(&plan, &script,
			     PMCPIN_INHERIT_UP_TO(1) | (keep ? PMCPIN_KEEP_ON_EXEC : 0));
	add_start(&script);
	if (!phase->freezes && one_in(4))
		add_fork(&script);
	add_detours(&script, 3);
	add_hook(&script, keep ? DID_EXEC_KEEP : DID_EXEC_LEAVE,
		 (struct hook){ SYS_execve, { (long)known_loop, (long)arguments } });

	reap(launch(&script, NULL));
	if (undisturbed(script.fd, &totals)) {
		check_count(&plan, 0,
			    script_count(&script, plan.events[0]) +
				    (keep ? (uint64_t)script.copies * KNOWN_LOOP : 0),
			    totals.values[0]);
		did(DID_EXACT_TOTALS);
	}
	close_set(set);
}

static void kept_on_exec(void)
{
	executing(true);
}

static void left_on_exec(void)
{
	executing(false);
}

/* Nobody knows how far the child got, but two counters with one event must agree on it. */
static void killed(void)
{
	struct pmcpin_totals early, totals;
	struct plan plan = all_counters;
	struct pmcpin_set *set;
	struct script script;
	pid_t child;

	plan.nr = 2;
	place_event(&plan, 0, general_event(random_bits()));
	place_event(&plan, 1, plan.events[0]);
	set = open_for_child(&plan, &script, 0);
	add_start(&script);
	add_detours(&script, 8);
	script.hooks[script.nr - 1].next = script.hooks;

	child = launch(&script, NULL);
	/* Now and then the signal races with the attach. */
	while (undisturbed(script.fd, &early) && !early.values[0] && !one_in(16))
		usleep(random_below(2000));
	kill(child, SIGKILL);
	CHECK(wait_for(child, 0) == SIGKILL, "%s: the child died of something else", phase->name);
	did(DID_KILL);

	if (undisturbed(script.fd, &totals)) {
		CHECK(!totals.nr_threads && totals.values[0] >= early.values[0],
		      "%s: %u threads, and %llu after %llu", phase->name, totals.nr_threads,
		      totals.values[0], early.values[0]);
		check_count(&plan, 1, totals.values[0], totals.values[1]);
	}
	close_set(set);
}

static void submit_to_tracer(void)
{
	CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL), "ptrace: %m");
	raise(SIGSTOP);
}

static void traced(void)
{
	struct pmcpin_set *set;
	struct script script;
	struct plan plan;
	pid_t child;
	int status;

	random_plan(&plan);
	set = open_for_child(&plan, &script, 0);
	add_session(&script);
	add_exit(&script);

	child = launch(&script, submit_to_tracer);
	for (status = wait_for(child, 0); WIFSTOPPED(status); status = wait_for(child, 0)) {
		CHECK(WSTOPSIG(status) == SIGSTOP || WSTOPSIG(status) == SIGTRAP,
		      "%s: the child got signal %d", phase->name, WSTOPSIG(status));
		did(DID_PTRACE);
		CHECK(!ptrace(one_in(4) ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, child, NULL, NULL),
		      "ptrace: %m");
	}
	CHECK(!status, "%s: the child's status is %#x", phase->name, status);
	check_totals(&plan, &script, 0);
	close_set(set);
}

static void chained(void)
{
	struct pmcpin_set *set;
	struct plan plan;

	random_plan(&plan);
	set = open_set(&plan, one_in(4) ? PMCPIN_STOPPED : 0);
	for (int i = 0; lbr.depth && !(sharing() && phase->evicts) && i < 4; i++)
		check_chain(pmcpin_fd(set));
	close_set(set);
}

/* It visits perf's CPU, whose user checks that its own counts stay exact. */
void stray_scenario(void)
{
	struct pmcpin_totals totals;
	struct pmcpin_set *set;
	cpu_set_t perfs = {};
	struct plan plan;

	random_plan(&plan);
	CHECK(!plan_open(&plan, &set, 0), "%s", phase->name);
	perhaps_record(pmcpin_fd(set));
	CPU_SET(0, &perfs);
	CHECK(!sched_setaffinity(0, sizeof(perfs), &perfs), "%m");
	CHECK(!rdpmc_faults(plan.counters[0].ecx), "%s", phase->name);
	CHECK(!device_totals(pmcpin_fd(set), 0, &totals), "%s", phase->name);
	CHECK(totals.disturbed & PMCPIN_DISTURBED_NOT_HELD, "%s: a stray's marks are %#x",
	      phase->name, totals.disturbed);
	close_set(set);
	cpu_unpin();
	did(DID_STRAY);
}

void (*const scenarios[])(void) = {
	controlled,	family, with_inheritor, kept_on_exec, signalled,      controlled, killed,
	with_bystander, traced, controlled,	left_on_exec, with_inheritor, chained,	  sampled,
};

const unsigned int nr_scenarios = ARRAY_SIZE(scenarios);

void scenarios_init(void)
{
	plans_init();
	lbr = device_lbr();
	pebs = device_pebs();
	strcpy(known_loop, beside_test("known-loop"));
	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1), "%m");
	signal(SIGUSR1, on_signal);
}
