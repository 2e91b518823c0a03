/* SPDX-License-Identifier: MIT */
/*
 * The column store. A row is a sample of a recording, a run or an interval of stat, or a group
 * of other rows. To add a row, append to some of the columns and call end_row().
 */
#ifndef DATASET_H
#define DATASET_H

#include <pmcpin/branches.h>
#include <string.h>

#include "symbols/symbolizer.h"
#include "machine.h"

#define RESULT_VERSION 1   /* of the JSON of stat */
#define MAX_COLUMNS    256 /* of recordings, in all of their files */

/* Of a fraction. More would only lengthen the tables, which show every digit. */
#define METRIC_DIGITS 7

#define SELF_PREFIX "self_"

enum role {
	MEASURE,     /* a time, a count, or any number under an unknown name */
	IDENTITY,    /* says which sample it is */
	DISTURBANCE, /* counts kernel entries, context switches or migrations */
	TEXT,	     /* its values are indices of @texts */
};

/* An empty cell has the value 0. Most columns need neither @high nor @empty, and have NULL. */
struct column {
	char *name;
	enum role role;
	unsigned int index; /* in its dataset */
	uint32_t nr;	    /* of cells */
	size_t capacity;
	uint32_t *low, *high; /* the halves of each value */
	uint8_t *empty;	      /* a bit for each empty cell */

	/* With fractions, each value is the bits of a double; see fractions.c. */
	bool has_fractions;
	bool maybe_grouped;    /* all its cells are like 1.234, and only that says so */
	bool on_steps;	       /* each is a whole number of steps */
	double steps_per_unit; /* a power of ten; a step is to these what 1 is to a count */

	/* Files that count different things under one name get a column each; these link them. */
	struct column *first, *next;
	/* What it counts, from the first file that says so; else NULL or 0. */
	const struct source *described_by;
	const struct source *undescribed_by; /* the first file that does not say */
	char *encoding;
	char *unit;	     /* of a count of stat that is a time */
	struct column *runs; /* of a median of stat: the counts behind it, or NULL */
	uint64_t tsc_hz;
	bool counts_kernel;
	struct counted {
		uint64_t config, aux;
		uint32_t modes, type; /* as &pmcpin_event.flags and .type */
	} counted;
	bool derived;			   /* it is a metric, so its sums mean nothing */
	bool higher_is_better, undirected; /* for diff; the second if nothing says which way */
	struct column *self;		   /* in a trace: the same without the passes inside */

	char **texts;
	size_t nr_texts;
	struct lh_table *text_indices;
};

/* A file, and what it says about its rows. What it does not say is NULL or 0. */
struct source {
	const char *path;
	char *name;	    /* for messages */
	uint32_t first, nr; /* its rows */
	struct machine machine;

	/* Of a recording, mostly from the FILE.json beside it. */
	const struct column *ticks;
	struct json_object *description; /* only while the file is being read */
	char *saved, *keep;
	char *recorded_by, *recorded_why; /* the back end, and why it was no better one */
	bool described;
	uint64_t nr_saved, dropped;

	/* Of a result of stat. */
	char *core_types, *cpus, *status, *command, *backend;
	char *unusable;		    /* why it cannot be compared with anything */
	struct json_object *result; /* the whole file, for the runs that metrics need */
};

/* What the recorder found wrong with some samples. */
struct finding {
	const struct source *source;
	char *cause, *text;
	uint64_t nr_samples;
};

/* What tells a snapshot's sample from the others. */
enum {
	KEY_TICKS,
	KEY_START,
	KEY_TAG,
	KEY_THREAD,
	NR_KEYS
};

/* The last branch records (LBR) that were saved with a sample. */
struct snapshot {
	uint32_t row;
	unsigned int nr_matches; /* rows that have its keys */
	uint64_t keys[NR_KEYS];
	const struct address_space *space;
	const char *filter;
	bool limited; /* it has as many entries as the recorder's .newest allowed */
	struct pmcpin_branches branches;
	/* By entry, once find_branches() has run. */
	const struct place *from[PMCPIN_MAX_BRANCHES], *to[PMCPIN_MAX_BRANCHES];
};

struct snapshots {
	bool recorded;	       /* some file was saved with branches */
	struct snapshot *list; /* in the order of their rows */
	size_t nr;
	uint64_t missed;
	struct symbolizer symbolizer;
};

/* Starts as zeros. */
struct dataset {
	struct column **columns;
	unsigned int nr_columns;
	uint32_t nr; /* of rows */

	/* The rest is for a dataset that was loaded from files. */
	char decimal_mark; /* as the user gave it before loading, or 0 */
	struct source *sources;
	unsigned int nr_sources;
	struct column lines; /* each row's line in its file */
	uint64_t tsc_hz;     /* 0 unless all files agree on it */
	struct snapshots snapshots;
	struct finding *findings; /* each is a note too */
	char **notes;		  /* what the reader of a report has to know about the files */
	unsigned int nr_findings, nr_notes;
};

/* Move *column on to the next column, if there is one. Start a loop with NULL. */
static inline bool next_column(const struct dataset *dataset, struct column **column)
{
	unsigned int index = *column ? (*column)->index + 1 : 0;

	*column = index < dataset->nr_columns ? dataset->columns[index] : NULL;
	return *column;
}

