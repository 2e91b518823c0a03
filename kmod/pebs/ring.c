// SPDX-License-Identifier: GPL-2.0
/* A ring has one reader, and as many writers as its set has threads on CPUs. */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/log2.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "ring.h"

static unsigned long pages_for(u32 capacity)
{
	return PMCPIN_RING_SIZE(capacity) / PAGE_SIZE;
}

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_poll(&container_of(work, struct pmcpin_writer, wake)->readers,
				   EPOLLIN | EPOLLRDNORM);
}

/* Nothing writes to it any more. */
void pmcpin_writer_free(struct pmcpin_writer *writer)
{
	might_sleep();
	irq_work_sync(&writer->wake);
	vfree(writer->ring);
	put_pid_ns(writer->pids);
	atomic_long_sub(pages_for(writer->capacity), &writer->cred->user->locked_vm);
	put_cred(writer->cred);
	kfree(writer);
}

static struct pmcpin_writer *create(u32 capacity)
{
	struct pmcpin_writer *writer = kzalloc(sizeof(*writer), GFP_KERNEL_ACCOUNT);
	unsigned long locked;

	BUILD_BUG_ON(sizeof(struct pmcpin_ring) != PAGE_SIZE);
	if (!writer)
		return NULL;
	writer->capacity = capacity;
	writer->lock = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED;
	init_waitqueue_head(&writer->readers);
	init_irq_work(&writer->wake, wake_readers);
	writer->pids = get_pid_ns(task_active_pid_ns(current));
	writer->cred = get_current_cred();

	locked = atomic_long_add_return(pages_for(capacity), &writer->cred->user->locked_vm);
	if (locked <= rlimit(RLIMIT_MEMLOCK) / PAGE_SIZE || capable(CAP_IPC_LOCK))
		writer->ring = __vmalloc(PMCPIN_RING_SIZE(capacity),
					 GFP_MAPPED_PAGE | __GFP_ZERO | __GFP_NOWARN);
	if (!writer->ring) {
		pmcpin_writer_free(writer);
		return NULL;
	}
	writer->ring->capacity = capacity;
	return writer;
}

static int insert_pages(const struct pmcpin_writer *writer, struct vm_area_struct *vma)
{
	int err = 0;

	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, 0);
	for (unsigned long at = 0; !err && at < PMCPIN_RING_SIZE(writer->capacity); at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at,
				     vmalloc_to_page((void *)writer->ring + at));
	return err;
}

/*
 * Maps *@writer, which is made if it is NULL and then never changes. A set's mutex
 * cannot guard that: it nests outside perf's locks, and those outside mmap_lock.
 */
int pmcpin_writer_map(struct pmcpin_writer **writer, struct vm_area_struct *vma)
{
	size_t capacity = (vma_pages(vma) - 1) * PAGE_SIZE / sizeof(struct pmcpin_pebs_record);
	/* Pairs with the cmpxchg() below. */
	struct pmcpin_writer *found = smp_load_acquire(writer), *made;
	int err;

	if (!(vma->vm_flags & VM_SHARED) || !is_power_of_2(capacity) ||
	    capacity > PMCPIN_RING_MAX_RECORDS)
		return -EINVAL;
	if (found)
		return found->capacity == capacity ? insert_pages(found, vma) : -EINVAL;

	made = create(capacity);
	if (!made)
		return -ENOMEM;
	/* After a failure, the caller unmaps what was inserted, and that frees the pages. */
	err = insert_pages(made, vma);
	if (!err && cmpxchg(writer, NULL, made))
		err = -EBUSY;
	if (err)
		pmcpin_writer_free(made);
	return err;
}

static bool is_ready(const struct pmcpin_writer *writer, u32 head)
{
	const struct pmcpin_ring *ring = writer->ring;

	return head - READ_ONCE(ring->tail) >=
	       clamp(READ_ONCE(ring->watermark), 1U, writer->capacity);
}

__poll_t pmcpin_writer_poll(struct pmcpin_writer *writer, struct file *file, poll_table *table)
{
	poll_wait(file, &writer->readers, table);
	/* Pairs with wq_has_sleeper(): it sees us, or we see its records. */
	smp_mb();
	return is_ready(writer, READ_ONCE(writer->ring->head)) ? EPOLLIN | EPOLLRDNORM : 0;
}

void pmcpin_writer_open(struct pmcpin_writer *writer)
{
	u32 tail;

	lockdep_assert_irqs_disabled();
	arch_spin_lock(&writer->lock);
	/* The reader is done with what it has released. */
	tail = smp_load_acquire(&writer->ring->tail);
	writer->limit =
		writer->head - tail > writer->capacity ? writer->head : tail + writer->capacity;
}

void pmcpin_writer_close(struct pmcpin_writer *writer)
{
	u32 head = writer->head;

	/* Publishes the records. */
	smp_store_release(&writer->ring->head, head);
	arch_spin_unlock(&writer->lock);
	if (wq_has_sleeper(&writer->readers) && is_ready(writer, head))
		irq_work_queue(&writer->wake);
}
