// SPDX-License-Identifier: MIT
/*
 * The bench. The caller runs the code, and asks here what to run next. Empty measurements
 * alternate with real ones, so that both see the machine in the same state.
 */
#include <assert.h>
#include <pmcpin/bench.h>
#include <sys/param.h>

#include "common.h"
#include "thunks.h"

#define DEFAULT_RUNS	101
#define DEFAULT_WARM_UP 10
#define MAX_RUNS	1000000

/* A pass gives up after this many attempts for each run that it needs. */
#define ATTEMPTS_PER_RUN 20

/* The runs of one turn in the present pass. */
struct series {
	uint64_t *values; /* by column, the TSC first, then by run */
	uint32_t kept, discarded;
	uint64_t entries; /* into the kernel, by each run that is kept */
};

struct pmcpin_bench {
	struct vectors vectors; /* the thunk finds it here */

	struct pmcpin_bench_options options;
	struct pmcpin_list *list;
	char *events, *names[PMCPIN_MAX_COUNTERS]; /* in its place, after plan_one_pass() */
	unsigned int nr_events, nr_passes;
	unsigned int passes[PMCPIN_MAX_EVENTS]; /* by event */
	struct pmcpin_bench_result *results;
	int status;
	struct pmcpin_error why;
	const char *backend;
	char reason[3 * sizeof(((struct pmcpin_error *)0)->text)];

	/* The present pass. */
	unsigned int pass, nr;
	unsigned int subset[PMCPIN_MAX_COUNTERS];
	struct pmcpin_set *set;
	uint64_t rounds;
	uint64_t entries, switches; /* the tallies before the last turn */
	struct series empty, code;
	/* By event: the last read, and the sum of the differences of all reads. */
	uint64_t last[PMCPIN_MAX_COUNTERS], sums[PMCPIN_MAX_COUNTERS];
};

static int check_options(struct pmcpin_bench_options *options, struct pmcpin_error *why)
{
	if (options->flags & ~(PMCPIN_BENCH_COLD | PMCPIN_BENCH_SYSCALLS | PMCPIN_OPTIONAL) ||
	    options->fence > PMCPIN_FENCE_SERIALIZE)
		return pmcpin_fail_option(why, "a flag or the fence is unknown; use the %s",
					  "PMCPIN_BENCH_* and PMCPIN_FENCE_* constants");
	if (options->runs > MAX_RUNS)
		return pmcpin_fail_option(why, "%u runs are too many; ask for at most %d",
					  options->runs, MAX_RUNS);
	if (options->flags & PMCPIN_BENCH_COLD && options->warm_up)
		return pmcpin_fail_option(why, "a cold bench has no warm-up; drop one of the two");
	options->runs = options->runs ?: DEFAULT_RUNS;
	if (!(options->flags & PMCPIN_BENCH_COLD))
		options->warm_up = options->warm_up ?: DEFAULT_WARM_UP;
	return 0;
}

static int plan_passes(struct pmcpin_bench *bench, const char *events, struct pmcpin_error *why)
{
	struct pmcpin_cpu *cpu;
	int err = pmcpin_cpu_new(&cpu, NULL, why);

	if (err)
		return err;
	err = pmcpin_list_new(&bench->list, cpu, why) ?: pmcpin_list_add(bench->list, events, why);
	pmcpin_cpu_free(cpu);
	if (err)
		return err;
	bench->nr_events = pmcpin_list_count(bench->list);
	for (unsigned int i = 0; i < bench->nr_events; i++)
		if (pmcpin_list_event(bench->list, i)->pin == PMCPIN_METRICS)
			return fail_metrics(why, i);
	err = pmcpin_list_split(bench->list, bench->passes, why);
	if (err > 0 && bench->options.flags & PMCPIN_OPTIONAL)
		err = pmcpin_bench_add_passes(bench->list, bench->passes, err);
	bench->nr_passes = err;
	return err < 0 ? err : 0;
}

