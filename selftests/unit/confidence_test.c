// SPDX-License-Identifier: GPL-2.0
/* The intervals and the gate of diff, by seeded simulation. docs/comparing.md has the rates. */
#include <math.h>

#include "kselftest_harness.h"
#include "diff/tails.h"

/* Each is a quantile function, so it gives the samples and the true percentiles. */
typedef uint64_t shape_t(double share);

static uint64_t flat(double share)
{
	return 1000000 + 1000000 * share;
}

static uint64_t tied(double share)
{
	return 100 - log2(1 - share);
}

/* The gap is just above p99. */
static uint64_t bimodal(double share)
{
	return (share <= 0.99 ? 400 : 3000) + 100 * share;
}

/* Pareto's, with no finite variance. */
static uint64_t heavy(double share)
{
	return 1000 / pow(1 - share, 1 / 1.2);
}

static shape_t *const shapes[] = { flat, tied, bimodal, heavy };

static const struct {
	uint32_t nr, nr_trials;
	char *farthest;
} sizes[] = { { 20, 1000, "p50=0" }, { 1000, 500, "p99=0" }, { 10000, 125, "p99.9=0" } };

static struct tails tails;

static void draw(shape_t *old, shape_t *new, uint32_t nr, unsigned int nr_columns)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	for (int i = 0; i < NR_SIDES; i++) {
		struct side *side = &tails.sides[i];

		free_dataset(&side->dataset);
		*side = (struct side){ .name = "drawn", .kept.nr = nr };
		for (unsigned int n = 0; n < nr_columns; n++) {
			AUTO_FREE char *name = format_text("column%u", n);
			struct column *column = add_column(&side->dataset, name, MEASURE);

			while (column->nr < nr)
				append_value(column, (i == OLD ? old : new)(erand48(seed)));
		}
		side->dataset.nr = nr;
	}
}

/* A NULL @tolerance gates all that is not thin. */
static bool regresses(const char *tolerance)
{
	AUTO_FREE char *copy = strdup(tolerance ?: "0");

	while (tails.nr_pairings)
		free(tails.pairings[--tails.nr_pairings].shifts);
	free(tails.pairings);
	if (tails.rules)
		free((char *)tails.rules->text);
	free(tails.rules);
	tails = (struct tails){ .sides = { tails.sides[OLD], tails.sides[NEW] },
				.group_word = "label",
				.tolerances = &copy,
				.nr_tolerances = 1 };
	compare_tails(&tails);
	if (tails.verdict == NOT_COMPARABLE)
		abort();
	return tails.verdict == REGRESSED;
}

TEST(two_draws_of_one_distribution_rarely_fail_the_gate)
{
	unsigned int nr = 0, of_one = 0, of_all = 0;

	for (size_t i = 0; i < ARRAY_SIZE(shapes) * ARRAY_SIZE(sizes); i++) {
		typeof(*sizes) size = sizes[i % ARRAY_SIZE(sizes)];
		shape_t *shape = shapes[i / ARRAY_SIZE(sizes)];
		AUTO_FREE char *one = format_text("column0:%s", size.farthest);
		unsigned int one_before = of_one, all_before = of_all;

		for (uint32_t trial = 0; trial < size.nr_trials; trial++, nr++) {
			draw(shape, shape, size.nr, 3);
			of_one += regresses(one);
			of_all += regresses(NULL);
		}
		EXPECT_LE(20 * (of_one - one_before), size.nr_trials);
		EXPECT_LE(20 * (of_all - all_before), size.nr_trials);
	}
	TH_LOG("false alarms in %u: %u for one percentile, %u for all", nr, of_one, of_all);
}

static uint64_t flat_median(double share __attribute__((unused)))
{
	return flat(0.5);
}

/* With no spread in the old samples, no width of their interval hides the new one's errors. */
TEST(many_columns_share_one_chance_in_twenty)
{
	unsigned int nr = 0;

	for (int trial = 0; trial < 1000; trial++) {
		draw(flat_median, flat, 100, 40);
		nr += regresses("p50=0");
	}
	TH_LOG("false alarms in 1000: %u", nr);
	EXPECT_LE(nr, 50);
	EXPECT_GT(nr, 0);
}

