// SPDX-License-Identifier: GPL-2.0
/* What compiled programs rely on. Add to these numbers, and never change one. */
#include <pmcpin.h>

#include "kselftest_harness.h"

#define FIELD(type, name, offset, size)                            \
	do {                                                       \
		struct type whole;                                 \
		__auto_type field = &whole.name;                   \
		EXPECT_EQ(offset, (char *)field - (char *)&whole); \
		EXPECT_EQ(size, sizeof(*field));                   \
	} while (0)

TEST(request_keeps_its_layout)
{
	EXPECT_EQ(16, sizeof(struct pmcpin_request));
	FIELD(pmcpin_request, size, 0, 4);
	FIELD(pmcpin_request, flags, 4, 4);
	FIELD(pmcpin_request, reason, 8, 4);
	FIELD(pmcpin_request, index, 12, 4);
}

TEST(core_info_keeps_its_layout)
{
	EXPECT_EQ(64, sizeof(struct pmcpin_core_info));
	EXPECT_EQ(8, _Alignof(struct pmcpin_core_info));
	FIELD(pmcpin_core_info, config_bits, 0, 8);
	FIELD(pmcpin_core_info, type, 8, 4);
	FIELD(pmcpin_core_info, general, 12, 4);
	FIELD(pmcpin_core_info, fixed, 16, 4);
	FIELD(pmcpin_core_info, general_withheld, 20, 4);
	FIELD(pmcpin_core_info, fixed_withheld, 24, 4);
	FIELD(pmcpin_core_info, general_width, 28, 2);
	FIELD(pmcpin_core_info, fixed_width, 30, 2);
	FIELD(pmcpin_core_info, features, 32, 4);
	FIELD(pmcpin_core_info, general_sampling, 36, 4);
	FIELD(pmcpin_core_info, fixed_sampling, 40, 4);
	FIELD(pmcpin_core_info, nr_unbacked, 44, 4);
	FIELD(pmcpin_core_info, fixed_displaced, 48, 4);
	FIELD(pmcpin_core_info, reserved, 52, 12);
}

TEST(lbr_info_keeps_its_layout)
{
	EXPECT_EQ(48, sizeof(struct pmcpin_lbr_info));
	FIELD(pmcpin_lbr_info, reason, 0, 4);
	FIELD(pmcpin_lbr_info, kind, 4, 4);
	FIELD(pmcpin_lbr_info, depth, 8, 4);
	FIELD(pmcpin_lbr_info, filters, 12, 4);
	FIELD(pmcpin_lbr_info, features, 16, 4);
	FIELD(pmcpin_lbr_info, format, 20, 4);
	FIELD(pmcpin_lbr_info, tos_msr, 24, 4);
	FIELD(pmcpin_lbr_info, from_msr, 28, 4);
	FIELD(pmcpin_lbr_info, to_msr, 32, 4);
	FIELD(pmcpin_lbr_info, info_msr, 36, 4);
	FIELD(pmcpin_lbr_info, msr_stride, 40, 4);
	FIELD(pmcpin_lbr_info, reserved, 44, 4);
}

TEST(info_keeps_its_layout)
{
	EXPECT_EQ(320, PMCPIN_INFO_SIZE_VER0);
	EXPECT_EQ(384, sizeof(struct pmcpin_info));
	EXPECT_EQ(8, _Alignof(struct pmcpin_info));
	FIELD(pmcpin_info, request, 0, 16);
	FIELD(pmcpin_info, features, 16, 8);
	FIELD(pmcpin_info, vendor, 24, 4);
	FIELD(pmcpin_info, family, 28, 4);
	FIELD(pmcpin_info, model, 32, 4);
	FIELD(pmcpin_info, stepping, 36, 4);
	FIELD(pmcpin_info, pmu_version, 40, 4);
	FIELD(pmcpin_info, nr_sets, 44, 4);
	FIELD(pmcpin_info, nr_core_types, 48, 4);
	FIELD(pmcpin_info, granted, 52, 4);
	FIELD(pmcpin_info, cores, 56, 256);
	FIELD(pmcpin_info, caller_type, 312, 4);
	FIELD(pmcpin_info, nr_cpu_sets, 316, 4);
	FIELD(pmcpin_info, lbr, 320, 48);
}