/* This CPU cannot plan the events, so one optional set gets them all, and says why. */
static int plan_one_pass(struct pmcpin_bench *bench, const char *events, struct pmcpin_error *why)
{
	struct pmcpin_set *set;
	int err = pmcpin_open(&set, events, PMCPIN_OPTIONAL | PMCPIN_STOPPED, why);

	if (err)
		return err;
	bench->nr_events = pmcpin_count(set);
	bench->nr_passes = 1;
	memset(bench->passes, 0, sizeof(bench->passes));
	bench->events = strdup(events);
	for (unsigned int i = 0; i < bench->nr_events; i++) {
		bench->names[i] = strdup(pmcpin_name(set, i));
		err |= !bench->names[i];
	}
	pmcpin_close(set);
	return err || !bench->events ? pmcpin_fail_system(why, ENOMEM, "allocate a bench") : 0;
}

static int plan(struct pmcpin_bench *bench, const char *events, struct pmcpin_error *why)
{
	struct pmcpin_error failure;
	int err = plan_passes(bench, events, &failure);

	if (err && bench->options.flags & PMCPIN_OPTIONAL &&
	    failure.reason != PMCPIN_REASON_TOPDOWN)
		return plan_one_pass(bench, events, why);
	if (err && why)
		*why = failure;
	return err;
}

static int make_room(struct pmcpin_bench *bench, struct pmcpin_error *why)
{
	size_t columns = 1 + MIN(bench->nr_events, PMCPIN_MAX_COUNTERS);

	bench->results = calloc(bench->nr_events + 1, sizeof(*bench->results));
	bench->empty.values = calloc(columns * bench->options.runs, sizeof(uint64_t));
	bench->code.values = calloc(columns * bench->options.runs, sizeof(uint64_t));
	bench->vectors = find_vectors();
	if (!bench->results || !bench->empty.values || !bench->code.values)
		return pmcpin_fail_system(why, ENOMEM, "allocate a bench");
	return 0;
}

static int fail_unmeasured(struct pmcpin_bench *bench)
{
	return pmcpin_fail(&bench->why, EINVAL, PMCPIN_REASON_ORDER, -1, "%s; %s",
			   "the bench has finished no measurement",
			   "run one, and do not jump out of its code");
}

int pmcpin_bench_new(struct pmcpin_bench **bench, const char *events,
		     const struct pmcpin_bench_options *options, struct pmcpin_error *why)
{
	static const struct pmcpin_bench_options defaults = { .size = sizeof(defaults) };
	struct pmcpin_bench *made = calloc(1, sizeof(*made));
	int err;

	*bench = NULL;
	if (!made)
		return pmcpin_fail_system(why, ENOMEM, "allocate a bench");
	err = copy_options(&made->options, sizeof(defaults), options ?: &defaults,
			   BENCH_OPTIONS_SIZE_VER0, why);
	err = err ?: check_options(&made->options, why);
	err = err ?: plan(made, events, why);
	err = err ?: make_room(made, why);
	if (err) {
		pmcpin_bench_free(made);
		return err;
	}
	made->status = fail_unmeasured(made);
	*bench = made;
	return 0;
}

static void close_set(struct pmcpin_bench *bench)
{
	pmcpin_close(bench->set);
	bench->set = NULL;
}

void pmcpin_bench_free(struct pmcpin_bench *bench)
{
	if (!bench)
		return;
	close_set(bench);
	pmcpin_list_free(bench->list);
	free(bench->events);
	for (unsigned int i = 0; i < PMCPIN_MAX_COUNTERS; i++)
		free(bench->names[i]);
	free(bench->results);
	free(bench->empty.values);
	free(bench->code.values);
	free(bench);
}

static int open_set(struct pmcpin_bench *bench)
{
	uint64_t flags = bench->options.flags & PMCPIN_OPTIONAL;

	close_set(bench);
	if (bench->events)
		return pmcpin_open(&bench->set, bench->events, flags, &bench->why);
	return pmcpin_open_list(&bench->set, bench->list, bench->subset, bench->nr, flags,
				&bench->why);
}

