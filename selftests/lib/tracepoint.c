// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "perf.h"
#include "settings.h"
#include "tracepoint.h"

int tracepoint_count(const char *name, const char *filter)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.disabled = 1,
	};
	char path[128], id[16];
	int fd, error;

	snprintf(path, sizeof(path), TRACE_EVENTS "/%s/id", name);
	error = setting_read(path, id, sizeof(id));
	if (error)
		return error;

	attr.config = strtoul(id, NULL, 10);
	fd = perf_open_cpu(&attr, sched_getcpu());
	if (fd < 0)
		return fd;
	if ((filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)) ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)) {
		error = -errno;
		close(fd);
	}
	return error ?: fd;
}

int tracepoint_count_ours(const char *name, const char *field)
{
	FILE *file = fopen("/proc/modules", "r");
	unsigned long start = 0, length;
	char line[512];

	while (file && !start && fgets(line, sizeof(line), file))
		if (sscanf(line, "pmcpin %lu %*s %*s %*s %lx", &length, &start) != 2)
			start = 0;
	if (file)
		fclose(file);
	if (!start)
		return -ENOENT;
	snprintf(line, sizeof(line), "%s >= %#lx && %s < %#lx", field, start, field,
		 start + length);
	return tracepoint_count(name, line);
}
