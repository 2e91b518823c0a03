// SPDX-License-Identifier: MIT
/* What pmcpin watch shows after an interval: two tables, or a line of JSON. */
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/json.h"
#include "util/problems.h"
#include "util/table.h"
#include "util/text.h"
#include "watcher.h"

#define JSON_VERSION 1

#define LAYOUT	      "%-*s %9s %9s %9s %9s %9s %9s"
#define FIGURE_WIDTH  10
#define FIGURES_WIDTH 60
#define MAX_OPEN      4 /* threads, in text */

static const struct {
	const char *name;
	unsigned int thousandths;
} quantiles[] = { { "p50", 500 }, { "p99", 990 }, { "p99.9", 999 }, { "max", 1000 } };

static const struct log_histogram *histogram_of(const struct watched_region *region, size_t column,
						enum period period)
{
	static const struct log_histogram empty;

	return column < region->nr_columns ? &region->columns[column][period] : &empty;
}

static void find_notes(const struct watcher *watcher, struct problems *notes)
{
	struct missing missing = read_missing(watcher->finder.folder);

	for (int why = 0; why < MISSING_DELETED; why++) {
		AUTO_FREE char *text = missing_text(why, missing.nr[why]);

		if (missing.nr[why])
			add_problem(notes, missing_name(why), NULL, "%s", text);
	}
	if (watcher->over && watcher->nr_killed)
		add_problem(notes, "killed", "the program is over, so run pmcpin report",
			    "%s thread%s killed or called _exit() or exec%s%s",
			    with_commas(watcher->nr_killed).text,
			    watcher->nr_killed == 1 ? " was" : "s were",
			    watcher->killed_in ? ", the last in " : "", watcher->killed_in ?: "");
	if (watcher->nr_unread)
		add_problem(notes, "unread", NULL, "%s ring%s cannot be read; %s",
			    with_commas(watcher->nr_unread).text, plural(watcher->nr_unread),
			    watcher->why_unread);
	if (watcher->finder.nr_waiting && watcher->nr_threads == watcher->most_threads)
		add_problem(notes, "files", "raise ulimit -Hn",
			    "only %zu threads are watched, for lack of files", watcher->nr_threads);
	if (watcher->dropped_counts)
		add_problem(notes, "disturbed", "run pmcpin check to find it",
			    "something wrote to the counters, so earlier counts are dropped");
}

static void free_notes(struct problems *notes)
{
	while (notes->nr)
		free(notes->list[--notes->nr].text);
	free(notes->list);
}

static void put_region(struct json_object *object, const struct watcher *watcher,
		       const struct watched_region *region, enum period period, double seconds)
{
	struct json_object *columns;

	put_text(object, "name", region->name);
	put_number(object, "count", region->count[period]);
	put_real(object, "rate", (double)region->count[period] / seconds, 3);
	columns = put_array(object, "columns");
	for (size_t i = 0; i < watcher->nr_columns; i++) {
		const struct log_histogram *histogram = histogram_of(region, i, period);
		struct json_object *column = put_object(columns, NULL);

		put_text(column, "name", watcher->columns[i]);
		put_number(column, "count", histogram->count);
		for (size_t q = 0; q < ARRAY_SIZE(quantiles); q++)
			put_optional(column, quantiles[q].name, histogram->count,
				     histogram_quantile(histogram, quantiles[q].thousandths));
	}
}

static void put_period(struct json_object *object, const struct watcher *watcher,
		       enum period period, double seconds)
{
	struct json_object *array;

	put_real(object, "seconds", seconds, 6);
	array = put_array(object, "regions");
	for (size_t i = 0; i < watcher->nr_regions; i++)
		put_region(put_object(array, NULL), watcher, watcher->regions[i], period, seconds);
	array = put_array(object, "flaws");
	for (int flaw = 0; flaw < NR_FLAWS; flaw++) {
		AUTO_FREE char *text = flaw_text(flaw, watcher->flaws[period][flaw]);

		if (!watcher->flaws[period][flaw])
			continue;
		object = put_object(array, NULL);
		put_text(object, "code", flaw_name(flaw));
		put_number(object, "count", watcher->flaws[period][flaw]);
		put_text(object, "text", text);
	}
}

