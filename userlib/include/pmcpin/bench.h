/* SPDX-License-Identifier: MIT */
/*
 * Count a function or a block of code, many times over, minus the cost of counting.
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

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/**
 * enum pmcpin_fence - what keeps the code and the reads apart
 * @PMCPIN_FENCE_LFENCE: earlier instructions finish, and later ones wait
 * @PMCPIN_FENCE_NONE: nothing; cheapest, but silicon may move instructions across the reads
 * @PMCPIN_FENCE_SERIALIZE: cpuid, which also drains stores; slow, and a VM exit in a guest
 */
enum pmcpin_fence {
	PMCPIN_FENCE_LFENCE,
	PMCPIN_FENCE_NONE,
	PMCPIN_FENCE_SERIALIZE,
};

#define PMCPIN_BENCH_COLD     (1U << 0) /* no warm-up */
#define PMCPIN_BENCH_SYSCALLS (1U << 1) /* the code enters the kernel; keep runs that do so least */

/* Each figure of an event that was not counted. */
#define PMCPIN_BENCH_MISSING INT64_MAX

/**
 * struct pmcpin_bench_options - how to measure; zero is the default, and it may grow
 * @size: sizeof(struct pmcpin_bench_options)
 * @flags: any of %PMCPIN_BENCH_COLD, %PMCPIN_BENCH_SYSCALLS and %PMCPIN_OPTIONAL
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
 * @minimum: of the runs, minus @overhead; noise can make it negative
 * @median: likewise
 * @maximum: likewise
 * @spread: from the first quartile to the third
 * @overhead: the median of as many empty measurements
 * @pass: the pass that counted it, from 0
 * @runs: those that the figures come from; if 0, they are %PMCPIN_BENCH_MISSING
 * @discarded: runs of that pass that a kernel entry hit; or %PMCPIN_NO_TALLY if that is unknown,
 *	and all were kept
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

/* The same with the events of the file or pipe @path, as pmcpin_list_add_file() reads them. */
int pmcpin_bench_new_from_file(struct pmcpin_bench **bench, const char *path,
			       const struct pmcpin_bench_options *options,
			       struct pmcpin_error *why);

/* Free a bench, with its results. @bench may be NULL. */
void pmcpin_bench_free(struct pmcpin_bench *bench);

/*
 * Tell how the last measurement ended. Ask after each PMCPIN_BENCH().
 * Return: 0 or a negative errno; -EAGAIN if kernel entries hit too many runs, and -ERANGE if
 * one wrapped a counter.
 */
int pmcpin_bench_status(const struct pmcpin_bench *bench, struct pmcpin_error *why);

/*
 * Return one result of the last measurement. From @index 0 come the events in their order, then
 * the TSC, then NULL. Without a good measurement, NULL comes at once.
 */
const struct pmcpin_bench_result *pmcpin_bench_get(const struct pmcpin_bench *bench,
						   unsigned int index);

/*
 * Return the last measurement's pmcpin_backend(), which is "mixed" if its passes had several, and
 * the first pmcpin_backend_reason() that they had. Before any measurement, both are "".
 */
const char *pmcpin_bench_backend(const struct pmcpin_bench *bench);
const char *pmcpin_bench_backend_reason(const struct pmcpin_bench *bench);

/* Write the results to @file as a table. Return: 0, pmcpin_bench_status() if not 0, or -EIO. */
int pmcpin_bench_print(const struct pmcpin_bench *bench, FILE *file);

/* The same as one JSON document, with the node and the back end. A missing figure is null. */
int pmcpin_bench_print_json(const struct pmcpin_bench *bench, FILE *file);

/*
 * Measure one function minus another. @function and @baseline are each called many times, with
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
 * pmcpin_bench_function() - measure a function's body, without the call and the return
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

/*
 * Make the compiler compute a variable here, and forget what it holds. It costs no instruction
 * for an integer, a pointer, or, with SSE arithmetic, a float, a double or a vector.
 */
