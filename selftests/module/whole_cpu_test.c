// SPDX-License-Identifier: GPL-2.0
/* A whole-CPU set counts all that runs on its CPUs, and the thread that attaches reads its own. */
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "lib/bystander.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/tally.h"
#include "whole_cpu.h"

#define SAMPLES 50
#define CALLS	20 /* few enough to fit between two ticks */

/* The kernel does not take quite the same way each time, on the model either. */
#define KERNEL_PERCENT 5

static int open_on(struct pmcpin_set **set, const char *events, unsigned int cpu, uint64_t flags)
{
	struct pmcpin_error why;
	char list[16];
	int error;

	snprintf(list, sizeof(list), "%d", cpu_number(cpu));
	error = pmcpin_open_cpus(set, events, list, flags, &why);
	if (error)
		fprintf(stderr, "# %s\n", why.text);
	return error;
}

TEST_F(whole_cpu, every_task_is_counted_from_configure_on)
{
	struct peer *process = peer_new(self->worker, PEER_PROCESS);
	int fd;

	REQUIRE_RDPMC_CLOSED();
	peer_work(self->worker, TURNS);
	fd = detached_cpu_set(&self->plan, 0, ON(THERE));
	peer_work(self->worker, TURNS);
	workload(TURNS);
	EXPECT_TRUE(plan_has_counted(&self->plan, fd, TURNS));
	EXPECT_EQ(1, totals_of(fd).nr_threads);

	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, process));
	EXPECT_FALSE(peer_has_grant(self->worker));
	ASSERT_EQ(0, peer_pin(process, HERE));
	EXPECT_TRUE(work_is_ignored(fd, process));
}

/* The least over some runs, since interrupts and other programs only add to it. */
static MEASURED uint64_t least_count(uint64_t (*read_count)(int fd), int fd, unsigned long calls)
{
	const struct hook call = { SYS_getppid, { 0 }, &call };
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < SAMPLES; i++) {
		uint64_t before = read_count(fd), count;

		workload_hooked(calls, 500, &call);
		count = read_count(fd) - before;
		least = MIN(least, count);
	}
	return least;
}

static uint64_t first_total(int fd)
{
	return totals_of(fd).values[0];
}

TEST_F(whole_cpu, each_mode_counts_as_perf_does)
{
	self->plan.nr = 1;
	for (int kernel = 0; kernel < 2; kernel++) {
		struct perf_event_attr attr = perf_attr(self->plan.events[0]);
		int64_t by_perf, ours;
		int fd;

		attr.exclude_user = kernel;
		attr.exclude_kernel = !kernel;
		fd = perf_open_cpu(&attr, cpu_number(HERE));
		REQUIRE(fd != -EPERM || in_test_machine(), "lockdown forbids counting kernel mode");
		ASSERT_LE(0, fd);
		by_perf = least_count(perf_read, fd, CALLS) - least_count(perf_read, fd, 0);
		close(fd);

		self->plan.counters[0].flags = kernel ? PMCPIN_COUNT_KERNEL : PMCPIN_COUNT_USER;
		fd = detached_cpu_set(&self->plan, 0, ON(HERE));
		ours = least_count(first_total, fd, CALLS) - least_count(first_total, fd, 0);
		close(fd);

		note_figure("a whole CPU counts %ld %s instructions, and perf %ld", ours,
			    kernel ? "kernel" : "user", by_perf);
		ASSERT_LT(CALLS, by_perf);
		EXPECT_TRUE(kernel ? labs(ours - by_perf) <= by_perf * KERNEL_PERCENT / 100 :
				     count_is(self->plan.events[0], by_perf, ours));
	}
}

