// SPDX-License-Identifier: GPL-2.0
/*
 * A hybrid's driver tells perf through pmu->filter that a PMU is not on some CPU, and perf's
 * events then wait there without an error or a timer. We chain that callback to say the same
 * of the held CPUs, and pmu_disable and pmu_enable, which would rewrite the global control.
 * None of this is an interface of perf's, so each CPU has to pass a trial.
 */

#include <linux/cpu.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/stop_machine.h>
#include <linux/workqueue.h>
#include <asm/nmi.h>

#include "filter.h"
#include "perf.h"
#include "set/cpu.h"

#define NMI_BEFORE KBUILD_MODNAME "_before"
#define NMI_AFTER  KBUILD_MODNAME "_after"

/* Both outlast hotplug, so the watchdog of a CPU that comes online is kept off too. */
static DEFINE_PER_CPU(bool, filtered);
static DEFINE_PER_CPU(bool, muted);

/* By core type; none if perf has no driver. A hybrid's all have the same callbacks. */
static struct pmu *pmus[PMU_MAX_CORE_TYPES];
static struct pmu original __ro_after_init;

/* While it exists perf keeps its debug stores, and so leaves DS_AREA alone. */
static struct perf_event *anchor;

DEFINE_PMU_FILTER(filter_cpu, this_cpu_read(filtered), original.pmu_filter)

static void disable_unless_muted(struct pmu *pmu)
{
	if (!__this_cpu_read(muted))
		original.pmu_disable(pmu);
}

static void enable_unless_muted(struct pmu *pmu)
{
	if (!__this_cpu_read(muted))
		original.pmu_enable(pmu);
}

/* It only marks an event as a trial. */
static void trial_overflow(struct perf_event *event, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
}

/*
 * Had a trial a counter, even for a moment, a task's pinned event might fail for good. And from
 * 6.2 until commit 4b9ce6719606, an inherited group with a software leader escapes the filter.
 */
static int add_unless_filtered(struct perf_event *event, int flags)
{
	if (__this_cpu_read(filtered) || event->overflow_handler == trial_overflow)
		return -EBUSY;
	return original.add(event, flags);
}

/* perf calls each with preemption off, so this is for stop_machine(). */
static int set_callbacks(void *hook)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(pmus); i++) {
		if (!pmus[i])
			continue;
		pmus[i]->pmu_filter = hook ? filter_cpu : original.pmu_filter;
		pmus[i]->pmu_disable = hook ? disable_unless_muted : original.pmu_disable;
		pmus[i]->pmu_enable = hook ? enable_unless_muted : original.pmu_enable;
		pmus[i]->add = hook ? add_unless_filtered : original.add;
	}
	return 0;
}

/*
 * For a new pinned event, perf takes all others off the CPU and puts back what may go on.
 * Returns -EBUSY if it tried to put that one on too.
 */
static int reschedule(unsigned int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.pinned = true };
	struct perf_event *trial = pmcpin_perf_create(attr, cpu, trial_overflow);
	bool waits;

	if (IS_ERR(trial))
		return PTR_ERR(trial);
	waits = READ_ONCE(trial->state) == PERF_EVENT_STATE_INACTIVE;
	perf_event_release_kernel(trial);
	return waits ? 0 : -EBUSY;
}

static void set_flag(void *flag)
{
	*(bool *)flag = true;
}

static void clear_flag(void *flag)
{
	*(bool *)flag = false;
}

/*
 * An interrupt never comes between perf's disable and its enable, nor between its filter and
 * its add. A pinned event that passed the filter and was then refused would fail for good.
 */
static void change_on_cpu(unsigned int cpu, smp_call_func_t change, bool __percpu *flag)
{
	if (smp_call_function_single(cpu, change, per_cpu_ptr(flag, cpu), true))
		change(per_cpu_ptr(flag, cpu));
}

static void unfilter_all(void)
{
	unsigned int cpu;

	for_each_cpu(cpu, &pmcpin_held_cpus) {
		if (!per_cpu(filtered, cpu))
			continue;
		change_on_cpu(cpu, clear_flag, &muted);
		change_on_cpu(cpu, clear_flag, &filtered);
		if (cpu_online(cpu) && reschedule(cpu) == -ENOMEM)
			pr_warn("no memory to restart perf's events on CPU %u; they wait for its next pinned one\n",
				cpu);
	}
}

static int filter_all(void)
{
	unsigned int cpu;

	for_each_cpu(cpu, &pmcpin_held_cpus) {
		int err;

		change_on_cpu(cpu, set_flag, &filtered);
		err = cpu_online(cpu) ? reschedule(cpu) : 0;
		if (err) {
			unfilter_all();
			return err;
		}
		change_on_cpu(cpu, set_flag, &muted);
	}
	return 0;
}

/* The CPUs on which perf has nothing left to zero, and those that this flush has reached. */
static struct cpumask flushed, reached;
static DECLARE_WAIT_QUEUE_HEAD(flush_wait);
static DEFINE_PER_CPU(struct work_struct, flush_works);

/* That of whoever loaded us, and as a rule empty: to lend it rdpmc gives no other user any. */
static struct mm_struct *spare_mm;

/* Switching to an address space that may use rdpmc runs perf_clear_dirty_counters(). */
static void flush_here(struct work_struct *work)
{
	kthread_use_mm(spare_mm);
	cpumask_set_cpu(raw_smp_processor_id(), &reached);
	kthread_unuse_mm(spare_mm);
	wake_up(&flush_wait);
}

