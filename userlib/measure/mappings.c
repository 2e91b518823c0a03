// SPDX-License-Identifier: MIT
/* Which file's code is at which address, so that a report can name the branches. */
#include <inttypes.h>
#include <link.h>

#include "recorder.h"
#include "util/input.h"
#include "util/utf8.h"

#define SEGMENT ElfW(Phdr)

struct listing {
	struct mappings mappings;
	FILE *file;
};

/* From memory, since the file may have been replaced. Notes are alike in 32 and 64 bits. */
static void put_build_id(FILE *file, const struct dl_phdr_info *object)
{
	for (unsigned int i = 0; i < object->dlpi_phnum; i++) {
		const SEGMENT *segment = &object->dlpi_phdr[i];
		const unsigned char *notes = (const void *)(object->dlpi_addr + segment->p_vaddr);
		uint64_t at = 0, round = segment->p_align == 8 ? 7 : 3;

		while (segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment->p_filesz) {
			const Elf64_Nhdr *note = (const void *)(notes + at);
			uint64_t id = (at + sizeof(*note) + note->n_namesz + round) & ~round;

			if (id + note->n_descsz <= segment->p_filesz &&
			    note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof("GNU") &&
			    !memcmp(note + 1, "GNU", sizeof("GNU"))) {
				for (unsigned int j = 0; j < note->n_descsz; j++)
					fprintf(file, "%02x", notes[id + j]);
				return;
			}
			at = (id + note->n_descsz + round) & ~round;
		}
	}
}

/* The loader has no name for the program, and may have a relative one for a library. */
static void put_path(FILE *file, uint64_t address, const char *otherwise)
{
	LINES(maps, fopen("/proc/self/maps", "re"));
	const char *path = otherwise;
	struct vma vma;

	while (path == otherwise && pmcpin_next_vma(&maps, &vma)) {
		if (vma.start <= address && address < vma.end && *vma.path) {
			vma.path[pmcpin_undeleted_length(vma.path)] = '\0';
			path = vma.path;
		}
	}
	pmcpin_print_escaped(file, path, ESCAPE_FOR_JSON);
}

static int put_object(struct dl_phdr_info *object, size_t size __attribute__((unused)), void *data)
{
	struct listing *listing = data;
	FILE *file = listing->file;

	listing->mappings.loads = object->dlpi_adds;
	listing->mappings.unloads = object->dlpi_subs;
	for (unsigned int i = 0; i < object->dlpi_phnum; i++) {
		const SEGMENT *segment = &object->dlpi_phdr[i];
		uint64_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		fprintf(file, "\"start\": \"0x%" PRIx64 "\", \"end\": \"0x%" PRIx64 "\", ", start,
			start + segment->p_memsz);
		fprintf(file, "\"offset\": \"0x%" PRIx64 "\", \"build_id\": \"",
			(uint64_t)segment->p_offset);
		put_build_id(file, object);
		fputs("\", \"path\": \"", file);
		put_path(file, start, object->dlpi_name);
		fputs("\"\n", file);
	}
	return 0;
}

struct mappings pmcpin_mappings(void)
{
	struct listing listing = {};
	size_t size;

	listing.file = open_memstream(&listing.mappings.lines, &size);
	if (!listing.file)
		return listing.mappings;
	dl_iterate_phdr(put_object, &listing);
	if (ferror(listing.file) | fclose(listing.file)) {
		free(listing.mappings.lines);
		listing.mappings.lines = NULL;
	}
	return listing.mappings;
}

/* Those of @lines that are among @others, or those that are not. */
static void put_lines(FILE *file, const char *lines, const char *others, bool among, bool certain,
		      const char **comma)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		if (!memmem(others, strlen(others), lines, end + 1 - lines) == among)
			continue;
		fprintf(file, "%s\n      {%.*s%s}", *comma, (int)(end - lines), lines,
			certain ? "" : ", \"uncertain\": true");
		*comma = ",";
	}
}

/*
 * Nothing says when an object came or went. One that came is the only one to have had
 * its addresses if none went, and the other way round.
 */
void pmcpin_write_mappings(FILE *file, const struct mappings *before)
{
	struct mappings now = pmcpin_mappings();
	const char *lines = now.lines ?: "", *comma = "";

	put_lines(file, lines, before->lines, true, true, &comma);
	put_lines(file, lines, before->lines, false, now.unloads == before->unloads, &comma);
	put_lines(file, before->lines, lines, false, now.loads == before->loads, &comma);
	free(now.lines);
}
