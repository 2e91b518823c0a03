// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU model's traps: each gives a wrong count on the CPUs that have it, and
 * a right one on the others.
 */
#include <cpuid.h>
#include <sys/io.h>

#include "lib/rdpmc.h"
#include "model.h"

#define ALL_LOADS	    0x81d0
#define FLOPS		    0x0f03
#define MERGE		    0xf004000ffULL
#define TURN_FLOPS	    (TURN_INSTRUCTIONS + 31)
#define TURN_FLOPS_UNMERGED (TURN_INSTRUCTIONS + 14)

#define SMI_PORT	 0xb2
#define SMI_COUNT	 0x34
#define DEBUGCTL	 0x1d9
#define FREEZE_IN_SMM	 (1 << 14)
#define TSX_FORCE_ABORT	 0x10f
#define LEAF_TRANSACTION 0x4fff0100
#define SELECT_OS	 0x020000

#define V6_FIXED 0x1980
#define CFG_B	 2
#define CFG_C	 3

#define REQUIRE_INTEL() REQUIRE(cpu->vendor == INTEL && !cpu->dead, "needs Intel's counters")

TEST_F(model, pmc3_needs_forced_aborts)
{
	REQUIRE_INTEL();

	EXPECT_TRUE(enable_all());
	EXPECT_EQ((cpu->tfa ? 2 : 1) * TURN_INSTRUCTIONS, general_per_turn(3, INSTRUCTIONS));
	EXPECT_EQ(cpu->tfa, change_msr(TSX_FORCE_ABORT, 1));
	EXPECT_EQ(TURN_INSTRUCTIONS, general_per_turn(3, INSTRUCTIONS));
	restore_msrs();
}

/* Whether a transaction changes both PMC3 and its selector. */
static bool transaction_takes_pmc3(void)
{
	uint64_t select = msr_value(select_msr(3)), count = msr_value(count_msr(3));
	uint32_t eax, ebx, ecx, edx;

	__cpuid(LEAF_TRANSACTION, eax, ebx, ecx, edx);
	return select != msr_value(select_msr(3)) && count != msr_value(count_msr(3));
}

TEST_F(model, transactions_overwrite_pmc3_unless_they_abort)
{
	REQUIRE_INTEL();

	EXPECT_TRUE(change_msr(select_msr(3), 0) && change_msr(count_msr(3), 0));
	EXPECT_EQ(cpu->tfa, transaction_takes_pmc3());
	EXPECT_EQ(cpu->tfa, transaction_takes_pmc3());
	EXPECT_EQ(cpu->tfa, change_msr(TSX_FORCE_ABORT, 1));
	EXPECT_FALSE(transaction_takes_pmc3());
	restore_msrs();
}

TEST_F(model, upper_counters_of_broadwell_need_kernel_mode)
{
	REQUIRE_INTEL();

	EXPECT_TRUE(enable_all());
	for (int i = 4; has_general(i); i++) {
		EXPECT_EQ(cpu->broadwell ? 0 : TURN_INSTRUCTIONS,
			  general_per_turn(i, INSTRUCTIONS));
		write_msr(count_msr(i), 0);
		run_with(select_msr(i), USER_INSTRUCTIONS | SELECT_OS, 100000);
		EXPECT_LT(100000 * TURN_INSTRUCTIONS, msr_value(count_msr(i)));
	}
	EXPECT_EQ(TURN_INSTRUCTIONS, general_per_turn(2, INSTRUCTIONS));
	restore_msrs();
}

/* What CPU 1's counter 0, set to @victim, gains while CPU 0's counter @i counts @config. */
static uint64_t leaked(uint64_t victim, int i, uint64_t config, uint64_t *counted)
{
	uint64_t global_ctrl;

	move_to(1);
	global_ctrl = msr_value(cpu->global_ctrl);
	write_msr(cpu->global_ctrl, 1);
	write_msr(count_msr(0), 0);
	write_msr(select_msr(0), victim);

	move_to(0);
	enable_all();
	write_msr(count_msr(i), 0);
	run_with(select_msr(i), config | SELECT_USR | SELECT_ENABLE, 1000);
	*counted = msr_value(count_msr(i));
	restore_msrs();

	move_to(1);
	write_msr(select_msr(0), 0);
	write_msr(cpu->global_ctrl, global_ctrl);
	return msr_value(count_msr(0));
}

