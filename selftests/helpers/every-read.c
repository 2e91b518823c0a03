// SPDX-License-Identifier: GPL-2.0
/*
 * An ordinary user of the library, which knows nothing of Valgrind. It reads in every way and
 * branches on every result, so that memcheck sees any that is undefined. If all is well it
 * prints whether its own SIGILL handler was replaced, what a turn of the workload counted, and
 * whether recording branches was refused on account of Valgrind.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <pmcpin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/workload.h"

#define TURNS 20000
#define NR    2

#define CHECK(condition) check(condition, __LINE__)

static struct pmcpin_set *set;
static sigjmp_buf escape;

static void check(int holds, int line)
{
	if (!holds)
		errx(1, "line %d does not hold", line);
}

static void on_fault(int number)
{
	siglongjmp(escape, number);
}

/* The signal that @code raises, or 0. */
static int signal_from(void (*code)(void))
{
	int number = sigsetjmp(escape, 1);

	if (!number)
		code();
	return number;
}

static void illegal(void)
{
	__builtin_trap();
}

static void read_bare(void)
{
	pmcpin_rdpmc(PMCPIN_PMC(0));
}

static uint64_t checked(unsigned int index)
{
	uint64_t values[NR];

	CHECK(!pmcpin_read(set, values, NR));
	return values[index];
}

static uint64_t since_open(unsigned int index, uint64_t raw)
{
	return pmcpin_delta(set, index, pmcpin_page(set)->counters[index].base, raw);
}

/* A bare read into registers that memcheck holds to be undefined, as they may be by chance. */
static uint64_t read_over_garbage(uint32_t ecx)
{
	void *garbage = malloc(sizeof(uint32_t));
	uint32_t low, high;

	asm volatile("mov (%3), %0; mov (%3), %1; rdpmc"
		     : "=&a"(low), "=&d"(high)
		     : "c"(ecx), "r"(garbage)
		     : "memory");
	free(garbage);
	return (uint64_t)high << 32 | low;
}

static void check_reads_agree(unsigned int index)
{
	uint32_t ecx = pmcpin_ecx(set, index);
	uint64_t counts[8], raw[NR], totals[NR];

	counts[0] = checked(index);
	counts[1] = since_open(index, pmcpin_rdpmc(ecx));
	counts[2] = since_open(index, pmcpin_rdpmc_lfence(ecx));
	counts[3] = since_open(index, pmcpin_rdpmc_serial(ecx));
	pmcpin_rdpmc_array(pmcpin_ecx_array(set), raw, NR);
	counts[4] = since_open(index, raw[index]);
	CHECK(!pmcpin_totals(set, totals, NR, NULL));
	counts[5] = totals[index];
	counts[6] = since_open(index, read_over_garbage(ecx));
	counts[7] = checked(index);

	for (int i = 0; i < 7; i++)
		CHECK(counts[i] < counts[i + 1]);
}

static void check_control(void)
{
	uint64_t stopped;

	CHECK(!pmcpin_stop(set));
	stopped = checked(0);
	workload(TURNS);
	CHECK(checked(0) == stopped);
	CHECK(!pmcpin_reset(set));
	CHECK(checked(0) == 0);
	CHECK(!pmcpin_start(set));
}

static void *check_other_thread(void *unused)
{
	uint64_t values[NR];

	CHECK(pmcpin_read(set, values, NR) == -EPERM);
	CHECK(!pmcpin_can_rdpmc());
	return NULL;
}

static MEASURED uint64_t measure(unsigned long turns)
{
	struct pmcpin_meter meter;

	pmcpin_meter_init(&meter, set);
	pmcpin_meter_resume(&meter, NR);
	workload(turns);
	pmcpin_meter_pause(&meter, NR);
	return meter.totals[0];
}

int main(void)
{
	struct pmcpin_error why;
	struct sigaction action;
	pthread_t thread;
	uint64_t count;
	int refused;

	signal(SIGILL, on_fault);
	signal(SIGSEGV, on_fault);
	CHECK(!pmcpin_can_rdpmc());
	if (pmcpin_open(&set, "instructions,branches", 0, &why))
		errx(1, "%s", why.text);
	CHECK(pmcpin_can_rdpmc());
	CHECK(!signal_from(read_bare));
	CHECK(signal_from(illegal) == SIGILL);
	signal(SIGSEGV, SIG_DFL);

	check_reads_agree(0);
	check_reads_agree(1);
	check_control();
	CHECK(!pthread_create(&thread, NULL, check_other_thread, NULL));
	CHECK(!pthread_join(thread, NULL));

	/* The first run pays for translating the code, if anything does that. */
	measure(TURNS);
	count = measure(2 * TURNS) - measure(TURNS);
	refused = pmcpin_branches_record(set, PMCPIN_BRANCHES_ANY, &why) == -EOPNOTSUPP &&
		  strstr(why.text, "under Valgrind");

	CHECK(!pmcpin_close(set));
	CHECK(!pmcpin_can_rdpmc());
	signal(SIGSEGV, on_fault);
	CHECK(signal_from(read_bare));

	sigaction(SIGILL, NULL, &action);
	printf("%d %" PRIu64 " %d\n", action.sa_handler != on_fault, (count + TURNS / 2) / TURNS,
	       refused);
	return 0;
}
