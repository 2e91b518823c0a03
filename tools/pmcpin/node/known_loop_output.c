// SPDX-License-Identifier: MIT
/* Prints the known loop's results. The text sums up all counts, and lists the wrong ones. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "core_types.h"
#include "known_loop.h"
#include "util/json.h"
#include "util/text.h"
#include "userlib/core/counters.h"

#define MAX_WRONG_SHOWN 24
#define ROW		"  %-8s %-13s %-10s %10s  %s\n"

static bool is_migrating(const struct loop_run *run)
{
	return run->cpu == LOOP_MIGRATING;
}

static bool have_same_counters(const struct loop_run *a, const struct loop_run *b)
{
	return a->type == b->type && a->group == b->group;
}

static void print_row(const struct loop_count *count, const char *where, const char *seen)
{
	AUTO_FREE char *expected = format_text("%" PRId64, count->expected);

	printf(ROW, pmcpin_counter_name(count->ecx).text, count->event, where,
	       count->expected ? expected : "> 0", seen);
}

/* One row for all CPUs on which a counter had the event that it has in @first. */
static void print_summary(const struct loop_results *results, const struct loop_run *first,
			  unsigned int i)
{
	const struct loop_count *count = &first->counts[i];
	int64_t low = count->total, high = count->total;
	AUTO_FREE char *seen = NULL;
	bool right = true;

	for (const struct loop_run *run = results->runs; run < results->end; run++) {
		if (!have_same_counters(run, first) || run->counts[i].event != count->event ||
		    is_migrating(run) != is_migrating(first))
			continue;
		if (run < first)
			return;
		low = MIN(low, run->counts[i].total);
		high = MAX(high, run->counts[i].total);
		if (run->by_rdpmc) {
			low = MIN(low, run->counts[i].rdpmc);
			high = MAX(high, run->counts[i].rdpmc);
		}
		right &= run->counts[i].right;
	}
	append(&seen, "", "%" PRId64, low);
	if (high != low)
		append(&seen, " to ", "%" PRId64, high);
	if (!right)
		append(&seen, "  ", "WRONG");
	print_row(count, is_migrating(first) ? "migrating" : "each CPU", seen);
}

/* Sums up the runs from @first on that have its counters. Returns the run after them. */
static const struct loop_run *print_summaries(const struct loop_results *results,
					      const struct loop_run *first)
{
	const struct loop_run *end = first;

	while (end < results->end && have_same_counters(end, first))
		end++;
	if (first->type)
		printf("%s%s:\n", type_name(first->type),
		       first->by_rdpmc ? "" :
					 ", counters that another type lacks, by the totals alone");
	for (unsigned int i = 0; i < first->nr_counts; i++)
		for (const struct loop_run *run = first; run < end; run++)
			print_summary(results, run, i);
	return end;
}

static void print_wrong(const struct loop_results *results)
{
	unsigned int nr = 0;

	puts("\nWrong counts:");
	for (const struct loop_run *run = results->runs; run < results->end; run++) {
		AUTO_FREE char *where = is_migrating(run) ? format_text("migrating") :
							    format_text("CPU %d", run->cpu);

		for (unsigned int i = 0; i < run->nr_counts; i++) {
			const struct loop_count *count = &run->counts[i];
			AUTO_FREE char *seen = NULL;

			if (count->right || nr++ >= MAX_WRONG_SHOWN)
				continue;
			if (run->by_rdpmc)
				append(&seen, "", "%" PRId64 " by rdpmc", count->rdpmc);
			append(&seen, ", ", "%" PRId64 " in the totals", count->total);
			print_row(count, where, seen);
		}
	}
	if (nr > MAX_WRONG_SHOWN)
		printf("  and %u more, which --json shows\n", nr - MAX_WRONG_SHOWN);
}

void print_known_loop(const struct loop_results *results)
{
	if (results->nr_counts) {
		printf("\nA known loop on CPU %s, across %llu switches and %llu migrations.\n",
		       cpus_format(&results->cpus).text, results->switches, results->migrations);
		printf("Tolerance: %s.\n",
		       results->exact ? "none, on an emulated PMU" : LOOP_TOLERANCE);
		printf(ROW, "counter", "event", "where", "expected", "seen");
	}
	for (const struct loop_run *run = results->runs; run < results->end;)
		run = print_summaries(results, run);
	if (results->nr_wrong)
		print_wrong(results);

	if (results->error[0])
		printf("\nCounting FAILED: %s\n", results->error);
	else
		printf("\nCounting works: all %u counts are right%s.\n", results->nr_counts,
		       results->migrations ? "" :
					     "; with no second CPU of a type, none was migrated");
}

/* A wrong count can be negative, once the cost of reading it is taken off. */
static void put_count(struct json_object *array, const struct loop_count *count, bool by_rdpmc)
{
	struct json_object *object = put_object(array, NULL);

	put_text(object, "counter", pmcpin_counter_name(count->ecx).text);
	put_text(object, "event", count->event);
	put_optional(object, "expected", count->expected, count->expected);
	put_optional(object, "tolerance", count->expected, count->tolerance);
	put_real(object, "rdpmc", by_rdpmc ? (double)count->rdpmc : NAN, 0);
	put_real(object, "total", (double)count->total, 0);
	put_bool(object, "ok", count->right);
}

void put_known_loop(struct json_object *object, const struct loop_results *results)
{
	struct json_object *runs;

	put_bool(object, "ok", !results->error[0]);
	put_text(object, "error", results->error[0] ? results->error : NULL);
	put_text(object, "cpus", cpus_format(&results->cpus).text);
	put_bool(object, "exact", results->exact);
	runs = put_array(object, "runs");
	for (const struct loop_run *run = results->runs; run < results->end; run++) {
		struct json_object *entry = put_object(runs, NULL), *counts;

		put_optional(entry, "cpu", !is_migrating(run), run->cpu);
		put_text(entry, "type", type_name(run->type));
		put_number(entry, "kernel_entries", run->tallies.kernel_entries);
		put_number(entry, "switches", run->tallies.switches);
		put_number(entry, "migrations", run->tallies.migrations);
		counts = put_array(entry, "counts");
		for (unsigned int i = 0; i < run->nr_counts; i++)
			put_count(counts, &run->counts[i], run->by_rdpmc);
	}
}
