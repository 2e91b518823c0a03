// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU model's registers: what they hold, and what they refuse.
 */
#include "lib/rdpmc.h"
#include "model.h"

#define APIC_BASE	  0xfee00000
#define LVTPC		  0x340
#define LVT_MASKED	  0x10000
#define RESCHEDULE_VECTOR 0xfd /* Linux takes it at any time, to no effect */

/* Runs counter 0 from @start, and returns where it stops. */
static uint64_t count_from(uint64_t start, uint64_t select, uint64_t global_ctrl)
{
	uint64_t old = msr_value(cpu->global_ctrl);

	if (cpu->global_ctrl)
		write_msr(cpu->global_ctrl, global_ctrl);
	write_msr(cpu->count, start);
	write_msr(cpu->select, select);
	spin(100);
	write_msr(cpu->select, 0);
	if (cpu->global_ctrl)
		write_msr(cpu->global_ctrl, old);
	return msr_value(cpu->count);
}

TEST_F(model, counters_wrap_at_48_bits)
{
	uint32_t pmis = tally_now().pmis;

	REQUIRE_COUNTING();

	EXPECT_GT(10000, count_from(COUNTER_MASK - 9, USER_INSTRUCTIONS, 1));
	EXPECT_EQ(pmis, tally_now().pmis);
	if (cpu->status) {
		EXPECT_EQ(1, msr_value(cpu->status));
		EXPECT_TRUE(write_msr(cpu->status_clear, 1));
	}
	if (!cpu->narrow)
		EXPECT_EQ(1, count_from(UINT32_MAX - 9, USER_INSTRUCTIONS, 1) >> 32);
	if (cpu->status)
		EXPECT_EQ(0, msr_value(cpu->status));
}

TEST_F(model, global_control_stops_a_counter)
{
	REQUIRE(cpu->global_ctrl, "there is no global control");

	EXPECT_EQ(7, count_from(7, USER_INSTRUCTIONS, 2));
	EXPECT_EQ(cpu->dead, count_from(7, USER_INSTRUCTIONS, 1) == 7);
}

TEST_F(model, selector_stops_a_counter)
{
	REQUIRE_PMU();

	EXPECT_EQ(cpu->dead, count_from(7, USER_INSTRUCTIONS, 1) == 7);
	EXPECT_EQ(7, count_from(7, USER_INSTRUCTIONS & ~SELECT_ENABLE, 1));
	if (cpu->vendor == AMD) {
		/* While SVM is off, there is neither a guest nor a host. */
		EXPECT_EQ(7, count_from(7, USER_INSTRUCTIONS | SELECT_GUEST_ONLY, 1));
		EXPECT_EQ(7, count_from(7, USER_INSTRUCTIONS | SELECT_HOST_ONLY, 1));
	}
}

TEST_F(model, only_intel_masks_the_pmi_after_one)
{
	volatile uint32_t *lvtpc;
	uint32_t pmis, old;
	char *apic;

	REQUIRE_COUNTING();
	apic = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
		    open("/dev/mem", O_RDWR | O_SYNC), APIC_BASE);
	REQUIRE(apic != MAP_FAILED, "cannot map the APIC; boot with iomem=relaxed");

	lvtpc = (uint32_t *)(apic + LVTPC);
	old = *lvtpc;
	*lvtpc = RESCHEDULE_VECTOR;
	pmis = tally_now().pmis;
	for (int i = 0; i < 2; i++)
		count_from(COUNTER_MASK - 9, USER_INSTRUCTIONS | SELECT_INT, 1);
	EXPECT_EQ(cpu->vendor == INTEL ? 1 : 2, tally_now().pmis - pmis);
	EXPECT_EQ(cpu->vendor == INTEL ? LVT_MASKED : 0, *lvtpc & LVT_MASKED);
	*lvtpc = old;
	if (cpu->status)
		EXPECT_TRUE(write_msr(cpu->status_clear, 1));
}

TEST_F(model, status_bits_are_set_and_cleared_singly)
{
	REQUIRE(cpu->status, "there is no global status");

	if (cpu->version == 3) {
		EXPECT_FALSE(write_msr(cpu->status_clear + 1, 0x1));
		return;
	}

	/* On both vendors the register that sets follows the one that clears. */
	EXPECT_TRUE(write_msr(cpu->status_clear + 1, 0x1));
	EXPECT_TRUE(write_msr(cpu->status_clear + 1, 0x6));
	EXPECT_FALSE(write_msr(cpu->status_clear + 1, ~cpu->general & (cpu->general + 1)));
	EXPECT_TRUE(write_msr(cpu->status_clear, 0x2));
	EXPECT_EQ(0x5, msr_value(cpu->status));
	EXPECT_TRUE(write_msr(cpu->status_clear, 0x5));
}

TEST_F(model, legacy_addresses_reach_the_same_counter)
{
	REQUIRE_PMU();

	if (cpu->vendor == AMD) {
		ASSERT_TRUE(write_msr(0xc0010004, 0x123480000000));
		EXPECT_EQ(0x123480000000, msr_value(cpu->count));
		return;
	}
	ASSERT_TRUE(write_msr(0xc1, 0x123480000000));
	EXPECT_EQ(0xffff80000000, msr_value(cpu->count));
	ASSERT_TRUE(write_msr(0xc1, 0x12347fffffff));
	EXPECT_EQ(0x7fffffff, msr_value(cpu->count));
}

