// SPDX-License-Identifier: MIT
/* Counting the threads whose rings a folder lacks, so that its reader can tell of them. */
#define _FILE_OFFSET_BITS 64
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "regions.h"

#define SIZE (NR_MISSING * sizeof(uint64_t))

/* A mapping outlasts a change of user or of root, a fork, and the closing of every file. */
static void *held = MAP_FAILED;

/* Only our own file will do, since whoever can shorten it can crash the program. */
static void *map_counts(const char *folder, int flags)
{
	void *counts = MAP_FAILED;
	struct rlimit limit;
	struct stat file;
	char *path;
	int fd;

	if (asprintf(&path, "%s/" TRACE_MISSING, folder) < 0)
		return counts;
	fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0644);
	free(path);
	if (fd < 0)
		return counts;
	if (!fstat(fd, &file) && file.st_uid == geteuid() && !getrlimit(RLIMIT_FSIZE, &limit) &&
	    limit.rlim_cur >= SIZE && !posix_fallocate(fd, 0, SIZE))
		counts = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return counts;
}

void pmcpin_hold_missing(const char *folder)
{
	held = map_counts(folder, 0);
}

void pmcpin_count_missing(const char *folder, enum trace_missing why, uint64_t nr)
{
	void *fresh = map_counts(folder, O_CREAT);
	atomic_ullong *counts = fresh == MAP_FAILED ? held : fresh;

	if (counts != MAP_FAILED)
		counts[why] += nr;
	if (fresh != MAP_FAILED)
		munmap(fresh, SIZE);
}
