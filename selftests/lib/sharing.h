/* SPDX-License-Identifier: GPL-2.0 */
/* A node that is shared by CPU, for the fuzzer and the soak: perf has CPU 0, and is busy. */
#ifndef SELFTESTS_SHARING_H
#define SELFTESTS_SHARING_H

#include <stdbool.h>

/* PMCPIN_TEST_SHARED=1 asks for it. */
bool sharing(void);

/* If so, load the module for every other CPU, with the watchdog on, and start perf's user. */
bool sharing_begin(void);

/* Whether perf has counted exactly on its CPU until now. */
bool sharing_end(void);

/* What to load the module with again. */
const char *sharing_parameters(void);

#endif
