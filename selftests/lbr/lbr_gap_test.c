// SPDX-License-Identifier: GPL-2.0
/* What stops or reprograms the branch stack leaves a marked gap, and never shows the kernel. */
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "lbr.h"
#include "lib/capability.h"
#include "lib/perf.h"
#include "lib/registers.h"
#include "lib/settings.h"

#define DEBUG_REGISTER(n) offsetof(struct user, u_debugreg[n])

FIXTURE(lbr_gap) {
	struct pmcpin_set *set;
	struct lbr_controls controls;
	bool stops_at_debug; /* AMD goes on */
};

FIXTURE_SETUP(lbr_gap)
{
	REQUIRE_LBR();
	REQUIRE_DISRUPTIVE();
	REQUIRE_MSRS();
	self->controls = lbr_controls();
	self->stops_at_debug = device_lbr().kind != PMCPIN_LBR_AMD_V2;
	self->set = lbr_open(_metadata);
	cpu_hog();
}

FIXTURE_TEARDOWN(lbr_gap)
{
}

/* A limited snapshot at MIDDLE notices as much, and turns the stack on again. */
static void expect_same_from_newest(struct __test_metadata *_metadata, struct chain *chain,
				    struct pmcpin_set *set, struct pmcpin_branches *middle)
{
	chain->calls[CHAIN_MIDDLE][0] = chain_newest(chain, middle, PMCPIN_MAX_BRANCHES);
	ASSERT_TRUE(run_without_switch(chain, set));
	EXPECT_TRUE(chain_shows_as_of(chain, CHAIN_MIDDLE, middle));
	EXPECT_TRUE(chain_is_exact(chain));
}

/* A breakpoint that only counts brings no switch, so the stack stays off until the next request. */
TEST_F(lbr_gap, debug_exception_leaves_a_gap)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = chain_address(CHAIN_DEEP),
		.bp_len = sizeof(long),
		.exclude_kernel = 1,
	};
	int breakpoint = perf_open_attr(&attr);
	struct pmcpin_branches middle;
	struct chain chain;

	ASSERT_LE(0, breakpoint);
	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		chain_init(&chain, pmcpin_fd(self->set), filter, 1);
		chain.calls[CHAIN_MIDDLE][0] = chain_snapshot(&chain, &middle);
		chain.missed = self->stops_at_debug << CHAIN_DEEP;
		ASSERT_TRUE(run_without_switch(&chain, self->set));
		EXPECT_TRUE(chain_shows_as_of(&chain, CHAIN_MIDDLE, &middle));
		EXPECT_TRUE(chain_is_exact(&chain));
		expect_same_from_newest(_metadata, &chain, self->set, &middle);
	}
	EXPECT_LT(0, perf_read(breakpoint));
}

static int be_debugged(bool expects_gap)
{
	struct pmcpin_set *set;
	struct chain chain;

	if (pmcpin_open(&set, "branches", 0, NULL) || ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		return 2;
	chain_init(&chain, pmcpin_fd(set), ANY, 1);
	chain.gaps = expects_gap << CHAIN_MIDDLE;
	raise(SIGSTOP);
	chain_run(&chain);
	return !chain_is_exact(&chain);
}

static void expect_stop(struct __test_metadata *_metadata, pid_t child, int signal)
{
	int status;

	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(W_STOPCODE(signal), status);
}

TEST_F(lbr_gap, debugger_breakpoint_and_step_leave_a_gap)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(be_debugged(self->stops_at_debug));
	expect_stop(_metadata, child, SIGSTOP);
	ASSERT_EQ(0,
		  ptrace(PTRACE_POKEUSER, child, DEBUG_REGISTER(0), chain_address(CHAIN_MIDDLE)));
	ASSERT_EQ(0, ptrace(PTRACE_POKEUSER, child, DEBUG_REGISTER(7), 1));
	ASSERT_EQ(0, ptrace(PTRACE_CONT, child, NULL, NULL));
	expect_stop(_metadata, child, SIGTRAP);
	ASSERT_EQ(0, ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
	expect_stop(_metadata, child, SIGTRAP);
	ASSERT_EQ(0, ptrace(PTRACE_CONT, child, NULL, NULL));
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

/* A file whose writes go to @msr of the first CPU. From here on the caller has no privilege. */
static int open_msr(struct __test_metadata *_metadata, uint32_t msr)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu_number(0));
	fd = open(path, O_RDWR | O_CLOEXEC);
	ASSERT_EQ(msr, lseek(fd, msr, SEEK_SET));
	ASSERT_EQ(0, use_capabilities(0));
	return fd;
}

