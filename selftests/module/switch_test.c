// SPDX-License-Identifier: GPL-2.0
/* Counts belong to a thread, whatever shares its CPU and wherever it is moved. */
#include <pmcpin.h>
#include <pthread.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/tally.h"
#include "lib/workload.h"

/*
 * Threads pass a token round a ring of pipes, which forces the switches. In each lap a
 * thread waits for the token, moves to the lap's CPU and passes the token on. It runs
 * TURNS before each of those system calls, and TURNS more after the last lap.
 */
#define MAX_THREADS 3
#define LAPS	    4
#define ROUNDS	    (3 * LAPS)
#define TURNS	    2000

/* The counters reach 2^@bit halfway through the turns that follow @round rounds. */
struct wrap {
	unsigned int bit; /* 0 for no wrap */
	unsigned int round;
};

struct runner {
	pthread_t thread;
	struct plan plan;
	cpu_set_t cpus[2];
	struct hook hooks[6];
	char token;

	int error;
	uint64_t overhead[PMCPIN_MAX_COUNTERS], counts[PMCPIN_MAX_COUNTERS];
	uint64_t before[PMCPIN_MAX_COUNTERS], after[PMCPIN_MAX_COUNTERS];
	uint64_t checked[PMCPIN_MAX_COUNTERS], totals[PMCPIN_MAX_COUNTERS];
	uint64_t switches, migrations;
};

static MEASURED void measure(struct runner *r, const struct pmcpin_set *set, unsigned long rounds,
			     unsigned long turns, uint64_t *counts)
{
	const uint32_t *ecx = pmcpin_ecx_array(set);

	pmcpin_rdpmc_array(ecx, r->before, r->plan.nr);
	workload_hooked(rounds, turns, r->hooks);
	workload(turns);
	pmcpin_rdpmc_array(ecx, r->after, r->plan.nr);
	for (unsigned int i = 0; i < r->plan.nr; i++)
		counts[i] = pmcpin_delta(set, i, r->before[i], r->after[i]);
}

static void *run(void *argument)
{
	struct runner *r = argument;
	struct pmcpin_set *set;

	r->error = cpu_pin(0) ?: plan_open(&r->plan, &set, 0);
	if (r->error) {
		workload_hooked(ROUNDS, 0, r->hooks); /* the others wait for the token */
		return NULL;
	}
	measure(r, set, 0, 0, r->overhead);
	measure(r, set, ROUNDS, TURNS, r->counts);
	r->error = pmcpin_stop(set) ?: pmcpin_read(set, r->checked, r->plan.nr);
	r->error = r->error ?: pmcpin_totals(set, r->totals, r->plan.nr, NULL);
	r->switches = pmcpin_page(set)->tallies.switches;
	r->migrations = pmcpin_page(set)->tallies.migrations;
	r->error = pmcpin_close(set) ?: r->error;
	return NULL;
}

static void set_hooks(struct runner *r, int from, int to, bool moved)
{
	for (unsigned int lap = 0; lap < 2; lap++) {
		struct hook *hook = &r->hooks[3 * lap];

		r->cpus[lap] = cpu_only(moved && !lap);
		hook[0] = (struct hook){ SYS_read, { from, (long)&r->token, 1 }, &hook[1] };
		hook[1] = hook_move(&r->cpus[lap], &hook[2]);
		hook[2] =
			(struct hook){ SYS_write, { to, (long)&r->token, 1 }, &r->hooks[3 * !lap] };
	}
}

static void set_wrap(struct plan *plan, struct wrap wrap)
{
	for (unsigned int i = 0; wrap.bit && i < plan->nr; i++) {
		const struct event *event = plan->events[i];
		uint64_t lead =
			hooked_count(event, wrap.round, TURNS) + TURNS / 2 * event->per_turn;

		plan->counters[i].flags = PMCPIN_COUNT_PRESET;
		plan->counters[i].preset = ((1ULL << wrap.bit) - lead) & plan->masks[i];
	}
}

struct ring {
	unsigned int threads;
	bool moved;
	struct runner runners[MAX_THREADS];
	int pipes[MAX_THREADS][2];
};

FIXTURE(ring) {
	struct ring ring;
};

FIXTURE_VARIANT(ring) {
	unsigned int threads;
	bool moved;
};

FIXTURE_VARIANT_ADD(ring, sharing_a_cpu) { .threads = MAX_THREADS };
FIXTURE_VARIANT_ADD(ring, sharing_and_moved) { .threads = MAX_THREADS, .moved = true };
/* It comes back to a CPU that still holds its counters, with old values. */
FIXTURE_VARIANT_ADD(ring, alone_and_moved) {
	.threads = 1,
	.moved = true
};

FIXTURE_SETUP(ring)
{
	REQUIRE_DEVICE();
	REQUIRE(!variant->moved || nr_cpus() > 1, "needs two CPUs");
	self->ring.threads = variant->threads;
	self->ring.moved = variant->moved;
	for (unsigned int t = 0; t < variant->threads; t++)
		ASSERT_EQ(0, pipe(self->ring.pipes[t]));
	ASSERT_EQ(1, write(self->ring.pipes[0][1], "", 1));
}

FIXTURE_TEARDOWN(ring)
{
}

static void check_counter(struct __test_metadata *_metadata, const struct runner *r, unsigned int i,
			  struct wrap wrap)
{
	const struct event *event = r->plan.events[i];
	uint64_t expected = hooked_count(event, ROUNDS, TURNS) + TURNS * event->per_turn;

