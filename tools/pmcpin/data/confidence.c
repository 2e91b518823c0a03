// SPDX-License-Identifier: MIT
/* The number of samples below a true percentile is binomial, for any distribution. */
#include <math.h>
#include <sys/param.h>

#include "confidence.h"

/* So many deviations and samples below its mean, a binomial has under 1e-20 left. */
#define FAR_DEVIATIONS 10
#define FAR_SAMPLES    50

#define NORMAL_97_5 1.96

#define ABOVE_ANY 0x1p100 /* finite, so that a tolerance can be taken of it */

bool is_thin(uint32_t count, uint32_t share)
{
	return (uint64_t)count * MIN(share, MILLION - share) / MILLION < MIN_BEYOND;
}

/* The highest rank, or 0, whose sample is above the true percentile with at most that chance. */
static uint32_t low_rank(uint32_t count, uint32_t share, double risk)
{
	double p = (double)share / MILLION, n = count;
	double far = n * p - FAR_DEVIATIONS * sqrt(n * p * (1 - p)) - FAR_SAMPLES;
	uint32_t k = (uint32_t)fmax(far, 0);
	double term = (double)expl(lgammal(n + 1) - lgammal(k + 1.0) - lgammal(n - k + 1) +
				   k * logl(p) + (n - k) * log1pl(-p));

	/* The sample of rank k + 1 is too high if at most k are not above the percentile. */
	for (double sum = term; sum <= risk && k < count; k++) {
		term *= (n - k) / (k + 1.0) * p / (1 - p);
		sum += term;
	}
	return k;
}

static int rising(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

void estimate_percentiles(const struct samples *samples, const uint32_t *shares,
			  const double *risks, unsigned int nr, struct estimate *estimates)
{
	size_t nr_ranks = 3 * (size_t)nr;
	uint64_t *ranks = must(calloc(3 * nr_ranks, sizeof(*ranks)));
	uint64_t *sorted = ranks + nr_ranks, *values = sorted + nr_ranks;
	uint32_t count = samples->summary.count;

	for (size_t i = 0; i < nr; i++) {
		ranks[3 * i] = rank_of(count, shares[i]);
		ranks[3 * i + 1] = low_rank(count, shares[i], risks[i]);
		ranks[3 * i + 2] = count + 1ULL - low_rank(count, MILLION - shares[i], risks[i]);
	}
	/* The upper half has the rank, and the lower one its place in @ranks. */
	for (size_t i = 0; i < nr_ranks; i++)
		sorted[i] = MIN(MAX(ranks[i], 1), count) << 32 | i;
	qsort(sorted, nr_ranks, sizeof(*sorted), rising);
	for (size_t i = 0; i < nr_ranks; i++)
		values[i] = sorted[i] >> 32;
	select_ranks(samples->column, samples->rows, &samples->summary, nr_ranks, values);

	for (size_t i = 0; i < nr_ranks; i++) {
		wide_real number = number_of_value(samples->column, values[i]);
		uint32_t place = (uint32_t)sorted[i];
		struct estimate *estimate = &estimates[place / 3];

		if (place % 3 == 0)
			estimate->value = values[i];
		else if (place % 3 == 1)
			estimate->low = ranks[place] ? number : -INFINITY;
		else
			estimate->high = ranks[place] <= count ? number : INFINITY;
	}
	free(ranks);
}

/* The value of that rank, with @below cells of 0 before the samples, and huge ones after them. */
static wide_real value_of_rank(const struct samples *samples, uint64_t rank, uint32_t below)
{
	uint64_t value = rank - below;

	if (rank <= below)
		return 0;
	if (value > samples->summary.count)
		return ABOVE_ANY;
	select_ranks(samples->column, samples->rows, &samples->summary, 1, &value);
	return number_of_value(samples->column, value);
}

void estimate_with_empty(const struct samples *samples, bool above, uint32_t share, double risk,
			 struct estimate *estimate)
{
	uint32_t nr = samples->rows.nr, below = above ? 0 : nr_empty(samples);

	*estimate = (struct estimate){
		.low = value_of_rank(samples, low_rank(nr, share, risk), below),
		.high = value_of_rank(samples, nr + 1ULL - low_rank(nr, MILLION - share, risk),
				      below),
	};
}

/* By the normal approximation, two-sided at 5%. Ties are left in the variance, which is safe. */
bool tends_higher(const wide_real *a, size_t nr_a, wide_real shift, const wide_real *b, size_t nr_b)
{
	double pairs = (double)nr_a * (double)nr_b, wins = 0;

	for (size_t i = 0, below = 0, not_above = 0; i < nr_a; i++) {
		while (below < nr_b && b[below] < a[i] - shift)
			below++;
		while (not_above < nr_b && b[not_above] <= a[i] - shift)
			not_above++;
		wins += (double)(below + not_above) / 2;
	}
	return wins - pairs / 2 - 0.5 > NORMAL_97_5 * sqrt(pairs * (double)(nr_a + nr_b + 1) / 12);
}
