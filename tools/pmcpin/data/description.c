// SPDX-License-Identifier: MIT
/* The FILE.json that the recorder saves beside FILE. A report needs none of it. */
#include <string.h>
#include <unistd.h>

#include "util/json_in.h"
#include "util/text.h"
#include "util/words.h"
#include "samples.h"

#define DESCRIPTION_VERSION 1

static char *copy_member(struct json_object *object, const char *key)
{
	const char *text = text_member(object, key);

	return text ? must(strdup(text)) : NULL;
}

static void describe(struct source *source, struct json_object *document)
{
	struct json_object *node = typed_member(document, "node", json_type_object);

	source->description = document;
	source->described = true;
	source->host = copy_member(node, "host");
	source->cpu = copy_member(node, "cpu");
	source->kernel = copy_member(node, "kernel");
	source->guest = json_object_get_boolean(typed_member(node, "guest", json_type_boolean));
	source->tsc_hz = number_member(node, "tsc_hz");
	source->saved = copy_member(document, "saved");
	source->keep = copy_member(document, "keep");
	source->dropped = number_member(document, "dropped");
}

void open_description(struct samples *samples, struct source *source)
{
	AUTO_FREE char *path = format_text("%s.json", source->path);
	struct json_object *document;

	if (!strcmp(source->path, "-") || access(path, F_OK))
		return;
	document = json_object_from_file(path);
	if (number_member(document, "version") == DESCRIPTION_VERSION &&
	    typed_member(document, "samples", json_type_int)) {
		describe(source, document);
		return;
	}
	add_note(samples, "%s.json is no description that this version can read, and is ignored",
		 source->name);
	json_object_put(document);
}

static void add_finding(struct samples *samples, struct finding finding)
{
	size_t nr = samples->nr_findings++;

	if (!(nr & (nr - 1)))
		samples->findings =
			must(reallocarray(samples->findings, 2 * nr + 1, sizeof(struct finding)));
	samples->findings[nr] = finding;
	add_note(samples, "%s: %s", finding.source->name, finding.text);
}

/* Whatever its cause, since later recorders may know more. */
static struct finding saved_finding(const struct source *source, struct json_object *object)
{
	const char *text = text_member(object, "text") ?: "saving found a fault in some samples";

	return (struct finding){
		.source = source,
		.cause = copy_member(object, "cause"),
		.text = must(strdup(text)),
		.nr_samples = number_member(object, "samples"),
	};
}

static struct finding dropped_finding(const struct source *source)
{
	char *text = format_text("the recorder (keeping '%s') dropped %s sample%s, %s",
				 source->keep ?: "?", with_commas(source->dropped).text,
				 plural(source->dropped), "not counted here");

	return (struct finding){ .source = source,
				 .cause = must(strdup("dropped")),
				 .text = text,
				 .nr_samples = source->dropped };
}

void close_description(struct samples *samples, struct source *source)
{
	struct json_object *document = source->description;
	struct json_object *findings = typed_member(document, "findings", json_type_array);
	uint64_t saved = number_member(document, "samples");

	if (!document)
		return;
	for (size_t i = 0; findings && i < json_object_array_length(findings); i++)
		add_finding(samples, saved_finding(source, json_object_array_get_idx(findings, i)));
	if (saved != source->nr)
		add_note(samples,
			 "%s has %s sample%s, but was saved with %s, so it was edited or cut",
			 source->name, with_commas(source->nr).text, plural(source->nr),
			 with_commas(saved).text);
	if (source->dropped)
		add_finding(samples, dropped_finding(source));
	if (json_object_object_get(document, "branches"))
		read_snapshots(samples, source, json_object_object_get(document, "branches"));
	json_object_put(document);
	source->description = NULL;
}

void compare_descriptions(struct samples *samples)
{
	const struct source *first = NULL, *other_cpu = NULL, *noted = NULL;
	bool one_rate = true;

	for (unsigned int i = 0; i < samples->nr_sources; i++) {
		const struct source *source = &samples->sources[i];

		if (!source->tsc_hz) {
			one_rate = false;
			continue;
		}
		first = first ?: source;
		one_rate &= same_rate(source->tsc_hz, first->tsc_hz);
		if (!other_cpu && strcmp(source->cpu ?: "", first->cpu ?: "") != 0)
			other_cpu = source;
	}
	if (other_cpu)
		add_note(samples, "%s and %s are from different CPUs", first->name,
			 other_cpu->name);
	for (const struct column *column = samples->columns; column->name; column++) {
		if (!column->described_by || !column->undescribed_by ||
		    column->undescribed_by == noted)
			continue;
		noted = column->undescribed_by;
		add_note(samples, "%s has no description of '%s', so it is pooled by names alone",
			 noted->name, column->name);
	}
	samples->tsc_hz = first && one_rate ? first->tsc_hz : 0;
}
