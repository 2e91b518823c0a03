// SPDX-License-Identifier: MIT
/* Turning the markers on, and each thread's set-up and end. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "regions.h"

#define DEFAULT_CAPACITY (1U << 16)
#define SET_UP_STACK	 (1U << 20)

__attribute__((visibility("default"))) const void *pmcpin_marker;
struct vectors pmcpin_vectors;

/* From the environment at the start. */
static struct {
	char *folder, *events;
	uint64_t capacity;
	struct moment start;
	pid_t pid; /* 0 in a forked child */
} settings;

static struct hot off = { .off = 1 }, *not_set_up;
static pthread_key_t exit_key;

/* Each change of the list is one store, so a forked child finds it whole. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct writer *writers;

/* Once, and not by stdio, whose lock the program may hold. */
static void complain(const char *text)
{
	static atomic_flag done;

	if (!atomic_flag_test_and_set(&done))
		dprintf(STDERR_FILENO, "pmcpin: markers are not recorded: %s\n", text);
}

/* After a fork that ran no handlers, the list is the parent's. Its files may be anything by now. */
static void lock_writers(void)
{
	pthread_mutex_lock(&mutex);
	if (writers && !writers->hot->writer)
		writers = NULL;
}

static bool was_forked(void)
{
	return getpid() != settings.pid;
}

/* The time is recorded whatever is wrong with the events. */
static void open_set(struct writer *writer, struct pmcpin_error *why)
{
	snprintf(why->text, sizeof(why->text),
		 "no events: trace had -t, or PMCPIN_EVENTS is unset");
	if (!settings.events || pmcpin_open(&writer->set, settings.events, PMCPIN_OPTIONAL, why))
		return;
	for (unsigned int i = 0; i < pmcpin_count(writer->set); i++) {
		if (pmcpin_ecx(writer->set, i) == PMCPIN_METRICS) {
			fail_metrics(why, i);
			pmcpin_close(writer->set);
			writer->set = NULL;
			return;
		}
	}
}

static int describe(const struct writer *writer, const char *no_set, struct pmcpin_error *why)
{
	struct recorded_event events[PMCPIN_MAX_COUNTERS];
	struct described_set described = { "none", no_set, events, 0, settings.start };
	const struct pmcpin_set *set = writer->set;
	FILE *file =
		fmemopen(writer->ring->description, sizeof(writer->ring->description) - 1, "w");

	if (!file)
		return pmcpin_fail_system(why, errno, "list the events");
	if (set) {
		described.backend = pmcpin_backend(set);
		described.reason = pmcpin_backend_reason(set);
		described.nr_events = pmcpin_count(set);
	}
	for (unsigned int i = 0; i < described.nr_events; i++)
		events[i] = (struct recorded_event){ (char *)pmcpin_name(set, i),
						     set->page->counters[i] };
	pmcpin_begin_description(file, &described);
	fputs("\n}\n", file);
	if (ferror(file) | fclose(file))
		return pmcpin_fail_option(why, "the events' names are too long; shorten them");
	return 0;
}

static int start_writer(struct writer *writer, struct pmcpin_error *why)
{
	struct pmcpin_error no_set;
	uint32_t nr_counts;
	int err;

	open_set(writer, &no_set);
	nr_counts =
		writer->set && writer->set->backend != BACKEND_NONE ? pmcpin_count(writer->set) : 0;
	err = pmcpin_ring_create(writer, settings.folder, settings.capacity, nr_counts, why);
	if (err)
		return err;
	if (was_forked())
		writer->ring->flags |= TRACE_FORKED;
	err = describe(writer, no_set.text, why);
	if (!err) {
		pmcpin_start_writing(writer);
		err = pmcpin_ring_publish(writer, why);
	}
	if (err) {
		pmcpin_hot = &off;
		pmcpin_ring_close(writer, false);
	}
	return err;
}

static void go_without_ring(int err, const char *text)
{
	enum trace_missing why = err == -EACCES ? MISSING_DENIED : MISSING_FAILED;

	complain(text);
	pmcpin_count_missing(settings.folder, err == -ENOSPC ? MISSING_NO_ROOM : why, 1);
}

static void add_writer(void)
{
	struct pmcpin_error why = { .text = "there is no memory; free some" };
	struct writer *writer = calloc(1, sizeof(*writer));
	int err = -ENOMEM;

	if (writer && !pthread_setspecific(exit_key, writer)) {
		writer->fd = -1;
		err = start_writer(writer, &why);
	}
	if (err) {
		go_without_ring(err, why.text);
		pmcpin_close(writer ? writer->set : NULL);
		free(writer);
		return;
	}
	lock_writers();
	writer->next = writers;
	__atomic_store_n(&writers, writer, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&mutex);
}

/* The first marker may be in a fiber, whose stack has no guard and too little room. */
static void add_writer_on_own_stack(void)
{
	ucontext_t *contexts = mmap(NULL, SET_UP_STACK, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

	if (contexts == MAP_FAILED) {
		go_without_ring(-ENOMEM, "there is no memory; free some");
		return;
	}
	getcontext(&contexts[0]);
	contexts[0].uc_link = &contexts[1];
	contexts[0].uc_stack.ss_sp = contexts + 2;
	contexts[0].uc_stack.ss_size = SET_UP_STACK - 2 * sizeof(*contexts);
	makecontext(&contexts[0], add_writer, 0);
	swapcontext(&contexts[1], &contexts[0]);
	munmap(contexts, SET_UP_STACK);
}

/* The markers are off meanwhile, since the program may have some in its malloc(). */
static void set_up_thread(const void *site)
{
	int saved = errno, cancels;
	sigset_t all, blocked;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &blocked);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
	/* A signal handler may have come first. */
	if (!pmcpin_hot->writer && !pmcpin_hot->off) {
		pmcpin_hot = &off;
		/* A child may have dl_iterate_phdr()'s lock held by a thread that it lacks. */
		pmcpin_prefault_names(was_forked() ? NULL : site);
		add_writer_on_own_stack();
	}
	pthread_setcancelstate(cancels, NULL);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	errno = saved;
}

