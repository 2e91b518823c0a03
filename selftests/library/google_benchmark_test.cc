// SPDX-License-Identifier: GPL-2.0
/* The adapter for Google Benchmark, judged by what a reporter receives. */
#include <pmcpin/google_benchmark.hpp>

#include <chrono>
#include <cmath>
#include <string>
#include <thread>

#include "kselftest.h"
#include "microbench/pause.hpp"

extern "C" {
#include "lib/cpus.h"
#include "lib/device.h"
#include "lib/events.h"
#include "lib/registers.h"
#include "lib/settings.h"
#include "lib/workload.h"
}

#define EVENTS "instructions@pmc0,branches"

constexpr int iterations = 200;
constexpr unsigned long turns = 100;

using benchmark::State;
using result = benchmark::BenchmarkReporter::Run;
using body = void(State &);

/* Google Benchmark 1.8 renamed the member. */
template <class Run> static auto error_of(const Run &seen) -> decltype((seen.error_message))
{
	return seen.error_message;
}

template <class Run> static auto error_of(const Run &seen) -> decltype((seen.skip_message))
{
	return seen.skip_message;
}

struct collector : benchmark::BenchmarkReporter {
	result last;

	bool ReportContext(const Context &) override
	{
		return true;
	}

	void ReportRuns(const std::vector<result> &runs) override
	{
		last = runs.back();
	}
};

/* With no number of iterations, Google Benchmark finds one, by running the body again and again. */
static result run(body *function, int threads, long argument = 0, int nr = iterations,
		  bool process_time = false)
{
	auto *added = benchmark::RegisterBenchmark("it", function)->Threads(threads)->Arg(argument);
	collector reporter;

	if (process_time)
		added->MeasureProcessCPUTime();
	if (nr)
		added->Iterations(nr);
	else
		added->UseManualTime()->MinTime(0.002);
	benchmark::RunSpecifiedBenchmarks(&reporter);
	benchmark::ClearRegisteredBenchmarks();
	return reporter.last;
}

/* What an event counted in the first @nr iterations, going by the figure for one. */
static uint64_t total(const result &seen, unsigned int event, long nr = iterations)
{
	auto counter = seen.counters.find(event == EVENT_BRANCHES ? "branches" : "instructions");

	if (counter != seen.counters.end())
		return std::llround(counter->second.value * nr);
	ksft_print_msg("there is no count: %s\n", error_of(seen).c_str());
	ksft_exit_fail();
}

static bool is_within(uint64_t seen, uint64_t least, uint64_t more)
{
	if (seen >= least && seen <= least + more)
		return true;
	return count_is(general_event(EVENT_INSTRUCTIONS), least, seen);
}

static bool fails_with(const result &seen, const char *text)
{
	if (error_of(seen).find(text) != std::string::npos && seen.counters.empty())
		return true;
	ksft_print_msg("wanted the error '%s', got '%s' and %zu counts\n", text,
		       error_of(seen).c_str(), seen.counters.size());
	return false;
}

static void nops(State &state)
{
	for (auto _ : pmcpin::counted(state, EVENTS))
		asm volatile(".rept 20; nop; .endr");
	/* By a real clock, one iteration on a busy host can seem long enough. */
	state.SetIterationTime(state.iterations() * 1e-5);
}

/* The loop itself is a decrement and a branch, and a few instructions to enter it. */
static bool only_the_loop_is_counted()
{
	result seen = run(nops, 1);

	return is_within(total(seen, EVENT_INSTRUCTIONS), 22 * iterations, 4) &&
	       is_within(total(seen, EVENT_BRANCHES), iterations, 2);
}

static bool found_iterations_give_the_same()
{
	result seen = run(nops, 2, 0, 0);
	long each = seen.iterations / 2;

	return each > 1 && is_within(total(seen, EVENT_INSTRUCTIONS, each), 22 * each, 4);
}

/* The threads reach both barriers at different times. */
static void work(State &state)
{
	pmcpin::counted loop(state, EVENTS);
	unsigned long n = state.range(0);

	workload(10000 * state.thread_index());
	for (auto _ : loop)
		workload(n);
	workload(10000);
}

static bool adds_turns(const result &without, const result &with, uint64_t nr)
{
	for (unsigned int event : { EVENT_INSTRUCTIONS, EVENT_BRANCHES })
		if (!count_is_turns(general_event(event), nr,
				    total(with, event) - total(without, event)))
			return false;
	return true;
}

static bool four_threads_give_what_one_does()
{
	result idle = run(work, 1);

	return adds_turns(idle, run(work, 1, turns), turns * iterations) &&
	       adds_turns(idle, run(work, 4, turns), turns * iterations);
}

