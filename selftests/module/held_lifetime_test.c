// SPDX-License-Identifier: GPL-2.0
/*
 * Naming the CPUs of cpus=, and holding them from load to unload through hotplug and suspend.
 * PMCPIN_TEST_CYCLES is how often to load and unload under a busy perf.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

#include "lib/audit.h"
#include "lib/bystander.h"
#include "lib/held.h"
#include "lib/refusal.h"
#include "lib/seeded.h"
#include "lib/workload.h"

#define TURNS	10000
#define CYCLES	3
#define LOADS	20
#define SLOW	240 /* seconds: stopping every CPU takes long on a busy host */
#define TIMEOUT 3000

#define CPU_FOLDER "/sys/devices/system/cpu/"

static void expect_held(struct __test_metadata *_metadata, const char *value, const char *list)
{
	char text[64];

	snprintf(text, sizeof(text), "cpus=%s", value);
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, module_load(text)) TH_LOG("with %s", text);
	ASSERT_EQ(0, setting_read(PMCPIN_HELD_CPUS, text, sizeof(text)));
	EXPECT_STREQ(list, text);
	EXPECT_EQ(!!*list, device_has(PMCPIN_FEATURE_HOLDS_CPUS));
	EXPECT_EQ(!*list && cpu_perfmon_version() >= 6, device_has(PMCPIN_FEATURE_STARVES_PERF));
}

TEST_F_TIMEOUT(held, cpus_is_a_list_or_all_or_empty, SLOW)
{
	char possible[32];

	ASSERT_EQ(0, setting_read(CPU_FOLDER "possible", possible, sizeof(possible)));
	expect_held(_metadata, "1,0", "0-1");
	EXPECT_EQ(-EACCES, setting_change(PMCPIN_HELD_CPUS, "0"));
	expect_held(_metadata, "all", possible);
	ASSERT_TRUE(span_open(&self->span, PERFS, 0));
	EXPECT_TRUE(span_survives_competitors(&self->span, action_other_set, NULL));
	ASSERT_EQ(0, pmcpin_close(self->span.set));
	expect_held(_metadata, "", "");
	EXPECT_TRUE(perf_is_counting());
}

static bool is_refused(const char *value, const char *cause, const char *cure)
{
	char parameters[32], line[256];

	snprintf(parameters, sizeof(parameters), "cpus=%s", value);
	return module_load_logged(parameters, line, sizeof(line)) == -EINVAL &&
	       gives_cause_and_cure(line, cause, cure) && !module_is_loaded();
}

TEST_F_TIMEOUT(held, bad_value_is_refused_with_its_cure, SLOW)
{
	char absent[16], offline[16], isolated[32];
	const char *const values[] = { "some", "1-0", "-1", "1-", "0,x", "99999999999", absent };

	REQUIRE(in_test_machine(), "needs the test machine's CPUs");
	snprintf(absent, sizeof(absent), "0,%d", get_nprocs_conf());
	snprintf(offline, sizeof(offline), "%d", cpu_number(OURS));
	ASSERT_EQ(0, module_unload());
	for (unsigned int i = 0; i < ARRAY_SIZE(values); i++) {
		EXPECT_TRUE(is_refused(values[i], "not a list of this machine's CPUs", "0-"))
		TH_LOG("with %s", values[i]);
	}
	EXPECT_TRUE(is_refused(",", "no CPU that is online", "give some of 0"));
	ASSERT_EQ(0, setting_read(CPU_FOLDER "isolated", isolated, sizeof(isolated)));
	if (!*isolated)
		EXPECT_TRUE(is_refused("isolated", "names no CPU", "isolcpus="));
	EXPECT_TRUE(perf_is_counting());

	ASSERT_EQ(0, online_change(cpu_number(OURS), false));
	EXPECT_TRUE(is_refused(offline, "no CPU that is online", "give some of 0"));
}