TEST_F(model, memory_events_leak_to_the_sibling)
{
	const uint64_t idle = 0xc5 | SELECT_USR | SELECT_ENABLE; /* counts nothing of its own */
	uint64_t counted, gained;

	REQUIRE_INTEL();
	REQUIRE_TWO_CPUS();

	gained = leaked(idle, 0, ALL_LOADS, &counted);
	EXPECT_EQ(machine->smt ? counted : 0, gained);
	EXPECT_EQ(machine->core != FUTURE, counted > 0);
	EXPECT_EQ(0, leaked(idle & ~SELECT_ENABLE, 0, ALL_LOADS, &counted));
	EXPECT_EQ(0, leaked(idle, 1, ALL_LOADS, &counted));
	EXPECT_EQ(0, leaked(idle, 0, INSTRUCTIONS, &counted));
}

static bool raise_smi(void)
{
	uint64_t before = msr_value(SMI_COUNT);

	outb(0, SMI_PORT);
	usleep(1000);
	return msr_value(SMI_COUNT) == before + 1;
}

TEST_F(model, leaving_smm_sets_the_enables)
{
	REQUIRE(cpu->global_ctrl, "there is no global control");
	ASSERT_TRUE(move_to(0));
	ASSERT_EQ(0, ioperm(SMI_PORT, 1, 1));

	EXPECT_EQ(cpu->vendor == INTEL, change_msr(DEBUGCTL, FREEZE_IN_SMM));
	EXPECT_TRUE(change_msr(cpu->global_ctrl, 2) && raise_smi());
	EXPECT_EQ(cpu->vendor == INTEL ? all_enables() : 2, msr_value(cpu->global_ctrl));

	EXPECT_TRUE(change_msr(DEBUGCTL, 0) && change_msr(cpu->global_ctrl, 2) && raise_smi());
	EXPECT_EQ(2, msr_value(cpu->global_ctrl));
	restore_msrs();
}

TEST_F(model, large_increments_need_a_merged_pair)
{
	const uint64_t select = FLOPS | SELECT_USR | SELECT_ENABLE;
	int fd;

	REQUIRE(cpu->vendor == AMD, "needs AMD's counters");

	EXPECT_TRUE(enable_all());
	EXPECT_EQ(TURN_FLOPS_UNMERGED, general_per_turn(2, FLOPS));
	EXPECT_TRUE(change_msr(select_msr(4), MERGE));
	EXPECT_EQ(TURN_FLOPS_UNMERGED, general_per_turn(3, FLOPS));

	/* Merge comes too late. */
	EXPECT_TRUE(change_msr(select_msr(0), select));
	EXPECT_EQ(TURN_FLOPS_UNMERGED, per_turn(count_msr(0), select_msr(1), MERGE));

	EXPECT_TRUE(change_msr(select_msr(3), MERGE) && write_msr(count_msr(3), 0));
	EXPECT_EQ(TURN_FLOPS, general_per_turn(2, FLOPS));

	/* The odd counter holds the top 16 bits, and takes the carry. */
	EXPECT_TRUE(write_msr(count_msr(3), 0x1234) && write_msr(count_msr(2), COUNTER_MASK));
	EXPECT_EQ(0x1234ffffffffffff, msr_value(count_msr(2)));
	run_with(select_msr(2), select, 1);
	EXPECT_EQ(0x1235, msr_value(count_msr(2)) >> 48);
	restore_msrs();

	fd = open_event(raw_event(FLOPS, USER));
	EXPECT_EQ(1000 * TURN_FLOPS, perf_count_net(fd, 1000));
}

