/* SPDX-License-Identifier: GPL-2.0 */
/* The emulated CPU's own tallies. They are per CPU and wrap at 2^32: pin, and subtract. */
#ifndef SELFTESTS_TALLY_H
#define SELFTESTS_TALLY_H

#include <cpuid.h>
#include <stdint.h>

struct tally {
	uint32_t user, kernel; /* instructions */
	uint32_t rdpmcs, interrupts;
	uint32_t rdmsrs, wrmsrs, cr4_writes, pmis;
};

/*
 * Interrupts are read first here and last in tally_since(), so a region in which
 * they did not move was not interrupted between any two of the other readings.
 */
static inline struct tally tally_now(void)
{
	struct tally t;

	__cpuid(0x4fff0000, t.user, t.kernel, t.rdpmcs, t.interrupts);
	__cpuid(0x4fff0001, t.rdmsrs, t.wrmsrs, t.cr4_writes, t.pmis);
	return t;
}

static inline struct tally tally_since(const struct tally *start)
{
	struct tally t;

	__cpuid(0x4fff0001, t.rdmsrs, t.wrmsrs, t.cr4_writes, t.pmis);
	__cpuid(0x4fff0000, t.user, t.kernel, t.rdpmcs, t.interrupts);
	t.user -= start->user;
	t.kernel -= start->kernel;
	t.rdpmcs -= start->rdpmcs;
	t.interrupts -= start->interrupts;
	t.rdmsrs -= start->rdmsrs;
	t.wrmsrs -= start->wrmsrs;
	t.cr4_writes -= start->cr4_writes;
	t.pmis -= start->pmis;
	return t;
}

static inline uint32_t tally_cr4_reads(void)
{
	uint32_t reads, unused[3];

	__cpuid(0x4fff0002, reads, unused[0], unused[1], unused[2]);
	return reads;
}

#endif
