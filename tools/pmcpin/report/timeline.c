// SPDX-License-Identifier: MIT
/* Every sample where it happened. Those that fall on one spot are drawn once. */
#include <inttypes.h>
#include <math.h>

#include "charts.h"
#include "histogram.h"

#define SPOT	   4 /* pixels */
#define NR_ACROSS  (PLOT_WIDTH / SPOT + 1)
#define NR_DOWN	   (PLOT_HEIGHT / SPOT + 1)
#define MAX_MARKED 200 /* slow samples that get a mark of their own, with their tag */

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
	const struct samples *samples = &analysis->samples;
	const struct column *start = find_column(samples, "tsc_start");
	struct timeline timeline = { analysis, .scale = 1, .axis.max = samples->nr - 1,
				     .title = "samples, in the order of their lines" };

	if (!start || samples->nr_sources > 1 || summary_of(analysis, start)->count < samples->nr)
		return timeline;
	timeline.start = start;
	timeline.first = summary_of(analysis, start)->min;
	timeline.title = "TSC ticks since the first sample";
	if (samples->tsc_hz) {
		timeline.scale = 1e9 / (double)samples->tsc_hz;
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
	static const char *const colours[NR_SERIES] = { BLUE, ORANGE, RED };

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
	const struct column *tag = find_column(&analysis->samples, "tag");

	fprintf(panel->file, "<circle cx='%.1f' cy='%.1f' r='5.5' fill='" RED "' stroke='%s' ",
		x_of(panel, moment_of(timeline, row)),
		y_of(panel, scaled->scale * (double)value_at(scaled->column, row)),
		analysis->kinds[row] & DISTURBED ? ORANGE : "#fff");
	fprintf(panel->file, "stroke-width='2'><title>line %" PRIu64,
		value_at(&analysis->samples.lines, row));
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
