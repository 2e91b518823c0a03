/* SPDX-License-Identifier: MIT */
/* Taking topdown samples, and noting how far their shares have drifted; see &pmcpin_page.drift. */
#ifndef PMCPIN_CORE_TOPDOWN_H
#define PMCPIN_CORE_TOPDOWN_H

#include <pmcpin.h>

/* What pmcpin_topdown_read() gives for a disturbed set. No real shares add up to so much. */
#define DISTURBED_METRICS UINT64_MAX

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

#endif /* PMCPIN_CORE_TOPDOWN_H */
