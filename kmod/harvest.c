// SPDX-License-Identifier: GPL-2.0
/*
 * Totals grow when counters are saved, so a thread that never leaves its CPU, or a
 * whole CPU, would lose a wrap. One timer for the machine, on a housekeeping CPU,
 * interrupts those CPUs whose counters have gone unsaved for harvest_seconds.
 */

#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/sched/isolation.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

#include "harvest.h"
#include "set/save.h"
#include "set/switch.h"

/*
 * Both are for 48 bits. The fastest events count a queue's occupancy, and 64 a cycle
 * at 6 GHz wrap in 733 seconds.
 */
#define MAX_HARVEST_SECONDS 600U
#define MAX_UNSAVED_SECONDS 720U

static unsigned int harvest_seconds = MAX_HARVEST_SECONDS;
static atomic_t nr_sets;
static struct workqueue_struct *queue;
static struct timer_list timer;

/* Serialises arming the timer. It nests inside cpus_read_lock(). */
static DEFINE_MUTEX(timer_mutex);

/* Narrower counters wrap sooner. */
static unsigned long scaled_to_width(unsigned int seconds)
{
	const struct pmcpin_caps *caps = &pmcpin_pmu.core_types[0].caps;
	unsigned int width = min3(caps->general_width, caps->fixed_width ?: 48U, 48U);

	return max(1UL * seconds * HZ >> (48 - width), 1UL);
}

/* In jiffies; zero if there is nothing to do. */
static unsigned long harvest_period(void)
{
	if (!atomic_read(&nr_sets))
		return 0;
	return min(1UL * READ_ONCE(harvest_seconds) * HZ, scaled_to_width(MAX_HARVEST_SECONDS));
}

/* isolcpus= and nohz_full= may name different CPUs. */
static unsigned int housekeeper(void)
{
	unsigned int cpu;

	rcu_read_lock();
	for_each_online_cpu(cpu)
		if (housekeeping_test_cpu(cpu, HK_TYPE_TIMER) &&
		    housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN))
			break;
	rcu_read_unlock();
	return cpu < nr_cpu_ids ? cpu : cpumask_first(cpu_online_mask);
}

/* Under cpus_read_lock(). The timer wheel may be an eighth late, so come early and wait again. */
static void wake_within(unsigned long delay)
{
	unsigned long expires = jiffies + delay - delay / 8;

	mutex_lock(&timer_mutex);
	if (!timer_pending(&timer) || time_before(expires, timer.expires)) {
		timer_delete_sync(&timer);
		timer.expires = expires;
		add_timer_on(&timer, housekeeper());
	}
	mutex_unlock(&timer_mutex);
}

static void harvest(struct work_struct *work)
{
	unsigned long period = harvest_period(), delay = period;
	unsigned int cpu;

	if (!period)
		return;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		unsigned long since = READ_ONCE(per_cpu(pmcpin_unsaved_since, cpu));
		long left = since + period - jiffies;

		if (since && left > 0)
			delay = min_t(unsigned long, delay, left);
		else if (since)
			pmcpin_switch_harvest(cpu);
	}
	wake_within(delay);
	cpus_read_unlock();
}

static DECLARE_WORK(harvest_work, harvest);

/* Interrupting another CPU takes a task. An unbound one keeps off isolated CPUs. */
static void expire(struct timer_list *unused)
{
	queue_work(queue, &harvest_work);
}

void pmcpin_harvest_get(void)
{
	unsigned long period;

	atomic_inc(&nr_sets);
	/* Either the work that a pending timer will queue sees our set, or we see no timer. */
	smp_mb__after_atomic();
	period = harvest_period();
	if (!period || (timer_pending(&timer) && time_before(timer.expires, jiffies + period)))
		return;

	cpus_read_lock();
	wake_within(period);
	cpus_read_unlock();
}

/* The timer is left to expire, which spares a program that opens many sets arming it each time. */
void pmcpin_harvest_put(void)
{
	atomic_dec(&nr_sets);
}

static int set_seconds(const char *text, const struct kernel_param *parameter)
{
	unsigned int seconds;

	if (kstrtouint(text, 0, &seconds) || seconds > MAX_HARVEST_SECONDS) {
		pr_err("harvest_seconds is out of range; give 1 to %u, or 0 for no timer\n",
		       MAX_HARVEST_SECONDS);
		return -EINVAL;
	}
	WRITE_ONCE(harvest_seconds, seconds);
	/* Pairs with pmcpin_harvest_get(). While the module loads there is no set, and no queue. */
	smp_mb();
	if (atomic_read(&nr_sets))
		queue_work(queue, &harvest_work);
	return 0;
}

static const struct kernel_param_ops seconds_ops = { .set = set_seconds, .get = param_get_uint };

module_param_cb(harvest_seconds, &seconds_ops, &harvest_seconds, 0644);
MODULE_PARM_DESC(harvest_seconds, "The longest that a counter runs unsaved (1-600; 0: no timer)");

int __init pmcpin_harvest_init(void)
{
	pmcpin_max_unsaved = scaled_to_width(MAX_UNSAVED_SECONDS) + 2;
	timer_setup(&timer, expire, TIMER_PINNED);
	queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 1);
	return queue ? 0 : -ENOMEM;
}

/* There is no set, so only what is already under way can arm the timer or queue the work. */
void pmcpin_harvest_exit(void)
{
	/* The parameter's file outlives this call. */
	kernel_param_lock(THIS_MODULE);
	flush_work(&harvest_work);
	timer_delete_sync(&timer);
	destroy_workqueue(queue);
	kernel_param_unlock(THIS_MODULE);
}
