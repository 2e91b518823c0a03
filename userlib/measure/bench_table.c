// SPDX-License-Identifier: MIT
/* A bench's results as a table. */
#include <errno.h>
#include <inttypes.h>
#include <pmcpin/bench.h>

static void print_row(FILE *file, const struct pmcpin_bench_result *row)
{
	if (row->runs)
		fprintf(file, "%12" PRId64 " %12" PRId64 " %8" PRIu64 " %9" PRIu64, row->minimum,
			row->median, row->spread, row->overhead);
	else
		fprintf(file, "%12s %12s %8s %9s", "-", "-", "-", "-");
	if (row->discarded == PMCPIN_NO_TALLY)
		fprintf(file, " %5u %9s  %s\n", row->pass + 1, "-", row->name);
	else
		fprintf(file, " %5u %9u  %s\n", row->pass + 1, row->discarded, row->name);
}

int pmcpin_bench_print(const struct pmcpin_bench *bench, FILE *file)
{
	const char *reason = pmcpin_bench_backend_reason(bench);
	const struct pmcpin_bench_result *row;
	int err = pmcpin_bench_status(bench, NULL);
	uint32_t runs = 0;

	if (err)
		return err;
	fprintf(file, "%12s %12s %8s %9s %5s %9s  %s\n", "minimum", "median", "spread", "overhead",
		"pass", "discarded", "event");
	/* The last is the TSC, which has all runs. */
	for (unsigned int i = 0; (row = pmcpin_bench_get(bench, i)); i++) {
		print_row(file, row);
		runs = row->runs;
	}
	if (*reason)
		fprintf(file,
			"Of %u runs in each pass, less the overhead; interrupts may have hit some.\nThe back end is %s (%s).\n",
			runs, pmcpin_bench_backend(bench), reason);
	else
		fprintf(file, "Of %u undisturbed runs in each pass, less the overhead.\n", runs);
	return fflush(file) || ferror(file) ? -EIO : 0;
}
