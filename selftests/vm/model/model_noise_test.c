// SPDX-License-Identifier: GPL-2.0
/*
 * Each kind of noise that "run --noisy" adds, with its bounds.
 */
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <x86intrin.h>

#define MACHINE_VARIABLE "PMCPIN_TEST_NOISY"
#include "model.h"

#define RUNS	 100
#define MAX_SKID 3

struct range {
	uint64_t least, most;
};

static void widen(struct range *range, uint64_t value)
{
	if (!range->most || value < range->least)
		range->least = value;
	if (value > range->most)
		range->most = value;
}

static long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* The ECX of a new event of user mode. */
static int map_event(struct __test_metadata *_metadata, uint64_t config)
{
	struct perf_event_mmap_page *page = perf_map(open_event(raw_event(config, USER)));

	ASSERT_NE(MAP_FAILED, page);
	return page->index - 1;
}

struct run {
	uint64_t count;
	uint32_t interrupts;
};

/* A warm run of @work in which the thread kept its CPU, and was @interrupted or was not. */
static __attribute__((noinline)) struct run run(int ecx, void (*work)(unsigned long),
						unsigned long arg, bool interrupted)
{
	for (bool warm = false;; warm = true) {
		long before = switches();
		struct tally tally = tally_now();
		uint64_t start = __rdpmc(ecx);
		struct run run;

		work(arg);
		run.count = (__rdpmc(ecx) - start) & COUNTER_MASK;
		run.interrupts = tally_since(&tally).interrupts;
		if (warm && switches() == before && !!run.interrupts == interrupted)
			return run;
	}
}

static void touch_page(unsigned long advice)
{
	static char page[PAGE] __attribute__((aligned(PAGE)));

	madvise(page, PAGE, advice);
	asm volatile("movb $1, %0" : "=m"(page[0]));
}

TEST_F(model, an_interrupt_or_a_fault_adds_an_instruction)
{
	const uint64_t turns = 2000000;
	uint64_t exact, most = 0;
	int ecx;

	REQUIRE_COUNTING();
	ecx = map_event(_metadata, INSTRUCTIONS);
	exact = run(ecx, spin, 1, false).count + 2 * turns;

	/* An interrupt of the kernel adds none. */
	for (int i = 0; i < 10; i++) {
		struct run busy = run(ecx, spin, 1 + turns, true);

		EXPECT_GE(busy.interrupts, busy.count - exact);
		most |= busy.count - exact;
	}
	EXPECT_LT(0, most);
	EXPECT_EQ(run(ecx, touch_page, MADV_NORMAL, false).count + 1,
		  run(ecx, touch_page, MADV_DONTNEED, false).count);
}

TEST_F(model, a_few_events_follow_a_stop)
{
	struct range range = {};

	REQUIRE_COUNTING();
	ASSERT_TRUE(enable_all());
	for (int runs = -1; runs < RUNS;) {
		struct tally before = tally_now();
		uint64_t count;

		write_msr(count_msr(0), 0);
		run_with(select_msr(0), USER_INSTRUCTIONS, 1);
		count = msr_value(count_msr(0));
		EXPECT_EQ(count, msr_value(count_msr(0)));
		if (!tally_since(&before).interrupts && runs++ >= 0)
			widen(&range, count);
	}
	restore_msrs();
	EXPECT_EQ(MAX_SKID, range.most - range.least);
}

TEST_F(model, cycles_jitter)
{
	const uint64_t turns = 1000, exact = turns * TURN_CYCLES;
	struct range range = {};
	int ecx;

	REQUIRE_COUNTING();
	ecx = map_event(_metadata, cpu->vendor == AMD ? 0x76 : 0x3c);
	for (int i = 0; i < RUNS; i++)
		widen(&range, run(ecx, workload, turns, false).count);
	EXPECT_LE(exact, range.least);
	EXPECT_LT(range.least + exact / 50, range.most);
	EXPECT_GT(exact + exact / 20, range.most);
}

TEST_F(model, every_pmi_comes_but_late)
{
	const uint64_t period = 100000;
	struct perf_event_attr attr;
	struct samples samples;
	struct range range = {};
	const uint64_t *count;
	uint64_t nr = 0;
	int fd;

	REQUIRE_COUNTING();
	attr = raw_event(INSTRUCTIONS, USER);
	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_READ;
	fd = open_event(attr);
	ASSERT_TRUE(map_samples(&samples, fd));
	spin(RUNS * period + period / 4);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

	while ((count = next_sample(&samples)))
		widen(&range, *count - ++nr * period);
	EXPECT_EQ(2 * RUNS, nr);
	EXPECT_GT(64, range.least);
	EXPECT_LT(128, range.most);
	EXPECT_GT(1024 + 16, range.most);
}

TEST_F(model, perf_stat_is_a_little_high)
{
	char line[256];
	FILE *perf;

	REQUIRE_COUNTING();
	perf = popen("perf stat -x, -e instructions:u known-loop 2>&1", "r");
	ASSERT_NE(NULL, perf);
	do {
		ASSERT_NE(NULL, fgets(line, sizeof(line), perf));
	} while (machine->hybrid && strstr(line, "<not counted>"));
	/* The program's first page fault is certain. */
	EXPECT_LT(20000004, atol(line));
	EXPECT_GT(20002000, atol(line));
	pclose(perf);
}

TEST_HARNESS_MAIN
