// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that sleeps leaves its grant and its counters on. Whoever comes to that CPU next, and
 * by whatever way, gets neither. The test watches from another CPU, through /dev/cpu/N/msr.
 */
#include <signal.h>
#include <sys/ptrace.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/eventually.h"
#include "lib/module.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define TURNS 10000
#define SLOW  120 /* seconds: stopping every CPU takes long on a busy host */

/* On silicon a count may go on a little after a stop. A visitor's code would add far more. */
#define MAX_SKID (emulated() ? 0 : 8)

/* With this argument the program only tries rdpmc. */
#define PROBE "--probe"

/* The owner sleeps on the boot CPU only for a suspend, since it cannot go offline. */
static unsigned int sleepy = 1;

FIXTURE(lazy) {
	struct plan plan;
	struct peer *owner, *visitor;
	uint64_t left; /* in the first counter */
	int fd;
};

static uint64_t first_count(const struct plan *plan)
{
	return register_value(sleepy, registers_of(plan->counters[0].ecx)->count);
}

static bool is_on(const struct plan *plan)
{
	const struct counter_registers *first = registers_of(plan->counters[0].ecx);

	return register_value(sleepy, first->control) & first->enable &&
	       (!registers()->global ||
		register_value(sleepy, registers()->global) & first->global);
}

/* On a real node another program may come to that CPU at any time. */
static void leave_lazily(struct __test_metadata *_metadata, FIXTURE_DATA(lazy) * self)
{
	ASSERT_TRUE(EVENTUALLY(peer_has_grant(self->owner) && is_on(&self->plan)));
	self->left = first_count(&self->plan);
}

static void move_to(struct __test_metadata *_metadata, FIXTURE_DATA(lazy) * self, unsigned int cpu)
{
	sleepy = cpu;
	ASSERT_EQ(0, cpu_pin(!cpu));
	ASSERT_EQ(0, peer_pin(self->owner, cpu));
	ASSERT_EQ(0, peer_pin(self->visitor, cpu));
}

FIXTURE_SETUP(lazy)
{
	REQUIRE_DEVICE();
	REQUIRE_TWO_CPUS();
	REQUIRE_MSRS();
	/* That also installs the handler, so that a later rdpmc follows no system call. */
	REQUIRE(rdpmc_faults(0) || in_test_machine(), "the kernel lets every thread use rdpmc");
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	self->owner = peer_new(NULL, PEER_THREAD);
	self->visitor = peer_new(NULL, PEER_THREAD);
	move_to(_metadata, self, 1);
	self->fd = detached_set(&self->plan, 0, 0);
	ASSERT_EQ(0, peer_attach(self->owner, self->fd));
}

FIXTURE_TEARDOWN_PARENT(lazy)
{
	EXPECT_EQ(0, settings_restore());
	if (disruptive() && getenv("PMCPIN_MODULE"))
		EXPECT_EQ(0, module_restore());
	EXPECT_TRUE(device_excuse() || peers_dismiss(0));
}

static void expect_owner_unharmed(struct __test_metadata *_metadata, FIXTURE_DATA(lazy) * self)
{
	EXPECT_TRUE(peer_is_counting(self->owner, &self->plan));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, self->owner));
}

static void expect_settled(struct __test_metadata *_metadata, FIXTURE_DATA(lazy) * self)
{
	EXPECT_FALSE(is_on(&self->plan));
	EXPECT_GE(MAX_SKID, first_count(&self->plan) - self->left);
	expect_owner_unharmed(_metadata, self);
}

TEST_F(lazy, sibling_thread_gets_nothing)
{
	leave_lazily(_metadata, self);
	EXPECT_FALSE(peer_has_grant(self->visitor));
	expect_settled(_metadata, self);
}

TEST_F(lazy, other_process_gets_nothing)
{
	struct peer *process = peer_new(self->visitor, PEER_PROCESS);

	leave_lazily(_metadata, self);
	EXPECT_FALSE(peer_has_grant(process));
	expect_settled(_metadata, self);
}

TEST_F(lazy, kernel_threads_count_nothing_and_pass_the_duty_on)
{
	char text[8];

	REQUIRE_DISRUPTIVE();
	leave_lazily(_metadata, self);
	/* Reading it runs a worker on every CPU. */
	ASSERT_EQ(0, setting_read("/proc/sys/vm/stat_refresh", text, sizeof(text)));
	EXPECT_GE(MAX_SKID, first_count(&self->plan) - self->left);
	EXPECT_FALSE(peer_has_grant(self->visitor));
	expect_settled(_metadata, self);
}

static volatile sig_atomic_t handled, handler_faulted;

