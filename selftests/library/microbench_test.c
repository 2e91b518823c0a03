// SPDX-License-Identifier: GPL-2.0
/* The microbenchmark helper reports the code's own counts, or says why it cannot. */
#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/events.h"
#include "lib/refusal.h"
#include "lib/workload.h"
#include "microbench/nops.h"

#define NR_WAYS	  8  /* gcc and clang, C and C++, -O0 and -O2 */
#define NR_EVENTS 16 /* more than any core has counters */
#define RUNS	  9

static struct way ways[NR_WAYS];
static unsigned int nr_ways;

void add_way(struct way way)
{
	ways[nr_ways++] = way;
}

static struct {
	const char *way;
	const struct block *blocks;
	bool needs_avx;
} builds[NR_WAYS]; /* gcc and clang, C and C++, SSE and AVX */
static unsigned int nr_builds;

void add_blocks(const char *way, const struct block *blocks, bool needs_avx)
{
	builds[nr_builds++] = (typeof(*builds)){ way, blocks, needs_avx };
}

long opaque(long value)
{
	return value;
}

FIXTURE(bench) {
	struct pmcpin_bench *bench;
	struct pmcpin_error why;
};

FIXTURE_SETUP(bench)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN(bench)
{
	pmcpin_bench_free(self->bench);
}

#define TRY_NEW(events, ...)                                                                  \
	pmcpin_bench_new(&self->bench, events,                                                \
			 &(struct pmcpin_bench_options){ sizeof(struct pmcpin_bench_options), \
							 __VA_ARGS__ },                       \
			 &self->why)
#define NEW(events, ...) ASSERT_EQ(0, TRY_NEW(events, __VA_ARGS__))

/* The result for an event, of a measurement that must have succeeded. */
#define RESULT(index)                                                      \
	({                                                                 \
		ASSERT_EQ(0, pmcpin_bench_status(self->bench, &self->why)) \
		TH_LOG("%s", self->why.text);                              \
		pmcpin_bench_get(self->bench, index);                      \
	})

static bool is_always(const struct pmcpin_bench_result *result, int64_t count)
{
	if (result->minimum == count && result->median == count && result->maximum == count &&
	    !result->spread)
		return true;
	fprintf(stderr, "# %s: %lld to %lld, not %lld\n", result->name, (long long)result->minimum,
		(long long)result->maximum, (long long)count);
	return false;
}

/* On silicon an SMI, which no tally shows, may spoil a run. Without a fence it promises nothing. */
static bool is_counted(const struct pmcpin_bench_result *result, int64_t count, unsigned int fence)
{
	return (!emulated() && (result->median == count || fence == PMCPIN_FENCE_NONE)) ||
	       is_always(result, count);
}

TEST_F(bench, twenty_nops_are_twenty_instructions)
{
	static const char *const fences[] = {
		[PMCPIN_FENCE_NONE] = "no fence",
		[PMCPIN_FENCE_LFENCE] = "lfence",
		[PMCPIN_FENCE_SERIALIZE] = "cpuid",
	};
	uint64_t overheads[ARRAY_SIZE(fences)];

	/* A real node may lack a compiler. */
	ASSERT_TRUE(nr_ways == NR_WAYS || (nr_ways && !in_test_machine()));
	for (unsigned int fence = 0; fence < ARRAY_SIZE(overheads); fence++) {
		pmcpin_bench_free(self->bench);
		NEW("instructions,branches", .fence = fence, .runs = RUNS);
		for (unsigned int i = 0; i < 2 * nr_ways; i++) {
			(i % 2 ? ways[i / 2].as_block : ways[i / 2].as_function)(self->bench);
			EXPECT_TRUE(is_counted(RESULT(0), 20, fence) &&
				    is_counted(RESULT(1), 0, fence))
			TH_LOG("%s, fence %u, block %u", ways[i / 2].name, fence, i % 2);
		}
		overheads[fence] = RESULT(0)->overhead;
		note_figure("with %s, twenty nops are %d to %d instructions, in the median %d",
			    fences[fence], (int)RESULT(0)->minimum, (int)RESULT(0)->maximum,
			    (int)RESULT(0)->median);
	}
	if (!emulated())
		return;
	/* Two fences lie between the reads: lfence each, then mov and cpuid too. */
	EXPECT_EQ(overheads[PMCPIN_FENCE_NONE] + 2, overheads[PMCPIN_FENCE_LFENCE]);
	EXPECT_EQ(overheads[PMCPIN_FENCE_NONE] + 6, overheads[PMCPIN_FENCE_SERIALIZE]);
}

