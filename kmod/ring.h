/* SPDX-License-Identifier: GPL-2.0 */
/* The ring through which a set's records reach user space. */
#ifndef PMCPIN_RING_H
#define PMCPIN_RING_H

#include <linux/irq_work.h>
#include <linux/pmcpin/pebs.h>
#include <linux/poll.h>
#include <linux/spinlock.h>

/**
 * struct pmcpin_sink - our side of a ring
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
 * @payer: whose user is charged for the ring, which may outlive a process
 * @pids: the namespace of the records' ids
 */
struct pmcpin_sink {
	struct pmcpin_ring *ring;
	u32 capacity;
	arch_spinlock_t lock;
	u32 head;
	u32 limit;
	u64 lost[PMCPIN_MAX_COUNTERS];
	u64 skidded[PMCPIN_MAX_COUNTERS];
	wait_queue_head_t readers;
	struct irq_work wake;
	const struct cred *payer;
	struct pid_namespace *pids;
};

int pmcpin_sink_map(struct pmcpin_sink **sink, struct vm_area_struct *vma);
void pmcpin_sink_free(struct pmcpin_sink *sink);
__poll_t pmcpin_sink_poll(struct pmcpin_sink *sink, struct file *file, poll_table *table);

/* With interrupts off. The three below come between these. */
void pmcpin_sink_open(struct pmcpin_sink *sink);
void pmcpin_sink_close(struct pmcpin_sink *sink);

static inline void pmcpin_sink_lose(struct pmcpin_sink *sink, unsigned int index, u64 nr)
{
	sink->lost[index] += nr;
	WRITE_ONCE(sink->ring->lost[index], sink->lost[index]);
}

static inline void pmcpin_sink_skid(struct pmcpin_sink *sink, unsigned int index)
{
	WRITE_ONCE(sink->ring->skidded[index], ++sink->skidded[index]);
}

/* Room for a record, which the caller fills in; or NULL if the ring is full. */
static inline struct pmcpin_pebs_record *pmcpin_sink_next(struct pmcpin_sink *sink)
{
	if (unlikely(sink->head == sink->limit))
		return NULL;
	return &sink->ring->records[sink->head++ & (sink->capacity - 1)];
}

#endif /* PMCPIN_RING_H */
