// SPDX-License-Identifier: GPL-2.0
/*
 * Threads send generated requests to files that they share, while they open,
 * close, map, fork, exit and migrate. Every outcome is checked.
 *
 * PMCPIN_SEED chooses the run, and PMCPIN_FUZZ_CALLS the number of requests.
 * PMCPIN_TEST_SHARED=1 shares the node with perf.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <kselftest_harness.h>
#include <linux/capability.h>
#include <pthread.h>
#include <semaphore.h>

#include "fuzz/check.h"
#include "fuzz/generate.h"
#include "fuzz/handle.h"
#include "fuzz/ring.h"
#include "lib/cpus.h"
#include "lib/module.h"
#include "lib/perf.h"
#include "lib/rdpmc.h"
#include "lib/settings.h"
#include "lib/sharing.h"

#define NR_WORKERS  4
#define NR_SHARED   3
#define NR_CALLS    number_from("PMCPIN_FUZZ_CALLS", 15000)
#define CHILD_CALLS 20
#define PROGRESS    50000 /* calls from one line to the next */

/* More inheritors than can be alive at once. */
#define AMPLE 64

/* One succession of threads, each of which starts the next. */
struct worker {
	struct self self;
	struct handle current; /* what it sends requests to */
	struct handle spare;
	struct file *mapped; /* or NULL */
	const volatile struct pmcpin_page *page;
	struct arena *arena;
	uint64_t seed;
	bool retiring;
};

/* Where workers leave files for each other. */
static struct handle shared_files[NR_SHARED];
static pthread_mutex_t shared_files_lock = PTHREAD_MUTEX_INITIALIZER;

static struct file *files;
static size_t max_files;
static atomic_size_t nr_files;
static atomic_long calls_left, calls_made;
static sem_t finished;

static void do_close(struct worker *worker)
{
	handle_close(one_in(2) ? &worker->current : &worker->spare);
}

static void do_ring(struct worker *worker)
{
	try_ring(worker->current.fd, worker->current.file, &worker->self);
}

static void do_poll(struct worker *worker)
{
	check_poll(worker->current.fd, worker->current.file);
}

static void do_open(struct worker *worker)
{
	size_t n = nr_files++;

	CHECK(n < max_files, "too many files");
	handle_close(&worker->current);
	files[n].read_only = one_in(16);
	worker->current.file = &files[n];
	worker->current.fd = open(PMCPIN_DEVICE, files[n].read_only ? O_RDONLY : O_RDWR);
	CHECK(worker->current.fd >= 0, "open: %m");
	file_hold(worker->current.file);
	if (!one_in(4))
		do_ring(worker);
}

static void do_use_spare(struct worker *worker)
{
	handle_swap(&worker->current, &worker->spare);
}

static void do_swap(struct worker *worker)
{
	pthread_mutex_lock(&shared_files_lock);
	handle_swap(&worker->current, &shared_files[random_below(NR_SHARED)]);
	pthread_mutex_unlock(&shared_files_lock);
}

/* Shares a copy of its file, or takes a copy of a shared one. */
static void do_dup(struct worker *worker)
{
	struct handle *shared = &shared_files[random_below(NR_SHARED)], copy;
	bool give = one_in(2);

	pthread_mutex_lock(&shared_files_lock);
	copy = handle_dup(give ? worker->current : *shared);
	handle_swap(&copy, give ? shared : &worker->current);
	pthread_mutex_unlock(&shared_files_lock);
	handle_close(&copy);
}

static void do_munmap(struct worker *worker)
{
	if (!worker->mapped)
		return;
	before_closing(worker->mapped);
	CHECK(!device_unmap(worker->page), "%m");
	after_closing(worker->mapped);
	worker->mapped = NULL;
}

