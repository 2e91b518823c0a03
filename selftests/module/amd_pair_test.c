// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's event 3 can add more in a cycle than one counter holds, so it is merged with the next.
 * On silicon the work has such bursts of floating-point operations, and perf says what it counts.
 */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS	10000
#define NR_PMCS 6

/* The pair's event, and those that count the same work beside it. */
static struct event flops, others[NR_PMCS];

static void add_pair(struct plan *plan, unsigned int n)
{
	plan_add(plan, (struct pmcpin_counter){ PMCPIN_PMC(n), .config = flops.config }, &flops,
		 64);
}

static bool find_event(struct event *event, const struct event *in_model)
{
	*event = *in_model;
	event->work = emulated() ? NULL : workload_flops;
	return emulated() || perf_calibrate(event, 0);
}

/* A hypervisor may pair its own counters, and show the guest one. That has to count right too. */
static bool may_be_one_counter(const struct pmcpin_set *set)
{
	return !emulated() && device_has(PMCPIN_FEATURE_HYPERVISOR) &&
	       pmcpin_page(set)->counters[0].width < 64;
}

static void require_both_halves(struct __test_metadata *_metadata)
{
	struct pmcpin_set *set;
	bool one;

	ASSERT_EQ(0, pmcpin_open(&set, "rf03", 0, NULL));
	one = may_be_one_counter(set);
	ASSERT_EQ(0, pmcpin_close(set));
	REQUIRE(!one, "the hypervisor shows a pair as one counter");
}

FIXTURE(pair) {
	struct span span;
};

FIXTURE_SETUP(pair)
{
	REQUIRE_DEVICE();
	REQUIRE(device_core().features & PMCPIN_CORE_PAIRS, "needs AMD's merged pairs");
	REQUIRE_PERF();
	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, cpu_pin(0));
	REQUIRE(emulated() || !(device_core().general_withheld || device_core().nr_unbacked),
		"firmware, a tool or the hypervisor has a counter");
	REQUIRE(find_event(&flops, &flops_event), "perf's counts of the work do not repeat");
	for (unsigned int n = 0; n < NR_PMCS; n++)
		REQUIRE(find_event(&others[n], general_event(n)),
			"perf's counts of the work do not repeat");
}

FIXTURE_TEARDOWN(pair)
{
}

TEST_F(pair, counts_on_each_even_counter_among_other_events_and_sets)
{
	struct span *span = &self->span;

	for (unsigned int even = 0; even < NR_PMCS; even += 2) {
		span->plan.nr = 0;
		add_pair(&span->plan, even);
		for (unsigned int n = 0; n < NR_PMCS; n++) {
			if (n / 2 != even / 2)
				plan_add_general(&span->plan, n, &others[n], 0);
		}
		ASSERT_TRUE(span_open_plan(span, 0, 0));
		if (!may_be_one_counter(span->set))
			EXPECT_EQ(64, pmcpin_page(span->set)->counters[0].width);
		EXPECT_TRUE(span_survives_competitors(span, action_other_set, NULL));
		EXPECT_TRUE(span_survives_competitors(span, action_work, NULL));
		note_figure("the pair on pmc%u counts %lu operations, where %lu are due", even,
			    span->seen[0], SPAN_TURNS * (uint64_t)flops.per_turn);
		ASSERT_EQ(0, pmcpin_close(span->set));
	}
}

TEST_F(pair, top_bits_carry_and_are_restored)
{
	const uint64_t tops[] = { 0xabcd, 0 };
	struct span *span = &self->span;

	require_both_halves(_metadata);
	for (unsigned int i = 0; i < ARRAY_SIZE(tops); i++) {
		add_pair(&span->plan, 2 * i);
		span->plan.counters[i].flags = PMCPIN_COUNT_PRESET;
		span->plan.counters[i].preset = (tops[i] << 48) - TURNS / 2 * flops.per_turn;
	}
	ASSERT_TRUE(span_open_plan(span, 0, 0));
	plan_work(&span->plan, TURNS);
	EXPECT_TRUE(plan_has_counted(&span->plan, pmcpin_fd(span->set), TURNS));
	EXPECT_TRUE(span_survives_competitors(span, action_other_set, NULL));
	for (unsigned int i = 0; i < ARRAY_SIZE(tops); i++)
		EXPECT_EQ(tops[i], raw_rdpmc(PMCPIN_PMC(2 * i)) >> 48);
}

