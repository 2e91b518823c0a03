// SPDX-License-Identifier: GPL-2.0
/* The recorder's samples are exact, say what hit them, and cost no visit to the kernel. */
#include <malloc.h>
#include <pmcpin/recorder.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/peer.h"
#include "lib/refusal.h"
#include "lib/registers.h"
#include "lib/seeded.h"
#include "lib/settings.h"
#include "lib/span.h"
#include "lib/tally.h"
#include "lib/workload.h"

#define TURNS 10000

FIXTURE(recorder) {
	struct plan plan;
	struct pmcpin_set *set;
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
};

FIXTURE_SETUP(recorder)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN_PARENT(recorder)
{
	EXPECT_EQ(0, settings_restore());
}

#define OPTIONS(...) \
	(&(struct pmcpin_recorder_options){ sizeof(struct pmcpin_recorder_options), __VA_ARGS__ })
#define TRY_NEW(...) \
	pmcpin_recorder_new(&self->recorder, self->set, OPTIONS(__VA_ARGS__), &self->why)

/* A fresh set for the plan, and a recorder on it. */
static int renew(struct _test_data_recorder *self, const struct pmcpin_recorder_options *options)
{
	pmcpin_recorder_free(self->recorder);
	return pmcpin_close(self->set)			     ?:
		       plan_open(&self->plan, &self->set, 0) ?:
		       pmcpin_recorder_new(&self->recorder, self->set, options, NULL);
}

#define NEW(...) ASSERT_EQ(0, renew(self, OPTIONS(__VA_ARGS__)))

static MEASURED void record(struct pmcpin_recorder *recorder, uint64_t tag, unsigned long turns)
{
	pmcpin_record_begin(recorder);
	workload(turns);
	pmcpin_record_end(recorder, tag);
}

static MEASURED void record_fenced(struct pmcpin_recorder *recorder, uint64_t tag,
				   unsigned long turns)
{
	pmcpin_record_begin_lfence(recorder);
	workload(turns);
	pmcpin_record_end_lfence(recorder, tag);
}

static struct pmcpin_sample sample_at(const struct pmcpin_recorder *recorder, uint64_t index)
{
	struct pmcpin_sample sample;

	CHECK(!pmcpin_recorder_get(recorder, index, &sample), "there is no sample %d", (int)index);
	return sample;
}

static struct pmcpin_sample newest(const struct pmcpin_recorder *recorder)
{
	return sample_at(recorder, pmcpin_recorder_count(recorder) - 1);
}

#define SAMPLE_OF(...)                                \
	({                                            \
		pmcpin_record_begin(self->recorder);  \
		__VA_ARGS__;                          \
		pmcpin_record_end(self->recorder, 0); \
		newest(self->recorder);               \
	})

static void expect_exact(struct __test_metadata *_metadata, struct _test_data_recorder *self,
			 typeof(record) *take)
{
	uint64_t tag = 0xfedcba9876543210, before = __builtin_ia32_rdtsc();
	struct pmcpin_sample full, empty;

	NEW(.capacity = 2);
	take(self->recorder, tag, TURNS);
	take(self->recorder, 1, 0);
	full = sample_at(self->recorder, 0);
	empty = sample_at(self->recorder, 1);

	EXPECT_EQ(tag, full.tag);
	EXPECT_EQ(gettid(), full.thread);
	EXPECT_LT(before, full.tsc_start);
	EXPECT_LT(0, full.tsc_ticks);
	EXPECT_LE(full.tsc_ticks, empty.tsc_start - full.tsc_start);
	EXPECT_TRUE(full.counted && empty.counted);
	for (unsigned int i = 0; i < self->plan.nr; i++) {
		EXPECT_TRUE(count_is_about_turns(self->plan.events[i], TURNS, full.counts[i]));
		EXPECT_TRUE(count_is_turns(self->plan.events[i], TURNS,
					   full.counts[i] - empty.counts[i]));
	}
}

