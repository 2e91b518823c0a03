// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU model's PEBS, through a debug store of the test's own and through perf.
 */
#include <elf.h>
#include <sys/ioctl.h>
#include <x86intrin.h>

#include "model.h"
#include "model_loops.h"

#define TSX_FORCE_ABORT 0x10f
#define PEBS_ENABLE	0x3f1
#define PEBS_DATA_CFG	0x3f2
#define DS_AREA		0x600

#define CYCLES		     0x3c
#define BRANCHES	     0xc4
#define PRECISE_INSTRUCTIONS 0x01c0

#define GROUP_GPRS    0x2
#define STATUS_BUFFER (1ULL << 62)
#define FIXED_0	      32
#define FIXED_0_USER  0x2

#define REQUIRE_PEBS() REQUIRE(cpu->pebs, "there is no PEBS")

static char lines[256] __attribute__((aligned(256)));

/* Which instruction of the loop is at @ip, or -1. */
static int step_at(uint64_t ip)
{
	for (int i = 0; i < TURN; i++) {
		if (loop_ips[i] == ip)
			return i;
	}
	return -1;
}

static volatile struct {
	uint64_t bts[4];
	uint64_t base, index, maximum, threshold;
	uint64_t reloads[48];
	uint64_t buffer[450];
} store __attribute__((aligned(PAGE)));

/* Where the kernel's direct map has @store, or zero. SMAP keeps PEBS from user addresses. */
static uint64_t store_in_kernel(void)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY), core = open("/proc/kcore", O_RDONLY);
	uint64_t physical;
	Elf64_Phdr part;
	Elf64_Ehdr elf;

	store.base = 0;
	if (mlock((void *)&store, sizeof(store)) ||
	    pread(pagemap, &physical, 8, (uintptr_t)&store / PAGE * 8) != 8 ||
	    read(core, &elf, sizeof(elf)) != sizeof(elf))
		return 0;

	physical = (physical & ((1ULL << 55) - 1)) * PAGE;
	for (int i = 0; i < elf.e_phnum; i++) {
		if (pread(core, &part, sizeof(part), elf.e_phoff + i * sizeof(part)) < 0)
			break;
		if (part.p_type == PT_LOAD && part.p_paddr != ~0ULL && physical >= part.p_paddr &&
		    physical - part.p_paddr < part.p_memsz)
			return part.p_vaddr + physical - part.p_paddr;
	}
	return 0;
}

static bool has_kpti(void)
{
	return !system("grep -qw pti /proc/cpuinfo");
}

/* In words. Adaptive records have the registers. */
static size_t record_size(void)
{
	return has_adaptive_pebs() ? 22 : 22 + cpu->pebs;
}

/* Makes room for @records, with the threshold out of reach, and stops the counters. */
static void use_store(struct __test_metadata *_metadata, int records)
{
	uint64_t address;

	REQUIRE_PEBS();
	REQUIRE(!has_kpti(), "user mode cannot reach the buffer; boot with nopti");

	address = store_in_kernel();
	ASSERT_NE(0, address);
	store.base = address + offsetof(typeof(store), buffer);
	store.index = store.base;
	store.maximum = store.base + 8 * records * record_size();
	store.threshold = store.maximum + 1;
	ASSERT_TRUE(change_msr(cpu->global_ctrl, 0) && change_msr(DS_AREA, address));
	if (cpu->tfa)
		ASSERT_TRUE(change_msr(TSX_FORCE_ABORT, 1));
	if (has_adaptive_pebs())
		ASSERT_TRUE(change_msr(PEBS_DATA_CFG, GROUP_GPRS));
}

static void sample_event(int i, uint64_t config, uint64_t period)
{
	store.reloads[i] = -period & COUNTER_MASK;
	change_msr(count_msr(i), store.reloads[i]);
	change_msr(select_msr(i), config | SELECT_USR | SELECT_ENABLE |
					  (has_adaptive_pebs() ? SELECT_ADAPTIVE : 0));
}

