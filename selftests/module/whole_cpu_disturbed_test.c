// SPDX-License-Identifier: GPL-2.0
/* The totals of a whole-CPU set are right, or marked, whatever happens to its CPUs. */
#include "lib/perf.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "whole_cpu.h"

#define SLOW 120 /* seconds */

/* Just under half the range of a counter. */
#define STEP ((1ULL << 47) - (1ULL << 40))

TEST_F(whole_cpu, totals_survive_wraps)
{
	struct plan *plan = &self->plan;

	for (unsigned int bit = 32; bit <= 48; bit += 16) {
		int fd;

		for (unsigned int i = 0; i < plan->nr; i++) {
			plan->counters[i].flags = PMCPIN_COUNT_PRESET;
			plan->counters[i].preset =
				((1ULL << bit) - TURNS / 2 * plan->events[i]->per_turn) &
				plan->masks[i];
		}
		fd = detached_cpu_set(plan, 0, ON(THERE));
		EXPECT_TRUE(work_is_counted(fd, plan, self->worker));
		EXPECT_TRUE(plan_has_counted(plan, fd, TURNS));
		close(fd);
	}
}

/* Writes stand in for days of counting. The last counter takes whole values on every CPU. */
TEST_F(whole_cpu, totals_are_added_up_unasked)
{
	const unsigned int last = self->plan.nr - 1, steps = 3;
	uint32_t msr = registers_of(self->plan.counters[last].ecx)->count;
	struct pmcpin_totals totals;
	struct event written = *self->plan.events[last];
	char usual[16];
	int fd;

	REQUIRE_MSR_WRITES();
	ASSERT_EQ(0, setting_read(HARVEST, usual, sizeof(usual)));
	if (in_test_machine())
		EXPECT_STREQ("600", usual);
	ASSERT_EQ(0, setting_change(HARVEST, "1"));
	ASSERT_TRUE(registers_preserve(THERE));

	fd = detached_cpu_set(&self->plan, 0, ON(THERE));
	for (unsigned int i = 0; i < steps; i++) {
		uint64_t value = (register_value(THERE, msr) + STEP) & self->plan.masks[last];

		ASSERT_EQ(0, msr_change(cpu_number(THERE), msr, value));
		if (i < steps - 1)
			sleep(2);
	}
	totals = totals_of(fd);
	written.timed = false;
	EXPECT_TRUE(count_is_about(&written, steps * STEP, totals.values[last]));
}

TEST_F_TIMEOUT(whole_cpu, totals_survive_hotplug, SLOW)
{
	const struct counter_registers *first = registers_of(self->plan.counters[0].ecx);
	int fd = detached_cpu_set(&self->plan, 0, ON(THERE));
	cpu_set_t gone = cpu_only(THERE);
	struct pmcpin_totals none = { 0 };

	REQUIRE_MSRS();
	REQUIRE_HOTPLUG(cpu_number(THERE));
	peer_work(self->worker, TURNS);
	ASSERT_EQ(0, online_change(cpu_number(THERE), false));
	EXPECT_TRUE(plan_has_counted(&self->plan, fd, TURNS));
	EXPECT_TRUE(work_is_ignored(fd, self->worker));

	ASSERT_EQ(0, online_change(cpu_number(THERE), true));
	ASSERT_EQ(0, peer_pin(self->worker, THERE));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));
	EXPECT_TRUE(plan_has_counted(&self->plan, fd, 2 * TURNS));

	/* It comes back as the set has become meanwhile: stopped and reset, and then ended. */
	ASSERT_EQ(0, online_change(cpu_number(THERE), false));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_STOP, NULL));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_RESET, NULL));
	ASSERT_EQ(0, online_change(cpu_number(THERE), true));
	ASSERT_EQ(0, peer_pin(self->worker, THERE));
	EXPECT_TRUE(totals_are(fd, &none));
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_START, NULL));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));

	ASSERT_EQ(0, online_change(cpu_number(THERE), false));
	close(fd);
	EXPECT_TRUE(config_is_refused(device_cpus_config(self->plan.counters, 1, PMCPIN_DETACHED,
							 &gone),
				      -EINVAL, PMCPIN_REASON_NO_CPU, cpu_number(THERE)));
	ASSERT_EQ(0, online_change(cpu_number(THERE), true));
	EXPECT_EQ(0, register_value(THERE, first->control) & first->enable);
}

TEST_F_TIMEOUT(whole_cpu, thread_whose_cpu_goes_offline_is_told, SLOW)
{
	int fd = detached_cpu_set(&self->plan, 0, ON(THERE));

	REQUIRE_HOTPLUG(cpu_number(THERE));
	ASSERT_EQ(0, peer_attach(self->worker, fd));
	ASSERT_EQ(0, online_change(cpu_number(THERE), false));
	EXPECT_TRUE(peer_has_grant(self->worker));
	EXPECT_EQ(PMCPIN_DISTURBED_ELSEWHERE, disturbance_of(fd));

	ASSERT_EQ(0, online_change(cpu_number(THERE), true));
	ASSERT_EQ(0, peer_pin(self->worker, THERE));
	ASSERT_EQ(0, peer_request(self->worker, fd, PMCPIN_IOC_RESET));
	EXPECT_TRUE(IN_SOME_TRY(peer_is_counting(self->worker, &self->plan)));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));
}

