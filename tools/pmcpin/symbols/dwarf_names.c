// SPDX-License-Identifier: MIT
/*
 * Makes the names of C++ functions. A name comes from the linkage name where there is one. gcc
 * writes none for what is local to a file or a function, so those names are put together from
 * their scopes, in the demangler's style.
 */
#include <dwarf.h>
#include <string.h>

#include "dwarf_names.h"

#define MAX_LINKS 16
#define MAX_PARTS 1000 /* of one name; damaged entries may refer to each other */
#define MAX_WIDTH 120

/* In libstdc++. */
char *cxa_demangle(const char *symbol, char *buffer, size_t *size,
		   int *status) __asm__("__cxa_demangle");

/* The declarations of one unit that are inside another, in the order of their addresses. */
struct scopes {
	struct member {
		const void *address;
		Dwarf_Die scope;
	} *members;
	size_t nr;
};

struct name {
	FILE *text;
	unsigned int parts;
};

char *demangle(const char *symbol)
{
	int status;

	/* Any other text would be taken for a type: "f" is float. */
	return symbol && !strncmp(symbol, "_Z", 2) ? cxa_demangle(symbol, NULL, NULL, &status) :
						     NULL;
}

static bool follow(Dwarf_Die *die, int attribute, Dwarf_Die *to)
{
	Dwarf_Attribute link;

	return dwarf_formref_die(dwarf_attr(die, attribute, &link), to);
}

Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Die next;

	for (int i = 0; i < MAX_LINKS; i++) {
		if (!follow(&die, DW_AT_abstract_origin, &next) &&
		    !follow(&die, DW_AT_specification, &next))
			break;
		die = next;
	}
	return die;
}

static bool is_scope(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static void add_members(struct scopes *scopes, Dwarf_Die *parent, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (scope &&
		    (is_scope(tag) || tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type))
			*APPEND(scopes->members, scopes->nr) = (struct member){ die.addr, *scope };
		add_members(scopes, &die, is_scope(tag) ? &die : scope, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static int by_address(const void *key, const void *element)
{
	const void *address = ((const struct member *)element)->address;

	return (key > address) - (key < address);
}

/* dwarf_getscopes_die() would walk the whole unit for each question. */
bool find_scope(Dwarf_Die *declaration, Dwarf_Die *scope)
{
	static struct lh_table *units;
	struct scopes *scopes = find_by_pointer(units, declaration->cu);
	const struct member *member;
	Dwarf_Die unit;

	if (!scopes) {
		scopes = add_by_pointer(&units, declaration->cu, must(calloc(1, sizeof(*scopes))));
		if (dwarf_diecu(declaration, &unit, NULL, NULL))
			add_members(scopes, &unit, NULL, 0);
	}
	member = scopes->nr ? bsearch(declaration->addr, scopes->members, scopes->nr,
				      sizeof(*member), by_address) :
			      NULL;
	if (member)
		*scope = member->scope;
	return member;
}

static void put_function(struct name *name, Dwarf_Die *die);
static void put_qualified(struct name *name, Dwarf_Die die);
static void put_type_of(struct name *name, Dwarf_Die *die);

static void put_scope_of(struct name *name, Dwarf_Die *declaration)
{
	Dwarf_Die scope;

	if (!find_scope(declaration, &scope) || ++name->parts > MAX_PARTS)
		return;
	if (dwarf_tag(&scope) == DW_TAG_subprogram ||
	    dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
		put_function(name, &scope);
	else
		put_qualified(name, scope);
	fputs("::", name->text);
}

/* A closure has an operator() that the compiler has generated. */
static bool is_closure(Dwarf_Die *type)
{
	Dwarf_Die die;

	for (int end = dwarf_child(type, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (!strncmp(dwarf_diename(&die) ?: "", "operator()", strlen("operator()")))
			return dwarf_hasattr(&die, DW_AT_artificial);
	}
	return false;
}

static void put_qualified(struct name *name, Dwarf_Die die)
{
	int line = 0, column = 0;
	Dwarf_Die declaration;

	/* With -fdebug-types-section, a unit has only a stub for the type. */
	if (follow(&die, DW_AT_signature, &declaration))
		die = declaration;
	declaration = declaration_of(die);
	put_scope_of(name, &declaration);
	if (dwarf_diename(&die)) {
		fputs(dwarf_diename(&die), name->text);
	} else if (dwarf_tag(&die) == DW_TAG_namespace) {
		fputs(ANONYMOUS_NAMESPACE, name->text);
	} else {
		dwarf_decl_line(&die, &line);
		dwarf_decl_column(&die, &column);
		fprintf(name->text, "{%s at %d:%d}", is_closure(&die) ? "lambda" : "unnamed type",
			line, column);
	}
}

/* Skips a parameter's top-level const, which is no part of the function's type. */
static Dwarf_Die unqualified(Dwarf_Die parameter)
{
	Dwarf_Die type;

	if (follow(&parameter, DW_AT_type, &type) && dwarf_tag(&type) == DW_TAG_const_type)
		return type;
	return parameter;
}

static bool points_to_const(Dwarf_Die parameter)
{
	Dwarf_Die pointer, type;

	parameter = unqualified(parameter);
	return follow(&parameter, DW_AT_type, &pointer) && follow(&pointer, DW_AT_type, &type) &&
	       dwarf_tag(&type) == DW_TAG_const_type;
}

/* Returns whether "this" points to const. */
static bool put_each_parameter(struct name *name, Dwarf_Die *parent, const char **comma)
{
	bool is_const = false;
	Dwarf_Die die, typed;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_GNU_formal_parameter_pack && ++name->parts <= MAX_PARTS)
			put_each_parameter(name, &die, comma);
		if (tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters)
			continue;
		if (dwarf_hasattr(&die, DW_AT_artificial)) {
			is_const |= points_to_const(die);
			continue;
		}
		fputs(*comma, name->text);
		*comma = ", ";
		typed = unqualified(die);
		if (tag == DW_TAG_formal_parameter)
			put_type_of(name, &typed);
		else
			fputs("...", name->text);
	}
	return is_const;
}

static void put_parameters(struct name *name, Dwarf_Die *function)
{
	const char *comma = "";

	fputc('(', name->text);
	fputs(put_each_parameter(name, function, &comma) ? ") const" : ")", name->text);
	if (dwarf_hasattr_integrate(function, DW_AT_reference))
		fputs(" &", name->text);
	if (dwarf_hasattr_integrate(function, DW_AT_rvalue_reference))
		fputs(" &&", name->text);
}

/* What a derived type adds to its base. Any other type has a name of its own. */
static const char *const type_suffixes[] = {
	[DW_TAG_pointer_type] = "*",	       [DW_TAG_reference_type] = "&",
	[DW_TAG_rvalue_reference_type] = "&&", [DW_TAG_const_type] = " const",
	[DW_TAG_volatile_type] = " volatile",  [DW_TAG_array_type] = "[]",
	[DW_TAG_ptr_to_member_type] = " ::*",  [DW_TAG_subroutine_type] = "",
	[DW_TAG_restrict_type] = "",
};

/* Read from left to right, so a pointer to a function is "void(int)*". */
static void put_type_of(struct name *name, Dwarf_Die *die)
{
	unsigned int tag;
	Dwarf_Die type;

	if (++name->parts > MAX_PARTS)
		return;
	if (!follow(die, DW_AT_type, &type)) {
		fputs("void", name->text);
		return;
	}
	tag = dwarf_tag(&type);
	if (tag >= ARRAY_SIZE(type_suffixes) || !type_suffixes[tag]) {
		put_qualified(name, type);
		return;
	}
	put_type_of(name, &type);
	fputs(type_suffixes[tag], name->text);
	if (tag == DW_TAG_subroutine_type)
		put_parameters(name, &type);
}

/* What dwz has moved to a unit of its own has no language; only C says that it has prototypes. */
static bool is_cxx(Dwarf_Die *declaration)
{
	Dwarf_Die unit;

	switch (dwarf_srclang(dwarf_diecu(declaration, &unit, NULL, NULL))) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return true;
	case -1:
		return !dwarf_hasattr(declaration, DW_AT_prototyped);
	default:
		return false;
	}
}

static const char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute text;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &text) ?:
					dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &text));
}

