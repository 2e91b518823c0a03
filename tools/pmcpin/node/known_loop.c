// SPDX-License-Identifier: MIT
/*
 * Counts a known loop on every counter. A child process does it, so that a fault in rdpmc is
 * reported like any other failure. On each CPU the child sleeps, which tests the lazy restore. It
 * also alternates with a peer process that has other events on the same counters, which tests the
 * full restore. The loop makes those system calls itself, so that every instruction between two
 * reads is known. On a hybrid CPU, each core type is tested by itself.
 */
#include <cpuid.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "known_loop.h"
#include "probe.h"
#include "sharing.h"
#include "util/cli.h"

#define ITERATIONS 20000 /* of the loop, before each system call */
#define ROUNDS	   4	 /* of waking the peer, waiting for it and sleeping, on each CPU */
#define LAPS	   2	 /* through all CPUs, in the migrating run */

struct event {
	const char *name;
	uint64_t intel, amd;
	unsigned int per_iteration, per_step; /* see known_loop(); zero if it counts time */
};

static const struct event general_events[LOOP_PASSES] = {
	{ "instructions", 0xc0, 0xc0, 4, 9 },
	{ "branches", 0xc4, 0xc2, 1, 2 },
	{ "cycles", 0x3c, 0x76, 0, 0 },
};

static const struct event fixed_events[] = {
	{ .name = "instructions", .per_iteration = 4, .per_step = 9 },
	{ .name = "cycles" },
	{ .name = "ref-cycles" },
	{ .name = "slots" },
	{ .name = "topdown" }, /* and all that follow */
};

struct step {
	long number;
	long args[3];
};

struct reading {
	uint64_t rdpmc[PMCPIN_MAX_COUNTERS];
	uint64_t total[PMCPIN_MAX_COUNTERS];
	struct pmcpin_tallies tallies;
};

/* The child's state in one pass, which tests some counters on the CPUs of one core type. */
struct pass {
	uint32_t vendor, type;
	uint64_t counters;
	unsigned int group;
	bool by_rdpmc;
	struct cpus cpus;
	struct pmcpin_set *set;
	const struct event *events[PMCPIN_MAX_COUNTERS];
	pid_t peer;
	int to_peer, from_peer;
};

/* Those of the present attempt. The child and its peer write to them too. */
static struct loop_results *results;

/* An iteration has 4 instructions, 1 of them a branch. The rest of a step has 9, and 2. */
static inline void known_loop(const struct step *step, const struct step *end)
{
	__asm__ __volatile__("	jmp 3f\n"
			     "1:	mov %[iterations], %%ecx\n"
			     "2:	nop\n"
			     "	nop\n"
			     "	dec %%ecx\n"
			     "	jnz 2b\n"
			     "	mov (%[step]), %%rax\n"
			     "	mov 8(%[step]), %%rdi\n"
			     "	mov 16(%[step]), %%rsi\n"
			     "	mov 24(%[step]), %%rdx\n"
			     "	syscall\n"
			     "	add $32, %[step]\n"
			     "3:	cmp %[step], %[end]\n"
			     "	jne 1b"
			     : [step] "+&r"(step)
			     : [end] "r"(end), [iterations] "i"(ITERATIONS)
			     : "rax", "rcx", "rdx", "rsi", "rdi", "r11", "cc", "memory");
}

/* The first cause is the one to report. */
static __attribute__((format(printf, 1, 2))) void note_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!results->error[0])
		vsnprintf(results->error, sizeof(results->error), format, arguments);
	va_end(arguments);
}

/* Ends the child, or its peer. */
#define fail(...) (note_error(__VA_ARGS__), _exit(0))

static void check_call(long result, const char *action)
{
	if (result < 0)
		fail("cannot %s (%s); try again when the node has room", action, strerror(errno));
}

static void read_totals(const struct pass *pass, uint64_t *values)
{
	struct pmcpin_error why;

	if (pmcpin_totals(pass->set, values, PMCPIN_MAX_COUNTERS, &why) < 0)
		fail("%s", why.text);
}

static void measure(const struct pass *pass, const struct step *steps, size_t nr_steps,
		    struct reading *counted)
{
	const volatile struct pmcpin_tallies *tallies = &pmcpin_page(pass->set)->tallies;
	const uint32_t *ecx = pmcpin_ecx_array(pass->set);
	unsigned int nr = pmcpin_count(pass->set);
	unsigned int nr_rdpmc = pass->by_rdpmc ? nr : 0;
	struct reading before = { 0 };