/* No core has precise distribution on counters 2 and 3. */
static void sample_instructions(int i, uint64_t period)
{
	sample_event(i, INSTRUCTIONS, period);
}

/* Returns the global status afterwards, and clears it. */
static uint64_t run_sampled(uint64_t counters, unsigned long turns)
{
	uint64_t status;

	write_msr(PEBS_ENABLE, counters);
	write_msr(cpu->global_ctrl, counters);
	load_loop(lines, turns);
	write_msr(cpu->global_ctrl, 0);
	write_msr(PEBS_ENABLE, 0);
	status = msr_value(cpu->status);
	write_msr(cpu->status_clear, status);
	return status;
}

struct record {
	uint64_t counters, ip, next_ip, rcx, tsc;
};

static struct record record_at(int i)
{
	const volatile uint64_t *word = store.buffer + i * record_size();

	if (has_adaptive_pebs())
		return (struct record){ word[2], word[1], word[5], word[7], word[3] };
	return (struct record){ word[18], word[22], word[1], word[4], word[24] };
}

/* The instructions from one record in the loop to another. RCX drops at the fourth. */
static int distance(struct record a, struct record b)
{
	return (a.rcx - b.rcx) * TURN + (step_at(b.ip) + 2) % TURN - (step_at(a.ip) + 2) % TURN;
}

TEST_F(model, records_are_one_more_than_the_period_apart)
{
	uint64_t before = __rdtsc();

	use_store(_metadata, 16);
	sample_instructions(2, 1001);
	EXPECT_EQ(0, run_sampled(0x4, 2100));
	restore_msrs();

	ASSERT_EQ(10 * 8 * record_size(), store.index - store.base);
	for (int i = 1; i < 10; i++) {
		struct record record = record_at(i);

		ASSERT_LE(0, step_at(record.ip));
		EXPECT_EQ(loop_ips[(step_at(record.ip) + 1) % TURN], record.next_ip);
		EXPECT_EQ(1002, distance(record_at(i - 1), record));
		EXPECT_EQ(0x4, record.counters);
		if (cpu->pebs >= 3)
			EXPECT_GT(__rdtsc() - before, record.tsc - before);
	}
}

/* The instructions from one record to the next, with counter @i reloaded with -@reload. */
static int spacing(int i, uint64_t config, uint64_t reload)
{
	store.index = store.base;
	sample_event(i, config, reload);
	run_sampled(1ULL << i, 3 * reload + 10);
	write_msr(select_msr(i), 0);
	return distance(record_at(1), record_at(2));
}

TEST_F(model, precise_distribution_records_the_overflowing_event)
{
	use_store(_metadata, 16);
	if (has_adaptive_pebs()) {
		EXPECT_EQ(256 * TURN, spacing(0, BRANCHES, 256));
		EXPECT_EQ(256 * TURN, spacing(0, BRANCHES, 255));
		EXPECT_EQ((cpu->core & (LNC | SKT) ? 300 : 301) * TURN, spacing(1, BRANCHES, 300));
		EXPECT_EQ(301 * TURN, spacing(2, BRANCHES, 300));
	} else {
		EXPECT_EQ(320, spacing(1, PRECISE_INSTRUCTIONS, 320));
		EXPECT_EQ(cpu->broadwell ? 301 : 300, spacing(1, PRECISE_INSTRUCTIONS, 300));
		EXPECT_EQ(cpu->core == HSW ? 65 : 64, spacing(1, PRECISE_INSTRUCTIONS, 64));
		EXPECT_EQ(321, spacing(1, INSTRUCTIONS, 320));
	}
	restore_msrs();
}

