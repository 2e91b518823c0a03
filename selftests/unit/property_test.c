// SPDX-License-Identifier: GPL-2.0
/* What holds for random events. PMCPIN_SEED gives other ones. */
#include "kselftest_harness.h"
#include "lists.h"

static const char *const models[] = { "haswell", "skylake", "sapphirerapids", "zen4" };
static struct pmcpin_error why;
static unsigned int seed;

static unsigned int below(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

FIXTURE(seeded) {
};

FIXTURE_SETUP(seeded)
{
	seed = strtoul(getenv("PMCPIN_SEED") ?: "1", NULL, 0);
	TH_LOG("PMCPIN_SEED=%u", seed);
}

FIXTURE_TEARDOWN(seeded)
{
}

static void scramble_case(char *text)
{
	for (; *text; text++)
		if ((*text | 0x20) >= 'a' && (*text | 0x20) <= 'z' && below(2))
			*text ^= 0x20;
}

TEST_F(seeded, all_notations_agree_in_any_case)
{
	for (int round = 0; round < 3000; round++) {
		/* Event 0xfff is the second half of a pair, and is refused. */
		unsigned int code = 1 + below(0xffe), umask = below(256), cmask = below(256);
		unsigned int edge = below(2), inv = below(2), pmc = below(6);
		unsigned long long base = (code & 0xff) | umask << 8 | (code >> 8) * (1ULL << 32);
		unsigned long long config = base | edge << 18 | inv << 23 | cmask << 24;
		struct pmcpin_list *list = new_list("zen4", false);
		char text[512], *end = text;

		end += sprintf(end, "r%llx:k@pmc%u,", config | below(2) * 0x510000, pmc);
		end += sprintf(end, "cpu/event=%#x, umask=%u,cmask=%u,edge=%u%s/k @ pmc%u ,", code,
			       umask, cmask, edge, inv ? ",inv" : "", pmc);
		end += sprintf(end, "r%llx:c=%u:e=%u:i=%u:k=1@pmc%u,", base, cmask, edge, inv, pmc);
		end += sprintf(end, "r%llx:PMC%u:THRESHOLD=%x%s%s:k,", base, pmc, cmask,
			       edge ? ":EDGEDETECT" : "", inv ? ":INVERT" : "");
		sprintf(end, "%02x.%02x.CMSK=%u%s%s.CTR=%u:k label", code, umask, cmask,
			edge ? ".EDG" : "", inv ? ".INV" : "", pmc);
		scramble_case(text);

		ASSERT_EQ(0, pmcpin_list_add(list, text, &why))
		TH_LOG("%s: %s", text, why.text);
		ASSERT_EQ(5, pmcpin_list_count(list));
		for (unsigned int i = 0; i < 5; i++) {
			const struct pmcpin_event *event = pmcpin_list_event(list, i);

			ASSERT_TRUE(event->config == config && event->pin == pmc &&
				    event->flags == PMCPIN_COUNT_KERNEL)
			TH_LOG("event %u of %s", i, text);
		}
		pmcpin_list_free(list);
	}
}

TEST_F(seeded, a_slip_in_a_name_gets_a_suggestion_that_works)
{
	for (int round = 0; round < 100; round++) {
		const char *model = models[below(ARRAY_SIZE(models))];
		struct pmcpin_list *known = new_list(model, true), *list = new_list(model, false);
		char text[128], *suggestion;

		strcpy(text, pmcpin_list_event(known, below(pmcpin_list_count(known)))->name);
		text[below(strlen(text))] = '%';
		ASSERT_EQ(-EINVAL, pmcpin_list_add(list, text, &why));
		suggestion = strstr(why.text, "did you mean '");
		ASSERT_NE(NULL, suggestion)
		TH_LOG("%s", why.text);
		strcpy(text, strtok(strchr(suggestion, '\''), "'"));
		ASSERT_EQ(0, pmcpin_list_add(list, text, &why));
		pmcpin_list_free(known);
		pmcpin_list_free(list);
	}
}

TEST_F(seeded, damaged_text_is_read_whole_or_refused_in_a_sentence)
{
	static const char *const samples[] = {
		"cycles:u@pmc1,{r1a8,branches}:k",
		"cpu/event=0xa3,umask=6,name='a,b'/u",
		"0E.01.CMSK=1.INV stalls\n# note\nr3c",
		"r10e:PMC2:c=1:i,instructions",
	};
	static const char damage[] = ",:@/={}'\"#.\n \r\0\377019rx";
	int nr_accepted = 0, rounds = 2000;

	for (int round = 0; round < rounds; round++) {
		const char *model = round % 5 ? models[below(ARRAY_SIZE(models))] : "arrowlake";
		const char *broken;
		char text[64];
		size_t size = stpcpy(text, samples[below(ARRAY_SIZE(samples))]) - text;
		bool accepted;

		for (int n = 1 + below(2); n; n--)
			text[below(size)] = damage[below(sizeof(damage) - 1)];
		broken = broken_promise(model, text, size, below(2), &accepted);
		ASSERT_EQ(NULL, broken)
		TH_LOG("%s, %s: %s", model, text, broken);
		nr_accepted += accepted;
	}
	EXPECT_GT(nr_accepted, rounds / 50);
	EXPECT_LT(nr_accepted, rounds / 2);
}

/* By Hall's theorem: the events that are confined to some counters need that many seats. */
static int fewest_runs(const struct pmcpin_list *list)
{
	int fewest = 0;

	for (uint32_t counters = 1; counters < 1 << 12; counters++) {
		int seats = __builtin_popcount(counters), confined = 0;
		const struct pmcpin_event *event;

		for (unsigned int i = 0; (event = pmcpin_list_event(list, i)); i++)
			confined += !(~counters & (event->pin == PMCPIN_NO_ECX ?
							   event->general | event->fixed << 8 :
							   1U << event->pin));
		if (confined > fewest * seats)
			fewest = (confined + seats - 1) / seats;
	}
	return fewest;
}

TEST_F(seeded, a_split_has_the_fewest_runs)
{
	static const char *const events[] = {
		"cycles", "instructions", "ref-cycles", "rc4",	    "rc5",	"r8d1",	    "r148",
		"r4a4",	  "r1c0",	  "rc4@pmc0",	"rc4@pmc2", "rc4@pmc3", "rc5@pmc1",
	};
	unsigned int runs[PMCPIN_MAX_EVENTS], again[PMCPIN_MAX_EVENTS];

	for (int round = 0; round < 300; round++) {
		struct pmcpin_list *list = new_list(models[below(3)], false);
		unsigned int nr = 1 + below(40), variety = 4 + below(ARRAY_SIZE(events) - 3);
		int nr_runs;

		for (unsigned int i = 0; i < nr; i++)
			ASSERT_EQ(0, pmcpin_list_add(list, events[below(variety)], &why));
		nr_runs = pmcpin_list_split(list, runs, &why);
		ASSERT_EQ(fewest_runs(list), nr_runs);
		ASSERT_TRUE(runs_fit(list, runs, nr_runs));
		ASSERT_EQ(nr_runs, pmcpin_list_split(list, again, &why));
		ASSERT_EQ(0, memcmp(runs, again, nr * sizeof(*runs)));
		pmcpin_list_free(list);
	}
}

TEST_F(seeded, any_named_events_can_be_split)
{
	unsigned int runs[PMCPIN_MAX_EVENTS];

	for (int round = 0; round < 40; round++) {
		const char *model = models[below(ARRAY_SIZE(models))];
		struct pmcpin_list *known = new_list(model, true), *list = new_list(model, false);

		for (int n = 1 + below(PMCPIN_MAX_EVENTS); n; n--) {
			const struct pmcpin_event *event =
				pmcpin_list_event(known, below(pmcpin_list_count(known)));

			/* The metrics register comes with its slots. */
			if (event->pin == PMCPIN_METRICS && n == 1)
				continue;
			if (event->pin == PMCPIN_METRICS && n--)
				ASSERT_EQ(0, pmcpin_list_add(list, "slots", &why));
			ASSERT_EQ(0, pmcpin_list_add(list, event->name, &why));
		}
		ASSERT_TRUE(runs_fit(list, runs, pmcpin_list_split(list, runs, &why)));
		pmcpin_list_free(known);
		pmcpin_list_free(list);
	}
}

TEST_HARNESS_MAIN