TEST(counter_keeps_its_layout)
{
	EXPECT_EQ(32, sizeof(struct pmcpin_counter));
	EXPECT_EQ(8, _Alignof(struct pmcpin_counter));
	FIELD(pmcpin_counter, ecx, 0, 4);
	FIELD(pmcpin_counter, flags, 4, 4);
	FIELD(pmcpin_counter, config, 8, 8);
	FIELD(pmcpin_counter, aux, 16, 8);
	FIELD(pmcpin_counter, preset, 24, 8);
}

TEST(config_keeps_its_layout)
{
	EXPECT_EQ(48, sizeof(struct pmcpin_config));
	EXPECT_EQ(8, _Alignof(struct pmcpin_config));
	FIELD(pmcpin_config, request, 0, 16);
	FIELD(pmcpin_config, counters, 16, 8);
	FIELD(pmcpin_config, counter_size, 24, 4);
	FIELD(pmcpin_config, nr_counters, 28, 4);
	FIELD(pmcpin_config, max_inheritors, 32, 4);
	FIELD(pmcpin_config, cpus_size, 36, 4);
	FIELD(pmcpin_config, cpus, 40, 8);
}

TEST(totals_keeps_its_layout)
{
	EXPECT_EQ(328, sizeof(struct pmcpin_totals));
	EXPECT_EQ(8, _Alignof(struct pmcpin_totals));
	FIELD(pmcpin_totals, request, 0, 16);
	FIELD(pmcpin_totals, nr_counters, 16, 4);
	FIELD(pmcpin_totals, nr_threads, 20, 4);
	FIELD(pmcpin_totals, disturbed, 24, 4);
	FIELD(pmcpin_totals, lost, 28, 4);
	FIELD(pmcpin_totals, values, 32, 256);
	FIELD(pmcpin_totals, tallies, 288, 24);
	FIELD(pmcpin_totals, faults, 312, 8);
	FIELD(pmcpin_totals, io_threads, 320, 8);
}

TEST(tallies_keeps_its_layout)
{
	EXPECT_EQ(24, sizeof(struct pmcpin_tallies));
	EXPECT_EQ(8, _Alignof(struct pmcpin_tallies));
	FIELD(pmcpin_tallies, kernel_entries, 0, 8);
	FIELD(pmcpin_tallies, switches, 8, 8);
	FIELD(pmcpin_tallies, migrations, 16, 8);
}

TEST(assignment_keeps_its_layout)
{
	EXPECT_EQ(64, sizeof(struct pmcpin_assignment));
	EXPECT_EQ(8, _Alignof(struct pmcpin_assignment));
	FIELD(pmcpin_assignment, ecx, 0, 4);
	FIELD(pmcpin_assignment, flags, 4, 4);
	FIELD(pmcpin_assignment, mask, 8, 8);
	FIELD(pmcpin_assignment, base, 16, 8);
	FIELD(pmcpin_assignment, stopped, 24, 8);
	FIELD(pmcpin_assignment, config, 32, 8);
	FIELD(pmcpin_assignment, aux, 40, 8);
	FIELD(pmcpin_assignment, width, 48, 4);
	FIELD(pmcpin_assignment, period, 52, 4);
	FIELD(pmcpin_assignment, saved, 56, 8);
	FIELD(pmcpin_assignment, truncations, 56, 4);
}

TEST(page_keeps_its_layout)
{
	EXPECT_EQ(2176, sizeof(struct pmcpin_page));
	EXPECT_EQ(8, _Alignof(struct pmcpin_page));
	FIELD(pmcpin_page, state, 0, 4);
	FIELD(pmcpin_page, nr_counters, 4, 4);
	FIELD(pmcpin_page, disturbed, 8, 4);
	FIELD(pmcpin_page, lost, 12, 4);
	FIELD(pmcpin_page, tallies, 16, 24);
	FIELD(pmcpin_page, flags, 40, 4);
	FIELD(pmcpin_page, changes, 44, 4);
	FIELD(pmcpin_page, frozen, 48, 4);
	FIELD(pmcpin_page, resets, 52, 4);
	FIELD(pmcpin_page, long_run, 56, 4);
	FIELD(pmcpin_page, unused, 60, 4);
	FIELD(pmcpin_page, drift, 64, 8);
	FIELD(pmcpin_page, truncated_at, 72, 8);
	FIELD(pmcpin_page, total_drift, 80, 8);
	FIELD(pmcpin_page, reserved, 88, 40);
	FIELD(pmcpin_page, counters, 128, 2048);
}

