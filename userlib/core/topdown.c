// SPDX-License-Identifier: MIT
/*
 * Reading and decoding the topdown metrics. Each byte is a share of all the slots so far, in
 * 255ths, so a region's share is a difference of two products. Intel does not say how a byte is
 * rounded, so each is taken to be off by up to one.
 *
 * When the module has to write the metrics back, the CPU loses all but 8 bits of each
 * share. A sample has no room to say how often that has happened, so each thread
 * remembers it for its latest samples. Any other is taken to be as bad as the worst
 * that the process has seen.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "set.h"

/* What pmcpin_topdown_read() gives for a disturbed set. No real shares add up to so much. */
#define DISTURBED_METRICS UINT64_MAX

#define WHOLE	    255
#define NR_NOTES    8
#define NR_LEVEL_1  4
#define MEANINGLESS 0.5 /* an error with which a share could be anything */

static const char contradiction[] =
	"the samples contradict each other; take both from one set, with no reset between";

static const struct pmcpin_topdown_sample zero;

struct note {
	struct pmcpin_topdown_sample sample;
	uint64_t least, most; /* drift */
	uint64_t run;	      /* see run_of(); zero for an inheritor */
};

/* For the TLS model, see pmcpin_owned. */
static __thread struct {
	unsigned int next;
	volatile struct note notes[NR_NOTES];
	uint64_t switches, drift; /* of an inheritor, up to its last sample */
} latest __attribute__((tls_model("initial-exec")));

/* The most drift per slot that the process has seen. */
static _Atomic float worst;

/* An identifier that differs between sets, and across a reset or a change. */
static uint64_t run_of(const struct pmcpin_set *set)
{
	return set->serial << 32 | (set->page->resets + set->page->changes);
}

static void note(struct pmcpin_topdown_sample sample, uint64_t least, uint64_t most, uint64_t run)
{
	volatile struct note *to = &latest.notes[latest.next++ % NR_NOTES];

	if (most && sample.slots) {
		float ratio = (float)most / (float)sample.slots, known = worst;

		while (ratio > known && !atomic_compare_exchange_weak(&worst, &known, ratio))
			;
	}
	to->sample.slots = 0;
	to->least = least;
	to->most = most;
	to->run = run;
	to->sample.metrics = sample.metrics;
	to->sample.slots = sample.slots;
}

/* The latest note of @sample; in @run, unless that is zero. */
static const volatile struct note *find(const struct pmcpin_topdown_sample *sample, uint64_t run)
{
	for (unsigned int age = 1; age <= NR_NOTES; age++) {
		const volatile struct note *entry = &latest.notes[(latest.next - age) % NR_NOTES];

		if (entry->sample.slots == sample->slots &&
		    entry->sample.metrics == sample->metrics && (!run || entry->run == run))
			return entry;
	}
	return NULL;
}

static struct pmcpin_topdown_sample read_registers(void)
{
	struct pmcpin_topdown_sample sample;

	/* The counter has 48 bits, and those above them are unspecified. */
	sample.slots = pmcpin_rdpmc(PMCPIN_SLOTS) << 16 >> 16;
	sample.metrics = pmcpin_rdpmc(PMCPIN_METRICS);
	return sample;
}

static uint64_t nr_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (uint64_t)usage.ru_nvcsw + usage.ru_nivcsw;
}

/* An inheritor has no page. Its metrics are written back at most once for each switch. */
static struct pmcpin_topdown_sample sample_inherited(void)
{
	uint64_t switches = nr_switches();
	struct pmcpin_topdown_sample sample = read_registers();

	/* A child begins with its parent's memory, and with no switches. */
	if (switches < latest.switches)
		latest.switches = 0;
	latest.drift += (switches - latest.switches) * sample.slots;
	latest.switches = switches;
	note(sample, latest.drift, latest.drift + (nr_switches() - switches) * sample.slots, 0);
	return sample;
}

/* The slots and the metrics among a set's counts. */
static struct pmcpin_topdown_sample sample_among(const struct pmcpin_set *set, const void *values)
{
	struct pmcpin_topdown_sample sample = { 0 };
	const char *value = values;

