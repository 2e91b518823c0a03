// SPDX-License-Identifier: GPL-2.0
/*
 * The noisy mode: ways in which silicon is not exact. Without a seed nothing here is called.
 */
#include "qemu/osdep.h"
#include "model.h"

#define MAX_SKID	  3 /* events */
#define MAX_SKID_ACCESSES 8

/* In instructions. One PMI in eight may be very late. */
#define PMI_DELAY      64
#define LONG_PMI_DELAY 1024

/* From zero to @most, by a linear congruential generator's upper bits. */
static uint64_t draw(struct pmu *pmu, uint64_t most)
{
	pmu->noise.random = pmu->noise.random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (pmu->noise.random >> 24) % (most + 1);
}

static uint64_t instructions(const struct pmu *pmu, enum pmu_ring ring)
{
	return pmu_env(pmu)->pmu.retired[ring][PMU_INSN];
}

static uint64_t now(const struct pmu *pmu)
{
	return instructions(pmu, PMU_KERNEL) + instructions(pmu, PMU_USER);
}

/* Adds stalls for the instructions since the last call: at most PMU_MAX_STALL for each. */
void pmu_noise_stall(struct pmu *pmu)
{
	for (int ring = 0; ring < PMU_NR_RINGS; ring++) {
		uint64_t more = instructions(pmu, ring) - pmu->noise.stalled_at[ring];

		if (more)
			pmu->noise.stalls[ring] += draw(pmu, PMU_MAX_STALL + more / 8);
		pmu->noise.stalled_at[ring] += more;
	}
}

/* An interrupt or a fault has left user mode. It counts as a far branch, but makes no record. */
void pmu_noise_interrupted(struct pmu *pmu)
{
	uint64_t *retired = pmu_env(pmu)->pmu.retired[PMU_USER];

	retired[PMU_INSN]++;
	retired[PMU_FAR]++;
	pmu_catch_up(pmu);
	pmu->pebs.due = 0;
	pmu_set_deadlines(pmu);
}

/* @counter has been stopped. One that interrupts does not wait, or its PMI would have no owner. */
void pmu_noise_stopped(struct pmu *pmu, struct pmu_counter *counter)
{
	counter->skid.events = counter->skid.moved ? draw(pmu, MAX_SKID) : 0;
	counter->skid.accesses = counter->interrupts ? 0 : draw(pmu, MAX_SKID_ACCESSES - 1);
	counter->skid.stopped_at = instructions(pmu, PMU_USER);
	counter->skid.moved = false;
}

/* The events that reach a stopped @counter at this look. User mode never sees it move. */
unsigned int pmu_noise_skid(struct pmu *pmu, struct pmu_counter *counter)
{
	unsigned int events = counter->skid.events;

	if (counter->skid.accesses-- && counter->skid.stopped_at == instructions(pmu, PMU_USER))
		return 0;
	counter->skid.events = 0;
	return events;
}

/* A PMI that is already on its way stands for this one too. */
void pmu_noise_delay_pmi(struct pmu *pmu)
{
	if (!pmu->noise.pmi_at)
		pmu->noise.pmi_at = now(pmu) + draw(pmu, draw(pmu, 7) ? PMI_DELAY : LONG_PMI_DELAY);
}

/* The instructions until the PMI that is on its way. */
uint64_t pmu_noise_pmi_distance(const struct pmu *pmu)
{
	return pmu->noise.pmi_at - MIN(pmu->noise.pmi_at, now(pmu));
}
