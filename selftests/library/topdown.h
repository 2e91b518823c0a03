/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two loops, and the fixture of the tests that run them. The model fixes their topdown shares.
 * On silicon, perf measures them before each test.
 */
#ifndef SELFTESTS_TOPDOWN_H
#define SELFTESTS_TOPDOWN_H

#include <math.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf_group.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define SLOTS	   100000000 /* of a stretch of work; what surrounds it is lost in the rounding */
#define NR_METRICS 8
#define NR_LEVEL_1 4
#define WHOLE	   255

/* A loop, the slots of a turn, and how many of them each byte of the metrics stands for. */
struct loop {
	void (*run)(unsigned long turns);
	double slots, parts[NR_METRICS];
};

/* On silicon it waits for the multiplier, and the other loop for the front end. */
static inline void spin(unsigned long turns)
{
	asm volatile("1: imul %%eax, %%eax; dec %0; jnz 1b" : "+r"(turns) : : "eax", "cc");
}

static struct loop calling = { workload, 266, { 52, 47, 68, 99, 23, 25, 48, 54 } };
static struct loop spinning = { spin, 38, { 12, 5, 12, 9, 3, 1, 8, 4 } };

/* Ice Lake has only level 1, and so half of the bytes. */
static unsigned int level;

static const struct pmcpin_counter both[] = { { PMCPIN_SLOTS }, { PMCPIN_METRICS } };

static inline long stretch(void *argument)
{
	const struct loop *loop = argument;

	loop->run(SLOTS / loop->slots);
	return 0;
}

static inline double share(const struct loop *loop, unsigned int byte)
{
	return loop->parts[byte] / loop->slots;
}

static inline bool is_near(double seen, double expected, double tolerance)
{
	if (seen >= expected - tolerance && seen <= expected + tolerance)
		return true;
	fprintf(stderr, "# %f is not within %f of %f\n", seen, tolerance, expected);
	return false;
}

/* That the slots of a stretch may be off by, as a fraction. */
static inline double slots_tolerance(void)
{
	return emulated() ? 0.01 : SLOTS_TOLERANCE;
}

/* What silicon adds to the error of a share. Slots beyond the stretches' may be in any share. */
static inline double share_tolerance(double slots, double stretches)
{
	double others = 1 - stretches * SLOTS / slots;

	return emulated() ? 0 : SHARE_TOLERANCE + (others > 0 ? others : 0);
}

/* Whether a sample is that of so many stretches of each loop. Each restore rounds the shares. */
static inline bool is_mixture(struct pmcpin_topdown_sample sample, unsigned int calls,
			      unsigned int spins)
{
	unsigned int nr = calls + spins;
	bool right = is_near((double)sample.slots / SLOTS, nr,
			     slots_tolerance() * (emulated() ? 1 : nr));

	for (unsigned int i = 0; i < level * NR_LEVEL_1; i++) {
		double sum = calls * share(&calling, i) + spins * share(&spinning, i);

		right &= is_near(sample.metrics >> 8 * i & 0xff, WHOLE * sum / nr,
				 2 + WHOLE * share_tolerance(sample.slots, nr));
	}
	if (!right)
		fprintf(stderr,
			"# %u stretches of calls and %u of spins gave %llu slots and %#018llx\n",
			calls, spins, (unsigned long long)sample.slots,
			(unsigned long long)sample.metrics);
	return right;
}

static inline bool loops_agree(const struct loop *a, const struct loop *b)
{
	bool agree = fabs(a->slots - b->slots) < a->slots * SLOTS_TOLERANCE / 2;

	for (unsigned int i = 0; i < NR_METRICS; i++)
		agree = agree && fabs(share(a, i) - share(b, i)) < SHARE_TOLERANCE / 2;
	return agree;
}

/* perf has a pseudo-event for the slots, and one for each byte. */
static inline void ask_perf(struct __test_metadata *_metadata, struct loop *loop)
{
	const unsigned long turns = 500000;
	uint64_t configs[NR_METRICS + 2] = { 0x0400 };
	double counts[NR_METRICS + 1] = { 0 };
	struct loop before = { 0 };

	for (unsigned int i = 0; i < level * NR_LEVEL_1; i++)
		configs[1 + i] = 0x8000 | i << 8;
	for (int run = 0; run < REFEREE_RUNS; run++) {
		int error = perf_count_call(configs, loop->run, turns, counts);

		REQUIRE(!error, "needs perf's topdown events as the referee: %s", strerror(-error));
		loop->slots = counts[0] / turns;
		for (unsigned int i = 0; i < NR_METRICS; i++)
			loop->parts[i] = counts[1 + i] / turns;
		if (run)
			ksft_print_msg("perf: %.1f slots a turn; %.3f, %.3f, %.3f, %.3f\n",
				       loop->slots, share(loop, 0), share(loop, 1), share(loop, 2),
				       share(loop, 3));
		if (run && loops_agree(loop, &before))
			return;
		before = *loop;
	}
	REQUIRE(false, "needs a quiet core: perf's own runs disagree");
}

static inline struct pmcpin_topdown_sample total_sample(int fd)
{
	struct pmcpin_totals totals = totals_of(fd);

	return (struct pmcpin_topdown_sample){ totals.values[0], totals.values[1] };
}

/* A hybrid's other cores would fault on both registers, so there they are read by request. */
FIXTURE(topdown) {
	uint32_t flags;
	struct pmcpin_set *set;
};

FIXTURE_SETUP(topdown)
{
	REQUIRE_DEVICE();
	REQUIRE(device_core().features & PMCPIN_CORE_TOPDOWN_1, "needs the metrics register");
	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, cpu_pin(0));
	self->flags = cpu_type() ? PMCPIN_NO_RDPMC : 0;
	level = emulated() || device_core().features & PMCPIN_CORE_TOPDOWN_2 ? 2 : 1;
	if (!emulated()) {
		ask_perf(_metadata, &calling);
		ask_perf(_metadata, &spinning);
	}
}

FIXTURE_TEARDOWN_PARENT(topdown)
{
	EXPECT_EQ(0, settings_restore());
}

static inline void open_topdown(struct __test_metadata *_metadata, FIXTURE_DATA(topdown) * self,
				uint64_t flags)
{
	struct pmcpin_error why;

	ASSERT_EQ(0, pmcpin_open(&self->set, PMCPIN_TOPDOWN_EVENTS, self->flags | flags, &why))
	TH_LOG("%s", why.text);
}

static inline struct pmcpin_topdown_sample checked_sample(const struct pmcpin_set *set)
{
	uint64_t values[2] = { 0 };

	pmcpin_read(set, values, 2);
	return (struct pmcpin_topdown_sample){ values[0], values[1] };
}

static inline struct pmcpin_topdown_sample sample_now(const FIXTURE_DATA(topdown) * self)
{
	return self->flags ? checked_sample(self->set) : pmcpin_topdown_read();
}

static inline bool every_read_gives(const FIXTURE_DATA(topdown) * self, unsigned int calls,
				    unsigned int spins)
{
	return is_mixture(sample_now(self), calls, spins) &&
	       is_mixture(checked_sample(self->set), calls, spins) &&
	       is_mixture(total_sample(pmcpin_fd(self->set)), calls, spins);
}

#endif /* SELFTESTS_TOPDOWN_H */
