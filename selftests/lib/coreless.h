/* SPDX-License-Identifier: GPL-2.0 */
/* For a program with tests that must die of a signal: it leaves no core file. */
#ifndef SELFTESTS_CORELESS_H
#define SELFTESTS_CORELESS_H

#include <sys/resource.h>

/* Not in the test itself, since the harness's process above it dies of the same signal. */
static __attribute__((constructor)) void forbid_core_files(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

#endif
