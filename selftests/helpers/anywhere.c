// SPDX-License-Identifier: GPL-2.0
/*
 * usage: anywhere FILE [crowd]
 *
 * One static program for every machine. It checks the recorder and the bench on whichever back end
 * it gets, and saves three samples in FILE. With "crowd", it also takes perf's counters away.
 */
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <pmcpin/measure.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/cpus.h"
#include "lib/events.h"
#include "lib/workload.h"

#define EVENTS "instructions,branches"
#define TURNS  10000UL
#define TRIES  8

#define CHECK(condition) \
	((condition) ? (void)0 : errx(1, "line %d: %s (%s)", __LINE__, #condition, why.text))

static struct pmcpin_error why;
static struct pmcpin_set *set;
static struct pmcpin_recorder *recorder;
static bool has_counts, has_tallies;

static void open_set(uint64_t flags)
{
	CHECK(!pmcpin_close(set) && !pmcpin_open(&set, EVENTS, PMCPIN_OPTIONAL | flags, &why));
	has_counts = strcmp(pmcpin_backend(set), "none") != 0;
	has_tallies = !strcmp(pmcpin_backend(set), "module");
}

static void renew(unsigned int keep, uint64_t capacity, const char *worst_by)
{
	struct pmcpin_recorder_options options = { sizeof(options), keep, capacity, worst_by };

	pmcpin_recorder_free(recorder);
	CHECK(!pmcpin_recorder_new(&recorder, set, &options, &why));
}

static struct pmcpin_sample sample_at(uint64_t index)
{
	struct pmcpin_sample sample;

	CHECK(!pmcpin_recorder_get(recorder, index, &sample));
	return sample;
}

static bool finds(const char *text)
{
	return pmcpin_recorder_check(recorder, &why) == -EIO && strstr(why.text, text);
}

static void nothing(void)
{
}

#define DEFINE_FORM(name, begin, end)                                       \
	static MEASURED void name(unsigned long turns, void (*event)(void)) \
	{                                                                   \
		begin(recorder);                                            \
		workload(turns);                                            \
		event();                                                    \
		workload(turns);                                            \
		end(recorder, turns);                                       \
	}

DEFINE_FORM(take, pmcpin_record_begin, pmcpin_record_end)
DEFINE_FORM(take_fenced, pmcpin_record_begin_lfence, pmcpin_record_end_lfence)
DEFINE_FORM(take_branches, pmcpin_record_begin_branches, pmcpin_record_end_branches)
DEFINE_FORM(take_both, pmcpin_record_begin_branches_lfence, pmcpin_record_end_branches_lfence)

static void sleep_and_migrate(void)
{
	CHECK(!usleep(1000) && !cpu_pin(1) && !usleep(1000) && !cpu_pin(0));
}

static int open_perf(pid_t pid, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = general_event(EVENT_BRANCHES)->config,
		.pinned = 1,
		.exclude_kernel = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}

/* A CPU's event goes first, so it moves ours to another counter. */
static void admit_another_user(void)
{
	int fd = open_perf(-1, cpu_number(0));

	CHECK(fd >= 0 && !usleep(1000));
	workload(0);
	CHECK(!close(fd));
}

/* A switch within one of perf's reads has it try again, so the least of some samples is exact. */
static void check_samples(typeof(take) *form, void (*event)(void))
{
	uint64_t least[2][2] = { { UINT64_MAX, UINT64_MAX }, { UINT64_MAX, UINT64_MAX } };

	renew(PMCPIN_KEEP_ALL, 2 * TRIES, NULL);
	for (int i = 0; i < 2 * TRIES; i++)
		form(i % 2 * TURNS, event);
	for (int i = 0; i < 2 * TRIES; i++) {
		struct pmcpin_sample sample = sample_at(i);

		CHECK(sample.tag == i % 2 * TURNS && sample.tsc_ticks && sample.tsc_start);
		CHECK(sample.counted == has_counts);
		CHECK((sample.kernel_entries != PMCPIN_NO_TALLY) == has_tallies);
		CHECK((sample.migrations != PMCPIN_NO_TALLY) == has_tallies);
		CHECK(event != sleep_and_migrate || sample.switches >= 2);
		for (int j = 0; j < 2; j++)
			least[i % 2][j] = MIN(least[i % 2][j], sample.counts[j]);
	}
	for (int j = 0; has_counts && j < 2; j++)
		CHECK(count_is_turns(general_event(j), 2 * TURNS, least[1][j] - least[0][j]));
	CHECK(!pmcpin_recorder_check(recorder, &why) && !pmcpin_recorder_dropped(recorder));
}

static void check_empty_samples(void)
{
	unsigned int nr_alike = 0;
	uint64_t least = UINT64_MAX;

	renew(PMCPIN_KEEP_ALL, 100, NULL);
	for (int i = 0; i < 100; i++)
		take(0, nothing);
	for (int i = 0; i < 100; i++)
		least = MIN(least, sample_at(i).counts[0]);
	for (int i = 0; i < 100; i++)
		nr_alike += sample_at(i).counts[0] - least <= (emulated() ? 0 : SILICON_SLACK);
	CHECK(least && least < 1000 && nr_alike >= 95);
}

static void nap(void)
{
	usleep(50000);
}

static void check_keeping(void)
{
	for (unsigned int keep = 0; keep <= PMCPIN_KEEP_WORST_CLEAN; keep++) {
		static const uint64_t kept[] = { 1, 3, TURNS, TURNS };

		/* The module tells the clean ones, and its own tests have those. */
		if (keep == PMCPIN_KEEP_WORST_CLEAN && has_tallies)
			continue;
		renew(keep, 1, keep >= PMCPIN_KEEP_WORST ? "instructions" : NULL);
		take(1, nothing);
		take(TURNS, nap);
		take(3, nothing);
		CHECK(pmcpin_recorder_count(recorder) == 1 &&
		      pmcpin_recorder_dropped(recorder) == 2);
		CHECK(sample_at(0).tag == kept[keep] && !pmcpin_recorder_check(recorder, &why));
	}
}

static void reset(void)
{
	CHECK(!pmcpin_reset(set));
}

static void stop(void)
{
	CHECK(!pmcpin_stop(set));
}

static void change(void)
{
	CHECK(!pmcpin_change(set, "branches,instructions,instructions", &why));
}

static void close_set(void)
{
	CHECK(!pmcpin_close(set));
	set = NULL;
}

static void check_interruption(void (*event)(void), const char *finding)
{
	renew(PMCPIN_KEEP_ALL, 2, NULL);
	take(1, nothing);
	take(2, event);
	CHECK(sample_at(0).counted == has_counts);
	if (event == close_set)
		CHECK(pmcpin_recorder_count(recorder) == 1 && finds(finding));
	else
		CHECK(!sample_at(1).counted && sample_at(1).tsc_ticks &&
		      finds(finding) == has_counts);
	open_set(0);
}

static void *take_one(void *unused)
{
	take(1, nothing);
	return NULL;
}

static void *open_and_take_one(void *unused)
{
	open_set(0);
	renew(PMCPIN_KEEP_ALL, 4, NULL);
	return take_one(NULL);
}

static void in_thread(void *(*function)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, function, NULL) && !pthread_join(thread, NULL));
}