TEST_F(recorder, counts_are_exact_with_any_number_of_counters)
{
	for (; self->plan.nr; self->plan.nr--) {
		expect_exact(_metadata, self, record);
		expect_exact(_metadata, self, record_fenced);
	}
}

/* Past the counter's width, and past the low half alone. */
TEST_F(recorder, counts_are_exact_across_a_wrap)
{
	REQUIRE_EMULATED();
	for (unsigned int half = 0; half < 2; half++) {
		for (unsigned int i = 0; i < self->plan.nr; i++) {
			uint64_t top = half ? UINT32_MAX : self->plan.masks[i];

			self->plan.counters[i].flags = PMCPIN_COUNT_PRESET;
			self->plan.counters[i].preset = top - 100ULL * TURNS;
		}
		NEW(.capacity = 2);
		record(self->recorder, 0, 100UL * TURNS);
		record(self->recorder, 0, 0);
		for (unsigned int i = 0; i < self->plan.nr; i++)
			EXPECT_EQ(100ULL * TURNS * self->plan.events[i]->per_turn,
				  sample_at(self->recorder, 0).counts[i] -
					  sample_at(self->recorder, 1).counts[i]);
	}
}

static long nr_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

TEST_F(recorder, recording_never_enters_the_kernel)
{
	const unsigned long capacity = 2000;

	REQUIRE_EMULATED();
	NEW(.capacity = 1);
	record(self->recorder, 0, 0);
	for (unsigned int keep = 0; keep <= PMCPIN_KEEP_WORST_CLEAN; keep++) {
		const volatile struct pmcpin_tallies *tallies;
		uint64_t entries;
		struct tally start;
		size_t allocated;
		long faults;

		NEW(keep, capacity);
		tallies = &pmcpin_page(self->set)->tallies;
		allocated = mallinfo2().uordblks;
		faults = nr_faults();
		start = tally_now();
		entries = tallies->kernel_entries;
		for (unsigned long i = 0; i < 2 * capacity + 5; i++)
			record(self->recorder, i, i % 7);
		pmcpin_recorder_clear(self->recorder);
		entries = tallies->kernel_entries - entries;

		EXPECT_LE(entries, tally_since(&start).interrupts);
		EXPECT_EQ(faults, nr_faults());
		EXPECT_EQ(allocated, mallinfo2().uordblks);
	}
}

enum action {
	NOTHING,
	SYSTEM_CALL,
	PAGE_FAULT,
	SWITCH,
	MIGRATION,
	NR_ACTIONS
};

static void perform(enum action action, struct peer *peer, volatile char *fresh)
{
	static unsigned int cpu;

	if (action == SYSTEM_CALL)
		getppid();
	else if (action == PAGE_FAULT)
		*fresh = 1;
	else if (action == SWITCH)
		peer_work(peer, 0);
	else if (action == MIGRATION)
		cpu_pin(++cpu);
}