TEST(branch_keeps_its_layout)
{
	EXPECT_EQ(24, sizeof(struct pmcpin_branch));
	EXPECT_EQ(8, _Alignof(struct pmcpin_branch));
	FIELD(pmcpin_branch, from, 0, 8);
	FIELD(pmcpin_branch, to, 8, 8);
	FIELD(pmcpin_branch, cycles, 16, 4);
	FIELD(pmcpin_branch, flags, 20, 4);
}

TEST(branches_keeps_its_layout)
{
	EXPECT_EQ(800, sizeof(struct pmcpin_branches));
	EXPECT_EQ(8, _Alignof(struct pmcpin_branches));
	FIELD(pmcpin_branches, request, 0, 16);
	FIELD(pmcpin_branches, nr, 16, 4);
	FIELD(pmcpin_branches, filter, 20, 4);
	FIELD(pmcpin_branches, flags, 24, 4);
	FIELD(pmcpin_branches, reserved, 28, 4);
	FIELD(pmcpin_branches, entries, 32, 768);
}

TEST(pebs_info_keeps_its_layout)
{
	EXPECT_EQ(16, sizeof(struct pmcpin_pebs_info));
	FIELD(pmcpin_pebs_info, reason, 0, 4);
	FIELD(pmcpin_pebs_info, format, 4, 4);
	FIELD(pmcpin_pebs_info, min_period, 8, 4);
	FIELD(pmcpin_pebs_info, max_counters, 12, 4);
	FIELD(pmcpin_info, pebs, 368, 16);
}

TEST(pebs_record_keeps_its_layout)
{
	EXPECT_EQ(64, sizeof(struct pmcpin_pebs_record));
	EXPECT_EQ(8, _Alignof(struct pmcpin_pebs_record));
	FIELD(pmcpin_pebs_record, ip, 0, 8);
	FIELD(pmcpin_pebs_record, tsc, 8, 8);
	FIELD(pmcpin_pebs_record, address, 16, 8);
	FIELD(pmcpin_pebs_record, source, 24, 8);
	FIELD(pmcpin_pebs_record, latency, 32, 4);
	FIELD(pmcpin_pebs_record, index, 36, 2);
	FIELD(pmcpin_pebs_record, fields, 38, 2);
	FIELD(pmcpin_pebs_record, pid, 40, 4);
	FIELD(pmcpin_pebs_record, tid, 44, 4);
	FIELD(pmcpin_pebs_record, execs, 48, 4);
	FIELD(pmcpin_pebs_record, cpu, 52, 4);
	FIELD(pmcpin_pebs_record, reserved, 56, 8);
}

TEST(ring_keeps_its_layout)
{
	EXPECT_EQ(4096, sizeof(struct pmcpin_ring));
	EXPECT_EQ(4096, offsetof(struct pmcpin_ring, records));
	FIELD(pmcpin_ring, head, 0, 4);
	FIELD(pmcpin_ring, capacity, 4, 4);
	FIELD(pmcpin_ring, tail, 128, 4);
	FIELD(pmcpin_ring, watermark, 132, 4);
	FIELD(pmcpin_ring, lost, 256, 256);
}

TEST(sampling_keeps_its_layout)
{
	EXPECT_EQ(16 + sizeof(void *), sizeof(struct pmcpin_sampling));
	FIELD(pmcpin_sampling, size, 0, 4);
	FIELD(pmcpin_sampling, capacity, 4, 4);
	FIELD(pmcpin_sampling, watermark, 8, 4);
	FIELD(pmcpin_sampling, nr_periods, 12, 4);
	FIELD(pmcpin_sampling, periods, 16, sizeof(void *));
}

TEST(error_keeps_its_layout)
{
	EXPECT_EQ(264, sizeof(struct pmcpin_error));
	FIELD(pmcpin_error, reason, 0, 4);
	FIELD(pmcpin_error, index, 4, 4);
	FIELD(pmcpin_error, text, 8, 256);
}

TEST(meter_keeps_its_layout)
{
	EXPECT_EQ(896, sizeof(struct pmcpin_meter));
	FIELD(pmcpin_meter, totals, 0, 256);
	FIELD(pmcpin_meter, starts, 256, 256);
	FIELD(pmcpin_meter, masks, 512, 256);
	FIELD(pmcpin_meter, ecx, 768, 128);
}

