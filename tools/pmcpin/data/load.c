// SPDX-License-Identifier: MIT
/* From rows of cells to samples. A cell is read exactly, or the user is told. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"
#include "util/words.h"
#include "userlib/util/csv.h"
#include "number.h"
#include "samples.h"

/* Spreadsheets keep 15 digits. This many longer numbers do not all end in 0 by chance. */
#define SIXTEEN_DIGITS	  1000000000000000ULL
#define TELLING_ROUNDINGS 8

#define LATE_HEADER "this is a header row; keep one only, and nothing above it"

static const struct {
	const char *name;
	enum role role;
} known_columns[] = {
	{ "thread", IDENTITY },	   { "tag", IDENTITY },	     { "label", TEXT },
	{ "tsc_start", IDENTITY }, { "tsc_ticks", MEASURE }, { "kernel_entries", TALLY },
	{ "switches", TALLY },	   { "migrations", TALLY },
};

/* One column of the file that is being read. */
struct field {
	struct column *column; /* NULL if it has no name */
	bool undecided;	       /* its first cell will tell whether it holds text */
	uint64_t guessed_line; /* the line that made it text */
	uint64_t words, numbers;
	uint64_t long_numbers, long_round_numbers;
	uint64_t rounded_line;
};

struct loader {
	struct samples *samples;
	struct source *source;
	struct csv csv;
	uint64_t header_line;
	/* The file's own come first, then the columns that only earlier files have. */
	struct field fields[2 * CSV_MAX_CELLS];
	unsigned int nr_own, nr_fields;
};

/* The recorder puts an apostrophe before what a spreadsheet would take for a formula. */
static const char *unguarded(const char *text)
{
	return text + (text[0] == '\'' && (!text[1] || csv_needs_apostrophe(text + 1)));
}

/* "Kernel Entries" is kernel_entries. Any other name stays as it is. */
static void respell(char *name)
{
	char *space = strchr(name, ' ');

	if (!space)
		return;
	*space = '_';
	for (size_t i = 0; i < ARRAY_SIZE(known_columns); i++) {
		if (!strcasecmp(name, known_columns[i].name))
			return;
	}
	*space = ' ';
}

static bool has_field(const struct loader *loader, const struct column *column)
{
	for (unsigned int i = 0; i < loader->nr_fields; i++) {
		if (loader->fields[i].column == column)
			return true;
	}
	return false;
}

/* Whether the file has that column, or one that is kept apart from it. */
static bool has_name(const struct loader *loader, const struct column *column)
{
	for (unsigned int i = 0; i < loader->nr_fields && i < loader->nr_own; i++) {
		if (loader->fields[i].column && loader->fields[i].column->first == column->first)
			return true;
	}
	return false;
}

static struct field new_field(struct loader *loader, const char *name)
{
	struct samples *samples = loader->samples;
	struct column *column = find_column(samples, name);

	if (column && !has_name(loader, column))
		return (struct field){ .column = column };
	if (column && !strcmp(column->name, name))
		csv_die(&loader->csv, "two columns are called '%s'; rename one", printable(name));
	if (samples->nr)
		add_note(samples, "the files before %s have no column '%s'", loader->csv.name,
			 name);

	for (size_t i = 0; i < ARRAY_SIZE(known_columns); i++) {
		if (!strcasecmp(name, known_columns[i].name))
			return (struct field){ .column = add_column(samples, name,
								    known_columns[i].role) };
	}
	return (struct field){ .column = add_column(samples, name, MEASURE), .undecided = true };
}