#define PMCPIN_USE(variable)                                                                \
	do {                                                                                \
		if (PMCPIN_IS_REAL_OR_VECTOR(variable))                                     \
			__asm__ __volatile__("" : "+" PMCPIN_ASM_X(variable) : : "memory"); \
		else                                                                        \
			__asm__ __volatile__("" : "+r"(variable) : : "memory");             \
	} while (0)

/*
 * Measure the statements after the first argument, in place, and then ask for
 * the status. They run many times, and must not jump out.
 */
#define PMCPIN_BENCH(bench, ...)                                      \
	do {                                                          \
		struct pmcpin_bench_frame pmcpin_frame_;              \
		pmcpin_bench_enter((bench), &pmcpin_frame_);          \
		PMCPIN_SPLIT_LIVE_RANGES();                           \
		for (;;) {                                            \
			PMCPIN_ASM_STEP("empty");                     \
			if (__builtin_expect(!pmcpin_frame_.turn, 0)) \
				break;                                \
			PMCPIN_ASM_PROBE_BEGIN("empty");              \
			PMCPIN_ASM_PROBE_END("empty");                \
			PMCPIN_ASM_STEP("code");                      \
			PMCPIN_ASM_PROBE_BEGIN("code");               \
			{                                             \
				__VA_ARGS__;                          \
			}                                             \
			PMCPIN_ASM_PROBE_END("code");                 \
		}                                                     \
		PMCPIN_SPLIT_LIVE_RANGES();                           \
	} while (0)

/* The rest is private. Programs have it compiled in, so it stays. */

enum {
	PMCPIN_TURN_NONE,
	PMCPIN_TURN_EMPTY,
	PMCPIN_TURN_CODE,
};

/*
 * The first slot has the fence for its ECX, and takes the TSC. PMCPIN_NO_ECX ends the list. If that
 * is empty, the step reads; the first slot's unused word then has the offset of before or after.
 */
struct pmcpin_probe {
	struct {
		uint32_t ecx, unused;
		uint64_t before, after;
	} slots[1 + PMCPIN_MAX_COUNTERS + 1];
};

/* Pointers are held as numbers, so that the assembly has one layout for 32 and 64 bits. */
struct pmcpin_bench_frame {
	uint64_t registers[5];
	uint64_t step, bench;
	struct pmcpin_probe probe;
	int turn;
};

/* Begin a PMCPIN_BENCH(). It is for that macro alone, and fills in its @frame. */
void pmcpin_bench_enter(struct pmcpin_bench *bench, struct pmcpin_bench_frame *frame);

/*
 * Take in what a turn of PMCPIN_BENCH() has read. It is for that macro alone: @probe has the
 * readings, and @last is the turn that made them. Return: the next turn, or 0 at the end.
 */
int pmcpin_bench_step(struct pmcpin_bench *bench, struct pmcpin_probe *probe, int last);

/*
 * A register that the loop clobbered would have to be spilled, and the compiler might reload it
 * inside the measurement. So each statement of the loop leaves all registers as it found them,
 * and its only operand is on the stack. The remark keeps a compiler from merging two of them.
 */
/* clang-format off */
#ifdef __x86_64__
#define PMCPIN_ASM_WIDE(name) "r" #name
#define PMCPIN_ASM_POINTER "qword"
#else
#define PMCPIN_ASM_WIDE(name) "e" #name
#define PMCPIN_ASM_POINTER "dword"
#endif
#define PMCPIN_ASM_SI PMCPIN_ASM_WIDE(si)
#define PMCPIN_ASM_BX PMCPIN_ASM_WIDE(bx)
#define PMCPIN_ASM_SP PMCPIN_ASM_WIDE(sp)
#define PMCPIN_ASM_FROM(op, base, at, to) \
	op " {" #at "(%%" base "), %%" to "|" to ", [" base "+" #at "]}\n"
#define PMCPIN_ASM_STORE(base, at, from) \
	"mov {%%" from ", " #at "(%%" base ")|[" base "+" #at "], " from "}\n"
#define PMCPIN_ASM_COMPARE(base, at, value) \
	"{cmpl $" #value ", " #at "(%%" base ")|cmp dword ptr [" base "+" #at "], " #value "}\n"

