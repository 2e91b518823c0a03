/* SPDX-License-Identifier: MIT */
/* What independent samples say of the distribution behind them, whatever its shape. */
#ifndef CONFIDENCE_H
#define CONFIDENCE_H

#include "statistics.h"

#define MIN_BEYOND 10	/* samples beyond a percentile that is not too thin */
#define RISK	   0.05 /* that an interval misses, and that a whole gate gives a false alarm */

/* It holds every count exactly, and every value with a fraction. */
#define wide_real long double

static inline wide_real number_of_value(const struct column *column, uint64_t value)
{
	return column->has_fractions ? real_of(column, value) : (wide_real)value;
}

/* @share is in millionths, here and below. */
bool is_thin(uint32_t count, uint32_t share);

/* With too few samples for a bound, it is infinite. */
struct estimate {
	uint64_t value; /* as the column has it */
	wide_real low, high;
};

/**
 * estimate_percentiles() - percentiles, and for each two samples between which the true one lies
 * @samples: at least one
 * @shares: in any order
 * @risks: for each share, the most chance that the true one is below @low; and that it is above
 *	@high. Ties only lower that.
 * @nr: how many
 * @estimates: receives one for each share
 */
void estimate_percentiles(const struct samples *samples, const uint32_t *shares,
			  const double *risks, unsigned int nr, struct estimate *estimates);

static inline uint32_t nr_empty(const struct samples *samples)
{
	return samples->rows.nr - samples->summary.count;
}

/* The bounds alone, were the empty cells all @above the values, or else all below them. */
void estimate_with_empty(const struct samples *samples, bool above, uint32_t share, double risk,
			 struct estimate *estimate);

/*
 * The risk for each bound of two estimates, so that the change between them has a 95% interval,
 * and @nr such changes together show a false rise with a chance of at most RISK. A false rise needs
 * one of two bounds to fail, and a miss one of four; the chances are added (Bonferroni).
 */
static inline double risk_of_bound(size_t nr)
{
	return RISK / 2 / (double)(nr < 2 ? 2 : nr);
}

/* Whether @a, less @shift, tends to be above @b, by Mann and Whitney's test. Both are sorted. */
bool tends_higher(const wide_real *a, size_t nr_a, wide_real shift, const wide_real *b,
		  size_t nr_b);

#endif /* CONFIDENCE_H */
