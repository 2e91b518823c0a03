/* SPDX-License-Identifier: MIT */
/* The file that pmcpin record writes. docs/sampling.md defines it. */
#ifndef PROFILE_FORMAT_H
#define PROFILE_FORMAT_H

#include <linux/pmcpin/pebs.h>
#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

/* No text starts with its first byte. */
#define PROFILE_MAGIC	"\x89pmcpin\n"
#define PROFILE_VERSION 1

struct file_header {
	char magic[sizeof(PROFILE_MAGIC) - 1];
	uint32_t version;
};

/* All but the samples are JSON. */
enum chunk_type {
	CHUNK_START = 1,
	CHUNK_OBJECT,
	CHUNK_SAMPLES,
	CHUNK_STATUS,
	CHUNK_END,
};

#define MAX_CHUNK_SIZE (64U << 20)

/* @size bytes follow it. */
struct chunk_header {
	uint32_t type, size, checksum;
};

/**
 * struct saved_sample - a record, and where its addresses were at the time
 * @record: as the ring had it
 * @code_object: which OBJECT chunk describes what held the instruction, from 1; 0 if unknown
 * @data_object: likewise for the data
 * @code_offset: in that file; the address, if that is no file
 * @data_offset: the address that the linker gave the data; the address, if that is no file
 */
struct saved_sample {
	struct pmcpin_pebs_record record;
	uint32_t code_object, data_object;
	uint64_t code_offset, data_offset;
};

_Static_assert(sizeof(struct saved_sample) == 88, "the format is released");

/* The CRC-32 of the type, the size and the contents. */
static inline uint32_t chunk_checksum(const struct chunk_header *header, const void *contents)
{
	uint32_t crc = crc32(0, (const void *)header, offsetof(struct chunk_header, checksum));

	return crc32(crc, contents, header->size);
}

#endif /* PROFILE_FORMAT_H */
