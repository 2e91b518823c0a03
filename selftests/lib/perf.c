// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpus.h"
#include "device.h"
#include "perf.h"
#include "settings.h"
#include "workload.h"

#define TURNS 10000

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

struct perf_event_attr perf_attr(const struct event *event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.config = event->config,
		.pinned = 1,
		.exclude_kernel = 1,
	};
	char type[16];

	if (cpu_type() == PMCPIN_CPU_ATOM &&
	    !setting_read(PERF_DEVICES "cpu_atom/type", type, sizeof(type)))
		attr.type = strtoul(type, NULL, 10);
	return attr;
}

int perf_open(const struct event *event)
{
	struct perf_event_attr attr = perf_attr(event);

	return perf_open_attr(&attr);
}

int perf_open_competing(struct perf_event_attr attr)
{
	int cpu = sched_getcpu();
	cpu_set_t here;

	if (!device_has(PMCPIN_FEATURE_STARVES_PERF))
		return perf_open_attr(&attr);
	CPU_ZERO(&here);
	CPU_SET(cpu, &here);
	return sched_setaffinity(0, sizeof(here), &here) ? -errno : perf_open_cpu(&attr, cpu);
}

uint64_t perf_read(int fd)
{
	uint64_t count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : UINT64_MAX;
}

static MEASURED uint64_t measure(int fd, unsigned long turns)
{
	uint64_t before = perf_read(fd);

	workload(turns);
	return perf_read(fd) - before;
}

uint64_t perf_measure(int fd, unsigned long turns)
{
	return measure(fd, turns) - measure(fd, 0);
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