TEST_F_TIMEOUT(held, events_of_the_cpu_pause_and_resume, SLOW)
{
	const struct event *branches = general_event(EVENT_BRANCHES);
	struct perf_event_attr attr = perf_attr(branches);
	int fds[4];

	/* Two are older than the load, and of each two one is pinned. */
	ASSERT_TRUE(watchdog_change("0"));
	ASSERT_EQ(0, module_unload());
	for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++) {
		if (i == 2)
			ASSERT_EQ(0, module_hold(1U << OURS));
		attr.pinned = i % 2;
		fds[i] = perf_open_cpu(&attr, cpu_number(OURS));
	}
	EXPECT_TRUE(action_other_set(NULL));
	for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++) {
		EXPECT_NE(UINT64_MAX, perf_read(fds[i]));
		EXPECT_EQ(0, perf_measure(fds[i], TURNS));
	}
	ASSERT_EQ(0, module_unload());
	for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_TRUE(IN_SOME_TRY(perf_counts_work(fds[i], branches)));
}

/* A trial event that took a counter for a moment would leave one of these in error. */
TEST_F_TIMEOUT(held, running_task_with_pinned_events_on_every_counter_loses_none, SLOW)
{
	struct peer *task = peer_new(NULL, PEER_THREAD);
	struct perf_events events;

	ASSERT_TRUE(watchdog_change("0"));
	ASSERT_EQ(0, cpu_pin(PERFS));
	peer_run(task, registers_fill_by_perf, &events);
	peer_keep_running(task);
	for (int round = 0; round < 2; round++) {
		if (round)
			ASSERT_EQ(0, module_hold(1U << OURS));
		EXPECT_EQ(0, perf_nr_advancing(&events, task));
		ASSERT_EQ(0, module_unload());
		EXPECT_EQ(events.nr, perf_nr_advancing(&events, task));
	}
}

static atomic_bool over;
static atomic_uint toggles;

/*
 * Each time that it comes back, perf takes the others off the CPU and puts them on again.
 * Only they can show an error: enabling an event clears its own.
 */
static long toggle_first_event(void *events)
{
	int fd = ((struct perf_events *)events)->fds[0];

	while (!over)
		toggles += !ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) &&
			   !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	return 0;
}

TEST_F_TIMEOUT(held, pinned_events_that_perf_is_scheduling_at_the_load_survive, SLOW)
{
	struct peer *task = peer_new(NULL, PEER_THREAD);
	struct perf_events events;

	ASSERT_TRUE(watchdog_change("0"));
	ASSERT_EQ(0, cpu_pin(PERFS) ?: module_unload());
	peer_run(task, registers_fill_by_perf, &events);
	peer_send(task, toggle_first_event, &events);
	for (int i = 0; i < LOADS; i++)
		ASSERT_EQ(0, module_hold(1U << OURS) ?: module_unload());
	over = true;
	EXPECT_LT(LOADS, (unsigned int)toggles);
	EXPECT_EQ(events.nr, perf_nr_advancing(&events, task));
}

/* Then the set ends, and after the unload perf has the CPU again. */
static void expect_still_shared(struct __test_metadata *_metadata, struct span *span)
{
	ASSERT_EQ(0, cpu_pin(OURS));
	ASSERT_EQ(0, pmcpin_reset(span->set));
	ASSERT_TRUE(span_action(span, WHILE_ASLEEP, action_starved_events, (void *)OURS));
	EXPECT_TRUE(span_is_exact(span));
	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_TRUE(audit_whole_cpu(OURS, action_perf_counts, NULL));
	ASSERT_EQ(0, module_unload());
	EXPECT_TRUE(perf_is_counting());
}

TEST_F_TIMEOUT(held, cpu_is_still_ours_after_hotplug, SLOW)
{
	REQUIRE_HOTPLUG(cpu_number(OURS));
	ASSERT_TRUE(span_open(&self->span, OURS, 0));
	ASSERT_EQ(0, online_change(cpu_number(OURS), false));
	EXPECT_EQ(PMCPIN_DISTURBED_NOT_HELD, pmcpin_page(self->span.set)->disturbed);
	ASSERT_EQ(0, cpu_pin(PERFS));
	EXPECT_TRUE(perf_is_counting());
	ASSERT_EQ(0, online_change(cpu_number(OURS), true));
	expect_still_shared(_metadata, &self->span);
}

