// SPDX-License-Identifier: GPL-2.0
/*
 * What the PMU model counts, with Linux's perf as the reference.
 */
#include <sys/ioctl.h>
#include <x86intrin.h>

#include "model.h"

#define WORKLOAD_MAX_BYTES 128

static const struct model_event {
	enum core cores;
	uint64_t config;
	uint64_t per_turn;
	enum {
		GENERAL,
		EITHER,
		FIXED
	} counter;
} events[] = {
	{ ANY_INTEL, 0x00c0, TURN_INSTRUCTIONS, EITHER },
	{ ANY_INTEL, 0x00c4, 13, GENERAL },
	{ ANY_INTEL, 0x003c, TURN_CYCLES, EITHER },
	{ ANY_INTEL, 0x013c, 2 * TURN_INSTRUCTIONS, GENERAL },
	{ ANY_INTEL, 0x0300, 2 * TURN_INSTRUCTIONS, FIXED },
	{ NOT_ATOMS, 0x20c4, TURN_NEAR_TAKEN, GENERAL },
	{ NOT_ATOMS, 0x10c4, 4, GENERAL },
	{ NOT_ATOMS, 0x02c4, 3, GENERAL },
	{ NOT_ATOMS, 0x08c4, 2, GENERAL },
	{ HSW | SKL, 0x01c4, 5, GENERAL },
	{ GLC, 0x01c4, 1, GENERAL },
	{ GLC, 0x11c4, 5, GENERAL },
	{ LNC, 0x01c4 | 1ULL << 40, 1, GENERAL },
	{ LNC, 0x11c4 | 1ULL << 40, 5, GENERAL },
	{ ATOMS, 0x7ec4, 5, GENERAL },
	{ ATOMS, 0xfec4, 1, GENERAL },
	{ ATOMS, 0xf9c4, 3, GENERAL },
	{ ATOMS, 0xf7c4, 2, GENERAL },
	{ ATOMS, 0xc0c4, TURN_NEAR_TAKEN, GENERAL },
	{ ATOMS, 0x80c4, TURN_NEAR_TAKEN + 1, GENERAL },
	{ SKT, 0x7fc4, 4, GENERAL },
	{ ZEN, 0xc0, TURN_INSTRUCTIONS, GENERAL },
	{ ZEN, 0xc2, 13, GENERAL },
	{ ZEN, 0xc4, TURN_NEAR_TAKEN + 1, GENERAL },
	{ ZEN, 0xd1, 5, GENERAL },
	{ ZEN, 0xc8, 2, GENERAL },
	{ ZEN, 0x76, TURN_CYCLES, GENERAL },
};

static const struct model_event *next_event(const struct model_event *event)
{
	event = event ? event + 1 : events;
	while (event < events + ARRAY_SIZE(events)) {
		if (event->cores & cpu->core)
			return event;
		event++;
	}
	return NULL;
}

struct cost {
	struct tally tally;
	uint64_t count;
};

/*
 * What a warm, uninterrupted run of @work adds to the tallies and, unless @ecx
 * is negative, to that counter.
 */
static __attribute__((noinline)) struct cost quiet_cost(void (*work)(unsigned long),
							unsigned long arg, int ecx)
{
	for (bool warm = false;; warm = true) {
		struct tally before = tally_now();
		uint64_t start = ecx < 0 ? 0 : __rdpmc(ecx);
		struct cost cost;

		work(arg);
		cost.count = ecx < 0 ? 0 : (__rdpmc(ecx) - start) & COUNTER_MASK;
		cost.tally = tally_since(&before);
		if (warm && !cost.tally.interrupts)
			return cost;
	}
}

static void system_call(unsigned long number)
{
	syscall(number);
}

TEST_F_TIMEOUT(model, perf_stat_counts_known_loop, 120)
{
	const char *want = !cpu->vendor ? "<not supported>" : cpu->dead ? "0" : "20000004";
	FILE *perf = popen("perf stat -x, -e instructions:u known-loop 2>&1", "r");
	char line[256];

	ASSERT_NE(NULL, perf);
	/* A hybrid CPU has a line for the type of core that the loop did not run on. */
	do {
		ASSERT_NE(NULL, fgets(line, sizeof(line), perf));
	} while (machine->hybrid && strstr(line, "<not counted>"));
	line[strcspn(line, ",")] = '\0';
	EXPECT_STREQ(want, line);
	pclose(perf);
}

TEST_F(model, every_event_is_exact_on_every_counter)
{
	/* Those below the first hole: Linux 6.12 reads CPUID leaf 0x23 on hybrids alone. */
	int general = __builtin_ctz(~cpu->general);

	REQUIRE_COUNTING();

	for (const struct model_event *e = next_event(NULL); e; e = next_event(e)) {
		int n = (e->counter != FIXED ? general : 0) + (e->counter != GENERAL);
		int fds[MAX_COUNTERS];

		for (int i = 0; i < n; i++)
			fds[i] = open_event(raw_event(e->config, USER));
		for (int i = 0; i < n; i++) {
			uint64_t count = perf_count_net(fds[i], 1000);

			EXPECT_EQ(1000 * e->per_turn, count)
			TH_LOG("event %#lx, copy %d", e->config, i);
		}
		for (int i = 0; i < n; i++)
			close(fds[i]);
	}
}

TEST_F(model, other_events_count_nothing)
{
	/* Another event, unit mask or counter mask; edge; invert. */
	const uint64_t configs[] = { 0xc5, 0x80c0, 0x10000c0, 0x400c0, 0x8000c0 };

	REQUIRE_COUNTING();

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		int fd = open_event(raw_event(configs[i], USER | KERNEL));

		workload(100);
		EXPECT_EQ(0, perf_read(fd)) TH_LOG("event %#lx", configs[i]);
		close(fd);
	}
}

