// SPDX-License-Identifier: MIT
/* This reads ELF by itself, since recording has to work where libdw is missing. */
#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/words.h"
#include "objects.h"

#define DELETED	     " (deleted)"
#define MAX_BUILD_ID 64
#define MAX_NOTES    64

static struct object *objects;

char *hex_text(const unsigned char *bytes, unsigned int size)
{
	char *text = must(calloc(size + 1, 2));

	for (size_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", bytes[i]);
	return text;
}

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
	return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_segment(int fd, const Elf64_Ehdr *wide, unsigned int n, Elf64_Phdr *segment)
{
	Elf32_Ehdr header;
	Elf32_Phdr narrow;

	if (wide->e_ident[EI_CLASS] == ELFCLASS64)
		return n < wide->e_phnum &&
		       read_at(fd, segment, sizeof(*segment), wide->e_phoff + n * sizeof(*segment));

	memcpy(&header, wide, sizeof(header));
	if (n >= header.e_phnum ||
	    !read_at(fd, &narrow, sizeof(narrow), header.e_phoff + n * sizeof(narrow)))
		return false;
	*segment = (Elf64_Phdr){ narrow.p_type,	 narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
				 narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align };
	return true;
}

static char *read_build_id(int fd, const Elf64_Phdr *segment)
{
	uint64_t at = 0, alignment = segment->p_align == 8 ? 8 : 4;
	unsigned char id[MAX_BUILD_ID];
	struct {
		Elf64_Nhdr header;
		char name[sizeof(ELF_NOTE_GNU)];
	} note;

	for (int i = 0; i < MAX_NOTES && at + sizeof(note) <= segment->p_filesz; i++) {
		uint32_t size;

		if (!read_at(fd, &note, sizeof(note), segment->p_offset + at))
			break;
		size = note.header.n_descsz;
		at = roundup(at + sizeof(note.header) + note.header.n_namesz, alignment);
		if (note.header.n_type == NT_GNU_BUILD_ID && size <= sizeof(id) &&
		    !memcmp(note.name, ELF_NOTE_GNU, sizeof(note.name)) &&
		    read_at(fd, id, size, segment->p_offset + at))
			return hex_text(id, size);
		at = roundup(at + size, alignment);
	}
	return NULL;
}

static void read_elf(int fd, struct object *object)
{
	struct layout *layout = &object->layout;
	bool has_code = false;
	Elf64_Phdr segment;
	Elf64_Ehdr header;

	if (!read_at(fd, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return;
	for (unsigned int n = 0; read_segment(fd, &header, n, &segment); n++) {
		if (segment.p_type == PT_NOTE && !object->build_id)
			object->build_id = read_build_id(fd, &segment);
		if (segment.p_type != PT_LOAD)
			continue;
		if (!layout->end)
			layout->start = segment.p_vaddr;
		layout->end = segment.p_vaddr + segment.p_memsz;
		if (segment.p_flags & PF_X && !has_code) {
			layout->code_start = segment.p_vaddr & -PAGE_BYTES;
			layout->code_offset = segment.p_offset & -PAGE_BYTES;
			has_code = true;
		}
	}
}

/* A file can be rewritten in place, and a new one can get the inode of the last. */
static bool is_as_mapped(int fd, const struct mapped *mapped)
{
	struct timespec now;
	struct stat file;
	int64_t age;

	if (fstat(fd, &file) || file.st_ino != mapped->inode)
		return false;
	clock_gettime(CLOCK_REALTIME, &now);
	age = (now.tv_sec - file.st_ctim.tv_sec) * (int64_t)NS_PER_SECOND + now.tv_nsec -
	      file.st_ctim.tv_nsec;
	return age < 0 || (uint64_t)age >= monotonic_ns() - mapped->time;
}

/* Fills in the build ID and the layout, if the path still leads to what was mapped. */
static void examine(struct object *object, const struct mapped *mapped)
{
	struct stat file;
	bool same = false;
	int fd = -1;

	if (!stat(object->path, &file) && S_ISREG(file.st_mode))
		fd = open(object->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0) {
		read_elf(fd, object);
		object->build_id = object->build_id ?: must(strdup(""));
		same = mapped->build_id ? !strcmp(mapped->build_id, object->build_id) :
					  is_as_mapped(fd, mapped);
		close(fd);
	}
	if (same)
		return;
	free(object->build_id);
	object->build_id = mapped->build_id ? must(strdup(mapped->build_id)) : NULL;
	object->layout = (struct layout){};
}

static struct object *known_object(const char *path, const char *build_id)
{
	struct object *object = objects;

	while (object && (strcmp(object->path, path) != 0 ||
			  strcmp(object->build_id ?: "?", build_id ?: "?") != 0))
		object = object->next;
	return object;
}

/* Linux gives paths to some memory that is in no folder. */
static bool is_memory(const char *path)
{
	static const char *const patterns[] = { "/memfd:*" DELETED, "/SYSV*" DELETED, "/dev/zero",
						"/dev/zero" DELETED, "/anon_hugepage" DELETED };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!fnmatch(patterns[i], path, 0))
			return true;
	}
	return false;
}

static char *plain_path(const struct mapped *mapped)
{
	const char *path = mapped->path;
	size_t length = strlen(path), suffix = strlen(DELETED);

	if (is_file(path) ? !mapped->build_id && is_memory(path) : *path != '[')
		return must(strdup("[anon]"));
	if (length > suffix && !strcmp(path + length - suffix, DELETED))
		length -= suffix;
	return must(strndup(path, length));
}

struct object *find_object(const struct mapped *mapped)
{
	struct object new = { .path = plain_path(mapped), .next = objects };
	struct object *known = mapped->build_id ? known_object(new.path, mapped->build_id) : NULL;

	if (!known) {
		if (is_file(new.path))
			examine(&new, mapped);
		else
			new.build_id = must(strdup(""));
		known = known_object(new.path, new.build_id);
	}
	if (known) {
		free(new.path);
		free(new.build_id);
		return known;
	}
	objects = must(malloc(sizeof(new)));
	*objects = new;
	return objects;
}
