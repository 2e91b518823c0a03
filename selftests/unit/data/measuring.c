// SPDX-License-Identifier: GPL-2.0
/* A use of every inline function and macro, for strict compilers. */
#include <pmcpin/measure.h>
#include <pmcpin/regions.h>

#include "reads.c" /* NOLINT(bugprone-suspicious-include) */

void record(struct pmcpin_recorder *recorder, uint64_t tag)
{
	pmcpin_record_begin(recorder);
	pmcpin_record_end(recorder, tag);
}

void record_fenced(struct pmcpin_recorder *recorder, uint64_t tag)
{
	pmcpin_record_begin_lfence(recorder);
	pmcpin_record_end_lfence(recorder, tag);
}

void record_branches(struct pmcpin_recorder *recorder, uint64_t tag)
{
	pmcpin_record_begin_branches(recorder);
	pmcpin_record_end_branches(recorder, tag);
	pmcpin_record_begin_branches_lfence(recorder);
	pmcpin_record_end_branches_lfence(recorder, tag);
}

int square(struct pmcpin_bench *bench, void (*function)(void *), unsigned int number)
{
	PMCPIN_BENCH(bench, {
		number *= number;
		PMCPIN_USE(number);
	});
	return pmcpin_bench_function(bench, function, NULL, NULL);
}

void mark(const int *id)
{
	PMCPIN_PREPARE();
	PMCPIN_BEGIN("outer");
	PMCPIN_NEXT("100% {a|b}", *id);
#ifdef __cplusplus
	PMCPIN_SCOPE("inner", *id);
	PMCPIN_SCOPE("innermost", 0);
#endif
	PMCPIN_END(0x123456789);
}
