// SPDX-License-Identifier: GPL-2.0
/* On a hybrid CPU each event is for one type of core, and a count that misses a part says so. */
#include <sys/param.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define TURNS 10000
#define SLOW  120 /* seconds */

struct side {
	uint32_t type;
	unsigned int cpu;   /* an index, as in cpus.h */
	struct plan common; /* names no type */
	struct plan whole;  /* names it */
};

/* A test starts on its own side. */
FIXTURE(hybrid) {
	struct side own, other;
};

FIXTURE_VARIANT(hybrid) {
	uint32_t own, other;
};

FIXTURE_VARIANT_ADD(hybrid, p_core) { PMCPIN_CPU_CORE, PMCPIN_CPU_ATOM };
FIXTURE_VARIANT_ADD(hybrid, e_core) { PMCPIN_CPU_ATOM, PMCPIN_CPU_CORE };

static void find_side(struct __test_metadata *_metadata, struct side *side, uint32_t type)
{
	side->type = type;
	for (side->cpu = 0; !cpu_pin(side->cpu) && cpu_type() != type; side->cpu++)
		ASSERT_GT(nr_cpus(), side->cpu);
	ASSERT_EQ(0, plan_all(&side->common, type));
	ASSERT_EQ(0, plan_whole_core(&side->whole, type));
	plan_name_type(&side->whole, type);
}

FIXTURE_SETUP(hybrid)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	REQUIRE(cpu_type(), "needs a hybrid CPU");
	ASSERT_EQ(0, cpus_choose(0));
	find_side(_metadata, &self->other, variant->other);
	find_side(_metadata, &self->own, variant->own);
}

FIXTURE_TEARDOWN(hybrid)
{
}

TEST_F(hybrid, event_takes_the_callers_type_or_must_name_one)
{
	struct plan *plan = &self->own.common;
	struct pmcpin_info info;
	struct pmcpin_set *set;

	ASSERT_EQ(0, cpus_choose(variant->own));
	ASSERT_EQ(0, device_info(&info));
	EXPECT_EQ(variant->own, info.caller_type);
	ASSERT_EQ(0, plan_open(plan, &set, 0));
	EXPECT_EQ(variant->own, PMCPIN_COUNT_TYPE(pmcpin_page(set)->counters[0].flags));
	EXPECT_TRUE(plan_is_counting(plan));
	ASSERT_EQ(0, pmcpin_close(set));

	ASSERT_EQ(0, cpus_choose(0));
	ASSERT_EQ(0, device_info(&info));
	EXPECT_EQ(0, info.caller_type);
	EXPECT_TRUE(events_are_refused(plan->counters, plan->nr, 0, -EINVAL,
				       PMCPIN_REASON_WHICH_CORE_TYPE, 0));
	EXPECT_TRUE(list_is_refused("branches", PMCPIN_REASON_WHICH_CORE_TYPE));
}

TEST_F(hybrid, named_type_outranks_the_callers)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;
	char list[64];

	snprintf(list, sizeof(list), "%s/branches/", pmcpin_core_type_name(variant->other));
	ASSERT_EQ(0, pmcpin_open(&set, list, PMCPIN_STOPPED, &why)) TH_LOG("%s", why.text);
	ASSERT_EQ(0, cpu_pin(self->other.cpu));
	ASSERT_EQ(0, pmcpin_start(set));
	workload(TURNS);
	EXPECT_TRUE(count_is_about_turns(general_event(EVENT_BRANCHES), TURNS,
					 totals_of(pmcpin_fd(set)).values[0]));
}

TEST_F(hybrid, other_type_neither_faults_nor_counts_and_is_reported)
{
	const struct plan *plan = &self->own.common;
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_error why;
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(plan, &set, 0));
	workload(TURNS);
	ASSERT_EQ(0, cpu_pin(self->other.cpu));
	EXPECT_EQ(PMCPIN_DISTURBED_CORE_TYPE, pmcpin_page(set)->disturbed);
	workload(TURNS);
	for (unsigned int i = 0; i < plan->nr; i++)
		EXPECT_FALSE(rdpmc_faults(plan->counters[i].ecx));
	EXPECT_EQ(-EIO, pmcpin_read(set, values, plan->nr));

	ASSERT_EQ(0, cpu_pin(self->own.cpu));
	workload(TURNS);
	EXPECT_EQ(-EIO, pmcpin_totals(set, values, plan->nr, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "core", ""));
	for (unsigned int i = 0; i < plan->nr; i++)
		EXPECT_TRUE(count_is_about_turns(plan->events[i], 2 * TURNS, values[i]));
	EXPECT_TRUE(plan_is_counting(plan));
	EXPECT_TRUE(bystanders_fault(self->other.cpu));
}

TEST_F(hybrid, reset_helps_only_on_the_right_type)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&self->own.common, &set, 0));
	ASSERT_EQ(0, cpu_pin(self->other.cpu));
	ASSERT_EQ(0, pmcpin_reset(set));
	EXPECT_EQ(PMCPIN_DISTURBED_CORE_TYPE, pmcpin_page(set)->disturbed);
	ASSERT_EQ(0, cpu_pin(self->own.cpu));
	ASSERT_EQ(0, pmcpin_reset(set));
	workload(TURNS);
	EXPECT_TRUE(plan_has_counted(&self->own.common, pmcpin_fd(set), TURNS));
}

