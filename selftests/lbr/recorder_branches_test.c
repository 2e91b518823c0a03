// SPDX-License-Identifier: GPL-2.0
/* The recorder's snapshots: whose they are, what is in them, and which are kept. */
#include <sys/param.h>

#include "sample.h"
#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/refusal.h"

/* A sample of n turns has 2n instructions, and some 30 of the recorder's. */
#define SHORT 1
#define LONG  1000
#define ABOVE 1000

#define BIT(n) (1U << (n))

#ifdef __x86_64__
#define SPIN_SETUP "mov %rdi, %rax; lea 2f(%rip), %rdx"
#define SPIN_JUMP  "jmp *%rdx"
#else
#define SPIN_SETUP "mov 4(%esp), %eax; mov $2f, %edx"
#define SPIN_JUMP  "jmp *%edx"
#endif

#define SPIN_LOOP "1: sub $1, %eax; jnc 1b"
#define SPIN_CODE SPIN_SETUP ";" SPIN_LOOP ";" SPIN_JUMP "; nop; 2: ret"

asm(".pushsection .text; .globl spin; spin: " SPIN_CODE "; spin_end: .popsection");

static struct sampler {
	const char *name;
	void (*take)(struct pmcpin_recorder *recorder, unsigned long turns);
} samplers[16];
static unsigned int nr_samplers;

void add_sampler(const char *name, void (*take)(struct pmcpin_recorder *, unsigned long))
{
	samplers[nr_samplers++] = (struct sampler){ name, take };
}

FIXTURE(snapshots) {
	struct pmcpin_lbr_info lbr;
	struct pmcpin_set *set;
	struct pmcpin_recorder *recorder;
	struct pmcpin_branches branches;
	struct pmcpin_error why;
};

FIXTURE_SETUP(snapshots)
{
	struct pmcpin_info info;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, device_info(&info));
	REQUIRE(in_test_machine() || !info.lbr.reason, "needs a branch stack, and lbr=1");
	self->lbr = info.lbr;
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_open(&self->set, "branches,instructions", 0, NULL));
}

FIXTURE_TEARDOWN(snapshots)
{
}

#define NEW(...)                                                                               \
	do {                                                                                   \
		struct pmcpin_recorder_options options = { sizeof(options), __VA_ARGS__ };     \
		ASSERT_EQ(0, pmcpin_recorder_new(&self->recorder, self->set, &options, NULL)); \
	} while (0)
#define TRY_ADD(...)                                                                              \
	pmcpin_recorder_add_branches(self->recorder, self->set,                                   \
				     &(struct pmcpin_branch_options){                             \
					     sizeof(struct pmcpin_branch_options), __VA_ARGS__ }, \
				     &self->why)
#define ADD(...)	   ASSERT_EQ(0, TRY_ADD(__VA_ARGS__))
#define ADD_FOR_LONG(room) ADD(.capacity = (room), .above = ABOVE, .by = "instructions")

#define GET(index) pmcpin_recorder_get_branches(self->recorder, index, &self->branches)

static void take(struct pmcpin_recorder *recorder, unsigned long turns)
{
	samplers[0].take(recorder, turns);
}

static struct pmcpin_sample sample_at(const struct pmcpin_recorder *recorder, uint64_t index)
{
	struct pmcpin_sample sample = {};

	pmcpin_recorder_get(recorder, index, &sample);
	return sample;
}

static bool in_spin(uint64_t address)
{
	return address >= (uintptr_t)spin && address < (uintptr_t)spin_end;
}

static unsigned int nr_of_spin(const struct pmcpin_branches *branches)
{
	unsigned int nr = 0;

	for (unsigned int i = 0; i < branches->nr; i++)
		nr += in_spin(branches->entries[i].from) || in_spin(branches->entries[i].to);
	return nr;
}

