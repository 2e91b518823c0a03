// SPDX-License-Identifier: GPL-2.0
/*
 * Blocks on variables that live across other calls, before and after. Each run of a block changes
 * all of them alike, so a register that the bench has not kept shows. This is both C and C++.
 */
#include <stdarg.h>

#include "nops.h"

#ifndef WAY
#define WAY "unnamed"
#endif

/* clang-format off */
#ifdef __AVX__
#define LANES 8
#define NEGATE "vmulps %[minus], \\each, \\each"
#else
#define LANES 4
#define NEGATE "mulps %[minus], \\each"
#endif

#define ADD_TO(list, ...) ({ \
	asm volatile(".irp each, " list "; add $1, \\each; .endr" : __VA_ARGS__); })
#define NEGATE_EACH(list, ...) ({ \
	asm volatile(".irp each, " list ";" NEGATE "; .endr" : __VA_ARGS__ : [minus] "x"(minus)); })

#define SIX "%0, %1, %2, %3, %4, %5"
#define ADD_TO_SIX() ADD_TO(SIX, "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f))

/* As many as one statement may have; in 32 bits, all but the stack's two. */
#ifdef __x86_64__
#define NR_ALL 28
#define FOURTEEN SIX ", %6, %7, %8, %9, %10, %11, %12, %13"
#define ADD_TO_ALL() ADD_TO(FOURTEEN, \
	"+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), \
	"+r"(h), "+r"(i), "+r"(j), "+r"(k), "+r"(l), "+r"(m), "+r"(n))
#define NEGATE_ALL() NEGATE_EACH(FOURTEEN, \
	"+x"(v0), "+x"(v1), "+x"(v2), "+x"(v3), "+x"(v4), "+x"(v5), "+x"(v6), \
	"+x"(v7), "+x"(v8), "+x"(v9), "+x"(va), "+x"(vb), "+x"(vc), "+x"(vd))
#else
#define NR_ALL 12
#define ADD_TO_ALL ADD_TO_SIX
#define NEGATE_ALL() NEGATE_EACH(SIX, "+x"(v0), "+x"(v1), "+x"(v2), "+x"(v3), "+x"(v4), "+x"(v5))
#endif
/* clang-format on */

typedef float __attribute__((vector_size(4 * LANES))) vector;

static __attribute__((noinline)) vector splat(long value)
{
	vector zeros = {};

	return zeros + (float)opaque(value);
}

static __attribute__((noinline)) long size_of(vector value)
{
	return opaque((long)__builtin_fabsf(value[0] == value[LANES - 1] ? value[0] : 0));
}

/* Whether the first @nr arguments are positive, and each is one more than the last. */
static bool count_up(int nr, ...)
{
	bool right;
	va_list more;
	long first;

	va_start(more, nr);
	first = va_arg(more, long);
	right = first > 0;
	for (int i = 1; i < nr; i++)
		right &= va_arg(more, long) == first + i;
	va_end(more);
	return right;
}

static bool six_adds(struct pmcpin_bench *bench)
{
	long a = opaque(0), b = opaque(1), c = opaque(2), d = opaque(3), e = opaque(4),
	     f = opaque(5);

	PMCPIN_BENCH(bench, ADD_TO_SIX());
	return !pmcpin_bench_status(bench, NULL) && count_up(6, a, b, c, d, e, f);
}

static bool six_adds_to_constants(struct pmcpin_bench *bench)
{
	long a = 0, b = 1, c = 2, d = 3, e = 4, f = 5;

	PMCPIN_BENCH(bench, ADD_TO_SIX());
	for (int i = 0; i < 100; i++)
		opaque(i);
	return count_up(6, a, b, c, d, e, f);
}

static bool two_vectors(struct pmcpin_bench *bench)
{
	vector minus = splat(-1), v0 = splat(1), v1 = splat(2);

	PMCPIN_BENCH(bench, NEGATE_EACH("%0, %1", "+x"(v0), "+x"(v1)));
	return !pmcpin_bench_status(bench, NULL) && size_of(v0) == 1 && size_of(v1) == 2;
}

/* The last of several, in a loop. */
static bool all_registers(struct pmcpin_bench *bench)
{
	long a = opaque(0), b = opaque(1), c = opaque(2), d = opaque(3), e = opaque(4),
	     f = opaque(5);
	long g = opaque(6), h = 7, i = 8, j = 9, k = 10, l = 11, m = 12, n = 13;
	vector minus = splat(-1), v0 = splat(1), v1 = splat(2), v2 = splat(3), v3 = splat(4);
	vector v4 = splat(5), v5 = splat(6), v6 = splat(7), v7 = splat(8), v8 = splat(9);
	vector v9 = splat(10), va = splat(11), vb = splat(12), vc = splat(13), vd = splat(14);

	for (long round = 0; round < opaque(1); round++) {
		PMCPIN_BENCH(bench, ADD_TO_ALL());
		if (pmcpin_bench_status(bench, NULL))
			return false;
		PMCPIN_BENCH(bench, {
			ADD_TO_ALL();
			NEGATE_ALL();
		});
	}
	return count_up(NR_ALL / 2, a, b, c, d, e, f, g, h, i, j, k, l, m, n) &&
	       count_up(14, size_of(v0), size_of(v1), size_of(v2), size_of(v3), size_of(v4),
			size_of(v5), size_of(v6), size_of(v7), size_of(v8), size_of(v9),
			size_of(va), size_of(vb), size_of(vc), size_of(vd));
}

static bool used_values(struct pmcpin_bench *bench)
{
	double real = (double)opaque(5);
	vector many = splat(3);
	long number = opaque(7);

	PMCPIN_BENCH(bench, {
		PMCPIN_USE(many);
		PMCPIN_USE(real);
		PMCPIN_USE(number);
	});
	return size_of(many) == 3 && real == 5 && number == 7;
}

static bool x87_stack(struct pmcpin_bench *bench)
{
	long double real = opaque(3);

	PMCPIN_BENCH(bench, asm volatile("fchs; fchs" : "+t"(real)));
	return real == opaque(3);
}

static const struct block blocks[] = {
	{ "six adds", 6, six_adds },
	{ "six adds to constants", 6, six_adds_to_constants },
	{ "two vectors", 2, two_vectors },
	{ "all registers", NR_ALL, all_registers },
	{ "used values", 0, used_values },
	{ "the x87 stack", 2, x87_stack },
	{},
};

static __attribute__((constructor)) void announce(void)
{
	add_blocks(WAY, blocks, LANES == 8);
}
