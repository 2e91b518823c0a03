// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "util/json_in.h"
#include "report/sections.h"
#include "util/text.h"
#include "util/words.h"
#include "profile.h"

#define UNKNOWN "(unknown)"

static void print_line(const struct printer *printer, char *text)
{
	emit(printer, &(struct section){ .text = text });
}

static void print_heading(const struct printer *printer, const struct profile *profile)
{
	struct json_object *words = typed_member(profile->start, "command", json_type_array);
	char *text = format_text("%s: samples of", profile->name);

	for (size_t i = 0; words && i < json_object_array_length(words); i++)
		append(&text, " ", "%s",
		       json_object_get_string(json_object_array_get_idx(words, i)) ?: "");
	if (number_member(profile->end, "status"))
		append(&text, ", ", "which ended with status %" PRIu64,
		       number_member(profile->end, "status"));
	print_line(printer, text);
	for (unsigned int i = 0; i < profile->problems.nr; i++)
		print_line(printer, format_text("Warning: %s.", profile->problems.list[i].text));
	for (unsigned int i = 0; i < profile->notes.nr; i++)
		print_line(printer, format_text("Note: %s.", profile->notes.list[i].text));
}

static char *title_of(const struct sampled_event *event, const char *what)
{
	bool typed = event->core_type && !strstr(event->name, event->core_type);

	return format_text("%s%s%s%s", what, event->name, typed ? " on " : "",
			   typed ? event->core_type : "");
}

static void print_summary(const struct printer *printer, const struct sampled_event *event)
{
	struct section section = { .title = title_of(event, "") };

	if (event->period)
		append(&section.title, ": ", "%s sample%s, one in %s events; %s lost",
		       with_commas(event->samples).text, plural(event->samples),
		       with_commas(event->period).text, with_commas(event->lost).text);
	else
		append(&section.title, ": ", "not sampled");
	if (event->skidded)
		append(&section.title, "; ", "%s skidded into the kernel",
		       with_commas(event->skidded).text);
	if (event->has_total)
		append(&section.title, "; ", "%s%s counted", event->approximate ? "about " : "",
		       with_commas(event->total).text);
	emit(printer, &section);
}

static void begin_table(struct section *section, char *title, size_t shown, size_t nr)
{
	*section = (struct section){ .title = title };
	if (shown < nr)
		append(&section->title, " ", "(%zu of %s)", shown, with_commas(nr).text);
	add_figure(section, "samples");
	add_figure(section, "share");
}

static void begin_row(struct section *section, const struct sampled_event *event, uint64_t samples)
{
	add_number(section, samples);
	add_figure(section, "%.2f%%", 100.0 * (double)samples / (double)event->samples);
}

static void add_line(struct section *section, const struct place *place)
{
	if (place->file)
		add_words(section, "%s:%u", basename(place->file), place->line);
	else
		add_words(section, "%s0x%" PRIx64,
			  place->binary && place->binary->path[0] == '/' ? "+" : "", place->offset);
}

static void add_origin(struct section *section, const struct origin *origin)
{
	if (origin->file)
		add_words(section, "%s:%u", basename(origin->file), origin->line);
	else if (origin->offset)
		add_words(section, "+0x%" PRIx64, origin->offset);
	else
		add_words(section, "-");
}

static void print_spots(const struct printer *printer, const struct profile *profile,
			const struct sampled_event *event, const struct tally *spots)
{
	size_t shown = rows_shown(profile, spots);
	bool lines = spots == &event->lines;
	struct section section;

	if (!shown)
		return;
	begin_table(&section, title_of(event, lines ? "Hot lines of " : "Hot functions of "), shown,
		    spots->nr);
	if (lines)
		add_words(&section, "line");
	add_words(&section, "function");
	add_words(&section, "object");
	if (!lines)
		add_words(&section, "declared");
	end_headings(&section);
	for (size_t i = 0; i < shown; i++) {
		const struct spot *spot = spots->all[i];
		const struct place *place = spot->place;

		begin_row(&section, event, spot->samples);
		if (lines)
			add_line(&section, place);
		add_words(&section, "%s", function_label(place) ?: UNKNOWN);
		add_words(&section, "%s", place->binary ? basename(place->binary->path) : UNKNOWN);
		if (!lines)
			add_origin(&section, &place->origin);
	}
	emit(printer, &section);
}

static void add_latency_headings(struct section *section)
{
	add_figure(section, "cycles");
	add_figure(section, "mean");
	add_figure(section, "max");
}

static void add_latency(struct section *section, const struct latency *latency)
{
	add_number(section, latency->sum);
	add_figure(section, "%.1f", (double)latency->sum / (double)(latency->samples ?: 1));
	add_number(section, latency->max);
}

static void add_datum(struct section *section, const struct sampled_event *event,
		      const struct datum *datum)
{
	AUTO_FREE char *sources = NULL;

	begin_row(section, event, datum->samples);
	for (uint32_t left = datum->sources; left; left &= left - 1) {
		AUTO_FREE char *name = source_name(event->encoding, __builtin_ctz(left));

		append(&sources, ", ", "%s", name);
	}
	if (event->has_latency) {
		add_latency(section, &datum->latency);
		add_words(section, "%s", sources ?: "-");
	}
	add_figure(section, "%u", datum->pid);
	add_figure(section, "0x%" PRIx64, datum->address);
	if (datum->variable)
		add_words(section, "%.120s+%" PRIu64, datum->variable, datum->in_variable);
	else
		add_words(section, "%s", datum->binary ? basename(datum->binary->path) : UNKNOWN);
}

static void print_data(const struct printer *printer, const struct profile *profile,
		       const struct sampled_event *event)
{
	size_t shown = rows_shown(profile, &event->data);
	struct section section;

	if (!shown)
		return;
	begin_table(&section,
		    title_of(event, event->has_latency ? "Data by latency of " : "Hot data of "),
		    shown, event->data.nr);
	if (event->has_latency) {
		add_latency_headings(&section);
		add_words(&section, "source");
	}
	add_figure(&section, "pid");
	add_figure(&section, "address");
	add_words(&section, "in");
	end_headings(&section);
	for (size_t i = 0; i < shown; i++)
		add_datum(&section, event, event->data.all[i]);
	emit(printer, &section);
}

static void print_by_source(const struct printer *printer, const struct sampled_event *event)
{
	struct section section = {};

	for (unsigned int code = 0; code < NR_SOURCES; code++) {
		const struct latency *latency = &event->by_source[code];
		AUTO_FREE char *name = source_name(event->encoding, code);

		if (!latency->samples)
			continue;
		if (!section.title) {
			begin_table(&section, title_of(event, "Sources of "), 0, 0);
			add_latency_headings(&section);
			add_words(&section, "source");
			end_headings(&section);
		}
		begin_row(&section, event, latency->samples);
		add_latency(&section, latency);
		add_words(&section, "%s", name);
	}
	emit(printer, &section);
}

void profile_as_text(FILE *file, const struct profile *profile)
{
	const struct printer printer = { .file = file, .print = print_text_section };

	print_heading(&printer, profile);
	for (unsigned int i = 0; i < profile->nr_events; i++) {
		const struct sampled_event *event = &profile->events[i];

		print_summary(&printer, event);
		print_spots(&printer, profile, event, &event->functions);
		print_spots(&printer, profile, event, &event->lines);
		print_data(&printer, profile, event);
		print_by_source(&printer, event);
	}
}
