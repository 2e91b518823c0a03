/* SPDX-License-Identifier: MIT */
/* The formats of a report. */
#ifndef REPORT_FORMATS_H
#define REPORT_FORMATS_H

#include "analysis.h"

void report_as_text(FILE *file, const struct analysis *analysis);
void report_as_json(FILE *file, const struct analysis *analysis);
void report_as_html(FILE *file, const struct analysis *analysis);
void report_as_brstack(FILE *file, const struct analysis *analysis);

/*
 * charts.c: each writes one SVG element, whose size does not grow with the number of samples. It
 * shows @analysis->by, which must be set, and the column by which samples are slow. The histograms
 * go on with the first few other measures.
 */
void draw_timeline(FILE *file, const struct analysis *analysis);
void draw_percentiles(FILE *file, const struct analysis *analysis);
void draw_histograms(FILE *file, const struct analysis *analysis);

#endif /* REPORT_FORMATS_H */
