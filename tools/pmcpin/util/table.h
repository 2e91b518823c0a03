/* SPDX-License-Identifier: MIT */
/* Aligned tables. Add the columns, then the cells row by row, and print the table. */
#ifndef TABLE_H
#define TABLE_H

#include "cli.h"

enum alignment {
	LEFT,
	RIGHT
};

/* Starts as zeros. The cells are stored as printable() makes them. */
struct table {
	struct table_column {
		enum alignment alignment;
		int gap, width; /* the spaces before it, and its width in characters */
		bool fitted;	/* it is widened to its widest cell */
	} *columns;
	char **cells;
	size_t nr_columns, nr_cells;
};

/*
 * Add columns in the notation of printf(), such as "  %-*s %17s  %s". A * fits the column to its
 * widest cell. A cell that exceeds a fixed width shifts only the rest of its own row.
 */
void table_layout(struct table *table, const char *layout);

/* Add a fitted column, two spaces after the previous one, and its cell of the first row. */
__attribute__((format(printf, 3, 4))) void table_heading(struct table *table,
							 enum alignment alignment,
							 const char *format, ...);

__attribute__((format(printf, 2, 3))) void table_cell(struct table *table, const char *format, ...);

/* A cell with thousands separators. */
void table_number(struct table *table, uint64_t number);

/*
 * Several headings or cells at once, as in table_cells(table, STRINGS("a", "b")). A NULL is
 * skipped, which suits an optional column.
 */
struct strings {
	const char *const *texts;
	size_t nr;
};

#define STRINGS(...)                                        \
	((struct strings){ (const char *[]){ __VA_ARGS__ }, \
			   ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })) })

void table_headings(struct table *table, enum alignment alignment, struct strings headings);
void table_cells(struct table *table, struct strings cells);

/* No line ends in padding. This also frees the table, and leaves it as zeros. */
void table_print(FILE *file, struct table *table);
void table_free(struct table *table);

#endif /* TABLE_H */
