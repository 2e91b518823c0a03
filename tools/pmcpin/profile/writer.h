/* SPDX-License-Identifier: MIT */
/* Moving samples from a ring into a file, each with the objects that its addresses were in. */
#ifndef PROFILE_WRITER_H
#define PROFILE_WRITER_H

#include "util/json.h"
#include "util/output.h"
#include "format.h"
#include "address_spaces.h"

/* Starts as zeros, but for @output, whose stream has begun. */
struct writer {
	struct output output;
	uint32_t nr_objects;
	uint64_t nr_samples;
};

void write_file_header(struct writer *writer);

/* Frees the document. */
void write_document(struct writer *writer, enum chunk_type type, struct json_object *document);

/* Takes @nr records. @spaces has all changes up to the last of them. */
void write_samples(struct writer *writer, struct pmcpin_ring *ring, uint32_t nr,
		   const struct spaces *spaces);

#endif /* PROFILE_WRITER_H */
