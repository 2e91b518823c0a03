/* SPDX-License-Identifier: MIT */
/*
 * Turns the addresses of processes into functions, files and lines. Only local files are
 * read, and only if they have the build ID that was mapped. Nothing is ever freed.
 */
#ifndef SYMBOLIZER_H
#define SYMBOLIZER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A program or a library. Processes that map the same one share it. */
struct binary {
	char *path;
	char *build_id; /* in hexadecimal; empty if it has none */
	/* Once an address in it has been located: why names are missing, and the cure; or NULL. */
	char *trouble;
	struct binary *next;

	struct debug_info *debug_info;
	struct lh_table *places; /* by offset */
};

/* What tells functions of one name apart. It is all zeros if there is no name. */
struct origin {
	const char *file; /* that declares it, or NULL */
	unsigned int line;
	uint64_t offset; /* without those, of its symbol in the binary */
	size_t number;	 /* no other function of the binary has it */
};

/* There is one for each place, in whichever process, so pointers can be compared. */
struct place {
	const struct binary *binary; /* NULL if the address is in no mapping */
	uint64_t offset;	     /* in the file, or else the address */
	const char *function;	     /* the innermost of those inlined; NULL if it is unknown */
	const char *file;	     /* of the source; likewise */
	unsigned int line;	     /* 0 likewise */
	struct origin origin;	     /* of the function */
	char *const *label;	     /* see function_label() */
	/* The same address, without a line, in the function that this was inlined into; or NULL. */
	const struct place *inlined_into;
};

/*
 * The function's name as a table shows it, or NULL: shortened, and with a suffix if another would
 * look the same. So it is final only once every address has been located.
 */
static inline const char *function_label(const struct place *place)
{
	return place->label ? *place->label : NULL;
}

/* These two start as zeros. */
struct symbolizer {
	const char *root; /* a folder to put before every path, or NULL */
	struct binary *binaries;
	struct lh_table *unmapped;
};

struct address_space {
	struct mapping *mappings;
	size_t nr;
};

/* From @start up to @end, the file from @offset on. It hides earlier mappings there. */
struct mapping {
	uint64_t start, end, offset;
	struct binary *binary;
};

/* The file is not opened yet. The texts are copied. */
struct binary *find_binary(struct symbolizer *symbolizer, const char *path, const char *build_id);
void add_mapping(struct address_space *space, struct mapping mapping);
const struct place *locate(struct symbolizer *symbolizer, const struct address_space *space,
			   uint64_t address);

/* The same for an offset in a file; or, if @binary is NULL, for an address in none. */
const struct place *locate_in(struct symbolizer *symbolizer, struct binary *binary,
			      uint64_t offset);

/* The variable at an address that the linker gave, or NULL. Sets how far into it that is. */
const char *find_variable(struct symbolizer *symbolizer, struct binary *binary, uint64_t address,
			  uint64_t *offset);

/* For locate_in(): fill in the function and the line of a new place. */
void name_place(struct symbolizer *symbolizer, struct binary *binary, struct place *place);

#endif /* SYMBOLIZER_H */
