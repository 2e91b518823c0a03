// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU model's last branch records, through their registers and through perf.
 */
#include <signal.h>
#include <sys/ioctl.h>

#include "model.h"
#include "model_loops.h"

#define DEBUGCTL   0x1d9
#define LBR_TOS	   0x1c9
#define ARCH_DEPTH 0x14cf

#define MAX_DEPTH    32
#define TOP_BIT	     (1ULL << 63)
#define CYCLES_VALID (1ULL << 60)
#define AMD_VALID    (1ULL << 63)
#define AMD_SPEC     (1ULL << 62)
#define AMD_ERRATUM  (1ULL << 61)

#define REQUIRE_LBR() REQUIRE(cpu->lbr, "there is no LBR")

static const struct stack {
	unsigned int depth, stride;
	uint32_t from, to, info, filter, enable;
	uint64_t on, filter_bits, call_stack;
} stacks[] = {
	[LBR_FLAGS] = { 16, 1, 0x680, 0x6c0, 0, 0x1c8, DEBUGCTL, 1, 0x3ff, 0x200 },
	[LBR_INFO] = { 32, 1, 0x680, 0x6c0, 0xdc0, 0x1c8, DEBUGCTL, 1, 0x3ff, 0x200 },
	[LBR_ARCH] = { 32, 1, 0x1500, 0x1600, 0x1200, 0x14ce, 0x14ce, 1, 0x7f000f, 0x8 },
	[LBR_AMD] = { 16, 2, 0xc0010300, 0xc0010301, 0, 0xc000010e, 0xc000010f, 0x40, 0x1ff },
};

#define STACK (&stacks[cpu->lbr])

/* As the registers read. */
struct entry {
	uint64_t from, to, info;
};

static uint64_t address(uint64_t value)
{
	return (int64_t)(value << 16) >> 16;
}

/* Records the @kinds of branch that end in user mode. */
static uint64_t user_filter(unsigned int kinds)
{
	static const int suppress[] = { 2, 6, 7, 4, 3, 5, 8 };
	static const int enable[] = { 16, 18, 17, 20, 19, 21, 22 };
	uint64_t filter = cpu->lbr == LBR_ARCH ? 0x4 : 0x1fd;

	for (int kind = 0; kind <= FAR; kind++) {
		if (kinds & 1 << kind)
			filter ^= 1 << (cpu->lbr == LBR_ARCH ? enable : suppress)[kind];
	}
	return filter;
}

static struct entry read_entry(unsigned int age)
{
	unsigned int at = age * STACK->stride;

	if (STACK->enable == DEBUGCTL)
		at = (msr_value(LBR_TOS) - age) % STACK->depth;
	return (struct entry){ msr_value(STACK->from + at), msr_value(STACK->to + at),
			       STACK->info ? msr_value(STACK->info + at) : 0 };
}

/* Takes the chain, uninterrupted. Returns the number of @entries, which are newest first. */
static unsigned int record(uint64_t filter, struct entry *entries)
{
	unsigned int count = 0;
	struct tally start;
	uint64_t on, off;

	change_msr(STACK->filter, filter);
	off = msr_value(STACK->enable);
	on = off | STACK->on;
	do {
		for (unsigned int i = 0; i < STACK->depth; i++) {
			write_msr(STACK->from + i * STACK->stride, 0);
			write_msr(STACK->to + i * STACK->stride, 0);
		}
		start = tally_now();
		run_chain(msr_fd, &on, &off, STACK->enable);
	} while (tally_since(&start).interrupts);
	restore_msrs();

	for (; count < STACK->depth && read_entry(count).to; count++)
		entries[count] = read_entry(count);
	return count;
}

static bool is_stray(const struct entry *entry)
{
	return cpu->lbr == LBR_AMD && (entry->to & (AMD_VALID | AMD_ERRATUM)) != AMD_VALID;
}

