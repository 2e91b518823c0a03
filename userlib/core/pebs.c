// SPDX-License-Identifier: MIT
/* What a set that samples adds to an ordinary one: its periods, and its ring. */
#include <errno.h>
#include <sys/mman.h>

#include "device.h"
#include "error.h"
#include "set.h"

#define CODE_INSTRUCTIONS 0xc0
#define FORMAT_ADAPTIVE	  4

static const char bad_capacity[] =
	"a ring cannot hold %u records; choose a power of two from %u to %u";
static const char too_large[] =
	"a ring of %zu KiB exceeds RLIMIT_MEMLOCK or the memory; raise ulimit -l, or shrink it";

static int malformed(struct pmcpin_error *why, const char *text)
{
	return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1, "%s", text);
}

int pmcpin_sampling_check(const struct pmcpin_sampling *sampling, struct pmcpin_error *why)
{
	uint32_t capacity, any = 0;

	if (!sampling || sampling->size < sizeof(*sampling))
		return malformed(why, "the sampling has no size; set it to sizeof(sampling)");
	for (uint32_t i = sizeof(*sampling); i < sampling->size; i++)
		if (((const char *)sampling)[i])
			return malformed(why, "an option is unknown; install a newer library");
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

/* Where that would leave none, the module says why. */
static void narrow_to(struct pmcpin_event *event, uint64_t counters)
{
	if (event->pin != PMCPIN_NO_ECX || !(legal_counters(event) & counters))
		return;
	event->general &= counters;
	event->fixed &= counters >> FIXED_SHIFT;
}

static int map_ring(struct pmcpin_set *set, const struct pmcpin_sampling *sampling,
		    struct pmcpin_error *why)
{
	for (uint32_t capacity = sampling->capacity ?: PMCPIN_DEFAULT_RING;; capacity /= 2) {
		size_t size = PMCPIN_RING_SIZE(capacity);
		void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, set->fd,
				  PMCPIN_RING_OFFSET);

		if (ring != MAP_FAILED) {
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

int pmcpin_sampling_prepare(struct pmcpin_set *set, struct pmcpin_batch *batch,
			    const struct pmcpin_info *info, const struct pmcpin_sampling *sampling,
			    struct pmcpin_error *why)
{
	if (sampling->nr_periods > batch->nr)
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1,
				   "there are %u periods for %u events; give at most one for each",
				   sampling->nr_periods, batch->nr);
	if (info->pebs.reason) {
		struct pmcpin_request answer = { .reason = info->pebs.reason, .index = -1 };

		return pmcpin_refused(set->fd, -EOPNOTSUPP, &answer, NULL, why);
	}

	for (uint32_t i = 0; i < sampling->nr_periods; i++) {
		struct pmcpin_event *event = &batch->entries[i].event;
		const struct pmcpin_core_info *core = pmcpin_core_of(info, event->type);

		if (!sampling->periods[i] || !core)
			continue;
		narrow_to(event,
			  (uint64_t)core->fixed_sampling << FIXED_SHIFT | core->general_sampling);
		/* Golden Cove cannot sample it there. */
		if ((event->config & SELECT_CODE) == CODE_INSTRUCTIONS &&
		    info->pebs.format >= FORMAT_ADAPTIVE)
			narrow_to(event, ~counter_mask(PMCPIN_PMC(0)));
	}
	set->by_ioctl = true;
	return map_ring(set, sampling, why);
}

void pmcpin_sampling_apply(struct pmcpin_batch *batch, const struct pmcpin_sampling *sampling)
{
	for (uint32_t i = 0; i < sampling->nr_periods; i++) {
		batch->counters[i].preset = sampling->periods[i];
		if (sampling->periods[i])
			batch->counters[i].flags |= PMCPIN_COUNT_SAMPLE;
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
