// SPDX-License-Identifier: GPL-2.0
/* A known chain of branches comes back exactly, whatever the filter and wherever it has run. */
#include <pthread.h>
#include <stdatomic.h>

#include "lbr.h"
#include "lib/capability.h"
#include "lib/tally.h"
#include "lib/workload.h"

FIXTURE(lbr) {
	struct pmcpin_set *set;
	struct pmcpin_lbr_info info;
	int fd;
};

/* None of this takes privilege. */
FIXTURE_SETUP(lbr)
{
	REQUIRE_LBR();
	ASSERT_EQ(0, use_capabilities(0));
	self->set = lbr_open(_metadata);
	self->fd = pmcpin_fd(self->set);
	self->info = device_lbr();
}

FIXTURE_TEARDOWN(lbr)
{
	EXPECT_EQ(0, pmcpin_close(self->set));
}

TEST_F(lbr, chain_comes_back_under_every_filter)
{
	const unsigned long rounds[] = { 1, 2, OVERFLOW };
	struct chain chain;

	for (uint32_t filter = 1; is_filter(filter, &self->info); filter++) {
		for (unsigned int i = 0; i < ARRAY_SIZE(rounds); i++) {
			chain_init(&chain, self->fd, filter, rounds[i]);
			chain_run(&chain);
			ASSERT_TRUE(chain_is_exact(&chain));
		}
		EXPECT_EQ(filter == CALL_STACK ? 2 : self->info.depth, chain.seen.nr);
	}
}

/* Silicon takes what time it likes, so there only the unknown ones are known. */
TEST_F(lbr, cycles_are_those_between_the_entries)
{
	struct chain chain;

	for (uint32_t filter = 1; filter < CALL_STACK; filter++) {
		bool interrupted = true;

		chain_init(&chain, self->fd, filter, 1);
		for (int i = 0; i < TRIES && interrupted; i++) {
			struct tally start = tally_now();

			ASSERT_TRUE(run_without_switch(&chain, self->set));
			interrupted = emulated() && tally_since(&start).interrupts;
		}
		ASSERT_TRUE(chain_is_exact(&chain));
		EXPECT_EQ(0, chain.seen.entries[chain.seen.nr - 1].cycles);
		if (emulated())
			EXPECT_TRUE(chain_is_timed(&chain));
	}
}

struct competitor {
	unsigned long rounds;
	uint64_t migrations;
	bool exact;
};

static atomic_uint nr_competitors;

/* Yields in each round, and goes to the other CPU and back. */
static void *compete(void *argument)
{
	struct competitor *competitor = argument;
	const cpu_set_t here = cpu_only(0), there = cpu_only(1);
	const struct pmcpin_lbr_info info = device_lbr();
	struct pmcpin_set *set;
	struct chain chain;

	competitor->exact = !pmcpin_open(&set, "branches", 0, NULL);
	for (nr_competitors++; nr_competitors < 2;)
		sched_yield();
	if (!competitor->exact)
		return NULL;

	for (uint32_t filter = 1; is_filter(filter, &info); filter++) {
		chain_init(&chain, pmcpin_fd(set), filter, competitor->rounds);
		chain.calls[CHAIN_DEEP][0] = (struct chain_call){ SYS_sched_yield };
		chain.calls[CHAIN_DEEP][1] = chain_move(&there);
		chain.calls[CHAIN_MIDDLE][0] = (struct chain_call){ SYS_sched_yield };
		chain.calls[CHAIN_MIDDLE][1] = chain_move(&here);
		chain_run(&chain);
		competitor->exact = competitor->exact && chain_is_exact(&chain);
	}
	competitor->migrations = pmcpin_page(set)->tallies.migrations;
	pmcpin_close(set);
	return NULL;
}

TEST_F(lbr, two_threads_that_compete_and_migrate_each_get_their_own)
{
	struct competitor competitors[2] = { { .rounds = 1 }, { .rounds = 2 } };
	pthread_t threads[2];

	REQUIRE_TWO_CPUS();
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, compete, &competitors[i]));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
		EXPECT_TRUE(competitors[i].exact);
		EXPECT_LE(2 * competitors[i].rounds * (CALL_STACK - 1), competitors[i].migrations);
	}
}

static atomic_bool over;

