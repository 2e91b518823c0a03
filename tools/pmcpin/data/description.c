// SPDX-License-Identifier: MIT
/*
 * The FILE.json that the recorder saves beside FILE; a report can do without it. Columns of one
 * name are pooled only if these descriptions agree on what they count. The others become columns
 * of their own, each named after the first file that has it.
 */
#include <inttypes.h>
#include <pmcpin.h>
#include <string.h>
#include <unistd.h>

#include "util/json.h"
#include "util/text.h"
#include "dataset.h"

#define DESCRIPTION_VERSION 1

/* The recorder measures the TSC's rate, so two files from one node differ a little. */
#define RATE_TOLERANCE 1000

#define CPUID_STEPPING 0xfULL

#define OWN_COST "whose samples include different costs of recording"

static char *copy_member(struct json_object *object, const char *key)
{
	const char *text = text_member(object, key);

	return text ? must(strdup(text)) : NULL;
}

bool take_description(struct source *source, struct json_object *document)
{
	if (number_member(document, "version") != DESCRIPTION_VERSION)
		return false;
	read_machine(&source->machine, document, recording_shape);
	source->description = document;
	source->described = true;
	source->saved = copy_member(document, "saved");
	source->keep = copy_member(document, "keep");
	/* Before there were others, a file did not say. */
	source->recorded_by = copy_member(document, "backend") ?: format_text("module");
	source->recorded_why = copy_member(document, "backend_reason") ?: format_text("%s", "");
	source->dropped = number_member(document, "dropped");
	return true;
}

void open_description(struct dataset *dataset, struct source *source)
{
	AUTO_FREE char *path = format_text("%s.json", source->path);
	struct json_object *document;

	if (!strcmp(source->path, "-") || access(path, F_OK))
		return;
	document = json_object_from_file(path);
	if (!typed_member(document, "samples", json_type_int) ||
	    !take_description(source, document)) {
		add_note(dataset,
			 "%s.json is no description that this version can read, and is ignored",
			 source->name);
		json_object_put(document);
	}
}

void add_finding(struct dataset *dataset, const struct source *source, char *cause, char *text,
		 uint64_t nr_samples)
{
	*APPEND(dataset->findings, dataset->nr_findings) =
		(struct finding){ source, cause, text, nr_samples };
	add_note(dataset, "%s: %s", source->name, text);
}

void close_description(struct dataset *dataset, struct source *source)
{
	struct json_object *document = source->description;
	struct json_object *findings = typed_member(document, "findings", json_type_array);
	uint64_t saved = number_member(document, "samples");

	if (!document)
		return;
	source->nr_saved = saved;
	/* Every cause is taken, since later recorders may know more of them. */
	for (size_t i = 0; i < length_of(findings); i++) {
		struct json_object *finding = json_object_array_get_idx(findings, i);

		add_finding(dataset, source, copy_member(finding, "cause"),
			    copy_member(finding, "text") ?:
				    format_text("saving found a fault in some samples"),
			    number_member(finding, "samples"));
	}
	if (saved != source->nr)
		add_note(dataset,
			 "%s has %s sample%s, but was saved with %s, so it was edited or cut",
			 source->name, with_commas(source->nr).text, plural(source->nr),
			 with_commas(saved).text);
	if (source->dropped) {
		static const char dropped[] =
			"the recorder (keeping '%s') dropped %s sample%s, not counted here";
		char *text =
			format_text(dropped, source->keep ?: "?", with_commas(source->dropped).text,
				    plural(source->dropped));

		add_finding(dataset, source, format_text("dropped"), text, source->dropped);
	}
	if (json_object_object_get(document, "branches"))
		read_snapshots(dataset, source, json_object_object_get(document, "branches"));
	json_object_put(document);
	source->description = NULL;
}

static bool same_rate(uint64_t hz, uint64_t first_hz)
{
	return hz <= first_hz + first_hz / RATE_TOLERANCE &&
	       hz >= first_hz - first_hz / RATE_TOLERANCE;
}

/* The recorder adds " #N" to an event that has the name of an earlier column. */
static struct json_object *find_event(const struct source *source, const char *name, enum role role)
{
	struct json_object *events = typed_member(source->description, "events", json_type_array);
	struct json_object *found = NULL;

