// SPDX-License-Identifier: MIT
/* Choosing the bins of a histogram, and counting the samples in them. */
#include <math.h>

#include "analysis.h"

static void lay_out(struct histogram *histogram, const struct summary *summary, unsigned int limit)
{
	uint64_t from = summary->min, width = (summary->max - from) / limit;

	for (unsigned int left = limit;; left--) {
		struct bin *bin = &histogram->bins[histogram->nr++];

		if (is_wide(summary) && left > 1) {
			double start = (double)from + 1;

			width = (uint64_t)(start *
					   (pow((double)summary->max / start, 1.0 / left) - 1));
		}
		bin->from = from;
		bin->to = left == 1 || width >= summary->max - from ? summary->max : from + width;
		if (bin->to == summary->max)
			return;
		from = bin->to + 1;
	}
}

static unsigned int bin_of(const struct histogram *histogram, uint64_t value)
{
	unsigned int at = 0;

	for (unsigned int nr = histogram->nr; nr > 1; nr -= nr / 2)
		at += histogram->bins[at + nr / 2].from <= value ? nr / 2 : 0;
	return at;
}

void fill_histogram(struct histogram *histogram, const struct analysis *analysis,
		    const struct column *column, unsigned int limit)
{
	const struct summary *summary = summary_of(analysis, column);
	uint8_t low_bins[NR_LOW_VALUES];

	*histogram = (struct histogram){};
	lay_out(histogram, summary, limit);
	for (unsigned int i = 0; i < NR_LOW_VALUES; i++)
		low_bins[i] = bin_of(histogram, summary->min + i);

	for (uint32_t row = 0; row < analysis->all.nr; row++) {
		uint64_t value = value_at(column, row), rise = value - summary->min;
		unsigned int at = rise < NR_LOW_VALUES ? low_bins[rise] : bin_of(histogram, value);

		histogram->bins[at].counts[series_of(analysis, row)] += has_value(column, row);
	}
	for (struct bin *bin = histogram->bins; bin < histogram->bins + histogram->nr; bin++) {
		for (int i = 0; i < NR_SERIES; i++)
			bin->total += bin->counts[i];
		if (bin->total > histogram->highest)
			histogram->highest = bin->total;
	}
}
