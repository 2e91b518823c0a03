/* SPDX-License-Identifier: GPL-2.0 */
/* Twenty nops, as each compiler, language and level of optimisation builds them. */
#ifndef MICROBENCH_NOPS_H
#define MICROBENCH_NOPS_H

#include <pmcpin/bench.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TWENTY_NOPS() ({ asm volatile(".rept 20; nop; .endr"); })

/* Code on variables from outside its block. run() tells whether they came through right. */
struct block {
	const char *name;
	int instructions;
	bool (*run)(struct pmcpin_bench *bench);
};

/* Each build of registers.c calls this before main(). A block without a name ends the list. */
void add_blocks(const char *way, const struct block *blocks, bool needs_avx);

/* The compiler can know nothing of this call, which returns its argument. */
long opaque(long value);

/* Twenty nops by the probes and the calls that release 0.1's header compiled into programs. */
void nops_as_released(struct pmcpin_bench *bench);

struct way {
	const char *name;
	void (*as_block)(struct pmcpin_bench *bench);
	void (*as_function)(struct pmcpin_bench *bench);
};

/* Each build of nops.c calls this before main(). */
void add_way(struct way way);

#ifdef __cplusplus
}
#endif

#endif
