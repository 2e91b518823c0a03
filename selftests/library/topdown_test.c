// SPDX-License-Identifier: GPL-2.0
/* The slots and their shares belong to a thread, and decode to what is known of its code. */
#include "topdown.h"

TEST_F(topdown, registers_start_from_one_slot_and_no_shares)
{
	const volatile struct pmcpin_page *page;

	open_topdown(_metadata, self, PMCPIN_STOPPED);
	page = pmcpin_page(self->set);
	EXPECT_EQ(level, pmcpin_topdown_level(self->set));
	EXPECT_EQ(1, page->counters[0].stopped);
	EXPECT_EQ(0, page->counters[1].stopped);
	EXPECT_EQ(0, total_sample(pmcpin_fd(self->set)).metrics);
}

TEST_F(topdown, shares_follow_stop_start_and_reset)
{
	open_topdown(_metadata, self, 0);
	stretch((void *)&calling);
	EXPECT_TRUE(every_read_gives(self, 1, 0));

	ASSERT_EQ(0, pmcpin_stop(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(is_mixture(checked_sample(self->set), 1, 0));
	ASSERT_EQ(0, pmcpin_start(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(every_read_gives(self, 1, 1));

	ASSERT_EQ(0, pmcpin_reset(self->set));
	stretch((void *)&spinning);
	EXPECT_TRUE(every_read_gives(self, 0, 1));
}

TEST_F(topdown, region_with_a_reset_inside_is_refused)
{
	struct pmcpin_topdown_sample before, after;
	struct pmcpin_topdown region;
	struct pmcpin_error why;

	open_topdown(_metadata, self, 0);
	spin(SLOTS / 10 / spinning.slots);
	before = sample_now(self);
	ASSERT_EQ(0, pmcpin_reset(self->set));
	stretch((void *)&calling);
	after = sample_now(self);
	ASSERT_EQ(-ERANGE, pmcpin_topdown_decode(&region, &before, &after, 1, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "contradict", "no reset between"));
	EXPECT_EQ(0, pmcpin_topdown_decode(&region, NULL, &after, 1, NULL));
}

TEST_F(topdown, bare_sample_of_a_disturbed_set_is_refused)
{
	struct pmcpin_topdown_sample after;
	struct pmcpin_topdown region;
	struct pmcpin_error why;

	REQUIRE(!self->flags, "a hybrid has no bare reads of topdown");
	REQUIRE_MSRS();
	REQUIRE_DISRUPTIVE();
	ASSERT_TRUE(registers_preserve(0));
	open_topdown(_metadata, self, 0);
	stretch((void *)&calling);
	ASSERT_TRUE(register_update(0, registers_of(PMCPIN_SLOTS)->control, 1 << 12, 1 << 12));
	ASSERT_NE(0, disturbance_of(pmcpin_fd(self->set)));
	stretch((void *)&spinning);
	after = pmcpin_topdown_read();
	ASSERT_EQ(-ERANGE, pmcpin_topdown_decode(&region, NULL, &after, 1, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "disturbed", "pmcpin_totals()"));
}

static bool action_spin_in_a_set(void *flags)
{
	struct pmcpin_set *set;
	bool right;

	if (pmcpin_open_raw(&set, both, 2, *(uint32_t *)flags, NULL))
		return false;
	stretch((void *)&spinning);
	right = is_mixture(checked_sample(set), 0, 1);
	return !pmcpin_close(set) && right;
}

TEST_F(topdown, each_thread_keeps_its_shares_across_switches_and_moves)
{
	open_topdown(_metadata, self, 0);
	for (unsigned int lap = 1; lap <= 3; lap++) {
		stretch((void *)&calling);
		EXPECT_TRUE(bystander_does(lap - 1, action_spin_in_a_set, &self->flags));
		EXPECT_TRUE(every_read_gives(self, lap, 0));
		EXPECT_TRUE(bystander_does(lap - 1, action_other_set, NULL));
		ASSERT_EQ(0, cpu_pin(lap));
		EXPECT_TRUE(every_read_gives(self, lap, 0));
	}
}

TEST_F(topdown, decoder_finds_both_levels_of_a_region)
{
	struct pmcpin_topdown_sample before, after;
	struct pmcpin_topdown result;
	struct pmcpin_error why;

	open_topdown(_metadata, self, 0);
	stretch((void *)&spinning);
	before = sample_now(self);
	stretch((void *)&calling);
	after = sample_now(self);
	ASSERT_EQ(0, pmcpin_topdown_decode(&result, &before, &after, level, &why))
	TH_LOG("%s", why.text);

	EXPECT_TRUE(is_near(result.slots, SLOTS, SLOTS * slots_tolerance()));
	ASSERT_EQ(level == 2 ? PMCPIN_NR_SHARES : NR_LEVEL_1, result.nr_shares);
	for (unsigned int i = 0; i < 4; i++) {
		const double whole = share(&calling, i), part = share(&calling, 4 + i);
		const double expected[] = { whole, part, whole - part };
		const unsigned int where[] = { i, 4 + 2 * i, 5 + 2 * i };

		for (unsigned int n = 0; n < 2 * level - 1; n++) {
			/* The last is a difference of two shares. */
			double tolerance = (1 + n / 2) * share_tolerance(result.slots, 1);

			EXPECT_TRUE(is_near(result.shares[where[n]], expected[n],
					    result.errors[where[n]] + tolerance))
			TH_LOG("in %s", pmcpin_share_name(where[n]));
			EXPECT_TRUE(is_near(result.errors[where[n]], 0, emulated() ? 0.03 : 0.04));
		}
	}
}

TEST_F(topdown, totals_weigh_each_thread_by_its_slots)
{
	struct peer *owner = peer_new(NULL, PEER_THREAD), *child;
	int fd;

	open_topdown(_metadata, self, PMCPIN_DETACHED | PMCPIN_INHERIT);
	fd = pmcpin_fd(self->set);
	ASSERT_EQ(0, peer_attach(owner, fd));
	peer_run(owner, stretch, (void *)&spinning);
	child = peer_new(owner, PEER_THREAD);
	for (int i = 0; i < 3; i++)
		peer_run(child, stretch, (void *)&calling);
	EXPECT_TRUE(is_mixture(total_sample(fd), 3, 1));
	peer_exit(child, 0);
	EXPECT_TRUE(is_mixture(total_sample(fd), 3, 1));

	/* A reset also draws a line under what a living inheritor has done. */
	child = peer_new(owner, PEER_THREAD);
	peer_run(child, stretch, (void *)&calling);
	ASSERT_EQ(0, peer_request(owner, fd, PMCPIN_IOC_RESET));
	peer_run(child, stretch, (void *)&spinning);
	peer_run(child, stretch, (void *)&spinning);
	peer_run(owner, stretch, (void *)&calling);
	EXPECT_TRUE(is_mixture(total_sample(fd), 1, 2));
}

TEST_F(topdown, totals_weigh_each_whole_cpu_by_its_slots)
{
	struct plan plan = { .nr = 2, .counters = { both[0], both[1] } };
	int fd;

	REQUIRE(!geteuid(), "needs root");
	fd = detached_cpu_set(&plan, self->flags, 0x3);
	ASSERT_EQ(0, cpu_pin(1));
	stretch((void *)&spinning);
	ASSERT_EQ(0, cpu_pin(0));
	stretch((void *)&calling);
	stretch((void *)&calling);
	EXPECT_TRUE(is_mixture(total_sample(fd), 2, 1));
}

/* Slots without metrics are an ordinary counter, under which a stale tally would show. */
static bool action_look_at_metrics(void *flags)
{
	struct pmcpin_counter counter = { *(uint32_t *)flags ? PMCPIN_FIXED(0) : PMCPIN_SLOTS,
					  PMCPIN_COUNT_PRESET, .preset = SLOTS };
	struct pmcpin_set *set;
	uint64_t metrics;

	if (pmcpin_open_raw(&set, &counter, 1, 0, NULL))
		return false;
	metrics = raw_rdpmc(PMCPIN_METRICS);
	return !pmcpin_close(set) && !metrics;
}

TEST_F(topdown, nobody_else_sees_the_shares)
{
	open_topdown(_metadata, self, 0);
	stretch((void *)&calling);
	EXPECT_TRUE(bystander_does(0, action_look_at_metrics, &self->flags));
	EXPECT_TRUE(every_read_gives(self, 1, 0));
}

TEST_F(topdown, metrics_need_the_slots_in_the_same_modes_and_no_preset)
{
	const struct pmcpin_counter bad[][2] = {
		{ { PMCPIN_FIXED(0) }, { PMCPIN_METRICS } },
		{ { PMCPIN_SLOTS, PMCPIN_COUNT_KERNEL }, { PMCPIN_METRICS } },
		{ { PMCPIN_SLOTS, PMCPIN_COUNT_PRESET }, { PMCPIN_METRICS } },
		{ { PMCPIN_SLOTS }, { PMCPIN_METRICS, PMCPIN_COUNT_PRESET } },
	};
	const struct pmcpin_counter reversed[] = { both[1], both[0] };
	uint64_t values[2];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_TRUE(events_are_refused(bad[i], 2, self->flags, -EINVAL,
					       PMCPIN_REASON_TOPDOWN, 1));
	if (self->flags)
		EXPECT_TRUE(events_are_refused(both, 2, 0, -EINVAL, PMCPIN_REASON_WOULD_FAULT, 0));

	/* The slots have to be restored first, wherever they are in the list. */
	ASSERT_EQ(0, pmcpin_open_raw(&self->set, reversed, 2, self->flags, NULL));
	stretch((void *)&calling);
	ASSERT_EQ(0, cpu_pin(1));
	ASSERT_EQ(0, pmcpin_read(self->set, values, 2));
	EXPECT_TRUE(is_mixture((struct pmcpin_topdown_sample){ values[1], values[0] }, 1, 0));
}

TEST_HARNESS_MAIN