static bool totals_add_up(struct __test_metadata *_metadata, FIXTURE_DATA(whole_cpu) * self, int fd)
{
	struct pmcpin_totals all, own;
	bool right = true;

	ASSERT_EQ(0, peer_request(self->worker, fd, PMCPIN_IOC_RESET));
	ASSERT_EQ(0, peer_request(self->worker, fd, PMCPIN_IOC_START));
	peer_work(self->worker, 100 * TURNS);
	workload(200 * TURNS);
	ASSERT_EQ(0, peer_request(self->worker, fd, PMCPIN_IOC_STOP));

	all = totals_of(fd);
	own = (struct pmcpin_totals){ .request = { sizeof(own), PMCPIN_TOTALS_OWN } };
	ASSERT_EQ(0, peer_syscall(self->worker, SYS_ioctl, fd, PMCPIN_IOC_TOTALS, (long)&own));
	for (unsigned int i = 0; i < self->plan.nr; i++) {
		const struct event *event = self->plan.events[i];
		uint64_t unit = 100 * TURNS * event->per_turn, here = all.values[i] - own.values[i];

		right &= count_is_about_turns(event, 100 * TURNS, own.values[i]);
		/* This CPU also polls for the worker. */
		if (here / unit != 2)
			right &= count_is(event, 2 * unit, here);
	}
	return right;
}

TEST_F(whole_cpu, totals_add_up_the_cpus_and_own_totals_do_not)
{
	int fd = detached_cpu_set(&self->plan, PMCPIN_STOPPED, ON(HERE) | ON(THERE));

	REQUIRE_IDLE_CPU(HERE);
	ASSERT_EQ(0, peer_attach(self->worker, fd));
	EXPECT_TRUE(IN_SOME_TRY(totals_add_up(_metadata, self, fd)));
}

TEST_F(whole_cpu, anybody_controls_it_until_a_thread_attaches)
{
	int fd = detached_cpu_set(&self->plan, PMCPIN_STOPPED, ON(THERE));

	EXPECT_TRUE(work_is_ignored(fd, self->worker));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_START, NULL));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));
	ASSERT_EQ(0, peer_request(self->worker, fd, PMCPIN_IOC_STOP));
	EXPECT_TRUE(work_is_ignored(fd, self->worker));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_RESET, NULL));
	EXPECT_TRUE(totals_are(fd, &(struct pmcpin_totals){ 0 }));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_START, NULL));

	ASSERT_EQ(0, peer_attach(self->worker, fd));
	EXPECT_EQ(-EPERM, device_request(fd, PMCPIN_IOC_STOP, NULL));
	EXPECT_EQ(-EPERM, device_request(fd, PMCPIN_IOC_RESET, NULL));
	EXPECT_EQ(-EPERM, device_request(fd, PMCPIN_IOC_DESTROY, NULL));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));
}

TEST_F(whole_cpu, it_outlives_its_thread)
{
	int fd = detached_cpu_set(&self->plan, 0, ON(THERE));
	struct peer *owner = peer_new(self->worker, PEER_THREAD);

	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, peer_attach(owner, fd));
	peer_exit(owner, 0);
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));
	EXPECT_FALSE(peer_has_grant(self->worker));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_STOP, NULL));
	EXPECT_TRUE(work_is_ignored(fd, self->worker));
}

TEST_F(whole_cpu, attached_thread_alone_reads_bare)
{
	int fd = detached_cpu_set(&self->plan, 0, ON(HERE));

	REQUIRE_RDPMC_CLOSED();
	EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
	ASSERT_EQ(0, device_attach(fd));
	EXPECT_TRUE(IN_SOME_TRY(plan_is_counting(&self->plan)));
	EXPECT_TRUE(bystanders_fault(HERE));
	EXPECT_TRUE(IN_SOME_TRY(plan_is_counting(&self->plan)));
	EXPECT_EQ(-EINVAL, device_change(fd, self->plan.counters, 1));
	EXPECT_EQ(0, disturbance_of(fd));

	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_DESTROY, NULL));
	EXPECT_TRUE(rdpmc_faults(PMCPIN_PMC(0)));
}

static bool reads_about(struct pmcpin_set *set, unsigned long turns)
{
	uint64_t count, total;

	return !pmcpin_read(set, &count, 1) && !pmcpin_totals(set, &total, 1, NULL) &&
	       count_is_about_turns(general_event(EVENT_BRANCHES), turns, count) &&
	       count_is_about_turns(general_event(EVENT_BRANCHES), turns, total);
}

static bool counts_from_a_reset(struct pmcpin_set *set)
{
	int error = pmcpin_reset(set);

	workload(TURNS);
	return !error && reads_about(set, TURNS);
}