TEST_F(hybrid, stopped_set_may_visit_the_other_type_but_not_start_there)
{
	uint64_t before[PMCPIN_MAX_COUNTERS] = { 0 }, after[PMCPIN_MAX_COUNTERS] = { 0 };
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&self->own.common, &set, 0));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_stop(set));
	ASSERT_EQ(0, pmcpin_read(set, before, ARRAY_SIZE(before)));
	ASSERT_EQ(0, cpu_pin(self->other.cpu));
	ASSERT_EQ(0, pmcpin_read(set, after, ARRAY_SIZE(after)));
	EXPECT_EQ(0, memcmp(before, after, sizeof(before)));
	EXPECT_TRUE(plan_has_counted(&self->own.common, pmcpin_fd(set), TURNS));

	ASSERT_EQ(0, pmcpin_start(set));
	EXPECT_EQ(PMCPIN_DISTURBED_CORE_TYPE, pmcpin_page(set)->disturbed);
}

TEST_F(hybrid, inheritor_on_the_other_type_is_reported)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&self->own.common, &set, PMCPIN_INHERIT));
	ASSERT_TRUE(bystander_does(self->own.cpu, action_work, NULL));
	EXPECT_EQ(0, disturbance_of(pmcpin_fd(set)));
	ASSERT_TRUE(bystander_does(self->other.cpu, action_work, NULL));
	EXPECT_EQ(PMCPIN_DISTURBED_CORE_TYPE, disturbance_of(pmcpin_fd(set)));
}

TEST_F(hybrid, visitor_sees_nothing_of_a_set_that_lives_there)
{
	const struct plan *theirs = &self->other.whole;
	struct peer *resident = peer_new(NULL, PEER_THREAD);
	int fd = detached_set(theirs, PMCPIN_NO_RDPMC, 0);
	struct pmcpin_set *set;

	ASSERT_EQ(0, peer_pin(resident, self->other.cpu));
	ASSERT_EQ(0, peer_attach(resident, fd));
	peer_work(resident, TURNS);

	ASSERT_EQ(0, pmcpin_open_raw(&set, self->own.common.counters, 1, 0, NULL));
	ASSERT_EQ(0, cpu_pin(self->other.cpu));
	for (unsigned int i = 1; i < theirs->nr; i++)
		EXPECT_EQ(0, raw_rdpmc(theirs->counters[i].ecx));
	EXPECT_TRUE(work_is_counted(fd, theirs, resident));
}

static bool has_counter(const struct plan *plan, uint32_t ecx)
{
	for (unsigned int i = 0; i < plan->nr; i++) {
		if (plan->counters[i].ecx == ecx)
			return true;
	}
	return false;
}

TEST_F(hybrid, counter_of_one_type_alone_is_refused_with_a_grant)
{
	const struct plan *whole = &self->own.whole;
	struct pmcpin_set *set;

	EXPECT_LT(2 * self->own.common.nr, whole->nr + self->other.whole.nr);
	for (unsigned int i = 0; i < whole->nr; i++) {
		const struct pmcpin_counter *counter = &whole->counters[i];
		const int reason = PMCPIN_REASON_WOULD_FAULT;

		if (has_counter(&self->other.whole, counter->ecx))
			continue;
		EXPECT_TRUE(events_are_refused(counter, 1, 0, -EINVAL, reason, 0));

		ASSERT_EQ(0, plan_open(&self->own.common, &set, 0));
		EXPECT_EQ(-EINVAL, pmcpin_change_raw(set, counter, 1, NULL));
		ASSERT_EQ(0, pmcpin_close(set));
	}
}

TEST_F(hybrid, set_without_rdpmc_has_a_checked_read_and_no_grant)
{
	const struct plan *whole = &self->own.whole;
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(whole, &set, PMCPIN_NO_RDPMC));
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_read(set, values, whole->nr));
	for (unsigned int i = 0; i < whole->nr; i++)
		EXPECT_TRUE(count_is_about_turns(whole->events[i], TURNS, values[i]));
	EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
	EXPECT_FALSE(pmcpin_can_rdpmc());

	ASSERT_EQ(0, cpu_pin(self->other.cpu));
	EXPECT_EQ(-EIO, pmcpin_read(set, values, whole->nr));
}

/* Every counter of both types, the own side's first. */
static struct plan both_sides(const FIXTURE_DATA(hybrid) * self)
{
	const struct plan *other = &self->other.whole;
	struct plan both = self->own.whole;

	for (unsigned int i = 0; i < other->nr; i++)
		plan_add(&both, other->counters[i], other->events[i],
			 __builtin_popcountll(other->masks[i]));
	return both;
}

