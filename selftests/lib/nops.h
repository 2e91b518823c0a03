/* SPDX-License-Identifier: GPL-2.0 */
/* A loop that the emulator runs at billions of instructions a second. */
#ifndef SELFTESTS_NOPS_H
#define SELFTESTS_NOPS_H

#define NOPS_PER_TURN 250 /* instructions, with those of the loop */

static inline void many_nops(unsigned long turns)
{
	asm volatile(".p2align 8; 1: .rept 248; nop; .endr; dec %0; jnz 1b" : "+r"(turns) : : "cc");
}

#endif
