// SPDX-License-Identifier: MIT
/*
 * Counting through perf_event. Nothing is scaled: a count is whole, or is reported as not.
 *
 * A pinned group that loses its counters reads as empty, and one that perf keeps off a CPU has run
 * for less time than it was enabled. A thread's exit erases the first sign, so a group that counts
 * inheritors or another process is not pinned, and goes by the times alone.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "perf_attr.h"
#include "perf_event.h"
#include "set.h"

#define TRIAL_TURNS 1000
#define READ_TRIES  1000

/* Of the flags in struct perf_event_attr. Headers before Linux 5.13 lack it. */
#define REMOVE_ON_EXEC (1ULL << 36)

struct perf_group {
	uint32_t type;
	unsigned int nr;
	int fds[PMCPIN_MAX_COUNTERS];	      /* the first leads */
	uint8_t indices[PMCPIN_MAX_COUNTERS]; /* in the set */
};

/* Each is positive for time off the PMU. */
struct gaps {
	int64_t missed; /* by the groups' own times */
	int64_t hidden; /* by the witness's */
};

struct pmcpin_perf {
	unsigned int nr_events, nr_groups;
	unsigned int nr_pages; /* either none, or one for each event */
	int unshared;	       /* see keep_context(); or -1 */
	struct gaps gaps;      /* at the last start or reset */
	uint64_t base[PMCPIN_MAX_COUNTERS];
	const volatile struct perf_event_mmap_page *pages[PMCPIN_MAX_COUNTERS];
	struct perf_group groups[PMCPIN_MAX_CORE_TYPES];
	struct perf_group witness; /* see add_witness(); or empty */
};

struct reading {
	uint64_t nr, enabled, running, values[PMCPIN_MAX_COUNTERS];
};

static const char no_room[] =
	"perf cannot keep the events on this CPU's counters; count fewer, or end their other users";
static const char dead[] =
	"perf's counters stand still, as some hypervisors' do; count fewer, or use bare metal";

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
	attr->pinned = !group->nr && !attr->inherit && !pid;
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
	static const long a_while[] = { 0, 100000 }; /* seconds and nanoseconds */
	int saved = errno, tries = READ_TRIES;
	long size;

	/* An inheritor's group is incomplete while it forks or exits. read() could be cancelled. */
	while ((size = syscall(SYS_read, group->fds[0], reading, sizeof(*reading))) < 0 &&
	       errno == ECHILD && --tries)
		syscall(SYS_nanosleep, a_while, NULL);
	errno = saved;
	return size > 0 && reading->nr == group->nr;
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
		if (reading.values[i] < TRIAL_TURNS / 10)
			return pmcpin_fail(why, ENODEV, PMCPIN_REASON_PMU_DEAD, -1, dead);
	return 0;
}

/* It takes as many counters, with events that always move. No hypervisor offers a hybrid's PMU. */
int pmcpin_perf_try(const struct pmcpin_group *group, struct pmcpin_error *why)
{
	struct perf_group trial = { 0 };
	int err = pmcpin_perf_check_cpus(why);

	if (err || pmcpin_perf_is_hybrid())
		return err;
	for (unsigned int i = 0; !err && i < group->nr; i++) {
		struct pmcpin_counter counter = { .ecx = group->counters[i].ecx };
		struct perf_event_attr attr;

		if (!pmcpin_perf_encode(&attr, &counter) || counter.ecx >= PMCPIN_SLOTS)
			continue;
		if (is_general(counter.ecx)) {
			attr.type = PERF_TYPE_HARDWARE;
			attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
		}
		err = add(&trial, &attr, 0, 0, i);
		err = err ? pmcpin_perf_refuse(err, group, (int)i, why) : 0;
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
		uint32_t type = pmcpin_perf_type(&events->counters[i]);
		struct perf_event_attr attr;
		struct perf_group *group;
		int err;

		/* It names its type. */
		if (events != first && type == pmcpin_perf_type(&first->counters[i]))
			continue;
		err = pmcpin_perf_check(events, (int)i, why);
		if (err)
			return err;
		group = group_for(perf, type);
		err = group && pmcpin_perf_encode(&attr, &events->counters[i]) ?
			      add(group, &attr, flags, pid, i) :
			      EINVAL;
		if (err)
			return pmcpin_perf_refuse(err, events, (int)i, why);
	}
	return 0;
}

