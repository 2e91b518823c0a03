// SPDX-License-Identifier: GPL-2.0
/* Recording the kernel's branches, which /proc/kallsyms has to bear out, and who may do so. */
#include "lbr.h"
#include "lib/capability.h"
#include "lib/tally.h"

#define KERNEL_CALLS (PMCPIN_BRANCHES_CALLS | PMCPIN_BRANCHES_KERNEL)

FIXTURE(kernel) {
	struct pmcpin_set *set;
};

FIXTURE_SETUP(kernel)
{
	REQUIRE_LBR();
	REQUIRE(in_test_machine() || !geteuid(), "needs root");
	self->set = lbr_open(_metadata);
}

FIXTURE_TEARDOWN(kernel)
{
}

/* Two snapshots after a system call, with no interrupt from that call on. */
static void snapshot_after_getppid(struct __test_metadata *_metadata, struct pmcpin_set *set,
				   uint32_t filter, struct pmcpin_branches seen[2])
{
	const volatile struct pmcpin_tallies *tallies = &pmcpin_page(set)->tallies;
	uint64_t entries = 0;

	ASSERT_EQ(0, pmcpin_branches_record(set, filter, NULL));
	/* One system call alone makes too few calls to fill the history. */
	for (int i = 0; i < PMCPIN_MAX_BRANCHES; i++)
		getppid();
	for (int i = 0; i < TRIES && entries != 3; i++) {
		uint64_t switches = tallies->switches;
		struct tally start = tally_now();
		int errors;

		entries = -tallies->kernel_entries;
		getppid();
		errors = pmcpin_branches_snapshot(set, &seen[0]);
		errors |= pmcpin_branches_snapshot(set, &seen[1]);
		entries += tallies->kernel_entries + tallies->switches - switches;
		entries += emulated() ? tally_since(&start).interrupts : 0;
		ASSERT_EQ(0, errors);
	}
	ASSERT_EQ(3, entries);
}

/* The function that begins at the target of each entry, or "". Reading the file takes seconds. */
static void name_targets(struct __test_metadata *_metadata, const struct pmcpin_branches *seen,
			 char names[][128])
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024];

	ASSERT_NE(NULL, symbols);
	while (fgets(line, sizeof(line), symbols)) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		for (unsigned int i = 0; i < seen->nr; i++) {
			if (seen->entries[i].to == address)
				sscanf(rest, " %*[tTwW] %127s", names[i]);
		}
	}
	fclose(symbols);
}

TEST_F_TIMEOUT(kernel, calls_lead_to_functions_and_not_into_the_snapshot, 120)
{
	char names[PMCPIN_MAX_BRANCHES][128] = { "" };
	struct pmcpin_branches seen[2];
	unsigned int nr_named = 0;
	bool has_way_out = false;

	snapshot_after_getppid(_metadata, self->set, KERNEL_CALLS, seen);
	EXPECT_EQ(KERNEL_CALLS, seen[0].filter);
	EXPECT_EQ(device_lbr().depth, seen[0].nr);
	EXPECT_EQ(0, memcmp(&seen[0], &seen[1], sizeof(*seen)));

	name_targets(_metadata, &seen[0], names);
	for (unsigned int i = 0; i < seen[0].nr; i++) {
		EXPECT_GT(0, (int64_t)seen[0].entries[i].from);
		EXPECT_GT(0, (int64_t)seen[0].entries[i].to);
		nr_named += !!names[i][0];
		EXPECT_FALSE(strstr(names[i], "ioctl") || strstr(names[i], "snapshot"))
		TH_LOG("entry %u calls %s", i, names[i]);
		/* A sanitizer's calls may fill the stack before that. */
		has_way_out |= !strcmp(names[i], "fire_user_return_notifiers") ||
			       strstr(names[i], "asan_");
	}
	/* A retpoline calls into its own middle. */
	EXPECT_LE(seen[0].nr / 2, nr_named);
	EXPECT_TRUE(has_way_out);
}

/* The way to the snapshot may push the last branches of user mode out, but then that is marked. */
TEST_F(kernel, both_modes_end_with_the_chain_or_a_gap)
{
	const uint32_t types[] = { ANY, PMCPIN_BRANCHES_CALLS, PMCPIN_BRANCHES_RETURNS,
				   PMCPIN_BRANCHES_INDIRECT };
	const volatile struct pmcpin_tallies *tallies = &pmcpin_page(self->set)->tallies;
	unsigned int nr_whole = 0;
	struct chain chain;

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		uint64_t entries = 0;

		chain_init(&chain, pmcpin_fd(self->set),
			   types[i] | PMCPIN_BRANCHES_USER | PMCPIN_BRANCHES_KERNEL, 1);
		for (int n = 0; n < TRIES && entries != 2 * NR_CHAIN_STOPS; n++) {
			entries = -tallies->kernel_entries;
			chain_run(&chain);
			entries += tallies->kernel_entries;
		}
		ASSERT_LT(0, chain.seen.nr);
		if (chain.seen.flags == PMCPIN_SNAPSHOT_GAP)
			continue;
		EXPECT_EQ(chain_expect(&chain, CHAIN_END).entries[0].from,
			  chain.seen.entries[0].from);
		nr_whole++;
	}
	EXPECT_LT(0, nr_whole);
}

TEST_F(kernel, cap_perfmon_is_needed_to_begin_and_at_each_snapshot)
{
	struct pmcpin_branches seen = { 0 };

	ASSERT_EQ(0, use_capabilities(0));
	EXPECT_TRUE(filter_is_refused(self->set, KERNEL_CALLS, -EACCES, PMCPIN_REASON_PRIVILEGE,
				      "CAP_PERFMON", "user mode only"));
	EXPECT_EQ(-EINVAL, pmcpin_branches_snapshot(self->set, &seen));

	ASSERT_EQ(0, use_capabilities(1ULL << CAP_PERFMON));
	ASSERT_EQ(0, pmcpin_branches_record(self->set, KERNEL_CALLS, NULL));
	ASSERT_EQ(0, use_capabilities(0));
	EXPECT_EQ(-EACCES, pmcpin_branches_snapshot(self->set, &seen));
	EXPECT_EQ(PMCPIN_REASON_PRIVILEGE, seen.request.reason);
	EXPECT_EQ(0, seen.nr | seen.entries[0].from);

	ASSERT_EQ(0, use_capabilities(1ULL << CAP_PERFMON));
	EXPECT_EQ(0, pmcpin_branches_snapshot(self->set, &seen));
	EXPECT_LT(0, seen.nr);
}

TEST_F(kernel, user_filter_shows_nothing_of_a_kernel_filter_before_it)
{
	struct chain chain;

	ASSERT_EQ(0, pmcpin_branches_record(self->set, ANY | PMCPIN_BRANCHES_KERNEL, NULL));
	ASSERT_EQ(0, use_capabilities(0));
	chain_init(&chain, pmcpin_fd(self->set), ANY, 1);
	chain_run(&chain);
	EXPECT_TRUE(chain_is_exact(&chain));
}

TEST_HARNESS_MAIN
