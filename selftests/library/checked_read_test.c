// SPDX-License-Identifier: GPL-2.0
/* pmcpin_read() never faults, whoever calls it and when. pmcpin_close() respects the owner. */
#include <pthread.h>
#include <signal.h>
#include <x86intrin.h>

#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"

#define TURNS	   10000
#define UNTOUCHED  0x5a5a5a5a5a5a5a5aULL
#define STACK_SIZE (1024 * 1024)
#define SLOW	   120 /* seconds, for a signal after every instruction */

#define TRAP_FLAG 0x100

FIXTURE(checked) {
	struct plan plan;
	struct pmcpin_set *set;
	int nr_sets;
	int result; /* of the last thread that the test has joined */
};

FIXTURE_SETUP(checked)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(checked)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

/* The result of a read, or 1 if it failed and yet stored something. */
static long try_read(void *set)
{
	uint64_t values[PMCPIN_MAX_COUNTERS] = { UNTOUCHED };
	int error = pmcpin_read(set, values, ARRAY_SIZE(values));

	return error && values[0] != UNTOUCHED ? 1 : error;
}

static long try_close(void *set)
{
	return pmcpin_close(set);
}

static long can_rdpmc(void *unused)
{
	return pmcpin_can_rdpmc();
}

static long open_set(void *argument)
{
	struct _test_data_checked *self = argument;

	return plan_open(&self->plan, &self->set, 0);
}

static void expect_refused(struct __test_metadata *_metadata, struct pmcpin_set *set,
			   enum peer_kind kind)
{
	struct peer *other = peer_new(NULL, kind);

	EXPECT_EQ(-EPERM, peer_run(other, try_read, set));
	EXPECT_EQ(0, peer_run(other, can_rdpmc, NULL));
	EXPECT_EQ(0, try_read(set));
}

TEST_F(checked, read_is_refused_in_another_thread_and_in_a_child)
{
	ASSERT_EQ(0, open_set(self));
	expect_refused(_metadata, self->set, PEER_THREAD);
	expect_refused(_metadata, self->set, PEER_PROCESS);
}

TEST_F(checked, read_is_refused_in_inheritors)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_INHERIT));
	EXPECT_EQ(-EPERM, peer_run(peer_new(NULL, PEER_THREAD), try_read, self->set));
	EXPECT_EQ(-EPERM, peer_run(peer_new(NULL, PEER_PROCESS), try_read, self->set));
}

TEST_F(checked, read_is_refused_in_the_owner_of_another_set)
{
	struct peer *other = peer_new(NULL, PEER_THREAD);
	struct pmcpin_set *mine;

	ASSERT_EQ(0, plan_open(&self->plan, &mine, 0));
	ASSERT_EQ(0, peer_run(other, open_set, self));
	EXPECT_EQ(-EPERM, peer_run(other, try_read, mine));
	EXPECT_EQ(-EPERM, try_read(self->set));
	EXPECT_EQ(0, peer_run(other, try_read, self->set));
}

TEST_F(checked, read_is_refused_after_a_fork_that_libc_did_not_see)
{
	int status;
	pid_t child;

	ASSERT_EQ(0, open_set(self));
	ASSERT_EQ(0, try_read(self->set));
	child = syscall(SYS_fork);
	if (!child)
		_exit(try_read(self->set) != -EPERM);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F(checked, read_is_refused_once_the_set_has_ended)
{
	ASSERT_EQ(0, open_set(self));
	ASSERT_EQ(0, device_request(pmcpin_fd(self->set), PMCPIN_IOC_DESTROY, NULL));
	EXPECT_EQ(-EPERM, try_read(self->set));
	EXPECT_EQ(0, pmcpin_can_rdpmc());
	EXPECT_EQ(0, pmcpin_close(self->set));
}

static void *open_and_return(void *argument)
{
	struct _test_data_checked *self = argument;

	self->result = open_set(self) ?: try_read(self->set);
	return NULL;
}

static void *read_and_return(void *argument)
{
	struct _test_data_checked *self = argument;

	self->result = try_read(self->set);
	return NULL;
}

TEST_F(checked, read_is_refused_on_a_dead_owners_stack)
{
	static _Alignas(4096) char stack[STACK_SIZE];
	pthread_t owner, successor;
	pthread_attr_t attr;

	ASSERT_EQ(0, pthread_attr_init(&attr));
	ASSERT_EQ(0, pthread_attr_setstack(&attr, stack, sizeof(stack)));
	ASSERT_EQ(0, pthread_create(&owner, &attr, open_and_return, self));
	ASSERT_EQ(0, pthread_join(owner, NULL));
	ASSERT_EQ(0, self->result);

	ASSERT_EQ(0, pthread_create(&successor, &attr, read_and_return, self));
	ASSERT_EQ(0, pthread_join(successor, NULL));
	ASSERT_EQ(owner, successor);
	EXPECT_EQ(-EPERM, self->result);
}

TEST_F(checked, close_in_a_child_leaves_the_parent_counting)
{
	struct peer *child;

	ASSERT_EQ(0, open_set(self));
	child = peer_new(NULL, PEER_PROCESS);
	EXPECT_EQ(0, peer_run(child, try_close, self->set));
	EXPECT_EQ(-EBADF, peer_syscall(child, SYS_close, pmcpin_fd(self->set), 0, 0));
	EXPECT_EQ(0, try_read(self->set));
	EXPECT_TRUE(plan_is_counting(&self->plan));
}

TEST_F(checked, close_in_a_child_leaves_a_detached_set_to_the_parent)
{
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_DETACHED));
	EXPECT_EQ(0, peer_run(peer_new(NULL, PEER_PROCESS), try_close, self->set));
	ASSERT_EQ(0, pmcpin_attach(self->set, NULL));
	EXPECT_TRUE(plan_is_counting(&self->plan));
}

