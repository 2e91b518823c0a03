// SPDX-License-Identifier: GPL-2.0
/* Periods and totals on counters with precise distribution and without, and samples that skid. */
#include "pebs.h"

/* Around the least distance at which PDist works, and well beyond. */
static const uint32_t periods[] = { 128, 255, 256, 257, 521 };
static const char *const pins[] = { "@pmc0", "@pmc1", "@pmc2" };

static bool is_adaptive(void)
{
	return device_pebs().format >= 4;
}

/* The event of instructions that has precise distribution. */
static const char *precise_instructions(void)
{
	return is_adaptive() ? "instructions@fixed0" : "r1c0@pmc1";
}

/* Broadwell's PREC_DIST takes only multiples of 64. */
static uint32_t possible(uint32_t period)
{
	return machine_is("broadwell") ? period / 64 * 64 : period;
}

static int open_sampling(struct pmcpin_set **set, const char *events, uint32_t period)
{
	struct pmcpin_sampling sampling = { sizeof(sampling), .nr_periods = 1, .periods = &period };
	struct pmcpin_error why;
	int error = pmcpin_open_sampling(set, events, &sampling, 0, &why);

	if (error)
		ksft_print_msg("%s\n", why.text);
	return error;
}

TEST_F(pebs, each_counter_keeps_the_period)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(pins) * ARRAY_SIZE(periods) * 2; i++) {
		struct sampler sampler = { { { i % 2 ? SAMPLED_LOADS : SAMPLED_BRANCHES,
					       periods[i / 2 % ARRAY_SIZE(periods)],
					       pins[i / 2 / ARRAY_SIZE(periods)] } } };

		ASSERT_TRUE(sampler_open(&sampler, 0));
		EXPECT_TRUE(sampler_samples(&sampler, 1000))
		TH_LOG("on %s", sampler.trails[0].pin);
		ASSERT_EQ(0, pmcpin_close(sampler.set));
	}
}

/* A pause after each turn falls on every phase, and leaves few events between two pauses. */
TEST_F(pebs, each_counter_keeps_the_period_across_pauses_and_migrations)
{
	const cpu_set_t cpus[] = { cpu_only(0), cpu_only(1) };

	for (unsigned int i = 0; i < ARRAY_SIZE(pins) * ARRAY_SIZE(periods); i++) {
		struct sampler sampler = { { { SAMPLED_BRANCHES, periods[i % ARRAY_SIZE(periods)],
					       pins[i / ARRAY_SIZE(periods)] } } };
		struct chain_call calls[MAX_CALLS];
		bool right = true;

		ASSERT_TRUE(sampler_open(&sampler, 0));
		for (unsigned int n = 0; n < MAX_CALLS; n++)
			calls[n] = n % 32 ? call_request(&sampler, PMCPIN_IOC_DRAIN) :
					    chain_move(&cpus[n / 32]);
		while (right && sampler.trails[0].records <= SITES)
			right = sampler_run(&sampler, 1, calls, MAX_CALLS) &&
				sampler_is_exact(&sampler);
		EXPECT_TRUE(right) TH_LOG("on %s", sampler.trails[0].pin);
		ASSERT_EQ(0, pmcpin_close(sampler.set));
	}
}

/* Each pause finds the counter armed, unless the sample before has stayed late. */
TEST_F(pebs, late_samples_do_not_add_up_to_lost_ones)
{
	struct sampler sampler = { { { SAMPLED_BRANCHES, 10 * SITES + 1, "@pmc2" } } };
	unsigned int turns = 0;

	ASSERT_TRUE(sampler_open(&sampler, 0));
	while (turns < 20000 && sampler_samples(&sampler, 10))
		turns += 10;
	ASSERT_EQ(20000, turns);
	EXPECT_EQ(turns * SITES / (10 * SITES + 1), sampler.trails[0].records);
}

static __attribute__((noinline)) void six_instructions(unsigned long turns)
{
	asm volatile("six_loop: nop; nop; nop; nop; dec %0; jnz six_loop" : "+r"(turns) : : "cc");
}

extern const char six_loop[];

TEST_F(pebs, prime_period_reaches_each_instruction_of_a_loop)
{
	const uint32_t period = 100003;
	const char *event = machine_is("broadwell") || is_adaptive() ? "instructions" : "r1c0";
	unsigned int at[16] = { 0 }, nr_places = 0;
	struct pmcpin_pebs_record record;
	struct pmcpin_set *set;

	ASSERT_EQ(0, open_sampling(&set, event, period));
	six_instructions(4UL * period);
	ASSERT_EQ(0, pmcpin_stop(set));
	while (pmcpin_ring_read(pmcpin_ring(set), &record, 1)) {
		ASSERT_GT(ARRAY_SIZE(at), record.ip - (uintptr_t)six_loop);
		nr_places += !at[record.ip - (uintptr_t)six_loop]++;
	}
	EXPECT_EQ(24, pmcpin_ring(set)->head);
	EXPECT_EQ(6, nr_places);
}

TEST_F(pebs, total_of_instructions_is_that_of_a_counter_that_only_counts)
{
	for (unsigned int i = 0; i <= ARRAY_SIZE(periods); i++) {
		uint32_t period = possible(i < ARRAY_SIZE(periods) ? periods[i] : 4099);
		struct pmcpin_set *set;
		uint64_t totals[2], lost;
		char events[64];

		snprintf(events, sizeof(events), "%s,instructions@pmc2", precise_instructions());
		ASSERT_EQ(0, open_sampling(&set, events, period));
		for (unsigned long turns = 0; turns < 300; turns++) {
			six_instructions(100 + turns);
			ASSERT_EQ(0, turns % 100 ? pmcpin_drain(set) : cpu_pin(turns / 100 % 2));
		}
		ASSERT_EQ(0, pmcpin_stop(set) ?: pmcpin_totals(set, totals, 2, NULL));
		EXPECT_EQ(totals[1], totals[0]) TH_LOG("with period %u", period);
		/* The last may be late. With a short period, format 2 cannot catch up. */
		lost = pmcpin_ring(set)->lost[0];
		EXPECT_GE(1, totals[1] / period - pmcpin_ring(set)->head - lost);
		if (device_pebs().format > 2 || period > 1000)
			EXPECT_EQ(0, lost);
		ASSERT_EQ(0, pmcpin_close(set));
	}
}

TEST_F(pebs, sample_that_skids_into_the_kernel_is_neither_shown_nor_lost)
{
	const uint32_t period = 1009;
	struct pmcpin_pebs_record record;
	struct pmcpin_ring *ring;
	struct pmcpin_set *set;
	uint64_t total;

	/* Before Ice Lake only precise events can sample. */
	ASSERT_EQ(0, open_sampling(&set, is_adaptive() ? "cycles" : "instructions", period));
	ring = pmcpin_ring(set);
	for (unsigned int i = 0; i < 20000; i++) {
		six_instructions(1 + i % 3);
		getppid();
	}
	ASSERT_EQ(0, pmcpin_stop(set) ?: pmcpin_totals(set, &total, 1, NULL));
	while (pmcpin_ring_read(ring, &record, 1))
		ASSERT_LT(0, (int64_t)record.ip);
	EXPECT_EQ(0, ring->lost[0]);
	EXPECT_EQ(is_adaptive(), ring->skidded[0] > 0);
	EXPECT_GE(1, total / period - ring->head - ring->skidded[0]);
}

TEST_HARNESS_MAIN
