// SPDX-License-Identifier: MIT
/* A bench's results as JSON, which docs/recorder.md defines. Members may only be added. */
#include <inttypes.h>

#include "bench.h"
#include "util/utf8.h"

#define BENCH_VERSION 1

static void put_figure(FILE *file, const char *key, bool known, int64_t value)
{
	fprintf(file, ", \"%s\": ", key);
	if (known)
		fprintf(file, "%" PRId64, value);
	else
		fputs("null", file);
}

static void put_result(FILE *file, const struct pmcpin_bench_result *result)
{
	fputs("    {\"name\": \"", file);
	pmcpin_print_escaped(file, result->name, ESCAPE_FOR_JSON);
	fprintf(file, "\", \"pass\": %u, \"runs\": %u", result->pass, result->runs);
	put_figure(file, "minimum", result->runs, result->minimum);
	put_figure(file, "median", result->runs, result->median);
	put_figure(file, "maximum", result->runs, result->maximum);
	put_figure(file, "spread", result->runs, (int64_t)result->spread);
	put_figure(file, "overhead", result->runs, (int64_t)result->overhead);
	put_figure(file, "discarded", result->discarded != PMCPIN_NO_TALLY, result->discarded);
	fputc('}', file);
}

int pmcpin_bench_print_json(const struct pmcpin_bench *bench, FILE *file)
{
	static const char *const fences[] = { [PMCPIN_FENCE_LFENCE] = "lfence",
					      [PMCPIN_FENCE_NONE] = "none",
					      [PMCPIN_FENCE_SERIALIZE] = "serialize" };
	struct described_set set = { bench->backend, bench->reason, .since = bench->created };

	if (bench->status)
		return bench->status;
	pmcpin_describe_origin(file, BENCH_VERSION, &set);
	fprintf(file, "  \"kind\": \"bench\",\n  \"fence\": \"%s\",\n  \"warm_up\": %u,\n",
		fences[bench->options.fence], bench->options.warm_up);
	fputs("  \"results\": [\n", file);
	for (unsigned int i = 0; i <= bench->nr_events; i++) {
		put_result(file, &bench->results[i]);
		fputs(i < bench->nr_events ? ",\n" : "\n  ]\n}\n", file);
	}
	return fflush(file) || ferror(file) ? -EIO : 0;
}
