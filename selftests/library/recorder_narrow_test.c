// SPDX-License-Identifier: GPL-2.0
/* Without full-width writes, a sample of 2^32 events or more is right or has no counts. */
#include "lib/plan.h"
#include "recorder_ways.h"

/* An offcore event that counts 2^30 in so many turns, and a little more. */
#define FAST_EVENT 0x01b7
#define FAST_AUX   0x3fffff8fff
#define QUARTER	   86000

static struct event fast;

#define OPEN()                                                                                   \
	do {                                                                                     \
		struct plan plan = {};                                                           \
		REQUIRE(machine_is("narrow"), "needs the emulated narrow");                      \
		fast = aux_event(FAST_EVENT, FAST_AUX);                                          \
		plan_add_general(&plan, 0, &fast, FAST_AUX);                                     \
		plan_add(&plan, (struct pmcpin_counter){ PMCPIN_FIXED(0) }, fixed_event(0), 48); \
		ASSERT_EQ(0, plan_open(&plan, &self->set, 0));                                   \
	} while (0)

/* A move to another CPU restores the counters, which cuts them to 32 bits. */
static void migrate(void)
{
	static unsigned int cpu;

	cpu_pin(++cpu);
}

/* The calls around the workload count far less than a hundredth of a quarter. */
static bool has_quarters(const struct pmcpin_recorder *recorder, uint64_t index, uint64_t quarters)
{
	uint64_t least = quarters * QUARTER * fast.per_turn;
	uint64_t count = sample_at(recorder, index).counts[0];

	if (count >= least && count - least < (1U << 30) / 100)
		return true;
	ksft_print_msg("sample %d has %llu, for %llu\n", (int)index, (unsigned long long)count,
		       (unsigned long long)least);
	return false;
}

TEST_F(way, a_long_sample_is_right_unless_its_counter_was_restored)
{
	struct pmcpin_recorder *merged;

	OPEN();
	NEW(.capacity = 3);
	SAMPLE(0, workload(5 * QUARTER), getppid());
	migrate();
	SAMPLE(1, workload(5 * QUARTER), migrate());
	SAMPLE(2, workload(QUARTER));
	ASSERT_EQ(0, pmcpin_recorder_merge(&merged, &self->recorder, 1, NULL));
	EXPECT_TRUE(has_quarters(self->recorder, 0, 5) && has_quarters(merged, 0, 5));
	EXPECT_EQ(5, counted_tags(self->recorder));
	EXPECT_EQ(5, counted_tags(merged));
	EXPECT_FOUND("1 sample has no counts, since a counter may have wrapped", "shorter");
}

TEST_F(way, shorter_samples_are_right_wherever_the_counter_is_restored)
{
	OPEN();
	NEW(.capacity = 8);
	for (int i = 0; i < 3; i++)
		SAMPLE(i, workload(QUARTER), migrate(), workload(i * QUARTER));
	/* Between samples, and then with all that went before. */
	workload(4 * QUARTER);
	migrate();
	SAMPLE(3, getppid());
	workload(5 * QUARTER);
	SAMPLE(4, migrate());
	for (int i = 0; i < 5; i++)
		EXPECT_TRUE(has_quarters(self->recorder, i, i < 3 ? i + 1 : 0));
	EXPECT_EQ(0, pmcpin_recorder_check(self->recorder, NULL));
}

TEST_HARNESS_MAIN
