/* SPDX-License-Identifier: GPL-2.0 */
/* The ring through which a set's records reach user space. */
#ifndef PMCPIN_RING_H
#define PMCPIN_RING_H

#include <linux/irq_work.h>
#include <linux/pmcpin/pebs.h>
#include <linux/poll.h>
#include <linux/spinlock.h>

/**
 * struct pmcpin_rb - the kernel's side of a ring buffer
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
 * @cred: names the user who is charged for the ring, which may outlive a process
 * @pids: the namespace of the records' ids
 */
struct pmcpin_rb {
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

int pmcpin_rb_map(struct pmcpin_rb **rb, struct vm_area_struct *vma);
void pmcpin_rb_free(struct pmcpin_rb *rb);
__poll_t pmcpin_rb_poll(struct pmcpin_rb *rb, struct file *file, poll_table *table);

/* The three below come between these. */
void pmcpin_rb_begin(struct pmcpin_rb *rb);
void pmcpin_rb_end(struct pmcpin_rb *rb);

static inline void pmcpin_rb_lose(struct pmcpin_rb *rb, unsigned int index, u64 nr)
{
	rb->lost[index] += nr;
	WRITE_ONCE(rb->ring->lost[index], rb->lost[index]);
}

static inline void pmcpin_rb_skid(struct pmcpin_rb *rb, unsigned int index)
{
	WRITE_ONCE(rb->ring->skidded[index], ++rb->skidded[index]);
}

/* Room for a record, which the caller fills in; or NULL if the ring is full. */
static inline struct pmcpin_pebs_record *pmcpin_rb_next(struct pmcpin_rb *rb)
{
	if (unlikely(rb->head == rb->limit))
		return NULL;
	return &rb->ring->records[rb->head++ & (rb->capacity - 1)];
}

#endif /* PMCPIN_RING_H */