/* Fills the stack of the first CPU with branches that are not the chain's. */
static void *record_other_code(void *recording)
{
	struct pmcpin_set *set;

	if (pmcpin_open(&set, "branches", 0, NULL) || pmcpin_branches_record(set, ANY, NULL))
		abort();
	for (*(atomic_bool *)recording = true; !over; sched_yield())
		workload(10);
	pmcpin_close(set);
	return NULL;
}

TEST_F(lbr, no_branch_of_another_thread_on_the_cpu_shows)
{
	atomic_bool recording = false;
	struct pmcpin_branches first;
	struct chain chain;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, record_other_code, &recording));
	while (!recording)
		sched_yield();
	for (uint32_t filter = 1; is_filter(filter, &self->info); filter++) {
		uint64_t before = nr_switches(self->set);

		chain_init(&chain, self->fd, filter, 1);
		chain.calls[CHAIN_BEGIN][0] = chain_sleep();
		chain.calls[CHAIN_DEEP][0] = chain_sleep();
		chain.calls[CHAIN_DEEP][1] = chain_snapshot(&chain, &first);
		chain.calls[CHAIN_MIDDLE][0] = (struct chain_call){ SYS_sched_yield };
		chain_run(&chain);
		ASSERT_TRUE(chain_is_exact(&chain));
		ASSERT_TRUE(chain_shows_as_of(&chain, CHAIN_DEEP, &first));
		EXPECT_LT(before, nr_switches(self->set));

		/* The returns that follow walk a call stack down into what the other has left. */
		chain_init(&chain, self->fd, filter | NO_HISTORY, 1);
		chain.calls[CHAIN_MIDDLE][0] = chain_newest(&chain, &first, PMCPIN_MAX_BRANCHES);
		ASSERT_TRUE(run_with_switch_at(&chain, self->set, CHAIN_DEEP));
		ASSERT_TRUE(chain_is_exact(&chain));
		ASSERT_TRUE(chain_shows_as_of(&chain, CHAIN_MIDDLE, &first));
	}
	over = true;
	pthread_join(thread, NULL);
}

/* An idle state erases Intel's stacks. */
TEST_F(lbr, chain_survives_an_idle_cpu)
{
	struct chain chain;

	for (uint32_t filter = 1; is_filter(filter, &self->info); filter++) {
		uint64_t before = nr_switches(self->set);

		/* On a busy host, a sleep may be over before the thread has left its CPU. */
		for (int i = 0; i < 100 && (!i || nr_switches(self->set) == before); i++) {
			chain_init(&chain, self->fd, filter, filter % 2 + 1);
			chain.calls[CHAIN_DEEP][0] = chain_sleep();
			chain.calls[CHAIN_MIDDLE][0] = chain_sleep();
			chain_run(&chain);
			ASSERT_TRUE(chain_is_exact(&chain));
		}
		EXPECT_LT(before, nr_switches(self->set));
	}
}

TEST_F(lbr, call_stack_follows_returns_after_a_switch_or_is_refused_by_name)
{
	const cpu_set_t there = cpu_only(1);
	struct pmcpin_branches deep, middle;
	struct chain chain;

	if (!(self->info.filters & CALL_STACK)) {
		EXPECT_TRUE(filter_is_refused(self->set, CALL_STACK, -EOPNOTSUPP,
					      PMCPIN_REASON_BRANCH_FILTER,
					      "cannot record the call stack", "pmcpin info"));
		return;
	}
	chain_init(&chain, self->fd, CALL_STACK, 3);
	chain.calls[CHAIN_DEEP][0] = chain_move(&there);
	chain.calls[CHAIN_DEEP][1] = chain_snapshot(&chain, &deep);
	chain.calls[CHAIN_MIDDLE][0] = chain_sleep();
	chain.calls[CHAIN_MIDDLE][1] = chain_snapshot(&chain, &middle);
	chain_run(&chain);
	EXPECT_EQ(3, deep.nr);
	EXPECT_TRUE(chain_shows_as_of(&chain, CHAIN_DEEP, &deep));
	EXPECT_EQ(2, middle.nr);
	EXPECT_TRUE(chain_shows_as_of(&chain, CHAIN_MIDDLE, &middle));
	EXPECT_TRUE(chain_is_exact(&chain));
}

