// SPDX-License-Identifier: GPL-2.0
/* What would be a wrong row is dropped or has no counts, and the recorder says why. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

#include "lib/beside.h"
#include "lib/peer.h"
#include "lib/printed.h"
#include "lib/registers.h"
#include "recorder_ways.h"

#define EVENTS "instructions@pmc0,branches@pmc1"
#define OPEN() ASSERT_EQ(0, pmcpin_open(&self->set, EVENTS, 0, NULL))

static bool has_turns(struct pmcpin_sample sample, unsigned long turns)
{
	return sample.counted &&
	       count_is_about_turns(general_event(EVENT_INSTRUCTIONS), turns, sample.counts[0]);
}

static void read_and_remove(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");

	text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
	if (file)
		fclose(file);
	unlink(path);
}

/* Saves before anything else has looked. The files must have @empty rows, and one finding. */
static void expect_saved(struct __test_metadata *_metadata, const struct pmcpin_recorder *recorder,
			 int empty, const char *cause, int samples)
{
	char path[64], text[4096], wanted[128];
	int nr = 0;

	snprintf(path, sizeof(path), "/tmp/pmcpin-%d.csv", getpid());
	ASSERT_EQ(0, pmcpin_recorder_save(recorder, path, NULL));
	read_and_remove(path, text, sizeof(text));
	for (const char *at = text; (at = strstr(at, ",,,")); at++)
		nr++;
	EXPECT_EQ(empty, nr);

	strcat(path, ".json");
	snprintf(wanted, sizeof(wanted),
		 "{'findings':[{'cause':'%s','samples':%d}],'uncounted':%d}", cause, samples,
		 empty);
	EXPECT_EQ(0, shell("exec %s '' \"%s\" <%s", beside_test("json-has"), wanted, path));
	unlink(path);
}

#define EXPECT_SAVED(...) expect_saved(_metadata, __VA_ARGS__)

TEST_F(way, an_end_without_its_begin_is_dropped_and_takes_no_room)
{
	const unsigned int capacity = 4, rounds = 11;

	OPEN();
	for (unsigned int keep = 0; keep <= PMCPIN_KEEP_WORST_CLEAN; keep++) {
		NEW(keep, capacity, keep >= PMCPIN_KEEP_WORST ? "instructions" : NULL);
		/* The second time, the rows are not fresh. */
		for (int again = 0; again < 2; again++) {
			unsigned int tags;

			pmcpin_recorder_clear(self->recorder);
			variant->end(self->recorder, 31);
			for (unsigned int i = 0; i < rounds; i++)
				SAMPLE(31, SAMPLE(i, workload(10 * i)));

			ASSERT_EQ(capacity, pmcpin_recorder_count(self->recorder));
			EXPECT_EQ(2 * rounds + 1 - capacity,
				  pmcpin_recorder_dropped(self->recorder));
			tags = counted_tags(self->recorder);
			EXPECT_TRUE(__builtin_popcount(tags) == capacity && tags < 1U << rounds);
			/* Which are clean is up to the interrupts. */
			if (keep != PMCPIN_KEEP_WORST_CLEAN)
				EXPECT_EQ(keep ? 0xfU << (rounds - capacity) : 0xfU, tags);
		}
		EXPECT_FOUND("12 samples were dropped, since the end had no begin", "each level");
		EXPECT_SAVED(self->recorder, 0, "unpaired", rounds + 1);
	}
}

TEST_F(way, an_end_without_its_begin_is_not_the_slowest)
{
	uint64_t before = __builtin_ia32_rdtsc();

	OPEN();
	NEW(PMCPIN_KEEP_WORST, 1);
	SAMPLE(1, SAMPLE(0, workload(TURNS)));
	EXPECT_TRUE(has_turns(sample_at(self->recorder, 0), TURNS));
	EXPECT_LT(before, sample_at(self->recorder, 0).tsc_start);
}

