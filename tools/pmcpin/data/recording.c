// SPDX-License-Identifier: MIT
/* The loader of the recorder's CSV files. A cell is read exactly, or the user is told. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/text.h"
#include "userlib/util/csv.h"
#include "csv.h"
#include "dataset.h"
#include "known_columns.h"
#include "number.h"

/* Spreadsheets keep 15 digits. This many longer numbers do not all end in 0 by chance. */
#define SIXTEEN_DIGITS	  1000000000000000ULL
#define MIN_ROUND_NUMBERS 8

#define SUM_TOLERANCE 0.0001

#define DOUBTFUL(mark) \
	"is grouped or has a fraction; ungroup it, or give --decimal=" mark " for a fraction"
#define LATE_HEADER "this is a header row; keep one only, and put # before a title"

/* One column of the file that is being read. */
struct field {
	struct column *column; /* NULL if it has no name */
	bool undecided;	       /* its first cell will tell whether it holds text */
	uint64_t guessed_line; /* the line that made it text */
	uint64_t words, numbers;
	uint64_t long_numbers, long_round_numbers;
	uint64_t rounded_line, missing_line, shortened_line, too_long_line;

	/* Cells such as 1,234; the first of them; and whether others show what a mark is for. */
	uint64_t nr_doubtful, doubtful_line;
	char doubtful[sizeof("123,456")];
	bool has_point, has_comma, has_both_doubts;
};

struct loader {
	struct dataset *dataset;
	struct source *source;
	struct csv csv;
	uint64_t header_line; /* or that of the first sample, without @has_header */
	bool has_header;
	bool has_cr;		/* the first row ends as a spreadsheet's does */
	bool has_decimal_comma; /* within a cell */
	struct field fields[CSV_MAX_CELLS];
	unsigned int nr_fields;
};

/* The recorder puts an apostrophe before what a spreadsheet would take for a formula. */
static const char *without_apostrophe(const char *text)
{
	return text + (text[0] == '\'' && (!text[1] || csv_needs_apostrophe(text + 1)));
}

/* Whether the file has that column, or one that is kept apart from it. */
static bool has_name(const struct loader *loader, const struct column *column)
{
	for (unsigned int i = 0; i < loader->nr_fields; i++) {
		if (loader->fields[i].column && loader->fields[i].column->first == column->first)
			return true;
	}
	return false;
}

static struct field new_field(struct loader *loader, char *name)
{
	const struct known_column *known = recognize_column(&loader->csv, name);
	struct dataset *dataset = loader->dataset;
	struct column *column = find_column(dataset, name);

	if (column && !has_name(loader, column))
		return (struct field){ .column = column };
	if (column && !strcmp(column->name, name))
		csv_die(&loader->csv, "two columns are called '%s'; rename one", printable(name));
	if (dataset->nr)
		add_note(dataset, "the files before %s have no column '%s'", loader->csv.name,
			 name);
	column = add_column(dataset, name, known ? known->role : MEASURE);
	return (struct field){ .column = column, .undecided = !known };
}

/* A row of numbers is a sample, unless it can be read in another way. */
static void check_first_sample(const struct csv *csv, const struct shape *shape)
{
	unsigned int nr = 0;

	if (shape->width > 1 && csv->separator == ',' && csv->numbers[0] != CSV_NOT_PLAIN &&
	    (shape->width == 2 || strspn(csv->cells[1], "0123456789") == 3))
		csv_die(csv,
			"'%s,%.20s' may be one number or two; add a header row, or give --decimal=, for a fraction",
			csv->cells[0], printable(csv->cells[1]));
	while (nr < shape->width && csv->numbers[nr] == nr)
		nr++;
	if (nr > 1 && nr == shape->width)
		csv_die(csv,
			"this may be a sample or the columns' numbers; give the columns names");
}

/* The caller frees it. It is empty for a column that has none. */
static char *name_of(const struct loader *loader, const struct shape *shape, unsigned int index)
{
	const char *cell = loader->csv.cells[index], *bare = cell + strspn(cell, "# ");
	struct number number;

	if (!loader->has_header && index < shape->width)
		return shape->width > 1 ? format_text("column%u", index + 1) : format_text("value");
	if (read_number(cell, &number) != NO_NUMBER)
		csv_die(&loader->csv,
			"%s is no name for a column; put the header row first, or # before a title",
			printable(cell));
	if (!index && !strncmp(cell, "# ", 2) && !strchr(bare, ' '))
		cell = bare;
	return valid_utf8(without_apostrophe(cell));
}

static bool may_be_text(const struct field *field)
{
	return !field->column || field->undecided || field->column->role == TEXT;
}

