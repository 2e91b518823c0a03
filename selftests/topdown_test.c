// SPDX-License-Identifier: GPL-2.0
/* The slots and their shares belong to a thread, and decode to what the model makes of its code. */
#include <sys/wait.h>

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

static void spin(unsigned long turns)
{
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

static const struct loop calling = { workload, 266, { 52, 47, 68, 99, 23, 25, 48, 54 } };
static const struct loop spinning = { spin, 28, { 8, 4, 10, 6, 2, 1, 7, 3 } };

static const struct pmcpin_counter both[] = { { PMCPIN_SLOTS }, { PMCPIN_METRICS } };

static long stretch(void *argument)
{
	const struct loop *loop = argument;

	loop->run(SLOTS / loop->slots);
	return 0;
}

static double share(const struct loop *loop, unsigned int byte)
{
	return (double)loop->parts[byte] / loop->slots;
}

static bool is_near(double seen, double expected, double tolerance)
{
	if (seen >= expected - tolerance && seen <= expected + tolerance)
		return true;
	fprintf(stderr, "# %f is not within %f of %f\n", seen, tolerance, expected);
	return false;
}

/* Whether a sample is that of so many stretches of each loop. Each restore rounds the shares. */
static bool is_mixture(struct pmcpin_topdown_sample sample, unsigned int calls, unsigned int spins)
{
	bool right = is_near((double)sample.slots / SLOTS, calls + spins, 0.01);

	for (unsigned int i = 0; i < NR_METRICS; i++) {
		double sum = calls * share(&calling, i) + spins * share(&spinning, i);

		right &= is_near(sample.metrics >> 8 * i & 0xff, WHOLE * sum / (calls + spins), 2);
	}
	return right;
}

static struct pmcpin_topdown_sample total_sample(int fd)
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

static void open_topdown(struct __test_metadata *_metadata, FIXTURE_DATA(topdown) * self,
			 uint64_t flags)
{
	struct pmcpin_error why;

	ASSERT_EQ(0, pmcpin_open(&self->set, PMCPIN_TOPDOWN_EVENTS, self->flags | flags, &why))
	TH_LOG("%s", why.text);
}

static struct pmcpin_topdown_sample checked_sample(const struct pmcpin_set *set)
{
	uint64_t values[2] = { 0 };

	pmcpin_read(set, values, 2);
	return (struct pmcpin_topdown_sample){ values[0], values[1] };
}

static struct pmcpin_topdown_sample sample_now(const FIXTURE_DATA(topdown) * self)
{
	return self->flags ? checked_sample(self->set) : pmcpin_topdown_read();
}

static bool every_read_gives(const FIXTURE_DATA(topdown) * self, unsigned int calls,
			     unsigned int spins)
{
	return is_mixture(sample_now(self), calls, spins) &&
	       is_mixture(checked_sample(self->set), calls, spins) &&
	       is_mixture(total_sample(pmcpin_fd(self->set)), calls, spins);
}

TEST_F(topdown, registers_start_from_one_slot_and_no_shares)
{
	const volatile struct pmcpin_page *page;

	open_topdown(_metadata, self, PMCPIN_STOPPED);
	page = pmcpin_page(self->set);
	EXPECT_EQ(2, pmcpin_topdown_level(self->set));
	EXPECT_EQ(1, page->counters[0].stopped);
	EXPECT_EQ(0, page->counters[1].stopped);
	EXPECT_EQ(0, total_sample(pmcpin_fd(self->set)).metrics);
}

TEST_F(topdown, shares_follow_stop_start_and_reset)
{
	open_topdown(_metadata, self, 0);
	stretch((void *)&calling);
	EXPECT_TRUE(every_read_gives(self, 1, 0));

	ASSERT_EQ(0, pmcpin_stop(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(is_mixture(checked_sample(self->set), 1, 0));
	ASSERT_EQ(0, pmcpin_start(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(every_read_gives(self, 1, 1));

	ASSERT_EQ(0, pmcpin_reset(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(every_read_gives(self, 0, 1));
}

static bool deed_spin_in_a_set(void *flags)
{
	struct pmcpin_set *set;
	bool right;

	if (pmcpin_open_raw(&set, both, 2, *(uint32_t *)flags, NULL))
		return false;
	stretch((void *)&spinning);
	right = is_mixture(checked_sample(set), 0, 1);
	return !pmcpin_close(set) && right;
}

TEST_F(topdown, each_thread_keeps_its_shares_across_switches_and_moves)
{
	open_topdown(_metadata, self, 0);
	for (unsigned int lap = 1; lap <= 3; lap++) {
		stretch((void *)&calling);
		EXPECT_TRUE(bystander_does(lap - 1, deed_spin_in_a_set, &self->flags));
		EXPECT_TRUE(every_read_gives(self, lap, 0));
		EXPECT_TRUE(bystander_does(lap - 1, deed_other_set, NULL));
		ASSERT_EQ(0, cpu_pin(lap));
		EXPECT_TRUE(every_read_gives(self, lap, 0));
	}
}

TEST_F(topdown, decoder_finds_both_levels_of_a_region)
{
	struct pmcpin_topdown_sample before, after;
	struct pmcpin_topdown result;
	struct pmcpin_error why;

	open_topdown(_metadata, self, 0);
	stretch((void *)&spinning);
	before = sample_now(self);
	stretch((void *)&calling);
	after = sample_now(self);
	ASSERT_EQ(0, pmcpin_topdown_decode(&result, &before, &after, 2, &why))
	TH_LOG("%s", why.text);

	EXPECT_TRUE(is_near(result.slots, SLOTS, SLOTS / 100));
	ASSERT_EQ(PMCPIN_NR_SHARES, result.nr_shares);
	for (unsigned int i = 0; i < 4; i++) {
		const double whole = share(&calling, i), part = share(&calling, 4 + i);
		const double expected[] = { whole, part, whole - part };
		const unsigned int where[] = { i, 4 + 2 * i, 5 + 2 * i };

		for (unsigned int n = 0; n < 3; n++) {
			EXPECT_TRUE(is_near(result.shares[where[n]], expected[n],
					    result.errors[where[n]]));
			EXPECT_TRUE(is_near(result.errors[where[n]], 0, 0.03));
		}
	}
}

#define PIECES 160

static bool ask_for_totals(struct pmcpin_set *set, unsigned int piece)
{
	uint64_t values[2];

	return !pmcpin_totals(set, values, 2, NULL);
}

static bool migrate(struct pmcpin_set *set, unsigned int piece)
{
	return !cpu_pin(piece + 1);
}

static bool sleep_beside_another_set(struct pmcpin_set *set, unsigned int piece)
{
	return bystander_does(0, deed_other_set, NULL);
}

struct region {
	struct pmcpin_topdown_sample before, after;
};

typedef bool interruption(struct pmcpin_set *set, unsigned int piece);

/* Calls in so many pieces, after a stretch with other shares. */
static struct region calls_in_pieces(const FIXTURE_DATA(topdown) * self, unsigned int pieces,
				     interruption *interrupt)
{
	struct region region;

	stretch((void *)&spinning);
	region.before = sample_now(self);
	for (unsigned int piece = 0; piece < pieces; piece++) {
		workload(SLOTS / calling.slots / pieces);
		if (!interrupt(self->set, piece))
			abort();
	}
	region.after = sample_now(self);
	return region;
}

/* The error of a level-1 share; 1 if it is refused for its drift; 2 if it is wrong. */
static double error_of(const struct region *region, const double *truth)
{
	struct pmcpin_topdown result;
	struct pmcpin_error why;

	if (pmcpin_topdown_decode(&result, &region->before, &region->after, 1, &why))
		return gives_cause_and_cure(why.text, "migrations", "PMCPIN_NO_RDPMC") ? 1 : 2;
	for (unsigned int i = 0; i < 4; i++)
		if (!is_near(result.shares[i], truth ? truth[i] : share(&calling, i),
			     result.errors[i]))
			return 2;
	return result.errors[0];
}

static double error_after(const FIXTURE_DATA(topdown) * self, unsigned int pieces,
			  interruption *interrupt)
{
	struct region region;

	if (cpu_pin(0) || pmcpin_reset(self->set))
		abort();
	region = calls_in_pieces(self, pieces, interrupt);
	return error_of(&region, NULL);
}

#define PLAIN_ERROR 0.0125 /* 3 / 255, and a little */

TEST_F(topdown, requests_for_totals_leave_the_shares_alone)
{
	open_topdown(_metadata, self, 0);
	EXPECT_TRUE(is_near(error_after(self, PIECES, ask_for_totals), 0, PLAIN_ERROR));
	EXPECT_EQ(0, pmcpin_page(self->set)->drift);
}

TEST_F(topdown, stated_error_holds_across_switches_or_the_region_is_refused)
{
	interruption *const ways[] = { migrate, sleep_beside_another_set };

	open_topdown(_metadata, self, 0);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		EXPECT_TRUE(is_near(error_after(self, PIECES, ways[i]), 0,
				    self->flags ? PLAIN_ERROR : 1));
		EXPECT_TRUE(is_near(error_after(self, 20, ways[i]), 0, 0.49));
		EXPECT_TRUE(is_near(error_after(self, 2, ways[i]), 0, 0.1));
	}
	/* A reset is the cure. */
	EXPECT_TRUE(is_near(error_after(self, 1, ask_for_totals), 0, PLAIN_ERROR));
}

TEST_F(topdown, drift_is_known_after_the_set_has_gone)
{
	struct region region;

	open_topdown(_metadata, self, 0);
	region = calls_in_pieces(self, PIECES, migrate);
	ASSERT_EQ(0, pmcpin_reset(self->set));
	for (int i = 0; i < 100; i++)
		sample_now(self);
	ASSERT_EQ(0, pmcpin_close(self->set));
	EXPECT_GE(1, (int)error_of(&region, NULL));
}

TEST_F(topdown, drift_is_known_of_every_kind_of_sample)
{
	double mixed[4];
	struct region region;
	uint64_t values[2];
	int status;

	for (unsigned int i = 0; i < 4; i++)
		mixed[i] = (share(&calling, i) + share(&spinning, i)) / 2;
	open_topdown(_metadata, self, 0);
	region = calls_in_pieces(self, PIECES, migrate);
	if (!self->flags) {
		workload(1);
		region.after = (struct pmcpin_topdown_sample){ raw_rdpmc(PMCPIN_SLOTS),
							       raw_rdpmc(PMCPIN_METRICS) };
		EXPECT_GE(1, (int)error_of(&region, NULL));
	}

	region = (struct region){ .after = checked_sample(self->set) };
	EXPECT_GE(1, (int)error_of(&region, mixed));
	if (!fork()) {
		pmcpin_totals(self->set, values, 2, NULL);
		region.after = (struct pmcpin_topdown_sample){ values[0], values[1] };
		_exit(error_of(&region, mixed) > 1);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

static bool deed_migrate_in_a_region(void *self)
{
	struct region region = calls_in_pieces(self, PIECES, migrate);

	return error_of(&region, NULL) <= 1;
}

TEST_F(topdown, drift_is_known_of_inheritors)
{
	struct peer *heir;
	struct region all = { 0 };
	uint64_t values[2];

	open_topdown(_metadata, self, PMCPIN_INHERIT);
	if (!self->flags)
		EXPECT_TRUE(bystander_does(0, deed_migrate_in_a_region, self));

	/* One that lives through a reset keeps its past in the register. */
	heir = peer_new(NULL, PEER_THREAD);
	ASSERT_EQ(0, peer_pin(heir, 1));
	for (int i = 0; i < 20; i++)
		peer_run(heir, stretch, (void *)&spinning);
	ASSERT_EQ(0, pmcpin_reset(self->set));
	peer_run(heir, stretch, (void *)&calling);
	ASSERT_EQ(0, pmcpin_totals(self->set, values, 2, NULL));
	all.after = (struct pmcpin_topdown_sample){ values[0], values[1] };
	EXPECT_GE(1, (int)error_of(&all, NULL));

	/* So it does between two later totals. */
	all.before = all.after;
	peer_run(heir, stretch, (void *)&calling);
	ASSERT_EQ(0, pmcpin_totals(self->set, values, 2, NULL));
	all.after = (struct pmcpin_topdown_sample){ values[0], values[1] };
	EXPECT_GE(1, (int)error_of(&all, NULL));
}

static bool deed_sleep_and_then_measure(void *self)
{
	struct region region;

	for (int i = 0; i < 2 * PIECES; i++)
		usleep(100);
	region = calls_in_pieces(self, 1, ask_for_totals);
	return is_near(error_of(&region, NULL), 0, 0.49);
}

TEST_F(topdown, drift_outside_a_region_or_its_thread_is_not_held_against_it)
{
	const volatile struct pmcpin_page *page;
	struct region region;
	struct peer *heir;

	open_topdown(_metadata, self, PMCPIN_INHERIT);
	if (!self->flags)
		EXPECT_TRUE(bystander_does(1, deed_sleep_and_then_measure, self));

	/* The owner shares its CPU with the inheritor, but has next to no slots to lose. */
	ASSERT_EQ(0, pmcpin_reset(self->set));
	page = pmcpin_page(self->set);
	heir = peer_new(NULL, PEER_THREAD);
	peer_run(heir, stretch, (void *)&spinning);
	for (unsigned int i = 0; i < PIECES; i++)
		ASSERT_EQ(0, peer_pin(heir, i));
	EXPECT_GE(page->total_drift / 100, page->drift);
	region.before = (struct pmcpin_topdown_sample){ 0 };
	stretch((void *)&calling);
	region.after = sample_now(self);
	EXPECT_TRUE(is_near(error_of(&region, NULL), 0, 0.02));
}

TEST_F(topdown, totals_weigh_each_thread_by_its_slots)
{
	struct peer *owner = peer_new(NULL, PEER_THREAD), *child;
	int fd;

	open_topdown(_metadata, self, PMCPIN_DETACHED | PMCPIN_INHERIT);
	fd = pmcpin_fd(self->set);
	ASSERT_EQ(0, peer_attach(owner, fd));
	peer_run(owner, stretch, (void *)&spinning);
	child = peer_new(owner, PEER_THREAD);
	for (int i = 0; i < 3; i++)
		peer_run(child, stretch, (void *)&calling);
	EXPECT_TRUE(is_mixture(total_sample(fd), 3, 1));
	peer_exit(child, 0);
	EXPECT_TRUE(is_mixture(total_sample(fd), 3, 1));

	/* A reset also draws a line under what a living inheritor has done. */
	child = peer_new(owner, PEER_THREAD);
	peer_run(child, stretch, (void *)&calling);
	ASSERT_EQ(0, peer_request(owner, fd, PMCPIN_IOC_RESET));
	peer_run(child, stretch, (void *)&spinning);
	peer_run(child, stretch, (void *)&spinning);
	peer_run(owner, stretch, (void *)&calling);
	EXPECT_TRUE(is_mixture(total_sample(fd), 1, 2));
}

TEST_F(topdown, totals_weigh_each_whole_cpu_by_its_slots)
{
	struct plan plan = { .nr = 2, .counters = { both[0], both[1] } };
	int fd = detached_cpu_set(&plan, self->flags, 0x3);

	ASSERT_EQ(0, cpu_pin(1));
	stretch((void *)&spinning);
	ASSERT_EQ(0, cpu_pin(0));
	stretch((void *)&calling);
	stretch((void *)&calling);
	EXPECT_TRUE(is_mixture(total_sample(fd), 2, 1));
}

/* Writes stand in for days of counting, in which the shares stay as they are. */
static bool leap(uint64_t slots)
{
	uint32_t msr = registers_of(PMCPIN_SLOTS)->count;
	uint32_t metrics = 0x329;
	uint64_t shares = register_value(0, metrics);

	return !msr_change(cpu_number(0), msr, register_value(0, msr) + slots) &&
	       !msr_change(cpu_number(0), metrics, shares);
}

/* Without rdpmc the module starts the register afresh, so that it never comes to wrap. */
TEST_F(topdown, totals_outlast_the_slots_register)
{
	const uint64_t third = ((1ULL << 48) - SLOTS / 2) / 3;
	/* Past 2^55, a share times its slots no longer fits in 63 bits. */
	const unsigned int leaps = self->flags ? 1000 : 3;
	struct region all = { 0 };

	ASSERT_TRUE(registers_preserve(0));
	open_topdown(_metadata, self, 0);
	for (unsigned int i = 0; i < leaps; i++) {
		workload(SLOTS / calling.slots / 100);
		ASSERT_TRUE(leap(third));
		ASSERT_EQ(0, disturbance_of(pmcpin_fd(self->set)));
	}
	stretch((void *)&calling);
	ASSERT_EQ(0, disturbance_of(pmcpin_fd(self->set)));
	all.after = sample_now(self);
	EXPECT_TRUE(is_near(all.after.slots, (double)leaps * third, 20.0 * SLOTS));
	EXPECT_LT(1ULL << 48, all.after.slots);
	EXPECT_TRUE(is_near(error_of(&all, NULL), 0, 0.02));

	ASSERT_EQ(0, pmcpin_reset(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(every_read_gives(self, 0, 1));
}

/* A thread that sleeps often makes no large step, and nothing else loads its registers. */
TEST_F(topdown, small_steps_past_half_the_range_are_noticed)
{
	ASSERT_TRUE(registers_preserve(0));
	open_topdown(_metadata, self, 0);
	workload(1000);
	ASSERT_TRUE(leap((1ULL << 47) - SLOTS / 2));
	usleep(1000);
	ASSERT_EQ(0, pmcpin_page(self->set)->long_run);
	stretch((void *)&calling);
	usleep(1000);
	EXPECT_EQ(1, pmcpin_page(self->set)->long_run);
	if (self->flags)
		EXPECT_GT(SLOTS, register_value(0, registers_of(PMCPIN_SLOTS)->count));
}

/* Slots without metrics are an ordinary counter, under which a stale tally would show. */
static bool deed_look_at_metrics(void *flags)
{
	struct pmcpin_counter counter = { *(uint32_t *)flags ? PMCPIN_FIXED(0) : PMCPIN_SLOTS,
					  PMCPIN_COUNT_PRESET, .preset = SLOTS };
	struct pmcpin_set *set;
	uint64_t metrics;

	if (pmcpin_open_raw(&set, &counter, 1, 0, NULL))
		return false;
	metrics = raw_rdpmc(PMCPIN_METRICS);
	return !pmcpin_close(set) && !metrics;
}

TEST_F(topdown, nobody_else_sees_the_shares)
{
	open_topdown(_metadata, self, 0);
	stretch((void *)&calling);
	EXPECT_TRUE(bystander_does(0, deed_look_at_metrics, &self->flags));
	EXPECT_TRUE(every_read_gives(self, 1, 0));
}

TEST_F(topdown, metrics_need_the_slots_in_the_same_modes_and_no_preset)
{
	const struct pmcpin_counter bad[][2] = {
		{ { PMCPIN_FIXED(0) }, { PMCPIN_METRICS } },
		{ { PMCPIN_SLOTS, PMCPIN_COUNT_KERNEL }, { PMCPIN_METRICS } },
		{ { PMCPIN_SLOTS, PMCPIN_COUNT_PRESET }, { PMCPIN_METRICS } },
		{ { PMCPIN_SLOTS }, { PMCPIN_METRICS, PMCPIN_COUNT_PRESET } },
	};
	const struct pmcpin_counter reversed[] = { both[1], both[0] };
	uint64_t values[2];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_TRUE(events_are_refused(bad[i], 2, self->flags, -EINVAL,
					       PMCPIN_REASON_TOPDOWN, 1));
	if (self->flags)
		EXPECT_TRUE(events_are_refused(both, 2, 0, -EINVAL, PMCPIN_REASON_WOULD_FAULT, 0));

	/* The slots have to be restored first, wherever they are in the list. */
	ASSERT_EQ(0, pmcpin_open_raw(&self->set, reversed, 2, self->flags, NULL));
	stretch((void *)&calling);
	ASSERT_EQ(0, cpu_pin(1));
	ASSERT_EQ(0, pmcpin_read(self->set, values, 2));
	EXPECT_TRUE(is_mixture((struct pmcpin_topdown_sample){ values[1], values[0] }, 1, 0));
}

TEST_HARNESS_MAIN
