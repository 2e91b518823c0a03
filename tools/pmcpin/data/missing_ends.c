// SPDX-License-Identifier: MIT
/*
 * An END has no name. So if one is left out, the next ends the wrong region, the outermost stays
 * open, and its later passes nest in it: a staircase, which unlike a recursion never comes back.
 */
#include "util/text.h"
#include "trace.h"

#define MAX_FINDINGS 8

/* So deep, in a thread that has not exited: with passes on the steps, and without. */
#define LEAST_STEPS	 3
#define LEAST_BARE_STEPS 64

#define RARITY 4

struct staircase {
	uint32_t region, nr_open;
	uint64_t from;
	uint32_t nr_nested;  /* passes of @region that began since, and ended */
	uint32_t nr_unwound; /* passes of @region that ended with another inside */
};

static struct staircase climb(const struct trace *trace, const struct source *source,
			      struct staircase stairs)
{
	uint64_t last = 0;

	for (uint32_t row = source->first; row < source->first + source->nr; row++) {
		uint64_t start = value_at(trace->start, row);

		if (value_at(trace->region, row) != stairs.region)
			continue;
		stairs.nr_nested += start > stairs.from;
		stairs.nr_unwound += last > start;
		last = start;
	}
	return stairs;
}

/* The region that is open most often, or else the innermost. @counts is all 0, before and after. */
static struct staircase most_open(const struct thread *thread, uint32_t *counts)
{
	struct staircase stairs = { .region = NO_REGION };

	for (uint32_t i = thread->nr_open; i--;) {
		struct open_pass open = thread->open[i];

		if (open.region != NO_REGION && ++counts[open.region] > stairs.nr_open)
			stairs = (struct staircase){ open.region, counts[open.region],
						     .from = open.tsc_start };
	}
	for (uint32_t i = 0; i < thread->nr_open; i++) {
		if (thread->open[i].region != NO_REGION)
			counts[thread->open[i].region] = 0;
	}
	return stairs;
}

static bool is_staircase(const struct trace *trace, const struct source *source,
			 const struct thread *thread, struct staircase *stairs)
{
	uint32_t last = source->first + source->nr - 1;

	if (thread->state != THREAD_EXITED)
		return !stairs->nr_unwound &&
		       stairs->nr_open >= (stairs->nr_nested ? LEAST_STEPS : LEAST_BARE_STEPS);
	/* The END of each region around the staircase takes one step off it. */
	if (stairs->nr_open > 1 || (stairs->nr_nested && stairs->nr_unwound < thread->nr_open))
		return true;
	if (!source->nr)
		return false;
	*stairs = climb(trace, source,
			(struct staircase){ value_at(trace->region, last),
					    .from = value_at(trace->start, last) });
	return stairs->nr_nested && stairs->nr_unwound == 1;
}

/* What follows a region that was left without its END is in it for once, and so on a rare path. */
static uint32_t likely_region(const struct trace *trace, const struct source *source,
			      const struct staircase *stairs)
{
	for (uint32_t row = source->first; row < source->first + source->nr; row++) {
		uint32_t path = value_at(&trace->path, row), outer = outer_path(trace, path);

		if (value_at(trace->start, row) < stairs->from)
			continue;
		if (region_of_path(trace, path) == stairs->region)
			break;
		if (outer < path &&
		    passes_of_path(trace, path) * RARITY <= passes_of_path(trace, outer))
			return region_of_path(trace, outer);
	}
	return NO_REGION;
}

static char *describe(const struct trace *trace, const struct source *source,
		      const struct thread *thread, const struct staircase *stairs)
{
	uint32_t likely = likely_region(trace, source, stairs);
	const char *name = region_name(trace, stairs->region);
	char *text = format_text("an END is missing in thread %u,", thread->tid);

	if (likely == NO_REGION)
		append(&text, " ", "in %s or a region inside it,", name);
	else
		append(&text, " ", "likely in %s,", region_name(trace, likely));
	append(&text, " ", "so %s nests in itself and later figures are off", name);
	if (!stairs->nr_nested || stairs->nr_unwound > thread->nr_open)
		append(&text, " ", "(unless it is a recursion that did not return)");
	append(&text, "; ", "end each region on every path, or use PMCPIN_SCOPE");
	return text;
}

void find_missing_ends(struct trace *trace)
{
	uint32_t *counts = must(calloc(nr_regions(trace) + 1, sizeof(*counts)));
	unsigned int nr = 0;

	for (unsigned int i = 0; i < trace->dataset->nr_sources; i++) {
		const struct source *source = &trace->dataset->sources[i];
		struct thread *thread = &trace->threads[i];
		struct staircase stairs = most_open(thread, counts);

		if (!stairs.nr_open)
			continue;
		stairs = climb(trace, source, stairs);
		if (!is_staircase(trace, source, thread, &stairs))
			continue;
		thread->spoiled_from = thread->spoiled_from ?: stairs.from;
		if (nr++ < MAX_FINDINGS)
			add_finding(trace->dataset, &trace->folder, must(strdup("missing-end")),
				    describe(trace, source, thread, &stairs), 1);
	}
	free(counts);
}
