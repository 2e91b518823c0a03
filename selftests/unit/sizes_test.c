// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that were built against release 0.1 keep working as structures grow. The sizes here are
 * that release's, and never change. build.mk builds this for 32 bits too.
 */
#include <pmcpin/measure.h>

#include "measure/recorder.h"
#include "module.h"

#define BY_WIDTH(in_64, in_32) (sizeof(long) == 8 ? (in_64) : (in_32))

#define SAMPLING_SIZE BY_WIDTH(24, 20)
#define RECORDER_SIZE BY_WIDTH(24, 20)
#define BRANCH_SIZE   BY_WIDTH(32, 28)
#define BENCH_SIZE    20
#define INFO_SIZE     384
#define TOTALS_SIZE   288
#define BRANCHES_SIZE 800

/* Zeroed bytes, with a fault for any access behind them. */
static void *guarded(size_t size)
{
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED || mprotect(pages + 4096, 4096, PROT_NONE))
		abort();
	return pages + 4096 - size;
}

/* The options as a program has them that knows @size bytes, and the fields of the release. */
static void *passed(const void *options, size_t released, uint32_t size)
{
	uint32_t *copy = memcpy(guarded(size), options, size < released ? size : released);

	*copy = size;
	return copy;
}

static struct pmcpin_recorder *recorder;

static int try_sampling(const void *options)
{
	return pmcpin_open_sampling(&set, "branches", options, 0, &why);
}

static int try_list_sampling(const void *options)
{
	struct pmcpin_list *list = new_list(NULL, false);

	return pmcpin_list_add(list, "branches", &why) ?:
		       pmcpin_open_list_sampling(&set, list, NULL, 0, options, 0, &why);
}

static int try_recorder(const void *options)
{
	return pmcpin_open(&set, "cycles", 0, &why) ?:
		       pmcpin_recorder_new(&recorder, set, options, &why);
}

static int try_branches(const void *options)
{
	struct pmcpin_recorder_options plain = { .size = sizeof(plain), .capacity = 1 };

	return try_recorder(&plain) ?: pmcpin_recorder_add_branches(recorder, set, options, &why);
}

static int try_bench(const void *options)
{
	struct pmcpin_bench *bench;

	return pmcpin_bench_new(&bench, "cycles", options, &why);
}

static const uint32_t periods[] = { 1009, 1009 };
static const struct pmcpin_sampling sampling = { .nr_periods = 2, .periods = periods };
static const struct pmcpin_recorder_options ranking = { .keep = PMCPIN_KEEP_WORST,
							.capacity = 1,
							.worst_by = "last field" };
static const struct pmcpin_branch_options threshold = { .capacity = 1, .by = "last field" };
static const struct pmcpin_bench_options cold = { .flags = PMCPIN_BENCH_COLD, .warm_up = 1 };

FIXTURE(options) {
};

/* Each call is refused with words that show that the last field of the release arrived. */
FIXTURE_VARIANT(options) {
	int (*call)(const void *options);
	const void *fields;
	size_t released, present;
	const char *words;
};

FIXTURE_VARIANT_ADD(options, sampling) {
	try_sampling, &sampling, SAMPLING_SIZE, sizeof(sampling), "2 periods for 1 events",
};

FIXTURE_VARIANT_ADD(options, list_sampling) {
	try_list_sampling, &sampling, SAMPLING_SIZE, sizeof(sampling), "2 periods for 1 events",
};

FIXTURE_VARIANT_ADD(options, recorder) {
	try_recorder, &ranking, RECORDER_SIZE, sizeof(ranking), "'last field'",
};

FIXTURE_VARIANT_ADD(options, branches) {
	try_branches, &threshold, BRANCH_SIZE, sizeof(threshold), "'last field'",
};

FIXTURE_VARIANT_ADD(options, bench) {
	try_bench, &cold, BENCH_SIZE, sizeof(cold), "has no warm-up",
};

FIXTURE_SETUP(options)
{
}

FIXTURE_TEARDOWN(options)
{
}

TEST_F(options, the_released_size_is_accepted)
{
	EXPECT_EQ(-EINVAL,
		  variant->call(passed(variant->fields, variant->released, variant->released)));
	EXPECT_NE(NULL, strstr(why.text, variant->words))
	TH_LOG("%s", why.text);
}

TEST_F(options, a_smaller_size_is_refused)
{
	EXPECT_EQ(-EINVAL,
		  variant->call(passed(variant->fields, variant->released, variant->released - 4)));
	EXPECT_NE(NULL, strstr(why.text, "sizeof("));
}