static void check_other_threads(void)
{
	int status;

	renew(PMCPIN_KEEP_ALL, 4, NULL);
	if (!fork()) {
		take(1, nothing);
		_exit(pmcpin_recorder_count(recorder) || !finds("not the owner"));
	}
	CHECK(wait(&status) > 0 && !status);
	in_thread(take_one);
	take(2, nothing);
	CHECK(sample_at(0).tag == 2 && sample_at(0).counted == has_counts &&
	      finds("not the owner"));

	/* The second thread gets the stack of the first. */
	close_set();
	in_thread(open_and_take_one);
	in_thread(take_one);
	CHECK(pmcpin_recorder_count(recorder) == 1 && pmcpin_recorder_dropped(recorder) == 1);
	open_set(0);
}

static void take_all_counters(void)
{
	int fds[PMCPIN_MAX_COUNTERS];

	for (int i = 0; i < PMCPIN_MAX_COUNTERS; i++)
		CHECK((fds[i] = open_perf(-1, cpu_number(0))) >= 0);
	usleep(1000);
	for (int i = 0; i < PMCPIN_MAX_COUNTERS; i++)
		close(fds[i]);
}

static void check_crowding(void)
{
	check_samples(take, admit_another_user);
	renew(PMCPIN_KEEP_ALL, 3, NULL);
	take(1, nothing);
	take(2, take_all_counters);
	reset();
	take(TURNS, nothing);
	CHECK(sample_at(0).counted && !sample_at(1).counted && sample_at(2).counted);
	CHECK(finds("1 sample has no counts, since perf took the events off"));

	/* Before Linux 5.13, perf has no other way to inherit. */
	open_set(PMCPIN_INHERIT | PMCPIN_KEEP_ON_EXEC);
	renew(PMCPIN_KEEP_ALL, 1, NULL);
	take(1, nothing);
	CHECK(!sample_at(0).counted && sample_at(0).tsc_ticks && finds("inheritors"));
	open_set(0);
}

