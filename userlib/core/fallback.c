// SPDX-License-Identifier: MIT
/*
 * Choosing a back end, and standing in for the module. Such a set has a page of the library's
 * own, which a fork wipes as it does the module's, and answers the same requests. A thread may own
 * several.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fallback.h"
#include "perf_attr.h"

#define THREAD_FLAGS                                                               \
	(PMCPIN_STOPPED | PMCPIN_DETACHED | PMCPIN_INHERIT | PMCPIN_KEEP_ON_EXEC | \
	 PMCPIN_START_ON_EXEC | PMCPIN_NO_RDPMC)

#define ANOTHER_PROCESS UINT64_MAX /* as an owner */

/* What a set's reason starts with, once its events are no longer those of the open. */
#define CHANGED "a change keeps the back end, so open a new set to choose again; at the open, "

#define REASON_SIZE (2 * sizeof(((struct pmcpin_error *)0)->text) + 32)

/* From the best to the worst. */
static const char backends[][8] = {
	[BACKEND_MODULE] = "module",
	[BACKEND_PERF] = "perf",
	[BACKEND_NONE] = "none",
};

struct fallback {
	struct pmcpin_set set;
	struct pmcpin_groups groups; /* the first is the set's */
	struct pmcpin_perf *perf;    /* with that back end, once a thread has attached */
	struct fallback *next;	     /* of its owner's */
	char reason[sizeof(CHANGED) + REASON_SIZE];
};

/* Every request takes the mutex, with signals blocked. A forked child finds it free. */
struct own_page {
	struct pmcpin_page page;
	pthread_mutex_t mutex;
	sigset_t blocked; /* by the holder, before */
};

static pthread_key_t exit_key;

static struct fallback *fallback_of(const struct pmcpin_set *set)
{
	return (struct fallback *)set;
}

static struct pmcpin_page *page_of(const struct pmcpin_set *set)
{
	return (struct pmcpin_page *)set->page;
}

static void lock(const struct pmcpin_set *set)
{
	struct own_page *own = (struct own_page *)set->page;
	sigset_t all, blocked;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &blocked);
	pthread_mutex_lock(&own->mutex);
	own->blocked = blocked;
}

static void unlock(const struct pmcpin_set *set)
{
	struct own_page *own = (struct own_page *)set->page;
	sigset_t blocked = own->blocked;

	pthread_mutex_unlock(&own->mutex);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

static void free_groups(struct pmcpin_groups *groups)
{
	for (size_t i = 0; i < LENGTH(groups->of); i++)
		free(groups->of[i]);
	*groups = (struct pmcpin_groups){ 0 };
}

static void publish(struct pmcpin_set *set, uint32_t state)
{
	const struct pmcpin_group *other = fallback_of(set)->groups.of[1];
	struct pmcpin_page *page = page_of(set);

	set->group = fallback_of(set)->groups.of[0];
	memset(page->counters, 0, sizeof(page->counters));
	for (unsigned int i = 0; i < set->group->nr; i++) {
		const struct pmcpin_counter *counter = &set->group->counters[i];
		uint32_t flags = counter->flags;

		/* An event that is counted on each type of core has none. */
		if (other && other->counters[i].flags != flags)
			flags &= ~PMCPIN_COUNT_ON(PMCPIN_COUNT_TYPE(flags));
		set->ecx[i] = PMCPIN_NO_ECX;
		set->masks[i] = UINT64_MAX;
		page->counters[i] = (struct pmcpin_assignment){
			.ecx = PMCPIN_NO_ECX,
			.flags = flags,
			.mask = UINT64_MAX,
			.config = pmcpin_perf_config(counter),
			.aux = counter->aux,
			.width = 64,
		};
	}
	page->nr_counters = set->group->nr;
	page->flags = set->flags;
	page->state = state;
}

/* Returns all that has disturbed the set since its reset. */
static uint32_t read_perf(const struct pmcpin_set *set, uint64_t *values, bool running)
{
	uint32_t found = pmcpin_perf_read(fallback_of(set)->perf, values, running);

	if (found)
		__atomic_fetch_or(&page_of(set)->disturbed, found, __ATOMIC_RELAXED);
	return set->page->disturbed;
}

/* perf adds the inheritors' counts to the owner's. A child would miss its parent's later resets. */
static bool has_counts(const struct pmcpin_set *set, bool own)
{
	return fallback_of(set)->perf && !(own && set->flags & PMCPIN_INHERIT) &&
	       set->page->state != PMCPIN_STATE_FORKED;
}

static int read_own(const struct pmcpin_set *set, uint64_t *values, size_t n)
{
	if (n < set->page->nr_counters)
		return -ENOSPC;
	if (!has_counts(set, true))
		return -ENODATA;
	return read_perf(set, values, set->page->state == PMCPIN_STATE_RUNNING) ? -EIO : 0;
}

static int total(const struct pmcpin_set *set, struct pmcpin_totals *totals)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];

	totals->nr_counters = set->group->nr;
	totals->nr_threads = has_owner(set->page) && set->owner != ANOTHER_PROCESS;
	memset(&totals->tallies, 0xff, sizeof(totals->tallies));
	totals->faults = UINT64_MAX;
	totals->io_threads = UINT64_MAX;
	if (!has_counts(set, totals->request.flags & PMCPIN_TOTALS_OWN))
		return -ENODATA;
	totals->disturbed = read_perf(set, values, false);
	memcpy(totals->values, values, set->group->nr * sizeof(*values));
	return 0;
}

