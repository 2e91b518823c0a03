// SPDX-License-Identifier: GPL-2.0
/* Recording without history, and snapshots of the newest: what they show, and what they read. */
#include <fcntl.h>
#include <sched.h>

#include "lbr.h"
#include "lib/tally.h"
#include "lib/workload.h"

#define KERNEL_CALLS (PMCPIN_BRANCHES_CALLS | PMCPIN_BRANCHES_KERNEL)

static const unsigned int limits[] = { 0,  1,  2,   3,	 4,   5,    8,	      15,	16,
				       31, 32, 254, 255, 256, 1000, 1U << 24, 1U << 31, -2 };

FIXTURE(cheap) {
	struct pmcpin_set *set;
	struct pmcpin_lbr_info info;
	int fd;
};

FIXTURE_SETUP(cheap)
{
	REQUIRE_LBR();
	self->set = lbr_open(_metadata);
	self->fd = pmcpin_fd(self->set);
	self->info = device_lbr();
}

FIXTURE_TEARDOWN(cheap)
{
}

TEST_F(cheap, no_history_shows_what_followed_the_switch_and_marks_the_gap)
{
	struct pmcpin_branches at_once;
	struct chain chain;

	for (uint32_t filter = 1; is_filter(filter, &self->info); filter++) {
		chain_init(&chain, self->fd, filter | NO_HISTORY, 1);
		/* What a snapshot has moved to memory goes as well. */
		chain.calls[CHAIN_DEEP][0] = chain_snapshot(&chain, &at_once);
		chain.calls[CHAIN_MIDDLE][1] = chain_snapshot(&chain, &at_once);
		ASSERT_TRUE(run_with_switch_at(&chain, self->set, CHAIN_MIDDLE));
		ASSERT_TRUE(chain_is_exact(&chain));
		ASSERT_EQ(0, at_once.nr);
		ASSERT_EQ(PMCPIN_SNAPSHOT_GAP, at_once.flags);
	}
}

TEST_F(cheap, no_history_loses_nothing_without_a_switch)
{
	const struct pmcpin_counter counter = { PMCPIN_PMC(1), .config = 0xc0 };
	struct pmcpin_config config = device_config(&counter, 1, 0);
	struct chain chain;

	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		chain_init(&chain, self->fd, filter | NO_HISTORY, 2);
		chain.calls[CHAIN_DEEP][0] = chain_request(&chain, PMCPIN_IOC_STOP, NULL);
		chain.calls[CHAIN_DEEP][1] = chain_request(&chain, PMCPIN_IOC_RESET, NULL);
		chain.calls[CHAIN_MIDDLE][0] = chain_request(&chain, PMCPIN_IOC_CHANGE, &config);
		chain.calls[CHAIN_MIDDLE][1] = chain_request(&chain, PMCPIN_IOC_START, NULL);
		ASSERT_TRUE(run_without_switch(&chain, self->set));
		EXPECT_TRUE(chain_is_exact(&chain));
	}
}

TEST_F(cheap, no_history_keeps_what_is_frozen)
{
	struct pmcpin_branches expected, later;
	struct chain chain;

	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		chain_init(&chain, self->fd, filter | NO_HISTORY, 1);
		chain.calls[CHAIN_END][0] = chain_request(&chain, PMCPIN_IOC_FREEZE, NULL);
		ASSERT_TRUE(run_without_switch(&chain, self->set));
		usleep(10000);
		expected = chain_expect(&chain, CHAIN_END);
		expected.flags = PMCPIN_SNAPSHOT_FROZEN;
		ASSERT_EQ(0, pmcpin_branches_snapshot(self->set, &later));
		EXPECT_TRUE(chain_shows(&chain, &expected, &later));

		expected.nr = 1;
		ASSERT_EQ(0, pmcpin_branches_snapshot_newest(self->set, &later, 1));
		EXPECT_TRUE(chain_shows(&chain, &expected, &later));
	}
}

/* Few branches are indirect, so those from before the switch would still be there. */
TEST_F(cheap, no_history_forgets_in_kernel_mode_too)
{
	const uint32_t filter = PMCPIN_BRANCHES_INDIRECT | PMCPIN_BRANCHES_USER |
				PMCPIN_BRANCHES_KERNEL | NO_HISTORY;
	const struct pmcpin_branch *oldest;
	unsigned int nr_of_user = 0;
	struct chain chain;

	REQUIRE(in_test_machine() || !geteuid(), "needs root");
	chain_init(&chain, self->fd, filter, 1);
	ASSERT_TRUE(run_with_switch_at(&chain, self->set, CHAIN_MIDDLE));
	ASSERT_LT(0, chain.seen.nr);
	for (unsigned int i = 0; i < chain.seen.nr; i++)
		nr_of_user += (int64_t)chain.seen.entries[i].from > 0;
	EXPECT_EQ(chain.seen.flags & PMCPIN_SNAPSHOT_GAP ? 0 : 1, nr_of_user);
	oldest = &chain.seen.entries[chain.seen.nr - 1];
	EXPECT_TRUE(chain.seen.nr == self->info.depth || oldest->flags & PMCPIN_BRANCH_AFTER_GAP);
}