static void do_mmap(struct worker *worker)
{
	size_t size = one_in(8) ? 2 * PAGE : PAGE;
	off_t offset = one_in(8) ? (off_t)PAGE << (1 + random_below(40)) : 0;
	int protection = PROT_READ | (one_in(8) ? PROT_WRITE : 0);
	int type = one_in(8) ? MAP_PRIVATE : MAP_SHARED;
	bool misshapen = size != PAGE || offset || type != MAP_SHARED;
	void *page = mmap(NULL, size, protection, type, worker->current.fd, offset);

	if (page == MAP_FAILED) {
		int denied = worker->current.file->read_only ? EACCES : EPERM;

		CHECK(errno == EINVAL ? misshapen : errno == denied && protection & PROT_WRITE,
		      "mmap: %m");
		return;
	}
	CHECK(!misshapen && protection == PROT_READ,
	      "mapped %zu bytes at %ld, protection %d, type %d", size, offset, protection, type);
	do_munmap(worker);
	worker->page = page;
	worker->mapped = worker->current.file;
	file_hold(worker->mapped);
}

static void do_migrate(struct worker *worker)
{
	struct caller *caller = &worker->self.caller;
	unsigned int index = random_bits();
	bool roam = one_in(4) && nr_cpus() > 1;

	CHECK(!(roam ? cpu_unpin() : cpu_pin(index)), "%m");
	caller->cpu = roam ? -1 : cpu_number(index);
	caller->type = roam ? machine.caller_type : cpu_type();
}

