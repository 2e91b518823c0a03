// SPDX-License-Identifier: MIT
/* Maps an address to its binary and offset, and caches the place that this names. */
#include <json-c/linkhash.h>
#include <string.h>

#include "symbolizer.h"
#include "util/cli.h"

#define FIRST_ROOM 256

struct binary *find_binary(struct symbolizer *symbolizer, const char *path, const char *build_id)
{
	struct binary **link = &symbolizer->binaries;

	for (; *link; link = &(*link)->next) {
		if (!strcmp((*link)->path, path) && !strcasecmp((*link)->build_id, build_id))
			return *link;
	}
	*link = must(calloc(1, sizeof(**link)));
	(*link)->path = must(strdup(path));
	(*link)->build_id = must(strdup(build_id));
	return *link;
}

void add_mapping(struct address_space *space, struct mapping mapping)
{
	*APPEND(space->mappings, space->nr) = mapping;
}

/* The keys are pointers to offsets. */
static unsigned long hash_offset(const void *key)
{
	return *(const uint64_t *)key * 0x9e3779b97f4a7c15ULL >> 32;
}

static int same_offset(const void *a, const void *b)
{
	return *(const uint64_t *)a == *(const uint64_t *)b;
}

const struct place *locate_in(struct symbolizer *symbolizer, struct binary *binary, uint64_t offset)
{
	struct lh_table **cache = binary ? &binary->places : &symbolizer->unmapped;
	struct place *place;
	void *found;

	if (!*cache)
		*cache = must(lh_table_new(FIRST_ROOM, NULL, hash_offset, same_offset));
	if (lh_table_lookup_ex(*cache, &offset, &found))
		return found;

	place = must(malloc(sizeof(*place)));
	*place = (struct place){ .binary = binary, .offset = offset };
	if (binary)
		name_place(symbolizer, binary, place);
	if (lh_table_insert(*cache, &place->offset, place))
		must(NULL);
	return place;
}

const struct place *locate(struct symbolizer *symbolizer, const struct address_space *space,
			   uint64_t address)
{
	for (size_t i = space->nr; i--;) {
		const struct mapping *mapping = &space->mappings[i];

		if (address >= mapping->start && address < mapping->end)
			return locate_in(symbolizer, mapping->binary,
					 address - mapping->start + mapping->offset);
	}
	return locate_in(symbolizer, NULL, address);
}