/* One set is on the boot CPU, the only one that does not go offline. */
TEST_F_TIMEOUT(whole_cpu, totals_and_bare_reads_survive_suspend, SLOW)
{
	const struct plan *plan = &self->plan;
	int there = detached_cpu_set(plan, 0, ON(THERE)),
	    here = detached_cpu_set(plan, 0, ON(HERE));
	const volatile struct pmcpin_assignment *first = device_map(here)->counters;
	struct pmcpin_totals before;
	uint64_t count;

	REQUIRE_SUSPEND();
	peer_work(self->worker, TURNS);
	ASSERT_EQ(0, device_attach(here));
	before = totals_of(here);
	workload(100 * TURNS);
	ASSERT_EQ(0, suspend_machine());

	/* Every process that was frozen runs a little when it thaws. */
	count = (pmcpin_rdpmc(first->ecx) - first->base) & first->mask;
	EXPECT_EQ(100, (count - before.values[0]) / (TURNS * plan->events[0]->per_turn));
	EXPECT_TRUE(count_is_about(plan->events[0], count, totals_of(here).values[0]));
	EXPECT_TRUE(plan_is_counting(plan));

	EXPECT_TRUE(work_is_counted(there, plan, self->worker));
	EXPECT_TRUE(plan_has_counted(plan, there, 2 * TURNS));
}

static void expect_reported(struct __test_metadata *_metadata, FIXTURE_DATA(whole_cpu) * self,
			    int fd, uint32_t msr, uint64_t value, uint32_t disturbance)
{
	ASSERT_EQ(0, msr_change(cpu_number(THERE), msr, value));
	EXPECT_EQ(disturbance, disturbance_of(fd)) TH_LOG("MSR %#x", msr);
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_RESET, NULL));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, self->worker));
}

TEST_F(whole_cpu, write_by_a_tool_is_reported_until_a_reset)
{
	const struct counter_registers *first = registers_of(self->plan.counters[0].ecx);
	int fd;

	REQUIRE_MSR_WRITES();
	ASSERT_TRUE(registers_preserve(THERE));
	fd = detached_cpu_set(&self->plan, 0, ON(THERE));
	expect_reported(_metadata, self, fd, first->count, 0, PMCPIN_DISTURBED_COUNTER);
	expect_reported(_metadata, self, fd, first->control, first->running,
			PMCPIN_DISTURBED_SELECTOR);
	if (registers()->global)
		expect_reported(_metadata, self, fd, registers()->global, 0,
				PMCPIN_DISTURBED_SELECTOR);
}

TEST_F(whole_cpu, counter_that_firmware_runs_there_is_reported_and_then_refused)
{
	const struct counter_registers *first = registers_of(self->plan.counters[0].ecx);
	const cpu_set_t cpus = cpu_mask(ON(HERE) | ON(THERE));

	REQUIRE_MSR_WRITES();
	ASSERT_TRUE(register_update(THERE, first->control, first->field, first->running));
	/* There even the first set looks at every CPU. */
	if (!device_has(PMCPIN_FEATURE_STARVES_PERF)) {
		int fd = detached_cpu_set(&self->plan, 0, ON(THERE));

		EXPECT_EQ(PMCPIN_DISTURBED_WITHHELD, disturbance_of(fd));
		close(fd);
	}
	EXPECT_TRUE(config_is_refused(device_cpus_config(self->plan.counters, 2, 0, &cpus), -EBUSY,
				      PMCPIN_REASON_WITHHELD, 0));
	EXPECT_EQ(first->running, register_value(THERE, first->control));

	ASSERT_EQ(0, settings_restore());
	EXPECT_TRUE(work_is_counted(detached_cpu_set(&self->plan, 0, ON(THERE)), &self->plan,
				    self->worker));
}

/* perf_clear_dirty_counters() does so once the kernel lets an address space use rdpmc. */
TEST_F_TIMEOUT(whole_cpu, zeroing_by_perf_is_reported, SLOW)
{
	int fd;

	REQUIRE_DISRUPTIVE();
	ASSERT_EQ(0, cpu_pin(THERE));
	ASSERT_TRUE(registers_use_by_perf());
	ASSERT_EQ(0, cpu_pin(HERE));
	fd = detached_cpu_set(&self->plan, 0, ON(THERE));
	peer_work(self->worker, TURNS);
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, "2"));
	peer_work(self->worker, TURNS);

	/* Before Linux 5.14 it leaves them alone. */
	EXPECT_TRUE(disturbance_of(fd) == PMCPIN_DISTURBED_COUNTER ||
		    plan_has_counted(&self->plan, fd, 2 * TURNS));
}

TEST_HARNESS_MAIN