TEST(topdown_keeps_its_layout)
{
	EXPECT_EQ(16, sizeof(struct pmcpin_topdown_sample));
	FIELD(pmcpin_topdown_sample, slots, 0, 8);
	FIELD(pmcpin_topdown_sample, metrics, 8, 8);
	EXPECT_EQ(208, sizeof(struct pmcpin_topdown));
	FIELD(pmcpin_topdown, slots, 0, 8);
	FIELD(pmcpin_topdown, nr_shares, 8, 8);
	FIELD(pmcpin_topdown, shares, 16, 96);
	FIELD(pmcpin_topdown, errors, 112, 96);
}

TEST(request_numbers_keep_their_values)
{
	EXPECT_EQ(0xc010bd00, PMCPIN_IOC_INFO);
	EXPECT_EQ(0xc010bd01, PMCPIN_IOC_CONFIGURE);
	EXPECT_EQ(0xc010bd02, PMCPIN_IOC_ATTACH);
	EXPECT_EQ(0xc010bd03, PMCPIN_IOC_CHANGE);
	EXPECT_EQ(0xc010bd04, PMCPIN_IOC_TOTALS);
	EXPECT_EQ(0xbd05, PMCPIN_IOC_START);
	EXPECT_EQ(0xbd06, PMCPIN_IOC_STOP);
	EXPECT_EQ(0xbd07, PMCPIN_IOC_RESET);
	EXPECT_EQ(0xbd08, PMCPIN_IOC_DESTROY);
	EXPECT_EQ(0xc010bd09, PMCPIN_IOC_BRANCHES);
	EXPECT_EQ(0xc010bd0a, PMCPIN_IOC_SNAPSHOT);
	EXPECT_EQ(0xbd0b, PMCPIN_IOC_FREEZE);
	EXPECT_EQ(0xbd0c, PMCPIN_IOC_RESUME);
	EXPECT_EQ(0xbd0d, PMCPIN_IOC_DRAIN);
}

TEST(limits_and_counter_names_keep_their_values)
{
	EXPECT_EQ(32, PMCPIN_MAX_COUNTERS);
	EXPECT_EQ(8192, PMCPIN_MAX_SETS);
	EXPECT_EQ(65536, PMCPIN_MAX_INHERITORS);
	EXPECT_EQ(4, PMCPIN_MAX_CORE_TYPES);
	EXPECT_EQ(3, PMCPIN_PMC(3));
	EXPECT_EQ(0x40000002, PMCPIN_FIXED(2));
	EXPECT_EQ(0x40000003, PMCPIN_SLOTS);
	EXPECT_EQ(0x20000000, PMCPIN_METRICS);
	EXPECT_EQ(0xffffffff, PMCPIN_NO_ECX);
}

TEST(flags_keep_their_values)
{
	EXPECT_EQ(0x1, PMCPIN_STOPPED);
	EXPECT_EQ(0x2, PMCPIN_DETACHED);
	EXPECT_EQ(0x4, PMCPIN_INHERIT);
	EXPECT_EQ(0x8, PMCPIN_KEEP_ON_EXEC);
	EXPECT_EQ(0x10, PMCPIN_START_ON_EXEC);
	EXPECT_EQ(0x20, PMCPIN_NO_RDPMC);
	EXPECT_EQ(0x40, PMCPIN_WHOLE_CPU);
	EXPECT_EQ(0x500000004, PMCPIN_INHERIT_UP_TO(5));
	EXPECT_EQ(0x1, PMCPIN_COUNT_USER);
	EXPECT_EQ(0x2, PMCPIN_COUNT_KERNEL);
	EXPECT_EQ(0x4, PMCPIN_COUNT_PRESET);
	EXPECT_EQ(0x200, PMCPIN_COUNT_ON(2));
	EXPECT_EQ(0xf, PMCPIN_COUNT_TYPE(0xffff));
	EXPECT_EQ(0x1, PMCPIN_TOTALS_OWN);
	EXPECT_EQ(0x1, PMCPIN_DISTURBED_COUNTER);
	EXPECT_EQ(0x2, PMCPIN_DISTURBED_SELECTOR);
	EXPECT_EQ(0x4, PMCPIN_DISTURBED_WITHHELD);
	EXPECT_EQ(0x8, PMCPIN_DISTURBED_CORE_TYPE);
	EXPECT_EQ(0x10, PMCPIN_DISTURBED_ELSEWHERE);
	EXPECT_EQ(0x40, PMCPIN_DISTURBED_GAP);
	EXPECT_EQ(0x80, PMCPIN_DISTURBED_UNBACKED);
	EXPECT_EQ(0x100, PMCPIN_DISTURBED_NOT_HELD);
	EXPECT_EQ(0x200, PMCPIN_DISTURBED_CPU_SET);
	EXPECT_EQ(0x1, PMCPIN_FEATURE_GLOBAL_CONTROL);
	EXPECT_EQ(0x2, PMCPIN_FEATURE_FULL_WIDTH);
	EXPECT_EQ(0x4, PMCPIN_FEATURE_HYPERVISOR);
	EXPECT_EQ(0x8, PMCPIN_FEATURE_STARVES_PERF);
	EXPECT_EQ(0x10, PMCPIN_FEATURE_HOLDS_CPUS);
	EXPECT_EQ(0x1, PMCPIN_CORE_TOPDOWN_1);
	EXPECT_EQ(0x2, PMCPIN_CORE_TOPDOWN_2);
	EXPECT_EQ(0x4, PMCPIN_CORE_PAIRS);
	EXPECT_EQ(0x8, PMCPIN_CORE_AUX);
	EXPECT_EQ(0x10, PMCPIN_CORE_TSX);
	EXPECT_EQ(0x20, PMCPIN_CORE_SIBLING);
}

