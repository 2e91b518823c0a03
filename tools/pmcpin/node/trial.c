// SPDX-License-Identifier: MIT
/*
 * A child counts, so that a fault in rdpmc is a finding and not the end of the
 * report. On each CPU it sleeps, which tries the lazy restore, and takes turns
 * with a rival that has other events on the same counters, which tries the
 * full one. The loop makes those system calls itself, so that every
 * instruction between two reads is known. A hybrid's types of core take turns.
 */
#include <cpuid.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"
#include "trial.h"
#include "util/words.h"

#define TURNS  20000 /* of the loop, before each system call */
#define ROUNDS 4     /* of waking the rival, waiting for it and sleeping, on each CPU */
#define LAPS   2     /* of the tour */

struct event {
	const char *name;
	uint64_t intel, amd;
	unsigned int per_turn, per_step; /* see known_loop(); zero if it counts time */
};

static const struct event general_events[TRIAL_PASSES] = {
	{ "instructions", 0xc0, 0xc0, 4, 9 },
	{ "branches", 0xc4, 0xc2, 1, 2 },
	{ "cycles", 0x3c, 0x76, 0, 0 },
};

static const struct event fixed_events[] = {
	{ .name = "instructions", .per_turn = 4, .per_step = 9 },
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

/* What the child knows in one pass. It is for the counters in two masks, on one type's CPUs. */
struct pass {
	struct trial *trial;
	uint32_t vendor, type, general, fixed;
	unsigned int group;
	bool bare;
	struct cpus cpus;
	struct pmcpin_set *set;
	const struct event *events[PMCPIN_MAX_COUNTERS];
	pid_t rival;
	int to_rival, from_rival;
};

/* A turn has 4 instructions, 1 of them a branch; the rest of a step has 9, with 2 branches. */
static inline void known_loop(const struct step *step, const struct step *end)
{
	__asm__ __volatile__("	jmp 3f\n"
			     "1:	mov %[turns], %%ecx\n"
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
			     : [end] "r"(end), [turns] "i"(TURNS)
			     : "rax", "rcx", "rdx", "rsi", "rdi", "r11", "cc", "memory");
}

/* Ends the child, or its rival. The first cause is the one to report. */
static __attribute__((noreturn, format(printf, 2, 3))) void give_up(struct trial *trial,
								    const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!trial->error[0])
		vsnprintf(trial->error, sizeof(trial->error), format, arguments);
	va_end(arguments);
	_exit(0);
}

static void check_call(struct trial *trial, long result, const char *action)
{
	if (result < 0)
		give_up(trial, "cannot %s (%s); try again when the node has room", action,
			strerror(errno));
}

static void read_totals(const struct pass *pass, uint64_t *values)
{
	struct pmcpin_error why;

	if (pmcpin_totals(pass->set, values, PMCPIN_MAX_COUNTERS, &why) < 0)
		give_up(pass->trial, "%s", why.text);
}

static void measure(const struct pass *pass, const struct step *steps, size_t nr_steps,
		    struct reading *counted)
{
	const volatile struct pmcpin_tallies *tallies = &pmcpin_page(pass->set)->tallies;
	const uint32_t *ecx = pmcpin_ecx_array(pass->set);
	unsigned int nr = pmcpin_count(pass->set);
	unsigned int nr_bare = pass->bare ? nr : 0;
	struct reading before = { 0 };