/* Some of the tries have no kernel entry to give the row away. */
TEST_F(way, a_clear_abandons_the_sample_under_way)
{
	OPEN();
	NEW(.capacity = 4);
	for (int i = 0; i < 20; i++) {
		SAMPLE(0, pmcpin_recorder_clear(self->recorder));
		ASSERT_EQ(0, pmcpin_recorder_count(self->recorder));
		SAMPLE(1);
		SAMPLE(2, pmcpin_recorder_clear(self->recorder));
		SAMPLE(3);
		variant->end(self->recorder, 4);
		ASSERT_EQ(1, pmcpin_recorder_count(self->recorder));
		pmcpin_recorder_clear(self->recorder);
	}
}

/* The counters pass their former values, so nothing goes backward. */
TEST_F(way, a_reset_inside_a_sample_takes_its_counts)
{
	OPEN();
	NEW(.capacity = 8);
	SAMPLE(0, workload(TURNS), pmcpin_reset(self->set), workload(10 * TURNS));
	SAMPLE(1, pmcpin_reset(self->set), pmcpin_reset(self->set), workload(100 * TURNS));
	pmcpin_reset(self->set);
	SAMPLE(2, getppid(), workload(TURNS));
	SAMPLE(3, ioctl(pmcpin_fd(self->set), PMCPIN_IOC_RESET, 0), workload(10 * TURNS));
	SAMPLE(4, getppid());
	EXPECT_SAVED(self->recorder, 3, "reset", 3);
	EXPECT_EQ(1 << 2 | 1 << 4, counted_tags(self->recorder));
	EXPECT_FOUND("3 samples have no counts, since the set was reset", "between");
}

TEST_F(way, a_stop_and_a_change_are_named)
{
	OPEN();
	NEW(.capacity = 4);
	SAMPLE(0);
	EXPECT_EQ(0, pmcpin_recorder_check(self->recorder, NULL));
	SAMPLE(1, pmcpin_stop(self->set));
	EXPECT_FOUND("1 sample has no counts, since the set was stopped", "start");

	pmcpin_recorder_clear(self->recorder);
	ASSERT_EQ(0, pmcpin_start(self->set));
	SAMPLE(0);
	/* So many add up to the mark of a gap. */
	for (unsigned int i = 0; i < PMCPIN_DISTURBED_GAP; i++)
		ASSERT_EQ(0, pmcpin_change(self->set, "branches@pmc0,instructions@pmc1", NULL));
	SAMPLE(1);
	EXPECT_EQ(1, counted_tags(self->recorder));
	EXPECT_FOUND("changed", "new recorder");
}

TEST_F(way, a_sample_that_cannot_be_ranked_is_not_dropped_in_silence)
{
	OPEN();
	NEW(PMCPIN_KEEP_WORST, 1, "instructions");
	SAMPLE(0);
	SAMPLE(1, pmcpin_reset(self->set), workload(TURNS));
	EXPECT_EQ(1, counted_tags(self->recorder));
	EXPECT_SAVED(self->recorder, 0, "reset", 1);
}

struct job {
	const struct _fixture_variant_way *variant;
	struct pmcpin_recorder *recorder;
	atomic_bool started, done;
	unsigned long taken;
};

/* At least one sample, on other events. */
static void *record_in_another_set(void *argument)
{
	struct job *job = argument;
	struct pmcpin_set *set;
	int err = cpu_pin(1) ?: pmcpin_open(&set, "branches@pmc0,instructions@pmc1", 0, NULL);

	job->started = true;
	if (err)
		return NULL;
	do {
		job->variant->begin(job->recorder);
		workload(1);
		job->variant->end(job->recorder, 31);
		job->taken++;
	} while (!job->done);
	pmcpin_close(set);
	return NULL;
}

TEST_F(way, a_sample_of_another_thread_is_dropped)
{
	struct pmcpin_recorder *merged;
	pthread_t thread;

	OPEN();
	for (unsigned int keep = 0; keep <= PMCPIN_KEEP_WORST; keep++) {
		struct job job = { variant, .done = true };

		NEW(keep, 2);
		job.recorder = self->recorder;
		SAMPLE(0);
		ASSERT_EQ(0, pthread_create(&thread, NULL, record_in_another_set, &job));
		ASSERT_EQ(0, pthread_join(thread, NULL));
		SAMPLE(1);
		EXPECT_EQ(3, counted_tags(self->recorder));
		EXPECT_EQ(1, pmcpin_recorder_dropped(self->recorder));
	}
	EXPECT_FOUND("1 sample was dropped, since the thread was not the owner", "of its own");
	ASSERT_EQ(0, pmcpin_recorder_merge(&merged, &self->recorder, 1, NULL));
	EXPECT_EQ(1, pmcpin_recorder_dropped(merged));
	EXPECT_SAVED(merged, 0, "other-set", 1);
}

