// SPDX-License-Identifier: MIT
/*
 * Columns of one name are pooled only if their files' descriptions agree on what they count. The
 * others become columns of their own, each named after the first file that has it.
 */
#include <inttypes.h>
#include <string.h>

#include "util/json_in.h"
#include "util/words.h"
#include "samples.h"

/* The recorder measures the TSC's rate, so two files from one node differ a little. */
#define RATE_TOLERANCE 1000

#define CPUID_STEPPING 0xfULL

bool same_rate(uint64_t hz, uint64_t first_hz)
{
	return hz <= first_hz + first_hz / RATE_TOLERANCE &&
	       hz >= first_hz - first_hz / RATE_TOLERANCE;
}

/* The recorder adds " #N" to an event that has the name of an earlier column. */
static struct json_object *find_event(const struct source *source, const char *name, enum role role)
{
	struct json_object *events = typed_member(source->description, "events", json_type_array);
	struct json_object *found = NULL;

	for (size_t i = events && role == MEASURE ? json_object_array_length(events) : 0; i--;) {
		struct json_object *event = json_object_array_get_idx(events, i);
		const char *own = text_member(event, "name") ?: "";
		char *numbered = format_text("%s #%zu", own, i + 1);

		if (!strcmp(name, own) || !strcasecmp(name, numbered) ||
		    (!found && !strcasecmp(name, own)))
			found = event;
		free(numbered);
	}
	return found;
}

static uint64_t hex_member(struct json_object *object, const char *key)
{
	return strtoull(text_member(object, key) ?: "", NULL, 16);
}

/* A fixed counter has no encoding, yet counts the same as its event does on another counter. */
static uint64_t config_of(struct json_object *event)
{
	static const uint64_t architectural[] = { 0xc0, 0x3c };
	const char *counter = text_member(event, "counter") ?: "";
	uint64_t config = hex_member(event, "config"), n;

	if (config || strncmp(counter, "fixed", strlen("fixed")) != 0)
		return config;
	n = strtoull(counter + strlen("fixed"), NULL, 10);
	return n < ARRAY_SIZE(architectural) ? architectural[n] : (n + 1) << 8;
}

static bool counts_mode(struct json_object *event, const char *mode)
{
	return json_object_get_boolean(typed_member(event, mode, json_type_boolean));
}

static char *describe_event(const struct source *source, struct json_object *event)
{
	struct json_object *node = typed_member(source->description, "node", json_type_object);
	uint64_t model = hex_member(node, "signature") & ~CPUID_STEPPING;
	char *text = format_text("config 0x%" PRIx64, config_of(event));

	if (hex_member(event, "aux"))
		append(&text, ", ", "aux 0x%" PRIx64, hex_member(event, "aux"));
	if (counts_mode(event, "user"))
		append(&text, ", ", "user");
	if (counts_mode(event, "kernel"))
		append(&text, ", ", "kernel");
	if (text_member(event, "type"))
		append(&text, ", ", "%s", text_member(event, "type"));
	if (source->cpu)
		append(&text, ", ", "%s", source->cpu);
	if (model)
		append(&text, ", ", "signature 0x%" PRIx64, model);
	return text;
}

/* What is not known agrees with anything; compare_descriptions() notes that. */
static bool agrees(const struct column *column, const char *event, uint64_t tsc_hz)
{
	if (tsc_hz && column->tsc_hz)
		return same_rate(tsc_hz, column->tsc_hz);
	return !event || !column->event || !strcmp(event, column->event);
}

static void note_parting(struct samples *samples, const struct column *column)
{
	const struct column *first = column->first;

	if (column->event)
		add_note(samples, "'%s' is (%s) in %s, but (%s) in %s, so that is apart, as '%s'",
			 first->name, first->event, first->described_by->name, column->event,
			 column->described_by->name, column->name);
	else
		add_note(samples,
			 "the TSCs of %s and %s differ in rate, so those are apart, as '%s'",
			 first->described_by->name, column->described_by->name, column->name);
}

struct column *pooled_column(struct samples *samples, struct source *source, struct column *first,
			     const char *name)
{
	bool is_ticks = !strcasecmp(name, "tsc_ticks"), parted;
	struct json_object *event = is_ticks ? NULL : find_event(source, name, first->role);
	char *text = event ? describe_event(source, event) : NULL;
	uint64_t tsc_hz = is_ticks ? source->tsc_hz : 0;
	struct column *column = first;

	while (column->next && !agrees(column, text, tsc_hz))
		column = column->next;
	parted = !agrees(column, text, tsc_hz);
	if (parted) {
		AUTO_FREE char *own = format_text("%s (%s)", first->name, source->name);

		column->next = add_column(samples, own, first->role);
		column = column->next;
		column->first = first->first;
	}
	if (!column->described_by && (text || tsc_hz)) {
		column->described_by = source;
		column->event = text ? must(strdup(text)) : NULL;
		column->tsc_hz = tsc_hz;
		column->counts_kernel = counts_mode(event, "kernel");
	}
	if (!text && !tsc_hz && !column->undescribed_by)
		column->undescribed_by = source;
	if (parted)
		note_parting(samples, column);
	if (is_ticks)
		source->ticks = column;
	free(text);
	return column;
}