/* A real PMU may not count them exactly, but the variables must come through there too. */
TEST_F_TIMEOUT(bench, variables_from_outside_stay_in_their_registers, 120)
{
	ASSERT_TRUE(nr_builds == NR_WAYS || (nr_builds && !in_test_machine()));
	for (unsigned int fence = 0; fence <= PMCPIN_FENCE_SERIALIZE; fence++) {
		pmcpin_bench_free(self->bench);
		NEW("instructions", .fence = fence, .runs = 3, .warm_up = 1);
		for (unsigned int i = 0; i < nr_builds; i++) {
			if (builds[i].needs_avx && !__builtin_cpu_supports("avx")) {
				ASSERT_FALSE(emulated());
				continue;
			}
			for (const struct block *block = builds[i].blocks; block->name; block++) {
				bool right = block->run(self->bench);

				if (RESULT(0) && emulated())
					right &= is_always(RESULT(0), block->instructions);
				EXPECT_TRUE(right)
				TH_LOG("%s, %s, fence %u", block->name, builds[i].way, fence);
			}
		}
	}
}

TEST_F(bench, a_program_built_with_the_first_release_still_counts)
{
	REQUIRE_EMULATED();
	for (unsigned int fence = 0; fence <= PMCPIN_FENCE_SERIALIZE; fence++) {
		pmcpin_bench_free(self->bench);
		NEW("instructions,branches", .fence = fence, .runs = RUNS);
		nops_as_released(self->bench);
		EXPECT_TRUE(is_always(RESULT(0), 20) && is_always(RESULT(1), 0));
	}
}

static void turns(void *number)
{
	workload(*(unsigned long *)number);
}

static void no_turns(void *unused)
{
	workload(0);
}

TEST_F(bench, more_events_than_counters_take_passes)
{
	static const char *const names[] = { "instructions", "branches", "cycles" };
	char events[256] = "instructions@pmc0,branches@pmc0,cycles@pmc1,instructions";
	unsigned long number = 10000;

	for (unsigned int i = 4; i < NR_EVENTS; i++)
		strncat(events, ",branches", sizeof(events) - strlen(events) - 1);
	NEW(events, .runs = RUNS);
	ASSERT_EQ(0, pmcpin_bench_against(self->bench, turns, no_turns, &number, NULL));
	for (unsigned int i = 0; i < NR_EVENTS; i++) {
		const struct pmcpin_bench_result *result = RESULT(i);
		unsigned int event = i < 4 ? i % 3 : EVENT_BRANCHES;

		EXPECT_STREQ(names[event], result->name);
		EXPECT_TRUE(count_is_about_turns(general_event(event), number, result->median));
		if (i >= 4)
			EXPECT_TRUE(count_is_turns(general_event(event), number, result->median));
	}
	EXPECT_NE(RESULT(0)->pass, RESULT(1)->pass);
	EXPECT_STREQ("tsc_ticks", RESULT(NR_EVENTS)->name);
	EXPECT_LT(0, RESULT(NR_EVENTS)->median);
	EXPECT_EQ(NULL, RESULT(NR_EVENTS + 1));
	EXPECT_EQ(0, pmcpin_can_rdpmc());
}