/* Whether it goes by its name alone: in C or extern "C", as main(), or with only line tables. */
static bool is_plain(Dwarf_Die *die, Dwarf_Die *declaration)
{
	Dwarf_Die scope;

	if (!is_cxx(declaration))
		return true;
	if (find_scope(declaration, &scope) || linkage_name(die))
		return false;
	return dwarf_hasattr(declaration, DW_AT_external) ||
	       !dwarf_hasattr(declaration, DW_AT_decl_line);
}

static void put_function(struct name *name, Dwarf_Die *die)
{
	AUTO_FREE char *demangled = demangle(linkage_name(die));
	Dwarf_Die declaration = declaration_of(*die), definition = *die, next;

	if (demangled || is_plain(die, &declaration)) {
		fputs(demangled ?: dwarf_diename(die) ?: "", name->text);
		return;
	}
	put_scope_of(name, &declaration);
	fputs(dwarf_diename(die) ?: "", name->text);
	/* A copy may lack some parameters, and the stub of a class has none. */
	for (int i = 0; i < MAX_LINKS && follow(&definition, DW_AT_abstract_origin, &next); i++)
		definition = next;
	put_parameters(name, &definition);
}

char *function_name(Dwarf_Die *die)
{
	struct name name = {};
	char *text;
	size_t size;

	if (!dwarf_diename(die))
		return demangle(linkage_name(die));
	name.text = must(open_memstream(&text, &size));
	put_function(&name, die);
	return must(fclose(name.text) ? NULL : text);
}

/* The length of what is at @text, which is 1 unless it has brackets that enclose nothing. */
static size_t token_length(const char *text)
{
	static const char *const whole[] = {
		ANONYMOUS_NAMESPACE, "operator<=>", "operator<<", "operator>>", "operator<",
		"operator>",	     "->",	    "()",	  "<>",
	};

	for (size_t i = 0; i < ARRAY_SIZE(whole); i++) {
		if (!strncmp(text, whole[i], strlen(whole[i])))
			return strlen(whole[i]);
	}
	return 1;
}

static char *elide(const char *name, unsigned int deepest)
{
	char *text = must(calloc(strlen(name) + 1, sizeof("..."))), *end = text;
	unsigned int depth = 0;

	for (size_t length; *name; name += length) {
		length = token_length(name);
		depth -= length == 1 && depth && strchr(">)", *name);
		if (depth <= deepest)
			end = mempcpy(end, name, length);
		if (length == 1 && strchr("<(", *name) && depth++ == deepest)
			end = stpcpy(end, "...");
	}
	return text;
}

char *abbreviate(const char *name)
{
	AUTO_FREE char *text = must(strdup(name));

	for (unsigned int deepest = 4; strlen(text) > MAX_WIDTH && deepest--;) {
		free(text);
		text = elide(name, deepest);
	}
	return format_text("%.*s", MAX_WIDTH, text);
}