TEST_F(snapshots, hold_the_samples_branches_and_no_others)
{
	static const unsigned int cases[][2] = {
		{ PMCPIN_BRANCHES_ANY, 2 + 3 },	 { PMCPIN_BRANCHES_CONDITIONAL, 2 },
		{ PMCPIN_BRANCHES_CALLS, 1 },	 { PMCPIN_BRANCHES_RETURNS, 1 },
		{ PMCPIN_BRANCHES_INDIRECT, 1 },
	};
	struct plan plan;

	ASSERT_LE(4, nr_samplers);
	ASSERT_EQ(0, plan_all(&plan, 0));
	for (unsigned int turn = 0; plan.nr; plan.nr -= ++turn % ARRAY_SIZE(cases) == 0) {
		const unsigned int *wanted = cases[turn % ARRAY_SIZE(cases)];

		ASSERT_EQ(0, pmcpin_close(self->set));
		ASSERT_EQ(0, plan_open(&plan, &self->set, 0));
		/* This way of keeping takes the most branches between samples. */
		NEW(PMCPIN_KEEP_WORST, 2);
		ADD(wanted[0], 2);
		for (unsigned int i = 0; i < nr_samplers; i++) {
			pmcpin_recorder_clear(self->recorder);
			samplers[i].take(self->recorder, 2);
			samplers[i].take(self->recorder, 2);
			for (int j = 0; j < 2; j++) {
				ASSERT_EQ(0, GET(j));
				ASSERT_EQ(wanted[1], self->branches.nr)
				TH_LOG("%s, %u events, filter %#x", samplers[i].name, plan.nr,
				       wanted[0]);
				ASSERT_EQ(wanted[1], nr_of_spin(&self->branches));
			}
		}
		pmcpin_recorder_free(self->recorder);
	}
}

TEST_F(snapshots, reach_back_all_but_two_entries_of_the_stack)
{
	NEW(.capacity = 1);
	ADD_FOR_LONG(1);
	take(self->recorder, LONG);
	ASSERT_EQ(0, GET(0));
	EXPECT_EQ(self->branches.nr, nr_of_spin(&self->branches));
	EXPECT_LE(self->lbr.depth - 2, self->branches.nr);
	EXPECT_EQ((uintptr_t)spin_end - 1, self->branches.entries[0].from);
}

TEST_F(snapshots, hold_as_many_of_the_newest_as_asked)
{
	static const uint64_t limits[] = { 1, 2, 7, 14, 31, 1ULL << 32 };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		NEW(.capacity = 2);
		ADD(.capacity = 2, .newest = limits[i]);
		take(self->recorder, LONG);
		take(self->recorder, SHORT);
		ASSERT_EQ(0, GET(0));
		EXPECT_EQ(MIN(limits[i], self->lbr.depth - 2), self->branches.nr);
		EXPECT_EQ(self->branches.nr, nr_of_spin(&self->branches));
		EXPECT_EQ((uintptr_t)spin_end - 1, self->branches.entries[0].from);
		ASSERT_EQ(0, GET(1));
		EXPECT_EQ(MIN(limits[i], SHORT + 3), self->branches.nr);
	}

	/* This filter sees none of the recorder's own. */
	NEW(.capacity = 1);
	ADD(PMCPIN_BRANCHES_INDIRECT, 1, .newest = 1);
	pmcpin_record_begin_branches(self->recorder);
	for (int i = 0; i < 4; i++)
		spin(SHORT);
	pmcpin_record_end_branches(self->recorder, 0);
	ASSERT_EQ(0, GET(0));
	EXPECT_EQ(1, self->branches.nr);
	/* The description tells the limit from this. */
	EXPECT_EQ(PMCPIN_SNAPSHOT_NEWEST(1 + 2), self->branches.request.flags);
}

TEST_F(snapshots, without_history_begin_at_a_switch_and_say_so)
{
	NEW(.capacity = 1);
	ADD(PMCPIN_BRANCHES_NO_HISTORY | PMCPIN_BRANCHES_USER, 1);
	for (int i = 0; i < 100 && sample_at(self->recorder, 0).switches != 1; i++) {
		pmcpin_recorder_clear(self->recorder);
		pmcpin_record_begin_branches(self->recorder);
		spin(LONG);
		usleep(2000);
		pmcpin_record_end_branches(self->recorder, 0);
	}
	ASSERT_EQ(0, GET(0));
	EXPECT_TRUE(self->branches.filter & PMCPIN_BRANCHES_ANY);
	EXPECT_EQ(0, nr_of_spin(&self->branches));
	ASSERT_LT(0, self->branches.nr);
	EXPECT_TRUE(self->branches.entries[self->branches.nr - 1].flags & PMCPIN_BRANCH_AFTER_GAP);
}

