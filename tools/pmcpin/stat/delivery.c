// SPDX-License-Identifier: MIT
/* Writing a result, or its intervals, in the format that was asked for. */
#include "result.h"

/* JSON is saved again when it has grown by this part, or if saving takes this part of the time. */
#define GROWTH	   16
#define TIME_SHARE 100

static bool deliver(struct delivery *delivery, const struct result *result, bool totals)
{
	char *text = NULL;
	size_t size = 0;
	FILE *memory = must(open_memstream(&text, &size));
	bool written;

	if (result->other)
		print_versus(memory, result, delivery->json);
	else if (delivery->json)
		print_json(memory, result);
	else if (delivery->separator)
		(totals ? print_csv : print_csv_intervals)(memory, result, delivery->separator);
	else
		(totals ? print_table : print_table_intervals)(memory, result);
	if (ferror(memory) || fclose(memory))
		must(NULL);
	written = (totals ? write_output : write_part)(&delivery->output, text, size);
	free(text);
	return written;
}

bool deliver_result(struct delivery *delivery, const struct result *result)
{
	return deliver(delivery, result, true);
}

/* Each save writes all intervals, so saving after each would take quadratic time. */
static bool save_unfinished(struct delivery *delivery, const struct result *result)
{
	static struct problems unfinished;
	unsigned int nr = result->intervals.nr;
	uint64_t start = monotonic_ns();
	struct result so_far = *result;
	bool written;

	if (nr - delivery->nr_saved <= nr / GROWTH &&
	    start - delivery->saved_at < TIME_SHARE * delivery->saving_took)
		return true;
	if (!unfinished.nr)
		add_problem(&unfinished, "unfinished", "end it with SIGINT or SIGTERM",
			    "pmcpin is still counting or was killed, so there are no totals");
	so_far.problems = unfinished;
	written = deliver_result(delivery, &so_far);
	delivery->nr_saved = nr;
	delivery->saved_at = monotonic_ns();
	delivery->saving_took = delivery->saved_at - start;
	return written;
}

bool deliver_intervals(struct delivery *delivery, struct result *result)
{
	bool written;

	if (delivery->json)
		return !delivery->output.path || save_unfinished(delivery, result);
	written = deliver(delivery, result, false);
	result->begun = true;
	drop_rows(&result->intervals);
	return written;
}
