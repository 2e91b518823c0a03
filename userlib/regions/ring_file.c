// SPDX-License-Identifier: MIT
/* A thread's ring as a file: making it, ending it, and making room for it. */
#define _FILE_OFFSET_BITS 64
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "regions.h"

#define PARTIAL ".partial"

/* Of the rings whose threads are gone. A service may start threads for ever. */
#define MOST_LEFT_RINGS 256
#define MOST_LEFT_BYTES (512ULL << 20)

struct left_ring {
	uint64_t rank; /* the lowest goes first */
	uint64_t size;
	char name[64];
};

/* Only as we name them, so that a user's copy stays. */
static bool is_named_by_us(const char *name)
{
	int length = 0;

	return sscanf(name, "%*[0-9]-%*[0-9]-%*[0-9a-f]%n", &length) == 0 && length &&
	       (!strcmp(name + length, TRACE_SUFFIX) ||
		!strcmp(name + length, TRACE_SUFFIX PARTIAL));
}

/* Those that a crash left outrank those that ended, and then the later last entry the earlier. */
static bool rank_if_left(int fd, struct trace_header *header, struct left_ring *ring)
{
	size_t size = offsetof(struct trace_header, names);
	uint64_t tsc = 0, last;
	struct stat file;

	if (flock(fd, LOCK_SH | LOCK_NB) || fstat(fd, &file) ||
	    pread(fd, header, size, 0) != (ssize_t)size ||
	    memcmp(header->magic, TRACE_MAGIC, sizeof(header->magic)) != 0 ||
	    !header->capacity) /* pmcpin trace has saved it */
		return false;
	/* The very last may be torn. */
	last = (header->head - MIN(header->head, 2)) & (header->capacity - 1);
	if (pread(fd, &tsc, sizeof(tsc),
		  (off_t)(sizeof(*header) + last * trace_stride(header->nr_counts))) < 0)
		return false;
	ring->rank = (uint64_t)!header->ended << 63 | tsc >> 1;
	ring->size = file.st_blocks * S_BLKSIZE;
	return true;
}

static bool is_left(int folder, const char *name, struct left_ring *ring)
{
	struct trace_header header;
	bool left;
	int fd;

	if (!is_named_by_us(name) ||
	    snprintf(ring->name, sizeof(ring->name), "%s", name) >= (int)sizeof(ring->name))
		return false;
	fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return false;
	left = rank_if_left(fd, &header, ring);
	close(fd);
	return left;
}

/* pmcpin trace holds a lock on its folder, and deletes each ring once it has saved it. */
static void delete_oldest(const char *path)
{
	DIR *folder = opendir(path);
	struct left_ring *rings = NULL, *more, ring;
	uint64_t bytes = 0, nr_deleted = 0;
	size_t nr = 0;

	if (!folder)
		return;
	if (!flock(dirfd(folder), LOCK_EX | LOCK_NB)) {
		for (struct dirent *file; (file = readdir(folder));) {
			if (!is_left(dirfd(folder), file->d_name, &ring))
				continue;
			more = realloc(rings, (nr + 1) * sizeof(*rings));
			if (!more)
				break;
			rings = more;
			rings[nr++] = ring;
			bytes += ring.size;
		}
		flock(dirfd(folder), LOCK_UN);
	}
	if (nr)
		qsort(rings, nr, sizeof(*rings), compare_u64);
	for (size_t i = 0; i + 1 < nr && (nr - i > MOST_LEFT_RINGS || bytes > MOST_LEFT_BYTES);
	     i++) {
		nr_deleted += !unlinkat(dirfd(folder), rings[i].name, 0);
		bytes -= rings[i].size;
	}
	if (nr_deleted)
		pmcpin_count_missing(path, MISSING_DELETED, nr_deleted);
	free(rings);
	closedir(folder);
}

/* Running out later would be a SIGBUS, a SIGXFSZ or the OOM killer. Later threads get a share. */
static uint64_t room_for_ring(const struct statfs *system)
{
	uint64_t room = MIN(pmcpin_memory_left(), SIZE_MAX / 4) / 4;
	struct rlimit limit;

	if (system->f_blocks)
		room = MIN(room, system->f_bavail * system->f_bsize / 4);
	return getrlimit(RLIMIT_FSIZE, &limit) ? room : MIN(room, limit.rlim_cur);
}

static uint64_t size_of_ring(uint64_t capacity, size_t stride)
{
	return sizeof(struct trace_header) + capacity * stride;
}

/*
 * Threads that start at once all see the same free room. So a ring grows from the least capacity,
 * and stops where it would have more than its share of what the others have left.
 */
static int allocate(int fd, uint64_t *capacity, size_t stride)
{
	uint64_t most = *capacity, size = size_of_ring(TRACE_MIN_CAPACITY, stride);
	int err = posix_fallocate(fd, 0, (off_t)size);
	struct statfs system;

	for (*capacity = TRACE_MIN_CAPACITY; !err && *capacity < most; *capacity *= 2) {
		uint64_t more = *capacity * stride;

		if (!fstatfs(fd, &system) && system.f_blocks &&
		    size + more > (size + system.f_bavail * system.f_bsize) / 4)
			break;
		if (posix_fallocate(fd, (off_t)size, (off_t)more))
			return ftruncate(fd, (off_t)size) ? -errno : 0;
		size += more;
	}
	return -err;
}

