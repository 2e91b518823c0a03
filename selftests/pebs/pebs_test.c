// SPDX-License-Identifier: GPL-2.0
/* Precise samples of a known loop: each where it is due, for its own counter and thread. */
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <x86intrin.h>

#include "lib/beside.h"
#include "lib/plan.h"
#include "pebs.h"

#define TRIES	     200
#define KNOWN_TURNS  10000000 /* of known-loop */
#define LONG_PERIOD  10007
#define KNOWN_CYCLES 0.5 /* the least that one of its turns takes */
#define DEC_BYTES    2

/* On a real node, cpufreq and others raise such interrupts too. One for each record would show. */
#define OTHER_INTERRUPTS 100

static bool has_format_2(void)
{
	return device_pebs().format == 2;
}

/*
 * Runs from a reset until it once has the CPU to itself, so that no record may be late. On
 * silicon any may be, and one run will do.
 */
static bool run_without_pause(struct sampler *sampler, unsigned long turns)
{
	cpu_hog();
	for (int i = 0; i < TRIES; i++) {
		if (!sampler_reset(sampler) || !sampler_run(sampler, turns, NULL, 0))
			return false;
		if (sampler->pauses == 1 || !emulated())
			return true;
	}
	return false;
}

TEST_F(pebs, known_loop_gives_the_predicted_records)
{
	struct sampler sampler = { { { .period = PERIOD } } };

	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_TRUE(run_without_pause(&sampler, turns_for(2600)));
	EXPECT_TRUE(sampler_is_exact(&sampler));
	EXPECT_TRUE(loop_records_are(2600, PERIOD, sampler.trails[0].records));
	EXPECT_EQ(0, sampler.trails[0].late);
}

TEST_F(pebs, shortest_and_longest_periods_are_kept)
{
	const uint32_t periods[] = { 128, PMCPIN_MAX_PERIOD };

	for (unsigned int i = 0; i < ARRAY_SIZE(periods); i++) {
		struct sampler sampler = { { { .period = periods[i] } } };

		ASSERT_TRUE(sampler_open(&sampler, 0));
		EXPECT_TRUE(sampler_samples(&sampler, 1000));
		ASSERT_EQ(0, pmcpin_close(sampler.set));
	}
}

TEST_F(pebs, records_have_the_time_and_the_cpu)
{
	struct sampler sampler = { { { .period = PERIOD } } };

	ASSERT_TRUE(sampler_open(&sampler, 0));
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		cpu_set_t here = cpu_only(cpu);

		ASSERT_EQ(0, cpu_pin(cpu));
		CPU_ZERO(&sampler.cpus);
		sampler.trails[0].tsc = __rdtsc();
		ASSERT_TRUE(sampler_samples(&sampler, 1000));
		EXPECT_GT(__rdtsc(), sampler.last.tsc);
		EXPECT_EQ(has_format_2() ? 0 : PMCPIN_PEBS_TSC, sampler.last.fields);
		EXPECT_TRUE(CPU_EQUAL(&here, &sampler.cpus));
	}
}

static bool is_refused(const char *events, uint32_t second_period, int reason)
{
	const uint32_t periods[] = { PERIOD, second_period };
	struct pmcpin_sampling sampling = { sizeof(sampling), .nr_periods = 2, .periods = periods };
	struct pmcpin_error why;
	struct pmcpin_set *set;

	return pmcpin_open_sampling(&set, events, &sampling, 0, &why) && why.reason == reason;
}

TEST_F(pebs, colliding_counters_each_get_the_record)
{
	struct sampler sampler = { TWO_TRAILS };

	if (has_format_2()) {
		EXPECT_TRUE(is_refused("r1c4,r1c4", OTHER_PERIOD, PMCPIN_REASON_ONE_SAMPLER));
		return;
	}
	REQUIRE(device_core().general_sampling > 1, "needs two counters that can sample");
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_TRUE(run_without_pause(&sampler, PERIOD * OTHER_PERIOD));
	EXPECT_TRUE(sampler_is_exact(&sampler));
	EXPECT_TRUE(loop_records_are(SITES * OTHER_PERIOD, PERIOD, sampler.trails[0].records));
	EXPECT_TRUE(loop_records_are(SITES * PERIOD, OTHER_PERIOD, sampler.trails[1].records));
	TH_LOG("%" PRIu64 " records named both counters", sampler.collisions);
	if (emulated())
		EXPECT_EQ(SITES, sampler.collisions);
}

