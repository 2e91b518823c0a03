// SPDX-License-Identifier: MIT
/* A column's percentiles as HdrHistogram prints them for its plotter, but from exact values. */
#include <math.h>
#include <sys/param.h>

#include "formats.h"

/* HdrHistogram's defaults: the rows for each halving of the distance to 100%, and the decimals. */
#define TICKS	 5ULL
#define DECIMALS 3

static int by_value(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct value_text padded(const struct column *column, uint64_t value)
{
	struct value_text result = value_text(column, value, false);
	size_t length = strlen(result.text);

	if (!strpbrk(result.text, ".e"))
		snprintf(result.text + length, sizeof(result.text) - length, ".%0*d", DECIMALS, 0);
	return result;
}

/* A row has a percentile by nearest rank, and how many samples do not exceed it. */
static void print_rows(FILE *file, const struct column *column, const uint64_t *sorted, uint32_t nr)
{
	uint32_t count = 1;

	fputs("       Value     Percentile TotalCount 1/(1-Percentile)\n\n", file);
	for (unsigned int row = 0; !row || count < nr; row++) {
		/* The share of the samples that lies beyond it. */
		uint64_t part = 2 * TICKS - row % TICKS, whole = 2 * TICKS << row / TICKS;

		count = MAX(count, nr - nr * part / whole);
		while (count < nr && sorted[count] == sorted[count - 1])
			count++;
		fprintf(file, "%12s %.12f %10u %14.2f\n", padded(column, sorted[count - 1]).text,
			1 - (double)part / (double)whole, count, (double)whole / (double)part);
	}
	fprintf(file, "%12s %.12f %10u\n", padded(column, sorted[nr - 1]).text, 1.0, nr);
}

/* Each different value counts as a bucket. */
static void print_footer(FILE *file, const struct column *column, const uint64_t *sorted,
			 uint32_t nr)
{
	int decimals = MAX(DECIMALS, DECIMALS - (int)lround(log10(step_of(column))));
	double mean = 0, squares = 0;
	uint32_t nr_different = 0;

	for (uint32_t i = 0; i < nr; i++) {
		double value = real_of(column, sorted[i]), distance = value - mean;

		mean += distance / (i + 1);
		squares += distance * (value - mean);
		nr_different += !i || sorted[i] != sorted[i - 1];
	}
	fprintf(file, "#[Mean    = %12.*f, StdDeviation   = %12.*f]\n", decimals, mean, decimals,
		sqrt(squares / nr));
	fprintf(file, "#[Max     = %12s, Total count    = %12u]\n",
		padded(column, sorted[nr - 1]).text, nr);
	fprintf(file, "#[Buckets = %12u, SubBuckets     = %12d]\n", nr_different, 1);
}

void report_as_hgrm(FILE *file, const struct analysis *analysis)
{
	uint64_t *sorted = must(calloc(analysis->all.nr + 1ULL, sizeof(*sorted)));
	const struct column *by = analysis->by;
	uint32_t nr = 0;

	for (uint32_t i = 0; by && i < analysis->all.nr; i++) {
		if (has_value(by, row_at(analysis->all, i)))
			sorted[nr++] = value_at(by, row_at(analysis->all, i));
	}
	if (!nr)
		die("there are no values for --hgrm; give --by a column that the samples have");
	qsort(sorted, nr, sizeof(*sorted), by_value);
	print_rows(file, by, sorted, nr);
	print_footer(file, by, sorted, nr);
	free(sorted);
}
