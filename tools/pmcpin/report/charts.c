// SPDX-License-Identifier: MIT
/* The charts of a report: histograms, percentile curves and the timeline. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "formats.h"
#include "histogram.h"
#include "plot.h"
#include "sections.h"

#define MAX_HISTOGRAMS 12
#define MAX_CAPTIONS   5
#define MAX_BAR	       48 /* pixels */
#define MARGIN	       0.06

#define MAX_NINES	5
#define POINTS_PER_NINE 12
#define MAX_POINTS	(MAX_NINES * POINTS_PER_NINE + 1)

#define SPOT	   4 /* pixels */
#define NR_ACROSS  (PLOT_WIDTH / SPOT + 1)
#define NR_DOWN	   (PLOT_HEIGHT / SPOT + 1)
#define MAX_MARKED 200 /* slow samples that get a mark of their own, with their tag */

static const char *const colours[NR_SERIES] = { BLUE, ORANGE, RED };

/* A column on an axis: its values times @scale, with some room at both ends. */
struct scaled {
	const struct column *column;
	const char *title;
	double scale;
	struct axis axis;
};

static struct scaled scale_column(const struct analysis *analysis, const struct column *column)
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

/* Fill in @analysis->by, and the slow samples' column if that is another. Returns how many. */
static unsigned int main_columns(const struct analysis *analysis, const struct column **columns)
{
	columns[0] = analysis->by;
	columns[1] = analysis->slow.column;
	return columns[1] && columns[1] != columns[0] ? 2 : 1;
}

/* What the recorder found becomes captions, since a chart may be shown alone. */
static void begin_figure(FILE *file, const struct analysis *analysis, unsigned int nr_panels,
			 const char *title)
{
	const struct dataset *dataset = &analysis->dataset;
	unsigned int nr = MIN(dataset->nr_findings, MAX_CAPTIONS);

	begin_chart(file, nr_panels, nr, title);
	for (unsigned int i = 0; i < nr; i++) {
		AUTO_FREE char *text = NULL;
		const struct finding *finding = &dataset->findings[i];

		/* A line has no room for the cure. */
		if (i + 1 < nr || nr == dataset->nr_findings)
			text = format_text("%s: %.*s", finding->source->name,
					   (int)strcspn(finding->text, ";"), finding->text);
		else
			text = format_text("The report has %u more findings of the recorder",
					   dataset->nr_findings - i);
		put_caption(file, nr_panels, i, text);
	}
}

static void add_kinds_to_legend(struct panel *panel, const struct analysis *analysis)
{
	if (analysis->slow.rows.nr)
		add_legend(panel, RED, "none", "slow");
	if (analysis->disturbed.nr)
		add_legend(panel, ORANGE, "none", "disturbed");
	add_legend(panel, BLUE, "none", analysis->knows_disturbances ? "clean" : "samples");
}

/* On a log scale a stack would mislead, so each series is a narrower bar in front of the last. */
static void draw_bin(const struct panel *panel, const struct bin *bin, double scale)
{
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

	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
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
				   &analysis->of_clean[columns[i]->index], BLUE,
				   "without the disturbed");
		end_panel(&panel);
	}
	end_chart(file);
}

/* It shows every sample where it happened. Samples that fall on one spot are drawn once. */
struct timeline {
	const struct analysis *analysis;
	const struct column *start; /* NULL to go by the order of the rows */
	uint64_t first;
	double scale;
	struct axis axis;
	const char *title;
};

/* Different files may be days apart, or from different nodes, so they go by order. */
static struct timeline lay_out(const struct analysis *analysis)
{
	const struct dataset *dataset = &analysis->dataset;
	const struct column *start = find_column(dataset, "tsc_start");
	struct timeline timeline = { analysis, .scale = 1, .axis.max = dataset->nr - 1,
				     .title = "samples, in the order of their lines" };

	if (!start || dataset->nr_sources > 1 || summary_of(analysis, start)->count < dataset->nr)
		return timeline;
	timeline.start = start;
	timeline.first = summary_of(analysis, start)->min;
	timeline.title = "TSC ticks since the first sample";
	if (dataset->tsc_hz) {
		timeline.scale = 1e9 / (double)dataset->tsc_hz;
		timeline.axis.unit = NANOSECONDS;
		timeline.title = "time since the first sample";
	}
	timeline.axis.max =
		timeline.scale * (double)(summary_of(analysis, start)->max - timeline.first);
	return timeline;
}