static void probe_in_handler(int signal)
{
	handler_faulted = rdpmc_faults(0);
	handled = true;
}

TEST_F(lazy, signal_handler_gets_nothing)
{
	struct sigaction action = { .sa_handler = probe_in_handler, .sa_flags = SA_RESTART };

	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	leave_lazily(_metadata, self);
	ASSERT_EQ(0, tgkill(getpid(), peer_tid(self->visitor), SIGUSR1));
	ASSERT_TRUE(EVENTUALLY(handled));
	EXPECT_TRUE(handler_faulted);
	expect_settled(_metadata, self);
}

/* Lets a tracee that has stopped on its way to user mode go on, on the owner's CPU. */
static void expect_tracee_to_get_nothing(struct __test_metadata *_metadata,
					 FIXTURE_DATA(lazy) * self, pid_t tracee)
{
	cpu_set_t there = cpu_only(sleepy);
	int status;

	ASSERT_EQ(tracee, waitpid(tracee, &status, 0));
	ASSERT_TRUE(WIFSTOPPED(status));
	ASSERT_EQ(0, sched_setaffinity(tracee, sizeof(there), &there));
	leave_lazily(_metadata, self);
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, tracee, 0, 0));
	ASSERT_TRUE(EVENTUALLY(!is_on(&self->plan)));
	expect_settled(_metadata, self);
}

TEST_F(lazy, program_that_comes_out_of_exec_gets_nothing)
{
	pid_t child = fork();
	int status;

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl("/proc/self/exe", "lazy_leave_test", PROBE, NULL);
		_exit(2);
	}
	expect_tracee_to_get_nothing(_metadata, self, child);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

/* The scheduler mostly puts a new child on the idle CPU. Returns whether it did. */
static bool fork_there(struct __test_metadata *_metadata, FIXTURE_DATA(lazy) * self)
{
	cpu_set_t both = cpu_mask(3);
	int status, here;
	pid_t child;

	ASSERT_EQ(0, cpu_pin(!sleepy));
	leave_lazily(_metadata, self);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(both), &both));
	child = fork();
	if (!child) {
		bool faults = rdpmc_faults(0);

		_exit(!faults << 1 | (sched_getcpu() == cpu_number(sleepy)));
	}
	here = sched_getcpu();
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status & ~W_EXITCODE(1, 0));
	ASSERT_EQ(0, cpu_pin(!sleepy));
	return status && here != cpu_number(sleepy);
}

TEST_F(lazy, new_child_gets_nothing)
{
	ASSERT_TRUE(EVENTUALLY(fork_there(_metadata, self)));
	expect_settled(_metadata, self);
}

TEST_F(lazy, set_without_rdpmc_loses_the_grant_that_was_left)
{
	int fd = detached_set(&self->plan, PMCPIN_NO_RDPMC, 0);

	ASSERT_EQ(0, peer_attach(self->visitor, fd));
	leave_lazily(_metadata, self);
	EXPECT_FALSE(peer_has_grant(self->visitor));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->visitor));
	expect_owner_unharmed(_metadata, self);
}

TEST_F(lazy, thread_whose_set_has_ended_gets_nothing)
{
	int fd = detached_set(&self->plan, 0, 0);

	ASSERT_EQ(0, peer_attach(self->visitor, fd));
	ASSERT_EQ(0, close(fd));
	leave_lazily(_metadata, self);
	EXPECT_FALSE(peer_has_grant(self->visitor));
	expect_settled(_metadata, self);
}

static long read_counter(void *counter)
{
	workload(TURNS);
	return raw_rdpmc(((const struct pmcpin_counter *)counter)->ecx);
}

/* Totals would make each CPU settle, so these take turns with bare reads alone. */
TEST_F(lazy, smaller_set_that_takes_over_sees_no_count_and_adds_none)
{
	struct pmcpin_counter *last = &self->plan.counters[self->plan.nr - 1];
	struct plan one;

	ASSERT_EQ(0, plan_one(&one, EVENT_BRANCHES));
	ASSERT_EQ(0, peer_attach(self->visitor, detached_set(&one, 0, 0)));
	for (int turn = 0; turn < 3; turn++) {
		leave_lazily(_metadata, self);
		EXPECT_EQ(0, peer_run(self->visitor, read_counter, last));
		EXPECT_TRUE(peer_is_counting(self->visitor, &one));
		EXPECT_TRUE(peer_is_counting(self->owner, &self->plan));
	}
	EXPECT_EQ(0, disturbance_of(self->fd));
}

