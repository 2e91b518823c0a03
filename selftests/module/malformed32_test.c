// SPDX-License-Identifier: GPL-2.0
/* The same tests, as a 32-bit program. */
#include "malformed_test.c" /* NOLINT(bugprone-suspicious-include) */