/* It goes back and forth between the CPUs, and yields on each. */
static void *wander(void *argument)
{
	const cpu_set_t first = cpu_only(0), second = cpu_only(1), both = cpu_mask(3);
	const struct chain_call round[] = { { SYS_sched_yield },
					    chain_move(&second),
					    { SYS_sched_yield },
					    chain_move(&first) };
	struct sampler *sampler = argument;
	struct chain_call calls[MAX_CALLS];
	bool right = sampler_open(sampler, 0);

	for (unsigned int i = 0; i < MAX_CALLS; i++)
		calls[i] = round[i % ARRAY_SIZE(round)];
	/* The pauses fall on every phase of the period in turn, so some find it armed. */
	for (int i = 0; right && i < 3; i++)
		right = sampler_run(sampler, 101, calls, MAX_CALLS) && sampler_is_exact(sampler);
	right = right && CPU_EQUAL(&both, &sampler->cpus) &&
		pmcpin_page(sampler->set)->tallies.migrations >= MAX_CALLS;
	pmcpin_close(sampler->set);
	return right ? sampler : NULL;
}

static void *run_unsampled(void *done)
{
	while (!*(atomic_bool *)done) {
		run_turns(100);
		sched_yield();
	}
	return NULL;
}

TEST_F(pebs, competing_threads_keep_their_own_records_across_migrations)
{
	struct sampler samplers[] = {
		{ TWO_TRAILS },
		{ { { SAMPLED_LOADS, OTHER_PERIOD }, { SAMPLED_BRANCHES, PERIOD } } },
	};
	pthread_t threads[ARRAY_SIZE(samplers)], unsampled;
	atomic_bool done = false;
	void *result;

	ASSERT_EQ(0, pthread_create(&unsampled, NULL, run_unsampled, &done));
	for (unsigned int i = 0; i < ARRAY_SIZE(samplers); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, wander, &samplers[i]));
	for (unsigned int i = 0; i < ARRAY_SIZE(samplers); i++) {
		ASSERT_EQ(0, pthread_join(threads[i], &result));
		EXPECT_NE(NULL, result);
	}
	done = true;
	ASSERT_EQ(0, pthread_join(unsampled, NULL));
	if (emulated())
		EXPECT_EQ(!has_format_2(), samplers[0].collisions > 0);
}

/* What one inheritor's records must say. Those outside the loop are of compiled code. */
struct inheritor {
	uint32_t pid, tid, cpu;
	struct trail trail;
};

static long loop_on_second_cpu(void *unused)
{
	int error = cpu_pin(1);

	run_turns(turns_for(1300));
	return error;
}

static bool inheritor_follow(struct inheritor *inheritor, const struct pmcpin_pebs_record *record)
{
	if (record->tid != inheritor->tid || trail_place(&inheritor->trail, record->ip) < 0)
		return true;
	return record->pid == inheritor->pid && record->cpu == inheritor->cpu && !record->execs &&
	       trail_join(&inheritor->trail, record);
}

static bool all_but_one(uint64_t nr, uint64_t seen)
{
	return seen == nr - 1 || loop_records_are(nr, PERIOD, seen);
}

TEST_F(pebs, inherited_threads_and_children_are_told_apart)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct pmcpin_pebs_record record;
	struct inheritor inheritors[2];
	uint64_t total;

	ASSERT_TRUE(sampler_open(&sampler, PMCPIN_INHERIT));
	ASSERT_EQ(0, pmcpin_start(sampler.set));
	for (int kind = PEER_THREAD; kind <= PEER_PROCESS; kind++) {
		struct peer *peer = peer_new(NULL, kind);

		inheritors[kind] =
			(struct inheritor){ kind == PEER_THREAD ? getpid() : peer_tid(peer),
					    peer_tid(peer),
					    cpu_number(1),
					    { .period = PERIOD } };
		ASSERT_EQ(0, peer_run(peer, loop_on_second_cpu, NULL));
	}
	ASSERT_EQ(0, pmcpin_stop(sampler.set));

	while (pmcpin_ring_read(sampler.ring, &record, 1)) {
		ASSERT_TRUE(inheritor_follow(&inheritors[0], &record) &&
			    inheritor_follow(&inheritors[1], &record));
		if (record.tid != inheritors[0].tid && record.tid != inheritors[1].tid)
			ASSERT_TRUE(record.tid == gettid() &&
				    trail_place(&inheritors[0].trail, record.ip) < 0);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(inheritors); i++)
		EXPECT_TRUE(all_but_one(1300, inheritors[i].trail.records));

	/* Each of the three threads has a period under way, and some have slipped. */
	ASSERT_EQ(0, pmcpin_totals(sampler.set, &total, 1, NULL));
	EXPECT_GE(3, total / PERIOD - nr_taken(sampler.ring));
	EXPECT_EQ(0, sampler.ring->lost[0]);
}

