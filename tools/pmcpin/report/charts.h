/* SPDX-License-Identifier: MIT */
/* Each writes one SVG element, whose size does not grow with the number of samples. */
#ifndef REPORT_CHARTS_H
#define REPORT_CHARTS_H

#include "analysis.h"
#include "plot.h"

/* All need @analysis->by. Below it, they show the column that tells the slow samples. */
void draw_timeline(FILE *file, const struct analysis *analysis);
void draw_percentiles(FILE *file, const struct analysis *analysis);

/* Of @analysis->by and the other measures, the first few. */
void draw_histograms(FILE *file, const struct analysis *analysis);

/* The rest is for the charts themselves. */

/* A column on an axis: its values times @scale, with some room at both ends. */
struct scaled {
	const struct column *column;
	const char *title;
	double scale;
	struct axis axis;
};

struct scaled scale_column(const struct analysis *analysis, const struct column *column);

/* Fill in @analysis->by, and the slow samples' column if that is another. Returns how many. */
unsigned int main_columns(const struct analysis *analysis, const struct column **columns);

/* begin_chart(), with what the recorder found as captions, since a chart may be shown alone. */
void begin_figure(FILE *file, const struct analysis *analysis, unsigned int nr_panels,
		  const char *title);

/* Those of the kinds of samples that there are. */
void add_kinds_to_legend(struct panel *panel, const struct analysis *analysis);

#endif /* REPORT_CHARTS_H */