static const char old_kernel[] =
	"before Linux 5.13, perf cannot drop inheritors at their exec; add PMCPIN_KEEP_ON_EXEC";

/*
 * perf may swap a thread's events with those of a child that has copies of all, whose exec would
 * then remove ours. One event that is not inherited prevents that.
 */
static int keep_context(struct pmcpin_perf *perf, const struct pmcpin_group *events, pid_t pid,
			struct pmcpin_error *why)
{
	struct perf_group probe = { 0 }, own = { 0 };
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 };
	int err = add(&probe, &attr, PMCPIN_INHERIT, pid, 0);

	close_group(&probe);
	if (err == EINVAL)
		return pmcpin_fail(why, EOPNOTSUPP, PMCPIN_REASON_PERF, -1, old_kernel);
	err = pmcpin_perf_encode(&attr, events->counters) ? add(&own, &attr, 0, pid, 0) : EINVAL;
	if (err)
		return pmcpin_perf_refuse(err, events, 0, why);
	perf->unshared = own.fds[0];
	return 0;
}

/*
 * Since Linux 6.19, 6.18.2 and 6.17.13, perf adds an inheritor's events to ours before it brings
 * them up to date. An exit thus hides the last time off the PMU, and an exec that drops the events
 * loses their last counts. A software event that is never dropped has the whole time. Not every
 * distribution names its stable release, so all of 6.17 is suspect.
 */
static int add_witness(struct pmcpin_perf *perf, const struct pmcpin_group *events, uint32_t flags,
		       pid_t pid, struct pmcpin_error *why)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	struct utsname kernel;
	int err;

	if (!uname(&kernel) && strverscmp(kernel.release, "6.17") < 0)
		return 0;
	err = add(&perf->witness, &attr, flags | PMCPIN_KEEP_ON_EXEC, pid, 0);
	return err ? pmcpin_perf_refuse(err, events, 0, why) : 0;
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
	if (pmcpin_on_valgrind() || pmcpin_perf_is_hybrid())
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
	perf->unshared = -1;
	if (!pid)
		err = pmcpin_perf_check_cpus(why);
	if (!err && flags & PMCPIN_INHERIT && !(flags & PMCPIN_KEEP_ON_EXEC))
		err = keep_context(perf, groups->of[0], pid, why);
	for (size_t i = 0; !err && i < LENGTH(groups->of) && groups->of[i]; i++)
		err = add_events(perf, groups->of[i], groups->of[0], flags, pid, why);
	if (!err && flags & PMCPIN_INHERIT)
		err = add_witness(perf, groups->of[0], flags, pid, why);
	if (!err && !pid && !(flags & PMCPIN_INHERIT))
		map_pages(perf, groups->of[0]);
	if (!err && !(flags & (PMCPIN_STOPPED | PMCPIN_START_ON_EXEC))) {
		uint32_t found;

		pmcpin_perf_run(perf, true);
		found = pmcpin_perf_read(perf, values, false);
		if (found & PMCPIN_DISTURBED_CORE_TYPE)
			err = pmcpin_perf_fail_type(perf->groups->type, why);
		else if (found)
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
	close_group(&perf->witness);
	if (perf->unshared >= 0)
		close(perf->unshared);
	free(perf);
}

/* The last group, and then the witness, start last and stop first: while they are on, all are. */
void pmcpin_perf_run(const struct pmcpin_perf *perf, bool running)
{
	for (unsigned int i = 0; i <= perf->nr_groups; i++) {
		unsigned int at = running ? i : perf->nr_groups - i;
		const struct perf_group *group =
			at < perf->nr_groups ? &perf->groups[at] : &perf->witness;

		if (group->nr)
			pmcpin_ioctl(group->fds[0],
				     running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
				     NULL);
	}
}