/* From each value close to its overflow, so that the system call that ends the run is hit too. */
TEST_F(model, cycles_skid_into_the_kernel_and_instructions_do_not)
{
	const uint64_t events[] = { INSTRUCTIONS, CYCLES };

	REQUIRE(has_adaptive_pebs(), "cycles cannot sample");
	use_store(_metadata, 16);
	for (int i = 0; i < 2; i++) {
		int in_kernel = 0;

		sample_event(2, events[i], 100000);
		for (uint64_t left = 1; left < 500; left++) {
			store.index = store.base;
			write_msr(count_msr(2), -left & COUNTER_MASK);
			run_sampled(0x4, 1);
			in_kernel += store.index != store.base && (int64_t)record_at(0).ip < 0;
		}
		EXPECT_EQ(events[i] == CYCLES, in_kernel > 0);
	}
	restore_msrs();
}

TEST_F(model, colliding_counters_share_a_record)
{
	const uint64_t expected[] = { 0x4, 0x8, 0x4, 0xc, 0x4 };

	use_store(_metadata, 16);
	sample_instructions(2, 1999);
	sample_instructions(3, 2999);
	run_sampled(0xc, 1700);
	restore_msrs();

	ASSERT_EQ(ARRAY_SIZE(expected) * 8 * record_size(), store.index - store.base);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		EXPECT_EQ(expected[i], record_at(i).counters);
}

TEST_F(model, only_format_2_names_a_counter_that_is_merely_armed)
{
	use_store(_metadata, 16);
	sample_instructions(2, 1000);
	sample_instructions(3, 1001);
	run_sampled(0xc, 300);
	restore_msrs();

	ASSERT_EQ(2 * 8 * record_size(), store.index - store.base);
	EXPECT_EQ(cpu->pebs == 2 ? 0xc : 0x4, record_at(0).counters);
	EXPECT_EQ(0x8, record_at(1).counters);
}

TEST_F(model, full_buffer_skips_record_and_reload)
{
	use_store(_metadata, 2);
	sample_instructions(2, 1000);
	EXPECT_EQ(STATUS_BUFFER | 0x4, run_sampled(0x4, 2000));
	EXPECT_GT(1000, msr_value(count_msr(2)) - (2000 * TURN - 3002));
	restore_msrs();

	EXPECT_EQ(store.maximum, store.index);
	EXPECT_EQ(0, store.buffer[2 * record_size()]);
}

TEST_F(model, fixed_counter_reloads_from_its_slot)
{
	REQUIRE(has_adaptive_pebs(), "fixed counters cannot sample");

	use_store(_metadata, 16);
	store.reloads[cpu->pebs == 4 ? 8 : 32] = -1000 & COUNTER_MASK;
	change_msr(FIXED_COUNT, -1000 & COUNTER_MASK);
	change_msr(FIXED_CTRL, FIXED_0_USER);
	run_sampled(1ULL << FIXED_0, 700);
	restore_msrs();

	/* Without its adaptive bit, a counter gets the basic group alone. */
	EXPECT_EQ(3 * 32, store.index - store.base);
	EXPECT_EQ(32ULL << 48, store.buffer[0]);
	EXPECT_EQ(1ULL << FIXED_0, store.buffer[2]);
}

TEST_F(model, sampling_registers_are_strict)
{
	EXPECT_EQ(!!cpu->pebs, msr_exists(PEBS_ENABLE));
	EXPECT_EQ(!!cpu->pebs, msr_exists(DS_AREA));
	EXPECT_EQ(has_adaptive_pebs(), msr_exists(PEBS_DATA_CFG));
	if (!cpu->pebs)
		return;

	EXPECT_EQ(cpu->pebs, msr_value(0x345) >> 8 & 0xf);
	EXPECT_EQ((1ULL << 47) - 1, writable_bits(DS_AREA));
	EXPECT_EQ(has_adaptive_pebs() ? all_enables() & ~ENABLE_METRICS : 0xf0000000f,
		  writable_bits(PEBS_ENABLE));
}

static struct perf_event_attr precise_event(uint64_t config, uint64_t period)
{
	struct perf_event_attr attr = raw_event(config, USER);

	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_IP;
	attr.precise_ip = 2;
	return attr;
}

