// SPDX-License-Identifier: MIT
/*
 * Counting through perf_event. Nothing is scaled: a count is whole, or is reported as not.
 *
 * A pinned group that loses its counters reads as empty, and one that perf keeps off a CPU has run
 * for less time than it was enabled. An inherited group is not pinned, since a child's would fail
 * unseen; it goes by the times alone.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perf_event.h"
#include "set.h"
#include "util/input.h"

#define TRIAL_TURNS 1000

/* Of the flags in struct perf_event_attr. Headers before Linux 5.13 lack it. */
#define REMOVE_ON_EXEC (1ULL << 36)

/* perf's encodings of the fixed counters' events. */
static const uint16_t fixed_events[] = { 0xc0, 0x3c, 0x300, 0x400, 0x500, 0x600, 0x700 };

struct perf_group {
	uint32_t type;
	unsigned int nr;
	int fds[PMCPIN_MAX_COUNTERS];	      /* the first leads */
	uint8_t indices[PMCPIN_MAX_COUNTERS]; /* in the set */
};

struct pmcpin_perf {
	unsigned int nr_events, nr_groups;
	unsigned int nr_pages; /* either none, or one for each event */
	int64_t missed;	       /* the time off the PMU, at the last reset */
	uint64_t base[PMCPIN_MAX_COUNTERS];
	const volatile struct perf_event_mmap_page *pages[PMCPIN_MAX_COUNTERS];
	struct perf_group groups[PMCPIN_MAX_CORE_TYPES];
};

struct reading {
	uint64_t nr, enabled, running, values[PMCPIN_MAX_COUNTERS];
};

static bool machine_is_hybrid(void)
{
	return !access(PERF_PMUS "/cpu_core", F_OK);
}

static uint32_t pmu_of(uint32_t type)
{
	uint32_t pmu = PERF_TYPE_RAW;
	char path[64], *text;
	size_t size;

	if (!type)
		return pmu;
	snprintf(path, sizeof(path), PERF_PMUS "/%s/type", pmcpin_core_type_name(type) ?: "");
	text = pmcpin_read_file(path, 16, &size);
	pmu = text ? strtoul(text, NULL, 10) : UINT32_MAX;
	free(text);
	return pmu;
}

static const char not_permitted[] =
	"perf_event is not permitted; set kernel.perf_event_paranoid to %d, or allow it in the container";
static const char no_pmu[] =
	"perf has no hardware counters here; run on bare metal, or give the guest a virtual PMU";
static const char leased[] =
	"the module has the PMU for another set, as under pmcpin stat; end that, or run without it";
static const char refused[] =
	"perf cannot count '%.*s' beside the events before it; count fewer, or use the module";
static const char no_room[] =
	"perf cannot keep the events on this CPU's counters; count fewer, or end their other users";
static const char dead[] =
	"perf's counters stand still, as when a hypervisor does not back them; count fewer, or use bare metal";

static int refuse(int err, const struct pmcpin_group *group, int index, struct pmcpin_error *why)
{
	bool kernel = group->counters[index].flags & PMCPIN_COUNT_KERNEL;

	switch (err) {
	case EACCES:
	case EPERM:
	case ENOSYS:
		return pmcpin_fail(why, EACCES, PMCPIN_REASON_PERF, -1, not_permitted, 2 - kernel);
	case ENOENT:
	case ENODEV:
		return pmcpin_fail(why, ENODEV, PMCPIN_REASON_NO_PMU, -1, no_pmu);
	case EBUSY:
		return pmcpin_fail(why, EBUSY, PMCPIN_REASON_PERF, -1, leased);
	case EINVAL:
	case EOPNOTSUPP:
		return pmcpin_fail(why, EOPNOTSUPP, PMCPIN_REASON_PERF, index, refused, MAX_SHOWN,
				   pmcpin_group_name(group, index));
	default:
		return pmcpin_fail_system(why, err, "open a perf event");
	}
}

static bool has_fixed_event(uint32_t ecx)
{
	return is_fixed(ecx) && counter_number(ecx) < LENGTH(fixed_events);
}

uint64_t pmcpin_perf_config(const struct pmcpin_counter *counter)
{
	return has_fixed_event(counter->ecx) ? fixed_events[counter_number(counter->ecx)] :
					       counter->config;
}

/* Returns false if perf has no such event. */
static bool encode(struct perf_event_attr *attr, const struct pmcpin_counter *counter)
{
	bool kernel = counter->flags & PMCPIN_COUNT_KERNEL;

	*attr = (struct perf_event_attr){
		.type = pmu_of(PMCPIN_COUNT_TYPE(counter->flags)),
		.config = pmcpin_perf_config(counter),
		.config1 = counter->aux,
		.exclude_user = kernel && !(counter->flags & PMCPIN_COUNT_USER),
		.exclude_kernel = !kernel,
		.exclude_hv = 1,
	};
	return (is_general(counter->ecx) || has_fixed_event(counter->ecx)) &&
	       !(counter->flags & PMCPIN_COUNT_SAMPLE);
}

