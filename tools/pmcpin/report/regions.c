// SPDX-License-Identifier: MIT
/* The steps of a trace's report, and its tree of regions. */
#include <sys/param.h>

#include "regions.h"

#define MAX_TREE_DEPTH 16

/* A marker has no fence, and the TSC may advance in steps, so this many markers' cost is noise. */
#define NOISE_MARKERS 5

static uint32_t longest_region(const struct trace_report *report)
{
	uint32_t longest = NO_REGION;
	double most = -1;

	for (uint32_t i = 0; i < nr_regions(&report->trace); i++) {
		const struct summary *ticks =
			summary_of(&report->regions[i], report->trace.ticks->self);
		double all = (double)ticks->percentiles[P50] * ticks->count;

		if (ticks->count && all > most) {
			longest = i;
			most = all;
		}
	}
	return longest;
}

/* Its table of passes and its timeline need these summaries too. */
static void feature_region(struct trace_report *report)
{
	const struct trace *trace = &report->trace;
	const struct column *columns[] = { trace->thread, trace->tag, trace->start };
	struct analysis *region;

	if (report->chosen != NO_REGION)
		report->featured = report->chosen;
	else
		report->featured =
			report->nr_culprits ? report->culprits->region : longest_region(report);
	if (report->featured == NO_REGION || !trace->passes[report->featured].nr) {
		report->featured = NO_REGION;
		return;
	}
	region = &report->regions[report->featured];
	/* Its charts are never alone, so they need not repeat the notes. */
	region->dataset.nr_findings = 0;
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		region->of_all[columns[i]->index] = summarize_rows(columns[i], region->all);
}

/* Backward, a pass comes before those inside it. Returns how many are not to be judged. */
static uint32_t flag_passes(struct trace_report *report, struct rows rows)
{
	const struct trace *trace = &report->trace;
	const struct source *source = NULL;
	uint64_t spoiled_from = 0, outer_start = 0;
	uint32_t nr = 0;

	for (uint32_t i = rows.nr; i--;) {
		uint32_t row = rows.list[i];
		uint64_t start = value_at(trace->start, row);
		uint8_t *flags = &report->whole.flags[row];

		if (!source || row < source->first) {
			source = source_of(trace->dataset, row);
			spoiled_from =
				trace->threads[source - trace->dataset->sources].spoiled_from;
			outer_start = UINT64_MAX;
		}
		if (spoiled_from && start >= spoiled_from)
			*flags |= SPOILED;
		else if (start > outer_start)
			*flags |= INNER;
		else
			outer_start = start;
		if (!i || rows.list[i - 1] < source->first)
			*flags |= FIRST;
		nr += !!(*flags & (SPOILED | INNER));
		report->nr_spoiled += !!(*flags & SPOILED);
	}
	return nr;
}

static void pass_over_noise(const struct trace *trace, struct analysis *part)
{
	struct slow *slow = &part->slow;
	const struct summary *summary = summary_of(part, slow->column);
	uint64_t noise =
		summary->percentiles[P50] + NOISE_MARKERS * trace->costs[slow->column->index].most;

	while (slow->rows.nr && value_at(slow->column, slow->rows.list[slow->rows.nr - 1]) <= noise)
		part->flags[slow->rows.list[--slow->rows.nr]] &= ~SLOW;
	slow->above = MAX(slow->above, noise);
	if (summary->percentiles[P99] <= noise)
		slow->nr_frequent = 0;
}

/* The region's figures are of all its passes, but only the outermost of a recursion compare. */
static void judge_region(struct trace_report *report, struct analysis *region,
			 const struct choices *choices)
{
	struct analysis *part = region, *copy = NULL;

	judge_part(region, &report->whole, choices);
	if (flag_passes(report, region->all)) {
		for (uint32_t i = 0; i < region->slow.rows.nr; i++)
			region->flags[region->slow.rows.list[i]] &= ~SLOW;
		free(region->slow.rows.list);
		copy = must(malloc(sizeof(*copy)));
		part = memcpy(copy, region, sizeof(*copy));
		part->slow = (struct slow){};
		part->all = flagged_rows(region, SPOILED | INNER, 0);
		part->clean =
			flagged_rows(part,
				     part->knows_disturbances ? DISTURBED | MAYBE_DISTURBED : 0, 0);
		for (struct column *column = NULL; next_column(&part->dataset, &column);) {
			if (summary_of(part, column)->count)
				part->of_all[column->index] = summarize_rows(column, part->all);
		}
		if (part->all.nr)
			judge_part(part, &report->whole, choices);
	}
	if (part->slow.column && !part->slow.is_work && !choices->has_slow_above)
		pass_over_noise(&report->trace, part);
	if (!copy)
		return;
	region->slow = copy->slow;
	if (copy->all.nr)
		free(copy->worst.list);
	free(copy->all.list);
	free(copy->clean.list);
	free(copy);
}

