/* SPDX-License-Identifier: MIT */
/* What a report says of a trace, before it is put as text, JSON or HTML. */
#ifndef REPORT_REGIONS_H
#define REPORT_REGIONS_H

#include "data/trace.h"
#include "util/text.h"
#include "formats.h"

/* The extra work of one slow pass. */
struct cause {
	const struct column *column; /* by which @pass is slow */
	uint32_t pass, outermost;    /* rows: the slow pass, and the widest such one around it */
	uint32_t row;		     /* the largest of those in it that did the work */
	uint32_t nr_passes;	     /* of that region in it */
	uint64_t tag;		     /* of @row or, if its region has none, of one around it */
	uint64_t self, usual;	     /* the sum of their self figures, and of as many medians */
};

static inline uint64_t extra_of(const struct cause *cause)
{
	return cause->self > cause->usual ? cause->self - cause->usual : 0;
}

/* The causes that lie in one region and one column. */
struct culprit {
	uint32_t region;
	const struct cause *causes; /* the largest first */
	uint32_t nr;
	double extra; /* their sum */
};

struct pair {
	uint32_t from, to; /* rows */
};

struct span {
	uint32_t from, to;   /* regions */
	struct column ticks; /* by pair */
	struct pair *pairs;
	struct summary summary;
	struct rows worst; /* of the pairs */
	/* Passes that are in no pair. */
	uint32_t nr_lone_from, nr_lone_to, nr_ambiguous;
};

struct trace_report {
	struct analysis whole; /* only the dataset, the flags and the chosen columns */
	struct trace trace;
	struct analysis *regions; /* of each one's passes; see analyze_parts() */
	uint32_t chosen;	  /* by --region, or NO_REGION */
	uint32_t featured;    /* for the charts: that, the first culprit or the longest; or none */
	struct cause *causes; /* by culprit */
	struct culprit *culprits; /* the one with the most extra work first */
	uint32_t nr_causes, nr_culprits;
	uint32_t nr_blameless; /* slow passes in which no region is above its usual */
	uint32_t nr_spoiled;
	struct span *spans;
	unsigned int nr_spans;
};

static inline const char *region_at(const struct trace *trace, uint32_t row)
{
	return region_name(trace, value_at(trace->region, row));
}

/* regions.c: fill in the rest, once the trace is loaded. */
void analyze_trace(struct trace_report *report, const struct choices *choices);

/* A line of the tree. */
struct node {
	uint32_t path, depth;
	bool rootless;
	struct sum {
		__uint128_t value;
		uint32_t count;
	} *sums; /* by column, for measures */
};

struct tree {
	struct node *nodes; /* each before those inside it */
	uint32_t nr, nr_omitted;
};

/* The @limit paths that took longest. */
struct tree grow_tree(const struct trace *trace, uint32_t limit);
void free_tree(struct tree *tree);

/* causes.c and spans.c: the steps of analyze_trace(). @text is FROM:TO. */
void find_causes(struct trace_report *report);
void find_span(struct span *span, const struct trace *trace, const char *text, uint32_t nr_worst);

/* trace_tables.c. The second gives three digits and a unit. */
void print_trace_tables(const struct printer *printer, const struct trace_report *report);
struct short_text duration_of(const struct trace *trace, double ticks);

/* trace_document.c and trace_json.c */
void trace_as_text(FILE *file, const struct trace_report *report);
void trace_as_html(FILE *file, const struct trace_report *report);
void trace_as_json(FILE *file, const struct trace_report *report);

/* trace_export.c. These need no analysis, and take a struct trace. */
void trace_as_csv(FILE *file, const void *data);
void trace_as_perfetto(FILE *file, const void *data);

#endif /* REPORT_REGIONS_H */
