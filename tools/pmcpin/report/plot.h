/* SPDX-License-Identifier: MIT */
/* The parts of a chart in SVG. It has no script and no style sheet, so it can stand alone. */
#ifndef REPORT_PLOT_H
#define REPORT_PLOT_H

#include "util/cli.h"

/* In pixels. A chart is a stack of panels. */
#define CHART_WIDTH  960
#define PANEL_HEIGHT 270
#define PLOT_LEFT    68
#define PLOT_WIDTH   860
#define PLOT_TOP     44
#define PLOT_HEIGHT  184

/* They differ in lightness too, and so suit colour-blind readers. */
#define BLUE   "#5b8fc7"
#define ORANGE "#e69f00"
#define RED    "#b3123f"

enum unit {
	PLAIN,
	NANOSECONDS,
	NINES, /* a percentile: 1 is p90, and 2 is p99 */
};

struct axis {
	double min, max;
	double step; /* no two ticks are closer; 0 stands for 1 */
	bool logarithmic;
	enum unit unit;
};

struct panel {
	FILE *file;
	unsigned int index; /* in its chart */
	struct axis x, y;
	double legend_left;
};

/* Text for an element of SVG or HTML, in which it can be nothing but text. */
void put_markup(FILE *file, const char *text);

/* Open an <svg>. The captions go below the panels, and are freed. */
void begin_chart(FILE *file, unsigned int nr_panels, const char *title, char **captions,
		 unsigned int nr_captions);

/* Open a <g> whose origin is the plot's upper left corner, with its axes. This frees @title. */
void begin_panel(struct panel *panel, char *title, const char *x_title, struct axis x_axis,
		 struct axis y_axis);

/* Add an entry to the left of the earlier ones. @ring may be "none". */
void add_legend(struct panel *panel, const char *fill, const char *ring, const char *text);

/* From 0 at the axis's minimum to 1 at its maximum. */
double place_on(const struct axis *axis, double value);

static inline double x_of(const struct panel *panel, double value)
{
	return PLOT_WIDTH * place_on(&panel->x, value);
}

static inline double y_of(const struct panel *panel, double value)
{
	return PLOT_HEIGHT * (1 - place_on(&panel->y, value));
}

#endif /* REPORT_PLOT_H */
