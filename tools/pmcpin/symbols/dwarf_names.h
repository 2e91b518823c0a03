/* SPDX-License-Identifier: MIT */
/* The names of C++ functions. Callers free the texts. */
#ifndef DWARF_NAMES_H
#define DWARF_NAMES_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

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
