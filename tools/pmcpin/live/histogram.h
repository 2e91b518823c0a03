/* SPDX-License-Identifier: MIT */
/*
 * Percentiles of any number of values in bounded memory. Each power of two has 256 buckets, and
 * gets its 4 kB when it is first used. A bucket keeps its largest value. So a percentile was really
 * measured, and is never below the exact one, nor 1/256 above it. Up to 511 it is exact.
 */
#ifndef LIVE_HISTOGRAM_H
#define LIVE_HISTOGRAM_H

#include <stdint.h>

#define BUCKET_BITS 8
#define NR_BUCKETS  (1U << BUCKET_BITS)

/* Starts as zeros. */
struct log_histogram {
	uint64_t count;
	struct bucket {
		uint64_t count, largest;
	} *rows[65 - BUCKET_BITS];
};

void add_to_histogram(struct log_histogram *histogram, uint64_t value);
void clear_histogram(struct log_histogram *histogram);

/* By nearest rank; 1,000 gives the maximum. There has to be a value. */
uint64_t histogram_quantile(const struct log_histogram *histogram, unsigned int thousandths);

#endif /* LIVE_HISTOGRAM_H */
