// SPDX-License-Identifier: MIT
/* Reads a file of pmcpin record as far as it is whole. A chunk counts entirely or not at all. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "util/json.h"
#include "profile.h"

/* Event codes and bits of Intel's PERFEVTSEL. */
#define CODE_INSTRUCTIONS 0xc0
#define CODE_UOPS	  0xc2
#define MODIFIERS	  0x10ff840000

struct reader {
	struct profile *profile;
	FILE *file;
	struct binary **objects; /* by number; the first is NULL */
	uint32_t nr_objects;
	uint64_t nr_samples, whole_bytes;
};

enum progress {
	GOING_ON,
	CUT_OFF,
	DAMAGED
};

bool is_profile(const char *path)
{
	bool piped = !strcmp(path, "-");
	char start[sizeof(PROFILE_MAGIC)];
	struct stat status;
	FILE *file;
	size_t size;

	if (piped)
		return ungetc(getc(stdin), stdin) == (unsigned char)PROFILE_MAGIC[0];
	file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	if (!file)
		return false;
	size = fread(start, 1, strlen(PROFILE_MAGIC), file);
	fclose(file);
	return size && !memcmp(start, PROFILE_MAGIC, size);
}

static bool read_bytes(const struct reader *reader, void *to, size_t size)
{
	bool whole = fread(to, 1, size, reader->file) == size;

	if (ferror(reader->file))
		die("cannot read %s: %s; copy it again", reader->profile->name, strerror(errno));
	return whole;
}

/*
 * The reload after a record drops what came since the overflow. That is a known number only for
 * an event of retirement, without modifiers, of which an instruction has no more than one.
 */
static bool reload_drops_events(const char *config)
{
	uint64_t value = config ? strtoull(config, NULL, 16) : 0;
	uint8_t code = value;

	return code < CODE_INSTRUCTIONS || code == CODE_UOPS || value & MODIFIERS;
}

static bool take_start(struct profile *profile, struct json_object *start)
{
	struct json_object *events = typed_member(start, "events", json_type_array);
	size_t nr = length_of(events);

	if (!nr || nr > ARRAY_SIZE(profile->events))
		return false;
	read_machine(&profile->machine, start, result_shape);
	for (size_t i = 0; i < nr; i++) {
		struct json_object *object = json_object_array_get_idx(events, i);
		struct sampled_event *event = &profile->events[i];

		event->name = text_member(object, "name");
		event->core_type = text_member(object, "core_type");
		event->period = number_member(object, "period");
		event->approximate =
			event->period && reload_drops_events(text_member(object, "config"));
		event->encoding =
			encoding_of(&profile->machine, number_member(start, "pebs_format"),
				    event->core_type);
		init_event(event);
		if (!event->name)
			return false;
	}
	profile->nr_events = nr;
	profile->start = json_object_get(start);
	return true;
}

static bool take_object(struct reader *reader, struct json_object *object)
{
	static const char unknown[] =
		"%s was gone, changed or out of reach during the recording, so it has no names";
	const char *path = text_member(object, "path"), *id = text_member(object, "build_id");
	struct binary *binary;

	if (!path)
		return false;
	binary = find_binary(&reader->profile->symbolizer, path, id ?: "unknown");
	if (!id && !binary->trouble)
		binary->trouble = format_text(unknown, path);
	*APPEND(reader->objects, reader->nr_objects) = binary;
	return true;
}

static bool take_samples(struct reader *reader, const struct saved_sample *samples, size_t size)
{
	const struct saved_sample *end = samples + size / sizeof(*samples), *sample;
	struct profile *profile = reader->profile;

	if (size % sizeof(*samples))
		return false;
	for (sample = samples; sample < end; sample++) {
		if (sample->record.index >= profile->nr_events ||
		    sample->code_object >= reader->nr_objects ||
		    sample->data_object >= reader->nr_objects)
			return false;
	}
	for (sample = samples; sample < end; sample++) {
		struct binary *code = reader->objects[sample->code_object];
		const struct place *place =
			locate_in(&profile->symbolizer, code,
				  code ? sample->code_offset : sample->record.ip);

		profile->unplaced += !place->binary;
		count_sample(&profile->events[sample->record.index], &sample->record, place,
			     reader->objects[sample->data_object], sample->data_offset);
	}
	reader->nr_samples += end - samples;
	return true;
}

static bool take_status(struct profile *profile, struct json_object *status)
{
	struct json_object *lost = typed_member(status, "lost", json_type_array);

	if (length_of(lost) != profile->nr_events)
		return false;
	for (unsigned int i = 0; i < profile->nr_events; i++)
		profile->events[i].lost =
			json_object_get_uint64(json_object_array_get_idx(lost, i));
	return true;
}

