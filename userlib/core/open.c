// SPDX-License-Identifier: MIT
/* The life of a set: opening it, giving it its events and an owner, and closing it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fallback.h"

static void put(struct pmcpin_set *set)
{
	if (set != &pmcpin_no_set && --set->refs == 0)
		free(set);
}

static void own(struct pmcpin_set *set)
{
	struct pmcpin_set *former = pmcpin_owned;

	/* A signal handler that reads must find either set whole. */
	atomic_signal_fence(memory_order_seq_cst);
	pmcpin_owned = set;
	atomic_signal_fence(memory_order_seq_cst);
	put(former);
}

static void become_owner(struct pmcpin_set *set)
{
	/* Closing the file at an exec would end the set. */
	if (set->flags & PMCPIN_KEEP_ON_EXEC)
		fcntl(set->fd, F_SETFD, 0);
	if (set->by_ioctl && !(set->flags & PMCPIN_NO_RDPMC) && pmcpin_on_valgrind())
		pmcpin_emulate_rdpmc();
	set->refs++;
	own(set);
}

static int map_page(int fd, const struct pmcpin_page **page, struct pmcpin_error *why)
{
	void *address = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);

	if (address == MAP_FAILED)
		return pmcpin_fail_system(why, errno, "map " PMCPIN_DEVICE);
	*page = address;
	return 0;
}

static void unmap_page(const struct pmcpin_page *page)
{
	if (page != pmcpin_no_set.page)
		munmap((void *)page, PAGE_BYTES);
}

/* Release everything but the structure, which then reads as a set that is not open. */
static void release(struct pmcpin_set *set)
{
	const struct pmcpin_page *page = set->page;

	set->page = pmcpin_no_set.page;
	unmap_page(page);
	if (set->ring)
		munmap(set->ring, PMCPIN_RING_SIZE(set->ring->capacity));
	close(set->fd);
	free(set->group);
	free(set->spare);
}

int pmcpin_set_finish(struct pmcpin_set **result, struct pmcpin_set *set, int err)
{
	if (err) {
		release(set);
		free(set);
	} else {
		*result = set;
	}
	return err;
}

static const char not_optional[] =
	"only the module samples, or counts whole CPUs; leave out PMCPIN_OPTIONAL";

int pmcpin_set_new(struct pmcpin_set **result, uint64_t flags, const struct pmcpin_cpu **cpu,
		   struct pmcpin_cpu *room, struct pmcpin_error *why)
{
	struct pmcpin_set *set;
	int fd, err;

	*result = NULL;
	if (flags & PMCPIN_OPTIONAL)
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_BACKEND, -1, not_optional);
	fd = pmcpin_device_open(why);
	if (fd < 0)
		return fd;
	set = malloc(sizeof(*set));
	if (!set) {
		close(fd);
		return pmcpin_fail_system(why, ENOMEM, "allocate a set");
	}
	*set = (struct pmcpin_set){ .page = pmcpin_no_set.page,
				    .refs = 1,
				    .fd = fd,
				    .serial = pmcpin_next_serial() };
	err = map_page(fd, &set->page, why) ?: pmcpin_cached_cpu(fd, cpu, room, why);
	if (err)
		return pmcpin_set_finish(result, set, err);
	set->flags = (uint32_t)flags;
	set->max_inheritors = flags >> 32 ?: flags & PMCPIN_INHERIT ? PMCPIN_DEFAULT_INHERITORS : 0;
	set->by_ioctl = set->flags & PMCPIN_NO_RDPMC || pmcpin_on_valgrind();
	set->constrained = pmcpin_constrained(*cpu);
	*result = set;
	return 0;
}

