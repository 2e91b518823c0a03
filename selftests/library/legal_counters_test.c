// SPDX-License-Identifier: GPL-2.0
/*
 * Each event that has a name counts as perf's does, on every counter that the tables allow it. A
 * misplaced event counts nothing or something else, with no error. So this can judge only those
 * for which perf counts the work here the same again and again.
 */
#include <alloca.h>
#include <sys/param.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/described.h"
#include "lib/observer.h"
#include "lib/perf.h"
#include "lib/workload.h"

#define TURNS  2000
#define RUNS   (emulated() ? 1 : 5)
#define ROUNDS (emulated() ? 1 : 3) /* of asking perf anew, for events that drift with the load */
#define SLOW   600		    /* seconds */

/*
 * On silicon most events depend on timing, the caches and the predictors. So perf's runs may
 * differ by a quarter, and ours from them by half. Below the floor, the reading itself shows.
 */
#define STEADY 1.25
#define NEAR   1.5
#define FLOOR  (TURNS / 2)

struct trial {
	struct pmcpin_event event;
	uint32_t legal, unproven; /* counters */
	int64_t least, most;	  /* by perf */
	int64_t seen[32];
	bool judged;
};

/* More code than the first cache holds. */
static MEASURED void jump_far(void)
{
	asm volatile(".rept 512; jmp 1f; .p2align 8; 1:; .endr");
}

/* Some of everything: misses of data, code and the TLB, wrong guesses, divisions and locks. */
static MEASURED void varied_work(unsigned long turns)
{
	static volatile char pages[256][4096 + 64];
	static long shared;
	volatile double real = 3;
	uint64_t random = 1;

	for (unsigned long turn = 0; turn < turns; turn++) {
		random = random * 6364136223846793005 + 1;
		if (random >> 63)
			workload(1);
		pages[random >> 32 & 255][0] += random % (turn + 3);
		real = real / 1.5 + 1;
		__atomic_fetch_add(&shared, 1, __ATOMIC_SEQ_CST);
		workload_misses(1);
		if (turn % 64 == 0)
			jump_far();
	}
}

static MEASURED uint64_t measure(uint64_t (*read_count)(int fd), int fd, unsigned long turns)
{
	/* Some events depend on where the stack is in its page. */
	void *gap = alloca((uintptr_t)__builtin_frame_address(0) % 4096);
	uint64_t before = read_count(fd);

	asm volatile("" : : "r"(gap));
	varied_work(turns);
	return read_count(fd) - before;
}

static int64_t count_work(uint64_t (*read_count)(int fd), int fd)
{
	return measure(read_count, fd, TURNS) - measure(read_count, fd, 0);
}

static uint64_t first_total(int fd)
{
	return totals_of(fd).values[0];
}

static bool perf_can_judge(struct trial *trial)
{
	struct perf_event_attr attr = perf_attr(&(struct event){ .config = trial->event.config });
	char format[32];
	int fd;

	/* An older perf drops Intel's equal bit and second unit mask. */
	if (cpu_perfmon_version() && attr.config >> 32 &&
	    !perf_describes("format/eq", format, sizeof(format)))
		return false;
	attr.config1 = trial->event.aux;
	fd = perf_open_attr(&attr);
	if (fd < 0)
		return false;
	trial->least = INT64_MAX;
	trial->most = 0;
	for (int run = 0; run < RUNS && trial->least >= FLOOR; run++) {
		int64_t count = count_work(perf_read, fd);

		trial->least = MIN(trial->least, count);
		trial->most = MAX(trial->most, count);
	}
	close(fd);
	return trial->least >= FLOOR && trial->most <= STEADY * trial->least;
}

static bool agrees(const struct trial *trial, int64_t count)
{
	if (emulated())
		return count == trial->least;
	return count >= trial->least / NEAR && count <= trial->most * NEAR;
}

