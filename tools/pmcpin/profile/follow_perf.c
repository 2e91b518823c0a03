// SPDX-License-Identifier: MIT
/* A dummy event on each CPU reports forks, execs, mappings and exits. It takes no counter. */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "node/sysroot.h"
#include "util/text.h"
#include "follow.h"

#define LARGEST_BUFFER	(256UL * 1024)
#define SMALLEST_BUFFER (16UL * 1024)
#define MAX_RECORD	(PATH_MAX + 256)

/* The buffer of a CPU that is offline is smaller by this factor. */
#define OFFLINE_SHARE 8

/* PERF_RECORD_MISC_MMAP_BUILD_ID, which the headers have from Linux 5.12 on. */
#define MISC_BUILD_ID (1 << 14)

/* Each record ends with its time. */
union record {
	struct {
		struct perf_event_header header;
		uint32_t pid, parent; /* the second only at a fork */
	};
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, offset;
		union {
			struct {
				uint64_t device, inode;
			};
			struct {
				uint8_t id_size, reserved[3], id[20];
			};
		};
		uint32_t protection, flags;
		char path[PATH_MAX];
	} map;
	char bytes[MAX_RECORD];
};

static int open_event(int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};
	long fd = -1;

#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
	attr.build_id = 1;
	fd = syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	attr.build_id = 0;
#endif
	if (fd < 0)
		fd = syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return (int)fd;
}

/* The mapping keeps the event alive, so its file can be closed. */
static int add_buffer(struct sideband *sideband, int cpu, size_t size)
{
	int fd = open_event(cpu), err;
	void *buffer;

	if (fd < 0)
		return -errno;
	buffer = mmap(NULL, PAGE_BYTES + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	err = buffer != MAP_FAILED ? 0 : errno == EPERM ? -ENOBUFS : -errno;
	close(fd);
	if (!err)
		sideband->buffers[sideband->nr++] = buffer;
	return err;
}

static void drop_buffers(struct sideband *sideband)
{
	while (sideband->nr) {
		struct perf_event_mmap_page *buffer = sideband->buffers[--sideband->nr];

		munmap(buffer, PAGE_BYTES + buffer->data_size);
	}
}

/*
 * The command may reach a CPU that is offline now, but Linux lets a user lock
 * kernel.perf_event_mlock_kb only for each that is online, and beyond that RLIMIT_MEMLOCK.
 * The offline ones come first, so that mapping them leaves no records with the others.
 */
static int add_buffers(struct sideband *sideband, const struct cpus *possible, size_t size)
{
	struct cpus online = node_cpus(SYS_CPU "/online");
	int err = 0;

	for (int cpu = -1; !err && cpus_step(possible, &cpu);) {
		if (!cpus_has(&online, cpu))
			err = add_buffer(sideband, cpu, MAX(size / OFFLINE_SHARE, SMALLEST_BUFFER));
	}
	for (int cpu = -1; !err && cpus_step(possible, &cpu);) {
		if (cpus_has(&online, cpu))
			err = add_buffer(sideband, cpu, size);
	}
	return err;
}

static void copy_out(void *to, const struct perf_event_mmap_page *buffer, uint64_t at, size_t size)
{
	const char *data = (const char *)buffer + PAGE_BYTES;
	size_t first = MIN(size, buffer->data_size - at % buffer->data_size);

	memcpy(to, data + at % buffer->data_size, first);
	memcpy((char *)to + first, data, size - first);
}

static uint64_t unread(const struct perf_event_mmap_page *buffer)
{
	return __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE) - buffer->data_tail;
}

/* The buffer with the oldest record up to *@time, which becomes that record's; or NULL. */
static struct perf_event_mmap_page *oldest(const struct sideband *sideband, uint64_t *time)
{
	struct perf_event_mmap_page *found = NULL;

	for (int i = 0; i < sideband->nr; i++) {
		struct perf_event_mmap_page *buffer = sideband->buffers[i];
		struct perf_event_header header;
		uint64_t its_time;

		if (!unread(buffer))
			continue;
		copy_out(&header, buffer, buffer->data_tail, sizeof(header));
		copy_out(&its_time, buffer, buffer->data_tail + header.size - sizeof(its_time),
			 sizeof(its_time));
		if (its_time <= *time) {
			*time = its_time;
			found = buffer;
		}
	}
	return found;
}

