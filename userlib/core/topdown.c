// SPDX-License-Identifier: MIT
/*
 * Reading and decoding the topdown metrics. Each byte is a share of all the slots so far, in
 * 255ths, so a region's share is a difference of two products. Intel does not say how a byte is
 * rounded, so each is taken to be off by up to one.
 */
#include <errno.h>

#include "drift.h"
#include "set.h"

/* What pmcpin_topdown_read() gives for a disturbed set. No real shares add up to so much. */
#define DISTURBED_METRICS UINT64_MAX

#define WHOLE	    255
#define NR_LEVEL_1  4
#define MEANINGLESS 0.5 /* an error with which a share could be anything */

static const char contradiction[] =
	"the samples contradict each other; take both from one set, with no reset between";

static const struct pmcpin_topdown_sample zero;

/* The registers no longer cover all that has happened since the reset. */
static __attribute__((noinline)) struct pmcpin_topdown_sample read_long_run(void)
{
	uint64_t values[PMCPIN_MAX_COUNTERS] = { 0 };

	pmcpin_read(pmcpin_owned, values, PMCPIN_MAX_COUNTERS);
	return pmcpin_sample_among(pmcpin_owned, values);
}

struct pmcpin_topdown_sample pmcpin_topdown_read(void)
{
	const struct pmcpin_page *page = pmcpin_owned->page;
	struct pmcpin_topdown_sample sample;

	if (!has_owner(page))
		return pmcpin_sample_inherited();
	sample = page->long_run ? read_long_run() : pmcpin_sample_own();
	if (page->disturbed)
		sample.metrics = DISTURBED_METRICS;
	return sample;
}

static unsigned int byte_of(const struct pmcpin_topdown_sample *sample, unsigned int byte)
{
	return sample->metrics >> 8 * byte & 0xff;
}

static bool adds_up(const struct pmcpin_topdown_sample *sample)
{
	double drift = pmcpin_drift_between(&zero, sample) / (double)(sample->slots ?: 1);
	double slack = NR_LEVEL_1 * (1 + drift);
	unsigned int sum = 0;

	for (unsigned int i = 0; i < NR_LEVEL_1; i++)
		sum += byte_of(sample, i);
	return sum >= WHOLE - slack && sum <= WHOLE + slack;
}

static double slots_in(const struct pmcpin_topdown_sample *sample, unsigned int byte)
{
	return (double)sample->slots * byte_of(sample, byte) / WHOLE;
}

static int no_region(struct pmcpin_error *why, const char *sentence)
{
	return pmcpin_fail(why, ERANGE, PMCPIN_REASON_REGION, -1, "%s", sentence);
}

static const char too_short[] =
	"a region of %llu slots is lost in the %llu before it; call pmcpin_reset() ahead of it";
static const char drifted[] =
	"migrations or other sets have blurred the shares; pin and reset, or use PMCPIN_NO_RDPMC";
static const char forgotten[] =
	"a set has drifted, and these are not the thread's latest samples; decode regions at once";
static const char no_slots[] =
	"no slots lie between the samples; take them in order, running, with no reset between";
static const char not_shares[] =
	"a sample's shares do not add up; read a running set's metrics, and never subtract them";

int pmcpin_topdown_decode(struct pmcpin_topdown *result, const struct pmcpin_topdown_sample *before,
			  const struct pmcpin_topdown_sample *after, unsigned int level,
			  struct pmcpin_error *why)
{
	struct pmcpin_topdown region = { .nr_shares = level == 2 ? PMCPIN_NR_SHARES : NR_LEVEL_1 };
	double slots, error;

	before = before ?: &zero;
	if (level != 1 && level != 2)
		return pmcpin_fail(why, EINVAL, PMCPIN_REASON_MALFORMED, -1,
				   "there is no topdown level %u; open %s, and ask for 1 or 2",
				   level, PMCPIN_TOPDOWN_EVENTS);
	if (after->metrics == DISTURBED_METRICS)
		return no_region(why, "the set was disturbed; call pmcpin_totals() for the reason");
	if (after->slots <= before->slots)
		return no_region(why, no_slots);
	if (pmcpin_known_apart(before, after))
		return no_region(why, contradiction);
	if (!adds_up(after) || (before->metrics && !adds_up(before)))
		return no_region(why, not_shares);