static void try_counters(struct __test_metadata *_metadata, struct pmcpin_set *set,
			 struct trial *trial)
{
	for (uint32_t left = trial->unproven; left; left &= left - 1) {
		const unsigned int n = __builtin_ctz(left);
		const struct pmcpin_counter counter = { PMCPIN_PMC(n),
							.config = trial->event.config,
							.aux = trial->event.aux };
		struct pmcpin_error why;

		if (pmcpin_change_raw(set, &counter, 1, &why)) {
			/* These depend on the node. */
			EXPECT_TRUE(why.reason == PMCPIN_REASON_SIBLING ||
				    why.reason == PMCPIN_REASON_ABSENT)
			TH_LOG("%s on pmc%u: %s", trial->event.name, n, why.text);
			trial->judged = false;
			trial->unproven = 0;
			return;
		}
		for (int run = 0; run < RUNS && trial->unproven >> n & 1; run++) {
			trial->seen[n] = count_work(first_total, pmcpin_fd(set));
			if (agrees(trial, trial->seen[n]))
				trial->unproven ^= 1U << n;
		}
	}
}

/* perf has all its turns first: changing hands is slow on a large node. */
static void play_round(struct __test_metadata *_metadata, struct trial *trials, struct trial *end)
{
	struct perf_event_attr attr = perf_attr(general_event(EVENT_BRANCHES));
	struct pmcpin_error why;
	struct pmcpin_set *set;
	int keeper;

	attr.disabled = 1;
	keeper = perf_open_attr(&attr);
	ASSERT_LE(0, keeper);
	for (struct trial *trial = trials; trial < end; trial++) {
		if (!trial->unproven)
			continue;
		trial->judged = perf_can_judge(trial);
		if (!trial->judged)
			trial->unproven = 0;
	}
	close(keeper);

	ASSERT_EQ(0, pmcpin_open(&set, "branches", PMCPIN_NO_RDPMC, &why)) TH_LOG("%s", why.text);
	for (struct trial *trial = trials; trial < end; trial++)
		try_counters(_metadata, set, trial);
	ASSERT_EQ(0, pmcpin_close(set));
}

static void show(const struct trial *trial)
{
	fprintf(stderr, "# %s (%#lx, %#lx): %ld to %ld by perf;", trial->event.name,
		trial->event.config, trial->event.aux, trial->least, trial->most);
	for (unsigned int n = 0; n < ARRAY_SIZE(trial->seen); n++) {
		if (trial->legal >> n & 1)
			fprintf(stderr, " pmc%u %ld%s", n, trial->seen[n],
				trial->unproven >> n & 1 ? " WRONG" : "");
	}
	fputc('\n', stderr);
}

FIXTURE(legal_counters) {
};

FIXTURE_SETUP(legal_counters)
{
	REQUIRE_DEVICE();
	REQUIRE_PERF();
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN(legal_counters)
{
}

TEST_F_TIMEOUT(legal_counters, named_events_count_as_perf_does_on_each, SLOW)
{
	unsigned int judged = 0, constrained = 0, auxiliary = 0, wrong = 0;
	struct trial *trials, *end;
	struct pmcpin_list *list;
	struct pmcpin_cpu *cpu;
	uint32_t usable;

	usable = device_core().general & ~device_core().general_withheld;
	ASSERT_EQ(0, pmcpin_cpu_new(&cpu, NULL, NULL));
	ASSERT_EQ(0, pmcpin_list_known(&list, cpu, NULL));
	trials = calloc(pmcpin_list_count(list), sizeof(*trials));
	end = trials;
	for (unsigned int i = 0; i < pmcpin_list_count(list); i++) {
		if (!is_described(pmcpin_list_event(list, i)->name, 0, &end->event))
			continue;
		end->legal = end->event.general & usable;
		end->unproven = end->legal;
		end++;
	}

	varied_work(TURNS);
	for (int round = 0; round < ROUNDS; round++)
		play_round(_metadata, trials, end);
	for (const struct trial *trial = trials; trial < end; trial++) {
		if (!trial->judged)
			continue;
		if (trial->unproven || !emulated())
			show(trial);
		judged++;
		constrained += trial->legal != usable;
		auxiliary += !!trial->event.aux;
		wrong += !!trial->unproven;
	}
	note_figure("%u of %u events differ from perf; %u are constrained and %u auxiliary", wrong,
		    judged, constrained, auxiliary);
	note_figure("perf cannot judge %td more named events by this work", end - trials - judged);
	EXPECT_EQ(0, wrong);
	/* Instructions, branches and cycles. */
	EXPECT_LE(3, judged);
}

TEST_HARNESS_MAIN
