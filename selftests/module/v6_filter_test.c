// SPDX-License-Identifier: GPL-2.0
/* On perfmon v6 perf cannot be refused. From the first set to the last, its events wait. */
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "lib/audit.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/workload.h"

#define TURNS 10000
#define SLOW  120 /* seconds */

FIXTURE(starve) {
	struct span span;
	struct perf_event_attr branches; /* not pinned, so that it waits for its turn */
};

FIXTURE_SETUP(starve)
{
	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	REQUIRE_TWO_CPUS();
	REQUIRE(cpu_perfmon_version() >= 6, "needs perfmon v6");
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->span.plan, 0));
	self->branches = perf_attr(general_event(EVENT_BRANCHES));
	self->branches.pinned = 0;
}

FIXTURE_TEARDOWN_PARENT(starve)
{
	EXPECT_EQ(0, settings_restore());
}

static void expect_exact_beside_perf(struct __test_metadata *_metadata, struct span *span)
{
	void *cpu = (void *)(long)span->cpu;

	for (enum actor actor = WHILE_RUNNING; actor < NR_ACTORS; actor++) {
		EXPECT_TRUE(span_action(span, actor, action_starved_events, cpu));
		EXPECT_TRUE(span_is_exact(span)) TH_LOG("with actor %d", actor);
	}
}

TEST_F(starve, counts_stay_exact_while_events_come_and_go)
{
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	expect_exact_beside_perf(_metadata, &self->span);
	note_figure("on perfmon v6, %lu instructions for %lu while perf's events came and went",
		    self->span.seen[0], self->span.expected[0]);
}

TEST_F(starve, stopped_counts_stand_still_while_events_come_and_go)
{
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	ASSERT_TRUE(span_stop(&self->span));
	expect_exact_beside_perf(_metadata, &self->span);
}

TEST_F(starve, whole_cpu_stays_exact_while_events_come_and_go)
{
	struct peer *worker = peer_new(NULL, PEER_THREAD);
	int fd = detached_cpu_set(&self->span.plan, 0, 1U << 1);
	struct pmcpin_totals stopped;

	REQUIRE_IDLE_CPU(1);
	ASSERT_EQ(0, peer_pin(worker, 1));
	EXPECT_TRUE(action_starved_events((void *)1));
	EXPECT_TRUE(work_is_counted(fd, &self->span.plan, worker));

	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_STOP, NULL));
	stopped = totals_of(fd);
	EXPECT_TRUE(bystander_does(1, action_starved_events, (void *)1));
	EXPECT_TRUE(totals_are(fd, &stopped));
}

TEST_F(starve, owners_own_events_wait_and_then_count)
{
	const struct event *branches = general_event(EVENT_BRANCHES);
	int early = perf_open_attr(&self->branches), late;

	ASSERT_TRUE(count_is_turns(branches, TURNS, perf_measure(early, TURNS)));
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	late = perf_open_attr(&self->branches);
	EXPECT_TRUE(span_survives_competitors(&self->span, action_other_set, NULL));
	EXPECT_EQ(0, perf_measure(early, TURNS));
	EXPECT_EQ(0, perf_read(late));

	ASSERT_EQ(0, pmcpin_close(self->span.set));
	EXPECT_TRUE(count_is_turns(branches, TURNS, perf_measure(early, TURNS)));
	EXPECT_TRUE(count_is_turns(branches, TURNS, perf_measure(late, TURNS)));
}

/* The kernel then sets CR4.PCE itself, and first zeroes the counters that perf has used. */
TEST_F(starve, mapping_an_event_is_reported_or_harmless)
{
	struct call map = { SYS_mmap, { 0, getpagesize(), PROT_READ, MAP_SHARED } };
	struct span *span = &self->span;
	uint64_t counts[PMCPIN_MAX_COUNTERS];

	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_TRUE(span_open(span, 0, 0));
	map.args[4] = perf_open_attr(&self->branches);
	ASSERT_TRUE(span_call(span, BY_OWNER, map));
	if (pmcpin_read(span->set, counts, ARRAY_SIZE(counts)) != -EIO)
		EXPECT_TRUE(span_is_exact(span));
	ASSERT_EQ(0, pmcpin_reset(span->set));
	EXPECT_TRUE(span_survives_competitors(span, action_work, NULL));
}