static void reset(const struct pmcpin_set *set)
{
	struct pmcpin_perf *perf = fallback_of(set)->perf;
	struct pmcpin_page *page = page_of(set);
	bool running = page->state == PMCPIN_STATE_RUNNING;

	page->resets++;
	page->disturbed = perf ? pmcpin_perf_restart(perf, true, running) : 0;
}

/* A start, or the thread's exit, would erase the sign that a group had lost its counters. */
static void run(const struct pmcpin_set *set, bool running)
{
	struct pmcpin_perf *perf = fallback_of(set)->perf;
	struct pmcpin_page *page = page_of(set);

	if (perf && !(running && page->state == PMCPIN_STATE_RUNNING))
		page->disturbed |= pmcpin_perf_restart(perf, false, running);
	page->state = running ? PMCPIN_STATE_RUNNING : PMCPIN_STATE_STOPPED;
}

static int serve(const struct pmcpin_set *set, unsigned long command, void *argument)
{
	int err = 0;

	if (command != PMCPIN_IOC_TOTALS && !owns_fallback(set))
		return -EPERM;
	lock(set);
	if (command == PMCPIN_IOC_TOTALS)
		err = total(set, argument);
	else if (command == PMCPIN_IOC_RESET)
		reset(set);
	else
		run(set, command == PMCPIN_IOC_START);
	unlock(set);
	return err;
}

static void at_thread_exit(void *unused __attribute__((unused)))
{
	while (pmcpin_thread.fallbacks) {
		const struct pmcpin_set *set = &pmcpin_thread.fallbacks->set;

		pmcpin_thread.fallbacks = pmcpin_thread.fallbacks->next;
		/* Inheritors count on. */
		if (!(set->flags & PMCPIN_INHERIT))
			serve(set, PMCPIN_IOC_STOP, NULL);
		/* From here on, another thread may close it. */
		__atomic_store_n(&page_of(set)->state, PMCPIN_STATE_LEFT, __ATOMIC_RELEASE);
	}
}

static void in_forked_child(void)
{
	pmcpin_thread.fallbacks = NULL;
}

static void watch_threads(void)
{
	pthread_key_create(&exit_key, at_thread_exit);
	pthread_atfork(NULL, NULL, in_forked_child);
}

static void become_owner(struct fallback *fallback)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_threads);
	pthread_setspecific(exit_key, fallback);
	pmcpin_thread.serial = pmcpin_thread.serial ?: pmcpin_next_serial();
	fallback->set.owner = pmcpin_thread.serial;
	fallback->next = pmcpin_thread.fallbacks;
	pmcpin_thread.fallbacks = fallback;
}

int pmcpin_fallback_attach(struct pmcpin_set *set, pid_t pid, struct pmcpin_error *why)
{
	struct fallback *fallback = fallback_of(set);
	int err = 0;

	lock(set);
	if (set->owner)
		err = pmcpin_fail(why, EINVAL, PMCPIN_REASON_ORDER, -1, "%s",
				  pmcpin_refusal_sentence(PMCPIN_REASON_ORDER));
	else if (set->backend == BACKEND_PERF)
		err = pmcpin_perf_open(&fallback->perf, &fallback->groups, set->flags, pid, why);
	if (!err) {
		if (pid)
			set->owner = ANOTHER_PROCESS;
		else
			become_owner(fallback);
		publish(set, set->flags & (PMCPIN_STOPPED | PMCPIN_START_ON_EXEC) ?
				     PMCPIN_STATE_STOPPED :
				     PMCPIN_STATE_RUNNING);
	}
	unlock(set);
	return err;
}

