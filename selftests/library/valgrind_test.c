// SPDX-License-Identifier: GPL-2.0
/* One binary runs with and without Valgrind, and only there does the library handle SIGILL. */
#include "kselftest_harness.h"
#include "lib/beside.h"
#include "lib/device.h"
#include "lib/peer.h"
#include "lib/rdpmc.h"

#define MEMCHECK "valgrind -q --error-exitcode=9 --leak-check=full --errors-for-leak-kinds=all"

#define MAX_SLOWDOWN 200 /* instructions of memcheck's for each of the program's */
#define SLOW	     600 /* seconds */

FIXTURE(program) {
	int handler_replaced, branches_refused;
	unsigned long per_turn;
};

FIXTURE_SETUP(program)
{
	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
}

FIXTURE_TEARDOWN(program)
{
}

static void run(struct __test_metadata *_metadata, struct _test_data_program *self,
		const char *prefix)
{
	char command[PATH_MAX + 128], line[256];
	FILE *output;

	snprintf(command, sizeof(command), "%s '%s' 2>&1", prefix, beside_test("every-read"));
	output = popen(command, "r");
	ASSERT_NE(NULL, output);
	while (fgets(line, sizeof(line), output)) {
		if (sscanf(line, "%d %lu %d", &self->handler_replaced, &self->per_turn,
			   &self->branches_refused) != 3)
			TH_LOG("%.*s", (int)strcspn(line, "\n"), line);
	}
	ASSERT_EQ(0, pclose(output));
}

TEST_F(program, keeps_its_sigill_handler_outside_valgrind)
{
	run(_metadata, self, "");
	EXPECT_FALSE(self->handler_replaced);
	EXPECT_FALSE(self->branches_refused);
	EXPECT_EQ(general_event(EVENT_INSTRUCTIONS)->per_turn, self->per_turn);
}

TEST_F_TIMEOUT(program, runs_clean_and_counts_under_memcheck, SLOW)
{
	unsigned int native = general_event(EVENT_INSTRUCTIONS)->per_turn;

	REQUIRE(in_test_machine() || !system("command -v valgrind >/dev/null"), "needs Valgrind");
	run(_metadata, self, MEMCHECK);
	EXPECT_TRUE(self->handler_replaced);
	EXPECT_TRUE(self->branches_refused);
	TH_LOG("a turn of %u instructions counts as %lu", native, self->per_turn);
	EXPECT_LT(native, self->per_turn);
	EXPECT_GT(native * MAX_SLOWDOWN, self->per_turn);
}

static long can_rdpmc(void *unused)
{
	return pmcpin_can_rdpmc();
}

#define EXPECT_GRANT(expected)                           \
	do {                                             \
		bool granted_ = (expected);              \
		EXPECT_EQ(granted_, pmcpin_can_rdpmc()); \
		EXPECT_EQ(granted_, !rdpmc_faults(0));   \
	} while (0)

TEST(can_rdpmc_knows_an_inheritor)
{
	struct pmcpin_set *set;
	int status;

	REQUIRE_DEVICE();
	ASSERT_EQ(0, pmcpin_open(&set, "instructions", PMCPIN_INHERIT, NULL));
	if (!fork())
		_exit(!pmcpin_can_rdpmc() || rdpmc_faults(pmcpin_ecx(set, 0)));
	ASSERT_GT(wait(&status), 0);
	EXPECT_EQ(0, status);
}

TEST(can_rdpmc_tells_the_truth)
{
	struct pmcpin_set *set;
	struct peer *thread;

	REQUIRE_DEVICE();
	REQUIRE_RDPMC_CLOSED();
	EXPECT_GRANT(false);
	ASSERT_EQ(0, pmcpin_open(&set, "instructions", PMCPIN_DETACHED, NULL));
	EXPECT_GRANT(false);
	ASSERT_EQ(0, pmcpin_attach(set, NULL));
	EXPECT_GRANT(true);
	ASSERT_EQ(0, pmcpin_stop(set));
	EXPECT_GRANT(true);

	thread = peer_new(NULL, PEER_THREAD);
	EXPECT_FALSE(peer_run(thread, can_rdpmc, NULL));
	EXPECT_FALSE(peer_has_grant(thread));

	ASSERT_EQ(0, device_request(pmcpin_fd(set), PMCPIN_IOC_DESTROY, NULL));
	EXPECT_GRANT(false);
	ASSERT_EQ(0, pmcpin_close(set));
	EXPECT_GRANT(false);
}

TEST_HARNESS_MAIN