TEST_F(starve, kernel_counts_are_exact_while_events_come_and_go)
{
	REQUIRE_EMULATED();
	ASSERT_LE(0, perf_open_attr(&self->branches));
	EXPECT_TRUE(audit_thread(0, action_starved_events, (void *)0));
	EXPECT_TRUE(audit_whole_cpu(0, action_starved_events, (void *)0));
}

/* Two are older than the set, and of each two one is pinned. */
TEST_F(starve, events_of_a_cpu_pause_and_resume)
{
	const struct event *branches = general_event(EVENT_BRANCHES);
	int fds[4];

	REQUIRE_IDLE_CPU(1);
	ASSERT_EQ(0, cpu_pin(1));
	for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++) {
		if (i == 2)
			ASSERT_TRUE(span_open(&self->span, 1, 0));
		self->branches.pinned = i % 2;
		fds[i] = perf_open_cpu(&self->branches, cpu_number(1));
	}
	EXPECT_TRUE(plan_is_counting(&self->span.plan));
	for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_EQ(0, perf_measure(fds[i], TURNS));
	ASSERT_EQ(0, pmcpin_close(self->span.set));
	for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_TRUE(IN_SOME_TRY(perf_counts_work(fds[i], branches)));
}

TEST_F(starve, running_task_with_pinned_events_on_every_counter_loses_none)
{
	struct peer *task = peer_new(NULL, PEER_THREAD);
	struct perf_events events;

	ASSERT_EQ(0, peer_pin(task, 1));
	peer_run(task, registers_fill_by_perf, &events);
	peer_keep_running(task);
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	EXPECT_EQ(0, perf_nr_advancing(&events, task));
	ASSERT_EQ(0, pmcpin_close(self->span.set));
	EXPECT_EQ(events.nr, perf_nr_advancing(&events, task));
}

static bool action_kept_off(void *unused)
{
	return perf_is_kept_off();
}

TEST_F(starve, every_cpu_of_any_type_is_held_and_given_back)
{
	int fd = detached_set(&self->span.plan, 0, 0);

	ASSERT_EQ(0, cpus_choose(0));
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++)
		EXPECT_TRUE(bystander_does(cpu, action_kept_off, NULL));
	close(fd);
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++)
		EXPECT_TRUE(bystander_does(cpu, action_perf_counts, NULL));
}

/* On both of the test's CPUs. Then the set ends, and perf has them again. */
static void expect_still_held(struct __test_metadata *_metadata, struct span *span)
{
	for (span->cpu = 0; span->cpu < 2; span->cpu++) {
		ASSERT_EQ(0, cpu_pin(span->cpu));
		expect_exact_beside_perf(_metadata, span);
	}
	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_TRUE(bystander_does(0, action_perf_counts, NULL));
	EXPECT_TRUE(bystander_does(1, action_perf_counts, NULL));
}

TEST_F_TIMEOUT(starve, cpu_that_comes_online_is_held, SLOW)
{
	REQUIRE_HOTPLUG(cpu_number(1));
	ASSERT_EQ(0, online_change(cpu_number(1), false));
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	ASSERT_EQ(0, online_change(cpu_number(1), true));
	EXPECT_TRUE(bystander_does(1, action_kept_off, NULL));

	ASSERT_EQ(0, online_change(cpu_number(1), false));
	ASSERT_EQ(0, online_change(cpu_number(1), true));
	expect_still_held(_metadata, &self->span);
}

TEST_F_TIMEOUT(starve, cpus_are_held_after_suspend, SLOW)
{
	REQUIRE_SUSPEND();
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	ASSERT_EQ(0, suspend_machine());
	expect_still_held(_metadata, &self->span);
}

TEST_HARNESS_MAIN
