// SPDX-License-Identifier: GPL-2.0
/* Maps and polls rings, and checks their records. Only a set's owner writes to its ring. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>

#include "ring.h"

#define MAX_CAPACITY  256
#define TRAIL_RECORDS (2 * SITES)

/* Every thread knows it, so that all valid mappings of a file agree. */
static uint32_t capacity_of(const struct file *file)
{
	return MAX_CAPACITY >> (uintptr_t)file / sizeof(*file) % 3;
}

void try_ring(int fd, struct file *file, const struct self *self)
{
	bool existed = file->ringed.sure;
	size_t good = PMCPIN_RING_SIZE(capacity_of(file));
	size_t size =
		one_in(8) ? ONE_OF(PAGE, 4 * PAGE, existed ? 2 * good - PAGE : 6 * PAGE) : good;
	int protection = PROT_READ | (one_in(4) ? 0 : PROT_WRITE);
	int type = one_in(16) ? MAP_PRIVATE : MAP_SHARED;
	bool valid = size == good && type == MAP_SHARED && !file->read_only;
	struct pmcpin_ring *ring;

	file->ringed.maybe += valid;
	ring = mmap(NULL, size, protection, type, fd, PMCPIN_RING_OFFSET);
	if (ring != MAP_FAILED) {
		CHECK(valid && ring->capacity == capacity_of(file), "mapped %zu bytes of type %d",
		      size, type);
		file->ringed.sure = true;
		CHECK(!munmap(ring, size), "%m");
	} else if (valid) {
		/* Another thread was making it too, or the user is at the limit. */
		CHECK(!existed && (errno == EBUSY || (errno == ENOMEM && !self->caller.privileged)),
		      "mmap: %m");
	} else {
		CHECK(errno == EINVAL || (errno == EACCES && file->read_only), "mmap: %m");
	}
}

void check_poll(int fd, const struct file *file)
{
	bool ringed = file->ringed.sure, ended = file->ended.sure;
	struct pollfd polled = { fd, POLLIN | POLLOUT | POLLPRI };

	CHECK(poll(&polled, 1, 0) >= 0, "poll: %m");
	CHECK(!(polled.revents & ~(POLLIN | POLLHUP | POLLERR)), "%#x", polled.revents);
	CHECK(polled.revents & POLLERR ? !ringed : file->ringed.maybe, "%#x", polled.revents);
	CHECK(polled.revents & POLLHUP ? file->ended.maybe : !ended, "%#x", polled.revents);
	CHECK(!(polled.revents & POLLIN) || file->configured.maybe, "an empty set has records");
}

static void check_record(const struct pmcpin_pebs_record *record, const struct file *file)
{
	CHECK(record->index < file->nr_counters && file->samplers >> record->index & 1,
	      "a record is of counter %u, and %#x sample", record->index, file->samplers);
	CHECK((int64_t)record->ip > 0 && (int64_t)record->address >= 0,
	      "a record shows %#llx and %#llx", record->ip, record->address);
	CHECK(file->flags & PMCPIN_INHERIT || record->tid == gettid(), "a record is of thread %u",
	      record->tid);
	CHECK(CPU_ISSET(record->cpu, &online) && !record->execs && !record->reserved,
	      "a record has CPU %u and %u execs", record->cpu, record->execs);
	outcomes->records++;
}

/* The records that the loop has just given the first counter, wherever its period stood. */
static void check_trail(const struct pmcpin_pebs_record *records, size_t nr)
{
	struct trail trail = { SAMPLED_BRANCHES, PERIOD };

	for (const struct pmcpin_pebs_record *record = records; record < records + nr; record++) {
		if (record->index || record->tid != gettid())
			continue;
		CHECK(trail_join(&trail, record), "a record is off the trail");
	}
	CHECK(TRAIL_RECORDS - trail.records <= 1, "the loop gave %lu records", trail.records);
	/* Few of the pauses that other threads cause find the counter armed. */
	CHECK(trail.late <= TRAIL_RECORDS / 4, "the records slipped by %lu events", trail.late);
	outcomes->trails++;
}

static void drain(int fd)
{
	CHECK(!device_request(fd, PMCPIN_IOC_DRAIN, NULL), "DRAIN: %m");
}

void check_samples(int fd, const struct self *self)
{
	const struct file *file = self->set;
	struct pmcpin_pebs_record records[MAX_CAPACITY];
	struct pmcpin_ring *ring;
	uint64_t lost;
	size_t nr;

	if (!file->samplers)
		return;
	ring = device_map_ring(fd, capacity_of(file));
	CHECK(ring, "mmap: %m");
	drain(fd);
	lost = ring->lost[0];
	ring->tail = ring->head;
	run_turns(turns_for(TRAIL_RECORDS));
	drain(fd);

	nr = pmcpin_ring_read(ring, records, capacity_of(file));
	for (size_t i = 0; i < nr; i++)
		check_record(&records[i], file);
	if (emulated() && is_counting(self) && file->first_type == self->caller.type &&
	    file->samplers & 1 && file->first.config == predictable[file->first_type] &&
	    file->first.preset == PERIOD && ring->lost[0] == lost && !has_strayed(fd))
		check_trail(records, nr);

	if (one_in(4)) {
		ring->tail += ONE_OF(1, -1, random_bits());
		ring->watermark = ONE_OF(0, 10, random_bits());
	}
	CHECK(!munmap(ring, PMCPIN_RING_SIZE(capacity_of(file))), "%m");
}
