/* SPDX-License-Identifier: MIT */
/* The sentences and tables that the text and the page have in common. */
#ifndef REPORT_SECTIONS_H
#define REPORT_SECTIONS_H

#include "util/table.h"
#include "analysis.h"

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

/* findings.c: the files, the notes, and what was found, in sentences. */
void print_sources(const struct printer *printer);
void print_notes(const struct printer *printer);
void print_findings(const struct printer *printer);

/* tables.c */
void print_tables(const struct printer *printer);

/* branch_tables.c */
void print_branch_finding(const struct printer *printer);
void print_branches(const struct printer *printer);

/* "12", or with several files "a.csv:12". The caller frees it. */
char *line_of(const struct dataset *dataset, uint32_t row);

/* Nanoseconds in a unit of the column, or 0 if it is not known to be a time. */
double nanoseconds_per_unit(const struct analysis *analysis, const struct column *column);

#endif /* REPORT_SECTIONS_H */
