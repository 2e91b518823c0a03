/* SPDX-License-Identifier: MIT */
#ifndef PMCPIN_SET_H
#define PMCPIN_SET_H

#include <stdatomic.h>

#include "events/events.h"

#pragma GCC visibility push(hidden)

typedef int pmcpin_reader(const struct pmcpin_set *set, uint64_t *values, size_t n);

/* After each of these, nobody can ask the module what disturbed the set before. */
enum pmcpin_step {
	STEP_RESET,
	STEP_CHANGE,
	STEP_CLOSE,
};

/* Apart from the atomics, written only by the thread that opens, attaches, changes or closes it. */
struct pmcpin_set {
	int fd;		 /* stays first: programs have pmcpin_branches_request() compiled in */
	atomic_int refs; /* one until it is closed, and one for a thread's pmcpin_owned */
	const struct pmcpin_page *page;
	pmcpin_reader *read;	    /* what pmcpin_read() does for the owner */
	uint32_t flags;		    /* those that it was opened with */
	bool by_ioctl;		    /* the checked read cannot use rdpmc */
	const uint8_t *constrained; /* which raw events need checking */
	struct pmcpin_batch *batch;
	struct pmcpin_batch *spare; /* a raw batch that the next raw change may use, or NULL */
	struct pmcpin_ring *ring;   /* if it samples */
	uint64_t serial;	    /* no other set of the process has had it */
	/* From the first recorder on. It is a pointer so that the core links without them. */
	void (*tell_recorders)(struct pmcpin_set *set, enum pmcpin_step step);
	struct recorder *recorders; /* under the lock of measure/audit.c */
	/* With those, a TSC up to which the counts were right. It is accessed atomically. */
	__aligned_u64 undisturbed;
	/* Copied from the page, which a forked child sees as zeros. */
	uint32_t ecx[PMCPIN_MAX_COUNTERS];
	uint64_t masks[PMCPIN_MAX_COUNTERS];
};

/*
 * The set that this thread attached to last, or else one that is not open. Every
 * thread starts with the latter, even on a dead owner's stack. The other TLS
 * models may call malloc(), which a signal handler must not.
 */
extern __thread struct pmcpin_set *pmcpin_owned __attribute__((tls_model("initial-exec")));

static inline bool has_owner(const struct pmcpin_page *page)
{
	return page->state == PMCPIN_STATE_RUNNING || page->state == PMCPIN_STATE_STOPPED;
}

static inline void prepare_recorders(struct pmcpin_set *set, enum pmcpin_step step)
{
	if (__builtin_expect(!!set->tell_recorders, 0))
		set->tell_recorders(set, step);
}

/* The module notices these some time later. It marks the others as they happen. */
#define NOTICED_LATE \
	(PMCPIN_DISTURBED_COUNTER | PMCPIN_DISTURBED_SELECTOR | PMCPIN_DISTURBED_UNBACKED)

/* Put these around a request for totals, which audits the set. PR_SET_TSC may forbid rdtsc. */
static inline uint64_t begin_audit(const struct pmcpin_set *set)
{
	return set->tell_recorders ? __builtin_ia32_rdtsc() : 0;
}

static inline void end_audit(const struct pmcpin_set *set, uint64_t tsc, uint32_t disturbed)
{
	if (tsc && !(disturbed & NOTICED_LATE))
		__atomic_store_n(&((struct pmcpin_set *)set)->undisturbed, tsc, __ATOMIC_RELAXED);
}

/* A set with its file and its page, and no events yet; or NULL, with a negative errno in err. */
struct pmcpin_set *pmcpin_set_new(int *err, struct pmcpin_error *why);
void pmcpin_set_free(struct pmcpin_set *set);
void pmcpin_become_owner(struct pmcpin_set *set);

/* The steps that sampling adds: before all else, before the events are placed, and after. */
int pmcpin_sampling_check(const struct pmcpin_sampling *sampling, struct pmcpin_error *why);
int pmcpin_sampling_prepare(struct pmcpin_set *set, struct pmcpin_batch *batch,
			    const struct pmcpin_info *info, const struct pmcpin_sampling *sampling,
			    struct pmcpin_error *why);
void pmcpin_sampling_apply(struct pmcpin_batch *batch, const struct pmcpin_sampling *sampling);

pmcpin_reader *pmcpin_choose_reader(const struct pmcpin_set *set, unsigned int nr_counters);

/* Notes in a meter what pmcpin_meter_check() compares. */
void pmcpin_meter_stamp(struct pmcpin_meter *meter, const struct pmcpin_set *set);

/* Returns 0 or a negative errno. Async-signal-safe. */
int pmcpin_query_totals(const struct pmcpin_set *set, uint32_t flags, struct pmcpin_totals *totals);

#pragma GCC visibility pop

#endif /* PMCPIN_SET_H */