void analyze_trace(struct trace_report *report, const struct choices *choices)
{
	const struct trace *trace = &report->trace;
	uint32_t nr = nr_regions(trace);

	report->chosen =
		choices->region ? chosen_region(trace, "--region", choices->region) : NO_REGION;
	for (unsigned int i = 0; i < choices->nr_spans; i++)
		find_span(APPEND(report->spans, report->nr_spans), trace, choices->spans[i],
			  choices->nr_worst);
	report->regions = must(calloc(nr + 1, sizeof(*report->regions)));
	for (uint32_t i = 0; i < nr; i++)
		report->regions[i].all = trace->passes[i];
	report->whole.by = trace->ticks;
	analyze_parts(&report->whole, report->regions, nr, choices);
	for (uint32_t i = 0; i < nr; i++) {
		if (trace->passes[i].nr && (!choices->region || i == report->chosen))
			judge_region(report, &report->regions[i], choices);
	}
	find_causes(report);
	feature_region(report);
}

/* A path ranks no lower than any inside it, though its own passes may never have ended. */
static struct rows longest_paths(const struct trace *trace, uint32_t limit)
{
	uint32_t nr = trace->paths.table.nr;
	struct dataset table = {};
	struct column *ticks = add_column(&table, "", MEASURE);
	uint32_t *depths = must(calloc(nr + 1, sizeof(*depths)));
	struct rows longest;

	for (uint32_t path = 0; path < nr; path++) {
		append_value(ticks, 0);
		if (outer_path(trace, path) < path)
			depths[path] = depths[outer_path(trace, path)] + 1;
	}
	for (uint32_t row = 0; nr > limit && row < trace->dataset->nr; row++) {
		uint32_t path = value_at(&trace->path, row);

		set_value(ticks, path, value_at(ticks, path) + value_at(trace->ticks, row));
	}
	for (uint32_t path = nr; path--;) {
		uint32_t outer = outer_path(trace, path);

		if (outer < path)
			set_value(ticks, outer, MAX(value_at(ticks, outer), value_at(ticks, path)));
		if (depths[path] >= MAX_TREE_DEPTH)
			set_empty(ticks, path);
	}
	longest = highest_rows(ticks, (struct rows){ .nr = nr }, limit);
	free(depths);
	free_dataset(&table);
	return longest;
}

static int compare_paths(const void *a, const void *b)
{
	return compare_numbers(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_TREE_DEPTH */
static void add_nodes(struct tree *tree, const struct trace *trace, struct rows paths,
		      struct node outer)
{
	for (uint32_t i = 0; i < paths.nr; i++) {
		struct node node = { paths.list[i], outer.depth, .rootless = outer.rootless };

		if (outer_path(trace, node.path) != outer.path)
			continue;
		node.sums = must(calloc(trace->dataset->nr_columns, sizeof(*node.sums)));
		*APPEND(tree->nodes, tree->nr) = node;
		node.depth++;
		add_nodes(tree, trace, paths, node);
	}
}

struct tree grow_tree(const struct trace *trace, uint32_t limit)
{
	struct sum **sums = must(calloc(trace->paths.table.nr + 1, sizeof(struct sum *)));
	struct rows paths = longest_paths(trace, limit);
	struct tree tree = {};

	qsort(paths.list, paths.nr, sizeof(*paths.list), compare_paths);
	add_nodes(&tree, trace, paths, (struct node){ .path = NO_PATH });
	add_nodes(&tree, trace, paths, (struct node){ UNKNOWN_PATH, .rootless = true });
	tree.nr_omitted = trace->paths.table.nr - tree.nr;
	for (uint32_t i = 0; i < tree.nr; i++)
		sums[tree.nodes[i].path] = tree.nodes[i].sums;
	for (struct column *column = NULL; next_column(trace->dataset, &column);) {
		for (uint32_t row = 0; column->role == MEASURE && row < column->nr; row++) {
			struct sum *own = sums[value_at(&trace->path, row)];

			if (own && has_value(column, row)) {
				own[column->index].value += value_at(column, row);
				own[column->index].count++;
			}
		}
	}
	free(paths.list);
	free(sums);
	return tree;
}

void free_tree(struct tree *tree)
{
	while (tree->nr)
		free(tree->nodes[--tree->nr].sums);
	free(tree->nodes);
}
