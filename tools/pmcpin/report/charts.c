// SPDX-License-Identifier: MIT
/* The charts of a report: histograms, percentile curves and the timeline. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "formats.h"
#include "plot.h"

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

/* A panel that shows a column: its values times @scale, on an axis with room at both ends. */
struct view {
	struct panel panel;
	const struct analysis *analysis;
	const struct column *column;
	const char *name;
	double scale;
	struct axis axis;
};

static struct view scaled_view(const struct column *column, const struct summary *summary,
			       double nanoseconds)
{
	double scale = nanoseconds ?: 1;
	double min = scale * real_of(column, summary->min), step = step_of(column);
	double max = scale * real_of(column, summary->max);
	struct axis axis = { .logarithmic = is_wide(column, summary),
			     .step = step,
			     .unit = nanoseconds ? NANOSECONDS : PLAIN };

	if (axis.logarithmic) {
		double room = pow((max + step) / (min + step), MARGIN);

		axis.min = min / room;
		axis.max = max * room;
	} else {
		double room = fmax((max - min) * MARGIN, scale * step / 2);

		axis.min = min - room;
		axis.max = max + room;
	}
	return (struct view){ {}, NULL, column, nanoseconds ? "time" : column->name, scale, axis };
}

static struct view view_of(const struct analysis *analysis, const struct column *column)
{
	struct view view = scaled_view(column, summary_of(analysis, column),
				       nanoseconds_per_unit(analysis, column));

	view.analysis = analysis;
	return view;
}

/* What the recorder found becomes captions, since a chart may be shown alone. */
static void begin_figure(FILE *file, const struct analysis *analysis, unsigned int nr_panels,
			 const char *title)
{
	const struct dataset *dataset = &analysis->dataset;
	unsigned int nr = MIN(dataset->nr_findings, MAX_CAPTIONS);
	char *captions[MAX_CAPTIONS];

	for (unsigned int i = 0; i < nr; i++) {
		const struct finding *finding = &dataset->findings[i];

		/* A line has no room for the cure. */
		if (i + 1 < nr || nr == dataset->nr_findings)
			captions[i] = format_text("%s: %.*s", finding->source->name,
						  (int)strcspn(finding->text, ";"), finding->text);
		else
			captions[i] = format_text("The report has %u more findings of the recorder",
						  dataset->nr_findings - i);
	}
	begin_chart(file, nr_panels, title, captions, nr);
}

/* A panel for @analysis->by, one for the slow samples' column, and other measures up to @limit. */
static void draw_chart(FILE *file, const struct analysis *analysis, const char *title,
		       unsigned int limit, void (*draw_panel)(struct view *view))
{
	const struct column *columns[MAX_HISTOGRAMS] = { analysis->by, analysis->slow.column };
	unsigned int nr =
		columns[1] && columns[1] != columns[0] && summary_of(analysis, columns[1])->count ?
			2 :
			1;

	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		if (nr < limit && column->role == MEASURE && column != analysis->by &&
		    column != analysis->slow.column && summary_of(analysis, column)->count &&
		    !is_self(&analysis->dataset, column))
			columns[nr++] = column;
	}
	begin_figure(file, analysis, nr, title);
	for (unsigned int i = 0; i < nr; i++) {
		struct view view = view_of(analysis, columns[i]);

		view.panel = (struct panel){ .file = file, .index = i };
		draw_panel(&view);
		fputs("</g>\n", file);
	}
	fputs("</svg>\n", file);
}

static double y_of_value(const struct view *view, uint64_t value)
{
	return y_of(&view->panel, view->scale * real_of(view->column, value));
}

static void add_kinds_to_legend(struct panel *panel, const struct analysis *analysis)
{
	if (analysis->slow.rows.nr)
		add_legend(panel, RED, "none", "slow");
	if (analysis->disturbed.nr)
		add_legend(panel, ORANGE, "none", "disturbed");
	if (analysis->clean.nr + analysis->disturbed.nr < analysis->all.nr)
		add_legend(panel, BLUE, "none", "others");
	else
		add_legend(panel, BLUE, "none", analysis->knows_disturbances ? "clean" : "samples");
}

