// SPDX-License-Identifier: GPL-2.0
/* A recorder's files, from samples that are made up. Run it from the top of the tree. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "../lib/json.h"
#include "../lib/printed.h"
#include "kselftest_harness.h"
#include "measure/recorder.h"

/* Leaves out the values that depend on the node and the day. */
#define LASTING "sed -E '/\"(pmcpin|saved|node)\"/s/: (\"[^\"]*\"|[0-9a-z]+)//g'"

static const struct recorded_event events[] = {
	{ "instructions", { PMCPIN_FIXED(0), PMCPIN_COUNT_USER } },
	{ "cpu/event=0xc4,umask=0x20/", { PMCPIN_PMC(0), PMCPIN_COUNT_USER, .config = 0x20c4 } },
	{ "instructions", { PMCPIN_PMC(1), PMCPIN_COUNT_KERNEL, .config = 0xc0 } },
	{ "tag", { PMCPIN_PMC(2), PMCPIN_COUNT_USER, .config = 0x1b7, .aux = 0x10001 } },
};

static const char *const labels[] = {
	"add", "a, \"b\"", "two\nlines", "=1+1", "+1", "-1", "@x", "\tx", "'x", "Größe €𝄞",
};

FIXTURE(samples) {
	char folder[32];
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
};

/* One for each label, and one with no label and the largest tag. */
static struct pmcpin_recorder *make_up(const struct recorded_event *which, unsigned int nr,
				       bool counted)
{
	struct recorder *made = pmcpin_recorder_create(which, nr, PMCPIN_KEEP_ALL, 20, NULL);

	for (uint64_t i = 0; i <= ARRAY_SIZE(labels); i++) {
		struct pmcpin_sample sample = {
			.tag = i < ARRAY_SIZE(labels) ? i : UINT64_MAX,
			.tsc_start = (1ULL << 60) + 1000 * i + 1,
			.tsc_ticks = 100 + i,
			.thread = 4321,
			.kernel_entries = i % 4,
			.switches = i % 4 / 2,
			.migrations = i % 4 / 3,
			.counted = counted,
			.counts = { 200 + i, 30 + i, 0, i << 40 },
		};

		pmcpin_recorder_append(made, &sample);
	}
	return &made->hot;
}

FIXTURE_SETUP(samples)
{
	setenv("DATA", realpath("selftests/unit/data", NULL), 1);
	ASSERT_NE(NULL, mkdtemp(strcpy(self->folder, "/tmp/pmcpin-XXXXXX")));
	ASSERT_EQ(0, chdir(self->folder));
	self->recorder = make_up(events, ARRAY_SIZE(events), true);
	ASSERT_EQ(0, pmcpin_recorder_label(self->recorder, 0, "replaced", NULL));
	for (size_t i = ARRAY_SIZE(labels); i--;)
		ASSERT_EQ(0, pmcpin_recorder_label(self->recorder, i, labels[i], NULL));
}

FIXTURE_TEARDOWN(samples)
{
	pmcpin_recorder_free(self->recorder);
	EXPECT_EQ(0, shell("rm -r %s", self->folder));
}

#define SAVE(path) pmcpin_recorder_save(self->recorder, path, &self->why)

#define EXPECT_FAILURE(error, call, words)                     \
	do {                                                   \
		EXPECT_EQ(-(error), call);                     \
		EXPECT_NE(NULL, strstr(self->why.text, words)) \
		TH_LOG("%s", self->why.text);                  \
	} while (0)

TEST_F(samples, the_files_are_those_of_format_1)
{
	ASSERT_EQ(0, SAVE("a.csv"));
	EXPECT_EQ(0, shell("diff a.csv $DATA/samples-v1.csv >&2"));
	ASSERT_EQ(0, shell("%s $DATA/samples-v1.csv.json >wanted", LASTING));
	EXPECT_EQ(0, shell("%s a.csv.json | grep -v '^  .backend' | diff - wanted >&2", LASTING));
	ASSERT_EQ(0, shell("cat a.csv.json"));
	EXPECT_TRUE(json_has(printed, "", "{'backend':'module','backend_reason':''}"));
	EXPECT_LT(100000000, json_integer(printed, "node.tsc_hz"));
}

TEST_F(samples, missing_counts_are_empty_cells_also_after_a_merge)
{
	struct pmcpin_recorder *part = make_up(events, 2, false), *merged;

	ASSERT_EQ(0, pmcpin_recorder_merge(&merged, &part, 1, NULL));
	ASSERT_EQ(0, pmcpin_recorder_save(merged, "a.csv", NULL));
	ASSERT_EQ(0, shell("cat a.csv"));
	EXPECT_TRUE(shows("thread,tag,tsc_start,"));
	EXPECT_TRUE(shows("\n4321,3,1152921504606849977,103,,,3,1,1\n"));
	ASSERT_EQ(0, shell("cat a.csv.json"));
	EXPECT_EQ(11, json_integer(printed, "uncounted"));
	EXPECT_TRUE(json_has(printed, "findings.0", "{}"));
}

