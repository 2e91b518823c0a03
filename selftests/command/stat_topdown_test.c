// SPDX-License-Identifier: GPL-2.0
/* pmcpin stat --topdown. */
#include "lib/command.h"

/* The shares of known-loop's slots, in 28ths, by the weights of the emulated PMU. */
static const int loop_shares[PMCPIN_NR_SHARES] = { 8, 4, 10, 6, 2, 6, 1, 3, 7, 3, 3, 3 };

static bool is_share(double seen, unsigned int share)
{
	double miss = seen - loop_shares[share] / 28.0;

	if (emulated() ? miss > -0.01 && miss < 0.01 : seen >= 0 && seen <= 1)
		return true;
	ksft_print_msg("%s is %f\n", pmcpin_share_name(share), seen);
	return false;
}

static double real_after(const char *text)
{
	return shows("%s", text) ? strtod(strstr(printed, text) + strlen(text), NULL) : -1;
}

static void check_topdown(struct __test_metadata *_metadata, unsigned int nr_shares)
{
	ASSERT_EQ(0, shell(STAT "--topdown -r 2 --csv -o - known-loop"));
	EXPECT_EQ(nr_shares, times_printed(",metrics,"));
	for (unsigned int i = 0; i < nr_shares; i++)
		EXPECT_TRUE(is_share(csv_cell(pmcpin_share_name(i), 0, CSV_RATIO) / 100, i));

	ASSERT_EQ(0, shell(JSON "--topdown three-of %s", beside_test("known-loop")));
	EXPECT_TRUE(counts(3 * KNOWN_LOOP + THREE_OF, first_count()));
	EXPECT_EQ(nr_shares > 4 ? 2 : 1, json_integer(printed, "topdown.level"));
	EXPECT_EQ(0, json_count(printed, "counters.*.name", "'topdown-metrics'"));
	for (unsigned int i = 0; i < nr_shares; i++) {
		double share = json_real(printed, "topdown.shares.%s", pmcpin_share_name(i));

		EXPECT_TRUE(is_share(share, i));
	}

	ASSERT_EQ(0, shell(STAT "--topdown known-loop 2>&1"));
	EXPECT_TRUE(is_share(real_after(" points:\n") / 100, PMCPIN_RETIRING));
	EXPECT_TRUE(shows("%% backend_bound\n"));
}

TEST_F(command, topdown_is_shown_in_every_form_or_refused)
{
	uint32_t features = device_core().features;

	if (features & PMCPIN_CORE_TOPDOWN_1) {
		check_topdown(_metadata, features & PMCPIN_CORE_TOPDOWN_2 ? PMCPIN_NR_SHARES : 4);
		EXPECT_EQ(125, shell(STAT "--topdown -C %d -I 10 true 2>&1", cpu_number(0)));
		EXPECT_TRUE(shows("topdown goes with neither"));
	} else {
		EXPECT_EQ(125, shell(STAT "--topdown echo ran 2>&1"));
		EXPECT_TRUE(shows(" no topdown metrics"));
		EXPECT_EQ(1, times_printed("\n"));
	}
}

TEST_HARNESS_MAIN