/* With the release's inline code this is a data race, which no library can mend. */
TEST(another_thread_at_the_same_time_harms_no_sample)
{
	struct pmcpin_recorder_options options = { sizeof(options), .capacity = 2000 };
	struct job job = { &_way_plain_variant };
	struct pmcpin_set *set;
	pthread_t thread;

	REQUIRE_DEVICE();
	REQUIRE_TWO_CPUS();
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, pmcpin_open(&set, EVENTS, 0, NULL));
	ASSERT_EQ(0, pmcpin_recorder_new(&job.recorder, set, &options, NULL));
	ASSERT_EQ(0, pthread_create(&thread, NULL, record_in_another_set, &job));
	while (!job.started)
		sched_yield();
	for (unsigned int i = 0; i < options.capacity; i++) {
		pmcpin_record_begin(job.recorder);
		workload(TURNS);
		pmcpin_record_end(job.recorder, i);
	}
	job.done = true;
	ASSERT_EQ(0, pthread_join(thread, NULL));

	EXPECT_LT(0, job.taken);
	EXPECT_EQ(job.taken, pmcpin_recorder_dropped(job.recorder));
	for (unsigned int i = 0; i < options.capacity; i++)
		ASSERT_TRUE(has_turns(sample_at(job.recorder, i), TURNS));
}

/* The new set's page takes the old one's address. */
static void *record_without_a_set(void *recorder)
{
	pmcpin_record_begin(recorder);
	pmcpin_record_end(recorder, 0);
	return (void *)(uintptr_t)pmcpin_recorder_dropped(recorder);
}

static void *leave_a_recorder(void *unused)
{
	struct pmcpin_recorder_options options = { sizeof(options), .capacity = 1 };
	struct pmcpin_recorder *recorder = NULL;
	struct pmcpin_set *set;

	if (!pmcpin_open(&set, EVENTS, 0, NULL))
		pmcpin_recorder_new(&recorder, set, &options, NULL);
	return recorder;
}

/* Each has the thread pointer that the owner had. */
TEST(a_sample_of_the_owners_successor_or_child_is_dropped)
{
	void *recorder, *dropped;
	pthread_t thread;
	int status;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, pthread_create(&thread, NULL, leave_a_recorder, NULL));
	ASSERT_EQ(0, pthread_join(thread, &recorder));
	ASSERT_NE(NULL, recorder);
	ASSERT_EQ(0, pthread_create(&thread, NULL, record_without_a_set, recorder));
	ASSERT_EQ(0, pthread_join(thread, &dropped));
	EXPECT_EQ(1, (uintptr_t)dropped);

	recorder = leave_a_recorder(NULL);
	if (!fork())
		_exit((uintptr_t)record_without_a_set(recorder));
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(W_EXITCODE(1, 0), status);
}

TEST_F(way, a_sample_in_the_threads_next_set_is_dropped)
{
	OPEN();
	NEW(.capacity = 4);
	SAMPLE(0);
	SAMPLE(1, pmcpin_close(self->set),
	       pmcpin_open(&self->set, "branches@pmc0,instructions@pmc1", 0, NULL),
	       workload(TURNS));
	SAMPLE(2, workload(TURNS));
	EXPECT_SAVED(self->recorder, 0, "other-set", 2);
	EXPECT_EQ(1, counted_tags(self->recorder));
}

#define REQUIRE_TOOL()                              \
	do {                                        \
		REQUIRE_DISRUPTIVE();               \
		REQUIRE_MSRS();                     \
		ASSERT_TRUE(registers_preserve(0)); \
	} while (0)