int pmcpin_set_configure(struct pmcpin_set *set, struct pmcpin_group *group,
			 const struct cpus *cpus, int *withheld, struct pmcpin_error *why)
{
	const struct pmcpin_assignment *assigned = set->page->counters;
	struct pmcpin_group *former = set->group;
	struct pmcpin_config config = {
		.request = { .size = sizeof(config), .index = -1 },
		.counters = (uintptr_t)group->counters,
		.counter_size = sizeof(struct pmcpin_counter),
		.nr_counters = group->nr,
	};
	int err;

	if (!former) {
		config.request.flags = set->flags;
		config.max_inheritors = set->max_inheritors;
		config.cpus_size = cpus ? sizeof(*cpus) : 0;
		config.cpus = (uintptr_t)cpus;
	}
	err = pmcpin_ioctl(set->fd, former ? PMCPIN_IOC_CHANGE : PMCPIN_IOC_CONFIGURE, &config);
	if (err) {
		if (withheld && config.request.reason == PMCPIN_REASON_WITHHELD)
			*withheld = config.request.index;
		return pmcpin_refused(set->fd, err, &config.request, group, why);
	}

	set->group = group;
	for (size_t i = 0, nr = group->nr; i < nr; i++) {
		set->ecx[i] = assigned[i].ecx;
		set->masks[i] = assigned[i].mask;
	}
	set->read = pmcpin_choose_reader(set, group->nr);
	if (group == set->spare)
		set->spare = NULL;
	if (former && former->raw && !set->spare)
		set->spare = former;
	else if (former)
		free(former);
	else if (!(set->flags & PMCPIN_DETACHED))
		become_owner(set);
	return 0;
}

/* The module finds every other mistake. */
static int check_counter(const struct pmcpin_group *group, int index, const struct pmcpin_cpu *cpu,
			 struct pmcpin_error *why)
{
	const struct pmcpin_counter *counter = &group->counters[index];
	uint32_t general = cpu->info.cores[0].general, legal = general;

	if (has_family_15_rules(&cpu->info))
		legal = pmcpin_legal_counters(cpu, counter->config);
	else if (cpu->table)
		legal &= pmcpin_table_counters(cpu->table, counter->config);
	if (!(counter_mask(counter->ecx) & general & ~legal))
		return 0;
	if (!legal)
		return pmcpin_fail_reason(why, EOPNOTSUPP, PMCPIN_REASON_EVENT, index,
					  pmcpin_group_name(group, index));
	return pmcpin_fail_wrong_counter(why, index, pmcpin_group_name(group, index), counter->ecx,
					 legal);
}

/* Refuse a raw event on a counter that cannot count it, and give it its implied core type. */
static __attribute__((noinline)) int check_constraints(int fd, struct pmcpin_group *group,
						       struct pmcpin_error *why)
{
	const struct pmcpin_cpu *cpu;
	struct pmcpin_cpu room;
	int err = pmcpin_cached_cpu(fd, &cpu, &room, why);

	for (int i = 0; !err && i < (int)group->nr; i++) {
		uint32_t *flags = &group->counters[i].flags;
		uint32_t type = PMCPIN_COUNT_TYPE(*flags) ?: cpu->info.caller_type;
		struct pmcpin_cpu view;

		/* The module must use the core type that was checked here. */
		*flags |= PMCPIN_COUNT_ON(type);
		if (!is_hybrid(cpu))
			err = check_counter(group, i, cpu, why);
		else if (!type)
			err = pmcpin_fail_reason(why, EINVAL, PMCPIN_REASON_WHICH_CORE_TYPE, i,
						 pmcpin_group_name(group, i));
		else if (pmcpin_cpu_of_type(&view, cpu, type))
			err = check_counter(group, i, &view, why);
	}
	return err;
}

static inline int configure_raw(struct pmcpin_set *set, const struct pmcpin_counter *counters,
				size_t n, struct pmcpin_error *why)
{
	struct pmcpin_group *group = set->spare ?: malloc(sizeof(*group));
	bool constrained = false;

	if (!group)
		return pmcpin_fail_system(why, ENOMEM, "allocate a list of events");
	set->spare = group;
	group->raw = true;
	group->nr = n;
	for (size_t i = 0; i < n; i++) {
		group->counters[i] = counters[i];
		if (may_be_constrained(set->constrained, counters[i].config))
			constrained = true;
	}
	prepare_recorders(set, STEP_CHANGE);
	return (constrained ? check_constraints(set->fd, group, why) : 0) ?:
		       pmcpin_set_configure(set, group, NULL, NULL, why);
}

static int check_raw(const struct pmcpin_counter *counters, size_t n, struct pmcpin_error *why)
{
	return counters && n && n <= PMCPIN_MAX_COUNTERS ? 0 : pmcpin_fail_nr_counters(why);
}

