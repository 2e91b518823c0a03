/* SPDX-License-Identifier: GPL-2.0 */
/* Code whose counts are known; events.h has them. */
#ifndef SELFTESTS_WORKLOAD_H
#define SELFTESTS_WORKLOAD_H

#include <sched.h>
#include <sys/syscall.h>

/* For a function that must run the same instructions from every caller. */
#ifdef __clang__
#define MEASURED __attribute__((noinline))
#else
#define MEASURED __attribute__((noipa))
#endif

/* Counts are linear in @turns, so a run of zero turns measures the caller's overhead. */
void workload(unsigned long turns);

#define WORKLOAD_BYTES 64 /* its code is no longer */

#ifdef __x86_64__

/* Each turn, 3 loads and 1 store miss every cache. */
void workload_misses(unsigned long turns);

/* workload(), and in each turn 96 floating-point operations at more than 15 a cycle. Needs AVX. */
void workload_flops(unsigned long turns);

/* A system call, and the hook for the round after it. The list must be a ring. */
struct hook {
	long number;
	long args[3];
	const struct hook *next;
};

/* Each round is workload(@turns) and then one hook, whose result is ignored. */
void workload_hooked(unsigned long rounds, unsigned long turns, const struct hook *hook);

static inline struct hook hook_yield(const struct hook *next)
{
	return (struct hook){ SYS_sched_yield, { 0 }, next };
}

static inline struct hook hook_move(const cpu_set_t *to, const struct hook *next)
{
	return (struct hook){ SYS_sched_setaffinity, { 0, sizeof(*to), (long)to }, next };
}

#endif

#endif
