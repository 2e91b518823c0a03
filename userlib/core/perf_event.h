/* SPDX-License-Identifier: MIT */
/* A set's events as perf_event has them: one group, or on a hybrid one for each core type. */
#ifndef PMCPIN_CORE_PERF_EVENT_H
#define PMCPIN_CORE_PERF_EVENT_H

#include <sys/types.h>

#include "error.h"

/*
 * A set's events. Any further entries have them again for a hybrid's other core types, and
 * what those count is added. Each is for free().
 */
struct pmcpin_groups {
	struct pmcpin_group *of[PMCPIN_MAX_CORE_TYPES];
};

struct pmcpin_perf;

/* Refuse events that perf would not count in the caller, or a PMU that stands still. */
int pmcpin_perf_try(const struct pmcpin_group *group, struct pmcpin_error *why);

/* For the thread @pid, or the caller if that is 0. @flags are a set's. */
int pmcpin_perf_open(struct pmcpin_perf **result, const struct pmcpin_groups *groups,
		     uint32_t flags, pid_t pid, struct pmcpin_error *why);

/* @perf may be NULL. A forked child has the files, but no mapping and no say. */
void pmcpin_perf_close(struct pmcpin_perf *perf, bool forked);

void pmcpin_perf_run(const struct pmcpin_perf *perf, bool running);

/*
 * Returns PMCPIN_DISTURBED_* or 0, and is async-signal-safe. Only the counted thread may
 * say that it is @running there, which spares it a system call.
 */
uint32_t pmcpin_perf_read(const struct pmcpin_perf *perf, uint64_t *values, bool running);

/* Stop, check, perhaps zero the counts, and go on if @running. It returns the same. */
uint32_t pmcpin_perf_restart(struct pmcpin_perf *perf, bool reset, bool running);

#endif /* PMCPIN_CORE_PERF_EVENT_H */