	read_totals(pass, before.total);
	before.tallies = *tallies;
	pmcpin_rdpmc_array(ecx, before.rdpmc, nr_rdpmc);
	known_loop(steps, steps + nr_steps);
	pmcpin_rdpmc_array(ecx, counted->rdpmc, nr_rdpmc);
	counted->tallies = *tallies;
	read_totals(pass, counted->total);

	for (unsigned int i = 0; i < nr; i++) {
		counted->rdpmc[i] = pmcpin_delta(pass->set, i, before.rdpmc[i], counted->rdpmc[i]);
		counted->total[i] -= before.total[i];
	}
	counted->tallies.kernel_entries -= before.tallies.kernel_entries;
	counted->tallies.switches -= before.tallies.switches;
	counted->tallies.migrations -= before.tallies.migrations;
}

/* A call through this pointer cannot be specialized, so every call runs the same instructions. */
static typeof(measure) *const volatile measure_indirectly = measure;

static bool is_right(const struct loop_count *count, int64_t seen, uint64_t mask)
{
	/* A counter that went back shows as a difference of nearly its whole range. */
	if (!count->expected)
		return seen > 0 && (uint64_t)seen <= mask / 2;
	return seen >= count->expected - count->tolerance &&
	       seen <= count->expected + count->tolerance;
}

static const struct loop_run *run(const struct pass *pass, int cpu, const struct step *steps,
				  size_t nr_steps)
{
	struct loop_run *result = results->end;
	struct reading overhead = { 0 }, counted = { 0 };

	results->cpu = cpu;
	/* The first call may include the dynamic loader, so its overhead is discarded. */
	measure_indirectly(pass, steps, 0, &overhead);
	measure_indirectly(pass, steps, 0, &overhead);
	measure_indirectly(pass, steps, nr_steps, &counted);

	result->cpu = cpu;
	result->type = pass->type;
	result->group = pass->group;
	result->by_rdpmc = pass->by_rdpmc;
	result->nr_counts = pmcpin_count(pass->set);
	result->tallies = counted.tallies;
	for (unsigned int i = 0; i < result->nr_counts; i++) {
		uint64_t mask = pmcpin_page(pass->set)->counters[i].mask;
		const struct event *event = pass->events[i];
		struct loop_count *count = &result->counts[i];

		count->event = event->name;
		count->ecx = pmcpin_ecx(pass->set, i);
		count->expected =
			(int64_t)nr_steps * (ITERATIONS * event->per_iteration + event->per_step);
		count->rdpmc =
			(int64_t)(counted.rdpmc[i] - (count->expected ? overhead.rdpmc[i] : 0));
		count->total =
			(int64_t)(counted.total[i] - (count->expected ? overhead.total[i] : 0));
		/* Silicon counts an extra instruction at an interrupt, and a few at an SMI. */
		if (count->expected && !results->exact)
			count->tolerance =
				count->expected / 1000 + (int64_t)counted.tallies.kernel_entries;
		count->right = is_right(count, count->total, mask) &&
			       (!pass->by_rdpmc || is_right(count, count->rdpmc, mask));
		results->nr_wrong += !count->right;
	}
	results->nr_counts += result->nr_counts;
	results->switches += counted.tallies.switches;
	results->migrations += counted.tallies.migrations;
	results->end++;
	return result;
}

static void pin(pid_t pid, int cpu)
{
	struct cpus only = cpus_only(cpu);

	if (sched_setaffinity(pid, sizeof(only), (cpu_set_t *)&only))
		fail("cannot move to CPU %d (%s); leave it out with --cpus", cpu, strerror(errno));
}

static void run_on(const struct pass *pass, int cpu)
{
	static const struct timespec nap = { .tv_nsec = 200000 };
	struct step steps[3 * ROUNDS], *step = steps;
	uint64_t switches;
	char byte = 0;

	for (int i = 0; i < ROUNDS; i++) {
		*step++ = (struct step){ SYS_write, { pass->to_peer, (long)&byte, 1 } };
		*step++ = (struct step){ SYS_read, { pass->from_peer, (long)&byte, 1 } };
		*step++ = (struct step){ SYS_nanosleep, { (long)&nap } };
	}
	results->cpu = cpu;
	pin(pass->peer, cpu);
	pin(0, cpu);
	switches = run(pass, cpu, steps, step - steps)->tallies.switches;
	if (switches < ROUNDS)
		fail("the module saw %llu of at least %d switches on CPU %d; report this output",
		     (unsigned long long)switches, ROUNDS, cpu);
}

