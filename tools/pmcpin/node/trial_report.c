// SPDX-License-Identifier: MIT
/* Shows a trial. The text sums up the counts that are right, and lists those that are wrong. */
#include <inttypes.h>
#include <math.h>

#include "core_types.h"
#include "util/json_out.h"
#include "util/text.h"
#include "trial.h"
#include "util/words.h"
#include "userlib/core/counters.h"

#define MAX_WRONG_SHOWN 24
#define ROW		"  %-8s %-13s %-10s %10s  %s\n"

struct range {
	int64_t low, high;
};

static bool is_tour(const struct trial_run *run)
{
	return run->cpu == TRIAL_TOUR;
}

static bool have_same_counters(const struct trial_run *a, const struct trial_run *b)
{
	return a->type == b->type && a->group == b->group;
}

static void widen(struct range *range, int64_t value)
{
	range->low = value < range->low ? value : range->low;
	range->high = value > range->high ? value : range->high;
}

static char *format_expected(const struct trial_count *count)
{
	return count->expected ? format_text("%" PRId64, count->expected) : format_text("> 0");
}

static void print_row(const struct trial_count *count, const char *where, const char *seen)
{
	AUTO_FREE char *expected = format_expected(count);

	printf(ROW, pmcpin_counter_name(count->ecx).text, count->event, where, expected, seen);
}

/* One row for all CPUs on which a counter had the event that it has in @first. */
static void print_summary(const struct trial *trial, const struct trial_run *first, unsigned int i)
{
	const struct trial_count *count = &first->counts[i];
	struct range range = { INT64_MAX, INT64_MIN };
	AUTO_FREE char *seen = NULL;
	bool right = true;

	for (const struct trial_run *run = trial->runs; run < trial->runs + trial->nr_runs; run++) {
		if (!have_same_counters(run, first) || run->counts[i].event != count->event ||
		    is_tour(run) != is_tour(first))
			continue;
		if (run < first)
			return;
		if (run->bare)
			widen(&range, run->counts[i].rdpmc);
		widen(&range, run->counts[i].total);
		right &= run->counts[i].right;
	}
	append(&seen, "", "%" PRId64, range.low);
	if (range.high != range.low)
		append(&seen, " to ", "%" PRId64, range.high);
	if (!right)
		append(&seen, "  ", "WRONG");
	print_row(count, is_tour(first) ? "migrating" : "each CPU", seen);
}

/* Sums up the runs from @first on that have its counters. Returns the run after them. */
static const struct trial_run *print_summaries(const struct trial *trial,
					       const struct trial_run *first)
{
	const struct trial_run *end = first;

	while (end < trial->runs + trial->nr_runs && have_same_counters(end, first))
		end++;
	if (first->type)
		printf("%s%s:\n", type_name(first->type),
		       first->bare ? "" :
				     ", counters that another type lacks, by the totals alone");
	for (unsigned int i = 0; i < first->nr_counts; i++)
		for (const struct trial_run *run = first; run < end; run++)
			print_summary(trial, run, i);
	return end;
}

static void print_wrong(const struct trial *trial)
{
	unsigned int nr = 0;

	puts("\nWrong counts:");
	for (const struct trial_run *run = trial->runs; run < trial->runs + trial->nr_runs; run++) {
		AUTO_FREE char *where =
			is_tour(run) ? format_text("migrating") : format_text("CPU %d", run->cpu);

		for (unsigned int i = 0; i < run->nr_counts; i++) {
			const struct trial_count *count = &run->counts[i];
			AUTO_FREE char *seen = NULL;

			if (count->right || nr++ >= MAX_WRONG_SHOWN)
				continue;
			if (run->bare)
				append(&seen, "", "%" PRId64 " by rdpmc", count->rdpmc);
			append(&seen, ", ", "%" PRId64 " in the totals", count->total);
			print_row(count, where, seen);
		}
	}
	if (nr > MAX_WRONG_SHOWN)
		printf("  and %u more, which --json shows\n", nr - MAX_WRONG_SHOWN);
}

static struct pmcpin_tallies sum_tallies(const struct trial *trial)
{
	struct pmcpin_tallies sum = { 0 };

	for (unsigned int i = 0; i < trial->nr_runs; i++) {
		sum.switches += trial->runs[i].tallies.switches;
		sum.migrations += trial->runs[i].tallies.migrations;
	}
	return sum;
}

/* The caller frees the result, which is NULL if the trial passed. */
static char *failure(const struct trial *trial)
{
	if (trial->error[0])
		return format_text("%s", trial->error);
	if (trial->nr_wrong)
		return format_text("%u of %u counts are wrong; trust none, and report this output",
				   trial->nr_wrong, trial->nr_counts);
	return NULL;
}

void print_trial(const struct trial *trial)
{
	struct pmcpin_tallies sum = sum_tallies(trial);
	AUTO_FREE char *cpus = cpus_format(&trial->cpus);
	AUTO_FREE char *why = failure(trial);

	if (trial->nr_runs) {
		printf("\nA known loop on CPU %s, across %llu switches and %llu migrations.\n",
		       cpus, sum.switches, sum.migrations);
		printf("Tolerance: %s.\n",
		       trial->exact ? "none, on an emulated PMU" : TRIAL_TOLERANCE);
		printf(ROW, "counter", "event", "where", "expected", "seen");
	}
	for (const struct trial_run *run = trial->runs; run < trial->runs + trial->nr_runs;)
		run = print_summaries(trial, run);
	if (trial->nr_wrong)
		print_wrong(trial);

	if (why)
		printf("\nCounting FAILED: %s\n", why);
	else
		printf("\nCounting works: all %u counts are right%s.\n", trial->nr_counts,
		       sum.migrations ? "" : "; with no second CPU of a type, none was migrated");
}

/* A wrong count can be negative, once the cost of reading it is taken off. */
static void put_count(struct json_object *array, const struct trial_count *count, bool bare)
{
	struct json_object *object = put_object(array, NULL);

	put_text(object, "counter", pmcpin_counter_name(count->ecx).text);
	put_text(object, "event", count->event);
	put_optional(object, "expected", count->expected, count->expected);
	put_optional(object, "tolerance", count->expected, count->tolerance);
	put_real(object, "rdpmc", bare ? (double)count->rdpmc : NAN, 0);
	put_real(object, "total", (double)count->total, 0);
	put_bool(object, "ok", count->right);
}

void put_trial(struct json_object *object, const struct trial *trial)
{
	AUTO_FREE char *cpus = cpus_format(&trial->cpus);
	AUTO_FREE char *why = failure(trial);
	struct json_object *runs;

	put_bool(object, "ok", !why);
	put_text(object, "error", why);
	put_text(object, "cpus", cpus);
	put_bool(object, "exact", trial->exact);
	runs = put_array(object, "runs");
	for (const struct trial_run *run = trial->runs; run < trial->runs + trial->nr_runs; run++) {
		struct json_object *entry = put_object(runs, NULL), *counts;

		put_optional(entry, "cpu", !is_tour(run), run->cpu);
		put_text(entry, "type", type_name(run->type));
		put_number(entry, "kernel_entries", run->tallies.kernel_entries);
		put_number(entry, "switches", run->tallies.switches);
		put_number(entry, "migrations", run->tallies.migrations);
		counts = put_array(entry, "counts");
		for (unsigned int i = 0; i < run->nr_counts; i++)
			put_count(counts, &run->counts[i], run->bare);
	}
}
