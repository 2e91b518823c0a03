// SPDX-License-Identifier: GPL-2.0
/* What may happen to a set that perf backs: other users of the PMU, exits, execs and signals. */
#include <pmcpin/recorder.h>
#include <sys/time.h>
#include <time.h>

#include "backend.h"
#include "lib/seeded.h"

FIXTURE(beside) {
	struct pmcpin_set *set;
	struct perf_event_attr attr;
};

FIXTURE_SETUP(beside)
{
	REQUIRE_DEVICE();
	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, cpu_pin(0));
	setenv("PMCPIN_BACKEND", "perf", true);
	self->attr = perf_attr(general_event(EVENT_BRANCHES));
}

FIXTURE_TEARDOWN_PARENT(beside)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

TEST_F(beside, counts_stay_exact_while_its_events_come_and_go)
{
	int fd = perf_open_cpu(&self->attr, cpu_number(0));
	struct hook hooks[] = {
		{ SYS_ioctl, { fd, PERF_EVENT_IOC_DISABLE }, &hooks[1] },
		{ SYS_ioctl, { fd, PERF_EVENT_IOC_ENABLE }, &hooks[0] },
	};

	ASSERT_LE(0, fd);
	EXPECT_TRUE(counts_exactly(open_as(_metadata, "perf", EVENTS, 0), hooks));
}

static void expect_off_pmu(struct __test_metadata *_metadata, struct pmcpin_set *set)
{
	struct pmcpin_error why;
	uint64_t values[2];

	EXPECT_EQ(-EIO, pmcpin_totals(set, values, 2, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "all the time", "count fewer"));
	EXPECT_EQ(PMCPIN_DISTURBED_OFF_PMU,
		  pmcpin_page(set)->disturbed & ~(cpu_type() ? PMCPIN_DISTURBED_CORE_TYPE : 0));
}

static void take_the_pmu_for_a_while(struct __test_metadata *_metadata, struct perf_event_attr attr)
{
	int fd;

	attr.exclusive = true;
	fd = perf_open_cpu(&attr, cpu_number(0));
	ASSERT_LE(0, fd);
	workload(TURNS);
	close(fd);
}

TEST_F(beside, lost_counters_are_reported_until_a_reset_even_across_a_start)
{
	struct pmcpin_set *set = open_as(_metadata, "perf", EVENTS, 0);
	uint64_t values[2];

	take_the_pmu_for_a_while(_metadata, self->attr);
	ASSERT_EQ(0, pmcpin_stop(set));
	ASSERT_EQ(0, pmcpin_start(set));
	EXPECT_EQ(-EIO, pmcpin_read(set, values, 2));
	expect_off_pmu(_metadata, set);
	ASSERT_EQ(0, pmcpin_reset(set));
	EXPECT_TRUE(is_counting(set));

	take_the_pmu_for_a_while(_metadata, self->attr);
	EXPECT_EQ(-EIO, pmcpin_read(set, values, 2));
	ASSERT_EQ(0, pmcpin_reset(set));
	EXPECT_TRUE(is_counting(set));
}

TEST_F(beside, inheritor_that_loses_its_counters_is_reported)
{
	struct pmcpin_set *set = open_as(_metadata, "perf", EVENTS, INHERIT);
	struct perf_event_attr own = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 };

	/* Else perf would usually swap the child's events with ours, which outlast its exit. */
	ASSERT_LE(0, perf_open_attr(&own));
	if (!fork()) {
		self->attr.exclusive = true;
		cpu_pin(1);
		perf_open_cpu(&self->attr, cpu_number(1));
		/* A loss that is shorter than the gap between two calls goes unseen. */
		while (clock() < CLOCKS_PER_SEC / 4)
			workload(TURNS);
		_exit(0);
	}
	ASSERT_LT(0, wait(NULL));
	expect_off_pmu(_metadata, set);
}

/* There the group waits, with no error, and its page looks as usual afterwards. */
TEST_F_TIMEOUT(beside, visit_to_a_cpu_that_the_module_holds_is_reported, SLOW)
{
	const struct pmcpin_recorder_options options = { .size = sizeof(options), .capacity = 1 };
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
	struct pmcpin_set *set;
	uint64_t values[2];
	char cpus[32];

	REQUIRE_CPUS_APART();
	snprintf(cpus, sizeof(cpus), "cpus=%d", cpu_number(1));
	ASSERT_EQ(0, module_unload() ?: module_load(cpus));
	set = open_as(_metadata, "perf", EVENTS, 0);
	ASSERT_EQ(0, pmcpin_recorder_new(&recorder, set, &options, NULL));
	pmcpin_record_begin(recorder);
	ASSERT_EQ(0, cpu_pin(1));
	pmcpin_record_end(recorder, 0);
	EXPECT_EQ(-EIO, pmcpin_recorder_check(recorder, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "that the module holds", "taskset"));
	EXPECT_EQ(-EBUSY, pmcpin_open(&self->set, EVENTS, PMCPIN_OPTIONAL, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "which the module holds", "taskset -c 0"));
	ASSERT_EQ(0, cpu_pin(0));
	EXPECT_EQ(-EIO, pmcpin_read(set, values, 2));
	EXPECT_EQ(-EIO, pmcpin_totals(set, values, 2, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "all the time", "cpus= with taskset"));

	/* The thread is still on perf's CPU, but that would be luck. */
	ASSERT_EQ(0, cpus_choose(0));
	unsetenv("PMCPIN_BACKEND");
	set = open_as(_metadata, "none", EVENTS, 0);
	EXPECT_NE(NULL, strstr(pmcpin_backend_reason(set), "which the module holds"));
}

