/* SPDX-License-Identifier: GPL-2.0 */
/* The overflow status of a counter that raises no interrupt. */
#ifndef PMCPIN_PMU_OVERFLOW_H
#define PMCPIN_PMU_OVERFLOW_H

#include "core.h"

/*
 * Whether @counter has overflowed since the last call. False proves nothing: Zen 1 to 3
 * keep no status, and perf's NMI handler may have cleared it.
 */
static inline bool pmcpin_core_take_overflow(const struct pmcpin_core *core,
					     const struct pmcpin_register *counter)
{
	unsigned int bit = counter - pmcpin_pmu.registers;

	if (!pmcpin_pmu.global_msr || bit >= PMU_METRICS ||
	    !(native_read_msr(pmcpin_pmu.status_msr) & ~core->found.status & BIT_ULL(bit)))
		return false;
	native_write_msr(pmcpin_pmu.ack_msr, BIT_ULL(bit));
	return true;
}

#endif /* PMCPIN_PMU_OVERFLOW_H */
