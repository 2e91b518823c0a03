// SPDX-License-Identifier: GPL-2.0
/*
 * The costs that pmcpin promises, in instructions on the emulated skylake with
 * Linux 6.12. They are the benchmark's rows; docs/cost.md has the method.
 * On sapphirerapids it checks the cost of a precise sample instead.
 */
#include <kselftest.h>
#include <limits.h>

#include "per_record.h"
#include "rows.h"
#include "lib/machine.h"

#define ANY LONG_MAX

#define TIMES_FEWER_PER_RECORD 5

static const struct target {
	enum row row;
	long instructions;
	long times_fewer; /* than perf_event */
	long wrmsrs;
	long cr4_writes;
} targets[] = {
	{ READ_ONE, 5, 1, 0, 0 },
	{ SNAPSHOT, 20, 1, 0, 0 },
	{ CHECKED_READ, 55, 1, 0, 0 },
	{ RECORD, 85, 1, 0, 0 },
	{ SWITCH_LAZY, ANY, 25, 2, 2 },
	/* Each way: a stop, four counters and a start, and then four selectors too. */
	{ SWITCH_SAME, ANY, 20, 12, 4 },
	{ SWITCH_DIFFERENT, ANY, 20, 20, 4 },
	{ STOP_START, ANY, 7, 2, 0 },
	{ PAUSE_RESUME, 70, 1, 0, 0 },
	{ OPEN_CLOSE, ANY, 4, ANY, 2 },
	{ CHANGE, 2500, 1, ANY, 0 },
	{ SYSTEM_CALL, 40, 0, 0, 0 },
	{ SWITCH_UNRELATED, 15, 0, 0, 0 },
	{ BRANCH_SNAPSHOT, 4800, 0, 5, 0 },
	{ SWITCH_BRANCHES, ANY, 3, 7, 2 },
	/* And two for each of 32 calls, less the one that empties the stack. */
	{ SWITCH_CALL_STACK, ANY, 2, 70, 2 },
};

static bool is_met(const struct target *target, const struct cost *ours, const struct cost *perfs)
{
	const long *value = ours->value;

	if (!ours->valid || (target->times_fewer && !perfs->valid)) {
		ksft_print_msg("%s\n", ours->valid ? perfs->why_not : ours->why_not);
		return false;
	}
	ksft_print_msg("%ld instructions (perf_event: %ld), %ld wrmsr, %ld CR4 writes\n",
		       value[INSTRUCTIONS], perfs->value[INSTRUCTIONS], value[WRMSRS],
		       value[CR4_WRITES]);
	return !perfs->upper_bound && value[INSTRUCTIONS] > 0 &&
	       value[INSTRUCTIONS] <= target->instructions &&
	       value[INSTRUCTIONS] * target->times_fewer <= perfs->value[INSTRUCTIONS] &&
	       value[WRMSRS] <= target->wrmsrs && value[CR4_WRITES] <= target->cr4_writes;
}

static void check_per_record(void)
{
	struct per_record ours, perfs;
	bool met;

	ksft_set_plan(1);
	met = measure_per_record(&ours, &perfs) &&
	      ours.instructions * TIMES_FEWER_PER_RECORD <= perfs.instructions;
	ksft_test_result(met, "A precise sample\n");
	ksft_finished();
}

int main(void)
{
	static struct cost ours[NR_ROWS], perfs[NR_ROWS];

	ksft_print_header();
	if (!emulated())
		ksft_exit_skip("needs the emulated PMU; pmcpin-bench measures this one\n");
	if (machine_is("sapphirerapids"))
		check_per_record();
	ksft_set_plan(ARRAY_SIZE(targets));
	fflush(stdout);

	measure_rows(&with_pmcpin, ours);
	measure_rows(&with_perf, perfs);
	for (const struct target *target = targets; target < targets + ARRAY_SIZE(targets);
	     target++)
		ksft_test_result(is_met(target, &ours[target->row], &perfs[target->row]), "%s\n",
				 row_name(target->row));
	ksft_finished();
}
