/* SPDX-License-Identifier: MIT */
/* What is mapped, known well enough to be found again later. Nothing is ever freed. */
#ifndef PROFILE_OBJECTS_H
#define PROFILE_OBJECTS_H

#include <stdbool.h>
#include <stdint.h>

#define PAGE_BYTES 4096

/**
 * struct object - a program, a library, or memory such as "[heap]"
 * @path: or such a name
 * @build_id: in hexadecimal; empty if it has none; NULL if the file could not be seen
 * @number: in the file that is being written, from 1; or 0 until a sample needs it
 * @layout: by the linker's addresses; zeros if it is unknown
 * @next: in the list of all
 */
struct object {
	char *path, *build_id;
	uint32_t number;
	struct layout {
		uint64_t start, end;
		uint64_t code_start, code_offset; /* of the first page of code */
	} layout;
	struct object *next;
};

/* What Linux says of a mapping. It gives either @build_id or @inode. */
struct mapped {
	uint64_t start, end, offset, inode;
	uint64_t time; /* at which it was there, by monotonic_ns() */
	bool executable;
	const char *path, *build_id;
};

static inline bool is_file(const char *path)
{
	return path[0] == '/' && path[1] != '/';
}

struct object *find_object(const struct mapped *mapped);

#endif /* PROFILE_OBJECTS_H */
