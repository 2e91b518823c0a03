// SPDX-License-Identifier: GPL-2.0
/*
 * A guest whose host uses some of the counters: as many events as really count work, and more are
 * refused. The host is real KVM on AMD, under run --nested, or the model's "crowded" for Intel.
 */
#include <pthread.h>

#include "backing.h"
#include "lib/json.h"
#include "lib/module.h"

/* Six events for AMD, or five for Intel, none of which has a fixed counter but cycles. */
#define AMD_EVENTS   "rc0,rc2,r76,rc4,rc2,rd1"
#define INTEL_EVENTS "rc4,r01c4,r01c4,r20c4,cycles"

#define EVENTS (is_nested() ? AMD_EVENTS : INTEL_EVENTS)

FIXTURE(backing) {
	/* Each counter that competes for the host's, which has one fewer. */
	struct plan all;
};

FIXTURE_SETUP(backing)
{
	REQUIRE(is_nested() || machine_is("crowded"), "needs run --nested, or --cpu crowded");
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->all, 0));
	self->all.nr = self->all.nr_general;
	if (!is_nested())
		plan_add(&self->all, (struct pmcpin_counter){ PMCPIN_FIXED(1) }, fixed_event(1),
			 48);
}

FIXTURE_TEARDOWN_PARENT(backing)
{
	EXPECT_EQ(0, module_restore());
}

static struct plan without(struct plan plan, unsigned int index)
{
	plan.nr--;
	plan.counters[index] = plan.counters[plan.nr];
	plan.events[index] = plan.events[plan.nr];
	return plan;
}

TEST_F_TIMEOUT(backing, any_counters_work_but_not_all_at_once, SLOW)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	EXPECT_TRUE(is_refused(&self->all));
	EXPECT_EQ(0, device_nr_sets());
	for (unsigned int i = 0; i < self->all.nr; i++) {
		struct plan plan = without(self->all, i);

		EXPECT_TRUE(works(&plan));
	}
	/* The fixed counters that the host leaves alone cost nothing. */
	if (!is_nested()) {
		struct plan plan;

		ASSERT_EQ(0, plan_all(&plan, 0));
		plan = without(plan, plan.nr_general + 1);
		EXPECT_TRUE(works(&plan));
	}

	ASSERT_EQ(-ENOSPC, pmcpin_open(&set, EVENTS, 0, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text,
					 is_nested() ? "only 5 of pmc0-pmc5 count at once" :
						       "only 4 of pmc0-pmc3, fixed1 count at once",
					 "fewer events"));
	EXPECT_EQ(-ENOSPC, pmcpin_open_cpus(&set, EVENTS, "1", PMCPIN_DETACHED, NULL));
}

/*
 * The host drops its youngest event. After a set on pmc0 alone that is pmc0's, which has counted
 * for a while by the time that the last selector is written.
 */
TEST_F_TIMEOUT(backing, counter_that_starts_and_then_loses_does_not_pass, SLOW)
{
	struct pmcpin_set *set;
	struct plan one;

	ASSERT_EQ(0, plan_one(&one, EVENT_BRANCHES));
	ASSERT_TRUE(works(&one));
	EXPECT_EQ(-ENOSPC, pmcpin_open_cpus(&set, EVENTS, "0", PMCPIN_DETACHED, NULL));
}

TEST_F_TIMEOUT(backing, refused_change_leaves_the_set_counting, SLOW)
{
	struct plan first = without(self->all, 0), second = without(self->all, 1);
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&first, &set, 0));
	EXPECT_EQ(-ENOSPC, pmcpin_change_raw(set, self->all.counters, self->all.nr, NULL));
	EXPECT_TRUE(plan_is_counting(&first));
	ASSERT_EQ(0, pmcpin_change_raw(set, second.counters, second.nr, NULL));
	EXPECT_TRUE(totals_count(set, &second));
}

static void *count_in_turns(void *plan)
{
	struct pmcpin_set *set;
	bool right = !plan_open(plan, &set, 0);

	for (int i = 0; right && i < 16; i++) {
		usleep(1000);
		right = !cpu_pin(i / 2 % 2) && plan_is_counting(plan) && totals_count(set, plan);
	}
	return right && !pmcpin_close(set) ? plan : NULL;
}

/* Between them they use every counter, and each one's trials interrupt the other. */
TEST_F_TIMEOUT(backing, each_of_several_sets_has_as_many, SLOW)
{
	struct plan plans[] = { without(self->all, 0), without(self->all, 3) };
	pthread_t other;
	void *result;

	ASSERT_EQ(0, pthread_create(&other, NULL, count_in_turns, &plans[0]));
	EXPECT_NE(NULL, count_in_turns(&plans[1]));
	ASSERT_EQ(0, pthread_join(other, &result));
	EXPECT_NE(NULL, result);
}

/* In known-loop, two of the events count its 10,000,000 turns. */
TEST_F_TIMEOUT(backing, stat_shares_the_events_out, SLOW)
{
	/* It has to find the limit by itself, if the guest's watchdog was on at load. */
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, shell("cd /proc/sys/kernel; echo 1 >nmi_watchdog; insmod $PMCPIN_MODULE; %s",
			   "echo 0 >nmi_watchdog"));
	ASSERT_EQ(0, device_core().nr_unbacked | device_core().fixed_displaced);

	ASSERT_EQ(0, shell("exec pmcpin stat --split --json -o - -e %s known-loop", EVENTS));
	EXPECT_EQ(2, json_count(printed, "counters.*.value", "10000000"));
	EXPECT_EQ(0, json_count(printed, "counters.*.value", "0"));
	EXPECT_NE(0, shell("exec pmcpin stat -e %s known-loop 2>&1", EVENTS));
	EXPECT_TRUE(shows("host is using a counter, usually for its NMI watchdog; "));
}

TEST_F_TIMEOUT(backing, check_names_the_hosts_watchdog_and_tries_every_counter, SLOW)
{
	ASSERT_EQ(0, shell("exec pmcpin check -C 1"));
	EXPECT_TRUE(shows("advice host only %u of pmc0-", self->all.nr - 1));
	EXPECT_TRUE(shows("the host's NMI watchdog"));
	EXPECT_TRUE(shows("fix: on the host, run sysctl kernel.nmi_watchdog=0"));
	EXPECT_EQ(self->all.nr_general, times_printed(" branches each CPU "));
	EXPECT_TRUE(shows("%s cycles each CPU ", is_nested() ? "pmc5" : "fixed1"));
	EXPECT_TRUE(shows("Counting works"));
	ASSERT_EQ(0, shell("exec pmcpin info"));
	EXPECT_TRUE(shows("Host: only %u of pmc0-", self->all.nr - 1));
}

TEST_HARNESS_MAIN