static bool reads_follow(struct __test_metadata *_metadata)
{
	struct pmcpin_set *set;
	bool right;

	ASSERT_EQ(0, open_on(&set, "branches", HERE, 0));
	ASSERT_TRUE(bystander_does(HERE, action_work, NULL));
	right = reads_about(set, TURNS);

	ASSERT_EQ(0, pmcpin_stop(set));
	workload(TURNS);
	right &= reads_about(set, TURNS);
	ASSERT_EQ(0, pmcpin_start(set));
	workload(TURNS);
	right &= reads_about(set, 2 * TURNS);
	right &= counts_from_a_reset(set);
	return !pmcpin_close(set) && right;
}

TEST_F(whole_cpu, checked_read_sees_other_threads_and_follows_stop_and_reset)
{
	REQUIRE_IDLE_CPU(HERE);
	/* So that nothing is left for a thread's first start. */
	ASSERT_TRUE(bystander_does(HERE, action_work, NULL));
	EXPECT_TRUE(IN_SOME_TRY(reads_follow(_metadata)));
}

TEST_F(whole_cpu, thread_that_runs_elsewhere_is_told_and_does_not_fault)
{
	struct pmcpin_set *set;
	uint64_t count;

	ASSERT_EQ(0, open_on(&set, "branches", HERE, 0));
	ASSERT_EQ(0, cpu_pin(THERE));
	EXPECT_FALSE(rdpmc_faults(pmcpin_ecx(set, 0)));
	EXPECT_EQ(PMCPIN_DISTURBED_ELSEWHERE, pmcpin_page(set)->disturbed);
	ASSERT_EQ(0, pmcpin_reset(set));
	EXPECT_EQ(-EIO, pmcpin_read(set, &count, 1));

	ASSERT_EQ(0, cpu_pin(HERE));
	EXPECT_EQ(-EIO, pmcpin_read(set, &count, 1));
	EXPECT_TRUE(IN_SOME_TRY(counts_from_a_reset(set)));
}

TEST_F(whole_cpu, another_of_its_cpus_is_elsewhere_too)
{
	int fd = detached_cpu_set(&self->plan, 0, ON(HERE) | ON(THERE));

	ASSERT_EQ(0, device_attach(fd));
	ASSERT_EQ(0, cpu_pin(THERE));
	EXPECT_EQ(PMCPIN_DISTURBED_ELSEWHERE, disturbance_of(fd));
}

TEST_F(whole_cpu, stray_thread_does_not_see_what_perf_counted)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, cpu_pin(THERE));
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_EQ(0, cpu_pin(HERE));
	ASSERT_EQ(0, open_on(&set, "branches", HERE, 0));
	ASSERT_EQ(0, cpu_pin(THERE));
	for (unsigned int i = 0; i < self->plan.nr; i++)
		EXPECT_EQ(0, raw_rdpmc(self->plan.counters[i].ecx));
}

static long yield_forever(void *unused)
{
	for (;;)
		sched_yield();
	return 0;
}

/* Reads and writes of MSRs. Interrupts only add some. */
static uint32_t accesses_per_yield(void)
{
	uint32_t least = UINT32_MAX;

	for (int i = 0; i < SAMPLES; i++) {
		struct tally start = tally_now(), cost;

		sched_yield();
		cost = tally_since(&start);
		least = MIN(least, cost.rdmsrs + cost.wrmsrs);
	}
	return least;
}

TEST_F(whole_cpu, switch_accesses_no_msr)
{
	struct peer *partner = peer_new(NULL, PEER_THREAD);
	const struct sched_param lowest = { .sched_priority = 1 };
	uint32_t without;
	int fd;

	REQUIRE_EMULATED();
	/* Only real-time threads are sure to give way. */
	cpu_hog();
	ASSERT_EQ(0, sched_setscheduler(peer_tid(partner), SCHED_FIFO, &lowest));
	peer_send(partner, yield_forever, NULL);
	without = accesses_per_yield();

	fd = detached_cpu_set(&self->plan, 0, ON(HERE));
	EXPECT_EQ(without, accesses_per_yield());
	ASSERT_EQ(0, device_attach(fd));
	EXPECT_EQ(without, accesses_per_yield());
	EXPECT_LE(SAMPLES, device_map(fd)->tallies.switches);
}

