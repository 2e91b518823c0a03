// SPDX-License-Identifier: MIT
/* Histograms and percentile curves, and what they share with the timeline. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "util/words.h"
#include "charts.h"
#include "histogram.h"
#include "sections.h"

#define MAX_HISTOGRAMS 12
#define MAX_CAPTIONS   5
#define MAX_BAR	       48 /* pixels */
#define MARGIN	       0.06

#define MAX_NINES	5
#define POINTS_PER_NINE 12
#define MAX_POINTS	(MAX_NINES * POINTS_PER_NINE + 1)

struct scaled scale_column(const struct analysis *analysis, const struct column *column)
{
	const struct summary *summary = summary_of(analysis, column);
	double nanoseconds = nanoseconds_per_unit(analysis, column), scale = nanoseconds ?: 1;
	double min = scale * (double)summary->min, max = scale * (double)summary->max;
	struct axis axis = { .logarithmic = is_wide(summary),
			     .unit = nanoseconds ? NANOSECONDS : PLAIN };

	if (axis.logarithmic) {
		double room = pow((max + 1) / (min + 1), MARGIN);

		axis.min = min / room;
		axis.max = max * room;
	} else {
		double room = fmax((max - min) * MARGIN, scale / 2);

		axis.min = min - room;
		axis.max = max + room;
	}
	return (struct scaled){ column, nanoseconds ? "time" : column->name, scale, axis };
}

unsigned int main_columns(const struct analysis *analysis, const struct column **columns)
{
	columns[0] = analysis->by;
	columns[1] = analysis->slow.column;
	return columns[1] && columns[1] != columns[0] ? 2 : 1;
}

void begin_figure(FILE *file, const struct analysis *analysis, unsigned int nr_panels,
		  const char *title)
{
	const struct samples *samples = &analysis->samples;
	unsigned int nr = MIN(samples->nr_findings, MAX_CAPTIONS);

	begin_chart(file, nr_panels, nr, title);
	for (unsigned int i = 0; i < nr; i++) {
		AUTO_FREE char *text = NULL;
		const struct finding *finding = &samples->findings[i];

		/* A line has no room for the cure. */
		if (i + 1 < nr || nr == samples->nr_findings)
			text = format_text("%s: %.*s", finding->source->name,
					   (int)strcspn(finding->text, ";"), finding->text);
		else
			text = format_text("The report has %u more findings of the recorder",
					   samples->nr_findings - i);
		put_caption(file, nr_panels, i, text);
	}
}

void add_kinds_to_legend(struct panel *panel, const struct analysis *analysis)
{
	if (analysis->slow.rows.nr)
		add_legend(panel, RED, "none", "slow");
	if (analysis->disturbed.nr)
		add_legend(panel, ORANGE, "none", "disturbed");
	add_legend(panel, BLUE, "none", analysis->has_tallies ? "clean" : "samples");
}

/* On a log scale a stack would mislead, so each series is a narrower bar in front of the last. */
static void draw_bin(const struct panel *panel, const struct bin *bin, double scale)
{
	static const char *const colours[NR_SERIES] = { BLUE, ORANGE, RED };
	static const char *const names[NR_SERIES] = { "", " disturbed", " slow" };
	double left = x_of(panel, scale * ((double)bin->from - 0.5));
	double width = fmax(x_of(panel, scale * ((double)bin->to + 0.5)) - left - 1, 1);

	left += fmax(width - MAX_BAR, 0) / 2;
	width = fmin(width, MAX_BAR);
	for (int i = 0; i < NR_SERIES; i++) {
		double top = y_of(panel, bin->counts[i]);

		if (!bin->counts[i])
			continue;
		fprintf(panel->file,
			"<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'>", left, top,
			width, PLOT_HEIGHT - top, colours[i]);
		fprintf(panel->file, "<title>%s to %s: %s%s</title></rect>\n",
			with_commas(bin->from).text, with_commas(bin->to).text,
			with_commas(bin->counts[i]).text, names[i]);
		left += width / 5;
		width -= 2 * width / 5;
	}
}

