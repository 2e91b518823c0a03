/* SPDX-License-Identifier: GPL-2.0 */
/* Watching a set from outside, by its file. If a request is refused, the test fails. */
#ifndef SELFTESTS_OBSERVER_H
#define SELFTESTS_OBSERVER_H

#include "peer.h"

/* The file of a new set, to which nobody has attached. Room for inheritors implies INHERIT. */
int detached_set(const struct plan *plan, unsigned int flags, unsigned int max_inheritors);

/* The same for a whole-CPU set. Bit n of @cpus stands for the CPU with index n, as in cpus.h. */
int detached_cpu_set(const struct plan *plan, unsigned int flags, unsigned int cpus);

struct pmcpin_totals totals_of(int fd);
uint32_t disturbance_of(int fd); /* PMCPIN_DISTURBED_*, where totals_of() would fail */
enum pmcpin_state state_of(int fd);

/* Whether it is a whole-CPU set on a real node. */
bool counts_other_programs(int fd);

/*
 * Whether work by @peer adds its exact counts to the totals, or adds nothing at all. For a set
 * that counts other programs, that is in some try.
 */
bool work_is_counted(int fd, const struct plan *plan, struct peer *peer);
bool work_is_ignored(int fd, struct peer *peer);

/* Whether the totals are still @earlier. */
bool totals_are(int fd, const struct pmcpin_totals *earlier);

#endif