	read_totals(pass, before.total);
	before.tallies = *tallies;
	pmcpin_rdpmc_array(ecx, before.rdpmc, nr_bare);
	known_loop(steps, steps + nr_steps);
	pmcpin_rdpmc_array(ecx, counted->rdpmc, nr_bare);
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

/* Called through this, every use runs the same instructions, however clever the compiler is. */
static typeof(measure) *const volatile measure_alike = measure;

/* Silicon counts an extra instruction or branch at an interrupt, and a few at an SMI. */
static int64_t tolerance(int64_t expected, const struct pmcpin_tallies *tallies)
{
	return expected / 1000 + (int64_t)tallies->kernel_entries;
}

static bool is_right(const struct trial_count *count, int64_t seen, uint64_t mask)
{
	/* A counter that went back shows as a difference of nearly its whole range. */
	if (!count->expected)
		return seen > 0 && (uint64_t)seen <= mask / 2;
	return seen >= count->expected - count->tolerance &&
	       seen <= count->expected + count->tolerance;
}

static const struct trial_run *run(const struct pass *pass, int cpu, const struct step *steps,
				   size_t nr_steps)
{
	struct trial *trial = pass->trial;
	struct trial_run *result = &trial->runs[trial->nr_runs];
	struct reading overhead = { 0 }, counted = { 0 };

	trial->cpu = cpu;
	/* The first time, the loader may run too. */
	measure_alike(pass, steps, 0, &overhead);
	measure_alike(pass, steps, 0, &overhead);
	measure_alike(pass, steps, nr_steps, &counted);

	result->cpu = cpu;
	result->type = pass->type;
	result->group = pass->group;
	result->bare = pass->bare;
	result->nr_counts = pmcpin_count(pass->set);
	result->tallies = counted.tallies;
	for (unsigned int i = 0; i < result->nr_counts; i++) {
		uint64_t mask = pmcpin_page(pass->set)->counters[i].mask;
		const struct event *event = pass->events[i];
		struct trial_count *count = &result->counts[i];

		count->event = event->name;
		count->ecx = pmcpin_ecx(pass->set, i);
		count->expected = (int64_t)nr_steps * (TURNS * event->per_turn + event->per_step);
		count->rdpmc =
			(int64_t)(counted.rdpmc[i] - (count->expected ? overhead.rdpmc[i] : 0));
		count->total =
			(int64_t)(counted.total[i] - (count->expected ? overhead.total[i] : 0));
		if (count->expected && !trial->exact)
			count->tolerance = tolerance(count->expected, &counted.tallies);
		count->right = is_right(count, count->total, mask) &&
			       (!pass->bare || is_right(count, count->rdpmc, mask));
		trial->nr_wrong += !count->right;
	}
	trial->nr_counts += result->nr_counts;
	trial->nr_runs++;
	return result;
}

static void pin(struct trial *trial, pid_t pid, int cpu)
{
	struct cpus only = cpus_only(cpu);

	if (sched_setaffinity(pid, sizeof(only), (cpu_set_t *)&only))
		give_up(trial, "cannot move to CPU %d (%s); leave it out with --cpu", cpu,
			strerror(errno));
}

static void run_on(const struct pass *pass, int cpu)
{
	static const struct timespec nap = { .tv_nsec = 200000 };
	struct step steps[3 * ROUNDS], *step = steps;
	uint64_t switches;
	char byte = 0;

	for (int i = 0; i < ROUNDS; i++) {
		*step++ = (struct step){ SYS_write, { pass->to_rival, (long)&byte, 1 } };
		*step++ = (struct step){ SYS_read, { pass->from_rival, (long)&byte, 1 } };
		*step++ = (struct step){ SYS_nanosleep, { (long)&nap } };
	}
	pass->trial->cpu = cpu;
	pin(pass->trial, pass->rival, cpu);
	pin(pass->trial, 0, cpu);
	switches = run(pass, cpu, steps, step - steps)->tallies.switches;
	if (switches < ROUNDS)
		give_up(pass->trial,
			"the module saw %llu of at least %d switches on CPU %d; report this output",
			(unsigned long long)switches, ROUNDS, cpu);
}

/* It begins on the last CPU, so every step is a migration. */
static void tour(const struct pass *pass)
{
	struct trial *trial = pass->trial;
	size_t nr = cpus_count(&pass->cpus), i = 0;
	struct step *steps = must(calloc(LAPS * nr, sizeof(*steps)));
	struct cpus *stops = must(calloc(nr, sizeof(*stops)));
	uint64_t migrations;

	for (int cpu = -1; cpus_step(&pass->cpus, &cpu);)
		cpus_add(&stops[i++], cpu);
	for (i = 0; i < LAPS * nr; i++)
		steps[i] = (struct step){ SYS_sched_setaffinity,
					  { 0, sizeof(*stops), (long)&stops[i % nr] } };
	migrations = run(pass, TRIAL_TOUR, steps, LAPS * nr)->tallies.migrations;
	if (migrations < LAPS * nr)
		give_up(trial, "the module saw %llu of %zu migrations; report this output",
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

	for (unsigned int n = 0; n < 32; n++) {
		const struct event *event = &general_events[(n + rotation) % TRIAL_PASSES];

		if (!(pass->general >> n & 1))
			continue;
		counters[nr].ecx = PMCPIN_PMC(n);
		counters[nr].config = pass->vendor == PMCPIN_VENDOR_AMD ? event->amd : event->intel;
		pass->events[nr++] = event;
	}
	for (unsigned int n = 0; n < 32 && nr < PMCPIN_MAX_COUNTERS; n++) {
		if (!(pass->fixed >> n & 1))
			continue;
		counters[nr].ecx = PMCPIN_FIXED(n);
		pass->events[nr++] = &fixed_events[n < last_fixed ? n : last_fixed];
	}
	for (unsigned int i = 0; i < nr; i++)
		counters[i].flags = PMCPIN_COUNT_ON(pass->type);
	if (pmcpin_open_raw(&pass->set, counters, nr, pass->bare ? 0 : PMCPIN_NO_RDPMC, &why) < 0) {
		pass->trial->met_withheld |= why.reason == PMCPIN_REASON_WITHHELD;
		give_up(pass->trial, "%s", why.text);
	}
}

/* The rival answers each byte with one, until its pipe is closed. */
static void start_rival(struct pass *pass, unsigned int rotation)
{
	int there[2], back[2];
	char byte = 0;

	check_call(pass->trial, pipe(there), "make a pipe");
	check_call(pass->trial, pipe(back), "make a pipe");
	pass->rival = fork();
	check_call(pass->trial, pass->rival, "start a process");
	if (!pass->rival) {
		close(there[1]);
		open_all(pass, rotation);
		while (write(back[1], &byte, 1) == 1 && read(there[0], &byte, 1) == 1)
			;
		pmcpin_close(pass->set);
		_exit(0);
	}
	close(there[0]);
	close(back[1]);
	pass->to_rival = there[1];
	pass->from_rival = back[0];
	if (read(pass->from_rival, &byte, 1) != 1) {
		waitpid(pass->rival, NULL, 0);
		give_up(pass->trial, "a process died as it opened a set; report this output");
	}
}

static void stop_rival(const struct pass *pass)
{
	int status = -1;

	close(pass->to_rival);
	close(pass->from_rival);
	waitpid(pass->rival, &status, 0);
	if (status)
		give_up(pass->trial, "a process died while it had a set; report this output");
}

static void run_passes(struct pass *pass)
{
	for (unsigned int i = 0; i < TRIAL_PASSES; i++) {
		pin(pass->trial, 0, cpus_next(&pass->cpus, -1));
		start_rival(pass, i + 1);
		open_all(pass, i);
		for (int cpu = -1; cpus_step(&pass->cpus, &cpu);)
			run_on(pass, cpu);
		if (cpus_count(&pass->cpus) > 1)
			tour(pass);
		pmcpin_close(pass->set);
		stop_rival(pass);
	}
}

/* Where a hypervisor backs fewer at once, they take turns. With none, the module will say so. */
static void run_groups(struct pass *pass, const struct pmcpin_core_info *core, uint32_t general,
		       uint32_t fixed)
{
	const uint64_t rivals = (uint64_t)core->fixed_displaced << 32 | core->general;

	for (uint64_t left = (uint64_t)fixed << 32 | general; left; pass->group++) {
		uint64_t later = is_limited(core) && nr_backed(core) ? left & rivals : 0;

		for (unsigned int i = 0; i < nr_backed(core); i++)
			later &= later - 1;
		pass->general = (uint32_t)(left ^ later);
		pass->fixed = (left ^ later) >> 32;
		run_passes(pass);
		left = later;
	}
}

static void ask_module(struct trial *trial, struct pmcpin_info *info)
{
	struct pmcpin_error why;

	if (pmcpin_info(info, sizeof(*info), &why) < 0)
		give_up(trial, "%s", why.text);
}

/* By the module's word, which is the one that the counting goes by. */
static struct cpus find_cpus(struct trial *trial, uint32_t type)
{
	struct cpus found = { 0 };
	struct pmcpin_info info;

	for (int cpu = -1; cpus_step(&trial->cpus, &cpu);) {
		pin(trial, 0, cpu);
		ask_module(trial, &info);
		if (info.caller_type == type)
			cpus_add(&found, cpu);
	}
	return found;
}

/* Returns on how many CPUs. */
static unsigned int try_type(struct trial *trial, const struct pmcpin_info *info,
			     const struct pmcpin_core_info *core)
{
	const uint32_t general = core->general & ~core->general_withheld;
	const uint32_t fixed = core->fixed & ~core->fixed_withheld;
	uint32_t common = general, common_fixed = fixed;
	struct pass pass = {
		.trial = trial,
		.vendor = info->vendor,
		.type = core->type,
		.bare = true,
		.cpus = find_cpus(trial, core->type),
	};

	if (!cpus_count(&pass.cpus))
		return 0;
	if (!general && !fixed)
		give_up(trial, "firmware or a tool is using every counter; stop that user");
	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		common &= info->cores[i].general;
		common_fixed &= info->cores[i].fixed;
	}
	run_groups(&pass, core, common, common_fixed);
	pass.bare = false;
	run_groups(&pass, core, general ^ common, fixed ^ common_fixed);
	return cpus_count(&pass.cpus);
}

static __attribute__((noreturn)) void try_types(struct trial *trial)
{
	unsigned int nr_left = cpus_count(&trial->cpus);
	struct pmcpin_info info;

	ask_module(trial, &info);
	signal(SIGPIPE, SIG_IGN);
	for (unsigned int i = 0; i < info.nr_core_types; i++)
		nr_left -= try_type(trial, &info, &info.cores[i]);
	if (nr_left)
		give_up(trial, "the module knows no type for %u of the CPUs; report this output",
			nr_left);
	_exit(0);
}

/* QEMU's translator has a PMU only where somebody has modelled one. */
static bool is_emulated(void)
{
	unsigned int eax, signature[3];

	__cpuid(0x40000000, eax, signature[0], signature[1], signature[2]);
	return !memcmp(signature, "TCGTCGTCGTCG", sizeof(signature));
}

static void note_death(struct trial *trial, int status)
{
	AUTO_FREE char *where = trial->cpu == TRIAL_TOUR ? format_text("while migrating") :
							   format_text("on CPU %d", trial->cpu);

	snprintf(trial->error, sizeof(trial->error),
		 "the process that counted died %s (%s); report this output", where,
		 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "out of memory");
}

static const struct trial *attempt(const struct cpus *cpus)
{
	/* At worst each counter is a group. Only the pages that are used take memory. */
	size_t nr_runs = 1UL * PMCPIN_MAX_COUNTERS * TRIAL_PASSES *
			 (cpus_count(cpus) + PMCPIN_MAX_CORE_TYPES);
	struct trial *trial =
		mmap(NULL, sizeof(*trial) + nr_runs * sizeof(*trial->runs), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int status = 0;
	pid_t child;

	trial = must(trial == MAP_FAILED ? NULL : trial);
	trial->cpus = *cpus;
	trial->cpu = cpus_next(cpus, -1);
	trial->exact = is_emulated();

	fflush(NULL);
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child)
		try_types(trial);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		snprintf(trial->error, sizeof(trial->error),
			 "cannot start a process (%s); try again when the node has room",
			 strerror(errno));
	else if (status)
		note_death(trial, status);
	return trial;
}

/* The module may learn only at an open that a counter is in use. */
const struct trial *run_trial(const struct cpus *cpus)
{
	const struct trial *trial = attempt(cpus);

	return trial->met_withheld ? attempt(cpus) : trial;
}