/* Interrupts and other tasks only add to the tallies, so the least of some tries is exact. */
TEST_F(recorder, tallies_are_on_the_samples_that_were_hit)
{
	const size_t tries = 10, page = 4096;
	char *fresh = mmap(NULL, tries * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct peer *peer = peer_new(NULL, PEER_THREAD);

	REQUIRE_TWO_CPUS();
	NEW(.capacity = NR_ACTIONS * tries);
	for (enum action action = 0; action < NR_ACTIONS; action++) {
		uint32_t entries = UINT32_MAX, switches = UINT32_MAX, most = 0;

		for (size_t i = 0; i < tries; i++) {
			struct pmcpin_sample sample;

			/* What happens between samples is on none. */
			perform(SWITCH, peer, NULL);
			sample = SAMPLE_OF(perform(action, peer, fresh + i * page));
			EXPECT_EQ(action == MIGRATION, sample.migrations);
			EXPECT_TRUE(sample.counted);
			entries = MIN(entries, sample.kernel_entries);
			switches = MIN(switches, sample.switches);
			most = MAX(most, sample.switches);
		}
		if (action < SWITCH) {
			EXPECT_EQ(action != NOTHING, entries);
			EXPECT_EQ(0, switches);
		} else {
			EXPECT_LE(1, entries);
			EXPECT_LE(1, switches);
			EXPECT_GT(100, most);
		}
	}
}

/* The emulated CPU's own tally is the reference. */
TEST_F(recorder, interrupts_are_on_the_samples_that_they_hit)
{
	unsigned int hit = 0, spared = 0;

	REQUIRE_EMULATED();
	NEW(PMCPIN_KEEP_LATEST, 1);
	for (int i = 0; i < 2; i++) {
		for (hit = spared = 0; hit < 5 || spared < 5;) {
			struct tally outer = tally_now(), inner;

			pmcpin_record_begin(self->recorder);
			inner = tally_now();
			workload(1000);
			inner = tally_since(&inner);
			pmcpin_record_end(self->recorder, 0);
			outer = tally_since(&outer);

			/* The first round only brings the pages in. */
			if (inner.interrupts)
				ASSERT_LT(0, newest(self->recorder).kernel_entries);
			if (i && !outer.interrupts)
				ASSERT_EQ(0, newest(self->recorder).kernel_entries);
			hit += !!inner.interrupts;
			spared += !outer.interrupts;
		}
	}
}

TEST_F(recorder, all_keeps_the_first_and_latest_the_last)
{
	const uint64_t capacity = 3;
	struct pmcpin_sample sample;

	for (unsigned int keep = PMCPIN_KEEP_ALL; keep <= PMCPIN_KEEP_LATEST; keep++) {
		NEW(keep, capacity);
		for (uint64_t taken = 14; taken != UINT64_MAX; taken--) {
			uint64_t kept = MIN(taken, capacity);

			pmcpin_recorder_clear(self->recorder);
			for (uint64_t i = 0; i < taken; i++)
				record(self->recorder, i, 0);
			/* One that is only begun harms none. */
			pmcpin_record_begin(self->recorder);

			ASSERT_EQ(kept, pmcpin_recorder_count(self->recorder));
			EXPECT_EQ(taken - kept, pmcpin_recorder_dropped(self->recorder));
			EXPECT_EQ(-ERANGE, pmcpin_recorder_get(self->recorder, kept, &sample));
			for (uint64_t i = 0; i < kept; i++) {
				sample = sample_at(self->recorder, i);
				EXPECT_EQ(keep == PMCPIN_KEEP_ALL ? i : taken - kept + i,
					  sample.tag);
				EXPECT_TRUE(sample.counted);
			}
		}
	}
}

static int descending(const void *a, const void *b)
{
	return *(const int *)b - *(const int *)a;
}

TEST_F(recorder, worst_keeps_the_top_of_a_sorted_list)
{
	static const size_t capacities[] = { 1, 2, 7, 32, 199, 200, 300 };
	int turns[200], sorted[ARRAY_SIZE(turns)], found[ARRAY_SIZE(turns)];

	REQUIRE_EMULATED();
	random_seed(1);
	for (size_t i = 0; i < ARRAY_SIZE(turns); i++)
		turns[i] = random_below(60);
	memcpy(sorted, turns, sizeof(turns));
	qsort(sorted, ARRAY_SIZE(sorted), sizeof(int), descending);

	/* The first event counts nothing here. */
	ASSERT_EQ(0, pmcpin_open(&self->set, "cache-misses,branches", 0, NULL));
	for (size_t c = 0; c < ARRAY_SIZE(capacities); c++) {
		size_t kept = MIN(capacities[c], ARRAY_SIZE(turns));
		bool seen[ARRAY_SIZE(turns)] = {};

		ASSERT_EQ(0, TRY_NEW(PMCPIN_KEEP_WORST, capacities[c], "branches"));
		for (size_t i = 0; i < ARRAY_SIZE(turns); i++)
			record(self->recorder, i, turns[i]);
		ASSERT_EQ(kept, pmcpin_recorder_count(self->recorder));
		EXPECT_EQ(ARRAY_SIZE(turns) - kept, pmcpin_recorder_dropped(self->recorder));
		for (size_t i = 0; i < kept; i++) {
			struct pmcpin_sample sample = sample_at(self->recorder, i);

			ASSERT_FALSE(seen[sample.tag]);
			seen[sample.tag] = true;
			found[i] = turns[sample.tag];
			EXPECT_EQ(found[i], (sample.counts[1] - 1) / 11);
		}
		qsort(found, kept, sizeof(int), descending);
		EXPECT_EQ(0, memcmp(found, sorted, kept * sizeof(int)));
		pmcpin_recorder_free(self->recorder);
	}
}

TEST_F(recorder, worst_is_by_ticks_and_may_leave_out_what_was_hit)
{
	for (unsigned int keep = PMCPIN_KEEP_WORST; keep <= PMCPIN_KEEP_WORST_CLEAN; keep++) {
		NEW(keep, 1);
		for (int i = 0; i < 21; i++) {
			pmcpin_record_begin(self->recorder);
			if (i == 10)
				usleep(200000);
			pmcpin_record_end(self->recorder, i);
		}
		EXPECT_EQ(keep == PMCPIN_KEEP_WORST, newest(self->recorder).tag == 10);
		EXPECT_EQ(20, pmcpin_recorder_dropped(self->recorder));
	}
}

static bool has_no_counts(struct pmcpin_sample sample)
{
	return !sample.counted && !sample.counts[0] && sample.tsc_ticks;
}

TEST_F(recorder, a_stopped_reset_or_changed_set_gives_no_counts)
{
	NEW(.capacity = 10);
	EXPECT_TRUE(has_no_counts(SAMPLE_OF(pmcpin_stop(self->set))));
	EXPECT_TRUE(has_no_counts(SAMPLE_OF()));
	EXPECT_TRUE(has_no_counts(SAMPLE_OF(pmcpin_start(self->set))));
	EXPECT_TRUE(SAMPLE_OF(workload(TURNS)).counted);
	EXPECT_TRUE(has_no_counts(SAMPLE_OF(pmcpin_reset(self->set))));
	EXPECT_TRUE(SAMPLE_OF().counted);

	ASSERT_EQ(0, pmcpin_change(self->set, "branches", NULL));
	EXPECT_TRUE(has_no_counts(SAMPLE_OF()));
	EXPECT_TRUE(sample_at(self->recorder, 3).counted);
	ASSERT_EQ(0, TRY_NEW(.capacity = 1));
	EXPECT_TRUE(SAMPLE_OF().counted);
}

TEST_F(recorder, a_disturbed_set_gives_no_counts_until_a_reset)
{
	uint64_t totals[PMCPIN_MAX_COUNTERS];

	REQUIRE_DISRUPTIVE();
	REQUIRE_MSRS();
	ASSERT_TRUE(registers_preserve(0));
	NEW(.capacity = 10);
	ASSERT_TRUE(register_update(0, registers_of(self->plan.counters[0].ecx)->control, 0xff, 1));
	ASSERT_EQ(-EIO, pmcpin_totals(self->set, totals, ARRAY_SIZE(totals), NULL));
	EXPECT_TRUE(has_no_counts(SAMPLE_OF()));
	ASSERT_EQ(0, pmcpin_reset(self->set));
	EXPECT_TRUE(SAMPLE_OF().counted);
}

static long open_own(void *argument)
{
	return renew(argument, OPTIONS(PMCPIN_KEEP_LATEST, 3));
}

/* Sample n has the tag n, and n thousand turns. */
static long record_next(void *argument)
{
	static unsigned long next;

	record(((struct _test_data_recorder *)argument)->recorder, next, 1000 * next);
	return next++;
}

TEST_F(recorder, threads_merge_in_the_order_of_time)
{
	struct peer *peers[] = { peer_new(NULL, PEER_THREAD), peer_new(NULL, PEER_THREAD) };
	struct _test_data_recorder own[] = { *self, *self };
	struct pmcpin_recorder *parts[2], *merged;

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, peer_run(peers[i], open_own, &own[i]));
		parts[i] = own[i].recorder;
	}
	for (int i = 0; i < 10; i++)
		peer_run(peers[i % 2], record_next, &own[i % 2]);
	for (int i = 0; i < 2; i++) {
		peer_exit(peers[i], 0);
		ASSERT_EQ(0, pmcpin_close(own[i].set));
	}

	ASSERT_EQ(0, pmcpin_recorder_merge(&merged, parts, 2, NULL));
	EXPECT_EQ(6, pmcpin_recorder_count(merged));
	EXPECT_EQ(4, pmcpin_recorder_dropped(merged));
	for (int i = 0; i < 6; i++) {
		struct pmcpin_sample sample = sample_at(merged, i);
		struct pmcpin_sample source = sample_at(parts[i % 2], i / 2);

		EXPECT_EQ(4 + i, sample.tag);
		EXPECT_EQ(0, memcmp(&source, &sample, sizeof(sample)));
		EXPECT_TRUE(count_is_about_turns(self->plan.events[0], 1000 * sample.tag,
						 sample.counts[0]));
	}
	EXPECT_NE(sample_at(merged, 0).thread, sample_at(merged, 1).thread);
}

