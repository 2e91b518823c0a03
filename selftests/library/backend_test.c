// SPDX-License-Identifier: GPL-2.0
/* Sets with PMCPIN_OPTIONAL: which back end they get, and what each one does. */
#include <pmcpin.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/bystander.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/perf.h"
#include "lib/plan.h"
#include "lib/refusal.h"
#include "lib/settings.h"
#include "lib/workload.h"

#define TURNS  10000
#define EVENTS "instructions,branches"
#define SLOW   120 /* seconds */

static struct pmcpin_set *open_as(struct __test_metadata *_metadata, const char *backend,
				  const char *events, uint64_t flags)
{
	struct pmcpin_error why = { 0 };
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open(&set, events, flags | PMCPIN_OPTIONAL, &why))
	TH_LOG("%s", why.text);
	ASSERT_STREQ(backend, pmcpin_backend(set)) TH_LOG("%s", pmcpin_backend_reason(set));
	EXPECT_EQ(0, why.reason);
	return set;
}

static MEASURED int measure(struct pmcpin_set *set, unsigned long rounds, unsigned long turns,
			    const struct hook *hook, uint64_t counts[2])
{
	uint64_t before[2];
	int err = pmcpin_read(set, before, 2);

	workload_hooked(rounds, turns, hook);
	err |= pmcpin_read(set, counts, 2);
	counts[0] -= before[0];
	counts[1] -= before[1];
	return err;
}

/* A switch within a read has it try again, so the least of some runs is exact. */
static bool counts_exactly(struct pmcpin_set *set, const struct hook *hook)
{
	uint64_t least[2][2] = { { UINT64_MAX, UINT64_MAX }, { UINT64_MAX, UINT64_MAX } };

	for (int run = 0; run < 6; run++) {
		uint64_t counts[2], *best = least[run % 2];

		if (measure(set, run % 2 * 4, TURNS, hook, counts))
			return false;
		if (counts[0] < best[0])
			memcpy(best, counts, sizeof(counts));
	}
	for (int i = 0; i < 2; i++)
		if (!count_is(general_event(i), hooked_count(general_event(i), 4, TURNS),
			      least[1][i] - least[0][i]))
			return false;
	return true;
}

static bool is_counting(struct pmcpin_set *set)
{
	const struct hook yield = hook_yield(&yield);

	return counts_exactly(set, &yield);
}

static bool has_counted(struct pmcpin_set *set, unsigned long turns)
{
	uint64_t totals[2];

	return !pmcpin_totals(set, totals, 2, NULL) &&
	       count_is_about_turns(general_event(EVENT_INSTRUCTIONS), turns, totals[0]);
}

/* The module is loaded, but has no set, so perf can count. */
FIXTURE(each) {
	struct pmcpin_set *set;
	bool counts;
	int files;
};

FIXTURE_VARIANT(each) {
	const char *backend;
};

FIXTURE_VARIANT_ADD(each, module) { "module" };
FIXTURE_VARIANT_ADD(each, perf) { "perf" };
FIXTURE_VARIANT_ADD(each, none) { "none" };

FIXTURE_SETUP(each)
{
	REQUIRE_DEVICE();
	REQUIRE_PERF();
	ASSERT_EQ(0, cpu_pin(0));
	setenv("PMCPIN_BACKEND", variant->backend, true);
	self->counts = strcmp(variant->backend, "none");
	self->files = nr_open_files();
}

FIXTURE_TEARDOWN(each)
{
	EXPECT_EQ(0, pmcpin_close(self->set));
	EXPECT_EQ(self->files, nr_open_files());
}

#define OPEN(flags) (self->set = open_as(_metadata, variant->backend, EVENTS, flags))