/* A forked child must not have the mapping, which keeps the lock. */
static int map_ring(struct writer *writer, int fd)
{
	int both = PROT_READ | PROT_WRITE, set = writer->set ? pmcpin_fd(writer->set) : -1;
	size_t size = writer->ring_size;
	struct rlimit limit;
	char *hot;

	hot = mmap(NULL, AT_RING + size, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (hot == MAP_FAILED)
		return -errno;
	writer->hot = (struct hot *)hot;
	writer->ring = (struct trace_header *)(hot + AT_RING);
	if (mmap(writer->ring, size, both, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		return -errno;
	if (set >= 0 && mmap(hot + AT_PAGE, PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_FIXED, set,
			     0) == MAP_FAILED)
		return -errno;
	if (madvise(hot, PAGE_BYTES, MADV_WIPEONFORK) ||
	    madvise(hot + AT_PAGE, PAGE_BYTES + size, MADV_DONTFORK))
		return -errno;
	/* Against swapping, unless that would take from the program's own limit. */
	if ((geteuid() && (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur != RLIM_INFINITY)) ||
	    mlock(hot, AT_RING + size))
		madvise(writer->ring, size, MADV_POPULATE_WRITE);
	return 0;
}

static int fail(struct pmcpin_error *why, int err, const char *folder)
{
	const char *cure = "name a writable folder with room, best under /dev/shm";

	if (err == ENOSPC)
		cure = TRACE_CURE_NO_ROOM;
	else if (err == EACCES)
		cure = TRACE_CURE_DENIED;
	return pmcpin_fail(why, err, PMCPIN_REASON_FILE, -1, "cannot keep a ring in %.*s: %s; %s",
			   2 * MAX_SHOWN, folder, strerror(err), cure);
}

int pmcpin_ring_create(struct writer *writer, const char *folder, uint64_t capacity,
		       uint32_t nr_counts, struct pmcpin_error *why)
{
	uint32_t pid = getpid(), tid = syscall(SYS_gettid);
	size_t stride = trace_stride(nr_counts);
	struct trace_header *ring;
	uint64_t room, now = __builtin_ia32_rdtsc();
	struct statfs system;
	int fd, err;

	if (snprintf(writer->path, PATH_MAX, "%s/%u-%u-%llx" TRACE_SUFFIX PARTIAL, folder, pid, tid,
		     (unsigned long long)now) >= PATH_MAX)
		return fail(why, ENAMETOOLONG, folder);
	if (mkdir(folder, 0755) && errno != EEXIST)
		return fail(why, errno, folder);
	delete_oldest(folder);
	if (statfs(folder, &system))
		return fail(why, errno, folder);
	for (room = room_for_ring(&system); size_of_ring(capacity, stride) > room; capacity /= 2)
		if (capacity == TRACE_MIN_CAPACITY)
			return fail(why, ENOSPC, folder);

	/* Whoever can shorten it can crash the program. */
	fd = open(writer->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0)
		return fail(why, errno, folder);
	err = flock(fd, LOCK_EX) ? -errno : allocate(fd, &capacity, stride);
	writer->ring_size = size_of_ring(capacity, stride);
	err = err ?: map_ring(writer, fd);
	/* overlayfs maps the file below it, and not the one that has the lock. */
	if (system.f_type == OVERLAYFS_SUPER_MAGIC)
		writer->fd = fd;
	else
		close(fd);
	if (err) {
		pmcpin_ring_close(writer, false);
		return fail(why, -err, folder);
	}

	ring = writer->ring;
	/* A file that is written back is mapped read-only until it is dirty. */
	for (size_t at = 0; at < writer->ring_size; at += PAGE_BYTES)
		((volatile char *)ring)[at] = 0;
	memcpy(ring->magic, TRACE_MAGIC, sizeof(ring->magic));
	ring->version = TRACE_VERSION;
	ring->flags = system.f_type == TMPFS_MAGIC ? 0 : TRACE_ON_DISK;
	ring->nr_counts = nr_counts;
	ring->pid = pid;
	ring->tid = tid;
	ring->capacity = capacity;
	ring->created = now;
	prctl(PR_GET_NAME, ring->thread_name);
	writer->hot->mask = capacity - 1;
	writer->hot->stride = stride;
	return 0;
}

int pmcpin_ring_publish(struct writer *writer, struct pmcpin_error *why)
{
	char partial[PATH_MAX];

	writer->ring->check = trace_header_hash(writer->ring);
	memcpy(partial, writer->path, sizeof(partial));
	writer->path[strlen(partial) - strlen(PARTIAL)] = '\0';
	if (!rename(partial, writer->path))
		return 0;
	memcpy(writer->path, partial, sizeof(partial));
	return fail(why, errno, partial);
}

static void trim(const struct writer *writer)
{
	uint64_t head = MIN(writer->ring->head, writer->hot->mask + 1);
	size_t used = roundup(sizeof(*writer->ring) + head * writer->hot->stride, PAGE_BYTES);

	munlock(writer->ring, writer->ring_size);
	if (used < writer->ring_size)
		madvise((char *)writer->ring + used, writer->ring_size - used, MADV_REMOVE);
}

void pmcpin_ring_close(struct writer *writer, bool published)
{
	if (published)
		trim(writer);
	else
		unlink(writer->path);
	if (writer->hot)
		munmap(writer->hot, AT_RING + writer->ring_size);
	if (writer->fd >= 0)
		close(writer->fd);
}