TEST(the_interval_covers_the_true_change)
{
	unsigned int total = 0, total_missed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(shapes) * ARRAY_SIZE(sizes); i++) {
		typeof(*sizes) size = sizes[i % ARRAY_SIZE(sizes)];
		shape_t *old = shapes[i / ARRAY_SIZE(sizes)];
		shape_t *after = shapes[(i / ARRAY_SIZE(sizes) + 1) % ARRAY_SIZE(shapes)];
		unsigned int missed[NR_PERCENTILES] = {};

		for (uint32_t trial = 0; trial < size.nr_trials; trial++) {
			draw(old, after, size.nr, 1);
			regresses(NULL);
			for (int p = 0; p < NR_PERCENTILES && !tails.pairings->shifts[p].thin;
			     p++) {
				const struct shift *shift = &tails.pairings->shifts[p];
				double share = (double)shift->share / MILLION;
				double truth = (double)after(share) - (double)old(share);

				missed[p] += truth < shift->low || truth > shift->high;
				total++;
			}
		}
		for (int p = 0; p < NR_PERCENTILES; p++) {
			EXPECT_LE(20 * missed[p], size.nr_trials);
			total_missed += missed[p];
		}
	}
	TH_LOG("%u of %u intervals missed", total_missed, total);
}

static uint64_t rehashing(double share)
{
	return flat(share) * (share < 0.997 ? 0.7 : 5);
}

static uint64_t heavier(double share)
{
	return heavy(share) * (share < 0.995 ? 1 : 2);
}

TEST(a_regression_in_the_tail_alone_is_caught)
{
	unsigned int at_median = 0, rehashes = 0, doublings = 0;

	for (int trial = 0; trial < 100; trial++) {
		draw(flat, rehashing, 10000, 1);
		at_median += regresses("p50=5%");
		rehashes += regresses("p99.9=5%");
		draw(heavy, heavier, 100000, 1);
		doublings += regresses("p99.9=5%");
	}
	TH_LOG("caught in 100: %u rehashes, %u doublings", rehashes, doublings);
	EXPECT_EQ(0, at_median);
	EXPECT_LE(95, rehashes);
	EXPECT_LE(85, doublings);
}

static double rare_share;

static uint64_t rarely_stalling(double share)
{
	return flat(share) * (share < 1 - rare_share ? 1 : 100);
}

/* However slow they are, too few slow samples beyond the percentile prove nothing. */
TEST(a_regression_just_beyond_the_percentile_is_often_unproven)
{
	unsigned int caught[2] = {}, flagged[2] = {};

	for (int trial = 0; trial < 200; trial++) {
		rare_share = trial % 2 ? 0.002 : 0.0015;
		draw(flat, rarely_stalling, 10000, 1);
		caught[trial % 2] += regresses("p99.9=5%");
		flagged[trial % 2] += tails.verdict == REGRESSED || tails.nr_unproven;
	}
	TH_LOG("caught in 100: %u and %u; with --strict %u and %u", caught[0], caught[1],
	       flagged[0], flagged[1]);
	EXPECT_TRUE(caught[0] >= 10 && caught[0] <= 40 && caught[1] >= 50 && caught[1] <= 85);
	EXPECT_TRUE(flagged[0] >= 75 && flagged[1] >= 95);
}

/* The ranks are from exact sums of the binomial. */
TEST(the_bounds_are_the_binomials)
{
	static const struct {
		uint32_t nr, share, low, high;
	} cases[] = {
		{ 20, 500000, 5, 16 },
		{ 100, 990000, 96, 0 },
		{ 10000, 999000, 9982, 9997 },
		{ 200000, 500000, 99499, 100502 },
	};
	struct dataset dataset = {};
	struct column *column = add_column(&dataset, "", MEASURE);
	const double risk = 0.0125;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct estimate estimate;
		struct samples samples;

		while (column->nr < cases[i].nr)
			append_value(column, column->nr + 1);
		samples = (struct samples){ column, { .nr = column->nr }, summarize(column) };
		estimate_percentiles(&samples, &cases[i].share, &risk, 1, &estimate);
		EXPECT_TRUE(estimate.low == cases[i].low);
		EXPECT_TRUE(estimate.high == (cases[i].high ?: INFINITY));
	}
	free_dataset(&dataset);
}

TEST_HARNESS_MAIN
