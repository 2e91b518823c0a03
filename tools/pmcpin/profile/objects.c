// SPDX-License-Identifier: MIT
/* Which file or memory a mapping is of, and how the linker laid that file out. */
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"
#include "userlib/util/input.h"
#include "objects.h"

static struct object *objects;

static void read_elf(int fd, struct object *object)
{
	struct layout *layout = &object->layout;
	bool has_code = false;
	GElf_Phdr segment;
	Elf *elf;

	elf_version(EV_CURRENT);
	/* Not mapped, or a file that is cut short meanwhile would raise SIGBUS. */
	elf = elf_begin(fd, ELF_C_READ, NULL);
	object->build_id = build_id_of(elf);
	for (int n = 0; gelf_getphdr(elf, n, &segment); n++) {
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
	elf_end(elf);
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

	if (is_file(path) ? !mapped->build_id && is_memory(path) : *path != '[')
		return must(strdup("[anon]"));
	return must(strndup(path, pmcpin_undeleted_length(path)));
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