TEST_F(options, a_newer_field_must_be_zero)
{
	char *newer = passed(variant->fields, variant->released, variant->present + 8);

	EXPECT_EQ(-EINVAL, variant->call(newer));
	EXPECT_NE(NULL, strstr(why.text, variant->words));
	pmcpin_close(set);
	newer[variant->present + 7] = 1;
	EXPECT_EQ(-EINVAL, variant->call(newer));
	EXPECT_NE(NULL, strstr(why.text, "an option is"));
}

TEST(a_field_that_the_caller_lacks_is_zero)
{
	uint32_t grown[3] = { 9, 9, 9 }, fields[2] = { 0, 7 };

	ASSERT_EQ(0, copy_struct_in(grown, sizeof(grown), passed(fields, 8, 8), 8));
	EXPECT_EQ(7, grown[1]);
	EXPECT_EQ(0, grown[2]);
}

TEST(info_fits_its_released_sizes)
{
	static const size_t sizes[] = { 320, INFO_SIZE };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct pmcpin_info *info = guarded(sizes[i]);

		ASSERT_EQ(0, pmcpin_info(info, sizes[i], &why));
		EXPECT_EQ(0x55, info->model);
	}
	EXPECT_EQ(-ENOSPC, pmcpin_info(guarded(312), 312, &why));
}

TEST(totals_fit_their_released_size)
{
	struct pmcpin_totals *totals = guarded(TOTALS_SIZE);
	char *newer = memset(guarded(1024), 1, 1024);

	ASSERT_EQ(0, pmcpin_open(&set, "cycles", 0, &why));
	ASSERT_EQ(0, pmcpin_totals_raw(set, totals, TOTALS_SIZE, &why));
	EXPECT_EQ(777, totals->values[0]);
	EXPECT_EQ(TOTALS_SIZE, totals->request.size);
	EXPECT_EQ(-ENOSPC, pmcpin_totals_raw(set, totals, TOTALS_SIZE - 8, &why));
	ASSERT_EQ(0, pmcpin_totals_raw(set, (void *)newer, 1024, &why));
	EXPECT_EQ(0, newer[1023]);
}

/* The exported function is the inline one, as compiled with the library's header. */
TEST(a_snapshot_asks_for_its_released_size)
{
	struct pmcpin_branches *branches = guarded(BRANCHES_SIZE);

	ASSERT_EQ(0, pmcpin_open(&set, "cycles", 0, &why));
	pmcpin_branches_snapshot(set, branches);
	EXPECT_EQ(BRANCHES_SIZE, branches->request.size);
}

TEST(a_recorded_snapshot_fits_its_released_size)
{
	struct recorded_event event = { "instructions", { PMCPIN_FIXED(0), PMCPIN_COUNT_USER } };
	struct recorder source = { .snapshots = { .capacity = 1, .nr_used = 1 } };
	struct pmcpin_branches taken = { .nr = 32, .entries[31].flags = 1 };
	struct pmcpin_branches *branches = guarded(BRANCHES_SIZE);
	struct pmcpin_recorder *hot = &source.hot;
	struct recorder *made = pmcpin_recorder_create(&event, 1, PMCPIN_KEEP_ALL, 1, NULL);
	struct pmcpin_raw_sample *raw = made->hot.next;

	source.snapshots.mappings.lines = "";
	ASSERT_EQ(0, pmcpin_snapshots_merge(&made->snapshots, &hot, 1, NULL));
	pmcpin_recorder_append(made, &(struct pmcpin_sample){ .tsc_start = 1, .counted = 1 });
	pmcpin_snapshots_attach(&made->snapshots, raw, 0, &taken);
	ASSERT_EQ(0, pmcpin_recorder_get_branches(&made->hot, 0, branches));
	EXPECT_EQ(1, branches->entries[31].flags);
}

/* The caller allocates these and passes no size, so a new field needs a new call. */
TEST(structures_without_a_size_have_not_grown)
{
	EXPECT_EQ(264, sizeof(struct pmcpin_error));
	EXPECT_EQ(32, sizeof(struct pmcpin_counter));
	EXPECT_EQ(896, sizeof(struct pmcpin_meter));
	EXPECT_EQ(320, sizeof(struct pmcpin_sample));
	EXPECT_EQ(24, sizeof(struct pmcpin_branch));
	EXPECT_EQ(64, sizeof(struct pmcpin_pebs_record));
	EXPECT_EQ(208, sizeof(struct pmcpin_topdown));
	EXPECT_EQ(16, sizeof(struct pmcpin_topdown_sample));
	EXPECT_EQ(816, sizeof(struct pmcpin_probe));
}

TEST_HARNESS_MAIN