static void lend_rdpmc(void (*change)(struct perf_event *event, struct mm_struct *mm))
{
	/* perf denies it to a CPU's event where it can, and ours never counts. */
	anchor->hw.flags |= PERF_EVENT_FLAG_USER_READ_CNT;
	mmap_write_lock(spare_mm);
	change(anchor, spare_mm);
	mmap_write_unlock(spare_mm);
}

/*
 * Has perf zero now, on @cpus, what it would zero under a set when a process with a mapped
 * event first came there. A real-time thread may keep us off a CPU; such a set is then marked.
 */
void pmcpin_filter_flush(const struct cpumask *cpus)
{
	static struct cpumask wanted;
	unsigned int cpu;

	cpumask_and(&wanted, cpus, cpu_online_mask);
	if (!anchor || !spare_mm || !cpumask_andnot(&wanted, &wanted, &flushed))
		return;
	lend_rdpmc(original.event_mapped);
	cpumask_clear(&reached);
	cpus_read_lock();
	cpumask_and(&wanted, &wanted, cpu_online_mask);
	for_each_cpu(cpu, &wanted)
		queue_work_on(cpu, system_highpri_wq, &per_cpu(flush_works, cpu));
	cpus_read_unlock();
	wait_event_timeout(flush_wait, cpumask_subset(&wanted, &reached), HZ);
	cpumask_and(&wanted, &wanted, &reached);
	cpumask_or(&flushed, &flushed, &wanted);
	lend_rdpmc(original.event_unmapped);
}

/* Returns -EBUSY if perf is not shut out by it. */
int pmcpin_filter_on(void)
{
	struct perf_event *event;
	int err;

	if (!original.add)
		return 0;
	cpus_read_lock();
	event = pmcpin_perf_create_disabled(PERF_COUNT_HW_INSTRUCTIONS,
					    cpumask_first(cpu_online_mask));
	err = PTR_ERR_OR_ZERO(event) ?: filter_all();
	if (!err)
		anchor = event;
	else if (!IS_ERR(event))
		perf_event_release_kernel(event);
	cpus_read_unlock();
	return err;
}

/* Every CPU has been given back. */
void pmcpin_filter_off(void)
{
	if (!anchor)
		return;
	cpus_read_lock();
	unfilter_all();
	perf_event_release_kernel(anchor);
	cpus_read_unlock();
	anchor = NULL;
	cpumask_clear(&flushed);
}

/* At any NMI, perf's handler leaves the global control at its own value. These two surround it. */
static DEFINE_PER_CPU(u64, global_at_nmi);

static int before_perfs_nmi(unsigned int type, struct pt_regs *regs)
{
	struct pmcpin_cpu *cpu = this_cpu_ptr(&pmcpin_cpu);

	if (__this_cpu_read(muted))
		__this_cpu_write(global_at_nmi, native_read_msr(pmcpin_pmu.global_msr));
	/* amd_pmu_v2_handle_irq() warns of overflows that it did not cause. */
	if (pmcpin_pmu.vendor == PMCPIN_VENDOR_AMD && READ_ONCE(cpu->taken))
		pmcpin_core_take_overflows(&cpu->core, pmcpin_core_ours(&cpu->core));
	return NMI_DONE;
}

static int after_perfs_nmi(unsigned int type, struct pt_regs *regs)
{
	if (__this_cpu_read(muted))
		native_write_msr(pmcpin_pmu.global_msr, __this_cpu_read(global_at_nmi));
	return NMI_DONE;
}

static int __init surround_perfs_nmi(void)
{
	int err = register_nmi_handler(NMI_LOCAL, before_perfs_nmi, NMI_FLAG_FIRST, NMI_BEFORE);

	if (err)
		return err;
	err = register_nmi_handler(NMI_LOCAL, after_perfs_nmi, 0, NMI_AFTER);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, NMI_BEFORE);
	return err;
}

/* A task's events for another type of core disable and enable whatever CPU it is on, too. */
static int __init find_pmu(unsigned int type)
{
	unsigned int cpu = cpumask_any_and(&pmcpin_cpus_of_type[type], cpu_online_mask);
	struct perf_event *event;

	if (cpu >= nr_cpu_ids)
		return -EAGAIN;
	event = pmcpin_perf_create_disabled(PERF_COUNT_HW_INSTRUCTIONS, cpu);
	/* With ENOENT, perf has no driver for this PMU. */
	if (IS_ERR(event))
		return PTR_ERR(event) == -ENOENT ? 0 : PTR_ERR(event);
	pmus[type] = event->pmu;
	original = *event->pmu;
	perf_event_release_kernel(event);
	return 0;
}

/* Chains the callbacks, which pass everything on until pmcpin_filter_on(). */
int __init pmcpin_filter_init(void)
{
	unsigned int cpu;
	int err = 0;

	for (unsigned int type = 0; !err && type < pmcpin_pmu.nr_core_types; type++)
		err = find_pmu(type);
	if (!err && pmcpin_pmu.global_msr)
		err = surround_perfs_nmi();
	if (err)
		return err;
	for_each_possible_cpu(cpu)
		INIT_WORK(&per_cpu(flush_works, cpu), flush_here);
	spare_mm = current->mm;
	if (spare_mm)
		mmgrab(spare_mm);
	stop_machine(set_callbacks, pmus, NULL);
	return 0;
}

void pmcpin_filter_exit(void)
{
	unsigned int cpu;

	stop_machine(set_callbacks, NULL, NULL);
	for_each_possible_cpu(cpu)
		cancel_work_sync(&per_cpu(flush_works, cpu));
	if (spare_mm)
		mmdrop(spare_mm);
	if (pmcpin_pmu.global_msr) {
		unregister_nmi_handler(NMI_LOCAL, NMI_AFTER);
		unregister_nmi_handler(NMI_LOCAL, NMI_BEFORE);
	}
}
