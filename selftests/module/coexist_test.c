// SPDX-License-Identifier: GPL-2.0
/* A whole-CPU set and a per-thread set count at once, each on its own CPUs. */
#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/settings.h"

/* The test stays on the first. On the other, no program runs but the worker. */
enum {
	THREADS,
	COUNTED
};

FIXTURE(coexist) {
	struct plan plan, other; /* for the whole CPU, and for threads */
	struct peer *worker;
};

FIXTURE_VARIANT(coexist) {
	bool held;
};

FIXTURE_VARIANT_ADD(coexist, by_lease) { false };
FIXTURE_VARIANT_ADD(coexist, on_held_cpus) { true };

FIXTURE_SETUP(coexist)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	REQUIRE_TWO_CPUS();
	REQUIRE_IDLE_CPU(COUNTED);
	if (variant->held) {
		REQUIRE_MODULE_FILE();
		REQUIRE(in_test_machine() || !(device_core().features & PMCPIN_CORE_SIBLING),
			"needs CPUs that can be held apart");
		ASSERT_TRUE(watchdog_change("1"));
		ASSERT_EQ(0, module_hold(1U << THREADS | 1U << COUNTED));
	}
	ASSERT_EQ(0, cpu_pin(THREADS));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	ASSERT_EQ(0, plan_all(&self->other, 1));
	self->worker = peer_new(NULL, PEER_THREAD);
	ASSERT_EQ(0, peer_pin(self->worker, COUNTED));
}

FIXTURE_TEARDOWN_PARENT(coexist)
{
	EXPECT_TRUE(peers_dismiss(0));
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

/* The one CPU that sysfs lists, or -1. */
static int counted_cpu(void)
{
	char list[16];

	return setting_read(PMCPIN_COUNTED_CPUS, list, sizeof(list)) ? -2 : *list ? atoi(list) : -1;
}

TEST_F(coexist, both_are_exact_whichever_comes_or_goes_first)
{
	int whole = detached_cpu_set(&self->plan, 0, 1U << COUNTED);
	struct pmcpin_set *set;

	EXPECT_EQ(cpu_number(COUNTED), counted_cpu());
	ASSERT_EQ(0, plan_open(&self->other, &set, 0));
	EXPECT_TRUE(work_is_counted(whole, &self->plan, self->worker));
	EXPECT_TRUE(plan_is_counting(&self->other));
	close(whole);
	EXPECT_EQ(-1, counted_cpu());
	EXPECT_TRUE(plan_is_counting(&self->other));

	whole = detached_cpu_set(&self->plan, 0, 1U << COUNTED);
	EXPECT_TRUE(plan_is_counting(&self->other));
	EXPECT_EQ(0, pmcpin_page(set)->disturbed);
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_TRUE(work_is_counted(whole, &self->plan, self->worker));
}

static bool whole_cpu_is_refused(const struct plan *plan)
{
	const cpu_set_t cpus = cpu_only(COUNTED);

	return config_is_refused(device_cpus_config(plan->counters, plan->nr, PMCPIN_DETACHED,
						    &cpus),
				 -EBUSY, PMCPIN_REASON_THREAD_SETS, cpu_number(COUNTED));
}

TEST_F(coexist, whichever_comes_second_to_a_cpu_is_refused)
{
	const struct plan *plan = &self->plan;
	int fd = detached_set(plan, 0, 0);

	ASSERT_EQ(0, peer_attach(self->worker, fd));
	EXPECT_TRUE(whole_cpu_is_refused(plan));
	EXPECT_TRUE(work_is_counted(fd, plan, self->worker));
	close(fd);

	fd = detached_cpu_set(plan, 0, 1U << COUNTED);
	ASSERT_EQ(0, cpu_unpin());
	EXPECT_TRUE(events_are_refused(plan->counters, plan->nr, 0, -EBUSY, PMCPIN_REASON_CPU_SETS,
				       cpu_number(COUNTED)));
	ASSERT_EQ(0, cpu_pin(THREADS));
	EXPECT_TRUE(work_is_counted(fd, plan, self->worker));
	close(fd);
	EXPECT_TRUE(bystander_does(COUNTED, action_other_set, NULL));
}

TEST_F(coexist, cpu_of_an_inheritor_is_refused_too)
{
	struct peer *owner = peer_new(NULL, PEER_THREAD), *inheritor;

	ASSERT_EQ(0, peer_attach(owner, detached_set(&self->other, 0, 1)));
	inheritor = peer_new(owner, PEER_THREAD);
	ASSERT_EQ(0, peer_pin(inheritor, COUNTED));
	EXPECT_TRUE(whole_cpu_is_refused(&self->plan));
}

TEST_F(coexist, stray_thread_is_marked_and_spoils_nothing)
{
	const unsigned long requests[] = { PMCPIN_IOC_STOP, PMCPIN_IOC_START, PMCPIN_IOC_RESET };
	int whole = detached_cpu_set(&self->plan, 0, 1U << COUNTED);
	struct peer *stray = peer_new(NULL, PEER_THREAD);
	int fd = detached_set(&self->other, 0, 0);

	ASSERT_EQ(0, peer_attach(stray, fd));
	ASSERT_EQ(0, peer_pin(stray, COUNTED));
	EXPECT_TRUE(peer_has_grant(stray));
	for (unsigned int i = 0; i < ARRAY_SIZE(requests); i++) {
		EXPECT_TRUE(work_is_counted(whole, &self->plan, stray));
		ASSERT_EQ(0, peer_request(stray, fd, requests[i]));
		EXPECT_EQ(PMCPIN_DISTURBED_CPU_SET, disturbance_of(fd));
	}

	ASSERT_EQ(0, peer_pin(stray, THREADS));
	ASSERT_EQ(0, peer_request(stray, fd, PMCPIN_IOC_RESET));
	EXPECT_TRUE(work_is_counted(fd, &self->other, stray));

	ASSERT_EQ(0, peer_pin(stray, COUNTED));
	close(fd);
	EXPECT_TRUE(work_is_counted(whole, &self->plan, stray));
	EXPECT_FALSE(peer_has_grant(stray));
}

TEST_HARNESS_MAIN
