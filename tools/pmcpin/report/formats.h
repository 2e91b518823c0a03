/* SPDX-License-Identifier: MIT */
/* The formats of a report, and the sections that its text and its page have in common. */
#ifndef REPORT_FORMATS_H
#define REPORT_FORMATS_H

#include "util/table.h"
#include "analysis.h"

void report_as_text(FILE *file, const struct analysis *analysis);
void report_as_json(FILE *file, const struct analysis *analysis);
void report_as_html(FILE *file, const struct analysis *analysis);
void report_as_brstack(FILE *file, const struct analysis *analysis);
void report_as_hgrm(FILE *file, const struct analysis *analysis);

#define REPORT_VERSION 1

/* A list of samples takes a kilobyte for each. Its count is given apart. */
#define MAX_SLOW_LISTED 10000

/* as_json.c: the members that a trace's report has too. put_slow() leaves out the list. */
void put_overview(struct json_object *document, const struct analysis *analysis);
void put_summary(struct json_object *object, const struct column *column,
		 const struct summary *summary);
void put_slow(struct json_object *object, const struct analysis *analysis);
void put_sample(struct json_object *object, const struct analysis *analysis, uint32_t row);
void put_samples(struct json_object *array, const struct analysis *analysis, struct rows rows);

/*
 * charts.c: each writes one SVG element, whose size does not grow with the number of samples. It
 * shows @analysis->by, which must be set, and the column by which samples are slow. The histograms
 * go on with the first few other measures.
 */
void draw_timeline(FILE *file, const struct analysis *analysis);
void draw_percentiles(FILE *file, const struct analysis *analysis);
void draw_histograms(FILE *file, const struct analysis *analysis);

/* The percentile curves of two sets of samples, for diff. This frees @name. */
void draw_overlay(FILE *file, char *name, const struct samples *old, const struct samples *new);

struct printer {
	FILE *file;
	const struct analysis *analysis;
	bool html;
};

/*
 * section.c: print the three, escaped for the format, and free them. Any of them may be NULL.
 * The table's first row holds its headings.
 */
void print_section(const struct printer *printer, char *title, char *text, struct table *table);
__attribute__((format(printf, 2, 3))) void say(const struct printer *printer, const char *format,
					       ...);

/* document.c, for a trace's report too. print_backend() frees @whose, which may be NULL. */
void begin_page(FILE *file, const char *title);
void begin_page_of(FILE *file, const char *subcommand, const char *title);
void append_node(char **text, const struct source *source);
void print_backend(const struct printer *printer, const struct source *source, char *whose);
void print_notes(const struct printer *printer);
void end_page_header(const struct printer *printer);
void put_card(FILE *file, const char *colour, const char *number, const char *what,
	      const char *detail);

/* tables.c: all of them, and the parts that a trace's report has too. */
void print_tables(const struct printer *printer);
void print_samples(const struct printer *printer, const char *what, const struct column *by,
		   struct rows rows, uint32_t of);
void print_histogram(const struct printer *printer);
void add_summary_headings(struct table *table);
/* Multiplied by @scale, unless that is 0. */
void add_summary(struct table *table, const struct column *column, struct summary summary,
		 double scale);

/* branch_tables.c */
void print_branch_finding(const struct printer *printer);
void print_branches(const struct printer *printer);

/* "12", or with several files "a.csv:12"; or NULL. The caller frees it. */
char *line_of(const struct dataset *dataset, uint32_t row);

/* Of @analysis->by in one file. *@column becomes the one that has that file's values. */
struct summary summarize_file(const struct analysis *analysis, const struct source *source,
			      const struct column **column);

/* Nanoseconds in a unit of the column, or 0 if it is not known to be a time. */
double nanoseconds_per_unit(const struct analysis *analysis, const struct column *column);

#endif /* REPORT_FORMATS_H */
