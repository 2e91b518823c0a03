// SPDX-License-Identifier: MIT
#include <pmcpin.h>
#include <string.h>

#include "util/cli.h"
#include "writer.h"

/* A file that is cut short loses no more samples than this. */
#define SAMPLES_PER_CHUNK 256

void write_file_header(struct writer *writer)
{
	struct file_header header = { .version = PROFILE_VERSION };

	memcpy(header.magic, PROFILE_MAGIC, sizeof(header.magic));
	write_stream(&writer->output, &header, sizeof(header));
}

static void write_chunk(struct writer *writer, enum chunk_type type, const void *contents,
			size_t size)
{
	struct chunk_header header = { .type = type, .size = size };

	header.checksum = chunk_checksum(&header, contents);
	write_stream(&writer->output, &header, sizeof(header));
	write_stream(&writer->output, contents, size);
}

void write_document(struct writer *writer, enum chunk_type type, struct json_object *document)
{
	int style = JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = must((void *)json_object_to_json_string_ext(document, style));

	write_chunk(writer, type, text, strlen(text));
	json_object_put(document);
}

/* Describes the object, the first time. */
static uint32_t number_of(struct writer *writer, struct object *object)
{
	struct json_object *document;

	if (object->number)
		return object->number;
	document = must(json_object_new_object());
	put_text(document, "path", object->path);
	put_text(document, "build_id", object->build_id);
	write_document(writer, CHUNK_OBJECT, document);
	object->number = ++writer->nr_objects;
	return object->number;
}

static void place_sample(struct writer *writer, struct saved_sample *sample,
			 const struct spaces *spaces, const struct space *space)
{
	const struct pmcpin_pebs_record *record = &sample->record;
	const struct region *region = code_at(spaces, space, record->ip);

	if (region) {
		sample->code_object = number_of(writer, region->object);
		sample->code_offset = record->ip - region->bias;
	}
	region = record->fields & PMCPIN_PEBS_ADDRESS ? data_at(space, record->address) : NULL;
	if (region) {
		sample->data_object = number_of(writer, region->object);
		sample->data_offset = record->address - region->bias;
	}
}

void write_samples(struct writer *writer, struct pmcpin_ring *ring, uint32_t nr,
		   const struct spaces *spaces)
{
	static struct saved_sample samples[SAMPLES_PER_CHUNK];
	struct pmcpin_pebs_record record, last = {};
	const struct space *space = NULL;
	size_t filled = 0;

	for (; nr && pmcpin_ring_read(ring, &record, 1); last = record) {
		if (record.pid != last.pid || record.execs != last.execs)
			space = space_of_sample(spaces, record.pid, record.execs);
		samples[filled] = (struct saved_sample){ .record = record };
		if (space)
			place_sample(writer, &samples[filled], spaces, space);
		writer->nr_samples++;
		filled++;
		if (!--nr || filled == SAMPLES_PER_CHUNK) {
			write_chunk(writer, CHUNK_SAMPLES, samples, filled * sizeof(*samples));
			filled = 0;
		}
	}
}