/* The whole snapshot was taken right after the part. */
static bool is_beginning(const struct pmcpin_branches *part, const struct pmcpin_branches *whole,
			 unsigned int limit)
{
	struct pmcpin_branches expected = *whole;

	expected.request = part->request;
	while (expected.nr > limit)
		expected.entries[--expected.nr] = (struct pmcpin_branch){};
	return !memcmp(&expected, part, sizeof(expected));
}

enum detour {
	NONE,
	SNAPSHOT,
	SLEEP,
	FREEZE,
	FORGET,
	NR_DETOURS
};

static bool run_with_detour(struct chain *chain, struct pmcpin_set *set, enum detour detour)
{
	static struct pmcpin_branches scratch;

	if (detour == FORGET)
		return run_with_switch_at(chain, set, CHAIN_DEEP);
	if (detour == SNAPSHOT)
		chain->calls[CHAIN_DEEP][0] = chain_snapshot(chain, &scratch);
	if (detour == SLEEP)
		chain->calls[CHAIN_DEEP][0] = chain_sleep();
	if (detour == FREEZE) {
		chain->calls[CHAIN_DEEP][0] = chain_request(chain, PMCPIN_IOC_FREEZE, NULL);
		chain->calls[CHAIN_DEEP][1] = chain_request(chain, PMCPIN_IOC_RESUME, NULL);
		chain->gaps = 1 << CHAIN_DEEP;
	}
	chain_run(chain);
	return true;
}

/* The detours put the older branches in memory, or a gap before the newer. */
TEST_F(cheap, newest_are_the_beginning_of_a_whole_snapshot_which_loses_nothing)
{
	struct pmcpin_branches part, earlier;
	struct chain chain;

	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		for (unsigned int i = 0; i < ARRAY_SIZE(limits) * (NR_DETOURS + 1); i++) {
			unsigned int limit = limits[i % ARRAY_SIZE(limits)];
			unsigned int way = i / ARRAY_SIZE(limits), detour = way % NR_DETOURS;

			chain_init(&chain, self->fd, filter | (detour == FORGET ? NO_HISTORY : 0),
				   way == NR_DETOURS ? OVERFLOW : 1);
			chain.calls[CHAIN_MIDDLE][0] = chain_newest(&chain, &earlier, limit);
			chain.calls[CHAIN_END][1] = chain.calls[CHAIN_END][0];
			chain.calls[CHAIN_END][0] = chain_newest(&chain, &part, limit);
			ASSERT_TRUE(run_with_detour(&chain, self->set, detour));
			ASSERT_TRUE(chain_is_exact(&chain));
			ASSERT_TRUE(is_beginning(&part, &chain.seen, limit))
			TH_LOG("filter %#x, way %u, limit %u", filter, way, limit);
		}
	}
}

TEST_F(cheap, newest_of_the_kernel_are_the_beginning_too)
{
	struct pmcpin_branches part, whole;
	bool same = false;

	REQUIRE(in_test_machine() || !geteuid(), "needs root");
	ASSERT_EQ(0, pmcpin_branches_record(self->set, KERNEL_CALLS, NULL));
	for (int i = 0; i < PMCPIN_MAX_BRANCHES; i++)
		getppid();
	/* An interrupt between the two adds its own calls. */
	for (int i = 0; i < TRIES && !same; i++) {
		getppid();
		ASSERT_EQ(0, pmcpin_branches_snapshot_newest(self->set, &part, 3) |
				     pmcpin_branches_snapshot(self->set, &whole));
		same = is_beginning(&part, &whole, 3);
	}
	EXPECT_TRUE(same);
	EXPECT_EQ(self->info.depth, whole.nr);
}

/* A pread() or pwrite() that makes no call. Returns whether it worked. */
static inline __attribute__((always_inline)) bool access_msr(long call, int fd, uint32_t msr,
							     uint64_t *value)
{
	register long offset asm("r10") = msr;

	asm volatile("syscall"
		     : "+a"(call)
		     : "D"((long)fd), "S"(value), "d"(sizeof(*value)), "r"(offset)
		     : "rcx", "r11", "memory");
	return call == sizeof(*value);
}

