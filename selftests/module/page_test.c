// SPDX-License-Identifier: GPL-2.0
/* What the page publishes, seen without the library. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/rdpmc.h"
#include "lib/workload.h"

#define TURNS 10000

FIXTURE(page) {
	struct plan plan;
	int fd;
	const volatile struct pmcpin_page *page;
};

FIXTURE_SETUP(page)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
	self->fd = device_open();
	ASSERT_LE(0, self->fd);
	self->page = device_map(self->fd);
	ASSERT_NE(NULL, self->page);
}

FIXTURE_TEARDOWN(page)
{
	EXPECT_EQ(0, self->page->disturbed);
	EXPECT_EQ(0, self->page->lost);
	device_unmap(self->page);
	close(self->fd);
}

static int configure(const FIXTURE_DATA(page) * self, unsigned int flags)
{
	return device_configure(self->fd, self->plan.counters, self->plan.nr, flags);
}

static void check_assignment(struct __test_metadata *_metadata, const FIXTURE_DATA(page) * self)
{
	ASSERT_EQ(self->plan.nr, self->page->nr_counters);
	for (unsigned int i = 0; i < self->plan.nr; i++) {
		struct pmcpin_assignment published = self->page->counters[i];

		EXPECT_EQ(self->plan.counters[i].ecx, published.ecx);
		EXPECT_EQ(self->plan.counters[i].config, published.config);
		EXPECT_EQ(PMCPIN_COUNT_USER | PMCPIN_COUNT_ON(cpu_type()), published.flags);
		EXPECT_EQ(self->plan.masks[i], published.mask);
		EXPECT_EQ(__builtin_popcountll(published.mask), published.width);
	}
}

TEST_F(page, assignment_is_as_configured_or_changed)
{
	ASSERT_EQ(0, configure(self, 0));
	check_assignment(_metadata, self);

	ASSERT_EQ(0, plan_one(&self->plan, EVENT_BRANCHES));
	ASSERT_EQ(0, device_change(self->fd, self->plan.counters, self->plan.nr));
	check_assignment(_metadata, self);
}

TEST_F(page, base_and_mask_turn_a_read_into_a_count)
{
	uint64_t raw[PMCPIN_MAX_COUNTERS];
	struct pmcpin_totals totals;

	ASSERT_EQ(0, configure(self, 0));
	workload(TURNS);
	ASSERT_EQ(0, cpu_pin(1));
	for (unsigned int i = 0; i < self->plan.nr; i++)
		raw[i] = raw_rdpmc(self->plan.counters[i].ecx);
	ASSERT_EQ(0, device_request(self->fd, PMCPIN_IOC_STOP, NULL));
	ASSERT_EQ(0, device_totals(self->fd, 0, &totals));

	for (unsigned int i = 0; i < self->plan.nr; i++) {
		struct pmcpin_assignment published = self->page->counters[i];

		EXPECT_TRUE(count_is_about_turns(self->plan.events[i], TURNS,
						 (raw[i] - published.base) & published.mask));
		EXPECT_EQ(totals.values[i], (published.stopped - published.base) & published.mask);
	}
}

TEST_F(page, state_follows_each_request)
{
	EXPECT_EQ(PMCPIN_STATE_EMPTY, self->page->state);
	ASSERT_EQ(0, configure(self, PMCPIN_DETACHED | PMCPIN_STOPPED));
	EXPECT_EQ(PMCPIN_STATE_READY, self->page->state);
	ASSERT_EQ(0, device_attach(self->fd));
	EXPECT_EQ(PMCPIN_STATE_STOPPED, self->page->state);
	ASSERT_EQ(0, device_request(self->fd, PMCPIN_IOC_START, NULL));
	EXPECT_EQ(PMCPIN_STATE_RUNNING, self->page->state);
	ASSERT_EQ(0, device_request(self->fd, PMCPIN_IOC_STOP, NULL));
	EXPECT_EQ(PMCPIN_STATE_STOPPED, self->page->state);
	ASSERT_EQ(0, device_request(self->fd, PMCPIN_IOC_DESTROY, NULL));
	EXPECT_EQ(PMCPIN_STATE_DESTROYED, self->page->state);
}

TEST_F(page, forked_child_sees_zeros_and_its_exit_shows)
{
	int status;

	ASSERT_EQ(0, configure(self, PMCPIN_DETACHED));
	if (!fork()) {
		EXPECT_EQ(PMCPIN_STATE_FORKED, self->page->state);
		EXPECT_EQ(0, self->page->nr_counters);
		EXPECT_EQ(0, device_attach(self->fd));
		_exit(0);
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_EQ(PMCPIN_STATE_LEFT, self->page->state);
}

static void stay_in_user_mode(volatile char *untouched)
{
	workload(10);
}

static void make_three_calls(volatile char *untouched)
{
	for (int i = 0; i < 3; i++)
		syscall(SYS_getppid);
}

static void take_a_fault(volatile char *untouched)
{
	*untouched = 1;
}

/* Interrupts only add entries, so the least of many runs is what @work itself causes. */
static uint64_t least_entries(const volatile struct pmcpin_page *page,
			      void (*work)(volatile char *untouched))
{
	uint64_t least = UINT64_MAX;

	for (int run = 0; run < 50; run++) {
		char *memory = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		uint64_t before = page->tallies.kernel_entries, entries;

		work(memory);
		entries = page->tallies.kernel_entries - before;
		least = entries < least ? entries : least;
		munmap(memory, 1);
	}
	return least;
}

TEST_F(page, kernel_entries_count_calls_and_faults)
{
	ASSERT_EQ(0, configure(self, 0));
	EXPECT_EQ(0, least_entries(self->page, stay_in_user_mode));
	EXPECT_EQ(3, least_entries(self->page, make_three_calls));
	EXPECT_EQ(1, least_entries(self->page, take_a_fault));
}

/* The timer's signal is ignored: it only makes sure that an interrupt comes. */
TEST_F(page, kernel_entries_count_an_interrupt)
{
	const struct itimerval often = { .it_value.tv_usec = 1000, .it_interval.tv_usec = 1000 };
	unsigned long patience = 2000000000;
	uint64_t before;

	ASSERT_EQ(0, configure(self, 0));
	signal(SIGVTALRM, SIG_IGN);
	ASSERT_EQ(0, setitimer(ITIMER_VIRTUAL, &often, NULL));

	before = self->page->tallies.kernel_entries;
	while (self->page->tallies.kernel_entries == before && patience)
		patience--;
	EXPECT_LT(0, patience);
}

static long switches_by_rusage(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

TEST_F(page, switches_agree_with_the_scheduler)
{
	long outer = switches_by_rusage(), inner, published;

	ASSERT_EQ(0, configure(self, 0));
	inner = switches_by_rusage();
	while (switches_by_rusage() - inner < 10)
		usleep(100);
	inner = switches_by_rusage() - inner;
	published = self->page->tallies.switches;
	outer = switches_by_rusage() - outer;

	EXPECT_LE(inner, published);
	EXPECT_GE(outer, published);
	EXPECT_EQ(0, self->page->tallies.migrations);
}

TEST_F(page, migrations_count_each_move)
{
	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, configure(self, 0));
	for (unsigned int move = 1; move <= 5; move++) {
		ASSERT_EQ(0, cpu_pin(move));
		EXPECT_EQ(move, self->page->tallies.migrations);
	}
}

TEST_HARNESS_MAIN
