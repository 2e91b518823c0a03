// SPDX-License-Identifier: GPL-2.0
/* A program of raw sets. build.mk links it with all of core/ and util/, and with nothing else. */
#include "module.h"

static const struct pmcpin_counter counters[] = { { .ecx = 2, .config = 0xc4 },
						  { .config = 0x1c0 } };

TEST(a_raw_set_is_read_and_totalled)
{
	uint64_t value;

	ASSERT_EQ(0, pmcpin_open_raw(&set, counters, 1, 0, &why));
	EXPECT_STREQ("rc4", pmcpin_name(set, 0));
	ASSERT_EQ(0, pmcpin_read(set, &value, 1));
	EXPECT_EQ(100, value);
	ASSERT_EQ(0, pmcpin_totals(set, &value, 1, &why));
	EXPECT_EQ(777, value);
	EXPECT_EQ(0, pmcpin_close(set));
}

TEST(refusals_name_the_event_and_its_counters)
{
	EXPECT_EQ(-EINVAL, pmcpin_open_raw(&set, counters, 2, 0, &why));
	EXPECT_STREQ("pmc0 cannot count 'r1c0'; choose from pmc1", why.text);
	module.refusal = (struct pmcpin_request){ .reason = PMCPIN_REASON_EVENT };
	EXPECT_EQ(-EINVAL, pmcpin_open_raw(&set, counters, 1, 0, &why));
	EXPECT_STREQ("'rc4' cannot be counted correctly on this CPU; count it with perf", why.text);
}

TEST(a_refused_change_keeps_the_events)
{
	const struct pmcpin_counter other = { .ecx = 1, .config = 0xc5 };

	ASSERT_EQ(0, pmcpin_open_raw(&set, counters, 1, 0, &why));
	for (int round = 0; round < 3; round++) {
		EXPECT_EQ(-EINVAL, pmcpin_change_raw(set, counters, 2, &why));
		EXPECT_EQ(1, pmcpin_count(set));
		EXPECT_STREQ(round ? "rc5" : "rc4", pmcpin_name(set, 0));
		ASSERT_EQ(0, pmcpin_change_raw(set, &other, 1, &why));
	}
}

TEST_HARNESS_MAIN