TEST_F(each, counts_exactly_across_sleeps_and_migrations_or_has_no_counts)
{
	cpu_set_t here = cpu_only(0), there = cpu_only(1);
	struct hook hooks[] = {
		{ SYS_poll, { 0, 0, 1 /* ms */ }, &hooks[1] },
		hook_move(&there, &hooks[2]),
		{ SYS_poll, { 0, 0, 1 }, &hooks[3] },
		hook_move(&here, &hooks[0]),
	};
	uint64_t values[2] = { 7, 7 };
	struct pmcpin_error why;

	OPEN(0);
	EXPECT_EQ(2, pmcpin_count(self->set));
	EXPECT_STREQ("branches", pmcpin_name(self->set, 1));
	EXPECT_EQ(-ENOSPC, pmcpin_read(self->set, values, 1));
	if (self->counts) {
		EXPECT_TRUE(counts_exactly(self->set, hooks));
		return;
	}
	EXPECT_EQ(-ENODATA, pmcpin_read(self->set, values, 2));
	EXPECT_EQ(-ENODATA, pmcpin_totals(self->set, values, 2, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "no counts", "pmcpin_backend_reason"));
	EXPECT_EQ(7, values[0]);
}

TEST_F(each, starts_stops_and_resets)
{
	OPEN(PMCPIN_STOPPED);
	workload(TURNS);
	EXPECT_EQ(PMCPIN_STATE_STOPPED, pmcpin_page(self->set)->state);
	ASSERT_EQ(0, pmcpin_start(self->set));
	workload(2 * TURNS);
	EXPECT_EQ(PMCPIN_STATE_RUNNING, pmcpin_page(self->set)->state);
	ASSERT_EQ(0, pmcpin_stop(self->set));
	workload(TURNS);
	EXPECT_EQ(self->counts, has_counted(self->set, 2 * TURNS));

	ASSERT_EQ(0, pmcpin_reset(self->set));
	EXPECT_EQ(1, pmcpin_page(self->set)->resets);
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_start(self->set));
	workload(3 * TURNS);
	EXPECT_EQ(self->counts, has_counted(self->set, 3 * TURNS));
}

TEST_F(each, change_counts_from_zero_and_one_that_fails_changes_nothing)
{
	struct plan plan;

	self->set = open_as(_metadata, variant->backend, "branches", 0);
	workload(TURNS);
	ASSERT_EQ(0, pmcpin_change(self->set, EVENTS, NULL));
	workload(2 * TURNS);
	EXPECT_EQ(self->counts, has_counted(self->set, 2 * TURNS));

	EXPECT_EQ(-EINVAL, pmcpin_change(self->set, "branches,,", NULL));
	EXPECT_EQ(1, pmcpin_page(self->set)->changes);
	EXPECT_EQ(self->counts, is_counting(self->set));

	ASSERT_EQ(0, plan_all(&plan, 0));
	ASSERT_EQ(0, pmcpin_change_raw(self->set, plan.counters, 2, NULL));
	EXPECT_EQ(self->counts, is_counting(self->set));
}

TEST_F(each, raw_events_count_on_general_and_fixed_counters)
{
	uint64_t totals[PMCPIN_MAX_COUNTERS];
	struct plan plan;

	ASSERT_EQ(0, plan_all(&plan, 0));
	ASSERT_EQ(0, plan_open(&plan, &self->set, PMCPIN_OPTIONAL | PMCPIN_STOPPED));
	EXPECT_STREQ(variant->backend, pmcpin_backend(self->set));
	ASSERT_EQ(0, pmcpin_start(self->set));
	workload(10 * TURNS);
	ASSERT_EQ(0, pmcpin_stop(self->set));
	ASSERT_EQ(self->counts ? 0 : -ENODATA, pmcpin_totals(self->set, totals, plan.nr, NULL));
	for (unsigned int i = 0; self->counts && i < plan.nr; i++)
		EXPECT_TRUE(count_is_about_turns(plan.events[i], 10 * TURNS, totals[i]));
}

static bool is_not_the_owner(void *set)
{
	uint64_t values[2];

	return pmcpin_read(set, values, 2) == -EPERM && pmcpin_stop(set) == -EPERM &&
	       pmcpin_reset(set) == -EPERM && pmcpin_change(set, EVENTS, NULL) == -EPERM;
}

