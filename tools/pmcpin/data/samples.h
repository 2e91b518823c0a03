/* SPDX-License-Identifier: MIT */
/* The samples of all files, by column. A row is one sample. */
#ifndef REPORT_SAMPLES_H
#define REPORT_SAMPLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "csv.h"
#include "snapshots.h"

enum role {
	MEASURE,  /* a time, a count, or any number under an unknown name */
	IDENTITY, /* says which sample it is */
	TALLY,	  /* of what disturbed the sample */
	TEXT,	  /* its values are indices of @texts */
};

/* An empty cell has the value 0. Most columns need neither @high nor @absent, and have NULL. */
struct column {
	char *name;
	enum role role;
	uint32_t *low, *high;
	uint8_t *absent; /* a bit for each empty cell */

	/* Files that count different things under one name get a column each; these link them. */
	struct column *first, *next;
	/* What it counts, from the first file that says so; else NULL or 0. */
	const struct source *described_by;
	const struct source *undescribed_by; /* the first that does not */
	char *event;
	uint64_t tsc_hz;
	bool counts_kernel;

	char **texts;
	size_t nr_texts;
	struct lh_table *text_indices;
};

/* What the recorder found wrong with some samples. */
struct finding {
	const struct source *source;
	char *cause, *text;
	uint64_t nr_samples;
};

/* A file, and what its description says; that is NULL or 0 where unknown. */
struct source {
	const char *path;
	char *name;
	uint32_t first, nr; /* its rows */
	const struct column *ticks;
	struct json_object *description; /* only while the file is being read */
	char *host, *cpu, *kernel, *saved, *keep;
	bool described, guest;
	uint64_t tsc_hz, dropped;
};

struct samples {
	struct column columns[CSV_MAX_CELLS + 1]; /* the last has no name */
	unsigned int nr_columns;
	struct column lines;
	uint32_t nr;
	size_t room;

	struct source *sources;
	unsigned int nr_sources;
	uint64_t tsc_hz; /* 0 unless all files agree on it */
	struct snapshots snapshots;

	struct finding *findings; /* each is a note too */
	unsigned int nr_findings;

	/* What the reader of a report has to know about the files. */
	char **notes;
	unsigned int nr_notes;
};

static inline bool has_value(const struct column *column, uint32_t row)
{
	return !column->absent || !(column->absent[row / 8] & 1U << row % 8);
}

static inline uint64_t value_at(const struct column *column, uint32_t row)
{
	return column->low[row] | (column->high ? (uint64_t)column->high[row] << 32 : 0);
}

/* samples.c */

/* NULL if there is none. Case does not matter, unless it tells two columns apart. */
struct column *find_column(const struct samples *samples, const char *name);
/* Its cells in the rows so far are empty. */
struct column *add_column(struct samples *samples, const char *name, enum role role);

/* Returns the new row, in which every column must then be set once. */
uint32_t add_row(struct samples *samples, uint64_t line);
void set_text(const struct samples *samples, struct column *column, uint32_t row, const char *text);
void set_absent(const struct samples *samples, struct column *column, uint32_t row);

void widen_column(const struct samples *samples, struct column *column);

static inline void set_number(const struct samples *samples, struct column *column, uint32_t row,
			      uint64_t value)
{
	if (value > UINT32_MAX && !column->high)
		widen_column(samples, column);
	if (column->high)
		column->high[row] = value >> 32;
	column->low[row] = (uint32_t)value;
}

const struct source *source_of(const struct samples *samples, uint32_t row);
__attribute__((format(printf, 2, 3))) void add_note(struct samples *samples, const char *format,
						    ...);

/* load.c: read the files and their descriptions, or die. */
void load_samples(struct samples *samples, char **paths, unsigned int nr);

/* description.c: the FILE.json beside each file, where there is one. */
void open_description(struct samples *samples, struct source *source);
/* Once the file's rows are there. */
void close_description(struct samples *samples, struct source *source);
/* Once all files are there. */
void compare_descriptions(struct samples *samples);

/* pooling.c: the column for what a file calls @name; @first, or one that is linked to it. */
struct column *pooled_column(struct samples *samples, struct source *source, struct column *first,
			     const char *name);
bool same_rate(uint64_t hz, uint64_t first_hz);

#endif /* REPORT_SAMPLES_H */