static int begin_pass(struct pmcpin_bench *bench, struct pmcpin_probe *probe, unsigned int pass)
{
	int err;

	bench->pass = pass;
	bench->rounds = 0;
	memset(bench->sums, 0, sizeof(bench->sums));
	bench->empty = (struct series){ .values = bench->empty.values };
	bench->code = (struct series){ .values = bench->code.values };
	if (bench->options.flags & PMCPIN_BENCH_SYSCALLS)
		bench->code.entries = UINT64_MAX;

	bench->nr = 0;
	for (unsigned int i = 0; i < bench->nr_events; i++)
		if (bench->passes[i] == pass)
			bench->subset[bench->nr++] = i;
	err = open_set(bench);
	if (err)
		return err;

	*probe = (struct pmcpin_probe){ .slots[0].ecx = bench->options.fence };
	for (unsigned int i = 0; i <= bench->nr; i++)
		probe->slots[1 + i].ecx = pmcpin_ecx(bench->set, i);
	return 0;
}

static bool has_module(const struct pmcpin_bench *bench)
{
	return !strcmp(pmcpin_backend(bench->set), "module");
}

/* Without the module, the probe has the checked read's counts. */
static uint64_t delta(const struct pmcpin_bench *bench, size_t i, uint64_t before, uint64_t after)
{
	return has_module(bench) ? pmcpin_delta(bench->set, i, before, after) : after - before;
}

static void add_up(struct pmcpin_bench *bench, const struct pmcpin_probe *probe, bool is_first)
{
	for (unsigned int i = 0; i < bench->nr; i++) {
		uint64_t before = probe->slots[1 + i].before, after = probe->slots[1 + i].after;

		if (!is_first)
			bench->sums[i] += delta(bench, i, bench->last[i], before);
		bench->sums[i] += delta(bench, i, before, after);
		bench->last[i] = after;
	}
}

static void take_run(struct pmcpin_bench *bench, struct series *series,
		     const struct pmcpin_probe *probe)
{
	const volatile struct pmcpin_tallies *tallies = &pmcpin_page(bench->set)->tallies;
	bool switched = tallies->switches != bench->switches;
	uint64_t entries = tallies->kernel_entries - bench->entries;
	uint64_t *values;

	if (!switched && entries < series->entries) {
		/* This run entered the kernel less often, so those kept were interrupted. */
		series->discarded += series->kept;
		series->kept = 0;
		series->entries = entries;
	}
	if (bench->rounds < bench->options.warm_up || series->kept == bench->options.runs)
		return;
	if (switched || entries > series->entries) {
		series->discarded++;
		return;
	}

	values = series->values + series->kept++;
	*values = probe->slots[0].after - probe->slots[0].before;
	for (size_t i = 1; i <= bench->nr; i++)
		values[i * bench->options.runs] =
			delta(bench, i - 1, probe->slots[i].before, probe->slots[i].after);
}

/* By nearest rank. */
static uint64_t quartile(const uint64_t *sorted, size_t nr, size_t which)
{
	return sorted[(nr * which + 3) / 4 - 1];
}

static struct pmcpin_bench_result summarise(const struct pmcpin_bench *bench, size_t column,
					    const char *name)
{
	size_t nr = bench->options.runs;
	uint64_t *empty = bench->empty.values + column * nr;
	uint64_t *code = bench->code.values + column * nr;
	uint64_t overhead;

	qsort(empty, nr, sizeof(*empty), compare_u64);
	qsort(code, nr, sizeof(*code), compare_u64);
	overhead = quartile(empty, nr, 2);
	return (struct pmcpin_bench_result){
		.name = name,
		.minimum = (int64_t)(code[0] - overhead),
		.median = (int64_t)(quartile(code, nr, 2) - overhead),
		.maximum = (int64_t)(code[nr - 1] - overhead),
		.spread = quartile(code, nr, 3) - quartile(code, nr, 1),
		.overhead = overhead,
		.pass = bench->pass,
		.runs = nr,
		.discarded = has_module(bench) ? bench->code.discarded : PMCPIN_NO_TALLY,
	};
}

