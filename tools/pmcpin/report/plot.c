// SPDX-License-Identifier: MIT
/* Axes, labels and legends in SVG. */
#include <math.h>
#include <string.h>

#include "util/text.h"
#include "plot.h"

#define INK   "#1f2933"
#define FAINT "#616e7c"
#define GRID  "#e4e7eb"

#define MAX_TICKS    32
#define LETTER_WIDTH 6.6
#define LINE_HEIGHT  18

void put_markup(FILE *file, const char *text)
{
	AUTO_FREE char *safe = printable(text);

	for (const char *at = safe; *at; at++) {
		/* XML has no U+FFFE and U+FFFF. */
		if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3)) {
			fputs("&#xfffd;", file);
			at += 2;
		} else if (strchr("<>&\"'", *at)) {
			fprintf(file, "&#%d;", *at);
		} else {
			fputc(*at, file);
		}
	}
}

static void put_label(FILE *file, double x, double y, const char *attributes, const char *text)
{
	fprintf(file, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
	put_markup(file, text);
	fputs("</text>\n", file);
}

void begin_chart(FILE *file, unsigned int nr_panels, const char *title, char **captions,
		 unsigned int nr_captions)
{
	unsigned int height = nr_panels * PANEL_HEIGHT + nr_captions * LINE_HEIGHT + 8;

	fprintf(file, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%u' ",
		CHART_WIDTH, height);
	fprintf(file, "viewBox='0 0 %d %u' role='img' aria-label='", CHART_WIDTH, height);
	put_markup(file, title);
	fputs("' font-family='system-ui, sans-serif' font-size='12' fill='" FAINT "'>\n", file);
	fputs("<rect width='100%' height='100%' fill='#fff'/>\n", file);
	for (unsigned int i = 0; i < nr_captions; i++) {
		put_label(file, PLOT_LEFT, nr_panels * PANEL_HEIGHT + (i + 1) * LINE_HEIGHT,
			  "fill='" RED "'", captions[i]);
		free(captions[i]);
	}
}

double place_on(const struct axis *axis, double value)
{
	double step = axis->step ?: 1, place;

	if (axis->logarithmic)
		place = log((value + step) / (axis->min + step)) /
			log((axis->max + step) / (axis->min + step));
	else
		place = (value - axis->min) / (axis->max - axis->min);
	return isnan(place) ? 0.5 : place < 0 ? 0 : place > 1 ? 1 : place;
}

static struct short_text tick_text(const struct axis *axis, double value)
{
	static const char *const nines[] = { "p0", "p90", "p99", "p99.9", "p99.99", "p99.999" };
	static const char *const times[] = { " ns", " µs", " ms", " s", NULL };
	static const char *const amounts[] = { "", "k", "M", "G", "T", "P", "E", NULL };
	const char *const *suffix = axis->unit == NANOSECONDS ? times : amounts;
	int digits = axis->step && axis->step < 1 ? 9 : 6;
	struct short_text result;

	for (; value >= 1000 && suffix[1]; suffix++)
		value /= 1000;
	if (axis->unit == NINES)
		snprintf(result.text, sizeof(result.text), "%s", nines[(int)value]);
	else
		snprintf(result.text, sizeof(result.text), "%.*g%s", digits, value,
			 value ? *suffix : "");
	return result;
}

/* Round values on the axis. Returns how many. */
static int find_ticks(const struct axis *axis, double *ticks)
{
	double least = axis->step ?: 1, rough = fmax((axis->max - axis->min) / 6, least);
	double decades = log10((axis->max + least) / (axis->min + least));
	double step = pow(10, floor(log10(rough)));
	int nr = 0;

	step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : rough > step ? 2 : 1;
	for (int i = 0; nr < MAX_TICKS && i < 3 * MAX_TICKS; i++) {
		double tick = (ceil(axis->min / step) + i) * step;
		div_t place = div(i, 3);

		if (axis->logarithmic) {
			if ((decades > 2.5 && place.rem) || (decades > 9 && place.quot % 3))
				continue;
			/* 1, 2, 5 */
			tick = least * pow(10, place.quot) * (place.rem * place.rem + 1);
		}
		if (tick >= axis->min && tick <= axis->max && (!nr || tick > ticks[nr - 1]))
			ticks[nr++] = tick;
	}
	return nr;
}

void begin_panel(struct panel *panel, char *title, const char *x_title, struct axis x_axis,
		 struct axis y_axis)
{
	FILE *file = panel->file;
	double ticks[MAX_TICKS];

	*panel = (struct panel){ file, panel->index, x_axis, y_axis,
				 .legend_left = PLOT_WIDTH + 14 };
	fprintf(file, "<g transform='translate(%d %u)'>\n", PLOT_LEFT,
		panel->index * PANEL_HEIGHT + PLOT_TOP);
	put_label(file, 0, -18, "font-size='15' font-weight='600' fill='" INK "'", title);
	free(title);
	put_label(file, PLOT_WIDTH / 2.0, PLOT_HEIGHT + 36, "text-anchor='middle'", x_title);

	for (int i = find_ticks(&panel->y, ticks); i--;) {
		double y = y_of(panel, ticks[i]);

		fprintf(file, "<path d='M0 %.1fh%d' stroke='" GRID "'/>", y, PLOT_WIDTH);
		put_label(file, -8, y + 4, "text-anchor='end'",
			  tick_text(&panel->y, ticks[i]).text);
	}
	for (int i = find_ticks(&panel->x, ticks); i--;) {
		double x = x_of(panel, ticks[i]);

		fprintf(file, "<path d='M%.1f %dv5' stroke='" FAINT "'/>", x, PLOT_HEIGHT);
		put_label(file, x, PLOT_HEIGHT + 19, "text-anchor='middle'",
			  tick_text(&panel->x, ticks[i]).text);
	}
	fprintf(file, "<path d='M0 %dh%d' stroke='" FAINT "'/>\n", PLOT_HEIGHT, PLOT_WIDTH);
}

void add_legend(struct panel *panel, const char *fill, const char *ring, const char *text)
{
	panel->legend_left -= 28 + LETTER_WIDTH * (double)strlen(text);
	fprintf(panel->file,
		"<circle cx='%.1f' cy='-22' r='4.5' fill='%s' stroke='%s' stroke-width='2'/>",
		panel->legend_left + 5, fill, ring);
	put_label(panel->file, panel->legend_left + 15, -18, "", text);
}
