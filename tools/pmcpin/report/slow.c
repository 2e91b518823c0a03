// SPDX-License-Identifier: MIT
/*
 * Which samples took a slow path. Time cannot tell, since interrupts, SMIs and
 * hypervisors stretch it too. A count of user instructions can, even in a
 * sample that an interrupt hit. The slow ones are the few that a gap in that
 * count separates from the rest.
 */
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis.h"

#define RARITY	    100 /* at most one sample in so many is slow */
#define MIN_SAMPLES 20
#define MIN_GAP	    8

#define NR_UPPER_PERCENTILES 50 /* p50 to p99 */

/* The events that depend on the path alone, the best first. */
static const char *const work_events[] = {
	"instructions",
	"inst_retired.any",
	"inst_retired.any_p",
	"ex_ret_instr",
	"retired_instructions",
	"instr_retired_any",
	"branches",
	"branch-instructions",
	"br_inst_retired.all_branches",
	"ex_ret_brn",
	"retired_branch_instructions",
};

/* Its place in work_events[], or the length of that. */
static size_t work_rank(const struct column *column)
{
	const char *name = column->first->name;
	size_t length, i;

	if (!strncmp(name, SELF_PREFIX, strlen(SELF_PREFIX)))
		name += strlen(SELF_PREFIX);
	if (!fnmatch("cpu*/*/*", name, FNM_CASEFOLD))
		name = strchr(name, '/') + 1;
	length = strcspn(name, ":@ /");
	for (i = 0; i < ARRAY_SIZE(work_events); i++) {
		if (strlen(work_events[i]) == length && !strncasecmp(name, work_events[i], length))
			break;
	}
	return i;
}

bool counts_work(const struct column *column)
{
	return work_rank(column) < ARRAY_SIZE(work_events);
}

static bool counts_kernel(const struct column *column)
{
	return column->counts_kernel || !fnmatch("*:*k*", column->first->name, FNM_CASEFOLD) ||
	       !fnmatch("*/*/*k*", column->first->name, FNM_CASEFOLD);
}

const struct column *default_slow_column(const struct analysis *analysis)
{
	const struct column *best = NULL;
	size_t best_rank = SIZE_MAX;

	for (struct column *column = NULL; next_column(&analysis->dataset, &column);) {
		size_t rank = work_rank(column);

		if (rank == ARRAY_SIZE(work_events) || column->derived ||
		    !summary_of(analysis, column)->count)
			continue;
		rank += counts_kernel(column) ? ARRAY_SIZE(work_events) : 0;
		/* A count of the kernel alone says nothing about the program's path. */
		if (rank < best_rank && fnmatch("*[:/]k", column->first->name, FNM_CASEFOLD)) {
			best = column;
			best_rank = rank;
		}
	}
	if (!best && analysis->by && analysis->by->role == MEASURE)
		return analysis->by;
	return best;
}

/* What is above must be a quarter higher than what is below, and twice as far from the median. */
static bool is_gap(const struct column *column, uint64_t median, uint64_t below, uint64_t above)
{
	uint64_t low = steps_of(column, below), width = steps_of(column, above) - low;

	return width >= MIN_GAP && width >= low / 4 && width >= low - steps_of(column, median);
}

/* How many of @count may be slow. A recorder that kept the worst dropped no slow sample. */
static uint32_t most_slow(const struct dataset *dataset, uint32_t count)
{
	uint64_t recorded = count;

	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		const struct source *source = &dataset->sources[i];

		if (source->keep && !strncmp(source->keep, "worst", strlen("worst")))
			recorded += source->dropped;
	}
	return recorded / RARITY < count / 2 ? recorded / RARITY ?: 1 : count / 2;
}

/*
 * Of several gaps, the wide one with many samples above it wins. So neither one
 * extreme sample hides the other slow ones, nor does a slightly longer path that
 * is rare too swamp them. Returns the value below the gap, or UINT64_MAX.
 */
static uint64_t find_gap(const struct analysis *analysis, const struct column *column,
			 struct rows rows, const struct summary *summary)
{
	uint64_t threshold = UINT64_MAX;
	struct rows top;
	double best = 0;

	if (summary->count < MIN_SAMPLES)
		return threshold;
	top = highest_rows(column, rows, most_slow(&analysis->dataset, summary->count) + 1);
	for (uint32_t i = 1; i < top.nr; i++) {
		uint64_t above = value_at(column, top.list[i - 1]);
		uint64_t below = value_at(column, top.list[i]);
		double score =
			log(real_of(column, above) / (real_of(column, below) ?: step_of(column))) *
			log(1 + i);

		if (is_gap(column, summary->percentiles[P50], below, above) && score > best) {
			best = score;
			threshold = below;
		}
	}
	free(top.list);
	return threshold;
}

