// SPDX-License-Identifier: GPL-2.0
/* Each inline read in a function of its own, to be disassembled. */
#include <pmcpin.h>

uint64_t bare(void)
{
	return pmcpin_rdpmc(PMCPIN_FIXED(1));
}

uint32_t bare32(void)
{
	return pmcpin_rdpmc32(PMCPIN_FIXED(1));
}

uint64_t fenced(void)
{
	return pmcpin_rdpmc_lfence(PMCPIN_FIXED(1));
}

uint32_t fenced32(void)
{
	return pmcpin_rdpmc32_lfence(PMCPIN_FIXED(1));
}

uint64_t serial(void)
{
	return pmcpin_rdpmc_serial(PMCPIN_FIXED(1));
}

uint32_t serial32(void)
{
	return pmcpin_rdpmc32_serial(PMCPIN_FIXED(1));
}

void store(uint64_t *value)
{
	*value = pmcpin_rdpmc(PMCPIN_PMC(2));
}

void snapshot(const uint32_t *ecx, uint64_t *values)
{
	pmcpin_rdpmc_array(ecx, values, 4);
}

void resume_and_pause(struct pmcpin_meter *meter)
{
	pmcpin_meter_resume(meter, 4);
	pmcpin_meter_pause(meter, 4);
}