TEST_F(pebs, records_after_an_exec_say_so)
{
	struct sampler sampler = { { { .period = LONG_PERIOD } } };
	const char *program = beside_test("known-loop");
	struct pmcpin_pebs_record record;
	uint64_t nr[2] = { 0 }, ip = 0;
	pid_t child;
	int status;

	ASSERT_TRUE(sampler_open(&sampler, PMCPIN_INHERIT | PMCPIN_KEEP_ON_EXEC));
	ASSERT_EQ(0, pmcpin_start(sampler.set));
	child = fork();
	if (!child) {
		run_turns(LONG_PERIOD);
		_exit(execl(program, program, NULL));
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status ?: pmcpin_stop(sampler.set));

	while (pmcpin_ring_read(sampler.ring, &record, 1)) {
		if (record.pid != child)
			continue;
		ASSERT_TRUE(record.tid == child && record.execs <= 1);
		nr[record.execs]++;
		if (record.execs) {
			ip = ip ?: record.ip;
			/* Silicon fuses the dec with the jump, and may name either. */
			ASSERT_GE(emulated() ? 0 : DEC_BYTES, llabs((int64_t)(record.ip - ip)));
		}
	}
	EXPECT_TRUE(loop_records_are(SITES, LONG_PERIOD, nr[0]));
	EXPECT_TRUE(records_are(KNOWN_TURNS / LONG_PERIOD, LONG_PERIOD, KNOWN_CYCLES, nr[1]));
}

/* This CPU's, in a row of /proc/interrupts: NMI, or IWI, by which an NMI wakes a reader. */
static unsigned long nr_interrupts(const char *row)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char word[32];
	unsigned long nr = 0;
	int cpu, column = 0;

	while (fscanf(file, " CPU%d", &cpu) == 1)
		column += cpu <= cpu_number(0);
	while (fscanf(file, "%31s", word) == 1 && strcmp(word, row) != 0)
		;
	while (column-- && fscanf(file, "%lu", &nr) == 1)
		;
	fclose(file);
	return nr;
}

static void expect_few_interrupts(struct __test_metadata *_metadata, struct sampler *sampler)
{
	const unsigned long records = 15600;
	unsigned long pmis = nr_interrupts("NMI:"), wakes = nr_interrupts("IWI:");

	cpu_hog();
	ASSERT_TRUE(sampler_run(sampler, turns_for(records), NULL, 0));
	wakes = nr_interrupts("IWI:") - wakes;
	pmis = nr_interrupts("NMI:") - pmis;
	TH_LOG("%lu records took %lu PMIs and %lu interrupts to wake", records, pmis, wakes);
	EXPECT_LT(0, pmis);
	/* A switch wakes the reader too, however few the records. */
	EXPECT_GE(records / 500 + sampler->pauses - 1 + (emulated() ? 0 : OTHER_INTERRUPTS),
		  pmis + wakes);
}

TEST_F(pebs, an_interrupt_serves_500_records)
{
	struct sampler sampler = { { { SAMPLED_LOADS, PERIOD } } };

	ASSERT_TRUE(sampler_open(&sampler, 0));
	expect_few_interrupts(_metadata, &sampler);
	EXPECT_TRUE(sampler_is_exact(&sampler));
}

static long follow_as_they_come(void *argument)
{
	struct sampler *sampler = argument;
	struct pollfd file = { pmcpin_fd(sampler->set), POLLIN };

	while (poll(&file, 1, -1) == 1 && file.revents == POLLIN && sampler_follow(sampler))
		;
	return 0;
}

