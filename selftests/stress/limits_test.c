// SPDX-License-Identifier: GPL-2.0
/*
 * The stated limits can be reached, and what lies beyond is refused. Sets cost their maker
 * memory, and others no time. PMCPIN_TEST_INHERITORS is how many threads to keep alive at once.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/eventually.h"
#include "lib/observer.h"
#include "lib/seeded.h"
#include "lib/settings.h"
#include "lib/tally.h"
#include "lib/workload.h"

#define SLOW	   300 /* seconds */
#define VERY_SLOW  3000
#define MANY_SETS  4096
#define SAMPLES	   200
#define QUICK	   3 /* times the instructions of an INFO request */
#define INHERITORS 300
#define TURNS	   100
#define STACK_SIZE 512

#define CGROUPS	    "/sys/fs/cgroup"
#define CGROUP	    CGROUPS "/pmcpin-test"
#define CONTROLLERS CGROUPS "/cgroup.subtree_control"
#define FILES	    2048
#define CACHE_LINE  64

FIXTURE(limit) {
	struct plan plan;
	int nr_sets;
};

static void allow_files(struct __test_metadata *_metadata, rlim_t nr)
{
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ nr + 100, nr + 100 }));
}

FIXTURE_SETUP(limit)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_one(&self->plan, EVENT_INSTRUCTIONS));
	self->nr_sets = device_nr_sets();
}

FIXTURE_TEARDOWN_PARENT(limit)
{
	EXPECT_EQ(0, settings_restore());
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

static struct pmcpin_config with_room(const struct plan *plan, unsigned int max_inheritors)
{
	struct pmcpin_config config = device_config(plan->counters, plan->nr, PMCPIN_INHERIT);

	config.max_inheritors = max_inheritors;
	return config;
}

static void expect_quick_refusal(struct __test_metadata *_metadata, struct pmcpin_config config,
				 int error, enum pmcpin_reason reason)
{
	uint32_t refusal = UINT32_MAX, success = UINT32_MAX;
	int fd = device_open();

	ASSERT_EQ(0, cpu_pin(0));
	for (int i = 0; i < SAMPLES / 10; i++) {
		struct pmcpin_info info = { .request.size = sizeof(info) };
		struct tally start = tally_now();

		ASSERT_EQ(error, device_request(fd, PMCPIN_IOC_CONFIGURE, &config));
		refusal = MIN(refusal, tally_since(&start).kernel);
		start = tally_now();
		ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_INFO, &info));
		success = MIN(success, tally_since(&start).kernel);
	}
	EXPECT_EQ(reason, config.request.reason);
	EXPECT_EQ(PMCPIN_STATE_EMPTY, state_of(fd));
	if (emulated()) {
		TH_LOG("a refusal takes %u kernel instructions, and INFO %u", refusal, success);
		EXPECT_GT(QUICK * success, refusal);
	}
}

TEST_F_TIMEOUT(limit, of_sets_is_reached_and_the_next_refused, SLOW)
{
	int fd = -1;

	REQUIRE_DISRUPTIVE();
	allow_files(_metadata, PMCPIN_MAX_SETS);
	for (int i = self->nr_sets; i < PMCPIN_MAX_SETS; i++)
		fd = detached_set(&self->plan, 0, 0);
	ASSERT_EQ(PMCPIN_MAX_SETS, device_nr_sets());
	expect_quick_refusal(_metadata, with_room(&self->plan, PMCPIN_MAX_INHERITORS), -ENOSPC,
			     PMCPIN_REASON_NR_SETS);

	ASSERT_EQ(0, close(fd));
	ASSERT_EQ(0, device_attach(detached_set(&self->plan, 0, 0)));
	EXPECT_TRUE(plan_is_counting(&self->plan));
}

TEST_F(limit, of_inheritors_is_granted_and_one_more_refused)
{
	struct peer *owner = peer_new(NULL, PEER_THREAD);
	int fd;

	expect_quick_refusal(_metadata, with_room(&self->plan, PMCPIN_MAX_INHERITORS + 1), -EINVAL,
			     PMCPIN_REASON_NR_INHERITORS);
	EXPECT_EQ(self->nr_sets, device_nr_sets());

	fd = detached_set(&self->plan, 0, PMCPIN_MAX_INHERITORS);
	ASSERT_EQ(0, peer_attach(owner, fd));
	EXPECT_TRUE(work_is_counted(fd, &self->plan, peer_new(owner, PEER_THREAD)));
}