/* With a set of its own, the thread has to be told from the owner. */
static bool owns_another(void *set)
{
	struct pmcpin_set *own;

	return !pmcpin_open(&own, "branches", PMCPIN_OPTIONAL, NULL) && is_not_the_owner(set) &&
	       !pmcpin_close(own);
}

TEST_F(each, only_the_owner_reads_and_controls)
{
	int status;

	OPEN(0);
	EXPECT_TRUE(bystander_does(0, is_not_the_owner, self->set));
	EXPECT_TRUE(bystander_does(0, owns_another, self->set));
	if (!fork())
		_exit(!is_not_the_owner(self->set) || pmcpin_close(self->set));
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_EQ(self->counts, is_counting(self->set));
}

static bool attach_and_work(void *set)
{
	bool attached = !pmcpin_attach(set, NULL);

	workload(10 * TURNS);
	return attached && !pmcpin_stop(set);
}

TEST_F(each, detached_set_counts_the_thread_that_attaches)
{
	OPEN(PMCPIN_DETACHED);
	workload(TURNS);
	ASSERT_TRUE(bystander_does(0, attach_and_work, self->set));
	EXPECT_EQ(-EINVAL, pmcpin_attach(self->set, NULL));
	EXPECT_EQ(self->counts, has_counted(self->set, 10 * TURNS));
}

TEST_F(each, totals_include_inheritors)
{
	uint64_t least = 100 * TURNS * general_event(EVENT_INSTRUCTIONS)->per_turn, totals[2];

	OPEN(PMCPIN_INHERIT);
	if (!fork()) {
		workload(100 * TURNS);
		_exit(0);
	}
	ASSERT_LT(0, wait(NULL));
	ASSERT_EQ(self->counts ? 0 : -ENODATA, pmcpin_totals(self->set, totals, 2, NULL));
	EXPECT_TRUE(!self->counts || (totals[0] > least && totals[0] < least + least / 20));
	/* perf cannot tell the owner's counts from theirs. */
	EXPECT_EQ(strcmp(variant->backend, "module") ? -ENODATA : 0,
		  pmcpin_read(self->set, totals, 2));
}

TEST_F(each, only_the_module_offers_bare_reads_meters_and_branches)
{
	bool module = !strcmp(variant->backend, "module");
	struct pmcpin_meter meter;
	struct pmcpin_error why;

	OPEN(0);
	EXPECT_EQ(module, pmcpin_can_rdpmc());
	EXPECT_EQ(module, pmcpin_ecx(self->set, 0) != PMCPIN_NO_ECX);
	EXPECT_EQ(module, !*pmcpin_backend_reason(self->set));
	if (module)
		return;
	pmcpin_meter_init(&meter, self->set);
	EXPECT_EQ(-EOPNOTSUPP, pmcpin_meter_check(&meter, self->set, NULL));
	EXPECT_EQ(-EOPNOTSUPP, pmcpin_branches_record(self->set, PMCPIN_BRANCHES_ANY, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "needs the module", "pmcpin_backend_reason"));
}

FIXTURE(choice) {
};

FIXTURE_SETUP(choice)
{
	REQUIRE_DEVICE();
	REQUIRE_PERF();
	REQUIRE_MODULE_FILE();
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN_PARENT(choice)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

static bool gives_reason(struct pmcpin_set *set, const char *text)
{
	if (strstr(pmcpin_backend_reason(set), text))
		return true;
	fprintf(stderr, "# the reason is: %s\n", pmcpin_backend_reason(set));
	return false;
}

TEST_F_TIMEOUT(choice, without_the_module_perf_counts_and_a_pin_is_a_wish, SLOW)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_close(open_as(_metadata, "module", EVENTS, 0)));
	ASSERT_EQ(0, module_unload());
	set = open_as(_metadata, "perf", "instructions@pmc20,branches@pmc20", 0);
	EXPECT_TRUE(gives_reason(set, "modprobe pmcpin"));
	EXPECT_TRUE(is_counting(set));

	/* Without the flag, the environment has no say either. */
	setenv("PMCPIN_BACKEND", "perf", true);
	EXPECT_EQ(-ENOENT, pmcpin_open(&set, EVENTS, 0, NULL));
	setenv("PMCPIN_BACKEND", "module", true);
	EXPECT_EQ(-ENOENT, pmcpin_open(&set, EVENTS, PMCPIN_OPTIONAL, NULL));
}

