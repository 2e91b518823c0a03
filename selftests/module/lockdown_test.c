// SPDX-License-Identifier: GPL-2.0
/* Lockdown only ever rises, so this runs last, in this order, and in the test machine alone. */
#include <fcntl.h>

#include "kernel_mode.h"
#include "lbr/lbr.h"
#include "lib/peer.h"

static const struct kernel_refusal locked_down = { -EPERM, PMCPIN_REASON_LOCKDOWN, "lockdown" };

#define KERNEL_BRANCHES (ANY | PMCPIN_BRANCHES_KERNEL)

static void raise_lockdown(struct __test_metadata *_metadata, const char *level)
{
	int fd = open("/sys/kernel/security/lockdown", O_WRONLY | O_CLOEXEC);

	ASSERT_EQ(strlen(level), write(fd, level, strlen(level)));
	close(fd);
}

FIXTURE(lockdown) {
};

FIXTURE_SETUP(lockdown)
{
	REQUIRE(in_test_machine() && disruptive(), "locks down only the test machine");
}

FIXTURE_TEARDOWN(lockdown)
{
}

static long record_kernel(void *set)
{
	return pmcpin_attach(set, NULL) ?: pmcpin_branches_record(set, KERNEL_BRANCHES, NULL);
}

static long records_user_mode_only(void *set)
{
	struct pmcpin_branches seen = { 0 };
	struct chain chain;

	if (pmcpin_branches_snapshot(set, &seen) != -EPERM || seen.nr ||
	    !filter_is_refused(set, KERNEL_BRANCHES, -EPERM, PMCPIN_REASON_LOCKDOWN, "lockdown",
			       "user mode only"))
		return false;
	chain_init(&chain, pmcpin_fd(set), ANY, 1);
	chain_run(&chain);
	return chain_is_exact(&chain) && !pmcpin_close(set);
}

/* This is the level that Secure Boot brings. */
TEST_F(lockdown, integrity_allows_kernel_mode)
{
	raise_lockdown(_metadata, "integrity");
	expect_kernel_allowed(_metadata);
	EXPECT_EQ(0, try_whole_cpu(NULL));
}

TEST_F(lockdown, confidentiality_allows_only_user_mode)
{
	struct peer *recorder = peer_new(NULL, PEER_THREAD);
	struct pmcpin_set *ready, *recording = NULL;

	if (!device_lbr().reason) {
		ASSERT_EQ(0, pmcpin_open(&recording, "branches", PMCPIN_DETACHED, NULL));
		ASSERT_EQ(0, peer_run(recorder, record_kernel, recording));
	}
	ASSERT_EQ(0, pmcpin_open(&ready, KERNEL_EVENTS, PMCPIN_DETACHED, NULL));
	raise_lockdown(_metadata, "confidentiality");
	if (recording)
		EXPECT_TRUE(peer_run(recorder, records_user_mode_only, recording));
	expect_kernel_refused(_metadata, &locked_down, ready);
	ASSERT_EQ(0, pmcpin_close(ready));
	expect_whole_cpu_refused(_metadata, &locked_down);
}

TEST_HARNESS_MAIN