TEST(branch_constants_keep_their_values)
{
	EXPECT_EQ(32, PMCPIN_MAX_BRANCHES);
	EXPECT_EQ(2048, PMCPIN_BRSTACK_SIZE);
	EXPECT_EQ(0x1, PMCPIN_BRANCHES_ANY);
	EXPECT_EQ(0x2, PMCPIN_BRANCHES_CONDITIONAL);
	EXPECT_EQ(0x4, PMCPIN_BRANCHES_CALLS);
	EXPECT_EQ(0x8, PMCPIN_BRANCHES_RETURNS);
	EXPECT_EQ(0x10, PMCPIN_BRANCHES_INDIRECT);
	EXPECT_EQ(0x20, PMCPIN_BRANCHES_CALL_STACK);
	EXPECT_EQ(0x100, PMCPIN_BRANCHES_USER);
	EXPECT_EQ(0x200, PMCPIN_BRANCHES_KERNEL);
	EXPECT_EQ(0x400, PMCPIN_BRANCHES_NO_HISTORY);
	EXPECT_EQ(0x500, PMCPIN_SNAPSHOT_NEWEST(4));
	EXPECT_EQ(0xff00, PMCPIN_SNAPSHOT_NEWEST(-2));
	EXPECT_EQ(0xff00, PMCPIN_SNAPSHOT_NEWEST(1ULL << 32));
	EXPECT_EQ(0x1, PMCPIN_BRANCH_PREDICTED);
	EXPECT_EQ(0x2, PMCPIN_BRANCH_MISPREDICTED);
	EXPECT_EQ(0x4, PMCPIN_BRANCH_AFTER_GAP);
	EXPECT_EQ(0x1, PMCPIN_SNAPSHOT_FROZEN);
	EXPECT_EQ(0x2, PMCPIN_SNAPSHOT_GAP);
	EXPECT_EQ(1, PMCPIN_LBR_LEGACY);
	EXPECT_EQ(2, PMCPIN_LBR_ARCHITECTURAL);
	EXPECT_EQ(3, PMCPIN_LBR_AMD_V2);
	EXPECT_EQ(0x1, PMCPIN_LBR_PREDICTIONS);
	EXPECT_EQ(0x2, PMCPIN_LBR_CYCLES);
}

TEST(sampling_constants_keep_their_values)
{
	EXPECT_EQ(0x8, PMCPIN_COUNT_SAMPLE);
	EXPECT_EQ(0x80, PMCPIN_SAMPLES);
	EXPECT_EQ(0x20, PMCPIN_DISTURBED_GUEST);
	EXPECT_EQ(0x7fffffff, PMCPIN_MAX_PERIOD);
	EXPECT_EQ(0x1, PMCPIN_PEBS_TSC);
	EXPECT_EQ(0x2, PMCPIN_PEBS_ADDRESS);
	EXPECT_EQ(0x4, PMCPIN_PEBS_SOURCE);
	EXPECT_EQ(0x8, PMCPIN_PEBS_LATENCY);
	EXPECT_EQ(4096, PMCPIN_RING_OFFSET);
	EXPECT_EQ(64, PMCPIN_RING_MIN_RECORDS);
	EXPECT_EQ(16777216, PMCPIN_RING_MAX_RECORDS);
	EXPECT_EQ(8192, PMCPIN_RING_SIZE(64));
	EXPECT_EQ(16384, PMCPIN_DEFAULT_RING);
}

