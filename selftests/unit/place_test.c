// SPDX-License-Identifier: GPL-2.0
/* Which counter each event is given. */
#include "cpus.h"
#include "core/error.h"
#include "kselftest_harness.h"

/* The counters in the order of the events, or the error. */
static const char *placed(struct pmcpin_info cpu, const char *events)
{
	struct outcome o = resolve(cpu, events);
	static char text[256];
	char *end = text;

	if (o.err)
		return strcpy(text, o.why.text);
	for (unsigned int i = 0; i < o.list->nr; i++)
		end += sprintf(end, "%s%s", i ? " " : "",
			       pmcpin_counter_name(o.list->counters[i].ecx).text);
	return text;
}

TEST(fixed_counters_are_preferred)
{
	EXPECT_STREQ("pmc0 fixed1 fixed0 fixed2 pmc1",
		     placed(skylake(), "branches,cycles,instructions,ref-cycles,instructions:k"));
	EXPECT_STREQ("pmc0 pmc1", placed(amd(0x17, 0x31), "cycles,instructions"));
}

TEST(pins_win_wherever_they_are_in_the_list)
{
	EXPECT_STREQ("pmc1 pmc2 pmc0 fixed0",
		     placed(skylake(), "branches,instructions,r1@pmc0,instructions@fixed0"));
}

TEST(an_event_moves_aside_for_one_with_no_choice)
{
	EXPECT_STREQ("pmc0 fixed0", placed(skylake(), "instructions,r100"));
}

TEST(withheld_counters_and_holes_are_avoided)
{
	struct pmcpin_info cpu = skylake();

	cpu.cores[0].general = 0xd;
	cpu.cores[0].general_withheld = 0x1;
	cpu.cores[0].fixed_withheld = 0x2;
	EXPECT_STREQ("pmc2 pmc3", placed(cpu, "cycles,branches"));
	EXPECT_NE(NULL, strstr(placed(cpu, "r1,r2,r3"), "is using pmc0;"));
}

TEST(what_cannot_be_placed_is_refused)
{
	static const struct {
		const char *events, *words;
		int reason, index;
	} refusals[] = {
		{ "r1,r2@pmc4",
		  "pmc4 for 'r2', only 4 general and 3 fixed; choose from pmc0-pmc3, fixed0-fixed2",
		  PMCPIN_REASON_NO_COUNTER, 1 },
		{ "cycles@pmc33", "no counter pmc33 ", PMCPIN_REASON_NO_COUNTER, 0 },
		{ "r1@pmc1,r2,r3@pmc1", "'r1' and 'r3' are both on pmc1;",
		  PMCPIN_REASON_COUNTER_TWICE, 2 },
		{ "cycles@fixed0", "choose from pmc0-pmc3, fixed1", PMCPIN_REASON_WRONG_COUNTER,
		  0 },
		{ "ref-cycles@pmc0", "choose from fixed2", PMCPIN_REASON_WRONG_COUNTER, 0 },
		{ "r1,r2,r3,r4,r5", "for 'r5', which needs one of pmc0-pmc3;",
		  PMCPIN_REASON_NO_ROOM, 4 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct outcome o = resolve(skylake(), refusals[i].events);

		EXPECT_EQ(refusals[i].reason, o.why.reason);
		EXPECT_EQ(refusals[i].index, o.why.index);
		EXPECT_NE(NULL, strstr(o.why.text, refusals[i].words))
		TH_LOG("%s", o.why.text);
	}
}

TEST(a_pair_takes_an_even_counter_and_the_next)
{
	struct pmcpin_info zen = amd(0x17, 0x31);

	EXPECT_STREQ("pmc2 pmc0 pmc3", placed(zen, "r1,rff03,r2"));
	EXPECT_STREQ("pmc1 pmc4 pmc2 pmc0", placed(zen, "r1@pmc1,r103,r203@pmc2,r2"));
	EXPECT_STREQ("pmc0 pmc1", placed(zen, "r100000003,r1"));
	EXPECT_STREQ("pmc0 pmc1", placed(amd(0x10, 0), "r3,r1"));
	EXPECT_NE(NULL, strstr(placed(zen, "r3@pmc1"), "choose from pmc0, pmc2, pmc4"));
	EXPECT_NE(NULL, strstr(placed(zen, "r3@pmc2,r1@pmc3"), "too, where 'r1' is pinned"));
	EXPECT_EQ(-ENOSPC, resolve(zen, "r3,r3,r3,r1").err);
	EXPECT_EQ(-ENOSPC, resolve(zen, "r3,r1@pmc0,r1@pmc3,r1@pmc5").err);
	zen.cores[0].general_withheld = 0x2;
	EXPECT_STREQ("pmc2", placed(zen, "r3"));
	zen.cores[0].general = 0x1f;
	EXPECT_EQ(-ENOSPC, resolve(zen, "r3,r3").err);
}

TEST(family_15_has_its_constraints)
{
	static const struct {
		const char *event;
		uint32_t counters;
	} events[] = {
		{ "cycles", 0x07 },	  { "instructions", 0x3f },
		{ "cache-misses", 0x07 }, { "stalled-cycles-frontend", 0x07 },
		{ "rf00", 0x38 },	  { "r1100", 0x08 },
		{ "r104", 0x38 },	  { "r304", 0x08 },
		{ "r2e", 0x09 },	  { "r131", 0x07 },
		{ "r1000000c0", 0x38 },	  { "r100000087", 0x01 },
		{ "rdb", 0x3f },	  { "r41", 0x3f },
	};
	struct pmcpin_info cpu = amd(0x15, 2);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct outcome o = resolve(cpu, events[i].event);

		ASSERT_EQ(0, o.err);
		EXPECT_EQ(events[i].counters, o.entries[0].event.general)
		TH_LOG("%s", events[i].event);
		EXPECT_FALSE(o.entries[0].event.traits & PMCPIN_EVENT_UNCHECKED);
	}
	EXPECT_EQ(PMCPIN_REASON_NO_EVENT, resolve(cpu, "r331").why.reason);
	EXPECT_EQ(PMCPIN_REASON_NO_EVENT, resolve(cpu, "re0").why.reason);
	cpu.cores[0].general = 0xf;
	EXPECT_TRUE(resolve(cpu, "r76@pmc3").entries[0].event.traits & PMCPIN_EVENT_UNCHECKED);
}

