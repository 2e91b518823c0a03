// SPDX-License-Identifier: GPL-2.0
/* Periods and totals on each sort of counter, samples that skid, and perf's samples beside ours. */
#include <inttypes.h>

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
	if (is_adaptive())
		return "instructions@fixed0";
	return core_is(ATOMS) ? "instructions@pmc0" : "r1c0@pmc1";
}

/* An early Atom samples on the first alone. */
static unsigned int nr_pins(void)
{
	return device_core().general_sampling > 1 ? ARRAY_SIZE(pins) : 1;
}

/* Broadwell's PREC_DIST takes only multiples of 64. */
static uint32_t possible(uint32_t period)
{
	return core_is(BROADWELLS) ? period / 64 * 64 : period;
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
	for (unsigned int i = 0; i < nr_pins() * ARRAY_SIZE(periods) * 2; i++) {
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

	for (unsigned int i = 0; i < nr_pins() * ARRAY_SIZE(periods); i++) {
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
	struct sampler sampler = { { { SAMPLED_BRANCHES, 10 * SITES + 1, pins[nr_pins() - 1] } } };
	unsigned int turns = 0;

	ASSERT_TRUE(sampler_open(&sampler, 0));
	while (turns < 20000 && sampler_samples(&sampler, 10))
		turns += 10;
	ASSERT_EQ(20000, turns);
	EXPECT_TRUE(loop_records_are(turns * SITES / (10 * SITES + 1), 10 * SITES + 1,
				     sampler.trails[0].records));
}

/* A multiplication takes three cycles, so its instructions are that far apart on average. */
#define SIX_CYCLES 2

static __attribute__((noinline)) void six_instructions(unsigned long turns)
{
	asm volatile("six_loop: .rept 4; imul %%eax, %%eax; .endr; dec %0; jnz six_loop"
		     : "+r"(turns)
		     :
		     : "eax", "cc");
}

extern const char six_loop[];

TEST_F(pebs, prime_period_reaches_each_instruction_of_a_loop)
{
	const uint32_t period = 100003;
	const char *event = core_is(HASWELLS SKYLAKES) ? "r1c0" : "instructions";
	unsigned int at[16] = { 0 }, nr_places = 0, nr_outside = 0;
	struct pmcpin_pebs_record record;
	struct pmcpin_set *set;

	ASSERT_EQ(0, open_sampling(&set, event, period));
	six_instructions(4UL * period);
	ASSERT_EQ(0, pmcpin_stop(set));
	while (pmcpin_ring_read(pmcpin_ring(set), &record, 1)) {
		if (record.ip - (uintptr_t)six_loop < ARRAY_SIZE(at))
			nr_places += !at[record.ip - (uintptr_t)six_loop]++;
		else
			nr_outside++;
	}
	EXPECT_TRUE(records_are(24, period, SIX_CYCLES, pmcpin_ring(set)->head));
	/* On silicon the last may be late, and a plain counter's shadow may keep it in step. */
	TH_LOG("%s reached %u of the 6 instructions", event, nr_places);
	EXPECT_GE(emulated() ? 0 : 1, nr_outside);
	EXPECT_LE(emulated() ? 6 : core_is(BROADWELLS) ? 1 : 2, nr_places);
}

TEST_F(pebs, total_of_instructions_is_that_of_a_counter_that_only_counts)
{
	for (unsigned int i = 0; i <= ARRAY_SIZE(periods); i++) {
		uint32_t period = possible(i < ARRAY_SIZE(periods) ? periods[i] : 4099);
		struct pmcpin_set *set;
		uint64_t totals[2], lost, skid;
		char events[64];

		snprintf(events, sizeof(events), "%s,instructions@pmc2", precise_instructions());
		ASSERT_EQ(0, open_sampling(&set, events, period));
		for (unsigned long turns = 0; turns < 300; turns++) {
			six_instructions(100 + turns);
			ASSERT_EQ(0, turns % 100 ? pmcpin_drain(set) : cpu_pin(turns / 100 % 2));
		}
		ASSERT_EQ(0, pmcpin_stop(set) ?: pmcpin_totals(set, totals, 2, NULL));
		/* Either counter may skid at a pause, of which there is one for each turn. */
		skid = emulated() ? 0 : STOP_SKID * (300 + pmcpin_page(set)->tallies.switches);
		EXPECT_TRUE(totals[1] - totals[0] <= skid ||
			    sampled_total_is(totals[1], period, SIX_CYCLES, skid / STOP_SKID,
					     totals[0]));
		/* The last may be late. With a short period, format 2 cannot catch up. */
		lost = pmcpin_ring(set)->lost[0];
		EXPECT_GE(1, totals[0] / period - nr_taken(pmcpin_ring(set)));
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
	TH_LOG("%u records, %llu skidded, of %" PRIu64 " events", ring->head, ring->skidded[0],
	       total);
	EXPECT_LT(0, ring->head);
	if (emulated())
		EXPECT_EQ(is_adaptive(), ring->skidded[0] > 0);
	EXPECT_GE(1, total / period - ring->head - ring->skidded[0]);
}

static struct pmcpin_pebs_record records[PERF_SAMPLES];

/* An older perf does not know format 6. */
static void require_perfs(struct __test_metadata *_metadata, int nr)
{
	REQUIRE(nr > 0 || (emulated() && device_pebs().format < 6),
		"needs a perf that samples this precisely; it gave %d", nr);
	ASSERT_LT(0, nr);
}

/* How much further apart one tool's records may be on silicon, in events. Both have the shadow. */
#define SPACING_TOLERANCE 2

/* perf takes the first counter. If that is a plain one, its records are one more event apart. */
TEST_F(pebs, records_are_as_far_apart_as_perfs)
{
	const unsigned long period = 307, turns = 70 * period, events = turns * SITES;
	struct sampler sampler = { { { SAMPLED_BRANCHES, period, "@pmc0" } } };
	double ours, perfs, slack;
	int nr;

	cpu_hog();
	nr = perf_sample(sampled_config(SAMPLED_BRANCHES), 0, period, run_turns, turns, records);
	require_perfs(_metadata, nr);
	ASSERT_TRUE(sampler_open(&sampler, 0));
	EXPECT_TRUE(sampler_samples(&sampler, turns));
	ours = (double)events / sampler.trails[0].records;
	perfs = (double)events / nr;
	ksft_print_msg("note: at period %lu, records are %.1f events apart, and perf's %.1f\n",
		       period, ours, perfs);
	/* Either may have a record more or less. */
	slack = ours / nr + (emulated() ? 0 : SPACING_TOLERANCE);
	EXPECT_TRUE(perfs >= ours - slack && perfs <= ours + 1 + slack);
}

#define NR_MISSES      100000
#define MISS_THRESHOLD 32 /* cycles */

/* Silicon times only some loads, chosen at random, and memory's latency varies with its load. */
#define MISS_FACTOR 2

/* The model gives the last line the latency of memory. */
static char missed[4 * LINE] __attribute__((aligned(4 * LINE)));

static __attribute__((noinline)) void miss(unsigned long turns)
{
	asm volatile("1: clflush %1; mfence; lfence; missing_load: mov %1, %%eax; dec %0; jnz 1b"
		     : "+r"(turns)
		     : "m"(missed[3 * LINE])
		     : "eax", "cc");
}

extern const char missing_load[];

struct misses {
	unsigned int nr, median;
};

static int by_latency(const void *a, const void *b)
{
	const struct pmcpin_pebs_record *first = a, *second = b;

	return (first->latency > second->latency) - (first->latency < second->latency);
}

/* The records that have the load's own address and that of its data. */
static struct misses misses_among(const char *tool, int nr)
{
	struct misses misses = { 0 };

	for (int i = 0; i < nr; i++)
		if (records[i].ip == (uintptr_t)missing_load &&
		    records[i].address == (uintptr_t)&missed[3 * LINE])
			records[misses.nr++] = records[i];
	qsort(records, misses.nr, sizeof(*records), by_latency);
	misses.median = records[misses.nr / 2].latency;
	ksft_print_msg("%s: %u of %d records are right; median %u cycles, source %#llx\n", tool,
		       misses.nr, nr, misses.median, records[misses.nr / 2].source);
	return misses;
}

static bool is_alike(unsigned int ours, unsigned int perfs)
{
	return ours <= MISS_FACTOR * perfs && perfs <= MISS_FACTOR * ours;
}

/* Golden Cove has the source only beside a helper. */
TEST_F(pebs, misses_have_the_address_and_latency_that_perf_sees)
{
	char events[64];
	struct misses ours, perfs;
	struct pmcpin_set *set;
	int nr;

	REQUIRE(!core_is(EARLY_ATOMS), "this core does not time loads");
	nr = perf_sample(sampled_config(SAMPLED_TIMED_LOADS), MISS_THRESHOLD, PERIOD - 1, miss,
			 NR_MISSES, records);
	require_perfs(_metadata, nr);
	perfs = misses_among("perf", nr);
	snprintf(events, sizeof(events), "mem_%s_retired.load_latency_gt_%d%s",
		 core_is(ATOMS) ? "uops" : "trans", MISS_THRESHOLD,
		 core_is(GOLDEN_COVES) ? LOADS_HELPER : "");
	ASSERT_EQ(0, open_sampling(&set, events, PERIOD));
	miss(NR_MISSES);
	ASSERT_EQ(0, pmcpin_stop(set));
	ours = misses_among("pmcpin", pmcpin_ring_read(pmcpin_ring(set), records, PERF_SAMPLES));
	ASSERT_LT(0, ours.nr);
	EXPECT_TRUE(is_alike(ours.nr, perfs.nr));
	EXPECT_TRUE(is_alike(ours.median, perfs.median));
	EXPECT_TRUE(records[0].fields & PMCPIN_PEBS_SOURCE);
	/* perf's number of records varies even on the model. */
	if (emulated()) {
		EXPECT_EQ(NR_MISSES / PERIOD, ours.nr);
		EXPECT_EQ(perfs.median, ours.median);
	}
}

TEST_HARNESS_MAIN