static void mark_missing(struct pmcpin_bench_result *result)
{
	result->minimum = PMCPIN_BENCH_MISSING;
	result->median = PMCPIN_BENCH_MISSING;
	result->maximum = PMCPIN_BENCH_MISSING;
	result->spread = PMCPIN_BENCH_MISSING;
	result->overhead = PMCPIN_BENCH_MISSING;
	result->runs = 0;
}

/* @lost is why perf has no counts after all, or NULL. */
static void note_backend(struct pmcpin_bench *bench, const char *lost)
{
	const char *backend = pmcpin_backend(bench->set);

	bench->backend = !bench->pass || !strcmp(bench->backend, backend) ? backend : "mixed";
	if (!bench->pass || !*bench->reason || lost)
		snprintf(bench->reason, sizeof(bench->reason), "%s%s%s",
			 pmcpin_backend_reason(bench->set), lost ? ". perf: " : "", lost ?: "");
}

static int end_pass(struct pmcpin_bench *bench)
{
	uint64_t totals[PMCPIN_MAX_COUNTERS];
	int err = pmcpin_totals(bench->set, totals, PMCPIN_MAX_COUNTERS, &bench->why);

	if (err && has_module(bench))
		return err;
	note_backend(bench, err && err != -ENODATA ? bench->why.text : NULL);
	for (unsigned int i = 0; i < bench->nr; i++) {
		const char *name = bench->events ?
					   bench->names[i] :
					   pmcpin_list_event(bench->list, bench->subset[i])->name;
		uint64_t mask = pmcpin_delta(bench->set, i, 1, 0);

		bench->results[bench->subset[i]] = summarise(bench, 1 + i, name);
		if (err)
			mark_missing(&bench->results[bench->subset[i]]);
		/* The total has the wraps that a difference of two reads leaves out. */
		if (!has_module(bench) || totals[i] <= bench->sums[i] + mask)
			continue;
		return pmcpin_fail(&bench->why, ERANGE, PMCPIN_REASON_DISTURBED,
				   (int)bench->subset[i],
				   "a run counted more %s than the counter's %d bits hold; %s",
				   name, __builtin_popcountll(mask), "measure less at a time");
	}
	if (!bench->pass)
		bench->results[bench->nr_events] = summarise(bench, 0, "tsc_ticks");
	return 0;
}

static int fail_disturbed(struct pmcpin_bench *bench)
{
	const char *cure = "measure less at a time, or use an isolated CPU";

	return pmcpin_fail(&bench->why, EAGAIN, PMCPIN_REASON_DISTURBED, -1,
			   "a kernel entry hit %u runs and spared %u; %s%s", bench->code.discarded,
			   bench->code.kept, cure,
			   bench->options.flags & PMCPIN_BENCH_SYSCALLS ?
				   "" :
				   "; if the code makes system calls, set PMCPIN_BENCH_SYSCALLS");
}

/* Returns the next turn, PMCPIN_TURN_NONE at the end, or a negative errno. */
static int advance(struct pmcpin_bench *bench, struct pmcpin_probe *probe, int last)
{
	const struct pmcpin_bench_options *options = &bench->options;
	int err;

	if (last == PMCPIN_TURN_NONE) {
		bench->status = fail_unmeasured(bench);
		return begin_pass(bench, probe, 0) ?: PMCPIN_TURN_EMPTY;
	}
	/* A continue statement has skipped the reads. */
	if (!probe->slots[0].after)
		return fail_unmeasured(bench);
	add_up(bench, probe, !bench->rounds && last == PMCPIN_TURN_EMPTY);
	if (last == PMCPIN_TURN_EMPTY) {
		take_run(bench, &bench->empty, probe);
		return PMCPIN_TURN_CODE;
	}

	take_run(bench, &bench->code, probe);
	bench->rounds++;
	if (bench->code.kept < options->runs || bench->empty.kept < options->runs) {
		if (bench->rounds > options->warm_up + (options->runs + 10ULL) * ATTEMPTS_PER_RUN)
			return fail_disturbed(bench);
		return PMCPIN_TURN_EMPTY;
	}

	err = end_pass(bench);
	if (err || bench->pass + 1 == bench->nr_passes)
		return err;
	return begin_pass(bench, probe, bench->pass + 1) ?: PMCPIN_TURN_EMPTY;
}