TEST(an_unknown_model_is_placed_by_its_masks)
{
	struct pmcpin_info cpu = intel(0xfe);

	cpu.cores[0].general = 0x80000001;
	cpu.cores[0].fixed = 0x8077;
	EXPECT_STREQ("pmc0 pmc31 fixed4 fixed5 fixed6 fixed15",
		     placed(cpu, "r1,r2,topdown-bad-spec,topdown-fe-bound,topdown-retiring,r1000"));
	EXPECT_EQ(PMCPIN_EVENT_UNCHECKED, resolve(cpu, "r1").entries[0].event.traits);
	EXPECT_EQ(0, resolve(cpu, "r500").entries[0].event.traits);
	EXPECT_EQ(PMCPIN_REASON_NO_EVENT, resolve(cpu, "slots").why.reason);
}

TEST(a_counter_left_to_tsx_is_explained)
{
	struct pmcpin_info cpu = skylake();

	cpu.cores[0].general = 0x7;
	cpu.cores[0].features = PMCPIN_CORE_TSX;
	EXPECT_EQ(PMCPIN_REASON_TSX, resolve(cpu, "cycles@pmc3").why.reason);
	EXPECT_EQ(PMCPIN_REASON_NO_COUNTER, resolve(cpu, "cycles@pmc4").why.reason);
}

static bool fits(const struct pmcpin_entry *events, unsigned int n, uint64_t taken)
{
	if (!n)
		return true;
	for (uint64_t left = legal_counters(&events->event) & ~taken; left; left &= left - 1)
		if (fits(events + 1, n - 1, taken | (left & -left)))
			return true;
	return false;
}

/* Against trying everything, with random masks of legal counters. */
TEST(whatever_can_fit_does)
{
	struct pmcpin_info cpu = skylake();
	unsigned int seed = 1, fitted = 0, rounds = 20000;

	for (unsigned int round = 0; round < rounds; round++) {
		struct pmcpin_entry entries[7] = { 0 };
		struct pmcpin_group list = { .nr = 1 + rand_r(&seed) % 7 };
		uint64_t used = 0;
		bool expected;

		for (unsigned int i = 0; i < list.nr; i++) {
			uint64_t bits = rand_r(&seed);

			bits &= bits >> 8;
			entries[i].event = (struct pmcpin_event){
				.name = "",
				.pin = PMCPIN_NO_ECX,
				.general = bits & 0xf,
				.fixed = bits >> 4 & 7,
			};
		}
		expected = fits(entries, list.nr, 0);
		ASSERT_EQ(expected ? 0 : -ENOSPC,
			  pmcpin_group_place(&list, entries, &cpu, 0, NULL));
		for (unsigned int i = 0; expected && i < list.nr; i++) {
			uint64_t mask = counter_mask(list.counters[i].ecx);

			ASSERT_NE(0, mask & legal_counters(&entries[i].event) & ~used);
			used |= mask;
		}
		fitted += expected;
	}
	EXPECT_GT(fitted, rounds / 4);
	EXPECT_LT(fitted, rounds * 3 / 4);
}

TEST_HARNESS_MAIN
