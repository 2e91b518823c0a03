// SPDX-License-Identifier: MIT
/*
 * Finds the functions, lines and variables of one binary. This avoids libdwfl, which may ask
 * debuginfod, searches symbols one by one, and needs the .debug_aranges that clang does not write.
 */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dwarf_names.h"
#include "functions.h"
#include "symbolizer.h"
#include "util/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* The addresses of a symbol, a compilation unit or a function. */
struct span {
	uint64_t start, end;
	uint64_t reach; /* the highest end so far, once they are sorted */
	size_t order;	/* what is nested comes later */
	void *what;
};

struct spans {
	struct span *all;
	size_t nr;
	uint64_t dropped; /* the size of the largest that the linker has dropped */
};

/* A function's own code, or an inlined copy of it. */
struct scope {
	Dwarf_Die die;
	struct scope *outer;
};

struct unit {
	Dwarf_Die die;
	bool is_read;
	struct spans functions; /* each is of a struct scope */
};

struct debug_info {
	struct binary *binary;
	Elf *elf;
	struct spans symbols, variables, units;
	struct functions functions;
	char *first_dwo; /* of those that are missing */
	size_t nr_dwos;
};

static void add_span(struct spans *spans, uint64_t start, uint64_t end, void *what)
{
	struct span span = { start, end, end, spans->nr, what };

	*APPEND(spans->all, spans->nr) = span;
}

static int by_start(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void sort_spans(struct spans *spans)
{
	if (spans->nr)
		qsort(spans->all, spans->nr, sizeof(*spans->all), by_start);
	for (size_t i = 1; i < spans->nr; i++)
		spans->all[i].reach = MAX(spans->all[i].reach, spans->all[i - 1].reach);
}

static const struct span *innermost_span(const struct spans *spans, uint64_t address)
{
	const struct span *best = NULL;
	size_t low = 0, high = spans->nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (spans->all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low && spans->all[low - 1].reach > address; low--) {
		const struct span *span = &spans->all[low - 1];

		if (address < span->end && (!best || span->order > best->order))
			best = span;
	}
	return best;
}

/* Returns false for code that the linker has dropped, which it puts at 0. */
static bool add_ranges(struct spans *spans, Dwarf_Die *die, void *what)
{
	Dwarf_Addr base, start, end;
	bool linked = true;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start)
			add_span(spans, start, end, what);
		else if (end > spans->dropped)
			spans->dropped = end;
		linked &= start != 0;
	}
	return linked;
}

static void add_functions(struct debug_info *info, struct unit *unit, Dwarf_Die *parent,
			  struct scope *outer, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		size_t before = unit->functions.nr;
		int tag = dwarf_tag(&die);
		struct scope *scope;
		bool linked;

		if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) {
			add_functions(info, unit, &die, outer, depth + 1);
			continue;
		}
		scope = must(malloc(sizeof(*scope)));
		*scope = (struct scope){ die, outer };
		linked = add_ranges(&unit->functions, &die, scope);
		if (unit->functions.nr > before && tag == DW_TAG_subprogram)
			note_out_of_line(&info->functions, &die);
		if (linked)
			add_functions(info, unit, &die, scope, depth + 1);
		if (unit->functions.nr == before)
			free(scope);
	} while (!dwarf_siblingof(&die, &die));
}

static void add_symbols(struct debug_info *info, Elf *elf)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			int type = GELF_ST_TYPE(symbol.st_info);

			if ((type == STT_FUNC || type == STT_OBJECT) &&
			    symbol.st_shndx != SHN_UNDEF)
				add_span(type == STT_FUNC ? &info->symbols : &info->variables,
					 symbol.st_value, symbol.st_value + symbol.st_size,
					 elf_strptr(elf, header.sh_link, symbol.st_name));
		}
	}
}

static bool has_build_id(Elf *elf, const char *build_id)
{
	AUTO_FREE char *text = build_id_of(elf);

	return *text && !strcasecmp(text, build_id);
}

/*
 * Frees @path. After a failure errno is set, to 0 if the build ID differs. libdw learns from the
 * open file which folder to search for a .dwo, so @dwarf is begun here; it may be NULL.
 */
