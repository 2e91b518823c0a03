// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf.h"
#include "perf_group.h"

/* Opens all of the group or nothing. It starts disabled. */
static int open_group(struct perf_events *group, const uint64_t *configs, bool for_child)
{
	for (group->nr = 0; configs[group->nr]; group->nr++) {
		struct perf_event_attr attr =
			perf_attr(&(struct event){ .config = configs[group->nr] });
		int leader = group->nr ? group->fds[0] : -1, error;

		attr.size = sizeof(attr);
		attr.pinned = !group->nr;
		attr.disabled = !group->nr;
		attr.inherit = for_child;
		attr.enable_on_exec = for_child;
		group->fds[group->nr] =
			syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
		if (group->fds[group->nr] >= 0)
			continue;
		error = -errno;
		while (group->nr)
			close(group->fds[--group->nr]);
		return error;
	}
	return 0;
}

static int read_and_close(const struct perf_events *group, double *counts)
{
	bool ran = true;

	for (unsigned int i = 0; i < group->nr; i++) {
		uint64_t count = perf_read(group->fds[i]);

		ran &= count != UINT64_MAX && (count || i);
		counts[i] = count;
	}
	for (unsigned int i = group->nr; i--;)
		close(group->fds[i]);
	return ran ? 0 : -ENODATA;
}

int perf_count_call(const uint64_t *configs, void (*work)(unsigned long turns), unsigned long turns,
		    double *counts)
{
	struct perf_events group = { 0 };
	int error = open_group(&group, configs, false);

	if (error)
		return error;
	ioctl(group.fds[0], PERF_EVENT_IOC_ENABLE, 0);
	work(turns);
	ioctl(group.fds[0], PERF_EVENT_IOC_DISABLE, 0);
	return read_and_close(&group, counts);
}

int perf_count_program(const uint64_t *configs, const char *program, const char *argument,
		       double *counts)
{
	struct perf_events group = { 0 };
	int error = open_group(&group, configs, true), status = -1;
	pid_t child;

	if (error)
		return error;
	child = fork();
	if (!child)
		_exit(execlp(program, program, argument, NULL));
	if (child > 0)
		waitpid(child, &status, 0);
	error = read_and_close(&group, counts);
	return status ? -ECHILD : error;
}
