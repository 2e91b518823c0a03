// SPDX-License-Identifier: GPL-2.0
/* pmcpin.hpp. unit/toolchain_test.c has it under other standards, and without exceptions. */
#include <pmcpin.hpp>

#include <string>
#include <type_traits>

#include "kselftest.h"

extern "C" {
#include "lib/device.h"
#include "lib/events.h"
#include "lib/workload.h"
}

#define EVENTS "instructions,branches"

/* Ends the test that it is in. */
#define EXPECT(condition)                                                      \
	do {                                                                   \
		if (!(condition)) {                                            \
			ksft_print_msg("line %d: %s\n", __LINE__, #condition); \
			return false;                                          \
		}                                                              \
	} while (0)

constexpr unsigned long turns = 1000;

template <class T> constexpr bool is_move_only()
{
	return std::is_nothrow_move_constructible<T>() && std::is_nothrow_move_assignable<T>() &&
	       !std::is_copy_constructible<T>() && sizeof(T) == sizeof(void *);
}

static_assert(is_move_only<pmcpin::set>() && is_move_only<pmcpin::recorder>() &&
		      is_move_only<pmcpin::bench>(),
	      "an owner is a pointer that moves");
static_assert(std::is_constructible<pmcpin::recorder, pmcpin::set &, int>() &&
		      !std::is_constructible<pmcpin::recorder, pmcpin::set, int>(),
	      "a recorder takes no temporary set");

static bool is_instructions(uint64_t expected, uint64_t seen)
{
	return count_is(general_event(EVENT_INSTRUCTIONS), expected, seen);
}

static pmcpin_sample sample_at(const pmcpin::recorder &recorder, uint64_t index)
{
	pmcpin_sample sample = {};

	pmcpin_recorder_get(recorder.get(), index, &sample);
	return sample;
}

static bool a_set_ends_with_its_last_owner()
{
	uint64_t values[2];
	pmcpin::set last;

	{
		pmcpin::set first(EVENTS);

		last = std::move(first);
		EXPECT(last && !first);
	}
	EXPECT(pmcpin_can_rdpmc() && !last.read(values));
	last = {};
	EXPECT(!pmcpin_can_rdpmc());
	return true;
}

static bool a_set_passes_its_calls_on()
{
	pmcpin::set set("instructions", PMCPIN_STOPPED);
	uint64_t values[2], few[1];

	EXPECT(set.change("branches@pmc1,instructions@pmc0") && set.count() == 2);
	EXPECT(set.name(1) == std::string("instructions") && set.ecx(0) == PMCPIN_PMC(1));
	EXPECT(set.delta(0, 3, 10) == 7 && set.read(few) == -ENOSPC);
	EXPECT(!set.start());
	workload(turns);
	EXPECT(!set.stop());
	workload(turns);
	EXPECT(set.totals(values, 2));
	EXPECT(count_is_about_turns(general_event(EVENT_INSTRUCTIONS), turns, values[1]));
	EXPECT(!set.reset() && !set.read(values) && !values[1]);
	return true;
}

template <class Call> static bool throws(int code, const char *text, Call call)
{
	try {
		call();
	} catch (const pmcpin::error &error) {
		EXPECT(error.code == code && strstr(error.what(), text));
		return true;
	}
	return false;
}

static bool errors_carry_the_sentence()
{
	const char *events = "instructions@pmc0,branches@pmc0";
	pmcpin_error in_c, why;
	pmcpin_set *none;
	int code = -pmcpin_open(&none, events, 0, &in_c);

	EXPECT(!pmcpin::set(events, 0, &why) && !strcmp(why.text, in_c.text));
	try {
		pmcpin::set set(events);
		return false;
	} catch (const pmcpin::error &error) {
		EXPECT(error.code == code && error.reason == in_c.reason && error.index == 1);
		EXPECT(!strcmp(error.what(), in_c.text));
	}

	pmcpin::set set(EVENTS);
	pmcpin::recorder recorder(set, 1);

	EXPECT(throws(code, in_c.text, [&] { set.change(events); }));
	EXPECT(throws(ENOENT, "/no/where", [&] { recorder.save("/no/where"); }));
	EXPECT(!recorder.save("/no/where", &why) && strstr(why.text, "/no/where"));
	EXPECT(throws(EINVAL, "none",
		      [&] { pmcpin::recorder(set, 1, PMCPIN_KEEP_WORST, "none"); }));
	/* The thread is in a set already. */
	EXPECT(throws(EBUSY, "set", [] { pmcpin::bench(EVENTS).run([] {}); }));
	return true;
}

static bool a_sample_ends_with_its_scope()
{
	pmcpin::set set(EVENTS);
	pmcpin::recorder recorder(set, 2, PMCPIN_KEEP_LATEST);

	for (uint64_t tag : { 1, 2 })
		pmcpin::sample sample(recorder, tag);
	try {
		pmcpin::sample sample(recorder);

		sample.tag = 3;
		throw 0;
	} catch (int) {
	}
	EXPECT(recorder.count() == 2 && recorder.dropped() == 1);
	EXPECT(sample_at(recorder, 0).tag == 2 && sample_at(recorder, 1).tag == 3);
	recorder.clear();
	EXPECT(!recorder.count());
	return true;
}

template <class Sample> static bool of_nested_samples_the_inner_is_kept()
{
	pmcpin::set set(EVENTS);
	pmcpin::recorder recorder(set, 1, PMCPIN_KEEP_WORST);

	EXPECT(recorder.check());
	{
		Sample outer(recorder, 1);
		Sample inner(recorder, 2);
	}
	EXPECT(recorder.count() == 1 && recorder.dropped() == 1 && sample_at(recorder, 0).tag == 2);
	EXPECT(throws(EIO, "no begin", [&] { recorder.check(); }));
	return true;
}

static bool a_recorder_may_outlive_its_set()
{
	pmcpin::set set(EVENTS);
	pmcpin::recorder recorder(set, 4);
	pmcpin_error why;

	{
		pmcpin::sample sample(recorder, 1);
	}
	set = {};
	{
		pmcpin::sample sample(recorder, 2);
	}
	set = pmcpin::set("branches,instructions");
	{
		pmcpin::sample sample(recorder, 3);
	}
	EXPECT(recorder.count() == 1 && sample_at(recorder, 0).counted);
	EXPECT(!recorder.check(&why) && strstr(why.text, "2 samples were dropped"));
	return true;
}

/* Without a branch stack, the refusal must leave a recorder that works. */
static bool a_branch_sample_has_a_snapshot_where_it_can()
{
	pmcpin::set set(EVENTS);
	pmcpin::recorder recorder(set, 2);
	pmcpin_branches branches;
	struct pmcpin_info info;
	pmcpin_error why = {};

	EXPECT(!device_info(&info));
	EXPECT(recorder.add_branches(set, PMCPIN_BRANCHES_CALLS, 1, 0, nullptr, &why) ==
	       !info.lbr.reason);
	for (uint64_t tag : { 1, 2 }) {
		pmcpin::branch_sample sample(recorder, tag);

		workload(0);
	}
	EXPECT(recorder.count() == 2 && sample_at(recorder, 1).tag == 2);
	if (info.lbr.reason)
		return why.reason == (int)info.lbr.reason && set.freeze() == -EINVAL;

	EXPECT(!recorder.get_branches(0, branches) && recorder.missed_branches() == 1);
	EXPECT(branches.nr == 1 && branches.entries[0].to == (uintptr_t)workload);
	EXPECT(!set.freeze() && !set.snapshot(branches) && !set.resume());
	EXPECT(branches.flags == PMCPIN_SNAPSHOT_FROZEN);
	EXPECT(!set.snapshot_newest(branches, 1) && branches.nr == 1);
	recorder.clear();
	EXPECT(recorder.add_branches(set, { 0, PMCPIN_BRANCHES_ANY, 1, 0, nullptr, 3 }));
	{
		pmcpin::branch_sample sample(recorder);

		workload(turns);
	}
	EXPECT(!recorder.get_branches(0, branches) && branches.nr == 3);
	EXPECT(set.record_branches(0) && set.snapshot(branches) == -EINVAL);
	return true;
}

template <bool Fenced> static MEASURED void in_cxx(pmcpin::recorder &recorder, unsigned long n)
{
	pmcpin::basic_sample<Fenced> sample(recorder, n);

	workload(n);
}

template <bool Fenced> static MEASURED void in_c(pmcpin::recorder &owner, unsigned long n)
{
	/* As C would load it; get() also looks whether the owner is empty. */
	pmcpin_recorder *recorder = *reinterpret_cast<pmcpin_recorder **>(&owner);

	Fenced ? pmcpin_record_begin_lfence(recorder) : pmcpin_record_begin(recorder);
	workload(n);
	Fenced ? pmcpin_record_end_lfence(recorder, n) : pmcpin_record_end(recorder, n);
}

static MEASURED uint32_t cost_of(decltype(in_c<false>) *record, pmcpin::recorder &recorder)
{
	uint32_t before = pmcpin_rdpmc32(PMCPIN_PMC(0));

	record(recorder, turns);
	return pmcpin_rdpmc32(PMCPIN_PMC(0)) - before;
}

/*
 * After a kernel entry, such as a tick, the end of a sample calls the library, which costs more.
 * So this takes the sample again until none has hit it. Returns 0 if that never happens.
 */
static uint32_t clean_cost_of(decltype(in_c<false>) *record, pmcpin::recorder &recorder)
{
	for (int attempt = 0; attempt < 1000; attempt++) {
		recorder.clear();

		uint32_t cost = cost_of(record, recorder);

		if (!sample_at(recorder, 0).kernel_entries)
			return cost;
	}
	return 0;
}

template <bool Fenced> static bool a_sample_costs_what_it_does_in_c()
{
	pmcpin::set set("instructions@pmc0,branches");
	pmcpin::recorder of_c(set, 1), of_cxx(set, 1);
	uint32_t cost_in_c = clean_cost_of(in_c<Fenced>, of_c);
	uint32_t cost_in_cxx = clean_cost_of(in_cxx<Fenced>, of_cxx);

	EXPECT(cost_in_c && cost_in_cxx && is_instructions(cost_in_c, cost_in_cxx));
	EXPECT(is_instructions(sample_at(of_c, 0).counts[0], sample_at(of_cxx, 0).counts[0]));
	EXPECT(count_is_about_turns(general_event(EVENT_INSTRUCTIONS), turns,
				    sample_at(of_cxx, 0).counts[0]));
	return true;
}

template <class Sample> static bool samples_of_an_empty_recorder_do_nothing()
{
	pmcpin_error why;
	pmcpin::set none, set(EVENTS);
	pmcpin::recorder unmade, failed(none, 1, PMCPIN_KEEP_ALL, nullptr, &why), moved(set, 2);
	pmcpin::recorder taker(std::move(moved));

	for (pmcpin::recorder *recorder : { &unmade, &failed, &moved }) {
		Sample sample(*recorder, 1);

		EXPECT(!*recorder && !recorder->get());
	}
	EXPECT(!taker.count() && !taker.dropped());
	return true;
}

static bool optional_owners_keep_the_time()
{
	pmcpin_bench_options options = { sizeof(options), PMCPIN_OPTIONAL };
	pmcpin::set set("no-such-event", PMCPIN_OPTIONAL);
	pmcpin::bench bench("no-such-event", &options);
	pmcpin::recorder recorder(set, 1);

	{
		pmcpin::sample sample(recorder, 7);
	}
	EXPECT(std::string(set.backend()) == "none" && *set.backend_reason());
	EXPECT(recorder.check() && sample_at(recorder, 0).tsc_ticks);
	EXPECT(sample_at(recorder, 0).tag == 7 && !sample_at(recorder, 0).counted);
	bench.run([] { workload(100 * turns); });
	EXPECT(std::string(bench.backend()) == "none" && *bench.backend_reason());
	EXPECT(!bench.result(0)->runs && bench.result(1)->median > 0);
	return true;
}

static bool a_bench_counts_a_lambda()
{
	pmcpin::bench bench(EVENTS);

	EXPECT(!bench.result(0));
	bench.run([] { asm volatile(".rept 20; nop; .endr"); });
	EXPECT(is_instructions(20, bench.result(0)->median));
	return true;
}

static bool a_bench_reads_a_file_and_prints_json()
{
	FILE *file = tmpfile();
	std::string path = "/proc/self/fd/" + std::to_string(fileno(file));
	char text[2048] = "";
	pmcpin_error why;

	EXPECT(!pmcpin::bench::from_file(path.c_str(), nullptr, &why));
	EXPECT(fputs("instructions\n", file) >= 0 && !fflush(file));

	pmcpin::bench bench = pmcpin::bench::from_file(path.c_str());

	fclose(file);
	bench.run([] { asm volatile(".rept 20; nop; .endr"); });
	EXPECT(is_instructions(20, bench.result(0)->median));
	file = fmemopen(text, sizeof(text), "w");
	EXPECT(!bench.print_json(file) && !fclose(file) && text[0] == '{');
	return true;
}

static bool a_throw_leaves_a_bench_without_figures()
{
	{
		pmcpin::bench bench(EVENTS);

		bench.run([] {});
		try {
			bench.run([] { throw 0; });
			return false;
		} catch (int) {
			EXPECT(!bench.result(0));
		}
	}
	EXPECT(!pmcpin_can_rdpmc());
	return true;
}

#define CHECK(test) ksft_test_result(test(), #test "\n")

int main()
{
	ksft_print_header();
	if (device_excuse())
		ksft_exit_skip("%s\n", device_excuse());

	ksft_set_plan(17);
	CHECK(a_set_ends_with_its_last_owner);
	CHECK(a_set_passes_its_calls_on);
	CHECK(errors_carry_the_sentence);
	CHECK(a_sample_ends_with_its_scope);
	CHECK(of_nested_samples_the_inner_is_kept<pmcpin::sample>);
	CHECK(of_nested_samples_the_inner_is_kept<pmcpin::fenced_sample>);
	CHECK(of_nested_samples_the_inner_is_kept<pmcpin::branch_sample>);
	CHECK(a_recorder_may_outlive_its_set);
	CHECK(a_branch_sample_has_a_snapshot_where_it_can);
	CHECK(a_sample_costs_what_it_does_in_c<false>);
	CHECK(a_sample_costs_what_it_does_in_c<true>);
	CHECK(samples_of_an_empty_recorder_do_nothing<pmcpin::sample>);
	CHECK(samples_of_an_empty_recorder_do_nothing<pmcpin::fenced_branch_sample>);
	CHECK(optional_owners_keep_the_time);
	CHECK(a_bench_counts_a_lambda);
	CHECK(a_bench_reads_a_file_and_prints_json);
	CHECK(a_throw_leaves_a_bench_without_figures);
	ksft_finished();
}