TEST_F(samples, a_label_is_short_utf8)
{
	static const char *const broken[] = {
		"Gr\xf6\xdf",	    "\x80", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80",
		"\xf8\x90\x80\x80",
	};
	char text[257] = "";

	for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
		EXPECT_FAILURE(EINVAL,
			       pmcpin_recorder_label(self->recorder, 1, broken[i], &self->why),
			       "not UTF-8; convert");
	EXPECT_FAILURE(EINVAL, pmcpin_recorder_label(self->recorder, 1, text, &self->why),
		       "; give 1");
	memset(text, 'x', 256);
	EXPECT_FAILURE(EINVAL, pmcpin_recorder_label(self->recorder, 1, text, &self->why),
		       "to 255");
	EXPECT_EQ(0, pmcpin_recorder_label(self->recorder, 1, text + 1, NULL));
}

TEST_F(samples, a_description_escapes_bytes_that_are_not_utf8)
{
	struct recorded_event event = { "\"\\\n\u00f6\xf6\U0001f600\xf4\x90\x80\x80" };

	ASSERT_EQ(0, pmcpin_recorder_save(make_up(&event, 1, true), "a.csv", NULL));
	ASSERT_EQ(0, shell("python3 -X utf8 -c '%s' <a.csv.json",
			   "import json; print(json.load(open(0))[\"events\"][0][\"name\"])"));
	EXPECT_STREQ("\"\\\n\u00f6\\xf6\U0001f600\\xf4\\x90\\x80\\x80\n", printed);
}

TEST_F(samples, only_like_recorders_merge)
{
	struct pmcpin_recorder *parts[] = { self->recorder, NULL }, *merged;
	struct recorded_event other[ARRAY_SIZE(events)];

	EXPECT_FAILURE(EINVAL, pmcpin_recorder_merge(&merged, parts, 0, &self->why), "; give a");
	EXPECT_FAILURE(EINVAL, pmcpin_recorder_merge(&merged, parts, 2, &self->why), "2nd");
	parts[1] = make_up(events, 3, true);
	EXPECT_FAILURE(EINVAL, pmcpin_recorder_merge(&merged, parts, 2, &self->why),
		       "other events");
	memcpy(other, events, sizeof(events));
	other[1].assignment.config++;
	parts[1] = make_up(other, 4, true);
	EXPECT_FAILURE(EINVAL, pmcpin_recorder_merge(&merged, parts, 2, &self->why),
		       "other events");

	parts[1] = make_up(events, 4, true);
	ASSERT_EQ(0, pmcpin_recorder_label(parts[1], 0, "cancel", NULL));
	EXPECT_FAILURE(EINVAL, pmcpin_recorder_merge(&merged, parts, 2, &self->why),
		       "both 'add' and 'cancel'; give it one");
	EXPECT_EQ(NULL, merged);
	ASSERT_EQ(0, pmcpin_recorder_label(parts[1], 0, "add", NULL));
	ASSERT_EQ(0, pmcpin_recorder_merge(&merged, parts, 2, NULL));
	EXPECT_STREQ("=1+1", pmcpin_recorder_find_label(recorder_of(merged), 3));
}

TEST_F(samples, a_limit_on_size_is_an_error_and_no_signal)
{
	struct rlimit limit, former;
	int err;

	ASSERT_EQ(0, shell("echo old >a.csv; echo older >a.csv.json"));
	ASSERT_EQ(0, getrlimit(RLIMIT_FSIZE, &former));
	limit = (struct rlimit){ 100, former.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &limit));
	err = SAVE("a.csv");
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &former));
	EXPECT_FAILURE(EFBIG, err, "'a.csv': File too large; the samples are still");
	ASSERT_EQ(0, shell("ls -A; cat a.csv a.csv.json"));
	EXPECT_STREQ("a.csv\na.csv.json\nold\nolder\n", printed);
}

static int syncs_to_live;

/* The library's calls come here: once for the CSV, and then for the description. */
int fsync(int fd)
{
	if (syncs_to_live && !--syncs_to_live)
		raise(SIGKILL);
	return (int)syscall(SYS_fsync, fd);
}

TEST_F(samples, a_save_that_is_killed_leaves_nothing)
{
	int status;

	ASSERT_EQ(0, shell("echo old >a.csv; echo older >a.csv.json"));
	for (int syncs = 1; syncs <= 2; syncs++) {
		if (!fork()) {
			syncs_to_live = syncs;
			_exit(SAVE("a.csv"));
		}
		ASSERT_LT(0, wait(&status));
		EXPECT_EQ(SIGKILL, status);
		ASSERT_EQ(0, shell("ls -A; cat a.csv a.csv.json"));
		EXPECT_STREQ("a.csv\na.csv.json\nold\nolder\n", printed);
	}
}

static bool links_refused;

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
	return (int)syscall(SYS_linkat, from_folder, links_refused ? "" : from, to_folder, to,
			    flags);
}

TEST_F(samples, saving_works_where_links_are_refused)
{
	ASSERT_EQ(0, shell("echo old >a.csv"));
	links_refused = true;
	ASSERT_EQ(0, SAVE("a.csv"));
	ASSERT_EQ(0, shell("cmp a.csv $DATA/samples-v1.csv && test -s a.csv.json && ls -A"));
	EXPECT_STREQ("a.csv\na.csv.json\n", printed);
}

