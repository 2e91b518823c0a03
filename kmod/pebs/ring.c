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
	wake_up_interruptible_poll(&container_of(work, struct pmcpin_rb, wake)->readers,
				   EPOLLIN | EPOLLRDNORM);
}

/* Nothing writes to it any more. */
void pmcpin_rb_free(struct pmcpin_rb *rb)
{
	might_sleep();
	irq_work_sync(&rb->wake);
	vfree(rb->ring);
	put_pid_ns(rb->pids);
	atomic_long_sub(pages_for(rb->capacity), &rb->cred->user->locked_vm);
	put_cred(rb->cred);
	kfree(rb);
}

static struct pmcpin_rb *create(u32 capacity)
{
	struct pmcpin_rb *rb = kzalloc(sizeof(*rb), GFP_KERNEL_ACCOUNT);
	unsigned long locked;

	BUILD_BUG_ON(sizeof(struct pmcpin_ring) != PAGE_SIZE);
	if (!rb)
		return NULL;
	rb->capacity = capacity;
	rb->lock = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED;
	init_waitqueue_head(&rb->readers);
	init_irq_work(&rb->wake, wake_readers);
	rb->pids = get_pid_ns(task_active_pid_ns(current));
	rb->cred = get_current_cred();

	locked = atomic_long_add_return(pages_for(capacity), &rb->cred->user->locked_vm);
	if (locked <= rlimit(RLIMIT_MEMLOCK) / PAGE_SIZE || capable(CAP_IPC_LOCK))
		rb->ring = __vmalloc(PMCPIN_RING_SIZE(capacity),
				     GFP_MAPPED_PAGE | __GFP_ZERO | __GFP_NOWARN);
	if (!rb->ring) {
		pmcpin_rb_free(rb);
		return NULL;
	}
	rb->ring->capacity = capacity;
	return rb;
}

static int insert_pages(const struct pmcpin_rb *rb, struct vm_area_struct *vma)
{
	int err = 0;

	vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, 0);
	for (unsigned long at = 0; !err && at < PMCPIN_RING_SIZE(rb->capacity); at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at,
				     vmalloc_to_page((void *)rb->ring + at));
	return err;
}

/*
 * Maps *@rb, which is made if it is NULL and then never changes. A set's mutex
 * cannot guard that: it nests outside perf's locks, and those outside mmap_lock.
 */
int pmcpin_rb_map(struct pmcpin_rb **rb, struct vm_area_struct *vma)
{
	size_t capacity = (vma_pages(vma) - 1) * PAGE_SIZE / sizeof(struct pmcpin_pebs_record);
	/* Pairs with the cmpxchg() below. */
	struct pmcpin_rb *found = smp_load_acquire(rb), *made;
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
	if (!err && cmpxchg(rb, NULL, made))
		err = -EBUSY;
	if (err)
		pmcpin_rb_free(made);
	return err;
}

static bool is_ready(const struct pmcpin_rb *rb, u32 head)
{
	const struct pmcpin_ring *ring = rb->ring;

	return head - READ_ONCE(ring->tail) >= clamp(READ_ONCE(ring->watermark), 1U, rb->capacity);
}

__poll_t pmcpin_rb_poll(struct pmcpin_rb *rb, struct file *file, poll_table *table)
{
	poll_wait(file, &rb->readers, table);
	/* Pairs with wq_has_sleeper(): it sees us, or we see its records. */
	smp_mb();
	return is_ready(rb, READ_ONCE(rb->ring->head)) ? EPOLLIN | EPOLLRDNORM : 0;
}

void pmcpin_rb_begin(struct pmcpin_rb *rb)
{
	u32 tail;

	lockdep_assert_irqs_disabled();
	arch_spin_lock(&rb->lock);
	/* The reader is done with what it has released. */
	tail = smp_load_acquire(&rb->ring->tail);
	rb->limit = rb->head - tail > rb->capacity ? rb->head : tail + rb->capacity;
}

void pmcpin_rb_end(struct pmcpin_rb *rb)
{
	u32 head = rb->head;

	/* Publishes the records. */
	smp_store_release(&rb->ring->head, head);
	arch_spin_unlock(&rb->lock);
	if (wq_has_sleeper(&rb->readers) && is_ready(rb, head))
		irq_work_queue(&rb->wake);
}
