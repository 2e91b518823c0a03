// SPDX-License-Identifier: GPL-2.0
/* What the module says of the branch stack, and its refusals, on a CPU with one or without. */
#include "lbr.h"
#include "lib/module.h"
#include "lib/peer.h"
#include "lib/settings.h"

#define FILTERS 0x31f
#define BOTH	(PMCPIN_LBR_PREDICTIONS | PMCPIN_LBR_CYCLES)

static const struct {
	const char *machines[6];
	struct pmcpin_lbr_info info;
} stacks[] = {
	{ { "haswell", "haswell-smt" },
	  { 0, PMCPIN_LBR_LEGACY, 16, FILTERS | CALL_STACK, PMCPIN_LBR_PREDICTIONS, 4, 0x1c9, 0x680,
	    0x6c0, 0, 1 } },
	{ { "skylake", "skylake-tfa", "narrow" },
	  { 0, PMCPIN_LBR_LEGACY, 32, FILTERS | CALL_STACK, BOTH, 5, 0x1c9, 0x680, 0x6c0, 0xdc0,
	    1 } },
	{ { "sapphirerapids", "alderlake", "lunarlake" },
	  { 0, PMCPIN_LBR_ARCHITECTURAL, 32, FILTERS | CALL_STACK, BOTH, 0, 0, 0x1500, 0x1600,
	    0x1200, 1 } },
	{ { "zen4" },
	  { 0, PMCPIN_LBR_AMD_V2, 16, FILTERS, PMCPIN_LBR_PREDICTIONS, 0, 0, 0xc0010300, 0xc0010301,
	    0, 2 } },
};

static struct pmcpin_lbr_info modelled_stack(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(stacks); i++) {
		for (const char *const *name = stacks[i].machines; *name; name++) {
			if (machine_is(*name))
				return stacks[i].info;
		}
	}
	return (struct pmcpin_lbr_info){ PMCPIN_REASON_NO_LBR };
}

TEST(info_describes_the_cpu)
{
	struct pmcpin_lbr_info expected = modelled_stack(), seen;

	REQUIRE_EMULATED();
	seen = device_lbr();
	EXPECT_EQ(expected.reason, seen.reason);
	EXPECT_EQ(0, memcmp(&expected, &seen, sizeof(seen)));
}

/* An older perf does not know the newer stacks, and then has no such file; the model stands in. */
TEST(depth_is_what_perf_found)
{
	struct pmcpin_lbr_info info = device_lbr();
	char depth[16];
	int error = setting_read(PERF_DEVICES "cpu/caps/branches", depth, sizeof(depth));

	REQUIRE_DEVICE();
	REQUIRE(emulated() || !info.reason, "needs a branch stack, and lbr=1");
	if (error)
		error = setting_read(PERF_DEVICES "cpu_core/caps/branches", depth, sizeof(depth));
	if (!error || info.kind == PMCPIN_LBR_LEGACY) {
		EXPECT_EQ(info.depth, strtoul(depth, NULL, 10));
	} else {
		REQUIRE(emulated(), "needs a kernel whose perf knows this branch stack");
		EXPECT_EQ(modelled_stack().depth, info.depth);
	}
}

static void expect_no_recording(struct __test_metadata *_metadata, struct pmcpin_set *set)
{
	struct pmcpin_branches seen;

	EXPECT_EQ(-EINVAL, pmcpin_branches_snapshot(set, &seen));
	EXPECT_EQ(PMCPIN_REASON_NO_BRANCHES, seen.request.reason);
	EXPECT_EQ(-EINVAL, pmcpin_branches_freeze(set));
	EXPECT_EQ(-EINVAL, pmcpin_branches_resume(set));
}

TEST(recording_begins_and_ends_or_the_missing_stack_is_named)
{
	struct pmcpin_set *set;

	REQUIRE_DEVICE();
	REQUIRE(emulated() || device_lbr().reason != PMCPIN_REASON_LBR_OFF, "needs lbr=1");
	set = lbr_open(_metadata);
	expect_no_recording(_metadata, set);
	if (device_lbr().reason) {
		EXPECT_TRUE(filter_is_refused(set, ANY, -EOPNOTSUPP, PMCPIN_REASON_NO_LBR,
					      "no branch stack", "bare metal"));
	} else {
		EXPECT_EQ(0, pmcpin_branches_record(set, ANY, NULL) ?: pmcpin_branches_freeze(set));
	}
	EXPECT_EQ(0, pmcpin_branches_record(set, 0, NULL));
	expect_no_recording(_metadata, set);
}

static long is_refused_as_non_owner(void *set)
{
	struct pmcpin_branches seen = { 0 };

	return filter_is_refused(set, ANY, -EPERM, PMCPIN_REASON_NOT_OWNER, "", "") &&
	       pmcpin_branches_record(set, 0, NULL) == -EPERM &&
	       pmcpin_branches_snapshot(set, &seen) == -EPERM && !seen.nr &&
	       pmcpin_branches_freeze(set) == -EPERM && pmcpin_branches_resume(set) == -EPERM;
}

FIXTURE(machine) {
	int nr_sets;
};

FIXTURE_SETUP(machine)
{
	REQUIRE_DEVICE();
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(machine)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
	EXPECT_EQ(0, module_restore());
}

TEST_F(machine, other_threads_and_children_are_refused_even_if_they_inherit)
{
	const uint64_t flags[] = { 0, PMCPIN_INHERIT };
	struct pmcpin_branches seen;
	struct pmcpin_set *set;

	for (unsigned int i = 0; i < ARRAY_SIZE(flags); i++) {
		ASSERT_EQ(0, pmcpin_open(&set, "branches", flags[i], NULL));
		if (!device_lbr().reason)
			ASSERT_EQ(0, pmcpin_branches_record(set, ANY, NULL));
		EXPECT_TRUE(peer_run(peer_new(NULL, PEER_THREAD), is_refused_as_non_owner, set));
		EXPECT_TRUE(peer_run(peer_new(NULL, PEER_PROCESS), is_refused_as_non_owner, set));
		if (!device_lbr().reason)
			EXPECT_EQ(0, pmcpin_branches_snapshot(set, &seen) ?: seen.flags);
		ASSERT_EQ(0, pmcpin_close(set));
	}
}

TEST_F(machine, without_the_parameter_the_refusal_names_it)
{
	struct pmcpin_lbr_info expected = { PMCPIN_REASON_LBR_OFF }, seen;
	struct pmcpin_set *set;

	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, module_load(""));
	seen = device_lbr();
	EXPECT_EQ(0, memcmp(&expected, &seen, sizeof(seen)));

	set = lbr_open(_metadata);
	EXPECT_TRUE(filter_is_refused(set, ANY, -EOPNOTSUPP, PMCPIN_REASON_LBR_OFF,
				      "branch recording is off", "lbr=1"));
	expect_no_recording(_metadata, set);
	EXPECT_EQ(0, pmcpin_close(set));
}

TEST_HARNESS_MAIN