static uint32_t gate, waiting_room;

static int work_and_sleep(void *turns)
{
	workload((unsigned long)turns);
	return syscall(SYS_futex, &gate, FUTEX_WAIT, 0, NULL);
}

/* Counts those that have fallen asleep since the last call, by moving them to another futex. */
static long new_sleepers(void)
{
	return syscall(SYS_futex, &gate, FUTEX_CMP_REQUEUE, 0, INT_MAX, &waiting_room, 0);
}

/* Bare threads, which share the caller's TLS: the guest has no memory for more than that. */
static void add_sleepers(struct __test_metadata *_metadata, long nr, unsigned long turns)
{
	const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
	char *stacks = malloc(nr * STACK_SIZE);

	ASSERT_NE(NULL, stacks);
	for (long i = 1; i <= nr; i++) {
		ASSERT_LT(0, clone(work_and_sleep, stacks + i * STACK_SIZE, flags, (void *)turns))
		TH_LOG("thread %ld: %m", i);
	}
	for (; nr; nr -= new_sleepers())
		sched_yield();
}

static uint64_t inheritors_total(struct __test_metadata *_metadata, int fd)
{
	struct pmcpin_totals own, all;

	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_STOP, NULL));
	ASSERT_EQ(0, device_totals(fd, PMCPIN_TOTALS_OWN, &own));
	all = totals_of(fd);
	ASSERT_EQ(0, device_request(fd, PMCPIN_IOC_START, NULL));
	return all.values[0] - own.values[0];
}

TEST_F_TIMEOUT(limit, live_inheritors_are_all_counted, VERY_SLOW)
{
	const long nr = number_from("PMCPIN_TEST_INHERITORS", INHERITORS);
	const struct event *event = self->plan.events[0];
	uint64_t overhead, total;
	int fd;

	if (nr > INHERITORS) {
		REQUIRE_DISRUPTIVE();
		ASSERT_EQ(0, setting_change("/proc/sys/kernel/threads-max", "1000000"));
		ASSERT_EQ(0, setting_change("/proc/sys/kernel/pid_max", "1000000"));
	}
	fd = detached_set(&self->plan, 0, nr);
	ASSERT_EQ(0, device_attach(fd));
	add_sleepers(_metadata, 1, 0);
	overhead = inheritors_total(_metadata, fd);

	add_sleepers(_metadata, nr - 1, TURNS);
	total = inheritors_total(_metadata, fd);
	EXPECT_TRUE(count_is(event, nr * overhead + (nr - 1) * TURNS * event->per_turn, total));
	EXPECT_EQ(1 + nr, totals_of(fd).nr_threads);
	EXPECT_EQ(0, totals_of(fd).lost);
	TH_LOG("%ld inheritors counted %llu instructions", nr, (unsigned long long)total);

	add_sleepers(_metadata, 1, TURNS);
	EXPECT_EQ(1, totals_of(fd).lost);
	EXPECT_EQ(total, inheritors_total(_metadata, fd));
}

static long yield_while(void *flag)
{
	while (*(volatile bool *)flag)
		sched_yield();
	return 0;
}

/* The kernel instructions that it takes to leave the CPU to @competitor and get it back. */
static uint32_t switch_cost(struct __test_metadata *_metadata, int fd, struct peer *competitor)
{
	const volatile struct pmcpin_page *page = device_map(fd);
	uint32_t least = UINT32_MAX;
	static bool measuring;

	measuring = true;
	peer_send(competitor, yield_while, &measuring);
	for (int samples = 0; samples < SAMPLES;) {
		uint64_t switches = page->tallies.switches;
		struct tally cost = tally_now();

		sched_yield();
		cost = tally_since(&cost);
		if (!cost.interrupts && page->tallies.switches == switches + 1) {
			least = MIN(least, cost.kernel);
			samples++;
		}
	}
	measuring = false;
	peer_work(competitor, 0);
	device_unmap(page);
	return least;
}