static double moment_of(const struct timeline *timeline, uint32_t row)
{
	if (!timeline->start)
		return row;
	return timeline->scale * (double)(value_at(timeline->start, row) - timeline->first);
}

/* A run of spots is one stroke with round ends, and so a single spot is a dot. */
static void draw_spots(FILE *file, uint8_t spots[NR_DOWN][NR_ACROSS], enum series series)
{
	fprintf(file, "<path stroke='%s' stroke-width='%d' stroke-linecap='round' d='",
		colours[series], series == OTHER_SERIES ? SPOT + 1 : SPOT + 2);
	for (int y = 0; y < NR_DOWN; y++) {
		for (int x = 0, from; x < NR_ACROSS; x++) {
			for (from = x; x < NR_ACROSS && spots[y][x] & 1U << series;)
				x++;
			if (x > from)
				fprintf(file, "M%d %dh%d", from * SPOT, y * SPOT,
					(x - 1 - from) * SPOT);
		}
	}
	fputs("'/>\n", file);
}

static int spot_at(double pixels)
{
	return (int)(pixels + SPOT / 2.0) / SPOT;
}

static int level_of(const struct panel *panel, const struct scaled *scaled, uint64_t value)
{
	return spot_at(y_of(panel, scaled->scale * (double)value));
}

static void draw_samples(const struct panel *panel, const struct timeline *timeline,
			 const struct scaled *scaled)
{
	const struct analysis *analysis = timeline->analysis;
	uint64_t min = summary_of(analysis, scaled->column)->min;
	uint8_t spots[NR_DOWN][NR_ACROSS] = {}, low_levels[NR_LOW_VALUES];
	double across = PLOT_WIDTH / fmax(timeline->axis.max, 1);

	for (unsigned int i = 0; i < NR_LOW_VALUES; i++)
		low_levels[i] = level_of(panel, scaled, min + i);
	for (uint32_t row = 0; row < analysis->all.nr; row++) {
		uint64_t value = value_at(scaled->column, row), rise = value - min;
		int y = rise < NR_LOW_VALUES ? low_levels[rise] : level_of(panel, scaled, value);

		if (has_value(scaled->column, row))
			spots[y][spot_at(across * moment_of(timeline, row))] |=
				1U << series_of(analysis, row);
	}
	for (enum series series = 0; series < NR_SERIES; series++)
		draw_spots(panel->file, spots, series);
}

static void mark_slow(const struct panel *panel, const struct timeline *timeline,
		      const struct scaled *scaled, uint32_t row)
{
	const struct analysis *analysis = timeline->analysis;
	const struct column *tag = find_column(&analysis->dataset, "tag");

	fprintf(panel->file, "<circle cx='%.1f' cy='%.1f' r='5.5' fill='" RED "' stroke='%s' ",
		x_of(panel, moment_of(timeline, row)),
		y_of(panel, scaled->scale * (double)value_at(scaled->column, row)),
		analysis->flags[row] & DISTURBED ? ORANGE : "#fff");
	fprintf(panel->file, "stroke-width='2'><title>line %" PRIu64,
		value_at(&analysis->dataset.lines, row));
	if (tag && has_value(tag, row))
		fprintf(panel->file, ", tag %" PRIu64, value_at(tag, row));
	fprintf(panel->file, ": %s</title></circle>\n", kind_name(analysis, row));
}

void draw_timeline(FILE *file, const struct analysis *analysis)
{
	const struct rows *slow = &analysis->slow.rows;
	struct timeline timeline = lay_out(analysis);
	const struct column *columns[2];
	unsigned int nr = main_columns(analysis, columns);

	begin_figure(file, analysis, nr, "Timeline");
	for (unsigned int i = 0; i < nr; i++) {
		struct scaled scaled = scale_column(analysis, columns[i]);
		struct panel panel = { file, timeline.axis, scaled.axis, 0 };
		char title[80];

		snprintf(title, sizeof(title), "Each sample's %.30s", scaled.title);
		begin_panel(&panel, i, title, timeline.title);
		if (analysis->slow.nr_disturbed)
			add_legend(&panel, RED, ORANGE, "slow and disturbed");
		add_kinds_to_legend(&panel, analysis);
		draw_samples(&panel, &timeline, &scaled);
		for (uint32_t j = 0; j < slow->nr && j < MAX_MARKED; j++) {
			if (has_value(scaled.column, slow->list[j]))
				mark_slow(&panel, &timeline, &scaled, slow->list[j]);
		}
		end_panel(&panel);
	}
	end_chart(file);
}
