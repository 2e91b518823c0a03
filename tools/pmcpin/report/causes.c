// SPDX-License-Identifier: MIT
/*
 * Which region did a slow pass's extra work: itself or one inside it, whichever has self figures
 * that exceed its median by most. Passes beyond a region's usual number there are all extra, so a
 * rare region is found, and so is one that ran too often.
 *
 * Each pass belongs to the innermost slow pass that holds it, which keeps the time linear. All
 * levels of a recursion count as the outermost's path.
 */
#include <sys/param.h>

#include "rings/passes.h"
#include "regions.h"

#define NONE UINT32_MAX

struct slow_pass {
	struct cause cause;
	uint32_t outer;	      /* the slow pass around it, or NONE */
	uint64_t inner_extra; /* the most of those inside it */
};

/* The passes of one path in one slow pass. */
struct share {
	uint32_t nr, largest;
	uint64_t tag;
};

struct search {
	struct trace_report *report;
	const struct trace *trace;
	bool *tagged; /* by region */
	struct slow_pass *slow;
	uint32_t nr_slow, nr_shares;
	struct groups keys; /* of the shares: the slow pass and the path, sized by self figures */
	struct share *shares;
	struct path {
		uint32_t folded;	/* the path that stands for it, and has the rest */
		uint32_t nr, nr_inside; /* passes; and those in a slow pass */
		uint32_t nr_usual;	/* neither slow nor inside a pass of their own region */
	} *paths;
};

static uint32_t folded_outer(const struct search *search, uint32_t path)
{
	uint32_t outer = outer_path(search->trace, path);

	return outer < path ? search->paths[outer].folded : outer;
}

static void fold_paths(struct search *search)
{
	const struct trace *trace = search->trace;
	uint32_t *targets = must(calloc(trace->paths.table.nr + 1, sizeof(*targets)));
	uint32_t nr_steps = 0;
	struct groups steps;

	init_groups(&steps, 2);
	for (uint32_t path = 0; path < trace->paths.table.nr; path++) {
		uint64_t keys[MAX_KEYS] = { folded_outer(search, path),
					    region_of_path(trace, path) };
		uint32_t step = add_to_group(&steps, keys, 0), same = keys[0];

		if (step == nr_steps) {
			while (same < path && region_of_path(trace, same) != keys[1])
				same = folded_outer(search, same);
			targets[nr_steps++] = MIN(same, path);
		}
		search->paths[path].folded = targets[step];
	}
	free_groups(&steps);
	free(targets);
}

static uint32_t path_at(const struct search *search, uint32_t row)
{
	return search->paths[value_at(&search->trace->path, row)].folded;
}

/* What a pass hands down to those inside it. */
struct frame {
	uint64_t start, end, tag;
	uint32_t slow;
};

static void add_to_share(struct search *search, const struct frame *frame, uint32_t row)
{
	const struct cause *cause = &search->slow[frame->slow].cause;
	const struct column *self = cause->column->self ?: cause->column;
	uint64_t keys[MAX_KEYS] = { frame->slow, path_at(search, row) };
	struct share *share;
	uint32_t index;

	if (!has_value(self, row) || (!cause->column->self && row != cause->pass))
		return;
	index = add_to_group(&search->keys, keys, value_at(self, row));
	if (index == search->nr_shares)
		*APPEND(search->shares, search->nr_shares) = (struct share){ 0, row, frame->tag };
	share = &search->shares[index];
	if (value_at(self, row) > value_at(self, share->largest))
		*share = (struct share){ share->nr, row, frame->tag };
	share->nr++;
	search->paths[keys[1]].nr_inside++;
}

static uint32_t add_slow_pass(struct search *search, uint32_t row, uint32_t outer)
{
	const struct trace *trace = search->trace;
	struct cause cause = { search->report->regions[value_at(trace->region, row)].slow.column,
			       row,
			       .outermost =
				       outer == NONE ? row : search->slow[outer].cause.outermost };

	*APPEND(search->slow, search->nr_slow) = (struct slow_pass){ cause, .outer = outer };
	return search->nr_slow - 1;
}

/* Backward, a pass comes before those inside it. One that never ended has left no frame. */
static void sweep(struct search *search, const struct source *source, struct frame *frames)
{
	const struct trace *trace = search->trace;
	uint32_t nr_frames = 0;

	for (uint32_t row = source->first + source->nr; row-- > source->first;) {
		struct frame frame = { value_at(trace->start, row), value_at(trace->end, row), 0,
				       NONE };
		uint32_t depth = value_at(trace->depth, row),
			 flags = search->report->whole.flags[row];
		struct path *path = &search->paths[path_at(search, row)];

		path->nr += !(flags & SPOILED);
		path->nr_usual += !(flags & (SPOILED | INNER | SLOW));
		while (nr_frames < depth)
			frames[nr_frames++] = (struct frame){ .slow = NONE };
		if (depth && frames[depth - 1].start <= frame.start &&
		    frame.end <= frames[depth - 1].end) {
			frame.tag = frames[depth - 1].tag;
			frame.slow = frames[depth - 1].slow;
		}
		if (search->tagged[value_at(trace->region, row)])
			frame.tag = value_at(trace->tag, row);
		if (flags & SLOW)
			frame.slow = add_slow_pass(search, row, frame.slow);
		if (frame.slow != NONE)
			add_to_share(search, &frame, row);
		frames[depth] = frame;
		nr_frames = depth + 1;
	}
}