TEST_F(choice, second_set_of_a_thread_has_no_counts_and_spares_the_first)
{
	struct pmcpin_set *first = open_as(_metadata, "module", EVENTS, 0);
	struct pmcpin_set *second = open_as(_metadata, "none", EVENTS, 0);

	EXPECT_TRUE(gives_reason(second, "module: ") && gives_reason(second, "perf: "));
	EXPECT_TRUE(is_counting(first));
	ASSERT_EQ(0, pmcpin_close(second));
	EXPECT_TRUE(is_counting(first));
	EXPECT_EQ(1, pmcpin_can_rdpmc());
}

TEST_F(choice, events_that_do_not_fit_are_not_multiplexed)
{
	struct pmcpin_set *set = open_as(
		_metadata, "none", "rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5", 0);

	EXPECT_TRUE(gives_reason(set, "count fewer"));
	EXPECT_EQ(15, pmcpin_count(set));
}

TEST_F(choice, forbidden_perf_leaves_time_alone)
{
	ASSERT_EQ(0, setting_change("/proc/sys/kernel/perf_event_paranoid", "2"));
	ASSERT_EQ(0, setresuid(NOBODY, NOBODY, 0));
	EXPECT_TRUE(is_counting(open_as(_metadata, "perf", EVENTS, 0)));
	EXPECT_TRUE(gives_reason(open_as(_metadata, "none", "instructions:k", 0), "paranoid to 1"));
}

/* Another user of perf, beside a set that perf backs. */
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
	EXPECT_EQ(PMCPIN_DISTURBED_OFF_PMU, pmcpin_page(set)->disturbed);
}

static void take_the_pmu_for_a_while(struct __test_metadata *_metadata,
				     struct perf_event_attr attr)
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
	struct pmcpin_set *set = open_as(_metadata, "perf", EVENTS, PMCPIN_INHERIT);

	if (!fork()) {
		self->attr.exclusive = true;
		cpu_pin(1);
		perf_open_cpu(&self->attr, cpu_number(1));
		workload(TURNS);
		_exit(0);
	}
	ASSERT_LT(0, wait(NULL));
	expect_off_pmu(_metadata, set);
}

/* There the group waits, with no error, and its page looks as usual afterwards. */
TEST_F_TIMEOUT(beside, visit_to_a_cpu_that_the_module_holds_is_reported, SLOW)
{
	struct pmcpin_set *set;
	uint64_t values[2];
	char cpus[32];

	REQUIRE_TWO_CPUS();
	snprintf(cpus, sizeof(cpus), "cpus=%d", cpu_number(1));
	ASSERT_EQ(0, module_unload() ?: module_load(cpus));
	set = open_as(_metadata, "perf", EVENTS, 0);
	ASSERT_EQ(0, cpu_pin(1));
	EXPECT_EQ(-EBUSY, pmcpin_open(&self->set, EVENTS, PMCPIN_OPTIONAL, NULL));
	ASSERT_EQ(0, cpu_pin(0));
	EXPECT_EQ(-EIO, pmcpin_read(set, values, 2));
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
	EXPECT_TRUE(free_of_calls);
	ASSERT_EQ(0, pmcpin_close(set));
	ASSERT_EQ(0, setting_change(SYSFS_RDPMC, "0"));
	EXPECT_TRUE(is_counting(open_as(_metadata, "perf", EVENTS, 0)));
}

TEST_HARNESS_MAIN
