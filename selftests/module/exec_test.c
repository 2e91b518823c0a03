// SPDX-License-Identifier: GPL-2.0
/* What exec does to a set: it drops the thread, keeps it, or starts its counters. */
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <spawn.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "kselftest_harness.h"
#include "lib/beside.h"
#include "lib/device.h"
#include "lib/observer.h"
#include "lib/rdpmc.h"

#define TURNS	 10000
#define CHILDREN 2

#define FROM_EXEC (PMCPIN_KEEP_ON_EXEC | PMCPIN_START_ON_EXEC)

/* How has-grant exits. */
enum {
	GRANTED,
	NOT_GRANTED,
};

static char *const arguments[] = { "program", NULL };

static long execute(void *fd)
{
	fexecve(*(int *)fd, arguments, environ);
	return -errno;
}

/* Has @thread of @process execute the file *@program, and returns the exit status or -1. */
static int run(struct peer *process, struct peer *thread, int *program)
{
	int status;

	peer_send(thread, execute, program);
	if (waitpid(peer_tid(process), &status, 0) < 0 || !WIFEXITED(status))
		return -1;
	return WEXITSTATUS(status);
}

static int open_program(const char *name)
{
	return open(beside_test(name), O_RDONLY | O_CLOEXEC);
}

FIXTURE(exec) {
	struct plan plan;
	int nr_sets, known_loop, has_grant, fd;
	struct peer *process, *thread; /* the latter is the one to exec */
};

FIXTURE_VARIANT(exec) {
	bool leader, inherits;
};

FIXTURE_VARIANT_ADD(exec, by_owner) { .leader = true };
FIXTURE_VARIANT_ADD(exec, by_owner_that_is_no_leader) { .leader = false };
FIXTURE_VARIANT_ADD(exec, by_inheritor_that_is_no_leader) { .inherits = true };

FIXTURE_SETUP(exec)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, plan_one(&self->plan, EVENT_INSTRUCTIONS));
	self->nr_sets = device_nr_sets();
	self->known_loop = open_program("known-loop");
	self->has_grant = open_program("has-grant");
	ASSERT_LE(0, self->known_loop);
	ASSERT_LE(0, self->has_grant);
}

FIXTURE_TEARDOWN_PARENT(exec)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

static void prepare(struct __test_metadata *_metadata, struct _test_data_exec *self,
		    const struct _fixture_variant_exec *variant, unsigned int flags)
{
	self->fd = detached_set(&self->plan, flags, variant->inherits);
	self->process = peer_new(NULL, PEER_PROCESS);
	if (variant->inherits)
		ASSERT_EQ(0, peer_attach(self->process, self->fd));
	self->thread = variant->leader ? self->process : peer_new(self->process, PEER_THREAD);
	if (!variant->inherits)
		ASSERT_EQ(0, peer_attach(self->thread, self->fd));
}

/* What the totals gain from just before an exec of known-loop to its exit. */
static uint64_t count_loop(struct __test_metadata *_metadata, struct _test_data_exec *self)
{
	struct pmcpin_totals before = totals_of(self->fd), after;

	ASSERT_EQ(0, run(self->process, self->thread, &self->known_loop));
	after = totals_of(self->fd);
	EXPECT_EQ(0, after.nr_threads);
	EXPECT_EQ(0, after.lost);
	EXPECT_EQ(PMCPIN_STATE_LEFT, state_of(self->fd));
	return after.values[0] - before.values[0];
}

TEST_F(exec, drops_the_grant_by_default)
{
	prepare(_metadata, self, variant, 0);
	EXPECT_TRUE(peer_has_grant(self->thread));
	EXPECT_EQ(NOT_GRANTED, run(self->process, self->thread, &self->has_grant));
}

TEST_F(exec, counts_the_program_only_with_keep_on_exec)
{
	uint64_t dropped, kept;

	prepare(_metadata, self, variant, 0);
	dropped = count_loop(_metadata, self);
	EXPECT_TRUE(count_is_about(self->plan.events[0], 0, dropped));

	prepare(_metadata, self, variant, PMCPIN_KEEP_ON_EXEC);
	kept = count_loop(_metadata, self);
	EXPECT_TRUE(count_is(self->plan.events[0], KNOWN_LOOP, kept - dropped));
}

TEST_F(exec, keeps_the_grant_of_a_stopped_set_and_does_not_start_it)
{
	prepare(_metadata, self, variant, PMCPIN_KEEP_ON_EXEC | PMCPIN_STOPPED);
	EXPECT_EQ(GRANTED, run(self->process, self->thread, &self->has_grant));
	EXPECT_EQ(0, totals_of(self->fd).values[0]);
}

TEST_F(exec, starts_the_count_only_when_it_succeeds)
{
	prepare(_metadata, self, variant, FROM_EXEC);
	EXPECT_EQ(-EACCES, peer_run(self->thread, execute, &self->fd));
	peer_work(self->thread, TURNS);
	EXPECT_EQ(0, totals_of(self->fd).values[0]);
	EXPECT_EQ(PMCPIN_STATE_STOPPED, state_of(self->fd));

	EXPECT_TRUE(count_is(self->plan.events[0], KNOWN_LOOP, count_loop(_metadata, self)));
}

