// SPDX-License-Identifier: MIT
/* Reading CSV. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "util/text.h"
#include "csv.h"

#define MAX_ROW	    ((size_t)64 << 10)
#define BUFFER_SIZE (4 * MAX_ROW)
#define SAFE_DIGITS 19 /* so many always fit in 64 bits */

#define DIGITS "0123456789"
/* The last are the bytes of the no-break spaces and the apostrophe that some locales group with. */
#define MARKS ".,'_ \xc2\xa0\xe2\x80\xaf\x99"

void csv_die(const struct csv *csv, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	die("%s: line %" PRIu64 ": %s", csv->name, csv->line, text);
}

/* Afterwards the buffer holds a whole row, and a NUL follows its last byte. */
static void fill(struct csv *csv)
{
	size_t left = csv->end - csv->at;

	if (left > MAX_ROW || feof(csv->file))
		return;
	csv->at = memmove(csv->buffer, csv->at, left);
	csv->end = csv->at + left + fread(csv->at + left, 1, BUFFER_SIZE - left, csv->file);
	*csv->end = '\0';
	if (ferror(csv->file))
		die("cannot read %s: %s; check the path", csv->name, strerror(errno));
}

static bool starts_with(const struct csv *csv, const char *text)
{
	return !strncmp(csv->at, text, strlen(text));
}

void csv_open(struct csv *csv, const char *path, const char *name)
{
	*csv = (struct csv){
		.name = name,
		.file = strcmp(path, "-") ? fopen(path, "re") : stdin,
		.next_line = 1,
	};
	if (!csv->file)
		die("cannot read %s: %s; name a recording, or use -o for a file to write", name,
		    strerror(errno));
	csv->buffer = must(malloc(BUFFER_SIZE + 1));
	csv->at = csv->buffer;
	csv->end = csv->buffer;
	fill(csv);

	if (starts_with(csv, "\x1f\x8b") || starts_with(csv, "PK\3\4"))
		die("%s is compressed or a workbook; unpack it, or save it as CSV", name);
	csv->at += bom_length(csv->at, name);
	/* Excel's hint. What is left of it is an empty row. */
	if (starts_with(csv, "sep=,") || starts_with(csv, "sep=;") || starts_with(csv, "sep=\t"))
		csv->at += strlen("sep=");
}

void csv_close(struct csv *csv)
{
	fclose(csv->file);
	free(csv->buffer);
}

/* The comma comes last, because an event's name may have one, bare if it does not separate. */
static void choose_separator(struct csv *csv)
{
	bool quoted = false;

	csv->separator = ',';
	for (const char *at = csv->at; *at && (quoted || !strchr("\r\n", *at)); at++) {
		quoted ^= *at == '"';
		if (!quoted && (*at == ';' || (*at == '\t' && csv->separator == ',')))
			csv->separator = *at;
	}
	for (size_t c = 0; c < ARRAY_SIZE(csv->ends_cell); c++)
		csv->ends_cell[c] = !c || c == '\r' || c == '\n' || c == (size_t)csv->separator;
}

/* Moves the text to where its opening quote is, and returns what follows the closing one. */
static char *unquote(struct csv *csv, char *at)
{
	char *to = at++;

	while (at[0] != '"' || at[1] == '"') {
		at += *at == '"';
		if (!*at)
			csv_die(csv,
				"a quote is not closed, so the line is damaged or cut off; mend or delete it");
		csv->next_line += *at == '\n';
		*to++ = *at++;
	}
	*to = '\0';
	at += 1 + strspn(at + 1, " ");
	if (!csv->ends_cell[(unsigned char)*at])
		csv_die(csv, "a quote is out of place, so the line is damaged; mend or delete it");
	return at;
}

/* Returns what follows the cell. */
static char *scan_text(struct csv *csv, char **cell)
{
	char *at = *cell + strspn(*cell, " ");

	*cell = at;
	if (*at == '"')
		return unquote(csv, at);
	while (!csv->ends_cell[(unsigned char)*at])
		at++;
	for (char *last = at; last > *cell && last[-1] == ' ';)
		*--last = '\0';
	return at;
}

/* Returns whether any cell has something in it. */
static bool split_row(struct csv *csv)
{
	char *at = csv->at, after;
	unsigned int nr = 0;
	bool filled = false;

	csv->line = csv->next_line++;
	do {
		uint64_t number = 0;
		char *cell = at;

		if (nr == CSV_MAX_CELLS)
			csv_die(csv, "there are more than %d cells; keep fewer columns",
				CSV_MAX_CELLS);
		/* Nearly every cell is a number, which is worth reading in the same pass. */
		for (unsigned int digit; (digit = *at - '0') < 10; at++)
			number = 10 * number + digit;
		if (at == cell || at > cell + SAFE_DIGITS || !csv->ends_cell[(unsigned char)*at]) {
			number = CSV_NOT_PLAIN;
			at = scan_text(csv, &cell);
		}
		csv->numbers[nr] = number;
		after = *at;
		*at++ = '\0';
		filled |= *cell != '\0';
		csv->cells[nr++] = cell;
	} while (after == csv->separator);

	if ((size_t)(at - csv->at) > MAX_ROW)
		csv_die(csv, "the line has over %zu KiB, so it is no sample; mend or delete it",
			MAX_ROW >> 10);
	if (!after && at <= csv->end)
		csv_die(csv, "there is a zero byte, so the line is damaged; mend or delete it");
	csv->nr_cells = nr;
	csv->unended = !after;
	csv->at = after ? at + (after == '\r' && *at == '\n') : csv->end;
	return filled;
}

bool csv_next(struct csv *csv)
{
	bool first = !csv->separator;

	do {
		fill(csv);
		if (csv->at == csv->end)
			return false;
		if (first)
			choose_separator(csv);
	} while (!split_row(csv));
	return true;
}

/* pandas writes a column with empty cells as doubles. Three zeros could be a group of thousands. */
static bool is_zero_fraction(const char *text, uint64_t whole)
{
	return (*text == '.' || *text == ',') && whole < 1ULL << 53 &&
	       (!strcmp(text + 1, "0") || !strcmp(text + 1, "00"));
}

static enum reading classify(const char *text)
{
	const char *start = text + (*text == '-'), *rest = start + strspn(start, DIGITS MARKS);

	if (!strspn(start, DIGITS))
		return NO_NUMBER;
	if (!*rest)
		return start == text ? FORMATTED : NEGATIVE;
	if ((*rest == 'e' || *rest == 'E') && rest[1] && !rest[1 + strspn(rest + 1, "+-" DIGITS)])
		return ROUNDED;
	return NO_NUMBER;
}

enum reading read_number(const char *text, uint64_t *value)
{
	uint64_t number;
	char *end;

	if (!isdigit((unsigned char)*text))
		return classify(text);
	errno = 0;
	number = strtoull(text, &end, 10);
	if (errno)
		return TOO_LARGE;
	if (*end && !is_zero_fraction(end, number))
		return classify(text);
	*value = number;
	return WHOLE;
}

const char *const number_troubles[] = {
	[TOO_LARGE] = "does not fit in 64 bits; mend or delete the line",
	[ROUNDED] =
		"has an exponent, so digits may be lost; use the original file, or delete the column",
	[FORMATTED] =
		"is grouped or has a fraction; save the column as plain whole numbers, or delete it",
	[NEGATIVE] = "is negative, which no count is; mend the line, or delete the column",
	[NO_NUMBER] = "is not a number; mend or delete the line",
};