static bool take_end(struct reader *reader, struct json_object *end)
{
	struct json_object *totals = typed_member(end, "totals", json_type_array);
	struct json_object *skidded = typed_member(end, "skidded", json_type_array);
	struct json_object *problems = typed_member(end, "problems", json_type_array);
	struct profile *profile = reader->profile;

	if (number_member(end, "samples") != reader->nr_samples ||
	    length_of(totals) != profile->nr_events || !take_status(profile, end))
		return false;
	for (unsigned int i = 0; i < profile->nr_events; i++) {
		struct json_object *total = json_object_array_get_idx(totals, i);

		profile->events[i].has_total = json_object_is_type(total, json_type_int);
		profile->events[i].total = json_object_get_uint64(total);
		if (i < length_of(skidded))
			profile->events[i].skidded =
				json_object_get_uint64(json_object_array_get_idx(skidded, i));
	}
	for (size_t i = 0; i < length_of(problems); i++) {
		struct json_object *problem = json_object_array_get_idx(problems, i);

		add_problem(&profile->problems, text_member(problem, "code") ?: "unknown", NULL,
			    "%s", text_member(problem, "text") ?: "something went wrong");
	}
	profile->end = json_object_get(end);
	return true;
}

/* @contents ends with a zero byte. */
static bool take_chunk(struct reader *reader, const struct chunk_header *header, void *contents)
{
	struct profile *profile = reader->profile;
	struct json_object *document;
	bool taken;

	if (profile->start ? header->type == CHUNK_START : header->type != CHUNK_START)
		return false;
	if (header->type == CHUNK_SAMPLES)
		return take_samples(reader, contents, header->size);
	/* A later pmcpin may add types that can be done without. */
	if (!header->type || header->type > CHUNK_END)
		return header->type;

	document = json_tokener_parse(contents);
	if (header->type == CHUNK_START)
		taken = take_start(profile, document);
	else if (header->type == CHUNK_OBJECT)
		taken = take_object(reader, document);
	else if (header->type == CHUNK_STATUS)
		taken = take_status(profile, document);
	else
		taken = take_end(reader, document);
	json_object_put(document);
	return taken;
}

static enum progress read_chunk(struct reader *reader)
{
	AUTO_FREE char *contents = NULL;
	struct chunk_header header;

	if (!read_bytes(reader, &header, sizeof(header)))
		return CUT_OFF;
	if (header.size > MAX_CHUNK_SIZE)
		return DAMAGED;
	contents = must(calloc(1, header.size + 1));
	if (!read_bytes(reader, contents, header.size))
		return CUT_OFF;
	if (header.checksum != chunk_checksum(&header, contents) ||
	    !take_chunk(reader, &header, contents))
		return DAMAGED;
	reader->whole_bytes += sizeof(header) + header.size;
	return GOING_ON;
}

static enum progress read_header(struct reader *reader)
{
	const char *name = reader->profile->name;
	struct file_header header;

	if (!read_bytes(reader, &header, sizeof(header)))
		return CUT_OFF;
	if (memcmp(header.magic, PROFILE_MAGIC, sizeof(header.magic)) != 0)
		die("%s is neither CSV nor a file of pmcpin record; give one of those", name);
	if (header.version > PROFILE_VERSION)
		die("%s has version %u of the format, and this pmcpin reads up to %u; upgrade it",
		    name, header.version, PROFILE_VERSION);
	reader->whole_bytes = sizeof(header);
	return header.version ? GOING_ON : DAMAGED;
}

static void add_notes(struct profile *profile)
{
	const char *follow = text_member(profile->end, "follow") ?: "";

	if (!strcmp(follow, "none"))
		add_problem(&profile->notes, "unplaced", NULL,
			    "what the command mapped was not followed, so no address has a name");
	else if (profile->unplaced)
		add_problem(&profile->notes, "unplaced", NULL,
			    "no name is given to %s sample%s, as what was mapped is in doubt",
			    with_commas(profile->unplaced).text, plural(profile->unplaced));
	for (struct binary *binary = profile->symbolizer.binaries; binary; binary = binary->next) {
		if (binary->trouble)
			add_problem(&profile->notes, "names", NULL, "%s", binary->trouble);
	}
}

void load_profile(struct profile *profile, const char *path)
{
	struct reader reader = { .profile = profile };
	bool piped = !strcmp(path, "-");
	enum progress progress;
	const char *fault;

	profile->name = printable(piped ? "standard input" : path);
	reader.file = piped ? stdin : fopen(path, "re");
	if (!reader.file)
		die("cannot open %s: %s; check its name", profile->name, strerror(errno));
	*APPEND(reader.objects, reader.nr_objects) = NULL;
	progress = read_header(&reader);
	while (progress == GOING_ON && !profile->end)
		progress = read_chunk(&reader);

	fault = progress == CUT_OFF ? "cut off" : "damaged";
	if (!profile->start)
		die("%s is %s before it says what was sampled; record it again", profile->name,
		    fault);
	if (progress != GOING_ON)
		add_problem(&profile->problems, progress == CUT_OFF ? "cut-off" : "damaged", NULL,
			    "%s is %s after %s bytes, so later samples, the totals and %s",
			    profile->name, fault, with_commas(reader.whole_bytes).text,
			    "any word of uncounted threads or disturbed counters are missing");
	else if (getc(reader.file) != EOF)
		add_problem(&profile->problems, "damaged", NULL,
			    "%s goes on after its end, and the rest was not read", profile->name);
	fclose(reader.file);
	free(reader.objects);

	for (unsigned int i = 0; i < profile->nr_events; i++)
		rank_event(profile, &profile->events[i]);
	add_notes(profile);
}
