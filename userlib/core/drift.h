/* SPDX-License-Identifier: MIT */
/* How far topdown shares may have drifted between two samples; see &pmcpin_page.drift. */
#ifndef PMCPIN_DRIFT_H
#define PMCPIN_DRIFT_H

#include <pmcpin.h>
#include <stdbool.h>

/* An interrupt may change a field of the page between a 32-bit program's two loads. */
static inline uint64_t load_whole(const volatile __u64 *field)
{
	uint64_t value;

	do
		value = *field;
	while (sizeof(long) < sizeof(value) && value != *field);
	return value;
}

/* Here and below, @flags says whose counts are meant, as for PMCPIN_IOC_TOTALS. */
static inline uint64_t drift_on(const struct pmcpin_page *page, uint32_t flags)
{
	return load_whole(flags & PMCPIN_TOTALS_OWN ? &page->drift : &page->total_drift);
}

/* Read the two registers and remember the sample's drift, as a set's owner or as an inheritor. */
struct pmcpin_topdown_sample pmcpin_sample_own(void);
struct pmcpin_topdown_sample pmcpin_sample_inherited(void);

/* The slots and the metrics among a set's counts. */
struct pmcpin_topdown_sample pmcpin_sample_among(const struct pmcpin_set *set, const void *values);

/*
 * If the set has the metrics, remember the sample among its counts. @least is the page's
 * drift from before they were read. Async-signal-safe.
 */
void pmcpin_note_counts(const struct pmcpin_set *set, uint32_t flags, const void *values,
			uint64_t least);

/* Whether a sample is among this thread's latest. */
bool pmcpin_is_noted(const struct pmcpin_topdown_sample *sample);

/* Whether they were read from different sets, or with a reset or a change between them. */
bool pmcpin_known_apart(const struct pmcpin_topdown_sample *before,
			const struct pmcpin_topdown_sample *after);

/* The drift in slots, of which a 255th may have gone to the wrong share. */
double pmcpin_drift_between(const struct pmcpin_topdown_sample *before,
			    const struct pmcpin_topdown_sample *after);

#endif /* PMCPIN_DRIFT_H */
