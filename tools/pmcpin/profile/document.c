// SPDX-License-Identifier: MIT
/* A profile for people: as text, or as one HTML page. */
#include <inttypes.h>
#include <string.h>

#include "util/json.h"
#include "report/formats.h"
#include "report/plot.h"
#include "profile.h"

#define UNKNOWN "(unknown)"

/* Of each function. JSON has the rest. */
#define MAX_STACKS_SHOWN 5

static void print_heading(const struct printer *printer, const struct profile *profile)
{
	struct json_object *words = typed_member(profile->start, "command", json_type_array);
	char *text = format_text("%s: samples of", profile->name);

	for (size_t i = 0; i < length_of(words); i++)
		append(&text, " ", "%s",
		       json_object_get_string(json_object_array_get_idx(words, i)) ?: "");
	if (number_member(profile->end, "status"))
		append(&text, ", ", "which ended with status %" PRIu64,
		       number_member(profile->end, "status"));
	print_section(printer, NULL, text, NULL);
}

static void print_problems(const struct printer *printer, const struct profile *profile)
{
	for (unsigned int i = 0; i < profile->problems.nr; i++)
		say(printer, "Warning: %s.", profile->problems.list[i].text);
	for (unsigned int i = 0; i < profile->notes.nr; i++)
		say(printer, "Note: %s.", profile->notes.list[i].text);
}

static char *title_of(const struct sampled_event *event, const char *what)
{
	bool typed = event->core_type && !strstr(event->name, event->core_type);

	return format_text("%s%s%s%s", what, event->name, typed ? " on " : "",
			   typed ? event->core_type : "");
}

static void print_summary(const struct printer *printer, const struct sampled_event *event)
{
	char *title = title_of(event, "");

	if (event->period)
		append(&title, ": ", "%s sample%s, one in %s events; %s lost",
		       with_commas(event->samples).text, plural(event->samples),
		       with_commas(event->period).text, with_commas(event->lost).text);
	else
		append(&title, ": ", "not sampled");
	if (event->skidded)
		append(&title, "; ", "%s skidded into the kernel",
		       with_commas(event->skidded).text);
	if (event->has_total)
		append(&title, "; ", "%s%s counted", event->approximate ? "about " : "",
		       with_commas(event->total).text);
	print_section(printer, title, NULL, NULL);
}

static void add_code(struct table *table, const struct place *place, bool is_line)
{
	const struct origin *origin = &place->origin;

	if (is_line && place->file)
		table_cell(table, "%s:%u", basename(place->file), place->line);
	else if (is_line)
		table_cell(table, "%s0x%" PRIx64,
			   place->binary && place->binary->path[0] == '/' ? "+" : "",
			   place->offset);
	table_cells(table, STRINGS(function_label(place) ?: UNKNOWN,
				   place->binary ? basename(place->binary->path) : UNKNOWN));
	if (is_line)
		return;
	if (origin->file)
		table_cell(table, "%s:%u", basename(origin->file), origin->line);
	else if (origin->offset)
		table_cell(table, "+0x%" PRIx64, origin->offset);
	else
		table_cell(table, "-");
}

static void add_latency(struct table *table, const struct sampled_event *event,
			const struct hot_row *row)
{
	AUTO_FREE char *sources = NULL;

	for (uint32_t left = row->sources; left; left &= left - 1)
		append(&sources, ", ", "%s",
		       source_name(event->encoding, __builtin_ctz(left)).text);
	table_number(table, row->latency_sum);
	table_cell(table, "%.1f", (double)row->latency_sum / (double)(row->nr_latencies ?: 1));
	table_cells(table, STRINGS(with_commas(row->latency_max).text, sources ?: "-"));
}

static void add_address(struct table *table, const struct hot_row *row)
{
	table_cell(table, "%u", row->pid);
	table_cell(table, "0x%" PRIx64, row->address);
	if (row->variable)
		table_cell(table, "%.120s+%" PRIu64, row->variable, row->in_variable);
	else
		table_cell(table, "%s", row->binary ? basename(row->binary->path) : UNKNOWN);
}

static void add_share(struct table *table, const struct sampled_event *event, uint64_t samples)
{
	table_number(table, samples);
	table_cell(table, "%.2f%%", 100.0 * (double)samples / (double)event->samples);
}

