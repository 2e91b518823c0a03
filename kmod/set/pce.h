/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CR4.PCE for one thread.
 *
 * Linux derives PCE from the mm, and rewrites CR4 from its shadow copy whenever
 * it likes; modules cannot reach that copy. So we write the register itself,
 * and check it on each return to user mode.
 *
 * CR4.DE marks a PCE as ours. Linux clears DE at boot and never sets it, so
 * any write from the shadow wipes it: without DE, the register equals the shadow.
 */
#ifndef PMCPIN_PCE_H
#define PMCPIN_PCE_H

#include <linux/lockdep.h>
#include <asm/processor-flags.h>
#include <asm/special_insns.h>

enum pmcpin_pce {
	PCE_OURS,
	PCE_CLEAR,
	PCE_KERNELS
};

int pmcpin_pce_init(void);

static __always_inline void pmcpin_write_cr4(unsigned long cr4)
{
	asm volatile("mov %0, %%cr4" : : "r"(cr4) : "memory");
}

/* Who has set PCE, if anyone. */
static __always_inline enum pmcpin_pce pmcpin_pce_state(unsigned long *cr4)
{
	lockdep_assert_irqs_disabled();
	*cr4 = native_read_cr4();
	if (likely(*cr4 & X86_CR4_DE))
		return PCE_OURS;
	return *cr4 & X86_CR4_PCE ? PCE_KERNELS : PCE_CLEAR;
}

/* @cr4 is what pmcpin_pce_state() read when it found PCE_CLEAR. */
static __always_inline void pmcpin_pce_grant(unsigned long cr4)
{
	pmcpin_write_cr4(cr4 | X86_CR4_PCE | X86_CR4_DE);
}

static __always_inline void pmcpin_pce_revoke(void)
{
	unsigned long cr4;

	if (pmcpin_pce_state(&cr4) == PCE_OURS)
		pmcpin_write_cr4(cr4 & ~(X86_CR4_PCE | X86_CR4_DE));
}

#endif /* PMCPIN_PCE_H */