static __attribute__((noinline)) void sleep_then_take(struct pmcpin_recorder *recorder,
						      const struct pmcpin_set *set)
{
	uint64_t switches = pmcpin_page(set)->tallies.switches;

	/* On a busy host, the time may be up before the thread has left its CPU. */
	while (pmcpin_page(set)->tallies.switches == switches)
		usleep(2000);
	take(recorder, SHORT);
	asm volatile("");
}

/* The sample had no switch, and yet its stack lacks the call of sleep_then_take(). */
TEST_F(snapshots, of_the_stack_without_history_mark_callers_lost_before_the_sample)
{
	unsigned int nr[2];

	if (!(self->lbr.filters & PMCPIN_BRANCHES_CALL_STACK)) {
		EXPECT_EQ(-EOPNOTSUPP, pmcpin_branches_record(self->set,
							      PMCPIN_BRANCHES_CALL_STACK |
								      PMCPIN_BRANCHES_NO_HISTORY,
							      NULL));
		return;
	}
	for (int forgets = 0; forgets < 2; forgets++) {
		NEW(.capacity = 1);
		ADD(PMCPIN_BRANCHES_CALL_STACK | (forgets ? PMCPIN_BRANCHES_NO_HISTORY : 0), 1);
		for (int i = 0; i < 100 && (!i || sample_at(self->recorder, 0).switches); i++) {
			pmcpin_recorder_clear(self->recorder);
			sleep_then_take(self->recorder, self->set);
		}
		ASSERT_EQ(0, GET(0));
		nr[forgets] = self->branches.nr;
		ASSERT_LT(0, nr[forgets]);
		EXPECT_EQ(forgets, !!(self->branches.entries[nr[forgets] - 1].flags &
				      PMCPIN_BRANCH_AFTER_GAP));
	}
	EXPECT_GT(nr[0], nr[1]);
}

TEST_F(snapshots, do_not_count_in_their_samples)
{
	struct pmcpin_sample with, without;
	int clean = 0;

	NEW(.capacity = 20);
	ADD_FOR_LONG(20);
	for (int i = 0; i < 20; i++)
		take(self->recorder, i % 2 ? SHORT : LONG);
	for (int i = 0; i < 20; i += 2) {
		with = sample_at(self->recorder, i);
		without = sample_at(self->recorder, i + 1);
		EXPECT_EQ(0, GET(i));
		EXPECT_EQ(-ENOENT, GET(i + 1));
		EXPECT_TRUE(with.counted);
		clean += !with.kernel_entries &&
			 with.counts[1] - without.counts[1] == 2ULL * (LONG - SHORT);
	}
	EXPECT_LE(5, clean);
	EXPECT_EQ(-ERANGE, GET(20));
}

TEST_F(snapshots, begin_just_above_the_threshold)
{
	uint64_t count;

	REQUIRE_EMULATED();
	NEW(.capacity = 2);
	take(self->recorder, LONG);
	EXPECT_EQ(-ENOENT, GET(0));
	count = sample_at(self->recorder, 0).counts[0];
	pmcpin_recorder_clear(self->recorder);

	ADD(.capacity = 2, .above = count, .by = "branches");
	take(self->recorder, LONG);
	take(self->recorder, LONG + 1);
	EXPECT_EQ(-ENOENT, GET(0));
	EXPECT_EQ(0, GET(1));

	pmcpin_recorder_clear(self->recorder);
	ADD(.capacity = 2, .above = 1ULL << 40);
	take(self->recorder, LONG);
	EXPECT_EQ(-ENOENT, GET(0));
}

/* The tags of those with a snapshot, as bits above LONG. */
static unsigned int with_snapshots(const struct pmcpin_recorder *recorder)
{
	struct pmcpin_branches branches;
	unsigned int bits = 0;

	for (uint64_t i = 0; i < pmcpin_recorder_count(recorder); i++) {
		uint64_t tag = sample_at(recorder, i).tag;

		if (!pmcpin_recorder_get_branches(recorder, i, &branches))
			bits |= tag < LONG ? 1U << 31 : 1U << (tag - LONG) / 100;
	}
	return bits;
}