/* Of @nr passes of @path in a slow one of @outer, how many would one that is not slow have? */
static uint64_t usual_number(const struct search *search, uint32_t path, uint32_t outer,
			     uint32_t nr)
{
	uint64_t inside = search->paths[path].nr_inside, others = search->paths[path].nr - inside;
	uint64_t outers = search->paths[outer].nr_usual;

	if ((path == outer && nr == 1) || !outers)
		return nr;
	return MIN(nr, (others + (others > inside ? outers - 1 : outers / 2)) / outers);
}

static void weigh_share(struct search *search, uint32_t index)
{
	const struct trace *trace = search->trace;
	struct cause *best = &search->slow[value_at(key_column(&search->keys, 0), index)].cause;
	uint32_t path = value_at(key_column(&search->keys, 1), index);
	const struct analysis *region = &search->report->regions[region_of_path(trace, path)];
	const struct share *share = &search->shares[index];
	struct cause cause = *best;

	cause.row = share->largest;
	cause.nr_passes = share->nr;
	cause.tag = share->tag;
	cause.self = value_at(size_column(&search->keys), index);
	cause.usual = summary_of(region, cause.column->self ?: cause.column)->percentiles[P50] *
		      usual_number(search, path, path_at(search, cause.pass), share->nr);
	if (!best->nr_passes || extra_of(&cause) > extra_of(best))
		*best = cause;
}

/* A pass that is slow mainly for a slow one inside it has no cause of its own. */
static void keep_causes(struct search *search)
{
	struct trace_report *report = search->report;

	for (uint32_t i = search->nr_slow; i--;) {
		const struct slow_pass *slow = &search->slow[i];
		struct slow_pass *outer = slow->outer == NONE ? NULL : &search->slow[slow->outer];
		uint64_t extra = extra_of(&slow->cause);

		if (extra > slow->inner_extra)
			*APPEND(report->causes, report->nr_causes) = slow->cause;
		report->nr_blameless += !extra && !slow->inner_extra;
		if (outer && outer->cause.column == slow->cause.column)
			outer->inner_extra = MAX(outer->inner_extra, MAX(extra, slow->inner_extra));
	}
}

static int compare_culprits_of(const struct cause *a, const struct cause *b,
			       const struct trace *trace)
{
	return compare_numbers(value_at(trace->region, a->row), value_at(trace->region, b->row)) ?:
		       compare_numbers(a->column->index, b->column->index);
}

static int compare_causes(const void *left, const void *right, void *trace)
{
	const struct cause *a = left, *b = right;

	return compare_culprits_of(a, b, trace)			 ?:
		       compare_numbers(extra_of(b), extra_of(a)) ?:
								   compare_numbers(a->row, b->row);
}

/* Counts of work come before times, which any stall stretches. */
static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return compare_numbers(b->causes->column->index, a->causes->column->index) ?:
		       (a->extra < b->extra) - (a->extra > b->extra)		   ?:
		       compare_numbers(a->region, b->region);
}

static void find_culprits(struct trace_report *report)
{
	struct culprit *culprit = NULL;

	qsort_r(report->causes, report->nr_causes, sizeof(*report->causes), compare_causes,
		&report->trace);
	for (uint32_t i = 0; i < report->nr_causes; i++) {
		const struct cause *cause = &report->causes[i];

		if (!culprit || compare_culprits_of(culprit->causes, cause, &report->trace)) {
			culprit = APPEND(report->culprits, report->nr_culprits);
			*culprit = (struct culprit){ value_at(report->trace.region, cause->row),
						     .causes = cause };
		}
		culprit->nr++;
		culprit->extra += (double)extra_of(cause);
	}
	qsort(report->culprits, report->nr_culprits, sizeof(*report->culprits), compare_culprits);
}

void find_causes(struct trace_report *report)
{
	const struct trace *trace = &report->trace;
	struct frame *frames = must(calloc(MAX_DEPTH, sizeof(*frames)));
	struct search search = { report, trace,
				 .tagged = must(calloc(nr_regions(trace) + 1, sizeof(bool))) };

	search.paths = must(calloc(trace->paths.table.nr + 1, sizeof(*search.paths)));
	fold_paths(&search);
	init_groups(&search.keys, 2);
	for (uint32_t row = 0; row < trace->dataset->nr; row++)
		search.tagged[value_at(trace->region, row)] |= value_at(trace->tag, row) != 0;
	for (unsigned int i = 0; i < trace->dataset->nr_sources; i++)
		sweep(&search, &trace->dataset->sources[i], frames);
	for (uint32_t i = 0; i < search.nr_shares; i++)
		weigh_share(&search, i);
	keep_causes(&search);
	if (report->nr_causes)
		find_culprits(report);
	free_groups(&search.keys);
	free(search.tagged);
	free(search.slow);
	free(search.shares);
	free(search.paths);
	free(frames);
}
