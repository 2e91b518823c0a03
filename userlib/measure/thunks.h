/* SPDX-License-Identifier: MIT */
/* What thunks_x86.S has and needs. */
#ifndef PMCPIN_MEASURE_THUNKS_H
#define PMCPIN_MEASURE_THUNKS_H

#include <sys/param.h>

#include "core/cpuid.h"

/* What C code may clobber: x87, SSE, AVX, the three parts of AVX-512, and APX's registers. */
#define XSAVE_MASK     0x800e7U
#define XSAVE_MIN_SIZE 576

/* How a thunk saves those on the stack. */
struct vectors {
	uint32_t mask; /* 0 where there is only FXSAVE */
	uint32_t size;
};

static inline struct vectors find_vectors(void)
{
	struct vectors vectors = { 0, XSAVE_MIN_SIZE };

	if (raw_cpuid(1, 0).ecx & CPUID_OSXSAVE)
		vectors.mask = XSAVE_MASK & raw_cpuid(0xd, 0).eax;
	/* The first two parts are in the least size. */
	for (uint32_t left = vectors.mask & ~3U; left; left &= left - 1) {
		struct pmcpin_leaf part = raw_cpuid(0xd, __builtin_ctz(left));

		vectors.size = MAX(vectors.size, part.ebx + part.eax);
	}
	return vectors;
}

/* These are not for C to call. */
#pragma GCC visibility push(hidden)
void pmcpin_bench_thunk(void);
void pmcpin_recorder_thunk(void);
void pmcpin_empty_thunk(void);
#pragma GCC visibility pop

#endif /* PMCPIN_MEASURE_THUNKS_H */