/* Returns false if a group has lost its counters. */
static bool read_groups(const struct pmcpin_perf *perf, uint64_t *values, struct gaps *gaps)
{
	uint64_t enabled = 0, running = 0, witnessed;
	struct reading reading;

	memset(values, 0, perf->nr_events * sizeof(*values));
	if (perf->witness.nr && !read_group(&perf->witness, &reading))
		return false;
	witnessed = perf->witness.nr ? reading.enabled : 0;
	for (unsigned int i = perf->nr_groups; i--;) {
		const struct perf_group *group = &perf->groups[i];

		if (!read_group(group, &reading))
			return false;
		for (unsigned int j = 0; j < group->nr; j++)
			values[group->indices[j]] += reading.values[j];
		if (i + 1 == perf->nr_groups)
			enabled = reading.enabled;
		running += reading.running;
	}
	gaps->missed = (int64_t)(enabled - running);
	gaps->hidden = (int64_t)(witnessed - running);
	return true;
}

/*
 * Returns false unless the pages show each event on a counter that the thread may read. A try that
 * the kernel comes between has the same instructions as any other, and all is then read again.
 */
static bool read_pages(const struct pmcpin_perf *perf, uint64_t *values, int64_t *missed)
{
	for (;; pmcpin_thread.retries++) {
		uint32_t changed = pmcpin_thread.forced_retries & 1;

		pmcpin_thread.forced_retries >>= 1;
		for (unsigned int i = 0; i < perf->nr_pages; i++) {
			const volatile struct perf_event_mmap_page *page = perf->pages[i];
			uint32_t lock = page->lock, index = page->index,
				 shift = 64 - page->pmc_width;

			if (!index || !page->cap_user_rdpmc)
				return false;
			values[i] = page->offset +
				    ((int64_t)(pmcpin_rdpmc(index - 1) << shift) >> shift);
			*missed = (int64_t)(page->time_enabled - page->time_running);
			changed |= page->lock ^ lock;
		}
		if (!changed)
			return true;
	}
}

uint32_t pmcpin_perf_read(const struct pmcpin_perf *perf, uint64_t *values, bool running)
{
	struct gaps gaps = perf->gaps;
	bool by_pages = running && perf->nr_pages && read_pages(perf, values, &gaps.missed);

	/* The pages' times are a hint, since the kernel updates them one event at a time. */
	if ((!by_pages || gaps.missed > perf->gaps.missed) && !read_groups(perf, values, &gaps)) {
		memset(values, 0, perf->nr_events * sizeof(*values));
		return PMCPIN_DISTURBED_OFF_PMU;
	}
	for (unsigned int i = 0; i < perf->nr_events; i++)
		values[i] -= perf->base[i];
	if (gaps.missed <= perf->gaps.missed) {
		if (gaps.hidden <= perf->gaps.hidden)
			return 0;
		if (perf->unshared >= 0)
			return PMCPIN_DISTURBED_EXEC;
	}
	/* To perf, time on another type of core is like any other time off the PMU. */
	return PMCPIN_DISTURBED_OFF_PMU |
	       (perf->nr_groups == 1 && perf->groups->type ? PMCPIN_DISTURBED_CORE_TYPE : 0);
}

/* Between several groups' starts and reads, the times differ by what would hide a later loss. */
uint32_t pmcpin_perf_restart(struct pmcpin_perf *perf, bool reset, bool running)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	uint32_t found;

	pmcpin_perf_run(perf, false);
	found = pmcpin_perf_read(perf, values, false);
	/* Enabling a group that has lost its counters gives it another try. */
	if (found) {
		pmcpin_perf_run(perf, true);
		pmcpin_perf_run(perf, false);
	}
	if (!read_groups(perf, values, &perf->gaps))
		return PMCPIN_DISTURBED_OFF_PMU;
	if (reset)
		memcpy(perf->base, values, perf->nr_events * sizeof(*values));
	if (running)
		pmcpin_perf_run(perf, true);
	return reset ? 0 : found;
}
