/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's header of this name, and what older ones lack. */
#ifndef SELFTESTS_COMPAT_KSELFTEST_H
#define SELFTESTS_COMPAT_KSELFTEST_H

#pragma GCC system_header

#include <stdbool.h>
#include <string.h>

#include_next <kselftest.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#ifndef ksft_finished
#define ksft_finished() ksft_exit(!ksft_get_fail_cnt() && ksft_test_num() == ksft_plan)
#endif

/* A test ends by _exit(), which would lose what it has printed to a pipe. */
#define ksft_print_header() (setvbuf(stdout, NULL, _IOLBF, 0), ksft_print_header())

#endif
