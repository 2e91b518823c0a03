// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "histogram.h"
#include "util/cli.h"

void add_to_histogram(struct log_histogram *histogram, uint64_t value)
{
	unsigned int row = value < NR_BUCKETS ? 0 : 64 - BUCKET_BITS - __builtin_clzll(value);
	struct bucket *bucket;

	if (!histogram->rows[row])
		histogram->rows[row] = must(calloc(NR_BUCKETS, sizeof(*bucket)));
	bucket = &histogram->rows[row][(row ? value >> (row - 1) : value) % NR_BUCKETS];
	bucket->count++;
	bucket->largest = MAX(bucket->largest, value);
	histogram->count++;
}

void clear_histogram(struct log_histogram *histogram)
{
	for (size_t row = 0; row < ARRAY_SIZE(histogram->rows); row++)
		free(histogram->rows[row]);
	*histogram = (struct log_histogram){};
}

uint64_t histogram_quantile(const struct log_histogram *histogram, unsigned int thousandths)
{
	uint64_t rank = (histogram->count * thousandths + 999) / 1000, below = 0;

	for (size_t row = 0; row < ARRAY_SIZE(histogram->rows); row++) {
		for (unsigned int i = 0; histogram->rows[row] && i < NR_BUCKETS; i++) {
			below += histogram->rows[row][i].count;
			if (below >= rank)
				return histogram->rows[row][i].largest;
		}
	}
	return 0;
}
