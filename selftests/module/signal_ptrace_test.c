// SPDX-License-Identifier: GPL-2.0
/* A measured thread that is taken out of its way: by signals, vfork, a stop or a debugger. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/time.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/rdpmc.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS  10000UL
#define ALARMS 20
#define STEPS  100

FIXTURE(detour) {
	struct span span;
};

FIXTURE_SETUP(detour)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN(detour)
{
}

static const struct span *interrupted;
static volatile unsigned long detour_turns;
static volatile sig_atomic_t handled, failures;

static MEASURED uint64_t count_detour(uint32_t ecx, void (*detour)(void), unsigned long turns)
{
	uint64_t before;

	detour_turns = turns;
	before = raw_rdpmc(ecx);
	detour();
	return raw_rdpmc(ecx) - before;
}

/* @detour causes detour_turns of work somewhere. Of TURNS, the set must count @counted. */
static void expect_detour_counts(struct __test_metadata *_metadata, const struct plan *plan,
				 void (*detour)(void), unsigned long counted)
{
	for (unsigned int i = 0; i < plan->nr; i++) {
		uint32_t ecx = plan->counters[i].ecx;
		uint64_t count = count_detour(ecx, detour, TURNS);
		uint64_t overhead = count_detour(ecx, detour, 0);
		uint64_t expected = overhead + counted * plan->events[i]->per_turn;

		EXPECT_TRUE(count_is(plan->events[i], expected & plan->masks[i],
				     count & plan->masks[i]));
	}
}

static void work_in_handler(int number)
{
	raw_rdpmc(interrupted->plan.counters[0].ecx);
	workload(detour_turns);
}

static void take_signal(void)
{
	raise(SIGUSR1);
}

TEST_F(detour, signal_handler_reads_and_is_counted)
{
	interrupted = &self->span;
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	ASSERT_NE(SIG_ERR, signal(SIGUSR1, work_in_handler));
	expect_detour_counts(_metadata, &self->span.plan, take_signal, TURNS);
}

static void count_in_handler(int number)
{
	struct itimerval soon = { .it_value.tv_usec = 1000 };

	failures += !plan_is_counting(&interrupted->plan);
	if (++handled < ALARMS)
		setitimer(ITIMER_REAL, &soon, NULL);
}

TEST_F(detour, asynchronous_handlers_count_exactly)
{
	interrupted = &self->span;
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	ASSERT_NE(SIG_ERR, signal(SIGALRM, count_in_handler));
	raise(SIGALRM);
	while (handled < ALARMS)
		raw_rdpmc(self->span.plan.counters[0].ecx);
	EXPECT_EQ(0, failures);
}

static void work_in_vfork_child(void)
{
	int status;
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid_t child = vfork();

	if (!child) {
		workload(detour_turns);
		_exit(!rdpmc_faults(PMCPIN_PMC(0)));
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	failures += waitpid(child, &status, 0) != child || status;
}

TEST_F(detour, vfork_child_faults_and_is_not_counted)
{
	/* The child shares our memory, so the handler has to be installed from here. */
	ASSERT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	expect_detour_counts(_metadata, &self->span.plan, work_in_vfork_child, 0);
	EXPECT_EQ(0, failures);
	EXPECT_TRUE(plan_is_counting(&self->span.plan));
}

/* A child that has stopped itself in the middle of a span. It succeeds if that was exact. */
static pid_t stopped_owner(struct __test_metadata *_metadata, bool traced)
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct call stop = { SYS_kill, { getpid(), SIGSTOP } };
		struct span span;

		_exit((traced && ptrace(PTRACE_TRACEME, 0, NULL, NULL)) ||
		      !span_open(&span, 0, 0) || !span_call(&span, BY_OWNER, stop) ||
		      !span_is_exact(&span));
	}
	ASSERT_LT(0, child);
	ASSERT_EQ(child, waitpid(child, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	return child;
}

static void expect_success(struct __test_metadata *_metadata, pid_t child)
{
	int status;

	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F(detour, stopped_process_resumes_exactly_on_another_cpu)
{
	pid_t child = stopped_owner(_metadata, false);
	cpu_set_t other = cpu_only(1);

	EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
	EXPECT_TRUE(action_other_set(NULL));
	EXPECT_EQ(0, sched_setaffinity(child, sizeof(other), &other));
	ASSERT_EQ(0, kill(child, SIGCONT));
	expect_success(_metadata, child);
}

TEST_F(detour, single_steps_count_exactly_and_the_tracer_gains_nothing)
{
	pid_t child = stopped_owner(_metadata, true);
	int status;

	for (int i = 0; i < STEPS; i++) {
		ASSERT_EQ(0, ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
		ASSERT_EQ(child, waitpid(child, &status, 0));
		ASSERT_EQ(W_STOPCODE(SIGTRAP), status);
		ASSERT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
	}
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, child, NULL, NULL));
	expect_success(_metadata, child);
}

TEST_HARNESS_MAIN