TEST_F(snapshots, stay_with_the_samples_that_are_kept)
{
	static const int order[] = { 3, 0, 6, 1, 7, 2, 5, 4 };
	static const struct {
		unsigned int keep, capacity, room, bits, missed;
	} cases[] = {
		{ PMCPIN_KEEP_ALL, 6, 8, BIT(3) | BIT(0) | BIT(6), 0 },
		{ PMCPIN_KEEP_ALL, 16, 2, BIT(3) | BIT(0), 6 },
		{ PMCPIN_KEEP_LATEST, 4, 2, BIT(5) | BIT(4), 0 },
		{ PMCPIN_KEEP_LATEST, 10, 3, BIT(2) | BIT(5) | BIT(4), 2 },
		{ PMCPIN_KEEP_WORST, 3, 3, BIT(7) | BIT(6) | BIT(5), 0 },
		{ PMCPIN_KEEP_WORST, 5, 2, BIT(7) | BIT(6), 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unsigned int keep = cases[i].keep;
		const char *worst_by = keep == PMCPIN_KEEP_WORST ? "instructions" : NULL;
		struct pmcpin_recorder *merged;

		NEW(keep, cases[i].capacity, worst_by);
		ADD_FOR_LONG(cases[i].room);
		for (int round = 0; round < 2; round++) {
			pmcpin_recorder_clear(self->recorder);
			for (size_t j = 0; j < ARRAY_SIZE(order); j++) {
				take(self->recorder, LONG + 100 * order[j]);
				take(self->recorder, SHORT);
			}
			EXPECT_EQ(cases[i].bits, with_snapshots(self->recorder))
			TH_LOG("case %zu", i);
			EXPECT_EQ(cases[i].missed, pmcpin_recorder_missed_branches(self->recorder));
		}
		ASSERT_EQ(0, pmcpin_recorder_merge(&merged, &self->recorder, 1, NULL));
		EXPECT_EQ(cases[i].bits, with_snapshots(merged));
		EXPECT_EQ(cases[i].missed, pmcpin_recorder_missed_branches(merged));
	}
}

TEST_F(snapshots, of_dropped_samples_take_no_room)
{
	NEW(PMCPIN_KEEP_WORST_CLEAN, 1, "instructions");
	ADD_FOR_LONG(1);
	pmcpin_record_begin_branches(self->recorder);
	spin(2 * LONG);
	sched_yield();
	pmcpin_record_end_branches(self->recorder, 0);
	for (int i = 0; i < 100 && !pmcpin_recorder_count(self->recorder); i++)
		take(self->recorder, LONG);
	EXPECT_EQ(1, with_snapshots(self->recorder));
}

TEST_F(snapshots, go_to_the_inner_of_nested_samples)
{
	for (unsigned int keep = PMCPIN_KEEP_ALL; keep <= PMCPIN_KEEP_WORST; keep++) {
		NEW(keep, 3);
		ADD(.capacity = 3);
		for (int i = 0; i < 3; i++) {
			pmcpin_record_begin_branches(self->recorder);
			take(self->recorder, LONG + 100 * i);
			pmcpin_record_end_branches(self->recorder, 0);
		}
		EXPECT_EQ(BIT(0) | BIT(1) | BIT(2), with_snapshots(self->recorder));
		EXPECT_EQ(3, pmcpin_recorder_dropped(self->recorder));
		EXPECT_EQ(0, pmcpin_recorder_missed_branches(self->recorder));
	}
}

TEST_F(snapshots, follow_their_samples_through_a_merge)
{
	struct pmcpin_recorder *three[3];

	for (int i = 0; i < 3; i++) {
		NEW(.capacity = 2);
		if (i)
			ADD(.capacity = 2);
		three[i] = self->recorder;
	}
	for (int i = 0; i < 6; i++)
		take(three[i % 3], i);
	ASSERT_EQ(0, pmcpin_recorder_merge(&self->recorder, three, 3, NULL));
	for (int i = 0; i < 6; i++) {
		ASSERT_EQ(i % 3 ? 0 : -ENOENT, GET(i));
		if (i % 3)
			EXPECT_EQ(i + 3, self->branches.nr);
	}
}

/* As code that knows nothing of snapshots would take one. */
TEST_F(snapshots, are_not_inherited_by_a_plain_sample)
{
	NEW(PMCPIN_KEEP_LATEST, 1);
	ADD_FOR_LONG(1);
	take(self->recorder, LONG);
	for (int i = 0; i < 2; i++) {
		pmcpin_record_begin(self->recorder);
		spin(LONG);
		pmcpin_record_end(self->recorder, 0);
		EXPECT_EQ(-ENOENT, GET(0));
		EXPECT_EQ(1, pmcpin_recorder_missed_branches(self->recorder));
	}
	take(self->recorder, LONG);
	EXPECT_EQ(0, GET(0));
}

TEST_F(snapshots, say_when_they_are_frozen_or_refused)
{
	NEW(.capacity = 3);
	ADD(.capacity = 3);
	pmcpin_record_begin_branches(self->recorder);
	spin(1);
	pmcpin_branches_freeze(self->set);
	spin(LONG);
	pmcpin_record_end_branches(self->recorder, 0);
	pmcpin_branches_resume(self->set);
	ASSERT_EQ(0, GET(0));
	EXPECT_EQ(PMCPIN_SNAPSHOT_FROZEN, self->branches.flags);
	EXPECT_EQ(1 + 3, self->branches.nr);

	/* The gap lies before a branch of the recorder's, which is dropped. */
	pmcpin_record_begin_branches(self->recorder);
	pmcpin_branches_freeze(self->set);
	pmcpin_branches_resume(self->set);
	pmcpin_record_end_branches(self->recorder, 0);
	ASSERT_EQ(0, GET(1));
	EXPECT_EQ(PMCPIN_SNAPSHOT_GAP, self->branches.flags);

	ASSERT_EQ(0, pmcpin_branches_record(self->set, 0, NULL));
	take(self->recorder, LONG);
	EXPECT_EQ(-ENOENT, GET(2));
	EXPECT_EQ(1, pmcpin_recorder_missed_branches(self->recorder));
}

TEST_F(snapshots, freeze_ends_with_its_sample)
{
	NEW(.capacity = 2);
	ADD_FOR_LONG(2);
	pmcpin_record_begin_branches(self->recorder);
	pmcpin_branches_freeze(self->set);
	pmcpin_record_end_branches(self->recorder, 0);
	take(self->recorder, LONG);
	ASSERT_EQ(0, GET(1));
	EXPECT_EQ(0, self->branches.flags);
	EXPECT_EQ(self->lbr.depth - 2, nr_of_spin(&self->branches));
}

#define EXPECT_REFUSAL(error, cause, cure, ...)                                 \
	do {                                                                    \
		EXPECT_EQ(-(error), TRY_ADD(__VA_ARGS__));                      \
		EXPECT_TRUE(gives_cause_and_cure(self->why.text, cause, cure)); \
	} while (0)

TEST_F(snapshots, bad_options_change_nothing)
{
	NEW(.capacity = 1);
	ADD_FOR_LONG(1);
	EXPECT_REFUSAL(EINVAL, "capacity is 0", "how many", .capacity = 0);
	EXPECT_REFUSAL(ENOMEM, "no memory", "fewer", .capacity = 1ULL << 40);
	EXPECT_REFUSAL(EINVAL, "no event 'x'", "tsc_ticks", .capacity = 1, .by = "x");
	EXPECT_REFUSAL(EINVAL, "does not know", "pmcpin info", .filter = 1U << 20, .capacity = 1);
	take(self->recorder, LONG);
	EXPECT_REFUSAL(EINVAL, "has samples", "clear", .capacity = 1);
	EXPECT_EQ(0, GET(0));
	ASSERT_EQ(0, pmcpin_change(self->set, "instructions", NULL));
	EXPECT_REFUSAL(EINVAL, "other events", "unchanged", .capacity = 1);
}

TEST_HARNESS_MAIN