TEST_F(pebs, an_interrupt_serves_500_records_with_a_poller)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct peer *poller = peer_new(NULL, PEER_THREAD);

	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_EQ(0, peer_pin(poller, 1));
	peer_send(poller, follow_as_they_come, &sampler);
	expect_few_interrupts(_metadata, &sampler);
	ASSERT_TRUE(EVENTUALLY(sampler.ring->tail == sampler.ring->head));
	ASSERT_EQ(0, device_request(pmcpin_fd(sampler.set), PMCPIN_IOC_DESTROY, NULL));
	peer_exit(poller, 0);
	EXPECT_TRUE(all_but_one(15600, sampler.trails[0].records));
}

/* The ring is small, so that many interrupts fall between two reads. */
TEST_F(pebs, counters_beside_them_are_read_bare_and_exact)
{
	struct sampler sampler = { TWO_TRAILS, SMALL_RING, ",instructions,branches" };
	struct plan plan = { 0 };
	unsigned long pmis = nr_interrupts("NMI:");

	ASSERT_TRUE(sampler_open(&sampler, 0));
	for (unsigned int i = EVENT_INSTRUCTIONS; i <= EVENT_BRANCHES; i++) {
		struct pmcpin_counter counter = { pmcpin_ecx(sampler.set, sampler.nr + i) };

		plan_add(&plan, counter, general_event(i), device_core().general_width);
	}
	ASSERT_EQ(0, pmcpin_start(sampler.set));
	EXPECT_TRUE(plan_is_counting(&plan));
	EXPECT_EQ(UINT64_MAX, pmcpin_delta(sampler.set, 0, 1, 2));
	EXPECT_EQ(1, pmcpin_delta(sampler.set, sampler.nr, 1, 2));
	ASSERT_EQ(0, pmcpin_stop(sampler.set));
	EXPECT_LT(pmis, nr_interrupts("NMI:"));
}

TEST_F(pebs, total_is_exact_while_it_runs)
{
	struct sampler sampler = { { { .period = PERIOD } } };
	struct pmcpin_totals totals = { .request.size = sizeof(totals) };
	struct chain_call call;

	ASSERT_TRUE(sampler_open(&sampler, 0));
	call = call_request(&sampler, PMCPIN_IOC_TOTALS);
	call.args[2] = (long)&totals;
	ASSERT_TRUE(sampler_run(&sampler, 20000, &call, 1));
	EXPECT_TRUE(sampled_total_is(20000 * SITES, PERIOD, SITE_CYCLES, sampler.pauses,
				     totals.values[0]));
	EXPECT_TRUE(sampler_is_exact(&sampler));
}

TEST_F(pebs, fixed_counter_samples_or_is_refused)
{
	struct sampler sampler = { { { SAMPLED_INSTRUCTIONS, OTHER_PERIOD },
				     { SAMPLED_BRANCHES, PERIOD } } };

	if (device_pebs().format < 4) {
		EXPECT_TRUE(is_refused("cycles@fixed1,rc4", 0, PMCPIN_REASON_CANNOT_SAMPLE));
		return;
	}
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_TRUE(run_without_pause(&sampler, 100 * OTHER_PERIOD));
	EXPECT_TRUE(sampler_is_exact(&sampler));
	EXPECT_TRUE(records_are(100 * 2 * SITES, OTHER_PERIOD, SITE_CYCLES / 2.0,
				sampler.trails[0].records));
	if (emulated())
		EXPECT_LT(0, sampler.collisions);
}

/* Golden Cove has the source only beside a helper. */
TEST_F(pebs, loads_have_their_address_source_and_latency)
{
	bool needs_helper = cpu_perfmon_version() == 5 && cpu_type() != PMCPIN_CPU_ATOM;

	REQUIRE(emulated(), "needs the model, which times every load and by its address");
	for (int helped = 0; helped <= needs_helper; helped++) {
		struct sampler sampler = {
			{ { SAMPLED_TIMED_LOADS, PERIOD } },
			.others = helped ? LOADS_HELPER : NULL,
		};

		ASSERT_TRUE(sampler_open(&sampler, 0));
		ASSERT_TRUE(run_without_pause(&sampler, turns_for(1300)));
		EXPECT_TRUE(sampler_is_exact(&sampler));
		ASSERT_EQ(0, sampler.last.index);
		EXPECT_EQ(helped == needs_helper, !!(sampler.last.fields & PMCPIN_PEBS_SOURCE));
		ASSERT_EQ(0, pmcpin_close(sampler.set));
	}
}