TEST_F(model, rings_are_counted_apart)
{
	REQUIRE_COUNTING();

	for (const struct model_event *e = next_event(NULL); e; e = next_event(e)) {
		struct cost call[(USER | KERNEL) + 1];

		for (int rings = USER; rings <= (USER | KERNEL); rings++) {
			int fd = open_event(raw_event(e->config, rings));
			struct perf_event_mmap_page *page = perf_map(fd);

			ASSERT_NE(MAP_FAILED, page);
			call[rings] = quiet_cost(system_call, SYS_getpid, page->index - 1);
			EXPECT_EQ(rings == KERNEL, !quiet_cost(workload, 9, page->index - 1).count);
			munmap(page, 2 * PAGE);
			close(fd);
		}
		EXPECT_LT(0, call[KERNEL].count);
		EXPECT_EQ(call[USER].count + call[KERNEL].count, call[USER | KERNEL].count);
		if (e->config == INSTRUCTIONS)
			EXPECT_EQ(call[KERNEL].tally.kernel, call[KERNEL].count);
	}
}

static void touch_page(unsigned long advice)
{
	static char page[PAGE] __attribute__((aligned(PAGE)));

	madvise(page, PAGE, advice);
	asm volatile("movb $1, %0" : "=m"(page[0]));
}

static void pause_and_fill(unsigned long bytes)
{
	static char buffer[1 << 17];
	char *to = buffer;

	asm volatile("pause; rep stosb" : "+D"(to), "+c"(bytes) : : "memory");
}

TEST_F(model, restarted_instructions_retire_once)
{
	EXPECT_EQ(quiet_cost(touch_page, MADV_NORMAL, -1).tally.user,
		  quiet_cost(touch_page, MADV_DONTNEED, -1).tally.user);
	/* QEMU restarts a string instruction every 65,536 elements. */
	EXPECT_EQ(quiet_cost(pause_and_fill, 0, -1).tally.user,
		  quiet_cost(pause_and_fill, 65540, -1).tally.user);
}

TEST_F(model, every_overflow_is_sampled_within_a_block)
{
	const uint64_t samples = 3, turns = 20000;

	REQUIRE_COUNTING();

	for (const struct model_event *e = next_event(NULL); e; e = next_event(e)) {
		struct perf_event_attr attr = raw_event(e->config, USER);
		struct perf_event_mmap_page *page;
		uint32_t pmis = tally_now().pmis;
		struct {
			struct perf_event_header header;
			uint64_t ip, count;
		} *sample;
		int fd;

		attr.sample_period = turns * e->per_turn + 1;
		attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ;
		fd = open_event(attr);
		page = perf_map(fd);
		ASSERT_NE(MAP_FAILED, page);
		workload(samples * turns + turns / 2);
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

		EXPECT_EQ(samples, tally_now().pmis - pmis);
		ASSERT_EQ(samples * sizeof(*sample), page->data_head);
		sample = (void *)((char *)page + PAGE);
		for (uint64_t i = 1; i <= samples; i++, sample++) {
			EXPECT_GT(WORKLOAD_MAX_BYTES, sample->ip - (uintptr_t)workload);
			EXPECT_GT(e->per_turn, sample->count - i * attr.sample_period);
		}
		munmap(page, 2 * PAGE);
		close(fd);
	}
}

TEST_F(model, overflow_in_the_kernel_interrupts)
{
	const uint64_t period = 200000;

	REQUIRE_COUNTING();

	for (int rings = KERNEL; rings <= (USER | KERNEL); rings++) {
		struct perf_event_attr attr = raw_event(INSTRUCTIONS, rings);
		uint32_t before = tally_now().pmis, pmis;
		uint64_t count;
		int fd;

		attr.sample_period = period;
		fd = open_event(attr);
		ASSERT_LE(0, fd);
		/* Go on if the last overflow may have come between the two readings. */
		do {
			for (int i = 0; i < 20000; i++)
				system_call(SYS_getpid);
			pmis = tally_now().pmis - before;
			count = perf_read(fd);
		} while (count && count % period < period / 2);
		EXPECT_LE(3, pmis);
		EXPECT_EQ(count / period, pmis);
		close(fd);
	}
}

/* One read, and two writes that change nothing, of IA32_SYSENTER_CS. */
static void access_msr(unsigned long times)
{
	while (times--) {
		uint64_t value = msr_value(0x174);

		write_msr(0x174, value);
		write_msr(0x174, value);
	}
}

TEST_F(model, tallies_are_exact)
{
	struct tally once = quiet_cost(workload, 1, -1).tally;
	struct tally more = quiet_cost(workload, 101, -1).tally;
	struct tally msrs = quiet_cost(access_msr, 2, -1).tally;
	uint32_t interrupts = tally_now().interrupts;

	EXPECT_EQ(100 * TURN_INSTRUCTIONS, more.user - once.user);
	EXPECT_EQ(0, more.kernel);
	EXPECT_EQ(2, msrs.rdmsrs);
	EXPECT_EQ(4, msrs.wrmsrs);
	usleep(1000);
	EXPECT_LT(0, tally_now().interrupts - interrupts);
}

TEST_F(model, rdpmc_and_its_permission_are_tallied)
{
	struct perf_event_mmap_page *page;
	uint32_t before;
	int fd;

	REQUIRE_PMU();

	fd = open_event(raw_event(INSTRUCTIONS, USER));
	before = tally_now().cr4_writes;
	page = perf_map(fd);
	ASSERT_NE(MAP_FAILED, page);
	EXPECT_LT(0, tally_now().cr4_writes - before);
	EXPECT_EQ(2, quiet_cost(workload, 1, page->index - 1).tally.rdpmcs);
}

TEST_HARNESS_MAIN