static void twenty_nops(void *unused)
{
	asm volatile(".rept 20; nop; .endr");
}

static void check_results(const struct pmcpin_bench *bench, const char *backend)
{
	const struct pmcpin_bench_result *first = pmcpin_bench_get(bench, 0);
	const struct pmcpin_bench_result *ticks = pmcpin_bench_get(bench, 2);

	CHECK(!pmcpin_bench_status(bench, &why) && !strcmp(pmcpin_bench_backend(bench), backend));
	CHECK(!strcmp(first->name, "instructions") && !strcmp(ticks->name, "tsc_ticks"));
	CHECK(ticks->runs == 101 && ticks->overhead && ticks->overhead < PMCPIN_BENCH_MISSING);
	CHECK((ticks->discarded == PMCPIN_NO_TALLY) == !!*pmcpin_bench_backend_reason(bench));
	if (strcmp(backend, "none") != 0)
		CHECK(first->runs == 101 &&
		      count_is(general_event(0), 20,
			       emulated() ? first->median : llabs(first->median)));
	else
		CHECK(!first->runs && first->median == PMCPIN_BENCH_MISSING);
}

static void check_bench(const char *events, const char *backend)
{
	struct pmcpin_bench_options options = { sizeof(options), PMCPIN_OPTIONAL };
	struct pmcpin_bench *bench;

	CHECK(pmcpin_bench_new(&bench, "instructions,,", &options, &why) == -EINVAL);
	CHECK(!pmcpin_bench_new(&bench, events, &options, &why));
	PMCPIN_BENCH(bench, asm volatile(".rept 20; nop; .endr"));
	check_results(bench, backend);
	pmcpin_bench_function(bench, twenty_nops, NULL, NULL);
	check_results(bench, backend);
	CHECK(!pmcpin_bench_print(bench, stdout));
	pmcpin_bench_free(bench);
}

/* FILE.mixed gets those samples, and one without counts. */
static void save(const char *path)
{
	struct pmcpin_branch_options options = { sizeof(options), .capacity = 1 };
	struct pmcpin_recorder *parts[2], *merged;
	char mixed[256];

	renew(PMCPIN_KEEP_ALL, 3, NULL);
	CHECK(has_tallies ||
	      pmcpin_recorder_add_branches(recorder, set, &options, &why) == -EOPNOTSUPP);
	for (unsigned long i = 1; i <= 3; i++)
		take(i * TURNS, nothing);
	CHECK(!pmcpin_recorder_save(recorder, path, &why));

	parts[1] = recorder;
	recorder = NULL;
	setenv("PMCPIN_BACKEND", "none", 1);
	open_set(0);
	renew(PMCPIN_KEEP_ALL, 1, NULL);
	take(4, nothing);
	parts[0] = recorder;
	snprintf(mixed, sizeof(mixed), "%s.mixed", path);
	CHECK(!pmcpin_recorder_merge(&merged, parts, 2, &why));
	CHECK(!pmcpin_recorder_save(merged, mixed, &why) && !pmcpin_recorder_check(merged, &why));
}

int main(int argc, char **argv)
{
	const char *backend;

	CHECK(argc > 1 && !cpu_pin(0));
	open_set(0);
	backend = pmcpin_backend(set);
	check_samples(take, nothing);
	check_samples(take_fenced, nothing);
	check_samples(take_branches, nothing);
	check_samples(take_both, nothing);
	check_samples(take, sleep_and_migrate);
	if (has_counts)
		check_empty_samples();
	check_keeping();
	check_interruption(reset, "was reset");
	check_interruption(stop, "was stopped");
	check_interruption(change, "were changed");
	check_interruption(close_set, "was closed");
	check_other_threads();
	if (argc > 2)
		check_crowding();

	close_set();
	check_bench(EVENTS, backend);
	if (!getenv("PMCPIN_BACKEND"))
		check_bench("instructions,no-such-event", "none");
	open_set(0);
	CHECK(!strcmp(backend, pmcpin_backend(set)));
	save(argv[1]);
	return 0;
}
