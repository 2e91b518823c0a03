// SPDX-License-Identifier: GPL-2.0
/*
 * SIGKILL at random points in the life of a set leaves nothing behind.
 * PMCPIN_SEED chooses the points, and PMCPIN_TEST_KILLS how many there are.
 */
#include <pthread.h>
#include <signal.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/eventually.h"
#include "lib/peer.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/seeded.h"
#include "lib/workload.h"

#define KILLS	     10
#define MAX_STEPS    24
#define MAX_DELAY_NS (emulated() ? 1000000 : 50000)
#define TIMEOUT	     600

static void must(bool succeeded)
{
	if (!succeeded)
		abort();
}

static void *migrate_forever(void *unused)
{
	for (unsigned int cpu = 0;; cpu++) {
		workload(1000);
		cpu_pin(cpu);
	}
	return NULL;
}

/* A timer, because it also fires in the middle of a system call. */
static void light_fuse(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	struct itimerspec delay = { .it_value.tv_nsec = 1 + random() % MAX_DELAY_NS };
	timer_t timer;

	must(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	must(!timer_settime(timer, 0, &delay, NULL));
}

static void take_step(const struct plan *plan, struct pmcpin_set **set)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	pthread_t thread;

	if (!*set) {
		must(!plan_open(plan, set, random() % 2 ? PMCPIN_INHERIT : 0));
		return;
	}
	switch (random() % 8) {
	case 0:
		must(!pmcpin_stop(*set));
		break;
	case 1:
		must(!pmcpin_start(*set));
		break;
	case 2:
		must(!pmcpin_reset(*set));
		break;
	case 3:
		must(!pmcpin_totals(*set, values, plan->nr, NULL));
		break;
	case 4:
		must(!cpu_pin(random()));
		break;
	case 5:
		must(!pthread_create(&thread, NULL, migrate_forever, NULL));
		break;
	case 6:
		if (!fork())
			_exit(0);
		break;
	default:
		must(!pmcpin_close(*set));
		*set = NULL;
	}
}

static void live_until_killed(const struct plan *plan, unsigned int seed)
{
	struct pmcpin_set *set = NULL;

	srandom(seed);
	for (int steps = random() % MAX_STEPS; steps; steps--)
		take_step(plan, &set);
	light_fuse();
	for (;;)
		take_step(plan, &set);
}

FIXTURE(sigkill) {
	struct plan victims_plan, plan;
	int nr_sets;
};

FIXTURE_SETUP(sigkill)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	ASSERT_EQ(0, plan_all(&self->victims_plan, 1));
	self->nr_sets = device_nr_sets();

	TH_LOG("PMCPIN_SEED=%lu", number_from("PMCPIN_SEED", 1));
	srandom(number_from("PMCPIN_SEED", 1));
}

FIXTURE_TEARDOWN_PARENT(sigkill)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

static void kill_one(struct __test_metadata *_metadata, const struct plan *plan)
{
	int nr_sets = device_nr_sets(), status;
	unsigned int seed = random();
	pid_t victim = fork();

	if (!victim)
		live_until_killed(plan, seed);
	ASSERT_LT(0, victim);
	ASSERT_EQ(victim, waitpid(victim, &status, 0));
	ASSERT_EQ(SIGKILL, status);
	/* A child of the victim may hold the file a little longer. */
	ASSERT_TRUE(EVENTUALLY(device_nr_sets() == nr_sets));
}

TEST_F_TIMEOUT(sigkill, returns_the_pmu_and_the_grant, TIMEOUT)
{
	REQUIRE_PERF();
	for (long left = number_from("PMCPIN_TEST_KILLS", KILLS); left; left--) {
		kill_one(_metadata, &self->victims_plan);
		/* The count of sets drops just before the lease is returned. */
		ASSERT_TRUE(EVENTUALLY(!perf_is_kept_off()));
		ASSERT_EQ(0, cpu_pin(left));
		ASSERT_TRUE(rdpmc_faults(0));
		ASSERT_TRUE(perf_is_counting());
	}
}

TEST_F_TIMEOUT(sigkill, leaves_another_set_counting, TIMEOUT)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	for (long left = number_from("PMCPIN_TEST_KILLS", KILLS); left; left--) {
		kill_one(_metadata, &self->victims_plan);
		ASSERT_EQ(0, cpu_pin(left));
		ASSERT_TRUE(plan_is_counting(&self->plan));
		ASSERT_EQ(0, pmcpin_totals(set, values, self->plan.nr, NULL));
	}
}

TEST_HARNESS_MAIN