/* Capabilities belong to the thread. A worker without any stays so. */
static void do_capset(struct worker *worker)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];
	bool raise = !one_in(3);

	CHECK(!syscall(SYS_capget, &header, data), "%m");
	for (int i = 0; i < 2; i++)
		data[i].effective = raise ? data[i].permitted : 0;
	CHECK(!syscall(SYS_capset, &header, data), "%m");
	worker->self.caller.privileged =
		data[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON) ||
		data[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

static bool owns_current(const struct worker *worker)
{
	return owns(&worker->self, worker->current.file);
}

/* Mostly one that can succeed, so that sets get far in their lives. */
static enum op choose_op(const struct worker *worker)
{
	const struct file *file = worker->current.file;

	if (one_in(4))
		return random_below(NR_OPS);
	if (owns_current(worker) && one_in(4))
		return worker->self.recording.filter ?
			       ONE_OF(BRANCHES, SNAPSHOT, SNAPSHOT, FREEZE, RESUME, RESUME) :
			       BRANCHES;
	if (owns_current(worker) && file->samplers && one_in(4))
		return DRAIN;
	if (owns_current(worker))
		return ONE_OF(START, START, START, STOP, STOP, RESET, CHANGE, CHANGE, CHANGE,
			      TOTALS);
	if (!file->configured.sure)
		return CONFIGURE;
	return file->attached.sure ? ONE_OF(TOTALS, START, CHANGE, DESTROY) : ATTACH;
}

static void request(struct worker *worker)
{
	struct call call = {
		.caller = worker->self.caller,
		.set_flags = owns_current(worker) ? worker->current.file->flags : 0,
		.op = choose_op(worker),
	};

	call_generate(&call, worker->arena);
	call_make(&call, worker->current.fd, worker->current.file, &worker->self);
	if (owns_current(worker))
		check_count(worker->current.fd, &worker->self);
	if (owns_current(worker) && one_in(8) && !may_leave_held_cpus(&worker->self.caller))
		outcomes->chains += check_chain(worker->current.fd, &worker->self.recording);
	if (owns_current(worker) && one_in(4))
		check_samples(worker->current.fd, &worker->self);
	if (worker->mapped)
		check_page(worker->page, worker->mapped, &worker->self);
}

/* The first thing that a new thread or child does with its parent's @self. */
static void start_as_child(struct self *self)
{
	struct file *set = self->set;

	self->owner = false;
	self->unsure = set && set->max_inheritors < AMPLE && set->flags & PMCPIN_NO_RDPMC;
	if (set && (!set->max_inheritors ||
		    (set->max_inheritors < AMPLE && !self->unsure && rdpmc_faults(0))))
		self->set = NULL;
	check_grant(self);
}

static void prepare_to_exit(const struct self *self)
{
	if (self->owner)
		self->set->owner_left = true;
}

static void do_fork(struct worker *worker)
{
	uint64_t seed = random_bits();
	int status;
	pid_t child;

	nr_children++;
	child = fork();
	CHECK(child >= 0, "fork: %m");
	if (!child) {
		CHECK(!worker->mapped || worker->page->state == PMCPIN_STATE_FORKED,
		      "a child sees its parent's page");
		worker->mapped = NULL;
		random_seed(seed);
		start_as_child(&worker->self);
		for (int i = 0; i < CHILD_CALLS; i++) {
			request(worker);
			check_grant(&worker->self);
		}
		prepare_to_exit(&worker->self);
		_exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && !status, "a child's status is %#x", status);
	nr_children--;
}

static void do_exit(struct worker *worker)
{
	worker->retiring = true;
}

static struct action {
	const char *name;
	void (*run)(struct worker *worker);
	unsigned int per_mille; /* of the requests that it follows */
	atomic_ulong done;
} actions[] = {
	{ "open", do_open, 10 },       { "close", do_close, 10 },     { "dup", do_dup, 25 },
	{ "swap", do_swap, 10 },       { "spare", do_use_spare, 15 }, { "mmap", do_mmap, 8 },
	{ "munmap", do_munmap, 4 },    { "migrate", do_migrate, 4 },  { "capset", do_capset, 4 },
	{ "thread exit", do_exit, 3 }, { "fork", do_fork, 1 },	      { "ring", do_ring, 10 },
	{ "poll", do_poll, 30 },
};

static void act(struct worker *worker)
{
	unsigned int draw = random_below(1000);

	/* So that owners often stray. */
	if (sharing() && worker->self.owner && one_in(30))
		do_migrate(worker);
	for (struct action *action = actions; action != actions + ARRAY_SIZE(actions); action++) {
		if (draw < action->per_mille) {
			action->run(worker);
			action->done++;
			return;
		}
		draw -= action->per_mille;
	}
}

/* A worker that has lost its file would be refused as busy until the set happens to end. */
static void find_work(struct worker *worker)
{
	const struct self *self = &worker->self;
	const struct file *file;

	if (self->owner && worker->spare.file == self->set && one_in(8))
		do_use_spare(worker);
	else if (self->set && !self->set->ended.maybe && !owns_current(worker) && one_in(100))
		do_exit(worker);

	file = worker->current.file;
	if (!file || ((file->ended.sure || file->read_only) && one_in(3)))
		do_open(worker);
}

static void start_thread(struct worker *worker);

static void *work(void *argument)
{
	struct worker *worker = argument;

	random_seed(worker->seed);
	start_as_child(&worker->self);
	do_capset(worker);
	if (!worker->retiring)
		do_migrate(worker);
	for (worker->retiring = false; !worker->retiring && calls_left-- > 0;) {
		long made = ++calls_made;

		if (made % PROGRESS == 0)
			dprintf(STDOUT_FILENO, "# %ld calls\n", made);
		find_work(worker);
		request(worker);
		act(worker);
		/* A fault costs more than most requests. */
		if ((worker->self.set && !worker->self.set->ended.sure) || one_in(4))
			check_grant(&worker->self);
	}

	prepare_to_exit(&worker->self);
	if (worker->retiring)
		start_thread(worker);
	else
		sem_post(&finished);
	return NULL;
}

static void start_thread(struct worker *worker)
{
	pthread_t thread;

	worker->seed = random_bits();
	CHECK(!pthread_create(&thread, NULL, work, worker), "cannot start a thread");
	pthread_detach(thread);
}

static void run_workers(long nr_calls)
{
	struct worker *workers = calloc(NR_WORKERS, sizeof(*workers));

	calls_left = nr_calls;
	sem_init(&finished, 0, 0);
	for (int i = 0; i < NR_WORKERS; i++) {
		workers[i].arena = arena_create();
		start_thread(&workers[i]);
	}
	for (int i = 0; i < NR_WORKERS; i++)
		CHECK(!sem_wait(&finished), "%m");

	for (int i = 0; i < NR_WORKERS; i++) {
		handle_close(&workers[i].current);
		handle_close(&workers[i].spare);
		do_munmap(&workers[i]);
	}
	for (int i = 0; i < NR_SHARED; i++)
		handle_close(&shared_files[i]);
	free(workers);
}

/* Returns whether everything happened that should. */
static bool report(void)
{
	bool complete = outcomes->granted && outcomes->faulted && outcomes->measured &&
			(outcomes->strays || !sharing()) && outcomes->whole_cpu_sets &&
			(outcomes->chains || machine.lbr.reason) &&
			(outcomes->trails || machine.pebs.reason || !emulated());

	for (int op = 0; op < NR_OPS; op++) {
		bool always_fails = op == UNKNOWN || (needs_recording(op) && machine.lbr.reason) ||
				    (op == DRAIN && machine.pebs.reason);

		ksft_print_msg("%-15s %8lu succeeded %8lu failed\n", ops[op].name,
			       outcomes->succeeded[op], outcomes->failed[op]);
		complete &= outcomes->failed[op] && (outcomes->succeeded[op] || always_fails);
	}
	for (int reason = 0; reason < NR_REASONS; reason++)
		if (outcomes->reasons[reason])
			ksft_print_msg("%-15s %8lu refusals\n", reasons[reason].name,
				       outcomes->reasons[reason]);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		ksft_print_msg("%-15s %8lu times\n", actions[i].name, actions[i].done);
		complete &= actions[i].done > 0;
	}
	ksft_print_msg("%zu files; rdpmc worked %lu times and faulted %lu; %lu counts checked\n",
		       nr_files, outcomes->granted, outcomes->faulted, outcomes->measured);
	ksft_print_msg("%lu counts and totals were of a thread that had strayed\n",
		       outcomes->strays);
	ksft_print_msg("%lu of the sets were for whole CPUs\n", outcomes->whole_cpu_sets);
	ksft_print_msg("%lu chains of branches checked\n", outcomes->chains);
	ksft_print_msg("%lu records and %lu trails of them checked\n", outcomes->records,
		       outcomes->trails);
	return complete;
}

