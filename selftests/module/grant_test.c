// SPDX-License-Identifier: GPL-2.0
/* Only the attached thread may use rdpmc, and only while its set lasts. */
#include <fcntl.h>
#include <pmcpin.h>
#include <pthread.h>
#include <signal.h>

#include "kselftest_harness.h"
#include "lib/coreless.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"

/* With this argument the program only tries rdpmc. */
#define PROBE "--probe"

/* Everything runs on one CPU, where a grant that was left behind would show. */
FIXTURE(grant) {
	struct plan plan;
	struct pmcpin_set *set;
	uint32_t ecx;
};

FIXTURE_SETUP(grant)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_one(&self->plan, EVENT_INSTRUCTIONS));
	self->ecx = self->plan.counters[0].ecx;
}

FIXTURE_TEARDOWN(grant)
{
	EXPECT_EQ(0, pmcpin_close(self->set));
}

TEST_F_SIGNAL(grant, bare_read_without_a_set_is_fatal, SIGSEGV)
{
	pmcpin_rdpmc(self->ecx);
}

TEST_F(grant, thread_faults_until_it_attaches)
{
	EXPECT_TRUE(rdpmc_faults(self->ecx));
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, PMCPIN_DETACHED));
	EXPECT_TRUE(rdpmc_faults(self->ecx));
	EXPECT_EQ(0, pmcpin_can_rdpmc());

	ASSERT_EQ(0, pmcpin_attach(self->set, NULL));
	EXPECT_FALSE(rdpmc_faults(self->ecx));
	EXPECT_EQ(1, pmcpin_can_rdpmc());
}

struct sibling {
	pthread_t thread;
	pthread_barrier_t opened;
	uint32_t ecx;
	bool faulted;
};

static void *probe_once_opened(void *argument)
{
	struct sibling *sibling = argument;

	pthread_barrier_wait(&sibling->opened);
	sibling->faulted = rdpmc_faults(sibling->ecx);
	return NULL;
}

static int start_sibling(struct sibling *sibling, uint32_t ecx)
{
	sibling->ecx = ecx;
	pthread_barrier_init(&sibling->opened, NULL, 2);
	return pthread_create(&sibling->thread, NULL, probe_once_opened, sibling);
}

static bool sibling_faults(struct sibling *sibling)
{
	pthread_barrier_wait(&sibling->opened);
	return !pthread_join(sibling->thread, NULL) && sibling->faulted;
}

TEST_F(grant, sibling_thread_faults)
{
	struct sibling older, younger;

	ASSERT_EQ(0, start_sibling(&older, self->ecx));
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	EXPECT_TRUE(sibling_faults(&older));

	ASSERT_EQ(0, start_sibling(&younger, self->ecx));
	EXPECT_TRUE(sibling_faults(&younger));
	EXPECT_TRUE(plan_is_counting(&self->plan));
}

static int exit_status(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

TEST_F(grant, forked_child_faults)
{
	pid_t child;

	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	child = fork();
	if (!child) {
		EXPECT_TRUE(rdpmc_faults(self->ecx));
		EXPECT_EQ(0, pmcpin_can_rdpmc());
		_exit(0);
	}
	EXPECT_EQ(0, exit_status(child));
	EXPECT_TRUE(plan_is_counting(&self->plan));
}

/* The file stays open, so that it is the exec which ends the grant and not a close. */
TEST_F(grant, rdpmc_faults_after_exec)
{
	pid_t child = fork();

	if (!child) {
		if (!plan_open(&self->plan, &self->set, 0) && !rdpmc_faults(self->ecx) &&
		    !fcntl(pmcpin_fd(self->set), F_SETFD, 0))
			execl("/proc/self/exe", "grant_test", PROBE, NULL);
		_exit(2);
	}
	EXPECT_EQ(0, exit_status(child));
}

TEST_F(grant, rdpmc_faults_after_close)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	ASSERT_FALSE(rdpmc_faults(self->ecx));
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_TRUE(rdpmc_faults(self->ecx));
	EXPECT_EQ(0, pmcpin_can_rdpmc());
}

TEST_F(grant, rdpmc_faults_once_the_file_and_its_page_are_gone)
{
	int fd = device_open();
	const volatile struct pmcpin_page *page = device_map(fd);

	ASSERT_NE(NULL, page);
	ASSERT_EQ(0, device_configure(fd, self->plan.counters, self->plan.nr, 0));
	close(fd);
	EXPECT_FALSE(rdpmc_faults(self->ecx));

	device_unmap(page);
	for (unsigned int cpu = 0; cpu < 3; cpu++) {
		EXPECT_TRUE(rdpmc_faults(self->ecx));
		ASSERT_EQ(0, cpu_pin(cpu + 1));
	}
}

TEST_F(grant, thread_is_granted_again_with_its_next_set)
{
	for (unsigned int event = 0; event < 3; event++) {
		struct pmcpin_set *set;

		ASSERT_EQ(0, plan_one(&self->plan, event));
		ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
		EXPECT_TRUE(plan_is_counting(&self->plan));
		ASSERT_EQ(0, pmcpin_close(set));
		EXPECT_TRUE(rdpmc_faults(self->ecx));
	}
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], PROBE))
		return !rdpmc_faults(PMCPIN_PMC(0));
	return test_harness_run(argc, argv);
}
