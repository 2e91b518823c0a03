// SPDX-License-Identifier: GPL-2.0
/* PAPI's low-level interface and its high-level regions, if it was there at build time. */
#include <err.h>
#include <stddef.h>

#include "contender.h"

#ifdef HAVE_PAPI

#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const names[MAX_EVENTS] = {
	"perf::BRANCHES",
	"perf::BRANCH-MISSES",
	"perf::CACHE-MISSES",
	"perf::CACHE-REFERENCES",
};

static struct state {
	long long values[MAX_EVENTS];
	int codes[MAX_EVENTS];
	int set;
	unsigned int nr, nr_samples;
	struct sample samples[NR_RECENT];
} the_state;

static void check(int result)
{
	if (result != PAPI_OK)
		errx(1, "PAPI: %s", PAPI_strerror(result));
}

static int start(struct state *state)
{
	int result;

	state->set = PAPI_NULL;
	result = PAPI_create_eventset(&state->set);
	result = result ?: PAPI_add_events(state->set, state->codes, state->nr);
	return result ?: PAPI_start(state->set);
}

static void *open_set(const struct request *request, struct cost *cost)
{
	struct state *state = &the_state;
	unsigned int nr = request->nr;
	int result;

	if (request->scope != THREAD || request->branches) {
		no_figure(cost, "only a thread's own counts are measured");
		return NULL;
	}
	state->nr = nr;
	result = PAPI_library_init(PAPI_VER_CURRENT);
	if (result == PAPI_VER_CURRENT)
		result = PAPI_OK;
	for (unsigned int i = 0; !result && i < nr; i++)
		result =
			PAPI_event_name_to_code(names[(request->first + i) % nr], &state->codes[i]);
	result = result ?: start(state);
	if (!result)
		return state;
	no_figure(cost, "%s; PAPI must know the CPU, and have the use of perf_event",
		  PAPI_strerror(result) ?: "not every event was added");
	return NULL;
}

static void close_set(void *data)
{
	struct state *state = data;

	check(PAPI_stop(state->set, state->values));
	check(PAPI_cleanup_eventset(state->set));
	check(PAPI_destroy_eventset(&state->set));
}

static void read_set(void *data)
{
	struct state *state = data;

	check(PAPI_read(state->set, state->values));
}

static __always_inline void record_n(void *data, unsigned int nr)
{
	struct state *state = data;
	struct sample *sample = &state->samples[state->nr_samples++ % NR_RECENT];
	long long before[nr];

	check(PAPI_read(state->set, before));
	sample->tsc[0] = __builtin_ia32_rdtsc();
	sample->tsc[1] = __builtin_ia32_rdtsc();
	read_set(state);
	for (unsigned int i = 0; i < nr; i++)
		sample->counts[i] = state->values[i] - before[i];
	sample->tag = (uintptr_t)data;
}

UNROLL(record)

static void pause_resume(void *state)
{
	read_set(state);
	read_set(state);
}

static void stop_start(void *data)
{
	struct state *state = data;

	check(PAPI_stop(state->set, state->values));
	check(PAPI_start(state->set));
}

static void open_close(void *state)
{
	check(start(state));
	close_set(state);
}

static void change(void *state)
{
	close_set(state);
	check(start(state));
}

static void region(void *failed)
{
	*(int *)failed |= PAPI_hl_region_begin("empty") | PAPI_hl_region_end("empty");
}

static void measure_region(struct cost *cost, unsigned int nr, const char *folder)
{
	char list[128], *end = list;
	int failed = 0;

	/* With no events, or unknown ones, PAPI 7.0 counts its default ones. */
	if (!nr) {
		no_figure(cost, "its regions cannot be turned off");
		return;
	}
	for (unsigned int i = 0; i < nr; i++)
		end += sprintf(end, "%s%s", i ? "," : "", names[i]);
	setenv("PAPI_EVENTS", list, 1);
	setenv("PAPI_OUTPUT_DIRECTORY", folder, 1);
	measure(cost, region, &failed);
	if (failed)
		no_figure(cost, "its regions fail; PAPI must know the CPU, and have perf_event");
}

const struct contender with_papi = {
	.name = "PAPI",
	.open = open_set,
	.close = close_set,
	.measure_region = measure_region,
	.operations = {
		[READ_ONE] = FOR_ANY(read_set),
		[SNAPSHOT] = FOR_ANY(read_set),
		[CHECKED_READ] = FOR_ANY(read_set),
		[RECORD_1 ... RECORD] = UNROLLED(record),
		[STOP_START] = FOR_ANY(stop_start),
		[PAUSE_RESUME] = FOR_ANY(pause_resume),
		[OPEN_CLOSE] = FOR_ANY(open_close),
		[CHANGE] = FOR_ANY(change),
	},
};

#else

static void *open_set(const struct request *request, struct cost *cost)
{
	no_figure(cost, "built without PAPI; install libpapi-dev");
	return NULL;
}

const struct contender with_papi = { .name = "PAPI", .open = open_set };

#endif
