/* SPDX-License-Identifier: GPL-2.0 */
/* What record_test and the programs that it samples agree on. */
#ifndef SELFTESTS_HOT_SPIN_H
#define SELFTESTS_HOT_SPIN_H

#define HOT_PERIOD 1009L

/* Each part of hot-spots runs for this many periods. */
enum {
	IN_MAIN = 200,
	IN_THREAD = 75, /* there are two */
	IN_CHILD = 120,
	AFTER_EXEC = 90,
	IN_FIRST_PLUGIN = 70,
	IN_SECOND_PLUGIN = 50,
	FROM_RAM = 40,
	FROM_L3 = 60,
};

/* On silicon, the least that a turn takes. Its multiplications see to that. */
#define TURN_CYCLES 6

/* Whatever came before, n periods of consecutive events have n samples. */
#define REPEAT(turns, code, ...)                                                                \
	do {                                                                                    \
		long left = (turns);                                                            \
		asm volatile("1: " code "; dec %0; jnz 1b" : "+r"(left) : __VA_ARGS__ : "eax"); \
	} while (0)

#define SPIN_TURNS(turns) REPEAT(turns, "imul %%eax, %%eax; imul %%eax, %%eax", "i"(0))
#define SPIN(periods)	  SPIN_TURNS((periods) * HOT_PERIOD)
#define LOAD(periods, object) \
	REPEAT((periods) * HOT_PERIOD, "clflush %1; mfence; lfence; movl %1, %%eax", "m"(object))

#endif
