/* SPDX-License-Identifier: GPL-2.0 */
/* The ring through which a set's records reach user space. */
#ifndef PMCPIN_RING_H
#define PMCPIN_RING_H

#include <linux/irq_work.h>
#include <linux/pmcpin/pebs.h>
#include <linux/poll.h>
#include <linux/spinlock.h>

/**
 * struct pmcpin_writer - our side of a ring
 * @ring: user space may write anything to it, so only its tail and watermark are read,
 *	and for poll() its head
 * @capacity: as published
 * @lock: protects the next four; an NMI may take it, unless it came while its CPU held one
 * @head: as published, once the lock is dropped
 * @limit: where @head would overtake the reader
 * @lost: as published
 * @skidded: likewise
 * @readers: those in poll()
 * @wake: wakes them, which neither an NMI nor the scheduler's callback may do
 * @cred: whose user is charged for the ring, which may outlive a process
 * @pids: the namespace of the records' ids
 */
struct pmcpin_writer {
	struct pmcpin_ring *ring;
	u32 capacity;
	arch_spinlock_t lock;
	u32 head;
	u32 limit;
	u64 lost[PMCPIN_MAX_COUNTERS];
	u64 skidded[PMCPIN_MAX_COUNTERS];
	wait_queue_head_t readers;
	struct irq_work wake;
	const struct cred *cred;
	struct pid_namespace *pids;
};

int pmcpin_writer_map(struct pmcpin_writer **writer, struct vm_area_struct *vma);
void pmcpin_writer_free(struct pmcpin_writer *writer);
__poll_t pmcpin_writer_poll(struct pmcpin_writer *writer, struct file *file, poll_table *table);

/* The three below come between these. */
void pmcpin_writer_open(struct pmcpin_writer *writer);
void pmcpin_writer_close(struct pmcpin_writer *writer);

static inline void pmcpin_writer_lose(struct pmcpin_writer *writer, unsigned int index, u64 nr)
{
	writer->lost[index] += nr;
	WRITE_ONCE(writer->ring->lost[index], writer->lost[index]);
}

static inline void pmcpin_writer_skid(struct pmcpin_writer *writer, unsigned int index)
{
	WRITE_ONCE(writer->ring->skidded[index], ++writer->skidded[index]);
}

/* Room for a record, which the caller fills in; or NULL if the ring is full. */
static inline struct pmcpin_pebs_record *pmcpin_writer_next(struct pmcpin_writer *writer)
{
	if (unlikely(writer->head == writer->limit))
		return NULL;
	return &writer->ring->records[writer->head++ & (writer->capacity - 1)];
}

#endif /* PMCPIN_RING_H */