FIXTURE(fuzz) {
};

FIXTURE_SETUP(fuzz)
{
	REQUIRE_DISRUPTIVE();
	REQUIRE_DEVICE();
	REQUIRE_PERF();
	REQUIRE_RDPMC_CLOSED();
	REQUIRE(!device_has(PMCPIN_FEATURE_HOLDS_CPUS), "chooses the held CPUs itself");
	ASSERT_TRUE(sharing_begin());
	ASSERT_EQ(0, device_info(&machine));
	for (unsigned int i = 0; i < machine.nr_core_types; i++) {
		ASSERT_EQ(0, cpus_choose(machine.cores[i].type));
		ASSERT_EQ(0, plan_all(&plans[i][0], 0));
		ASSERT_EQ(0, plan_whole_core(&plans[i][1], 0));
		predictable[machine.cores[i].type] = sampled_config(SAMPLED_BRANCHES);
		for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++)
			cpu_types[cpu_number(cpu)] = machine.cores[i].type;
	}
	ASSERT_EQ(0, cpus_choose(0));
	ASSERT_EQ(0, sched_getaffinity(0, sizeof(online), &online));
	ASSERT_EQ(0, device_info(&machine));

	max_files = 2 * NR_CALLS + 1;
	files = shared_memory(max_files * sizeof(*files));
	outcomes = shared_memory(sizeof(*outcomes));
}

FIXTURE_TEARDOWN_PARENT(fuzz)
{
	EXPECT_EQ(0, module_restore());
	EXPECT_EQ(0, settings_restore());
}

TEST_F_TIMEOUT(fuzz, every_outcome_fits_and_nothing_is_left, 300 + NR_CALLS / 200)
{
	uint64_t seed = number_from("PMCPIN_SEED", 1);

	ksft_print_msg("PMCPIN_SEED=%" PRIu64 " PMCPIN_FUZZ_CALLS=%" PRIu64 "\n", seed, NR_CALLS);
	fflush(stdout);
	random_seed(seed);
	run_workers((long)(NR_CALLS - NR_CALLS / 4));
	whole_cpu_phase = true;
	run_workers((long)(NR_CALLS / 4));

	EXPECT_TRUE(report())
	TH_LOG("something above never happened; raise PMCPIN_FUZZ_CALLS");
	EXPECT_EQ(0, device_nr_sets());
	EXPECT_TRUE(rdpmc_faults(0));
	EXPECT_TRUE(sharing_end());
	if (sharing())
		ASSERT_EQ(0, module_unload());
	for (unsigned int i = 0; i < nr_cpus(); i++) {
		ASSERT_EQ(0, cpu_pin(i));
		EXPECT_TRUE(perf_is_counting());
	}
}

TEST_HARNESS_MAIN
