/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture that takes samples in each way that a program can, and what to expect of them. */
#ifndef SELFTESTS_RECORDER_WAYS_H
#define SELFTESTS_RECORDER_WAYS_H

#include "kselftest_harness.h"
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/refusal.h"
#include "lib/settings.h"
#include "lib/workload.h"
#include "released_recorder.h"

#define TURNS 1000

FIXTURE(way) {
	struct pmcpin_set *set;
	struct pmcpin_recorder *recorder;
	struct pmcpin_error why;
};

FIXTURE_VARIANT(way) {
	void (*begin)(struct pmcpin_recorder *recorder);
	void (*end)(struct pmcpin_recorder *recorder, uint64_t tag);
};

FIXTURE_VARIANT_ADD(way, plain) { pmcpin_record_begin, pmcpin_record_end };
FIXTURE_VARIANT_ADD(way, branches) { pmcpin_record_begin_branches, pmcpin_record_end_branches };
FIXTURE_VARIANT_ADD(way, released) { released_begin, released_end };

FIXTURE_SETUP(way)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, cpu_pin(0));
}

FIXTURE_TEARDOWN_PARENT(way)
{
	EXPECT_EQ(0, settings_restore());
}

#define NEW(...)                                                                               \
	do {                                                                                   \
		struct pmcpin_recorder_options options = { sizeof(options), __VA_ARGS__ };     \
		pmcpin_recorder_free(self->recorder);                                          \
		ASSERT_EQ(0, pmcpin_recorder_new(&self->recorder, self->set, &options, NULL)); \
	} while (0)

#define SAMPLE(tag, ...)                           \
	do {                                       \
		variant->begin(self->recorder);    \
		__VA_ARGS__;                       \
		variant->end(self->recorder, tag); \
	} while (0)

static inline struct pmcpin_sample sample_at(const struct pmcpin_recorder *recorder, uint64_t index)
{
	struct pmcpin_sample sample = { .tag = UINT64_MAX };

	pmcpin_recorder_get(recorder, index, &sample);
	return sample;
}

/* A bit for the tag of each sample that has counts. */
static inline unsigned int counted_tags(const struct pmcpin_recorder *recorder)
{
	struct pmcpin_sample sample;
	unsigned int tags = 0;

	for (uint64_t i = 0; !pmcpin_recorder_get(recorder, i, &sample); i++)
		if (sample.counted || sample.counts[0])
			tags |= 1U << sample.tag;
	return tags;
}

/* The first finding. */
#define EXPECT_FOUND(cause, cure)                                                   \
	do {                                                                        \
		EXPECT_EQ(-EIO, pmcpin_recorder_check(self->recorder, &self->why)); \
		EXPECT_TRUE(gives_cause_and_cure(self->why.text, cause, cure));     \
	} while (0)

#endif
