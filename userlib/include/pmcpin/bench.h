/* SPDX-License-Identifier: MIT */
/*
 * Count a function or a block of code, many times over, less the cost of counting.
 *
 *	if (pmcpin_bench_new(&bench, "instructions,cycles", NULL, &why) < 0)
 *		errx(1, "%s", why.text);
 *	PMCPIN_BENCH(bench, { sum = hash(key); PMCPIN_USE(sum); });
 *	if (pmcpin_bench_status(bench, &why) < 0)
 *		errx(1, "%s", why.text);
 *	pmcpin_bench_print(bench, stdout);
 *
 * A bench opens its own sets while it measures, so the thread must not be in one.
 */
#ifndef PMCPIN_BENCH_H
#define PMCPIN_BENCH_H

#include <pmcpin.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * enum pmcpin_fence - what keeps the code and the reads apart
 * @PMCPIN_FENCE_LFENCE: earlier instructions finish, and later ones wait
 * @PMCPIN_FENCE_NONE: nothing; cheapest, and enough for events that count at retirement
 * @PMCPIN_FENCE_SERIALIZE: cpuid, which also drains stores; slow, and a VM exit in a guest
 */
enum pmcpin_fence {
	PMCPIN_FENCE_LFENCE,
	PMCPIN_FENCE_NONE,
	PMCPIN_FENCE_SERIALIZE,
};

#define PMCPIN_BENCH_COLD     (1U << 0) /* no warm-up */
#define PMCPIN_BENCH_SYSCALLS (1U << 1) /* the code enters the kernel; keep runs that do so least */

/**
 * struct pmcpin_bench_options - how to measure; zero is the default, and it may grow
 * @size: sizeof(struct pmcpin_bench_options)
 * @flags: PMCPIN_BENCH_*
 * @fence: an &enum pmcpin_fence
 * @runs: how many undisturbed runs each pass needs; 101
 * @warm_up: how many runs come before those; 10
 */
struct pmcpin_bench_options {
	uint32_t size;
	uint32_t flags;
	uint32_t fence;
	uint32_t runs;
	uint32_t warm_up;
};

/**
 * struct pmcpin_bench_result - one event; only the library makes these, and they may grow
 * @name: as listed, or "tsc_ticks"
 * @minimum: of the runs, less @overhead; noise can make it negative
 * @median: likewise
 * @maximum: likewise
 * @spread: from the first quartile to the third
 * @overhead: the median of as many empty measurements
 * @pass: the pass that counted it, from 0
 * @runs: those that the figures come from
 * @discarded: runs of that pass that a kernel entry hit
 */
struct pmcpin_bench_result {
	const char *name;
	int64_t minimum;
	int64_t median;
	int64_t maximum;
	uint64_t spread;
	uint64_t overhead;
	uint32_t pass;
	uint32_t runs;
	uint32_t discarded;
};

struct pmcpin_bench;

/**
 * pmcpin_bench_new() - prepare to measure
 * @bench: receives the bench, which may be used many times; or NULL after a failure
 * @events: as for pmcpin_open(); those that do not fit together get passes of their own
 * @options: how to measure; or NULL for the defaults
 * @why: the error
 *
 * Return: 0 or a negative errno.
 */
int pmcpin_bench_new(struct pmcpin_bench **bench, const char *events,
		     const struct pmcpin_bench_options *options, struct pmcpin_error *why);

/* Free a bench, with its results. @bench may be NULL. */
void pmcpin_bench_free(struct pmcpin_bench *bench);

/*
 * Tell how the last measurement ended. Ask after each PMCPIN_BENCH().
 * Return: 0 or a negative errno; -EAGAIN if kernel entries hit too many runs.
 */
int pmcpin_bench_status(const struct pmcpin_bench *bench, struct pmcpin_error *why);

/*
 * Return one result of the last measurement. From @index 0 come the events in their order, then
 * the TSC, then NULL. Without a good measurement, NULL comes at once.
 */
const struct pmcpin_bench_result *pmcpin_bench_get(const struct pmcpin_bench *bench,
						   unsigned int index);

/* Write the results to @file as a table. Return: 0, pmcpin_bench_status() if not 0, or -EIO. */
int pmcpin_bench_print(const struct pmcpin_bench *bench, FILE *file);

/*
 * Measure one function less another. @function and @baseline are each called many times, with
 * @argument. Return: as pmcpin_bench_status().
 */
int pmcpin_bench_against(struct pmcpin_bench *bench, void (*function)(void *),
			 void (*baseline)(void *), void *argument, struct pmcpin_error *why);

/* The caller's compiler gives this the same prologue as the function that is measured. */
static inline void pmcpin_bench_nothing(void *argument __attribute__((__unused__)))
{
	__asm__ __volatile__("");
}

/**
 * pmcpin_bench_function() - measure a function's body, less the call and the return
 * @bench: the bench
 * @function: it is called many times
 * @argument: for @function
 * @why: the error
 *
 * Return: as pmcpin_bench_status().
 */
PMCPIN_INLINE int pmcpin_bench_function(struct pmcpin_bench *bench, void (*function)(void *),
					void *argument, struct pmcpin_error *why)
{
	return pmcpin_bench_against(bench, function, pmcpin_bench_nothing, argument, why);
}

