// SPDX-License-Identifier: GPL-2.0
/* perf has no hardware events while a set exists, and gets them back with the last one. */
#include <pmcpin.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/perf.h"
#include "lib/plan.h"

FIXTURE(lease) {
	struct plan plan;
};

FIXTURE_SETUP(lease)
{
	REQUIRE_DEVICE();
	REQUIRE_PERF();
	REQUIRE(in_test_machine() || !device_nr_sets(), "another program has a set");
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	ASSERT_EQ(0, cpu_pin(0));
}

/* Every test ends with no set left, having used at most two CPUs. */
FIXTURE_TEARDOWN(lease)
{
	EXPECT_EQ(0, device_nr_sets());
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		EXPECT_EQ(0, cpu_pin(cpu));
		EXPECT_TRUE(perf_is_counting());
	}
}

TEST_F(lease, perf_is_busy_until_the_last_close)
{
	struct pmcpin_set *first, *second;

	ASSERT_EQ(0, plan_open(&self->plan, &first, 0));
	EXPECT_TRUE(perf_is_kept_off());
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_TRUE(plan_is_counting(&self->plan));

	ASSERT_EQ(0, plan_open(&self->plan, &second, PMCPIN_DETACHED));
	EXPECT_EQ(2, device_nr_sets());
	ASSERT_EQ(0, pmcpin_close(first));
	EXPECT_TRUE(perf_is_kept_off());
	ASSERT_EQ(0, pmcpin_close(second));
}

TEST_F(lease, file_without_a_set_leaves_perf_alone)
{
	int fd = device_open();

	ASSERT_LE(0, fd);
	EXPECT_NE(NULL, device_map(fd));
	EXPECT_TRUE(perf_is_counting());
}

TEST_F(lease, perf_counts_again_after_exit_without_close)
{
	struct pmcpin_set *set;
	int status;

	if (!fork())
		_exit(plan_open(&self->plan, &set, 0) || cpu_pin(1) || !perf_is_kept_off());
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

static void *open_and_exit(void *plan)
{
	struct pmcpin_set *set;

	return plan_open(plan, &set, 0) ? NULL : set;
}

/* pthread_join() returns while the thread is still on its way out of the kernel. */
TEST_F(lease, set_can_be_closed_as_soon_as_its_owner_is_joined)
{
	for (int round = 0; round < 30; round++) {
		pthread_t owner;
		void *set;

		ASSERT_EQ(0, pthread_create(&owner, NULL, open_and_exit, &self->plan));
		ASSERT_EQ(0, pthread_join(owner, &set));
		ASSERT_NE(NULL, set);
		ASSERT_EQ(0, pmcpin_close(set));
	}
}

static void *try_close(void *set)
{
	return (void *)(long)pmcpin_close(set);
}

TEST_F(lease, set_cannot_be_closed_under_a_living_owner)
{
	struct pmcpin_set *set;
	pthread_t other;
	void *result;

	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	ASSERT_EQ(0, pthread_create(&other, NULL, try_close, set));
	ASSERT_EQ(0, pthread_join(other, &result));
	ASSERT_EQ(-EPERM, (long)result);
	EXPECT_TRUE(plan_is_counting(&self->plan));
	EXPECT_EQ(0, pmcpin_close(set));
}

TEST_F(lease, close_frees_the_pmu_while_a_child_holds_the_file)
{
	struct pmcpin_set *set;
	int done[2];
	char byte;

	ASSERT_EQ(0, pipe(done));
	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	if (!fork()) {
		close(done[1]);
		_exit(read(done[0], &byte, 1));
	}
	EXPECT_EQ(0, pmcpin_close(set));
	EXPECT_TRUE(perf_is_counting());
	close(done[1]);
	EXPECT_LT(0, wait(NULL));
}

/* Each side caches what it last wrote to the registers. */
TEST_F(lease, sets_and_perf_take_turns)
{
	for (unsigned int turn = 0; turn < 3; turn++) {
		struct pmcpin_set *set;

		ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
		EXPECT_TRUE(plan_is_counting(&self->plan));
		ASSERT_EQ(0, pmcpin_close(set));

		for (unsigned int i = 0; i < self->plan.nr; i++) {
			int fd = perf_open(self->plan.events[i]);

			ASSERT_LE(0, fd);
			EXPECT_TRUE(count_is_turns(self->plan.events[i], 10000,
						   perf_measure(fd, 10000)));
			close(fd);
		}
	}
}

TEST_HARNESS_MAIN