TEST_F(lazy, stopped_set_that_takes_over_counts_nothing)
{
	long first;

	ASSERT_EQ(0, peer_attach(self->visitor, detached_set(&self->plan, PMCPIN_STOPPED, 0)));
	first = peer_run(self->visitor, read_counter, self->plan.counters);
	leave_lazily(_metadata, self);
	EXPECT_EQ(first, peer_run(self->visitor, read_counter, self->plan.counters));
	expect_owner_unharmed(_metadata, self);
}

TEST_F(lazy, set_that_counts_the_kernel_stops_when_it_sleeps)
{
	struct plan plan = self->plan;

	plan.counters[plan.nr - 1].flags = PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL;
	ASSERT_EQ(0, peer_attach(self->visitor, detached_set(&plan, 0, 0)));
	leave_lazily(_metadata, self);
	EXPECT_TRUE(peer_has_grant(self->visitor));
	EXPECT_TRUE(EVENTUALLY(!is_on(&plan)));
	expect_owner_unharmed(_metadata, self);
}

TEST_F(lazy, counter_that_is_written_meanwhile_is_repaired)
{
	const struct counter_registers *first = registers_of(self->plan.counters[0].ecx);
	struct pmcpin_totals before = totals_of(self->fd);

	REQUIRE_DISRUPTIVE();
	leave_lazily(_metadata, self);
	ASSERT_TRUE(register_update(sleepy, first->count, UINT64_MAX, 0));
	peer_work(self->owner, TURNS);
	EXPECT_TRUE(count_is_about_turns(self->plan.events[0], TURNS,
					 totals_of(self->fd).values[0] - before.values[0]));
}

TEST_F(lazy, global_control_that_is_cleared_meanwhile_is_reported_at_the_next_sleep)
{
	const volatile struct pmcpin_page *page = device_map(self->fd);

	REQUIRE_DISRUPTIVE();
	if (!registers()->global)
		SKIP(return, "needs a global control");
	leave_lazily(_metadata, self);
	ASSERT_TRUE(register_update(sleepy, registers()->global, UINT64_MAX, 0));
	peer_work(self->owner, TURNS);
	/* Unless somebody came between, and so had us start the counters again. */
	EXPECT_TRUE(EVENTUALLY(page->disturbed || is_on(&self->plan)));
	EXPECT_TRUE(peer_is_counting(self->owner, &self->plan));
}

TEST_F(lazy, totals_stop_the_counters_and_leave_the_grant_to_the_next_return)
{
	leave_lazily(_metadata, self);
	totals_of(self->fd);
	EXPECT_FALSE(is_on(&self->plan));
	EXPECT_FALSE(peer_has_grant(self->visitor));
	expect_settled(_metadata, self);
}

TEST_F(lazy, end_of_the_lease_stops_a_cpu_that_the_thread_has_left)
{
	cpu_set_t here = cpu_only(!sleepy);

	leave_lazily(_metadata, self);
	ASSERT_EQ(0, sched_setaffinity(peer_tid(self->owner), sizeof(here), &here));
	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_DESTROY));
	EXPECT_FALSE(is_on(&self->plan));
	EXPECT_FALSE(peer_has_grant(self->visitor));
}

TEST_F_TIMEOUT(lazy, hotplug_settles, SLOW)
{
	REQUIRE_HOTPLUG(cpu_number(sleepy));
	leave_lazily(_metadata, self);
	ASSERT_EQ(0, online_change(cpu_number(sleepy), false));
	ASSERT_EQ(0, online_change(cpu_number(sleepy), true));
	EXPECT_FALSE(is_on(&self->plan));
	move_to(_metadata, self, sleepy);
	EXPECT_FALSE(peer_has_grant(self->visitor));
	expect_owner_unharmed(_metadata, self);
}

/* The thread that suspends comes to the boot CPU in the kernel, and its CR4 goes to the others. */
TEST_F_TIMEOUT(lazy, suspend_settles, SLOW)
{
	REQUIRE_SUSPEND();
	move_to(_metadata, self, 0);
	leave_lazily(_metadata, self);
	ASSERT_EQ(0, suspend_machine());
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		ASSERT_EQ(0, peer_pin(self->visitor, cpu));
		EXPECT_FALSE(peer_has_grant(self->visitor));
	}
	expect_owner_unharmed(_metadata, self);
}

/* A thread whose set has ended still leaves the notifier behind. */
TEST_F_TIMEOUT(lazy, unloading_settles, SLOW)
{
	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, close(self->fd));
	EXPECT_FALSE(peer_has_grant(self->owner));
	ASSERT_EQ(0, module_unload());
	EXPECT_FALSE(peer_has_grant(self->visitor));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], PROBE))
		return !rdpmc_faults(PMCPIN_PMC(0));
	return test_harness_run(argc, argv);
}