TEST_F(checked, close_by_another_thread_waits_for_the_owners_exit)
{
	struct peer *owner = peer_new(NULL, PEER_THREAD);

	ASSERT_EQ(0, peer_run(owner, open_set, self));
	ASSERT_EQ(-EPERM, pmcpin_close(self->set));
	EXPECT_EQ(0, peer_run(owner, try_read, self->set));
	EXPECT_TRUE(work_is_counted(pmcpin_fd(self->set), &self->plan, owner));

	peer_exit(owner, 0);
	EXPECT_EQ(0, pmcpin_close(self->set));
	EXPECT_EQ(self->nr_sets, device_nr_sets());
}

/* What the handler of SIGTRAP reads, and what it has seen since the last step_through(). */
static struct pmcpin_set *stepped;
static volatile struct steps {
	unsigned int read, refused, wrong, backward;
	uint64_t last;
} steps;

static void read_in_handler(int number)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	int error = stepped ? pmcpin_read(stepped, values, ARRAY_SIZE(values)) : -EPERM;

	if (pmcpin_can_rdpmc())
		raw_rdpmc(PMCPIN_PMC(0));

	if (error == -EPERM) {
		steps.refused++;
	} else if (error || values[0] > UINT32_MAX) {
		steps.wrong++;
	} else {
		steps.read++;
		steps.backward += values[0] < steps.last;
		steps.last = values[0];
	}
}

static MEASURED void set_trap_flag(bool on)
{
	__writeeflags((__readeflags() & ~TRAP_FLAG) | (on ? TRAP_FLAG : 0));
}

/* Runs @call, which must succeed, with a signal after each of its instructions. */
#define step_through(call)                                    \
	do {                                                  \
		int error_;                                   \
		steps = (struct steps){ .last = steps.last }; \
		set_trap_flag(true);                          \
		error_ = (call);                              \
		set_trap_flag(false);                         \
		ASSERT_EQ(0, error_);                         \
		EXPECT_EQ(0, steps.wrong);                    \
		EXPECT_LT(0, steps.read);                     \
	} while (0)

static int stop_read_and_start(struct pmcpin_set *set)
{
	return pmcpin_stop(set) ?: try_read(set) ?: pmcpin_start(set);
}

TEST_F_TIMEOUT(checked, read_in_a_handler_may_interrupt_any_call, SLOW)
{
	const struct plan *plan = &self->plan;

	/* The first open also looks up the CPU's table, which is too long to step through. */
	ASSERT_EQ(0, plan_open(plan, &stepped, 0));
	ASSERT_EQ(0, pmcpin_close(stepped));
	stepped = NULL;

	ASSERT_NE(SIG_ERR, signal(SIGTRAP, read_in_handler));
	step_through(pmcpin_open_raw(&stepped, plan->counters, plan->nr, 0, NULL));
	EXPECT_LT(0, steps.refused);

	step_through(stop_read_and_start(stepped));
	EXPECT_EQ(0, steps.refused);
	EXPECT_EQ(0, steps.backward);

	step_through(pmcpin_reset(stepped));
	EXPECT_EQ(0, steps.refused);
	EXPECT_EQ(1, steps.backward);

	step_through(pmcpin_change_raw(stepped, plan->counters, 1, NULL));
	EXPECT_EQ(0, steps.refused);
	EXPECT_EQ(1, steps.backward);

	step_through(pmcpin_close(stepped));
	EXPECT_LT(0, steps.refused);
	EXPECT_EQ(0, steps.backward);
}

TEST_F_TIMEOUT(checked, read_that_handlers_interrupt_is_right, SLOW)
{
	uint64_t before[PMCPIN_MAX_COUNTERS], during[PMCPIN_MAX_COUNTERS];
	uint64_t after[PMCPIN_MAX_COUNTERS];

	ASSERT_NE(SIG_ERR, signal(SIGTRAP, read_in_handler));
	ASSERT_EQ(0, plan_open(&self->plan, &stepped, 0));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_read(stepped, before, self->plan.nr));
	step_through(pmcpin_read(stepped, during, self->plan.nr));
	ASSERT_EQ(0, pmcpin_read(stepped, after, self->plan.nr));

	for (unsigned int i = 0; i < self->plan.nr; i++) {
		EXPECT_LT(before[i], during[i]);
		EXPECT_LT(during[i], after[i]);
	}
}

TEST_HARNESS_MAIN