static void put_open(struct json_object *array, const struct watcher *watcher, double seconds)
{
	struct open_region *open = NULL;

	for (size_t i = 0, nr = find_open_regions(watcher, seconds, &open); i < nr; i++) {
		struct json_object *object = put_object(array, NULL);

		put_number(object, "process", open[i].thread->pid);
		put_number(object, "thread", open[i].thread->tid);
		put_text(object, "name", open[i].name);
		put_real(object, "seconds", open[i].seconds, 6);
	}
	free(open);
}

void print_watched_json(const struct watcher *watcher, const double *seconds)
{
	struct json_object *line = new_document(JSON_VERSION);
	struct problems notes = {};

	put_number(line, "threads", watcher->nr_threads);
	put_real(line, "precision", 1.0 / NR_BUCKETS, 8);
	put_period(put_object(line, "interval"), watcher, IN_INTERVAL, seconds[IN_INTERVAL]);
	put_period(put_object(line, "total"), watcher, IN_TOTAL, seconds[IN_TOTAL]);
	put_open(put_array(line, "open"), watcher, in_seconds(watcher->interval));
	find_notes(watcher, &notes);
	put_problems(line, "problems", &notes);
	puts(must((void *)json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE)));
	json_object_put(line);
	free_notes(&notes);
}

/* Three digits, in the first of @units that has room for them. */
static void scaled_cell(struct table *table, double value, const char *const *units)
{
	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	table_cell(table, "%.*f%s", (value < 9.995) + (value < 99.95), value, *units);
}

static void count_cell(struct table *table, uint64_t count)
{
	if (count < 10000000)
		table_number(table, count);
	else
		scaled_cell(table, (double)count / 1e6,
			    (const char *[]){ "M", "G", "T", "P", NULL });
}

static void time_cell(struct table *table, uint64_t ns)
{
	if (ns < 1000)
		table_cell(table, "%u ns", (unsigned int)ns);
	else
		scaled_cell(table, (double)ns / 1e3, (const char *[]){ " us", " ms", " s", NULL });
}

/* A name that is too long loses its middle, and no part of a character. */
static void name_cell(struct table *table, const char *name, size_t width)
{
	AUTO_FREE char *text = printable(name);
	size_t length = strlen(text), head = (width - 2) / 2, tail = length - (width - 2 - head);

	if (length <= width)
		return table_cell(table, "%s", text);
	while ((text[head] & 0xc0) == 0x80)
		head--;
	while ((text[tail] & 0xc0) == 0x80)
		tail++;
	table_cell(table, "%.*s..%s", (int)head, text, text + tail);
}

static void add_row(struct table *table, const struct watched_region *region, size_t column,
		    enum period period, double seconds)
{
	const struct log_histogram *histogram = histogram_of(region, column, period);
	double rate = (double)region->count[period] / seconds;

	count_cell(table, region->count[period]);
	if (rate && rate < 100)
		table_cell(table, "%.*f", rate < 1 ? 3 : 1, rate);
	else
		count_cell(table, (uint64_t)(rate + 0.5));
	for (size_t q = 0; q < ARRAY_SIZE(quantiles); q++) {
		if (histogram->count)
			(column ? count_cell :
				  time_cell)(table, histogram_quantile(histogram,
								       quantiles[q].thousandths));
		else
			table_cell(table, "-");
	}
}

/* Add @sentence to *lines, broken at spaces. Returns the number of lines. */
static size_t add_wrapped(char **lines, const char *sentence, size_t width)
{
	AUTO_FREE char *text = printable(sentence);
	size_t nr = 0;

	for (const char *rest = text; *rest; nr++) {
		const char *space = strlen(rest) > width ? memrchr(rest, ' ', width + 1) : NULL;
		size_t length = space ? (size_t)(space - rest) : strlen(rest);

		append(lines, "", "%.*s\n", (int)length, rest);
		rest += length + !!space;
	}
	return nr;
}