	EXPECT_TRUE(count_is(event, expected, r->counts[i] - r->overhead[i]))
	TH_LOG("on counter %#x, with a wrap after %u rounds", r->plan.counters[i].ecx, wrap.round);
	EXPECT_TRUE(count_is_about(event, expected, r->checked[i]));
	EXPECT_EQ(r->checked[i], r->totals[i]);

	if (wrap.bit && (emulated() || !event->timed)) {
		uint64_t below = ((1ULL << wrap.bit) - 1) & r->plan.masks[i];

		EXPECT_LT(r->after[i] & below, r->before[i] & below) TH_LOG("it did not wrap");
	}
}

static void run_ring(struct __test_metadata *_metadata, struct ring *ring, struct wrap wrap)
{
	unsigned int threads = ring->threads;

	for (unsigned int t = 0; t < threads; t++) {
		struct runner *r = &ring->runners[t];

		ASSERT_EQ(0, plan_all(&r->plan, t));
		set_wrap(&r->plan, wrap);
		set_hooks(r, ring->pipes[t][0], ring->pipes[(t + 1) % threads][1], ring->moved);
		ASSERT_EQ(0, pthread_create(&r->thread, NULL, run, r));
	}
	for (unsigned int t = 0; t < threads; t++)
		ASSERT_EQ(0, pthread_join(ring->runners[t].thread, NULL));

	for (unsigned int t = 0; t < threads; t++) {
		const struct runner *r = &ring->runners[t];

		ASSERT_EQ(0, r->error);
		EXPECT_LE(LAPS - 1, r->switches);
		EXPECT_EQ(ring->moved ? LAPS : 0, r->migrations);
		for (unsigned int i = 0; i < r->plan.nr; i++)
			check_counter(_metadata, r, i, wrap);
	}
}

/* Before the first forced switch, between two, and after the last. */
static const unsigned int wrap_rounds[] = { 0, ROUNDS / 2, ROUNDS };

TEST_F(ring, each_thread_counts_its_own_events)
{
	run_ring(_metadata, &self->ring, (struct wrap){ 0 });
}

TEST_F(ring, counts_survive_the_wrap_at_32_bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrap_rounds); i++)
		run_ring(_metadata, &self->ring, (struct wrap){ 32, wrap_rounds[i] });
}

TEST_F(ring, counts_survive_the_wrap_at_48_bits)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrap_rounds); i++)
		run_ring(_metadata, &self->ring, (struct wrap){ 48, wrap_rounds[i] });
}

/* The test's thread and one without a set, which yield to each other on one CPU. */
FIXTURE(pair) {
	pthread_t partner;
	volatile bool done;
	struct plan plan;
	struct pmcpin_set *set;
};

static void *keep_yielding(void *argument)
{
	const volatile bool *done = argument;

	while (!*done) {
		workload(100);
		sched_yield();
	}
	return NULL;
}

FIXTURE_SETUP(pair)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	ASSERT_EQ(0, cpu_pin(0));
	/* Only a real-time thread is sure to give way. The partner inherits all this. */
	REQUIRE(!sched_setscheduler(0, SCHED_FIFO, &lowest), "needs permission for SCHED_FIFO");
	ASSERT_EQ(0, pthread_create(&self->partner, NULL, keep_yielding, (void *)&self->done));
}

FIXTURE_TEARDOWN(pair)
{
	self->done = true;
	EXPECT_EQ(0, pthread_join(self->partner, NULL));
	EXPECT_EQ(0, pmcpin_close(self->set));
}

TEST_F(pair, thread_without_a_set_is_not_counted)
{
	const struct hook yield = hook_yield(&yield);
	const unsigned long rounds = 200, turns = 100;
	uint64_t values[PMCPIN_MAX_COUNTERS];

	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	workload_hooked(rounds, turns, &yield);
	ASSERT_EQ(0, pmcpin_read(self->set, values, self->plan.nr));

	EXPECT_LE(rounds, pmcpin_page(self->set)->tallies.switches);
	for (unsigned int i = 0; i < self->plan.nr; i++) {
		const struct event *event = self->plan.events[i];

		EXPECT_TRUE(count_is_about(event, hooked_count(event, rounds, turns), values[i]));
	}
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* The median over yields that no interrupt hit. */
static int wrmsrs_per_yield(void)
{
	int samples[21];

	for (size_t n = 0; n < ARRAY_SIZE(samples);) {
		struct tally start = tally_now(), cost;

		sched_yield();
		cost = tally_since(&start);
		if (!cost.interrupts)
			samples[n++] = cost.wrmsrs;
	}
	qsort(samples, ARRAY_SIZE(samples), sizeof(*samples), compare);
	return samples[ARRAY_SIZE(samples) / 2];
}

/* Without a global control, each selector is written, and that of the fixed counters. */
TEST_F(pair, switch_writes_one_msr_each_way)
{
	struct pmcpin_info info;
	int without, controls;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, device_info(&info));
	controls = info.features & PMCPIN_FEATURE_GLOBAL_CONTROL ?
			   1 :
			   self->plan.nr_general + (self->plan.nr > self->plan.nr_general);
	EXPECT_EQ(info.pmu_version >= 2, controls == 1);

	without = wrmsrs_per_yield();
	ASSERT_EQ(0, plan_open(&self->plan, &self->set, 0));
	EXPECT_EQ(2 * controls, wrmsrs_per_yield() - without);
	EXPECT_TRUE(plan_is_counting(&self->plan));
}

TEST_HARNESS_MAIN
