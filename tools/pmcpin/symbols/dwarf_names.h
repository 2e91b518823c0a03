/* SPDX-License-Identifier: MIT */
/* The names of C++ functions. Callers free the texts. */
#ifndef DWARF_NAMES_H
#define DWARF_NAMES_H

#include <elfutils/libdw.h>
#include <json-c/linkhash.h>

#include "util/cli.h"

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"
#define MAX_NESTING	    256 /* of entries */

/* Tables whose keys are the addresses of entries or units. A table starts as NULL. */
static inline void *find_by_pointer(struct lh_table *table, const void *key)
{
	void *value;

	return table && lh_table_lookup_ex(table, key, &value) ? value : NULL;
}

/* Returns @value. */
static inline void *add_by_pointer(struct lh_table **table, const void *key, void *value)
{
	*table = *table ?: must(lh_kptr_table_new(JSON_OBJECT_DEF_HASH_ENTRIES, NULL));
	return must(lh_table_insert(*table, key, value) ? NULL : value);
}

/* The entry that all copies of a function, inlined or not, lead back to; likewise for a type. */
Dwarf_Die declaration_of(Dwarf_Die die);

/* The namespace, class or function around a declaration. Returns false at the top of a unit. */
bool find_scope(Dwarf_Die *declaration, Dwarf_Die *scope);

/* Such as "net::Decoder<int>::run(char const*) const", or in C just "run". NULL if it has none. */
char *function_name(Dwarf_Die *die);

/* NULL unless @symbol is a C++ name. */
char *demangle(const char *symbol);

/* With "..." for the innermost arguments, as far as is needed to fit in a table. */
char *abbreviate(const char *name);

#endif /* DWARF_NAMES_H */
