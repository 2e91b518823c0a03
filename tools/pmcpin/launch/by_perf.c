// SPDX-License-Identifier: MIT
/*
 * The library's back end counts the hardware events. Some of perf's software events follow the
 * command too: two count switches and migrations, and the others are checked against its rusage.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "by_perf.h"
#include "execs.h"
#include "node/sysroot.h"
#include "userlib/core/fallback.h"
#include "userlib/core/model.h"
#include "util/cli.h"

#define FIXED_CYCLES 1

enum {
	WATCH_FAULTS,
	WATCH_MINOR_FAULTS,
	WATCH_MIGRATIONS, /* these two are last, since they may be forbidden */
	WATCH_SWITCHES,
	NR_WATCHES
};

static const char forbidden[] =
	"perf is forbidden; set kernel.perf_event_paranoid=2, or allow it in the container";
static const char user_only[] =
	"perf lets you count only user mode; remove its k, or set kernel.perf_event_paranoid to 1";

static int watches[NR_WATCHES];
static unsigned int nr_watches;
static bool in_doubt;

bool perf_has_pmu(void)
{
	return node_has(SYS_PMUS "/cpu") || node_has(SYS_PMUS "/cpu_core");
}

/* A migration happens in the kernel, so without that mode perf would count none. */
static int open_watch(unsigned int watch, pid_t pid)
{
	static const uint64_t configs[] = {
		[WATCH_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS,
		[WATCH_MINOR_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
		[WATCH_MIGRATIONS] = PERF_COUNT_SW_CPU_MIGRATIONS,
		[WATCH_SWITCHES] = PERF_COUNT_SW_CONTEXT_SWITCHES,
	};
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = configs[watch],
		.disabled = 1,
		.inherit = 1,
		.enable_on_exec = 1,
		.exclude_kernel = watch < WATCH_MIGRATIONS,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool may_watch(unsigned int watch)
{
	int fd = open_watch(watch, 0);

	return fd >= 0 ? !close(fd) : errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

bool perf_allows_kernel(void)
{
	static bool known, allowed;

	if (!known && !may_watch(WATCH_FAULTS))
		die(forbidden);
	allowed = known ? allowed : may_watch(WATCH_MIGRATIONS);
	known = true;
	return allowed;
}

/* Whether so many general counters count at once, beside the @fixed ones. */
static bool has_room(unsigned int nr_general, uint32_t fixed)
{
	struct pmcpin_group group = { .raw = true };

	for (; fixed; fixed &= fixed - 1)
		group.counters[group.nr++].ecx = PMCPIN_FIXED(__builtin_ctz(fixed));
	for (unsigned int i = 0; i < nr_general && group.nr < PMCPIN_MAX_COUNTERS; i++)
		group.counters[group.nr++].ecx = PMCPIN_PMC(i);
	return !pmcpin_perf_try(&group, NULL);
}

/* With no counter at all, the real set is left to report why. */
static void measure_room(struct pmcpin_core_info *core)
{
	unsigned int all = __builtin_popcount(core->general), nr = all;

	while (nr && !has_room(nr, 0))
		nr--;
	core->nr_unbacked = nr ? all - nr : 0;
	for (uint32_t bit = 1; nr && bit <= 1U << FIXED_CYCLES; bit <<= 1) {
		if (core->fixed & bit && !has_room(nr, bit))
			core->fixed_displaced |= bit;
	}
}

struct pmcpin_cpu *describe_cpu_for_perf(void)
{
	AUTO_FREE char *watchdog = node_line("/proc/sys/kernel/nmi_watchdog");
	struct pmcpin_cpu *cpu = must(malloc(sizeof(*cpu)));
	struct pmcpin_info *info = &cpu->info;

	/* Software events need no PMU. */
	if (pmcpin_cpu_from_cpuid(cpu, NULL))
		return cpu;
	/* A trial would tell only of the type of core that we are on. */
	if (!is_hybrid(cpu))
		measure_room(info->cores);
	else if (watchdog && !strcmp(watchdog, "1"))
		for (unsigned int i = 0; i < info->nr_core_types; i++)
			info->cores[i].fixed_displaced = 1U << FIXED_CYCLES;
	return cpu;
}

int open_perf_set(struct pmcpin_set **set, const struct pmcpin_list *list,
		  const unsigned int *subset, size_t nr, uint64_t flags, struct pmcpin_error *why)
{
	*set = NULL;
	return nr ? pmcpin_open_list_by(set, list, subset, nr, "perf", flags, why) : 0;
}

const char *perf_refusal(const struct pmcpin_list *list, unsigned int index,
			 struct pmcpin_error *why)
{
	struct pmcpin_set *set;
	int err;

	if (pmcpin_list_event(list, index)->pin == PMCPIN_METRICS)
		return "the back end perf cannot read the metrics register; use --backend module";
	err = open_perf_set(&set, list, &index, 1, PMCPIN_DETACHED, why);
	pmcpin_close(set);
	if (err == -EACCES && pmcpin_list_event(list, index)->flags & PMCPIN_COUNT_KERNEL)
		return user_only;
	return err && why->index >= 0 ? why->text : NULL;
}

static void close_watches(void)
{
	while (nr_watches)
		close(watches[--nr_watches]);
}

bool attach_perf(struct pmcpin_set *set, pid_t child)
{
	unsigned int nr = perf_allows_kernel() ? NR_WATCHES : WATCH_MIGRATIONS;
	struct pmcpin_error why;

	if (set && pmcpin_fallback_attach(set, child, &why)) {
		complain("%s", why.text);
		return false;
	}
	for (close_watches(); nr_watches < nr; nr_watches++) {
		watches[nr_watches] = open_watch(nr_watches, child);
		if (watches[nr_watches] < 0) {
			complain("perf cannot follow the command: %s; see to ulimit -n",
				 strerror(errno));
			return false;
		}
	}
	return true;
}

/* If it was the command itself, perf missed even the fault of its first instruction. */
static bool was_dropped(const uint64_t *counts, bool running)
{
	struct execs execs = read_execs();

	if (!counts[WATCH_FAULTS])
		return true;
	/* What still runs may be in the middle of an exec. A kernel may be without a vDSO. */
	in_doubt = !running && (execs.overrun || !execs.followed);
	return in_doubt || (!running && execs.begun > execs.followed);
}

void add_perf_loss(struct problems *problems)
{
	if (in_doubt)
		add_problem(problems, "lost", "measure again, or use --backend module",
			    "perf's records of execs have gaps, so it may have dropped a program");
	else
		add_problem(problems, "lost", "run no such program, or start pmcpin as its owner",
			    "perf stopped counting at the exec of a set-uid or unreadable program");
}

void end_perf_usage(struct usage *usage, struct pmcpin_totals *totals)
{
	uint64_t counts[NR_WATCHES] = {};
	bool started = nr_watches;

	for (unsigned int i = 0; i < nr_watches; i++) {
		if (read(watches[i], &counts[i], sizeof(*counts)) != sizeof(*counts))
			die("cannot read perf's software events; use --backend module");
	}
	close_watches();
	subtract_own_usage(usage);
	usage->partial = usage->of[MINOR_FAULTS] < counts[WATCH_MINOR_FAULTS];
	usage->of[MIGRATIONS] = counts[WATCH_MIGRATIONS];
	/* The rusage also has those of each thread's exit, which the module does not see. */
	if (perf_allows_kernel())
		usage->of[SWITCHES] = counts[WATCH_SWITCHES];
	totals->lost = started && was_dropped(counts, totals->nr_threads);
}