	for (size_t i = role == MEASURE ? length_of(events) : 0; i--;) {
		struct json_object *event = json_object_array_get_idx(events, i);
		const char *own = text_member(event, "name") ?: "";
		AUTO_FREE char *numbered = format_text("%s #%zu", own, i + 1);

		if (!strcmp(name, own) || !strcasecmp(name, numbered) ||
		    (!found && !strcasecmp(name, own)))
			found = event;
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

struct counted counted_by(struct json_object *event)
{
	struct counted counted = { config_of(event), .aux = hex_member(event, "aux") };

	counted.modes = (counts_mode(event, "user") ? PMCPIN_COUNT_USER : 0) |
			(counts_mode(event, "kernel") ? PMCPIN_COUNT_KERNEL : 0);
	for (uint32_t type = PMCPIN_CPU_CORE; pmcpin_core_type_name(type); type++) {
		if (!strcmp(pmcpin_core_type_name(type), text_member(event, "type") ?: ""))
			counted.type = type;
	}
	return counted;
}

static char *describe_event(const struct source *source, struct json_object *event)
{
	char *const *facts = source->machine.facts;
	uint64_t model = strtoull(facts[CPU_SIGNATURE] ?: "", NULL, 16) & ~CPUID_STEPPING;
	char *text = format_text("config 0x%" PRIx64, config_of(event));

	if (hex_member(event, "aux"))
		append(&text, ", ", "aux 0x%" PRIx64, hex_member(event, "aux"));
	if (counts_mode(event, "user"))
		append(&text, ", ", "user");
	if (counts_mode(event, "kernel"))
		append(&text, ", ", "kernel");
	if (text_member(event, "type"))
		append(&text, ", ", "%s", text_member(event, "type"));
	if (facts[CPU_NAME])
		append(&text, ", ", "%s", facts[CPU_NAME]);
	if (model)
		append(&text, ", ", "signature 0x%" PRIx64, model);
	return text;
}

/* Each back end adds its own cost to a sample, which would pass for a slow path. */
static bool same_backend(const struct source *source, const struct source *other)
{
	return !strcmp(source->recorded_by, other->recorded_by);
}

/* What is not known agrees with anything; compare_descriptions() notes that. */
static bool agrees(const struct column *column, const struct source *source, const char *event,
		   uint64_t tsc_hz)
{
	if ((event || tsc_hz) && column->described_by &&
	    !same_backend(source, column->described_by))
		return false;
	if (tsc_hz && column->tsc_hz)
		return same_rate(tsc_hz, column->tsc_hz);
	return !event || !column->encoding || !strcmp(event, column->encoding);
}

static void note_kept_apart(struct dataset *dataset, const struct column *column)
{
	const struct column *first = column->first;

	if (!same_backend(column->described_by, first->described_by))
		add_note(dataset, "'%s' of the back end %s is apart, as '%s'", first->name,
			 column->described_by->recorded_by, column->name);
	else if (column->encoding)
		add_note(dataset, "'%s' is (%s) in %s, but (%s) in %s, so that is apart, as '%s'",
			 first->name, first->encoding, first->described_by->name, column->encoding,
			 column->described_by->name, column->name);
	else
		add_note(dataset,
			 "the TSCs of %s and %s differ in rate, so those are apart, as '%s'",
			 first->described_by->name, column->described_by->name, column->name);
}

struct column *pooled_column(struct dataset *dataset, struct source *source, struct column *first,
			     const char *name)
{
	bool is_ticks = !strcasecmp(name, "tsc_ticks"), apart;
	struct json_object *event = is_ticks ? NULL : find_event(source, name, first->role);
	/* The back end none has only names, and no counts that could be pooled wrongly. */
	bool is_blank = event && !strcmp(source->recorded_by, "none");
	AUTO_FREE char *text = event && !is_blank ? describe_event(source, event) : NULL;
	uint64_t tsc_hz = is_ticks ? machine_number(&source->machine, TSC_HZ) : 0;
	struct column *column = first;

	while (column->next && !agrees(column, source, text, tsc_hz))
		column = column->next;
	apart = !agrees(column, source, text, tsc_hz);
	if (apart) {
		AUTO_FREE char *own = format_text("%s (%s)", first->name, source->name);

		column->next = add_column(dataset, own, first->role);
		column = column->next;
		column->first = first->first;
	}
	if (!column->described_by && (text || tsc_hz)) {
		column->described_by = source;
		column->encoding = text ? must(strdup(text)) : NULL;
		column->tsc_hz = tsc_hz;
		column->counts_kernel = counts_mode(event, "kernel");
		column->counted = counted_by(event);
	}
	if (!text && !tsc_hz && !is_blank && !column->undescribed_by)
		column->undescribed_by = source;
	if (apart)
		note_kept_apart(dataset, column);
	if (is_ticks)
		source->ticks = column;
	return column;
}

static void compare_backends(struct dataset *dataset)
{
	const struct source *first = NULL;

	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		const struct source *source = &dataset->sources[i];

		if (!source->described)
			continue;
		first = first ?: source;
		if (!strcmp(source->recorded_by, "mixed")) {
			add_note(dataset, "%s was merged from several back ends, %s", source->name,
				 OWN_COST);
			return;
		}
		if (!same_backend(source, first)) {
			add_note(dataset, "%s and %s are from the back ends %s and %s, %s",
				 first->name, source->name, first->recorded_by, source->recorded_by,
				 OWN_COST);
			return;
		}
	}
}

void compare_descriptions(struct dataset *dataset)
{
	const struct source *first = NULL, *other_cpu = NULL, *noted = NULL;
	bool one_rate = true;

	for (unsigned int i = 0; i < dataset->nr_sources; i++) {
		const struct source *source = &dataset->sources[i];
		uint64_t tsc_hz = machine_number(&source->machine, TSC_HZ);

		if (!tsc_hz) {
			one_rate = false;
			continue;
		}
		first = first ?: source;
		dataset->tsc_hz = dataset->tsc_hz ?: tsc_hz;
		one_rate &= same_rate(tsc_hz, dataset->tsc_hz);
		if (!other_cpu && strcmp(source->machine.facts[CPU_NAME] ?: "",
					 first->machine.facts[CPU_NAME] ?: "") != 0)
			other_cpu = source;
	}
	if (other_cpu)
		add_note(dataset, "%s and %s are from different CPUs", first->name,
			 other_cpu->name);
	compare_backends(dataset);
	for (struct column *column = NULL; next_column(dataset, &column);) {
		if (!column->described_by || !column->undescribed_by ||
		    column->undescribed_by == noted)
			continue;
		noted = column->undescribed_by;
		add_note(dataset, "%s has no description of '%s', so it is pooled by names alone",
			 noted->name, column->name);
	}
	if (!one_rate)
		dataset->tsc_hz = 0;
}
