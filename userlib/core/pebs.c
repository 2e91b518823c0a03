// SPDX-License-Identifier: MIT
/* The options and the ring of a set that samples with PEBS. */
#include <errno.h>
#include <sys/mman.h>

#include "set.h"

static int malformed(struct pmcpin_error *why, const char *text)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1, "%s", text);
}

int pmcpin_sampling_copy(struct pmcpin_sampling *sampling, const struct pmcpin_sampling *given,
			 struct pmcpin_error *why)
{
	static const char bad_capacity[] =
		"a ring cannot hold %u records; choose a power of two from %u to %u";
	int err = copy_struct_in(sampling, sizeof(*sampling), given, SAMPLING_SIZE_VER0);
	uint32_t capacity, any = 0;

	if (err == -E2BIG)
		return malformed(why, "an option is unknown; install a newer library");
	if (err)
		return malformed(why, "the sampling has no size; set it to sizeof(sampling)");
	for (uint32_t i = 0; sampling->periods && i < sampling->nr_periods; i++)
		any |= sampling->periods[i];
	if (!any)
		return malformed(why, "no event has a period; give one, or call pmcpin_open()");

	capacity = sampling->capacity ?: PMCPIN_DEFAULT_RING;
	if (capacity & (capacity - 1) || capacity < PMCPIN_RING_MIN_RECORDS ||
	    capacity > PMCPIN_RING_MAX_RECORDS)
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1, bad_capacity, capacity,
				   PMCPIN_RING_MIN_RECORDS, PMCPIN_RING_MAX_RECORDS);
	return 0;
}

static const char too_large[] =
	"a ring of %zu KiB exceeds RLIMIT_MEMLOCK or the memory; raise ulimit -l, or shrink it";

int pmcpin_map_ring(struct pmcpin_set *set, const struct pmcpin_sampling *sampling,
		    struct pmcpin_error *why)
{
	for (uint32_t capacity = sampling->capacity ?: PMCPIN_DEFAULT_RING;; capacity /= 2) {
		size_t size = PMCPIN_RING_SIZE(capacity);
		void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, set->fd,
				  PMCPIN_RING_OFFSET);

		if (ring != MAP_FAILED) {
			set->by_ioctl = true;
			set->ring = ring;
			set->ring->watermark = sampling->watermark;
			return 0;
		}
		if (errno != ENOMEM)
			return pmcpin_fail_system(why, errno, "map a ring of " PMCPIN_DEVICE);
		if (sampling->capacity || capacity == PMCPIN_RING_MIN_RECORDS)
			return pmcpin_fail(why, ENOMEM, PMCPIN_REASON_SYSTEM, -1, too_large,
					   size / 1024);
	}
}

int pmcpin_drain(const struct pmcpin_set *set)
{
	return pmcpin_ioctl(set->fd, PMCPIN_IOC_DRAIN, NULL);
}

struct pmcpin_ring *pmcpin_ring(const struct pmcpin_set *set)
{
	return set->ring;
}

size_t pmcpin_ring_read(struct pmcpin_ring *ring, struct pmcpin_pebs_record *records, size_t n)
{
	uint32_t tail = ring->tail, unread = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) - tail;

	if (n > unread)
		n = unread;
	for (size_t i = 0; i < n; i++)
		records[i] = ring->records[tail++ & (ring->capacity - 1)];
	__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
	return n;
}