/* It begins on the last CPU, so every step is a migration. */
static void run_migrating(const struct pass *pass)
{
	size_t nr = cpus_count(&pass->cpus), i = 0;
	struct step *steps = must(calloc(LAPS * nr, sizeof(*steps)));
	struct cpus *stops = must(calloc(nr, sizeof(*stops)));
	uint64_t migrations;

	for (int cpu = -1; cpus_step(&pass->cpus, &cpu);)
		cpus_add(&stops[i++], cpu);
	for (i = 0; i < LAPS * nr; i++)
		steps[i] = (struct step){ SYS_sched_setaffinity,
					  { 0, sizeof(*stops), (long)&stops[i % nr] } };
	migrations = run(pass, LOOP_MIGRATING, steps, LAPS * nr)->tallies.migrations;
	if (migrations < LAPS * nr)
		fail("the module saw %llu of %zu migrations; report this output",
		     (unsigned long long)migrations, LAPS * nr);
	free(stops);
	free(steps);
}

/* Neighbouring counters get different events, and @rotation moves them all on by one. */
static void open_all(struct pass *pass, unsigned int rotation)
{
	const unsigned int last_fixed = ARRAY_SIZE(fixed_events) - 1;
	struct pmcpin_counter counters[PMCPIN_MAX_COUNTERS] = { 0 };
	struct pmcpin_error why;
	unsigned int nr = 0;

	for (uint64_t left = pass->counters; left && nr < PMCPIN_MAX_COUNTERS; left &= left - 1) {
		uint32_t ecx = counter_at(__builtin_ctzll(left)), n = counter_number(ecx);
		const struct event *event = is_fixed(ecx) ?
						    &fixed_events[MIN(n, last_fixed)] :
						    &general_events[(n + rotation) % LOOP_PASSES];

		counters[nr].ecx = ecx;
		counters[nr].config = pass->vendor == PMCPIN_VENDOR_AMD ? event->amd : event->intel;
		counters[nr].flags = PMCPIN_COUNT_ON(pass->type);
		pass->events[nr++] = event;
	}
	if (pmcpin_open_raw(&pass->set, counters, nr, pass->by_rdpmc ? 0 : PMCPIN_NO_RDPMC, &why)) {
		results->met_withheld |= why.reason == PMCPIN_REASON_WITHHELD;
		fail("%s", why.text);
	}
}

/* The peer answers each byte with one, until its pipe is closed. */
static void start_peer(struct pass *pass, unsigned int rotation)
{
	int there[2], back[2];
	char byte = 0;

	check_call(pipe(there), "make a pipe");
	check_call(pipe(back), "make a pipe");
	pass->peer = fork();
	check_call(pass->peer, "start a process");
	if (!pass->peer) {
		close(there[1]);
		open_all(pass, rotation);
		while (write(back[1], &byte, 1) == 1 && read(there[0], &byte, 1) == 1)
			;
		pmcpin_close(pass->set);
		_exit(0);
	}
	close(there[0]);
	close(back[1]);
	pass->to_peer = there[1];
	pass->from_peer = back[0];
	if (read(pass->from_peer, &byte, 1) != 1) {
		waitpid(pass->peer, NULL, 0);
		fail("a process died as it opened a set; report this output");
	}
}

static void stop_peer(const struct pass *pass)
{
	int status = -1;

	close(pass->to_peer);
	close(pass->from_peer);
	waitpid(pass->peer, &status, 0);
	if (status)
		fail("a process died while it had a set; report this output");
}

static void run_passes(struct pass *pass)
{
	for (unsigned int i = 0; i < LOOP_PASSES; i++) {
		pin(0, cpus_next(&pass->cpus, -1));
		start_peer(pass, i + 1);
		open_all(pass, i);
		for (int cpu = -1; cpus_step(&pass->cpus, &cpu);)
			run_on(pass, cpu);
		if (cpus_count(&pass->cpus) > 1)
			run_migrating(pass);
		pmcpin_close(pass->set);
		stop_peer(pass);
	}
}

/* Where a hypervisor backs fewer counters, use groups. If it backs none, the open will fail. */
static void run_groups(struct pass *pass, const struct pmcpin_core_info *core, uint64_t left)
{
	const uint64_t limited = join_counters(core->general, core->fixed_displaced);

	for (; left; pass->group++) {
		uint64_t later = is_limited(core) && nr_backed(core) ? left & limited : 0;

		for (unsigned int i = 0; i < nr_backed(core); i++)
			later &= later - 1;
		pass->counters = left ^ later;
		run_passes(pass);
		left = later;
	}
}

