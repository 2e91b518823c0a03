// SPDX-License-Identifier: MIT
/* Talking to the module and, only after a failure, asking the machine why. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cpuid.h"
#include "device.h"
#include "util/input.h"

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

static bool has_pmu(void)
{
	bool guest = raw_cpuid(1, 0).ecx & CPUID_HYPERVISOR;
	uint32_t vendor = raw_cpuid(0, 0).ebx;

	/* Hypervisors also advertise counters that are not there. perf has tried them at boot. */
	if (guest && exists(PERF_PMUS) && !exists(PERF_PMUS "/cpu") &&
	    !exists(PERF_PMUS "/cpu_core"))
		return false;

	if (vendor == CPUID_INTEL) {
		uint32_t eax = checked_cpuid(0xa, 0).eax;

		return (eax & 0xff) && (eax & 0xff00);
	}
	if (vendor != CPUID_AMD && vendor != CPUID_HYGON)
		return false;

	/* AMD's four oldest counters have no CPUID bit, but only hypervisors omit them. */
	return !guest || (raw_cpuid(0x80000001, 0).ecx & CPUID_PERFCTR_CORE);
}

static bool file_has(const char *path, const char *word)
{
	size_t size;
	char *text = pmcpin_read_file(path, 64, &size);
	bool found = text && strstr(text, word);

	free(text);
	return found;
}

/* The sysctl also reads 1 for a watchdog that got no counter, or that needs none. */
static bool watchdog_holds_counters(void)
{
	static const char state[] = "/sys/class/misc/pmcpin/watchdog";

	return file_has("/proc/sys/kernel/nmi_watchdog", "1") && !file_has(state, "absent") &&
	       !file_has(state, "counterless");
}

static const char no_permission[] =
	"no permission to open %s; run as root, or join the group pmcpin and log in again";
static const char no_node[] =
	"the module is loaded, but %s is missing here; in a container, pass the device in";
static const char no_pmu[] =
	"this machine has no PMU; run on Intel or AMD hardware, or give the guest a virtual PMU";

int pmcpin_fail_open(struct pmcpin_error *why, int err, bool has_pmu, bool module_loaded)
{
	if (err == EACCES || err == EPERM)
		return pmcpin_fail(why, EACCES, PMCPIN_REASON_NO_PERMISSION, -1, no_permission,
				   PMCPIN_DEVICE);
	if (err != ENOENT && err != ENXIO && err != ENODEV)
		return pmcpin_fail_system(why, err, "open " PMCPIN_DEVICE);
	if (module_loaded)
		return pmcpin_fail(why, ENOENT, PMCPIN_REASON_NO_MODULE, -1, no_node,
				   PMCPIN_DEVICE);
	if (!has_pmu)
		return pmcpin_fail(why, ENODEV, PMCPIN_REASON_NO_PMU, -1, no_pmu);
	return pmcpin_fail(why, ENOENT, PMCPIN_REASON_NO_MODULE, -1,
			   "the pmcpin module is not loaded; run: modprobe pmcpin");
}

int pmcpin_device_open(struct pmcpin_error *why)
{
	int fd = open(PMCPIN_DEVICE, O_RDWR | O_CLOEXEC), err = errno;

	if (fd >= 0)
		return fd;
	return pmcpin_fail_open(why, err, has_pmu(), exists("/sys/class/misc/pmcpin"));
}

int pmcpin_ioctl(int fd, unsigned long command, void *argument)
{
	int saved = errno, err = ioctl(fd, command, argument) < 0 ? -errno : 0;

	errno = saved;
	return err;
}

static int query(int fd, struct pmcpin_info *info, size_t size, struct pmcpin_error *why)
{
	int err;

	/* Memcheck learns only of the header from the request's number. */
	memset(info, 0, size);
	info->request.size = size;
	err = pmcpin_ioctl(fd, PMCPIN_IOC_INFO, info);
	return err ? pmcpin_fail_system(why, -err, "get an answer from " PMCPIN_DEVICE) : 0;
}

