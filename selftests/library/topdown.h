/* SPDX-License-Identifier: GPL-2.0 */
/* Loops whose topdown shares the model fixes, and the fixture of the tests that run them. */
#ifndef SELFTESTS_TOPDOWN_H
#define SELFTESTS_TOPDOWN_H

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define SLOTS	   100000000 /* of a stretch of work; what surrounds it is lost in the rounding */
#define NR_METRICS 8
#define WHOLE	   255

/* A loop, the slots of a turn, and how many of them each byte of the metrics stands for. */
struct loop {
	void (*run)(unsigned long turns);
	unsigned int slots, parts[NR_METRICS];
};

static inline void spin(unsigned long turns)
{
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

static const struct loop calling = { workload, 266, { 52, 47, 68, 99, 23, 25, 48, 54 } };
static const struct loop spinning = { spin, 28, { 8, 4, 10, 6, 2, 1, 7, 3 } };

static const struct pmcpin_counter both[] = { { PMCPIN_SLOTS }, { PMCPIN_METRICS } };

static inline long stretch(void *argument)
{
	const struct loop *loop = argument;

	loop->run(SLOTS / loop->slots);
	return 0;
}

static inline double share(const struct loop *loop, unsigned int byte)
{
	return (double)loop->parts[byte] / loop->slots;
}

static inline bool is_near(double seen, double expected, double tolerance)
{
	if (seen >= expected - tolerance && seen <= expected + tolerance)
		return true;
	fprintf(stderr, "# %f is not within %f of %f\n", seen, tolerance, expected);
	return false;
}

/* Whether a sample is that of so many stretches of each loop. Each restore rounds the shares. */
static inline bool is_mixture(struct pmcpin_topdown_sample sample, unsigned int calls,
			      unsigned int spins)
{
	bool right = is_near((double)sample.slots / SLOTS, calls + spins, 0.01);

	for (unsigned int i = 0; i < NR_METRICS; i++) {
		double sum = calls * share(&calling, i) + spins * share(&spinning, i);

		right &= is_near(sample.metrics >> 8 * i & 0xff, WHOLE * sum / (calls + spins), 2);
	}
	return right;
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
	REQUIRE_EMULATED();
	REQUIRE(device_core().features & PMCPIN_CORE_TOPDOWN_2, "needs the metrics register");
	ASSERT_EQ(0, cpu_pin(0));
	self->flags = cpu_type() ? PMCPIN_NO_RDPMC : 0;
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
