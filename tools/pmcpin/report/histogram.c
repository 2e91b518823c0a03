// SPDX-License-Identifier: MIT
/* Choosing the bins of a histogram, and counting the samples in them. */
#include <math.h>

#include "analysis.h"

/* In steps. */
static void lay_out(struct histogram *histogram, uint64_t from, uint64_t max, bool wide,
		    unsigned int limit)
{
	uint64_t width = (max - from) / limit;

	for (unsigned int left = limit;; left--) {
		struct bin *bin = &histogram->bins[histogram->nr++];

		if (wide && left > 1) {
			double start = (double)from + 1;

			width = (uint64_t)(start * (pow((double)max / start, 1.0 / left) - 1));
		}
		bin->from = from;
		bin->to = left == 1 || width >= max - from ? max : from + width;
		if (bin->to == max)
			return;
		from = bin->to + 1;
	}
}

/* Where values lie between the steps, a bin ends with the last double before the next bin. */
static void steps_to_fractions(struct histogram *histogram, const struct column *column,
			       const struct summary *summary)
{
	double scale = column->steps_per_unit;

	for (struct bin *bin = histogram->bins; bin < histogram->bins + histogram->nr; bin++) {
		bin->from = bits_of_real((double)bin->from / scale);
		bin->to = column->on_steps ? bits_of_real((double)bin->to / scale) :
					     bits_of_real((double)(bin->to + 1) / scale) - 1;
	}
	histogram->bins[0].from = summary->min;
	histogram->bins[histogram->nr - 1].to = summary->max;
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
	lay_out(histogram, steps_of(column, summary->min), steps_of(column, summary->max),
		is_wide(column, summary), limit);
	if (column->has_fractions)
		steps_to_fractions(histogram, column, summary);
	for (unsigned int i = 0; i < NR_LOW_VALUES; i++)
		low_bins[i] = bin_of(histogram, summary->min + i);

	for (uint32_t i = 0; i < analysis->all.nr; i++) {
		uint32_t row = row_at(analysis->all, i);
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
