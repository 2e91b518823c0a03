// SPDX-License-Identifier: GPL-2.0
/* pmcpin, through the shared library. */
#include <err.h>
#include <pmcpin/recorder.h>
#include <pmcpin/regions.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "contender.h"

#define NR_SAMPLES 32768 /* more than a measurement records */

static const char *const names[MAX_EVENTS] = {
	"branches",
	"branch-misses",
	"cache-misses",
	"cache-references",
};

static struct state {
	uint64_t values[MAX_EVENTS];
	struct pmcpin_set *set;
	struct pmcpin_recorder *recorder;
	struct pmcpin_meter meter;
	struct pmcpin_counter counters[2][MAX_EVENTS];
	unsigned int turn;
	struct pmcpin_branches branches;
	char list[80];
} the_state;

static void check(int err)
{
	if (err)
		errx(1, "pmcpin failed with error %d", err);
}

static int open_in_scope(struct state *state, const struct request *request,
			 struct pmcpin_error *why)
{
	char *end = state->list, cpu[16];

	for (unsigned int i = 0; i < request->nr; i++)
		end += sprintf(end, "%s%s", i ? "," : "",
			       names[(request->first + i) % request->nr]);
	if (request->nr == 1)
		sprintf(end, "@pmc0");
	if (request->scope == THREAD_BY_PERF) {
		setenv("PMCPIN_BACKEND", "perf", 1);
		return pmcpin_open(&state->set, state->list, PMCPIN_OPTIONAL, why);
	}
	if (request->scope != WHOLE_CPU)
		return pmcpin_open(&state->set, state->list,
				   request->scope == THREAD ? 0 : PMCPIN_NO_RDPMC, why);
	sprintf(cpu, "%d", sched_getcpu());
	return pmcpin_open_cpus(&state->set, state->list, cpu, PMCPIN_DETACHED, why);
}

static void *open_set(const struct request *request, struct cost *cost)
{
	static const uint32_t filters[] = {
		[ALL_BRANCHES] = PMCPIN_BRANCHES_ANY,
		[NO_HISTORY] = PMCPIN_BRANCHES_ANY | PMCPIN_BRANCHES_NO_HISTORY,
		[CALL_STACK] = PMCPIN_BRANCHES_CALL_STACK,
	};
	const volatile struct pmcpin_assignment *assigned;
	struct state *state = &the_state;
	unsigned int nr = request->nr;
	struct pmcpin_error why;

	if (open_in_scope(state, request, &why) ||
	    (request->branches &&
	     pmcpin_branches_record(state->set, filters[request->branches], &why))) {
		no_figure(cost, "%s", why.text);
		return NULL;
	}
	if (request->scope == THREAD)
		pmcpin_meter_init(&state->meter, state->set);

	/* Two lists in which every counter has another event. */
	assigned = pmcpin_page(state->set)->counters;
	for (unsigned int turn = 0; turn < 2; turn++) {
		for (unsigned int i = 0; i < nr; i++) {
			state->counters[turn][i].ecx = assigned[i].ecx;
			state->counters[turn][i].config = assigned[(i + turn) % nr].config;
		}
	}
	return state;
}

static void close_set(void *state)
{
	check(pmcpin_close(((struct state *)state)->set));
}

static void read_one(void *state)
{
	((struct state *)state)->values[0] = pmcpin_rdpmc(PMCPIN_PMC(0));
}

static __always_inline void snapshot_n(void *data, unsigned int nr)
{
	struct state *state = data;

	pmcpin_rdpmc_array(state->meter.ecx, state->values, nr);
}

UNROLL(snapshot)

static __always_inline void checked_read_n(void *data, unsigned int nr)
{
	struct state *state = data;

	check(pmcpin_read(state->set, state->values, nr));
}

UNROLL(checked_read)

static void prepare_to_record(void *data)
{
	struct pmcpin_recorder_options options = { sizeof(options), .capacity = NR_SAMPLES };
	struct state *state = data;

	check(pmcpin_recorder_new(&state->recorder, state->set, &options, NULL));
}

static void record(void *data)
{
	struct pmcpin_recorder *recorder = ((struct state *)data)->recorder;

	pmcpin_record_begin(recorder);
	pmcpin_record_end(recorder, (uintptr_t)data);
}

static void stop_start(void *data)
{
	struct state *state = data;

	check(pmcpin_stop(state->set));
	check(pmcpin_start(state->set));
}