TEST_F(samples, a_replaced_file_keeps_its_owner)
{
	if (shell("echo old >a.csv; chown 123:456 a.csv 2>/dev/null"))
		SKIP(return, "only root can give a file away");
	ASSERT_EQ(0, SAVE("a.csv"));
	ASSERT_EQ(0, shell("cmp a.csv $DATA/samples-v1.csv && stat -c %%u:%%g a.csv"));
	EXPECT_STREQ("123:456\n", printed);
}

/* In a sorted array, these take a minute. */
TEST_F(samples, labels_in_any_order_take_linear_time)
{
	const uint64_t nr = 500000;
	struct pmcpin_recorder *merged;
	clock_t start = clock();
	char text[32];

	for (uint64_t i = nr; i; i--) {
		snprintf(text, sizeof(text), "%d", (int)i);
		ASSERT_EQ(0, pmcpin_recorder_label(self->recorder, i << 40, text, NULL));
	}
	ASSERT_EQ(0, pmcpin_recorder_merge(&merged, &self->recorder, 1, NULL));
	EXPECT_GT(3 * CLOCKS_PER_SEC, clock() - start);
	for (uint64_t i = 1; i <= nr; i++)
		ASSERT_EQ(i, atoi(pmcpin_recorder_find_label(recorder_of(merged), i << 40) ?: ""));
	EXPECT_EQ(NULL, pmcpin_recorder_find_label(recorder_of(merged), 12345));
	pmcpin_recorder_free(merged);
}

TEST_F(samples, a_hybrids_events_name_their_type)
{
	struct recorded_event event = { "cycles", { .flags = PMCPIN_COUNT_ON(PMCPIN_CPU_ATOM) } };

	ASSERT_EQ(0, pmcpin_recorder_save(make_up(&event, 1, true), "a.csv", NULL));
	ASSERT_EQ(0, shell("cat a.csv.json"));
	EXPECT_TRUE(json_has(printed, "events.0", "{'name':'cycles','type':'cpu_atom'}"));
}

TEST_F(samples, bad_paths_are_errors)
{
	ASSERT_EQ(0, shell("echo old >a.csv; mkdir a.csv.json"));
	EXPECT_FAILURE(EISDIR, SAVE("a.csv"), "'a.csv.json'");
	EXPECT_FAILURE(EISDIR, SAVE("."), "'.'");
	EXPECT_FAILURE(ENOENT, SAVE("no/a.csv"), "'no/a.csv'");
	EXPECT_FAILURE(ENOENT, SAVE(""), "empty; name a file");
	ASSERT_EQ(0, shell("ls -A; cat a.csv"));
	EXPECT_STREQ("a.csv\na.csv.json\nold\n", printed);
}

TEST_F(samples, a_link_and_the_permissions_stay)
{
	ASSERT_EQ(0, shell("echo old >a.csv; chmod 640 a.csv; ln -s a.csv link"));
	ASSERT_EQ(0, SAVE("link"));
	EXPECT_EQ(0, shell("test -L link && cmp a.csv $DATA/samples-v1.csv && stat -c %%a a.csv"));
	EXPECT_STREQ("640\n", printed);
}

TEST_F(samples, an_open_file_is_written_in_place_and_a_broken_pipe_is_an_error)
{
	FILE *file = fopen("log", "we");
	char path[32];
	int ends[2];

	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));
	ASSERT_EQ(0, SAVE(path));
	fputs("end\n", file);
	fclose(file);
	EXPECT_EQ(0, shell("(cat $DATA/samples-v1.csv; echo end) | cmp - log && ls -A"));
	EXPECT_STREQ("log\n", printed);

	ASSERT_EQ(0, pipe(ends));
	close(ends[0]);
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[1]);
	EXPECT_FAILURE(EPIPE, SAVE(path), "Broken pipe");
}

TEST(saving_through_a_link_to_a_new_file_keeps_the_link)
{
	const struct recorded_event event = { .name = "instructions" };
	char folder[] = "/tmp/pmcpin-XXXXXX";
	struct recorder *recorder;
	struct stat file;

	recorder = pmcpin_recorder_create(&event, 1, PMCPIN_KEEP_ALL, 1, NULL);
	ASSERT_TRUE(recorder && mkdtemp(folder) && !chdir(folder));
	ASSERT_TRUE(!symlink("new.csv", "link") && !symlink("loop", "loop"));
	EXPECT_EQ(0, pmcpin_recorder_save(&recorder->hot, "link", NULL));
	EXPECT_TRUE(!lstat("link", &file) && S_ISLNK(file.st_mode));
	EXPECT_TRUE(!stat("new.csv", &file) && file.st_size);
	EXPECT_EQ(-ELOOP, pmcpin_recorder_save(&recorder->hot, "loop", NULL));
	EXPECT_EQ(0, unlink("new.csv") | unlink("link") | unlink("link.json") | unlink("loop") |
			     rmdir(folder));
	pmcpin_recorder_free(&recorder->hot);
}

TEST_HARNESS_MAIN
