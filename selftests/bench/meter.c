// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

#include "lib/machine.h"
#include "lib/tally.h"
#include "lib/workload.h"
#include "meter.h"

#define WARM_UP	     10
#define COUNTED_RUNS 21
#define SLEPT_RUNS   101
#define TRIES	     5 /* for each run that is wanted */
#define MAX_SECONDS  10
#define TIMED_RUNS   200
#define USER_IPC     4 /* the kernel's is taken to be 1 */

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* By nearest rank. */
static long percentile(long *values, unsigned int nr, unsigned int percent)
{
	qsort(values, nr, sizeof(*values), compare);
	return values[(nr * percent + 99) / 100 - 1];
}

static MEASURED struct tally count_once(operation op, void *state)
{
	struct tally start = tally_now();

	op(state);
	return tally_since(&start);
}

static void count(struct cost *cost, operation op, void *state, bool sleeps)
{
	unsigned int nr = 0, wanted = sleeps ? SLEPT_RUNS : COUNTED_RUNS;
	unsigned int tries = TRIES * wanted;
	long runs[MEDIAN][SLEPT_RUNS];

	runs[INSTRUCTIONS][0] = LONG_MAX;
	do {
		uint32_t cr4_reads = tally_cr4_reads();
		struct tally tally = count_once(op, state);
		bool hit = tally.interrupts != sleeps;

		if (hit && (nr || tally.user + tally.kernel > runs[INSTRUCTIONS][0]))
			continue;
		runs[CR4_READS][nr] = tally_cr4_reads() - cr4_reads;
		runs[INSTRUCTIONS][nr] = tally.user + tally.kernel;
		runs[IN_KERNEL][nr] = tally.kernel;
		runs[RDPMCS][nr] = tally.rdpmcs;
		runs[RDMSRS][nr] = tally.rdmsrs;
		runs[WRMSRS][nr] = tally.wrmsrs;
		runs[CR4_WRITES][nr] = tally.cr4_writes;
		nr += !hit;
	} while (nr < wanted && --tries);

	/* Up to half of all sleeps also do some of the scheduler's housekeeping. */
	for (int column = 0; column < MEDIAN; column++)
		cost->value[column] = percentile(runs[column], nr ?: 1, sleeps ? 25 : 50);
	cost->upper_bound = !nr;
	cost->valid = true;
}

static MEASURED long time_once(operation op, void *state)
{
	unsigned long long start;

	_mm_lfence();
	start = __rdtsc();
	_mm_lfence();
	for (unsigned int i = 0; i < CALLS_PER_RUN; i++) {
		op(state);
		_mm_lfence();
	}
	return __rdtsc() - start;
}

static void time_runs(struct cost *cost, operation op, void *state)
{
	time_t deadline = time(NULL) + MAX_SECONDS;
	long runs[TIMED_RUNS];
	unsigned int nr = 0;

	do {
		runs[nr++] = time_once(op, state);
	} while (nr < TIMED_RUNS && time(NULL) < deadline);
	cost->value[MEDIAN] = percentile(runs, nr, 50);
	cost->value[P99] = percentile(runs, nr, 99);
	cost->valid = true;
}

void measure(struct cost *cost, operation op, void *state)
{
	for (unsigned int i = 0; i < WARM_UP; i++)
		op(state);
	if (emulated())
		count(cost, op, state, false);
	else
		time_runs(cost, op, state);
}

void measure_sleep(struct cost *cost, operation op)
{
	if (emulated())
		count(cost, op, NULL, true);
	else
		no_figure(cost, "a sleep is not timed, since its length hides the cost");
}

void do_nothing(void *state)
{
}

void fill_branch_stack(void *state)
{
	workload(5);
}

void subtract(struct cost *cost, const struct cost *baseline)
{
	if (cost->valid && !baseline->valid)
		*cost = *baseline;
	for (int column = 0; column < NR_COLUMNS; column++)
		cost->value[column] -= baseline->value[column == P99 ? MEDIAN : column];
}

/* In cycles; docs/cost.md has the sources. */
static long price(enum column column)
{
	static const long intel[MEDIAN] = { [RDPMCS] = 28, 49, 149, 6, 200 };
	static const long amd[MEDIAN] = { [RDPMCS] = 28, 149, 234, 6, 200 };

	return (__builtin_cpu_is("amd") ? amd : intel)[column];
}

void print_prices(void)
{
	printf("Cycles assumed: rdpmc %ld, rdmsr %ld, wrmsr %ld, CR4 read %ld, CR4 write %ld; ",
	       price(RDPMCS), price(RDMSRS), price(WRMSRS), price(CR4_READS), price(CR4_WRITES));
	printf("an instruction 1, or 1/%d in user mode.\n", USER_IPC);
	printf("They are from other CPUs and MSRs, or guessed; docs/cost.md has the sources.\n\n");
}

long estimate_cycles(const struct cost *cost)
{
	const long *value = cost->value;
	long cycles = value[IN_KERNEL] + (value[INSTRUCTIONS] - value[IN_KERNEL]) / USER_IPC;

	for (enum column column = RDPMCS; column < MEDIAN; column++)
		cycles += value[column] * price(column);
	return cycles;
}

int no_figure(struct cost *cost, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cost->why_not, sizeof(cost->why_not), format, arguments);
	va_end(arguments);
	cost->valid = false;
	return -1;
}
