// SPDX-License-Identifier: GPL-2.0
/* What each request does to a set. Everything that can fail comes before the first change. */

#include <linux/slab.h>

#include "backing.h"
#include "control.h"
#include "harvest.h"
#include "lease.h"
#include "pebs/ring.h"
#include "pmu/refusal.h"
#include "set/cpu.h"
#include "set/switch.h"
#include "set/task.h"
#include "whole.h"

static int check_privileges(struct pmcpin_request *request, const struct pmcpin_events *events)
{
	unsigned int i = 0;

	if (likely(!(events->flags & PMCPIN_COUNT_KERNEL)))
		return 0;
	while (!(events->counters[i].flags & PMCPIN_COUNT_KERNEL))
		i++;
	return pmcpin_check_privilege(request, i);
}

/* A hypervisor may lack a register or some bits. Where we cannot try them now, first use does. */
static noinline u64 try_aux(const struct pmcpin_program *program)
{
	u64 refused = 0;

	local_irq_disable();
	if (__this_cpu_read(pmcpin_cpu.core.type) == program->core_type &&
	    pmcpin_is_held(smp_processor_id()) && !__this_cpu_read(pmcpin_cpu.resident))
		refused = pmcpin_core_try_aux(program);
	local_irq_enable();
	return refused;
}

/* Needs the lease: before that, a running counter may be perf's. */
static __always_inline int check_registers(struct pmcpin_request *request,
					   const struct pmcpin_events *events,
					   const struct pmcpin_program *program)
{
	enum pmcpin_reason reason = PMCPIN_REASON_WITHHELD;
	u64 refused = pmcpin_cpus_recheck(program);

	if (unlikely(program->slow_load) && !refused) {
		reason = PMCPIN_REASON_AUX_VALUE;
		refused = try_aux(program);
	}
	if (likely(!refused))
		return 0;
	return pmcpin_refuse_at(request, reason,
				pmcpin_program_find_event(program, events, refused));
}

/* Returns a negative errno; else, for a whole-CPU set, the caller's CPU. */
static int check_thread(const struct cpumask *cpus, struct pmcpin_request *request)
{
	if (pmcpin_task_is_busy())
		return pmcpin_refuse(request, PMCPIN_REASON_THREAD_BUSY);
	return cpus ? pmcpin_whole_owner_cpu(cpus, request) : pmcpin_lease_check_thread(request);
}

static void attach(struct pmcpin_set *set, unsigned int owner_cpu)
{
	if (set->whole)
		pmcpin_whole_show(set, owner_cpu);
	pmcpin_task_attach(set);
}

static int configure_leased(struct pmcpin_set *set, struct pmcpin_config *config,
			    struct pmcpin_events *events)
{
	const struct pmcpin_program *program;
	struct cpumask *whole;
	int err;

	for (program = &events->plan.program; program; program = program->next) {
		err = check_registers(&config->request, events, program);
		if (err)
			return err;
	}
	err = pmcpin_backing_admit(events, &config->request);
	if (err)
		return err;
	if (!events->cpus)
		return pmcpin_set_configure(set, config, events);

	whole = kmemdup(events->cpus, cpumask_size(), GFP_KERNEL_ACCOUNT);
	err = whole ? pmcpin_set_configure(set, config, events) : -ENOMEM;
	if (err)
		kfree(whole);
	else
		pmcpin_whole_begin(set, whole);
	return err;
}

static int configure(struct pmcpin_set *set, struct pmcpin_config *config,
		     struct pmcpin_events *events)
{
	struct pmcpin_request *request = &config->request;
	bool detached = request->flags & PMCPIN_DETACHED;
	int owner_cpu, err = 0;

	if (set->page->state != PMCPIN_STATE_EMPTY)
		return pmcpin_refuse(request, PMCPIN_REASON_ORDER);
	/* Pairs with pmcpin_rb_map(). */
	if (events->flags & PMCPIN_COUNT_SAMPLE && !smp_load_acquire(&set->rb))
		return pmcpin_refuse(request, PMCPIN_REASON_NO_RING);
	if (events->cpus)
		err = pmcpin_check_privilege(request, -1) ?: pmcpin_whole_check(events, request);
	if (err)
		return err;
	owner_cpu = detached ? 0 : check_thread(events->cpus, request);
	if (owner_cpu < 0)
		return owner_cpu;
	err = check_privileges(request, events) ?: pmcpin_lease_get(events->cpus, request);
	if (err)
		return err;

	err = configure_leased(set, config, events);
	if (err) {
		pmcpin_lease_put(events->cpus);
		return err;
	}
	pmcpin_harvest_get();
	if (!detached)
		attach(set, owner_cpu);
	return 0;
}

