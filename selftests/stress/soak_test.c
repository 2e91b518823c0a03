// SPDX-License-Identifier: GPL-2.0
/*
 * Threads live through episodes with known counts, while the machine goes
 * through phases. A count must be exact, or be reported as disturbed in a
 * phase that can cause that; a thread in no set must not gain rdpmc.
 *
 * PMCPIN_SEED chooses the run. It lasts PMCPIN_SOAK_SECONDS, or for as long
 * as it takes to run every episode in every phase.
 */
#include <inttypes.h>
#include <kselftest_harness.h>
#include <time.h>

#include "soak/episodes.h"
#include "soak/phases.h"
#include "soak/whole.h"

#define SECONDS	      number_from("PMCPIN_SOAK_SECONDS", 2)
#define LONGEST_PHASE 3000 /* ms */
#define MAX_ACTORS    (SOAK_CPUS + 2)

static atomic_uint nr_begun; /* episodes, in this phase */
static atomic_bool phase_over;

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *act(void *seed)
{
	random_seed((uintptr_t)seed);
	while (!phase_over) {
		unsigned int n = nr_begun++ % ARRAY_SIZE(episodes);

		(whole.fd ? whole_episode : episodes[n])();
		check_bystander();
	}
	return NULL;
}

static void run_phase(uint64_t milliseconds, bool whole_cpus)
{
	unsigned int nr_actors = soak_cpus() + 2;
	uint64_t end = now_ms() + milliseconds;
	pthread_t actors[MAX_ACTORS];

	if (phase->prepare)
		phase->prepare();
	if (whole_cpus)
		whole_begin();
	nr_begun = 0;
	phase_over = false;
	onlooker_start();
	for (unsigned int i = 0; i < nr_actors; i++)
		CHECK(!pthread_create(&actors[i], NULL, act, (void *)random_bits()),
		      "cannot start a thread");

	do {
		unsigned int begun = nr_begun;

		/* The actors must get somewhere between two strikes. */
		do
			usleep(random_below(20000));
		while (nr_begun < begun + (phase->freezes ? ARRAY_SIZE(episodes) : 1));
		if (phase->strike)
			phase->strike();
	} while (now_ms() < end || nr_begun < ARRAY_SIZE(episodes));

	phase_over = true;
	for (unsigned int i = 0; i < nr_actors; i++)
		pthread_join(actors[i], NULL);
	onlooker_stop();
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
	unsigned int first = random_below(ARRAY_SIZE(phases));

	for (unsigned int i = 0; i < ARRAY_SIZE(phases); i++) {
		phase = &phases[(first + i) % ARRAY_SIZE(phases)];
		if (phase->strike == suspend && !may_suspend())
			continue;

		set_to(SYSFS_RDPMC, "1");
		if (i == 1 || one_in(8))
			reload_module(&all_counters);
		run_phase(milliseconds, false);
		if (phase->whole_cpus)
			run_phase(milliseconds / 4, true);
		CHECK(!settings_restore(), "%s", phase->name);
		let_perf_count(&all_counters);
	}
}

FIXTURE(soak) {
};

FIXTURE_SETUP(soak)
{
	REQUIRE_MODULE_FILE();
	REQUIRE_DEVICE();
	REQUIRE_TWO_CPUS();
	soak = shared_memory(sizeof(*soak));
	episodes_init();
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
		uint64_t share = now < end ? (end - now) / ARRAY_SIZE(phases) : 0;

		run_phases(share < LONGEST_PHASE ? share : LONGEST_PHASE);
	}

	for (int deed = 0; deed < NR_DEEDS; deed++) {
		ksft_print_msg("%-32s %8lu\n", deed_names[deed], soak->deeds[deed]);
		EXPECT_TRUE(soak->deeds[deed] || (deed == DID_SUSPEND && !may_suspend()) ||
			    (deed == DID_SPECIAL && !has_special_events()) ||
			    (deed == DID_EXACT_SAMPLES && !can_predict_samples()) ||
			    ((deed == DID_RECORD || deed == DID_EXACT_CHAIN) && lbr.reason))
		TH_LOG("never happened: %s", deed_names[deed]);
	}
}

TEST_HARNESS_MAIN
