// SPDX-License-Identifier: GPL-2.0
/*
 * The costs that pmcpin promises on the emulated CPUs with Linux 6.12. They are the benchmark's
 * rows, and arguments choose among them as they do there; docs/cost.md has the method.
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
	const char *cpu;
	enum row row;
	long instructions;
	long times_fewer; /* than perf_event */
	long rdmsrs, wrmsrs, cr4_reads, cr4_writes;
} targets[] = {
	{ "skylake", READ_ONE, 5, 1, 0, 0, 0, 0 },
	{ "skylake", SNAPSHOT, 20, 1, 0, 0, 0, 0 },
	{ "skylake", CHECKED_READ, 55, 1, 0, 0, 0, 0 },
	/* These three may not be dearer than the fourth either. */
	{ "skylake", RECORD_1, 85, 0, 0, 0, 0, 0 },
	{ "skylake", RECORD_2, 85, 0, 0, 0, 0, 0 },
	{ "skylake", RECORD_3, 85, 0, 0, 0, 0, 0 },
	{ "skylake", RECORD, 85, 1, 0, 0, 0, 0 },
	{ "skylake", PERF_READ, 300, 0, 0, 0, 0, 0 },
	{ "skylake", PERF_RECORD, 900, 0, 0, 0, 0, 0 },
	/* Each is two markers, which have the same instructions. */
	{ "skylake", REGION_OFF, 2 * 3, 0, 0, 0, 0, 0 },
	{ "skylake", REGION, 2 * 50, 0, 0, 0, 0, 0 },
	{ "skylake", SLEEP_WAKE, 300, 0, ANY, 0, ANY, 0 },
	{ "skylake", SWITCH_LAZY, ANY, 20, ANY, 2, ANY, 2 },
	/* Four counters each way. */
	{ "skylake", SWITCH_SAME, ANY, 20, ANY, 8, ANY, 0 },
	/* Each way: a stop, four counters, four selectors and a start. */
	{ "skylake", SWITCH_DIFFERENT, ANY, 20, ANY, 20, ANY, 4 },
	{ "skylake", STOP_START, ANY, 7, ANY, 2, ANY, 0 },
	{ "skylake", PAUSE_RESUME, 70, 1, 0, 0, 0, 0 },
	{ "skylake", OPEN_CLOSE, ANY, 4, ANY, ANY, ANY, 2 },
	{ "skylake", CHANGE, 2500, 1, ANY, ANY, ANY, 0 },
	{ "skylake", SYSTEM_CALL, 40, 0, ANY, 0, ANY, 0 },
	{ "skylake", SWITCH_UNRELATED, 15, 0, 0, 0, 0, 0 },
	{ "skylake", SLEEP_NO_RDPMC, ANY, 0, ANY, ANY, 0, 0 },
	{ "skylake", SWITCH_NO_RDPMC, ANY, 0, ANY, ANY, 0, 0 },
	{ "skylake", SYSTEM_CALL_NO_RDPMC, ANY, 0, ANY, 0, 0, 0 },
	{ "skylake", SWITCH_WHOLE_CPU, 15, 0, 0, 0, 0, 0 },
	{ "skylake", BRANCH_SNAPSHOT, 4800, 0, ANY, 5, ANY, 0 },
	{ "skylake", NEWEST_4, 4800, 0, 8 + 3 * 4, 5, ANY, 0 },
	{ "skylake", NEWEST_16, 4800, 0, 8 + 3 * 16, 5, ANY, 0 },
	{ "skylake", SWITCH_BRANCHES, ANY, 3, ANY, 7, ANY, 2 },
	{ "skylake", SWITCH_NO_HISTORY, ANY, 3, 10, 7, ANY, 2 },
	/* And two for each of 32 calls, less the one that empties the stack. */
	{ "skylake", SWITCH_CALL_STACK, ANY, 2, ANY, 70, ANY, 2 },

	{ "zen2", SLEEP_WAKE, ANY, 0, ANY, 0, ANY, 0 },
	{ "zen2", SWITCH_SAME, ANY, 0, ANY, 8, ANY, 0 },
	{ "zen2", SWITCH_NO_RDPMC, ANY, 0, ANY, ANY, 0, 0 },
	{ "zen2", SYSTEM_CALL_NO_RDPMC, ANY, 0, ANY, 0, 0, 0 },
	{ "zen4", SLEEP_WAKE, ANY, 0, ANY, 0, ANY, 0 },

	/* It has three counters, with which the benchmark must make do. */
	{ "skylake-tfa", SNAPSHOT, 15, 1, 0, 0, 0, 0 },
	{ "skylake-tfa", CHANGE, 2500, 0, ANY, ANY, ANY, 0 },
};