/* In a time namespace, perf's clock is not ours. Mapping the buffers has left records. */
static bool clocks_agree(const struct sideband *sideband, uint64_t before)
{
	uint64_t time = monotonic_ns();

	return oldest(sideband, &time) && time >= before;
}

int start_sideband(struct sideband *sideband, struct spaces *spaces)
{
	struct cpus cpus = node_cpus(SYS_CPU "/possible");
	uint64_t before = monotonic_ns();
	int err = cpus_count(&cpus) ? -ENOBUFS : -ENOENT;

	sideband->buffers = must(calloc(cpus_count(&cpus) + 1, sizeof(void *)));
	for (size_t size = LARGEST_BUFFER; err == -ENOBUFS && size >= SMALLEST_BUFFER; size /= 2) {
		drop_buffers(sideband);
		err = add_buffers(sideband, &cpus, size);
	}
	if (!err) {
		munmap(mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       PAGE_BYTES);
		err = clocks_agree(sideband, before) ? 0 : -ETIME;
	}
	if (err)
		drop_buffers(sideband);
	else
		new_space(spaces, getpid(), 0, NULL, before);
	return err;
}

/* After an exec, Linux maps the program before any other file. */
static void take_mapping(struct space *space, const union record *record, uint64_t time)
{
	AUTO_FREE char *build_id = NULL;
	struct mapped mapped = {
		.start = record->map.start,
		.end = record->map.start + record->map.size,
		.offset = record->map.offset,
		.inode = record->map.inode,
		.time = time,
		.executable = record->map.protection & PROT_EXEC,
		.path = record->map.path,
	};
	bool of_program = space->awaits_program && mapped.executable && is_file(mapped.path);

	if (record->header.misc & MISC_BUILD_ID && record->map.id_size <= sizeof(record->map.id))
		build_id = hex_text(record->map.id, record->map.id_size);
	mapped.build_id = build_id;
	space->awaits_program &= !of_program;
	note_mapping(space, &mapped, of_program);
}

static void take_record(struct spaces *spaces, const union record *record, uint64_t time)
{
	uint32_t type = record->header.type;
	struct space *space =
		live_space(spaces, type == PERF_RECORD_FORK ? record->parent : record->pid);

	if (!space)
		return;
	if (type == PERF_RECORD_MMAP2)
		take_mapping(space, record, time);
	else if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		new_space(spaces, space->pid, space->execs + 1, NULL, time)->awaits_program = true;
	else if (type == PERF_RECORD_FORK && record->pid != record->parent)
		new_space(spaces, record->pid, space->execs, space, time);
	else if (type == PERF_RECORD_FORK)
		space->nr_threads++;
	else if (type == PERF_RECORD_EXIT && !--space->nr_threads)
		space->ended = time;
}

/* Linux tells of a loss only with the next record that fits, which may be too late. */
static bool may_have_lost(const struct perf_event_mmap_page *buffer)
{
	return unread(buffer) >= buffer->data_size - MAX_RECORD;
}

/* Records after @now are left, since an earlier one on another CPU may not be visible yet. */
void read_sideband(struct sideband *sideband, struct spaces *spaces)
{
	uint64_t now = monotonic_ns(), time = now;
	struct perf_event_mmap_page *buffer;
	union record record;

	for (; !sideband->overrun && (buffer = oldest(sideband, &time)); time = now) {
		copy_out(&record, buffer, buffer->data_tail, sizeof(record.header));
		copy_out(&record, buffer, buffer->data_tail,
			 MIN(record.header.size, sizeof(record)));
		sideband->overrun = may_have_lost(buffer) || record.header.type == PERF_RECORD_LOST;
		__atomic_store_n(&buffer->data_tail, buffer->data_tail + record.header.size,
				 __ATOMIC_RELEASE);
		if (sideband->overrun)
			forget_spaces(spaces);
		else
			take_record(spaces, &record, time);
	}
}
