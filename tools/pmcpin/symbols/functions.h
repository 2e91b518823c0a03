/* SPDX-License-Identifier: MIT */
/* Which pieces of a binary's code are one function. Nothing is ever freed. */
#ifndef FUNCTIONS_H
#define FUNCTIONS_H

#include <elfutils/libdw.h>

#include "symbolizer.h"

/* There is one for each function, however many copies it has. */
struct function {
	char *name, *label;
	struct origin origin;
	char *unit;	       /* the path of the file that was compiled, or NULL */
	unsigned int nr_alike; /* later functions that would have had the same label */
};

/* The functions of one binary. It starts as zeros. */
struct functions {
	struct lh_table *known;		 /* by the address of their declaration or their symbol */
	struct lh_table *out_of_line;	 /* the declarations of those that have code of their own */
	struct lh_table *skeletons;	 /* by the Dwarf_CU of their .dwo; the caller adds them */
	struct lh_table *shared, *shown; /* by a text */
	size_t nr;
};

/* Before any function of a unit is asked for, call this for each DW_TAG_subprogram with code. */
void note_out_of_line(struct functions *functions, Dwarf_Die *die);

/* NULL if it has no name. @symbol is any address that stands for that symbol alone. */
const struct function *function_of_die(struct functions *functions, Dwarf_Die *die);
const struct function *function_of_symbol(struct functions *functions, const void *symbol,
					  const char *name, uint64_t offset);

/* A name in a unit's debug information as a whole path, without "." or "..". Free it. */
char *path_in_unit(Dwarf_Die *unit, const char *name);

#endif /* FUNCTIONS_H */