static int describe(const struct pmcpin_source *source, enum pmcpin_backend backend,
		    struct pmcpin_groups *groups, struct pmcpin_error *why)
{
	int err = source->describe(source, groups, backend == BACKEND_PERF, why);

	if (!err && backend == BACKEND_PERF)
		err = pmcpin_perf_try(groups->of[0], why);
	return err;
}

/* The former events make room, and go on if the new ones fail. */
static int replace(struct fallback *fallback, const struct pmcpin_source *source,
		   struct pmcpin_groups *groups, struct pmcpin_perf **perf,
		   struct pmcpin_error *why)
{
	const struct pmcpin_set *set = &fallback->set;
	bool running = set->page->state == PMCPIN_STATE_RUNNING;
	int err;

	run(set, false);
	err = describe(source, set->backend, groups, why);
	if (!err && set->backend == BACKEND_PERF)
		err = pmcpin_perf_open(perf, groups, running ? 0 : PMCPIN_STOPPED, 0, why);
	if (err)
		run(set, running);
	else
		page_of(set)->state = running ? PMCPIN_STATE_RUNNING : PMCPIN_STATE_STOPPED;
	return err;
}

int pmcpin_fallback_change(struct pmcpin_set *set, const struct pmcpin_source *source,
			   struct pmcpin_error *why)
{
	struct fallback *fallback = fallback_of(set);
	struct pmcpin_perf *perf = NULL;
	struct pmcpin_groups groups = { 0 };
	bool owner = owns_fallback(set);
	uint32_t reason = owner ? PMCPIN_REASON_ORDER : PMCPIN_REASON_NOT_OWNER;
	int err;

	if (!owner || set->flags & PMCPIN_INHERIT)
		return pmcpin_fail(why, owner ? EINVAL : EPERM, (int)reason, -1, "%s",
				   pmcpin_refusal_sentence(reason));
	prepare_recorders(set, STEP_CHANGE);
	lock(set);
	err = replace(fallback, source, &groups, &perf, why);
	free_groups(err ? &groups : &fallback->groups);
	if (!err) {
		pmcpin_perf_close(fallback->perf, false);
		fallback->groups = groups;
		fallback->perf = perf;
		page_of(set)->changes++;
		page_of(set)->disturbed = 0;
		publish(set, set->page->state);
	}
	unlock(set);
	return err;
}

int pmcpin_fallback_close(struct pmcpin_set *set)
{
	struct fallback *fallback = fallback_of(set), **link = &pmcpin_thread.fallbacks;

	if (has_owner(set->page) && set->owner != ANOTHER_PROCESS && !owns_fallback(set))
		return -EPERM;
	prepare_recorders(set, STEP_CLOSE);
	while (*link && *link != fallback)
		link = &(*link)->next;
	if (*link)
		*link = fallback->next;
	set->owner = 0;
	atomic_signal_fence(memory_order_seq_cst);
	pmcpin_perf_close(fallback->perf, set->page->state == PMCPIN_STATE_FORKED);
	munmap(page_of(set), PAGE_BYTES);
	free_groups(&fallback->groups);
	free(fallback);
	return 0;
}

/* Without a thread to count, the caller stands in for a moment, so that a failure shows now. */
static int try_detached(const struct fallback *fallback, struct pmcpin_error *why)
{
	struct pmcpin_perf *perf = NULL;
	int err = 0;

	if (fallback->set.backend == BACKEND_PERF)
		err = pmcpin_perf_open(&perf, &fallback->groups,
				       fallback->set.flags | PMCPIN_STOPPED, 0, why);
	pmcpin_perf_close(perf, false);
	return err;
}

static int open_fallback(struct pmcpin_set **result, const struct pmcpin_source *source,
			 enum pmcpin_backend backend, uint32_t flags, struct pmcpin_error *why)
{
	struct fallback *fallback = calloc(1, sizeof(*fallback));
	void *page =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int err;

