// SPDX-License-Identifier: MIT
/* The FILE.json that the recorder saves beside FILE. A report needs none of it. */
#include <string.h>
#include <unistd.h>

#include "../json_in.h"
#include "../text.h"
#include "../words.h"
#include "samples.h"

#define DESCRIPTION_VERSION 1

/* The recorder measures the TSC's rate, so two files from one node differ a little. */
#define RATE_TOLERANCE 1000

static char *copy_member(struct json_object *object, const char *key)
{
	const char *text = text_member(object, key);

	return text ? must(strdup(text)) : NULL;
}

static void read_events(struct samples *samples, struct json_object *events)
{
	for (size_t i = 0; events && i < json_object_array_length(events); i++) {
		struct json_object *event = json_object_array_get_idx(events, i);
		const char *name = text_member(event, "name");
		struct column *column = name ? find_column(samples, name) : NULL;

		if (column &&
		    json_object_get_boolean(typed_member(event, "kernel", json_type_boolean)))
			column->counts_kernel = true;
	}
}

static void describe(struct samples *samples, struct source *source, struct json_object *document)
{
	struct json_object *node = typed_member(document, "node", json_type_object);
	uint64_t saved = number_member(document, "samples");

	source->described = true;
	source->host = copy_member(node, "host");
	source->cpu = copy_member(node, "cpu");
	source->kernel = copy_member(node, "kernel");
	source->guest = json_object_get_boolean(typed_member(node, "guest", json_type_boolean));
	source->tsc_hz = number_member(node, "tsc_hz");
	source->saved = copy_member(document, "saved");
	source->keep = copy_member(document, "keep");
	source->dropped = number_member(document, "dropped");
	read_events(samples, typed_member(document, "events", json_type_array));

	if (saved != source->nr)
		add_note(samples,
			 "%s has %s sample%s, but was saved with %s, so it was edited or cut",
			 source->name, with_commas(source->nr).text, plural(source->nr),
			 with_commas(saved).text);
	if (source->dropped)
		add_note(samples,
			 "%s: the recorder (keeping '%s') dropped %s sample%s, not counted here",
			 source->name, source->keep ?: "?", with_commas(source->dropped).text,
			 plural(source->dropped));
	if (json_object_object_get(document, "branches"))
		read_snapshots(samples, source, json_object_object_get(document, "branches"));
}

static void read_description(struct samples *samples, struct source *source)
{
	AUTO_FREE char *path = format_text("%s.json", source->path);
	struct json_object *document;

	if (!strcmp(source->path, "-") || access(path, F_OK))
		return;
	document = json_object_from_file(path);
	if (number_member(document, "version") == DESCRIPTION_VERSION &&
	    typed_member(document, "samples", json_type_int))
		describe(samples, source, document);
	else
		add_note(samples,
			 "%s.json is no description that this version can read, and is ignored",
			 source->name);
	json_object_put(document);
}

void read_descriptions(struct samples *samples)
{
	const struct source *first = NULL;
	bool one_rate = true;

	for (unsigned int i = 0; i < samples->nr_sources; i++) {
		struct source *source = &samples->sources[i];

		read_description(samples, source);
		if (!source->tsc_hz) {
			one_rate = false;
			continue;
		}
		first = first ?: source;
		if (source->tsc_hz > first->tsc_hz + first->tsc_hz / RATE_TOLERANCE ||
		    source->tsc_hz < first->tsc_hz - first->tsc_hz / RATE_TOLERANCE) {
			add_note(samples, "the TSCs of %s and %s differ in rate, so ticks differ",
				 first->name, source->name);
			one_rate = false;
		} else if (strcmp(source->cpu ?: "", first->cpu ?: "") != 0) {
			add_note(samples, "%s and %s are from different CPUs", first->name,
				 source->name);
		}
	}
	samples->tsc_hz = first && one_rate ? first->tsc_hz : 0;
}
