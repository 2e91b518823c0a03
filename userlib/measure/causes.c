// SPDX-License-Identifier: MIT
/* Whether a sample's counts are right, and why not. */
#include "core/cpuid.h"
#include "core/set.h"
#include "recorder.h"

/* The status word of a sample that a reset interrupted. Ending a sample adds far less to it. */
#define RESET_INSIDE (1U << 31)

/* A narrow counter is written with 32 bits, but counts on and is read with all that it has. */
static uint64_t full_mask(void)
{
	return UINT64_MAX >> (64 - (raw_cpuid(0xa, 0).eax >> 16 & 0xff));
}

static bool is_narrow(const struct pmcpin_assignment *counter)
{
	return counter->width == 32 && counter->ecx < PMCPIN_FIXED(0);
}

/* The page's truncations for a narrow counter; else its count a while ago, if that may be large. */
static uint64_t progress_of(const struct recorder *recorder, unsigned int event)
{
	const volatile struct pmcpin_page *page = recorder->hot.page;

	if (is_narrow(&recorder->events[event].assignment))
		return page->counters[event].truncations;
	return page->long_run ? page->counters[event].saved : 0;
}

void pmcpin_watch_page(struct recorder *recorder, const volatile struct pmcpin_page *page)
{
	recorder->hot.page = page;
	recorder->changes = page->changes;
	recorder->resets = page->resets;
	recorder->good = 2 * PMCPIN_STATE_RUNNING + page->changes;
	recorder->head.plain = recorder->good;
	recorder->head.owner = pmcpin_thread_pointer();

	for (unsigned int i = 0; i < recorder->nr_events; i++) {
		struct pmcpin_assignment *counter = &recorder->events[i].assignment;

		if (is_narrow(counter)) {
			recorder->checks_each = true;
			counter->mask = full_mask();
		}
		recorder->progress[i] = progress_of(recorder, i);
		if (recorder->longest > counter->mask / MOST_PER_TICK)
			recorder->longest = counter->mask / MOST_PER_TICK;
	}
}

/* If no sample is under way, the next begin overwrites the mark. */
void pmcpin_expect_reset(struct recorder *recorder)
{
	((struct pmcpin_raw_sample *)recorder->hot.next)->condition = RESET_INSIDE;
	recorder->resets = recorder->hot.page->resets + 1;
	for (unsigned int i = 0; i < recorder->nr_events; i++)
		if (!is_narrow(&recorder->events[i].assignment))
			recorder->progress[i] = 0;
}

static bool went_backward(const struct recorder *recorder, const struct pmcpin_raw_sample *raw,
			  unsigned int event)
{
	return count_of(recorder, raw, event) > recorder->events[event].assignment.mask / 2;
}

/*
 * Gives back what restoring a narrow counter has cut off inside the sample. @lost times 2^32 went
 * since the sample before. If the count stays below 2^32 even with all of that, it is the only one
 * that is not negative. Returns false if there are several that it could be.
 */
static bool restore_upper_bits(const struct recorder *recorder, struct pmcpin_raw_sample *raw,
			       unsigned int event, uint32_t lost)
{
	uint64_t *counts = (void *)(raw + 1);

	if (!lost || (recorder->hot.page->truncated_at < raw->tsc[0] &&
		      !went_backward(recorder, raw, event)))
		return true;
	counts[event] -= (uint64_t)lost << 32;
	return count_of(recorder, raw, event) <= UINT32_MAX;
}

/* For a sample that a kernel entry hit. @moved is the progress since the last that came here. */
static bool is_in_range(const struct recorder *recorder, struct pmcpin_raw_sample *raw,
			unsigned int event, uint64_t moved)
{
	const struct pmcpin_assignment *counter = &recorder->events[event].assignment;
	bool narrow = is_narrow(counter);

	if (narrow && !restore_upper_bits(recorder, raw, event, (uint32_t)moved))
		return false;
	/* A write that the module has yet to notice may set a counter back. */
	if (went_backward(recorder, raw, event))
		return false;
	if (narrow || recorder->hot.page->disturbed & PMCPIN_DISTURBED_GAP)
		return ticks_of(raw) <= recorder->longest;
	/* Most of that progress may lie before the sample, which is certain if that was short. */
	return moved <= counter->mask / 2 || ticks_of(raw) <= recorder->longest / 64;
}

static bool all_are_in_range(struct recorder *recorder, struct pmcpin_raw_sample *raw)
{
	bool in_range = true;

	for (unsigned int i = 0; i < recorder->nr_events; i++) {
		uint64_t moved = progress_of(recorder, i) - recorder->progress[i];

		recorder->progress[i] += moved;
		if (raw->kernel_entries)
			in_range &= is_in_range(recorder, raw, i, moved);
	}
	return in_range;
}

enum cause pmcpin_find_cause(struct recorder *recorder, struct pmcpin_raw_sample *raw)
{
	const volatile struct pmcpin_page *page = recorder->hot.page;
	uint32_t excess = raw->condition - recorder->good, resets = page->resets, disturbed;
	bool reset, in_range;

	if (!pmcpin_is_owner(&recorder->hot) || !has_owner((const struct pmcpin_page *)page))
		return CAUSE_OTHER_SET;
	if (lacks_module(recorder) && !owns_fallback(recorder->audit.set))
		return CAUSE_OTHER_SET;
	if (!raw->tsc[0])
		return CAUSE_UNPAIRED;
	if (recorder->lack)
		return recorder->lack;
	if (page->changes != recorder->changes)
		return CAUSE_CHANGED;

	/* A request that bypassed pmcpin_reset() came at some time since we last looked. */
	reset = resets != recorder->resets && raw->kernel_entries;
	recorder->resets = resets;
	in_range = all_are_in_range(recorder, raw);
	/* A gap harms only the module's totals. */
	disturbed = page->disturbed;
	recorder->head.plain = recorder->good + (disturbed & PMCPIN_DISTURBED_GAP);
	disturbed &= ~PMCPIN_DISTURBED_GAP;

	if (reset || excess > RESET_INSIDE / 2)
		return CAUSE_RESET;
	if (disturbed & NOTICED_LATE)
		return late_cause(disturbed);
	if (disturbed & PMCPIN_DISTURBED_OFF_PMU)
		return CAUSE_OFF_PMU;
	if (disturbed)
		return disturbed == PMCPIN_DISTURBED_CORE_TYPE ? CAUSE_CORE_TYPE : CAUSE_DISTURBED;
	if (excess & ~PMCPIN_DISTURBED_GAP)
		return CAUSE_STOPPED;
	return in_range ? CAUSE_NONE : CAUSE_OUT_OF_RANGE;
}