/* The instruction after it is the kernel's. */
TEST_F(pebs, sample_of_a_system_call_has_its_own_address)
{
	const uint32_t period = OTHER_PERIOD;
	struct pmcpin_sampling sampling = { sizeof(sampling), .nr_periods = 1, .periods = &period };
	struct pmcpin_pebs_record record;
	unsigned int nr_calls = 0;
	struct pmcpin_set *set;

	ASSERT_EQ(0, pmcpin_open_sampling(&set, "branches", &sampling, 0, NULL));
	for (unsigned int i = 0; i < 1000; i++)
		run_turns(i % 3);
	ASSERT_EQ(0, pmcpin_stop(set));
	while (pmcpin_ring_read(pmcpin_ring(set), &record, 1)) {
		ASSERT_LT(0, (int64_t)record.ip);
		nr_calls += record.ip == (uintptr_t)steps_call;
	}
	/* Silicon may give that branch to the kernel. */
	TH_LOG("%u of %u samples are of the call", nr_calls, pmcpin_ring(set)->head);
	EXPECT_LT(0, emulated() ? nr_calls : pmcpin_ring(set)->head);
	EXPECT_EQ(0, pmcpin_ring(set)->lost[0]);
}

TEST_F(pebs, stop_keeps_the_phase_and_reset_starts_it_anew)
{
	struct sampler sampler = { TWO_TRAILS };

	ASSERT_TRUE(sampler_open(&sampler, 0));
	for (unsigned long turns = 1; turns < 20; turns++) {
		run_turns(100);
		ASSERT_TRUE(sampler_samples(&sampler, turns));
	}
	ASSERT_TRUE(sampler_reset(&sampler));
	EXPECT_TRUE(sampler_samples(&sampler, 1000));
}

TEST_F(pebs, counter_that_is_armed_at_a_stop_is_one_event_late)
{
	struct sampler sampler = { { { .period = 10 * SITES + 1 } } };

	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_TRUE(run_without_pause(&sampler, 10));
	EXPECT_TRUE(sampler_is_exact(&sampler));
	EXPECT_TRUE(loop_records_are(0, PERIOD, sampler.trails[0].records));
	EXPECT_TRUE(sampler_samples(&sampler, 5));
	EXPECT_EQ(1, sampler.trails[0].records);
	if (emulated())
		EXPECT_EQ(1, sampler.trails[0].late);
}

TEST_F(pebs, delays_add_up_until_a_stop_finds_the_counter_unarmed)
{
	/* The first three runs end one event before a record: 121 turns are 12 periods and one. */
	static const struct {
		unsigned long turns, late;
	} runs[] = { { 10, 0 }, { 121, 1 }, { 121, 2 }, { 5, 3 }, { 10, 0 } };
	struct sampler sampler = { { { .period = 10 * SITES + 1 } } };
	unsigned int done = 0;

	REQUIRE(emulated(), "needs the model, whose stops do not skid");
	ASSERT_TRUE(sampler_open(&sampler, 0));
	for (int tries = 0; done < ARRAY_SIZE(runs); tries++) {
		ASSERT_GT(1000, tries);
		ASSERT_TRUE(sampler_samples(&sampler, runs[done].turns));
		/* A switch is a pause too. */
		if (sampler.pauses > done + 1) {
			ASSERT_TRUE(sampler_reset(&sampler));
			done = 0;
			continue;
		}
		ASSERT_EQ(runs[done].late, sampler.trails[0].late);
		done++;
	}
}

TEST_F(pebs, branches_are_recorded_beside_samples)
{
	struct sampler sampler = { TWO_TRAILS };
	struct chain chain;

	REQUIRE(emulated() || !device_lbr().reason, "needs a branch stack, and lbr=1");
	ASSERT_TRUE(sampler_open(&sampler, 0));
	ASSERT_EQ(0, pmcpin_branches_record(sampler.set, PMCPIN_BRANCHES_ANY, NULL));
	EXPECT_TRUE(sampler_samples(&sampler, turns_for(1300)));

	/* The recording has been through thresholds and their NMIs, and is not begun anew. */
	chain_init(&chain, pmcpin_fd(sampler.set), PMCPIN_BRANCHES_ANY, 1);
	ASSERT_EQ(0, pmcpin_start(sampler.set));
	run_turns(turns_for(1300));
	chain.calls[CHAIN_BEGIN][1] = chain_nothing();
	chain.rounds = 100;
	chain_run(&chain);
	EXPECT_TRUE(chain_is_exact(&chain));
}

TEST_HARNESS_MAIN