struct raw_source {
	struct pmcpin_source source;
	const struct pmcpin_counter *counters;
	size_t n;
};

static int open_raw(const struct pmcpin_source *source, struct pmcpin_set **set, uint64_t flags,
		    struct pmcpin_error *why)
{
	const struct raw_source *raw = (const struct raw_source *)source;
	const struct pmcpin_cpu *cpu;
	struct pmcpin_set *made;
	struct pmcpin_cpu room;
	int err = pmcpin_set_new(&made, flags, &cpu, &room, why);

	return made ? pmcpin_set_finish(set, made,
					configure_raw(made, raw->counters, raw->n, why)) :
		      err;
}

static int describe_raw(const struct pmcpin_source *source, struct pmcpin_groups *groups,
			bool counted __attribute__((unused)), struct pmcpin_error *why)
{
	const struct raw_source *raw = (const struct raw_source *)source;
	struct pmcpin_group *group = malloc(sizeof(*group));

	if (!group)
		return pmcpin_fail_system(why, ENOMEM, "allocate a list of events");
	group->raw = true;
	group->nr = raw->n;
	memcpy(group->counters, raw->counters, raw->n * sizeof(*raw->counters));
	groups->of[0] = group;
	return 0;
}

#define RAW_SOURCE(counters, n) \
	(&(&(struct raw_source){ { open_raw, describe_raw }, counters, n })->source)

int pmcpin_open_raw(struct pmcpin_set **set, const struct pmcpin_counter *counters, size_t n,
		    uint64_t flags, struct pmcpin_error *why)
{
	int err = check_raw(counters, n, why);

	*set = NULL;
	if (!err && flags & PMCPIN_OPTIONAL)
		return pmcpin_open_optional(set, RAW_SOURCE(counters, n), NULL, flags, why);
	return err ?: open_raw(RAW_SOURCE(counters, n), set, flags, why);
}

int pmcpin_change_raw(struct pmcpin_set *set, const struct pmcpin_counter *counters, size_t n,
		      struct pmcpin_error *why)
{
	int err = check_raw(counters, n, why);

	if (set != pmcpin_owned && is_fallback(set))
		return err ?: pmcpin_fallback_change(set, RAW_SOURCE(counters, n), why);
	return check_owner(set, why) ?: err ?: configure_raw(set, counters, n, why);
}

int pmcpin_attach(struct pmcpin_set *set, struct pmcpin_error *why)
{
	struct pmcpin_request request = { .size = sizeof(request), .index = -1 };
	const struct pmcpin_page *former = set->page, *page = former;
	int err;

	if (is_fallback(set))
		return pmcpin_fallback_attach(set, 0, why);
	/* A forked child keeps its page of zeros unless this succeeds, so that it cannot read. */
	if (former->state == PMCPIN_STATE_FORKED) {
		err = map_page(set->fd, &page, why);
		if (err)
			return err;
	}
	err = pmcpin_ioctl(set->fd, PMCPIN_IOC_ATTACH, &request);
	if (page != former)
		unmap_page(err ? page : former);
	if (err)
		return pmcpin_refused(set->fd, err, &request, set->group, why);
	set->page = page;
	become_owner(set);
	return 0;
}

int pmcpin_close(struct pmcpin_set *set)
{
	bool live;

	if (!set)
		return 0;
	if (is_fallback(set))
		return pmcpin_fallback_close(set);
	live = set->page->state != PMCPIN_STATE_FORKED &&
	       set->page->state != PMCPIN_STATE_DESTROYED;
	if (live) {
		int err = pmcpin_ioctl(set->fd, PMCPIN_IOC_DESTROY, NULL);

		if (err && set != pmcpin_owned && has_owner(set->page))
			return err;
	}
	/* Ending the set has checked the PMU, and the totals can still be read. */
	prepare_recorders(set, STEP_CLOSE);

	/*
	 * If another thread could end a live set, its owner is gone. Otherwise that
	 * is unknown, and the bare structure stays until the owner attaches again.
	 */
	if (set == pmcpin_owned)
		own(&pmcpin_no_set);
	else if (live)
		set->refs = 1;
	release(set);
	put(set);
	return 0;
}
