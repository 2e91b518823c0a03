// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the PMU from perf, and returns it. While perf has a hardware event it
 * reserves every counter and selector, so whoever comes second is refused.
 * That cannot tell CPUs apart, and fails on perfmon v6; filter.c serves for both.
 */

#include <asm/nmi.h>

#include "backing.h"
#include "filter.h"
#include "held.h"
#include "lease.h"
#include "perf.h"
#include "pmu/refusal.h"
#include "set/cpu.h"
#include "set/set.h"
#include "set/trace.h"
#include "watchdog.h"

/* Nests inside pmcpin_set.mutex, outside cpus_read_lock(), and protects all below. */
static DEFINE_MUTEX(lease_mutex);
static unsigned int nr_sets;
static unsigned int nr_cpu_sets;
static struct cpumask counted_cpus; /* by those */
static bool reservation_works;

static bool uses_filter(void)
{
	return pmcpin_holds_cpus || pmcpin_pmu.aliased;
}

static bool is_leased(void)
{
	return nr_sets || pmcpin_holds_cpus;
}

static void unreserve(u64 mask)
{
	unsigned int i;

	pmcpin_for_each_bit(i, pmcpin_pmu.counters & mask) {
		release_evntsel_nmi(pmcpin_pmu.lease[i].control);
		release_perfctr_nmi(pmcpin_pmu.lease[i].counter);
	}
}

/* With full-width writes perf asks for the counters at other addresses; the selectors clash. */
static bool reserve_counter(unsigned int i)
{
	if (!reserve_perfctr_nmi(pmcpin_pmu.lease[i].counter))
		return false;
	if (reserve_evntsel_nmi(pmcpin_pmu.lease[i].control))
		return true;
	release_perfctr_nmi(pmcpin_pmu.lease[i].counter);
	return false;
}

static bool reserve(void)
{
	unsigned int i;

	pmcpin_for_each_bit(i, pmcpin_pmu.counters & PMU_GENERAL) {
		if (!reserve_counter(i)) {
			unreserve(BIT_ULL(i) - 1);
			return false;
		}
	}
	return true;
}

/* With the reservation held, sees whether perf can still make an event. */
static int try_reservation(struct pmcpin_request *request)
{
	struct perf_event *event = pmcpin_perf_create_disabled(PERF_COUNT_HW_INSTRUCTIONS, -1);

	if (!IS_ERR(event)) {
		perf_event_release_kernel(event);
		return pmcpin_refuse(request, PMCPIN_REASON_PMU_SHARED);
	}
	/* With ENOENT, perf has no driver for this PMU. */
	reservation_works = PTR_ERR(event) == -EBUSY || PTR_ERR(event) == -ENOENT;
	return reservation_works ? 0 : PTR_ERR(event);
}

static int exclude_by_reservation(struct pmcpin_request *request)
{
	int err;

	if (!reserve())
		return pmcpin_refuse(request, PMCPIN_REASON_PMU_BUSY);
	err = reservation_works ? 0 : try_reservation(request);
	if (err)
		unreserve(PMU_GENERAL);
	return err;
}

static int exclude_by_filter(struct pmcpin_request *request)
{
	int err = pmcpin_filter_on();

	if (err)
		return err == -ENOMEM ? err : pmcpin_refuse(request, PMCPIN_REASON_PMU_SHARED);
	/* Every CPU has just been interrupted anyway. */
	pmcpin_cpus_find_withheld();
	return 0;
}

static int take(struct pmcpin_request *request)
{
	int err = uses_filter() ? exclude_by_filter(request) : exclude_by_reservation(request);

	if (!err)
		trace_pmcpin_lease(true);
	return err;
}

static void give_back(void)
{
	pmcpin_cpus_give_back();
	if (uses_filter())
		pmcpin_filter_off();
	else
		unreserve(PMU_GENERAL);
	trace_pmcpin_lease(false);
}

/* A thread that came to a whole-CPU set's CPU later would only be marked. */
static int check_others(const struct cpumask *cpus, struct pmcpin_request *request)
{
	unsigned int cpu;

	lockdep_assert_held(&lease_mutex);
	if (nr_sets == PMCPIN_MAX_SETS)
		return pmcpin_refuse(request, PMCPIN_REASON_NR_SETS);
	if (!cpus)
		return 0;
	cpu = cpumask_any_and(cpus, &counted_cpus);
	if (cpu < nr_cpu_ids)
		return pmcpin_refuse_at(request, PMCPIN_REASON_CPU_BUSY, cpu);
	cpu = pmcpin_sets_find_threads(cpus);
	return cpu < nr_cpu_ids ? pmcpin_refuse_at(request, PMCPIN_REASON_THREAD_SETS, cpu) : 0;
}