static void uneven_work(State &state)
{
	unsigned long n = state.range(0) * state.thread_index();

	for (auto _ : pmcpin::counted(state, EVENTS))
		workload(n);
}

static bool uneven_threads_give_their_mean()
{
	return adds_turns(run(uneven_work, 3), run(uneven_work, 3, turns), turns * iterations);
}

static void paused_work(State &state)
{
	pmcpin::counted loop(state, EVENTS);

	for (auto _ : loop) {
		loop.PauseTiming();
		workload(turns);
		loop.ResumeTiming();
		asm volatile(".rept 20; nop; .endr");
	}
}

static bool pauses_are_not_counted()
{
	return is_within(total(run(paused_work, 2), EVENT_INSTRUCTIONS), 22 * iterations, 4);
}

/* The argument is how many iterations there are to a pause. Only the last thread makes any. */
static void paused_by_the_state(State &state)
{
	long n = 0, period = state.thread_index() == state.threads() - 1 ? state.range(0) : 0;

	for (auto _ : pmcpin::counted(state, EVENTS)) {
		if (period && ++n % period == 0) {
			state.PauseTiming();
			workload(turns);
			state.ResumeTiming();
		}
		asm volatile(".rept 20; nop; .endr");
	}
}

static void paused_from_afar(State &state)
{
	for (auto _ : pmcpin::counted(state, EVENTS))
		pause_elsewhere(state);
}

/* This would leave the counters stopped. */
static void resumed_by_the_state(State &state)
{
	pmcpin::counted loop(state, EVENTS);

	for (auto _ : loop) {
		loop.PauseTiming();
		state.ResumeTiming();
		workload(turns);
	}
}

static bool a_pause_of_the_state_is_an_error()
{
	for (const result &seen :
	     { run(paused_by_the_state, 1, 1), run(paused_by_the_state, 1, iterations - 1),
	       run(paused_by_the_state, 3, iterations), run(paused_by_the_state, 1, 7, 7, true),
	       run(paused_from_afar, 1), run(resumed_by_the_state, 1) })
		if (!fails_with(seen, "loop.PauseTiming()"))
			return false;
	/* None of that lingers, and code that could pause but does not is counted. */
	return run(paused_by_the_state, 2, iterations + 1).counters.size() == 2;
}

static pmcpin::detail::clock_function *volatile read_clock;

/* The very system call of a pause, and another; then a pause that is no error. */
static void reads_a_clock(State &state)
{
	pmcpin::counted loop(state, EVENTS);
	clockid_t id = state.range(0);
	timespec time;

	for (auto _ : loop) {
		read_clock(id, &time);
		getppid();
		read_clock(id, &time);
		loop.PauseTiming();
		read_clock(id, &time);
		loop.ResumeTiming();
	}
}

static void reads_the_steady_clock(State &state)
{
	for (auto _ : pmcpin::counted(state, EVENTS))
		benchmark::DoNotOptimize(std::chrono::steady_clock::now());
}

static bool system_calls_and_clocks_count_as_without_the_header()
{
	for (clockid_t id : { CLOCK_THREAD_CPUTIME_ID, CLOCK_PROCESS_CPUTIME_ID }) {
		read_clock = pmcpin::detail::libc_clock();
		result direct = run(reads_a_clock, 2, id);

		read_clock = clock_gettime;
		result seen = run(reads_a_clock, 2, id, iterations, id == CLOCK_PROCESS_CPUTIME_ID);

		for (unsigned int event : { EVENT_INSTRUCTIONS, EVENT_BRANCHES })
			if (!is_within(total(seen, event), total(direct, event), 0))
				return false;
	}
	return run(reads_the_steady_clock, 1).counters.size() == 2;
}

/* One thread fails, and the others must not wait for it for ever. */
static void unknown_event(State &state)
{
	bool refused = state.thread_index() == 1;

	for (auto _ : pmcpin::counted(state, refused ? "instructions,,branches" : EVENTS))
		if (refused)
			ksft_exit_fail_msg("the loop ran without counters\n");
}

static bool a_refusal_is_the_error()
{
	pmcpin_error why;

	return !pmcpin::set("instructions,,branches", 0, &why) &&
	       fails_with(run(unknown_event, 3), why.text);
}

static void topdown(State &state)
{
	for (auto _ : pmcpin::counted(state, "slots,topdown-metrics"))
		workload(1);
}

/* A CPU without them refuses by itself. */
static bool shares_are_an_error()
{
	pmcpin_error why;
	bool offered = !!pmcpin::set("slots,topdown-metrics", PMCPIN_NO_RDPMC, &why);

	return fails_with(run(topdown, 1), offered ? "shares, not counts" : why.text);
}

