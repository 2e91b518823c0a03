// SPDX-License-Identifier: MIT
/*
 * A recorder on a set without the module. The inline code is the same, but calls a thunk in place
 * of its rdpmcs. The set's page tells of stops, changes and disturbances as the module's does.
 */
#include <assert.h>

#include "core/set.h"
#include "recorder.h"

static_assert(offsetof(struct recorder, vectors) ==
		      offsetof(struct recorder, calling.thunk) + sizeof(void *),
	      "as in the assembly");

/* The thunk calls this with every register saved. Its instructions do not depend on the counts. */
__attribute__((used, visibility("hidden"))) void pmcpin_read_into_row(char *thunk, int end)
{
	struct recorder *recorder = (void *)(thunk - offsetof(struct recorder, calling.thunk));
	uint64_t *counts = (void *)((struct pmcpin_raw_sample *)recorder->hot.next + 1);
	uint64_t now[PMCPIN_MAX_COUNTERS];
	int err = pmcpin_read(recorder->audit.set, end ? now : counts, recorder->nr_events);

	/* A new thread may have the address of one that has exited. Other faults mark the page. */
	if (err == -EPERM)
		recorder->head.owner = 0;
	for (unsigned int i = 0; end && !err && i < recorder->nr_events; i++)
		counts[i] -= now[i];
}

/* There are no branches to keep, so the forms that would are the plain ones. */
static void set_plain_functions(struct pmcpin_recorder *hot)
{
	hot->begin[0] = pmcpin_record_begin;
	hot->begin[1] = pmcpin_record_begin_lfence;
	hot->end[0] = pmcpin_record_end;
	hot->end[1] = pmcpin_record_end_lfence;
}

int pmcpin_note_backend(struct recorder *recorder, const char *backend, const char *reason,
			struct pmcpin_error *why)
{
	recorder->backend = backend;
	if (!*reason || recorder->reason)
		return 0;
	recorder->reason = strdup(reason);
	return recorder->reason ? 0 : pmcpin_fail_system(why, ENOMEM, "allocate a recorder");
}

int pmcpin_adapt_to_backend(struct recorder *recorder, const struct pmcpin_set *set,
			    struct pmcpin_error *why)
{
	if (!is_fallback(set))
		return 0;
	if (set->backend == BACKEND_NONE)
		recorder->lack = CAUSE_NO_COUNTERS;
	else if (set->flags & PMCPIN_INHERIT)
		recorder->lack = CAUSE_INHERITED;
	recorder->hot.nr_events = PMCPIN_BY_THUNK;
	recorder->calling.thunk = recorder->lack ? pmcpin_empty_thunk : pmcpin_recorder_thunk;
	recorder->vectors = find_vectors();
	set_plain_functions(&recorder->hot);

	/* No sample is known to be clean, and without counts only time can rank them. */
	if (recorder->keep == PMCPIN_KEEP_WORST_CLEAN) {
		recorder->keep = PMCPIN_KEEP_WORST;
		recorder->kept = 1U << PMCPIN_KEEP_WORST;
	}
	if (recorder->lack) {
		recorder->worst_by = BY_TICKS;
		recorder->checks_each = true;
	}
	return pmcpin_note_backend(recorder, pmcpin_backend(set), pmcpin_backend_reason(set), why);
}