int pmcpin_configure(struct pmcpin_set *set, struct pmcpin_config *config,
		     struct pmcpin_events *events)
{
	int err;

	mutex_lock(&set->mutex);
	err = configure(set, config, events);
	mutex_unlock(&set->mutex);
	return err;
}

static int check_and_attach(struct pmcpin_set *set, struct pmcpin_request *request)
{
	const struct pmcpin_page *page = set->page;
	int owner_cpu, err;

	if (READ_ONCE(page->state) != PMCPIN_STATE_READY)
		return pmcpin_refuse(request, PMCPIN_REASON_ORDER);
	owner_cpu = check_thread(set->whole, request);
	if (owner_cpu < 0)
		return owner_cpu;

	err = set->whole ? pmcpin_check_privilege(request, -1) : 0;
	for (unsigned int i = 0; !err && i < page->nr_counters; i++)
		if (page->counters[i].flags & PMCPIN_COUNT_KERNEL)
			err = pmcpin_check_privilege(request, i);
	if (!err)
		attach(set, owner_cpu);
	return err;
}

int pmcpin_attach(struct pmcpin_set *set, struct pmcpin_request *request)
{
	int err;

	mutex_lock(&set->mutex);
	err = check_and_attach(set, request);
	mutex_unlock(&set->mutex);
	return err;
}

/* Begins the owner's counts anew, with other @events unless that is NULL. */
static __always_inline void restart(struct pmcpin_context *owner,
				    const struct pmcpin_events *events)
{
	struct pmcpin_set *set = owner->set;

	local_irq_disable();
	pmcpin_switch_pause(owner);
	if (events) {
		pmcpin_set_assign(set, events);
		set->page->changes++;
	} else {
		set->page->resets++;
	}
	/* Force a check of the CPU's registers. A change does so only if the set is disturbed. */
	if (!(set->flags & PMCPIN_INHERIT) && (!events || READ_ONCE(set->page->disturbed)))
		pmcpin_set_forget_cpus(set);
	pmcpin_context_reset(owner);
	pmcpin_set_clear_disturbed(set);
	pmcpin_switch_reload(owner);
	pmcpin_set_publish(set);
	local_irq_enable();
}

int pmcpin_change(struct pmcpin_set *set, struct pmcpin_request *request,
		  struct pmcpin_events *events)
{
	struct pmcpin_context *owner = pmcpin_owned(set);
	struct pmcpin_program *former;
	int err;

	if (!owner)
		return pmcpin_refuse(request, PMCPIN_REASON_NOT_OWNER);
	/* A record names its event by the index alone. */
	if (set->flags & (PMCPIN_INHERIT | PMCPIN_WHOLE_CPU | PMCPIN_SAMPLES) ||
	    events->flags & PMCPIN_COUNT_SAMPLE)
		return pmcpin_refuse(request, PMCPIN_REASON_ORDER);
	err = check_privileges(request, events) ?:
		      check_registers(request, events, &events->plan.program);
	err = err ?: pmcpin_backing_admit(events, request);
	if (err)
		return err;

	mutex_lock(&set->mutex);
	former = set->plan.program.next;
	restart(owner, events);
	if (unlikely(former))
		pmcpin_programs_free(former);
	mutex_unlock(&set->mutex);
	return 0;
}

static bool is_owned_by_another(struct pmcpin_set *set)
{
	return !pmcpin_owned(set) && pmcpin_set_has_owner(set);
}

/* Before a reset: the host may have given a counter back. */
static void retry_backing(struct pmcpin_set *set)
{
	if (unlikely(READ_ONCE(set->page->disturbed) & PMCPIN_DISTURBED_UNBACKED))
		pmcpin_backing_verify(set);
}

/* START, STOP or RESET, unless the caller owns a per-thread set. */
static noinline int control_cpus(struct pmcpin_set *set, unsigned int command)
{
	int err = 0;

	mutex_lock(&set->mutex);
	if (!set->whole || is_owned_by_another(set)) {
		err = -EPERM;
		goto unlock;
	}
	if (command == PMCPIN_IOC_RESET) {
		retry_backing(set);
		pmcpin_whole_reset(set);
		set->page->resets++;
	} else {
		WRITE_ONCE(set->running, command == PMCPIN_IOC_START);
		pmcpin_switch_sync(set);
	}

	if (pmcpin_owned(set)) {
		local_irq_disable();
		pmcpin_switch_reload(set->pool);
		pmcpin_set_publish(set);
		local_irq_enable();
	}
unlock:
	mutex_unlock(&set->mutex);
	return err;
}

