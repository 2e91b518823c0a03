// SPDX-License-Identifier: GPL-2.0
/* The same tests, as a 32-bit program. */
#include "recorder_cost_test.c" /* NOLINT(bugprone-suspicious-include) */
