// SPDX-License-Identifier: GPL-2.0
/* The stated error of topdown shares holds across switches and long runs, or they are refused. */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "topdown.h"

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
	return bystander_does(0, action_other_set, NULL);
}

struct region {
	struct pmcpin_topdown_sample before, after;
	uint64_t strays; /* slots in it that are known to be of no stretch */
};

typedef bool interruption(struct pmcpin_set *set, unsigned int piece);

/* Calls in so many pieces, after a stretch with other shares. */
static struct region calls_in_pieces(const FIXTURE_DATA(topdown) * self, unsigned int pieces,
				     interruption *interrupt)
{
	struct region region = { 0 };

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

static bool is_refused_for_drift(const struct pmcpin_error *why)
{
	return strstr(why->text, "latest samples") ||
	       gives_cause_and_cure(why->text, "migrations", "PMCPIN_NO_RDPMC");
}

/*
 * The error of a level-1 share; 1 if it is refused for its drift; 2 if it is wrong. The region
 * is one stretch of calls, or two stretches whose shares are @truth.
 */
static double error_of(const struct region *region, const double *truth)
{
	struct pmcpin_topdown result;
	struct pmcpin_error why;

	if (pmcpin_topdown_decode(&result, &region->before, &region->after, 1, &why)) {
		if (is_refused_for_drift(&why))
			return 1;
		ksft_print_msg("%s\n", why.text);
		return 2;
	}
	for (unsigned int i = 0; i < 4; i++)
		if (!is_near(result.shares[i], truth ? truth[i] : share(&calling, i),
			     result.errors[i] + share_tolerance(result.slots, truth ? 2 : 1) +
				     (double)region->strays / result.slots))
			return 2;
	return result.errors[0];
}

static double error_after(const FIXTURE_DATA(topdown) * self, unsigned int pieces,
			  interruption *interrupt)
{
	struct region region = { 0 };

	if (cpu_pin(0) || pmcpin_reset(self->set))
		abort();
	region = calls_in_pieces(self, pieces, interrupt);
	return error_of(&region, NULL);
}

/* 3 / 255, and a little. On silicon the first stretch may be half as long again as the second. */
#define PLAIN_ERROR (emulated() ? 0.0125 : 0.017)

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

/* The stated errors rest on this. A migration has the module write the metrics back. */
TEST_F(topdown, writing_back_moves_a_share_by_a_255th_at_most)
{
	const volatile struct pmcpin_page *page;
	struct pmcpin_topdown_sample before, after;
	int least = 0, most = 0;

	REQUIRE(!self->flags, "without rdpmc nothing is written back");
	open_topdown(_metadata, self, 0);
	page = pmcpin_page(self->set);
	for (unsigned int lap = 1; lap <= 20; lap++) {
		uint64_t drift;

		/* Each lap has other fractions to round. The move has too few slots to matter. */
		ASSERT_EQ(0, pmcpin_reset(self->set));
		stretch(&calling);
		spin(lap * (SLOTS / 20) / spinning.slots);
		drift = page->drift;
		before = sample_now(self);
		ASSERT_EQ(0, cpu_pin(lap % 2));
		after = sample_now(self);
		ASSERT_LE(drift + before.slots, page->drift);
		for (unsigned int i = 0; i < level * NR_LEVEL_1; i++) {
			int moved = (uint8_t)(after.metrics >> 8 * i) -
				    (uint8_t)(before.metrics >> 8 * i);

			least = MIN(least, moved);
			most = MAX(most, moved);
			EXPECT_GE(1, abs(moved))
			TH_LOG("%#018" PRIx64 " of %" PRIu64 " slots became %#018" PRIx64
			       " of %" PRIu64,
			       before.metrics, before.slots, after.metrics, after.slots);
		}
	}
	ksft_print_msg("note: writing the metrics back moved shares by %+d to %+d 255ths\n", least,
		       most);
}

TEST_F(topdown, drift_is_known_after_the_set_has_gone)
{
	struct region region = { 0 };

	open_topdown(_metadata, self, 0);
	region = calls_in_pieces(self, PIECES, migrate);
	ASSERT_EQ(0, pmcpin_reset(self->set));
	for (int i = 0; i < 100; i++)
		sample_now(self);
	ASSERT_EQ(0, pmcpin_close(self->set));
	EXPECT_GE(1, (int)error_of(&region, NULL));
}

TEST_F(topdown, old_samples_are_refused_as_such)
{
	struct pmcpin_topdown decoded;
	struct pmcpin_error why;
	struct region region = { 0 };

	REQUIRE(!self->flags, "without rdpmc nothing drifts");
	open_topdown(_metadata, self, 0);
	region = calls_in_pieces(self, PIECES, migrate);
	for (int i = 0; i < 100; i++)
		sample_now(self);
	ASSERT_EQ(-ERANGE, pmcpin_topdown_decode(&decoded, &region.before, &region.after, 1, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "latest samples", "at once"));
}

TEST_F(topdown, drift_is_known_of_every_kind_of_sample)
{
	double mixed[4];
	struct region region = { 0 };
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

static bool action_migrate_in_a_region(void *self)
{
	struct region region = calls_in_pieces(self, PIECES, migrate);

	return error_of(&region, NULL) <= 1;
}

TEST_F(topdown, drift_is_known_of_inheritors)
{
	struct peer *inheritor;
	struct region all = { 0 };
	uint64_t values[2];

	open_topdown(_metadata, self, PMCPIN_INHERIT);
	if (!self->flags)
		EXPECT_TRUE(bystander_does(0, action_migrate_in_a_region, self));

	/* One that lives through a reset keeps its past in the register. */
	inheritor = peer_new(NULL, PEER_THREAD);
	ASSERT_EQ(0, peer_pin(inheritor, 1));
	for (int i = 0; i < 20; i++)
		peer_run(inheritor, stretch, (void *)&spinning);
	ASSERT_EQ(0, pmcpin_reset(self->set));
	peer_run(inheritor, stretch, (void *)&calling);
	ASSERT_EQ(0, pmcpin_totals(self->set, values, 2, NULL));
	all.after = (struct pmcpin_topdown_sample){ values[0], values[1] };
	EXPECT_GE(1, (int)error_of(&all, NULL));

	/* So it does between two later totals. */
	all.before = all.after;
	peer_run(inheritor, stretch, (void *)&calling);
	ASSERT_EQ(0, pmcpin_totals(self->set, values, 2, NULL));
	all.after = (struct pmcpin_topdown_sample){ values[0], values[1] };
	EXPECT_GE(1, (int)error_of(&all, NULL));
}

static bool action_sleep_and_then_measure(void *self)
{
	struct region region = { 0 };

	for (int i = 0; i < 2 * PIECES; i++)
		usleep(100);
	region = calls_in_pieces(self, 1, ask_for_totals);
	return is_near(error_of(&region, NULL), 0, 0.49);
}

TEST_F(topdown, drift_outside_a_region_or_its_thread_is_not_held_against_it)
{
	const volatile struct pmcpin_page *page;
	struct region region = { 0 };
	struct peer *inheritor;

	open_topdown(_metadata, self, PMCPIN_INHERIT);
	if (!self->flags)
		EXPECT_TRUE(bystander_does(1, action_sleep_and_then_measure, self));

	/* The owner shares its CPU with the inheritor, but has next to no slots to lose. */
	ASSERT_EQ(0, pmcpin_reset(self->set));
	page = pmcpin_page(self->set);
	inheritor = peer_new(NULL, PEER_THREAD);
	peer_run(inheritor, stretch, (void *)&spinning);
	for (unsigned int i = 0; i < PIECES; i++)
		ASSERT_EQ(0, peer_pin(inheritor, i));
	/* On silicon each of its wake-ups finds the caches cold, and takes thousands of cycles. */
	EXPECT_GE(page->total_drift / (emulated() ? 100 : 5), page->drift);
	/* It has spun while it waited for each move, the longer the slower the kernel is. */
	region.strays = emulated() ? sample_now(self).slots : 0;
	stretch((void *)&calling);
	region.after = sample_now(self);
	EXPECT_TRUE(is_near(error_of(&region, NULL), 0, emulated() ? 0.02 : 0.15));
}

/* Writes stand in for days of counting, in which the shares stay as they are. */
static bool advance_counter(uint64_t slots)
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
	const unsigned int steps = self->flags ? 1000 : 3;
	struct region all = { 0 };

	REQUIRE(emulated(), "needs the model, whose running registers can be set days ahead");
	ASSERT_TRUE(registers_preserve(0));
	open_topdown(_metadata, self, 0);
	for (unsigned int i = 0; i < steps; i++) {
		workload(SLOTS / calling.slots / 100);
		ASSERT_TRUE(advance_counter(third));
		ASSERT_EQ(0, disturbance_of(pmcpin_fd(self->set)));
	}
	stretch((void *)&calling);
	ASSERT_EQ(0, disturbance_of(pmcpin_fd(self->set)));
	all.after = sample_now(self);
	EXPECT_TRUE(is_near(all.after.slots, (double)steps * third, 20.0 * SLOTS));
	EXPECT_LT(1ULL << 48, all.after.slots);
	EXPECT_TRUE(is_near(error_of(&all, NULL), 0, 0.02));

	ASSERT_EQ(0, pmcpin_reset(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(every_read_gives(self, 0, 1));
}

/* On a busy host, a sleep may be over before the thread has left its CPU. */
static void switch_once(const struct pmcpin_set *set)
{
	uint64_t before = pmcpin_page(set)->tallies.switches;

	while (pmcpin_page(set)->tallies.switches == before)
		usleep(1000);
}

/* A thread that sleeps often makes no large step, and nothing else loads its registers. */
TEST_F(topdown, small_steps_past_half_the_range_are_noticed)
{
	REQUIRE(emulated(), "needs the model, whose running registers can be set days ahead");
	ASSERT_TRUE(registers_preserve(0));
	open_topdown(_metadata, self, 0);
	workload(1000);
	ASSERT_TRUE(advance_counter((1ULL << 47) - SLOTS / 2));
	switch_once(self->set);
	ASSERT_EQ(0, pmcpin_page(self->set)->long_run);
	stretch((void *)&calling);
	switch_once(self->set);
	EXPECT_EQ(1, pmcpin_page(self->set)->long_run);
	if (self->flags)
		EXPECT_GT(SLOTS, register_value(0, registers_of(PMCPIN_SLOTS)->count));
}

TEST_HARNESS_MAIN