static void expect_chain(struct __test_metadata *_metadata, unsigned int kinds)
{
	struct entry entries[MAX_DEPTH];
	int age = record(user_filter(kinds), entries);

	for (const struct branch *branch = chain; branch < chain + CHAIN; branch++) {
		const struct entry *entry;

		if (!(kinds & 1 << branch->kind))
			continue;
		do {
			ASSERT_LT(0, age) TH_LOG("kinds %#x", kinds);
			entry = &entries[--age];
		} while (is_stray(entry));
		EXPECT_EQ(branch->from, address(entry->from));
		EXPECT_EQ(branch->to, address(entry->to));
		EXPECT_EQ(branch->mispredicted, (STACK->info ? entry->info : entry->from) >> 63);
		if (cpu->lbr == LBR_ARCH)
			EXPECT_EQ(branch->kind, entry->info >> 56 & 0xf);
	}
	EXPECT_EQ(0, age);
}

TEST_F(model, each_filter_records_its_branches)
{
	REQUIRE_LBR();

	expect_chain(_metadata, (1 << FAR) - 1);
	for (int kind = 0; kind < FAR; kind++)
		expect_chain(_metadata, 1 << kind);
}

TEST_F(model, return_to_user_mode_is_recorded_but_not_the_entry)
{
	struct entry entries[MAX_DEPTH];

	REQUIRE_LBR();

	ASSERT_EQ(1, record(user_filter(1 << FAR), entries));
	EXPECT_EQ(chain[0].from, address(entries[0].to));
	EXPECT_GT(0, (int64_t)address(entries[0].from));
	EXPECT_EQ(cpu->lbr == LBR_ARCH, entries[0].from == ~0ULL);
	if (cpu->lbr != LBR_FLAGS)
		return;

	/* The TSX flags are clear, and so the value cannot be written back. */
	EXPECT_EQ(0x1f, entries[0].from >> 56);
	EXPECT_FALSE(write_msr(STACK->from, entries[0].from));
	EXPECT_TRUE(write_msr(STACK->from, entries[0].from | 3ULL << 61));
}

TEST_F(model, cycles_are_those_since_the_last_entry)
{
	struct entry entries[MAX_DEPTH];

	REQUIRE(STACK->info, "entries have no cycles");

	/* Between the returns: lea, call and ret, of which two are taken. */
	ASSERT_EQ(2, record(user_filter(1 << RETURN), entries));
	EXPECT_EQ(3 * 3 + 2, entries[0].info & 0xffff);
	EXPECT_EQ(cpu->lbr == LBR_ARCH, !!(entries[0].info & CYCLES_VALID));
	EXPECT_EQ(0, entries[1].info & CYCLES_VALID);
}

TEST_F(model, call_stack_keeps_only_open_calls)
{
	unsigned int kinds = 1 << CALL | 1 << INDIRECT_CALL | 1 << RETURN;
	struct entry entries[MAX_DEPTH];

	REQUIRE(STACK->call_stack, "there is no call-stack mode");

	ASSERT_EQ(1, record(user_filter(kinds) | STACK->call_stack, entries));
	EXPECT_EQ(chain[CHAIN - 1].from, entries[0].from);
}

TEST_F(model, amd_has_stray_entries)
{
	struct entry entries[MAX_DEPTH];

	REQUIRE(cpu->lbr == LBR_AMD, "only LbrExtV2 has them");

	ASSERT_EQ(5, record(user_filter(1 << JUMP), entries));
	EXPECT_EQ(chain[CHAIN - 2].from | AMD_VALID | AMD_ERRATUM, entries[1].to);
	EXPECT_EQ(chain[CHAIN - 3].from | AMD_SPEC, entries[3].to);
}

TEST_F(model, idle_erases_only_intels_stack)
{
	REQUIRE_LBR();

	ASSERT_TRUE(write_msr(STACK->from, 0x1000));
	for (int i = 0; i < 20 && msr_value(STACK->from); i++)
		usleep(5000);
	EXPECT_EQ(cpu->vendor == AMD ? 0x1000 : 0, msr_value(STACK->from));
}

static void ignore(int signal)
{
}

TEST_F(model, debug_exception_stops_only_intels_stack)
{
	REQUIRE_LBR();

	signal(SIGTRAP, ignore);
	ASSERT_TRUE(change_msr(STACK->enable, msr_value(STACK->enable) | STACK->on));
	asm volatile("int3");
	EXPECT_EQ(STACK->on, msr_value(STACK->enable) & STACK->on);
	asm volatile(".byte 0xf1"); /* int1 */
	EXPECT_EQ(cpu->vendor == AMD ? STACK->on : 0, msr_value(STACK->enable) & STACK->on);
	restore_msrs();
}