static bool have_same_entries(const struct pmcpin_branches *a, const struct pmcpin_branches *b)
{
	return a->nr == b->nr && !memcmp(a->entries, b->entries, sizeof(a->entries));
}

TEST_F(lbr, requests_of_the_library_add_no_branch)
{
	struct pmcpin_branches first, second, third, frozen, resumed;
	struct pmcpin_set *set = self->set;
	int errors;

	ASSERT_EQ(0, pmcpin_branches_record(set, ANY, NULL));
	workload(10);
	errors = pmcpin_branches_snapshot(set, &first);
	errors |= pmcpin_branches_snapshot_newest(set, &resumed, 1);
	errors |= pmcpin_branches_snapshot_newest(set, &second, UINT32_MAX);
	errors |= pmcpin_branches_snapshot(set, &third);
	errors |= pmcpin_branches_freeze(set);
	errors |= pmcpin_branches_snapshot(set, &frozen);
	errors |= pmcpin_branches_resume(set);
	errors |= pmcpin_branches_snapshot(set, &resumed);
	ASSERT_EQ(0, errors);

	/* The newest is the return from the workload. */
	EXPECT_EQ(self->info.depth, first.nr);
	EXPECT_GT(WORKLOAD_BYTES, first.entries[0].from - (uintptr_t)workload);
	EXPECT_TRUE(have_same_entries(&first, &second));
	EXPECT_TRUE(have_same_entries(&first, &third));
	EXPECT_TRUE(have_same_entries(&first, &frozen));
	EXPECT_TRUE(have_same_entries(&first, &resumed));
	EXPECT_EQ(0, first.flags | second.flags);
	EXPECT_EQ(PMCPIN_SNAPSHOT_FROZEN, frozen.flags);
	EXPECT_EQ(PMCPIN_SNAPSHOT_GAP, resumed.flags);
}

TEST_F(lbr, freeze_keeps_the_chain_for_later)
{
	struct pmcpin_branches expected, later;
	struct chain chain;

	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		chain_init(&chain, self->fd, filter, 1);
		chain.calls[CHAIN_END][0] = chain_request(&chain, PMCPIN_IOC_FREEZE, NULL);
		chain_run(&chain);
		ASSERT_EQ(0, cpu_pin(filter == ANY));
		workload(10);
		ASSERT_EQ(0, pmcpin_branches_freeze(self->set));
		ASSERT_EQ(0, pmcpin_branches_snapshot(self->set, &later));

		expected = chain_expect(&chain, CHAIN_END);
		expected.flags = PMCPIN_SNAPSHOT_FROZEN;
		EXPECT_TRUE(chain_shows(&chain, &expected, &later));
	}
}

TEST_F(lbr, resume_marks_a_gap_only_after_a_freeze)
{
	struct chain chain;

	for (uint32_t filter = 1; is_filter(filter, &self->info); filter++) {
		chain_init(&chain, self->fd, filter, filter % 2 + 1);
		chain.calls[CHAIN_MIDDLE][0] = chain_request(&chain, PMCPIN_IOC_RESUME, NULL);
		chain_run(&chain);
		ASSERT_TRUE(chain_is_exact(&chain));

		chain.calls[CHAIN_DEEP][0] = chain_request(&chain, PMCPIN_IOC_FREEZE, NULL);
		chain.missed = 1 << CHAIN_DEEP;
		chain_run(&chain);
		ASSERT_TRUE(chain_is_exact(&chain));
	}
}

TEST_F(lbr, start_stop_reset_and_change_leave_it_alone)
{
	const struct pmcpin_counter counter = { PMCPIN_PMC(1), .config = 0xc0 };
	struct pmcpin_config config = device_config(&counter, 1, 0);
	struct chain chain;

	chain_init(&chain, self->fd, ANY, 1);
	chain.calls[CHAIN_DEEP][0] = chain_request(&chain, PMCPIN_IOC_STOP, NULL);
	chain.calls[CHAIN_DEEP][1] = chain_request(&chain, PMCPIN_IOC_RESET, NULL);
	chain.calls[CHAIN_MIDDLE][0] = chain_request(&chain, PMCPIN_IOC_CHANGE, &config);
	chain.calls[CHAIN_MIDDLE][1] = chain_request(&chain, PMCPIN_IOC_START, NULL);
	chain_run(&chain);
	EXPECT_EQ(1, pmcpin_page(self->set)->changes);
	EXPECT_TRUE(chain_is_exact(&chain));
}

