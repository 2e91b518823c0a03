/* SPDX-License-Identifier: GPL-2.0 */
/* Counting a tracepoint with perf, which changes no setting of the machine. */
#ifndef SELFTESTS_TRACEPOINT_H
#define SELFTESTS_TRACEPOINT_H

#include <unistd.h>

#include "machine.h"

#define TRACE_EVENTS "/sys/kernel/tracing/events"

#define REQUIRE_TRACEPOINTS() \
	REQUIRE(in_test_machine() || !access(TRACE_EVENTS, R_OK), "needs root and " TRACE_EVENTS)

/*
 * A file for perf_read() that counts @name, such as "msr/write_msr", on the caller's CPU
 * whichever thread runs there, or a negative errno. @filter may be NULL.
 */
int tracepoint_count(const char *name, const char *filter);

/* The same, only where @field is a function of the module. */
int tracepoint_count_ours(const char *name, const char *field);

#endif