/* As wrmsr would, from instructions to branches. */
static bool rewrite_selector(void)
{
	return register_update(0, registers_of(PMCPIN_PMC(0))->control, 0xff,
			       general_event(EVENT_BRANCHES)->config & 0xff);
}

enum first {
	GET,
	MERGE,
	SAVE,
	TOTALS,
	RESET,
	CHANGE,
	CLOSE,
	NR_FIRSTS
};

TEST_F(way, a_rewritten_selector_is_found_whatever_comes_first)
{
	struct pmcpin_recorder *merged;
	uint64_t totals[2];

	REQUIRE_TOOL();
	for (enum first first = 0; first < NR_FIRSTS; first++) {
		OPEN();
		NEW(first % 3, 4);
		/* A clean answer vouches for the samples so far. */
		SAMPLE(0, workload(TURNS));
		ASSERT_EQ(0, pmcpin_totals(self->set, totals, 2, NULL));
		ASSERT_TRUE(rewrite_selector());
		SAMPLE(1, workload(TURNS));
		SAMPLE(2, workload(TURNS));

		if (first == GET) {
			EXPECT_EQ(1, counted_tags(self->recorder));
		} else if (first == MERGE) {
			ASSERT_EQ(0, pmcpin_recorder_merge(&merged, &self->recorder, 1, NULL));
			EXPECT_SAVED(merged, 2, "overwritten", 2);
		} else if (first == TOTALS) {
			EXPECT_EQ(-EIO, pmcpin_totals(self->set, totals, 2, NULL));
		} else if (first == RESET) {
			ASSERT_EQ(0, pmcpin_reset(self->set));
			EXPECT_EQ(0, pmcpin_totals(self->set, totals, 2, NULL));
			SAMPLE(3, workload(TURNS));
		} else if (first == CHANGE) {
			ASSERT_EQ(0, pmcpin_change(self->set, EVENTS, NULL));
		} else if (first == CLOSE) {
			ASSERT_EQ(0, pmcpin_close(self->set));
			self->set = NULL;
		}
		EXPECT_SAVED(self->recorder, 2, "overwritten", 2);
		EXPECT_EQ(first == RESET ? 9 : 1, counted_tags(self->recorder))
		TH_LOG("case %d", first);
		EXPECT_FOUND("perf or a tool wrote", "stop it");
		ASSERT_EQ(0, pmcpin_close(self->set));
	}
}

TEST_F(way, a_second_rewrite_is_found_and_void_counts_lose_their_rank)
{
	REQUIRE_TOOL();
	OPEN();
	NEW(PMCPIN_KEEP_WORST, 2, "instructions");
	SAMPLE(0, workload(TURNS));
	EXPECT_EQ(1, counted_tags(self->recorder));
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(rewrite_selector());
		SAMPLE(1, workload(100 * TURNS));
		EXPECT_EQ(1, counted_tags(self->recorder));
		ASSERT_EQ(0, pmcpin_reset(self->set));
	}
	SAMPLE(2, workload(2 * TURNS));
	EXPECT_EQ(5, counted_tags(self->recorder));
}

