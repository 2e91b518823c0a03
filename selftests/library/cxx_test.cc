// SPDX-License-Identifier: GPL-2.0
/* The library from C++. kselftest_harness.h is C only, so this uses kselftest.h. */
#include <pmcpin.h>

#include <array>
#include <memory>

#include "kselftest.h"

extern "C" {
#include "lib/device.h"
#include "lib/events.h"
#include "lib/workload.h"
}

constexpr unsigned long turns = 10000;
constexpr unsigned int nr_events = 2;

using counts = std::array<uint64_t, nr_events>;
using owned_set = std::unique_ptr<pmcpin_set, decltype(&pmcpin_close)>;

static MEASURED counts by_bare_reads(const pmcpin_set *set, unsigned long n)
{
	uint64_t first = pmcpin_rdpmc(pmcpin_ecx(set, 0));
	uint32_t second = pmcpin_rdpmc32_lfence(pmcpin_ecx(set, 1));

	workload(n);
	return { pmcpin_delta(set, 0, first, pmcpin_rdpmc(pmcpin_ecx(set, 0))),
		 pmcpin_rdpmc32_lfence(pmcpin_ecx(set, 1)) - second };
}

static MEASURED counts by_checked_reads(const pmcpin_set *set, unsigned long n)
{
	counts before, after;

	if (pmcpin_read(set, before.data(), before.size()))
		return {};
	workload(n);
	if (pmcpin_read(set, after.data(), after.size()))
		return {};
	return { after[0] - before[0], after[1] - before[1] };
}

static MEASURED counts by_meter(const pmcpin_set *set, unsigned long n)
{
	pmcpin_meter meter;

	pmcpin_meter_init(&meter, set);
	for (int half = 0; half < 2; half++) {
		pmcpin_meter_resume(&meter, nr_events);
		workload(n / 2);
		pmcpin_meter_pause(&meter, nr_events);
		workload(n);
	}
	return { meter.totals[0], meter.totals[1] };
}

static bool counts_the_workload(counts (*measure)(const pmcpin_set *, unsigned long))
{
	pmcpin_set *opened;
	pmcpin_error why;

	if (pmcpin_open(&opened, "instructions,branches", 0, &why) < 0) {
		ksft_print_msg("%s\n", why.text);
		return false;
	}
	owned_set set(opened, pmcpin_close);

	counts overhead = measure(set.get(), 0), seen = measure(set.get(), turns);

	return count_is_turns(general_event(EVENT_INSTRUCTIONS), turns, seen[0] - overhead[0]) &&
	       count_is_turns(general_event(EVENT_BRANCHES), turns, seen[1] - overhead[1]);
}

int main()
{
	ksft_print_header();
	if (device_excuse())
		ksft_exit_skip("%s\n", device_excuse());

	ksft_set_plan(3);
	ksft_test_result(counts_the_workload(by_bare_reads), "bare_reads_are_exact\n");
	ksft_test_result(counts_the_workload(by_checked_reads), "checked_reads_are_exact\n");
	ksft_test_result(counts_the_workload(by_meter), "meter_is_exact\n");
	ksft_finished();
}
