// SPDX-License-Identifier: GPL-2.0
/* With cpus=, sets count on the held CPUs, and perf and the watchdog on the others. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "lib/audit.h"
#include "lib/bystander.h"
#include "lib/counts.h"
#include "lib/held.h"
#include "lib/nops.h"
#include "lib/printed.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/tally.h"
#include "lib/workload.h"

#define TURNS 10000
#define TRIES 50
#define SLOW  600 /* seconds */

#define WATCHDOG_STATE "/sys/class/misc/pmcpin/watchdog"
#define RECORDING      "/tmp/held_test.data"

/* The watchdog waits for a second's worth of cycles, and a nop is 3. This would do at 10 GHz. */
#define WATCHDOG_INSTRUCTIONS 3500000000
#define WATCHDOG_STEP	      400000 /* turns */

static bool perf_stat_is_exact(void *unused)
{
	return !shell("perf stat -x, -e instructions:u known-loop 2>&1") && shows("20000004,");
}

static bool perf_stat_counts_its_cpus(void *unused)
{
	char perfs[16];

	snprintf(perfs, sizeof(perfs), "CPU%d,", cpu_number(PERFS));
	return !shell("perf stat -a -A -x, -e instructions:u known-loop 2>&1") &&
	       about_loops(number_after(perfs), 1) &&
	       shows("CPU%d,<not counted>,", cpu_number(OURS));
}

static bool perf_record_samples_its_cpus(void *unused)
{
	char ours[16];

	snprintf(ours, sizeof(ours), "[%03d]", cpu_number(OURS));
	return !shell("perf record -aqBN --synth=no --no-bpf-event -F 50 -o " RECORDING
		      " known-loop && perf script -F cpu -i " RECORDING) &&
	       !unlink(RECORDING) && shows("[%03d]", cpu_number(PERFS)) && !times_printed(ours);
}

#define REQUIRE_PERF_TOOL() \
	REQUIRE(in_test_machine() || !shell("perf --version 2>&1"), "needs perf on the PATH")

/* What a real node's perf prints depends on its version, so there it only has to run. */
static bool run_perf(void *unused)
{
	if (!in_test_machine())
		return !shell("perf stat -a -e instructions,branches,cycles sleep 0.5 2>&1");
	return perf_stat_is_exact(NULL) && perf_stat_counts_its_cpus(NULL) &&
	       perf_record_samples_its_cpus(NULL);
}

TEST_F_TIMEOUT(held, thread_is_exact_beside_perf_stat_and_record, SLOW)
{
	REQUIRE_PERF_TOOL();
	EXPECT_TRUE(audit_thread(OURS, run_perf, NULL));
}

TEST_F_TIMEOUT(held, whole_cpu_is_exact_beside_perf_stat_and_record, SLOW)
{
	REQUIRE_PERF_TOOL();
	EXPECT_TRUE(audit_whole_cpu(OURS, run_perf, NULL));
}

TEST_F(held, every_counter_is_exact_while_events_come_and_go)
{
	ASSERT_TRUE(span_open(&self->span, OURS, 0));
	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, action_starved_events, (void *)OURS));
	EXPECT_TRUE(span_is_exact(&self->span));
	note_figure("with cpus=, %lu instructions for %lu while perf's events came and went",
		    self->span.seen[0], self->span.expected[0]);
	ASSERT_TRUE(span_stop(&self->span));
	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, action_starved_events, (void *)OURS));
	EXPECT_TRUE(span_is_exact(&self->span));
}

/* Whether a mapped event lets the caller use rdpmc. */
static long map_an_event(void *unused)
{
	int fd = perf_open(general_event(EVENT_BRANCHES));

	return mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED &&
	       !rdpmc_faults(PMCPIN_PMC(0));
}

TEST_F(held, whole_cpu_is_exact_when_a_process_with_a_mapped_event_visits)
{
	const struct plan *plan = &self->span.plan;
	struct peer *visitor;
	bool granted;
	int fd;

	REQUIRE_IDLE_CPU(OURS);
	ASSERT_EQ(0, cpu_pin(PERFS));
	visitor = peer_new(NULL, PEER_PROCESS);
	granted = peer_run(visitor, map_an_event, NULL);
	REQUIRE(granted || in_test_machine(), "needs perf's rdpmc setting to be 1");
	ASSERT_TRUE(granted);
	fd = detached_cpu_set(plan, 0, 1U << OURS);
	ASSERT_EQ(0, peer_pin(visitor, OURS));
	peer_work(visitor, TURNS);
	EXPECT_TRUE(plan_has_counted(plan, fd, TURNS));
	EXPECT_TRUE(work_is_counted(fd, plan, visitor));
}

