// SPDX-License-Identifier: GPL-2.0
/* Sets with PMCPIN_OPTIONAL: which back end they get, and what each one does. */
#include <pmcpin/bench.h>

#include "backend.h"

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
	char name[64];

	/* backend_machine_test has the refusal. */
	if (!strcmp(variant->backend, "perf") &&
	    perf_describes("caps/pmu_name", name, sizeof(name)))
		REQUIRE(!strstr(name, "generic_arch"), "needs a CPU that perf knows");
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
	       !pmcpin_close(own) && pmcpin_close(set) == -EPERM;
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

	OPEN(INHERIT);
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
	EXPECT_EQ(module ? 2 : UINT64_MAX, pmcpin_delta(self->set, 0, 5, 7));
	if (module)
		return;
	pmcpin_meter_init(&meter, self->set);
	EXPECT_EQ(-EOPNOTSUPP, pmcpin_meter_check(&meter, self->set, NULL));
	EXPECT_EQ(-EOPNOTSUPP, pmcpin_branches_record(self->set, PMCPIN_BRANCHES_ANY, &why));
	EXPECT_TRUE(gives_cause_and_cure(why.text, "needs the module", "pmcpin_backend_reason"));
}

TEST_F(each, unknown_tallies_are_all_ones)
{
	bool module = !strcmp(variant->backend, "module");
	struct pmcpin_totals totals;

	OPEN(0);
	ASSERT_EQ(self->counts ? 0 : -ENODATA,
		  pmcpin_totals_raw(self->set, &totals, sizeof(totals), NULL));
	EXPECT_EQ(1, totals.nr_threads);
	EXPECT_EQ(module, (totals.tallies.kernel_entries & totals.tallies.switches &
			   totals.tallies.migrations & totals.faults) != UINT64_MAX);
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

TEST_F(choice, typo_is_explained_once_and_a_change_keeps_the_back_end)
{
	struct pmcpin_set *set = open_as(_metadata, "none", "instructons", 0);

	EXPECT_STREQ("module and perf: unknown event 'instructons'; did you mean 'instructions'?",
		     pmcpin_backend_reason(set));
	ASSERT_EQ(0, pmcpin_change(set, "instructions", NULL));
	EXPECT_STREQ("none", pmcpin_backend(set));
	EXPECT_TRUE(gives_reason(set, "a change keeps the back end, so open a new set"));
}

TEST_F(choice, bench_makes_another_pass_for_the_watchdog)
{
	const struct pmcpin_bench_options options = { .size = sizeof(options),
						      .flags = PMCPIN_OPTIONAL };
	unsigned int nr = __builtin_popcount(device_core().general);
	struct pmcpin_bench *bench;
	char events[256] = "cycles";

	REQUIRE_DISRUPTIVE();
	REQUIRE_SAME_COUNTERS_AS_PERF();
	ASSERT_EQ(0, setting_change(NMI_WATCHDOG, "1"));
	setenv("PMCPIN_BACKEND", "perf", true);
	for (unsigned int i = 0; i < nr; i++)
		strcat(events, ",branches");
	ASSERT_EQ(0, pmcpin_bench_new(&bench, events, &options, NULL));
	PMCPIN_BENCH(bench, __asm__ volatile(".rept 10; jmp 1f; 1: nop; .endr"));
	ASSERT_EQ(0, pmcpin_bench_status(bench, NULL));
	for (unsigned int i = 1; i <= nr; i++)
		EXPECT_EQ(10, pmcpin_bench_get(bench, i)->median);
	EXPECT_EQ(1, pmcpin_bench_get(bench, nr)->pass);
	pmcpin_bench_free(bench);
}

TEST_F(choice, events_that_do_not_fit_are_not_multiplexed)
{
	struct pmcpin_set *set =
		open_as(_metadata, "none",
			"rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5,rc5", 0);

	EXPECT_TRUE(gives_reason(set, "count fewer"));
	EXPECT_EQ(15, pmcpin_count(set));
}

TEST_F(choice, raw_event_that_would_be_miscounted_has_no_counts)
{
	struct pmcpin_counter counter = { .config = general_event(0)->config, .aux = 1 };
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open_raw(&set, &counter, 1, PMCPIN_OPTIONAL, NULL));
	EXPECT_STREQ("none", pmcpin_backend(set));
	setenv("PMCPIN_BACKEND", "perf", true);
	counter = (struct pmcpin_counter){ .config = counter.config | 1ULL << 60 };
	EXPECT_EQ(-EINVAL, pmcpin_open_raw(&set, &counter, 1, PMCPIN_OPTIONAL, NULL));
}

TEST_F(choice, forbidden_perf_leaves_time_alone)
{
	ASSERT_EQ(0, setting_change("/proc/sys/kernel/perf_event_paranoid", "2"));
	ASSERT_EQ(0, setresuid(NOBODY, NOBODY, 0));
	EXPECT_TRUE(is_counting(open_as(_metadata, "perf", EVENTS, 0)));
	EXPECT_TRUE(gives_reason(open_as(_metadata, "none", "instructions:k", 0), "paranoid to 1"));
}

TEST_HARNESS_MAIN
