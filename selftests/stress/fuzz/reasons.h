/* SPDX-License-Identifier: GPL-2.0 */
/* The reasons that the fuzzer may be given, and the error that goes with each. */
#ifndef SELFTESTS_FUZZ_REASONS_H
#define SELFTESTS_FUZZ_REASONS_H

#include <linux/pmcpin.h>

#define NR_REASONS (PMCPIN_REASON_CPU_NOT_HELD + 1)

struct reason_info {
	const char *name;
	int error;
};

extern const struct reason_info reasons[NR_REASONS];

#endif
