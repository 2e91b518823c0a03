// SPDX-License-Identifier: GPL-2.0
/* A 32-bit program counts exactly, through the same requests and the same page. */
#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"

#define TURNS 10000

_Static_assert(sizeof(void *) == 4, "this test must be built with -m32");

FIXTURE(compat) {
	struct plan plan;
	int nr_sets;
};

FIXTURE_SETUP(compat)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(compat)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

TEST_F(compat, bare_reads_count_on_every_cpu_until_destroy)
{
	int fd = device_open();

	ASSERT_EQ(0, device_configure(fd, self->plan.counters, self->plan.nr, 0));
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		ASSERT_EQ(0, cpu_pin(cpu));
		EXPECT_TRUE(plan_is_counting(&self->plan));
	}

	ASSERT_EQ(0, plan_all(&self->plan, 1));
	ASSERT_EQ(0, device_change(fd, self->plan.counters, self->plan.nr));
	EXPECT_TRUE(plan_is_counting(&self->plan));

	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_DESTROY, NULL));
	EXPECT_TRUE(rdpmc_faults(0));
}

TEST_F(compat, totals_cover_threads_and_children)
{
	int fd = detached_set(&self->plan, 0, 2);
	struct peer *owner = peer_new(NULL, PEER_THREAD);

	ASSERT_EQ(0, peer_attach(owner, fd));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, owner));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, peer_new(owner, PEER_THREAD)));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, peer_new(owner, PEER_PROCESS)));

	ASSERT_EQ(0, peer_request(owner, fd, PMCPIN_IOC_STOP));
	EXPECT_TRUE(work_is_ignored(fd, owner));
	ASSERT_EQ(0, peer_request(owner, fd, PMCPIN_IOC_RESET));
	EXPECT_TRUE(totals_are(fd, &(struct pmcpin_totals){ 0 }));
	ASSERT_EQ(0, peer_request(owner, fd, PMCPIN_IOC_START));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, owner));
}

static MEASURED int count_from_reset(struct pmcpin_set *set, unsigned long turns, uint64_t *values)
{
	int error = pmcpin_reset(set);

	workload(turns);
	return error ?: pmcpin_read(set, values, PMCPIN_MAX_COUNTERS);
}

/* With a low preset, a switch sends later reads of wide counters down a longer path. */
static int count_unswitched(struct pmcpin_set *set, unsigned long turns, uint64_t *values)
{
	const volatile struct pmcpin_page *page = pmcpin_page(set);

	for (int tries = 0; tries < 100; tries++) {
		int error = count_from_reset(set, turns, values);

		if (error || !page->long_run || page->counters[0].width <= 32)
			return error;
	}
	return -EAGAIN;
}

/* Each register starts just below a multiple of 2^32. */
TEST_F(compat, library_carries_into_the_high_half)
{
	uint64_t overhead[PMCPIN_MAX_COUNTERS], values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;

	for (unsigned int i = 0; i < self->plan.nr; i++) {
		self->plan.counters[i].flags |= PMCPIN_COUNT_PRESET;
		self->plan.counters[i].preset = (5ULL << 32) - TURNS;
	}
	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	ASSERT_EQ(0, count_unswitched(set, 0, overhead));
	ASSERT_EQ(0, count_unswitched(set, TURNS, values));
	for (unsigned int i = 0; i < self->plan.nr; i++)
		EXPECT_TRUE(count_is_turns(self->plan.events[i], TURNS, values[i] - overhead[i]));

	if (self->plan.masks[0] > UINT32_MAX)
		EXPECT_EQ(5, pmcpin_rdpmc(pmcpin_ecx(set, 0)) >> 32);
	EXPECT_EQ(0, pmcpin_close(set));
}

TEST_HARNESS_MAIN