TEST_F_TIMEOUT(held, cpu_is_still_ours_after_suspend, SLOW)
{
	REQUIRE_SUSPEND();
	ASSERT_TRUE(span_open(&self->span, OURS, 0));
	ASSERT_EQ(0, suspend_machine());
	expect_still_shared(_metadata, &self->span);
}

/* Here the boot CPU is ours, and the other one goes. */
TEST_F_TIMEOUT(held, other_cpu_is_still_perfs_after_hotplug_and_suspend, SLOW)
{
	REQUIRE_SUSPEND();
	ASSERT_EQ(0, module_hold(1U << 0));
	ASSERT_TRUE(span_open(&self->span, 0, 0));
	ASSERT_EQ(0, online_change(cpu_number(1), false));
	ASSERT_EQ(0, online_change(cpu_number(1), true));
	ASSERT_EQ(0, suspend_machine());
	ASSERT_EQ(0, cpu_pin(0));
	if (cpu_number(0))
		ASSERT_EQ(0, pmcpin_reset(self->span.set));
	ASSERT_TRUE(span_action(&self->span, WHILE_RUNNING, action_perf_counts, NULL));
	EXPECT_TRUE(span_is_exact(&self->span));
}

TEST_F_TIMEOUT(held, cpu_may_be_offline_at_the_load_or_the_unload, SLOW)
{
	REQUIRE_HOTPLUG(cpu_number(OURS));
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, online_change(cpu_number(OURS), false));
	ASSERT_EQ(0, module_load("cpus=all"));
	ASSERT_EQ(0, online_change(cpu_number(OURS), true));
	EXPECT_TRUE(audit_whole_cpu(OURS, action_starved_events, (void *)OURS));
	EXPECT_TRUE(action_other_set(NULL));

	ASSERT_EQ(0, online_change(cpu_number(OURS), false));
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, online_change(cpu_number(OURS), true));
	EXPECT_TRUE(bystander_does(OURS, action_perf_counts, NULL));
}

/* Goes from CPU to CPU with a pinned event, while others open, sample, multiplex and close. */
static void *use_perf(void *unused)
{
	const struct event *branches = general_event(EVENT_BRANCHES);
	struct perf_event_attr attr = perf_attr(branches);
	int pinned = perf_open(branches), fds[12];
	bool working = true;

	attr.pinned = 0;
	for (unsigned int round = 0; working && !over; round++) {
		working = !cpu_pin(round);
		for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++) {
			attr.sample_period = i % 3 ? 0 : 50 * TURNS;
			fds[i] = i % 2 ? perf_open_cpu(&attr, cpu_number(i / 2)) :
					 perf_open_attr(&attr);
		}
		workload(100 * TURNS);
		for (unsigned int i = 0; i < ARRAY_SIZE(fds); i++)
			working &= perf_read(fds[i]) != UINT64_MAX && !close(fds[i]);
	}
	working = working && !cpu_pin(OURS) &&
		  count_is_turns(branches, TURNS, perf_measure(pinned, TURNS));
	return (void *)working;
}

TEST_F_TIMEOUT(held, load_and_unload_can_be_repeated_under_a_busy_perf, TIMEOUT)
{
	unsigned long cycles = number_from("PMCPIN_TEST_CYCLES", CYCLES);
	pthread_t thread;
	void *working;

	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, pthread_create(&thread, NULL, use_perf, NULL));
	for (unsigned long i = 0; i < cycles; i++) {
		ASSERT_EQ(0, cpu_pin(i / 2));
		ASSERT_EQ(0, module_hold(1U << i % 2));
		ASSERT_EQ(0, cpu_pin(i % 2));
		ASSERT_TRUE(action_plan(&self->span.plan));
		ASSERT_EQ(0, cpu_pin(i / 4));
		ASSERT_EQ(0, module_unload());
	}
	over = true;
	ASSERT_EQ(0, pthread_join(thread, &working));
	EXPECT_NE(NULL, working);
	TH_LOG("%lu cycles", cycles);
}

TEST_HARNESS_MAIN
