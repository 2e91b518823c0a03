// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "device.h"
#include "settings.h"

const char *device_excuse(void)
{
	char watchdog[8];

	if (in_test_machine())
		return NULL;
	if (access(PMCPIN_DEVICE, R_OK | W_OK))
		return "needs the module, and access to " PMCPIN_DEVICE;
	if (!setting_read(NMI_WATCHDOG, watchdog, sizeof(watchdog)) && watchdog[0] == '1')
		return "the NMI watchdog is on; run: sysctl kernel.nmi_watchdog=0";
	return NULL;
}

int device_open(void)
{
	int fd = open(PMCPIN_DEVICE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int device_request(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) ? -errno : 0;
}

struct pmcpin_config device_config(const struct pmcpin_counter *counters, unsigned int nr,
				   unsigned int flags)
{
	return (struct pmcpin_config){
		.request = { .size = sizeof(struct pmcpin_config), .flags = flags },
		.counters = (uintptr_t)counters,
		.counter_size = sizeof(*counters),
		.nr_counters = nr,
	};
}

struct pmcpin_config device_cpus_config(const struct pmcpin_counter *counters, unsigned int nr,
					unsigned int flags, const cpu_set_t *cpus)
{
	struct pmcpin_config config = device_config(counters, nr, flags | PMCPIN_WHOLE_CPU);

	config.cpus = (uintptr_t)cpus;
	config.cpus_size = sizeof(*cpus);
	return config;
}

int device_configure(int fd, const struct pmcpin_counter *counters, unsigned int nr,
		     unsigned int flags)
{
	struct pmcpin_config config = device_config(counters, nr, flags);

	return device_request(fd, PMCPIN_IOC_CONFIGURE, &config);
}

int device_change(int fd, const struct pmcpin_counter *counters, unsigned int nr)
{
	struct pmcpin_config config = device_config(counters, nr, 0);

	return device_request(fd, PMCPIN_IOC_CHANGE, &config);
}

int device_attach(int fd)
{
	struct pmcpin_request request = { .size = sizeof(request) };

	return device_request(fd, PMCPIN_IOC_ATTACH, &request);
}

int device_totals(int fd, unsigned int flags, struct pmcpin_totals *totals)
{
	*totals = (struct pmcpin_totals){ .request = { .size = sizeof(*totals), .flags = flags } };
	return device_request(fd, PMCPIN_IOC_TOTALS, totals);
}

int device_record(int fd, uint32_t filter)
{
	struct pmcpin_request request = { .size = sizeof(request), .flags = filter };

	return device_request(fd, PMCPIN_IOC_BRANCHES, &request);
}

const volatile struct pmcpin_page *device_map(int fd)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	return page == MAP_FAILED ? NULL : page;
}

int device_unmap(const volatile struct pmcpin_page *page)
{
	return munmap((void *)page, getpagesize()) ? -errno : 0;
}

int device_info(struct pmcpin_info *info)
{
	int fd = device_open(), error;

	*info = (struct pmcpin_info){ .request.size = sizeof(*info) };
	if (fd < 0)
		return fd;
	error = device_request(fd, PMCPIN_IOC_INFO, info);
	close(fd);
	return error;
}

int device_nr_sets(void)
{
	struct pmcpin_info info;

	return device_info(&info) ?: (int)info.nr_sets;
}

bool device_has(uint64_t feature)
{
	struct pmcpin_info info;

	return !device_info(&info) && info.features & feature;
}

struct pmcpin_lbr_info device_lbr(void)
{
	struct pmcpin_info info;

	device_info(&info);
	return info.lbr;
}

struct pmcpin_pebs_info device_pebs(void)
{
	struct pmcpin_info info;

	device_info(&info);
	return info.pebs;
}

static struct pmcpin_core_info find_core(bool common)
{
	struct pmcpin_core_info core;
	struct pmcpin_info info;

	device_info(&info);
	core = info.cores[0];
	for (unsigned int i = 0; i < info.nr_core_types; i++) {
		if (info.cores[i].type == info.caller_type)
			core = info.cores[i];
	}
	for (unsigned int i = 0; common && i < info.nr_core_types; i++) {
		core.general &= info.cores[i].general;
		core.fixed &= info.cores[i].fixed;
	}
	return core;
}

struct pmcpin_core_info device_core(void)
{
	return find_core(false);
}

struct pmcpin_core_info device_common_core(void)
{
	return find_core(true);
}