/* Without a header, this leaves the first sample as the latest row. */
static void read_header(struct loader *loader)
{
	struct dataset *dataset = loader->dataset;
	struct csv *csv = &loader->csv;
	uint64_t title_line;
	struct shape shape = csv_find_table(csv, &title_line);

	loader->has_cr = csv->at[strcspn(csv->at, "\r\n")] == '\r';
	if (!csv_next(csv))
		die("%s is empty; give a file that pmcpin_recorder_save() has written", csv->name);
	loader->header_line = csv->line;
	loader->nr_fields = csv->nr_cells;
	loader->has_header = shape.nr_numbers < shape.width && !shape.has_unit;
	if (!loader->has_header)
		check_first_sample(csv, &shape);
	if (title_line)
		add_note(dataset,
			 "%s: line %" PRIu64 " is taken as a title, and line %" PRIu64
			 " as the header",
			 csv->name, title_line, csv->line);
	for (unsigned int i = 0; i < csv->nr_cells; i++) {
		AUTO_FREE char *name = name_of(loader, &shape, i);

		if (*name) {
			struct field *field = &loader->fields[i];

			*field = new_field(loader, name);
			field->column = pooled_column(dataset, loader->source, field->column, name);
		}
		if (dataset->nr_columns > MAX_COLUMNS)
			die("the files have more than %d columns; keep fewer", MAX_COLUMNS);
	}
	if (may_be_text(loader->fields) && (csv->nr_cells > 1 || !loader->fields->undecided))
		csv->text_width = csv->nr_cells;
	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (column == column->first && !has_name(loader, column))
			add_note(dataset, "%s has no column '%s'", csv->name, column->name);
	}
}

/* What looks like damage may be the header below a title, or that of a second file. */
static void refuse_late_header(const struct csv *csv)
{
	for (unsigned int i = 0; i < csv->nr_cells; i++) {
		if (!strcmp(csv->cells[i], "tsc_ticks") || !strcmp(csv->cells[i], "kernel_entries"))
			csv_die(csv, LATE_HEADER);
	}
}

static __attribute__((noreturn)) void refuse_cell(const struct csv *csv, const char *cell,
						  const struct column *column, const char *trouble)
{
	csv_die(csv, "'%.40s' under '%s' %s", printable(cell), printable(column->name), trouble);
}

/* The recorder writes whole numbers, with all of their digits. */
static bool is_recorded(const struct column *column)
{
	return column->role != MEASURE || column->encoding ||
	       !strcasecmp(column->first->name, "tsc_ticks");
}

/* Keep what check_field() needs to know of how a number is written. */
static void note_spelling(struct field *field, const char *cell, const struct number *number,
			  uint64_t line)
{
	if (number->doubtful) {
		if (!field->nr_doubtful++) {
			field->doubtful_line = line;
			snprintf(field->doubtful, sizeof(field->doubtful), "%s", cell);
		}
		field->has_both_doubts |= !strchr(field->doubtful, number->mark);
	} else {
		field->has_point |= number->mark == '.';
		field->has_comma |= number->mark == ',';
	}
	if (number->shortened && !field->shortened_line)
		field->shortened_line = line;
	if (number->too_long && !field->too_long_line)
		field->too_long_line = line;
}

/* Any cell but bare digits in a column of whole numbers. Returns whether it has a *value. */
static bool read_other_cell(struct loader *loader, struct field *field, const char *cell,
			    uint64_t *value)
{
	struct column *column = field->column;
	const struct csv *csv = &loader->csv;
	enum reading reading = NO_NUMBER;
	struct number number = {};

	if (column->role != TEXT || field->guessed_line)
		reading = read_number(cell, &number);
	if (field->undecided && reading == NO_NUMBER) {
		column->role = TEXT;
		field->guessed_line = csv->line;
	}
	if (column->role == TEXT) {
		*(reading <= FRACTION ? &field->numbers : &field->words) += 1;
		*value = text_value(column, without_apostrophe(cell));
		return true;
	}
	if (reading == NO_NUMBER)
		refuse_late_header(csv);
	if (reading == MISSING) {
		field->missing_line = field->missing_line ?: csv->line;
		return false;
	}
	if (reading == WHOLE && number.shortened && is_recorded(column))
		reading = ROUNDED;
	/* Spreadsheets round nearly every tsc_start, and the report can do without it. */
	if (reading == ROUNDED && !strcasecmp(column->name, "tsc_start")) {
		field->rounded_line = field->rounded_line ?: csv->line;
		return false;
	}
	if (reading > FRACTION)
		refuse_cell(csv, cell, column, number_troubles[reading]);
	if (reading == FRACTION && column->role != MEASURE)
		refuse_cell(csv, cell, column,
			    "is grouped or has a fraction; save whole numbers, or rename it");
	if (column->has_fractions ? number.whole >= MAX_EXACT :
				    reading == FRACTION && !allow_fractions(column))
		refuse_cell(csv, cell, column,
			    "puts fractions beside numbers from 2^53 on; keep one kind");
	note_spelling(field, cell, &number, csv->line);
	loader->has_decimal_comma |= number.mark == ',';
	*value = column->has_fractions ? bits_of_real(number.real) : number.whole;
	return true;
}