	/* A child would fault on perf's pages. Without those, a sandbox may as well refuse this. */
	if (!fallback || page == MAP_FAILED ||
	    (madvise(page, PAGE_BYTES, MADV_WIPEONFORK) && backend == BACKEND_PERF)) {
		err = errno;
		if (page != MAP_FAILED)
			munmap(page, PAGE_BYTES);
		free(fallback);
		return pmcpin_fail_system(why, err, "allocate a set");
	}
	fallback->set = (struct pmcpin_set){
		.fd = -1,
		.page = page,
		.read = read_own,
		.flags = flags | PMCPIN_NO_RDPMC,
		.serial = pmcpin_next_serial(),
		.backend = backend,
		.serve = serve,
	};
	err = describe(source, backend, &fallback->groups, why);
	if (!err) {
		publish(&fallback->set, PMCPIN_STATE_READY);
		err = flags & PMCPIN_DETACHED ? try_detached(fallback, why) :
						pmcpin_fallback_attach(&fallback->set, 0, why);
	}
	if (err)
		pmcpin_fallback_close(&fallback->set);
	else
		*result = &fallback->set;
	return err;
}

/* What the module would refuse is refused on every machine. */
static int check_flags(uint64_t flags, struct pmcpin_error *why)
{
	uint32_t reason = PMCPIN_REASON_NONE;

	if ((uint32_t)flags & ~THREAD_FLAGS || (flags >> 32 && !(flags & PMCPIN_INHERIT)) ||
	    (flags & PMCPIN_START_ON_EXEC &&
	     (flags & PMCPIN_STOPPED || !(flags & PMCPIN_KEEP_ON_EXEC))))
		reason = PMCPIN_REASON_MALFORMED;
	else if (flags >> 32 > PMCPIN_MAX_INHERITORS)
		reason = PMCPIN_REASON_NR_INHERITORS;
	return reason ? pmcpin_fail(why, EINVAL, (int)reason, -1, "%s",
				    pmcpin_refusal_sentence(reason)) :
			0;
}

/* Whether the module has found that the event would be miscounted, as it would by perf. */
static bool is_miscounted(int reason)
{
	return reason == PMCPIN_REASON_AUX_VALUE || reason == PMCPIN_REASON_NEEDS_PEBS ||
	       reason == PMCPIN_REASON_CONFIG;
}

/* A cause that the back end before has given too, such as a misspelt name, is given once. */
static void add_reason(char *reason, enum pmcpin_backend backend, const char *text,
		       const char *before)
{
	size_t length = strlen(reason);
	const char *stop = !length ? "" : reason[length - 1] == '?' ? " " : ". ";

	if (!strcmp(text, before))
		snprintf(reason, REASON_SIZE, "module and perf: %s", text);
	else
		snprintf(reason + length, REASON_SIZE - length, "%s%s: %s", stop, backends[backend],
			 text);
}

static const char unknown_backend[] =
	"PMCPIN_BACKEND is '%.*s'; set it to module, perf or none, or unset it";

int pmcpin_open_optional(struct pmcpin_set **set, const struct pmcpin_source *source,
			 const char *backend, uint64_t flags, struct pmcpin_error *why)
{
	const char *forced = backend ?: secure_getenv("PMCPIN_BACKEND");
	enum pmcpin_backend first = BACKEND_MODULE, last = BACKEND_NONE;
	struct pmcpin_error failure = { 0 };
	char reason[REASON_SIZE] = "";
	int err;

	*set = NULL;
	flags &= ~(uint64_t)PMCPIN_OPTIONAL;
	err = check_flags(flags, why);
	if (err)
		return err;
	if (forced && *forced) {
		while (first <= last && strcmp(forced, backends[first]) != 0)
			first++;
		if (first > last)
			return pmcpin_fail(why, EINVAL, PMCPIN_REASON_BACKEND, -1, unknown_backend,
					   MAX_SHOWN, forced);
		last = first;
		snprintf(reason, sizeof(reason), "%s asks for %s",
			 backend ? "--backend" : "PMCPIN_BACKEND", forced);
	}

	for (enum pmcpin_backend each = first; each <= last; each++) {
		struct pmcpin_error before = failure;

		err = each == BACKEND_MODULE ?
			      source->open(source, set, flags, &failure) :
			      open_fallback(set, source, each, (uint32_t)flags, &failure);
		if (*set && each != BACKEND_MODULE)
			memcpy(stpcpy(fallback_of(*set)->reason, CHANGED), reason, sizeof(reason));
		if (!err)
			return 0;
		add_reason(reason, each, failure.text, before.text);
		each += each == BACKEND_MODULE && is_miscounted(failure.reason);
	}
	if (why)
		*why = failure;
	return err;
}

const char *pmcpin_backend(const struct pmcpin_set *set)
{
	return backends[set->backend];
}

const char *pmcpin_backend_reason(const struct pmcpin_set *set)
{
	if (!is_fallback(set))
		return "";
	return fallback_of(set)->reason + (set->page->changes ? 0 : strlen(CHANGED));
}
