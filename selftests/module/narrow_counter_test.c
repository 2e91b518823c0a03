// SPDX-License-Identifier: GPL-2.0
/* Without full-width writes a difference of reads has 32 bits, and totals still have 64. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/span.h"
#include "lib/workload.h"

/* An offcore event that counts 2^30 in so many turns, and a little more. */
#define FAST_EVENT 0x01b7
#define FAST_AUX   0x3fffff8fff
#define QUARTER	   86000

FIXTURE(narrow) {
	struct event fast;
	struct span span;
};

FIXTURE_SETUP(narrow)
{
	REQUIRE(machine_is("narrow"), "needs the emulated narrow");
	self->fast = aux_event(FAST_EVENT, FAST_AUX);
	plan_add_general(&self->span.plan, 0, &self->fast, FAST_AUX);
	plan_add(&self->span.plan, (struct pmcpin_counter){ PMCPIN_FIXED(0) }, fixed_event(0), 48);
	ASSERT_LT(1U << 30, QUARTER * self->fast.per_turn);
}

FIXTURE_TEARDOWN(narrow)
{
}

TEST_F(narrow, width_is_published_for_each_counter)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&self->span.plan, &set, 0));
	EXPECT_EQ(32, pmcpin_page(set)->counters[0].width);
	EXPECT_EQ(48, pmcpin_page(set)->counters[1].width);
	EXPECT_EQ(UINT32_MAX, pmcpin_delta(set, 0, 1, 0));
}

/* A write extends bit 31, so the register is restored with it set, and with it clear. */
TEST_F(narrow, differences_are_right_all_round_the_range)
{
	struct span *span = &self->span;

	ASSERT_TRUE(span_open_plan(span, 0, 0));
	for (int quarter = 0; quarter < 5; quarter++) {
		workload(QUARTER);
		EXPECT_TRUE(span_survives_competitors(span, action_other_set, NULL));
	}
}

TEST_F(narrow, totals_pass_32_bits_with_and_without_switches)
{
	const struct plan *plan = &self->span.plan;
	struct pmcpin_set *set;
	uint64_t values[2];

	cpu_hog();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_open(plan, &set, 0));
	workload(5 * QUARTER);
	for (unsigned int move = 1; move <= 5; move++) {
		ASSERT_EQ(0, cpu_pin(move));
		workload(QUARTER);
	}
	ASSERT_EQ(0, pmcpin_stop(set));
	EXPECT_TRUE(plan_has_counted(plan, pmcpin_fd(set), 10 * QUARTER));
	ASSERT_EQ(0, pmcpin_read(set, values, 2));
	EXPECT_EQ(totals_of(pmcpin_fd(set)).values[0], values[0]);
}

TEST_F(narrow, totals_of_a_whole_cpu_pass_32_bits)
{
	struct peer *worker = peer_new(NULL, PEER_THREAD);
	int fd;

	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, peer_pin(worker, 1));
	fd = detached_cpu_set(&self->span.plan, 0, 1U << 1);
	peer_work(worker, 5 * QUARTER);
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_STOP, NULL));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_START, NULL));
	peer_work(worker, 5 * QUARTER);
	EXPECT_TRUE(plan_has_counted(&self->span.plan, fd, 10 * QUARTER));
}

TEST_HARNESS_MAIN