/* Run n has squares[n] turns. An interrupt would shift that, so try until there is none. */
TEST_F(bench, figures_are_of_the_runs_after_the_warm_up)
{
	static const unsigned long squares[] = { 999, 999, 25, 1, 81, 9, 49, 4, 64, 16, 36 };
	const struct pmcpin_bench_result *result;
	unsigned int n, tries = 0;

	REQUIRE_EMULATED();
	NEW("instructions", .runs = RUNS, .warm_up = 2);
	do {
		n = 0;
		PMCPIN_BENCH(self->bench, workload(squares[n++ % ARRAY_SIZE(squares)]));
	} while (n != ARRAY_SIZE(squares) && ++tries < 100);

	ASSERT_EQ(ARRAY_SIZE(squares), n);
	result = RESULT(0);
	EXPECT_EQ(13 * (25 - 1), result->median - result->minimum);
	EXPECT_EQ(13 * (81 - 1), result->maximum - result->minimum);
	EXPECT_EQ(13 * (49 - 9), result->spread);
	EXPECT_EQ(RUNS, result->runs);
	EXPECT_EQ(0, result->discarded);
}

TEST_F(bench, warm_up_is_ten_runs_unless_cold)
{
	for (unsigned int cold = 0; cold < 2; cold++) {
		unsigned int n, least = UINT32_MAX;

		pmcpin_bench_free(self->bench);
		NEW("instructions", .flags = cold ? PMCPIN_BENCH_COLD : 0);
		for (int i = 0; i < 20 && least > 101 + 10 * !cold; i++) {
			n = 0;
			PMCPIN_BENCH(self->bench, n++);
			n -= RESULT(0)->discarded;
			least = n < least ? n : least;
		}
		EXPECT_EQ(101 + 10 * !cold, least);
	}
}

/* Every third call enters the kernel once more than the others, and counts far more. */
static void sometimes_enter(void *calls)
{
	if ((*(unsigned int *)calls)++ % 3)
		return;
	workload(1000);
	getppid();
}

static void always_enter(void *calls)
{
	sometimes_enter(calls);
	getppid();
}

static void expect_discards(struct __test_metadata *_metadata, struct _test_data_bench *self,
			    void (*function)(void *))
{
	unsigned int calls = 0;

	pmcpin_bench_function(self->bench, function, &calls, NULL);
	EXPECT_GT(1000, RESULT(0)->maximum);
	EXPECT_LE(RUNS / 2 + 1, RESULT(0)->discarded);
	EXPECT_GE(calls - RUNS, RESULT(0)->discarded);
}

TEST_F(bench, disturbed_runs_are_discarded_and_counted)
{
	NEW("instructions", .flags = PMCPIN_BENCH_COLD, .runs = RUNS);
	expect_discards(_metadata, self, sometimes_enter);
}

TEST_F(bench, with_system_calls_the_runs_with_fewest_are_kept)
{
	NEW("instructions", .flags = PMCPIN_BENCH_COLD | PMCPIN_BENCH_SYSCALLS, .runs = RUNS);
	expect_discards(_metadata, self, always_enter);
}

static void expect_no_result(struct __test_metadata *_metadata, struct _test_data_bench *self,
			     int error, const char *cause, const char *cure)
{
	EXPECT_EQ(error, pmcpin_bench_status(self->bench, &self->why));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, cause, cure));
	EXPECT_EQ(NULL, pmcpin_bench_get(self->bench, 0));
	EXPECT_EQ(error, pmcpin_bench_print(self->bench, stdout));
	EXPECT_EQ(error, pmcpin_bench_print_json(self->bench, stdout));
}

TEST_F(bench, code_that_is_always_disturbed_has_no_result)
{
	unsigned int n = 0;

	NEW("instructions", .runs = 1);
	PMCPIN_BENCH(self->bench, getppid());
	expect_no_result(_metadata, self, -EAGAIN, "spared 0", "PMCPIN_BENCH_SYSCALLS");
	EXPECT_EQ(0, pmcpin_can_rdpmc());

	/* Each run leaves its CPU. */
	REQUIRE_TWO_CPUS();
	pmcpin_bench_free(self->bench);
	NEW("instructions", .flags = PMCPIN_BENCH_SYSCALLS, .runs = 1);
	PMCPIN_BENCH(self->bench, cpu_pin(++n));
	expect_no_result(_metadata, self, -EAGAIN, "spared 0", "isolated");
}