static Elf *open_elf(char *path, const char *build_id, Dwarf **dwarf)
{
	struct stat file;
	int err = stat(path, &file) ? errno : 0, fd = -1;
	Elf *elf = NULL;

	if (!err && S_ISREG(file.st_mode)) {
		fd = open(path, O_RDONLY | O_CLOEXEC);
		err = fd < 0 ? errno : 0;
	}
	if (fd >= 0) {
		elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
		if (elf && has_build_id(elf, build_id)) {
			*dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
			elf_cntl(elf, ELF_C_FDREAD);
		} else {
			elf_end(elf);
			elf = NULL;
		}
		close(fd);
	}
	free(path);
	errno = err;
	return elf;
}

static Elf *open_by_id(const char *id, const char *root, Dwarf **dwarf)
{
	return open_elf(format_text("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id, id + 2),
			id, dwarf);
}

/* Opens the file to which dwz has moved shared entries. libdw would not check its build ID. */
static bool set_supplement(Dwarf *dwarf, const char *root)
{
	const void *bytes = NULL;
	const char *path;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &bytes);
	AUTO_FREE char *id = size > 0 ? hex_text(bytes, size) : NULL;
	Dwarf *supplement = NULL;

	if (!id)
		return !size;
	if (!open_by_id(id, root, &supplement))
		open_elf(format_text("%s%s", root, path), id, &supplement);
	if (supplement)
		dwarf_setalt(dwarf, supplement);
	return supplement;
}

static void add_units(struct debug_info *info, Dwarf *dwarf, const char *root)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;

	if (!dwarf || !set_supplement(dwarf, root))
		return;
	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL)) {
		struct unit *unit = must(calloc(1, sizeof(*unit)));
		size_t before = info->units.nr;

		unit->die = die;
		add_ranges(&info->units, &die, unit);
		if (info->units.nr == before)
			free(unit);
	}
}

/* Searches for a separate debug file, in the places where gdb looks. */
static Elf *open_debug_file(const struct binary *binary, Elf *elf, const char *root, Dwarf **dwarf)
{
	static const char *const around[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_FOLDER, "" } };
	int folder = (int)(strrchr(binary->path, '/') + 1 - binary->path);
	const char *id = binary->build_id;
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
	Elf *found = open_by_id(id, root, dwarf);

	for (size_t i = 0; !found && link && i < ARRAY_SIZE(around); i++)
		found = open_elf(format_text("%s%s%.*s%s%s", root, around[i][0], folder,
					     binary->path, around[i][1], link),
				 id, dwarf);
	return found;
}

static Elf *open_binary(struct binary *binary, const char *root, Dwarf **dwarf)
{
	static const char symfs[] = "give --symfs a folder with the file that ran under that path";
	const char *path = binary->path, *id = binary->build_id, *cure = symfs;
	AUTO_FREE char *cause = NULL;
	Elf *elf;

	elf_version(EV_CURRENT);
	if (path[0] != '/') {
		binary->trouble =
			format_text("%s is no file, so its addresses have no names", path);
		return NULL;
	}
	elf = *id ? open_elf(format_text("%s%s", root, path), id, dwarf) : NULL;
	if (elf)
		return elf;
	if (!*id) {
		cause = format_text("%s had no build ID to know it by", path);
		cure = "link it with -Wl,--build-id";
	} else if (errno) {
		cause = format_text("cannot read %s%s (%s)", root, path, strerror(errno));
	} else {
		cause = format_text("%s%s no longer has the build ID %s", root, path, id);
	}
	binary->trouble = format_text("%s, so its addresses have no names; %s", cause, cure);
	return NULL;
}

/* The first call sets the binary's debug_info, its trouble, or both. */
static struct debug_info *debug_info_of(const struct symbolizer *symbolizer, struct binary *binary)
{
	static const char no_lines[] =
		"%s has no line numbers; build it with -g, or install its debug symbols";
	const char *root = symbolizer->root ?: "";
	struct debug_info *info = binary->debug_info;
	Dwarf *dwarf = NULL;
	Elf *elf = info || binary->trouble ? NULL : open_binary(binary, root, &dwarf), *debug_file;

	if (!elf)
		return info;
	info = must(calloc(1, sizeof(*info)));
	info->binary = binary;
	info->elf = elf;
	add_units(info, dwarf, root);
	debug_file = info->units.nr ? NULL : open_debug_file(binary, elf, root, &dwarf);
	if (debug_file) {
		add_units(info, dwarf, root);
		add_symbols(info, debug_file);
	}
	add_symbols(info, elf);
	sort_spans(&info->units);
	sort_spans(&info->symbols);
	sort_spans(&info->variables);
	binary->debug_info = info;
	if (!info->units.nr)
		binary->trouble = format_text(no_lines, binary->path);
	return info;
}

