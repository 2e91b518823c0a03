// SPDX-License-Identifier: GPL-2.0
/*
 * Only files keep the module loaded, and threads that once used it do not miss it.
 * PMCPIN_TEST_CYCLES is how often to unload and load it in a row.
 */
#include <signal.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/module.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/seeded.h"
#include "lib/workload.h"

#define CYCLES	3
#define SLOW	120 /* seconds: stopping every CPU takes long on a busy host */
#define TIMEOUT 3000

FIXTURE(unload) {
	struct plan plan;
};

FIXTURE_SETUP(unload)
{
	REQUIRE_MODULE_FILE();
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN_PARENT(unload)
{
	EXPECT_EQ(0, module_restore());
	EXPECT_TRUE(peers_dismiss(0));
}

TEST_F_TIMEOUT(unload, is_refused_while_a_file_or_a_mapping_is_open, SLOW)
{
	const volatile struct pmcpin_page *page;
	int fd = device_open();

	ASSERT_LE(0, fd);
	ASSERT_EQ(-EWOULDBLOCK, module_unload());

	ASSERT_EQ(0, device_configure(fd, self->plan.counters, self->plan.nr, 0));
	ASSERT_EQ(-EWOULDBLOCK, module_unload());

	page = device_map(fd);
	ASSERT_NE(NULL, page);
	ASSERT_EQ(0, close(fd));
	ASSERT_EQ(-EWOULDBLOCK, module_unload());
	EXPECT_TRUE(plan_is_counting(&self->plan));

	ASSERT_EQ(0, device_unmap(page));
	EXPECT_EQ(0, module_unload());
	EXPECT_EQ(-ENOENT, device_open());
}

/* A process that exits frees its memory first, and closes its files only then. */
static long fill_memory(void *unused)
{
	return mmap(NULL, 128 << 20, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED;
}

TEST_F_TIMEOUT(unload, is_refused_until_a_child_with_an_ended_set_is_gone, SLOW)
{
	struct pmcpin_set *set;

	ASSERT_EQ(0, plan_open(&self->plan, &set, 0));
	ASSERT_TRUE(peer_run(peer_new(NULL, PEER_PROCESS), fill_memory, NULL));
	ASSERT_EQ(0, pmcpin_close(set));
	ASSERT_EQ(0, device_nr_sets());
	ASSERT_EQ(-EWOULDBLOCK, module_unload());

	ASSERT_TRUE(peers_dismiss(0));
	EXPECT_EQ(0, module_unload());
}

/* A process that was in a set when the set ended, and has not been in one since. */
static struct peer *former_owner(struct __test_metadata *_metadata, const struct plan *plan,
				 struct peer **inheritor)
{
	int fd = detached_set(plan, 0, inheritor ? 1 : 0);
	struct peer *owner = peer_new(NULL, PEER_PROCESS);

	ASSERT_EQ(0, peer_attach(owner, fd));
	if (inheritor)
		*inheritor = peer_new(owner, PEER_THREAD);
	ASSERT_EQ(0, peer_syscall(owner, SYS_close, fd, 0, 0));
	ASSERT_TRUE(peer_is_counting(owner, plan));
	ASSERT_EQ(0, close(fd));
	return owner;
}

static long migrate(void *unused)
{
	return cpu_pin(0) ?: cpu_pin(1);
}

static long count_anew(void *argument)
{
	const struct plan *plan = argument;
	struct pmcpin_set *set;

	return !plan_open(plan, &set, 0) && plan_is_counting(plan) && !pmcpin_close(set);
}

TEST_F_TIMEOUT(unload, former_owners_go_on_running, SLOW)
{
	struct peer *inheritor;
	struct peer *sleeping = former_owner(_metadata, &self->plan, &inheritor);
	struct peer *stopped = former_owner(_metadata, &self->plan, NULL);
	struct peer *running = former_owner(_metadata, &self->plan, NULL);
	struct peer *all[] = { running, inheritor, sleeping, stopped };

	peer_keep_running(running);
	ASSERT_EQ(0, kill(peer_tid(stopped), SIGSTOP));
	ASSERT_EQ(peer_tid(stopped), waitpid(peer_tid(stopped), NULL, WUNTRACED));
	ASSERT_EQ(0, module_unload());
	ASSERT_EQ(0, kill(peer_tid(stopped), SIGCONT));

	for (unsigned int i = 0; i < ARRAY_SIZE(all); i++) {
		EXPECT_EQ(0, peer_run(all[i], migrate, NULL));
		EXPECT_FALSE(peer_has_grant(all[i]));
		peer_exit(peer_new(all[i], PEER_PROCESS), 0);
	}

	/* Loading turns preempt notifiers on again, and with them any that was left behind. */
	ASSERT_EQ(0, module_load(""));
	for (unsigned int i = 0; i < ARRAY_SIZE(all); i++) {
		EXPECT_FALSE(peer_has_grant(all[i]));
		EXPECT_TRUE(peer_run(all[i], count_anew, &self->plan));
		peer_exit(all[i], 0);
	}
}

TEST_F_TIMEOUT(unload, former_owner_may_be_the_one_to_unload, SLOW)
{
	struct peer *owner = former_owner(_metadata, &self->plan, NULL);

	ASSERT_EQ(0, peer_syscall(owner, SYS_delete_module, (long)"pmcpin", 0, 0));
	ASSERT_EQ(0, module_load(""));
	EXPECT_TRUE(peer_run(owner, count_anew, &self->plan));
}

TEST_F_TIMEOUT(unload, and_load_can_be_repeated, TIMEOUT)
{
	unsigned long cycles = number_from("PMCPIN_TEST_CYCLES", CYCLES);
	struct peer *owner = peer_new(NULL, PEER_THREAD);

	for (unsigned long i = 0; i < cycles; i++) {
		int fd = detached_set(&self->plan, 0, 0);

		ASSERT_EQ(0, cpu_pin(i));
		ASSERT_EQ(0, peer_attach(owner, fd));
		ASSERT_TRUE(work_is_counted(fd, &self->plan, owner));
		ASSERT_EQ(0, close(fd));

		ASSERT_EQ(0, module_unload());
		ASSERT_FALSE(peer_has_grant(owner));
		ASSERT_TRUE(perf_is_counting());
		ASSERT_EQ(0, module_load(""));
	}
	TH_LOG("%lu cycles", cycles);
}

TEST_HARNESS_MAIN