int pmcpin_info(struct pmcpin_info *info, size_t size, struct pmcpin_error *why)
{
	int fd, err;

	if (size < PMCPIN_INFO_SIZE_VER0)
		return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_SHORT_ARRAY, -1,
				   "%zu bytes cannot hold the answer; pass sizeof(*info)", size);
	fd = pmcpin_device_open(why);
	if (fd < 0)
		return fd;
	err = query(fd, info, size, why);
	close(fd);
	return err;
}

/*
 * Of all that placement depends on, only the withheld counters and a hybrid's caller_type change,
 * so the cache serves a CPU with neither. It is written once, by the thread that leaves EMPTY.
 */
enum {
	CACHE_EMPTY,
	CACHE_UNUSABLE,
	CACHE_VALID,
};

static atomic_int cache_state;
static struct pmcpin_cpu cache;

int pmcpin_cached_cpu(int fd, const struct pmcpin_cpu **cpu, struct pmcpin_cpu *room,
		      struct pmcpin_error *why)
{
	int err, empty = CACHE_EMPTY;

	*cpu = &cache;
	if (cache_state == CACHE_VALID)
		return 0;
	*cpu = room;
	err = query(fd, &room->info, sizeof(room->info), why);
	if (err)
		return err;
	room->table = pmcpin_table_for(&room->info);
	room->named = false;
	if (!is_hybrid(room) && !withheld_counters(room->info.cores) &&
	    atomic_compare_exchange_strong(&cache_state, &empty, CACHE_UNUSABLE)) {
		cache = *room;
		cache_state = CACHE_VALID;
	}
	return 0;
}

/* Not inlined, so that no other refusal needs this much stack. */
static __attribute__((noinline)) void find_cpus(struct pmcpin_refusal *refusal, bool for_thread)
{
	struct cpus held = pmcpin_held_cpus(), cpus = for_thread ? pmcpin_cpus_for_thread() : held;

	refusal->cpus = pmcpin_short_list(&cpus);
	if (*refusal->cpus.text)
		return;
	refusal->cpus = pmcpin_short_list(&held);
	if (*refusal->cpus.text) {
		refusal->lack = pmcpin_cpuset_has(held) ? LACK_UNCOUNTED : LACK_IN_CPUSET;
		return;
	}
	held = pmcpin_read_cpus(PMCPIN_HELD_CPUS);
	refusal->cpus = pmcpin_short_list(&held);
	refusal->lack = *refusal->cpus.text ? LACK_ONLINE : LACK_NONE;
}

int pmcpin_refused(int fd, int err, const struct pmcpin_request *request,
		   const struct pmcpin_group *group, struct pmcpin_error *why)
{
	struct pmcpin_info info;
	struct pmcpin_refusal refusal = {
		.err = -err,
		.request = request,
		.group = group,
		.core = info.cores,
	};

	if (request->reason == PMCPIN_REASON_WITHHELD)
		cache_state = CACHE_UNUSABLE;
	if (!why || query(fd, &info, sizeof(info), why))
		return err;
	if (group && (uint32_t)request->index < group->nr) {
		uint32_t type = PMCPIN_COUNT_TYPE(group->counters[request->index].flags);

		refusal.core = pmcpin_core_of(&info, type) ?: info.cores;
	}
	refusal.watchdog = request->reason == PMCPIN_REASON_PMU_BUSY && watchdog_holds_counters();
	if (request->reason == PMCPIN_REASON_NOT_HELD || request->reason == PMCPIN_REASON_CPU_SETS)
		find_cpus(&refusal, true);
	else if (request->reason == PMCPIN_REASON_CPU_NOT_HELD ||
		 request->reason == PMCPIN_REASON_NO_CPU)
		find_cpus(&refusal, false);
	return pmcpin_fail_refused(why, &refusal);
}