static void draw_histogram(FILE *file, const struct analysis *analysis, const struct column *column,
			   unsigned int index)
{
	struct scaled scaled = scale_column(analysis, column);
	char title[80];
	struct panel panel = { .file = file, .x = scaled.axis, .y.logarithmic = true };
	struct histogram histogram;

	snprintf(title, sizeof(title), "Samples by %.50s", scaled.title);
	fill_histogram(&histogram, analysis, column, MAX_BINS);
	panel.y.max = 1.5 * histogram.highest;
	begin_panel(&panel, index, title, scaled.title);
	add_kinds_to_legend(&panel, analysis);
	for (unsigned int i = 0; i < histogram.nr; i++) {
		if (histogram.bins[i].total)
			draw_bin(&panel, &histogram.bins[i], scaled.scale);
	}
	end_panel(&panel);
}

void draw_histograms(FILE *file, const struct analysis *analysis)
{
	const struct column *columns[MAX_HISTOGRAMS];
	unsigned int nr = main_columns(analysis, columns);

	for (const struct column *column = analysis->samples.columns; column->name; column++) {
		if (nr < MAX_HISTOGRAMS && column->role == MEASURE && column != analysis->by &&
		    column != analysis->slow.column && summary_of(analysis, column)->count)
			columns[nr++] = column;
	}
	begin_figure(file, analysis, nr, "Histograms");
	for (unsigned int i = 0; i < nr; i++)
		draw_histogram(file, analysis, columns[i], i);
	end_chart(file);
}

static void draw_curve(struct panel *panel, const struct scaled *scaled, struct rows rows,
		       const struct summary *summary, const char *colour, const char *name)
{
	unsigned int nr = (unsigned int)(panel->x.max * POINTS_PER_NINE) + 1;
	uint32_t shares[MAX_POINTS] = {};
	uint64_t values[MAX_POINTS];

	if (!summary->count)
		return;
	for (unsigned int i = 0; i < nr; i++)
		shares[i] =
			MILLION - (uint32_t)round(MILLION / pow(10, (double)i / POINTS_PER_NINE));
	find_quantiles(scaled->column, rows, summary, shares, nr, values);

	fprintf(panel->file, "<polyline fill='none' stroke='%s' stroke-width='2.5' points='",
		colour);
	for (unsigned int i = 0; i < nr; i++)
		fprintf(panel->file, "%.1f,%.1f ", x_of(panel, (double)i / POINTS_PER_NINE),
			y_of(panel, scaled->scale * (double)values[i]));
	fputs("' stroke-linejoin='round'/>\n", panel->file);
	add_legend(panel, colour, "none", name);
}

void draw_percentiles(FILE *file, const struct analysis *analysis)
{
	double nines = fmin(fmax(ceil(log10(analysis->all.nr)), 1), MAX_NINES);
	const struct column *columns[2];
	unsigned int nr = main_columns(analysis, columns);

	begin_figure(file, analysis, nr, "Percentile curves");
	for (unsigned int i = 0; i < nr; i++) {
		struct scaled scaled = scale_column(analysis, columns[i]);
		struct panel panel = { file, { .max = nines, .unit = NINES }, scaled.axis, 0 };
		char title[80];

		snprintf(title, sizeof(title), "Percentiles of %.50s", scaled.title);
		begin_panel(&panel, i, title, "percentile");
		draw_curve(&panel, &scaled, analysis->all, summary_of(analysis, columns[i]),
			   analysis->disturbed.nr ? ORANGE : BLUE, "all samples");
		if (analysis->disturbed.nr)
			draw_curve(&panel, &scaled, analysis->clean,
				   clean_summary_of(analysis, columns[i]), BLUE,
				   "without the disturbed");
		end_panel(&panel);
	}
	end_chart(file);
}
