// SPDX-License-Identifier: MIT
/* The checksum of a profile's chunks. */
#include <zlib.h>

#include "format.h"

_Static_assert(sizeof(struct saved_sample) == 88, "the format is released");

uint32_t chunk_checksum(const struct chunk_header *header, const void *contents)
{
	uint32_t crc = crc32(0, (const void *)header, offsetof(struct chunk_header, checksum));

	return crc32(crc, contents, header->size);
}
