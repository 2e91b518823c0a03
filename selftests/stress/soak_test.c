// SPDX-License-Identifier: GPL-2.0
/*
 * Threads run scenarios with known counts, while the machine goes
 * through phases. A count must be exact, or be reported as disturbed in a
 * phase that can cause that; a thread in no set must not gain rdpmc.
 *
 * PMCPIN_SEED chooses the run. It lasts PMCPIN_SOAK_SECONDS, or for as long
 * as it takes to run every scenario in every phase and to do each action.
 * PMCPIN_TEST_SHARED=1 shares the node with perf.
 */
#include <inttypes.h>
#include <kselftest_harness.h>
#include <pthread.h>
#include <time.h>

#include "lib/module.h"
#include "lib/settings.h"
#include "soak/branches.h"
#include "soak/observer.h"
#include "soak/phases.h"
#include "soak/plans.h"
#include "soak/samples.h"
#include "soak/scenarios.h"
#include "soak/whole.h"

#define SECONDS	      number_from("PMCPIN_SOAK_SECONDS", 2)
#define LONGEST_PHASE 3000 /* ms */
#define MAX_WORKERS   (SOAK_CPUS + 2)
#define MORE_ROUNDS   8

static atomic_uint nr_begun; /* scenarios, in this phase */
static atomic_bool phase_over;

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *work(void *seed)
{
	random_seed((uintptr_t)seed);
	while (!phase_over) {
		unsigned int n = nr_begun++ % nr_scenarios;

		/* Hotplug may have let it onto perf's CPU. */
		if (sharing())
			cpu_unpin();
		if (sharing() && !whole_is_open() && one_in(4))
			stray_scenario();
		(whole_is_open() ? whole_scenario : scenarios[n])();
		check_bystander();
	}
	return NULL;
}

static void run_phase(uint64_t milliseconds, bool whole_cpus)
{
	unsigned int nr_workers = soak_cpus() + 2;
	uint64_t end = now_ms() + milliseconds;
	pthread_t workers[MAX_WORKERS];

	cpu_unpin();
	if (phase->prepare)
		phase->prepare();
	if (whole_cpus)
		whole_begin();
	nr_begun = 0;
	phase_over = false;
	observer_start();
	for (unsigned int i = 0; i < nr_workers; i++)
		CHECK(!pthread_create(&workers[i], NULL, work, (void *)random_bits()),
		      "cannot start a thread");

	do {
		unsigned int begun = nr_begun;

		/* The workers must get somewhere between two perturbations. */
		do
			usleep(random_below(20000));
		while (nr_begun < begun + (phase->freezes ? nr_scenarios : 1));
		if (phase->perturb)
			phase->perturb();
	} while (now_ms() < end || nr_begun < nr_scenarios);

	phase_over = true;
	for (unsigned int i = 0; i < nr_workers; i++)
		pthread_join(workers[i], NULL);
	observer_stop();
	if (whole_cpus)
		whole_end();
}

/* Only the test machine has somebody to wake it. */
static bool may_suspend(void)
{
	return in_test_machine();
}

static void run_phases(uint64_t milliseconds)
{
	unsigned int first = random_below(nr_phases);

	for (unsigned int i = 0; i < nr_phases; i++) {
		phase = &phases[(first + i) % nr_phases];
		if (phase->perturb == suspend_once && !may_suspend())
			continue;

		set_to(SYSFS_RDPMC, "1");
		if (i == 1 || one_in(8))
			reload_module(&all_counters);
		run_phase(milliseconds, false);
		if (phase->whole_cpus)
			run_phase(milliseconds / 4, true);
		CHECK(!settings_restore(), "%s", phase->name);
		if (sharing())
			set_to(NMI_WATCHDOG, "1");
		else
			let_perf_count(&all_counters);
	}
}

static bool can_happen(enum action action)
{
	switch (action) {
	case DID_SUSPEND:
		return may_suspend();
	case DID_SPECIAL:
		return has_special_events();
	case DID_EXACT_SAMPLES:
		return can_predict_samples();
	case DID_RECORD:
	case DID_EXACT_CHAIN:
		return !lbr.reason;
	case DID_STRAY:
		return sharing();
	case DID_SET_REFUSED:
		return !sharing() && !device_has(PMCPIN_FEATURE_STARVES_PERF);
	case DID_PERF_REFUSED:
	case DID_PERF_COUNTS:
		return !sharing();
	default:
		return true;
	}
}

static bool is_missing(enum action action)
{
	return !soak->actions[action] && can_happen(action);
}

/* Some actions are left to chance, and a slow machine gets few tries in one round of phases. */
static void catch_up(void)
{
	int rounds = 0;

	for (int action = 0; action < NR_ACTIONS; action++)
		while (is_missing(action) && rounds++ < MORE_ROUNDS)
			run_phases(0);
}

FIXTURE(soak) {
};

FIXTURE_SETUP(soak)
{
	REQUIRE_MODULE_FILE();
	REQUIRE_DEVICE();
	REQUIRE_TWO_CPUS();
	REQUIRE(!device_has(PMCPIN_FEATURE_HOLDS_CPUS), "chooses the held CPUs itself");
	ASSERT_TRUE(sharing_begin());
	if (sharing())
		ASSERT_EQ(0, cpus_drop_first());
	soak = shared_memory(sizeof(*soak));
	scenarios_init();
}

FIXTURE_TEARDOWN_PARENT(soak)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_EQ(0, module_restore());
}

TEST_F_TIMEOUT(soak, counts_are_exact_or_reported, 300 + SECONDS)
{
	uint64_t seed = number_from("PMCPIN_SEED", 1), end = now_ms() + SECONDS * 1000;

	ksft_print_msg("PMCPIN_SEED=%" PRIu64 " PMCPIN_SOAK_SECONDS=%" PRIu64 "\n", seed, SECONDS);
	fflush(stdout);
	random_seed(seed);
	for (uint64_t now = now_ms(); now < end || !phase; now = now_ms()) {
		uint64_t share = now < end ? (end - now) / nr_phases : 0;

		run_phases(share < LONGEST_PHASE ? share : LONGEST_PHASE);
	}
	catch_up();

	EXPECT_TRUE(sharing_end());
	for (int action = 0; action < NR_ACTIONS; action++) {
		ksft_print_msg("%-32s %8lu\n", action_names[action], soak->actions[action]);
		EXPECT_FALSE(is_missing(action))
		TH_LOG("never happened: %s", action_names[action]);
	}
}

TEST_HARNESS_MAIN