/* The model's offcore event counts each instruction about a thousand times. */
TEST_F(bench, a_run_beyond_32_bits_is_right_or_refused)
{
	struct event fast = aux_event(0x01b7, 0x3fffff8fff);
	unsigned long half = (1ULL << 31) / fast.per_turn, number = half;

	REQUIRE(machine_is("narrow") || machine_is("skylake"),
		"needs the emulated narrow or skylake");
	NEW("cpu/event=0xb7,umask=1,offcore_rsp=0x3fffff8fff/", PMCPIN_BENCH_SYSCALLS, .runs = 1,
	    .warm_up = 1);
	ASSERT_EQ(0, pmcpin_bench_against(self->bench, turns, no_turns, &number, NULL));
	EXPECT_TRUE(count_is_about_turns(&fast, number, RESULT(0)->median));

	number = 3 * half;
	pmcpin_bench_against(self->bench, turns, no_turns, &number, NULL);
	if (machine_is("narrow"))
		expect_no_result(_metadata, self, -ERANGE, "32 bits", "less at a time");
	else
		EXPECT_TRUE(count_is_about_turns(&fast, number, RESULT(0)->median));
}

TEST_F(bench, jumping_out_of_the_code_gives_no_result)
{
	NEW("instructions", .runs = RUNS);
	expect_no_result(_metadata, self, -EINVAL, "no measurement", "run one");
	PMCPIN_BENCH(self->bench, continue);
	expect_no_result(_metadata, self, -EINVAL, "no measurement", "jump");
	PMCPIN_BENCH(self->bench, TWENTY_NOPS());
	EXPECT_NE(NULL, RESULT(0));
	PMCPIN_BENCH(self->bench, break);
	expect_no_result(_metadata, self, -EINVAL, "no measurement", "jump");
	PMCPIN_BENCH(self->bench, TWENTY_NOPS());
	EXPECT_NE(NULL, RESULT(0));
}

TEST_F(bench, the_table_shows_the_overhead)
{
	char table[1024] = "", row[128];
	FILE *file = fmemopen(table, sizeof(table), "w");

	REQUIRE_EMULATED();
	NEW("instructions", .runs = RUNS);
	PMCPIN_BENCH(self->bench, TWENTY_NOPS());
	ASSERT_EQ(0, pmcpin_bench_print(self->bench, file));
	snprintf(row, sizeof(row), "\n%12d %12d %8d %9d %5d %9u  instructions\n", 20, 20, 0,
		 (int)RESULT(0)->overhead, 1, RESULT(0)->discarded);
	EXPECT_NE(NULL, strstr(table, row));
	fclose(file);
	EXPECT_EQ(-EIO, pmcpin_bench_print(self->bench, fopen("/dev/full", "we")));
}

/* Through a pipe, which can be read only once. */
static int new_from_text(FIXTURE_DATA(bench) * self, const char *text, uint32_t flags)
{
	struct pmcpin_bench_options options = { sizeof(options), flags, .runs = RUNS };
	char path[32];
	int ends[2];

	if (pipe(ends) || write(ends[1], text, strlen(text)) < 0 || close(ends[1]))
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	return pmcpin_bench_new_from_file(&self->bench, path, &options, &self->why);
}

static bool prints(const struct pmcpin_bench *bench, const char *path, const char *pattern)
{
	FILE *checker;
	int err;

	setenv("JSON_PATH", path, true);
	setenv("JSON_PATTERN", pattern, true);
	checker = popen("json-has \"$JSON_PATH\" \"$JSON_PATTERN\"", "w");
	err = pmcpin_bench_print_json(bench, checker);
	return !pclose(checker) && !err;
}

