// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli.h"
#include "delivery.h"

static bool deliver(const struct delivery *delivery, const struct result *result, bool totals)
{
	char *text = NULL;
	size_t size = 0;
	FILE *memory = must(open_memstream(&text, &size));
	bool written;

	if (delivery->json)
		print_json(memory, result);
	else if (delivery->separator)
		(totals ? print_csv : print_csv_intervals)(memory, result, delivery->separator);
	else
		(totals ? print_table : print_table_intervals)(memory, result);
	if (ferror(memory) || fclose(memory))
		must(NULL);
	written = write_output(&delivery->output, text, size);
	free(text);
	return written;
}

bool deliver_result(const struct delivery *delivery, const struct result *result)
{
	return deliver(delivery, result, true);
}

bool deliver_intervals(const struct delivery *delivery, struct result *result)
{
	bool written;

	if (delivery->json || delivery->output.path)
		return true;
	written = deliver(delivery, result, false);
	result->begun = true;
	result->interval_ends.nr = 0;
	for (unsigned int i = 0; i < result->nr_counts; i++)
		result->counts[i].intervals.nr = 0;
	return written;
}
