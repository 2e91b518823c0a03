// SPDX-License-Identifier: MIT
/* Reading CSV. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "util/perf_output.h"
#include "util/text.h"
#include "csv.h"
#include "number.h"

#define MAX_ROW	    ((size_t)64 << 10)
#define BUFFER_SIZE (4 * MAX_ROW)
#define SAFE_DIGITS 19 /* so many always fit in 64 bits */

/* What programs and spreadsheets write in the place of a number. */
static const char no_values[] = " inf -inf infinity na n/a #n/a #nv null none - ? timeout error ";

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
	refuse_perf_output(csv->at, name);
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
static char choose_separator(const struct csv *csv, const char *start)
{
	bool quoted = false, has_comma = false;
	const char *at = start;
	char separator = 0;

	for (; *at && (!strchr("\r\n", *at) || (quoted && *start != '#')); at++) {
		quoted ^= *at == '"';
		has_comma |= !quoted && *at == ',';
		if (!quoted && (*at == ';' || (*at == '\t' && !separator)))
			separator = *at;
	}
	if (!separator && csv->decimal_comma &&
	    (!has_comma || start + strspn(start, "0123456789,eE+- ") == at))
		return ';';
	return (char)(separator ?: ',');
}

void csv_separate_by(struct csv *csv, char separator)
{
	csv->separator = separator;
	for (size_t c = 0; c < ARRAY_SIZE(csv->ends_cell); c++)
		csv->ends_cell[c] = !c || c == '\r' || c == '\n' || c == (size_t)separator;
}

/* Whether a cell that is alone in its row is a sample gone wrong, such as 12ms or #DIV/0!. */
static bool is_bad_value(const char *cell)
{
	AUTO_FREE char *word = format_text(" %s ", cell);
	const unsigned char *at = (const unsigned char *)cell;
	int letters = 0;

	if (strcasestr(no_values, word))
		return true;
	if (*at == '#')
		return isupper(at[1]) && !strchr(cell, ' ') && strchr("!?", cell[strlen(cell) - 1]);
	/* A date is a title. */
	if (!isdigit(at[strspn(cell, "+-.<>~")]) || strpbrk(cell, ":/") ||
	    (strchr(cell, '-') != strrchr(cell, '-') && !strpbrk(cell, "eE")))
		return false;
	for (; *at && letters < 3; at++)
		letters = isalpha(*at) ? letters + 1 : 0;
	return letters < 3;
}

/* Whether a unit or a remark follows a number. 4k_pages is a name. */
static bool has_unit(const char *cell)
{
	const char *rest = cell + strspn(cell, "+-.,<>~0123456789");

	if (!*rest || cell + strcspn(cell, "0123456789") >= rest)
		return false;
	return strchr(" #(", *rest) || !rest[strspn(rest, "abcdefghijklmnopqrstuvwxyz")];
}

/* Returns the cell without its quotes and outer spaces, and moves *at to what follows it. */
static char *peek_cell(const char **at, const char *ends, bool may_be_quoted)
{
	const char *start = *at + strspn(*at, " "), *end = NULL;

	if (may_be_quoted && *start == '"') {
		end = strchr(start + 1, '"');
		while (end && end[1] == '"')
			end = strchr(end + 2, '"');
	}
	if (end && strchr(ends, end[1 + strspn(end + 1, " ")])) {
		*at = end + strcspn(end, ends);
		start++;
	} else {
		end = start + strcspn(start, ends);
		*at = end;
	}
	while (end > start && end[-1] == ' ')
		end--;
	return must(strndup(start, end - start));
}

struct shape csv_shape(const struct csv *csv, const char *at, char separator)
{
	struct shape shape = { at, .separator = (char)(separator ?: choose_separator(csv, at)) };
	const char ends[] = { shape.separator, '\r', '\n', '\0' };

	do {
		bool is_first = !shape.nr_cells++, is_number;
		AUTO_FREE char *cell = NULL;
		struct number number;

		at += !is_first;
		shape.is_prose |= !is_first && *at == ' ';
		cell = peek_cell(&at, ends, !shape.is_comment);
		is_number = read_number(cell, &number) != NO_NUMBER;
		if (is_first) {
			shape.is_comment =
				shape.start[strspn(shape.start, " ")] == '#' && !is_bad_value(cell);
			is_number |= *cell && *at != shape.separator && is_bad_value(cell);
			shape.starts_with_number = is_number;
		}
		shape.nr_numbers += is_number;
		shape.width = *cell ? shape.nr_cells : shape.width;
		if (*cell)
			shape.has_unit = is_first && has_unit(cell);
		shape.has_space |= !!strchr(cell + strspn(cell, "# "), ' ');
		shape.has_ticks |= !strcasecmp(cell, "tsc_ticks");
	} while (*at == shape.separator);
	shape.next = at + !!*at + (at[0] == '\r' && at[1] == '\n');
	return shape;
}

uint64_t csv_line_of(const struct csv *csv, const char *at)
{
	uint64_t line = csv->next_line;

	for (const char *each = csv->at; each < at; each++)
		line += *each == '\n' || (*each == '\r' && each[1] != '\n');
	return line;
}

static void check_length(const struct csv *csv, const char *end)
{
	if ((size_t)(end - csv->at) > MAX_ROW)
		csv_die(csv, "the line has over %zu KiB, so it is no sample; mend or delete it",
			MAX_ROW >> 10);
}

void csv_skip_to(struct csv *csv, const char *at)
{
	/* The rest of a comment that the buffer cuts must not pass for a row. */
	if (at == csv->end && !feof(csv->file)) {
		csv->line = csv->next_line;
		check_length(csv, at);
	}
	csv->next_line = csv_line_of(csv, at);
	csv->at += at - csv->at;
	fill(csv);
}

/* Under a column of text, #1 may be a label. */
static bool skip_comment(struct csv *csv)
{
	struct shape row = csv_shape(csv, csv->at, csv->separator);

	if (!row.is_comment)
		return false;
	if (row.nr_cells == csv->text_width) {
		if (strchr(csv->at, '#')[1] != ' ' && (row.nr_numbers || row.width == 1))
			return false;
		csv->line = csv->next_line;
		if (row.nr_numbers)
			csv_die(csv,
				"this may be a comment or a sample; delete it, or quote its first cell");
	}
	csv_skip_to(csv, row.next);
	return true;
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

	check_length(csv, at);
	if (!after && at <= csv->end)
		csv_die(csv, "there is a zero byte, so the line is damaged; mend or delete it");
	csv->nr_cells = nr;
	csv->unended = !after;
	csv->at = after ? at + (after == '\r' && *at == '\n') : csv->end;
	return filled;
}

bool csv_next(struct csv *csv)
{
	for (;;) {
		const char *at;

		fill(csv);
		if (csv->at == csv->end)
			return false;
		for (at = csv->at; *at == ' ';)
			at++;
		if (!(*at == '#' && csv->line && skip_comment(csv)) && split_row(csv))
			return true;
	}
}