/* The outer ones of a thread have been open for longer still. */
static void note_open(const struct watcher *watcher, struct problems *notes)
{
	struct open_region *open = NULL;
	size_t nr = find_open_regions(watcher, in_seconds(watcher->interval), &open),
	       nr_threads = 0;

	for (size_t i = 0; i < nr; i++) {
		bool has_outer = i + 1 < nr && open[i + 1].thread == open[i].thread;

		if ((!i || open[i].thread != open[i - 1].thread) && nr_threads++ < MAX_OPEN)
			add_problem(notes, "open", NULL,
				    "Open: thread %u (%s) has been in %s for %.2f s%s%s",
				    open[i].thread->tid, open[i].thread->thread_name, open[i].name,
				    open[i].seconds, has_outer ? ", within " : "",
				    has_outer ? open[i + 1].name : "");
	}
	if (nr_threads > MAX_OPEN)
		add_problem(notes, "open", NULL,
			    "Open: regions in %zu more threads; --json has all",
			    nr_threads - MAX_OPEN);
	free(open);
}

static size_t add_remarks(char **lines, const struct watcher *watcher, size_t width)
{
	struct problems notes = {};
	size_t nr = 0;

	note_open(watcher, &notes);
	for (int flaw = 0; flaw < NR_FLAWS; flaw++) {
		AUTO_FREE char *text = flaw_text(flaw, watcher->flaws[IN_TOTAL][flaw]);

		if (watcher->flaws[IN_TOTAL][flaw])
			add_problem(&notes, flaw_name(flaw), NULL, "%s (%s in the last interval)",
				    text, with_commas(watcher->flaws[IN_INTERVAL][flaw]).text);
	}
	find_notes(watcher, &notes);
	for (unsigned int i = 0; i < notes.nr; i++)
		nr += add_wrapped(lines, notes.list[i].text, width);
	free_notes(&notes);
	return nr;
}

/* A line loses whole figures, which are ASCII and all as wide. */
static void print_cut(struct table *table, size_t width)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	table_print(file, table);
	if (fclose(file))
		must(NULL);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
		size_t length = strlen(line), nr_characters = 0, cut = 0;

		for (size_t i = 0; i < length; i++)
			nr_characters += (line[i] & 0xc0) != 0x80;
		while (nr_characters > width + cut && cut < FIGURES_WIDTH)
			cut += FIGURE_WIDTH;
		printf("%.*s\n", (int)(length - MIN(length, cut)), line);
	}
}

void print_watched_tables(const struct watcher *watcher, const double *seconds, size_t column)
{
	bool redraw = isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
	AUTO_FREE char *title =
		format_text("%s per pass, in %zu running thread%s; percentiles are within 0.4%%",
			    column ? watcher->columns[column] : "Time", watcher->nr_threads,
			    plural(watcher->nr_threads));
	size_t width = UINT16_MAX, nr_rows = watcher->nr_regions, nr_lines;
	AUTO_FREE char *top = NULL, *remarks = NULL;
	struct winsize size = {};
	struct table table = {};

	if (redraw) {
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
		width = size.ws_col ?: 80;
		fputs("\033[H\033[J", stdout);
	}
	/* Each table has a blank line and a heading, and one more line is the cursor's. */
	nr_lines = add_wrapped(&top, title, width) + add_remarks(&remarks, watcher, width) + 6;
	if (size.ws_row && nr_lines + 2 * nr_rows > size.ws_row) {
		AUTO_FREE char *text = NULL;

		nr_rows = (size.ws_row - MIN(size.ws_row, nr_lines + 1 + (width < FIGURES_WIDTH))) /
			  2;
		text = format_text("%zu of %zu regions fit; enlarge the window, or use --json",
				   nr_rows, watcher->nr_regions);
		add_wrapped(&remarks, text, width);
	}
	table_layout(&table, LAYOUT);
	for (int period = 0; period < NR_PERIODS; period++) {
		table_cells(&table, STRINGS("", "", "", "", "", "", ""));
		table_cell(&table, "%s %.*f s", period == IN_TOTAL ? "All" : "Last",
			   (seconds[period] < 1000) + (seconds[period] < 1), seconds[period]);
		table_cells(&table, STRINGS("passes", "per s", "p50", "p99", "p99.9", "max"));
		for (size_t i = 0; i < nr_rows; i++) {
			name_cell(&table, watcher->regions[i]->name,
				  MAX(width, FIGURES_WIDTH + 16) - FIGURES_WIDTH);
			add_row(&table, watcher->regions[i], column, period, seconds[period]);
		}
	}
	fputs(top, stdout);
	print_cut(&table, width);
	printf("%s%s%s", remarks ? "\n" : "", remarks ?: "", redraw ? "" : "\n");
}