	for (unsigned int i = 0; i < set->group->nr; i++, value += sizeof(uint64_t)) {
		if (set->ecx[i] == PMCPIN_SLOTS)
			memcpy(&sample.slots, value, sizeof(sample.slots));
		if (set->ecx[i] == PMCPIN_METRICS)
			memcpy(&sample.metrics, value, sizeof(sample.metrics));
	}
	return sample;
}

static struct pmcpin_topdown_sample sample_own(void)
{
	const struct pmcpin_page *page = pmcpin_owned->page;
	uint64_t least = load_whole(&page->drift);
	struct pmcpin_topdown_sample sample = read_registers();

	note(sample, least, load_whole(&page->drift), run_of(pmcpin_owned));
	return sample;
}

/* A forked child sees zeros, until it maps the page anew. */
static uint64_t drift_of(const struct pmcpin_set *set, uint32_t flags)
{
	const struct pmcpin_page *page = set->page;
	uint64_t drift;

	if (page->state != PMCPIN_STATE_FORKED)
		return drift_on(page, flags);
	page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, set->fd, 0);
	if (page == MAP_FAILED)
		return UINT64_MAX;
	drift = drift_on(page, flags);
	munmap((void *)page, sizeof(*page));
	return drift;
}

void pmcpin_note_counts(const struct pmcpin_set *set, uint32_t flags, const void *values,
			uint64_t least)
{
	struct pmcpin_topdown_sample sample = sample_among(set, values);

	if (sample.metrics)
		note(sample, least, drift_of(set, flags), run_of(set));
}

int pmcpin_fetch_totals(const struct pmcpin_set *set, uint32_t flags, struct pmcpin_totals *totals)
{
	uint64_t least = drift_on(set->page, flags);
	int err = pmcpin_query_totals(set, flags, totals);

	if (!err)
		pmcpin_note_counts(set, flags, totals->values, least);
	return err;
}

/* The registers no longer cover all that has happened since the reset. */
static __attribute__((noinline)) struct pmcpin_topdown_sample sample_long_run(void)
{
	struct pmcpin_totals totals;

	pmcpin_fetch_totals(pmcpin_owned, PMCPIN_TOTALS_OWN, &totals);
	return sample_among(pmcpin_owned, totals.values);
}

struct pmcpin_topdown_sample pmcpin_topdown_read(void)
{
	const struct pmcpin_page *page = pmcpin_owned->page;
	struct pmcpin_topdown_sample sample;

	if (!has_owner(page))
		return sample_inherited();
	sample = page->long_run ? sample_long_run() : sample_own();
	if (page->disturbed)
		sample.metrics = DISTURBED_METRICS;
	return sample;
}

/* Whether they were read from different sets, or with a reset or a change between them. */
static bool known_apart(const struct pmcpin_topdown_sample *before,
			const struct pmcpin_topdown_sample *after)
{
	const volatile struct note *last = find(after, 0);

	return last && before->slots && find(before, 0) && !find(before, last->run);
}

/* The drift in slots, of which a 255th may have gone to the wrong share. */
static double drift_between(const struct pmcpin_topdown_sample *before,
			    const struct pmcpin_topdown_sample *after)
{
	const volatile struct note *first = find(before, 0), *last = find(after, 0);
	double own, others;

	if (last)
		return (double)(last->most -
				(first && first->least <= last->most ? first->least : 0));
	/* It may have been put together from bare reads, which leave no trace. */
	own = (double)load_whole(&pmcpin_owned->page->drift);
	others = (double)worst * (double)after->slots;
	return own > others ? own : others;
}

static unsigned int byte_of(const struct pmcpin_topdown_sample *sample, unsigned int byte)
{
	return sample->metrics >> 8 * byte & 0xff;
}

static bool adds_up(const struct pmcpin_topdown_sample *sample)
{
	double drift = drift_between(&zero, sample) / (double)(sample->slots ?: 1);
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
static const char drifted[] = "migrations or other sets have added too much rounding error; "
			      "bind the thread to one CPU and reset, or use PMCPIN_NO_RDPMC";
static const char forgotten[] = "the rounding error is known only for the thread's latest samples; "
				"decode each region at once";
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
	if (known_apart(before, after))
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
	error += drift_between(before, after) / WHOLE / slots;
	if (error * level >= MEANINGLESS)
		return no_region(why, find(after, 0) ? drifted : forgotten);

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
