// SPDX-License-Identifier: GPL-2.0
/* Which object pmcpin record gives an address to, and when it gives none; and how it traces. */
#include <sys/stat.h>

#include "util/clock.h"
#include "launch/launch.h"
#include "profile/follow.h"
#include "report.h"
#include "util/signals.h"

#define PID   7
#define START 0x10000
#define SIZE  0x4000

static struct spaces spaces;

static void map(struct space *space, const char *path, uint64_t start, uint64_t time)
{
	struct mapped mapped = { start,		  start + SIZE,	      .offset = 0x1000,
				 .time = time,	  .executable = true, .path = path,
				 .build_id = "01" };

	note_mapping(space, &mapped, false);
}

static const char *name_at(uint32_t pid, uint32_t execs, uint64_t address)
{
	const struct space *space = space_of_sample(&spaces, pid, execs);
	const struct region *region = space ? code_at(&spaces, space, address) : NULL;

	return region ? region->object->path : "unknown";
}

TEST(an_address_that_changed_hands_has_no_name_until_the_next_batch)
{
	struct space *space = new_space(&spaces, PID, 1, NULL, 1);

	map(space, "/a", START, 2);
	EXPECT_STREQ("/a", name_at(PID, 1, START));
	EXPECT_STREQ("unknown", name_at(PID, 1, START + SIZE));
	settle_spaces(&spaces, 10);

	map(space, "/b", START + SIZE / 2, 21);
	EXPECT_STREQ("/a", name_at(PID, 1, START));
	EXPECT_STREQ("unknown", name_at(PID, 1, START + SIZE / 2));
	EXPECT_STREQ("/b", name_at(PID, 1, START + SIZE));
	/* That batch began before the change, so the next may have samples from before it. */
	settle_spaces(&spaces, 20);
	EXPECT_STREQ("unknown", name_at(PID, 1, START + SIZE / 2));
	settle_spaces(&spaces, 30);
	EXPECT_STREQ("/b", name_at(PID, 1, START + SIZE / 2));
}

TEST(what_came_and_went_within_a_batch_leaves_doubt)
{
	struct space *space = new_space(&spaces, PID, 1, NULL, 1);

	map(space, "/a", START, 2);
	settle_spaces(&spaces, 10);
	map(space, "/a", START, 11);
	EXPECT_STREQ("/a", name_at(PID, 1, START));
	map(space, "/b", START, 12);
	map(space, "/a", START, 13);
	EXPECT_STREQ("unknown", name_at(PID, 1, START));
	settle_spaces(&spaces, 20);
	EXPECT_EQ(1, space->nr_code);

	map(space, "/a", START + 0x1000, 21);
	EXPECT_STREQ("unknown", name_at(PID, 1, START + 0x1000));
}

TEST(forks_execs_and_reused_pids_are_told_apart)
{
	struct space *parent = new_space(&spaces, PID, 1, NULL, 1);

	map(parent, "/a", START, 2);
	new_space(&spaces, PID + 1, 1, parent, 3);
	map(new_space(&spaces, PID + 1, 2, NULL, 4), "/b", START, 5);
	EXPECT_STREQ("/a", name_at(PID + 1, 1, START));
	EXPECT_STREQ("/b", name_at(PID + 1, 2, START));
	EXPECT_STREQ("unknown", name_at(PID + 1, 3, START));

	new_space(&spaces, PID + 1, 1, parent, 6);
	EXPECT_STREQ("unknown", name_at(PID + 1, 1, START));
	settle_spaces(&spaces, 10);
	EXPECT_STREQ("/a", name_at(PID + 1, 1, START));
}

TEST(a_file_that_is_not_the_one_mapped_lends_no_build_id)
{
	struct mapped mapped = { .path = realpath("/proc/self/exe", NULL), .time = monotonic_ns() };
	struct stat file;

	ASSERT_EQ(0, stat(mapped.path, &file));
	mapped.inode = file.st_ino;
	ASSERT_NE(NULL, find_object(&mapped)->build_id);
	EXPECT_EQ(40, strlen(find_object(&mapped)->build_id));

	mapped.inode++;
	EXPECT_EQ(NULL, find_object(&mapped)->build_id);

	/* It has changed since. */
	mapped.inode--;
	mapped.time -= (time(NULL) - file.st_ctime + 2) * NS_PER_SECOND;
	EXPECT_EQ(NULL, find_object(&mapped)->build_id);
}

TEST(memory_with_a_path_is_no_file)
{
	static const char *const paths[] = { "/memfd:jit (deleted)", "/dev/zero (deleted)",
					     "/SYSV00000000 (deleted)" };
	struct mapped mapped = {};

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++) {
		mapped.path = paths[i];
		EXPECT_STREQ("[anon]", find_object(&mapped)->path);
	}
	mapped = (struct mapped){ .path = paths[0], .build_id = "01" };
	EXPECT_STREQ("/memfd:jit", find_object(&mapped)->path);
}

static pid_t command;

static void seize(void *data __attribute__((unused)), pid_t child)
{
	command = child;
	if (start_tracing(child))
		abort();
}

static void collect_nothing(void *data __attribute__((unused)))
{
}

static void resume(void *data __attribute__((unused)), pid_t tid, int status)
{
	handle_tracee(&(struct tracer){ &spaces, collect_nothing }, tid, status);
}

/* As if the command had a CPU of its own, and were always quicker than we are. */
static void resume_slowly(void *data, pid_t tid, int status)
{
	siginfo_t info;

	resume(data, tid, status);
	if (tid == command)
		waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOWAIT);
}

static int trace(char *script, void (*changed)(void *, pid_t, int))
{
	struct launch launch = { (char *[]){ "sh", "-c", script, NULL }, .forked = seize,
				 .changed = changed };
	struct outcome outcome;

	hold_signals();
	launch_command(&launch, NULL, &outcome);
	restore_signals();
	return outcome.status;
}

TEST_F(folder, a_busy_tracee_starves_no_other)
{
	EXPECT_EQ(0, trace(": >ran & until [ -e ran ]; do [ $((i += 1)) -lt 20000 ] || exit; done",
			   resume_slowly));
}

/* As a shell would, so that "kill 0" is like a key. */
static pid_t start_job(char *script)
{
	pid_t job = fork();

	if (job)
		return job;
	signal(SIGTSTP, SIG_DFL);
	_exit(setpgid(0, 0) ?: trace(script, resume));
}

TEST_F(folder, the_tracer_stops_once_the_command_has_handled_ctrl_z)
{
	pid_t job = start_job("trap ': >handled; trap - TSTP; kill -TSTP $$; exit 7' TSTP;"
			      "kill -TSTP 0");
	int status;

	ASSERT_EQ(job, waitpid(job, &status, WUNTRACED));
	EXPECT_EQ(W_STOPCODE(SIGTSTP), status);
	EXPECT_EQ(0, access("handled", F_OK));
	kill(-job, access("handled", F_OK) ? SIGKILL : SIGCONT);
	ASSERT_EQ(job, waitpid(job, &status, WUNTRACED));
	EXPECT_EQ(W_EXITCODE(7, 0), status);
}

TEST(the_tracer_does_not_stop_if_the_command_does_not)
{
	pid_t job = start_job("trap : TSTP; kill -TSTP 0; exit 7");
	int status;

	ASSERT_EQ(job, waitpid(job, &status, WUNTRACED));
	EXPECT_EQ(W_EXITCODE(7, 0), status);
	if (WIFSTOPPED(status))
		kill(-job, SIGKILL);
}

TEST_HARNESS_MAIN