static struct cost ours[NR_ROWS], perfs[NR_ROWS];

static bool is_met(const struct target *target)
{
	enum row row = target->row;
	const struct cost *perf = &perfs[row];
	const long *value = ours[row].value;
	bool may_be_free = row == SYSTEM_CALL_NO_RDPMC || row == SWITCH_WHOLE_CPU;

	if (!ours[row].valid || (target->times_fewer && !perf->valid)) {
		ksft_print_msg("%s\n", ours[row].valid ? perf->why_not : ours[row].why_not);
		return false;
	}
	ksft_print_msg("%ld instructions; %ld rdpmc, %ld rdmsr, %ld wrmsr; CR4: %ld r, %ld w\n",
		       value[INSTRUCTIONS], value[RDPMCS], value[RDMSRS], value[WRMSRS],
		       value[CR4_READS], value[CR4_WRITES]);
	if (target->times_fewer) {
		ksft_print_msg("perf_event: %ld instructions\n", perf->value[INSTRUCTIONS]);
		if (perf->upper_bound ||
		    value[INSTRUCTIONS] * target->times_fewer > perf->value[INSTRUCTIONS])
			return false;
	}
	/* A thread with a grant must read CR4. If the tally missed that, no limit would bite. */
	if (row == SYSTEM_CALL && !value[CR4_READS])
		return false;
	if ((row == REGION || row == REGION_OFF) &&
	    (value[RDPMCS] != (row == REGION ? 2 * MAX_EVENTS : 0) || value[IN_KERNEL]))
		return false;
	if (row >= RECORD_1 && row < RECORD &&
	    value[INSTRUCTIONS] > measure_row(&with_pmcpin, RECORD).value[INSTRUCTIONS])
		return false;
	return (value[INSTRUCTIONS] > 0 || may_be_free) &&
	       value[INSTRUCTIONS] <= target->instructions && value[RDMSRS] <= target->rdmsrs &&
	       value[WRMSRS] <= target->wrmsrs && value[CR4_READS] <= target->cr4_reads &&
	       value[CR4_WRITES] <= target->cr4_writes;
}

static void check_per_record(void)
{
	struct per_record our, perf;
	bool met;

	ksft_set_plan(1);
	met = measure_per_record(&our, &perf) &&
	      our.instructions * TIMES_FEWER_PER_RECORD <= perf.instructions;
	ksft_test_result(met, "A precise sample\n");
	ksft_finished();
}

int main(int argc, char **argv)
{
	const struct target *chosen[ARRAY_SIZE(targets)];
	unsigned int nr = 0;

	ksft_print_header();
	if (!emulated())
		ksft_exit_skip("needs the emulated PMU; pmcpin-bench measures this one\n");
	if (machine_is("sapphirerapids"))
		check_per_record();
	for (unsigned int i = 0; i < ARRAY_SIZE(targets); i++) {
		if (row_is_chosen(targets[i].row, argv + 1) && machine_is(targets[i].cpu))
			chosen[nr++] = &targets[i];
	}
	if (!nr)
		ksft_exit_skip("no such limit is set for this CPU; pmcpin-bench has the figures\n");
	ksft_set_plan(nr);
	fflush(stdout);

	fit_events(&with_pmcpin);
	for (unsigned int i = 0; i < nr; i++)
		ours[chosen[i]->row] = measure_row(&with_pmcpin, chosen[i]->row);
	for (unsigned int i = 0; i < nr; i++) {
		if (chosen[i]->times_fewer)
			perfs[chosen[i]->row] = measure_row(&with_perf, chosen[i]->row);
	}
	for (unsigned int i = 0; i < nr; i++) {
		ksft_test_result(is_met(chosen[i]), "%s\n", row_name(chosen[i]->row));
		fflush(stdout);
	}
	ksft_finished();
}