/* Each switch of such a thread has perf disable and enable the PMUs of all its events. */
TEST_F(held, own_events_for_each_type_of_core_count_only_elsewhere)
{
	const struct event *events[2];
	unsigned int types[2] = { cpu_type() };
	int ours = cpu_number(OURS), fds[2], nr = types[0] ? 2 : 1;

	types[1] = PMCPIN_CPU_CORE + PMCPIN_CPU_ATOM - types[0];
	for (int i = nr; i--;) {
		ASSERT_EQ(0, cpus_choose(types[i]));
		ASSERT_EQ(0, cpu_pin(PERFS));
		events[i] = general_event(EVENT_BRANCHES);
		fds[i] = perf_open(events[i]);
		ASSERT_LE(0, fds[i]);
	}
	REQUIRE(in_test_machine() || ours == cpu_number(OURS), "needs the first CPUs of a type");
	ASSERT_EQ(ours, cpu_number(OURS));
	EXPECT_TRUE(audit_whole_cpu(OURS, action_work, NULL));
	ASSERT_TRUE(span_open(&self->span, OURS, 0));
	ASSERT_TRUE(span_action(&self->span, WHILE_ASLEEP, action_work, NULL));
	EXPECT_TRUE(span_is_exact(&self->span));
	for (int i = 0; i < nr; i++)
		EXPECT_EQ(0, perf_measure(fds[i], TURNS));

	for (int i = 0; i < nr; i++) {
		ASSERT_EQ(0, cpus_choose(types[i]));
		ASSERT_EQ(0, cpu_pin(PERFS));
		EXPECT_TRUE(count_is_turns(events[i], TURNS, perf_measure(fds[i], TURNS)));
	}
}

/* No other event samples, so a PMI is the watchdog's. */
static bool watchdog_fires(void *unused)
{
	const uint32_t pmis = tally_now().pmis;

	for (long done = 0; done < WATCHDOG_INSTRUCTIONS && tally_now().pmis == pmis;
	     done += WATCHDOG_STEP * NOPS_PER_TURN)
		many_nops(WATCHDOG_STEP);
	return tally_now().pmis != pmis;
}

TEST_F_TIMEOUT(held, watchdog_fires_elsewhere_and_on_ours_after_the_unload, SLOW)
{
	char state[16];

	REQUIRE_EMULATED();
	/* A busy host would soon pass for a soft lockup. */
	ASSERT_EQ(0, setting_change("/proc/sys/kernel/soft_watchdog", "0"));
	ASSERT_EQ(0, setting_change("/proc/sys/kernel/watchdog_thresh", "1"));
	ASSERT_EQ(0, setting_read(WATCHDOG_STATE, state, sizeof(state)));
	EXPECT_STREQ("running", state);
	EXPECT_TRUE(audit_thread(OURS, watchdog_fires, NULL));

	ASSERT_EQ(0, module_hold(1U << PERFS | 1U << OURS));
	ASSERT_EQ(0, setting_read(WATCHDOG_STATE, state, sizeof(state)));
	EXPECT_STREQ(cpu_type() ? "running" : "paused", state);
	ASSERT_EQ(0, module_unload());
	EXPECT_TRUE(watchdog_fires(NULL));
}

/* The kernel sends an NMI to each other CPU that is busy, and waits for its backtrace. */
static long ask_for_backtraces(void *done)
{
	int trigger = open("/proc/sysrq-trigger", O_WRONLY | O_CLOEXEC);
	long written = write(trigger, "l", 1);

	*(atomic_bool *)done = true;
	return written;
}

static void take_an_nmi(struct peer *sender)
{
	static atomic_bool done;

	done = false;
	peer_send(sender, ask_for_backtraces, &done);
	while (!done)
		workload(TURNS);
}

/* perf's handler ends by enabling all the counters that it knows. */
TEST_F(held, nmi_leaves_a_stopped_set_stopped)
{
	struct peer *sender = peer_new(NULL, PEER_THREAD);
	const uint32_t global = registers()->global;
	uint64_t found;

	ASSERT_EQ(0, peer_pin(sender, PERFS));
	cpu_hog();
	ASSERT_TRUE(span_open(&self->span, OURS, 0));
	ASSERT_TRUE(span_stop(&self->span));
	found = global ? register_value(OURS, global) : 0;
	take_an_nmi(sender);
	EXPECT_EQ(found, global ? register_value(OURS, global) : 0);
	EXPECT_TRUE(span_is_exact(&self->span));
}