static void read_cell(struct loader *loader, unsigned int index)
{
	struct field *field = &loader->fields[index];
	uint64_t value = loader->csv.numbers[index];
	struct column *column = field->column;

	if ((value == CSV_NOT_PLAIN || column->role == TEXT || column->has_fractions) &&
	    !read_other_cell(loader, field, loader->csv.cells[index], &value))
		return;
	if (field->undecided) {
		field->undecided = false;
		loader->csv.text_width = may_be_text(loader->fields) ? loader->nr_fields : 0;
	}
	if (value >= SIXTEEN_DIGITS && !column->has_fractions) {
		field->long_numbers++;
		field->long_round_numbers += value % 10 == 0;
	}
	append_value(column, value);
}

static void read_row(struct loader *loader)
{
	const struct csv *csv = &loader->csv;

	if (csv->nr_cells != loader->nr_fields) {
		const char *cure = "mend or delete the line that is damaged or cut off";

		refuse_late_header(csv);
		if (loader->nr_fields == 1 && csv->nr_cells == 2 && csv->separator == ',')
			cure = "remove the comma, or give --decimal=, if it starts a fraction";
		else if (loader->has_header && loader->dataset->nr == loader->source->first)
			cure = "mend or delete the line that is damaged, or put # before a title";
		csv_die(csv, "there %s %u cell%s, but the %s in line %" PRIu64 " has %u; %s",
			csv->nr_cells == 1 ? "is" : "are", csv->nr_cells, plural(csv->nr_cells),
			loader->has_header ? "header" : "sample", loader->header_line,
			loader->nr_fields, cure);
	}
	for (unsigned int i = 0; i < loader->nr_fields; i++) {
		if (!loader->fields[i].column)
			loader->fields[i].words += *csv->cells[i] != '\0';
		else if (*csv->cells[i])
			read_cell(loader, i);
	}
	append_value(&loader->dataset->lines, csv->line);
	end_row(loader->dataset);
	if (csv->unended)
		add_note(loader->dataset,
			 "%s: line %" PRIu64 " has no line end, so its last cell may be cut off",
			 csv->name, csv->line);
}

/* Whether that line has made text of every column that has a name, in a file with several. */
static bool is_all_text(const struct loader *loader, uint64_t line)
{
	for (unsigned int i = 0; i < loader->nr_fields; i++) {
		if (loader->fields[i].column && loader->fields[i].guessed_line != line)
			return false;
	}
	return loader->nr_fields > 1;
}

/*
 * 1,234 and 1.234 are fractions if the user says so, or another cell of the column shows it. So is
 * a whole column as "%.3f" prints it, in a file that has no sign of a spreadsheet which groups so.
 */
static void check_doubtful(struct loader *loader, const struct field *field)
{
	const struct source *source = loader->source;
	const struct column *column = field->column;
	char mark = *strpbrk(field->doubtful, ".,"), given = loader->dataset->decimal_mark;
	bool has_commas = loader->nr_fields > 1 && loader->csv.separator == ',';
	bool is_shown = field->has_point != field->has_comma && field->has_point == (mark == '.');
	uint32_t nr = 0;

	if (!field->has_both_doubts && (given ? given == mark : is_shown))
		return;
	for (uint32_t i = 0; i < source->nr; i++)
		nr += has_value(column, source->first + i);
	if (!given && mark == '.' && !field->has_both_doubts && field->nr_doubtful == nr &&
	    column->has_fractions && !is_recorded(column) && loader->csv.separator != ';' &&
	    (has_commas || !loader->has_cr)) {
		field->column->maybe_grouped = true;
		if (!has_commas)
			add_note(loader->dataset,
				 "%s: %s and the like under '%s' are fractions, not thousands",
				 source->name, field->doubtful, column->name);
		return;
	}
	loader->csv.line = field->doubtful_line;
	if (given || field->has_both_doubts)
		refuse_cell(&loader->csv, field->doubtful, column,
			    "is grouped, or another cell is; save plain numbers");
	refuse_cell(&loader->csv, field->doubtful, column,
		    mark == '.' ? DOUBTFUL(".") : DOUBTFUL(","));
}

static void note_line(const struct loader *loader, const struct field *field, uint64_t line,
		      const char *what, const char *result)
{
	if (line)
		add_note(loader->dataset, "%s: line %" PRIu64 " has %s '%s', %s",
			 loader->source->name, line, what, field->column->name, result);
}

