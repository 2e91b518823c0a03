// SPDX-License-Identifier: MIT
/* Prefaulted memory. Touching more than there is would end in the OOM killer. */
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recorder.h"
#include "util/input.h"

#define MIB (1ULL << 20)

/* Besides the page tables, which take 1/512: the program has to be able to go on, and to save. */
#define SPARE (2 * MIB)

/* The tightest limit so far. */
struct room {
	uint64_t bytes;
	const char *limit; /* its file, if it is a cgroup's */
	char cgroup[MAX_SHOWN + 1];
};

static const struct hierarchy {
	const char *type, *controller, *limit, *usage;
	const char *reclaimable[4]; /* in memory.stat */
} hierarchies[] = {
	{ "cgroup2",
	  "",
	  "memory.max",
	  "memory.current",
	  { "active_file ", "inactive_file ", "slab_reclaimable " } },
	{ "cgroup",
	  "memory",
	  "memory.limit_in_bytes",
	  "memory.usage_in_bytes",
	  { "total_active_file ", "total_inactive_file " } },
};

/* Threads that make their recorders together must not each count on the same room. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void reset_mutex(void)
{
	pthread_mutex_init(&mutex, NULL);
}

static __attribute__((constructor)) void allow_fork(void)
{
	pthread_atfork(NULL, NULL, reset_mutex);
}

/* The number on the line that begins with @key; or @otherwise, as for "max". */
static uint64_t read_number(const char *folder, const char *name, const char *key,
			    uint64_t otherwise)
{
	LINES(lines, NULL);
	char path[PATH_MAX + 32];
	uint64_t number;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	lines.file = fopen(path, "re");
	for (char *line, *end; (line = pmcpin_lines_next(&lines));) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		number = strtoull(line + strlen(key), &end, 10);
		return end == line + strlen(key) ? otherwise : number;
	}
	return otherwise;
}

static bool lists(const char *list, const char *word)
{
	for (size_t length;; list += length + 1) {
		length = strcspn(list, ",");
		if (length == strlen(word) && !strncmp(list, word, length))
			return true;
		if (!list[length])
			return false;
	}
}

/* From a cgroup's folder up to the mount point, which is its first @top bytes. */
static void apply_limits(struct room *room, const struct hierarchy *hierarchy, char *folder,
			 size_t top)
{
	for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder + top, '/')) {
		uint64_t left, used;

		*slash = '\0';
		left = read_number(folder, hierarchy->limit, "", UINT64_MAX);
		if (left > INT64_MAX)
			continue;
		used = read_number(folder, hierarchy->usage, "", 0);
		for (const char *const *key = hierarchy->reclaimable; *key; key++)
			left += read_number(folder, "memory.stat", *key, 0);
		left = left > used ? left - used : 0;
		if (left >= room->bytes)
			continue;
		room->bytes = left;
		room->limit = hierarchy->limit;
		snprintf(room->cgroup, sizeof(room->cgroup), "%s",
			 folder[top] ? folder + top : "/");
	}
}

/* A line of mountinfo is ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS. */
static void apply_mounts(struct room *room, const struct hierarchy *hierarchy, const char *cgroup)
{
	LINES(mounts, fopen("/proc/self/mountinfo", "re"));

	for (char *line; (line = pmcpin_lines_next(&mounts));) {
		char *tail = strstr(line, " - "), *root = NULL, *point, *type, folder[PATH_MAX];
		const char *below = cgroup;

		if (!tail)
			continue;
		tail += strlen(" - ");
		type = strsep(&tail, " ");
		strsep(&tail, " ");
		for (int field = 0; field < 4; field++)
			root = strsep(&line, " ");
		point = strsep(&line, " ");
		if (!tail || !point || strcmp(type, hierarchy->type) != 0 ||
		    (*hierarchy->controller && !lists(tail, hierarchy->controller)))
			continue;
		/* A container may have only its own part of the tree. */
		if (strcmp(root, "/") != 0 && !strncmp(cgroup, root, strlen(root)))
			below += strlen(root);
		if (snprintf(folder, sizeof(folder), "%s%s", point, below) < (int)sizeof(folder))
			apply_limits(room, hierarchy, folder, strlen(point));
	}
}

static struct room find_room(void)
{
	uint64_t all = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct room room = {
		.bytes = read_number("/proc", "meminfo", "MemAvailable:", all / 1024) * 1024,
	};
	LINES(cgroups, fopen("/proc/self/cgroup", "re"));

	/* A line is ID:CONTROLLERS:PATH. */
	for (char *rest, *controllers; (rest = pmcpin_lines_next(&cgroups));) {
		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		for (size_t i = 0; rest && i < LENGTH(hierarchies); i++)
			if (lists(controllers, hierarchies[i].controller))
				apply_mounts(&room, &hierarchies[i], rest);
	}
	room.bytes -= room.bytes / 256;
	room.bytes = room.bytes > SPARE ? room.bytes - SPARE : 0;
	return room;
}

uint64_t pmcpin_memory_left(void)
{
	return find_room().bytes;
}

void *pmcpin_map_populated(size_t head, uint64_t nr, size_t each, const char *things,
			   struct pmcpin_error *why)
{
	void *memory = MAP_FAILED;
	struct room room;
	char cause[160];
	bool fits;

	pthread_mutex_lock(&mutex);
	room = find_room();
	fits = room.bytes > head && nr <= (room.bytes - head) / each;
	if (fits && nr < SIZE_MAX / 2 / each)
		memory = mmap(NULL, head + nr * each, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	pthread_mutex_unlock(&mutex);
	if (memory != MAP_FAILED) {
		/* Against swapping, if the limit allows. */
		mlock(memory, head + nr * each);
		return memory;
	}

	if (fits)
		snprintf(cause, sizeof(cause), "the process may not map so much; keep fewer");
	else if (room.limit)
		snprintf(cause, sizeof(cause),
			 "cgroup %s has room for %llu MiB; keep fewer, or raise its %s",
			 room.cgroup, room.bytes / MIB, room.limit);
	else
		snprintf(cause, sizeof(cause), "the machine has room for %llu MiB; keep fewer",
			 room.bytes / MIB);
	pmcpin_fail(why, ENOMEM, PMCPIN_REASON_SYSTEM, -1,
		    "there is no memory for %llu %s of %zu bytes, as %s", (unsigned long long)nr,
		    things, each, cause);
	return NULL;
}