#define PMCPIN_ASM_OPEN(remark) \
	"# " remark "\nmov {%%" PMCPIN_ASM_SI ", %[frame]|%[frame], " PMCPIN_ASM_SI "}\n" \
	"lea {%[frame], %%" PMCPIN_ASM_SI "|" PMCPIN_ASM_SI ", %[frame]}\n"
#define PMCPIN_ASM_CLOSE PMCPIN_ASM_FROM("mov", PMCPIN_ASM_SI, 0, PMCPIN_ASM_SI)
#define PMCPIN_ASM_SAVE(at, name) PMCPIN_ASM_STORE(PMCPIN_ASM_SI, at, PMCPIN_ASM_WIDE(name))
#define PMCPIN_ASM_RESTORE(at, name) \
	PMCPIN_ASM_FROM("mov", PMCPIN_ASM_SI, at, PMCPIN_ASM_WIDE(name))
#define PMCPIN_ASM_EACH(move) move(8, ax) move(16, bx) move(24, cx) move(32, dx)

/* Both kinds of fence go by the flags of one comparison. */
#define PMCPIN_ASM_WHICH_FENCE PMCPIN_ASM_COMPARE(PMCPIN_ASM_SI, 56, 1)
#define PMCPIN_ASM_LFENCE "je 2f; lfence\n2:\n"
#define PMCPIN_ASM_CPUID "jbe 3f; mov {$0, %%eax|eax, 0}; cpuid\n3:\n"
#define PMCPIN_ASM_KEEP(low, high) \
	PMCPIN_ASM_STORE(PMCPIN_ASM_BX, low, "eax") PMCPIN_ASM_STORE(PMCPIN_ASM_BX, high, "edx")
#define PMCPIN_ASM_REWIND PMCPIN_ASM_FROM("lea", PMCPIN_ASM_SI, 56, PMCPIN_ASM_BX)
#define PMCPIN_ASM_TSC(low, high) "rdtsc\n" PMCPIN_ASM_REWIND PMCPIN_ASM_KEEP(low, high)
/* A call of the frame's step, from below the red zone. */
#define PMCPIN_ASM_CALL PMCPIN_ASM_FROM("lea", PMCPIN_ASM_SP, -128, PMCPIN_ASM_SP) \
	"call {*40(%%" PMCPIN_ASM_SI ")|" PMCPIN_ASM_POINTER " ptr [" PMCPIN_ASM_SI "+40]}\n" \
	PMCPIN_ASM_FROM("lea", PMCPIN_ASM_SP, 128, PMCPIN_ASM_SP)
#define PMCPIN_ASM_READ_ALL(low, high) \
	PMCPIN_ASM_COMPARE(PMCPIN_ASM_BX, 24, -1) "jne 4f\nmov {$" #low ", %%eax|eax, " #low "}\n" \
	PMCPIN_ASM_STORE(PMCPIN_ASM_BX, 4, "eax") PMCPIN_ASM_CALL "jmp 5f\n" \
	"4:" PMCPIN_ASM_FROM("lea", PMCPIN_ASM_BX, 24, PMCPIN_ASM_BX) \
	PMCPIN_ASM_FROM("mov", PMCPIN_ASM_BX, 0, "ecx") "rdpmc\n" PMCPIN_ASM_KEEP(low, high) \
	PMCPIN_ASM_COMPARE(PMCPIN_ASM_BX, 24, -1) "jne 4b\n5:\n"

/* The moves are on the far side of the fences, where they cannot overlap with the code. */
#define PMCPIN_ASM_PROBE(text) \
	__asm__ __volatile__("" text : : [frame] "m"(pmcpin_frame_) : "cc", "memory")