static bool action_look_at_the_pair(void *unused)
{
	struct pmcpin_set *set;
	uint64_t seen;

	if (pmcpin_open(&set, "branches@pmc5", 0, NULL))
		return false;
	seen = raw_rdpmc(PMCPIN_PMC(0)) | raw_rdpmc(PMCPIN_PMC(1));
	return !pmcpin_close(set) && !seen;
}

TEST_F(pair, both_halves_are_wiped_for_others_and_put_back)
{
	struct span *span = &self->span;
	struct snapshot found;

	REQUIRE_MSRS();
	require_both_halves(_metadata);
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_TRUE(registers_save(0, &found));
	add_pair(&span->plan, 0);
	span->plan.counters[0].flags = PMCPIN_COUNT_PRESET;
	span->plan.counters[0].preset = 0x1234ULL << 48 | 1;
	ASSERT_TRUE(span_open_plan(span, 0, 0));
	EXPECT_TRUE(span_survives_competitors(span, action_look_at_the_pair, NULL));
	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_TRUE(registers_match(0, &found));
}

TEST_F(pair, change_splits_and_merges)
{
	struct plan *merged = &self->span.plan, split;
	struct pmcpin_set *set;

	add_pair(merged, 0);
	ASSERT_EQ(0, plan_all(&split, 0));
	ASSERT_EQ(0, plan_open(merged, &set, 0));
	for (int turn = 0; turn < 2; turn++) {
		const struct plan *next = turn ? merged : &split;

		ASSERT_EQ(0, pmcpin_change_raw(set, next->counters, next->nr, NULL));
		EXPECT_TRUE(plan_is_counting(next));
	}
}

TEST_F(pair, counts_on_a_whole_cpu)
{
	struct peer *worker = peer_new(NULL, PEER_THREAD);
	struct plan *plan = &self->span.plan;

	REQUIRE_IDLE_CPU(1);
	add_pair(plan, 4);
	ASSERT_EQ(0, peer_pin(worker, 1));
	EXPECT_TRUE(work_is_counted(detached_cpu_set(plan, 0, 1U << 1), plan, worker));
}

TEST_F(pair, odd_counter_and_taken_neighbour_are_refused)
{
	const struct pmcpin_counter bad[][2] = {
		{ { PMCPIN_PMC(4), .config = 0xc0 }, { PMCPIN_PMC(1), .config = flops.config } },
		{ { PMCPIN_PMC(1), .config = 0xc0 }, { PMCPIN_PMC(0), .config = flops.config } },
		{ { PMCPIN_PMC(0), .config = flops.config }, { PMCPIN_PMC(1), .config = 0xc0 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_TRUE(events_are_refused(bad[i], 2, 0, -EINVAL, PMCPIN_REASON_PAIR, 1));
}

TEST_F(pair, library_leaves_the_neighbour_free)
{
	struct plan *plan = &self->span.plan;
	struct pmcpin_error why;
	struct pmcpin_set *set;

	EXPECT_TRUE(list_is_refused("rf03,rf03,rf03,branches", PMCPIN_REASON_NO_ROOM));
	ASSERT_EQ(0, pmcpin_open(&set, "branches,rf03,branches,rf03", 0, &why))
	TH_LOG("%s", why.text);
	for (unsigned int i = 0; i < 4; i += 2) {
		plan_add_general(plan, pmcpin_ecx(set, i), &others[EVENT_BRANCHES], 0);
		add_pair(plan, pmcpin_ecx(set, i + 1));
	}
	EXPECT_TRUE(plan_is_counting(plan));
}

TEST_HARNESS_MAIN
