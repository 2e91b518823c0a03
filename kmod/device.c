// SPDX-License-Identifier: GPL-2.0
/* /dev/pmcpin: copies requests in, checks their form, and copies answers out. */

#include <linux/compat.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "control.h"
#include "lbr/branches.h"
#include "lbr/lbr.h"
#include "lease.h"
#include "main.h"
#include "page.h"
#include "pebs/pebs.h"
#include "pebs/ring.h"
#include "pmu/refusal.h"
#include "set/cpu.h"
#include "set/task.h"

#define PRESET_FLAGS  (PMCPIN_COUNT_PRESET | PMCPIN_COUNT_SAMPLE)
#define COUNTER_FLAGS (PMCPIN_COUNT_USER | PMCPIN_COUNT_KERNEL | PRESET_FLAGS | PMCPIN_COUNT_TYPES)
#define THREAD_FLAGS  (PMCPIN_INHERIT | PMCPIN_KEEP_ON_EXEC | PMCPIN_START_ON_EXEC)
#define CONFIGURE_FLAGS \
	(PMCPIN_STOPPED | PMCPIN_DETACHED | PMCPIN_NO_RDPMC | PMCPIN_WHOLE_CPU | THREAD_FLAGS)

#define MAX_CPUS_SIZE	   4096
#define FIRST_COUNTER_SIZE 32

union argument {
	struct pmcpin_request request;
	struct pmcpin_info info;
	struct pmcpin_config config;
	struct pmcpin_totals totals;
	struct pmcpin_branches branches;
};

/**
 * struct request_type - a request that takes a structure
 * @handle: does it
 * @size: of the structure
 * @first_size: its size when it was first released, which is the least that is accepted
 * @flags: those that it knows
 * @answers: all after the header is output, not input
 */
struct request_type {
	int (*handle)(struct pmcpin_set *set, union argument *argument);
	u32 size;
	u32 first_size;
	u32 flags;
	bool answers;
};

static int copy_counters(struct pmcpin_config *config, struct pmcpin_counter *counters)
{
	void __user *from = u64_to_user_ptr(config->counters);
	size_t size = config->counter_size;

	if (likely(size == sizeof(*counters)))
		return copy_from_user(counters, from, config->nr_counters * size) ? -EFAULT : 0;

	for (unsigned int i = 0; i < config->nr_counters; i++) {
		int err = copy_struct_from_user(&counters[i], sizeof(*counters), from + i * size,
						size);

		if (err == -E2BIG)
			return pmcpin_refuse_at(&config->request, PMCPIN_REASON_MALFORMED, i);
		if (err)
			return err;
	}
	return 0;
}

static bool flags_agree(const struct pmcpin_config *config)
{
	u32 flags = config->request.flags;

	if (likely(!flags))
		return !(config->max_inheritors | config->cpus_size | config->cpus);
	if (flags & PMCPIN_START_ON_EXEC &&
	    (flags & PMCPIN_STOPPED || !(flags & PMCPIN_KEEP_ON_EXEC)))
		return false;
	if (config->max_inheritors && !(flags & PMCPIN_INHERIT))
		return false;
	if (flags & PMCPIN_WHOLE_CPU)
		return !(flags & THREAD_FLAGS) && config->cpus_size <= MAX_CPUS_SIZE;
	return !config->cpus_size && !config->cpus;
}

static enum pmcpin_reason check_config(const struct pmcpin_config *config)
{
	if (config->counter_size < FIRST_COUNTER_SIZE || config->counter_size > PAGE_SIZE ||
	    !flags_agree(config))
		return PMCPIN_REASON_MALFORMED;
	if (config->max_inheritors > PMCPIN_MAX_INHERITORS)
		return PMCPIN_REASON_NR_INHERITORS;
	if (!config->nr_counters || config->nr_counters > PMCPIN_MAX_COUNTERS)
		return PMCPIN_REASON_NR_COUNTERS;
	return PMCPIN_REASON_NONE;
}

