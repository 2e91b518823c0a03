/* SPDX-License-Identifier: GPL-2.0 */
/* Where a test is running, and what it may do there. */
#ifndef SELFTESTS_MACHINE_H
#define SELFTESTS_MACHINE_H

#include <stdbool.h>

/* The harness's 30 seconds are meant to catch a hang, but a busy host can make a test that slow. */
#ifdef TEST_TIMEOUT_DEFAULT
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120
#endif

/* A user and a group without privilege. */
#define NOBODY 65534

bool in_test_machine(void);

/* The PMU is the model, so counts are exact and tally.h works. */
bool emulated(void);

/* Whether this is the test machine with that --cpu. */
bool machine_is(const char *name);

/* The test may change the machine: PMCPIN_TEST_DISRUPTIVE=1. */
bool disruptive(void);

/*
 * These skip the test, unless it has already failed: SKIP() would erase that. Like ASSERT_*(),
 * they end it from any function that has _metadata.
 */
#define REQUIRE(condition, ...)                             \
	do {                                                \
		if (!(condition)) {                         \
			if (!test_state->failed)            \
				SKIP((void)0, __VA_ARGS__); \
			test_leave();                       \
		}                                           \
	} while (0)

#define REQUIRE_EMULATED()   REQUIRE(emulated(), "needs the emulated PMU")
#define REQUIRE_DISRUPTIVE() REQUIRE(disruptive(), "needs PMCPIN_TEST_DISRUPTIVE=1")

#endif