/* Returns 0 or a positive errno. The group is stopped. */
static int add(struct perf_group *group, struct perf_event_attr *attr, uint32_t flags, pid_t pid,
	       unsigned int index)
{
	int fd;

	attr->size = sizeof(*attr);
	attr->read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->inherit = !!(flags & PMCPIN_INHERIT);
	attr->disabled = !group->nr;
	attr->pinned = !group->nr && !attr->inherit;
	attr->enable_on_exec = !group->nr && flags & PMCPIN_START_ON_EXEC;
	if (attr->inherit && !(flags & PMCPIN_KEEP_ON_EXEC)) {
		char *word = (char *)(&attr->read_format + 1);
		uint64_t bits;

		memcpy(&bits, word, sizeof(bits));
		bits |= REMOVE_ON_EXEC;
		memcpy(word, &bits, sizeof(bits));
	}
	fd = (int)syscall(SYS_perf_event_open, attr, pid, -1, group->nr ? group->fds[0] : -1,
			  PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return errno;
	group->indices[group->nr] = index;
	group->fds[group->nr++] = fd;
	return 0;
}

static void close_group(const struct perf_group *group)
{
	for (unsigned int i = group->nr; i--;)
		close(group->fds[i]);
}

/* Returns false if the group has lost its counters. */
static bool read_group(const struct perf_group *group, struct reading *reading)
{
	int saved = errno;
	bool whole = read(group->fds[0], reading, sizeof(*reading)) > 0;

	errno = saved;
	return whole;
}

static int run_trial(const struct perf_group *trial, struct pmcpin_error *why)
{
	struct reading reading;

	ioctl(trial->fds[0], PERF_EVENT_IOC_ENABLE, 0);
	for (volatile int turn = 0; turn < TRIAL_TURNS; turn++)
		;
	if (!read_group(trial, &reading) || reading.running < reading.enabled)
		return pmcpin_fail(why, EBUSY, PMCPIN_REASON_PERF, -1, no_room);
	for (unsigned int i = 0; i < trial->nr; i++)
		if (reading.values[i] < TRIAL_TURNS / 2)
			return pmcpin_fail(why, ENODEV, PMCPIN_REASON_PMU_DEAD, -1, dead);
	return 0;
}

/* It takes as many counters, with events that always move. No hypervisor offers a hybrid's PMU. */
int pmcpin_perf_try(const struct pmcpin_group *group, struct pmcpin_error *why)
{
	struct perf_group trial = { 0 };
	int err = 0;

	if (machine_is_hybrid())
		return 0;
	for (unsigned int i = 0; !err && i < group->nr; i++) {
		struct pmcpin_counter counter = { .ecx = group->counters[i].ecx };
		struct perf_event_attr attr;

		if (!encode(&attr, &counter) || counter.ecx >= PMCPIN_SLOTS)
			continue;
		if (is_general(counter.ecx)) {
			attr.type = PERF_TYPE_HARDWARE;
			attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
		}
		err = add(&trial, &attr, 0, 0, i);
		err = err ? refuse(err, group, (int)i, why) : 0;
	}
	if (!err && trial.nr)
		err = run_trial(&trial, why);
	close_group(&trial);
	return err;
}

static struct perf_group *group_for(struct pmcpin_perf *perf, uint32_t type)
{
	struct perf_group *group = perf->groups;

	while (group < perf->groups + perf->nr_groups && group->type != type)
		group++;
	if (group == perf->groups + LENGTH(perf->groups))
		return NULL;
	perf->nr_groups += group == perf->groups + perf->nr_groups;
	group->type = type;
	return group;
}

static int add_events(struct pmcpin_perf *perf, const struct pmcpin_group *events,
		      const struct pmcpin_group *first, uint32_t flags, pid_t pid,
		      struct pmcpin_error *why)
{
	for (unsigned int i = 0; i < events->nr; i++) {
		uint32_t type = PMCPIN_COUNT_TYPE(events->counters[i].flags);
		struct perf_event_attr attr;
		struct perf_group *group;
		int err = EINVAL;

		/* It names its type. */
		if (events != first && type == PMCPIN_COUNT_TYPE(first->counters[i].flags))
			continue;
		group = group_for(perf, type);
		if (group && encode(&attr, &events->counters[i]))
			err = add(group, &attr, flags, pid, i);
		if (err)
			return refuse(err, events, (int)i, why);
	}
	return 0;
}

static void unmap_pages(struct pmcpin_perf *perf)
{
	while (perf->nr_pages)
		munmap((void *)perf->pages[--perf->nr_pages], PAGE_BYTES);
}

/*
 * On a hybrid, a migration just before the rdpmc could make it fault. The slots are restarted
 * behind the page's back.
 */
static void map_pages(struct pmcpin_perf *perf, const struct pmcpin_group *events)
{
	if (pmcpin_on_valgrind() || machine_is_hybrid())
		return;
	for (unsigned int i = 0; i < events->nr; i++) {
		void *page = events->counters[i].ecx == PMCPIN_SLOTS ?
				     MAP_FAILED :
				     mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED,
					  perf->groups->fds[i], 0);

		if (page == MAP_FAILED)
			return unmap_pages(perf);
		perf->pages[perf->nr_pages++] = page;
		/* So that no measured read takes the fault. */
		(void)perf->pages[i]->lock;
	}
}