/* These prefixes have the model's AMD stack put a wrong path, and an erratum, before a jump. */
TEST_F(lbr, entries_that_are_no_branches_are_dropped)
{
	struct pmcpin_branches before, after;
	struct pmcpin_set *set = self->set;
	int errors;

	ASSERT_EQ(0, pmcpin_branches_record(set, ANY, NULL));
	errors = pmcpin_branches_snapshot(set, &before);
	asm volatile(".byte 0x64; jmp 1f; ud2; 1: .byte 0x65; jmp 2f; ud2; 2:" : : : "memory");
	errors |= pmcpin_branches_snapshot(set, &after);
	ASSERT_EQ(0, errors);

	for (int i = 0; i < 2; i++)
		EXPECT_EQ(after.entries[i].from + 5, after.entries[i].to);
	EXPECT_EQ(after.entries[1].to, after.entries[0].from);
	EXPECT_EQ(0, memcmp(&after.entries[2], &before.entries[0], sizeof(*after.entries)));
}

TEST_F(lbr, filter_without_a_type_records_any)
{
	const uint32_t user = PMCPIN_BRANCHES_USER;
	const uint32_t filters[] = { user, NO_HISTORY, user | NO_HISTORY };
	struct pmcpin_branches seen = { 0 };

	for (unsigned int i = 0; i < ARRAY_SIZE(filters); i++) {
		ASSERT_EQ(0, pmcpin_branches_record(self->set, filters[i], NULL));
		ASSERT_EQ(0, pmcpin_branches_snapshot(self->set, &seen));
		EXPECT_EQ(filters[i] | ANY | user, seen.filter);
	}
}

TEST_F(lbr, bad_filter_is_refused_and_recording_goes_on)
{
	static const struct {
		uint32_t filter;
		const char *cause, *cure;
	} cases[] = {
		{ CALL_STACK | ANY, "with any", "leave out stack" },
		{ CALL_STACK | PMCPIN_BRANCHES_CALLS | NO_HISTORY, "with call",
		  "u and no-history" },
		{ CALL_STACK | PMCPIN_BRANCHES_KERNEL | NO_HISTORY, "with k", "leave out stack" },
		{ ANY | CALL_STACK << 1, "does not know", "pmcpin info" },
	};
	struct pmcpin_request bad = { .size = sizeof(bad) };
	struct chain chain;

	chain_init(&chain, self->fd, ANY, 1);
	chain.calls[CHAIN_DEEP][0] = chain_request(&chain, PMCPIN_IOC_BRANCHES, &bad);
	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_TRUE(filter_is_refused(self->set, cases[i].filter, -EINVAL,
					      PMCPIN_REASON_MALFORMED, cases[i].cause,
					      cases[i].cure));
		bad.flags = cases[i].filter;
		chain_run(&chain);
		EXPECT_EQ(-EINVAL, chain.calls[CHAIN_DEEP][0].result);
		EXPECT_TRUE(chain_is_exact(&chain));
	}
}

TEST_F(lbr, bad_snapshot_is_refused_and_loses_nothing)
{
	struct pmcpin_branches small, flagged;
	struct chain chain;

	chain_init(&chain, self->fd, ANY, 1);
	chain.calls[CHAIN_DEEP][0] = chain_snapshot(&chain, &small);
	chain.calls[CHAIN_DEEP][1] = chain_snapshot(&chain, &flagged);
	chain.calls[CHAIN_MIDDLE][0] = chain_request(&chain, PMCPIN_IOC_SNAPSHOT, NULL);
	small.request.size--;
	flagged.request.flags = 1;
	chain_run(&chain);

	EXPECT_EQ(PMCPIN_REASON_MALFORMED, small.request.reason);
	EXPECT_EQ(PMCPIN_REASON_MALFORMED, flagged.request.reason);
	EXPECT_EQ(0, small.nr | flagged.nr);
	EXPECT_EQ(-EFAULT, chain.calls[CHAIN_MIDDLE][0].result);
	EXPECT_TRUE(chain_is_exact(&chain));
}

TEST_HARNESS_MAIN