/* The address that the linker gave to an offset in the file. */
static bool find_address(Elf *elf, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static void note_missing_dwo(struct debug_info *info, Dwarf_Die *skeleton)
{
	AUTO_FREE char *others = NULL;
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) ?:
					 dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));

	if (info->nr_dwos++)
		others = format_text(" (and %zu more)", info->nr_dwos - 1);
	else
		info->first_dwo = path_in_unit(skeleton, name ?: "a .dwo file");
	free(info->binary->trouble);
	info->binary->trouble =
		format_text("%s%s is missing, unreadable or of another build, %s in %s; %s",
			    info->first_dwo, others ?: "",
			    "so functions that were inlined there count as their callers",
			    basename(info->binary->path),
			    "put it back, or build with neither -gsplit-dwarf nor its =single");
}

/* With -gsplit-dwarf the binary has only a skeleton of the unit. libdw checks the .dwo's ID. */
static void read_unit(struct debug_info *info, struct unit *unit)
{
	Dwarf_Die split = {};
	uint8_t type = 0;

	dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	if (split.addr)
		add_by_pointer(&info->functions.skeletons, split.cu, &unit->die);
	else if (type == DW_UT_skeleton)
		note_missing_dwo(info, &unit->die);
	add_functions(info, unit, split.addr ? &split : &unit->die, NULL, 0);
	sort_spans(&unit->functions);
	unit->is_read = true;
}

static const struct function *function_at(struct debug_info *info, Dwarf_Die *die, uint64_t address,
					  uint64_t offset)
{
	const struct function *function = die ? function_of_die(&info->functions, die) : NULL;
	const struct span *symbol = innermost_span(&info->symbols, address);

	/* With line tables alone, a symbol says more. */
	if (!symbol || (function && (function->origin.file || dwarf_tag(die) != DW_TAG_subprogram)))
		return function;
	return function_of_symbol(&info->functions, symbol, symbol->what,
				  offset - (address - symbol->start));
}

/* Name the innermost function, and add a place for each one around it. */
static void name_functions(struct debug_info *info, const struct unit *unit, uint64_t address,
			   struct place *place)
{
	const struct span *span = unit ? innermost_span(&unit->functions, address) : NULL;

	for (struct scope *scope = span ? span->what : NULL;; scope = scope->outer) {
		bool inlined = scope && dwarf_tag(&scope->die) == DW_TAG_inlined_subroutine;
		const struct function *function;
		struct place *outer;

		if (inlined && !function_of_die(&info->functions, &scope->die))
			continue;
		function = function_at(info, scope ? &scope->die : NULL, address, place->offset);
		if (function) {
			place->function = function->name;
			place->label = &function->label;
			place->origin = function->origin;
		}
		if (!inlined)
			return;
		outer = must(malloc(sizeof(*outer)));
		*outer = (struct place){ .binary = place->binary, .offset = place->offset };
		place->inlined_into = outer;
		place = outer;
	}
}

void name_place(struct symbolizer *symbolizer, struct binary *binary, struct place *place)
{
	struct debug_info *info = debug_info_of(symbolizer, binary);
	const struct span *span;
	struct unit *unit;
	uint64_t address;
	Dwarf_Line *line;
	int number;

	if (!info || !find_address(info->elf, place->offset, &address))
		return;
	span = innermost_span(&info->units, address);
	unit = span ? span->what : NULL;
	if (unit && !unit->is_read)
		read_unit(info, unit);
	name_functions(info, unit, address, place);
	if (!unit)
		return;
	/* The lines of dropped code stay in the table, from address 0 up. */
	line = address < unit->functions.dropped ? NULL : dwarf_getsrc_die(&unit->die, address);
	if (line && !dwarf_lineno(line, &number) && number > 0) {
		place->file = dwarf_linesrc(line, NULL, NULL);
		place->line = place->file ? number : 0;
	}
}

const char *find_variable(struct symbolizer *symbolizer, struct binary *binary, uint64_t address,
			  uint64_t *offset)
{
	const struct debug_info *info = debug_info_of(symbolizer, binary);
	const struct span *span = info ? innermost_span(&info->variables, address) : NULL;

	*offset = span ? address - span->start : 0;
	return span ? demangle(span->what) ?: span->what : NULL;
}
