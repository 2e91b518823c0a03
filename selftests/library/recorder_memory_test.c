// SPDX-License-Identifier: GPL-2.0
/* A recorder that there is no room for is refused, where touching it would kill the program. */
#include <pmcpin/recorder.h>
#include <pthread.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/printed.h"
#include "lib/refusal.h"

#define ROOT  "/sys/fs/cgroup"
#define OUTER ROOT "/recorder"
#define INNER OUTER "/inner"

/* With two events a sample takes 64 bytes. */
#define SAMPLES_IN(mib) ((mib) * (1ULL << 20) / 64)

FIXTURE(memory) {
	struct pmcpin_set *set;
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
};

FIXTURE_SETUP(memory)
{
	REQUIRE_DEVICE();
	REQUIRE(in_test_machine(), "needs the test machine's cgroups");
	ASSERT_EQ(0, pmcpin_open(&self->set, "instructions,branches", 0, NULL));
}

FIXTURE_TEARDOWN_PARENT(memory)
{
	if (!access(OUTER, F_OK))
		EXPECT_EQ(0, shell("rmdir %s %s", INNER, OUTER));
}

/* Moves the process to INNER, and allows 32 MiB in @where. */
#define LIMIT(where)                                                                           \
	ASSERT_EQ(0, shell("mkdir -p %s && for at in %s %s; do %s; done && %s && echo %d >%s", \
			   INNER, ROOT, OUTER, "echo +memory >$at/cgroup.subtree_control",     \
			   "echo 32M >" where "/memory.max", getpid(), INNER "/cgroup.procs"))

static int make(struct _test_data_memory *self, unsigned int keep, uint64_t capacity)
{
	struct pmcpin_recorder_options options = { sizeof(options), keep, capacity };

	return pmcpin_recorder_new(&self->recorder, self->set, &options, &self->why);
}

TEST_F(memory, the_cgroups_limit_is_kept)
{
	LIMIT(INNER);
	EXPECT_EQ(-ENOMEM, make(self, 0, SAMPLES_IN(33)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "/recorder/inner has", "memory.max"));
	/* What is in use counts. */
	EXPECT_EQ(0, make(self, 0, SAMPLES_IN(20)));
	EXPECT_EQ(-ENOMEM, make(self, 0, SAMPLES_IN(20)));
}

TEST_F(memory, an_ancestors_limit_is_kept_by_snapshots_too)
{
	struct pmcpin_branch_options options = { sizeof(options), .capacity = 50000 };

	LIMIT(OUTER);
	EXPECT_EQ(-ENOMEM, make(self, 0, SAMPLES_IN(33)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "cgroup /recorder has", "memory.max"));
	ASSERT_EQ(0, make(self, 0, 1));
	EXPECT_EQ(-ENOMEM,
		  pmcpin_recorder_add_branches(self->recorder, self->set, &options, &self->why));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "snapshots", "memory.max"));
}

static void *make_in_own_set(void *unused)
{
	struct _test_data_memory own;

	return (void *)(long)(pmcpin_open(&own.set, "instructions,branches", 0, NULL) ?:
				      make(&own, 0, SAMPLES_IN(20)));
}

TEST_F(memory, two_threads_do_not_count_on_the_same_room)
{
	pthread_t threads[2];
	void *results[2];

	LIMIT(INNER);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, make_in_own_set, NULL));
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, pthread_join(threads[i], &results[i]));
	EXPECT_EQ(-ENOMEM, (long)results[0] + (long)results[1]);
}

TEST_F(memory, the_worst_are_saved_without_room_for_a_copy)
{
	const uint64_t capacity = 250000;

	LIMIT(INNER);
	ASSERT_EQ(0, make(self, PMCPIN_KEEP_WORST, capacity));
	for (uint64_t i = 0; i < capacity; i++) {
		pmcpin_record_begin(self->recorder);
		pmcpin_record_end(self->recorder, i);
	}
	EXPECT_EQ(0, pmcpin_recorder_save(self->recorder, "/dev/null", NULL));
}

/* All that is available leaves nothing for the page tables. */
TEST_F(memory, other_limits_are_named)
{
	struct rlimit limit = { 1 << 28, 1 << 28 };

	ASSERT_EQ(0, shell("awk '/^MemAvailable/ { print $2 }' /proc/meminfo"));
	EXPECT_EQ(-ENOMEM, make(self, 0, SAMPLES_IN(atol(printed) / 1024 - 2)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "the machine has room for", "fewer"));
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &limit));
	EXPECT_EQ(-ENOMEM, make(self, 0, SAMPLES_IN(256)));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, "may not map", "fewer"));
}

TEST_HARNESS_MAIN
