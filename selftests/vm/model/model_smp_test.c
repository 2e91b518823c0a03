// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU model on several CPUs, and across hotplug and suspend.
 */
#include <signal.h>

#include "lib/beside.h"
#include "model.h"

#define CHILDREN 8
#define SLOW	 120 /* seconds: stopping every CPU takes long on a busy host */

struct child {
	pid_t pid;  /* 0 once it has been reaped */
	int fds[2]; /* one for each type of core */
};

/* A child that runs known-loop once it is continued, counted from its exec. */
static struct child stopped_child(struct __test_metadata *_metadata)
{
	struct perf_event_attr attr = raw_event(INSTRUCTIONS, USER);
	struct child child = { .pid = fork() };

	if (!child.pid) {
		raise(SIGSTOP);
		_exit(execlp("known-loop", "known-loop", NULL));
	}
	ASSERT_LT(0, child.pid);
	ASSERT_EQ(child.pid, waitpid(child.pid, NULL, WUNTRACED));

	attr.disabled = 1;
	attr.enable_on_exec = 1;
	for (int i = 0; i <= machine->hybrid; i++) {
		attr.type = perf_type(machine + i);
		child.fds[i] = syscall(SYS_perf_event_open, &attr, child.pid, -1, -1, 0);
	}
	return child;
}

/* Checks the count, if @child has ended. @options are those of waitpid(). */
static bool reap(struct __test_metadata *_metadata, struct child *child, int options)
{
	uint64_t count = 0;

	if (!waitpid(child->pid, NULL, options))
		return false;
	for (int i = 0; i <= machine->hybrid; i++) {
		count += perf_read(child->fds[i]);
		close(child->fds[i]);
	}
	EXPECT_EQ(KNOWN_LOOP, count);
	child->pid = 0;
	return true;
}

/* The current CPU counts exactly, and interrupts once for each overflow. */
static void expect_working_pmu(struct __test_metadata *_metadata)
{
	struct perf_event_attr attr = raw_event(INSTRUCTIONS, USER);
	struct child child = stopped_child(_metadata);
	uint32_t pmis;
	int fd;

	kill(child.pid, SIGCONT);
	reap(_metadata, &child, 0);

	attr.sample_period = 1000000;
	pmis = tally_now().pmis;
	fd = open_event(attr);
	spin(attr.sample_period * 7 / 4); /* three and a half periods */
	close(fd);
	EXPECT_EQ(3, tally_now().pmis - pmis);
}

/* Gives counter 0 of every CPU a value of its own. */
static void mark_counters(struct __test_metadata *_metadata)
{
	for (int i = 0; i < nr_cpus(); i++) {
		ASSERT_TRUE(move_to(i));
		ASSERT_TRUE(write_msr(cpu->count, 100 + i));
	}
}

TEST_F_TIMEOUT(model, every_cpu_has_its_own_pmu, SLOW)
{
	REQUIRE_COUNTING();
	REQUIRE_TWO_CPUS();

	mark_counters(_metadata);
	for (int i = 0; i < nr_cpus(); i++) {
		ASSERT_TRUE(move_to(i));
		EXPECT_EQ(100 + i, msr_value(cpu->count));
		expect_working_pmu(_metadata);
	}
}

TEST_F_TIMEOUT(model, moving_processes_count_exactly, SLOW)
{
	struct child children[CHILDREN];
	int left = CHILDREN;

	REQUIRE_COUNTING();
	REQUIRE_TWO_CPUS();

	for (int i = 0; i < CHILDREN; i++)
		children[i] = stopped_child(_metadata);
	for (int turn = 0; left; turn++) {
		for (int i = 0; i < CHILDREN; i++) {
			cpu_set_t next = cpu_only(i + turn);

			if (!children[i].pid)
				continue;
			EXPECT_EQ(0, sched_setaffinity(children[i].pid, sizeof(next), &next));
			kill(children[i].pid, SIGCONT);
			left -= reap(_metadata, &children[i], WNOHANG);
		}
		usleep(1000);
	}
}

TEST_F_TIMEOUT(model, hotplug_keeps_the_registers, SLOW)
{
	REQUIRE_COUNTING();
	REQUIRE_TWO_CPUS();

	mark_counters(_metadata);
	for (int i = 1; i < nr_cpus(); i++) {
		ASSERT_TRUE(move_to(0));
		ASSERT_EQ(0, online_change(cpu_number(i), false));
		ASSERT_EQ(0, online_change(cpu_number(i), true));
		ASSERT_TRUE(move_to(i));
		EXPECT_EQ(100 + i, msr_value(cpu->count));
		expect_working_pmu(_metadata);
	}
}

TEST_F_TIMEOUT(model, suspend_clears_the_registers, SLOW)
{
	REQUIRE_COUNTING();

	mark_counters(_metadata);
	ASSERT_TRUE(move_to(0));
	if (cpu->global_ctrl)
		ASSERT_TRUE(write_msr(cpu->global_ctrl, 0));
	ASSERT_EQ(0, suspend_machine());

	/* On the boot CPU alone, Linux leaves the global control as it finds it. */
	if (cpu->global_ctrl)
		EXPECT_EQ(cpu->general, msr_value(cpu->global_ctrl));
	for (int i = 0; i < nr_cpus(); i++) {
		ASSERT_TRUE(move_to(i));
		EXPECT_EQ(0, msr_value(cpu->count));
		expect_working_pmu(_metadata);
	}
}

TEST_HARNESS_MAIN
