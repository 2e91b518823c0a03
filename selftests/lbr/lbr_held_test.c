// SPDX-License-Identifier: GPL-2.0
/* With cpus=, the branch stack is ours on the held CPUs and perf's on the others. */
#include "lbr.h"
#include "lib/bystander.h"
#include "lib/held.h"

/* As perf record -j any,u asks for it. */
static struct perf_event_attr branch_sampling(void)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_INSTRUCTIONS));

	attr.sample_period = 10007;
	attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	return attr;
}

static bool has_branches(const struct perf_event_mmap_page *ring)
{
	const struct perf_event_header *sample = perf_first_sample(ring);

	return sample && *(const uint64_t *)(sample + 1);
}

static bool perf_records_branches(void *unused)
{
	struct perf_event_attr attr = branch_sampling();
	int fd = perf_open_attr(&attr);
	struct perf_event_mmap_page *ring = perf_map_ring(fd);
	bool recorded = ring && action_work(NULL) && has_branches(ring);

	perf_unmap_ring(ring);
	close(fd);
	return recorded;
}

TEST_F(held, branches_are_recorded_beside_perfs)
{
	struct perf_event_attr attr = branch_sampling();
	struct perf_event_mmap_page *rings[2];
	struct chain chain;

	REQUIRE_LBR();
	for (unsigned int cpu = 0; cpu < 2; cpu++)
		rings[cpu] = perf_map_ring(perf_open_cpu(&attr, cpu_number(cpu)));
	/* An older perf does not know the CPU's stack. */
	REQUIRE(rings[PERFS] || (emulated() && !machine_is("zen4") && !machine_is("lunarlake")),
		"needs a kernel whose perf records branches here");
	ASSERT_TRUE(rings[PERFS] && rings[OURS]);
	ASSERT_LE(0, perf_open_attr(&attr));

	ASSERT_TRUE(span_open(&self->span, OURS, 0));
	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		chain_init(&chain, pmcpin_fd(self->span.set), filter, 3);
		chain.calls[CHAIN_DEEP][0] = chain_sleep();
		chain_run(&chain);
		EXPECT_TRUE(chain_is_exact(&chain));
		EXPECT_TRUE(bystander_does(PERFS, perf_records_branches, NULL));
	}
	EXPECT_TRUE(has_branches(rings[PERFS]));
	EXPECT_EQ(NULL, perf_first_sample(rings[OURS]));

	ASSERT_EQ(0, pmcpin_close(self->span.set));
	ASSERT_EQ(0, module_unload());
	EXPECT_TRUE(action_work(NULL) && has_branches(rings[OURS]));
}

TEST_F(held, stray_thread_has_a_gap_and_leaves_the_stack_alone)
{
	const cpu_set_t ours = cpu_only(OURS), perfs = cpu_only(PERFS);
	struct lbr_controls controls = lbr_controls();
	uint64_t filter_found, enable_found;
	struct chain chain;

	REQUIRE_LBR();
	filter_found = register_value(PERFS, controls.filter);
	enable_found = register_value(PERFS, controls.enable);
	ASSERT_TRUE(span_open(&self->span, OURS, 0));
	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		chain_init(&chain, pmcpin_fd(self->span.set), filter, 1);
		chain.calls[CHAIN_DEEP][0] = chain_move(&perfs);
		chain.calls[CHAIN_MIDDLE][0] = chain_move(&ours);
		chain.missed = 1 << CHAIN_DEEP;
		chain_run(&chain);
		EXPECT_TRUE(chain_is_exact(&chain));
	}

	ASSERT_EQ(0, cpu_pin(PERFS));
	ASSERT_EQ(0, pmcpin_branches_record(self->span.set, PMCPIN_BRANCHES_CONDITIONAL, NULL));
	ASSERT_EQ(0, pmcpin_branches_snapshot(self->span.set, &chain.seen));
	EXPECT_EQ(0, chain.seen.nr);
	EXPECT_EQ(0, pmcpin_branches_freeze(self->span.set));
	EXPECT_EQ(0, pmcpin_branches_resume(self->span.set));
	EXPECT_EQ(filter_found, register_value(PERFS, controls.filter));
	EXPECT_EQ(enable_found, register_value(PERFS, controls.enable));
}

TEST_HARNESS_MAIN