/* On a log scale a stack would mislead, so each series is a narrower bar in front of the last. */
static void draw_bin(const struct view *view, const struct bin *bin)
{
	static const char *const names[NR_SERIES] = { "", " disturbed", " slow" };
	const struct column *column = view->column;
	const struct panel *panel = &view->panel;
	double room = column->has_fractions && !column->on_steps ? 0 : step_of(column) / 2;
	double left = x_of(panel, view->scale * (real_of(column, bin->from) - room));
	double right = x_of(panel, view->scale * (real_of(column, bin->to) + room));
	double width = fmax(right - left - 1, 1);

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
			value_text(column, bin->from, true).text,
			value_text(column, bin->to, true).text, with_commas(bin->counts[i]).text,
			names[i]);
		left += width / 5;
		width -= 2 * width / 5;
	}
}

static void draw_histogram(struct view *view)
{
	struct histogram histogram;

	fill_histogram(&histogram, view->analysis, view->column, MAX_BINS);
	begin_panel(&view->panel, format_text("Samples by %.50s", view->name), view->name,
		    view->axis,
		    (struct axis){ .max = 1.5 * histogram.highest, .logarithmic = true });
	add_kinds_to_legend(&view->panel, view->analysis);
	for (unsigned int i = 0; i < histogram.nr; i++)
		draw_bin(view, &histogram.bins[i]);
}

void draw_histograms(FILE *file, const struct analysis *analysis)
{
	draw_chart(file, analysis, "Histograms", MAX_HISTOGRAMS, draw_histogram);
}

static void draw_curve(struct view *view, struct rows rows, const struct summary *summary,
		       const char *colour, const char *name)
{
	struct panel *panel = &view->panel;
	unsigned int nr = (unsigned int)(panel->x.max * POINTS_PER_NINE) + 1;
	uint32_t shares[MAX_POINTS] = {};
	uint64_t values[MAX_POINTS];

	if (!summary->count)
		return;
	for (unsigned int i = 0; i < nr; i++)
		shares[i] =
			MILLION - (uint32_t)round(MILLION / pow(10, (double)i / POINTS_PER_NINE));
	find_quantiles(view->column, rows, summary, shares, nr, values);

	fprintf(panel->file, "<polyline fill='none' stroke='%s' stroke-width='2.5' points='",
		colour);
	for (unsigned int i = 0; i < nr; i++)
		fprintf(panel->file, "%.1f,%.1f ", x_of(panel, (double)i / POINTS_PER_NINE),
			y_of_value(view, values[i]));
	fputs("' stroke-linejoin='round'/>\n", panel->file);
	add_legend(panel, colour, "none", name);
}

static void begin_curves(struct view *view, uint32_t nr_samples)
{
	double nines = fmin(fmax(ceil(log10(nr_samples)), 1), MAX_NINES);

	begin_panel(&view->panel, format_text("Percentiles of %.50s", view->name), "percentile",
		    (struct axis){ .max = nines, .unit = NINES }, view->axis);
}

static void draw_curves(struct view *view)
{
	const struct analysis *analysis = view->analysis;

	begin_curves(view, analysis->all.nr);
	draw_curve(view, analysis->all, summary_of(analysis, view->column),
		   analysis->disturbed.nr ? ORANGE : BLUE, "all samples");
	if (analysis->disturbed.nr)
		draw_curve(view, analysis->clean, &analysis->of_clean[view->column->index], BLUE,
			   "without the disturbed");
}

void draw_percentiles(FILE *file, const struct analysis *analysis)
{
	draw_chart(file, analysis, "Percentile curves", 0, draw_curves);
}

