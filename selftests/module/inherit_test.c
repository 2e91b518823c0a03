// SPDX-License-Identifier: GPL-2.0
/* With PMCPIN_INHERIT the totals cover all threads and children exactly, or say otherwise. */
#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"

#define TURNS 100000
#define ROOM  3

FIXTURE(inherit) {
	struct plan plan;
	int nr_sets, fd;
	struct peer *owner;
};

FIXTURE_VARIANT(inherit) {
	enum peer_kind kind;
	bool running; /* on another CPU, so that its counts are only in the registers */
};

FIXTURE_VARIANT_ADD(inherit, sleeping_thread) { PEER_THREAD, false };
FIXTURE_VARIANT_ADD(inherit, sleeping_child) { PEER_PROCESS, false };
FIXTURE_VARIANT_ADD(inherit, running_thread) { PEER_THREAD, true };

static int find_event(const char *name)
{
	for (unsigned int i = 0; i < nr_general_events(); i++) {
		if (!strcmp(general_event(i)->name, name))
			return i;
	}
	return -1;
}

FIXTURE_SETUP(inherit)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	if (variant->running) {
		REQUIRE(find_event("returns") >= 0, "needs an event that spinning does not count");
		ASSERT_EQ(0, plan_one(&self->plan, find_event("returns")));
		ASSERT_EQ(0, cpu_pin(0));
	} else {
		ASSERT_EQ(0, plan_all(&self->plan, 0));
	}
	self->nr_sets = device_nr_sets();
	self->fd = detached_set(&self->plan, 0, ROOM);
	self->owner = peer_new(NULL, PEER_THREAD);
	ASSERT_EQ(0, peer_attach(self->owner, self->fd));
}

FIXTURE_TEARDOWN_PARENT(inherit)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

static struct peer *new_inheritor(struct peer *parent,
				  const struct _fixture_variant_inherit *variant)
{
	struct peer *inheritor = peer_new(parent, variant->kind);

	if (variant->running)
		peer_keep_running(inheritor);
	return inheritor;
}

TEST_F(inherit, living_descendants_are_counted)
{
	struct peer *first = peer_new(self->owner, variant->kind);
	struct peer *second = new_inheritor(first, variant);

	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, self->owner));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, first));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, second));
	EXPECT_TRUE(peer_is_counting(second, &self->plan));
	EXPECT_TRUE(work_is_ignored(self->fd, peer_new(NULL, variant->kind)));
	EXPECT_EQ(3, totals_of(self->fd).nr_threads);
	EXPECT_EQ(0, totals_of(self->fd).lost);
}

TEST_F(inherit, dead_ones_stay_in_the_totals)
{
	struct pmcpin_totals before[2], after[2];

	for (int run = 0; run < 2; run++) {
		struct peer *inheritor = new_inheritor(self->owner, variant);

		before[run] = totals_of(self->fd);
		peer_exit(inheritor, run * TURNS);
		after[run] = totals_of(self->fd);
		EXPECT_EQ(1, after[run].nr_threads);
	}
	for (unsigned int i = 0; i < self->plan.nr; i++) {
		uint64_t overhead = after[0].values[i] - before[0].values[i];

		EXPECT_TRUE(count_is_turns(self->plan.events[i], TURNS,
					   after[1].values[i] - before[1].values[i] - overhead));
	}
}

TEST_F(inherit, counting_goes_on_after_the_owner_exits)
{
	struct peer *inheritor = new_inheritor(self->owner, variant);

	peer_exit(self->owner, 0);
	EXPECT_EQ(PMCPIN_STATE_LEFT, state_of(self->fd));
	EXPECT_EQ(1, totals_of(self->fd).nr_threads);
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, inheritor));
	EXPECT_EQ(-EPERM, peer_request(inheritor, self->fd, PMCPIN_IOC_STOP));
}

TEST_F(inherit, stop_and_start_reach_them)
{
	struct peer *older = new_inheritor(self->owner, variant), *younger;

	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_STOP));
	younger = peer_new(self->owner, variant->kind);
	EXPECT_TRUE(work_is_ignored(self->fd, older));
	EXPECT_TRUE(work_is_ignored(self->fd, younger));
	EXPECT_TRUE(peer_has_grant(older));

	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_START));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, older));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, younger));
}