/* Whether the caller is confined to where a per-thread set counts. It may stray later anyway. */
int pmcpin_lease_check_thread(struct pmcpin_request *request)
{
	int err = pmcpin_held_check(current->cpus_ptr, request, PMCPIN_REASON_NOT_HELD);
	unsigned int cpu;

	if (err || likely(!READ_ONCE(nr_cpu_sets)))
		return err;
	cpu = cpumask_any_and(current->cpus_ptr, &counted_cpus);
	return cpu < nr_cpu_ids ? pmcpin_refuse_at(request, PMCPIN_REASON_CPU_SETS, cpu) : 0;
}

static int get(const struct cpumask *cpus, struct pmcpin_request *request)
{
	int err = is_leased() ? check_others(cpus, request) : take(request);

	if (err)
		return err;
	if (!pmcpin_backing_counts()) {
		if (!is_leased())
			give_back();
		return pmcpin_refuse(request, PMCPIN_REASON_PMU_DEAD);
	}
	WRITE_ONCE(nr_sets, nr_sets + 1);
	if (cpus) {
		WRITE_ONCE(nr_cpu_sets, nr_cpu_sets + 1);
		cpumask_or(&counted_cpus, &counted_cpus, cpus);
		pmcpin_filter_flush(cpus);
	}
	return 0;
}

/* @cpus are those of a whole-CPU set, or NULL. */
int pmcpin_lease_get(const struct cpumask *cpus, struct pmcpin_request *request)
{
	int err;

	mutex_lock(&lease_mutex);
	err = get(cpus, request);
	mutex_unlock(&lease_mutex);
	return err;
}

/* The caller's set must not be able to load any more. */
void pmcpin_lease_put(const struct cpumask *cpus)
{
	mutex_lock(&lease_mutex);
	if (cpus) {
		WRITE_ONCE(nr_cpu_sets, nr_cpu_sets - 1);
		cpumask_andnot(&counted_cpus, &counted_cpus, cpus);
	}
	WARN_ON_ONCE(!nr_sets);
	WRITE_ONCE(nr_sets, nr_sets - 1);
	if (!is_leased())
		give_back();
	mutex_unlock(&lease_mutex);
}

/* Adds to what pmcpin_pmu_describe() has filled in. */
void pmcpin_lease_describe(struct pmcpin_info *info)
{
	info->nr_sets = READ_ONCE(nr_sets);
	info->nr_cpu_sets = READ_ONCE(nr_cpu_sets);
	if (pmcpin_holds_cpus)
		info->features |= PMCPIN_FEATURE_HOLDS_CPUS;
	else if (uses_filter())
		info->features |= PMCPIN_FEATURE_STARVES_PERF;
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		u64 withheld = pmcpin_cpus_withheld(&pmcpin_pmu.core_types[i]);

		info->cores[i].general_withheld = withheld & PMU_GENERAL;
		info->cores[i].fixed_withheld = (withheld & PMU_FIXED) >> PMU_FIRST_FIXED;
		pmcpin_backing_describe(&pmcpin_pmu.core_types[i], &info->cores[i]);
	}
}

/* For sysfs. */
ssize_t pmcpin_lease_show_counted(char *text)
{
	ssize_t length;

	mutex_lock(&lease_mutex);
	length = sysfs_emit(text, "%*pbl\n", cpumask_pr_args(&counted_cpus));
	mutex_unlock(&lease_mutex);
	return length;
}

/* As pmcpin_watchdog_state(). */
const char *pmcpin_lease_watchdog(void)
{
	const char *state;

	mutex_lock(&lease_mutex);
	state = pmcpin_watchdog_state(is_leased() && !uses_filter());
	mutex_unlock(&lease_mutex);
	return state;
}

static int __init hold_cpus(void)
{
	struct pmcpin_request ignored;
	int err = take(&ignored);

	if (err) {
		pmcpin_filter_exit();
		return err;
	}
	pmcpin_filter_flush(&pmcpin_held_cpus);
	pmcpin_backing_try_all();
	/* So that no later set interrupts a held CPU for this. */
	pmcpin_backing_counts();
	return 0;
}

/* Loading may interrupt every CPU, so it is the time to look for counters that others have. */
int __init pmcpin_lease_init(void)
{
	struct pmcpin_request ignored;
	int err;

	pmcpin_backing_init();
	if (uses_filter()) {
		err = pmcpin_filter_init() ?: pmcpin_holds_cpus ? hold_cpus() : 0;
		if (err)
			pr_err("cannot keep perf off a CPU (error %d); try without cpus=, or with another kernel\n",
			       err);
		return err;
	}
	if (!exclude_by_reservation(&ignored)) {
		pmcpin_cpus_find_withheld();
		pmcpin_backing_try_all();
		unreserve(PMU_GENERAL);
	}
	return 0;
}

/* No set is alive. */
void pmcpin_lease_exit(void)
{
	if (pmcpin_holds_cpus)
		give_back();
	if (uses_filter())
		pmcpin_filter_exit();
}