TEST_F(model, branch_registers_are_strict)
{
	uint64_t value;

	EXPECT_EQ(STACK->enable == DEBUGCTL, msr_exists(LBR_TOS));
	EXPECT_EQ(cpu->lbr == LBR_INFO, msr_exists(0xdc0));
	EXPECT_EQ(cpu->lbr == LBR_ARCH, msr_exists(ARCH_DEPTH));
	EXPECT_EQ(cpu->lbr == LBR_AMD, msr_exists(0xc000010f));
	if (!cpu->lbr)
		return;

	EXPECT_EQ(STACK->filter_bits, writable_bits(STACK->filter));
	EXPECT_EQ(cpu->vendor == INTEL ? 0x5803 : 0x183f, writable_bits(DEBUGCTL));
	EXPECT_EQ((1ULL << 47) - 1 + (STACK->info ? 0 : TOP_BIT), writable_bits(STACK->from));
	if (STACK->depth < MAX_DEPTH && STACK->stride == 1)
		EXPECT_FALSE(msr_exists(STACK->from + STACK->depth));
	if (cpu->lbr != LBR_ARCH)
		return;

	EXPECT_FALSE(write_msr(ARCH_DEPTH, 24));
	EXPECT_TRUE(write_msr(STACK->to, 0x1000) && change_msr(ARCH_DEPTH, 8));
	EXPECT_EQ(0, msr_value(STACK->to));
	EXPECT_EQ(-1, pread(msr_fd, &value, sizeof(value), STACK->to + 8));
	restore_msrs();
}

struct sample {
	uint64_t count;
	struct perf_branch_entry entries[];
};

static bool sample_chains(struct samples *samples, uint64_t branch_type, int precise)
{
	struct perf_event_attr attr = raw_event(INSTRUCTIONS, USER);
	uint64_t value = 0, debugctl = msr_value(DEBUGCTL);
	int fd;

	attr.sample_period = 1009;
	attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = branch_type;
	attr.precise_ip = precise;
	fd = open_event(attr);
	if (!map_samples(samples, fd))
		return false;
	for (int i = 0; i < 1000; i++)
		run_chain(-1, &value, &value, 0);
	/* With architectural LBR, Linux leaves the freeze on PMI set. */
	return !ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) && write_msr(DEBUGCTL, debugctl);
}

/* Whether the chain is in @sample, whole and in order. */
static bool holds_chain(const struct sample *sample)
{
	const struct branch *next = chain;

	for (int age = sample->count - 1; age >= 0 && next < chain + CHAIN; age--) {
		const struct perf_branch_entry *entry = &sample->entries[age];

		if (entry->from == entry->to) /* AMD's wrong path */
			continue;
		if (entry->from == next->from && entry->to == next->to &&
		    entry->mispred == next->mispredicted)
			next++;
		else
			next = chain;
	}
	return next == chain + CHAIN;
}

TEST_F(model, perf_samples_the_chain)
{
	REQUIRE_LBR();

	/* Adaptive PEBS has the stack in its records. */
	for (int precise = 0; precise <= 2 * has_adaptive_pebs(); precise += 2) {
		const struct sample *sample;
		struct samples samples;
		int whole = 0;

		ASSERT_TRUE(sample_chains(&samples, PERF_SAMPLE_BRANCH_ANY, precise));
		while ((sample = next_sample(&samples)))
			whole += holds_chain(sample);
		EXPECT_LT(0, whole);
	}
}

TEST_F(model, pmi_freezes_the_stack)
{
	uint64_t type =
		PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL;
	int in_user_mode = 0, total = 0;
	const struct sample *sample;
	struct samples samples;

	REQUIRE_LBR();

	/* Otherwise the handler's own branches would be the newest. */
	ASSERT_TRUE(sample_chains(&samples, type, 0));
	for (; (sample = next_sample(&samples)); total++)
		in_user_mode += sample->count && (int64_t)sample->entries[0].to > 0;
	EXPECT_LT(total / 2, in_user_mode);
}

TEST_HARNESS_MAIN