TEST_F(model, reserved_bits_fault)
{
	uint64_t field = cpu->core == FUTURE ? 0xf | 1ULL << 33 : 0xf, fields = 0;
	uint64_t count_bits = cpu->narrow || cpu->vendor == AMD ? ~0ULL : COUNTER_MASK;
	uint64_t select_bits = cpu->select_bits;

	REQUIRE_PMU();

	if (has_adaptive_pebs()) {
		select_bits |= SELECT_ADAPTIVE;
		field |= FIXED_ADAPTIVE;
	}

	for (int i = 0; i < MAX_COUNTERS; i++) {
		if (has_general(i)) {
			EXPECT_EQ(select_bits, writable_bits(select_msr(i)));
			EXPECT_EQ(count_bits, writable_bits(count_msr(i)));
		}
		if (has_fixed(i)) {
			EXPECT_EQ(COUNTER_MASK, writable_bits(FIXED_COUNT + i));
			fields |= field << 4 * i;
		}
	}
	if (cpu->global_ctrl) {
		EXPECT_EQ(all_enables(), writable_bits(cpu->global_ctrl));
		EXPECT_EQ(0, writable_bits(cpu->status));
	}
	EXPECT_EQ(fields, writable_bits(FIXED_CTRL));
}

TEST_F(model, amd_drops_the_bits_above_a_counter)
{
	REQUIRE(cpu->vendor == AMD, "needs AMD's counters");

	ASSERT_TRUE(write_msr(count_msr(1), 7));
	EXPECT_TRUE(write_msr(count_msr(0), 0xabcd123456789abc));
	EXPECT_EQ(0x123456789abc, msr_value(count_msr(0)));
	EXPECT_EQ(7, msr_value(count_msr(1)));
}

TEST_F(model, refused_write_changes_nothing)
{
	REQUIRE_PMU();

	ASSERT_TRUE(write_msr(cpu->select, INSTRUCTIONS));
	EXPECT_FALSE(write_msr(cpu->select, 1ULL << 63 | 1));
	EXPECT_EQ(INSTRUCTIONS, msr_value(cpu->select));
	EXPECT_TRUE(write_msr(cpu->select, 0));
}

TEST_F(model, counters_in_use_are_listed)
{
	uint64_t old = msr_value(FIXED_CTRL);

	ASSERT_EQ(cpu->version >= 4, msr_exists(GLOBAL_INUSE));
	if (cpu->version < 4)
		return;

	for (int i = 0; i < MAX_COUNTERS; i++) {
		if (has_general(i))
			EXPECT_TRUE(write_msr(select_msr(i), i == 2 ? INSTRUCTIONS : 0));
	}
	EXPECT_TRUE(write_msr(FIXED_CTRL, 0x020));
	EXPECT_EQ(1ULL << 33 | 1 << 2, msr_value(GLOBAL_INUSE));
	EXPECT_TRUE(write_msr(FIXED_CTRL, old));
	EXPECT_TRUE(write_msr(select_msr(2), SELECT_INT));
	EXPECT_EQ(1, msr_value(GLOBAL_INUSE) >> 63);
	EXPECT_TRUE(write_msr(select_msr(2), 0));
}

TEST_F(model, absent_registers_fault)
{
	EXPECT_EQ(cpu->vendor == INTEL, msr_exists(0x186));
	EXPECT_EQ(cpu->vendor == INTEL && !cpu->narrow, msr_exists(0x4c1));
	EXPECT_EQ(cpu->vendor == AMD, msr_exists(0xc0010200));
	EXPECT_EQ(cpu->global_ctrl == 0xc0000301, msr_exists(0xc0000301));
	EXPECT_EQ(cpu->version >= 6, msr_exists(0x1900));
	EXPECT_EQ(cpu->core == FUTURE, msr_exists(0x1902));
	EXPECT_EQ(cpu->tfa, msr_exists(0x10f));
	EXPECT_EQ(has_fixed(SLOTS), msr_exists(0x329));
	for (int i = 0; i < 7; i++)
		EXPECT_EQ(has_fixed(i), msr_exists(FIXED_COUNT + i));
	if (!cpu->vendor)
		return;

	for (int i = 0; cpu->general << 1 >> i; i++) {
		EXPECT_EQ(has_general(i), msr_exists(count_msr(i)));
		EXPECT_EQ(has_general(i), msr_exists(select_msr(i)));
		EXPECT_EQ(has_general(i), write_msr(select_msr(i), 0));
	}
}

TEST_F(model, rdpmc_needs_permission_and_a_counter)
{
	EXPECT_TRUE(rdpmc_faults(0));
	if (!cpu->vendor)
		return;

	ASSERT_NE(MAP_FAILED, perf_map(open_event(raw_event(INSTRUCTIONS, USER))));
	for (int i = 0; i < MAX_COUNTERS; i++) {
		EXPECT_EQ(!has_general(i), rdpmc_faults(i));
		EXPECT_EQ(!has_fixed(i), rdpmc_faults(1 << 30 | i));
	}
	for (int bit = 5; bit < 32; bit++) {
		bool exists = (bit == 30 && cpu->fixed) || (bit == 29 && has_fixed(SLOTS));

		EXPECT_EQ(!exists, rdpmc_faults(1U << bit));
	}
}

TEST_HARNESS_MAIN
