/* SPDX-License-Identifier: MIT */
/* A set, and the steps by which it is opened and read. */
#ifndef PMCPIN_CORE_SET_H
#define PMCPIN_CORE_SET_H

#include <stdatomic.h>

#include "cpulist.h"
#include "device.h"

#define PAGE_BYTES 4096

/* As the module assumes: 64 events a cycle, with the core at twice the rate of the TSC. */
#define MOST_PER_TICK 128

enum pmcpin_backend {
	BACKEND_MODULE,
	BACKEND_PERF,
	BACKEND_NONE,
};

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
	uint32_t max_inheritors;    /* from their upper half, or the default */
	bool by_ioctl;		    /* the checked read cannot use rdpmc */
	const uint8_t *constrained; /* which raw events need checking */
	struct pmcpin_group *group;
	struct pmcpin_group *spare; /* a raw group that the next raw change may use, or NULL */
	struct pmcpin_ring *ring;   /* if it samples */
	uint64_t serial;	    /* no other set of the process has had it */
	/* Without the module: what takes its requests, and its owner's pmcpin_thread.serial. */
	enum pmcpin_backend backend;
	int (*serve)(const struct pmcpin_set *set, unsigned long command, void *argument);
	uint64_t owner;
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
 * The set that this thread attached to last, or else pmcpin_no_set, which is not open.
 * Every thread starts with that, even on a dead owner's stack. The other TLS
 * models may call malloc(), which a signal handler must not.
 */
extern __thread struct pmcpin_set *pmcpin_owned __attribute__((tls_model("initial-exec")));
extern struct pmcpin_set pmcpin_no_set;

/* For sets without the module, of which a thread may own several. */
struct pmcpin_thread {
	uint64_t serial; /* 0 until it has owned one */
	struct fallback *fallbacks;
	/* Of perf's pages. To learn what one costs, bit n makes the nth try from now fail. */
	uint32_t retries, forced_retries;
};

extern __thread struct pmcpin_thread pmcpin_thread __attribute__((tls_model("initial-exec")));

/* No set or thread of the process has had it. */
uint64_t pmcpin_next_serial(void);

static inline bool is_fallback(const struct pmcpin_set *set)
{
	return __builtin_expect(set->backend != BACKEND_MODULE, 0);
}

static inline bool has_owner(const struct pmcpin_page *page)
{
	return page->state == PMCPIN_STATE_RUNNING || page->state == PMCPIN_STATE_STOPPED;
}

/* In a thread that has never had such a set, it does not look at @set. */
static inline bool owns_fallback(const struct pmcpin_set *set)
{
	return pmcpin_thread.serial && set && set->owner == pmcpin_thread.serial &&
	       has_owner(set->page);
}

/* Explain why a request for totals failed with @err, and return that. */
int pmcpin_fail_totals(const struct pmcpin_set *set, int err, const struct pmcpin_totals *totals,
		       struct pmcpin_error *why);

/* Refuse @what, which only the module can do. */
int pmcpin_fail_backend(const struct pmcpin_set *set, const char *what, struct pmcpin_error *why);

static inline void prepare_recorders(struct pmcpin_set *set, enum pmcpin_step step)
{
	if (__builtin_expect(!!set->tell_recorders, 0))
		set->tell_recorders(set, step);
}

/* Whether the difference of two reads is a count. */
static inline bool subtracts(const struct pmcpin_set *set, unsigned int index)
{
	return set->ecx[index] != PMCPIN_METRICS &&
	       !(set->group->counters[index].flags & PMCPIN_COUNT_SAMPLE);
}

/* The module notices these disturbances late. It marks the others as they happen. */
#define NOTICED_LATE \
	(PMCPIN_DISTURBED_COUNTER | PMCPIN_DISTURBED_SELECTOR | PMCPIN_DISTURBED_UNBACKED)

/*
 * A set is opened by pmcpin_set_new(), pmcpin_set_configure() and pmcpin_set_finish().
 * The first makes one with no events, and describes the CPU as pmcpin_cached_cpu() does.
 */
int pmcpin_set_new(struct pmcpin_set **result, uint64_t flags, const struct pmcpin_cpu **cpu,
		   struct pmcpin_cpu *room, struct pmcpin_error *why);

/*
 * Give a set its first events, and attach the caller unless it is detached; or replace its events.
 * @cpus is for a whole-CPU set. On success the set owns @group. If the module refuses because
 * another PMU user has an event's counter, @withheld receives that event's index.
 */
int pmcpin_set_configure(struct pmcpin_set *set, struct pmcpin_group *group,
			 const struct cpus *cpus, int *withheld, struct pmcpin_error *why);

/* Hand the set to the caller or, if @err is not 0, free it. Returns @err. */
int pmcpin_set_finish(struct pmcpin_set **result, struct pmcpin_set *set, int err);

/* The module would refuse a change too, but only after we had touched the owner's data. */
static inline int check_owner(const struct pmcpin_set *set, struct pmcpin_error *why)
{
	static const struct pmcpin_request answer = { .reason = PMCPIN_REASON_NOT_OWNER,
						      .index = -1 };

	return set == pmcpin_owned ? 0 : pmcpin_refused(set->fd, -EPERM, &answer, NULL, why);
}

/* Sampling adds two steps before configuring: checking the options, and mapping the ring. */
int pmcpin_sampling_copy(struct pmcpin_sampling *sampling, const struct pmcpin_sampling *given,
			 struct pmcpin_error *why);
int pmcpin_map_ring(struct pmcpin_set *set, const struct pmcpin_sampling *sampling,
		    struct pmcpin_error *why);

pmcpin_reader *pmcpin_choose_reader(const struct pmcpin_set *set, unsigned int nr_counters);

/* Returns 0 or a negative errno. Async-signal-safe. */
int pmcpin_query_totals(const struct pmcpin_set *set, uint32_t flags, struct pmcpin_totals *totals);

/* The same for totals that the caller gets to see, and may decode as a topdown sample. */
int pmcpin_fetch_totals(const struct pmcpin_set *set, uint32_t flags, struct pmcpin_totals *totals);

/* An interrupt may change a field of the page between a 32-bit program's two loads. */
static inline uint64_t load_whole(const volatile __u64 *field)
{
	uint64_t value;

	do
		value = *field;
	while (sizeof(long) < sizeof(value) && value != *field);
	return value;
}

/* See &pmcpin_page.drift. @flags says whose counts are meant, as for PMCPIN_IOC_TOTALS. */
static inline uint64_t drift_on(const struct pmcpin_page *page, uint32_t flags)
{
	return load_whole(flags & PMCPIN_TOTALS_OWN ? &page->drift : &page->total_drift);
}

/*
 * If the set has the metrics, remember the sample among its counts. @least is the page's
 * drift from before they were read. Async-signal-safe.
 */
void pmcpin_note_counts(const struct pmcpin_set *set, uint32_t flags, const void *values,
			uint64_t least);

unsigned int pmcpin_on_valgrind(void);

/* Make bare reads work under Valgrind, from now on and in every thread that owns a set. */
void pmcpin_emulate_rdpmc(void);

/* In valgrind_x86.S. Each overwrites a register and then runs into the rdpmc at its trap label. */
extern const char pmcpin_define_dx[], pmcpin_define_dx_trap[];
extern const char pmcpin_define_ax[], pmcpin_define_ax_trap[];

#endif /* PMCPIN_CORE_SET_H */