static int get_events(struct pmcpin_config *config, struct pmcpin_events *events)
{
	enum pmcpin_reason reason = check_config(config);
	u32 flags = 0;
	int err;

	if (reason)
		return pmcpin_refuse(&config->request, reason);
	err = copy_counters(config, events->counters);
	if (err)
		return err;

	for (unsigned int i = 0, nr = config->nr_counters; i < nr; i++) {
		struct pmcpin_counter *counter = &events->counters[i];

		if (counter->flags & ~COUNTER_FLAGS ||
		    (counter->preset && !(counter->flags & PRESET_FLAGS)))
			return pmcpin_refuse_at(&config->request, PMCPIN_REASON_MALFORMED, i);
		if (!(counter->flags & PMCPIN_COUNT_KERNEL))
			counter->flags |= PMCPIN_COUNT_USER;
		flags |= counter->flags;
	}
	events->nr = config->nr_counters;
	events->flags = flags;
	events->cpus = NULL;
	return 0;
}

/* Returns the mask of a whole-CPU set, for kfree(), or an ERR_PTR(). */
static struct cpumask *get_cpus(struct pmcpin_config *config)
{
	size_t size = max_t(size_t, round_up(config->cpus_size, sizeof(long)), cpumask_size());
	unsigned long *bits = kzalloc(size, GFP_KERNEL_ACCOUNT);
	unsigned int cpu;
	int err = 0;

	if (!bits)
		return ERR_PTR(-ENOMEM);
	if (copy_from_user(bits, u64_to_user_ptr(config->cpus), config->cpus_size))
		err = -EFAULT;
	else if (bitmap_empty(bits, size * BITS_PER_BYTE))
		err = pmcpin_refuse(&config->request, PMCPIN_REASON_NO_CPU);

	for_each_set_bit(cpu, bits, size * BITS_PER_BYTE)
		if (!err && (cpu >= nr_cpu_ids || !cpu_active(cpu)))
			err = pmcpin_refuse_at(&config->request, PMCPIN_REASON_NO_CPU, cpu);
	if (!err)
		return to_cpumask(bits);
	kfree(bits);
	return ERR_PTR(err);
}

static __always_inline int build_plan(struct pmcpin_events *events, u32 flags,
				      struct pmcpin_request *request)
{
	if (unlikely(events->flags & PMCPIN_COUNT_SAMPLE))
		return pmcpin_pebs_plan_build(events, flags, request);
	return pmcpin_plan_build(events, flags, request);
}

static int handle_configure(struct pmcpin_set *set, union argument *argument)
{
	struct pmcpin_config *config = &argument->config;
	struct pmcpin_events events;
	int err = get_events(config, &events);

	if (!err && config->request.flags & PMCPIN_WHOLE_CPU) {
		events.cpus = get_cpus(config);
		err = PTR_ERR_OR_ZERO(events.cpus);
	}
	if (err)
		return err;

	err = build_plan(&events, config->request.flags, &config->request);
	if (!err) {
		err = pmcpin_configure(set, config, &events);
		pmcpin_plan_free(&events.plan);
	}
	kfree(events.cpus);
	return err;
}

static int handle_change(struct pmcpin_set *set, union argument *argument)
{
	struct pmcpin_request *request = &argument->request;
	struct pmcpin_events events;
	int err = get_events(&argument->config, &events) ?:
			  build_plan(&events, READ_ONCE(set->flags), request);

	if (err)
		return err;
	if (likely(!events.plan.program.next))
		return pmcpin_change(set, request, &events);
	pmcpin_plan_free(&events.plan);
	return pmcpin_refuse_at(request, PMCPIN_REASON_CORE_TYPES, events.plan.program.nr);
}

static int handle_attach(struct pmcpin_set *set, union argument *argument)
{
	return pmcpin_attach(set, &argument->request);
}

static int handle_totals(struct pmcpin_set *set, union argument *argument)
{
	return pmcpin_totals(set, &argument->totals);
}

static int handle_info(struct pmcpin_set *set, union argument *argument)
{
	pmcpin_pmu_describe(&argument->info);
	pmcpin_lease_describe(&argument->info);
	pmcpin_pebs_describe(&argument->info);
	argument->info.lbr = pmcpin_lbr.info;
	argument->info.granted = pmcpin_task_is_busy() && pmcpin_current_context()->granted;
	return 0;
}

