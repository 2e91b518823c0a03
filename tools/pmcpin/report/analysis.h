/* SPDX-License-Identifier: MIT */
/* What a report says, before it is put as text, JSON or HTML. */
#ifndef REPORT_ANALYSIS_H
#define REPORT_ANALYSIS_H

#include "data/number.h"
#include "data/statistics.h"

/* The user's choices. A column that is not named is chosen from the data. */
struct choices {
	const char *by, *group, *slow_by, *symfs;
	bool has_slow_above;
	struct number slow_above;
	uint32_t nr_worst;
	/* For a trace. */
	const char *region, **spans;
	unsigned int nr_spans;
};

/* What is known of a sample, as bits. */
enum {
	DISTURBED = 1, /* it has a kernel entry, a context switch or a migration */
	SLOW = 2,
	MAYBE_DISTURBED = 4, /* none of those is above zero, but a cell for them is empty */
	/* In a trace. */
	INNER = 8,    /* a pass of its own region is around it */
	SPOILED = 16, /* it is behind a missing END */
	FIRST = 32,   /* of its region in its thread */
};

struct slow {
	const struct column *column; /* NULL if there is nothing to judge by */
	bool is_work;		     /* it counts what the program did, not how long that took */
	bool judges_disturbed;	     /* kernel entries add nothing to it */
	uint64_t above;		     /* if there are @rows: no other sample is higher */
	struct rows rows;	     /* highest first */
	uint32_t nr_disturbed;	     /* among @rows */
	uint32_t nr_unjudged;	     /* samples with an empty cell */
	uint32_t nr_passed_over;     /* others, not clean, unless @judges_disturbed */
	uint32_t nr_unexplained; /* others, clean, that are as high in @by as the lowest of these */
	/* Without @rows: those above a gap that are too many to be slow, and the value below it. */
	uint32_t nr_frequent;
	uint64_t frequent_above;
};

/* The clean samples from p25 to p75 of @by, and those beyond p99, p99.9 and p99.99. */
enum {
	MIDDLE = 0,
	FIRST_TAIL = 1,
	NR_BANDS = FIRST_TAIL + NR_PERCENTILES - P99
};

struct contrast {
	const struct column *column;
	double means[NR_BANDS]; /* NAN for a band without values */
	double ratio;		/* of the tail that differs most, to the middle */
	bool sets_apart;
};

struct tail {
	uint32_t sizes[NR_BANDS];
	struct contrast *contrasts; /* the strongest first */
	unsigned int nr;
};

struct common_branch {
	const struct place *from, *to;
	uint32_t nr_slow, nr_other; /* the samples whose snapshots have it */
	const struct snapshot *last_seen;
	uint64_t ages; /* the sum of its indices in the slow ones */
};

struct branches {
	uint32_t nr_slow, nr_other;   /* samples with a snapshot */
	struct rows shown;	      /* the slowest, then the worst of the others */
	struct common_branch *common; /* the one that best marks the slow samples first */
	unsigned int nr_common;
};

static inline bool in_kernel(const struct place *place)
{
	return !place->binary && (int64_t)place->offset < 0;
}

struct analysis {
	struct dataset dataset;
	uint8_t *flags;		 /* by row */
	bool knows_disturbances; /* some cell counts them; if none does, all rows are clean */
	struct rows all, clean, disturbed;
	/* By column. The last two are only for measures, and for columns that an option names. */
	struct summary of_all[MAX_COLUMNS], of_clean[MAX_COLUMNS], of_disturbed[MAX_COLUMNS];

	const struct column *by; /* what makes a sample bad; NULL if no column has numbers */
	struct rows worst;
	struct rows worst_disturbed;	 /* without the slow ones */
	const struct column *grouped_by; /* NULL if there is nothing to group by */
	struct group *groups;
	uint32_t nr_groups; /* 0 if there are too many, or every sample is its own */
	struct slow slow;
	struct tail tail;
	struct branches branches;
};

