// SPDX-License-Identifier: MIT
/* Every pass of a trace, for other tools: as CSV, or as Chrome's trace events. */
#include <inttypes.h>
#include <sys/param.h>

#include "userlib/util/csv.h"
#include "userlib/util/utf8.h"
#include "util/text.h"
#include "regions.h"

/* printf() would take most of the time. */
static void put_digits(FILE *file, const char *before, uint64_t number)
{
	char digits[20], *at = digits + sizeof(digits);

	do {
		*--at = (char)('0' + number % 10);
	} while (number /= 10);
	while (*before)
		putc_unlocked(*before++, file);
	while (at < digits + sizeof(digits))
		putc_unlocked(*at++, file);
}

static void put_value(FILE *file, const char *before, const struct column *column, uint32_t row)
{
	if (column->has_fractions)
		fprintf(file, "%s%s", before,
			value_text(column, value_at(column, row), false).text);
	else
		put_digits(file, before, value_at(column, row));
}

static void put_cell(FILE *file, const char *raw)
{
	AUTO_FREE char *text = printable(raw);

	if (*text && !strpbrk(text, "\",;# ") && !csv_needs_apostrophe(text))
		fputs(text, file);
	else
		csv_print_quoted(file, !*text || csv_needs_apostrophe(text), text, "");
}

void trace_as_csv(FILE *file, const void *data)
{
	const struct trace *trace = data;
	const struct dataset *dataset = trace->dataset;

	for (struct column *column = NULL; next_column(dataset, &column);) {
		put_cell(file, column->name);
		fputc(column->index + 1 < dataset->nr_columns ? ',' : '\n', file);
	}
	for (uint32_t row = 0; row < dataset->nr && !ferror(file); row++) {
		put_cell(file, region_at(trace, row));
		for (struct column *column = trace->region; next_column(dataset, &column);) {
			if (has_value(column, row))
				put_value(file, ",", column, row);
			else
				putc_unlocked(',', file);
		}
		putc_unlocked('\n', file);
	}
}

/* The caller frees it. */
static char *json_text(const char *before, const char *text, const char *after)
{
	char *result = NULL;
	size_t size;
	FILE *file = must(open_memstream(&result, &size));

	fputs(before, file);
	pmcpin_print_escaped(file, text, ESCAPE_FOR_JSON);
	fputs(after, file);
	return must(ferror(file) || fclose(file) ? NULL : result);
}

struct events {
	FILE *file;
	const struct trace *trace;
	uint64_t origin;
	char **starts;		 /* by region, and then for NO_REGION */
	char *keys[MAX_COLUMNS]; /* of the arguments */
};

static uint64_t nanoseconds_at(const struct events *events, uint64_t tsc)
{
	return (__uint128_t)(tsc - events->origin) * 1000000000 / events->trace->dataset->tsc_hz;
}

static void put_microseconds(FILE *file, const char *key, uint64_t nanoseconds)
{
	put_digits(file, key, nanoseconds / 1000);
	put_digits(file, ".", nanoseconds / 100 % 10);
	put_digits(file, "", nanoseconds / 10 % 10);
	put_digits(file, "", nanoseconds % 10);
}

static void begin_event(const struct events *events, const struct thread *thread, uint32_t region,
			uint64_t nanoseconds)
{
	fputs_unlocked(events->starts[MIN(region, nr_regions(events->trace))], events->file);
	put_digits(events->file, ",\"pid\":", thread->pid);
	put_digits(events->file, ",\"tid\":", thread->tid);
	put_microseconds(events->file, ",\"ts\":", nanoseconds);
}

static void put_pass(const struct events *events, const struct thread *thread, uint32_t row)
{
	const struct trace *trace = events->trace;
	uint64_t start = nanoseconds_at(events, value_at(trace->start, row));
	uint64_t tag = value_at(trace->tag, row);
	FILE *file = events->file;

	begin_event(events, thread, value_at(trace->region, row), start);
	put_microseconds(file, ",\"ph\":\"X\",\"dur\":",
			 nanoseconds_at(events, value_at(trace->end, row)) - start);
	/* A viewer's numbers are doubles, which would make it another tag. */
	if (tag >= MAX_EXACT)
		fprintf(file, ",\"args\":{\"tag\":\"%" PRIu64 "\"", tag);
	else
		put_digits(file, ",\"args\":{\"tag\":", tag);
	for (struct column *column = NULL; next_column(trace->dataset, &column);) {
		if (events->keys[column->index] && has_value(column, row))
			put_value(file, events->keys[column->index], column, row);
	}
	fputs_unlocked("}}", file);
}

static void put_thread(const struct events *events, unsigned int index)
{
	const struct source *source = &events->trace->dataset->sources[index];
	const struct thread *thread = &events->trace->threads[index];
	AUTO_FREE char *args = json_text("{\"name\":\"", thread->name, "\"}");
	FILE *file = events->file;

	for (int i = 0; i <= (thread->pid == thread->tid); i++)
		fprintf(file,
			"%s\n{\"name\":\"%s_name\",\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"args\":%s}",
			index || i ? "," : "", i ? "process" : "thread", thread->pid, thread->tid,
			args);
	for (uint32_t i = 0; i < source->nr && !ferror(file); i++)
		put_pass(events, thread, source->first + i);
	for (uint32_t i = 0; i < thread->nr_open; i++) {
		begin_event(events, thread, thread->open[i].region,
			    nanoseconds_at(events, thread->open[i].tsc_start));
		fputs(",\"ph\":\"B\"}", file);
	}
}

void trace_as_perfetto(FILE *file, const void *data)
{
	const struct trace *trace = data;
	const struct dataset *dataset = trace->dataset;
	uint32_t nr = nr_regions(trace);
	struct events events = { file, trace, UINT64_MAX,
				 .starts = must(calloc(nr + 1, sizeof(char *))) };

	for (uint32_t row = 0; row < dataset->nr; row++)
		events.origin = MIN(events.origin, value_at(trace->start, row));
	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		if (trace->threads[i].nr_open)
			events.origin = MIN(events.origin, trace->threads[i].open->tsc_start);
	}
	for (uint32_t i = 0; i <= nr; i++)
		events.starts[i] = json_text(",\n{\"name\":\"",
					     region_name(trace, i < nr ? i : NO_REGION), "\"");
	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (column->role == MEASURE || column->role == DISTURBANCE)
			events.keys[column->index] = json_text(",\"", column->name, "\":");
	}
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file);
	for (unsigned int i = 0; i < dataset->nr_sources; i++)
		put_thread(&events, i);
	fputs("\n]}\n", file);
	for (uint32_t i = 0; i <= nr; i++)
		free(events.starts[i]);
	for (unsigned int i = 0; i < dataset->nr_columns; i++)
		free(events.keys[i]);
	free(events.starts);
}