int pmcpin_reset(struct pmcpin_set *set)
{
	struct pmcpin_context *owner = pmcpin_owned(set);

	if (!owner || set->flags & PMCPIN_WHOLE_CPU)
		return control_cpus(set, PMCPIN_IOC_RESET);

	mutex_lock(&set->mutex);
	retry_backing(set);
	if (set->flags & PMCPIN_INHERIT) {
		/* Find old disturbances before the mark is cleared, and note the counts after. */
		pmcpin_switch_sync(set);
		restart(owner, NULL);
		pmcpin_switch_sync(set);
		pmcpin_set_rebase(set);
	} else {
		restart(owner, NULL);
	}
	mutex_unlock(&set->mutex);
	return 0;
}

/* Starts or stops the set. */
int pmcpin_run(struct pmcpin_set *set, bool running)
{
	struct pmcpin_context *owner = pmcpin_owned(set);

	if (unlikely(!owner || set->flags & PMCPIN_WHOLE_CPU))
		return control_cpus(set, running ? PMCPIN_IOC_START : PMCPIN_IOC_STOP);

	local_irq_disable();
	WRITE_ONCE(set->running, running);
	if (!running) {
		pmcpin_switch_pause(owner);
	} else if (!pmcpin_is_counting(owner)) {
		owner->before_exec = false;
		pmcpin_switch_resume(owner);
	}
	pmcpin_set_publish(set);
	local_irq_enable();

	if (set->flags & PMCPIN_INHERIT)
		pmcpin_switch_sync(set);
	return 0;
}

static int collect(struct pmcpin_set *set, struct pmcpin_totals *totals)
{
	bool own = totals->request.flags & PMCPIN_TOTALS_OWN;

	if (!set->pool)
		return pmcpin_refuse(&totals->request, PMCPIN_REASON_ORDER);
	if (own && !pmcpin_owned(set))
		return pmcpin_refuse(&totals->request, PMCPIN_REASON_NOT_OWNER);

	/* A thread's own totals are polled, so they skip the trial of the hypervisor. */
	if (!own)
		pmcpin_backing_verify(set);
	/* First, so that zero means that the values are final. */
	totals->nr_threads = pmcpin_set_nr_threads(set);
	pmcpin_switch_sync(set);
	pmcpin_set_sum(set, !own, totals->values);
	if (!own)
		pmcpin_set_sum_tallies(set, &totals->tallies);
	totals->faults = atomic64_read(&set->faults);
	totals->io_threads = atomic64_read(&set->io_threads);

	/* A thread sets page->disturbed before it adds a suspect count to the totals. */
	smp_rmb();
	totals->disturbed = READ_ONCE(set->page->disturbed);
	totals->lost = READ_ONCE(set->page->lost);
	totals->nr_counters = set->page->nr_counters;
	return 0;
}

int pmcpin_totals(struct pmcpin_set *set, struct pmcpin_totals *totals)
{
	int err;

	mutex_lock(&set->mutex);
	err = collect(set, totals);
	mutex_unlock(&set->mutex);
	return err;
}

int pmcpin_drain(struct pmcpin_set *set)
{
	int err = 0;

	mutex_lock(&set->mutex);
	if (set->flags & PMCPIN_SAMPLES)
		pmcpin_switch_sync(set);
	else
		err = -EINVAL;
	mutex_unlock(&set->mutex);
	return err;
}

static void end(struct pmcpin_set *set)
{
	if (set->dead)
		return;
	pmcpin_task_detach(set);
	if (pmcpin_set_end(set))
		pmcpin_switch_sync(set);
	if (set->whole) {
		pmcpin_whole_end(set);
		pmcpin_lease_put(set->whole);
		kfree(set->whole);
		set->whole = NULL;
	} else if (set->pool) {
		pmcpin_lease_put(NULL);
	}
	if (set->pool)
		pmcpin_harvest_put();
	/* Pairs with device_poll(). */
	smp_store_release(&set->drained, true);
	/* Pairs with pmcpin_rb_map(). */
	if (smp_load_acquire(&set->rb))
		wake_up_interruptible_all(&set->rb->readers);
}

int pmcpin_destroy(struct pmcpin_set *set)
{
	int err = 0;

	mutex_lock(&set->mutex);
	if (is_owned_by_another(set)) {
		err = -EPERM;
	} else {
		/* Totals can be asked for later, when no trial is possible. */
		pmcpin_backing_verify(set);
		end(set);
	}
	mutex_unlock(&set->mutex);
	return err;
}

/* The file is gone, so no request can be under way. The caller may be anybody. */
void pmcpin_release(struct pmcpin_set *set)
{
	end(set);
	if (set->rb)
		pmcpin_rb_free(set->rb);
	pmcpin_set_put(set);
}