/* The module notices a tool's write to the PMU only when it is asked. */
static void end_ring(const struct writer *writer)
{
	struct pmcpin_totals totals = {};

	if (writer->set && !is_fallback(writer->set) &&
	    pmcpin_query_totals(writer->set, 0, &totals))
		return;
	writer->ring->disturbed = totals.disturbed;
	__atomic_store_n(&writer->ring->ended, 1, __ATOMIC_RELEASE);
}

/* It waits one round, for the markers of other destructors. Later ones find the thread off. */
static void at_thread_exit(void *round)
{
	struct writer *writer = pmcpin_hot->writer, **link = &writers;

	if (round != &off && !pthread_setspecific(exit_key, &off))
		return;
	pmcpin_hot = &off;
	atomic_signal_fence(memory_order_seq_cst);
	if (!writer)
		return;
	lock_writers();
	while (*link && *link != writer)
		link = &(*link)->next;
	if (*link)
		*link = writer->next;
	pthread_mutex_unlock(&mutex);
	end_ring(writer);
	pmcpin_ring_close(writer, true);
	pmcpin_close(writer->set);
	free(writer);
}

/* Now, since the child may close every file, and then open others with the same numbers. */
static void in_forked_child(void)
{
	pthread_mutex_init(&mutex, NULL);
	pmcpin_hot = &off;
	for (struct writer *writer; (writer = writers); free(writer)) {
		writers = writer->next;
		pmcpin_close(writer->set);
		if (writer->fd >= 0)
			close(writer->fd);
	}
	settings.pid = 0;
	pmcpin_hot = not_set_up;
}

/* The thunk calls this with every register saved. */
__attribute__((used)) void pmcpin_mark_slowly(struct pmcpin_site *site, uint64_t tag)
{
	if (!pmcpin_hot->writer && !pmcpin_hot->off)
		set_up_thread(site);
	if (pmcpin_hot->writer)
		pmcpin_write_slowly(pmcpin_hot->writer, site, tag);
}

void pmcpin_mark(struct pmcpin_site *site, uint64_t tag)
{
#ifdef __x86_64__
	PMCPIN_ASM_MARK(*site, tag);
#else
	if (pmcpin_marker)
		pmcpin_mark_slowly(site, tag);
#endif
}

int pmcpin_regions_prepare(void)
{
	if (not_set_up) {
		/* A name's first use saves the vector registers there. */
		size_t size = pmcpin_vectors.size + PAGE_BYTES / 2;

		explicit_bzero(alloca(size), size);
		set_up_thread(__builtin_return_address(0));
	}
	return !!pmcpin_hot->writer;
}

/* The next power of two. */
static bool parse_capacity(const char *text)
{
	char *end;
	unsigned long long wanted = strtoull(text, &end, 10);

	if (*end || !wanted || wanted > TRACE_MAX_CAPACITY)
		return false;
	for (settings.capacity = TRACE_MIN_CAPACITY; settings.capacity < wanted;)
		settings.capacity *= 2;
	return true;
}

/* A service may change its directory later. */
static char *absolute(const char *path)
{
	char *here = *path == '/' ? NULL : realpath(".", NULL), *whole;
	int length = asprintf(&whole, "%s%s%s", here ?: "", here ? "/" : "", path);

	free(here);
	return length < 0 ? NULL : whole;
}

/* Ahead of the program's constructors, and its destructor after the program's. */
static __attribute__((constructor(101))) void turn_on(void)
{
	const char *folder = secure_getenv("PMCPIN_TRACE"), *events = getenv("PMCPIN_EVENTS");
	const char *capacity = getenv("PMCPIN_ENTRIES");

	/* A plugin with a copy of the library shares the variable, and so uses the first copy. */
	if (!folder || !*folder || pmcpin_marker)
		return;
	settings.capacity = DEFAULT_CAPACITY;
	if (capacity && *capacity && !parse_capacity(capacity)) {
		complain("PMCPIN_ENTRIES is no number from 1 to 67108864; correct it, or unset it");
		return;
	}
	settings.folder = absolute(folder);
	settings.events = events && *events ? strdup(events) : NULL;
	if (!settings.folder || pthread_key_create(&exit_key, at_thread_exit) ||
	    pthread_atfork(NULL, NULL, in_forked_child))
		return;
	pmcpin_hold_missing(settings.folder);
	settings.start = pmcpin_now();
	settings.pid = getpid();
	not_set_up = pmcpin_hot;
	pmcpin_vectors = find_vectors();
#ifdef __x86_64__
	pmcpin_marker = pmcpin_marker_code;
#else
	pmcpin_marker = &off;
#endif
}

/* Other threads may go on writing, so their rings stay mapped. */
static __attribute__((destructor(101))) void at_exit(void)
{
	if (!not_set_up)
		return;
	pthread_key_delete(exit_key);
	lock_writers();
	for (const struct writer *writer = writers; writer; writer = writer->next)
		end_ring(writer);
	pthread_mutex_unlock(&mutex);
}