int pmcpin_bench_step(struct pmcpin_bench *bench, struct pmcpin_probe *probe, int last)
{
	int turn = advance(bench, probe, last);

	if (turn <= PMCPIN_TURN_NONE) {
		bench->status = turn;
		close_set(bench);
		return PMCPIN_TURN_NONE;
	}
	probe->slots[0].after = 0;
	bench->entries = pmcpin_page(bench->set)->tallies.kernel_entries;
	bench->switches = pmcpin_page(bench->set)->tallies.switches;
	return turn;
}

static_assert(offsetof(struct pmcpin_bench_frame, step) == 40, "as in the assembly");
static_assert(offsetof(struct pmcpin_bench_frame, bench) == 48, "as in the assembly");
static_assert(offsetof(struct pmcpin_bench_frame, probe) == 56, "as in the assembly");
static_assert(offsetof(struct pmcpin_bench, vectors) == 0, "as in the assembly");

/* In place of the rdpmcs. A failure stays in the set, where end_pass() finds it. */
static void read_for_probe(const struct pmcpin_bench *bench, struct pmcpin_probe *probe)
{
	uint64_t values[PMCPIN_MAX_COUNTERS];
	uint32_t offset = probe->slots[0].unused;

	probe->slots[0].unused = 0;
	if (pmcpin_read(bench->set, values, PMCPIN_MAX_COUNTERS))
		return;
	for (unsigned int i = 0; i < bench->nr; i++)
		memcpy((char *)&probe->slots[1 + i] + offset, &values[i], sizeof(*values));
}

/* The thunk calls this with every register saved. An empty turn is never the last. */
__attribute__((used, visibility("hidden"))) void pmcpin_bench_turn(struct pmcpin_bench_frame *frame)
{
	struct pmcpin_bench *bench = (void *)(uintptr_t)frame->bench;

	if (frame->probe.slots[0].unused)
		read_for_probe(bench, &frame->probe);
	else
		frame->turn = pmcpin_bench_step(bench, &frame->probe, frame->turn);
}

void pmcpin_bench_enter(struct pmcpin_bench *bench, struct pmcpin_bench_frame *frame)
{
	frame->turn = PMCPIN_TURN_NONE;
	frame->probe.slots[0].unused = 0;
	frame->bench = (uintptr_t)bench;
	frame->step = (uintptr_t)pmcpin_bench_thunk;
}

int pmcpin_bench_against(struct pmcpin_bench *bench, void (*function)(void *),
			 void (*baseline)(void *), void *argument, struct pmcpin_error *why)
{
	struct pmcpin_bench_frame pmcpin_frame_;
	int turn = PMCPIN_TURN_NONE;

	pmcpin_bench_enter(bench, &pmcpin_frame_);
	/* One site calls both, so that the calls cost the same. */
	while ((turn = pmcpin_bench_step(bench, &pmcpin_frame_.probe, turn))) {
		void (*callee)(void *) = turn == PMCPIN_TURN_CODE ? function : baseline;

		PMCPIN_USE(callee);
		PMCPIN_ASM_PROBE_BEGIN("call");
		callee(argument);
		PMCPIN_ASM_PROBE_END("call");
	}
	return pmcpin_bench_status(bench, why);
}

int pmcpin_bench_status(const struct pmcpin_bench *bench, struct pmcpin_error *why)
{
	if (bench->status && why)
		*why = bench->why;
	return bench->status;
}

const struct pmcpin_bench_result *pmcpin_bench_get(const struct pmcpin_bench *bench,
						   unsigned int index)
{
	return !bench->status && index <= bench->nr_events ? &bench->results[index] : NULL;
}

const char *pmcpin_bench_backend(const struct pmcpin_bench *bench)
{
	return bench->backend ?: "";
}

const char *pmcpin_bench_backend_reason(const struct pmcpin_bench *bench)
{
	return bench->reason;
}