static int handle_branches(struct pmcpin_set *set, union argument *argument)
{
	return pmcpin_branches_record(set, &argument->request);
}

static int handle_snapshot(struct pmcpin_set *set, union argument *argument)
{
	return pmcpin_branches_snapshot(set, &argument->branches);
}

#define REQUEST(name, function, type, ...) \
	[_IOC_NR(PMCPIN_IOC_##name)] = { function, sizeof(struct type), __VA_ARGS__ }

static const struct request_type request_types[] = {
	REQUEST(INFO, handle_info, pmcpin_info, PMCPIN_INFO_SIZE_VER0, .answers = true),
	REQUEST(CONFIGURE, handle_configure, pmcpin_config, 48, CONFIGURE_FLAGS),
	REQUEST(ATTACH, handle_attach, pmcpin_request, 16),
	REQUEST(CHANGE, handle_change, pmcpin_config, 48),
	REQUEST(TOTALS, handle_totals, pmcpin_totals, 288, PMCPIN_TOTALS_OWN, .answers = true),
	REQUEST(BRANCHES, handle_branches, pmcpin_request, 16,
		LBR_FILTERS | PMCPIN_BRANCHES_CALL_STACK | PMCPIN_BRANCHES_NO_HISTORY),
	REQUEST(SNAPSHOT, handle_snapshot, pmcpin_branches, 800, PMCPIN_SNAPSHOT_NEWEST_MASK,
		.answers = true),
};

static int put_reason(const struct pmcpin_request *request, struct pmcpin_request __user *user)
{
	return put_user(request->reason, &user->reason) ?: put_user(request->index, &user->index);
}

/* Also writes the answer of a success, so that no fault can follow a change. */
static int get_argument(const struct request_type *type, union argument *argument,
			struct pmcpin_request __user *user, u32 *size)
{
	struct pmcpin_request *request = &argument->request;
	int err = -E2BIG;

	if (get_user(*size, &user->size))
		return -EFAULT;
	if (*size >= type->first_size && *size <= PAGE_SIZE) {
		if (type->answers)
			err = get_user(request->flags, &user->flags);
		else
			err = copy_struct_from_user(argument, type->size, user, *size);
	}
	request->size = *size;
	request->reason = PMCPIN_REASON_NONE;
	request->index = -1;
	if (err == -EFAULT)
		return err;
	if (err || request->flags & ~type->flags)
		return pmcpin_refuse(request, PMCPIN_REASON_MALFORMED);
	return put_reason(request, user);
}

/* Not inlined, so that start and stop do not pay for its stack. */
static noinline int serve(struct pmcpin_set *set, const struct request_type *type,
			  void __user *user)
{
	union argument argument;
	u32 size, known;
	int err;

	argument.request = (struct pmcpin_request){};
	if (type->answers)
		memset(&argument, 0, type->size);
	err = get_argument(type, &argument, user, &size) ?: type->handle(set, &argument);

	if (argument.request.reason)
		return put_reason(&argument.request, user) ?: err;
	if (err || !type->answers)
		return err;
	known = min(size, type->size);
	if (copy_to_user(user, &argument, known) || clear_user(user + known, size - known))
		return -EFAULT;
	return 0;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct pmcpin_set *set = file->private_data;

	if (unlikely(!(file->f_mode & FMODE_WRITE)) && command != PMCPIN_IOC_INFO &&
	    command != PMCPIN_IOC_TOTALS)
		return -EBADF;

	if (likely(command == PMCPIN_IOC_START || command == PMCPIN_IOC_STOP))
		return argument ? -EINVAL : pmcpin_run(set, command == PMCPIN_IOC_START);

	switch (command) {
	case PMCPIN_IOC_RESET:
		return argument ? -EINVAL : pmcpin_reset(set);
	case PMCPIN_IOC_DESTROY:
		return argument ? -EINVAL : pmcpin_destroy(set);
	case PMCPIN_IOC_DRAIN:
		return argument ? -EINVAL : pmcpin_drain(set);
	case PMCPIN_IOC_FREEZE:
	case PMCPIN_IOC_RESUME:
		return argument ? -EINVAL :
				  pmcpin_branches_freeze(set, command == PMCPIN_IOC_FREEZE);
	case PMCPIN_IOC_INFO ... PMCPIN_IOC_TOTALS:
	case PMCPIN_IOC_BRANCHES ... PMCPIN_IOC_SNAPSHOT:
		command = array_index_nospec(_IOC_NR(command), ARRAY_SIZE(request_types));
		return serve(set, &request_types[command], (void __user *)argument);
	default:
		return -ENOTTY;
	}
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pmcpin_set *set = file->private_data;

	if (vma->vm_pgoff != PMCPIN_RING_OFFSET / PAGE_SIZE)
		return pmcpin_page_map(vma, set->page);
	return pmcpin_rb_map(&set->rb, vma);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct pmcpin_set *set = file->private_data;
	/* Pairs with pmcpin_rb_map(). */
	struct pmcpin_rb *rb = smp_load_acquire(&set->rb);
	__poll_t ready = rb ? pmcpin_rb_poll(rb, file, table) : EPOLLERR;

	/* Whoever sees this also sees the last records. */
	return ready | (smp_load_acquire(&set->drained) ? EPOLLHUP : 0);
}

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = pmcpin_set_create();
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	pmcpin_release(file->private_data);
	return 0;
}

static const char *const state_names[] = {
	[PMCPIN_STATE_EMPTY] = "empty",	    [PMCPIN_STATE_READY] = "ready",
	[PMCPIN_STATE_RUNNING] = "running", [PMCPIN_STATE_STOPPED] = "stopped",
	[PMCPIN_STATE_LEFT] = "left",	    [PMCPIN_STATE_DESTROYED] = "destroyed",
};

static void device_show_fdinfo(struct seq_file *m, struct file *file)
{
	struct pid_namespace *ns = proc_pid_ns(file_inode(m->file)->i_sb);
	struct pmcpin_set *set = file->private_data;
	const struct pmcpin_page *page = set->page;
	pid_t owner = 0;
	u32 state;

	mutex_lock(&set->mutex);
	raw_spin_lock_irq(&set->lock);
	state = READ_ONCE(page->state);
	if (set->owner && !set->dead)
		owner = task_pid_nr_ns(set->owner, ns);
	raw_spin_unlock_irq(&set->lock);

	seq_printf(m, "pmcpin-state:\t%s\npmcpin-owner:\t%d\n", state_names[state], owner);
	for (unsigned int i = 0; i < page->nr_counters; i++)
		seq_printf(m, "pmcpin-counter:\t0x%x 0x%llx\n", page->counters[i].ecx,
			   page->counters[i].config);
	mutex_unlock(&set->mutex);
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.mmap = device_mmap,
	.poll = device_poll,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.show_fdinfo = device_show_fdinfo,
};

static ssize_t watchdog_show(struct device *device, struct device_attribute *attribute, char *text)
{
	const char *state = pmcpin_lease_watchdog();

	return IS_ERR(state) ? PTR_ERR(state) : sysfs_emit(text, "%s\n", state);
}

/* A read may interrupt every CPU. The udev rule gives it to those who have the device. */
static struct device_attribute dev_attr_watchdog = __ATTR_RO_MODE(watchdog, 0440);

static ssize_t counted_cpus_show(struct device *device, struct device_attribute *attribute,
				 char *text)
{
	return pmcpin_lease_show_counted(text);
}

static DEVICE_ATTR_RO(counted_cpus);

static struct attribute *device_attrs[] = { &dev_attr_watchdog.attr, &dev_attr_counted_cpus.attr,
					    NULL };
ATTRIBUTE_GROUPS(device);

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &operations,
	.groups = device_groups,
	.mode = 0600,
};

int __init pmcpin_device_init(void)
{
	return misc_register(&device);
}

void pmcpin_device_exit(void)
{
	misc_deregister(&device);
}
