// SPDX-License-Identifier: GPL-2.0
/* Every way for a test to end, for kselftest_test. Each name starts with the right verdict. */
#include "kselftest_harness.h"
#include "lib/machine.h"

#define SAY(what) ksft_print_msg("%s: " what "\n", _metadata->name)

static void skip(struct __test_metadata *_metadata)
{
	REQUIRE(false, "needs %s", "more");
	SAY("went on");
}

TEST(passed_alone)
{
}

TEST(skipped_alone)
{
	skip(_metadata);
}

TEST(failed_alone_before_a_skip)
{
	EXPECT_EQ(1, 2);
	skip(_metadata);
}

FIXTURE(child) {
	pid_t test;
};

FIXTURE_SETUP(child)
{
	self->test = getpid();
	if (strstr(_metadata->name, "in_setup"))
		skip(_metadata);
}

FIXTURE_TEARDOWN(child)
{
	if (self->test == getpid())
		SAY("torn down");
}

TEST_F(child, skipped_in_setup)
{
	SAY("went on");
}

TEST_F(child, skipped_in_the_test)
{
	skip(_metadata);
}

TEST_F(child, failed_by_assertion)
{
	ASSERT_EQ(1, 2);
	SAY("went on");
}

TEST_F(child, failed_in_a_fork)
{
	if (!fork()) {
		EXPECT_EQ(1, 2);
		_exit(0);
	}
	wait(NULL);
}

FIXTURE(parent) {
	pid_t test;
};

FIXTURE_VARIANT(parent) {
	int seven;
};

FIXTURE_VARIANT_ADD(parent, variant) { 7 };

FIXTURE_SETUP(parent)
{
	self->test = getpid();
}

FIXTURE_TEARDOWN_PARENT(parent)
{
	if (variant->seven == 7 && self->test && kill(self->test, 0))
		SAY("torn down");
	ASSERT_EQ(NULL, strstr(_metadata->name, "in_teardown"));
}

TEST_F(parent, passed_by_returning)
{
}

TEST_F(parent, skipped_with_the_parent_waiting)
{
	skip(_metadata);
}

TEST_F(parent, failed_in_teardown_after_a_skip)
{
	skip(_metadata);
}

TEST_F(parent, failed_by_assertion_with_the_parent_waiting)
{
	ASSERT_EQ(1, 2);
}

TEST_F(parent, failed_by_a_crash)
{
	raise(SIGKILL);
}

TEST_F(parent, failed_by_exiting)
{
	_exit(255);
}

TEST_F_SIGNAL(parent, passed_by_the_signal, SIGUSR1)
{
	raise(SIGUSR1);
}

TEST_F_SIGNAL(parent, failed_before_the_signal, SIGUSR1)
{
	EXPECT_EQ(1, 2);
	raise(SIGUSR1);
}

TEST_F_TIMEOUT(parent, failed_by_hanging, 1)
{
	pause();
}

TEST_HARNESS_MAIN
