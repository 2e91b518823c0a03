// SPDX-License-Identifier: GPL-2.0
/* Saving a recorder where there is no room, or no writing. unit/samples_test.c has the rest. */
#include <pmcpin/recorder.h>
#include <sched.h>
#include <sys/mount.h>

#include "kselftest_harness.h"
#include "lib/device.h"
#include "lib/printed.h"
#include "lib/refusal.h"

FIXTURE(disk) {
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
};

static void record(struct pmcpin_recorder *recorder, int nr)
{
	for (int i = 0; i < nr; i++) {
		pmcpin_record_begin(recorder);
		pmcpin_record_end(recorder, i);
	}
}

/* A disk of three pages, two of which hold a saved sample and its description. */
FIXTURE_SETUP(disk)
{
	struct pmcpin_recorder_options options = { sizeof(options), PMCPIN_KEEP_WORST, 1000 };
	struct pmcpin_set *set;
	int error;

	REQUIRE_DEVICE();
	error = unshare(CLONE_NEWNS);
	REQUIRE(!error || in_test_machine(), "needs root");
	ASSERT_EQ(0, error);
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("none", "/tmp", "tmpfs", 0, "size=12k"));
	ASSERT_EQ(0, chdir("/tmp"));

	ASSERT_EQ(0, pmcpin_open(&set, "instructions@pmc0,branches@pmc1", 0, NULL));
	ASSERT_EQ(0, pmcpin_recorder_new(&self->recorder, set, &options, NULL));
	record(self->recorder, 1);
	ASSERT_EQ(0, pmcpin_recorder_save(self->recorder, "a.csv", NULL));
}

FIXTURE_TEARDOWN(disk)
{
}

static void expect_failure(struct __test_metadata *_metadata, struct _test_data_disk *self,
			   int error, const char *cause)
{
	static const char look[] = "ls -A && cat a.csv a.csv.json";
	char *before;

	ASSERT_EQ(0, shell(look));
	ASSERT_TRUE(shows("a.csv\na.csv.json\nthread,tag,"));
	before = strdup(printed);
	EXPECT_EQ(-error, pmcpin_recorder_save(self->recorder, "a.csv", &self->why));
	EXPECT_TRUE(gives_cause_and_cure(self->why.text, cause, "elsewhere"));
	ASSERT_EQ(0, shell(look));
	EXPECT_STREQ(before, printed);
	free(before);
}

TEST_F(disk, a_full_disk_leaves_the_older_files_whole)
{
	record(self->recorder, 1);
	expect_failure(_metadata, self, ENOSPC, "'a.csv.json': No space");
	record(self->recorder, 998);
	expect_failure(_metadata, self, ENOSPC, "'a.csv': No space");

	/* Nothing was lost, and the worst are saved in the order of time. */
	ASSERT_EQ(0, mount(NULL, "/tmp", NULL, MS_REMOUNT, "size=1m"));
	ASSERT_EQ(0, pmcpin_recorder_save(self->recorder, "a.csv", NULL));
	ASSERT_EQ(0, shell("awk -F, 'NR > 3 && $2 == NR - 4 { n++ } END { print n }' a.csv"));
	EXPECT_STREQ("998\n", printed);
}

TEST_F(disk, a_read_only_folder_leaves_the_older_files_whole)
{
	record(self->recorder, 1);
	ASSERT_EQ(0, mount(NULL, "/tmp", NULL, MS_REMOUNT | MS_RDONLY, NULL));
	expect_failure(_metadata, self, EROFS, "'a.csv': Read-only");
	EXPECT_EQ(-EROFS, pmcpin_recorder_save(self->recorder, "new.csv", NULL));
}

/* As on NFS, the drafts then have names from the start. */
TEST_F(disk, saving_needs_no_proc)
{
	ASSERT_EQ(0, mount("none", "/proc", "tmpfs", 0, NULL));
	record(self->recorder, 999);
	expect_failure(_metadata, self, ENOSPC, "'a.csv': No space");
	ASSERT_EQ(0, mount("none", "/tmp", NULL, MS_REMOUNT, "size=1m"));
	ASSERT_EQ(0, pmcpin_recorder_save(self->recorder, "a.csv", NULL));
	ASSERT_EQ(0, shell("ls -A && wc -l <a.csv"));
	EXPECT_STREQ("a.csv\na.csv.json\n1001\n", printed);
}

TEST_HARNESS_MAIN
