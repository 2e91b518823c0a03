// SPDX-License-Identifier: MIT
/*
 * Decides which pieces of code are one function. Within a compilation unit, those with the same
 * declaration are. Across units they are only if the language says so, or if they are the same
 * lines of a header and are always inlined.
 */
#include <dwarf.h>
#include <string.h>

#include "dwarf_names.h"
#include "functions.h"

char *path_in_unit(Dwarf_Die *unit, const char *name)
{
	Dwarf_Attribute attribute;
	const char *folder =
		dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
	AUTO_FREE char *whole =
		folder && *name != '/' ? format_text("%s/%s", folder, name) : must(strdup(name));
	char *path = must(calloc(strlen(whole) + 2, 1)), *end = path, *rest = whole, *slash;
	bool relative = *whole != '/';

	for (char *part; (part = strsep(&rest, "/"));) {
		slash = strrchr(path, '/');
		if (!strcmp(part, "..") && slash && strcmp(slash, "/..") != 0) {
			end = slash;
			*end = '\0';
		} else if (*part && strcmp(part, ".") != 0) {
			end = stpcpy(stpcpy(end, "/"), part);
		}
	}
	return relative && *path ? memmove(path, path + 1, end - path) : path;
}

/*
 * @unit gets the unit whose file table was used. dwarf_decl_file() takes DWARF 5's file 0, which
 * is clang's main file, for none; and reads the table of a .dwo, which is for its types alone.
 */
static bool read_origin(const struct functions *functions, Dwarf_Die *die, struct origin *origin,
			Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Die *skeleton;
	Dwarf_Word index;
	int line;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    dwarf_decl_line(die, &line) ||
	    dwarf_cu_info(attribute.cu, &version, NULL, unit, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5))
		return false;
	skeleton = find_by_pointer(functions->skeletons, attribute.cu);
	if (skeleton)
		*unit = *skeleton;
	if (dwarf_getsrcfiles(unit, &files, NULL))
		return false;
	origin->file = dwarf_filesrc(files, index, NULL, NULL);
	origin->line = origin->file ? line : 0;
	return origin->file;
}

static bool is_header(const char *path)
{
	const char *extension = strrchr(basename(path), '.');

	return !extension || extension[1] == 'h' || extension[1] == 'H';
}

static bool is_shared(const struct functions *functions, Dwarf_Die *die, Dwarf_Die *declaration,
		      const struct function *function)
{
	bool is_external = dwarf_hasattr(declaration, DW_AT_external);
	const char *name = function->name;

	/* The second is how clang names a lambda or a class that only one unit has. */
	if (strstr(name, ANONYMOUS_NAMESPACE) || strstr(name, "$_"))
		return false;
	if (is_external && dwarf_hasattr_integrate(die, DW_AT_linkage_name))
		return true;
	/* Local types of one name, and so the instances of a template for them, may differ. */
	if (strpbrk(name, "<{"))
		return false;
	if (is_external)
		return true;
	return is_header(function->origin.file) &&
	       !find_by_pointer(functions->out_of_line, declaration->addr);
}

/* Takes @key. Returns the function that has it, which is @function unless there was another. */
static struct function *first_with(struct lh_table **table, char *key, struct function *function)
{
	void *found;

	*table = *table ?: must(lh_kchar_table_new(JSON_OBJECT_DEF_HASH_ENTRIES, NULL));
	if (!lh_table_lookup_ex(*table, key, &found))
		return must(lh_table_insert(*table, key, function) ? NULL : function);
	free(key);
	return found;
}

static struct function *first_shown_as(struct functions *functions, struct function *function)
{
	const struct origin *origin = &function->origin;
	char *key = format_text("%s %s:%u", function->label, basename(origin->file ?: ""),
				origin->line);

	return first_with(&functions->shown, key, function);
}

/* Appends the unit's file name with its last folder, as in "[json/util.c]". */
static void add_unit_to_label(struct function *function)
{
	const char *start = basename(function->unit);

	start -= start > function->unit;
	while (start > function->unit && start[-1] != '/')
		start--;
	append(&function->label, " ", "[%s]", start);
}

/* A report shows a label with a file's base name and a line, which must tell functions apart. */
static void make_label_unique(struct functions *functions, struct function *function)
{
	struct function *first = first_shown_as(functions, function);

	if (first != function && !strcmp(first->name, function->name) && first->unit &&
	    function->unit && strcmp(first->unit, function->unit) != 0) {
		if (!strcmp(first->label, function->label)) {
			add_unit_to_label(first);
			first_shown_as(functions, first);
		}
		add_unit_to_label(function);
		first = first_shown_as(functions, function);
	}
	if (first != function)
		append(&function->label, " ", "#%u", 1 + ++first->nr_alike);
}

static struct function *new_function(struct functions *functions, char *name)
{
	struct function *function = must(calloc(1, sizeof(*function)));

	function->name = name;
	function->label = abbreviate(name);
	function->origin.number = ++functions->nr;
	return function;
}

/* Returns @function, or frees it for the same one of another unit. */
static struct function *share(struct functions *functions, struct function *function,
			      Dwarf_Die *unit)
{
	AUTO_FREE char *path = path_in_unit(unit, function->origin.file);
	char *key = format_text("%s %s:%u", function->name, path, function->origin.line);
	struct function *first = first_with(&functions->shared, key, function);

	if (first != function) {
		free(function->name);
		free(function->label);
		free(function);
	}
	return first;
}

static struct function *read_function(struct functions *functions, Dwarf_Die *die,
				      Dwarf_Die *declaration)
{
	char *name = function_name(die);
	struct function *function;
	Dwarf_Die scope, unit;
	bool declared;

	if (!name)
		return NULL;
	function = new_function(functions, name);
	/* gcc gives no line to a lambda or an implicit method, but does to its class. */
	declared = read_origin(functions, die, &function->origin, &unit) ||
		   (find_scope(declaration, &scope) &&
		    read_origin(functions, &scope, &function->origin, &unit));
	if (declared && is_shared(functions, die, declaration, function)) {
		function = share(functions, function, &unit);
		if (function->origin.number != functions->nr)
			return function;
	}
	if (dwarf_diecu(declaration, &unit, NULL, NULL) && dwarf_diename(&unit))
		function->unit = path_in_unit(&unit, dwarf_diename(&unit));
	make_label_unique(functions, function);
	return function;
}

void note_out_of_line(struct functions *functions, Dwarf_Die *die)
{
	Dwarf_Die declaration = declaration_of(*die);

	if (!find_by_pointer(functions->out_of_line, declaration.addr))
		add_by_pointer(&functions->out_of_line, declaration.addr, declaration.addr);
}

const struct function *function_of_die(struct functions *functions, Dwarf_Die *die)
{
	Dwarf_Die declaration = declaration_of(*die);
	struct function *function = find_by_pointer(functions->known, declaration.addr);

	if (function)
		return function;
	function = read_function(functions, die, &declaration);
	return function ? add_by_pointer(&functions->known, declaration.addr, function) : NULL;
}

const struct function *function_of_symbol(struct functions *functions, const void *symbol,
					  const char *name, uint64_t offset)
{
	struct function *function = find_by_pointer(functions->known, symbol);

	if (function || !name)
		return function;
	function = new_function(functions, demangle(name) ?: must(strdup(name)));
	function->origin.offset = offset;
	return add_by_pointer(&functions->known, symbol, function);
}