/* Returns the number of PMIs. */
static uint32_t perf_sample(struct __test_metadata *_metadata, struct samples *samples,
			    struct perf_event_attr attr, unsigned long turns)
{
	uint32_t pmis = tally_now().pmis;
	int fd = open_event(attr);

	ASSERT_TRUE(map_samples(samples, fd));
	load_loop(lines, turns);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	return tally_now().pmis - pmis;
}

TEST_F(model, perf_samples_branches_at_either_threshold)
{
	REQUIRE_PEBS();

	/* Asking for a wake-up makes Linux interrupt at each record. */
	for (int each = 0; each < 2; each++) {
		struct perf_event_attr attr = precise_event(0xc4, 199);
		int expected = each ? 50 : 3000, hits = 0;
		struct samples samples;
		const uint64_t *ip;
		uint32_t pmis;

		attr.wakeup_events = each;
		pmis = perf_sample(_metadata, &samples, attr, 200 * expected);
		while ((ip = next_sample(&samples)))
			hits += *ip == loop_ips[TURN - 1];
		/* A switch between an overflow and its record loses that. */
		EXPECT_GE(2, abs(expected - hits));
		EXPECT_TRUE(each ? pmis >= hits : pmis < hits / 200) TH_LOG("%u PMIs", pmis);
	}
}

TEST_F(model, perf_samples_cycles)
{
	struct samples samples;
	const uint64_t *ip;
	int hits = 0;

	REQUIRE_PEBS();

	perf_sample(_metadata, &samples, precise_event(0x3c, 16000), 20500);
	while ((ip = next_sample(&samples)))
		hits += step_at(*ip) >= 0;
	EXPECT_EQ(20, hits);
}

struct load {
	uint64_t ip, address;
	union perf_sample_weight weight;
	union perf_mem_data_src source;
};

/* The records are 1001 loads apart. perf takes PMC0, which may have precise distribution. */
static struct perf_event_attr load_event(uint64_t config)
{
	struct perf_event_attr attr = precise_event(config, 1000 + has_adaptive_pebs());

	attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC;
	return attr;
}

TEST_F(model, perf_gets_the_address_of_each_load)
{
	const struct load *load;
	struct samples samples;
	int hits[2] = {};

	REQUIRE_PEBS();

	perf_sample(_metadata, &samples, load_event(0x81d0), 10250);
	while ((load = next_sample(&samples))) {
		int step = step_at(load->ip);

		ASSERT_TRUE(step == 0 || step == 1);
		EXPECT_EQ((uintptr_t)lines + SECOND_LOAD * step, load->address);
		hits[step]++;
	}
	EXPECT_EQ(10, hits[0]);
	EXPECT_EQ(10, hits[1]);
}

TEST_F(model, perf_gets_the_latency_of_slow_loads)
{
	struct perf_event_attr attr = load_event(cpu->core & ATOMS ? 0x05d0 : 0x01cd);
	const struct load *load;
	struct samples samples;
	int hits = 0, leader = -1, fd;

	REQUIRE_PEBS();

	/* Golden Cove gives data sources only beside this event. */
	if (cpu->core == GLC) {
		leader = open_event(raw_event(0x8203, USER));
		attr.pinned = 0;
	}
	attr.config1 = 50;
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
	ASSERT_TRUE(map_samples(&samples, fd));
	load_loop(lines, 10500);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

	for (; (load = next_sample(&samples)); hits++) {
		EXPECT_EQ(loop_ips[1], load->ip);
		EXPECT_EQ((uintptr_t)lines + SECOND_LOAD, load->address);
		EXPECT_EQ(200, load->weight.var1_dw);
		EXPECT_EQ(PERF_MEM_LVLNUM_RAM, (int)load->source.mem_lvl_num);
	}
	EXPECT_EQ(10, hits);
}

TEST_HARNESS_MAIN
