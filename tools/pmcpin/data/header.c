// SPDX-License-Identifier: MIT
/*
 * Where the table of a CSV file begins. The header is a row without numbers that has the shape of
 * the first row with some. Where that finds none, the first row is taken, and so the loader names
 * what is wrong.
 */
#include <string.h>
#include <sys/param.h>

#include "csv.h"

#define MAX_ROWS 100 /* above the first sample */

/* Of two rows with the same cells, the later may as well be a sample that has only words. */
static bool is_title_of(const struct shape *title, const struct shape *header)
{
	if (header->width != title->width)
		return header->width > title->width;
	if (title->is_comment || header->has_ticks)
		return true;
	if (header->nr_cells == 1)
		return title->has_space || title->next != header->start;
	return title->is_prose && !header->is_prose;
}

/* numpy.savetxt() writes the header as a comment. A remark must not split 12,5 in two. */
static bool names_columns(const struct shape *comment, const struct shape *sample)
{
	bool may_be_one = sample->nr_cells == 2 &&
			  sample->start + strspn(sample->start, "0123456789,\r\n") >= sample->next;

	return comment->width > 1 && !(comment->is_prose && (comment->has_space || may_be_one));
}

/* Among the rows before @sample. Sets *doubted to an earlier row that could be the header too. */
static const struct shape *header_of(const struct shape *rows, const struct shape *sample,
				     const struct shape **doubted)
{
	const struct shape *header = NULL;
	unsigned int widest = 0; /* of the rows with a number, such as "Run,3" */

	*doubted = NULL;
	for (const struct shape *row = rows; row < sample; row++) {
		if (row->nr_numbers && !row->is_comment)
			widest = MAX(widest, row->width);
		if (row->nr_numbers || row->nr_cells != sample->nr_cells ||
		    (row->nr_cells > 1 && row->separator != sample->separator) ||
		    (row->width <= widest && !row->has_ticks))
			continue;
		if (row->is_comment && !names_columns(row, sample))
			continue;
		if (header && !is_title_of(header, row))
			continue;
		if (header && header->width == row->width && !header->is_comment && !row->has_ticks)
			*doubted = header;
		header = row;
	}
	return header;
}

/* Stops at a comment only if a row follows at once. */
static void skip_comments(struct csv *csv)
{
	for (;;) {
		struct shape row = csv_shape(csv, csv->at, 0), next = csv_shape(csv, row.next, 0);

		if (!*row.start || (row.width && !row.is_comment) ||
		    (row.is_comment && next.width && !next.is_comment))
			return;
		csv_skip_to(csv, row.next);
	}
}

/* A cell of a sample may hold another separator than its header's. */
static struct shape shape_below(const struct csv *csv, const struct shape *above, const char *at)
{
	struct shape row = csv_shape(csv, at, above->separator);

	if (row.nr_numbers && row.nr_cells > 1 && row.nr_cells == above->nr_cells &&
	    !above->is_prose && !above->is_comment)
		return row;
	return csv_shape(csv, at, 0);
}

struct shape csv_find_table(struct csv *csv, uint64_t *title_line)
{
	const struct shape *header = NULL, *doubted = NULL;
	struct shape rows[MAX_ROWS], *row = rows, *first;

	skip_comments(csv);
	rows[0] = csv_shape(csv, csv->at, 0);
	first = rows + rows[0].is_comment;
	for (const char *at = rows[0].next; *at && !row->starts_with_number;) {
		struct shape next = shape_below(csv, row, at);

		at = next.next;
		if (!next.width || next.is_comment)
			continue;
		*++row = next;
		header = row->nr_numbers ? header_of(rows, row, &doubted) : NULL;
		if (header && (header->width >= row->width || row->starts_with_number))
			break;
		header = NULL;
		if (row == rows + MAX_ROWS - 1)
			break;
	}
	if (first <= row && first->start[strspn(first->start, " ")] == '{')
		die("%s is JSON; give the CSV file of a recording", csv->name);
	*title_line = header && doubted ? csv_line_of(csv, doubted->start) : 0;
	header = header ?: MIN(first, row);
	csv_skip_to(csv, header->start);
	csv_separate_by(csv, header->separator);
	return *header;
}
