/* SPDX-License-Identifier: MIT */
/* What a report says, before it is put as text, JSON or HTML. */
#ifndef REPORT_ANALYSIS_H
#define REPORT_ANALYSIS_H

#include "data/statistics.h"

/* The user's choices. A column that is not named is chosen from the data. */
struct choices {
	const char *by, *group, *slow_by, *symfs;
	bool has_slow_above;
	uint64_t slow_above;
	uint32_t nr_worst;
};

/* What is known of a sample, as bits. */
enum {
	DISTURBED = 1, /* a tally is above zero */
	SLOW = 2,
	UNTALLIED = 4, /* a tally is empty and none is above zero, so it is not known to be clean */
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

struct group {
	const struct column *column; /* of its key; NULL for the samples without one */
	uint64_t key;
	uint32_t nr, nr_disturbed, nr_slow;
	struct summary summary; /* of @by */
};

#define MAX_GROUPS 4096

struct groups {
	const struct column *column; /* NULL if there is nothing to group by */
	struct group *list;	     /* largest first */
	unsigned int nr;	     /* 0 if there are too many, or every sample is its own */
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
	struct contrast contrasts[CSV_MAX_CELLS]; /* the strongest first */
	unsigned int nr;
};

struct common_branch {
	const struct place *from, *to;
	uint32_t nr_slow, nr_other; /* the samples whose snapshots have it */
	uint64_t ages;		    /* the sum of its indices in the slow ones */
};

#define MAX_COMMON 5

struct branches {
	uint32_t nr_slow, nr_other;		 /* samples with a snapshot */
	struct rows shown;			 /* the slowest, then the worst of the others */
	struct common_branch common[MAX_COMMON]; /* the most telling first */
	unsigned int nr_common;
};

static inline bool in_kernel(const struct place *place)
{
	return !place->binary && (int64_t)place->offset < 0;
}

struct analysis {
	struct samples samples;
	uint8_t *kinds; /* by row */
	bool has_tallies;
	/* Without tallies, all count as clean. */
	struct rows all, clean, disturbed;
	/* By column. The last two leave out identities and tallies, unless an option names one. */
	struct summary of_all[CSV_MAX_CELLS], of_clean[CSV_MAX_CELLS], of_disturbed[CSV_MAX_CELLS];

	const struct column *by; /* what makes a sample bad; NULL if no column has numbers */
	struct rows worst;
	struct rows interrupted; /* the worst of those that are disturbed and not slow */
	struct slow slow;
	struct groups groups;
	struct tail tail;
	struct branches branches;
};

static inline size_t index_of(const struct analysis *analysis, const struct column *column)
{
	return column - analysis->samples.columns;
}

static inline const struct summary *summary_of(const struct analysis *analysis,
					       const struct column *column)
{
	return &analysis->of_all[index_of(analysis, column)];
}

static inline const struct summary *clean_summary_of(const struct analysis *analysis,
						     const struct column *column)
{
	return &analysis->of_clean[index_of(analysis, column)];
}

/* analysis.c: fill in all the rest from @samples. */
void analyze(struct analysis *analysis, const struct choices *choices);

/* The column that an option names, or death with a list of those that there are. */
const struct column *chosen_column(const struct analysis *analysis, const char *option,
				   const char *name, bool may_be_text);

/* The rows whose kind, under @mask, is @kind. Free the list. */
struct rows rows_of_kind(const struct analysis *analysis, unsigned int mask, unsigned int kind);

/* "clean", "disturbed", "slow", "slow+disturbed" or "unknown". */
const char *kind_name(const struct analysis *analysis, uint32_t row);

/* slow.c: whether some samples would be slow by this column, were all of them clean. */
bool has_gap(const struct analysis *analysis, const struct column *column);

/* The steps of analyze(), in guess.c, slow.c, groups.c and tail.c. */
const struct column *guess_column(struct analysis *analysis);
void find_slow(struct analysis *analysis, const struct choices *choices);
void find_groups(struct analysis *analysis, const char *name);
void contrast_tail(struct analysis *analysis);

/* branches.c: a further step, for the forms that name branches. It reads the binaries. */
void find_branches(struct analysis *analysis, const struct choices *choices);

#endif /* REPORT_ANALYSIS_H */