TEST_F(bench, a_file_of_events_gives_json)
{
	char figures[64];

	REQUIRE_EMULATED();
	ASSERT_EQ(0, new_from_text(self, "# nanoBench\r\nC0.00 MY\\NOPS\r\n\r\nbranches\r\n", 0));
	PMCPIN_BENCH(self->bench, TWENTY_NOPS());
	EXPECT_TRUE(prints(self->bench, "", "{'version':1,'kind':'bench','node':{}}"));
	EXPECT_TRUE(prints(self->bench, "", "{'backend':'module','fence':'lfence','warm_up':10}"));
	EXPECT_TRUE(prints(self->bench, "results.0",
			   "{'name':'MY\\\\NOPS','minimum':20,'median':20,'maximum':20}"));
	EXPECT_TRUE(prints(self->bench, "results", "[{},{'median':0},{'name':'tsc_ticks'}]"));
	snprintf(figures, sizeof(figures), "{'spread':0,'overhead':%d,'discarded':%u}",
		 (int)RESULT(0)->overhead, RESULT(0)->discarded);
	EXPECT_TRUE(prints(self->bench, "results.0", figures));
	EXPECT_EQ(-EIO, pmcpin_bench_print_json(self->bench, fopen("/dev/full", "we")));
}

TEST_F(bench, an_optional_file_of_any_length_has_nulls_for_what_is_not_counted)
{
	char text[1024] = "no-such-event\n";

	REQUIRE_EMULATED();
	for (int i = 0; i < PMCPIN_MAX_COUNTERS; i++)
		strcat(text, "C0.00 NOPS\n");
	ASSERT_EQ(0, new_from_text(self, text, PMCPIN_OPTIONAL));
	PMCPIN_BENCH(self->bench, TWENTY_NOPS());
	EXPECT_TRUE(prints(self->bench, "results.0",
			   "{'name':'no-such-event','runs':0,'median':null,'discarded':null}"));
	EXPECT_TRUE(prints(self->bench, "results.32", "{'name':'NOPS','median':20,'pass':32}"));
	EXPECT_TRUE(prints(self->bench, "backend", "'mixed'"));
	EXPECT_NE(NULL, strstr(pmcpin_bench_backend_reason(self->bench), "no-such-event"));
}

TEST_F(bench, a_bad_file_is_refused_with_its_line)
{
	for (int optional = 0; optional < 2; optional++) {
		uint32_t flags = optional ? PMCPIN_OPTIONAL : 0;

		EXPECT_GT(0, new_from_text(self, "cycles\n\ncpu/event=0xc0\n", flags));
		EXPECT_NE(NULL, strstr(self->why.text, ":3: "));
		EXPECT_EQ(-EINVAL, new_from_text(self, "# nothing\n", flags));
		EXPECT_NE(NULL, strstr(self->why.text, "the file has no event"));
	}
	EXPECT_EQ(-ENOENT, pmcpin_bench_new_from_file(&self->bench, "/none", NULL, &self->why));
	EXPECT_NE(NULL, strstr(self->why.text, "/none: cannot read"));
	EXPECT_EQ(NULL, self->bench);
}

#define EXPECT_REFUSED(call, cause, cure)                                       \
	do {                                                                    \
		EXPECT_EQ(-EINVAL, call);                                       \
		EXPECT_EQ(NULL, self->bench);                                   \
		EXPECT_TRUE(gives_cause_and_cure(self->why.text, cause, cure)); \
	} while (0)

TEST_F(bench, refusals_have_cause_and_cure)
{
	struct pmcpin_set *set;

	EXPECT_REFUSED(TRY_NEW("cycles", .flags = 4), "unknown", "PMCPIN_BENCH_");
	EXPECT_REFUSED(TRY_NEW("cycles", .fence = 3), "unknown", "PMCPIN_FENCE_");
	EXPECT_REFUSED(TRY_NEW("cycles", .runs = -1), "too many", "at most");
	EXPECT_REFUSED(TRY_NEW("cycles", PMCPIN_BENCH_COLD, .warm_up = 1), "cold", "drop");
	EXPECT_REFUSED(TRY_NEW("cycles@", 0), "", "");
	EXPECT_REFUSED(TRY_NEW("", 0), "", "");

	ASSERT_EQ(0, pmcpin_bench_new(&self->bench, "cycles", NULL, NULL));
	ASSERT_EQ(0, pmcpin_open(&set, "branches", 0, NULL));
	PMCPIN_BENCH(self->bench, TWENTY_NOPS());
	expect_no_result(_metadata, self, -EBUSY, "set", "");
	EXPECT_EQ(1, pmcpin_can_rdpmc());
}

TEST_HARNESS_MAIN
