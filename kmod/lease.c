// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the PMU from perf, and returns it. While perf has a hardware event it
 * reserves every counter and selector, so whoever comes second is refused.
 */

#include <asm/nmi.h>

#include "backing.h"
#include "blocker.h"
#include "lease.h"
#include "perf.h"
#include "pmu/refusal.h"
#include "set/cpu.h"
#include "set/trace.h"
#include "watchdog.h"

/* Nests inside pmcpin_set.mutex, outside cpus_read_lock(), and protects all below. */
static DEFINE_MUTEX(lease_mutex);
static unsigned int nr_sets;
static unsigned int nr_cpu_sets;
static struct cpumask counted_cpus; /* by those */

static enum {
	EXCLUSION_UNKNOWN,
	EXCLUSION_BY_RESERVATION,
	EXCLUSION_BY_BLOCKERS
} exclusion;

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
static int find_exclusion(struct pmcpin_request *request)
{
	struct perf_event *event = pmcpin_perf_create_disabled(PERF_COUNT_HW_INSTRUCTIONS, -1);

	if (IS_ERR(event)) {
		/* With ENOENT, perf has no driver for this PMU. */
		if (PTR_ERR(event) != -EBUSY && PTR_ERR(event) != -ENOENT)
			return PTR_ERR(event);
		WRITE_ONCE(exclusion, EXCLUSION_BY_RESERVATION);
		return 0;
	}
	perf_event_release_kernel(event);
	if (!pmcpin_pmu.aliased)
		return pmcpin_refuse(request, PMCPIN_REASON_PMU_SHARED);
	WRITE_ONCE(exclusion, EXCLUSION_BY_BLOCKERS);
	return 0;
}

static int reserve_and_try(struct pmcpin_request *request)
{
	int err;

	if (!reserve())
		return pmcpin_refuse(request, PMCPIN_REASON_PMU_BUSY);
	err = exclusion == EXCLUSION_UNKNOWN ? find_exclusion(request) : 0;
	if (err)
		unreserve(PMU_GENERAL);
	return err;
}

static int exclude_perf(struct pmcpin_request *request)
{
	int err = reserve_and_try(request);

	if (err || exclusion != EXCLUSION_BY_BLOCKERS)
		return err;
	err = pmcpin_blockers_place();
	if (!err) {
		/* Every CPU has just been interrupted anyway. */
		pmcpin_cpus_find_withheld();
		return 0;
	}
	unreserve(PMU_GENERAL);
	if (err == -ENOMEM)
		return err;
	return pmcpin_refuse(request,
			     err == -EBUSY ? PMCPIN_REASON_PMU_BUSY : PMCPIN_REASON_PMU_SHARED);
}

static void admit_perf(void)
{
	if (exclusion == EXCLUSION_BY_BLOCKERS)
		pmcpin_blockers_remove();
	unreserve(PMU_GENERAL);
}

static int take(struct pmcpin_request *request)
{
	int err = exclude_perf(request);

	lockdep_assert_held(&lease_mutex);
	if (err)
		return err;
	if (!pmcpin_backing_counts()) {
		admit_perf();
		return pmcpin_refuse(request, PMCPIN_REASON_PMU_DEAD);
	}
	trace_pmcpin_lease(true);
	return 0;
}

/* A thread may run anywhere, so per-thread sets and whole-CPU ones exclude each other. */
static int check_others(const struct cpumask *cpus, struct pmcpin_request *request)
{
	unsigned int cpu;

	lockdep_assert_held(&lease_mutex);
	if (nr_sets == PMCPIN_MAX_SETS)
		return pmcpin_refuse(request, PMCPIN_REASON_NR_SETS);
	if (!cpus)
		return nr_cpu_sets ? pmcpin_refuse(request, PMCPIN_REASON_CPU_SETS) : 0;
	if (nr_sets != nr_cpu_sets)
		return pmcpin_refuse(request, PMCPIN_REASON_THREAD_SETS);
	cpu = cpumask_any_and(cpus, &counted_cpus);
	return cpu < nr_cpu_ids ? pmcpin_refuse_at(request, PMCPIN_REASON_CPU_BUSY, cpu) : 0;
}

static int join(const struct cpumask *cpus, struct pmcpin_request *request)
{
	int err = check_others(cpus, request);

	if (err || pmcpin_backing_counts())
		return err;
	return pmcpin_refuse(request, PMCPIN_REASON_PMU_DEAD);
}

/* @cpus are those of a whole-CPU set, or NULL. */
int pmcpin_lease_get(const struct cpumask *cpus, struct pmcpin_request *request)
{
	int err;

	mutex_lock(&lease_mutex);
	err = nr_sets ? join(cpus, request) : take(request);
	if (!err)
		WRITE_ONCE(nr_sets, nr_sets + 1);
	if (!err && cpus) {
		WRITE_ONCE(nr_cpu_sets, nr_cpu_sets + 1);
		cpumask_or(&counted_cpus, &counted_cpus, cpus);
	}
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
	if (!nr_sets) {
		pmcpin_cpus_give_back();
		admit_perf();
		trace_pmcpin_lease(false);
	}
	mutex_unlock(&lease_mutex);
}

/* Adds to what pmcpin_pmu_describe() has filled in. */
void pmcpin_lease_describe(struct pmcpin_info *info)
{
	info->nr_sets = READ_ONCE(nr_sets);
	info->nr_cpu_sets = READ_ONCE(nr_cpu_sets);
	if (READ_ONCE(exclusion) == EXCLUSION_BY_BLOCKERS) {
		info->features |= PMCPIN_FEATURE_STARVES_PERF;
		info->features &= ~PMCPIN_FEATURE_GLOBAL_CONTROL;
	}
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		u64 withheld = pmcpin_cpus_withheld(&pmcpin_pmu.core_types[i]);

		info->cores[i].general_withheld = withheld & PMU_GENERAL;
		info->cores[i].fixed_withheld = (withheld & PMU_FIXED) >> PMU_FIRST_FIXED;
		pmcpin_backing_describe(&pmcpin_pmu.core_types[i], &info->cores[i]);
	}
}

/* As pmcpin_watchdog_state(). */
const char *pmcpin_lease_watchdog(void)
{
	const char *state;

	mutex_lock(&lease_mutex);
	state = pmcpin_watchdog_state(nr_sets);
	mutex_unlock(&lease_mutex);
	return state;
}

/* Loading may interrupt every CPU, so it is the time to look for counters that others have. */
void __init pmcpin_lease_init(void)
{
	struct pmcpin_request ignored;

	pmcpin_backing_init();
	if (reserve_and_try(&ignored))
		return;
	/* Blockers would end other users' pinned events for good. */
	if (exclusion == EXCLUSION_BY_RESERVATION) {
		pmcpin_cpus_find_withheld();
		pmcpin_backing_try_all();
	}
	unreserve(PMU_GENERAL);
}
