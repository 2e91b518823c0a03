// SPDX-License-Identifier: MIT
/*
 * Auditing a recorder's set. The module notices a tool's write to the PMU only when it reads the
 * registers back, and cannot tell when the write was. So we request that before new samples are
 * used, and before the set is reset, changed or closed. A write that is found invalidates the
 * counts of all samples since the last audit that found none.
 */
#include <pthread.h>

#include "core/set.h"
#include "recorder.h"

/* One thread may save or free a recorder while another resets or closes its set. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;

/* In place of a closed set. The next one's page is usually mapped at the same address. */
static struct pmcpin_page closed_page = { .state = PMCPIN_STATE_DESTROYED };
static struct pmcpin_set closed_set = { .fd = -1 };

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

/* A forked child, or a thread on an exited one's stack, has the owner's address but no grant. */
static void disown_and_unlock(void)
{
	for (struct recorder *at = pmcpin_owned->recorders; at; at = at->audit.next)
		at->head.owner = 0;
	unlock();
}

static void at_thread_exit(void *unused __attribute__((unused)))
{
	lock();
	disown_and_unlock();
}

static __attribute__((constructor)) void watch_threads(void)
{
	pthread_atfork(lock, unlock, disown_and_unlock);
	pthread_key_create(&exit_key, at_thread_exit);
}

static uint64_t nr_samples(const struct recorder *recorder)
{
	return pmcpin_recorder_count(&recorder->hot) + pmcpin_recorder_dropped(&recorder->hot);
}

/* A counter that is overwritten harms only the sample that it happens in, by a kernel entry. */
static void invalidate_counts(struct recorder *recorder, uint64_t since, uint32_t found)
{
	for (size_t i = 0, nr = pmcpin_recorder_count(&recorder->hot); i < nr; i++) {
		struct pmcpin_raw_sample *raw = pmcpin_recorder_row(recorder, i);
		enum cause cause = cause_of(recorder, raw);

		if (raw->tsc[1] >= since && (!cause || cause == CAUSE_OUT_OF_RANGE) &&
		    (found != PMCPIN_DISTURBED_COUNTER || raw->kernel_entries))
			set_cause(recorder, raw, late_cause(found));
	}
	pmcpin_recorder_rerank(recorder);
}

static void query_module(struct recorder *recorder, uint64_t nr_new)
{
	struct audit *audit = &recorder->audit;
	const struct pmcpin_set *set = audit->set;
	uint64_t since = __atomic_load_n(&set->undisturbed, __ATOMIC_RELAXED);
	uint64_t now = __builtin_ia32_rdtsc();
	struct pmcpin_totals totals;
	uint32_t found;

	if (pmcpin_query_totals(set, 0, &totals)) {
		recorder->rowless.samples[CAUSE_UNCHECKED] += nr_new;
		totals.disturbed = set->page->disturbed;
	}
	found = totals.disturbed & NOTICED_LATE;
	/* What the last audit found has been on the page since, where each sample saw it. */
	if (audit->resets != set->page->resets)
		audit->found = 0;
	if (found & ~audit->found)
		invalidate_counts(recorder, since > audit->tsc ? since : audit->tsc, found);
	audit->found = found;
	audit->resets = set->page->resets;
	audit->tsc = now;
}

static void audit_locked(struct recorder *recorder)
{
	uint64_t nr = nr_samples(recorder);

	if (recorder->audit.set && recorder->audit.nr_samples != nr && !lacks_module(recorder))
		query_module(recorder, nr - recorder->audit.nr_samples);
	recorder->audit.nr_samples = nr;
}

void pmcpin_audit(const struct recorder *recorder)
{
	if (recorder->audit.nr_samples == nr_samples(recorder))
		return;
	lock();
	audit_locked((struct recorder *)recorder);
	unlock();
}

static void detach_from_set(struct recorder *recorder)
{
	recorder->audit.set = NULL;
	recorder->hot.page = &closed_page;
	recorder->head.owner = 0;
	if (recorder->snapshots.set)
		recorder->snapshots.set = &closed_set;
}

static void tell_recorders(struct pmcpin_set *set, enum pmcpin_step step)
{
	lock();
	for (struct recorder *at = set->recorders; at; at = at->audit.next) {
		audit_locked(at);
		if (step == STEP_RESET)
			pmcpin_expect_reset(at);
		else if (step == STEP_CHANGE)
			at->head.plain = at->good; /* else changes could add up to GAP */
		else
			detach_from_set(at);
	}
	if (step == STEP_CLOSE)
		set->recorders = NULL;
	unlock();
}

void pmcpin_audit_join(struct recorder *recorder, const struct pmcpin_set *set)
{
	struct pmcpin_set *own = (struct pmcpin_set *)set;

	lock();
	recorder->audit.set = own;
	recorder->audit.next = own->recorders;
	own->recorders = recorder;
	own->tell_recorders = tell_recorders;
	unlock();
	pthread_setspecific(exit_key, own);
}

void pmcpin_audit_leave(struct recorder *recorder)
{
	lock();
	if (recorder->audit.set) {
		struct recorder **link = &recorder->audit.set->recorders;

		while (*link != recorder)
			link = &(*link)->audit.next;
		*link = recorder->audit.next;
	}
	unlock();
}
