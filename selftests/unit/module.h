/* SPDX-License-Identifier: GPL-2.0 */
/* open() and ioctl() as a stand-in for the module. Its sets are stopped, so no rdpmc runs. */
#ifndef UNIT_MODULE_H
#define UNIT_MODULE_H

#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "cpus.h"
#include "kselftest_harness.h"
#include "lists.h"

#define MASK ((1ULL << 48) - 1)

static struct {
	uint64_t withheld;	       /* known only once a set asks for it */
	struct pmcpin_info info;       /* Skylake's, unless it has a vendor */
	struct pmcpin_request refusal; /* of the next set, if it has a reason */
	int nr_infos;
	struct pmcpin_config last;
	struct pmcpin_counter counters[PMCPIN_MAX_COUNTERS]; /* of the last request */
	uint8_t cpus;					     /* the first eight of those */
	struct pmcpin_page page;
} module;

int open(const char *path, int flags, ...)
{
	int fd = memfd_create(path, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);

	if (strstr(path, "/cpu_core/cpus"))
		return pwrite(fd, "0-1,4\n", 6, 0) < 0 ? -1 : fd;
	if (strstr(path, "/cpu_atom/cpus"))
		return pwrite(fd, "2-3\n", 4, 0) < 0 ? -1 : fd;
	/* Room for the page, and for the head of a ring. */
	return ftruncate(fd, PMCPIN_RING_OFFSET + sizeof(struct pmcpin_ring)) ? -1 : fd;
}

static int publish(int fd)
{
	return pwrite(fd, &module.page, sizeof(module.page), 0) < 0 ? -1 : 0;
}

static int configure(int fd, struct pmcpin_config *config)
{
	const struct pmcpin_counter *counters = (void *)(uintptr_t)config->counters;
	struct pmcpin_page page = { .nr_counters = config->nr_counters };

	module.last = *config;
	memcpy(module.counters, counters, config->nr_counters * sizeof(*counters));
	module.cpus = config->cpus_size ? *(uint8_t *)(uintptr_t)config->cpus : 0;
	if (module.refusal.reason) {
		config->request = module.refusal;
		errno = EINVAL;
		return -1;
	}
	for (unsigned int i = 0; i < config->nr_counters; i++) {
		if (module.withheld & counter_mask(counters[i].ecx)) {
			config->request.reason = PMCPIN_REASON_WITHHELD;
			config->request.index = i;
			errno = EBUSY;
			return -1;
		}
		if (counters[i].aux == 0x13) {
			config->request.reason = PMCPIN_REASON_AUX_VALUE;
			config->request.index = i;
			errno = EINVAL;
			return -1;
		}
		/* It has counted 100 + i, across a wrap. */
		page.counters[i] = (struct pmcpin_assignment){
			.ecx = counters[i].ecx,
			.mask = MASK,
			.base = MASK,
			.stopped = 99 + i,
		};
	}
	page.state =
		config->request.flags & PMCPIN_DETACHED ? PMCPIN_STATE_READY : PMCPIN_STATE_STOPPED;
	module.page = page;
	return publish(fd);
}

static int answer(struct pmcpin_request *request, const void *whole, size_t size)
{
	copy_struct(request, request->size, whole, size);
	return 0;
}

int ioctl(int fd, unsigned long command, ...)
{
	static const struct pmcpin_totals totals = { .nr_counters = 1, .values = { 777 } };
	struct pmcpin_info info;
	va_list arguments;
	void *argument;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);

	switch (command) {
	case PMCPIN_IOC_INFO:
		module.nr_infos++;
		info = module.info.vendor ? module.info : skylake();
		return answer(argument, &info, sizeof(info));
	case PMCPIN_IOC_TOTALS:
		return answer(argument, &totals, sizeof(totals));
	case PMCPIN_IOC_CONFIGURE:
	case PMCPIN_IOC_CHANGE:
		return configure(fd, argument);
	case PMCPIN_IOC_ATTACH:
		module.page.state = PMCPIN_STATE_STOPPED;
		return publish(fd);
	case PMCPIN_IOC_DESTROY:
		module.page.state = PMCPIN_STATE_DESTROYED;
		return publish(fd);
	default:
		errno = ENOTTY;
		return -1;
	}
}

static struct pmcpin_set *set;
static struct pmcpin_error why;

#endif