static void ask_module(struct pmcpin_info *info)
{
	struct pmcpin_error why;

	if (pmcpin_info(info, sizeof(*info), &why) < 0)
		fail("%s", why.text);
}

/* This asks the module and not sysfs, since the module's answer decides what counts where. */
static struct cpus find_cpus(uint32_t type)
{
	struct cpus found = { 0 };
	struct pmcpin_info info;

	for (int cpu = -1; cpus_step(&results->cpus, &cpu);) {
		pin(0, cpu);
		ask_module(&info);
		if (info.caller_type == type)
			cpus_add(&found, cpu);
	}
	return found;
}

/* Returns the number of CPUs that it has tested. */
static unsigned int count_on_type(const struct pmcpin_info *info,
				  const struct pmcpin_core_info *core)
{
	uint64_t usable = present_counters(core) & ~withheld_counters(core), common = usable;
	struct pass pass = {
		.vendor = info->vendor,
		.type = core->type,
		.by_rdpmc = true,
		.cpus = find_cpus(core->type),
	};

	if (!cpus_count(&pass.cpus))
		return 0;
	if (!usable)
		fail("firmware or a tool is using every counter; stop that user");
	for (unsigned int i = 0; i < info->nr_core_types; i++)
		common &= present_counters(&info->cores[i]);
	run_groups(&pass, core, common);
	pass.by_rdpmc = false;
	run_groups(&pass, core, usable ^ common);
	return cpus_count(&pass.cpus);
}

static void check_sharing(void)
{
	struct sharing sharing = find_sharing();
	struct cpus perfs = cpus_both(&results->cpus, &sharing.perfs);
	struct cpus counted = cpus_both(&results->cpus, &sharing.counted);

	if (none_online(&sharing))
		fail("%s", none_online(&sharing));
	if (cpus_count(&counted))
		fail("a whole-CPU set counts CPU %s; close it, or choose others with --cpus",
		     pmcpin_short_list(&counted).text);
	if (cpus_count(&perfs))
		fail("CPU %s is left to perf; give --cpus, and your cpuset, some of CPU %s",
		     pmcpin_short_list(&perfs).text, pmcpin_short_list(&sharing.held).text);
}

static __attribute__((noreturn)) void count_on_types(void)
{
	unsigned int nr_left = cpus_count(&results->cpus);
	struct pmcpin_info info;

	ask_module(&info);
	check_sharing();
	signal(SIGPIPE, SIG_IGN);
	for (unsigned int i = 0; i < info.nr_core_types; i++)
		nr_left -= count_on_type(&info, &info.cores[i]);
	if (nr_left)
		fail("the module knows no type for %u of the CPUs; report this output", nr_left);
	_exit(0);
}

/* QEMU's translator has a PMU only where somebody has modelled one. */
static bool is_emulated(void)
{
	unsigned int eax, signature[3];

	__cpuid(0x40000000, eax, signature[0], signature[1], signature[2]);
	return !memcmp(signature, "TCGTCGTCGTCG", sizeof(signature));
}

static void attempt(const struct cpus *cpus)
{
	/* At worst each counter is a group. Only the pages that are used take memory. */
	size_t nr_runs = 1UL * PMCPIN_MAX_COUNTERS * LOOP_PASSES *
			 (cpus_count(cpus) + PMCPIN_MAX_CORE_TYPES);
	void *shared =
		mmap(NULL, sizeof(*results) + nr_runs * sizeof(*results->runs),
		     PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	const char *death;
	int status = 0;
	pid_t child;

	results = must(shared == MAP_FAILED ? NULL : shared);
	results->end = results->runs;
	results->cpus = *cpus;
	results->cpu = cpus_next(cpus, -1);
	results->exact = is_emulated();

	fflush(NULL);
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child)
		count_on_types();
	if (child < 0 || waitpid(child, &status, 0) < 0)
		note_error("cannot start a process (%s); try again when the node has room",
			   strerror(errno));
	death = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "out of memory";
	if (status && results->cpu == LOOP_MIGRATING)
		note_error("the process that counted died while migrating (%s); report this output",
			   death);
	else if (status)
		note_error("the process that counted died on CPU %d (%s); report this output",
			   results->cpu, death);
	if (results->nr_wrong)
		note_error("%u of %u counts are wrong; trust none, and report this output",
			   results->nr_wrong, results->nr_counts);
}

/* The module may learn only at an open that a counter is in use. */
const struct loop_results *count_known_loop(const struct cpus *cpus)
{
	attempt(cpus);
	if (results->met_withheld)
		attempt(cpus);
	return results;
}
