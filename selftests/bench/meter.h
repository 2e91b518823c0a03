/* SPDX-License-Identifier: GPL-2.0 */
/* What one operation costs. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include <stdbool.h>

/* Some TSCs move in steps of 24 ticks, which is as long as a read takes. */
#define CALLS_PER_RUN 100

enum column {
	/* In the test machine: medians of the runs that no interrupt hit. */
	INSTRUCTIONS, /* user and kernel */
	IN_KERNEL,
	RDPMCS,
	RDMSRS,
	WRMSRS,
	CR4_READS,
	CR4_WRITES,
	/* Elsewhere: TSC cycles for CALLS_PER_RUN calls, of all runs. */
	MEDIAN,
	P99,
	NR_COLUMNS
};

struct cost {
	bool valid;
	bool upper_bound; /* every run was interrupted, and this is the cheapest */
	long value[NR_COLUMNS];
	char why_not[160];
};

typedef void (*operation)(void *state);

/* The caller is pinned. The cost includes the meter's own; subtract that of do_nothing(). */
void measure(struct cost *cost, operation op, void *state);
/* The same for an operation that one interrupt ends. Only the test machine can tell its cost. */
void measure_sleep(struct cost *cost, operation op);
void do_nothing(void *state);
void fill_branch_stack(void *state);

void subtract(struct cost *cost, const struct cost *baseline);

/* What the test machine's figures may come to on silicon, and at which prices. */
long estimate_cycles(const struct cost *cost);
void print_prices(void);

/* Says why there is no figure, and returns -1. */
int no_figure(struct cost *cost, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