/* perf's handler for PerfMonV2 would warn of it. A switch would hide the overflow. */
TEST_F(held, nmi_after_an_overflow_draws_no_warning)
{
	struct peer *sender = peer_new(NULL, PEER_THREAD);
	struct span *span = &self->span;

	for (unsigned int i = 0; i < span->plan.nr; i++) {
		span->plan.counters[i].flags = PMCPIN_COUNT_PRESET;
		span->plan.counters[i].preset = span->plan.masks[i] - TURNS;
	}
	ASSERT_EQ(0, peer_pin(sender, PERFS));
	cpu_hog();
	ASSERT_TRUE(span_open_plan(span, OURS, 0));
	workload(2 * TURNS);
	take_an_nmi(sender);
	EXPECT_TRUE(plan_is_counting(&span->plan));
	EXPECT_EQ(0, disturbance_of(pmcpin_fd(span->set)));

	/* A real node's log may be long, and have older warnings. */
	if (!in_test_machine())
		return;
	ASSERT_EQ(0, shell("dmesg"));
	EXPECT_TRUE(shows("NMI backtrace for cpu %d\n", cpu_number(OURS)));
	EXPECT_EQ(0, times_printed("] WARNING: "));
}

TEST_F(held, caller_that_may_run_elsewhere_is_refused)
{
	const struct plan *plan = &self->span.plan;
	struct pmcpin_request request = { .size = sizeof(request) };
	int fd;

	ASSERT_EQ(0, cpu_unpin());
	EXPECT_TRUE(config_is_refused(device_config(plan->counters, plan->nr, 0), -EINVAL,
				      PMCPIN_REASON_NOT_HELD, cpu_number(PERFS)));
	fd = detached_set(plan, 0, 0);
	EXPECT_EQ(-EINVAL, device_request(fd, PMCPIN_IOC_ATTACH, &request));
	EXPECT_EQ(PMCPIN_REASON_NOT_HELD, request.reason);
	EXPECT_EQ(PMCPIN_STATE_READY, state_of(fd));
	EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));

	ASSERT_EQ(0, cpu_pin(OURS));
	ASSERT_EQ(0, device_attach(fd));
	EXPECT_TRUE(plan_is_counting(plan));
}

TEST_F(held, whole_cpu_set_for_another_cpu_is_refused)
{
	const cpu_set_t both = cpu_mask(1U << PERFS | 1U << OURS);
	const struct plan *plan = &self->span.plan;

	EXPECT_TRUE(config_is_refused(device_cpus_config(plan->counters, plan->nr, 0, &both),
				      -EINVAL, PMCPIN_REASON_CPU_NOT_HELD, cpu_number(PERFS)));
}

/* Each request in turn, from a thread that is marked and keeps its grant. */
static void make_requests_astray(struct __test_metadata *_metadata, struct span *span,
				 const struct snapshot *found)
{
	for (int request = 0; request < 5; request++) {
		const struct plan *plan = &span->plan;

		EXPECT_EQ(0, request == 0 ? usleep(1) :
			     request == 1 ? pmcpin_stop(span->set) :
			     request == 2 ? pmcpin_start(span->set) :
			     request == 3 ? pmcpin_reset(span->set) :
					    pmcpin_change_raw(span->set, plan->counters, plan->nr,
							      NULL));
		EXPECT_EQ(PMCPIN_DISTURBED_NOT_HELD, pmcpin_page(span->set)->disturbed);
		EXPECT_FALSE(rdpmc_faults(PMCPIN_PMC(0)));
		EXPECT_TRUE(registers_match(PERFS, found)) TH_LOG("after request %d", request);
	}
}

