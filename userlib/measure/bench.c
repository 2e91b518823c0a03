// SPDX-License-Identifier: MIT
/*
 * The bench. The caller runs the code, and asks here what to run next. Empty measurements
 * alternate with real ones, so that both see the machine in the same state.
 */
#include <assert.h>

#include "bench.h"

/* A pass gives up after this many attempts for each run that it needs. */
#define ATTEMPTS_PER_RUN 20

static void close_set(struct pmcpin_bench *bench)
{
	pmcpin_close(bench->set);
	bench->set = NULL;
}

static int open_set(struct pmcpin_bench *bench)
{
	uint64_t flags = bench->options.flags & PMCPIN_OPTIONAL;

	close_set(bench);
	if (!bench->list)
		return pmcpin_open(&bench->set, bench->strings[bench->pass], flags, &bench->why);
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
		const char *name = bench->list ?
					   pmcpin_list_event(bench->list, bench->subset[i])->name :
					   bench->names[bench->subset[i]];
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