static bool is_refused(const struct plan *plan, cpu_set_t cpus, unsigned int flags, int error,
		       int reason, int index)
{
	return config_is_refused(device_cpus_config(plan->counters, plan->nr, flags, &cpus), error,
				 reason, index);
}

TEST_F(whole_cpu, absent_cpus_are_refused)
{
	const int absent = CPU_SETSIZE - 1;
	cpu_set_t cpus = cpu_only(HERE);

	REQUIRE(get_nprocs_conf() <= absent, "needs fewer than %d CPUs", CPU_SETSIZE);
	EXPECT_TRUE(is_refused(&self->plan, cpu_mask(0), 0, -EINVAL, PMCPIN_REASON_NO_CPU, -1));
	CPU_SET(absent, &cpus);
	EXPECT_TRUE(is_refused(&self->plan, cpus, 0, -EINVAL, PMCPIN_REASON_NO_CPU, absent));
}

TEST_F(whole_cpu, thread_must_be_confined_to_one_of_them)
{
	const cpu_set_t both = cpu_mask(ON(HERE) | ON(THERE));
	struct pmcpin_request attach = { .size = sizeof(attach) };
	int fd;

	EXPECT_TRUE(is_refused(&self->plan, cpu_only(THERE), 0, -EINVAL, PMCPIN_REASON_NOT_CONFINED,
			       -1));
	ASSERT_EQ(0, cpu_unpin());
	EXPECT_TRUE(is_refused(&self->plan, both, 0, -EINVAL, PMCPIN_REASON_NOT_CONFINED, -1));

	fd = detached_cpu_set(&self->plan, 0, ON(HERE) | ON(THERE));
	EXPECT_EQ(-EINVAL, device_request(fd, PMCPIN_IOC_ATTACH, &attach));
	EXPECT_EQ(PMCPIN_REASON_NOT_CONFINED, attach.reason);
	ASSERT_EQ(0, cpu_pin(THERE));
	ASSERT_EQ(0, device_attach(fd));
	EXPECT_TRUE(IN_SOME_TRY(plan_is_counting(&self->plan)));
}

TEST_F(whole_cpu, sets_share_the_machine_but_not_a_cpu)
{
	int there = detached_cpu_set(&self->plan, 0, ON(THERE)), here;
	struct pmcpin_info info;
	struct plan other;

	ASSERT_EQ(0, plan_all(&other, 1));
	EXPECT_TRUE(is_refused(&other, cpu_mask(ON(HERE) | ON(THERE)), 0, -EBUSY,
			       PMCPIN_REASON_CPU_BUSY, cpu_number(THERE)));
	here = detached_cpu_set(&other, 0, ON(HERE));
	ASSERT_EQ(0, device_info(&info));
	EXPECT_EQ(2, info.nr_sets);
	EXPECT_EQ(2, info.nr_cpu_sets);

	ASSERT_EQ(0, device_attach(here));
	EXPECT_TRUE(IN_SOME_TRY(plan_is_counting(&other)));
	close(here);
	EXPECT_TRUE(work_is_counted(there, &self->plan, self->worker));
	close(there);
	EXPECT_TRUE(work_is_counted(detached_cpu_set(&other, 0, ON(THERE)), &other, self->worker));
}

TEST_F(whole_cpu, perf_is_kept_off_and_gets_its_registers_back)
{
	struct snapshot found;
	int fd;

	REQUIRE_MSRS();
	ASSERT_TRUE(registers_use_by_perf());
	/* There the first such set has perf zero the counters that it has used. */
	if (device_has(PMCPIN_FEATURE_STARVES_PERF))
		close(detached_cpu_set(&self->plan, 0, ON(HERE)));
	ASSERT_TRUE(registers_save(HERE, &found));
	fd = detached_cpu_set(&self->plan, 0, ON(HERE));
	EXPECT_TRUE(perf_is_kept_off());
	close(fd);
	EXPECT_TRUE(registers_match(HERE, &found));
	EXPECT_TRUE(perf_is_counting());
}

TEST_HARNESS_MAIN