TEST_F(held, stray_thread_is_marked_and_touches_no_register)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct span *span = &self->span;
	struct pmcpin_totals totals;
	struct snapshot found;

	/* Its counter would not stand still. */
	ASSERT_TRUE(watchdog_change("0"));
	ASSERT_EQ(0, cpu_pin(PERFS));
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_TRUE(registers_save(PERFS, &found));
	ASSERT_TRUE(span_open(span, OURS, 0));

	ASSERT_EQ(0, cpu_pin(PERFS));
	workload(100 * TURNS);
	EXPECT_EQ(-EIO, pmcpin_read(span->set, values, ARRAY_SIZE(values)));
	ASSERT_EQ(0, device_totals(pmcpin_fd(span->set), 0, &totals));
	EXPECT_GT(100 * TURNS, totals.values[EVENT_INSTRUCTIONS]);
	make_requests_astray(_metadata, span, &found);
	EXPECT_TRUE(registers_use_by_perf());
	EXPECT_TRUE(perf_is_counting());

	ASSERT_EQ(0, cpu_pin(OURS));
	EXPECT_EQ(PMCPIN_DISTURBED_NOT_HELD, pmcpin_page(span->set)->disturbed);
	ASSERT_EQ(0, pmcpin_reset(span->set));
	ASSERT_TRUE(span_action(span, WHILE_ASLEEP, action_work, NULL));
	EXPECT_TRUE(span_is_exact(span));

	ASSERT_TRUE(registers_save(PERFS, &found));
	ASSERT_EQ(0, cpu_pin(PERFS));
	ASSERT_EQ(0, pmcpin_close(span->set));
	EXPECT_TRUE(registers_match(PERFS, &found));
	EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
}

/* The least of each figure over the runs that no interrupt hit. */
static struct tally least_cost(void (*operation)(const struct plan *), const struct plan *plan)
{
	struct tally least = { .kernel = -1, .rdmsrs = -1, .wrmsrs = -1, .cr4_writes = -1 };

	for (int tries = 0; tries < TRIES;) {
		struct tally start = tally_now(), cost;

		operation(plan);
		cost = tally_since(&start);
		if (cost.interrupts)
			continue;
		least.kernel = MIN(least.kernel, cost.kernel);
		least.rdmsrs = MIN(least.rdmsrs, cost.rdmsrs);
		least.wrmsrs = MIN(least.wrmsrs, cost.wrmsrs);
		least.cr4_writes = MIN(least.cr4_writes, cost.cr4_writes);
		tries++;
	}
	return least;
}

static void open_and_close(const struct plan *plan)
{
	int fd = device_open();

	if (device_configure(fd, plan->counters, 4, 0) || close(fd))
		abort();
}

/* Without a global control, each selector is written to start and to stop instead. */
TEST_F(held, reopening_four_events_writes_few_msrs)
{
	uint32_t writes;

	REQUIRE_EMULATED();
	writes = least_cost(open_and_close, &self->span.plan).wrmsrs;
	TH_LOG("%u writes", writes);
	EXPECT_LT(0, writes);
	EXPECT_GE(device_has(PMCPIN_FEATURE_GLOBAL_CONTROL) ? 6 : 12, writes);
}

static void yield(const struct plan *unused)
{
	sched_yield();
}

static long keep_yielding(void *unused)
{
	while (!sched_yield())
		;
	return 0;
}

static struct tally cost_of_a_switch(struct __test_metadata *_metadata, const struct plan *plan)
{
	struct pmcpin_set *set;
	struct tally cost;

	ASSERT_EQ(0, plan_open(plan, &set, 0));
	cost = least_cost(yield, plan);
	EXPECT_LE(TRIES, pmcpin_page(set)->tallies.switches);
	ASSERT_EQ(0, pmcpin_close(set));
	return cost;
}

TEST_F(held, switch_costs_what_it_does_without_sharing)
{
	struct perf_event_attr dummy = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };
	struct tally costs[2];

	REQUIRE_EMULATED();
	/* perf's hooks stay in the scheduler for a second after a task's last event. */
	ASSERT_LE(0, perf_open_attr(&dummy));
	for (int alone = 0; alone < 2; alone++) {
		const struct sched_param normal = { 0 };
		pid_t other;

		if (alone) {
			ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "0"));
			ASSERT_EQ(0, module_hold(0));
		}
		cpu_hog();
		other = fork();
		if (!other)
			_exit(keep_yielding(NULL));
		costs[alone] = cost_of_a_switch(_metadata, &self->span.plan);
		kill(other, SIGKILL);
		ASSERT_EQ(other, waitpid(other, NULL, 0));
		ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &normal));
	}
	TH_LOG("%u instructions, and %u without cpus=", costs[0].kernel, costs[1].kernel);
	EXPECT_EQ(costs[1].rdmsrs, costs[0].rdmsrs);
	EXPECT_EQ(costs[1].wrmsrs, costs[0].wrmsrs);
	EXPECT_EQ(costs[1].cr4_writes, costs[0].cr4_writes);
	/* The scheduler's own work varies a little. */
	EXPECT_GE(costs[1].kernel + costs[1].kernel / 50, costs[0].kernel);
}

TEST_HARNESS_MAIN
