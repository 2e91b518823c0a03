// SPDX-License-Identifier: GPL-2.0
/* pmcpin, through the shared library. */
#include <err.h>
#include <pmcpin/recorder.h>

#include "contender.h"

#define NR_SAMPLES 4096 /* more than a measurement records */

static const char *const lists[] = {
	"branches,branch-misses,cache-references,cache-misses",
	"branch-misses,cache-references,cache-misses,branches",
};

static struct state {
	uint64_t values[NR_EVENTS];
	struct pmcpin_set *set;
	struct pmcpin_recorder *recorder;
	struct pmcpin_meter meter;
	struct pmcpin_counter counters[2][NR_EVENTS];
	unsigned int turn;
	struct pmcpin_branches branches;
} the_state;

static void check(int err)
{
	if (err)
		errx(1, "pmcpin failed with error %d", err);
}

static void *open_set(unsigned int nr, unsigned int first, struct cost *cost)
{
	struct state *state = &the_state;
	const volatile struct pmcpin_assignment *assigned;
	struct pmcpin_error why;

	if (pmcpin_open(&state->set, nr == 1 ? "branches@pmc0" : lists[first], 0, &why)) {
		no_figure(cost, "%s", why.text);
		return NULL;
	}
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

static void *open_with_branches(enum branches branches, struct cost *cost)
{
	uint32_t filter = branches == CALL_STACK ? PMCPIN_BRANCHES_CALL_STACK : PMCPIN_BRANCHES_ANY;
	struct state *state = open_set(NR_EVENTS, 0, cost);
	struct pmcpin_error why;

	if (!state || !pmcpin_branches_record(state->set, filter, &why))
		return state;
	no_figure(cost, "%s", why.text);
	return NULL;
}

static void close_set(void *state)
{
	check(pmcpin_close(((struct state *)state)->set));
}

static void read_one(void *state)
{
	((struct state *)state)->values[0] = pmcpin_rdpmc(PMCPIN_PMC(0));
}

static void snapshot(void *data)
{
	struct state *state = data;

	pmcpin_rdpmc_array(state->meter.ecx, state->values, NR_EVENTS);
}

static void checked_read(void *data)
{
	struct state *state = data;

	check(pmcpin_read(state->set, state->values, NR_EVENTS));
}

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

static void pause_resume(void *data)
{
	struct state *state = data;

	pmcpin_meter_pause(&state->meter, NR_EVENTS);
	pmcpin_meter_resume(&state->meter, NR_EVENTS);
}

static void open_close(void *unused)
{
	struct pmcpin_set *set;

	check(pmcpin_open(&set, lists[0], 0, NULL));
	check(pmcpin_close(set));
}

static void change(void *data)
{
	struct state *state = data;

	check(pmcpin_change_raw(state->set, state->counters[++state->turn % 2], NR_EVENTS, NULL));
}

static void branch_snapshot(void *data)
{
	struct state *state = data;

	fill_branch_stack(NULL);
	check(pmcpin_branches_snapshot(state->set, &state->branches));
}

const struct contender with_pmcpin = {
	.name = "pmcpin",
	.open = open_set,
	.open_with_branches = open_with_branches,
	.close = close_set,
	.prepare_to_record = prepare_to_record,
	.operations = {
		[READ_ONE] = read_one,
		[SNAPSHOT] = snapshot,
		[CHECKED_READ] = checked_read,
		[RECORD] = record,
		[STOP_START] = stop_start,
		[PAUSE_RESUME] = pause_resume,
		[OPEN_CLOSE] = open_close,
		[CHANGE] = change,
		[BRANCH_SNAPSHOT] = branch_snapshot,
	},
};

static void *borrow(unsigned int nr, unsigned int first, struct cost *cost)
{
	void *perf = with_perf.open(nr, first, cost);

	if (!perf)
		return NULL;
	perf_assignment(perf, the_state.meter.ecx);
	return &the_state;
}

const struct contender without_module = {
	.name = "bare rdpmc",
	.open = borrow,
	.operations = { [READ_ONE] = read_one,
			[SNAPSHOT] = snapshot,
			[PAUSE_RESUME] = pause_resume },
	.reads_only = true,
};