static inline const struct summary *summary_of(const struct analysis *analysis,
					       const struct column *column)
{
	return &analysis->of_all[column->index];
}

static inline uint32_t count_flagged(const struct analysis *analysis, struct rows rows,
				     unsigned int flag)
{
	uint32_t nr = 0;

	for (uint32_t i = 0; i < rows.nr; i++)
		nr += !!(analysis->flags[row_at(rows, i)] & flag);
	return nr;
}

#define MAX_BINS     64
#define NR_TEXT_BINS 20 /* in text and in JSON */

/* Most values are near the minimum. The bins of so many of the lowest are precomputed. */
#define NR_LOW_VALUES 8192

/* As they are drawn. A sample that is both slow and disturbed is among the slow. */
enum series {
	OTHER_SERIES,
	DISTURBED_SERIES,
	SLOW_SERIES,
	NR_SERIES
};

static inline enum series series_of(const struct analysis *analysis, uint32_t row)
{
	if (analysis->flags[row] & SLOW)
		return SLOW_SERIES;
	return analysis->flags[row] & DISTURBED ? DISTURBED_SERIES : OTHER_SERIES;
}

struct bin {
	uint64_t from, to; /* both belong to it */
	uint32_t counts[NR_SERIES], total;
};

struct histogram {
	struct bin bins[MAX_BINS];
	unsigned int nr;
	uint32_t highest; /* of the totals */
};

/* Whether the values are better shown by their logarithms. */
static inline bool is_wide(const struct column *column, const struct summary *summary)
{
	return steps_of(column, summary->max) / 8 > steps_of(column, summary->min) + 2;
}

/* analysis.c: fill in all the rest from @dataset. */
void analyze(struct analysis *analysis, const struct choices *choices);

/*
 * In place of that, for parts such as a trace's regions. Each has only @all set, and gets a share
 * of the dataset and the flags, and @of_all but for identities. @whole gets the chosen columns; its
 * @by is the default. judge_part() goes on to a part's slow and worst samples.
 */
void analyze_parts(struct analysis *whole, struct analysis *parts, uint32_t nr,
		   const struct choices *choices);
void judge_part(struct analysis *part, const struct analysis *whole, const struct choices *choices);

/* The rows whose flags, under @mask, are @flags. The caller frees the list. */
static inline struct rows flagged_rows(const struct analysis *analysis, unsigned int mask,
				       unsigned int flags)
{
	struct rows rows = { .list = must(calloc(analysis->all.nr + 1, sizeof(uint32_t))) };

	for (uint32_t i = 0; i < analysis->all.nr; i++) {
		if ((analysis->flags[row_at(analysis->all, i)] & mask) == flags)
			rows.list[rows.nr++] = row_at(analysis->all, i);
	}
	return rows;
}

/* "clean", "disturbed", "slow", "slow+disturbed" or "unknown". */
const char *kind_name(const struct analysis *analysis, uint32_t row);

/* slow.c: whether it counts what the program did, and not how long that took. */
bool counts_work(const struct column *column);

/* Whether some samples would be slow by this column, were all of them clean. */
bool has_gap(const struct analysis *analysis, const struct column *column);

/* guess.c: whether it holds ids, sequence numbers or timestamps. */
bool is_identifier(const struct column *column);

/* The steps of analyze(), in guess.c, slow.c and tail.c. */
const struct column *guess_column(struct analysis *analysis);
const struct column *default_slow_column(const struct analysis *analysis);
void find_slow(struct analysis *analysis, const struct choices *choices);
void contrast_tail(struct analysis *analysis);

/* branches.c: a further step, for the formats that name branches. It reads the binaries. */
void find_branches(struct analysis *analysis, const struct choices *choices);

/* histogram.c. The column must have a value. There may be fewer bins than @limit. */
void fill_histogram(struct histogram *histogram, const struct analysis *analysis,
		    const struct column *column, unsigned int limit);

#endif /* REPORT_ANALYSIS_H */