/* Reading the totals also brings every thread up to date, so this reads them only at the end. */
TEST_F(inherit, stop_and_start_take_effect_at_once)
{
	struct peer *inheritor = new_inheritor(self->owner, variant);
	struct pmcpin_totals before = totals_of(self->fd), after;

	peer_work(inheritor, TURNS);
	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_STOP));
	peer_work(inheritor, 4 * TURNS);
	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_START));
	peer_work(inheritor, 2 * TURNS);

	after = totals_of(self->fd);
	for (unsigned int i = 0; i < self->plan.nr; i++)
		EXPECT_TRUE(count_is_about_turns(self->plan.events[i], 3 * TURNS,
						 after.values[i] - before.values[i]));
}

TEST_F(inherit, reset_reaches_the_living_and_the_dead)
{
	struct peer *dead = peer_new(self->owner, variant->kind);
	struct peer *inheritor = new_inheritor(self->owner, variant);
	struct pmcpin_totals totals;

	peer_exit(dead, TURNS);
	peer_work(inheritor, TURNS);
	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_RESET));
	totals = totals_of(self->fd);
	for (unsigned int i = 0; i < self->plan.nr; i++)
		EXPECT_TRUE(count_is_about(self->plan.events[i], 0, totals.values[i]));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, inheritor));

	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_STOP));
	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_RESET));
	EXPECT_TRUE(totals_are(self->fd, &(struct pmcpin_totals){ 0 }));
}

TEST_F(inherit, destroy_reaches_them_and_keeps_their_counts)
{
	struct peer *inheritor = new_inheritor(self->owner, variant);
	struct pmcpin_totals before = totals_of(self->fd), after;

	peer_work(inheritor, TURNS);
	EXPECT_EQ(-EPERM, peer_request(inheritor, self->fd, PMCPIN_IOC_DESTROY));
	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_DESTROY));
	EXPECT_FALSE(peer_has_grant(inheritor));
	EXPECT_TRUE(work_is_ignored(self->fd, inheritor));

	after = totals_of(self->fd);
	EXPECT_EQ(0, after.nr_threads);
	for (unsigned int i = 0; i < self->plan.nr; i++)
		EXPECT_TRUE(count_is_about_turns(self->plan.events[i], TURNS,
						 after.values[i] - before.values[i]));
}

TEST_F(inherit, one_too_many_is_reported_as_lost)
{
	const volatile struct pmcpin_page *page = device_map(self->fd);
	struct peer *last, *extra;

	ASSERT_NE(NULL, page);
	for (int i = 0; i < ROOM; i++)
		last = peer_new(self->owner, variant->kind);
	EXPECT_EQ(0, page->lost);

	extra = new_inheritor(self->owner, variant);
	EXPECT_EQ(1, page->lost);
	EXPECT_EQ(1, totals_of(self->fd).lost);
	EXPECT_EQ(1 + ROOM, totals_of(self->fd).nr_threads);
	EXPECT_FALSE(peer_has_grant(extra));
	EXPECT_TRUE(work_is_ignored(self->fd, extra));
	EXPECT_TRUE(work_is_counted(self->fd, &self->plan, last));

	/* It still runs uncounted, so a reset must not make the totals look complete. */
	ASSERT_EQ(0, peer_request(self->owner, self->fd, PMCPIN_IOC_RESET));
	EXPECT_EQ(1, totals_of(self->fd).lost);
}

TEST_F(inherit, contexts_are_reused)
{
	for (int i = 0; i < ROOM + 2; i++) {
		struct peer *inheritor = new_inheritor(self->owner, variant);

		ASSERT_TRUE(work_is_counted(self->fd, &self->plan, inheritor));
		peer_exit(inheritor, 0);
	}
	EXPECT_EQ(0, totals_of(self->fd).lost);
}

TEST(library_reports_lost_threads_with_the_counts)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;
	struct plan plan;
	uint64_t total;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_one(&plan, EVENT_INSTRUCTIONS));
	ASSERT_EQ(0, plan_open(&plan, &set, PMCPIN_INHERIT_UP_TO(1)));
	peer_work(peer_new(NULL, PEER_THREAD), TURNS);
	EXPECT_EQ(0, pmcpin_totals(set, &total, 1, &why));

	peer_new(NULL, PEER_THREAD);
	total = 0;
	EXPECT_EQ(-EOVERFLOW, pmcpin_totals(set, &total, 1, &why));
	EXPECT_EQ(PMCPIN_REASON_LOST, why.reason);
	EXPECT_LT(TURNS * plan.events[0]->per_turn, total);
}

TEST_HARNESS_MAIN
