// SPDX-License-Identifier: MIT
/*
 * perf drops a thread that executes a set-uid or unreadable program, and tells nobody. But
 * begin_new_exec() does so after it has recorded the new name, and before the vDSO is mapped.
 * So each drop leaves one record of an exec without one of a vDSO, on whichever CPUs they are.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "execs.h"
#include "node/probe.h"
#include "node/sysroot.h"
#include "util/cli.h"
#include "util/signals.h"

#define LARGEST_BUFFER	(256UL * 1024)
#define SMALLEST_BUFFER (16UL * 1024)
#define MAX_RECORD	(PATH_MAX + 256)
#define PATH_OFFSET	40 /* in a PERF_RECORD_MMAP */

static struct perf_event_mmap_page *buffers[PMCPIN_MAX_CPUS];
static unsigned int nr_buffers;
static int filling; /* an epoll file, which is readable when a buffer is a quarter full */
static struct execs execs;

/* An inherited event has a buffer only if it is for one CPU. The mapping keeps it alive. */
static bool add_buffer(int cpu, size_t size)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.inherit = 1,
		.enable_on_exec = 1,
		.exclude_kernel = 1,
		.mmap = 1,
		.comm = 1,
		.comm_exec = 1,
		.watermark = 1,
		.wakeup_watermark = size / 4,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *buffer;

	if (fd < 0 || epoll_ctl(filling, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, {} }))
		die("perf cannot follow the command: %s; see to ulimit -n", strerror(errno));
	buffer = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (buffer != MAP_FAILED)
		buffers[nr_buffers++] = buffer;
	return buffer != MAP_FAILED;
}

void watch_execs(void)
{
	struct cpus cpus;

	if (nr_buffers)
		return;
	cpus = node_has(SYS_CPU "/present") ? node_cpus(SYS_CPU "/present") : probe_allowed_cpus();
	filling = epoll_create1(EPOLL_CLOEXEC);
	for (size_t size = LARGEST_BUFFER; size >= SMALLEST_BUFFER; size /= 2) {
		int cpu = -1;

		while (cpus_step(&cpus, &cpu) && add_buffer(cpu, size))
			;
		if (cpu < 0)
			return;
		while (nr_buffers)
			munmap(buffers[--nr_buffers], getpagesize() + size);
	}
	die("perf may lock too little memory to follow the command; raise ulimit -l");
}

/* Records are aligned to 8 bytes, so these never wrap. */
static const void *word_at(const struct perf_event_mmap_page *buffer, uint64_t at)
{
	return (const char *)buffer + buffer->data_offset + at % buffer->data_size;
}

static void read_buffer(struct perf_event_mmap_page *buffer)
{
	uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = buffer->data_tail;
	const struct perf_event_header *header;

	for (uint64_t at = tail; at < head; at += header->size) {
		header = word_at(buffer, at);
		execs.begun += header->type == PERF_RECORD_COMM &&
			       header->misc & PERF_RECORD_MISC_COMM_EXEC;
		execs.followed += header->type == PERF_RECORD_MMAP &&
				  !memcmp(word_at(buffer, at + PATH_OFFSET), "[vdso]", 7);
	}
	__atomic_store_n(&buffer->data_tail, head, __ATOMIC_SEQ_CST);
	/* Linux tells of a loss only with the next record that fits, which may never come. */
	head = __atomic_load_n(&buffer->data_head, __ATOMIC_SEQ_CST);
	execs.overrun |= head - tail >= buffer->data_size - MAX_RECORD;
}

struct execs read_execs(void)
{
	for (unsigned int i = 0; i < nr_buffers; i++)
		read_buffer(buffers[i]);
	return execs;
}

void read_execs_until_signal(void)
{
	while (await_input(filling))
		read_execs();
}
