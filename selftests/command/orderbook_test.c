// SPDX-License-Identifier: GPL-2.0
/* From the order book example to pmcpin report: which messages were slow, and which were hit. */
#include "kselftest_harness.h"
#include "lib/beside.h"
#include "lib/device.h"
#include "lib/json.h"
#include "lib/printed.h"

#define NR_MESSAGES 100000

/* The last is a witness, apart from the recorder's tally, that the kernel ran in a sample. */
#define EVENTS "instructions,cycles,instructions:k"
#define HEADER                                                                           \
	"thread,tag,tsc_start,tsc_ticks,\"instructions\",\"cycles\",\"instructions:k\"," \
	"kernel_entries,switches,migrations\n"

enum {
	FIELD_TAG = 1,
	FIELD_KERNEL = 6,
	FIELD_ENTRIES,
	NR_FIELDS,
};

enum {
	SLOW = 1,
	HIT = 2,
};

static const char *const kind_names[] = { "clean", "slow", "disturbed", "slow+disturbed" };

/* By the message's id. */
static unsigned char kinds[1 + NR_MESSAGES];
static bool reported[1 + NR_MESSAGES];

FIXTURE(book) {
	char folder[32];
};

FIXTURE_SETUP(book)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, search_beside_test());
	REQUIRE(in_test_machine() || (!geteuid() && !shell("command -v pmcpin-orderbook")),
		"needs root, and pmcpin-orderbook on the PATH");
	ASSERT_NE(NULL, mkdtemp(strcpy(self->folder, "/tmp/pmcpin-XXXXXX")));
	ASSERT_EQ(0, chdir(self->folder));
}

FIXTURE_TEARDOWN(book)
{
	if (*self->folder)
		EXPECT_EQ(0, shell("exec rm -r %s", self->folder));
}

/* Mark the messages that the example has just printed. Returns how many. */
static int mark_slow(void)
{
	char *at = strstr(printed, "ladder:");
	unsigned long id;
	int nr = 0;

	if (!at)
		return 0;
	for (at += strlen("ladder:"); (id = strtoul(at, &at, 10)) && id <= NR_MESSAGES; nr++)
		kinds[id] |= SLOW;
	return nr;
}

/* Mark the messages that a kernel entry hit. Returns how many. */
static int mark_hit(struct __test_metadata *_metadata, FILE *samples)
{
	int nr = 0, interrupted = 0;
	char line[256];

	ASSERT_NE(NULL, fgets(line, sizeof(line), samples));
	ASSERT_STREQ(HEADER, line);
	for (int id = 1; id <= NR_MESSAGES; id++) {
		char *fields[NR_FIELDS], *rest = fgets(line, sizeof(line), samples);
		bool hit;

		for (int i = 0; i < NR_FIELDS; i++)
			fields[i] = strsep(&rest, ",");
		ASSERT_NE(NULL, rest);
		ASSERT_EQ(id, atoi(fields[FIELD_TAG]));
		hit = *fields[FIELD_ENTRIES] != '0';
		kinds[id] |= hit ? HIT : 0;
		nr += hit;

		/* On silicon, NMIs run in the kernel too, and the tally does not see them. */
		if (emulated() && *fields[FIELD_KERNEL] != '0') {
			ASSERT_TRUE(hit);
			/* By then every page has been touched, so it was no fault. */
			interrupted += id > NR_MESSAGES / 4;
		}
	}
	/* A real CPU can be done between two ticks. */
	if (emulated())
		EXPECT_LT(0, interrupted);
	return nr;
}

/* Every sample in the report's @list must be of the right kind. */
static void check_kinds(struct __test_metadata *_metadata, const char *list)
{
	char path[32];
	int nr;

	snprintf(path, sizeof(path), "%s.*", list);
	nr = json_count(printed, path, "*");
	for (int i = 0; i < nr; i++) {
		long id = json_integer(printed, "%s.%d.values.tag", list, i);

		ASSERT_TRUE(id > 0 && id <= NR_MESSAGES);
		ASSERT_STREQ(kind_names[kinds[id]], json_string(printed, "%s.%d.kind", list, i))
		TH_LOG("message %ld", id);
		reported[id] = true;
	}
}

TEST_F_TIMEOUT(book, the_report_tells_slow_messages_from_interrupted_ones, 120)
{
	int nr_slow, nr_hit;
	FILE *samples;

	ASSERT_EQ(0, shell("exec pmcpin-orderbook book.csv " EVENTS));
	nr_slow = mark_slow();
	ASSERT_LE(NR_MESSAGES / 20000, nr_slow);
	ASSERT_GE(NR_MESSAGES / 5000, nr_slow);

	samples = fopen("book.csv", "r");
	ASSERT_NE(NULL, samples);
	nr_hit = mark_hit(_metadata, samples);
	fclose(samples);
	TH_LOG("%d messages were slow, and %d were hit", nr_slow, nr_hit);

	/* It is told nothing but how long its lists may be. */
	ASSERT_EQ(0, shell("exec pmcpin report --json --worst %d book.csv", nr_hit));
	EXPECT_TRUE(json_has(printed, "", "{'samples':%d,'clean':%d,'disturbed':%d}", NR_MESSAGES,
			     NR_MESSAGES - nr_hit, nr_hit));
	EXPECT_EQ(nr_slow, json_integer(printed, "slow.count"));
	check_kinds(_metadata, "slow.samples");
	check_kinds(_metadata, "worst");
	check_kinds(_metadata, "worst_disturbed");
	for (int id = 1; id <= NR_MESSAGES; id++) {
		ASSERT_TRUE(!kinds[id] || reported[id])
		TH_LOG("message %d is %s", id, kind_names[kinds[id]]);
	}
}

TEST_F_TIMEOUT(book, a_hash_table_passes_on_the_median_and_fails_on_the_tail, 120)
{
	ASSERT_EQ(0, shell("pmcpin-twobooks tree old.csv && pmcpin-twobooks hash new.csv"));
	EXPECT_EQ(0, shell("exec pmcpin diff -j -t instructions:p50=5%% old.csv new.csv"));
	EXPECT_TRUE(json_has(printed, "", "{'verdict':'improved','gated':1}"));
	EXPECT_EQ(1, shell("exec pmcpin diff -t instructions:p99.9=5%% old.csv new.csv"));
	EXPECT_TRUE(shows("Regressed: p99.9 of instructions"));
}

TEST_HARNESS_MAIN