static void read_header(struct loader *loader)
{
	struct samples *samples = loader->samples;
	struct csv *csv = &loader->csv;
	uint64_t number;

	if (!csv_next(csv))
		die("%s is empty; give a file that pmcpin_recorder_save() has written", csv->name);
	if (csv->cells[0][0] == '{')
		die("%s is JSON; give the CSV file of a recording", csv->name);
	loader->header_line = csv->line;
	loader->nr_own = csv->nr_cells;
	for (unsigned int i = 0; i < csv->nr_cells; i++) {
		AUTO_FREE char *name = valid_utf8(unguarded(csv->cells[i]));

		if (read_number(name, &number) == WHOLE)
			csv_die(csv, "%s is no name for a column; put the header row first", name);
		if (*name) {
			struct field *field = &loader->fields[i];

			respell(name);
			*field = new_field(loader, name);
			field->column = pooled_column(samples, loader->source, field->column, name);
		}
		loader->nr_fields++;
	}
	for (unsigned int i = 0; i < samples->nr_columns; i++) {
		struct column *column = &samples->columns[i];

		if (has_field(loader, column))
			continue;
		if (column == column->first && !has_name(loader, column))
			add_note(samples, "%s has no column '%s'", csv->name, column->name);
		loader->fields[loader->nr_fields++].column = column;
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

static void read_text(struct loader *loader, struct field *field, uint32_t row, const char *cell)
{
	uint64_t number;

	if (field->guessed_line && read_number(cell, &number) == WHOLE)
		field->numbers++;
	else
		field->words++;
	set_text(loader->samples, field->column, row, unguarded(cell));
}

static void read_cell(struct loader *loader, unsigned int index, uint32_t row)
{
	struct field *field = &loader->fields[index];
	const char *cell = loader->csv.cells[index];
	uint64_t number = loader->csv.numbers[index];
	struct column *column = field->column;
	enum reading reading = WHOLE;

	if (number == CSV_NOT_PLAIN && column->role != TEXT)
		reading = read_number(cell, &number);
	if (field->undecided && reading == NO_NUMBER) {
		column->role = TEXT;
		field->guessed_line = loader->csv.line;
	}
	field->undecided = false;
	if (column->role == TEXT) {
		read_text(loader, field, row, cell);
		return;
	}

	if (reading == NO_NUMBER)
		refuse_late_header(&loader->csv);
	/* Spreadsheets round nearly every tsc_start, and the report can do without it. */
	if (reading == ROUNDED && !strcasecmp(column->name, "tsc_start"))
		field->rounded_line = field->rounded_line ?: loader->csv.line;
	else if (reading != WHOLE)
		csv_die(&loader->csv, "'%.40s' under '%s' %s", printable(cell),
			printable(column->name), number_trouble(reading));
	if (number >= SIXTEEN_DIGITS) {
		field->long_numbers++;
		field->long_round_numbers += number % 10 == 0;
	}
	set_number(loader->samples, column, row, number);
}

static void read_row(struct loader *loader)
{
	const struct csv *csv = &loader->csv;
	uint32_t row = add_row(loader->samples, csv->line);

	if (csv->nr_cells != loader->nr_own) {
		refuse_late_header(csv);
		csv_die(csv,
			"there %s %u cell%s, but the header in line %" PRIu64
			" has %u; mend or delete the line that is damaged or cut off",
			csv->nr_cells == 1 ? "is" : "are", csv->nr_cells, plural(csv->nr_cells),
			loader->header_line, loader->nr_own);
	}
	for (unsigned int i = 0; i < loader->nr_fields; i++) {
		struct field *field = &loader->fields[i];
		bool filled = i < loader->nr_own && *csv->cells[i];

		if (!field->column)
			field->words += filled;
		else if (filled)
			read_cell(loader, i, row);
		else
			set_absent(loader->samples, field->column, row);
	}
	if (csv->unended)
		add_note(loader->samples,
			 "%s: line %" PRIu64 " has no line end, so its last cell may be cut off",
			 csv->name, csv->line);
}

/* Whether that line has made text of every column that has a name, in a file with several. */
static bool is_all_text(const struct loader *loader, uint64_t line)
{
	for (unsigned int i = 0; i < loader->nr_own; i++) {
		if (loader->fields[i].column && loader->fields[i].guessed_line != line)
			return false;
	}
	return loader->nr_own > 1;
}

/* What shows only in a column as a whole. */
static void review_field(struct loader *loader, const struct field *field)
{
	const struct source *source = loader->source;
	struct samples *samples = loader->samples;
	struct column *column = field->column;

	if (!column) {
		if (field->words)
			add_note(samples, "%s: column %td has no name, and is left out",
				 source->name, field - loader->fields + 1);
		return;
	}
	if (field->guessed_line && field->numbers >= field->words) {
		loader->csv.line = field->guessed_line;
		if (is_all_text(loader, field->guessed_line))
			csv_die(&loader->csv, LATE_HEADER);
		csv_die(&loader->csv, "'%.40s' under '%s' %s", printable(column->texts[0]),
			printable(column->name), number_trouble(NO_NUMBER));
	}
	if (field->guessed_line)
		add_note(samples,
			 "%s: line %" PRIu64
			 " has text under '%s', so that column has no percentiles",
			 source->name, field->guessed_line, column->name);
	if (field->rounded_line) {
		add_note(samples,
			 "%s: line %" PRIu64 " has a rounded '%s', so that column is left out",
			 source->name, field->rounded_line, column->name);
		for (uint32_t i = 0; i < source->nr; i++)
			set_absent(samples, column, source->first + i);
	} else if (field->long_numbers >= TELLING_ROUNDINGS &&
		   field->long_numbers == field->long_round_numbers) {
		add_note(samples,
			 "%s: all long numbers under '%s' end in 0, as if rounded to 15 digits",
			 source->name, column->name);
	}
}

static void load_file(struct samples *samples, struct source *source)
{
	struct loader loader = { .samples = samples, .source = source };
	bool usable = false;

	csv_open(&loader.csv, source->path, source->name);
	open_description(samples, source);
	read_header(&loader);
	source->first = samples->nr;
	while (csv_next(&loader.csv))
		read_row(&loader);
	source->nr = samples->nr - source->first;

	for (unsigned int i = 0; i < loader.nr_own; i++) {
		review_field(&loader, &loader.fields[i]);
		usable |= loader.fields[i].column && !loader.fields[i].guessed_line;
	}
	if (!usable)
		die("%s has no column of numbers below its header in line %" PRIu64
		    "; give a CSV file with commas, semicolons or tabs",
		    source->name, loader.header_line);
	csv_close(&loader.csv);
	close_description(samples, source);
}

void load_samples(struct samples *samples, char **paths, unsigned int nr)
{
	samples->sources = must(calloc(nr, sizeof(*samples->sources)));
	samples->nr_sources = nr;
	for (unsigned int i = 0; i < nr; i++) {
		samples->sources[i].path = paths[i];
		samples->sources[i].name =
			printable(strcmp(paths[i], "-") ? paths[i] : "standard input");
		load_file(samples, &samples->sources[i]);
	}
	if (!samples->nr)
		die("%s has a header but no samples; record some before saving",
		    samples->sources->name);
	compare_descriptions(samples);
}