TEST_F(model, cpuid_lists_the_counters)
{
	uint32_t general = machine->general, fixed = machine->fixed, eax, ebx, ecx, edx;

	REQUIRE_INTEL();

	if (machine->hybrid) {
		general &= machine[1].general;
		fixed &= machine[1].fixed;
	}
	__cpuid(0xa, eax, ebx, ecx, edx);
	EXPECT_EQ(cpu->version | __builtin_ctz(~general) << 8, eax & 0xffff);
	EXPECT_EQ(cpu->version >= 5 ? fixed : 0, ecx);
	if (cpu->version < 6)
		return;

	__cpuid_count(0x23, 0, eax, ebx, ecx, edx);
	EXPECT_EQ(cpu->core == FUTURE ? 0x7 : 0x3, eax);
	EXPECT_EQ(cpu->core == FUTURE ? 0x7 : 0x3, ebx);
	__cpuid_count(0x23, 1, eax, ebx, ecx, edx);
	EXPECT_EQ(cpu->general, eax);
	EXPECT_EQ(cpu->fixed, ebx);
}

TEST_F(model, version_6_addresses_are_aliases)
{
	REQUIRE(cpu->version >= 6, "needs perfmon version 6");

	for (int i = 0; i < 10; i++) {
		bool legacy = has_general(i) && i < 8;

		EXPECT_EQ(has_general(i), change_msr(count_msr(i), 100 + i));
		EXPECT_EQ(has_general(i), change_msr(select_msr(i), 200 + i));
		EXPECT_EQ(has_fixed(i), change_msr(V6_FIXED + 4 * i, 300 + i));
		EXPECT_EQ(legacy ? 100 + i : ~0ULL, msr_value(0x4c1 + i));
		EXPECT_EQ(legacy ? 200 + i : ~0ULL, msr_value(0x186 + i));
		if (has_fixed(i))
			EXPECT_EQ(300 + i, msr_value(FIXED_COUNT + i));
		restore_msrs();
	}
}

TEST_F(model, user_disable_hides_a_counter)
{
	REQUIRE(cpu->core == FUTURE, "rdpmc cannot be disabled by counter");

	/* This takes fixed counter 0, so that perf leaves the others alone. */
	ASSERT_NE(MAP_FAILED, perf_map(open_event(raw_event(INSTRUCTIONS, USER))));
	EXPECT_TRUE(change_msr(count_msr(9), 7) && change_msr(FIXED_COUNT + 4, 8));
	EXPECT_EQ(7, raw_rdpmc(9));
	EXPECT_EQ(8, raw_rdpmc(1 << 30 | 4));
	EXPECT_TRUE(change_msr(select_msr(9), 1ULL << 37));
	EXPECT_TRUE(change_msr(FIXED_CTRL, msr_value(FIXED_CTRL) | 1ULL << (33 + 4 * 4)));
	EXPECT_EQ(0, raw_rdpmc(9));
	EXPECT_EQ(0, raw_rdpmc(1 << 30 | 4));
	EXPECT_EQ(7, msr_value(count_msr(9)));
	restore_msrs();
}

TEST_F(model, overflow_reloads_the_counters_that_ask)
{
	const uint64_t reloaded = 0xffff00001000;

	REQUIRE(cpu->core == FUTURE, "there is no auto counter reload");

	EXPECT_TRUE(enable_all());
	for (int i = 0; i < 3; i++) {
		EXPECT_TRUE(change_msr(count_msr(i), i ? 5 : COUNTER_MASK - 9));
		EXPECT_TRUE(change_msr(count_msr(i) + CFG_B, i < 2 ? 0x1 : 0x2));
		EXPECT_TRUE(change_msr(count_msr(i) + CFG_C, (uint32_t)reloaded));
	}
	run_with(select_msr(0), USER_INSTRUCTIONS, 1000);
	/* Counter 0 was reloaded at the overflow, not when it was next looked at. */
	EXPECT_EQ(TURN_INSTRUCTIONS, (msr_value(count_msr(0)) - reloaded + 100) / 1000);
	EXPECT_EQ(reloaded, msr_value(count_msr(1)));
	EXPECT_EQ(5, msr_value(count_msr(2)));
	EXPECT_TRUE(write_msr(cpu->status_clear, 1));
	restore_msrs();
}

TEST_HARNESS_MAIN