	/* Just after a reset the register may be empty: its slots could then be in any share. */
	region.slots = after->slots - before->slots;
	slots = (double)region.slots;
	error = (double)after->slots / WHOLE +
		(double)before->slots / (before->metrics ? WHOLE : 1);
	error /= slots;
	if (error * level >= MEANINGLESS)
		return pmcpin_fail(why, ERANGE, PMCPIN_REASON_REGION, -1, too_short,
				   (unsigned long long)region.slots,
				   (unsigned long long)before->slots);
	error += pmcpin_drift_between(before, after) / WHOLE / slots;
	if (error * level >= MEANINGLESS)
		return no_region(why, pmcpin_is_noted(after) ? drifted : forgotten);

	for (unsigned int i = 0; i < NR_LEVEL_1; i++) {
		unsigned int high = NR_LEVEL_1 + i, part = NR_LEVEL_1 + 2 * i;

		region.shares[i] = (slots_in(after, i) - slots_in(before, i)) / slots;
		region.errors[i] = error;
		if (level == 1)
			continue;
		region.shares[part] = (slots_in(after, high) - slots_in(before, high)) / slots;
		region.errors[part] = error;
		region.shares[part + 1] = region.shares[i] - region.shares[part];
		region.errors[part + 1] = 2 * error;
	}
	for (unsigned int i = 0; i < region.nr_shares; i++) {
		double *share = &region.shares[i];

		/* Only level 1 is a partition: the CPU may overstate a part of a share. */
		if (i < NR_LEVEL_1 && (*share < -error || *share > 1 + error))
			return no_region(why, contradiction);
		*share = *share < 0 ? 0 : *share > 1 ? 1 : *share;
	}
	*result = region;
	return 0;
}

unsigned int pmcpin_topdown_level(const struct pmcpin_set *set)
{
	for (unsigned int i = 0; i < set->group->nr; i++) {
		const struct pmcpin_counter *counter = &set->group->counters[i];
		const struct pmcpin_core_info *core;
		const struct pmcpin_cpu *cpu;
		struct pmcpin_cpu room;

		if (counter->ecx != PMCPIN_METRICS)
			continue;
		if (pmcpin_cached_cpu(set->fd, &cpu, &room, NULL))
			return 1;
		core = pmcpin_core_of(&cpu->info, PMCPIN_COUNT_TYPE(counter->flags));
		return core && core->features & PMCPIN_CORE_TOPDOWN_2 ? 2 : 1;
	}
	return 0;
}

const char *pmcpin_share_name(unsigned int share)
{
	static const char names[PMCPIN_NR_SHARES][20] = {
		[PMCPIN_RETIRING] = "retiring",
		[PMCPIN_BAD_SPECULATION] = "bad_speculation",
		[PMCPIN_FRONTEND_BOUND] = "frontend_bound",
		[PMCPIN_BACKEND_BOUND] = "backend_bound",
		[PMCPIN_HEAVY_OPERATIONS] = "heavy_operations",
		[PMCPIN_LIGHT_OPERATIONS] = "light_operations",
		[PMCPIN_BRANCH_MISPREDICTS] = "branch_mispredicts",
		[PMCPIN_MACHINE_CLEARS] = "machine_clears",
		[PMCPIN_FETCH_LATENCY] = "fetch_latency",
		[PMCPIN_FETCH_BANDWIDTH] = "fetch_bandwidth",
		[PMCPIN_MEMORY_BOUND] = "memory_bound",
		[PMCPIN_CORE_BOUND] = "core_bound",
	};

	return share < PMCPIN_NR_SHARES ? names[share] : NULL;
}