TEST(vendors_and_states_keep_their_values)
{
	EXPECT_EQ(1, PMCPIN_VENDOR_INTEL);
	EXPECT_EQ(2, PMCPIN_VENDOR_AMD);
	EXPECT_EQ(1, PMCPIN_CPU_CORE);
	EXPECT_EQ(2, PMCPIN_CPU_ATOM);
	EXPECT_EQ(3, PMCPIN_CPU_LOWPOWER);
	EXPECT_EQ(0, PMCPIN_STATE_FORKED);
	EXPECT_EQ(1, PMCPIN_STATE_EMPTY);
	EXPECT_EQ(2, PMCPIN_STATE_READY);
	EXPECT_EQ(3, PMCPIN_STATE_RUNNING);
	EXPECT_EQ(4, PMCPIN_STATE_STOPPED);
	EXPECT_EQ(5, PMCPIN_STATE_LEFT);
	EXPECT_EQ(6, PMCPIN_STATE_DESTROYED);
}

TEST(reasons_keep_their_values)
{
	EXPECT_EQ(0, PMCPIN_REASON_NONE);
	EXPECT_EQ(1, PMCPIN_REASON_MALFORMED);
	EXPECT_EQ(2, PMCPIN_REASON_ORDER);
	EXPECT_EQ(3, PMCPIN_REASON_NOT_OWNER);
	EXPECT_EQ(4, PMCPIN_REASON_NR_COUNTERS);
	EXPECT_EQ(5, PMCPIN_REASON_NR_INHERITORS);
	EXPECT_EQ(6, PMCPIN_REASON_NR_SETS);
	EXPECT_EQ(7, PMCPIN_REASON_NO_COUNTER);
	EXPECT_EQ(8, PMCPIN_REASON_COUNTER_TWICE);
	EXPECT_EQ(9, PMCPIN_REASON_WITHHELD);
	EXPECT_EQ(10, PMCPIN_REASON_CONFIG);
	EXPECT_EQ(11, PMCPIN_REASON_EVENT);
	EXPECT_EQ(12, PMCPIN_REASON_PRIVILEGE);
	EXPECT_EQ(13, PMCPIN_REASON_LOCKDOWN);
	EXPECT_EQ(14, PMCPIN_REASON_THREAD_BUSY);
	EXPECT_EQ(15, PMCPIN_REASON_PMU_BUSY);
	EXPECT_EQ(16, PMCPIN_REASON_PMU_SHARED);
	EXPECT_EQ(17, PMCPIN_REASON_PMU_DEAD);
	EXPECT_EQ(18, PMCPIN_REASON_TSX);
	EXPECT_EQ(19, PMCPIN_REASON_SIBLING);
	EXPECT_EQ(20, PMCPIN_REASON_PAIR);
	EXPECT_EQ(21, PMCPIN_REASON_TOPDOWN);
	EXPECT_EQ(22, PMCPIN_REASON_AUX_VALUE);
	EXPECT_EQ(23, PMCPIN_REASON_AUX_SHARED);
	EXPECT_EQ(24, PMCPIN_REASON_AUX_UNKNOWN);
	EXPECT_EQ(25, PMCPIN_REASON_NEEDS_PEBS);
	EXPECT_EQ(26, PMCPIN_REASON_NO_CORE_TYPE);
	EXPECT_EQ(27, PMCPIN_REASON_WHICH_CORE_TYPE);
	EXPECT_EQ(28, PMCPIN_REASON_CORE_TYPES);
	EXPECT_EQ(29, PMCPIN_REASON_WOULD_FAULT);
	EXPECT_EQ(30, PMCPIN_REASON_NO_CPU);
	EXPECT_EQ(31, PMCPIN_REASON_CPU_TYPE);
	EXPECT_EQ(32, PMCPIN_REASON_CPU_BUSY);
	EXPECT_EQ(33, PMCPIN_REASON_NOT_CONFINED);
	EXPECT_EQ(34, PMCPIN_REASON_THREAD_SETS);
	EXPECT_EQ(35, PMCPIN_REASON_CPU_SETS);
	EXPECT_EQ(36, PMCPIN_REASON_ABSENT);
	EXPECT_EQ(37, PMCPIN_REASON_LBR_OFF);
	EXPECT_EQ(38, PMCPIN_REASON_NO_LBR);
	EXPECT_EQ(39, PMCPIN_REASON_BRANCH_FILTER);
	EXPECT_EQ(40, PMCPIN_REASON_NO_BRANCHES);
	EXPECT_EQ(41, PMCPIN_REASON_PEBS_OFF);
	EXPECT_EQ(42, PMCPIN_REASON_PEBS_AMD);
	EXPECT_EQ(43, PMCPIN_REASON_NO_PEBS);
	EXPECT_EQ(44, PMCPIN_REASON_PEBS_FORMAT);
	EXPECT_EQ(45, PMCPIN_REASON_PEBS_KPTI);
	EXPECT_EQ(46, PMCPIN_REASON_SAMPLE_MODE);
	EXPECT_EQ(47, PMCPIN_REASON_PERIOD);
	EXPECT_EQ(48, PMCPIN_REASON_CANNOT_SAMPLE);
	EXPECT_EQ(49, PMCPIN_REASON_NOT_PRECISE);
	EXPECT_EQ(50, PMCPIN_REASON_ONE_SAMPLER);
	EXPECT_EQ(51, PMCPIN_REASON_NO_RING);
	EXPECT_EQ(52, PMCPIN_REASON_USER_ONLY);
	EXPECT_EQ(53, PMCPIN_REASON_UNBACKED);
	EXPECT_EQ(54, PMCPIN_REASON_PEBS_GUEST);
	EXPECT_EQ(55, PMCPIN_REASON_NOT_HELD);
	EXPECT_EQ(56, PMCPIN_REASON_CPU_NOT_HELD);
	EXPECT_EQ(0x10000, PMCPIN_REASON_SYSTEM);
	EXPECT_EQ(0x10001, PMCPIN_REASON_NO_PMU);
	EXPECT_EQ(0x10002, PMCPIN_REASON_NO_MODULE);
	EXPECT_EQ(0x10003, PMCPIN_REASON_NO_PERMISSION);
	EXPECT_EQ(0x10004, PMCPIN_REASON_WATCHDOG);
	EXPECT_EQ(0x10005, PMCPIN_REASON_SYNTAX);
	EXPECT_EQ(0x10006, PMCPIN_REASON_LIST_TOO_LONG);
	EXPECT_EQ(0x10007, PMCPIN_REASON_UNKNOWN_EVENT);
	EXPECT_EQ(0x10008, PMCPIN_REASON_NO_EVENT);
	EXPECT_EQ(0x10009, PMCPIN_REASON_WRONG_COUNTER);
	EXPECT_EQ(0x1000a, PMCPIN_REASON_NO_ROOM);
	EXPECT_EQ(0x1000b, PMCPIN_REASON_SHORT_ARRAY);
	EXPECT_EQ(0x1000c, PMCPIN_REASON_DISTURBED);
	EXPECT_EQ(0x1000d, PMCPIN_REASON_LOST);
	EXPECT_EQ(0x1000e, PMCPIN_REASON_UNKNOWN_MODEL);
	EXPECT_EQ(0x1000f, PMCPIN_REASON_OTHER_CPU);
	EXPECT_EQ(0x10010, PMCPIN_REASON_NO_LIBPFM);
	EXPECT_EQ(0x10011, PMCPIN_REASON_AUX_CONFLICT);
	EXPECT_EQ(0x10012, PMCPIN_REASON_FILE);
	EXPECT_EQ(0x10013, PMCPIN_REASON_CPU_LIST);
	EXPECT_EQ(0x10014, PMCPIN_REASON_REGION);
}

TEST(files_keep_their_names)
{
	EXPECT_STREQ("/dev/pmcpin", PMCPIN_DEVICE);
	EXPECT_STREQ("/sys/module/pmcpin/parameters/cpus", PMCPIN_HELD_CPUS);
	EXPECT_STREQ("/sys/class/misc/pmcpin/counted_cpus", PMCPIN_COUNTED_CPUS);
}

TEST_HARNESS_MAIN
