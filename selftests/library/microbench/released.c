// SPDX-License-Identifier: GPL-2.0
/* What PMCPIN_BENCH() of release 0.1 expands to. Never bring it up to date. */
#include "nops.h"

/* clang-format off */
#ifdef __x86_64__
#define SI "%%rsi"
#else
#define SI "%%esi"
#endif
#define FENCE "cmpl $1, (" SI "); je 3f; jb 2f; xor %%eax, %%eax; cpuid; 2: lfence; 3:"
#define STORE(at) "mov %%eax, " #at "(" SI "); mov %%edx, " #at " + 4(" SI ");"
#define READ_ALL(at) "4: add $24, " SI "; mov (" SI "), %%ecx; rdpmc;" STORE(at) \
	"cmpl $-1, 24(" SI "); jne 4b; lea %0, " SI ";"
#define PROBE(remark, reads) ({ \
	asm volatile("# " remark "\nlea %0, " SI ";" FENCE reads FENCE \
		     : : "m"(probe) : "eax", "ebx", "ecx", "edx", "esi", "cc", "memory"); })
#define BEGIN(remark) PROBE(remark, READ_ALL(8) "rdtsc;" STORE(8))
#define END(remark) PROBE(remark, "rdtsc;" STORE(16) READ_ALL(16))
/* clang-format on */

void nops_as_released(struct pmcpin_bench *bench)
{
	struct pmcpin_probe probe;

	for (int turn = 0; (turn = pmcpin_bench_step(bench, &probe, turn));) {
		if (turn == 1) {
			BEGIN("empty");
			END("empty");
		} else {
			BEGIN("code");
			TWENTY_NOPS();
			END("code");
		}
	}
}
