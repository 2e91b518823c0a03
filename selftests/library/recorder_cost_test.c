// SPDX-License-Identifier: GPL-2.0
/* However a sample is taken and compiled, its counts are exact, and fewer events cost no more. */
#include <sys/param.h>

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/plan.h"
#include "lib/seeded.h"
#include "lib/tally.h"
#include "recorder/forms.h"
#include "released_recorder.h"

#define WAY	  "other"
#define TURNS	  1000
#define MAX_FORMS 40

static struct form {
	const char *name;
	take_fn *take;
} forms[MAX_FORMS];
static unsigned int nr_forms;

void add_form(const char *name, take_fn *take)
{
	CHECK(nr_forms < MAX_FORMS, "there is no room for %s", name);
	forms[nr_forms++] = (struct form){ name, take };
}

/* The library's symbols, which other languages call. */
void symbol_begin(struct pmcpin_recorder *recorder) __asm__("pmcpin_record_begin");
void symbol_end(struct pmcpin_recorder *recorder, uint64_t tag) __asm__("pmcpin_record_end");

DEFINE_FORM(symbols, symbol_begin, symbol_end)
DEFINE_FORM(released, released_begin, released_end)

FIXTURE(forms) {
	struct plan plan;
	struct pmcpin_set *set;
	struct pmcpin_recorder *recorder;
};

FIXTURE_SETUP(forms)
{
	REQUIRE_DEVICE();
	ASSERT_LE(9, nr_forms);
	ASSERT_EQ(0, cpu_pin(0));
	ASSERT_EQ(0, plan_all(&self->plan, 0));
}

FIXTURE_TEARDOWN(forms)
{
}

/* A fresh set for the plan, and a recorder on it. */
static int renew(struct _test_data_forms *self, unsigned int keep)
{
	struct pmcpin_recorder_options options = { sizeof(options), keep, 2 };

	pmcpin_recorder_free(self->recorder);
	return pmcpin_close(self->set)			     ?:
		       plan_open(&self->plan, &self->set, 0) ?:
		       pmcpin_recorder_new(&self->recorder, self->set, &options, NULL);
}

TEST_F(forms, count_exactly_with_any_number_of_events)
{
	for (; self->plan.nr; self->plan.nr--) {
		ASSERT_EQ(0, renew(self, PMCPIN_KEEP_ALL));
		for (struct form *form = forms; form < forms + nr_forms; form++) {
			/* Or a count that the last form left in the row would pass. */
			unsigned long turns = TURNS + (form - forms);
			struct pmcpin_sample full, empty;

			pmcpin_recorder_clear(self->recorder);
			form->take(self->recorder, turns);
			form->take(self->recorder, 0);
			ASSERT_EQ(0, pmcpin_recorder_get(self->recorder, 0, &full));
			ASSERT_EQ(0, pmcpin_recorder_get(self->recorder, 1, &empty));
			ASSERT_EQ(turns, full.tag);
			ASSERT_EQ(0, empty.tag);
			for (unsigned int i = 0; i < self->plan.nr; i++) {
				const struct event *event = self->plan.events[i];
				uint64_t count = full.counts[i];

				ASSERT_TRUE(count_is_about_turns(event, turns, count) &&
					    count_is_turns(event, turns, count - empty.counts[i]))
				TH_LOG("%s, event %u of %u", form->name, i, self->plan.nr);
			}
		}
	}
}

/* Of an empty sample. A page fault or an interrupt only adds, so the least of some is exact. */
static struct tally cost_of(const struct form *form, struct pmcpin_recorder *recorder)
{
	struct tally least = { .user = UINT32_MAX, .rdpmcs = UINT32_MAX };

	for (int i = 0; i < 10; i++) {
		struct tally tally;

		pmcpin_recorder_clear(recorder);
		tally = tally_now();
		form->take(recorder, 0);
		tally = tally_since(&tally);
		least.user = MIN(least.user, tally.user);
		least.rdpmcs = MIN(least.rdpmcs, tally.rdpmcs);
	}
	return least;
}

TEST_F(forms, cost_no_more_with_fewer_than_four_events)
{
	uint32_t of_four[MAX_FORMS];

	REQUIRE_EMULATED();
	ASSERT_LE(4, self->plan.nr);
	for (unsigned int keep = 0; keep <= PMCPIN_KEEP_WORST_CLEAN; keep++) {
		for (self->plan.nr = 4; self->plan.nr; self->plan.nr--) {
			ASSERT_EQ(0, renew(self, keep));
			for (unsigned int i = 0; i < nr_forms; i++) {
				struct tally cost = cost_of(&forms[i], self->recorder);

				if (self->plan.nr == 4)
					of_four[i] = cost.user;
				EXPECT_EQ(2 * self->plan.nr, cost.rdpmcs);
				EXPECT_LE(cost.user, of_four[i])
				TH_LOG("%s, %u events, keep %u", forms[i].name, self->plan.nr,
				       keep);
			}
		}
	}
}

TEST_HARNESS_MAIN
