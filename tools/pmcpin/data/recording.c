// SPDX-License-Identifier: MIT
/* The loader of the recorder's CSV files. A cell is read exactly, or the user is told. */
#include <inttypes.h>
#include <string.h>

#include "util/text.h"
#include "userlib/util/csv.h"
#include "csv.h"
#include "dataset.h"

/* Spreadsheets keep 15 digits. This many longer numbers do not all end in 0 by chance. */
#define SIXTEEN_DIGITS	  1000000000000000ULL
#define MIN_ROUND_NUMBERS 8

#define LATE_HEADER "this is a header row; keep one only, and nothing above it"

static const struct known_column {
	const char *name;
	enum role role;
} known_columns[] = {
	{ "thread", IDENTITY },	     { "tag", IDENTITY },
	{ "label", TEXT },	     { "tsc_start", IDENTITY },
	{ "tsc_ticks", MEASURE },    { "kernel_entries", DISTURBANCE },
	{ "switches", DISTURBANCE }, { "migrations", DISTURBANCE },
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
	struct dataset *dataset;
	struct source *source;
	struct csv csv;
	uint64_t header_line;
	struct field fields[CSV_MAX_CELLS];
	unsigned int nr_fields;
};

/* The recorder puts an apostrophe before what a spreadsheet would take for a formula. */
static const char *without_apostrophe(const char *text)
{
	return text + (text[0] == '\'' && (!text[1] || csv_needs_apostrophe(text + 1)));
}

/* This changes "Kernel Entries" to Kernel_Entries. An unknown name stays, and gives NULL. */
static const struct known_column *recognize_name(char *name)
{
	char *space = strchr(name, ' ');

	if (space)
		*space = '_';
	for (size_t i = 0; i < ARRAY_SIZE(known_columns); i++) {
		if (!strcasecmp(name, known_columns[i].name))
			return &known_columns[i];
	}
	if (space)
		*space = ' ';
	return NULL;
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
	const struct known_column *known = recognize_name(name);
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

static void read_header(struct loader *loader)
{
	struct dataset *dataset = loader->dataset;
	struct csv *csv = &loader->csv;
	uint64_t number;

	if (!csv_next(csv))
		die("%s is empty; give a file that pmcpin_recorder_save() has written", csv->name);
	if (csv->cells[0][0] == '{')
		die("%s is JSON; give the CSV file of a recording", csv->name);
	loader->header_line = csv->line;
	loader->nr_fields = csv->nr_cells;
	for (unsigned int i = 0; i < csv->nr_cells; i++) {
		AUTO_FREE char *name = valid_utf8(without_apostrophe(csv->cells[i]));

		if (read_number(name, &number) == WHOLE)
			csv_die(csv, "%s is no name for a column; put the header row first", name);
		if (*name) {
			struct field *field = &loader->fields[i];

			*field = new_field(loader, name);
			field->column = pooled_column(dataset, loader->source, field->column, name);
		}
		if (dataset->nr_columns > MAX_COLUMNS)
			die("the files have more than %d columns; keep fewer", MAX_COLUMNS);
	}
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

static void read_cell(struct loader *loader, unsigned int index)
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
		if (field->guessed_line && read_number(cell, &number) == WHOLE)
			field->numbers++;
		else
			field->words++;
		append_value(column, text_value(column, without_apostrophe(cell)));
		return;
	}

	if (reading == NO_NUMBER)
		refuse_late_header(&loader->csv);
	/* Spreadsheets round nearly every tsc_start, and the report can do without it. */
	if (reading == ROUNDED && !strcasecmp(column->name, "tsc_start"))
		field->rounded_line = field->rounded_line ?: loader->csv.line;
	else if (reading != WHOLE)
		csv_die(&loader->csv, "'%.40s' under '%s' %s", printable(cell),
			printable(column->name), number_troubles[reading]);
	if (number >= SIXTEEN_DIGITS) {
		field->long_numbers++;
		field->long_round_numbers += number % 10 == 0;
	}
	append_value(column, number);
}

static void read_row(struct loader *loader)
{
	const struct csv *csv = &loader->csv;

	if (csv->nr_cells != loader->nr_fields) {
		refuse_late_header(csv);
		csv_die(csv,
			"there %s %u cell%s, but the header in line %" PRIu64
			" has %u; mend or delete the line that is damaged or cut off",
			csv->nr_cells == 1 ? "is" : "are", csv->nr_cells, plural(csv->nr_cells),
			loader->header_line, loader->nr_fields);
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
		csv_die(&loader->csv, "'%.40s' under '%s' %s", printable(column->texts[0]),
			printable(column->name), number_troubles[NO_NUMBER]);
	}
	if (field->guessed_line)
		add_note(dataset,
			 "%s: line %" PRIu64
			 " has text under '%s', so that column has no percentiles",
			 source->name, field->guessed_line, column->name);
	if (field->rounded_line) {
		add_note(dataset,
			 "%s: line %" PRIu64 " has a rounded '%s', so that column is left out",
			 source->name, field->rounded_line, column->name);
		for (uint32_t i = 0; i < source->nr; i++)
			set_empty(column, source->first + i);
	} else if (field->long_numbers >= MIN_ROUND_NUMBERS &&
		   field->long_numbers == field->long_round_numbers) {
		add_note(dataset,
			 "%s: all long numbers under '%s' end in 0, as if rounded to 15 digits",
			 source->name, column->name);
	}
}

static void load_file(struct dataset *dataset, struct source *source)
{
	struct loader loader = { .dataset = dataset, .source = source };
	bool usable = false;

	csv_open(&loader.csv, source->path, source->name);
	open_description(dataset, source);
	read_header(&loader);
	source->first = dataset->nr;
	while (csv_next(&loader.csv))
		read_row(&loader);
	source->nr = dataset->nr - source->first;

	for (unsigned int i = 0; i < loader.nr_fields; i++) {
		check_field(&loader, &loader.fields[i]);
		usable |= loader.fields[i].column && !loader.fields[i].guessed_line;
	}
	if (!usable)
		die("%s has no column of numbers below its header in line %" PRIu64
		    "; give a CSV file with commas, semicolons or tabs",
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
	compare_descriptions(dataset);
}