/* @worker counts on each side in turn, and only that side's events move. */
static void expect_counted_by_side(struct __test_metadata *_metadata,
				   const FIXTURE_DATA(hybrid) * self, int fd, struct peer *worker)
{
	const struct event nothing = { "an event of the other type" };
	struct plan both = both_sides(self);

	for (int turn = 0; turn < 3; turn++) {
		struct plan expected = both;

		for (unsigned int i = 0; i < both.nr; i++) {
			bool own = i < self->own.whole.nr;

			if (own == turn % 2)
				expected.events[i] = &nothing;
		}
		ASSERT_EQ(0, peer_pin(worker, turn % 2 ? self->other.cpu : self->own.cpu));
		EXPECT_TRUE(work_is_counted(fd, &expected, worker));
	}
}

TEST_F(hybrid, events_for_both_types_each_count_on_theirs)
{
	struct plan both = both_sides(self);
	struct peer *owner = peer_new(NULL, PEER_THREAD);
	int fd = detached_set(&both, PMCPIN_NO_RDPMC, 1);

	ASSERT_EQ(0, peer_attach(owner, fd));
	expect_counted_by_side(_metadata, self, fd, owner);
	expect_counted_by_side(_metadata, self, fd, peer_new(owner, PEER_THREAD));
	EXPECT_FALSE(peer_has_grant(owner));
}

TEST_F(hybrid, events_for_both_types_need_no_rdpmc_and_must_be_sorted)
{
	const struct pmcpin_counter mixed[] = { self->own.whole.counters[0],
						self->other.whole.counters[0],
						self->own.whole.counters[1] };

	EXPECT_TRUE(events_are_refused(mixed, 2, 0, -EINVAL, PMCPIN_REASON_CORE_TYPES, 1));
	EXPECT_TRUE(events_are_refused(mixed, 3, PMCPIN_NO_RDPMC, -EINVAL, PMCPIN_REASON_CORE_TYPES,
				       2));
}

TEST_F(hybrid, whole_cpus_give_the_type_or_must_agree_with_it)
{
	const cpu_set_t both = cpu_mask(1U << self->own.cpu | 1U << self->other.cpu);
	struct plan *plan = &self->other.common;
	struct pmcpin_config config = device_cpus_config(plan->counters, 1, PMCPIN_DETACHED, &both);
	struct peer *worker = peer_new(NULL, PEER_THREAD);
	int fd;

	REQUIRE_IDLE_CPU(self->other.cpu);
	ASSERT_EQ(0, peer_pin(worker, self->other.cpu));
	fd = detached_cpu_set(plan, 0, 1U << self->other.cpu);
	EXPECT_TRUE(work_is_counted(fd, plan, worker));
	close(fd);

	EXPECT_TRUE(config_is_refused(config, -EINVAL, PMCPIN_REASON_WHICH_CORE_TYPE, 0));
	plan_name_type(plan, variant->other);
	EXPECT_TRUE(config_is_refused(config, -EINVAL, PMCPIN_REASON_CPU_TYPE,
				      cpu_number(self->own.cpu)));
}

TEST_F(hybrid, whole_cpus_of_both_types_each_count_their_events)
{
	struct plan both = both_sides(self);
	int fd;

	REQUIRE_IDLE_CPU(self->own.cpu);
	REQUIRE_IDLE_CPU(self->other.cpu);
	fd = detached_cpu_set(&both, PMCPIN_NO_RDPMC, 1U << self->own.cpu | 1U << self->other.cpu);
	ASSERT_EQ(0, cpu_pin(nr_cpus() - 1));
	ASSERT_LT(MAX(self->own.cpu, self->other.cpu), nr_cpus() - 1) TH_LOG("needs a third CPU");
	expect_counted_by_side(_metadata, self, fd, peer_new(NULL, PEER_THREAD));
}

FIXTURE(offline) {
};

FIXTURE_SETUP(offline)
{
	REQUIRE_MODULE_FILE();
	REQUIRE(cpu_type(), "needs a hybrid CPU");
}

FIXTURE_TEARDOWN_PARENT(offline)
{
	/* The module that knows one type has to go before the other's CPUs can come. */
	module_unload();
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

/* Sets may by then have been granted counters on which it would fault. */
TEST_F_TIMEOUT(offline, type_that_was_offline_at_load_stays_offline, SLOW)
{
	struct pmcpin_info info;
	int atom;

	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, cpus_choose(PMCPIN_CPU_ATOM));
	atom = cpu_number(0);
	for (unsigned int i = 0; i < nr_cpus(); i++) {
		int error = online_change(cpu_number(i), false);

		/* The module is not loaded, so this is Linux's own refusal. */
		REQUIRE(error != -EBUSY, "needs a kernel that lets every E-core go offline");
		ASSERT_EQ(0, error);
	}
	ASSERT_EQ(0, cpus_choose(0));
	ASSERT_EQ(0, module_load(""));
	ASSERT_EQ(0, device_info(&info));
	EXPECT_EQ(1, info.nr_core_types);

	EXPECT_NE(0, online_change(atom, true));
	EXPECT_TRUE(action_other_set(NULL));
	ASSERT_EQ(0, module_unload());
	EXPECT_EQ(0, online_change(atom, true));
}

TEST_HARNESS_MAIN