/* What shows only in a column as a whole. */
static void check_field(struct loader *loader, const struct field *field)
{
	const struct source *source = loader->source;
	struct dataset *dataset = loader->dataset;
	struct column *column = field->column;

	if (!column) {
		if (field->words)
			add_note(dataset, "%s: column %td has no name, and is left out",
				 source->name, field - loader->fields + 1);
		return;
	}
	if (field->guessed_line && field->numbers >= field->words) {
		loader->csv.line = field->guessed_line;
		if (is_all_text(loader, field->guessed_line))
			csv_die(&loader->csv, LATE_HEADER);
		refuse_cell(&loader->csv, column->texts[0], column,
			    "is not a number; mend or delete the line, or put # before a title");
	}
	if (field->nr_doubtful)
		check_doubtful(loader, field);
	note_line(loader, field, field->guessed_line, "text under",
		  "so that column has no percentiles");
	note_line(loader, field, field->missing_line, "the first nan under",
		  "and each counts as an empty cell");
	note_line(loader, field, field->shortened_line, "an exponent for whole digits under",
		  "so what wrote it may have rounded");
	note_line(loader, field, field->too_long_line, "more digits than a double holds under",
		  "so those after the 15th may change");
	note_line(loader, field, field->rounded_line, "a rounded", "so that column is left out");
	if (field->rounded_line) {
		for (uint32_t i = 0; i < source->nr; i++)
			set_empty(column, source->first + i);
	} else if (field->long_numbers >= MIN_ROUND_NUMBERS &&
		   field->long_numbers == field->long_round_numbers) {
		add_note(dataset,
			 "%s: all long numbers under '%s' end in 0, as if rounded to 15 digits",
			 source->name, column->name);
	}
}

/* A spreadsheet's last row of sums would pass for the worst sample. */
static void refuse_total(struct loader *loader)
{
	const struct column *names = loader->fields->column;
	uint32_t last = loader->dataset->nr - 1;

	if (loader->source->nr < 3 || !names || names->role != TEXT || !has_value(names, last) ||
	    (!strcasestr(names->texts[value_at(names, last)], "total") &&
	     strncasecmp(names->texts[value_at(names, last)], "sum", 3) != 0))
		return;
	loader->csv.line = value_at(&loader->dataset->lines, last);
	for (unsigned int i = 1; i < loader->nr_fields; i++) {
		const struct column *column = loader->fields[i].column;
		double sum = 0;

		if (!column || is_recorded(column))
			continue;
		for (uint32_t row = loader->source->first; row < last; row++)
			sum += real_of(column, value_at(column, row));
		if (fabs(real_of(column, value_at(column, last)) - sum) < sum * SUM_TOLERANCE)
			csv_die(&loader->csv, "this is the total of the samples above; delete it");
	}
}

static void load_file(struct dataset *dataset, struct source *source)
{
	struct loader loader = { .dataset = dataset, .source = source };
	bool usable = false;

	csv_open(&loader.csv, source->path, source->name);
	loader.csv.decimal_comma = dataset->decimal_mark == ',';
	open_description(dataset, source);
	read_header(&loader);
	source->first = dataset->nr;
	for (bool pending = !loader.has_header; pending || csv_next(&loader.csv); pending = false)
		read_row(&loader);
	source->nr = dataset->nr - source->first;
	/* Only a fraction in quotes shows that the other commas start none. */
	loader.csv.line = loader.header_line;
	if (loader.csv.decimal_comma && loader.csv.separator == ',' && !loader.has_decimal_comma)
		csv_die(&loader.csv,
			"commas separate these cells, so they start no fractions; quote a name that has one, or leave out --decimal");
	for (unsigned int i = 0; i < loader.nr_fields; i++) {
		check_field(&loader, &loader.fields[i]);
		usable |= loader.fields[i].column && !loader.fields[i].guessed_line;
	}
	refuse_total(&loader);
	if (!usable)
		die("%s has no column of numbers from line %" PRIu64
		    " on; give bare numbers, with commas, semicolons or tabs between them",
		    source->name, loader.header_line);
	csv_close(&loader.csv);
	close_description(dataset, source);
}

void load_recordings(struct dataset *dataset, char **paths, unsigned int nr)
{
	add_sources(dataset, paths, nr);
	for (unsigned int i = 0; i < nr; i++)
		load_file(dataset, &dataset->sources[i]);
	if (!dataset->nr)
		die("%s has a header but no samples; record some before saving",
		    dataset->sources->name);
	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (column->has_fractions)
			choose_step(column);
	}
	compare_descriptions(dataset);
}
