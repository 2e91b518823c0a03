/* SPDX-License-Identifier: MIT */
/* How a column's values are spread, for each kind of sample. */
#ifndef REPORT_HISTOGRAM_H
#define REPORT_HISTOGRAM_H

#include "analysis.h"

#define MAX_BINS     64
#define NR_TEXT_BINS 20 /* in text and in JSON */

/* Most values are near the minimum. Where so many of them belong is worked out once. */
#define NR_LOW_VALUES 8192

/* As they are drawn. A sample that is both slow and disturbed is among the slow. */
enum series {
	OTHER_SERIES,
	DISTURBED_SERIES,
	SLOW_SERIES,
	NR_SERIES
};

static inline enum series series_of(const struct analysis *analysis, uint32_t row)
{
	if (analysis->flags[row] & SLOW)
		return SLOW_SERIES;
	return analysis->flags[row] & DISTURBED ? DISTURBED_SERIES : OTHER_SERIES;
}

struct bin {
	uint64_t from, to; /* both belong to it */
	uint32_t counts[NR_SERIES], total;
};

struct histogram {
	struct bin bins[MAX_BINS];
	unsigned int nr;
	uint32_t highest; /* of the totals */
};

/* Whether the values are better shown by their logarithms. */
static inline bool is_wide(const struct summary *summary)
{
	return summary->max / 8 > summary->min + 2;
}

/* The column must have a value. There may be fewer bins than @limit. */
void fill_histogram(struct histogram *histogram, const struct analysis *analysis,
		    const struct column *column, unsigned int limit);

#endif /* REPORT_HISTOGRAM_H */