static void leaves_early(State &state)
{
	for (auto _ : pmcpin::counted(state, EVENTS)) {
		if (state.range(0))
			state.SkipWithError("its own");
		break;
	}
}

static void loops_over_the_state(State &state)
{
	pmcpin::counted loop(state, EVENTS);

	for (auto _ : state)
		workload(1);
}

static bool an_unfinished_loop_is_an_error()
{
	return fails_with(run(leaves_early, 2), "did not run to its end") &&
	       fails_with(run(leaves_early, 2, 1), "its own") &&
	       fails_with(run(loops_over_the_state, 1), "did not run to its end");
}

static void paused_by_another(State &state)
{
	pmcpin::counted loop(state, EVENTS);

	for (auto _ : loop) {
		std::thread([&] { loop.PauseTiming(); }).join();
		loop.ResumeTiming();
	}
}

static bool a_failed_pause_is_an_error()
{
	return fails_with(run(paused_by_another, 1, 0, 1), "could not be started or stopped");
}

static void reprogrammed(State &state)
{
	const counter_registers *counter = registers_of(PMCPIN_PMC(0));

	for (auto _ : pmcpin::counted(state, EVENTS))
		if (!register_update(0, counter->control, counter->field, counter->running))
			ksft_exit_fail_msg("cannot write the selector\n");
}

static bool a_disturbed_count_is_an_error()
{
	bool failed = !cpu_pin(0) && registers_preserve(0) &&
		      fails_with(run(reprogrammed, 1, 0, 1), "wrote to the counters");

	return !settings_restore() && !cpu_unpin() && failed;
}

/* The thread that the argument names, from 1, gets no counts. */
static void optional_nops(State &state)
{
	const char *events = state.thread_index() + 1 == state.range(0) ? "no-such-event" : EVENTS;

	for (auto _ : pmcpin::counted(state, events, PMCPIN_OPTIONAL))
		asm volatile(".rept 20; nop; .endr");
}

static void optional_paused(State &state)
{
	for (auto _ : pmcpin::counted(state, EVENTS, PMCPIN_OPTIONAL)) {
		state.PauseTiming();
		state.ResumeTiming();
	}
}

static bool is_timed(const result &seen, const char *label)
{
	if (error_of(seen).empty() && seen.real_accumulated_time > 0 &&
	    seen.report_label.find(label) != std::string::npos)
		return true;
	ksft_print_msg("wanted the label '%s', got '%s' and the error '%s'\n", label,
		       seen.report_label.c_str(), error_of(seen).c_str());
	return false;
}

static bool optional_counts_with(const char *backend, const char *label)
{
	setenv("PMCPIN_BACKEND", backend, 1);

	result seen = run(optional_nops, 2);

	unsetenv("PMCPIN_BACKEND");
	return is_timed(seen, label) && seen.report_label.empty() == !*label &&
	       is_within(total(seen, EVENT_INSTRUCTIONS), 22 * iterations, 4);
}

static bool optional_counts_where_it_can()
{
	return optional_counts_with("module", "") &&
	       optional_counts_with("perf", "back end perf (PMCPIN_BACKEND asks for perf)");
}

static bool optional_keeps_the_timing_without_counts()
{
	for (int threads = 1; threads <= 2; threads++) {
		result seen = run(optional_nops, threads, threads);

		if (!is_timed(seen, "back end none (") || !seen.counters.empty())
			return false;
	}

	result paused = run(optional_paused, 1);

	return is_timed(paused, "no counts (state.PauseTiming()") && paused.counters.empty();
}

#define CHECK(test) ksft_test_result(test(), #test "\n")

int main()
{
	ksft_print_header();
	if (device_excuse())
		ksft_exit_skip("%s\n", device_excuse());

	ksft_set_plan(14);
	CHECK(only_the_loop_is_counted);
	CHECK(found_iterations_give_the_same);
	CHECK(four_threads_give_what_one_does);
	CHECK(uneven_threads_give_their_mean);
	CHECK(pauses_are_not_counted);
	CHECK(a_pause_of_the_state_is_an_error);
	CHECK(system_calls_and_clocks_count_as_without_the_header);
	CHECK(a_refusal_is_the_error);
	CHECK(shares_are_an_error);
	CHECK(an_unfinished_loop_is_an_error);
	CHECK(a_failed_pause_is_an_error);
	CHECK(optional_keeps_the_timing_without_counts);
	CHECK(optional_counts_where_it_can);
	if (disruptive() && !access("/dev/cpu/0/msr", W_OK))
		CHECK(a_disturbed_count_is_an_error);
	else
		ksft_test_result_skip("a_disturbed_count_is_an_error needs %s\n",
				      "msr.ko and PMCPIN_TEST_DISRUPTIVE=1");
	ksft_finished();
}
