/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The begin and the end of a sample as release 0.1.0 compiled them into programs, with the
 * structures as it knew them. Never change what this does.
 */
#ifndef SELFTESTS_RELEASED_RECORDER_H
#define SELFTESTS_RELEASED_RECORDER_H

#include <pmcpin/recorder.h>

struct released_page {
	uint32_t state, nr_counters, disturbed, lost;
	uint64_t kernel_entries, switches, migrations;
	uint32_t flags, changes;
};

struct released_row {
	uint64_t tag;
	uint64_t tsc[2];
	uint32_t kernel_entries, switches, migrations;
	uint32_t condition;
	uint32_t thread, snapshot;
	uint64_t counts[];
};

struct released_recorder {
	void *next, *limit;
	size_t stride;
	const volatile struct released_page *page;
	void (*at_limit)(struct released_recorder *recorder);
	uint32_t nr_events;
	uint32_t ecx[32];
} __attribute__((may_alias));

static inline void released_begin(struct pmcpin_recorder *hot)
{
	struct released_recorder *recorder = (void *)hot;
	volatile struct released_row *row = recorder->next;
	const volatile struct released_page *page = recorder->page;

	row->kernel_entries = (uint32_t)page->kernel_entries;
	row->switches = (uint32_t)page->switches;
	row->migrations = (uint32_t)page->migrations;
	row->condition = page->state;
	for (size_t i = 0; i < recorder->nr_events; i++)
		row->counts[i] = pmcpin_rdpmc(recorder->ecx[i]);
	row->tsc[0] = __builtin_ia32_rdtsc();
}

static inline void released_end(struct pmcpin_recorder *hot, uint64_t tag)
{
	struct released_recorder *recorder = (void *)hot;
	volatile struct released_row *row = recorder->next;
	const volatile struct released_page *page;
	char *next;

	row->tsc[1] = __builtin_ia32_rdtsc();
	for (size_t i = 0; i < recorder->nr_events; i++)
		row->counts[i] -= pmcpin_rdpmc(recorder->ecx[i]);
	page = recorder->page;
	row->condition += page->state + page->disturbed + page->changes;
	row->migrations -= (uint32_t)page->migrations;
	row->switches -= (uint32_t)page->switches;
	row->kernel_entries -= (uint32_t)page->kernel_entries;
	row->tag = tag;

	next = (char *)row + recorder->stride;
	recorder->next = next;
	if (next == recorder->limit)
		recorder->at_limit(recorder);
}

#endif