TEST_F(exec, of_a_thread_outside_the_set_gains_nothing)
{
	struct peer *outsider;

	prepare(_metadata, self, variant, FROM_EXEC);
	outsider = peer_new(self->process, PEER_THREAD);
	EXPECT_EQ(NOT_GRANTED, run(self->process, outsider, &self->has_grant));
	EXPECT_EQ(0, totals_of(self->fd).values[0]);
	EXPECT_EQ(0, totals_of(self->fd).nr_threads);
	/* In the inheriting set it found no room. */
	EXPECT_EQ(variant->inherits, totals_of(self->fd).lost);
}

TEST(children_are_counted_from_their_exec)
{
	const char *path = beside_test("known-loop");
	struct pmcpin_set *set;
	struct plan plan;
	uint64_t total;
	pid_t pid;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, plan_one(&plan, EVENT_INSTRUCTIONS));
	ASSERT_EQ(0, plan_open(&plan, &set, FROM_EXEC | PMCPIN_INHERIT));
	for (int i = 0; i < CHILDREN; i++)
		ASSERT_EQ(0, posix_spawn(&pid, path, NULL, NULL, arguments, environ));
	for (int i = 0; i < CHILDREN; i++)
		ASSERT_LT(0, wait(NULL));

	ASSERT_EQ(0, pmcpin_totals(set, &total, 1, NULL));
	EXPECT_TRUE(count_is(plan.events[0], CHILDREN * KNOWN_LOOP, total));
}

/* The test's own process becomes has-grant, and so the only holder of the file. */
TEST(library_keeps_the_file_open_across_exec)
{
	struct pmcpin_set *set;
	struct plan plan;

	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	ASSERT_EQ(0, plan_one(&plan, EVENT_INSTRUCTIONS));
	ASSERT_EQ(0, plan_open(&plan, &set, PMCPIN_KEEP_ON_EXEC));
	ASSERT_EQ(0, execv(beside_test("has-grant"), arguments));
}

/* A copy of has-grant, which a user without privileges executes. */
FIXTURE(guarded) {
	struct plan plan;
	int nr_sets, program;
};

FIXTURE_VARIANT(guarded) {
	mode_t mode;
	bool capable, lost;
};

FIXTURE_VARIANT_ADD(guarded, ordinary) { 0555 };
FIXTURE_VARIANT_ADD(guarded, set_uid) { 04555, .lost = true };
FIXTURE_VARIANT_ADD(guarded, set_gid) { 02555, .lost = true };
FIXTURE_VARIANT_ADD(guarded, unreadable) { 0111, .lost = true };
FIXTURE_VARIANT_ADD(guarded, with_capability) { 0555, .capable = true, .lost = true };

FIXTURE_SETUP(guarded)
{
	struct vfs_cap_data capability = {
		.magic_etc = VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE,
		.data[0].permitted = 1 << CAP_LEASE,
	};
	char path[] = "/tmp/pmcpin-XXXXXX";
	struct statvfs folder;
	int copy;

	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	REQUIRE(!geteuid(), "needs root");
	ASSERT_EQ(0, statvfs("/tmp", &folder));
	REQUIRE(!(folder.f_flag & (ST_NOSUID | ST_NOEXEC)), "needs set-uid programs in /tmp");
	ASSERT_EQ(0, plan_one(&self->plan, EVENT_INSTRUCTIONS));
	self->nr_sets = device_nr_sets();

	/* It loses its name before it gains any power, and is not root's. */
	copy = mkstemp(path);
	ASSERT_LE(0, copy);
	self->program = open(path, O_RDONLY | O_CLOEXEC);
	ASSERT_EQ(0, unlink(path));
	ASSERT_LT(0, sendfile(copy, open_program("has-grant"), NULL, 1 << 30));
	ASSERT_EQ(0, fchown(copy, NOBODY - 1, NOBODY - 1));
	ASSERT_EQ(0, fchmod(copy, variant->mode));
	if (variant->capable)
		ASSERT_EQ(0,
			  fsetxattr(copy, "security.capability", &capability, XATTR_CAPS_SZ_2, 0));
	close(copy);
}

FIXTURE_TEARDOWN_PARENT(guarded)
{
	EXPECT_TRUE(peers_dismiss(self->nr_sets));
}

static long become_nobody(void *unused)
{
	return setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY);
}

static void check_exec(struct __test_metadata *_metadata, int fd, struct peer *process,
		       int *program, bool lost)
{
	ASSERT_EQ(0, peer_run(process, become_nobody, NULL));
	ASSERT_TRUE(peer_has_grant(process));
	EXPECT_EQ(lost ? NOT_GRANTED : GRANTED, run(process, process, program));
	EXPECT_EQ(lost, totals_of(fd).lost);
	EXPECT_EQ(lost, totals_of(fd).values[0] == 0);
}

TEST_F(guarded, owner_is_kept_or_reported_as_lost)
{
	int fd = detached_set(&self->plan, FROM_EXEC, 0);
	struct peer *owner = peer_new(NULL, PEER_PROCESS);

	ASSERT_EQ(0, peer_attach(owner, fd));
	check_exec(_metadata, fd, owner, &self->program, variant->lost);
}

TEST_F(guarded, child_is_kept_or_reported_as_lost)
{
	int fd = detached_set(&self->plan, FROM_EXEC, 1);

	ASSERT_EQ(0, device_attach(fd));
	check_exec(_metadata, fd, peer_new(NULL, PEER_PROCESS), &self->program, variant->lost);
	EXPECT_FALSE(rdpmc_faults(0));
}

TEST_HARNESS_MAIN