bool has_gap(const struct analysis *analysis, const struct column *column)
{
	return find_gap(analysis, column, analysis->all, summary_of(analysis, column)) !=
	       UINT64_MAX;
}

/* So that "none is slow" does not hide a long path that is not rare. */
static void find_frequent(struct slow *slow, struct rows rows, const struct summary *summary)
{
	uint64_t values[NR_UPPER_PERCENTILES], middle = 0, below = 0, above = UINT64_MAX;
	uint64_t median = summary->percentiles[P50];
	uint32_t shares[NR_UPPER_PERCENTILES], nr = 0;

	if (summary->count < MIN_SAMPLES ||
	    !is_gap(slow->column, median, median, summary->percentiles[P99]))
		return;
	for (unsigned int i = 0; i < NR_UPPER_PERCENTILES; i++)
		shares[i] = MILLION / 2 + i * (MILLION / 100);
	find_quantiles(slow->column, rows, summary, shares, NR_UPPER_PERCENTILES, values);
	for (unsigned int i = 1; i < NR_UPPER_PERCENTILES; i++) {
		if (is_gap(slow->column, median, values[i - 1], values[i]))
			middle = values[i - 1] + (values[i] - values[i - 1]) / 2;
	}
	for (uint32_t i = 0; middle && i < rows.nr; i++) {
		uint64_t value = value_at(slow->column, row_at(rows, i));

		nr += value > middle;
		if (value > middle)
			above = MIN(above, value);
		else
			below = MAX(below, value);
	}
	if (middle && is_gap(slow->column, median, below, above)) {
		slow->nr_frequent = nr;
		slow->frequent_above = below;
	}
}

static void count_unexplained(struct analysis *analysis)
{
	const struct column *by = analysis->by;
	struct slow *slow = &analysis->slow;
	struct summary of_slow = summarize_rows(by, slow->rows);

	for (uint32_t i = 0; of_slow.count && i < analysis->clean.nr; i++) {
		uint32_t row = row_at(analysis->clean, i);

		slow->nr_unexplained += !(analysis->flags[row] & SLOW) && has_value(by, row) &&
					has_value(slow->column, row) &&
					value_at(by, row) >= of_slow.min;
	}
}

void find_slow(struct analysis *analysis, const struct choices *choices)
{
	struct slow *slow = &analysis->slow;
	const struct column *column = slow->column ?: default_slow_column(analysis);
	const struct summary *summary;
	struct rows judged, found = {}, tallied = {};
	struct summary of_tallied;

	if (!column)
		return;
	slow->column = column;
	slow->is_work = counts_work(column);
	slow->judges_disturbed = slow->is_work && !counts_kernel(column);
	slow->nr_unjudged = analysis->all.nr - summary_of(analysis, column)->count;

	judged = slow->judges_disturbed ? analysis->all : analysis->clean;
	summary = &(slow->judges_disturbed ? analysis->of_all : analysis->of_clean)[column->index];
	slow->nr_passed_over = summary_of(analysis, column)->count - summary->count;
	/* Of a merge of several back ends, the module's samples are those that have tallies. */
	if (slow->judges_disturbed && analysis->knows_disturbances && column->described_by &&
	    !strcmp(column->described_by->recorded_by, "mixed")) {
		tallied = flagged_rows(analysis, MAYBE_DISTURBED, 0);
		of_tallied = summarize_rows(column, tallied);
		judged = tallied;
		summary = &of_tallied;
		slow->nr_unjudged = analysis->all.nr - summary->count;
	}
	if (!choices->has_slow_above)
		slow->above = find_gap(analysis, column, judged, summary);
	else if (column->has_fractions)
		slow->above = bits_of_real(choices->slow_above.real);
	else
		slow->above = choices->slow_above.whole;
	for (uint32_t i = 0; i < judged.nr; i++) {
		uint32_t row = row_at(judged, i);

		if (value_at(column, row) > slow->above) {
			*APPEND(found.list, found.nr) = row;
			analysis->flags[row] |= SLOW;
			slow->nr_disturbed += analysis->flags[row] & DISTURBED;
		}
	}
	slow->rows = highest_rows(column, found, found.nr);
	free(found.list);
	count_unexplained(analysis);
	if (!slow->rows.nr && !choices->has_slow_above)
		find_frequent(slow, judged, summary);
	free(tallied.list);
}