static __always_inline void pause_resume_n(void *data, unsigned int nr)
{
	struct state *state = data;

	pmcpin_meter_pause(&state->meter, nr);
	pmcpin_meter_resume(&state->meter, nr);
}

UNROLL(pause_resume)

static void open_close(void *state)
{
	struct pmcpin_set *set;

	check(pmcpin_open(&set, ((struct state *)state)->list, 0, NULL));
	check(pmcpin_close(set));
}

static __always_inline void change_n(void *data, unsigned int nr)
{
	struct state *state = data;

	check(pmcpin_change_raw(state->set, state->counters[++state->turn % 2], nr, NULL));
}

UNROLL(change)

static void branch_snapshot(void *data)
{
	struct state *state = data;

	fill_branch_stack(NULL);
	check(pmcpin_branches_snapshot(state->set, &state->branches));
}

static __always_inline void newest(struct state *state, unsigned int nr)
{
	fill_branch_stack(NULL);
	check(pmcpin_branches_snapshot_newest(state->set, &state->branches, nr));
	if (!state->branches.nr || state->branches.nr > nr)
		errx(1, "a snapshot limited to %u has %u branches", nr, state->branches.nr);
}

static void newest_4(void *state)
{
	newest(state, 4);
}

static void newest_16(void *state)
{
	newest(state, 16);
}

static void region(void *data)
{
	PMCPIN_BEGIN("empty");
	PMCPIN_END((uintptr_t)data);
}

/* Markers are turned on as a program starts, so this one is run again, and gets no further. */
static __attribute__((constructor)) void measure_region_and_exit(void)
{
	const char *expected = getenv("PMCPIN_BENCH_REGION");
	struct cost cost = {};

	if (!expected)
		return;
	if (pmcpin_regions_prepare() == atoi(expected) && pmcpin_can_rdpmc() == atoi(expected))
		measure(&cost, region, NULL);
	else
		no_figure(&cost, "the markers got no counters; see what 'pmcpin trace' says");
	_exit(write(STDOUT_FILENO, &cost, sizeof(cost)) < 0);
}

static void measure_region(struct cost *cost, unsigned int nr, const char *folder)
{
	char command[32], *end = the_state.list;
	FILE *result;

	for (unsigned int i = 0; i < nr; i++)
		end += sprintf(end, "%s%s", i ? "," : "", names[i]);
	setenv("PMCPIN_EVENTS", the_state.list, 1);
	setenv("PMCPIN_TRACE", nr ? folder : "", 1);
	setenv("PMCPIN_BENCH_REGION", nr ? "1" : "0", 1);
	sprintf(command, "exec /proc/%d/exe", getpid());
	result = popen(command, "re");
	if (!result || fread(cost, sizeof(*cost), 1, result) != 1 || pclose(result))
		errx(1, "cannot run this program again");
}

const struct contender with_pmcpin = {
	.name = "pmcpin",
	.open = open_set,
	.close = close_set,
	.prepare_to_record = prepare_to_record,
	.measure_region = measure_region,
	.operations = {
		[READ_ONE] = FOR_ANY(read_one),
		[SNAPSHOT] = UNROLLED(snapshot),
		[CHECKED_READ] = UNROLLED(checked_read),
		[RECORD_1 ... RECORD] = FOR_ANY(record),
		[STOP_START] = FOR_ANY(stop_start),
		[PAUSE_RESUME] = UNROLLED(pause_resume),
		[OPEN_CLOSE] = FOR_ANY(open_close),
		[CHANGE] = UNROLLED(change),
		[BRANCH_SNAPSHOT] = FOR_ANY(branch_snapshot),
		[NEWEST_4] = FOR_ANY(newest_4),
		[NEWEST_16] = FOR_ANY(newest_16),
	},
};

static void *borrow(const struct request *request, struct cost *cost)
{
	void *perf = with_perf.open(request, cost);

	if (!perf)
		return NULL;
	perf_assignment(perf, the_state.meter.ecx);
	return &the_state;
}

const struct contender without_module = {
	.name = "bare rdpmc",
	.open = borrow,
	.operations = { [READ_ONE] = FOR_ANY(read_one),
			[SNAPSHOT] = UNROLLED(snapshot),
			[PAUSE_RESUME] = UNROLLED(pause_resume) },
	.reads_only = true,
};