#define PMCPIN_ASM_PROBE_BEGIN(remark) PMCPIN_ASM_PROBE( \
	PMCPIN_ASM_OPEN(remark) PMCPIN_ASM_EACH(PMCPIN_ASM_SAVE) \
	PMCPIN_ASM_WHICH_FENCE PMCPIN_ASM_CPUID PMCPIN_ASM_LFENCE \
	PMCPIN_ASM_REWIND PMCPIN_ASM_READ_ALL(8, 12) PMCPIN_ASM_TSC(8, 12) \
	PMCPIN_ASM_WHICH_FENCE PMCPIN_ASM_CPUID \
	PMCPIN_ASM_EACH(PMCPIN_ASM_RESTORE) PMCPIN_ASM_CLOSE PMCPIN_ASM_LFENCE)
#define PMCPIN_ASM_PROBE_END(remark) PMCPIN_ASM_PROBE( \
	PMCPIN_ASM_OPEN(remark) PMCPIN_ASM_WHICH_FENCE PMCPIN_ASM_LFENCE \
	PMCPIN_ASM_EACH(PMCPIN_ASM_SAVE) PMCPIN_ASM_CPUID \
	PMCPIN_ASM_TSC(16, 20) PMCPIN_ASM_READ_ALL(16, 20) \
	PMCPIN_ASM_WHICH_FENCE PMCPIN_ASM_CPUID PMCPIN_ASM_LFENCE \
	PMCPIN_ASM_EACH(PMCPIN_ASM_RESTORE) PMCPIN_ASM_CLOSE)

#define PMCPIN_ASM_STEP(remark) \
	PMCPIN_ASM_PROBE(PMCPIN_ASM_OPEN(remark) PMCPIN_ASM_CALL PMCPIN_ASM_CLOSE)

/*
 * gcc allocates a loop's registers by themselves only if it is short of them around the loop.
 * Otherwise a variable has one register for the whole function, chosen to suit the calls there,
 * and is copied to and fro inside the measurement. So this makes it short of both classes.
 * With -Os it never treats a loop apart, and clang always does.
 */
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && !defined(__clang__)
#define PMCPIN_SPLIT_LIVE_RANGES() do { \
	long pmcpin_a_, pmcpin_b_; \
	int pmcpin_v_ PMCPIN_IF_SSE(__attribute__((__vector_size__(16)))); \
	__asm__ __volatile__("" : "=r"(pmcpin_a_), "=r"(pmcpin_b_), "=" PMCPIN_ASM_X(pmcpin_v_)); \
	__asm__ __volatile__("" : : : "ax", "bx", "cx", "dx", "si", "di", PMCPIN_ASM_OTHERS "cc"); \
	__asm__ __volatile__("" : : "r"(pmcpin_a_), "r"(pmcpin_b_), PMCPIN_ASM_X(pmcpin_v_)); \
} while (0)
#else
#define PMCPIN_SPLIT_LIVE_RANGES() ((void)0)
#endif

#ifdef __SSE2__
#define PMCPIN_IF_SSE(...) __VA_ARGS__
#define PMCPIN_ASM_X "x"
#else
#define PMCPIN_IF_SSE(...)
#define PMCPIN_ASM_X "r"
#endif
#define PMCPIN_ASM_LOW "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
#define PMCPIN_ASM_HIGH "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
#define PMCPIN_ASM_R8_UP "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
#ifndef __x86_64__
#define PMCPIN_ASM_OTHERS PMCPIN_IF_SSE(PMCPIN_ASM_LOW)
#elif !defined(__AVX512F__)
#define PMCPIN_ASM_OTHERS PMCPIN_ASM_R8_UP PMCPIN_IF_SSE(PMCPIN_ASM_LOW PMCPIN_ASM_HIGH)
#else
#define PMCPIN_ASM_OTHERS PMCPIN_ASM_R8_UP PMCPIN_ASM_LOW PMCPIN_ASM_HIGH \
	"xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", \
	"xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31",
#endif

/* By the compilers' classes of types: 8 is a real, and a vector is 19 or, in older ones, -1. */
#define PMCPIN_IS_REAL_OR_VECTOR(x) \
	(__builtin_classify_type(x) == 8 || __builtin_classify_type(x) == 19 || \
	 __builtin_classify_type(x) == -1)
/* clang-format on */

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif /* PMCPIN_BENCH_H */
