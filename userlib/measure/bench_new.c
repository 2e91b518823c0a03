// SPDX-License-Identifier: MIT
/* Making a bench: its options, and the passes that its events take. */
#include <sys/param.h>

#include "bench.h"
#include "events/file.h"

#define DEFAULT_RUNS	101
#define DEFAULT_WARM_UP 10
#define MAX_RUNS	1000000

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

/* The list cuts a file's text up, and add_lines() may need it again. */
static int add_copy(struct pmcpin_list *list, const char *text, const char *path,
		    struct pmcpin_error *why)
{
	char *copy = strdup(text);
	int err = copy ? pmcpin_list_add_text(list, path, copy, why) :
			 pmcpin_fail_system(why, ENOMEM, "allocate a bench");

	free(copy);
	return err;
}

/* Here and below, @events is the text of the file @path, unless that is NULL. */
static int plan_passes(struct pmcpin_bench *bench, const char *events, const char *path,
		       struct pmcpin_error *why)
{
	struct pmcpin_cpu *cpu;
	int err = pmcpin_cpu_new(&cpu, NULL, why);

	if (err)
		return err;
	err = pmcpin_list_new(&bench->list, cpu, why);
	if (!err)
		err = path ? add_copy(bench->list, events, path, why) :
			     pmcpin_list_add(bench->list, events, why);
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

/* This CPU cannot plan the events, so an optional set gets these as a pass, and says why. */
static int add_string(struct pmcpin_bench *bench, const char *events, struct pmcpin_error *why)
{
	struct pmcpin_set *set;
	int err = pmcpin_open(&set, events, PMCPIN_OPTIONAL | PMCPIN_STOPPED, why);

	if (err)
		return err;
	if (bench->nr_events + pmcpin_count(set) > PMCPIN_MAX_EVENTS)
		err = pmcpin_fail(why, E2BIG, PMCPIN_REASON_LIST_TOO_LONG, -1,
				  "there are over %d events; list fewer", PMCPIN_MAX_EVENTS);
	for (unsigned int i = 0; !err && i < pmcpin_count(set); i++) {
		unsigned int index = bench->nr_events++;

		bench->passes[index] = bench->nr_passes;
		bench->names[index] = strdup(pmcpin_name(set, i));
		if (!bench->names[index])
			err = pmcpin_fail_system(why, ENOMEM, "allocate a bench");
		else if (pmcpin_ecx(set, i) == PMCPIN_METRICS)
			err = fail_metrics(why, index);
	}
	pmcpin_close(set);
	if (err)
		return err;
	bench->strings[bench->nr_passes] = strdup(events);
	if (!bench->strings[bench->nr_passes++])
		return pmcpin_fail_system(why, ENOMEM, "allocate a bench");
	return 0;
}

/* A file may have more events than any set, so each line is a pass. */
static int add_lines(struct pmcpin_bench *bench, char *text, const char *path,
		     struct pmcpin_error *why)
{
	const char *line;

	for (unsigned int number = 1; (line = pmcpin_next_line(&text)); number++) {
		int err = *line ? add_string(bench, line, why) : 0;

		if (err)
			return pmcpin_locate_in_file(why, err, path, number);
	}
	return 0;
}

static int plan(struct pmcpin_bench *bench, const char *events, const char *path,
		struct pmcpin_error *why)
{
	struct pmcpin_error failure;
	int err;
	char *text = path ? pmcpin_read_text(path, &err, why) : NULL;

	if (path && !text)
		return pmcpin_locate_in_file(why, err, path, 0);
	err = plan_passes(bench, text ?: events, path, &failure);
	if (err && bench->options.flags & PMCPIN_OPTIONAL &&
	    failure.reason != PMCPIN_REASON_TOPDOWN) {
		pmcpin_list_free(bench->list);
		bench->list = NULL;
		bench->nr_events = 0;
		bench->nr_passes = 0;
		err = path ? add_lines(bench, text, path, &failure) :
			     add_string(bench, events ?: "", &failure);
		if (!err && !bench->nr_events)
			err = pmcpin_fail_empty_file(&failure, path);
	}
	free(text);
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

static int create(struct pmcpin_bench **bench, const char *events, const char *path,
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
	err = err ?: plan(made, events, path, why);
	err = err ?: make_room(made, why);
	if (err) {
		pmcpin_bench_free(made);
		return err;
	}
	made->created = pmcpin_now();
	made->status = fail_unmeasured(made);
	*bench = made;
	return 0;
}

int pmcpin_bench_new(struct pmcpin_bench **bench, const char *events,
		     const struct pmcpin_bench_options *options, struct pmcpin_error *why)
{
	return create(bench, events, NULL, options, why);
}

int pmcpin_bench_new_from_file(struct pmcpin_bench **bench, const char *path,
			       const struct pmcpin_bench_options *options, struct pmcpin_error *why)
{
	return create(bench, NULL, path, options, why);
}

void pmcpin_bench_free(struct pmcpin_bench *bench)
{
	if (!bench)
		return;
	pmcpin_close(bench->set);
	pmcpin_list_free(bench->list);
	for (unsigned int i = 0; i < PMCPIN_MAX_EVENTS; i++) {
		free(bench->strings[i]);
		free(bench->names[i]);
	}
	free(bench->results);
	free(bench->empty.values);
	free(bench->code.values);
	free(bench);
}
