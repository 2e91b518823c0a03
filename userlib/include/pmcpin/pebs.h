/* SPDX-License-Identifier: MIT */
/*
 * Precise samples (PEBS) of user mode, on Intel. The module needs pebs=1.
 *
 *	static const uint32_t periods[] = { 1009, 0 };
 *	struct pmcpin_sampling sampling = { .size = sizeof(sampling), .nr_periods = 2,
 *					    .periods = periods };
 *
 *	if (pmcpin_open_sampling(&set, "branches,instructions", &sampling, 0, &why) < 0)
 *		errx(1, "%s", why.text);
 *	work();
 *	pmcpin_drain(set);
 *	while ((n = pmcpin_ring_read(pmcpin_ring(set), records, 64)))
 *		keep(records, n);
 */
#ifndef PMCPIN_PEBS_H
#define PMCPIN_PEBS_H

#include <linux/pmcpin/pebs.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#endif

struct pmcpin_error;
struct pmcpin_list;
struct pmcpin_set;

#define PMCPIN_DEFAULT_RING 16384

/**
 * struct pmcpin_sampling - which events sample; it may grow
 * @size: sizeof(struct pmcpin_sampling)
 * @capacity: the records in the ring, a power of two; or 0 for %PMCPIN_DEFAULT_RING, or as
 *	many of those as RLIMIT_MEMLOCK allows
 * @watermark: the unread records that poll() on pmcpin_fd() waits for; 0 means one
 * @nr_periods: the length of @periods; events beyond it only count
 * @periods: by event, how many of them make a sample; 0 for one that only counts
 */
struct pmcpin_sampling {
	uint32_t size;
	uint32_t capacity;
	uint32_t watermark;
	uint32_t nr_periods;
	const uint32_t *periods;
};

/**
 * pmcpin_open_sampling() - pmcpin_open() for a set in which some events sample
 * @set: receives the set, or NULL after a failure
 * @events: as for pmcpin_open(); those that sample are placed on counters that can
 * @sampling: which events sample, and how often
 * @flags: as for pmcpin_open()
 * @why: the error
 *
 * Events that only count may be read bare. For the others pmcpin_delta() gives
 * UINT64_MAX, and pmcpin_read(), which then makes a system call, gives the count.
 * The set cannot be changed.
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_open_sampling(struct pmcpin_set **set, const char *events,
			 const struct pmcpin_sampling *sampling, uint64_t flags,
			 struct pmcpin_error *why);

/* The same with @list, @subset and @n as for pmcpin_open_list(). The periods are in that order. */
int pmcpin_open_list_sampling(struct pmcpin_set **set, const struct pmcpin_list *list,
			      const unsigned int *subset, size_t n,
			      const struct pmcpin_sampling *sampling, uint64_t flags,
			      struct pmcpin_error *why);

/*
 * Bring all records so far into the ring, from any thread.
 * Return: 0 or a negative errno; -EINVAL if the set does not sample.
 */
int pmcpin_drain(const struct pmcpin_set *set);

/* Return the set's ring, or NULL if it does not sample. pmcpin_close() unmaps it. */
struct pmcpin_ring *pmcpin_ring(const struct pmcpin_set *set);

/**
 * pmcpin_ring_read() - take the oldest records out of a ring, with no system call
 * @ring: the ring, which one thread reads at a time
 * @records: receives them
 * @n: the length of @records
 *
 * Return: how many it took.
 */
size_t pmcpin_ring_read(struct pmcpin_ring *ring, struct pmcpin_pebs_record *records, size_t n);

#ifdef __cplusplus
#pragma GCC diagnostic pop
}
#endif

#endif /* PMCPIN_PEBS_H */