#define EXPECT_REFUSED(error, call, cause, cure)                                \
	do {                                                                    \
		EXPECT_EQ(error, call);                                         \
		EXPECT_EQ(NULL, self->recorder);                                \
		EXPECT_TRUE(gives_cause_and_cure(self->why.text, cause, cure)); \
	} while (0)

static long try_new(void *argument)
{
	struct _test_data_recorder *self = argument;

	return TRY_NEW(.capacity = 1);
}

TEST_F(recorder, refusals_have_cause_and_cure)
{
	struct {
		struct pmcpin_recorder_options known;
		uint64_t unknown;
	} newer = { { sizeof(newer), .capacity = 1 }, 1 };

	EXPECT_REFUSED(-EPERM, try_new(self), "does not own", "of its own");
	ASSERT_EQ(0, pmcpin_open(&self->set, "branches", PMCPIN_NO_RDPMC, NULL));
	EXPECT_REFUSED(-EINVAL, try_new(self), "rdpmc", "without PMCPIN_NO_RDPMC");
	ASSERT_EQ(0, pmcpin_close(self->set));

	ASSERT_EQ(0, pmcpin_open(&self->set, "branches", 0, NULL));
	EXPECT_REFUSED(-EPERM, peer_run(peer_new(NULL, PEER_THREAD), try_new, self), "own", "each");
	EXPECT_REFUSED(-EINVAL, TRY_NEW(.capacity = 0), "capacity", "how many");
	EXPECT_REFUSED(-ENOMEM, TRY_NEW(.capacity = UINT64_MAX), "no memory", "fewer");
	EXPECT_REFUSED(-ENOMEM, TRY_NEW(.capacity = 1ULL << 42), "no memory", "fewer");
	EXPECT_REFUSED(-EINVAL, TRY_NEW(4, 1), "no way 4", "PMCPIN_KEEP_");
	EXPECT_REFUSED(-EINVAL, TRY_NEW(PMCPIN_KEEP_ALL, 1, "branches"), "worst_by", "KEEP_WORST");
	EXPECT_REFUSED(-EINVAL, TRY_NEW(PMCPIN_KEEP_WORST, 1, "cycles"), "'cycles'", "'branches'");
	EXPECT_REFUSED(-EINVAL, pmcpin_recorder_new(&self->recorder, self->set, NULL, &self->why),
		       "size", "sizeof");
	EXPECT_REFUSED(-EINVAL,
		       pmcpin_recorder_new(&self->recorder, self->set, &newer.known, &self->why),
		       "too new", "upgrade");
	newer.unknown = 0;
	EXPECT_EQ(0, pmcpin_recorder_new(&self->recorder, self->set, &newer.known, NULL));
}

TEST_HARNESS_MAIN
