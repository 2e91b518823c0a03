// SPDX-License-Identifier: MIT
/* Prefaulted memory. Touching more than there is would end in the OOM killer. */
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recorder.h"
#include "util/cgroup.h"
#include "util/input.h"

#define MIB (1ULL << 20)

/* Besides the page tables, which take 1/512: the program has to be able to go on, and to save. */
#define SPARE (2 * MIB)

static const struct hierarchy {
	const char *controller, *limit, *usage;
	const char *reclaimable[4]; /* in memory.stat */
} hierarchies[] = {
	{ "",
	  "memory.max",
	  "memory.current",
	  { "active_file ", "inactive_file ", "slab_reclaimable " } },
	{ "memory",
	  "memory.limit_in_bytes",
	  "memory.usage_in_bytes",
	  { "total_active_file ", "total_inactive_file " } },
};

/* The tightest limit so far. */
struct room {
	uint64_t bytes;
	const char *limit; /* its file, if it is a cgroup's */
	char cgroup[MAX_SHOWN + 1];
	const struct hierarchy *hierarchy; /* the one being walked */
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

static void apply_limit(const char *folder, const char *name, void *context)
{
	struct room *room = context;
	const struct hierarchy *hierarchy = room->hierarchy;
	uint64_t left = read_number(folder, hierarchy->limit, "", UINT64_MAX), used;

	if (left > INT64_MAX)
		return;
	used = read_number(folder, hierarchy->usage, "", 0);
	for (const char *const *key = hierarchy->reclaimable; *key; key++)
		left += read_number(folder, "memory.stat", *key, 0);
	left = left > used ? left - used : 0;
	if (left >= room->bytes)
		return;
	room->bytes = left;
	room->limit = hierarchy->limit;
	snprintf(room->cgroup, sizeof(room->cgroup), "%s", *name ? name : "/");
}

static struct room find_room(void)
{
	uint64_t all = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct room room = {
		.bytes = read_number("/proc", "meminfo", "MemAvailable:", all / 1024) * 1024,
	};

	for (size_t i = 0; i < LENGTH(hierarchies); i++) {
		room.hierarchy = &hierarchies[i];
		pmcpin_walk_cgroups(room.hierarchy->controller, apply_limit, &room);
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
