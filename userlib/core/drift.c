// SPDX-License-Identifier: MIT
/*
 * When the module has to write the metrics back, the CPU loses all but 8 bits of each
 * share. A sample has no room to say how often that has happened, so each thread
 * remembers it for its latest samples. Any other is taken to be as bad as the worst
 * that the process has seen.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "drift.h"
#include "set.h"

#define NR_NOTES 8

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
struct pmcpin_topdown_sample pmcpin_sample_inherited(void)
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

struct pmcpin_topdown_sample pmcpin_sample_among(const struct pmcpin_set *set, const void *values)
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

struct pmcpin_topdown_sample pmcpin_sample_own(void)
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
	struct pmcpin_topdown_sample sample = pmcpin_sample_among(set, values);

	if (sample.metrics)
		note(sample, least, drift_of(set, flags), run_of(set));
}

bool pmcpin_is_noted(const struct pmcpin_topdown_sample *sample)
{
	return find(sample, 0);
}

bool pmcpin_known_apart(const struct pmcpin_topdown_sample *before,
			const struct pmcpin_topdown_sample *after)
{
	const volatile struct note *last = find(after, 0);

	return last && before->slots && find(before, 0) && !find(before, last->run);
}

double pmcpin_drift_between(const struct pmcpin_topdown_sample *before,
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