void draw_overlay(FILE *file, char *name, const struct samples *old, const struct samples *new)
{
	struct view view = scaled_view(new->column, &new->summary, 0);
	struct axis other = scaled_view(old->column, &old->summary, 0).axis;

	view.axis.logarithmic |= other.logarithmic;
	view.axis.min = fmin(view.axis.min, other.min);
	view.axis.min = view.axis.logarithmic ? fmax(view.axis.min, 0) : view.axis.min;
	view.axis.max = fmax(view.axis.max, other.max);
	view.axis.step = fmin(view.axis.step, other.step);
	view.panel.file = file;
	view.name = name;
	begin_chart(file, 1, "Percentile curves", NULL, 0);
	begin_curves(&view, MIN(old->summary.count, new->summary.count));
	draw_curve(&view, new->rows, &new->summary, RED, "new");
	view.column = old->column;
	draw_curve(&view, old->rows, &old->summary, BLUE, "old");
	fputs("</g>\n</svg>\n", file);
	free(name);
}

/* It shows every sample where it happened. Samples that fall on one spot are drawn once. */
struct timeline {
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
	struct timeline timeline = { .scale = 1,
				     .axis.max = dataset->nr - 1,
				     .title = "samples, in the order of their lines" };

	if (!start || (dataset->nr_sources > 1 && has_lines(dataset)) ||
	    summary_of(analysis, start)->count < analysis->all.nr)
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

static void draw_samples(const struct view *view, const struct timeline *timeline)
{
	const struct analysis *analysis = view->analysis;
	uint64_t min = summary_of(analysis, view->column)->min;
	uint8_t spots[NR_DOWN][NR_ACROSS] = {}, low_levels[NR_LOW_VALUES];
	double across = PLOT_WIDTH / fmax(timeline->axis.max, 1);

	for (unsigned int i = 0; i < NR_LOW_VALUES; i++)
		low_levels[i] = spot_at(y_of_value(view, min + i));
	for (uint32_t i = 0; i < analysis->all.nr; i++) {
		uint32_t row = row_at(analysis->all, i);
		uint64_t value = value_at(view->column, row), rise = value - min;
		int y = rise < NR_LOW_VALUES ? low_levels[rise] : spot_at(y_of_value(view, value));

		if (has_value(view->column, row))
			spots[y][spot_at(across * moment_of(timeline, row))] |=
				1U << series_of(analysis, row);
	}
	for (enum series series = 0; series < NR_SERIES; series++)
		draw_spots(view->panel.file, spots, series);
}

static void mark_slow(const struct view *view, const struct timeline *timeline, uint32_t row)
{
	const struct analysis *analysis = view->analysis;
	const struct panel *panel = &view->panel;
	const struct column *tag = find_column(&analysis->dataset, "tag");
	char *which = NULL;

	fprintf(panel->file, "<circle cx='%.1f' cy='%.1f' r='5.5' fill='" RED "' stroke='%s' ",
		x_of(panel, moment_of(timeline, row)),
		y_of_value(view, value_at(view->column, row)),
		analysis->flags[row] & DISTURBED ? ORANGE : "#fff");
	if (has_lines(&analysis->dataset))
		append(&which, "", "line %" PRIu64, value_at(&analysis->dataset.lines, row));
	if (tag && has_value(tag, row))
		append(&which, ", ", "tag %" PRIu64, value_at(tag, row));
	fprintf(panel->file, "stroke-width='2'><title>%s: %s</title></circle>\n", which,
		kind_name(analysis, row));
	free(which);
}

static void draw_moments(struct view *view)
{
	const struct slow *slow = &view->analysis->slow;
	struct timeline timeline = lay_out(view->analysis);

	begin_panel(&view->panel, format_text("Each sample's %.30s", view->name), timeline.title,
		    timeline.axis, view->axis);
	if (slow->nr_disturbed)
		add_legend(&view->panel, RED, ORANGE, "slow and disturbed");
	add_kinds_to_legend(&view->panel, view->analysis);
	draw_samples(view, &timeline);
	for (uint32_t i = 0; i < slow->rows.nr && i < MAX_MARKED; i++) {
		if (has_value(view->column, slow->rows.list[i]))
			mark_slow(view, &timeline, slow->rows.list[i]);
	}
}

void draw_timeline(FILE *file, const struct analysis *analysis)
{
	draw_chart(file, analysis, "Timeline", 0, draw_moments);
}