int pmcpin_perf_open(struct pmcpin_perf **result, const struct pmcpin_groups *groups,
		     uint32_t flags, pid_t pid, struct pmcpin_error *why)
{
	struct pmcpin_perf *perf = calloc(1, sizeof(*perf));
	uint64_t values[PMCPIN_MAX_COUNTERS];
	int err = 0;

	if (!perf)
		return pmcpin_fail_system(why, ENOMEM, "allocate a set");
	perf->nr_events = groups->of[0]->nr;
	for (size_t i = 0; !err && i < LENGTH(groups->of) && groups->of[i]; i++)
		err = add_events(perf, groups->of[i], groups->of[0], flags, pid, why);
	if (!err && !pid && !(flags & PMCPIN_INHERIT))
		map_pages(perf, groups->of[0]);
	if (!err && !(flags & (PMCPIN_STOPPED | PMCPIN_START_ON_EXEC))) {
		pmcpin_perf_run(perf, true);
		if (pmcpin_perf_read(perf, values, false))
			err = pmcpin_fail(why, EBUSY, PMCPIN_REASON_PERF, -1, no_room);
	}
	if (err)
		pmcpin_perf_close(perf, false);
	else
		*result = perf;
	return err;
}

void pmcpin_perf_close(struct pmcpin_perf *perf, bool forked)
{
	if (!perf)
		return;
	/* A child's copy of the files would keep the counters. */
	if (!forked) {
		pmcpin_perf_run(perf, false);
		unmap_pages(perf);
	}
	for (unsigned int i = 0; i < perf->nr_groups; i++)
		close_group(&perf->groups[i]);
	free(perf);
}

/* The last group starts last and stops first, so while it is enabled, all are. */
void pmcpin_perf_run(const struct pmcpin_perf *perf, bool running)
{
	for (unsigned int i = 0; i < perf->nr_groups; i++) {
		const struct perf_group *group = &perf->groups[running ? i : perf->nr_groups - 1 - i];

		if (group->nr)
			pmcpin_ioctl(group->fds[0],
				     running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, NULL);
	}
}

/* Returns false if a group has lost its counters. @missed is positive for time off the PMU. */
static bool read_groups(const struct pmcpin_perf *perf, uint64_t *values, int64_t *missed)
{
	struct reading reading;

	memset(values, 0, perf->nr_events * sizeof(*values));
	*missed = 0;
	for (unsigned int i = perf->nr_groups; i--;) {
		const struct perf_group *group = &perf->groups[i];

		if (!read_group(group, &reading))
			return false;
		for (unsigned int j = 0; j < group->nr; j++)
			values[group->indices[j]] += reading.values[j];
		*missed += (int64_t)((i + 1 == perf->nr_groups ? reading.enabled : 0) -
				     reading.running);
	}
	return true;
}

/* Returns false unless the page shows the event on a counter that the thread may read. */
static bool read_page(const volatile struct perf_event_mmap_page *page, uint64_t *value,
		      int64_t *missed)
{
	uint32_t lock;

	do {
		uint32_t index, shift;

		lock = page->lock;
		index = page->index;
		shift = 64 - page->pmc_width;
		if (!index || !page->cap_user_rdpmc)
			return false;
		*value = page->offset + ((int64_t)(pmcpin_rdpmc(index - 1) << shift) >> shift);
		*missed = (int64_t)(page->time_enabled - page->time_running);
	} while (page->lock != lock);
	return true;
}

uint32_t pmcpin_perf_read(const struct pmcpin_perf *perf, uint64_t *values, bool running)
{
	bool by_pages = running && perf->nr_pages;
	int64_t missed = 0;

	for (unsigned int i = 0; by_pages && i < perf->nr_pages; i++)
		by_pages = read_page(perf->pages[i], &values[i], &missed);
	/* The pages' times are a hint, since the kernel updates them one event at a time. */
	if ((!by_pages || missed > perf->missed) && !read_groups(perf, values, &missed)) {
		memset(values, 0, perf->nr_events * sizeof(*values));
		return PMCPIN_DISTURBED_OFF_PMU;
	}
	for (unsigned int i = 0; i < perf->nr_events; i++)
		values[i] -= perf->base[i];
	if (missed <= perf->missed)
		return 0;
	return perf->nr_groups == 1 && perf->groups->type ? PMCPIN_DISTURBED_CORE_TYPE :
							    PMCPIN_DISTURBED_OFF_PMU;
}

uint32_t pmcpin_perf_reset(struct pmcpin_perf *perf, bool running)
{
	bool whole = read_groups(perf, perf->base, &perf->missed);

	/* Enabling a group gives it another try. */
	if (!whole) {
		pmcpin_perf_run(perf, true);
		pmcpin_perf_run(perf, running);
		whole = read_groups(perf, perf->base, &perf->missed);
	}
	if (perf->missed < 0)
		perf->missed = 0;
	return whole ? 0 : PMCPIN_DISTURBED_OFF_PMU;
}