/* A trace has none. */
static inline bool has_lines(const struct dataset *dataset)
{
	return dataset->lines.nr;
}

/* Whether it is the @self of another column, which is then the one before it. */
static inline bool is_self(const struct dataset *dataset, const struct column *column)
{
	return column->index && dataset->columns[column->index - 1]->self == column;
}

static inline int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static inline bool has_value(const struct column *column, uint32_t row)
{
	return !column->empty || !(column->empty[row / 8] & 1U << row % 8);
}

static inline uint64_t value_at(const struct column *column, uint32_t row)
{
	return column->low[row] | (column->high ? (uint64_t)column->high[row] << 32 : 0);
}

static inline uint64_t bits_of_real(double real)
{
	uint64_t bits;

	memcpy(&bits, &real, sizeof(bits));
	return bits;
}

/* The number that a value of the column stands for. */
static inline double real_of(const struct column *column, uint64_t value)
{
	double real;

	memcpy(&real, &value, sizeof(real));
	return column->has_fractions ? real : (double)value;
}

static inline double step_of(const struct column *column)
{
	return column->has_fractions ? 1 / column->steps_per_unit : 1;
}

/* fractions.c. Convert the values so far. If one is too large, this fails, and spoils them. */
bool allow_fractions(struct column *column);

/* Once a column with fractions is complete: its last decimal or, of many, a coarser one. */
void choose_step(struct column *column);

/* A value in whole steps, rounded down. That of a count is the count. */
uint64_t steps_of(const struct column *column, uint64_t value);

/* How many show a fraction exactly; or those of its column, if they are few. */
int decimals_of(const struct column *column, uint64_t value);

struct value_text {
	char text[64];
};

/* Any number of a column, exactly: "1,234.5" or "1234.5". */
struct value_text value_text(const struct column *column, uint64_t value, bool commas);

/* NULL if there is none. Case does not matter, unless it tells two columns apart. */
struct column *find_column(const struct dataset *dataset, const char *name);

/* Its cells in the rows so far are empty. */
struct column *add_column(struct dataset *dataset, const char *name, enum role role);

/* For append_value(). */
void grow_column(struct column *column);

/* Change a cell that has a value. */
static inline void set_value(struct column *column, uint32_t row, uint64_t value)
{
	if (value > UINT32_MAX && !column->high)
		column->high = must(calloc(column->capacity, sizeof(*column->high)));
	if (column->high)
		column->high[row] = value >> 32;
	column->low[row] = (uint32_t)value;
}

static inline void append_value(struct column *column, uint64_t value)
{
	if (column->nr == column->capacity)
		grow_column(column);
	set_value(column, column->nr++, value);
}

void set_empty(struct column *column, uint32_t row);

/* The value that stands for @text in the column. Each different text is stored once. */
uint64_t text_value(struct column *column, const char *text);

/* The columns that got no value for this row get an empty cell. */
void end_row(struct dataset *dataset);

/* The first keeps the columns. The second is for a dataset that no file was loaded into. */
void drop_rows(struct dataset *dataset);
void free_dataset(struct dataset *dataset);

/* A @path of "-" is standard input. */
void add_sources(struct dataset *dataset, char **paths, unsigned int nr);
const struct source *source_of(const struct dataset *dataset, uint32_t row);

/* snapshots.c. NULL if the row has none. */
const struct snapshot *snapshot_of(const struct snapshots *snapshots, uint32_t row);

__attribute__((format(printf, 2, 3))) void add_note(struct dataset *dataset, const char *format,
						    ...);

/* The loaders take an empty dataset. They die, naming the file, if that is damaged. */

/* saved_result.c: the JSON of stat, as a column for each event and one row of medians. */
void load_result(struct dataset *dataset, char *path);
/* The same for a dataset with a source, which keeps @document; and both results of stat --vs. */
void take_result(struct dataset *dataset, struct json_object *document);
void load_both_results(struct dataset *old, struct dataset *new, char *path);
/* Add a result's elapsed time as a column, unless it has that or lacks the time. */
#define ELAPSED "duration_time"
void add_elapsed(struct dataset *dataset);

/* recording.c: the recorder's CSV files, with their descriptions; or other tools' logs. */
void load_recordings(struct dataset *dataset, char **paths, unsigned int nr);

/* description.c, for recording.c: before a file's header, after its rows, and after all files. */
void open_description(struct dataset *dataset, struct source *source);
void close_description(struct dataset *dataset, struct source *source);
void compare_descriptions(struct dataset *dataset);

/* From the JSON of an event, which stat writes alike. */
struct counted counted_by(struct json_object *event);

/* For trace.c too. The first keeps @document in @source, or fails for an unknown version. */
bool take_description(struct source *source, struct json_object *document);
/* This takes over @cause and @text. */
void add_finding(struct dataset *dataset, const struct source *source, char *cause, char *text,
		 uint64_t nr_samples);

/* The column for what a file calls @name: @first, or one that is linked to it. */
struct column *pooled_column(struct dataset *dataset, struct source *source, struct column *first,
			     const char *name);

/* snapshots.c, for description.c: take in the member "branches", or else leave a note. */
void read_snapshots(struct dataset *dataset, const struct source *source,
		    struct json_object *branches);

#endif /* DATASET_H */