/* Make the compiler compute a variable here, and forget what it holds. It costs no instruction. */
#define PMCPIN_USE(variable) __asm__ __volatile__("" : "+r"(variable) : : "memory")

/*
 * Measure the statements after the first argument, in place, and then ask for
 * the status. They run many times, and must not jump out.
 */
#define PMCPIN_BENCH(bench, ...)                                                             \
	do {                                                                                 \
		struct pmcpin_bench *pmcpin_b_ = (bench);                                    \
		struct pmcpin_probe pmcpin_probe_;                                           \
		int pmcpin_t_ = PMCPIN_TURN_NONE;                                            \
		do {                                                                         \
			pmcpin_t_ = pmcpin_bench_step(pmcpin_b_, &pmcpin_probe_, pmcpin_t_); \
			if (pmcpin_t_ == PMCPIN_TURN_EMPTY) {                                \
				PMCPIN_ASM_PROBE_BEGIN("empty");                             \
				PMCPIN_ASM_PROBE_END("empty");                               \
			} else if (pmcpin_t_ == PMCPIN_TURN_CODE) {                          \
				PMCPIN_ASM_PROBE_BEGIN("code");                              \
				{                                                            \
					__VA_ARGS__;                                         \
				}                                                            \
				PMCPIN_ASM_PROBE_END("code");                                \
			}                                                                    \
		} while (pmcpin_t_ != PMCPIN_TURN_NONE);                                     \
	} while (0)

/* The rest is private. Programs have it compiled in, so it stays. */

enum {
	PMCPIN_TURN_NONE,
	PMCPIN_TURN_EMPTY,
	PMCPIN_TURN_CODE,
};

/* The first slot has the fence for its ECX, and takes the TSC. PMCPIN_NO_ECX ends the list. */
struct pmcpin_probe {
	struct {
		uint32_t ecx, unused;
		uint64_t before, after;
	} slots[1 + PMCPIN_MAX_COUNTERS + 1];
};

/*
 * Take in what a turn of PMCPIN_BENCH() has read. It is for that macro alone: @probe has the
 * readings, and @last is the turn that made them. Return: the next turn, or 0 at the end.
 */
int pmcpin_bench_step(struct pmcpin_bench *bench, struct pmcpin_probe *probe, int last);

/*
 * Each side is one statement whose only operand is on the stack, so that no compiler
 * has anything to put between them. The remark keeps it from merging two of them.
 */
/* clang-format off */
#ifdef __x86_64__
#define PMCPIN_ASM_SI "rsi"
#else
#define PMCPIN_ASM_SI "esi"
#endif
#define PMCPIN_ASM_REWIND "lea {%0, %%" PMCPIN_ASM_SI "|" PMCPIN_ASM_SI ", %0}\n"
#define PMCPIN_ASM_COMPARE(at, value) \
	"{cmpl $" #value ", " #at "(%%" PMCPIN_ASM_SI ")|" \
	"cmp dword ptr [" PMCPIN_ASM_SI "+" #at "], " #value "}\n"
#define PMCPIN_ASM_STORE(at, name) \
	"mov {%%" #name ", " #at "(%%" PMCPIN_ASM_SI ")|[" PMCPIN_ASM_SI "+" #at "], " #name "}\n"
#define PMCPIN_ASM_FENCE \
	PMCPIN_ASM_COMPARE(0, 1) "je 3f; jb 2f; xor {%%eax, %%eax|eax, eax}; cpuid\n2: lfence\n3:\n"
#define PMCPIN_ASM_TSC(low, high) "rdtsc\n" PMCPIN_ASM_STORE(low, eax) PMCPIN_ASM_STORE(high, edx)
#define PMCPIN_ASM_READ_ALL(low, high) \
	"4: add {$24, %%" PMCPIN_ASM_SI "|" PMCPIN_ASM_SI ", 24}\n" \
	"mov {(%%" PMCPIN_ASM_SI "), %%ecx|ecx, [" PMCPIN_ASM_SI "]}; rdpmc\n" \
	PMCPIN_ASM_STORE(low, eax) PMCPIN_ASM_STORE(high, edx) \
	PMCPIN_ASM_COMPARE(24, -1) "jne 4b\n" PMCPIN_ASM_REWIND
#define PMCPIN_ASM_PROBE(remark, first, second) \
	__asm__ __volatile__("# " remark "\n" PMCPIN_ASM_REWIND \
			     PMCPIN_ASM_FENCE first second PMCPIN_ASM_FENCE \
			     : : "m"(pmcpin_probe_) \
			     : "eax", "ebx", "ecx", "edx", "esi", "cc", "memory")
#define PMCPIN_ASM_PROBE_BEGIN(remark) \
	PMCPIN_ASM_PROBE(remark, PMCPIN_ASM_READ_ALL(8, 12), PMCPIN_ASM_TSC(8, 12))
#define PMCPIN_ASM_PROBE_END(remark) \
	PMCPIN_ASM_PROBE(remark, PMCPIN_ASM_TSC(16, 20), PMCPIN_ASM_READ_ALL(16, 20))
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif /* PMCPIN_BENCH_H */
