// SPDX-License-Identifier: MIT
/*
 * The checked read, and totals.
 *
 * rdpmc cannot fault once the caller is known to own the set and the page shows
 * an owner, because only that thread can end the grant. The page's disturbed
 * field is read last, so that it covers the values just taken. A set with no
 * grant is read by ioctl, and so are 32-bit counters, which wrap within a second.
 */
#include <errno.h>
#include <string.h>

#include "set.h"

static int check(const struct pmcpin_page *page, size_t n)
{
	if (!has_owner(page))
		return -EPERM;
	return n < page->nr_counters ? -ENOSPC : 0;
}

static inline uint64_t count_of(const struct pmcpin_assignment *counter, uint64_t value)
{
	return (value - counter->base) & counter->mask;
}

/* Also for a count that has outgrown its register. */
static __attribute__((noinline)) int read_any(const struct pmcpin_set *set, uint64_t *values,
					      size_t n)
{
	const struct pmcpin_page *page = set->page;
	int err = check(page, n);

	if (err)
		return err;
	for (uint32_t i = 0; i < page->nr_counters && i < n; i++) {
		const struct pmcpin_assignment *counter = &page->counters[i];
		bool stopped = page->state == PMCPIN_STATE_STOPPED;
		uint64_t saved = page->long_run ? load_whole(&counter->saved) : 0;
		uint64_t now = stopped ? counter->stopped : pmcpin_rdpmc(counter->ecx);

		values[i] = saved + count_of(counter, now - saved);
	}
	return page->disturbed ? -EIO : 0;
}

/* The common case, unrolled for a constant nr. One comparison checks the state and nr. */
static inline __attribute__((always_inline)) int read_running(const struct pmcpin_set *set,
							      uint64_t *values, size_t n,
							      uint32_t nr)
{
	const struct pmcpin_page *page = set->page;
	uint64_t head = (uint64_t)page->nr_counters << 32 | page->state;

	if (__builtin_expect(head != ((uint64_t)nr << 32 | PMCPIN_STATE_RUNNING) || n < nr, 0))
		return read_any(set, values, n);
#pragma GCC unroll 8
	for (uint32_t i = 0; i < nr; i++)
		values[i] = count_of(&page->counters[i], pmcpin_rdpmc(page->counters[i].ecx));
	return page->disturbed | page->long_run ? read_any(set, values, n) : 0;
}

#define DEFINE_READER(nr)                                                              \
	static int read_##nr(const struct pmcpin_set *set, uint64_t *values, size_t n) \
	{                                                                              \
		return read_running(set, values, n, nr);                               \
	}

DEFINE_READER(1)
DEFINE_READER(2)
DEFINE_READER(3)
DEFINE_READER(4)
DEFINE_READER(5)
DEFINE_READER(6)
DEFINE_READER(7)
DEFINE_READER(8)

static int read_by_ioctl(const struct pmcpin_set *set, uint64_t *values, size_t n)
{
	struct pmcpin_totals totals;
	int err = check(set->page, n) ?: pmcpin_fetch_totals(set, PMCPIN_TOTALS_OWN, &totals);

	if (err)
		return err;
	for (uint32_t i = 0; i < totals.nr_counters && i < n; i++)
		values[i] = totals.values[i];
	return totals.disturbed ? -EIO : 0;
}

/* Once the slots have wrapped, the register has only the latest shares. */
static int read_topdown(const struct pmcpin_set *set, uint64_t *values, size_t n)
{
	uint64_t least = drift_on(set->page, PMCPIN_TOTALS_OWN);
	int err = read_any(set, values, n);

	if (set->page->long_run)
		return read_by_ioctl(set, values, n);
	if (!err)
		pmcpin_note_counts(set, PMCPIN_TOTALS_OWN, values, least);
	return err;
}

pmcpin_reader *pmcpin_choose_reader(const struct pmcpin_set *set, unsigned int nr_counters)
{
	static pmcpin_reader *const readers[] = {
		read_any, read_1, read_2, read_3, read_4, read_5, read_6, read_7, read_8,
	};

	if (set->by_ioctl)
		return read_by_ioctl;
	for (unsigned int i = 0; i < nr_counters; i++) {
		if (set->masks[i] <= UINT32_MAX)
			return read_by_ioctl;
		if (set->ecx[i] == PMCPIN_METRICS)
			return read_topdown;
	}
	return nr_counters < LENGTH(readers) ? readers[nr_counters] : read_any;
}

static __attribute__((noinline)) int read_fallback(const struct pmcpin_set *set, uint64_t *values,
						   size_t n)
{
	return owns_fallback(set) ? set->read(set, values, n) : -EPERM;
}

int pmcpin_read(const struct pmcpin_set *set, uint64_t *values, size_t n)
{
	if (__builtin_expect(set != pmcpin_owned, 0))
		return read_fallback(set, values, n);
	return set->read(set, values, n);
}

int pmcpin_totals_raw(const struct pmcpin_set *set, struct pmcpin_totals *totals, size_t size,
		      struct pmcpin_error *why)
{
	struct pmcpin_totals ours;
	int err;

	if (size < TOTALS_SIZE_VER0)
		return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_SHORT_ARRAY, -1,
				   "%zu bytes cannot hold the answer; pass sizeof(*totals)", size);
	err = pmcpin_fetch_totals(set, 0, &ours);
	ours.request.size = size < sizeof(ours) ? size : sizeof(ours);
	copy_struct(totals, size, &ours, sizeof(ours));
	if (err)
		return pmcpin_fail_totals(set, err, &ours, why);
	return pmcpin_check_totals(why, &ours);
}

int pmcpin_totals(const struct pmcpin_set *set, uint64_t *values, size_t n,
		  struct pmcpin_error *why)
{
	struct pmcpin_totals totals;
	int err = pmcpin_fetch_totals(set, 0, &totals);

	if (err)
		return pmcpin_fail_totals(set, err, &totals, why);
	if (n < totals.nr_counters)
		return pmcpin_fail(why, ENOSPC, PMCPIN_REASON_SHORT_ARRAY, -1,
				   "the array holds %zu of %u counts; size it by pmcpin_count()", n,
				   totals.nr_counters);
	memcpy(values, totals.values, totals.nr_counters * sizeof(*values));
	return pmcpin_check_totals(why, &totals);
}