TEST_F(way, a_forked_child_that_saves_finds_a_rewritten_selector)
{
	int status;

	REQUIRE_TOOL();
	OPEN();
	NEW(.capacity = 1);
	ASSERT_TRUE(rewrite_selector());
	SAMPLE(0, workload(TURNS));
	if (!fork())
		_exit(counted_tags(self->recorder));
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

TEST_F(way, samples_that_cannot_be_checked_say_so)
{
	OPEN();
	NEW(.capacity = 2);
	SAMPLE(0);
	ASSERT_EQ(0, close(pmcpin_fd(self->set)));
	EXPECT_SAVED(self->recorder, 0, "unchecked", 1);
	EXPECT_FOUND("may have wrong counts", "open");
}

TEST_F(way, a_counter_that_wraps_inside_a_sample_with_a_switch_is_exact)
{
	struct peer *peer = peer_new(NULL, PEER_THREAD);
	struct plan plan;

	REQUIRE_EMULATED();
	ASSERT_EQ(0, plan_one(&plan, EVENT_INSTRUCTIONS));
	plan.counters[0].flags = PMCPIN_COUNT_PRESET;
	plan.counters[0].preset = plan.masks[0] - 1000ULL * TURNS;
	ASSERT_EQ(0, plan_open(&plan, &self->set, 0));
	NEW(.capacity = 2);
	for (int i = 0; i < 2; i++) {
		SAMPLE(i, peer_work(peer, 0), workload(100 * TURNS), peer_work(peer, 0));
		EXPECT_LT(0, sample_at(self->recorder, i).switches);
		EXPECT_TRUE(has_turns(sample_at(self->recorder, i), 100 * TURNS));
	}
}

/* What takes weeks to come about is written into a copy of the page, which the recorder reads. */
static struct pmcpin_page *forge_page(struct pmcpin_recorder *recorder)
{
	static struct pmcpin_page page;

	memcpy(&page, (const void *)recorder->page, sizeof(page));
	recorder->page = &page;
	return &page;
}

TEST_F(way, tallies_are_right_past_32_bits)
{
	struct pmcpin_tallies *tallies;
	struct pmcpin_sample sample;

	OPEN();
	NEW(.capacity = 4);
	tallies = &forge_page(self->recorder)->tallies;
	*tallies = (struct pmcpin_tallies){ UINT32_MAX - 1, UINT32_MAX, UINT32_MAX };
	SAMPLE(0, tallies->kernel_entries += 2, tallies->switches += 2, tallies->migrations++);
	/* Now the low halves are as in a row that has ended. */
	SAMPLE(31, SAMPLE(1));
	sample = sample_at(self->recorder, 0);
	EXPECT_TRUE(sample.kernel_entries == 2 && sample.switches == 2 && sample.migrations == 1);
	EXPECT_EQ(2, pmcpin_recorder_count(self->recorder));
	EXPECT_EQ(3, counted_tags(self->recorder));
}

TEST_F(way, a_gap_in_the_totals_takes_no_counts)
{
	struct pmcpin_page *page;

	OPEN();
	NEW(.capacity = 8);
	page = forge_page(self->recorder);
	SAMPLE(0, page->disturbed = PMCPIN_DISTURBED_GAP, page->tallies.kernel_entries++);
	SAMPLE(1, workload(TURNS));
	SAMPLE(2, workload(TURNS));
	SAMPLE(3, page->disturbed |= PMCPIN_DISTURBED_CORE_TYPE);
	page->disturbed = 0;
	SAMPLE(4);
	EXPECT_EQ(0x17, counted_tags(self->recorder));
	EXPECT_TRUE(has_turns(sample_at(self->recorder, 2), TURNS));
	EXPECT_FOUND("type of core", "confine");
}

/* By about half an hour. */
static void begin_earlier(struct pmcpin_recorder *recorder)
{
	((struct pmcpin_raw_sample *)recorder->next)->tsc[0] -= 1ULL << 42;
}

TEST_F(way, a_long_sample_has_counts_if_no_counter_can_have_wrapped)
{
	struct pmcpin_page *page;

	OPEN();
	NEW(.capacity = 8);
	page = forge_page(self->recorder);
	REQUIRE(page->counters[0].width == 48, "needs counters of 48 bits");
	SAMPLE(0, begin_earlier(self->recorder), page->tallies.kernel_entries++);
	SAMPLE(1, begin_earlier(self->recorder));
	page->long_run = 1;
	SAMPLE(2, begin_earlier(self->recorder), page->tallies.kernel_entries++,
	       page->counters[0].saved += 1ULL << 48);
	page->counters[0].saved += 1ULL << 50;
	SAMPLE(3, page->tallies.kernel_entries++);
	SAMPLE(4, begin_earlier(self->recorder), page->tallies.kernel_entries++,
	       page->counters[0].saved += 1ULL << 44);
	SAMPLE(5, begin_earlier(self->recorder), page->tallies.kernel_entries++,
	       page->disturbed = PMCPIN_DISTURBED_GAP);
	EXPECT_EQ(1 << 0 | 1 << 3 | 1 << 4, counted_tags(self->recorder));
	EXPECT_FOUND("3 samples have no counts, since a counter may have wrapped", "shorter");
}

TEST_HARNESS_MAIN