TEST_F(beside, checked_read_takes_no_system_call_unless_rdpmc_is_forbidden)
{
	struct pmcpin_set *set = open_as(_metadata, "perf", EVENTS ",instructions:k", 0);
	uint64_t before[3], after[3];
	bool free_of_calls = false;

	for (int try = 0; try < 10; try++) {
		ASSERT_EQ(0, pmcpin_read(set, before, 3) ?: pmcpin_read(set, after, 3));
		free_of_calls |= after[2] == before[2];
	}
	EXPECT_EQ(!cpu_type(), free_of_calls) TH_LOG("only a hybrid always makes the call");
	ASSERT_EQ(0, pmcpin_close(set));
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, "0"));
	EXPECT_TRUE(is_counting(open_as(_metadata, "perf", EVENTS, 0)));
}

static bool attach_and_lose_the_pmu(void *set)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_BRANCHES));

	attr.exclusive = true;
	return !pmcpin_attach(set, NULL) && !close(perf_open_cpu(&attr, cpu_number(0)));
}

TEST_F(beside, lost_counters_are_reported_after_the_owner_has_exited)
{
	struct pmcpin_set *set = open_as(_metadata, "perf", EVENTS, PMCPIN_DETACHED);

	ASSERT_TRUE(bystander_does(0, attach_and_lose_the_pmu, set));
	usleep(50000);
	expect_off_pmu(_metadata, set);
	EXPECT_EQ(0, pmcpin_close(set));
}

TEST_F(beside, forked_child_has_no_totals_since_they_could_be_stale)
{
	struct pmcpin_set *set = open_as(_metadata, "perf", EVENTS, 0);
	uint64_t values[2];
	int status;

	if (!fork())
		_exit(pmcpin_totals(set, values, 2, NULL) != -ENODATA);
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

TEST_F(beside, inheritors_exec_leaves_the_owners_events_alone)
{
	struct pmcpin_error why;
	struct pmcpin_set *set;

	if (pmcpin_open(&set, EVENTS, PMCPIN_OPTIONAL | PMCPIN_INHERIT, &why)) {
		EXPECT_TRUE(gives_cause_and_cure(why.text, "before Linux 5.13", "KEEP_ON_EXEC"));
		return;
	}
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, system("exit 0"));
	ASSERT_EQ(0, pmcpin_reset(set));
	workload(100 * TURNS);
	EXPECT_TRUE(has_counted(set, 100 * TURNS));
}

TEST_F(beside, inheritors_work_before_its_exec_is_counted_or_reported)
{
	uint64_t values[2], *turns = shared_memory(sizeof(*turns));
	struct pmcpin_error why;
	struct pmcpin_set *set;

	REQUIRE(!pmcpin_open(&set, EVENTS, PMCPIN_OPTIONAL | PMCPIN_INHERIT, NULL),
		"needs Linux 5.13");
	if (!fork()) {
		for (; clock() < CLOCKS_PER_SEC / 4; *turns += 1000 * TURNS)
			workload(1000 * TURNS);
		execlp("true", "true", NULL);
		_exit(1);
	}
	ASSERT_LT(0, wait(NULL));
	if (pmcpin_totals(set, values, 2, &why)) {
		EXPECT_TRUE(gives_cause_and_cure(why.text, "exec", "KEEP_ON_EXEC"));
		return;
	}
	EXPECT_LE(*turns * general_event(EVENT_INSTRUCTIONS)->per_turn, values[0]);
}

static struct pmcpin_set *interrupted;
static volatile sig_atomic_t nr_reads, nr_wrong;

static void read_in_handler(int signal)
{
	uint64_t own[2], totals[2];

	nr_wrong += pmcpin_read(interrupted, own, 2) || own[0] > 100 * TURNS ||
		    pmcpin_totals(interrupted, totals, 2, NULL);
	nr_reads++;
}

TEST_F(beside, signal_handler_never_sees_a_reset_half_done)
{
	const struct itimerval often = { { 0, 3000 }, { 0, 3000 } };

	interrupted = open_as(_metadata, "perf", EVENTS, 0);
	workload(1000 * TURNS);
	ASSERT_EQ(0, pmcpin_reset(interrupted));
	signal(SIGALRM, read_in_handler);
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
	while (nr_reads < 100)
		ASSERT_EQ(0, pmcpin_reset(interrupted));
	signal(SIGALRM, SIG_IGN);
	EXPECT_EQ(0, nr_wrong);
}

TEST_HARNESS_MAIN
