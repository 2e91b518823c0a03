// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpus.h"
#include "device.h"
#include "perf.h"
#include "settings.h"
#include "workload.h"

#define TURNS	   10000
#define RING_BYTES (9 * 4096)

static int open_for(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int perf_open_attr(struct perf_event_attr *attr)
{
	return open_for(attr, 0, -1);
}

int perf_open_cpu(struct perf_event_attr *attr, int cpu)
{
	return open_for(attr, -1, cpu);
}

bool perf_describes(const char *file, char *text, size_t size)
{
	char path[128];

	snprintf(path, sizeof(path), PERF_DEVICES "cpu%s/%s",
		 !access(PERF_DEVICES "cpu", F_OK) ? "" :
		 cpu_type() == PMCPIN_CPU_ATOM	   ? "_atom" :
						     "_core",
		 file);
	return !setting_read(path, text, size);
}

struct perf_event_attr perf_attr(const struct event *event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.config = event->config,
		.pinned = 1,
		.exclude_kernel = 1,
	};
	char type[16];

	if (cpu_type() == PMCPIN_CPU_ATOM && perf_describes("type", type, sizeof(type)))
		attr.type = strtoul(type, NULL, 10);
	return attr;
}

int perf_open(const struct event *event)
{
	struct perf_event_attr attr = perf_attr(event);

	return perf_open_attr(&attr);
}

uint64_t perf_read(int fd)
{
	uint64_t count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : UINT64_MAX;
}

static MEASURED uint64_t measure(int fd, typeof(workload) *work, unsigned long turns)
{
	uint64_t before = perf_read(fd);

	work(turns);
	return perf_read(fd) - before;
}

uint64_t perf_measure(int fd, unsigned long turns)
{
	return measure(fd, workload, turns) - measure(fd, workload, 0);
}

bool perf_counts_work(int fd, const struct event *event)
{
	return count_is_turns(event, TURNS, perf_measure(fd, TURNS));
}

bool perf_calibrate(struct event *event, uint64_t aux)
{
	struct perf_event_attr attr = perf_attr(event);
	struct event strict = *event;
	bool steady = true;
	int64_t count;
	int fd;

	attr.config1 = aux;
	fd = perf_open_attr(&attr);
	if (fd < 0) {
		note_figure("perf refuses %s: %s", event->name, strerror(-fd));
		return false;
	}
	/* So that a later count does not fail for being as far off as these. */
	strict.percent /= 2;
	event->work(TURNS);
	for (int run = 0; run < 3; run++) {
		count = measure(fd, event->work, TURNS) - measure(fd, event->work, 0);
		if (!run)
			strict.per_turn = (count + TURNS / 2) / TURNS;
		steady &= strict.per_turn && count_is_turns(&strict, TURNS, count);
	}
	close(fd);
	event->per_turn = strict.per_turn;
	fprintf(stderr, "# perf counts %.3f %s in a turn\n", (double)count / TURNS, event->name);
	return steady;
}

bool perf_is_counting(void)
{
	const struct event *event = general_event(EVENT_BRANCHES);
	int fd = perf_open(event);
	uint64_t count;

	if (fd < 0) {
		fprintf(stderr, "# perf_event_open: %s\n", strerror(-fd));
		return false;
	}
	count = perf_measure(fd, TURNS);
	close(fd);
	return count_is_turns(event, TURNS, count);
}

bool perf_is_kept_off(void)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_BRANCHES));
	uint64_t count;
	int fd;

	attr.pinned = 0;
	fd = perf_open_attr(&attr);
	workload(TURNS);
	count = perf_read(fd);
	if (fd >= 0)
		close(fd);
	return device_has(PMCPIN_FEATURE_STARVES_PERF) ? count == 0 : fd == -EBUSY;
}

bool action_perf_counts(void *unused)
{
	return perf_is_counting();
}

bool action_starved_events(void *cpu)
{
	bool starved = true;

	for (unsigned int sort = 0; sort < 16; sort++) {
		struct perf_event_attr attr = perf_attr(general_event(sort % 3));
		int fd;

		attr.pinned = sort & 1;
		attr.exclusive = sort >> 1 & 1;
		attr.sample_period = sort & 4 ? TURNS : 0;
		fd = sort & 8 ? perf_open_cpu(&attr, cpu_number((long)cpu)) : perf_open_attr(&attr);
		workload(TURNS);
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		workload(TURNS);
		if (perf_read(fd)) {
			fprintf(stderr, "# sort %u: file %d has run, or is in error\n", sort, fd);
			starved = false;
		}
		close(fd);
	}
	return starved;
}

struct perf_event_mmap_page *perf_map_ring(int fd)
{
	void *ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return ring == MAP_FAILED ? NULL : ring;
}

void perf_unmap_ring(struct perf_event_mmap_page *ring)
{
	if (ring)
		munmap(ring, RING_BYTES);
}

const struct perf_event_header *perf_first_sample(const struct perf_event_mmap_page *ring)
{
	for (uint64_t at = 0; at < __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);) {
		const struct perf_event_header *header = (void *)ring + ring->data_offset + at;

		if (header->type == PERF_RECORD_SAMPLE)
			return header;
		at += header->size;
	}
	return NULL;
}

int perf_nr_advancing(const struct perf_events *events, struct peer *task)
{
	int nr = 0;

	for (unsigned int i = 0; i < events->nr; i++) {
		uint64_t before = perf_read(events->fds[i]), after;

		peer_work(task, TURNS);
		after = perf_read(events->fds[i]);
		if (after == UINT64_MAX)
			return -1;
		nr += after != before;
	}
	return nr;
}

bool perf_is_forbidden(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	int fd = perf_open_attr(&attr);

	if (fd >= 0)
		close(fd);
	return fd == -EACCES || fd == -EPERM;
}