static void print_rows(const struct printer *printer, const struct sampled_event *event,
		       const struct hot_table *hot, const char *what)
{
	bool lines = hot == &event->lines, addresses = hot == &event->data;
	bool latencies = hot == &event->sources || (addresses && event->has_latency);
	struct table table = {};
	char *title;

	if (!hot->shown.nr)
		return;
	title = title_of(event, what);
	if (hot->shown.nr < hot->groups.table.nr)
		append(&title, " ", "(%u of %s)", hot->shown.nr,
		       with_commas(hot->groups.table.nr).text);
	table_headings(&table, RIGHT, STRINGS("samples", "share"));
	if (hot->rows->place)
		table_headings(&table, LEFT,
			       STRINGS(lines ? "line" : NULL, "function", "object",
				       lines ? NULL : "declared"));
	if (latencies) {
		table_headings(&table, RIGHT, STRINGS("cycles", "mean", "max"));
		table_heading(&table, LEFT, "source");
	}
	if (addresses) {
		table_headings(&table, RIGHT, STRINGS("pid", "address"));
		table_heading(&table, LEFT, "in");
	}
	for (uint32_t i = 0; i < hot->shown.nr; i++) {
		const struct hot_row *row = &hot->rows[hot->shown.list[i]];

		add_share(&table, event, row->samples);
		if (row->place)
			add_code(&table, row->place, lines);
		if (latencies)
			add_latency(&table, event, row);
		if (addresses)
			add_address(&table, row);
	}
	print_section(printer, title, NULL, &table);
}

/* The rows add up to the function's samples. */
static void add_stacks(struct table *table, const struct sampled_event *event,
		       const struct hot_row *function)
{
	const struct hot_row *stack = function->next_stack;
	const char *name = function_label(function->place) ?: UNKNOWN;
	uint64_t left = function->samples;

	if (!stack->next_stack && !stack->place->inlined_into)
		return;
	for (int i = 0; stack && i < MAX_STACKS_SHOWN; i++, stack = stack->next_stack) {
		AUTO_FREE char *into = NULL;

		for (const struct place *outer = stack->place; (outer = outer->inlined_into);)
			append(&into, " <- ", "%s", function_label(outer) ?: UNKNOWN);
		add_share(table, event, stack->samples);
		table_cells(table, STRINGS(i ? "" : name, into ?: "(not inlined)"));
		left -= stack->samples;
	}
	if (left) {
		add_share(table, event, left);
		table_cells(table, STRINGS("", "(others)"));
	}
}

static void print_inlined(const struct printer *printer, const struct sampled_event *event)
{
	const struct hot_table *hot = &event->functions;
	struct table table = {};

	table_headings(&table, RIGHT, STRINGS("samples", "share"));
	table_headings(&table, LEFT, STRINGS("function", "inlined into"));
	for (uint32_t i = 0; i < hot->shown.nr; i++)
		add_stacks(&table, event, &hot->rows[hot->shown.list[i]]);
	if (table.nr_cells > table.nr_columns)
		print_section(printer, title_of(event, "Inlined hot functions of "), NULL, &table);
	else
		table_free(&table);
}

static void put_cards(FILE *file, const struct profile *profile)
{
	fputs("<ul>\n", file);
	for (unsigned int i = 0; i < profile->nr_events; i++) {
		const struct sampled_event *event = &profile->events[i];
		AUTO_FREE char *detail = title_of(event, " of ");

		if (event->period)
			put_card(file, BLUE, with_commas(event->samples).text, "samples", detail);
		if (event->lost)
			put_card(file, RED, with_commas(event->lost).text, "lost samples", detail);
	}
	fputs("</ul>\n", file);
}

void print_profile(FILE *file, const struct profile *profile, bool html)
{
	const struct printer printer = { .file = file, .html = html };

	if (html)
		begin_page(file, profile->name);
	print_heading(&printer, profile);
	fputs(html ? "</header>\n<aside>\n" : "", file);
	print_problems(&printer, profile);
	if (html) {
		fputs("</aside>\n", file);
		put_cards(file, profile);
	}
	for (unsigned int i = 0; i < profile->nr_events; i++) {
		const struct sampled_event *event = &profile->events[i];

		print_summary(&printer, event);
		print_rows(&printer, event, &event->functions, "Hot functions of ");
		print_inlined(&printer, event);
		print_rows(&printer, event, &event->lines, "Hot lines of ");
		print_rows(&printer, event, &event->data,
			   event->has_latency ? "Data by latency of " : "Hot data of ");
		print_rows(&printer, event, &event->sources, "Sources of ");
	}
	fputs(html ? "</body>\n</html>\n" : "", file);
}