/* The emulated stack makes no such entries under a filter for user mode, so they are planted. */
TEST_F(cheap, newest_reach_past_entries_of_the_kernel)
{
	const struct pmcpin_lbr_info *lbr = &self->info;
	struct pmcpin_branches part = {}, whole = {};
	uint64_t kernel = 0xffffffff81000000, tos = 0;
	bool switched = true, done = true;
	int msrs;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, cpu_pin(0));
	msrs = open("/dev/cpu/0/msr", O_RDWR | O_CLOEXEC);
	ASSERT_LE(0, msrs);
	for (int i = 0; i < TRIES && switched; i++) {
		uint64_t before = nr_switches(self->set);

		ASSERT_EQ(0, pmcpin_branches_record(self->set, PMCPIN_BRANCHES_CALLS, NULL));
		for (int n = 0; n < PMCPIN_MAX_BRANCHES; n++)
			workload(1);
		if (lbr->tos_msr)
			done &= access_msr(SYS_pread64, msrs, lbr->tos_msr, &tos);
		for (unsigned int age = 1; age <= 2; age++) {
			uint32_t index = lbr->tos_msr ? (tos - age) % lbr->depth : age;

			done &= access_msr(SYS_pwrite64, msrs,
					   lbr->from_msr + index * lbr->msr_stride, &kernel);
		}
		done &= !pmcpin_branches_snapshot_newest(self->set, &part, 3);
		done &= !pmcpin_branches_snapshot(self->set, &whole);
		switched = nr_switches(self->set) != before;
	}
	ASSERT_TRUE(done && !switched);
	EXPECT_EQ(lbr->depth - 2, whole.nr);
	EXPECT_TRUE(is_beginning(&part, &whole, 3));
}

static __attribute__((noinline)) int newest_in_nest(struct pmcpin_set *set,
						    struct pmcpin_branches *seen,
						    unsigned int limit, int calls)
{
	int err = calls ? newest_in_nest(set, seen, limit, calls - 1) :
			  pmcpin_branches_snapshot_newest(set, seen, limit);

	asm volatile("" : "+r"(err));
	return err;
}

TEST_F(cheap, newest_that_see_a_full_call_stack_mark_the_gap_for_later)
{
	struct pmcpin_branches deep = {}, after = {};

	for (uint32_t filter = next_way(ANY); filter; filter = next_way(filter)) {
		bool switched = true;

		for (int i = 0; i < TRIES && switched; i++) {
			uint64_t before = nr_switches(self->set);

			ASSERT_EQ(0, pmcpin_branches_record(self->set, filter, NULL));
			ASSERT_EQ(0, newest_in_nest(self->set, &deep, self->info.depth, 40));
			ASSERT_EQ(0, pmcpin_branches_snapshot(self->set, &after));
			switched = nr_switches(self->set) != before;
		}
		ASSERT_FALSE(switched);
		EXPECT_EQ(self->info.depth, deep.nr);
		EXPECT_EQ(0, after.nr);
		EXPECT_EQ(PMCPIN_SNAPSHOT_GAP, after.flags);
	}
}

/* The least of several, since an interrupt may add some. */
static uint32_t rdmsrs_of_a_sleep(struct pmcpin_set *set)
{
	uint32_t least = UINT32_MAX;

	for (int i = 0; i < 20; i++) {
		uint64_t before = nr_switches(set);
		struct tally tally = tally_now();

		workload(100);
		usleep(2000);
		tally = tally_since(&tally);
		if (nr_switches(set) > before && tally.rdmsrs < least)
			least = tally.rdmsrs;
	}
	return least;
}

TEST_F(cheap, switch_without_history_reads_no_entry)
{
	uint32_t plain, kept, added;

	REQUIRE_EMULATED();
	plain = rdmsrs_of_a_sleep(self->set);
	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		ASSERT_EQ(0, pmcpin_branches_record(self->set, filter, NULL));
		kept = rdmsrs_of_a_sleep(self->set) - plain;
		ASSERT_EQ(0, pmcpin_branches_record(self->set, filter | NO_HISTORY, NULL));
		added = rdmsrs_of_a_sleep(self->set) - plain;
		TH_LOG("filter %#x adds %u rdmsr, and %u with history", filter, added, kept);
		EXPECT_LT(0, added);
		EXPECT_LT(added, kept);
		EXPECT_GE(8, added);
	}
}

TEST_F(cheap, newest_read_only_their_own_entries_and_write_nothing)
{
	struct pmcpin_branches seen;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, pmcpin_branches_record(self->set, ANY, NULL));
	for (unsigned int n = 1; n <= self->info.depth; n *= 2) {
		struct tally tally = { .interrupts = 1 };

		for (int i = 0; i < TRIES && tally.interrupts; i++) {
			tally = tally_now();
			workload(100);
			ASSERT_EQ(0, pmcpin_branches_snapshot_newest(self->set, &seen, n));
			tally = tally_since(&tally);
		}
		TH_LOG("the newest %u take %u rdmsr", n, tally.rdmsrs);
		EXPECT_EQ(n, seen.nr);
		EXPECT_GE(8 + 3 * n, tally.rdmsrs);
		EXPECT_EQ(0, tally.wrmsrs);
	}
}

TEST_HARNESS_MAIN
