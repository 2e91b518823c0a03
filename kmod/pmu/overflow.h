/* SPDX-License-Identifier: GPL-2.0 */
/* The overflow status of a counter that raises no interrupt. */
#ifndef PMCPIN_PMU_OVERFLOW_H
#define PMCPIN_PMU_OVERFLOW_H

#include "core.h"

/*
 * Returns those of @counters that have overflowed since the last call. Zero proves nothing:
 * Zen 1 to 3 keep no status, and perf's NMI handler may have cleared it.
 */
static inline u64 pmcpin_core_take_overflows(const struct pmcpin_core *core, u64 counters)
{
	if (!pmcpin_pmu.global_msr)
		return 0;
	counters &= native_read_msr(pmcpin_pmu.status_msr) & ~core->found.status;
	if (counters)
		native_write_msr(pmcpin_pmu.ack_msr, counters);
	return counters;
}

#endif /* PMCPIN_PMU_OVERFLOW_H */