/* Against a thread with no set the restore is lazy. Against one with a set it is a full load. */
TEST_F_TIMEOUT(limit, switch_costs_the_same_among_4096_sets, SLOW)
{
	struct peer *plain, *counting;
	uint32_t lazy, full;
	int fd;

	REQUIRE_EMULATED();
	/* perf's hooks stay in the scheduler for a second after an earlier test's last event. */
	sleep(2);
	allow_files(_metadata, MANY_SETS);
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	plain = peer_new(NULL, PEER_THREAD);
	counting = peer_new(NULL, PEER_THREAD);

	fd = detached_set(&self->plan, 0, 0);
	ASSERT_EQ(0, device_attach(fd));
	lazy = switch_cost(_metadata, fd, plain);
	ASSERT_EQ(0, peer_attach(counting, detached_set(&self->plan, 0, 0)));
	full = switch_cost(_metadata, fd, counting);
	TH_LOG("a pair of switches takes %u kernel instructions, or %u between sets", lazy, full);

	for (int i = device_nr_sets(); i < MANY_SETS; i++)
		detached_set(&self->plan, 0, 0);
	EXPECT_EQ(lazy, switch_cost(_metadata, fd, plain));
	EXPECT_EQ(full, switch_cost(_metadata, fd, counting));
}

/* The test runs in a cgroup of its own. */
FIXTURE(memory) {
	struct plan plan;
	bool controller_was_on;
};

/* Not through the journal of settings: these files do not take back what they show. */
static bool tell(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool done = write(fd, text, strlen(text)) > 0;

	close(fd);
	return done;
}

FIXTURE_SETUP(memory)
{
	char controllers[128];

	REQUIRE_DEVICE();
	REQUIRE_DISRUPTIVE();
	REQUIRE(!setting_read(CONTROLLERS, controllers, sizeof(controllers)) || in_test_machine(),
		"needs cgroup v2");
	ASSERT_EQ(0, plan_one(&self->plan, EVENT_INSTRUCTIONS));
	self->controller_was_on = strstr(controllers, "memory");
	ASSERT_EQ(0, mkdir(CGROUP, 0700));
}

static void enter_cgroup(struct __test_metadata *_metadata)
{
	ASSERT_TRUE(tell(CONTROLLERS, "+memory"));
	ASSERT_TRUE(tell(CGROUP "/cgroup.procs", "0"));
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN_PARENT(memory)
{
	EXPECT_TRUE(EVENTUALLY(!rmdir(CGROUP)));
	EXPECT_TRUE(self->controller_was_on || tell(CONTROLLERS, "-memory"));
}

/* In bytes, to within what the kernel charges ahead for each CPU. */
static long charged(void)
{
	char text[32];

	setting_read(CGROUP "/memory.current", text, sizeof(text));
	return strtol(text, NULL, 10);
}

TEST_F(memory, of_contexts_is_charged_to_the_callers_cgroup)
{
	const long pool = PMCPIN_MAX_INHERITORS * CACHE_LINE;
	long before, with_set;
	int fd;

	enter_cgroup(_metadata);
	before = charged();
	fd = detached_set(&self->plan, 0, PMCPIN_MAX_INHERITORS);
	with_set = charged();
	EXPECT_LT(pool, with_set - before);

	ASSERT_EQ(0, close(fd));
	EXPECT_TRUE(EVENTUALLY(with_set - charged() > pool));
}

static long charge_per_file(struct __test_metadata *_metadata, const char *path)
{
	long before = charged();

	for (int i = 0; i < FILES; i++)
		ASSERT_LE(0, open(path, O_RDONLY));
	return (charged() - before) / FILES;
}

/* Linux 5.10 cannot map a page that is charged. */
static bool page_is_charged(void)
{
	struct utsname kernel;

	uname(&kernel);
	return strverscmp(kernel.release, "5.11") >= 0;
}

TEST_F_TIMEOUT(memory, of_open_files_is_charged_to_the_callers_cgroup, SLOW)
{
	const long set = PMCPIN_MAX_COUNTERS * sizeof(uint64_t);
	long extra;

	allow_files(_metadata, 2 * FILES);
	enter_cgroup(_metadata);
	extra = charge_per_file(_metadata, PMCPIN_DEVICE);
	extra -= charge_per_file(_metadata, "/dev/null");
	TH_LOG("an open file is charged %ld bytes more than one of /dev/null", extra);
	EXPECT_LT(set + (page_is_charged() ? getpagesize() : 0), extra);
}

TEST_HARNESS_MAIN