static uint64_t value_while_recording(struct __test_metadata *_metadata, struct pmcpin_set *set,
				      uint32_t filter, int msr)
{
	uint64_t value;

	ASSERT_EQ(0, pmcpin_branches_record(set, filter, NULL));
	ASSERT_EQ(sizeof(value), read(msr, &value, sizeof(value)));
	return value;
}

/* The tool strikes just after a snapshot, and the next one notices. */
static void expect_gap_from_tool(struct __test_metadata *_metadata, struct pmcpin_set *set,
				 uint32_t address, uint64_t flipped)
{
	int msr = open_msr(_metadata, address);
	struct pmcpin_branches deep, middle;
	struct chain chain;

	for (uint32_t filter = ANY; filter; filter = next_way(filter)) {
		uint64_t value = value_while_recording(_metadata, set, filter, msr) ^ flipped;

		chain_init(&chain, pmcpin_fd(set), filter, 1);
		chain.calls[CHAIN_DEEP][0] = chain_snapshot(&chain, &deep);
		chain.calls[CHAIN_DEEP][1] = chain_write(msr, &value, sizeof(value));
		chain.calls[CHAIN_MIDDLE][0] = chain_snapshot(&chain, &middle);
		chain.missed = 1 << CHAIN_DEEP;
		ASSERT_TRUE(run_without_switch(&chain, set));
		ASSERT_EQ(sizeof(value), chain.calls[CHAIN_DEEP][1].result);
		EXPECT_TRUE(chain_shows_as_of(&chain, CHAIN_MIDDLE, &middle));
		EXPECT_TRUE(chain_is_exact(&chain));
		expect_same_from_newest(_metadata, &chain, set, &middle);
	}
}

TEST_F(lbr_gap, tool_that_changes_the_filter_leaves_a_gap)
{
	expect_gap_from_tool(_metadata, self->set, self->controls.filter, self->controls.far);
}

TEST_F(lbr_gap, tool_that_turns_it_off_leaves_a_gap)
{
	expect_gap_from_tool(_metadata, self->set, self->controls.enable,
			     self->controls.enable_bit);
}

/* From DEEP to MIDDLE the filter has these bits flipped, which the module cannot notice. */
static void run_with_wider_filter(struct __test_metadata *_metadata, FIXTURE_DATA(lbr_gap) * self,
				  struct chain *chain, uint64_t flipped)
{
	int msr = open_msr(_metadata, self->controls.filter);
	uint64_t ours = value_while_recording(_metadata, self->set, ANY, msr);
	uint64_t wider = ours ^ flipped;

	chain_init(chain, pmcpin_fd(self->set), ANY, 1);
	chain->calls[CHAIN_DEEP][1] = chain_write(msr, &wider, sizeof(wider));
	chain->calls[CHAIN_MIDDLE][0] = chain_write(msr, &ours, sizeof(ours));
	ASSERT_TRUE(run_without_switch(chain, self->set));
	ASSERT_EQ(sizeof(wider), chain->calls[CHAIN_DEEP][1].result);
	ASSERT_EQ(sizeof(ours), chain->calls[CHAIN_MIDDLE][0].result);
}

/* The stack then has the return to user mode, with the kernel's address or all ones. */
TEST_F(lbr_gap, return_from_the_kernel_is_dropped)
{
	struct chain chain;

	run_with_wider_filter(_metadata, self, &chain, self->controls.far);
	EXPECT_TRUE(chain_is_exact(&chain));
}

/* The way to the second write fills the stack, so only what follows MIDDLE is left. */
TEST_F(lbr_gap, branches_of_the_kernel_are_dropped)
{
	struct pmcpin_branches expected;
	struct chain chain;

	run_with_wider_filter(_metadata, self, &chain, self->controls.kernel);
	expected = chain_expect(&chain, CHAIN_END);
	expected.nr = 2;
	EXPECT_TRUE(chain_shows(&chain, &expected, &chain.seen));
}

TEST_HARNESS_MAIN
